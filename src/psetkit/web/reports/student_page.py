"""What one student is told: their total, each question's result, and their own work."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import sqlalchemy as sql
from sqlalchemy import Connection

from psetkit.course.gradebook import Gradebook, Question, Score
from psetkit.course.grades import Grade
from psetkit.course.marks import Answer, Mark, read_answers, read_rubric
from psetkit.lms.attempts import History
from psetkit.lms.progress import local
from psetkit.notebooks.regions import RubricItem
from psetkit.web.reports.own_work import Handout, OwnWork
from psetkit.web.reports.templating import page, render

if TYPE_CHECKING:
    from psetkit.web.reports.solutions import Solution

BATCH = 200
"""Students whose answers are in memory at once."""


@dataclass(frozen=True)
class Told:
    """The part of a verdict that is for the student."""

    passed: bool
    points: float
    text: str
    hint: str
    followed: bool


@dataclass(frozen=True)
class Result:
    """One question, holding nothing that is for staff alone."""

    number: int
    score: Score
    right: list[str]
    """The parts that passed, and of which there is no more to say."""
    verdicts: list[Told]
    items: list[tuple[RubricItem, bool | None]]
    """Each with whether it was ticked; None if the mark was not made from the rubric."""
    adjustment: float
    comment: str
    model_answer: str

    @property
    def look(self) -> str:
        return (
            "good" if self.score.points >= self.score.question.points - 1e-6 else "warn" if self.score.points else "bad"
        )


class StudentPages:
    def __init__(
        self,
        gradebook: Gradebook,
        history: History,
        grades: list[Grade],
        solutions: Mapping[tuple[str, str], "Solution"],
    ) -> None:
        self._gradebook, self._history, self._solutions = gradebook, history, solutions
        self._grades, self._assignment = {grade.student: grade for grade in grades}, history.assignment
        with gradebook.reading() as connection:
            questions = gradebook.questions(connection, self._assignment)
            self._rubrics = {question: read_rubric(connection, question) for question in questions}
            answer_cells = connection.execute(sql.text(_ANSWER_CELLS), {"assignment": self._assignment})
            self._handout = Handout(gradebook.course, self._assignment, {(row[0], row[1]) for row in answer_cells})
            self._comments = self._other_comments(connection, questions)

    def bodies(self, grades: Sequence[Grade]) -> Iterator[tuple[Grade, str]]:
        """Each page without its heading, which is all that tells apart the pages of a team."""
        for start in range(0, len(grades), BATCH):
            batch = grades[start : start + BATCH]
            ids = defaultdict(list)
            for student in {member for grade in batch for member in self._team(grade.student)}:
                for score in self._grades[student].standing.scores:
                    ids[score.question].append(score.grade_id)
            with self._gradebook.reading() as connection:
                answers = {
                    (answer.student, question.cell_id): answer
                    for question in ids
                    for answer in read_answers(connection, question, ids=ids[question])
                }
            for grade in batch:
                yield grade, self._body(grade, answers)

    def page(self, grades: Sequence[Grade], body: str) -> bytes:
        people = [grade.standing for grade in grades]
        names = ", ".join(" ".join(filter(None, [who.first_name, who.last_name])) or who.student for who in people)
        course = self._gradebook.course.settings.course.title
        heading = render("heading.html", course=course, title=f"Feedback on {self._assignment}", about=names)
        return page(f"Feedback on {self._assignment}: {names}", heading + body)

    def _body(self, grade: Grade, answers: Mapping[tuple[str, str], Answer]) -> str:
        work, zone = OwnWork(self._handout, grade.student), self._gradebook.course.settings.zone
        results: dict[str, dict[str, Result]] = {notebook: {} for notebook in self._handout.notebooks}
        for number, score in enumerate(grade.standing.scores, start=1):
            answer, question = answers[grade.student, score.question.cell_id], score.question
            # After a failed run, verdicts and graded notebooks are those of an earlier attempt.
            verdicts = [] if grade.standing.problem else answer.verdicts
            result = self._result(number, score, verdicts, self._mark(answer, score, answers))
            results.setdefault(question.notebook, {})[question.name] = result
        return render(
            "feedback.html",
            grade=grade,
            submitted=grade.submitted_at and local(grade.submitted_at, zone),
            due=grade.due and local(grade.due, zone),
            results=results,
            comments=self._comments.get(grade.student, ()),
            work={name: [] if grade.standing.problem else work.parts(name, results[name]) for name in results},
            other_files=work.other_files,
        )

    def _result(self, number: int, score: Score, verdicts: list[dict[str, Any]], mark: Mark) -> Result:
        right: list[str] = []
        told: list[Told] = []
        for each in verdicts:
            passed = each["outcome"] == "passed"
            if passed and not each["reason"]:
                right.append(each["label"])
            elif passed or each["outcome"] == "failed":  # The others only ask for the mark that has since been made.
                part = Told(passed, each["points"], each["reason"], each["hint"], each["followed"])
                if told and told[-1].text == part.text and not part.hint:  # Several parts can fail for one reason.
                    part = replace(told[-1], points=told.pop().points + part.points)
                told.append(part)
        rubric = self._rubrics[score.question]
        solution = self._solutions.get((score.question.notebook, score.question.name))
        ticked, from_rubric = mark.ticked(rubric), mark.marked and not mark.outside
        items: list[tuple[RubricItem, bool | None]] = [
            (RubricItem(item.points, item.text, item.extra), item in ticked if from_rubric or ticked else None)
            for item in rubric
            if item in ticked or (solution and not item.removed)
        ]
        if solution and not rubric:
            items = [(item, None) for item in solution.rubric]
        adjustment = mark.adjustment if ticked and from_rubric and not score.question.automatic else 0.0
        return Result(number, score, right, told, items, adjustment, mark.comment, solution.html if solution else "")

    def _team(self, student: str) -> list[str]:
        attempt = self._history.chosen(student)
        others = [each for each in attempt.students if self._history.chosen(each) is attempt] if attempt else []
        return [student, *(each for each in others if each != student and each in self._grades)]

    def _mark(self, own: Answer, score: Score, answers: Mapping[tuple[str, str], Answer]) -> Mark:
        """The mark behind a score, which may have been made on a teammate's copy. Extra credit is not shared."""
        if own.score.manual == score.manual and not own.score.pending:
            return own.mark
        extras = {item.id for item in self._rubrics[score.question] if item.extra}
        for member in self._team(own.student):
            other = answers.get((member, score.question.cell_id))
            if other and other.score.manual == score.manual and not other.score.pending:
                items = tuple(set(other.mark.items) - extras | set(own.mark.items) & extras)
                return replace(other.mark, items=items, comment=own.mark.comment or other.mark.comment)
        return Mark()

    def _other_comments(self, connection: Connection, questions: list[Question]) -> dict[str, list[tuple[str, str]]]:
        """nbgrader's formgrader also takes comments on answer cells that carry no points."""
        graded, found = {(each.notebook, each.name) for each in questions}, defaultdict(list)
        for student, notebook, cell, text in connection.execute(sql.text(_COMMENTS), {"assignment": self._assignment}):
            if (notebook, cell) not in graded:
                found[student].append((cell, text))
        return found


_OF_ASSIGNMENT = """
    JOIN notebook ON notebook.id = cell.notebook_id
    JOIN assignment ON assignment.id = notebook.assignment_id
    WHERE assignment.name = :assignment
"""
_ANSWER_CELLS = (
    f"SELECT notebook.name, cell.name FROM base_cell AS cell {_OF_ASSIGNMENT} AND cell.type = 'SolutionCell'"
)
_COMMENTS = f"""
    SELECT submitted.student_id, notebook.name, cell.name, comment.manual_comment
    FROM comment
    JOIN submitted_notebook ON submitted_notebook.id = comment.notebook_id
    JOIN submitted_assignment AS submitted ON submitted.id = submitted_notebook.assignment_id
    JOIN base_cell AS cell ON cell.id = comment.cell_id
    {_OF_ASSIGNMENT} AND comment.manual_comment <> ''
    ORDER BY notebook.name, cell.name
"""
