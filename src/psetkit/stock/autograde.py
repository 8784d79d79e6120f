"""The step that lets stock `nbgrader autograde`, and the formgrader's button, grade a psetkit course."""

from typing import Any

import nbformat
from nbconvert.exporters import NotebookExporter
from nbformat import NotebookNode
from nbgrader.converters import NbGraderException
from nbgrader.preprocessors import NbGraderPreprocessor
from traitlets import Bool

from psetkit.errors import PsetkitError
from psetkit.notebooks.preprocessors import Resources, course_of
from psetkit.records.gradebook import Gradebook
from psetkit.records.ledger import read_ledger
from psetkit.sandbox.backend import CannotConfine
from psetkit.sandbox.start import Confinement, course_runner
from psetkit.workflows.class_grading.batch import grade_class


class GradeWithPsetkit(NbGraderPreprocessor):  # type: ignore[misc]
    unconfined = Bool(False, help="No sandbox: students' code gets all of your rights, and can read the answers.").tag(
        config=True
    )

    @property
    def confinement(self) -> Confinement:
        return Confinement.NONE if self.unconfined else Confinement.REQUIRED

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        assignment, student, notebook = (resources["nbgrader"][key] for key in ("assignment", "student", "notebook"))
        course = course_of(self.config, resources)
        if self.unconfined:
            self.log.warning("Running the code of %s unconfined, with all of your rights.", student)
        with (
            course_runner(course, [assignment], confinement=self.confinement) as runner,
            Gradebook(course) as gradebook,
        ):
            grade_class(gradebook, assignment, [student], runner, lambda done, total: None)
            with gradebook.reading() as connection:
                result = read_ledger(connection, assignment, students=[student]).results[student][-1]
        if result.problem:
            raise PsetkitError(f"{student} was not graded: {result.problem}.")
        for doubt in result.doubts:
            self.log.warning("%s Run `psetkit status %s`.", doubt.text, assignment)
        return nbformat.read(course.folder("autograded", assignment, student) / f"{notebook}.ipynb", 4), resources


class CheckedExporter(NotebookExporter):
    """Stops `nbgrader autograde` before it changes anything, if students' code cannot be run.

    nbgrader makes its exporter once, before the first student. Its `pre_convert_hook` is late, and cannot refuse.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)  # type: ignore[no-untyped-call]
        try:
            with course_runner(course_of(self.config, {}), [], confinement=GradeWithPsetkit(parent=self).confinement):
                pass
        except PsetkitError as error:
            message = str(error)
            if isinstance(error, CannotConfine):
                message += " So does `nbgrader autograde --GradeWithPsetkit.unconfined=True`."
            self.log.error("%s", message)
            raise NbGraderException(message) from None
