"""Find work that has more in common than its subject explains. This is pure, like `policy`, and no grade reads it.

Each answer's prose, code, mathematics and wrong values are compared apart. Each such comparison is a `_Trait`: it says
who is alike in it, and what that is worth. Any other evidence is one more `Kind` with a trait of its own in `_traits`,
as another student's form is. The ranking, the groups and the report then take it in.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from psetkit.notebooks.own_work import Answers, Kind, Supplied, own_names, texts_of
from psetkit.notebooks.phrases import Passage
from psetkit.notebooks.similarity import NEARLY_IDENTICAL, Similarity
from psetkit.records.form_leads import ForeignNumbers

ALIKE_FROM = {Kind.PROSE: 0.45, Kind.CODE: NEARLY_IDENTICAL, Kind.MATHS: NEARLY_IDENTICAL}
"""There are few ways to write right code or mathematics, and many to word a reason."""
LEAST_STRENGTH = 40
"""In phrases that nobody else wrote."""
BY_CHANCE = 6
"""So many of the phrases of two like texts count for nothing, or many short answers would add up to a lead."""
WHOLLY = 0.9
"""Nothing is put down to chance between works that are alike in this share of their code, or of their prose."""
PROSE_WEIGHT = 1.5
WRONG_VALUE_STRENGTH = 15
THROUGHOUT = 0.7
"""Works that are alike in this share of the text of each count as one writer."""
CIRCLE = 0.7
"""Those who share this much of what a student's closest match shares are their circle. The rest are strangers."""
FEWEST_IN_A_CIRCLE = 3
"""The traits in which each of them must be alike."""
SMALLEST_CROWD = 13
"""Fewer than this, whose work is alike throughout, are a lead even if they are the whole class."""
MANY_WRITERS, MANY_SHARE = 10, 1 / 20
"""What many wrote has this number of writers, or this share of the class if that is more."""
NEARLY_ALL, FEWEST_MANY = 3 / 4, 3
"""In a small class it has this share instead, but never fewer than this number."""


@dataclass(frozen=True)
class WrongValue:
    given: str
    """In the standard form by which answers are equal."""
    shown: str = field(compare=False)


@dataclass(frozen=True, eq=False)
class Work:
    """One hand-in."""

    students: tuple[str, ...]
    answers: Answers
    wrong_values: Mapping[str, WrongValue] = field(default_factory=dict)
    """By the title of the question."""
    teammates: frozenset[str] = frozenset()
    """Those of its students' team who handed in something else."""
    archive: str = ""
    """The name of the archive that holds it, if it is from an earlier term."""
    form: int = 0
    """The form that it was judged by. 0 without forms."""
    given_forms: tuple[int, ...] = ()
    """Those that its students and their team were sent to."""
    is_anothers_form: bool = False
    foreign_numbers: ForeignNumbers | None = None

    @property
    def foreign_forms(self) -> set[int]:
        """The forms of other students that it shows signs of."""
        fitting = self.foreign_numbers.forms if self.foreign_numbers else ()
        return {*fitting, *([self.form] if self.is_anothers_form else [])}

    @property
    def passages(self) -> list[Passage]:
        return [each for answer in self.answers.values() for each in answer]


@dataclass(frozen=True)
class Evidence:
    """One thing that a pair has in common."""

    kind: Kind
    place: str
    """A key of `Work.answers` or, for a wrong value, of `Work.wrong_values`. A form has none."""
    strength: float
    others: int
    """How many more hand-ins are alike in it."""


@dataclass(frozen=True)
class Pair:
    one: Work
    """Always of this term."""
    other: Work
    evidence: list[Evidence]

    @property
    def strength(self) -> float:
        return sum(each.strength for each in self.evidence)

    @property
    def repeating(self) -> list[str]:
        """The students, if any, whose own work of an earlier term the other is."""
        return [each for each in self.one.students if each in self.other.students]


@dataclass(frozen=True)
class Lead:
    """Two or more hand-ins, and the fewest pairs that connect them, the strongest first."""

    pairs: list[Pair]

    @property
    def works(self) -> list[Work]:
        works = dict.fromkeys(work for pair in self.pairs for work in (pair.one, pair.other))
        return sorted(works, key=lambda work: (work.archive, work.students))

    @property
    def strength(self) -> float:
        return self.pairs[0].strength

    @property
    def is_repeat(self) -> bool:
        return all(pair.repeating for pair in self.pairs)


@dataclass(frozen=True)
class Leads:
    ranked: list[Lead]
    compared: list[Work]
    crowd: int
    """If the class is mostly alike, how many of this term's hand-ins are. That counts as what many wrote."""


@dataclass(frozen=True)
class _Trait:
    """One kind of text in one answer, compared across all the work."""

    kind: Kind
    place: str
    alike: NDArray[np.uint8]
    """For each work, a bit for each other that is like it."""
    sizes: NDArray[np.float64]
    """The most that it can be worth to each work."""
    has: sparse.csr_array | None = None
    """Each work's phrases, and below how many have each. A wrong value has none."""
    writers: NDArray[np.int64] | None = None

    def worth(self, work: int, alike: NDArray[np.intp], by_chance: NDArray[np.int64]) -> NDArray[np.float64]:
        """What a work shares with each of those like it. A phrase counts 1 if none of the rest wrote it, 0 if all."""
        if self.has is None or self.writers is None:
            return np.full(len(alike), self.sizes[work])
        own = self.has.indices[self.has.indptr[work] : self.has.indptr[work + 1]]
        shared = self.has[alike][:, own].toarray()
        rest = np.count_nonzero(self.sizes) - len(alike) - 1
        also_wrote = self.writers[own] - 1 - shared.sum(axis=0)
        rarity = (1 - np.log(also_wrote + 1.0) / np.log(rest + 2)) ** 2
        if self.kind is not Kind.PROSE:
            rarity *= rest / (rest + 2)  # A few others say little of what is usual.
        worth: NDArray[np.float64] = np.maximum(shared @ rarity - by_chance, 0)
        return worth


def find_leads(works: Sequence[Work], supplied: Supplied) -> Leads:
    """Rank the leads: the strongest first, but students who are only like their own earlier work last."""
    works = sorted(works, key=lambda work: (work.archive, work.students))
    traits = list(_traits(works, supplied))
    all_sizes = np.array([trait.sizes for trait in traits])
    place_of = {student: place for place, work in enumerate(works) if not work.archive for student in work.students}
    pairs: list[Pair] = []
    crowd, accounted_for = 0, set[int]()
    for place, work in enumerate(works if traits else ()):
        if work.archive or place in accounted_for:
            continue
        alike = np.unpackbits([trait.alike[place] for trait in traits], axis=1, count=len(works)).astype(bool)
        sizes = all_sizes[:, place]
        is_in_crowd = (sizes @ alike > sizes.sum() / 2).sum() + 1 >= max(SMALLEST_CROWD, len(works) / 2)
        crowd += bool(is_in_crowd)
        throughout = np.zeros(len(works), bool) if is_in_crowd else _alike_throughout(place, alike, all_sizes)
        teammates = [place_of[each] for each in work.teammates if each in place_of]
        found = _evidence(place, traits, alike, sizes, throughout, teammates)
        pairs += [Pair(work, works[other], evidence) for other, evidence in found.items()]
        if throughout.sum() >= SMALLEST_CROWD:
            # To pair each of a large group with all the others would take long, and tell no more.
            accounted_for.update(other for other in found if throughout[other])
    leads = sorted(_grouped(pairs), key=lambda lead: (lead.is_repeat, -lead.strength))
    # A few who wrote little but the obvious lines are like everyone, and say nothing of the class.
    is_mostly_alike = crowd >= max(SMALLEST_CROWD, sum(not work.archive for work in works) / 2)
    return Leads(leads, works, crowd if is_mostly_alike else 0)


def most_writers(class_size: int) -> int:
    """How many may share a text before it counts as what many wrote, such as a passage from a lecture."""
    usual = max(MANY_WRITERS, int(MANY_SHARE * class_size))
    return max(FEWEST_MANY, min(usual, int(NEARLY_ALL * class_size)))


def _alike_throughout(work: int, alike: NDArray[np.bool_], sizes: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which others are like a work in most of its text, and of theirs. Both arrays have a row for each trait."""
    found: NDArray[np.bool_] = sizes[:, work] @ alike >= max(THROUGHOUT * sizes[:, work].sum(), 1)
    theirs = sizes[:, found]
    found[found] = (theirs * alike[:, found]).sum(axis=0) >= THROUGHOUT * theirs.sum(axis=0)
    return found


def _evidence(
    work: int,
    traits: Sequence[_Trait],
    alike: NDArray[np.bool_],
    sizes: NDArray[np.float64],
    throughout: NDArray[np.bool_],
    teammates: list[int],
) -> dict[int, list[Evidence]]:
    """What one work shares with each other, where that is enough. `alike` has a row for each trait."""
    kinds = np.array([trait.kind for trait in traits])
    is_rare = (alike & ~throughout).sum(axis=1) < most_writers(len(throughout))
    is_wholly_alike = {
        kind: sizes[kinds == kind] @ alike[kinds == kind] >= WHOLLY * sizes[kinds == kind].sum() for kind in Kind
    }
    rows = np.flatnonzero(is_rare & alike.any(axis=1))
    alike, sizes = alike[rows], sizes[rows]
    strengths = _weights(alike, sizes, kinds[rows] == Kind.PROSE, throughout, teammates)
    may_be_enough = sizes @ strengths >= LEAST_STRENGTH
    for at in np.flatnonzero(alike[:, may_be_enough].any(axis=1)):
        trait, like_it = traits[rows[at]], np.flatnonzero(alike[at])
        strengths[at, like_it] *= trait.worth(work, like_it, BY_CHANCE * ~is_wholly_alike[trait.kind][like_it])
    strengths[strengths < 1] = 0  # Not worth naming as evidence.
    others = alike.sum(axis=1) - 1
    return {
        int(other): [
            Evidence(traits[rows[at]].kind, traits[rows[at]].place, float(strengths[at, other]), int(others[at]))
            for at in np.flatnonzero(strengths[:, other])
        ]
        for other in np.flatnonzero(may_be_enough & (strengths.sum(axis=0) >= LEAST_STRENGTH))
    }


def _weights(
    alike: NDArray[np.bool_],
    sizes: NDArray[np.float64],
    is_prose: NDArray[np.bool_],
    throughout: NDArray[np.bool_],
    teammates: list[int],
) -> NDArray[np.float64]:
    """How much each trait counts with each other work. Code that strangers have too is an idiom, and counts less."""
    overlap = sizes @ alike
    overlap[teammates] = 0
    circle = throughout | ((overlap >= CIRCLE * overlap.max()) & (alike.sum(axis=0) >= FEWEST_IN_A_CIRCLE))
    circle[teammates] = True
    strangers = (alike & ~circle).sum(axis=1, keepdims=True)
    # A stranger is one of that number already.
    weights: NDArray[np.float64] = alike / np.maximum(strangers + circle, 1)
    weights[is_prose] = PROSE_WEIGHT * alike[is_prose]
    weights[:, teammates] = 0
    return weights


def _traits(works: Sequence[Work], supplied: Supplied) -> Iterator[_Trait]:
    """Compare all the works in each kind of text in each answer, in each wrong value, and in their forms."""
    texts: dict[tuple[Kind, str], dict[int, Passage]] = defaultdict(dict)
    for number, work in enumerate(works):
        names = own_names(work.passages, supplied.names)
        for place, answer in work.answers.items():
            for kind, text in texts_of(answer, names).items():
                texts[kind, place][number] = text
    for (kind, place), written in texts.items():
        if len(written) > 1:
            given = [each for each in supplied.passages if each.is_code or kind is not Kind.CODE]
            similarity = Similarity({at: [written[at]] if at in written else [] for at in range(len(works))}, given)
            alike, has = np.packbits(similarity.alike(ALIKE_FROM[kind]), axis=1), similarity.has
            yield _Trait(kind, place, alike, np.diff(has.indptr).astype(float), has, np.bincount(has.indices))
    for place in dict.fromkeys(place for work in works for place in work.wrong_values):
        given_by = np.array([each.given if (each := work.wrong_values.get(place)) else "" for work in works])
        values = np.unique(given_by, return_inverse=True)[1]
        same = (values[:, None] == values) & (given_by != "")
        np.fill_diagonal(same, False)
        yield _Trait(Kind.WRONG_VALUE, place, np.packbits(same, axis=1), (given_by != "") * float(WRONG_VALUE_STRENGTH))
    if any(work.foreign_forms for work in works):
        yield _form_trait(works)


def _form_trait(works: Sequence[Work]) -> _Trait:
    """Make each work like those whose own form it shows. That alone names a pair only with one form each."""
    own_forms = np.array([0 if work.is_anothers_form else work.form for work in works])
    alike = np.array([np.isin(own_forms, list(work.foreign_forms)) for work in works])
    holders = alike.sum(axis=1)
    return _Trait(Kind.FORM, "", np.packbits(alike, axis=1), LEAST_STRENGTH * (holders > 0) / np.maximum(holders, 1))


@dataclass(eq=False)
class _LinkedPairs:
    pairs: list[Pair]
    works: set[Work]
    texts: set[tuple[Kind, str]]

    def shares_text_with(self, pair: Pair) -> bool:
        inside = sum(each.strength for each in pair.evidence if (each.kind, each.place) in self.texts)
        return inside >= pair.strength / 2


def _grouped(pairs: list[Pair]) -> list[Lead]:
    """Group the pairs that have a work and a text in common. A group keeps only the strongest that connect it."""
    groups_of: dict[Work, list[_LinkedPairs]] = defaultdict(list)
    # A student's own earlier work goes first, so that it is always named as that.
    for pair in sorted(pairs, key=lambda pair: (not pair.repeating, -round(pair.strength, 6))):
        if any(pair.other in group.works for group in groups_of[pair.one]):
            continue
        new = _LinkedPairs([pair], {pair.one, pair.other}, {(each.kind, each.place) for each in pair.evidence})
        joined = [each for each in (*groups_of[pair.one], *groups_of[pair.other]) if each.shares_text_with(pair)]
        largest = max(joined, key=lambda group: len(group.works), default=_LinkedPairs([], set(), set()))
        for group in (each for each in (*joined, new) if each is not largest):
            largest.pairs += group.pairs
            largest.works |= group.works
            largest.texts |= group.texts
            for work in group.works:
                groups_of[work] = [*(each for each in groups_of[work] if each not in (group, largest)), largest]
    groups = dict.fromkeys(group for own in groups_of.values() for group in own)
    return [Lead(sorted(each.pairs, key=lambda pair: (bool(pair.repeating), -pair.strength))) for each in groups]
