"""Take what a student wrote out of their notebook, and split it into the texts that leads compare."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from enum import StrEnum

from psetkit.course.notebook_json import NotebookJson
from psetkit.notebooks.phrases import (
    LONGEST_PASSAGE,
    PICTURE,
    STRING_OR_COMMENT,
    Passage,
    bound_names,
    content_of,
    is_comment,
    without_names,
)
from psetkit.notebooks.reading import SavedCell

BEFORE_ANSWERS = ""
"""The place of cells that come before the first answer."""
FEWEST_WORDS_OF_PROSE = 12
"""A shorter string is a label or a formula, and stays with its code."""

_MATHS = re.compile(r"\$\$[^$]++\$\$|\$[^$\n]++\$|\\begin\{(\w+\*?)\}[\s\S]{0,2000}?\\end\{\1\}")
_WORD = re.compile(r"(?<!\S)[^\W\d_]{2,}+(?=[\s,.])")

Answers = dict[str, list[Passage]]
"""A student's own lines, by the name of the answer cell that they are in or follow."""


class Kind(StrEnum):
    """What two students' work can have in common."""

    PROSE = "wording"
    """Markdown, comments and long strings."""
    CODE = "code"
    MATHS = "mathematics"
    WRONG_VALUE = "wrong value"
    FORM = "form"
    """One has the form, or the numbers, that the other was given."""


@dataclass(frozen=True)
class Supplied:
    """All that was handed out with an assignment, in any of its releases."""

    passages: list[Passage]
    lines: set[str]
    """Each line of the passages, without its spaces."""
    names: set[str]
    """The names that its code sets."""
    answer_cells: set[str]
    """Their names in nbgrader."""

    @classmethod
    def of(cls, releases: Iterable[NotebookJson], modules: Iterable[str] = ()) -> "Supplied":
        """Gather it from student versions, as JSON, and from the Python files that went beside them."""
        passages, answer_cells = [Passage(each, is_code=True) for each in modules], set()
        for cell in (cell for release in releases for cell in release["cells"]):
            flags = cell.get("metadata", {}).get("nbgrader", {})
            if flags.get("solution"):
                answer_cells.add(flags["grade_id"])
            if not SavedCell("", "", cell.get("id", ""), flags.get("grade_id", "")).is_scaffolding:
                passages.append(Passage("".join(cell["source"]), cell["cell_type"] == "code"))
        passages = list(dict.fromkeys(passages))
        lines = {_unspaced(line) for each in passages for line in each.text.split("\n")}
        return cls(passages, lines | {""}, own_names(passages, frozenset()), answer_cells)


def own_answers(cells: Iterable[SavedCell], supplied: Supplied) -> Answers:
    """A student's own lines, without locked cells, pictures, or any line that was handed out."""
    answers: Answers = defaultdict(list)
    place = BEFORE_ANSWERS
    for cell in cells:
        if cell.grade_id in supplied.answer_cells:
            place = cell.grade_id
        elif cell.grade_id or cell.is_scaffolding:
            continue
        is_code = cell.cell_type == "code"
        source = (cell.source if is_code else PICTURE.sub(" ", cell.source))[:LONGEST_PASSAGE]
        # Triple quotes stay, or what is written between them would be read as code.
        lines = [
            line
            for line in source.split("\n")
            if _unspaced(line) not in supplied.lines or (is_code and _opens_or_closes_long_string(line))
        ]
        if lines:
            answers[place].append(Passage("\n".join(lines), is_code))
    return dict(answers)


def own_names(passages: Iterable[Passage], given: Set[str]) -> set[str]:
    """The names that some code sets, other than the given ones."""
    code = "\n".join(STRING_OR_COMMENT.sub("", each.text) for each in passages if each.is_code)
    return bound_names(code) - given


def texts_of(passages: Sequence[Passage], names: Set[str]) -> dict[Kind, Passage]:
    """One answer's prose, code and mathematics, each apart, so that rewording one does not hide the others."""
    parts: dict[Kind, list[str]] = defaultdict(list)

    def set_aside_prose(found: re.Match[str]) -> str:
        text = content_of(found)
        if not is_comment(found) and len(_WORD.findall(text)) < FEWEST_WORDS_OF_PROSE:
            return found[0]
        parts[Kind.PROSE].append(text)
        return ""

    def set_aside_maths(found: re.Match[str]) -> str:
        parts[Kind.MATHS].append(found[0])
        return " "

    for each in passages:
        if each.is_code:
            parts[Kind.CODE].append(without_names(STRING_OR_COMMENT.sub(set_aside_prose, each.text), names))
        else:
            parts[Kind.PROSE].append(_MATHS.sub(set_aside_maths, each.text))
    return {kind: Passage("\n".join(texts), kind is Kind.CODE) for kind, texts in parts.items()}


def _opens_or_closes_long_string(line: str) -> bool:
    return (line.count('"""') + line.count("'''")) % 2 == 1


def _unspaced(line: str) -> str:
    return "".join(line.split())
