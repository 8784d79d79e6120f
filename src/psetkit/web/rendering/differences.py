"""What differs between two texts, word by word. Every sign and capital counts."""

import re
from dataclasses import dataclass
from html import escape

from rapidfuzz.distance import Levenshtein

from psetkit.notebooks.phrases import LONGEST_PASSAGE

_WORD = re.compile(r"(\d*\.\d+|\\?[^\W_]+|\S)\s*")
_INDENT = re.compile(r"^[ \t]+", re.MULTILINE)


@dataclass(frozen=True)
class Run:
    """Some words of the old text, and those that stand in their place in the new."""

    old: str
    new: str
    differs: bool


def differences(old: str, new: str, *, is_code: bool = False) -> list[Run]:
    """Spacing does not count, but for the indentation of code. Past LONGEST_PASSAGE, all is taken to differ."""
    if is_code:
        old, new = (_INDENT.sub(lambda found: "·" * len(found[0]), text) for text in (old, new))
    before, after = (list(_WORD.finditer(text[:LONGEST_PASSAGE])) for text in (old, new))
    runs: list[Run] = []
    for step in Levenshtein.opcodes([word[1] for word in before], [word[1] for word in after]):
        removed = "".join(word[0] for word in before[step.src_start : step.src_end])
        added = "".join(word[0] for word in after[step.dest_start : step.dest_end])
        if step.tag != "equal" and runs and runs[-1].differs:
            runs[-1] = Run(runs[-1].old + removed, runs[-1].new + added, differs=True)
        else:
            runs.append(Run(removed, added, differs=step.tag != "equal"))
    if max(len(old), len(new)) >= LONGEST_PASSAGE:
        runs.append(Run("", " (The rest is too long to compare.)", differs=True))
    return runs


def differences_html(runs: list[Run]) -> str:
    """The new text as it was typed, with what is new in it marked, and what has gone struck out."""

    def changed(tag: str, text: str) -> str:
        return f"<{tag}>{escape(text)}</{tag}>" if text else ""

    return "".join(
        changed("del", run.old) + changed("ins", run.new) if run.differs else escape(run.new) for run in runs
    )
