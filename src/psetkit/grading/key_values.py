"""A form's keys, written as its students' wrong answers are, so that leads can compare the two across forms."""

from collections.abc import Iterator

from psetkit.checks.formulas import Formula
from psetkit.checks.values import Value
from psetkit.grading.key import Comparer
from psetkit.grading.result import KeyRecord
from psetkit.notebooks.masters import MasterCell


def key_values(test: MasterCell, comparer: Comparer) -> Iterator[KeyRecord]:
    """The key to each of a test cell's parts that can be typed in: numbers and formulas."""
    part = 1
    for check in test.checks:
        key = comparer.key.of(check)
        as_answer = key[: len(check.probes())]
        if isinstance(check, Formula):
            yield KeyRecord(part, given=check.fingerprint_of_key(key))
        elif isinstance(check, Value) and (miss := check.miss(0, as_answer, key)).numbers:
            yield KeyRecord(part, numbers=miss.numbers, slack=miss.slack)
        part += len(comparer.judge(check, as_answer))
