"""Grade and show the result: what `grade`, `remedy`, `repair` and `settle` share."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from psetkit import workflows
from psetkit.cli import say
from psetkit.cli._running import progress_bar
from psetkit.errors import PsetkitError

if TYPE_CHECKING:
    from psetkit.course.folder import Course
    from psetkit.records.book import ClassGrades
    from psetkit.records.decisions import Remedy
    from psetkit.records.grades import Grade, Score
    from psetkit.workflows.authoring.leftovers import Leftovers

unconfined_option = click.option(
    "--unconfined", is_flag=True, help="No sandbox: students' code gets all of your rights, and can read the answers."
)


def grade_and_show(course: "Course", assignment: str, students: Sequence[str] = (), **options: Any) -> None:
    """Grade with a progress bar, and print the scores and what waits. `options` are those of `workflows.grade`."""
    with progress_bar(f"Grading {assignment}") as on_progress:
        graded = workflows.grade(course, assignment, students, on_progress=on_progress, **options)

    from psetkit.cli._next_step import next_step
    from psetkit.cli._second_look import KEYS, key_lines
    from psetkit.cli._wording import doubt_lines, ids, sections

    grades = [graded.grades.grades[student] for student in graded.students]
    body = {
        "Scores that differ from those given out": [line for each in grades for line in _changes(graded.grades, each)],
        "Kept from students' code, as likely solutions (see `for_students`)": [f"  {path}" for path in graded.withheld],
        "Waiting for a decision": doubt_lines(graded.grades),
        KEYS: key_lines(graded.grades),
    }
    say(*_table(grades), *leftover_lines(graded.leftovers), *sections(body))
    say("", f"The executed notebooks are in {os.path.relpath(course.step('autograded'))}/.", next_step(graded.grades))
    if failed := ids(grade for grade in grades if grade.result and grade.result.problem):
        raise PsetkitError(f"Not graded, and not scored as zero: {', '.join(failed)}. The table says why.")


def leftover_lines(leftovers: "Leftovers") -> list[str]:
    """A line for each question and rubric item that has marks, but has left the master."""
    return [
        f"{each.title} is no longer in {each.notebook}.ipynb. "
        "Its marks and comments are kept, and count again if it returns."
        for each in leftovers.questions
    ] + [
        f"{question.title}: “{item.text}” has left the master's rubric. It still counts until you remove it."
        for question, item in leftovers.items
    ]


def _table(grades: Sequence["Grade"]) -> list[str]:
    width = max(len("student"), *(len(grade.student.id) for grade in grades))
    lines = [f"{'student':<{width}}  {'automatic':>13}  to mark  notes"]
    for grade in grades:
        automatic = [score for score in grade.scores if score.question.automatic]
        earned, possible = sum(each.points for each in automatic), sum(each.question.points for each in automatic)
        points, to_mark = f"{round(earned, 2):g} / {possible:g}", str(sum(score.needs_mark for score in grade.scores))
        notes = _first_note(grade)
        if grade.result and grade.result.problem:
            points, to_mark, notes = "-", "-", f"NOT GRADED: {grade.result.problem}"
        lines.append(f"{grade.student.id:<{width}}  {points:>13}  {to_mark:>7}  {notes}".rstrip())
    return lines


def _first_note(grade: "Grade") -> str:
    """A grade's first doubt or note, with how many more it has."""
    doubts = dict.fromkeys(f"{'HELD' if each.kind.is_fall else 'IN DOUBT'}: {each.kind}" for each in grade.doubts)
    first, *more = [*doubts, *grade.notes] or [""]
    return f"{first} (and {len(more)} more)" if more else first


def _remedies_behind(score: "Score", everyone: "ClassGrades") -> list["Remedy"]:
    """The remedies that may have changed a score."""
    is_carried = any(verdict.accepted for verdict in score.verdicts)
    return everyone.ledger.remedies(score.question) + (everyone.ledger.acceptances if is_carried else [])


def _changes(everyone: "ClassGrades", grade: "Grade") -> list[str]:
    """Each of a student's scores that has changed since their grade was given out, with the likely cause."""
    from psetkit.records.marks import Mark
    from psetkit.records.policy import ROUNDING

    given, result, lines = everyone.circumstances.given_out.get(grade.student.id), grade.result, []
    if not given or not result or result.problem:
        return []
    for score in grade.scores:
        before = given.points.get(score.question.id, score.points)
        if abs(before - score.points) < ROUNDING:
            continue
        if given.digest not in ("", result.digest):
            cause = "the submission changed"
        elif any(remedy.at > given.at for remedy in _remedies_behind(score, everyone)):
            cause = "of a remedy"
        elif score.mark.without_words() != given.marks.get(score.question.id, Mark()):
            cause = "it was marked again"
        elif given.master_digest != result.master_digest:
            cause = "the master or its data changed"
        elif any(repair.at > given.at for repair in grade.repairs):
            cause = "a TA repaired the submission"
        else:
            cause = "a decision was undone, or a release, the rubric, the limits, the libraries or psetkit changed"
        after = "to be marked" if score.needs_mark else f"{score.points:g}"
        lines.append(f"  {grade.student.id}: {score.question.title}, {before:g} -> {after}, because {cause}.")
    return lines
