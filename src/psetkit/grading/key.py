"""The answer key as plain data, and comparing an answer with it."""

from typing import TYPE_CHECKING

from pydantic import BaseModel

from psetkit.checks.base import Check, Evidence
from psetkit.checks.reading import Data
from psetkit.checks.remembering import content_key
from psetkit.checks.verdicts import Verdict

if TYPE_CHECKING:
    _StoredEvidence = Evidence
else:
    _StoredEvidence = dict[str, object]  # Pydantic is to keep it exactly as it is, without going through its values.


class NamedSlip(BaseModel, frozen=True):
    """A mistake that the author foresaw: its hint, and the answers that it leads to."""

    id: str
    hint: str
    evidence: dict[str, list[_StoredEvidence]]
    """What it gives for each check that it fails in its own section, by the check's id, in the master's order."""


class Key(BaseModel, frozen=True):
    """What the reference solution gives."""

    evidence: dict[str, dict[str, _StoredEvidence]]
    """By the check's id, then the probe's."""
    failed_plain_tests: tuple[str, ...]
    """The ids of those cells."""
    slips: dict[int, list[NamedSlip]] = {}
    """By section. They are slow to run, so only a key from `Reference.key_with_slips` has them."""

    def of(self, check: Check) -> list[Evidence]:
        """The reference's evidence for one check, in the order of `all_probes`."""
        return [self.evidence[check.id][probe.id] for probe in check.all_probes()]


class Comparer:
    """Compares each distinct answer with a key once. Most of a class gives one of a few answers."""

    def __init__(self, key: Key) -> None:
        self.key = key
        self._verdicts: dict[bytes, list[Verdict]] = {}
        self._resemblances: dict[bytes, bool] = {}
        self._workable: dict[bytes, Data] = {}

    def judge(self, check: Check, evidence: list[Evidence], reworked: list[Evidence] | None = None) -> list[Verdict]:
        """Judge by the key, or by what follow-through has `reworked` in its place."""
        if (case := content_key(check.id, evidence, reworked)) not in self._verdicts:
            self._verdicts[case] = check.judge(evidence, reworked or self.key.of(check))
        return list(self._verdicts[case])

    def workable(self, check: Check, evidence: list[Evidence] | None = None) -> Data:
        """An answer, or else the key's, as data that can be worked from; None if it is not such data."""
        if (case := content_key(check.id, evidence)) not in self._workable:
            right = self.key.of(check)
            self._workable[case] = check.workable(evidence or right, right)
        return self._workable[case]

    def resembles(self, check: Check, evidence: list[Evidence], slip: NamedSlip) -> bool:
        """Whether a wrong answer is the one that a named slip gives."""
        if (case := content_key(check.id, evidence, slip.id)) not in self._resemblances:
            self._resemblances[case] = check.resembles(evidence, slip.evidence[check.id], self.key.of(check))
        return self._resemblances[case]
