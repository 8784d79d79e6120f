"""How alike students' answers are: the one measure that everything which compares answers uses."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, count
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from psetkit.notebooks.phrases import Passage, phrases, possible_names

Id = TypeVar("Id", bound=Hashable)

ALIKE = 0.3
"""Below this, two answers share little more than their subject."""
NEARLY_IDENTICAL = 0.8
"""From this up, two answers differ by a word or so in each sentence, at most."""

_NEIGHBOURS = 8
"""How many of its most similar answers each answer is linked to."""
_MOST_SIMILARITIES_HELD = 250_000
"""How many similarities are held in memory at once."""
_COMMON_SHARE = 0.04
"""Phrases that more of the answers than this have are quicker to multiply in a dense matrix."""


class Similarity(Generic[Id]):
    """Compares a class's answers, from 0 for nothing in common to 1 for the same phrases.

    The measure is the share of two answers' phrases that both have, with rare phrases counting for more. An answer
    with no phrases, such as a blank or a picture, is like no other. Ties go to the answer that was given first.
    """

    def __init__(self, answers: Mapping[Id, Sequence[Passage]], supplied: Sequence[Passage] = ()) -> None:
        """Index the answers by their phrases, leaving out those of `supplied`."""
        self._ids = list(answers)
        self._place = {id_: place for place, id_ in enumerate(self._ids)}
        given_names = possible_names(supplied)
        given = set().union(*(phrases([each], given_names) for each in supplied))
        has = _incidence(phrases(each, given_names) - given for each in answers.values())
        self.has = has
        """A row for each answer and a column for each phrase, holding 1 where the answer has the phrase."""
        writers = np.bincount(has.indices, minlength=has.shape[1])
        # Whole numbers add up exactly in any order, so every machine gets the same result.
        weights = np.round(2 + np.log2(max(len(answers), 1) / writers)).astype(np.float32)
        self._sizes: NDArray[np.float32] = has @ weights
        is_shared = writers > 1
        is_common = is_shared & (writers > _COMMON_SHARE * len(answers))
        is_rare = is_shared & ~is_common
        self._common, self._common_weights = has[:, is_common].toarray(), weights[is_common]
        self._rare = has[:, is_rare]
        self._weighted_rare = self._rare.multiply(weights[is_rare]).T.tocsr()

    def between(self, one: Id, other: Id) -> float:
        if one == other:
            return 1.0
        return float(self._rows([self._place[one]])[0, self._place[other]])

    def nearest(self, answer: Id, among: Iterable[Id]) -> tuple[Id, float] | None:
        """The most similar of some other answers, and how similar it is. None if none has anything in common."""
        places = sorted(self._place[each] for each in among)
        row = self._rows([self._place[answer]])[0, places]
        if not row.any():
            return None
        return self._ids[places[row.argmax()]], float(row.max())

    def neighbours(self, at_least: float) -> Iterator[tuple[Id, list[Id]]]:
        """Each answer, with all the others that are at least so similar to it."""
        for places, rows in self._blocks():
            for place, row in zip(places, rows, strict=True):
                yield self._ids[place], [self._ids[other] for other in np.flatnonzero(row >= at_least).tolist()]

    def alike(self, at_least: float) -> NDArray[np.bool_]:
        """Whether each two answers are at least so similar, in the order given. None is like itself."""
        return np.concatenate([rows >= at_least for _, rows in self._blocks()])

    def order(self) -> list[Id]:
        """All the answers, with like ones next to each other."""
        # Every answer starts as a run of its own. The closest runs are joined first, by their nearer ends.
        runs = {place: [place] for place in range(len(self._ids))}
        run_of = list(runs)
        for one, other, _ in self._links:
            if run_of[one] == run_of[other]:
                continue
            if len(runs[run_of[one]]) < len(runs[run_of[other]]):
                one, other = other, one
            longer, shorter = runs[run_of[one]], runs.pop(run_of[other])
            if longer.index(one) < len(longer) // 2:
                longer.reverse()
            longer += shorter if shorter.index(other) < len(shorter) / 2 else reversed(shorter)
            for place in shorter:
                run_of[place] = run_of[one]
        return [self._ids[place] for run in sorted(runs.values(), key=min) for place in run]

    @cached_property
    def _links(self) -> list[tuple[int, int, float]]:
        """Each answer's place with those of its nearest neighbours, and their similarity, the highest first."""
        links = {}
        for places, rows in self._blocks():
            each_row = np.arange(len(places))
            for _ in range(_NEIGHBOURS):
                best = rows.argmax(axis=1)
                for one, other, similarity in zip(places, best.tolist(), rows[each_row, best].tolist(), strict=True):
                    if similarity:
                        links[min(one, other), max(one, other)] = similarity
                rows[each_row, best] = 0
        return sorted(((*pair, similarity) for pair, similarity in links.items()), key=lambda link: (-link[2], link))

    def _blocks(self) -> Iterator[tuple[list[int], NDArray[np.float32]]]:
        """The rows of all the answers, a few at a time, each time with their places."""
        total = len(self._ids)
        step = max(1, _MOST_SIMILARITIES_HELD // max(total, 1))
        for start in range(0, total, step):
            places = list(range(start, min(start + step, total)))
            yield places, self._rows(places)

    def _rows(self, places: list[int]) -> NDArray[np.float32]:
        """The similarity of each of these answers to every answer, but 0 to itself."""
        shared: NDArray[np.float32] = (self._common[places] * self._common_weights) @ self._common.T
        shared += (self._rare[places] @ self._weighted_rare).toarray()
        shared[np.arange(len(places)), places] = 0
        shared /= np.maximum(self._sizes[places, None] + self._sizes, 1) / 2
        return shared


def _incidence(sets: Iterable[set[str]]) -> sparse.csr_array:
    """A matrix with a row for each set and a column for each phrase, holding 1 where the set has the phrase."""
    column_of: defaultdict[str, int] = defaultdict(count().__next__)
    rows = [list(map(column_of.__getitem__, each)) for each in sets]
    columns = np.fromiter(chain.from_iterable(rows), np.int32)
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(len(rows), len(column_of)))
