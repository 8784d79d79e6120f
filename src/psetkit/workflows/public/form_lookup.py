"""Find a student's form in a public table. This file is copied into each assignment's find-your-form notebook.

form_lookup.js does the same for the web page.
"""

import re
import unicodedata


def spelling(typed: str) -> str:
    """An ID in one spelling, however it is spaced or capitalised, and a number without leading zeros."""
    text = re.sub(r"[\s\u200b-\u200f\ufeff]", "", unicodedata.normalize("NFKC", typed).lower())
    return text.replace("-", "").lstrip("0") if re.fullmatch("[0-9-]+", text) else text


def before_at(key: str) -> str:
    return spelling(key.partition("@")[0])


def codes_of(key: str) -> list[int]:
    """The first 0, 1, 2, ... bits of its FNV-1a hash, each with a 1 before them that keeps the lengths apart."""
    number = 0xCBF29CE484222325
    for byte in f"{key} has which form?".encode():  # Without more to follow, the last letter would move few bits.
        number = (number ^ byte) * 0x100000001B3 % 2**64
    return [(2**64 + number) >> dropped for dropped in range(64, -1, -1)]


def form_of(typed: str, forms: dict[int, int]) -> int | None:
    """The form of a typed ID, if any. An email is listed whole only if its part before the @ could mean two."""
    key = spelling(typed)
    return next((forms[code] for code in codes_of(key) + codes_of(before_at(key)) if code in forms), None)
