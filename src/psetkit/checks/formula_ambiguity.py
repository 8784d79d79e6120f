"""The ways in which a formula can be read, where print or habit allows more than one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .formula_parsing import Choice, FormulaParser, Tree
from .formula_reading import read_tokens
from .reading import Unreadable

MOST_READINGS = 64
MOST_TOKENS = 3000
"""Over all the readings, since each is then evaluated at thousands of points."""


class Reading(NamedTuple):
    tree: Tree
    departures: frozenset[str]
    """The kinds of choice at which it is not the usual reading."""


def readings(text: str, symbols: Sequence[str]) -> Iterator[Reading]:
    """The usual reading, then those with the fewest departures. Raises Unreadable if the usual one fails."""
    tokens = read_tokens(text, symbols)
    most = min(MOST_READINGS, MOST_TOKENS // len(tokens))
    waiting: list[frozenset[Choice]] = [frozenset()]
    for flipped in waiting:
        parser = FormulaParser(tokens, symbols, flipped)
        try:
            yield Reading(parser.tree(), frozenset(kind for kind, _, _ in flipped))
        except Unreadable:
            if not flipped:
                raise
        # Names come first, so that a reading that earns the points is not crowded out.
        for choice in sorted(parser.choices, key=lambda choice: choice[0] == "brackets"):
            if len(waiting) < most and flipped | {choice} not in waiting:
                waiting.append(flipped | {choice})
