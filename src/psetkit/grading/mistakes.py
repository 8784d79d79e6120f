"""A student's wrong answers, and which of them each later failure may rest on."""

import ast
from collections.abc import Collection
from functools import cached_property

from psetkit.checks.reading import Data
from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.grading.derivation import Criterion, Derivation, MasterDerivation, Variable
from psetkit.grading.execution import Execution
from psetkit.grading.flow import Line, behind
from psetkit.grading.key import Comparer
from psetkit.grading.placeholders import as_floats, has_any_word, is_all, is_impossible, is_stub, is_typed
from psetkit.grading.reworking import Earlier, is_same


class Mistakes:
    """Sorts one student's differing answers into wrong ones and placeholders, and finds what rests on each."""

    def __init__(
        self,
        execution: Execution,
        author: MasterDerivation,
        comparer: Comparer,
        verdicts: dict[str, list[Verdict]],
        accepted: Collection[Variable] = (),
        disputed: Collection[Variable] = (),
    ) -> None:
        """Find the mistakes in `verdicts`, which are by criterion, as judged against the key.

        `disputed` are the names for which staff accept another answer, and `accepted` those where this student gave
        it. They are followed as wrong ones are, also into plain tests, and are never placeholders.
        """
        self._disputed = set(disputed)
        self._execution, self._author, self._comparer, self._verdicts = execution, author, comparer, verdicts
        # An error that comes after the last answer of its cell has cost nothing.
        unanswered = {each.test.section for each in author.criteria if self._lacks_an_answer(each)}
        errors = {cell for cell, result in execution.results.items() if result and result.error}
        broken = {cell for cell in errors if cell.section in unanswered}
        self.student = Derivation(execution.cells, author.criteria, broken=broken)
        self._failed = [each for each in self.student.criteria if self._has(each, Outcome.FAILED)]
        # A part that is followed already, or waits for a person, differs from the key too.
        astray = [
            each
            for each in self.student.criteria
            if any(verdict.followed or not verdict.passed for verdict in verdicts[each.id])
        ]
        differing = {subject for criterion in astray for subject in criterion.subjects}
        self._placeholders = set(filter(self._is_placeholder, differing - set(accepted)))
        self.wrong = differing - self._placeholders

    @cached_property
    def to_follow(self) -> list[Criterion]:
        """The failed criteria that hold some work, and whose code uses no placeholder."""
        return [
            criterion
            for criterion in self._failed
            if (criterion.check or self._author.master.follows_plain_tests or self._is_disputed(criterion))
            and self.is_attempted(criterion)
            and not self.uses_a_placeholder(criterion)
        ]

    def uses_a_placeholder(self, criterion: Criterion) -> bool:
        """Whether the student's code for it uses an answer that holds no work."""
        return not self._placeholders.isdisjoint(self.student.basis(criterion).every - self._explained)

    def in_their_code(self, criterion: Criterion) -> set[Variable]:
        """The wrong answers that the student's code for it uses by name, however indirectly."""
        return self.wrong & self.student.basis(criterion).every

    def in_the_authors_working(self, criterion: Criterion) -> set[Variable]:
        """The wrong answers from which the author works it directly."""
        return self.wrong & (self._author.working.basis(criterion).nearest | self._author.declared(criterion))

    def as_data(self, criterion: Criterion) -> dict[Variable, Earlier]:
        """The earlier answers that can be put in the author's working. One that is exactly right is the key's own."""
        earlier = {}
        for variable in self._author.working.basis(criterion).every - self._placeholders:
            given, right = self._data(variable)
            if given is None:
                continue
            # Even an accepted number counts, since its rounding can grow in the later steps.
            is_rounded = as_floats(given) is not None and not is_same(given, right)
            earlier[variable] = Earlier(given if variable in self.wrong or is_rounded else right, right)
        return earlier

    def shared_working(self, criterion: Criterion, followed: Collection[Criterion]) -> dict[Variable, Line]:
        """The student's unchecked names that it shares with an earlier wrong answer."""
        charged = [each for each in self._failed_before(criterion) if each not in followed]
        lines = {line for each in filter(self._is_wrong_in_value, charged) for line in self._shared(each, criterion)}
        return {
            Variable(line.cell.section, name): line
            for line in sorted(lines, key=lambda line: line.place)
            if line.is_work
            for name in line.statement.binds or line.alters
        }

    def sharing_its_working(self, criterion: Criterion) -> set[Variable]:
        """The earlier wrong answers that are worked from one of the same unchecked names as it is."""
        lines, earlier = set(self.shared_working(criterion, ()).values()), self._failed_before(criterion)
        return {name for each in earlier if lines & self._shared(each, criterion) for name in each.subjects}

    def in_the_same_loop(self, criterion: Criterion, followed: Collection[Criterion]) -> set[Variable]:
        """Earlier wrong answers that come out of the loop that gives its own. No value can be put in between them."""
        line_of = self.student.line_of
        lines = [line_of[each] for each in criterion.subjects if each in line_of]
        loops = {line for line in lines if line.statement.kind in (ast.For, ast.While)}
        earlier = [each for each in self._failed_before(criterion) if each not in followed]
        charged = {subject for each in earlier if self._is_wrong_in_value(each) for subject in each.subjects}
        # A second check of the same names judges the same answer, not a later one.
        return {
            each for each in charged & self.wrong if each.name not in criterion.reads and line_of.get(each) in loops
        }

    def is_filler(self, criterion: Criterion) -> bool:
        """Whether its own answer is a placeholder."""
        return bool(criterion.subjects) and self._placeholders.issuperset(criterion.subjects)

    def suspects(self, criterion: Criterion) -> set[Variable]:
        """Every earlier answer from which either direction might find that it follows."""
        own = {variable for variable, each in self.as_data(criterion).items() if each.given is not each.right}
        named = self.in_their_code(criterion) | self.in_the_authors_working(criterion)
        return own | named | self.in_the_same_loop(criterion, ()) | self.shared_working(criterion, ()).keys()

    def judges_of(self, criterion: Criterion) -> set[Criterion]:
        """All the criteria that judge any of its subjects."""
        return {each for subject in criterion.subjects for each in self._author.judges[subject]}

    @cached_property
    def _explained(self) -> set[Variable]:
        """Answers that have no value, perhaps only because their cell broke on an earlier wrong one."""
        return {
            subject
            for criterion in self._failed
            if self.in_their_code(criterion)
            for subject in criterion.subjects
            if subject in self.student.line_of and not is_stub(self.student.line_of[subject])
        }

    def _failed_before(self, criterion: Criterion) -> list[Criterion]:
        return [
            each for each in self.student.criteria[: self.student.criteria.index(criterion)] if each in self._failed
        ]

    def _shared(self, earlier: Criterion, later: Criterion) -> frozenset[Line]:
        """The statements from which both are worked, and in which one mistake would spoil two answers."""
        lines = self.student.basis(earlier).working & self.student.basis(later).working
        if earlier.test.section < later.test.section:
            return lines
        is_one_answer = (earlier.is_figure and later.is_figure) or not set(earlier.subjects).isdisjoint(later.subjects)
        if is_one_answer or not (earlier.check and later.check):
            return frozenset()
        answers = set(self.student.line_of.values())
        if earlier.is_figure or later.is_figure:
            # A figure's working is its whole section, of which only some is drawn.
            figure = earlier if earlier.is_figure else later
            lines &= behind(self.student.basis(figure).working - behind(answers), answers)
        last_set = {name: line for line in sorted(lines, key=lambda line: line.place) for name in line.statement.binds}
        is_filled_in = any(line.alters for line in lines)
        if not is_filled_in and any(line.is_work and is_stub(line) for line in last_set.values()):
            return frozenset()  # Nothing follows from a placeholder.
        return lines - answers

    def _is_disputed(self, criterion: Criterion) -> bool:
        """Whether it rests on a name for which staff accept another answer."""
        if not self._disputed:
            return False
        return not self._disputed.isdisjoint(self.student.basis(criterion).every | self._author.rests_on(criterion))

    def _lacks_an_answer(self, criterion: Criterion) -> bool:
        """Whether a name that it checks was never set. A failed figure or plain test counts as that."""
        if criterion.test.id not in self._execution.tests:
            return False
        if criterion.check is None or criterion.is_figure:
            return self._has(criterion, Outcome.FAILED)
        return any(each.get("problem") == "missing" for each in self._execution.evidence(criterion.check))

    def _has(self, criterion: Criterion, outcome: Outcome) -> bool:
        return any(verdict.outcome is outcome for verdict in self._verdicts[criterion.id])

    def _is_wrong_in_value(self, criterion: Criterion) -> bool:
        """Whether it fails in a way that a wrong value can explain, and not just in its form."""
        failed = [each for each in self._verdicts[criterion.id] if not each.passed]
        return criterion.check is None or any(map(criterion.check.may_follow, failed))

    def is_attempted(self, criterion: Criterion) -> bool:
        """Whether the student wrote any code for it."""
        if any(map(self._is_set_unseen, criterion.subjects)):
            return True
        lines = [self.student.line_of.get(subject) for subject in criterion.subjects]
        work = lines or self.student.flow.in_section(criterion.test.section)
        return any(line and line.cell.is_students and not line.cell.untouched for line in work)

    def _is_set_unseen(self, variable: Variable) -> bool:
        """Whether an answer has a value that no statement is seen to give it, as when a helper function does."""
        check = self._author.judges[variable][0].check
        if variable in self.student.line_of or not (check and check.test_id in self._execution.tests):
            return False
        cells = [cell for cell in self._execution.cells if cell.section == variable.section and cell.is_code]
        is_attempted = any(cell.is_students and not cell.untouched for cell in cells)
        return is_attempted and any("value" in each for each in self._execution.evidence(check))

    def _data(self, variable: Variable) -> tuple[Data, Data]:
        """The student's answer and the right one, as data. The first is None if it cannot be worked from."""
        check = self._author.value_check(variable)
        if check is None or check.test_id not in self._execution.tests:
            return None, None
        return self._comparer.workable(check, self._execution.evidence(check)), self._comparer.workable(check)

    def _is_placeholder(self, variable: Variable) -> bool:
        """Whether an answer is missing, a stub, or typed in as zero, as an impossible number or as nothing but ones."""
        line, check = self.student.line_of.get(variable), self._author.value_check(variable)
        if line is None:
            return not self._is_set_unseen(variable)
        if line.cell.untouched or self._is_undefined(variable, line):
            return True
        if later := self.student.flow.building(variable.name, line)[1:]:
            # A call such as `x.mean()` counts as building, although it leaves zeros as they are.
            are_calls = all(each.statement.kind is ast.Expr for each in later)
            return are_calls and is_stub(line) and is_all(0, self._data(variable)[0])
        if is_stub(line):
            return True
        # True and False are answers like any other, although they equal 1 and 0.
        if check is None or not is_typed(line) or has_any_word(line, "True", "False"):
            return False
        given, right = self._data(variable)
        if given is None:
            return has_any_word(line, "nan")
        question = [self._data(each)[0] for each in self._author.judges if each.section == variable.section]
        all_ones = all(is_all(1, each) for each in question)
        return all_ones or is_impossible(given, right, check.form_of_answer().get("within"))

    def _is_undefined(self, variable: Variable, line: Line) -> bool:
        """Whether a name had no value at its test, although a statement sets it."""
        check = self._author.judges[variable][0].check
        if check and check.test_id in self._execution.tests:
            return all(each.get("problem") == "missing" for each in self._execution.evidence(check))
        result = self._execution.results.get(line.cell)
        return result is None or bool(result.error or result.limit)
