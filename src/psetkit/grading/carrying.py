"""Carry accepted answers into the questions that depend on them. docs/corrections.md has the rules."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product
from math import prod

from psetkit.checks.base import CheckError
from psetkit.checks.reading import Data
from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.grading.acceptance import AcceptedAnswer, acceptances
from psetkit.grading.derivation import Criterion, Variable
from psetkit.grading.execution import Execution
from psetkit.grading.follow_through import Follower, follows_from, quoted
from psetkit.grading.mistakes import Mistakes
from psetkit.grading.reference import Reference
from psetkit.grading.reworking import Earlier

MOST_KEYS = 7
"""How many combinations of accepted answers a later one is tried with. Beyond that, a person decides."""

Accepted = Mapping[str, Sequence[AcceptedAnswer]]
"""The answers that staff have accepted beside the key, by the question's name."""


class Carrier:
    """Follows a student's answers through, and then takes back whatever treats an accepted answer as a mistake."""

    def __init__(
        self, student: Execution, reference: Reference, verdicts: dict[str, list[Verdict]], accepted: Accepted
    ) -> None:
        """Follow through from `verdicts`, which are by criterion, as judged against the key."""
        self._student, self._reference, self._first = student, reference, verdicts
        self._author = reference.derivation
        self._places: dict[str, set[int]] = {}
        """By criterion, the parts in which this student gave an accepted answer."""
        self._choices: dict[Variable, list[Data]] = {}
        """What is accepted for each name, from anyone: as data, or None for a function or the like."""
        criteria = {each.id: each for each in self._author.criteria}
        for test in (cell.master for cell in student.tests.values() if cell.master):
            answers, release = accepted.get(test.name, ()), reference.master.version
            for check, acceptance in acceptances(test, answers, verdicts, reference.comparer, release):
                self._places[check.id] = acceptance.places_given(student.evidence(check), verdicts[check.id])
                choices = acceptance.as_data()
                for subject in criteria[check.id].subjects if choices else ():
                    is_whole = check is self._author.value_check(subject)
                    self._choices.setdefault(subject, []).extend(choices if is_whole else [None])
        given = [criteria[id_] for id_, places in self._places.items() if places]
        self._given = {subject: each.test for each in given for subject in each.subjects}
        """The names to which this student gave an accepted answer, each with the test cell where that was."""
        self._choices |= {subject: [None] for subject in self._given.keys() - self._choices.keys()}
        self._mistakes = Mistakes(student, self._author, reference.comparer, verdicts, self._given, self._choices)
        self._verdicts = Follower(student, reference, verdicts, self._mistakes).verdicts()

    def verdicts(self) -> dict[str, list[Verdict]]:
        """The verdicts, by criterion, with each accepted answer and what follows from it counted as right."""
        for id_, places in self._places.items():
            self._verdicts[id_] = [
                _as_right(first, f"Your answer for {first.label} is accepted.") if place in places else now
                for place, (first, now) in enumerate(zip(self._first[id_], self._verdicts[id_], strict=True))
            ]
        for criterion in self._mistakes.student.criteria:
            if any(each.followed or not each.passed for each in self._verdicts[criterion.id]):
                self._carry(criterion)
        return self._verdicts

    def _carry(self, criterion: Criterion) -> None:
        """Mend the verdicts of one criterion, if it rests on a name for which another answer is accepted."""
        mistakes, differing = self._mistakes, self._differing_before(criterion)
        # A later question may look again at the very answer that was accepted.
        again = {each for each in criterion.subjects if self._given.get(each, criterion.test) is not criterion.test}
        basis = self._author.rests_on(criterion) | mistakes.student.basis(criterion).every | differing | again
        if not (accepted := basis & self._choices.keys()):
            return
        mistaken = {each for each in differing if not self._is_right(each)}
        passes, is_decided = self._by_accepted_keys(criterion, accepted)
        # Who gave the key's own earlier answer cannot have worked from the accepted one.
        is_consistent = not all(map(self._is_the_keys, accepted))
        is_unsure = not is_decided and any(self._may_explain(each, criterion) for each in accepted)

        def carried(place: int, first: Verdict, now: Verdict) -> Verdict:
            if first.passed and not first.followed:
                return now
            if (now.followed and differing and not mistaken) or (place in passes and is_consistent):
                return now if now.accepted else _as_right(first)
            if now.followed and not (criterion.check or self._reference.master.follows_plain_tests):
                return first  # Plain tests forgive no real mistake.
            if now.followed and not first.followed and mistaken != differing:
                nearest = mistaken & mistakes.student.basis(criterion).nearest
                return replace(now, reason=follows_from(now.label, nearest or mistaken))
            may_be_right = place in passes or (is_unsure and self._is_open(criterion, now))
            if (now.outcome is Outcome.FAILED and may_be_right) or (now.earlier and not mistaken):
                return _for_a_person(now, accepted)
            return now

        both = zip(self._first[criterion.id], self._verdicts[criterion.id], strict=True)
        self._verdicts[criterion.id] = [carried(place, first, now) for place, (first, now) in enumerate(both)]

    def _differing_before(self, criterion: Criterion) -> set[Variable]:
        """The student's earlier answers that differ from the key, and from which this one may follow."""
        mistakes = self._mistakes
        read = {each for each in mistakes.wrong if each.name in criterion.reads and each not in criterion.subjects}
        read = {each for each in read if each.section <= criterion.test.section}
        used = read | mistakes.student.basis(criterion).nearest | mistakes.sharing_its_working(criterion)
        differing = (used | mistakes.suspects(criterion)) & mistakes.wrong
        # A mistake that lies behind a right answer reaches no further, unless their code takes it up again.
        right = [judge for each in filter(self._is_right, differing) for judge in self._author.judges[each]]
        behind = [self._author.rests_on(judge) | mistakes.student.basis(judge).every for judge in right]
        return differing - (set().union(*behind) - used)

    def _by_accepted_keys(self, criterion: Criterion, accepted: set[Variable]) -> tuple[set[int], bool]:
        """The parts that pass when the author works from the accepted answers, and whether the rest are then wrong."""
        reference, check = self._reference, criterion.check
        usable = sorted(accepted & self._author.working.basis(criterion).every)
        if check is None or not any("value" in each for each in self._student.evidence(check)):
            return set(), False
        options = [
            [Earlier(data, reference.right_data(each)) for data in self._choices[each] if data is not None]
            for each in usable
        ]
        is_decided = len(usable) == len(accepted) and all(None not in self._choices[each] for each in usable)
        is_decided &= prod(len(each) + 1 for each in options) - 1 <= MOST_KEYS
        # An earlier answer that is right may be rounded, and the later one worked from that.
        rounded = {
            variable: each
            for variable, each in self._mistakes.as_data(criterion).items()
            if each.given is not each.right and (variable not in self._mistakes.wrong or self._is_right(variable))
        }
        passes: set[int] = set()
        for chosen in islice(product(*([*each, None] for each in options)), MOST_KEYS):
            if not (earlier := {variable: each for variable, each in zip(usable, chosen, strict=True) if each}):
                continue
            for data in (earlier, earlier | rounded) if rounded else (earlier,):
                verdicts = self._worked_from(criterion, data)
                passes |= {place for place, each in enumerate(verdicts) if each.passed and not each.followed}
                is_decided &= bool(verdicts) and not any(each.undecided for each in verdicts)
        return passes, is_decided

    def _worked_from(self, criterion: Criterion, earlier: dict[Variable, Earlier]) -> list[Verdict]:
        """The verdicts by the key that these answers lead to; none if they lead to no key."""
        reference, check, verdicts = self._reference, criterion.check, []
        if check and (key := reference.reworker.key(criterion, earlier)):
            with suppress(CheckError):
                verdicts = reference.comparer.judge(check, self._student.evidence(check), key.evidence)
        return verdicts if len(verdicts) == len(self._first[criterion.id]) else []

    def _may_explain(self, accepted: Variable, criterion: Criterion) -> bool:
        """Whether a failure may be right by an accepted answer. Not if it is worked from some other answer."""
        return self._is_right(accepted) or accepted not in self._mistakes.student.basis(criterion).every

    def _is_open(self, criterion: Criterion, verdict: Verdict) -> bool:
        """Whether another key could pass this part."""
        if criterion.check:
            return criterion.check.depends_on_key(verdict)
        # A plain test that fails on a real mistake is simply wrong.
        return self._mistakes.is_attempted(criterion) and all(map(self._is_right, self._differing_before(criterion)))

    def _is_right(self, variable: Variable) -> bool:
        """Whether an answer differs from the key's only as the accepted answers make it."""
        verdicts = [each for judge in self._author.judges[variable] for each in self._verdicts.get(judge.id, ())]
        return any(each.accepted for each in verdicts) and all(each.passed and not each.followed for each in verdicts)

    def _is_the_keys(self, variable: Variable) -> bool:
        """Whether the student gave the key's own answer for a name."""
        return all(each.passed for judge in self._author.judges[variable] for each in self._first.get(judge.id, ()))


def _as_right(first: Verdict, reason: str = "") -> Verdict:
    return replace(first, outcome=Outcome.PASSED, reason=reason, hint="", followed=False, accepted=True)


def _for_a_person(verdict: Verdict, accepted: set[Variable]) -> Verdict:
    names = quoted(accepted)
    return replace(
        verdict,
        outcome=Outcome.NEEDS_PERSON,
        reason=f"Another answer for {names} is accepted too, so a person will check {verdict.label}.",
        earlier=verdict.earlier or f"the accepted {names}",
        earlier_names=verdict.earlier_names or tuple(sorted({each.name for each in accepted})),
    )
