"""Which of the categories that a question asks for each bar, box, row or column stands for."""

import calendar
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from ..reading import Array
from .label_meanings import Vocabulary
from .series import Match

MOST_TO_PUZZLE_OUT = 40
"""Among more categories than this, labels must be written in full."""
CALENDAR = {name[:3].lower(): name.lower() for name in (*calendar.month_name[1:], *calendar.day_name)}
TRUTHS = {"yes": "true", "no": "false"}


class Categories:
    """The categories that a question asks for: their labels, and their places on a numeric axis."""

    def __init__(self, labels: list[str], places: list[float | None]) -> None:
        self.labels, self._places = labels, np.array(places, dtype=float)
        tidied = [_tidy(label) for label in labels]
        self._by_text = {text: index for index, text in enumerate(tidied) if tidied.count(text) == 1}
        self._by_text |= {label: index for index, label in enumerate(labels)}

    def __len__(self) -> int:
        return len(self.labels)

    def readings(
        self, names: Sequence[str], at: Array, annotated: bool, *orders: Array
    ) -> Iterator[tuple[Array, Match]]:
        """The ways to take things with these names on their ticks, drawn at these numbers, for the categories.

        Each is the index of every thing's category, and the best that the drawing can be when it is read so.
        `orders` are tried, besides the asked one and its reverse, where the axis does not say enough.
        """
        found = np.array([self.index_of(name) for name in names], dtype=int)
        known = found >= 0
        if known.all() and len(set(found)) == len(found):
            yield found, Match.RIGHT
            return
        by_number = None if any(map(_is_words, names)) else self._by_number(at)
        if by_number is not None and (by_number == found)[known].all():
            yield by_number, Match.RIGHT
        elif len(names) == len(self):
            best = self._without_all_names(names, known, at, annotated)
            for order in (np.arange(len(self)), np.arange(len(self))[::-1], *orders):
                if (order == found)[known].all():
                    yield order, best

    def _without_all_names(self, names: Sequence[str], known: Array, at: Array, annotated: bool) -> Match:
        """The best that a drawing can be, where its ticks do not name every category."""
        written = np.array([bool(name) for name in names])
        if len(self) == 1 or (known.sum() > 1 and (known == written).all()):
            return Match.RIGHT  # A long axis has room for only some of its labels.
        counted_off = _only_count(names, at) and at.min() <= 1 and np.allclose(np.diff(np.sort(at)), 1)
        is_calendar = all(label[:3].lower() in CALENDAR for label in self.labels)
        return Match.UNNAMED if counted_off and not (annotated or is_calendar) else Match.UNSURE

    def _by_number(self, at: Array) -> Array | None:
        """The index of the category at each place on a numeric axis, if each place has one of its own."""
        if np.isnan(self._places).any() or len(self) < 2:
            return None
        distances = np.abs(at[:, None] - self._places)
        nearest = distances.argmin(axis=1)
        # The cells of an image that is stretched over its range are up to half a step off.
        is_near = distances.min(axis=1).max() <= 0.5 * np.diff(np.sort(self._places)).min()
        return nearest if is_near and len(set(nearest)) == len(nearest) else None

    def index_of(self, name: str) -> int:
        """The index of the category that a name means, or -1 if it is not understood."""
        index = self._by_text.get(name, self._by_text.get(_tidy(name), -1))
        if index < 0 and _is_words(name) and len(self) <= MOST_TO_PUZZLE_OUT:
            meaning = self._vocabulary.meaning(name)
            return self.labels.index(meaning.name) if meaning.name and len(meaning.mentioned) == 1 else -1
        return index if name else -1

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(dict.fromkeys(self.labels, ()))


def _is_words(name: str) -> bool:
    return any(character.isalpha() for character in name)


def _only_count(names: Sequence[str], at: Array) -> bool:
    """Whether the ticks say no more than where they are."""
    pairs = zip(map(_tidy, names), at, strict=True)
    return all(not text or (text.isdecimal() and abs(float(text) - place) <= 1) for text, place in pairs)


def _tidy(label: str) -> str:
    """One spelling for the ways to write a label, be it a number, a range, a month, a weekday or a truth value."""
    text = re.sub(r"[\s_]+", " ", label.replace("−", "-")).strip().casefold().removesuffix(" 00:00:00")
    with suppress(ValueError):
        return f"{float(text):.7g}"
    # pd.cut writes (18, 40] where a person writes 18-40.
    if ends := re.fullmatch(r"[(\[]?(-?\d+\.?\d*) ?(?:,|-|–|to) ?(-?\d+\.?\d*)[)\]]?", text):
        return f"{float(ends[1]):.7g} to {float(ends[2]):.7g}"
    if text[:3] in CALENDAR and CALENDAR[text[:3]].startswith(text):
        return text[:3]
    return TRUTHS.get(text, text)
