"""The instructor's page: how the class scored, how each question worked, and what went wrong."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median, pstdev

from psetkit.course.folder import Course
from psetkit.course.outputs import write_output
from psetkit.errors import PsetkitError
from psetkit.records.book import class_grades
from psetkit.records.gradebook import Gradebook
from psetkit.records.grades import Grade, State
from psetkit.records.key_alerts import KeyAlert, key_alerts, scores_by_question, up_to_date
from psetkit.records.questions import Question, short_names
from psetkit.web.reports import measures
from psetkit.web.reports.form_difficulty import FEWEST_ON_A_FORM, compare_forms
from psetkit.web.reports.leads_section import find_and_render
from psetkit.web.reports.suspect_keys import suspect_keys
from psetkit.web.reports.templating import page, render
from psetkit.web.reports.wrong_answers import SharedValue, SlipMade, accepted_parts, shared_values, slips_made


@dataclass(frozen=True)
class Distribution:
    """The class's scores on the whole assignment, or on part of it."""

    title: str
    scores: list[float]
    possible: float

    @property
    def bins(self) -> tuple[float, list[int]]:
        """The width of the histogram's bins, and their counts."""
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


@dataclass(frozen=True)
class Report:
    """What `write_report` wrote and found."""

    path: Path
    alerts: list[KeyAlert]
    """The questions whose key may be wrong."""
    not_compared: Sequence[str]
    """What the search for leads could not read, and why."""


def write_report(
    course: Course, assignment: str, output: str | Path | None = None, *, earlier: Sequence[str | Path] = ()
) -> Report:
    """Write the instructor's page. Its leads also compare the class with the work in the `earlier` terms' archives."""
    course.master_paths(assignment)
    course.require_outside(path := Path(output or course.root / f"{assignment}-report.html"))
    with Gradebook(course) as gradebook:
        everyone = class_grades(gradebook, assignment)
    grades, alerts = up_to_date(everyone), key_alerts(everyone)
    if not grades:
        raise PsetkitError(f"No work on {assignment} is graded and up to date. Run `psetkit grade {assignment}` first.")
    questions = [score.question for score in grades[0].scores]
    names, by_question = short_names(questions), list(zip(*(grade.scores for grade in grades), strict=True))
    slips: list[SlipMade] = []
    groups: list[SharedValue] = []
    for name, scores in zip(names, by_question, strict=True):
        slips += slips_made(scores)
        groups += shared_values(course, assignment, name, scores, alerts)
    groups.sort(key=lambda group: -len(group.students))
    points = [[measures.without_extra(score) for score in scores] for scores in by_question]
    states = Counter("excused" if grade.extension.excused else grade.state.value for grade in everyone)
    about = "Grades: " + ", ".join(f"{states[name]} {name}" for name in [*reversed(State), "excused"] if states[name])
    leads, not_compared = find_and_render(course, everyone, earlier)
    title = f"Report on {assignment}"
    body = render("heading.html", course=course.settings.course.title, title=title, about=about) + render(
        "report.html",
        assignment=assignment,
        suspects=suspect_keys(course, assignment, alerts, questions),
        accepted=[part for scores in by_question for part in accepted_parts(scores)],
        students=len(grades),
        distributions=_distributions(grades, questions),
        questions=list(zip(questions, measures.measures(points), strict=True)),
        slips=sorted(slips, key=lambda slip: -len(slip.students)),
        groups=groups,
        forms=compare_forms(scores_by_question(everyone)),
        fewest_on_a_form=FEWEST_ON_A_FORM,
        leads=leads,
        fewest_to_correlate=measures.FEWEST_TO_CORRELATE,
    )
    write_output(course, path, page(title, body), b"<title>Report on ")
    return Report(path, alerts, not_compared)


def _distributions(grades: list[Grade], questions: list[Question]) -> list[Distribution]:
    """The final scores and, while some are not final, those of the automatic questions."""
    final = [grade.score for grade in grades if grade.score is not None]
    found = [Distribution("Final scores, after late penalties", final, grades[0].possible)]
    possible = sum(question.points for question in questions if question.automatic)
    if len(final) < len(grades) and possible:
        automatic = [[score for score in grade.scores if score.question.automatic] for grade in grades]
        totals = [sum(each.points for each in own) for own in automatic if not any(each.pending for each in own)]
        found.append(Distribution("Automatic questions only, since marking is not finished", totals, possible))
    return [each for each in found if each.scores]
