"""What every check is made of: probes that go into the sandbox, and verdicts that come out of the judge."""

import ast
import builtins
import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal, TypedDict

from .forbidden import USES_FORBIDDEN
from .misses import brief
from .reading import Data, Form, Rules, Unreadable
from .reasons import error_name, fault_of_form, limit_met
from .scenarios import LIBRARY_NAMES
from .sentences import sentence as sentence
from .syntax import parse
from .verdicts import FaultKind, Miss, Outcome, Verdict
from .wrong_answers import KINDS

LONGEST_DETAIL = 300


class Evidence(TypedDict, total=False):
    """What a probe found, as JSON: a `value`, or else the `problem` that kept it from finding one.

    A student's code can forge it, and nothing validates it, so a judge may rely on none of these types.
    """

    value: Data
    problem: Literal["missing", "error", "unreadable", "limit", "not reached"]
    detail: str
    """The missing name, the type of the error, the limit that was met, or `Unreadable.detail`."""
    reason: str
    """Why it is unreadable, in words that quote nothing of the answer."""


class CheckError(ValueError):
    """The author's mistake: a check that is declared wrongly, or that the reference does not fit."""


@dataclass(frozen=True)
class Probe:
    """What to evaluate in a notebook, and which reader turns the result into plain data."""

    expression: str
    reader: str = "plain"
    options: dict[str, object] = field(default_factory=dict, hash=False)
    rules: Rules = field(default_factory=Rules, hash=False)
    """What the functions that the expression calls must not do. See `call_rules`."""

    @property
    def id(self) -> str:
        """A digest of what it asks, the same in every process."""
        return hashlib.sha256(json.dumps(vars(self), sort_keys=True).encode()).hexdigest()[:16]


FIGURES = Probe("", "figures")
"""Stands for the figures that the question's cells showed. Whoever ran the cells supplies its evidence."""


@dataclass(frozen=True, kw_only=True)
class Check(ABC):
    """One thing that an author asks of an answer. A subclass says what evidence to take, and judges it.

    Its fields are the options of its verb, which docs/checks.md describes.
    """

    expression: str
    points: float | None = None
    """None until the check gets its share of what its test cell has left."""
    label: str = ""
    follows: Sequence[str] = ()
    forgives: Sequence[str] = ()
    """The kinds of generic wrong answer that are right here, so that `verify` does not try them."""
    interval: bool = False
    """The answer is (lower, upper), or rows of that, and the self-check says so if it is the other way round."""
    keeps_arguments: bool = False
    """It fails if a function that the expression calls changes its arguments."""
    without: Sequence[str] = ()
    """It fails if a function that the expression calls uses one of these, such as "np.median"."""
    test_id: str = ""
    """The id of the test cell that declares it."""
    place_in_test: int = 0

    def __post_init__(self) -> None:
        if isinstance(self.follows, str):
            raise CheckError(f"follows takes a list of names: follows=[{self.follows!r}]")
        if not (isinstance(self.without, list | tuple) and all(isinstance(name, str) for name in self.without)):
            raise CheckError('without takes a list of names in quotes: without=["np.median"]')
        if isinstance(self.forgives, str) or not set(self.forgives) <= set(KINDS):
            raise CheckError(f"forgives takes a list drawn from {', '.join(map(repr, KINDS))}")
        if self.points is not None and not self.points >= 0:
            raise CheckError("points cannot be negative")
        for probe in self.all_probes():
            if probe != FIGURES:
                names_in(probe.expression)
        if self.rules and not any(probe.rules and not probe.expression.isidentifier() for probe in self.probes()):
            raise CheckError(f"{'= and '.join(self.rules)}= watches a function run: ask for one, and use check.calls")
        if self.expression and not self.expression.isidentifier() and not self.label:
            raise CheckError(f"`{self.expression}` is hidden from students, so it needs a label= for them")

    @property
    def id(self) -> str:
        """Unique in a master, and the same whenever and wherever that master is loaded."""
        return f"{self.test_id}/{self.place_in_test}"

    @property
    def title(self) -> str:
        """What students read as its name."""
        return self.label or f"`{self.expression}`"

    @property
    def rules(self) -> Rules:
        """What the functions that its expression calls must not do. Empty if there is no such rule."""
        rules: Rules = {}
        if self.keeps_arguments:
            rules["keeps_arguments"] = self.keeps_arguments
        if self.without:
            rules["without"] = list(self.without)
        return rules

    def probes(self) -> list[Probe]:
        """What to evaluate in the reference and in every submission. They must hold no answer."""
        return [Probe(self.expression, rules=self.rules)]

    def key_probes(self) -> list[Probe]:
        """What to evaluate in the reference alone."""
        return []

    def all_probes(self) -> list[Probe]:
        """What to evaluate in the reference. Their evidence, in this order, is the key."""
        return [*self.probes(), *self.key_probes()]

    def given(self, evidence: Evidence) -> Data:
        """The student's value. Raises Unreadable, with the reason, if there is none."""
        if "value" in evidence:
            return evidence["value"]
        if self.without and evidence.get("reason") == USES_FORBIDDEN:
            raise Unreadable(f"uses {' or '.join(f'`{name}`' for name in self.without)}, which it must not")
        names = [name for probe in self.probes() for name in names_in(probe.expression)]
        name = evidence.get("detail") or self.expression
        if evidence.get("problem") == "missing" and name in names:
            raise Unreadable(f"`{name}` is not defined.", _for_the_author(evidence))
        return given_value(evidence, names)

    @abstractmethod
    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        """One verdict per part. `evidence` answers `probes`; `key` answers `all_probes`."""

    def resembles(self, evidence: list[Evidence], slip: list[Evidence], key: list[Evidence]) -> bool:
        """Whether a student's wrong answer is the same one that a named slip gives."""
        return evidence == slip

    def workable(self, evidence: list[Evidence], key: list[Evidence]) -> Data:
        """The answer as data from which the reference can work its later steps; None if it is not such data.

        That is a number or text, nested lists of them, or for a table a dict of columns.
        """
        return None

    def may_follow(self, verdict: Verdict) -> bool:
        """Whether an earlier mistake could explain this failed part, as it can a wrong value but not a wrong form."""
        return bool(verdict.given) or verdict.fault_kind is FaultKind.WRONG_DATA

    def depends_on_key(self, verdict: Verdict) -> bool:
        """Whether another key could pass this failed part."""
        return self.may_follow(verdict)

    def miss(self, place: int, evidence: list[Evidence], key: list[Evidence]) -> Miss | None:
        """How the failed part at this place differs from the key. None if there is no answer to it."""
        return Miss(brief(key[0]), brief(evidence[0]))

    def cautions(self, key: list[Evidence]) -> Iterator[str]:
        """What `verify` tells an author whose options leave open how this reference is to be judged."""
        yield from ()

    def is_provisional(self, verdict: Verdict) -> bool:
        """Whether this part can pass just because the others failed, so that it is judged again once they follow."""
        return False

    def forgiven(self) -> set[str]:
        """The kinds of generic wrong answer that it is meant to pass."""
        return set(self.forgives)

    def form(self) -> dict[str, Form]:
        """What the visible self-check expects of each name. It is released, so it must hold no answer."""
        if self.expression.isidentifier():
            form = self.form_of_answer()
            return {self.expression: form | {"interval": True} if self.interval else form}
        return {name: {} for name in names_in(self.expression)} if self.expression else {}

    def form_of_answer(self) -> Form:
        """What the self-check expects of the answer, where the expression is a bare name."""
        return {}

    def verdict(
        self, fault: str | None, *, label: str = "", parts: int = 1, given: str = "", kind: FaultKind | None = None
    ) -> Verdict:
        """The verdict on one of `parts` equal parts. `fault` goes on from the label: "is too long".

        One that ends in a full stop is a whole sentence, so that parts which fail for one cause share their reason.
        It may hold the author's words and numbers, but nothing from the evidence or the key.
        """
        label, points = label or self.title, (self.points or 0.0) / parts
        if fault is None:
            return Verdict(label, points, Outcome.PASSED)
        reason = fault if fault.endswith(".") else sentence(label, fault)
        return Verdict(label, points, Outcome.FAILED, reason, given=given, fault_kind=kind)

    def undecided(self, doubt: str, *, label: str = "", parts: int = 1, given: str = "") -> Verdict:
        """The verdict on a part that a person must judge. `doubt` goes on from the label, as a fault does."""
        return replace(self.verdict(doubt, label=label, parts=parts, given=given), outcome=Outcome.NEEDS_PERSON)


@lru_cache(maxsize=4096)
def names_in(expression: str) -> tuple[str, ...]:
    """The notebook's own names that an expression reads, or a scenario, whose lines each end in a newline."""
    try:
        tree = parse(expression, "exec" if expression.endswith("\n") else "eval")
    except (SyntaxError, TypeError, AttributeError):
        raise CheckError(f"{expression!r} is not a Python expression in quotes") from None
    if expression.isidentifier():
        return (expression,)
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    own = {node.id for node in nodes if isinstance(node.ctx, ast.Store)}
    own |= {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    for node in ast.walk(tree):
        if isinstance(node, ast.alias):
            own.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.ExceptHandler) and node.name:
            own.add(node.name)
    own |= {*LIBRARY_NAMES, *dir(builtins)}
    return tuple(dict.fromkeys(node.id for node in nodes if node.id not in own))


def absence(evidence: Evidence, names: Collection[str] = ()) -> str | None:
    """Why a probe brought back no value, as the rest of a sentence about it. Only one of `names` is ever quoted."""
    if "value" in evidence:
        return None
    detail = str(evidence.get("detail", ""))
    match evidence.get("problem"):
        case "missing":
            if detail in names:
                return f"needs `{detail}`, which is not defined"
            return "uses a name that is not defined" if names and detail else "is not defined"
        case "error":
            return f"raised {error_name(detail)}"
        case "limit":
            return f"could not be evaluated: it {limit_met(detail)}"
        case _:
            return fault_of_form(str(evidence.get("reason")))


def given_value(evidence: Evidence, names: Collection[str] = ()) -> Data:
    """The value in a piece of evidence. Raises Unreadable, with the reason, if there is none."""
    if problem := absence(evidence, names):
        raise Unreadable(problem, _for_the_author(evidence))
    return evidence["value"]


def _for_the_author(evidence: Evidence) -> str:
    """Why a probe brought back no value, in the sandbox's own words, which students must not read."""
    detail = str(evidence.get("detail", ""))[:LONGEST_DETAIL]
    sentences = {
        "missing": "needs `{}`, which is not defined",
        "error": "raised {}",
        "limit": "could not be evaluated: it {}",
    }
    return detail and sentences.get(str(evidence.get("problem")), "{}").format(detail)


def key_value(evidence: Evidence, title: str) -> Data:
    """The reference's value, which must exist."""
    with in_reference(title):
        return given_value(evidence)


@contextmanager
def in_reference(title: str) -> Iterator[None]:
    """Report what cannot be read as the author's mistake, not the student's."""
    try:
        yield
    except Unreadable as problem:
        raise CheckError(f"in the reference solution, {title} {problem.detail}") from None
