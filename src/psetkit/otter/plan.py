"""One notebook's cells, checks and answer key as plain data, for an autograder that has no solutions to run."""

import hashlib
from typing import Any

import numpy as np

from psetkit.checks.base import Evidence
from psetkit.grading.execution import Execution
from psetkit.grading.judge import judge
from psetkit.grading.reference import Checked, Reference, Slip
from psetkit.notebooks.code import analyse
from psetkit.notebooks.declared_checks import declared_checks
from psetkit.notebooks.masters import Assignment, Master, MasterCell, Role
from psetkit.notebooks.regions import Region

Plan = dict[str, Any]


def make_plan(key: Reference, hidden_tests: Region, assignment: Assignment, editable: list[str]) -> Plan:
    places = {id(check): place for place, (_, check) in enumerate(key.checks)}
    return {
        "assignment": assignment.name,
        "metadata": key.master.release["metadata"],
        "name": key.master.name,
        "cells": [_without_solution(cell) for cell in key.master.cells],
        "hidden_tests": [hidden_tests.begin, hidden_tests.end],
        "key": [key.of(checked) for checked in key.checks],
        "slips": [
            [section, slip.hint, [[places[id(check)], evidence] for (_, check), evidence in slip.signature]]
            for section in sorted({test.section for test, _ in key.checks})
            for slip in key.slips(section)
        ],
        "parts": {name: [each.points for each in parts] for name, parts in judge(key.reference, key).items()},
        "limits": key.reference.limits.model_dump(),
        "files": {path: hashlib.sha256(content).hexdigest() for path, content in assignment.files.items()},
        "editable": editable,
    }


def _without_solution(cell: MasterCell) -> dict[str, Any]:
    # To find an answer in a rearranged notebook, it is enough to know which names it sets.
    names = sorted(filter(str.isidentifier, analyse(cell.model_answer).binds)) if cell.is_code else []
    return {
        "role": cell.role.name,
        "node": cell.node,
        # Checks travel as their source: JSON would turn their tuples and ranges into lists.
        "source": cell.source if cell.role is Role.TEST else cell.released,
        "section": cell.section,
        "model_answer": "\n".join(f"{name} = None" for name in names),
    }


def master_of(plan: Plan) -> Master:
    cells = []
    for fields in plan["cells"]:
        cell = MasterCell(**fields | {"role": Role[fields["role"]]})
        if cell.role is Role.TEST:
            checks = declared_checks(cell.source, Region(*plan["hidden_tests"]), cell.points)
            cell = MasterCell(**fields | {"role": cell.role, "checks": checks})
        cells.append(cell)
    return Master(plan["name"], tuple(cells), {"metadata": plan["metadata"]})


class StoredKey(Reference):
    """The key as it was computed in the course folder. Follow-through is noted for a person, not worked."""

    def __init__(self, plan: Plan, master: Master, checks: list[Checked]) -> None:
        self.master, self.checks = master, checks
        self.failed_plain_tests = set()  # `verify` allows none.
        self._evidence = {id(check): key for (_, check), key in zip(checks, plan["key"], strict=True)}
        self._slips = {}
        for section, hint, signature in plan["slips"]:
            slip = Slip(hint, [(checks[place], evidence) for place, evidence in signature])
            self._slips.setdefault(section, []).append(slip)
        self.may_follow: list[tuple[Checked, dict[str, Any]]] = []
        """Failed checks, each with the student's own earlier values from which it may be rightly worked."""

    def of(self, checked: Checked, reference: Execution | None = None) -> list[Evidence]:
        return list(self._evidence[id(checked[1])])

    def slips(self, section: int) -> list[Slip]:
        return self._slips.get(section, [])

    def following(self, checked: Checked, student: Execution) -> None:
        own = {}
        for name in checked[1].follows:
            test, check = step = next(each for each in self.checks if each[1].expression == name and each[1].probes())
            evidence, key = student.evidence(test, check.probes()), self.of(step)
            if (numbers := check.workable_numbers(evidence, key)) is None:
                return
            # Even an accepted value counts, since its rounding can grow in the later steps.
            if not np.allclose(numbers, check.workable_numbers(key, key), rtol=1e-9, atol=0):
                own[name] = numbers
        if own:
            self.may_follow.append((checked, own))
