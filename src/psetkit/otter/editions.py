"""Every set of numbers that students may hold: each form's, and those of earlier releases."""

from collections.abc import Sequence

from psetkit.course.folder import Course
from psetkit.grading.origins import Origins
from psetkit.grading.reference import Reference
from psetkit.notebooks.loading import load_assignment, sharing_files
from psetkit.notebooks.masters import Assignment
from psetkit.notebooks.parameters.declarations import Declarations
from psetkit.notebooks.releases import all_releases
from psetkit.otter.plan import Index
from psetkit.sandbox.runner import Runner


class Editions:
    """Today's masters with each set of numbers that students may hold. The autograder has a plan for each edition."""

    def __init__(self, course: Course, forms: Sequence[Assignment], runner: Runner) -> None:
        first, declarations = forms[0], Declarations(course, forms[0].name)
        self.assignments = list(forms)
        places = {(each.form, each.numbers.draw.identity): place for place, each in enumerate(forms) if each.numbers}
        self._documents = [
            (master.name, place, master.release) for place, form in enumerate(forms) for master in form.masters
        ]
        for release in all_releases(course, first.name) if first.numbers else ():
            draw = declarations.numbers(release.draw).draw
            if (key := (draw.form, draw.identity)) not in places:
                edition = sharing_files(load_assignment(course, first.name, draw=draw), first)
                if not _is_sound(edition, runner):
                    continue  # Work that started from it goes to a person.
                places[key] = len(self.assignments)
                self.assignments.append(edition)
            self._documents.append((release.notebook, places[key], release.document))

    def index(self, notebook: str) -> Index:
        """What tells the autograder which edition a copy of this notebook started from."""
        documents = ((place, document) for name, place, document in self._documents if name == notebook)
        own = {document["metadata"]["psetkit"]["version"]: (place, document) for place, document in documents}
        return Index(origins=Origins.index(own.values()), versions=sorted(own))


def _is_sound(edition: Assignment, runner: Runner) -> bool:
    """Whether today's solution passes its own checks with these numbers."""
    supplied = runner.backend.supply(edition.files)
    return not any(Reference(master, runner, supplied, must_be_sound=False).faults for master in edition.masters)
