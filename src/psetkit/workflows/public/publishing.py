"""Write what students may see, and nothing else, to a folder that is ready to host."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from datetime import UTC, datetime
from pathlib import Path

from psetkit.course import settings
from psetkit.course.data import public_data_path, support_files
from psetkit.course.folder import Course
from psetkit.course.outputs import write_output
from psetkit.errors import PsetkitError, did_you_mean, quantity
from psetkit.grading.reference import Reference
from psetkit.grading.solution_files import SolutionFinder, references_of
from psetkit.notebooks.generated_cells import LARGEST_EMBEDDED_BYTES
from psetkit.notebooks.masters import Assignment
from psetkit.notebooks.parameters.draws import recorded_draws
from psetkit.records.book import class_grades
from psetkit.records.class_forms import Recipient, recipients, record_first_form_for_all, record_given
from psetkit.records.gradebook import Gradebook
from psetkit.sandbox.start import Confinement, course_runner
from psetkit.workflows.authoring.draw_trials import references_to_changes
from psetkit.workflows.authoring.releasing import has_gone_out, in_form_folder, notebook_files, published_marker
from psetkit.workflows.giving_out.closing import require_closed
from psetkit.workflows.public.form_handout import HEADINGS, notes_on_lookup, notes_on_moves, public_table, staff_table
from psetkit.workflows.public.public_folder import PublicFolder, PublishedAssignment
from psetkit.workflows.public.public_index import colab_address, index_files
from psetkit.workflows.public.released_forms import load_forms, require_released
from psetkit.workflows.public.worked_solutions import require_class_records, solution_files

_GIT_ATTRIBUTES = b"# Data is verified by its hash, so git must not change line ends.\n* -text\n"


def publish(
    course: Course, into: str | Path, *named: str, solutions: bool = False, despite_late_work: bool = False
) -> list[str]:
    """Write the student versions that are named, or whose date has come, to a folder. Returns notes on what was done.

    Everything is checked before anything is written.
    """
    folder = PublicFolder(course, Path(into))
    names, notes = (list(dict.fromkeys(named)), []) if named else _out_by_now(course)
    students = {name: recipients(course, name) for name in names if _has_forms(course, name)}
    out_before = {name for name in students if name in folder.entries or has_gone_out(course, name)}
    assignments = {name: load_forms(course, name) for name in names}
    files: dict[str, bytes] = {}
    _require_no_solutions(course, assignments)
    for name, forms in assignments.items():
        require_released(course, forms)
        files |= _student_files(course, forms, folder, notes)
        folder.entries[name].table = public_table(students[name]) if name in students else None
    solved = (
        _closed(course, names, notes, were_named=bool(named), despite_late_work=despite_late_work) if solutions else []
    )
    if solved:
        with course_runner(course, solved, confinement=Confinement.IF_POSSIBLE) as runner:
            for name in solved:
                worked = _of_each_form(course, assignments[name], lambda form: solution_files(course, form, runner))
                folder.entries[name].solutions = list(worked)
                folder.entries[name].despite_late_work = despite_late_work
                files |= worked
    for name, entry in folder.entries.items():
        if entry.solutions and name not in solved:
            notes += _about_earlier_solutions(course, folder, name, files)
    notes += _write(course, folder, files)
    for name in names:
        if name in students:
            notes += _record_forms(
                course, name, folder.entries[name], students[name], was_out_before=name in out_before
            )
        elif any(draw.form > 1 for draw in recorded_draws(course, name).values()):
            record_first_form_for_all(course, name)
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


def _require_no_solutions(course: Course, assignments: dict[str, list[Assignment]]) -> None:
    """Refuse files that hold solutions. The release may have been made by a tool that did not look for them."""
    keyed = [
        name for name, (first, *_) in assignments.items() if first.files and any(each.checks for each in first.masters)
    ]
    problems: dict[str, None] = {}
    with course_runner(course, keyed, confinement=Confinement.IF_POSSIBLE) if keyed else nullcontext() as runner:
        for name, forms in assignments.items():
            for form in forms:
                references: list[Reference] = []
                if runner and name in keyed:
                    is_first = form is forms[0]
                    references = (
                        references_of(form, runner) if is_first else references_to_changes(form, forms[0], runner)
                    )
                found = SolutionFinder(course, form, references).problems()
                problems |= dict.fromkeys(f"{name}: {problem}" for problem in found)
    if problems:
        raise PsetkitError("\n".join(["Nothing was published.", *problems]))


def _student_files(course: Course, forms: list[Assignment], folder: PublicFolder, notes: list[str]) -> dict[str, bytes]:
    """An assignment's files for students, by their paths in the folder, whose entry is brought up to date."""
    first, name = forms[0], forms[0].name
    files = _under(name, {path: first.files[path] for path in support_files(course, name)})
    files |= _of_each_form(course, forms, notebook_files)
    simulated = {form.form: _data(course, form, form.numbers.draw.files if form.numbers else ()) for form in forms}
    frozen = _data(course, first, course.settings.of(name).data)
    data = frozen | {path: content for each in simulated.values() for path, content in each.items()}
    notes += [
        f"{path} has changed, so students who hold an earlier release can no longer download theirs."
        for path, content in data.items()
        if len(content) > LARGEST_EMBEDDED_BYTES and folder.would_change(path, content)
    ]
    entry = folder.entries.setdefault(name, PublishedAssignment())
    # Data that only an earlier release uses stays, for the students who started from that one.
    entry.release, entry.data = list(files), sorted({*entry.data, *frozen})
    entry.forms = {form: list(each) for form, each in simulated.items()}
    entry.simulated = sorted(set(entry.simulated).union(*entry.forms.values()))
    entry.due = course.settings.due_in_words(name)
    return files | data


def _data(course: Course, form: Assignment, names: Iterable[str]) -> dict[str, bytes]:
    contents = {name: form.files[f"data/{name}"] for name in names}
    return {f"data/{public_data_path(course, name, content)}": content for name, content in contents.items()}


def _of_each_form(
    course: Course, forms: list[Assignment], make: Callable[[Assignment], dict[str, bytes]]
) -> dict[str, bytes]:
    """What `make` gives for each form, by its path in the public folder."""
    name = forms[0].name
    files: dict[str, bytes] = {}
    for form in forms:
        files |= in_form_folder(form.form, make(form)) if _has_forms(course, name) else make(form)
    return _under(name, files)


def _has_forms(course: Course, name: str) -> bool:
    return course.settings.of(name).forms != 1


def _record_forms(
    course: Course, name: str, entry: PublishedAssignment, students: list[Recipient], *, was_out_before: bool
) -> list[str]:
    """Note who was sent to which form, and write the staff's table. It lists the class, so it stays in the course."""
    record_given(course, name, students, was_out_before=was_out_before)
    own, path = course.settings.course, course.root / f"{name}-forms.csv"
    columns = {"file": {form: entry.files_of(form).notebooks for form in entry.forms}}
    if own.public_repository:
        columns["link"] = {
            form: [colab_address(own, each) for each in paths] for form, paths in columns["file"].items()
        }
    write_output(course, path, staff_table(students, columns), ",".join(HEADINGS).encode())
    return [
        *notes_on_moves(name, students),
        *notes_on_lookup(name, students),
        f"{name} has {quantity(len(entry.forms), 'form')}, for a class list of {quantity(len(students), 'student')}. "
        f"{path.name}, in the course's folder, lists each student's for the LMS.",
    ]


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
    """Warn of published solutions that should no longer be out, or that are for an earlier release.

    Refuse the folder if they are for an open assignment that has yet to go out, as last term's are.
    """
    if name in course.assignments():
        with Gradebook(course) as gradebook:
            try:
                grades = class_grades(gradebook, name)
                require_closed(course, grades, despite_late_work=folder.entries[name].despite_late_work)
            except PsetkitError:
                command = f"`psetkit publish DIR {name} --withdraw --solutions`"
                if not has_gone_out(course, name):
                    raise PsetkitError(
                        f"Nothing was published: {folder.root} holds solutions to {name}, which can still earn points. "
                        f"Give a new term a new folder. Or take them back with {command}, "
                        "though what was pushed to a git host stays in its history."
                    ) from None
                warning = f"THE SOLUTIONS TO {name} ARE STILL PUBLISHED, though work can earn points."
                return [f"{warning} Take them back with {command}."]
    entry = folder.entries[name]
    changed = any(path in files and folder.would_change(path, files[path]) for path in entry.release)
    changed |= not all(entry.files_of(form).solutions for form in entry.forms)
    return (
        [f"The published solutions to {name} are for an earlier release. --solutions renews them."] if changed else []
    )


def _write(course: Course, folder: PublicFolder, files: dict[str, bytes]) -> list[str]:
    """Write the files and a new index, with the assignments in the order of the settings. Returns notes."""
    order = {name: place for place, name in enumerate(course.settings.assignments)}
    entries = dict(sorted(folder.entries.items(), key=lambda item: (order.get(item[0], len(order)), item[0])))
    return folder.update(files, index_files(course.settings.course, entries) | {".gitattributes": _GIT_ATTRIBUTES})


def _under(assignment: str, files: dict[str, bytes]) -> dict[str, bytes]:
    return {f"{assignment}/{name}": content for name, content in files.items()}
