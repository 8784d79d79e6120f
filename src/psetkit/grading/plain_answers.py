"""Find out what a student gave where a plain test fails, which the test itself does not say.

That takes a run of its own, from which no score comes. So it is done only for tests that most of a class fails.
"""

import ast
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from psetkit.checks.base import Evidence, Probe
from psetkit.checks.comparison.criteria import Criteria
from psetkit.checks.misses import between, brief, located
from psetkit.checks.syntax import parse
from psetkit.checks.verdicts import Miss
from psetkit.grading.execution import Execution, execute
from psetkit.grading.plain_failures import PlainOutcomes
from psetkit.grading.plain_tests import LABEL
from psetkit.grading.reference import Reference
from psetkit.grading.result import Answer, Result
from psetkit.notebooks.code import analyse
from psetkit.notebooks.masters import Master, MasterCell, Role

MOST_EXPRESSIONS = 20
LONGEST_DESCRIPTION = 400
_TOLERANCE = Criteria(digits=3)


def plain_outcomes(result: Result) -> PlainOutcomes:
    """Which of the plain tests that a student has answered they passed, and which they failed."""
    lasts = {
        path: answer.verdicts[-1]
        for path, answer in result.answers.items()
        if answer.verdicts and answer.verdicts[-1].label == LABEL and not answer.is_blank
    }
    passed = frozenset(path for path, last in lasts.items() if last.passed)
    return PlainOutcomes(passed, failed=frozenset(path for path, last in lasts.items() if last.miss))


def with_plain_answers(
    answers: dict[str, Answer], paths: Collection[str], student: Execution, reference: Reference
) -> dict[str, Answer]:
    """Those of a student's answers to these tests whose values could be found, with that in their verdicts."""
    tests = {test: path for test in reference.master.questions if (path := reference.master.path_of(test)) in paths}
    if not tests:
        return {}
    found = {}
    for test, miss in _misses(student, reference, tests).items():
        answer = answers[tests[test]]
        verdicts = tuple(replace(each, miss=each.miss and miss) for each in answer.verdicts)
        found[tests[test]] = replace(answer, verdicts=verdicts)
    return found


def _misses(student: Execution, reference: Reference, tests: Collection[MasterCell]) -> dict[MasterCell, Miss]:
    """For each of these tests, the values that it looks at and that differ from the solution's, if any do."""
    probes = {test.id: list(map(Probe, tested_expressions(test, reference.master))) for test in tests}
    runner = reference.runner
    ours = execute(runner, reference.execution.cells, reference.supplied, after_tests=probes)
    theirs = execute(runner, student.cells, student.supplied, student.own_files, after_tests=probes, of_a_student=True)
    misses = {}
    for test in tests:
        both = {each.expression: (theirs.reply(test.id, each), ours.reply(test.id, each)) for each in probes[test.id]}
        differing = {
            expression: (found, right)
            for expression, (found, right) in both.items()
            if brief(found) not in ("", brief(right))
        }
        if differing:
            misses[test] = _miss(differing)
    return misses


def tested_expressions(test: MasterCell, master: Master) -> list[str]:
    """What a test takes from the student's answers, such as `x`, `f(3)` and `f(3).shape`, and what it loops over."""
    answers = [analyse(cell.model_answer) for cell in master.cells if cell.role is Role.ANSWER and cell.is_code]
    statements = (each for code in answers for each in code.statements if not each.is_import)
    names = {name for each in statements for name in each.binds}
    found = []
    for statement in analyse(test.source).statements:
        if names.isdisjoint(statement.reads):
            continue
        names |= statement.binds
        nodes = list(ast.walk(parse(statement.python, "exec")))
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        found += [ast.unparse(node) for node in nodes if _root(node) in names and node not in called]
    return list(dict.fromkeys(found))[:MOST_EXPRESSIONS]


def _root(node: ast.AST) -> str | None:
    """The name from which a chain of calls, attributes and indices starts."""
    while isinstance(node, ast.Call | ast.Attribute | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else None


def _miss(differing: dict[str, tuple[Evidence, Evidence]]) -> Miss:
    """One miss for all the expressions that differ, each given with the student's evidence and the right one."""
    own = {expression: between(*pair, _TOLERANCE) for expression, pair in differing.items()}
    answer = _in_brief({expression: found for expression, (found, _) in differing.items()})
    key = _in_brief({expression: right for expression, (_, right) in differing.items()})
    numbers, slack = np.concatenate([[each.numbers, each.slack] for each in own.values()], axis=1)
    # Numbers are compared within a tolerance, and the rest must be equal.
    rest = "; ".join(f"{expression}: {'' if each.numbers else each.answer}" for expression, each in own.items())
    return replace(located(key, answer, numbers, slack), fault=rest)


def _in_brief(values: dict[str, Evidence]) -> str:
    return "; ".join(f"{expression}: {brief(value)}" for expression, value in values.items())[:LONGEST_DESCRIPTION]
