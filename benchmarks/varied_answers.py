"""Put together a simulated student's code from the answers that were written for the fairness measurement."""

import random
import tomllib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from psetkit.notebooks.masters import Master

ANSWERS = Path(__file__).with_name("answers")
SKILL = 0.85
"""The chance of getting an answer right."""
BLANK_SHARE = 0.25
"""Of the answers that are not right."""


@dataclass(frozen=True)
class Work:
    """A student's code, by the cell's name."""

    sources: dict[str, str]
    right: set[str]
    """The cells that are right, and come before any that was left blank."""


class AnswerSet:
    """One file of answers: a whole right solution, and cases that each rewrite a few of its cells."""

    def __init__(self, path: Path, master: Master) -> None:
        answers = tomllib.loads(path.read_text("utf-8"))
        self._base = answers["base"]
        self._cells = [cell for cell in master.cells if cell.is_answer and cell.is_code]
        names = [cell.name for cell in self._cells]
        self._cases: dict[tuple[str, bool], list[dict[str, str]]] = defaultdict(list)
        """By the first cell that a case rewrites, and by whether it is right."""
        for case in answers["case"]:
            if cells := {name: source for name, source in case.get("cells", {}).items() if name in names}:
                self._cases[min(cells, key=names.index), case["kind"] == "right"].append(cells)

    def work(self, rng: random.Random) -> Work:
        """Choose a case for each cell in turn, so that a student has several styles and may make several mistakes."""
        sources: dict[str, str] = {}
        right, is_stuck = set(), False
        for cell in self._cells:
            if cell.name in sources:
                continue
            is_right = rng.random() < SKILL
            if not is_right and rng.random() < BLANK_SHARE:
                sources[cell.name], is_stuck = cell.released, True
                continue
            plain = {cell.name: self._base.get(cell.name, cell.model_answer)}
            cases = [each for each in self._cases[cell.name, is_right] if sources.keys().isdisjoint(each)]
            chosen = rng.choice([*cases, plain] if is_right or not cases else cases)
            sources |= chosen
            if is_right and not is_stuck:
                right.update(chosen)
        return Work(sources, right)


def answer_sets(master: Master) -> list[AnswerSet]:
    """There are none but for the homeworks."""
    paths = [ANSWERS / folder / f"{master.name}.toml" for folder in ("first", "fresh")]
    return [AnswerSet(path, master) for path in paths if path.exists()]
