"""Read students' sections from a class list, and compare their names."""

import re
from collections.abc import Sequence

from psetkit.lms.people import label_key, words
from psetkit.lms.sheets import Sheet, filled_in

_HEADING = (
    "(class|course|lecture|lab|discussion|tutorial|recitation)?(sections?|sect?)(names?|number|no|code|id|membership)?"
    "|recitation|childcourseid"
)
_BETWEEN_NAMES = re.compile(r",? (?:and|und|et|en|och|og|y) |\s*[,;]\s*")
"""Canvas writes a student's sections as a sentence, in its user's language: "A, B, and C"."""


def section_columns(sheet: Sheet) -> list[int]:
    """The columns that name sections. Moodle has none, and its list of participants has `Groups` in their place."""
    return sheet.columns(_HEADING) or sheet.columns("groups")


def section_names(text: str) -> list[str]:
    """The sections that one cell lists."""
    return [name for name in _BETWEEN_NAMES.split(filled_in(text)) if words(name)]


def is_among(section: str, names: Sequence[str]) -> bool:
    """Whether a section is one of these. A name with a comma or an "and" of its own has been split, and still fits."""
    wanted, own = list(map(label_key, section_names(section))), list(map(label_key, names))
    return bool(wanted) and any(own[start : start + len(wanted)] == wanted for start in range(len(own)))
