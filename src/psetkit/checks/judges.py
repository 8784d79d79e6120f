"""The check that an author's own function decides. docs/judges.md describes it."""

import hashlib
import inspect
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

import numpy as np

from .author_functions import AuthorFunction, ByFunction, Undecided, call, parameters
from .base import CheckError, Evidence, in_reference
from .comparison.evidence import in_brief
from .inputs import source_of
from .reading import NotebookValue, Unreadable
from .verdicts import Outcome, Verdict

NEEDS_PERSON = Outcome.NEEDS_PERSON
NOT_ACCEPTED = "is not right"


@dataclass(frozen=True, kw_only=True)
class Judge(ByFunction):
    """`check.judge`: the author's function `by` says whether an answer is right."""

    by: AuthorFunction
    inputs: Mapping[str, object] = field(default_factory=dict)
    """Hidden values that the expression uses by name. They go into the student's sandbox."""
    _source: str = field(init=False, repr=False, compare=False)
    _reasons: frozenset[str] = field(init=False, repr=False, compare=False)

    RESERVED = ("answer", "key")

    def __post_init__(self) -> None:
        if "answer" not in parameters(self.by):
            raise CheckError("a judge needs a parameter called `answer`, which is given the student's value")
        if self.within and self.shape is None:
            raise CheckError("within needs a shape=, which is () for a single number")
        object.__setattr__(self, "_source", _with_inputs(self.expression, self.inputs))
        object.__setattr__(self, "_reasons", frozenset(_fixed_texts(self.by, set())))
        super().__post_init__()

    def functions(self) -> list[AuthorFunction]:
        return [self.by]

    def asked(self) -> str:
        return self._source

    def decide(self, evidence: list[Evidence], key: list[Evidence]) -> Verdict:
        values: dict[str, NotebookValue] = {"answer": self._answer(evidence, key)}
        given = in_brief(values["answer"]) if self.shape is not None else _digest(evidence)
        if "key" in parameters(self.by):
            with in_reference(self.title):
                values["key"] = self._answer(key, key)
        values |= self.own_values(evidence, lambda _, value: _present(value)) | self.reference_values(key)
        result = call(self.by, values)
        if result is NEEDS_PERSON:
            return self.for_a_person(given)
        if isinstance(result, bool | np.bool_):
            return self.verdict(None) if result else self.verdict(NOT_ACCEPTED, given=given)
        if isinstance(result, str) and result.strip():
            # Text that was put together while judging could hold the key or a hidden input.
            return self.verdict(result.strip().rstrip(".") if result in self._reasons else NOT_ACCEPTED, given=given)
        raise Undecided(f"returned {result!r:.60}, but it should return True, False, a reason or check.NEEDS_PERSON")

    def resembles(self, evidence: list[Evidence], slip: list[Evidence], key: list[Evidence]) -> bool:
        if evidence == slip:
            return True
        found, slipped = (self.judge(each, key)[0] for each in (evidence, slip))
        return bool(found.given) and found == slipped

    def _answer(self, evidence: list[Evidence], key: list[Evidence]) -> object:
        if self.shape is None:
            return _present(self.value(evidence[0], self.asked()))
        return self.numbers(evidence, key)[()]


def _present(value: object) -> object:
    """The value, unless it is what a blank answer gives, which no judge should have to think of."""
    if value is None:
        raise Unreadable("is None")
    return value


def _digest(evidence: list[Evidence]) -> str:
    return f"#{hashlib.sha256(json.dumps(evidence).encode()).hexdigest()[:12]}"


def _with_inputs(expression: str, inputs: Mapping[str, object]) -> str:
    """An expression that carries its hidden inputs with it."""
    if not inputs:
        return expression
    if not (isinstance(inputs, Mapping) and all(isinstance(name, str) and name.isidentifier() for name in inputs)):
        raise CheckError('inputs takes values by the names that the expression uses: inputs={"rows": rows}')
    return f"(lambda {', '.join(inputs)}: ({expression}))({', '.join(map(source_of, inputs.values()))})"


def _fixed_texts(function: Any, seen: set[object]) -> Iterator[str]:
    """The texts that exist before anything is judged: those written in a function, or in what it uses by name."""
    function = inspect.unwrap(getattr(function, "func", function))
    if not inspect.isfunction(function) or function in seen:
        return
    seen.add(function)
    codes = list(_nested(function.__code__))
    yield from (each for code in codes for each in code.co_consts if isinstance(each, str))
    used = [function.__globals__.get(name) for code in codes for name in code.co_names]
    for value in (*used, *inspect.getclosurevars(function).nonlocals.values(), *(function.__defaults__ or ())):
        if isinstance(value, str):
            yield value
        elif getattr(value, "__globals__", None) is function.__globals__:
            yield from _fixed_texts(value, seen)


def _nested(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of each function within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
