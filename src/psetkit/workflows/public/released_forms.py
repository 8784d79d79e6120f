"""An assignment's forms as they were last released, for the commands that hand them out."""

from pathlib import Path

from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.notebooks.loading import load_assignment, sharing_files
from psetkit.notebooks.masters import Assignment
from psetkit.notebooks.parameters.draws import form_label, recorded_draws, wanted_label
from psetkit.records.class_forms import wanted_count
from psetkit.workflows.authoring.releasing import forms_folder, in_form_folder, notebook_files, release_files

_ADVICE = "Run `psetkit release {}` first."


def load_forms(course: Course, name: str) -> list[Assignment]:
    """Today's masters with the released numbers of each form that the settings ask for, in order."""
    first, label = load_assignment(course, name, guarded=True), wanted_label(course, name)
    if first.numbers and first.numbers.draw.label != label:
        raise PsetkitError(f"The settings give {name} other numbers than its release has. {_ADVICE.format(name)}")
    wanted, recorded = wanted_count(course, name), recorded_draws(course, name)
    draws = [recorded[each] for form in range(2, wanted + 1) if (each := form_label(label, form)) in recorded]
    if len(draws) + 1 < wanted:
        raise PsetkitError(f"{name} needs {wanted} forms, and its release has {len(draws) + 1}. {_ADVICE.format(name)}")
    return [first, *(sharing_files(load_assignment(course, name, guarded=True, draw=draw), first) for draw in draws)]


def require_released(course: Course, forms: list[Assignment]) -> None:
    """Refuse a release that is not what the masters and the settings now give."""
    first, *others = forms
    _require_files(first.name, course.folder("release", first.name), release_files(course, first))
    for form in others:
        _require_files(first.name, forms_folder(course, first.name), in_form_folder(form.form, notebook_files(form)))


def _require_files(name: str, folder: Path, files: dict[str, bytes]) -> None:
    for file, content in files.items():
        path = folder / file
        if not path.is_file() or path.read_bytes() != content:
            fault = "is not what its master and settings now give" if path.exists() else "is missing"
            raise PsetkitError(f"The release of {name} {fault} ({file}). {_ADVICE.format(name)}")
