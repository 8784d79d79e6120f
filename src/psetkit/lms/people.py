"""People as class lists and downloads describe them, and how their names and ids are compared."""

import re
import unicodedata
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Person:
    """Someone as a class list or a download describes them."""

    name: str = ""
    ids: dict[str, str] = field(default_factory=dict)
    """By kind, such as "email", "username" or "canvas"."""

    def __str__(self) -> str:
        return " ".join([self.name, *(f"({value})" for value in self.ids.values())]).strip()

    @property
    def first_and_last(self) -> tuple[str, str]:
        last, comma, first = self.name.partition(",")
        if not comma:
            first, _, last = self.name.rpartition(" ")
        return first.strip(), last.strip()


def words(text: str) -> list[str]:
    """A text's words, without the case, accents and punctuation that file names drop."""
    plain = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    return re.findall(r"[^\W_]+", plain.casefold())


def squashed(text: str) -> str:
    """A text's `words`, run together."""
    return "".join(words(text))


def name_keys(name: str) -> set[str]:
    """The name run together, starting from each of its words: given name first, or family name first."""
    parts = words(name)
    return {"".join(parts[start:] + parts[:start]) for start in range(len(parts))}


def id_key(value: str) -> str:
    """An id in the form in which ids are compared: without case, or the leading zeros that spreadsheets drop."""
    if value.isdigit():
        return value.lstrip("0") or "0"
    return value.casefold()


def label_key(name: str) -> str:
    """A team's or section's name in the form in which those are compared.

    It is the same for "Lab 01" and "lab-1", and for a number however a spreadsheet has written it. Symbols count.
    """
    text = re.sub(r"^(\d+)[.,]0+$", r"\1", unicodedata.normalize("NFKC", name).casefold())
    return " ".join(map(id_key, re.findall(r"\d+|[^\W\d_]+|[^\w\s.:-]", text)))


def team_names(label: str) -> list[str]:
    """The names in a label that may list several people, such as "Student One & Student Two"."""
    names: list[str] = []
    for part in re.split(r"[\s_-]+and[\s_-]+|[&+;]", label, flags=re.IGNORECASE):
        pieces = [piece for piece in part.split(",") if words(piece)]
        # "One, Student" is one name, and "Student One, Student Two" is two.
        names += pieces if all(len(words(piece)) > 1 for piece in pieces) else [",".join(pieces)]
    return [name.strip(" _-") for name in names]
