"""What one student is told: their total, each question's result, and their own work."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.records import policy
from psetkit.records.gradebook import Gradebook
from psetkit.records.grades import Grade, Score
from psetkit.records.ledger import Ledger
from psetkit.records.marks import Item
from psetkit.records.questions import Question
from psetkit.records.stock import mirror_rows
from psetkit.web.reports.own_work import Handout, OwnWork
from psetkit.web.reports.question_feedback import QuestionFeedback, by_problem, question_feedback
from psetkit.web.reports.templating import page, render
from psetkit.workflows.giving_out.withholding import GAP, MarkersLines, Withholders, numbers_to_withhold, staffs_words
from psetkit.workflows.their_numbers import MOST_KEPT, TheirNumbers

if TYPE_CHECKING:
    from psetkit.web.reports.solutions import Solution


class StudentPages:
    """The pages of an assignment. Unless they hold the `solutions`, no answer's value is left in staff's words."""

    def __init__(self, gradebook: Gradebook, ledger: Ledger, *, solutions: bool) -> None:
        course, name = gradebook.course, ledger.assignment
        self._course, self._settings, self._ledger = course, course.settings, ledger
        self._has_solutions, self._their_numbers = solutions, TheirNumbers(course, name)
        self._solutions = lru_cache(MOST_KEPT)(self._read_solutions)
        self._solutions("")  # A master that cannot be read must stop the run before any grade is given out.
        with gradebook.reading() as connection:
            self._handout = Handout(course, name, mirror_rows.answer_cells(connection, name))
            self._comments = mirror_rows.comments_on_code(connection, name)
        self._titled = _titled(course, ledger)
        self._answered_by = _questions_after(self._handout.cells, ledger.questions)
        self._withholders = Withholders(course, name, self._their_numbers)
        self._markers_lines = MarkersLines() if solutions else self._withholders.markers_lines(ledger)
        comments = (text for own in self._comments.values() for text in own.values())
        self._withholders.prepare_for(() if solutions else {*staffs_words(ledger), *comments})
        self.unexplained: dict[Question, dict[str, float]] = {}
        """In the pages made so far: the lost points that have no reason, by question and student."""
        self.withheld: dict[Question, set[str]] = {}
        """In those pages: the students from whose feedback on a question a value was taken out."""

    def page(self, grades: Sequence[Grade], body: str) -> bytes:
        """The whole file for these students, who share the `body`."""
        title = f"Feedback on {self._ledger.assignment}"
        names = ", ".join(grade.student.name or grade.student.id for grade in grades)
        heading = render("heading.html", course=self._settings.course.title, title=title, about=names)
        return page(f"{title}: {names}", heading + body)

    def body(self, grade: Grade, shared_with: Sequence[Grade] = ()) -> str:
        """A page without its heading. One that is shared has only the notes, such as dates, that hold for all."""
        account = policy.account(grade, self._settings)
        others = [policy.account(each, self._settings).notes for each in shared_with]
        account = replace(account, notes=[note for note in account.notes if all(note in own for own in others)])
        student = grade.student.id
        numbers = {score.question.notebook: score.answer.other_numbers for score in grade.scores}
        work = OwnWork(self._handout, student, numbers)
        questions = [self._feedback(number, score) for number, score in enumerate(grade.scores, start=1)]
        results: dict[str, dict[str, QuestionFeedback]] = {notebook: {} for notebook in self._handout.notebooks}
        for each in questions:
            results.setdefault(each.score.question.notebook, {})[each.score.question.name] = each
        # After a failed run, the graded notebooks are those of an earlier attempt.
        failed = grade.result and grade.result.problem
        cells = {name: [] if failed else work.parts(name, results[name]) for name in results}
        comments = {path: text for path, text in self._comments[student].items() if path not in self._answered_by}
        releases = {"", *numbers.values()}
        return render(
            "feedback.html",
            grade=grade,
            account=account,
            repairs=[replace(each, note=self._told(each.note, releases)) for each in grade.repairs],
            problems=by_problem(questions),
            gap=GAP if any(student in self.withheld.get(each.score.question, ()) for each in questions) else "",
            comments=[(path.partition("/")[2], self._told(text, releases)) for path, text in comments.items()],
            results=results,
            work=cells,
            linked={own[cell.name].number for name, own in results.items() for cell in cells[name] if cell.name in own},
            other_files=work.other_files,
        )

    def _feedback(self, number: int, score: Score) -> QuestionFeedback:
        """What a student is told of one question, with their own numbers. It notes what was unexplained or withheld."""
        path, student = score.question.path, score.student
        question = replace(self._titled[path], points=score.question.points)
        # The formgrader has no comment box for a test, so what a marker says of one is on the answer cell.
        on_code = [text for cell, text in self._comments[student].items() if self._answered_by.get(cell) == path]
        mark = replace(score.mark, comment="\n".join(filter(None, [score.mark.comment, *on_code])))
        release = score.answer.other_numbers
        solution = self._solutions(release).get(path)
        rubric = self._markers_lines.in_rubric(self._ledger.rubrics[question.id], path)
        rubric = self._their_numbers.rubric(score, rubric)
        if solution and not rubric:  # Stock nbgrader graded it, and knows no rubrics.
            rubric = [Item(0, each.text, each.points, each.extra, False, None, None) for each in solution.rubric]

        def told(text: str) -> str:
            shown = self._told(self._markers_lines.in_text(text, path), numbers_to_withhold(score.answer), path)
            if GAP in shown and not self._has_solutions:
                self.withheld.setdefault(question, set()).add(student)
            return shown

        score = replace(score, question=question, mark=mark)
        feedback = question_feedback(number, score, rubric, told, whole_rubric=bool(solution))
        if feedback.unexplained:
            self.unexplained.setdefault(question, {})[student] = feedback.unexplained
        return replace(feedback, model_answer=solution.html) if solution else feedback

    def _told(self, text: str, releases: Iterable[str], path: str | None = None) -> str:
        """Staff's words, without the answers' values for each of these `Answer.other_numbers`."""
        for release in () if self._has_solutions else sorted(releases):
            text = self._withholders.without_values(text, path, release)
        return text

    def _read_solutions(self, release: str) -> Mapping[str, "Solution"]:
        """The solutions by question, with this release's numbers, or with today's if none is named."""
        if not self._has_solutions:
            return {}
        from psetkit.web.reports.solutions import read_solutions

        return read_solutions(self._course, self._their_numbers.assignment(release))


def _titled(course: Course, ledger: Ledger) -> dict[str, Question]:
    """The questions, by path. Where stock nbgrader or an earlier psetkit stored them, the master gives their titles."""
    questions = {each.path: each for each in ledger.questions}
    if all(each.title in (each.name, each.path) for each in ledger.questions):
        from psetkit.notebooks.loading import load_assignment
        from psetkit.notebooks.titles import titles

        # A master that only stock nbgrader can read leaves them their ids.
        with suppress(PsetkitError):
            for path, title in titles(load_assignment(course, ledger.assignment).masters).items():
                if path in questions:
                    questions[path] = replace(questions[path], title=title.text, problem=title.problem)
    return questions


def _questions_after(cells: Iterable[str], questions: Sequence[Question]) -> dict[str, str]:
    """By the path of each of a release's cells, that of the first automatic question from there on."""
    automatic, found = {each.path for each in questions if each.automatic}, {}
    following = ""
    for path in reversed(list(cells)):
        if path in automatic:
            following = path
        if following.partition("/")[0] == path.partition("/")[0]:
            found[path] = following
    return found
