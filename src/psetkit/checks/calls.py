"""The check of a function or class, which is called with hidden inputs or put through hidden scenarios."""

import ast
import re
import textwrap
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from .base import Check, CheckError, Evidence, Probe, key_value, names_in
from .compared import Compared
from .comparison.comparing import compare
from .comparison.criteria import WRONG, Fault, names_of
from .comparison.evidence import as_numbers, holds, is_missing
from .inputs import source_of
from .reading import Data, Form, Rules, Unreadable
from .syntax import parse
from .verdicts import Miss, Verdict

HiddenCase = tuple[object, ...] | Mapping[str, object] | str
"""The arguments of one call, or the statements of a scenario."""

_RETURNS = {
    WRONG: "returns the wrong value",
    f"has a column that {WRONG}": "returns a table with wrong values in a column",
}


@dataclass(frozen=True, kw_only=True)
class WithCases(Check):
    """A check that has one part for each hidden case."""

    cases: Sequence[HiddenCase]
    example: HiddenCase | None = None
    """A case that students see, and that the self-check tries."""
    cases_before: int = 0
    """How many the cell's earlier checks of the same function have, so that no two parts share a label."""

    def __post_init__(self) -> None:
        require_cases(self.expression, self.cases, self.example)
        super().__post_init__()

    def probes(self) -> list[Probe]:
        return list(self._probes)

    @cached_property
    def _probes(self) -> list[Probe]:
        return self._make_probes()

    @abstractmethod
    def _make_probes(self) -> list[Probe]:
        """The probes of the cases. It is called once, since a large input is slow to write as source."""

    @property
    def _labels(self) -> list[str]:
        numbered = enumerate(self.cases, start=self.cases_before + 1)
        return [f"{self.title} {_case_name(case, number)}" for number, case in numbered]


@dataclass(frozen=True, kw_only=True)
class Calls(Compared, WithCases):
    """`check.calls`: a function must return what the reference returns, on each hidden case."""

    gives: object = None
    """The example's result. The author states it, because making a release runs no code."""
    returns: Sequence[int | None] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gives is not None and self.example is None:
            raise CheckError("gives= is the result of the example, so it needs an example=")
        self.form_of_answer()  # Refuse now what cannot be written into a release.

    def _make_probes(self) -> list[Probe]:
        return [Probe(case_source(self.expression, case), rules=self.rules) for case in self.cases]

    def form_of_answer(self) -> Form:
        form = example_form(self.cases, self.example, self.rules)
        if self.gives is not None:
            # Students read this, so it is written as Python writes it, with no comma at the end of a tuple.
            gives = ast.unparse(parse(source_of(self.gives), "eval"))
            form |= {"gives": gives, "digits": self.digits, "atol": self.atol or 0.0}
            if self.ordered is not None:
                form["ordered"] = names_of(self.ordered) or bool(self.ordered)
            for option in ("any_case", "typed", "labels"):
                if getattr(self, option):
                    form[option] = True
        if self.returns is not None:
            form["shape"] = tuple(self.returns)
        return form

    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        labels = self._labels
        results = [key_value(right, label) for right, label in zip(key, labels, strict=True)]
        if all(map(is_missing, results)):
            raise CheckError(
                f"in the reference solution, {self.title} returns None or NaN on every hidden input, as an empty "
                "function would. Add a case with a result, or check an expression that shows what it does"
            )
        if all(reply.get("value", False) is None for reply in evidence) and any(map(is_missing, results)):
            # An empty function earns nothing, even where None is the right result.
            return [self.verdict("returns None on every hidden input", parts=len(labels))] * len(labels)
        return [self._judge_case(*case) for case in zip(labels, evidence, results, strict=True)]

    def miss(self, place: int, evidence: list[Evidence], key: list[Evidence]) -> Miss:
        return self.miss_between(evidence[place], key[place])

    def _judge_case(self, label: str, reply: Evidence, right: Data) -> Verdict:
        try:
            data = self.given(reply)
        except Unreadable as problem:
            return self.verdict(str(problem), label=label, parts=len(self.cases))
        with self.naming_the_check():
            criteria = self.criteria(self._stated_shape(right))
            fault = compare(right, data, criteria)
            # To clean up labels may be the function's very task.
            has_loose_labels = fault is None and self.any_case is None and holds(right, "labels")
            if has_loose_labels and compare(right, data, replace(criteria, any_case=False)):
                fault = Fault("has labels that are spelt a little differently, which may not matter", unsure=True)
        if fault:
            fault = replace(fault, reason=_RETURNS.get(fault.reason, f"returns something that {fault.reason}"))
        return self.verdict_on(fault, data, label=label, parts=len(self.cases))

    def _stated_shape(self, right: Data) -> Sequence[int | None] | None:
        """The shape that a reason may give: one that the author has stated, since it may follow from the input."""
        if self.returns is None:
            return None
        numbers = as_numbers(right)
        return self.returns if numbers is not None and tuple(self.returns) == numbers.shape else ()


def with_cases_numbered(checks: Sequence[Check]) -> Iterator[Check]:
    """A cell's checks, with the cases of each function numbered on from one check to the next."""
    counts: Counter[str] = Counter()
    for check in checks:
        if not isinstance(check, WithCases):
            yield check
            continue
        before = counts[check.title]
        counts[check.title] += len(check.cases)
        yield replace(check, cases_before=before) if before else check


def require_cases(name: str, cases: Sequence[HiddenCase], example: HiddenCase | None) -> None:
    """Refuse cases that are missing or malformed, or of which one is the visible example."""
    if not cases or isinstance(cases, str):
        raise CheckError("it needs a list of at least one case")
    sources = [case_source(name, case) for case in cases]
    if example is not None and case_source(name, example) in sources:
        raise CheckError("the example is shown to students, so it cannot be one of the hidden cases")


def case_source(name: str, case: HiddenCase) -> str:
    """The code of a case: a call with its arguments, or the statements of a scenario."""
    if not isinstance(case, str):
        return f"({name})({_arguments(case)})"
    source = textwrap.dedent(case).strip() + "\n"
    if not any(re.search(rf"\b{each}\b", source) for each in names_in(name)):
        raise CheckError(f"a case in quotes is a scenario, which must use {name}. For an argument, write ({case!r},)")
    if lost := [each for each in names_in(name) if each not in names_in(source)]:
        raise CheckError(f"a scenario must use the notebook's `{lost[0]}`, and cannot set that name")
    return source


def _case_name(case: HiddenCase, number: int) -> str:
    return f"in hidden scenario {number}" if isinstance(case, str) else f"on hidden input {number}"


def example_form(cases: Sequence[HiddenCase], example: HiddenCase | None, rules: Rules) -> Form:
    """What the self-check is told of the visible case. A scenario may be about an object that cannot be called."""
    form: Form = {} if all(isinstance(case, str) for case in cases) else {"function": True}
    if isinstance(example, str):
        form |= {"example": textwrap.dedent(example).strip() + "\n", "scenario": True}
    elif example is not None:
        form["example"] = _arguments(example)
    return form | {"rules": rules} if rules and example is not None else form


def _arguments(case: HiddenCase) -> str:
    """The source of a call's arguments, without its brackets."""
    if isinstance(case, Mapping):
        return ", ".join(f"{name}={source_of(value)}" for name, value in case.items())
    if not isinstance(case, tuple):
        raise CheckError(f"each case is a tuple of arguments or a dict of them: write ({case!r},)")
    return ", ".join(map(source_of, case))
