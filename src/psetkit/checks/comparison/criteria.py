"""What a comparison of values is told, and what it answers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

WRONG = "is not the right value"


@dataclass(frozen=True, kw_only=True)
class Options:
    """An author's options for a comparison, as docs/checks.md describes them. None leaves the choice to psetkit."""

    digits: int = 4
    atol: float | None = None
    ordered: bool | str | Sequence[str] | None = None
    """Whether order is part of the answer; or the columns by which a table's rows are sorted."""
    labels: bool | None = None
    key: str | Sequence[str] = ()
    any_case: bool | None = None
    typed: bool = False


@dataclass(frozen=True, kw_only=True)
class Criteria(Options):
    """All that a comparison goes by: the author's options, and what students were told."""

    shape: Sequence[int | None] | None = None
    """The shape that students were told. A reason may give it, and a plain sequence then passes for labelled values."""


@dataclass(frozen=True)
class Fault:
    """How an answer differs from the reference's."""

    reason: str
    """A fixed phrase that goes on from the answer's name: "has the wrong labels"."""
    of_form: bool = False
    """It is the wrong kind of thing, which no earlier mistake explains."""
    unsure: bool = False
    """It is right or wrong by what the text asks for, which the check does not say. A person decides."""
    of_entry: bool = False
    """The reason is about one of the answer's entries, and says so."""


def worst(faults: Iterable[Fault | None]) -> Fault | None:
    """The first sure fault, or else the first unsure one."""
    doubt = None
    for fault in faults:
        if fault and not fault.unsure:
            return fault
        doubt = doubt or fault
    return doubt


def names_of(option: object) -> list[str]:
    """The column names in an option that takes one or several."""
    return [option] if isinstance(option, str) else list(option) if isinstance(option, Sequence) else []
