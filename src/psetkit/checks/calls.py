"""The check of a function or class, which is called with hidden inputs or put through hidden scenarios."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .base import CheckError, Evidence, Probe, in_reference, key_value, names_in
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
        require_cases(self.expression, self.cases, self.example)
        super().__post_init__()
        if self.gives is not None and self.example is None:
            raise CheckError("gives= is the result of the example, so it needs an example=")
        self.form_of_answer()  # Refuse now what cannot be written into a release.

    def probes(self) -> list[Probe]:
        return list(self._probes)

    @cached_property
    def _probes(self) -> list[Probe]:
        return [Probe(case_source(self.expression, case), rules=self.rules) for case in self.cases]

    def form_of_answer(self) -> dict[str, Any]:
        form = example_form(self.cases, self.example, self.rules)
        if self.gives is not None:
            form |= {"gives": source_of(self.gives), "digits": self.digits, "atol": self.atol}
        if self.returns is not None:
            form["shape"] = tuple(self.returns)
        return form

    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        verdicts = []
        for number, (reply, right) in enumerate(zip(evidence, key, strict=True), start=1):
            label = f"{self.title} {case_name(self.cases[number - 1], number)}"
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


def require_cases(name: str, cases: Sequence[Any], example: Any) -> None:
    if not cases or isinstance(cases, str):
        raise CheckError("it needs a list of at least one case")
    sources = [case_source(name, case) for case in cases]
    if example is not None and case_source(name, example) in sources:
        raise CheckError("the example is shown to students, so it cannot be one of the hidden cases")


def case_source(name: str, case: Any) -> str:
    """The code of a case: a call with its arguments, or the statements of a scenario."""
    if not isinstance(case, str):
        return f"({name})({_arguments(case)})"
    source = textwrap.dedent(case).strip() + "\n"
    if not any(re.search(rf"\b{each}\b", source) for each in names_in(name)):
        raise CheckError(f"a case in quotes is a scenario, which must use {name}. For an argument, write ({case!r},)")
    if lost := [each for each in names_in(name) if each not in names_in(source)]:
        raise CheckError(f"a scenario must use the notebook's `{lost[0]}`, and cannot set that name")
    return source


def case_name(case: Any, number: int) -> str:
    return f"in hidden scenario {number}" if isinstance(case, str) else f"on hidden input {number}"


def example_form(cases: Sequence[Any], example: Any, rules: dict[str, Any]) -> dict[str, Any]:
    """What the self-check is told of the visible case. A scenario may be about an object that cannot be called."""
    form: dict[str, Any] = {} if all(isinstance(case, str) for case in cases) else {"function": True}
    if isinstance(example, str):
        form |= {"example": textwrap.dedent(example).strip() + "\n", "scenario": True}
    elif example is not None:
        form["example"] = _arguments(example)
    return form | ({"rules": rules} if rules and example is not None else {})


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
