"""The step that lets stock `nbgrader autograde`, and the formgrader's button, grade a psetkit course."""

from typing import Any

import nbformat
from nbgrader.preprocessors import NbGraderPreprocessor

from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.sandbox.start import Confinement, course_runner
from psetkit.workflows.batch import grade_class


class GradeWithPsetkit(NbGraderPreprocessor):  # type: ignore[misc]
    def preprocess(self, nb: Any, resources: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        assignment, student, notebook = (resources["nbgrader"][key] for key in ("assignment", "student", "notebook"))
        course = Course.open()  # nbgrader grades from within the course's root.
        problems: list[str | None] = []
        with course_runner(course, [assignment], confinement=Confinement.IF_POSSIBLE) as runner:
            for note in grade_class(course, assignment, [student], runner, lambda done: problems.append(done.problem)):
                self.log.warning("%s", note)
        if problems[0]:
            raise PsetkitError(f"{student} was not graded: {problems[0]}.")
        return nbformat.read(course.folder("autograded", assignment, student) / f"{notebook}.ipynb", 4), resources
