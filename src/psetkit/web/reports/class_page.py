"""The instructor's page: how the class scored, how each question worked, and what went wrong."""

from collections import Counter
from dataclasses import dataclass
from statistics import fmean, median, pstdev

from psetkit.course.gradebook import Gradebook, Question, Score
from psetkit.course.grades import Grade, State, final_grades
from psetkit.course.marks import read_answers
from psetkit.errors import PsetkitError
from psetkit.web.reports import measures
from psetkit.web.reports.templating import page, render
from psetkit.web.reports.wrong_answers import Group, Slip, shared_values, slips_made


@dataclass(frozen=True)
class Distribution:
    title: str
    scores: list[float]
    possible: float

    @property
    def bins(self) -> tuple[float, list[int]]:
        return measures.histogram(self.scores, self.possible)

    @property
    def summary(self) -> dict[str, float]:
        return {
            "mean": fmean(self.scores),
            "median": median(self.scores),
            "standard deviation": pstdev(self.scores),
            "lowest": min(self.scores),
            "highest": max(self.scores),
        }


def class_report(gradebook: Gradebook, assignment: str) -> tuple[bytes, list[Group]]:
    """The page, and its groups of students who gave the same wrong value."""
    course, everyone = gradebook.course, final_grades(gradebook, assignment)
    grades = [grade for grade in everyone if grade.state in (State.FINAL, State.UNMARKED) and not grade.excused]
    if not grades:
        raise PsetkitError(f"No work on {assignment} is graded and up to date. Run `psetkit grade {assignment}` first.")
    scores = {grade.student: {score.question: score for score in grade.standing.scores} for grade in grades}
    slips: list[Slip] = []
    groups: list[Group] = []
    with gradebook.reading() as connection:
        questions = gradebook.questions(connection, assignment)
        uses = Counter(question.name for question in questions)
        names = [f"{each.notebook}/{each.name}" if uses[each.name] > 1 else each.name for each in questions]
        for question, name in zip(questions, names, strict=True):
            answers = [each for each in read_answers(connection, question) if each.student in scores]
            slips += slips_made(name, answers)
            groups += shared_values(course, assignment, name, answers)
    groups.sort(key=lambda group: -len(group.students))
    columns = [[_without_extra(own.get(question)) for own in scores.values()] for question in questions]
    states = Counter("excused" if grade.excused else grade.state.value for grade in everyone)
    about = "Grades: " + ", ".join(f"{states[name]} {name}" for name in [*reversed(State), "excused"] if states[name])
    title = f"Report on {assignment}"
    body = render("heading.html", course=course.settings.course.title, title=title, about=about) + render(
        "report.html",
        students=len(grades),
        distributions=_distributions(grades, questions),
        questions=list(zip(names, questions, measures.measures(columns), strict=True)),
        slips=sorted(slips, key=lambda slip: -len(slip.students)),
        groups=groups,
        fewest=measures.FEWEST_TO_CORRELATE,
    )
    return page(title, body), groups


def _without_extra(score: Score | None) -> float | None:
    return None if score is None or score.pending else score.points - (score.extra or 0.0)


def _distributions(grades: list[Grade], questions: list[Question]) -> list[Distribution]:
    final = [grade.score for grade in grades if grade.score is not None]
    found = [Distribution("Final scores, after late penalties", final, grades[0].possible)]
    possible = sum(question.points for question in questions if question.automatic)
    if len(final) < len(grades) and possible:
        automatic = [[score for score in grade.standing.scores if score.question.automatic] for grade in grades]
        totals = [sum(each.points for each in own) for own in automatic if not any(each.pending for each in own)]
        found.append(Distribution("Automatic questions only, since marking is not finished", totals, possible))
    return [each for each in found if each.scores]
