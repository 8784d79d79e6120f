"""Verify assignments and write their student versions. Light, so that the sandbox warms up during the imports."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from psetkit.course.data import support_files
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.sandbox.start import Confinement, course_runner
from psetkit.workflows.defaults import FURTHER_DRAWS

if TYPE_CHECKING:
    from psetkit.notebooks.cell_faults import CellFault
    from psetkit.notebooks.masters import Assignment
    from psetkit.workflows.authoring.leftovers import Leftovers
    from psetkit.workflows.authoring.release_changes import Revision
    from psetkit.workflows.authoring.verifying import Findings


@dataclass
class Verified:
    """An assignment that is sound."""

    assignment: "Assignment"
    """Its first form."""
    further_forms: list["Assignment"]
    findings: "Findings"
    revision: "Revision"
    leftovers: "Leftovers | None" = None
    """Set once it has been released."""


def verify(
    course: Course,
    *assignments: str,
    draws: int = FURTHER_DRAWS,
    on_verified: Callable[[Verified], None] = lambda verified: None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Verified]:
    """Prove the assignments sound, or all of them. Ends in an error that lists every problem, if there is one.

    `on_progress` is told how many of an assignment's forms are proved, and of how many.
    """
    return _each_verified(course, assignments, (), (), draws, on_verified, on_progress)


def verify_question(course: Course, assignment: str, question: str) -> "Findings":
    """Verify only the section that holds the cell with this id. Ends in an error that lists its problems."""
    with course_runner(course, [assignment], confinement=Confinement.IF_POSSIBLE) as runner:
        from psetkit.notebooks.loading import load_sound_cells
        from psetkit.workflows.authoring import verifying

        faults: list[CellFault] = []
        loaded = load_sound_cells(course, assignment, faults)
        findings = verifying.verify_question(course, loaded, runner, question, faults)
    _stop_for({assignment: [*findings.problems, *findings.notes]} if findings.problems else {})
    return findings


def release(
    course: Course,
    *assignments: str,
    corrections: Sequence[str] = (),
    new_problems: Sequence[str] = (),
    draws: int = 0,
    on_released: Callable[[Verified], None] = lambda verified: None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Verified]:
    """Verify and release the assignments, or all of them. One that fails keeps its earlier release.

    A question whose text and answer have both changed must be named among `corrections` or `new_problems`.
    """
    if (corrections or new_problems) and len(assignments or course.assignments()) != 1:
        raise PsetkitError("--correction and --new-problem are about one assignment. Name it.")

    def write(verified: Verified) -> None:
        from psetkit.records.gradebook import Gradebook
        from psetkit.workflows.authoring.following_masters import follow_masters

        assignment = verified.assignment
        with course.lock(assignment.name), Gradebook(course) as gradebook:
            verified.revision.write_snapshots()
            verified.leftovers = follow_masters(gradebook, assignment)
            course.replace_files(course.folder("release", assignment.name), release_files(course, assignment))
            _write_further_forms(course, verified)
        on_released(verified)

    return _each_verified(course, assignments, corrections, new_problems, draws, write, on_progress)


def release_files(course: Course, assignment: "Assignment") -> dict[str, bytes]:
    """What students get. The same masters and settings always give the same bytes."""
    files = {name: assignment.files[name] for name in support_files(course, assignment.name)}
    return files | notebook_files(assignment)


def notebook_files(assignment: "Assignment") -> dict[str, bytes]:
    import nbformat

    return {f"{master.name}.ipynb": f"{nbformat.writes(master.release)}\n".encode() for master in assignment.masters}


def in_form_folder(form: int, files: dict[str, bytes]) -> dict[str, bytes]:
    return {f"form-{form}/{name}": content for name, content in files.items()}


def forms_folder(course: Course, assignment: str) -> Path:
    """Where the further forms' notebooks are. It is beside the first form's folder, which nbgrader hands out whole."""
    return course.folder("release", f"{assignment}.forms")


def _write_further_forms(course: Course, verified: Verified) -> None:
    folder = forms_folder(course, verified.assignment.name)
    files: dict[str, bytes] = {}
    for form in verified.further_forms:
        files |= in_form_folder(form.form, notebook_files(form))
    course.replace_files(folder, files)
    for each in sorted((folder, *folder.rglob("*")), reverse=True):
        with suppress(OSError):  # Only those that are empty go.
            each.rmdir()


def published_marker(course: Course, assignment: str) -> Path:
    """A file that exists once `publish` has sent the assignment out, which may be before its release date."""
    return course.private("published") / assignment


def has_gone_out(course: Course, assignment: str) -> bool:
    """Whether the assignment is known to have reached students: it was published, or handed in."""
    return published_marker(course, assignment).exists() or bool(course.students_who_submitted(assignment))


def _each_verified(
    course: Course,
    names: Sequence[str],
    corrections: Sequence[str],
    new_problems: Sequence[str],
    draws: int,
    then: Callable[[Verified], None],
    on_progress: Callable[[int, int], None],
) -> list[Verified]:
    """Verify each assignment, and call `then` for each sound one. The problems of all are raised at the end."""
    names = names or sorted({*course.assignments(), *course.settings.assignments})
    if not names:
        raise PsetkitError(f"There are no masters in {course.step('source')}.")
    sound, problems = [], {}
    with course_runner(course, names, confinement=Confinement.IF_POSSIBLE) as runner:
        from psetkit.workflows.authoring.proving_draws import prove
        from psetkit.workflows.authoring.proving_forms import further_forms
        from psetkit.workflows.authoring.release_changes import Revision
        from psetkit.workflows.authoring.stale_numbers import left_behind

        for name in names:
            try:
                assignment, findings = prove(course, name, runner, draws)
                # A master that has other problems may not run well enough for this.
                with suppress(PsetkitError) if findings.problems else nullcontext():
                    findings.problems += left_behind(course, assignment, runner)
                if findings.problems:
                    problems[name] = [*findings.problems, *findings.notes]
                    continue
                forms, notes = further_forms(course, assignment, runner, on_progress)
                findings.notes += notes
                revision = Revision(course, assignment, forms, runner, corrections, new_problems)
                then(verified := Verified(assignment, forms, findings, revision))
                sound.append(verified)
            except PsetkitError as error:
                problems[name] = str(error).split("\n")
    _stop_for(problems)
    return sound


def _stop_for(problems: dict[str, list[str]]) -> None:
    """Raise one error with every assignment's problems, if there are any."""
    if problems:
        lines = [f"{name}: {problem}" for name, found in problems.items() for problem in found]
        raise PsetkitError("\n".join([f"Fix these problems in {', '.join(problems)}.", *lines]))
