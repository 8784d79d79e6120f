"""Follow-through's second direction: the right earlier answers, lent to the student's own code.

These jobs hold solutions beside student code. So each has only the statements that work out what it lends, stays on
this machine, and gives up nothing but whether each part passes.
"""

import ast
from collections.abc import Collection
from functools import cache
from typing import TYPE_CHECKING

from psetkit.checks.verdicts import Outcome
from psetkit.grading.derivation import Criterion, Derivation, Variable
from psetkit.grading.execution import Execution, cut_for, execute
from psetkit.grading.flow import Flow, Line, behind
from psetkit.grading.plain_tests import judge_plain_test
from psetkit.notebooks.masters import Role
from psetkit.sandbox.protocol import Binding

if TYPE_CHECKING:
    from psetkit.grading.reference import Reference

Loan = dict[Variable, Line]
"""The names to lend, each with the student's statement after which it takes its right value."""


class Lender:
    """Runs a student's cells again with right answers bound in, and judges what they then give."""

    def __init__(self, reference: "Reference") -> None:
        self._reference, self._solution = reference, reference.derivation.solution
        self.is_faithful = cache(self._is_faithful)

    def can_lend(self, variable: Variable, criterion: Criterion) -> bool:
        """Whether the solution works out a name without also working out the answer that is being judged."""
        needed = self._needed_for(variable)
        judged = [self._solution.line_of[each] for each in criterion.subjects]
        return bool(needed) and variable.section <= criterion.test.section and needed.isdisjoint(judged)

    def with_their_samples(self, loan: Loan, student: Derivation) -> Loan:
        """The loan, and the samples that it is worked from: it would not match the student's own draws."""
        needed = set().union(*map(self._needed_for, loan))
        return loan | {
            variable: student.line_of[variable]
            for variable, line in self._solution.line_of.items()
            if line in needed and variable in student.line_of and self._is_sample(variable)
        }

    def outcomes(
        self, student: Execution, flow: Flow, loan: Loan, criteria: Collection[Criterion]
    ) -> dict[Criterion, list[Outcome] | None]:
        """How each part fares with the loan. None for a criterion whose answer the run did not give."""
        student.was_lent_answers = True
        execution = self._run(student, flow, loan, criteria)
        return {criterion: self._outcomes(criterion, execution) for criterion in criteria}

    def _run(self, student: Execution, flow: Flow, loan: Loan, criteria: Collection[Criterion]) -> Execution:
        """Run their cells up to the last of these tests, less other checks and cells that ran away elsewhere."""
        needed = set().union(*map(self._needed_for, loan))
        solution = "\n".join(line.statement.python for line in sorted(needed, key=lambda line: line.place))
        bindings = [
            (line, Binding(variable.name, solution=solution))
            for variable, setter in sorted(loan.items())
            for line in flow.building(variable.name, setter)
        ]
        tests = {criterion.test.id for criterion in criteria}
        last = max(place for place, cell in enumerate(student.cells) if cell.id in tests)
        sections = {criterion.test.section for criterion in criteria} | {line.cell.section for line in loan.values()}
        cells = []
        for cell in student.cells[: last + 1]:
            result = student.results.get(cell)
            ran_away = result is not None and result.limit and cell.section not in sections
            is_idle_check = cell.role is Role.TEST and cell.master and cell.master.checks and cell.id not in tests
            if not (ran_away or is_idle_check):
                cells.append(cell)
        pieces = cut_for(cells, bindings)
        runner = self._reference.runner
        return execute(runner, list(pieces), student.supplied, student.own_files, bindings=pieces, of_a_student=True)

    def _outcomes(self, criterion: Criterion, execution: Execution) -> list[Outcome] | None:
        """How each part of a criterion fared in a run with a loan; None if the run cannot say."""
        if execution.failed_to_bind:
            return None
        if criterion.check is None:
            result = execution.results[execution.tests[criterion.test.id]]
            verdicts = judge_plain_test(criterion.test, result)
            # Partial credit is a number that the student's code can choose, so it does not come out.
            return [verdicts[-1].outcome]
        evidence = execution.evidence(criterion.check)
        broke = any(
            result is None or result.error or result.limit
            for cell, result in execution.results.items()
            if cell.section == criterion.test.section and cell.is_students
        )
        try:
            outcomes = [each.outcome for each in self._reference.comparer.judge(criterion.check, evidence)]
        except Exception:
            return None
        has_answer = any("value" in each for each in evidence) and not (broke and criterion.is_figure)
        return outcomes if has_answer or Outcome.PASSED in outcomes else None

    def _needed_for(self, variable: Variable) -> set[Line]:
        """The solution's statements that work out a name, as it stands at the end of its section."""
        flow = self._solution.flow
        test = next((each.test for each in self._solution.criteria if each.test.section >= variable.section), None)
        setter = flow.at_test[test.id].setter(variable.name, variable.section) if test else None
        if not (test and setter and setter.cell.section == variable.section):
            return set()
        return behind(flow.at_test[test.id].sources([variable.name]))

    def _is_sample(self, variable: Variable) -> bool:
        """Whether a checked answer is neither a function nor data that can be worked from."""
        line, derivation = self._solution.line_of[variable], self._reference.derivation
        if line.statement.kind is ast.FunctionDef or not any(each.check for each in derivation.judges[variable]):
            return False
        return self._reference.right_data(variable) is None

    def _is_faithful(self, variable: Variable) -> bool:
        """Whether the solution itself passes the variable's own criteria on what is lent of it."""
        criteria = self._reference.derivation.judges.get(variable)
        if not criteria:
            return True
        ours = self._reference.excerpt({each.test.section for each in criteria})
        derivation = Derivation(ours.cells, self._solution.criteria)
        line = derivation.line_of[variable]
        loan = self.with_their_samples({variable: line}, derivation)
        found = self.outcomes(ours, derivation.flow, loan, criteria).values()
        return all(outcomes is not None and set(outcomes) <= {Outcome.PASSED} for outcomes in found)
