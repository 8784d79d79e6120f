"""What one student is told: their total, each question's result, and their own work."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.notebooks.regions import RubricItem
from psetkit.records import mirror_rows, policy
from psetkit.records.gradebook import Gradebook
from psetkit.records.grades import Grade, Score
from psetkit.records.ledger import Ledger
from psetkit.web.reports.own_work import Handout, OwnWork
from psetkit.web.reports.templating import page, render

if TYPE_CHECKING:
    from psetkit.web.reports.solutions import Solution


@dataclass(frozen=True)
class QuestionFeedback:
    number: int
    score: Score
    right: list[str]
    """The parts that passed, and of which there is no more to say."""
    verdicts: list[Verdict]
    items: list[tuple[RubricItem, bool | None]]
    """Each with whether it was ticked; None if the mark was not made from the rubric."""
    adjustment: float
    model_answer: str

    @property
    def look(self) -> str:
        if self.score.points > self.score.question.points - policy.ROUNDING:
            return "good"
        return "warn" if self.score.points else "bad"


def _as_marked(verdict: Verdict, score: Score) -> Verdict:
    """A part that was left to a person, as they decided it. It stays undecided if their score does not tell."""
    if verdict.outcome is not Outcome.NEEDS_PERSON or score.manual is None or score.auto is None or not verdict.points:
        return verdict
    awarded = score.manual - score.auto
    if abs(awarded - score.undecided) < policy.ROUNDING:
        return Verdict(verdict.label, verdict.points, Outcome.PASSED, f"A marker accepted {verdict.label}.")
    if abs(awarded) < policy.ROUNDING:
        return Verdict(verdict.label, verdict.points, Outcome.FAILED, f"A marker did not accept {verdict.label}.")
    return verdict


class StudentPages:
    def __init__(self, gradebook: Gradebook, ledger: Ledger, solutions: Mapping[str, "Solution"]) -> None:
        self._settings, self._ledger, self._solutions = gradebook.course.settings, ledger, solutions
        with gradebook.reading() as connection:
            self._handout = Handout(
                gradebook.course, ledger.assignment, mirror_rows.answer_cells(connection, ledger.assignment)
            )
            self._comments = mirror_rows.comments_on_code(connection, ledger.assignment)

    def page(self, grades: Sequence[Grade], body: str) -> bytes:
        title = f"Feedback on {self._ledger.assignment}"
        names = ", ".join(grade.student.name or grade.student.id for grade in grades)
        heading = render("heading.html", course=self._settings.course.title, title=title, about=names)
        return page(f"{title}: {names}", heading + body)

    def body(self, grade: Grade) -> str:
        """A page without its heading, which is all that tells apart the pages of a team."""
        work = OwnWork(self._handout, grade.student.id)
        results: dict[str, dict[str, QuestionFeedback]] = {notebook: {} for notebook in self._handout.notebooks}
        for number, score in enumerate(grade.scores, start=1):
            results.setdefault(score.question.notebook, {})[score.question.name] = self._feedback(number, score)
        # After a failed run, the graded notebooks are those of an earlier attempt.
        failed = grade.result and grade.result.problem
        return render(
            "feedback.html",
            grade=grade,
            local=self._settings.local,
            results=results,
            comments=[(path.partition("/")[2], text) for path, text in self._comments[grade.student.id].items()],
            work={name: [] if failed else work.parts(name, results[name]) for name in results},
            other_files=work.other_files,
        )

    def _feedback(self, number: int, score: Score) -> QuestionFeedback:
        right: list[str] = []
        verdicts: list[Verdict] = []
        for verdict in (_as_marked(each, score) for each in score.verdicts):
            if verdict.passed and not verdict.reason:
                right.append(verdict.label)
            elif verdict.undecided:
                continue  # It only asks for the mark that has since been made.
            elif verdicts and verdicts[-1].reason == verdict.reason and not verdict.hint:  # One reason, several parts.
                verdicts[-1] = replace(verdicts[-1], points=verdicts[-1].points + verdict.points)
            else:
                verdicts.append(verdict)
        rubric, solution = self._ledger.rubrics[score.question.id], self._solutions.get(score.question.path)
        ticked = [item for item in score.mark.ticked(rubric) if not score.remedy or (item.extra and score.extra)]
        from_rubric = score.manual is not None and not score.mark.outside
        items: list[tuple[RubricItem, bool | None]] = [
            (RubricItem(item.points, item.text, item.extra), item in ticked if from_rubric or ticked else None)
            for item in rubric
            if item in ticked or (solution and not item.removed)
        ]
        if solution and not rubric:
            items = [(item, None) for item in solution.rubric]
        adjustment = score.mark.adjustment if ticked and from_rubric and not score.question.automatic else 0.0
        return QuestionFeedback(number, score, right, verdicts, items, adjustment, solution.html if solution else "")
