"""What a TA must know before uploading a grade file."""

from collections.abc import Mapping, Sequence

from psetkit.cli._wording import attempt_lines, given_out_lines, ids, lateness_notes, naming
from psetkit.course.folder import Course
from psetkit.records.grades import Grade
from psetkit.workflows.giving_out.exporting import Exported
from psetkit.workflows.giving_out.lms_file import LmsFile
from psetkit.workflows.giving_out.obstacles import by_reason
from psetkit.workflows.term.exporting import LEFT, UNLISTED, ExportedTerm


def assignment_notes(course: Course, exported: Exported) -> list[str]:
    """The lines to print after one assignment's grade file is written."""
    everyone, lms_file = exported.grades, exported.lms_file
    lines = lateness_notes(course, everyone, everyone) + attempt_lines(everyone, everyone)
    excused = "left blank"
    if lms_file:
        lines += _lms_notes(lms_file, {each.student.id: each.score for each in everyone if not each.extension.excused})
        excused = "marked EX" if lms_file.lms == "canvas" else "left out; exempt them in the LMS"
    kept = lms_file.kept if lms_file else {}
    written = [grade for grade in everyone if grade.student.id in exported.scores and grade.student.id not in kept]
    return lines + _special_cases(written, excused) + given_out_lines(written, exported.changes)


def term_notes(course: Course, exported: ExportedTerm) -> list[str]:
    """The lines to print after the term's grade file is written."""
    term, staying = course.settings.term, [total for total in exported.totals if total.status != LEFT]
    parts = [
        f"{name} (bonus {term.bonus[name]:g})"
        if name in term.bonus
        else f"{name} (weight {course.settings.of(name).weight:g})"
        for name in exported.counted
    ]
    drops = f", dropping up to {term.drop_lowest} for each student" if term.drop_lowest else ""
    lines = [
        f"Counted {', '.join(parts)}{drops}.",
        *(f"Left out {name}: {why}." for name, why in exported.left_out.items()),
    ]
    for name, everyone in exported.counted.items():
        grades = [grade for grade in everyone if not grade.student.has_left]
        own = (
            lateness_notes(course, everyone, grades) + _special_cases(grades, "left out") + given_out_lines(grades, [])
        )
        if own:
            lines += [f"{name}:", *(f"  {line}" for line in own)]
    groups = {
        "No total, as a grade is blank or none counts": [each for each in staying if each.percent is None],
        "On no class list": [each for each in staying if each.status == UNLISTED],
        "Not on the latest class list, so set apart with no total": [
            each for each in exported.totals if each.status == LEFT
        ],
    }
    lines += naming({heading: [total.student.id for total in totals] for heading, totals in groups.items()})
    if exported.lms_file:
        lines += _lms_notes(exported.lms_file, {total.student.id: total.percent for total in staying})
    return lines + given_out_lines([], exported.changes)


def _special_cases(grades: Sequence[Grade], excused: str) -> list[str]:
    """Who got 0 for no work, who is excused, and who is left blank. `excused` says how the file shows that."""
    zeros = ids(grade for grade in grades if not grade.handed_in and grade.score is not None)
    lines = naming(
        {
            "No submission, so 0": zeros,
            f"Excused, and {excused}": ids(each for each in grades if each.extension.excused),
        }
    )
    blank = by_reason(grade for grade in grades if grade.score is None and not grade.extension.excused)
    return [*lines, "Left blank:", *blank] if blank else lines


def _lms_notes(lms_file: LmsFile, scores: Mapping[str, float | None]) -> list[str]:
    """What uploading the file will do in the LMS, and whom it leaves out."""
    title, column = lms_file.lms.title(), lms_file.column
    if column.is_new:
        lines = [f'{title} will offer to add "{column.title}". To fill a column that it has, pass --column.']
    else:
        lines = [f'Filled the column "{column.heading}".']
    absent = sorted(scores.keys() - lms_file.students)
    lines += naming({f"NOT IN THE FILE, as their {title} ids are unknown (a newer --template has them)": absent})
    if lms_file.unknown:
        lines.append(f"Left out, as they match no one student here: {'; '.join(map(str, lms_file.unknown))}")
    lines += naming(
        {
            f"LEFT AS {title.upper()} HAS THEM, as psetkit's grade is lower (--overwrite replaces them)": (
                f"{student} ({text}, not {(scores[student] or 0) * lms_file.scale:g})"
                for student, text in lms_file.kept.items()
            ),
            f"Replaces what someone entered in {title}": (
                f"{student} ({text})" for student, text in lms_file.replaced.items()
            ),
        }
    )
    if not lms_file.read_at:
        lines.append(f"The file replaces anything entered by hand in {title}, unless its export is the --template.")
    effect = {"moodle": "cut to the maximum, as Moodle requires", "brightspace": 'so the item needs "Can Exceed"'}
    above = [student for student, score in scores.items() if (score or 0) > lms_file.possible and student not in absent]
    if lms_file.lms in effect:
        lines += naming({f"Above {lms_file.out_of:g}, {effect[lms_file.lms]}": above})
    return lines
