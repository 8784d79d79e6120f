"""What the checks that run an author's own function share. It runs in the grader, and never in a sandbox."""

import inspect
import traceback
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .base import Check, CheckError, Evidence, Probe, given_value, in_reference, key_value, names_in
from .misses import brief
from .packing import NOT_DATA, unpack
from .reading import Array, Data, Form, NotebookValue, Unreadable, read_large
from .values import Range, form_of_numbers
from .verdicts import Miss, Verdict

AuthorFunction = Callable[..., object]

LONGEST_SHOWN = 200
"""Of an error's message or a value, as staff read it."""


class Undecided(Exception):
    """The author's function gave no usable result. The message is for the author alone: it may hold the key."""


@dataclass(frozen=True, kw_only=True)
class ByFunction(Check):
    """A check whose functions are given values by the names of their parameters.

    Those in `own` get the student's value of that name, and the others the reference's.
    """

    own: Sequence[str] = ()
    shape: Sequence[int | None] | None = None
    within: Range | None = None

    RESERVED: ClassVar[tuple[str, ...]] = ()
    """Parameters that are not names in the notebook."""

    def __post_init__(self) -> None:
        if isinstance(self.own, str):
            raise CheckError(f"own takes a list of names: own=[{self.own!r}]")
        if unused := [name for name in self.own if name not in self._parameters() or name in self.RESERVED]:
            raise CheckError(f"own names `{unused[0]}`, so the function needs a parameter for that variable")
        super().__post_init__()

    @abstractmethod
    def functions(self) -> list[AuthorFunction]:
        """The author's functions, whose parameters say which values are needed."""

    @abstractmethod
    def decide(self, evidence: list[Evidence], key: list[Evidence]) -> Verdict:
        """The verdict. May raise Unreadable for an answer of the wrong form, or Undecided."""

    def probes(self) -> list[Probe]:
        return [Probe(self.asked(), "packed", rules=self.rules), *(Probe(name, "packed") for name in self.own)]

    def asked(self) -> str:
        """The expression that gives the answer."""
        return self.expression

    def key_probes(self) -> list[Probe]:
        return [Probe(name, "packed") for name in self._parameters() if name not in (*self.own, *self.RESERVED)]

    def form_of_answer(self) -> Form:
        return {} if self.shape is None else form_of_numbers(self.shape, self.within)

    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        for probe, each in zip(self.all_probes(), key, strict=True):
            key_value(each, f"`{probe.expression}`" if probe.expression.isidentifier() else self.title)
        absent = [each for each in evidence if "value" not in each]
        if absent and all(each.get("reason") == NOT_DATA for each in absent):
            return [self.for_a_person()]
        try:
            return [self.decide(evidence, key)]
        except Unreadable as problem:
            self._require_reference_to_fare_better(key)
            return [self.verdict(str(problem))]
        except Undecided:
            self._require_reference_to_fare_better(key)
            return [self.for_a_person()]

    def for_a_person(self, given: str = "") -> Verdict:
        """The verdict on an answer that the author's function could not, or would not, decide."""
        return self.undecided("could not be judged automatically, so a person will check it", given=given)

    def miss(self, place: int, evidence: list[Evidence], key: list[Evidence]) -> Miss:
        return Miss(_shown(key[0]), _shown(evidence[0]))

    def workable(self, evidence: list[Evidence], key: list[Evidence]) -> Data:
        try:
            return None if self.shape is None else self.numbers(evidence, key).tolist()
        except Unreadable:
            return None

    def preview(self, key: list[Evidence]) -> str:
        """What to show an author who runs the master in Jupyter."""
        if not (verdict := self.judge(key[: len(self.probes())], key)[0]).passed:
            raise CheckError(f"the reference solution does not pass: {verdict.reason}")
        return f"key: {self.expression[:80]} = {_shown(key[0])}"

    def numbers(self, evidence: list[Evidence], key: list[Evidence]) -> Array:
        """The answer as an array of the shape that was asked for."""
        answer = self.value(evidence[0], self.asked())
        if _is_labelled(answer):
            answer = _in_order_of(unpack(key[0]["value"]), answer)
        if isinstance(answer, np.ndarray) and answer.dtype.kind == "c" and not answer.imag.any():
            answer = answer.real
        numbers = read_large(answer, self.shape or (), self.within).astype(float)
        # Infinity soon turns into NaN, which slips through any test of the form `if error > limit`.
        if np.isinf(numbers).any() and evidence[0] != key[0] and not np.isinf(self.numbers(key, key)).any():
            raise Unreadable("is not finite")
        return numbers

    def value(self, evidence: Evidence, expression: str) -> object:
        """The value that an expression gave. Raises Unreadable, with the reason, if it gave none."""
        return unpack(given_value(evidence, names_in(expression)))

    def own_values(self, evidence: list[Evidence], read: Callable[[str, object], object]) -> dict[str, object]:
        """The student's values of the names in `own`, as `read` gives them."""
        values = {}
        for name, each in zip(self.own, evidence[1:], strict=False):
            try:
                values[name] = read(name, self.value(each, name))
            except Unreadable as problem:
                raise Unreadable(f"rests on your `{name}`, which {problem}") from None
        if len(values) < len(self.own):
            raise Unreadable("could not be read")
        return values

    def reference_values(self, key: list[Evidence]) -> dict[str, object]:
        """The reference's values of the parameters that are not in `own`."""
        replies = key[len(self.probes()) :]
        return {probe.expression: unpack(each["value"]) for probe, each in zip(self.key_probes(), replies, strict=True)}

    def _parameters(self) -> list[str]:
        return list(dict.fromkeys(name for function in self.functions() for name in parameters(function)))

    def _require_reference_to_fare_better(self, key: list[Evidence]) -> None:
        """Blame the author, not the student, if the reference's own values fare no better."""
        try:
            with in_reference(self.title):
                self.decide(key[: len(self.probes())], key)
        except Undecided as problem:
            raise CheckError(f"on the reference solution, the function that judges {self.title} {problem}") from None


def parameters(function: AuthorFunction) -> list[str]:
    """The names of the values that a function must be given. A parameter with a default keeps it."""
    if not callable(function):
        raise CheckError(f"{function!r} should be a function, not in quotes: it runs outside the notebook")
    found = inspect.signature(function).parameters.values()
    if any(each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY) for each in found):
        raise CheckError("the function is given its values by name, so it needs an ordinary parameter for each")
    return [each.name for each in found if each.default is each.empty]


def call(function: AuthorFunction, values: Mapping[str, object]) -> NotebookValue:
    """Run an author's function on the values that it names. Raises Undecided if it fails."""
    try:
        with np.errstate(all="ignore"):
            return function(**{name: values[name] for name in parameters(function)})
    except (Exception, SystemExit) as error:
        message = traceback.format_exception_only(error)[-1].strip()[:LONGEST_SHOWN]
        advice = ". To see a notebook's variable, it needs a parameter of that name" if type(error) is NameError else ""
        raise Undecided(f"raised {message}{advice}") from None


def _shown(evidence: Evidence) -> str:
    if "value" not in evidence:
        return brief(evidence)
    return str(unpack(evidence["value"]))[:LONGEST_SHOWN].encode(errors="replace").decode()


def _is_labelled(value: object) -> bool:
    return hasattr(value, "items")


def _in_order_of(model: NotebookValue, value: NotebookValue) -> NotebookValue:
    """A dict, Series or table in the order of the model's labels, where it has the same ones."""
    if not _is_labelled(model):
        return value
    if hasattr(model, "columns") and hasattr(value, "columns") and _are_same_labels(model.index, value.index):
        value = value.reindex(model.index)
    if not _are_same_labels(labels := model.keys(), value.keys()):
        return value
    if isinstance(value, dict):
        return {label: value[label] for label in labels}
    return value.reindex(list(labels), axis=value.ndim - 1)


def _are_same_labels(ours: NotebookValue, theirs: NotebookValue) -> bool:
    """Whether both have the same distinct labels. Row numbers are none: they depend on when an index was last reset."""
    are_row_numbers = getattr(ours, "names", None) == [None] and ours.dtype.kind == "i"
    try:
        return not are_row_numbers and len(ours) == len(set(ours)) == len(theirs) and set(ours) == set(theirs)
    except TypeError:  # A label that is a list.
        return False
