"""The term's grade file."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

from psetkit.course.gradebook import Gradebook
from psetkit.course.grades import Grade, State, class_due_date, final_grades
from psetkit.course.schema import departed
from psetkit.course.settings import Settings
from psetkit.errors import PsetkitError
from psetkit.lms.attempts import History
from psetkit.lms.csv_file import Cell, csv_bytes
from psetkit.lms.exporting import Options, for_lms
from psetkit.lms.people import People
from psetkit.lms.progress import by_reason, lateness_notes, local, unmatched_lines
from psetkit.records.term_totals import exact, term_percent

TOTAL = "Term total"
"""The title of its column in an LMS, and its name among the grades that were given out."""
ENROLLED, UNLISTED, LEFT = "enrolled", "not on the class list", "left the class"

Scores = dict[str, dict[str, float | None]]
"""By assignment and student."""


@dataclass(frozen=True)
class _Row:
    status: str
    grades: dict[str, Grade]
    percent: float | None
    dropped: list[str]

    @property
    def any_grade(self) -> Grade:
        return next(iter(self.grades.values()))


def term_file(gradebook: Gradebook, options: Options) -> tuple[bytes, Scores, list[str]]:
    """The file, the scores that it gives out, and the notes."""
    settings = gradebook.course.settings
    counted, notes = _counted(gradebook)
    with gradebook.reading() as connection:
        people, left = People(gradebook, connection, counted), set(connection.scalars(departed.select()))
        histories = {name: History(connection, name) for name in (*counted, TOTAL)}
    obstacles = []
    by_student: dict[str, dict[str, Grade]] = {}
    for name, grades in counted.items():
        grades, lines = _vetted(grades, histories[name], people, left)
        obstacles += [f"{name}:", *lines] if lines else []
        for grade in grades:
            by_student.setdefault(grade.student, {})[name] = grade
        notes += _remarks(gradebook, name, [grade for grade in grades if grade.student not in left])
    if obstacles and not options.partial:
        advice = "Finish these, or pass --partial to leave the totals that they affect blank."
        raise PsetkitError("\n".join(["Not every grade of the term is final.", *obstacles, advice]))

    rows = []
    for student, own in sorted(by_student.items()):
        status = LEFT if student in left else UNLISTED if people.enrolled and student not in people.enrolled else ""
        rows.append(_row(status or ENROLLED, own, list(counted), settings))
    rows.sort(key=lambda row: [ENROLLED, UNLISTED, LEFT].index(row.status))
    staying = [row for row in rows if row.status != LEFT]
    groups = {
        "No total, as a grade is blank or none counts": [row for row in staying if row.percent is None],
        "On no class list": [row for row in rows if row.status == UNLISTED],
        "Not on the latest class list, so set apart with no total": [row for row in rows if row.status == LEFT],
    }
    notes += [f"{title}: {', '.join(r.any_grade.student for r in group)}" for title, group in groups.items() if group]

    totals = [
        replace(row.any_grade, state=State.FINAL, excused=False, possible=100.0, score=row.percent) for row in staying
    ]
    if not totals:
        raise PsetkitError("Nobody is in the class. Run `psetkit roster FILE`, or collect some work.")
    if options.lms == "csv":
        table = _table(counted, rows)
    else:
        table, totals = for_lms(gradebook, totals, histories[TOTAL], people, options, notes)
    given = {total.student: by_student[total.student] for total in totals}
    scores = {name: {student: own[name].score for student, own in given.items() if name in own} for name in counted}
    scores[TOTAL] = {total.student: total.score for total in totals}
    return csv_bytes(table, quote_all=options.lms == "blackboard"), scores, notes


def _counted(gradebook: Gradebook) -> tuple[dict[str, list[Grade]], list[str]]:
    """The grades of each assignment that counts so far, and notes that say what counts."""
    course, term = gradebook.course, gradebook.course.settings.term
    counted, notes = {}, []
    for name in dict.fromkeys([*course.settings.assignments, *course.assignments()]):
        due = class_due_date(gradebook, name)
        if not course.settings.of(name).weight and name not in term.bonus:
            reason = "its weight is 0"
        elif due and due > datetime.now(UTC):
            reason = f"it is not due until {local(due, course.settings.zone)}"
        elif not due and not _has_work(gradebook, name):
            reason = "it has no due date and no submissions"
        elif (grades := final_grades(gradebook, name)) and not grades[0].possible and _has_work(gradebook, name):
            reason = "it is worth no points"
        else:
            counted[name] = grades
            continue
        notes.append(f"Left out {name}: {reason}.")
    if not counted:
        raise PsetkitError("\n".join(["No assignment counts towards the term yet.", *notes]))
    parts = [
        f"{name} (bonus {term.bonus[name]:g})"
        if name in term.bonus
        else f"{name} (weight {course.settings.of(name).weight:g})"
        for name in counted
    ]
    drops = f", dropping up to {term.drop_lowest} for each student" if term.drop_lowest else ""
    return counted, [f"Counted {', '.join(parts)}{drops}.", *notes]


def _has_work(gradebook: Gradebook, assignment: str) -> bool:
    with gradebook.reading() as connection:
        collected = History(connection, assignment).attempts
    submitted = collected or gradebook.course.students_who_submitted(assignment)
    return bool(submitted) or any(standing.scores for standing in gradebook.standings(assignment))


def _vetted(grades: list[Grade], history: History, people: People, left: set[str]) -> tuple[list[Grade], list[str]]:
    """The grades, with doubtful zeros made blank, and what stands in the way of a total."""
    name = history.assignment
    lines = by_reason(grade for grade in grades if grade.unfinished and grade.student not in left)
    lines += unmatched_lines(history, people)
    handed_in = [grade.student for grade in grades if grade.state is not State.MISSING]
    zeros = {grade.student for grade in grades if grade.state is State.MISSING and grade.score is not None} - left
    strangers = [student for student in handed_in if student not in people.enrolled]
    if zeros and not handed_in:
        reason = "nobody's work has been collected"
        lines.append(f"  nobody has submitted it: run `psetkit collect {name} PATH`, or give it a weight of 0")
    elif strangers and (zeros := zeros & people.enrolled):
        reason = "their work may be under another id"
        lines.append(
            f"  {', '.join(strangers)} submitted work but is on no class list, and {', '.join(sorted(zeros))} would "
            f"get 0. Give the work to its owner with `psetkit collect {name} --assign`, or read a newer roster."
        )
    else:
        return grades, lines
    return [replace(grade, score=None, reason=reason) if grade.student in zeros else grade for grade in grades], lines


def _remarks(gradebook: Gradebook, assignment: str, grades: list[Grade]) -> list[str]:
    lines = [f"  {note}" for note in lateness_notes(gradebook, assignment, grades)]
    if zeros := [grade.student for grade in grades if grade.state is State.MISSING and grade.score is not None]:
        lines.append(f"  no submission, so 0: {', '.join(zeros)}")
    if excused := [grade.student for grade in grades if grade.excused]:
        lines.append(f"  excused: {', '.join(excused)}")
    lines += by_reason(grade for grade in grades if grade.score is None and not grade.excused)
    return lines and [f"{assignment}:", *lines]


def _row(status: str, grades: dict[str, Grade], assignments: list[str], settings: Settings) -> _Row:
    counting = [name for name in assignments if not (name in grades and grades[name].excused)]
    shares = {
        name: exact(grade.score) / exact(grade.possible)
        for name, grade in grades.items()
        if grade.score is not None and grade.possible
    }
    if status == LEFT or len(shares) < len(counting):
        return _Row(status, grades, None, [])
    return _Row(status, grades, *term_percent(shares, settings))


def _table(counted: dict[str, list[Grade]], rows: list[_Row]) -> list[list[Cell]]:
    titles = [f"{name} (out of {grades[0].possible:g})" if grades else name for name, grades in counted.items()]
    table: list[list[Cell]] = [
        ["student_id", "last_name", "first_name", "email", "status", *titles, "dropped", "term_percent"]
    ]
    for row in rows:
        who, grades = row.any_grade.standing, map(row.grades.get, counted)
        scores = [("excused" if grade.excused else grade.score) if grade else None for grade in grades]
        person = [who.student, who.last_name, who.first_name, who.email, row.status]
        table.append([*person, *scores, ", ".join(row.dropped), row.percent])
    return table
