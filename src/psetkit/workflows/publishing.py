"""Write what students may see, and nothing else, to a folder that is ready to host."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from psetkit.course import settings
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError, did_you_mean
from psetkit.grading.reference import Reference
from psetkit.grading.solution_files import SolutionFinder, references_of
from psetkit.notebooks.generated_cells import LARGEST_EMBEDDED_BYTES
from psetkit.notebooks.loading import load_assignment
from psetkit.notebooks.masters import Assignment
from psetkit.notebooks.parameters.draws import wanted_label
from psetkit.records.book import class_grades
from psetkit.records.gradebook import Gradebook
from psetkit.sandbox.start import Confinement, course_runner
from psetkit.workflows.closing import require_closed
from psetkit.workflows.public_folder import PublicFolder, PublishedAssignment
from psetkit.workflows.public_index import index_files
from psetkit.workflows.releasing import published_marker, release_files
from psetkit.workflows.worked_solutions import require_class_records, solution_files

_GIT_ATTRIBUTES = b"# Data is verified by its hash, so git must not change line ends.\n* -text\n"


def publish(
    course: Course, into: str | Path, *named: str, solutions: bool = False, despite_late_work: bool = False
) -> list[str]:
    """Write the student versions that are named, or whose date has come, to a folder. Returns notes on what was done.

    Everything is checked before anything is written.
    """
    folder = PublicFolder(course, Path(into))
    names, notes = (list(dict.fromkeys(named)), []) if named else _out_by_now(course)
    assignments = {name: load_assignment(course, name, guarded=True) for name in names}
    files: dict[str, bytes] = {}
    _require_no_solutions(course, list(assignments.values()))
    for assignment in assignments.values():
        files |= _student_files(course, assignment, folder, notes)
    solved = (
        _closed(course, names, notes, were_named=bool(named), despite_late_work=despite_late_work) if solutions else []
    )
    if solved:
        with course_runner(course, solved, confinement=Confinement.IF_POSSIBLE) as runner:
            for name in solved:
                worked = _under(name, solution_files(course, assignments[name], runner))
                folder.entries[name].solutions = list(worked)
                folder.entries[name].despite_late_work = despite_late_work
                files |= worked
    for name, entry in folder.entries.items():
        if entry.solutions and name not in solved:
            notes += _about_earlier_solutions(course, folder, name, files)
    notes += _write(course, folder, files)
    for name in names:
        published_marker(course, name).touch()
        notes.append(f"Published {name} with its solutions." if name in solved else f"Published {name}.")
    if earlier := [name for name in folder.entries if name not in names]:
        notes.append(f"Still there as published earlier: {', '.join(earlier)}. --withdraw takes an assignment back.")
    if not course.settings.course.public_repository:
        notes.append(
            "The index tells students to upload each notebook to Colab. For Open in Colab links, push this folder to "
            f'GitHub and set COURSE["public_repository"] in {settings.FILE_NAME}.'
        )
    return notes


def withdraw(course: Course, into: str | Path, *names: str, only_solutions: bool = False) -> list[str]:
    """Take assignments, or just their solutions, back out of a published folder."""
    folder = PublicFolder(course, Path(into))
    for name in dict.fromkeys(names):
        if name not in folder.entries:
            raise PsetkitError(f"{name} is not published in {folder.root}.{did_you_mean(name, folder.entries)}")
        if only_solutions:
            folder.entries[name].solutions = []
        else:
            del folder.entries[name]
    return [*_write(course, folder, {}), "What was pushed to a git host stays in its history."]


def _out_by_now(course: Course) -> tuple[list[str], list[str]]:
    """The assignments whose release date has come, and why the others are held back."""
    names, notes = [], []
    for name in dict.fromkeys([*course.settings.assignments, *course.assignments()]):
        if not (release := course.settings.of(name).release):
            notes.append(f"Held back {name}: it has no release date, so it goes out only when named.")
        elif (release := course.settings.zoned(release)) > datetime.now(UTC):
            notes.append(f"Held back {name}: its release date is {release:%Y-%m-%d %H:%M %Z}.")
        else:
            names.append(name)
    return names, notes


def _require_no_solutions(course: Course, assignments: list[Assignment]) -> None:
    """Look through the files once more, since the release may be stock nbgrader's or an earlier psetkit's."""
    keyed = [each.name for each in assignments if each.files and any(master.checks for master in each.masters)]
    references: dict[str, list[Reference]] = {}
    if keyed:
        with course_runner(course, keyed, confinement=Confinement.IF_POSSIBLE) as runner:
            references = {each.name: references_of(each, runner) for each in assignments if each.name in keyed}
    problems = [
        f"{each.name}: {problem}"
        for each in assignments
        for problem in SolutionFinder(course, each, references.get(each.name, ())).problems()
    ]
    if problems:
        raise PsetkitError("\n".join(["Nothing was published.", *problems]))


def _student_files(course: Course, assignment: Assignment, folder: PublicFolder, notes: list[str]) -> dict[str, bytes]:
    name, released = assignment.name, release_files(course, assignment)
    if assignment.numbers and assignment.numbers.draw.label != wanted_label(course, name):
        raise PsetkitError(
            f"The settings give {name} other numbers than its release has. Run `psetkit release {name}` first."
        )
    for file, content in released.items():
        path = course.folder("release", name) / file
        if not path.is_file() or path.read_bytes() != content:
            fault = "is not what its master and settings now give" if path.exists() else "is missing"
            raise PsetkitError(f"The release of {name} {fault} ({file}). Run `psetkit release {name}` first.")
    files = _under(name, released)
    data = {f"data/{file}": assignment.files[f"data/{file}"] for file in course.settings.of(name).data}
    notes += [
        f"{path} has changed, so students who hold an earlier release can no longer download theirs."
        for path, content in data.items()
        if len(content) > LARGEST_EMBEDDED_BYTES and folder.would_change(path, content)
    ]
    entry = folder.entries.setdefault(name, PublishedAssignment())
    # Data that only an earlier release uses stays, for the students who started from that one.
    entry.release, entry.data = list(files), sorted({*entry.data, *data})
    entry.due = course.settings.due_in_words(name)
    return files | data


def _closed(
    course: Course, names: Sequence[str], notes: list[str], *, were_named: bool, despite_late_work: bool
) -> list[str]:
    """Those whose solutions may go out. One that was asked for by name and may not is an error."""
    closed = []
    with Gradebook(course) as gradebook:
        for name in names:
            grades = class_grades(gradebook, name)
            require_class_records(grades)
            try:
                require_closed(course, grades, despite_late_work=despite_late_work)
            except PsetkitError as refusal:
                if were_named:
                    raise
                notes.append(str(refusal))
                continue
            if were_named or grades.circumstances.due:
                closed.append(name)
            else:
                notes.append(f"{name} has no due date, so its solutions go out only when it is named.")
    return closed


def _about_earlier_solutions(course: Course, folder: PublicFolder, name: str, files: dict[str, bytes]) -> list[str]:
    if name in course.assignments():
        with Gradebook(course) as gradebook:
            try:
                grades = class_grades(gradebook, name)
                require_closed(course, grades, despite_late_work=folder.entries[name].despite_late_work)
            except PsetkitError:
                return [
                    f"THE SOLUTIONS TO {name} ARE STILL PUBLISHED, though work can earn points. "
                    f"Take them back with `psetkit publish DIR {name} --withdraw --solutions`."
                ]
    changed = any(path in files and folder.would_change(path, files[path]) for path in folder.entries[name].release)
    return (
        [f"The published solutions to {name} are for an earlier release. --solutions renews them."] if changed else []
    )


def _write(course: Course, folder: PublicFolder, files: dict[str, bytes]) -> list[str]:
    order = {name: place for place, name in enumerate(course.settings.assignments)}
    entries = dict(sorted(folder.entries.items(), key=lambda item: (order.get(item[0], len(order)), item[0])))
    return folder.update(files, index_files(course.settings.course, entries) | {".gitattributes": _GIT_ATTRIBUTES})


def _under(assignment: str, files: dict[str, bytes]) -> dict[str, bytes]:
    return {f"{assignment}/{name}": content for name, content in files.items()}
