"""Try generic wrong answers on each check, so that a master with no slips is still put to the test."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from psetkit.checks.base import Check, Evidence
from psetkit.checks.wrong_answers import KINDS
from psetkit.grading.derivation import Variable
from psetkit.grading.execution import source_to_run
from psetkit.grading.reference import Reference
from psetkit.sandbox.protocol import Job, Step

_SPOIL = (
    "from psetkit.checks.wrong_answers import spoil as _spoil\n_right = {name}\n_spoil(globals(), {name!r}, {kind!r})"
)


@dataclass(frozen=True)
class _Found:
    """What a name's checks find when it alone is wrong in one way."""

    evidence: list[list[Evidence]]
    has_changed: bool


@dataclass(frozen=True)
class Laxity:
    """The generic wrong answers that pass every check of one name."""

    check: Check
    name: str
    kinds: list[str]
    catches_none: bool


def laxities(reference: Reference, section: int) -> Iterator[Laxity]:
    """Find the names that are checked in a section, and still pass when they are wrong in some generic way."""
    judges = {
        variable: checks
        for variable, criteria in reference.derivation.judges.items()
        if (checks := [each.check for each in criteria if each.check and each.test.section == section])
    }
    if not judges:
        return
    found = _evidence_when_spoilt(reference, section, judges)
    for variable, checks in judges.items():
        cases = {kind: found[variable, kind] for kind in _kinds_for(checks)}
        # As text, since NaN differs from itself.
        seen = [kind for kind, case in cases.items() if repr(case.evidence) != repr(found[variable, ""].evidence)]
        passing = [
            kind
            for kind, case in cases.items()
            if (case.has_changed or kind in seen)
            and all(_passes(check, each, reference) for check, each in zip(checks, case.evidence, strict=True))
        ]
        if passing:
            yield Laxity(checks[0], variable.name, passing, catches_none=len(seen) > 1 and set(seen) <= set(passing))


def _kinds_for(checks: list[Check]) -> list[str]:
    return [kind for kind in KINDS if not any(kind in check.forgiven() for check in checks)]


def _evidence_when_spoilt(
    reference: Reference, section: int, judges: dict[Variable, list[Check]]
) -> dict[tuple[Variable, str], _Found]:
    """What each name's checks find when it alone is wrong in each way, and under "" when it is right."""
    steps = [Step(source_to_run(cell)) for cell in reference.cells_for([section])]
    places: dict[tuple[Variable, str], list[range]] = {}
    for variable, checks in judges.items():
        for kind in ("", *_kinds_for(checks)):
            steps += [Step(_SPOIL.format(name=variable.name, kind=kind))] if kind else []
            for check in checks:
                places.setdefault((variable, kind), []).append(range(len(steps), len(steps) + len(check.probes())))
                steps += [Step(probe=probe) for probe in check.probes()]
            steps += [Step(f"{variable.name} = _right")] if kind else []
    results = reference.runner.run(Job(tuple(steps), reference.supplied, render_figures=False)).steps
    evidence: list[Evidence] = [
        cast(Evidence, result.evidence) if result and result.evidence else {"problem": "limit"} for result in results
    ]
    return {
        case: _Found(
            [[evidence[place] for place in each] for each in ranges],
            has_changed=bool((spoiling := results[ranges[0].start - 1]) and spoiling.value),
        )
        for case, ranges in places.items()
    }


def _passes(check: Check, evidence: list[Evidence], reference: Reference) -> bool:
    try:
        return all(verdict.passed for verdict in reference.comparer.judge(check, evidence))
    except Exception:
        return False
