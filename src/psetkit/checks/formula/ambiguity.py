"""The ways in which a formula can be read, where print or habit allows more than one."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, combinations, islice
from typing import NamedTuple

from ..reading import Unreadable
from .parsing import Ambiguity, AmbiguityKind, FormulaParser, Tree
from .reading import read_tokens

MOST_READINGS = 64
MOST_READINGS_AS_FUNCTIONS = 7
MOST_TOKENS = 3000
"""How many all the readings may have together, since each is then evaluated at thousands of points."""


class Reading(NamedTuple):
    """One way to read a formula."""

    tree: Tree
    departures: frozenset[AmbiguityKind]
    """The kinds of ambiguity at which it is not the usual reading."""


def readings(text: str, symbols: Sequence[str]) -> Iterator[Reading]:
    """The usual reading, then those with the fewest departures. Raises Unreadable if the usual one fails."""
    tokens = read_tokens(text, symbols)
    most = min(MOST_READINGS, MOST_TOKENS // len(tokens))
    waiting: list[frozenset[Ambiguity]] = [frozenset()]
    for flipped in waiting:
        parser = FormulaParser(tokens, symbols, flipped)
        try:
            yield Reading(parser.tree(), frozenset(each.kind for each in flipped))
        except Unreadable:
            if not flipped:
                raise
        # Names come first, so that a reading that earns the points is not crowded out.
        for choice in sorted(parser.ambiguities, key=lambda each: each.kind == "brackets"):
            if len(waiting) < most and flipped | {choice} not in waiting:
                waiting.append(flipped | {choice})


def readings_as_functions(text: str, symbols: Sequence[str]) -> Iterator[Tree]:
    """The readings in which some of the likes of `P(T)` mean P, which depends on T, and not P times T."""
    tokens = read_tokens(text, symbols)
    # By what is written, since one `P(T)` means the same as another.
    places: dict[tuple[str, str], list[int]] = {}
    for place in range(len(tokens) - 3):
        name, opening, argument, closing = tokens[place : place + 4]
        if name in symbols and (opening, closing) == ("(", ")"):
            places.setdefault((name, argument), []).extend(range(place + 1, place + 4))
    choices = chain.from_iterable(combinations(places.values(), count) for count in range(len(places), 0, -1))
    for choice in islice(choices, MOST_READINGS_AS_FUNCTIONS):
        dropped = set(chain.from_iterable(choice))
        with suppress(Unreadable):
            yield FormulaParser([token for place, token in enumerate(tokens) if place not in dropped], symbols).tree()
