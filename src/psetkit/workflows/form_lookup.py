"""Find a student's form in a public table. This file is copied into each assignment's find-your-form notebook.

form_lookup.js does the same for the web page.
"""

import re
import unicodedata


def spelling(typed: str) -> str:
    """The same for an ID however it is spaced or capitalised, and for a number with or without leading zeros."""
    text = re.sub(r"[\s\u200b-\u200f\ufeff]", "", unicodedata.normalize("NFKC", typed).lower())
    return text.replace("-", "").lstrip("0") if re.fullmatch("[0-9-]+", text) else text


def code_of(key: str, salt: str, size: int) -> str:
    """FNV-1a, cut down so far that countless IDs have each code."""
    number = 0xCBF29CE484222325
    for byte in f"{key} {salt}".encode():
        number = (number ^ byte) * 0x100000001B3 % 2**64
    return str((number >> 16) % size)


def form_of(typed: str, forms: dict[str, int], salt: str, size: int) -> int | None:
    """A student whose email is not known is listed under their ID with an @, which fits any domain."""
    key = spelling(typed)
    keys = [key, spelling(key.partition("@")[0]) + "@"] if "@" in key else [key]
    return next((forms[code] for each in keys if (code := code_of(each, salt, size)) in forms), None)
