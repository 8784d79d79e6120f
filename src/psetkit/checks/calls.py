"""The check of a function, which is called with hidden inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .base import CheckError, Evidence, Probe, in_reference, key_value
from .reading import Unreadable, WrongShape, as_array, read_numbers
from .values import Numeric, all_counts, in_brief, in_order_of
from .verdicts import Verdict


@dataclass(frozen=True, kw_only=True)
class Calls(Numeric):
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
            form |= {"gives": source_of(self.gives), "digits": self.digits, "atol": self.atol}
        if self.returns is not None:
            form["shape"] = tuple(self.returns)
        return form

    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        verdicts = []
        for number, (reply, right) in enumerate(zip(evidence, key, strict=True), start=1):
            label = f"{self.title} on hidden input {number}"
            data = key_value(right, label)
            with in_reference(f"the result of {label}"):
                expected = self.expected(data, as_array(data).shape)
            try:
                found = self._result(in_order_of(data, self.given(reply)), expected.shape)
                good = np.all(self.agree(found, expected, all_counts(data)))
                fault, given = None if good else "returns the wrong value", in_brief(found)
            except Unreadable as problem:
                fault, given = str(problem), ""
            verdicts.append(self.verdict(fault, label=label, parts=len(self.cases), given=given))
        return verdicts

    def _result(self, data: Any, shape: tuple[int, ...]) -> Any:
        try:
            return read_numbers(data, shape)
        except Unreadable as problem:
            # The right shape often follows from the hidden input, so only one that the author has stated is given.
            is_stated = not shape or (self.returns is not None and tuple(self.returns) == shape)
            fault = "has the wrong shape" if isinstance(problem, WrongShape) and not is_stated else problem
            raise Unreadable(f"returns something that {fault}") from None


def _arguments(case: Any) -> str:
    if isinstance(case, Mapping):
        return ", ".join(f"{name}={source_of(value)}" for name, value in case.items())
    if not isinstance(case, tuple):
        raise CheckError(f"each case is a tuple of arguments or a dict of them: write ({case!r},)")
    return ", ".join(map(source_of, case))


def source_of(value: Any) -> str:
    """Python source that makes a fresh copy of a hidden input, so that no call sees another's changes."""
    if isinstance(value, np.ndarray):
        return f"np.array({source_of(value.tolist())})"
    if isinstance(value, np.generic):
        return source_of(value.item())
    if isinstance(value, list):
        return f"[{', '.join(map(source_of, value))}]"
    if isinstance(value, tuple):
        return f"({''.join(source_of(item) + ', ' for item in value)})"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{source_of(name)}: {source_of(item)}' for name, item in value.items())}}}"
    if isinstance(value, float) and not np.isfinite(value):
        return f"float('{value}')"
    if value is None or isinstance(value, str | int | float | range):
        return repr(value)
    raise CheckError(f"a hidden input cannot be a {type(value).__name__}: use numbers, text, lists or arrays")
