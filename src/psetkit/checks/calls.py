"""The check of a function, which is called with hidden inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from .base import CheckError, Evidence, Probe, key_value
from .compared import Compared
from .comparison.comparing import compare
from .comparison.criteria import WRONG
from .comparison.evidence import as_numbers, is_missing
from .inputs import source_of
from .reading import Unreadable
from .verdicts import Verdict


@dataclass(frozen=True, kw_only=True)
class Calls(Compared):
    cases: Sequence[Any]
    example: Any = None
    gives: Any = None
    """The example's result. The author states it, because making a release runs no code."""
    returns: Sequence[int | None] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.cases:
            raise CheckError("calls needs at least one case")
        if self.example is not None and self._call(self.example) in map(self._call, self.cases):
            raise CheckError("the example is shown to students, so it cannot be one of the hidden cases")
        if self.gives is not None and self.example is None:
            raise CheckError("gives= is the result of the example, so it needs an example=")
        self.form_of_answer()  # Refuse now what cannot be written into a release.

    def probes(self) -> list[Probe]:
        return list(self._probes)

    @cached_property
    def _probes(self) -> list[Probe]:
        return [Probe(self._call(case), rules=self.rules) for case in self.cases]

    def _call(self, case: Any) -> str:
        return f"({self.expression})({_arguments(case)})"

    def form_of_answer(self) -> dict[str, Any]:
        form: dict[str, Any] = {"function": True}
        if self.example is not None:
            form["example"] = _arguments(self.example)
            form |= {"rules": self.rules} if self.rules else {}
        if self.gives is not None:
            form |= {"gives": source_of(self.gives), "digits": self.digits, "atol": self.atol or 0.0}
            form |= {} if self.ordered is None else {"ordered": bool(self.ordered)}
        if self.returns is not None:
            form["shape"] = tuple(self.returns)
        return form

    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        labels = [f"{self.title} on hidden input {number}" for number in range(1, len(key) + 1)]
        results = [key_value(right, label) for right, label in zip(key, labels, strict=True)]
        if all(map(is_missing, results)):
            raise CheckError(
                f"in the reference solution, {self.title} returns None or NaN on every hidden input, as an empty "
                "function would. Add a case with a result, or check an expression that shows what it does"
            )
        return [self._judge_case(*case) for case in zip(labels, evidence, results, strict=True)]

    def _judge_case(self, label: str, reply: Evidence, right: Any) -> Verdict:
        try:
            data = self.given(reply)
        except Unreadable as problem:
            return self.verdict(str(problem), label=label, parts=len(self.cases))
        with self.naming_the_check():
            fault = compare(right, data, self.criteria(self._stated_shape(right)))
        if fault:
            reason = "returns the wrong value" if fault.reason == WRONG else f"returns something that {fault.reason}"
            fault = replace(fault, reason=reason)
        return self.verdict_on(fault, data, label=label, parts=len(self.cases))

    def _stated_shape(self, right: Any) -> Sequence[int | None] | None:
        """The shape that a reason may give: one that the author has stated, since it may follow from the input."""
        if self.returns is None:
            return None
        numbers = as_numbers(right)
        return self.returns if numbers is not None and tuple(self.returns) == numbers.shape else ()


def _arguments(case: Any) -> str:
    if isinstance(case, Mapping):
        return ", ".join(f"{name}={source_of(value)}" for name, value in case.items())
    if not isinstance(case, tuple):
        raise CheckError(f"each case is a tuple of arguments or a dict of them: write ({case!r},)")
    return ", ".join(map(source_of, case))
