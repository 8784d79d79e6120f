"""Answers that staff have accepted beside the key's, and whether a student gave one of them."""

import hashlib
import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count

from psetkit.checks.base import FIGURES, Check, CheckError, Evidence
from psetkit.checks.compared import Compared
from psetkit.checks.reading import Data
from psetkit.checks.values import Value
from psetkit.checks.verdicts import Verdict
from psetkit.grading.execution import Execution
from psetkit.grading.key import Comparer, Key
from psetkit.grading.misses import key_in_brief
from psetkit.notebooks.masters import MasterCell

DIGITS_IN_BRIEF = 4
"""How many significant digits the numbers in a `Verdict.given` have."""


@dataclass(frozen=True)
class AcceptedAnswer:
    """One student's answer to one part of a question, which counts as right from anyone."""

    part: int
    label: str
    """With `part`, which counts from 1, it says which verdict is meant. Either may change when the master does."""
    given: str
    """The answer in brief, as in `Verdict.given`."""
    evidence: str = ""
    """The answer in full, as JSON by the probe's id. Without it, others are compared by `given` alone."""
    release: str = ""
    key: str = ""
    """The version that it was given under, and the key's value there in brief. Both may be unknown."""
    form: int = 1
    whole_key: str = ""
    """The form that it was given on, and the `key_digest` there."""

    def holds_on(self, form: int, test: MasterCell, key: Key) -> bool:
        """Whether it counts on a form. On another than its own, only if the key is the very same there."""
        return form == self.form or self.whole_key == key_digest(self.label, test, key)

    def holds_in(self, release: str, key: str) -> bool:
        """Whether it counts in a release. In another than its own, only if the key in brief is the same."""
        return self.release in ("", release) or self.key == key

    def evidence_for(self, check: Check) -> list[Evidence] | None:
        """The answer as evidence for a check; None if the check now asks for something else."""
        ids = [probe.id for probe in check.probes()]
        return [self._evidence[each] for each in ids] if self._evidence.keys() >= set(ids) else None

    def is_for(self, label: str, part: int, labels: set[str]) -> bool:
        """Whether it is about this part of a question whose parts have these labels."""
        if self.label == label or (self.part == part and self.label not in labels):
            return True
        # The part that was meant may since have been given another number in its label.
        return self.part == part and re.sub(r"\d+$", "", self.label) == re.sub(r"\d+$", "", label)

    @cached_property
    def _evidence(self) -> dict[str, Evidence]:
        return dict(json.loads(self.evidence or "{}"))


def evidence_behind(label: str, test_name: str, execution: Execution) -> str:
    """A student's evidence for the part with this label, as `AcceptedAnswer.evidence` holds it."""
    tests = [cell.master for cell in execution.tests.values() if cell.master and cell.master.name == test_name]
    checks = [check for test in tests for check in test.checks if check.title in label]
    pairs = (pair for check in checks for pair in zip(check.probes(), execution.evidence(check), strict=True))
    return json.dumps({probe.id: evidence for probe, evidence in pairs if probe != FIGURES})


def key_digest(label: str, test: MasterCell, key: Key) -> str:
    """A digest of the key to the part with this label. It covers hidden inputs, which are in the probes' ids."""
    checks = [check for check in test.checks if check.title in label] or test.checks
    evidence = [key.evidence[check.id] for check in checks]
    return hashlib.sha256(json.dumps(evidence, sort_keys=True).encode()).hexdigest()[:16]


class Acceptance:
    """The answers that are accepted in one check, beside one student's."""

    def __init__(self, check: Check, comparer: Comparer, by_place: list[list[AcceptedAnswer]]) -> None:
        """`by_place` has the accepted answers to each part of the check."""
        self._check, self._comparer, self._by_place = check, comparer, by_place

    def places_given(self, evidence: list[Evidence], verdicts: Sequence[Verdict]) -> set[int]:
        """The places of the parts in which the student gave an accepted answer."""
        return {
            place
            for place, verdict in enumerate(verdicts)
            for answer in self._by_place[place]
            if verdict.given and self._matches(answer, evidence, place, verdict.given)
        }

    def as_data(self) -> list[Data]:
        """Each accepted answer as data that can be worked from. None for one that cannot, or is right only in part."""
        found: list[Data] = []
        for answer in (answer for answers in self._by_place for answer in answers):
            data = None
            if evidence := answer.evidence_for(self._check):
                verdicts = self._comparer.judge(self._check, evidence)
                wrong = {place for place, each in enumerate(verdicts) if not each.passed}
                if not wrong:  # The master has been corrected since.
                    continue
                if len(verdicts) == len(self._by_place) and wrong <= self.places_given(evidence, verdicts):
                    data = self._comparer.workable(self._check, evidence)
            if data not in found:
                found.append(data)
        return found

    def _matches(self, answer: AcceptedAnswer, evidence: list[Evidence], place: int, given: str) -> bool:
        """Whether one part is the accepted answer: within the check's own tolerance, or failing that, in brief."""
        check, comparer = self._check, self._comparer
        if not (accepted := answer.evidence_for(check)):
            return _is_same_in_brief(answer.given, given)
        if accepted == evidence:
            return True
        key = comparer.key.of(check)
        if isinstance(check, Value):
            # Labelled values are put in the key's order, by which bare ones are read.
            both = [comparer.workable(check, each) for each in (accepted, evidence)]
            if all(isinstance(each, list) for each in both):
                accepted, evidence = [{"value": both[0]}], [{"value": both[1]}]
        if isinstance(check, Compared):
            as_key = [theirs if "value" in theirs else ours for theirs, ours in zip(accepted, key, strict=False)]
            # An answer need not have all the form that a key must.
            with suppress(CheckError):
                verdicts = comparer.judge(check, evidence, [*as_key, *key[len(as_key) :]])
                if len(verdicts) == len(self._by_place) and (verdicts[place].passed or verdicts[place].given):
                    return verdicts[place].passed
        return _is_same_in_brief(answer.given, given) or check.resembles(evidence, accepted, key)


def acceptances(
    test: MasterCell,
    answers: Sequence[AcceptedAnswer],
    verdicts: dict[str, list[Verdict]],
    comparer: Comparer,
    release: str,
) -> Iterator[tuple[Check, Acceptance]]:
    """Each of a test cell's checks in which some answer is accepted. `verdicts` are by the check's id."""
    labels = {each.label for check in test.checks for each in verdicts[check.id]}
    parts = count(1)  # They are numbered through all of the cell's checks.
    for check in test.checks:
        by_place = [
            [
                answer
                for answer in answers
                if answer.is_for(verdict.label, part, labels)
                and answer.holds_in(release, key_in_brief(check, place, comparer.key))
            ]
            for (place, verdict), part in zip(enumerate(verdicts[check.id]), parts, strict=False)
        ]
        if any(by_place):
            yield check, Acceptance(check, comparer, by_place)


def _is_same_in_brief(accepted: str, given: str) -> bool:
    """Whether two answers in brief are the same text, or lists of numbers that differ only by rounding."""
    try:
        pairs = zip(map(float, accepted.split(",")), map(float, given.split(",")), strict=True)
        return all(_within_last_digit(*pair) for pair in pairs)
    except ValueError:
        return accepted == given


def _within_last_digit(accepted: float, given: float) -> bool:
    """Whether two numbers in brief differ only by rounding. Whole numbers may be counts, and must be equal."""
    if not math.isfinite(accepted) or accepted.is_integer():
        return accepted == given
    last_digit = 10.0 ** (math.floor(math.log10(abs(accepted))) - DIGITS_IN_BRIEF + 1)
    return abs(accepted - given) <= 1.001 * last_digit  # A little more, for the floats' own error.
