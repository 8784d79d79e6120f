"""What differs between two texts, word by word. Every sign and capital counts."""

import re
from dataclasses import dataclass
from html import escape

from rapidfuzz.distance import Levenshtein

from psetkit.notebooks.phrases import LONGEST_PASSAGE

_WORD = re.compile(r"(\d*\.\d+|\\?[^\W_]+|\S)\s*")
_INDENT = re.compile(r"^[ \t]+", re.MULTILINE)


@dataclass(frozen=True)
class Segment:
    """Some words of the old text, and those that stand in their place in the new."""

    old: str
    new: str
    differs: bool


def differences(old: str, new: str, *, is_code: bool = False) -> list[Segment]:
    """Cut two texts into the segments that they share and those in which they differ.

    Spacing does not count, but for the indentation of code. Past LONGEST_PASSAGE, all is taken to differ.
    """
    if is_code:
        old, new = (_INDENT.sub(lambda found: "·" * len(found[0]), text) for text in (old, new))
    before, after = (list(_WORD.finditer(text[:LONGEST_PASSAGE])) for text in (old, new))
    segments: list[Segment] = []
    for step in Levenshtein.opcodes([word[1] for word in before], [word[1] for word in after]):
        removed = "".join(word[0] for word in before[step.src_start : step.src_end])
        added = "".join(word[0] for word in after[step.dest_start : step.dest_end])
        if step.tag != "equal" and segments and segments[-1].differs:
            segments[-1] = Segment(segments[-1].old + removed, segments[-1].new + added, differs=True)
        else:
            segments.append(Segment(removed, added, differs=step.tag != "equal"))
    if max(len(old), len(new)) >= LONGEST_PASSAGE:
        segments.append(Segment("", " (The rest is too long to compare.)", differs=True))
    return segments


def differences_html(segments: list[Segment]) -> str:
    """The new text as it was typed, with what is new in it marked, and what has gone struck out."""

    def changed(tag: str, text: str) -> str:
        return f"<{tag}>{escape(text)}</{tag}>" if text else ""

    return "".join(
        changed("del", segment.old) + changed("ins", segment.new) if segment.differs else escape(segment.new)
        for segment in segments
    )
