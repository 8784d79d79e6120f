"""Remember what each student's result was made from, and what grading left, so that a regrade can pass over them.

No result is kept here. A student is passed over only if all that went in, and all that came out, is as it was.
"""

import time
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from psetkit.course.folder import Course, write_atomically
from psetkit.grading.plain_failures import PlainOutcomes
from psetkit.sandbox.backend import Backend
from psetkit.workflows.class_grading.grading_inputs import changed_since, imported_files, shared_inputs, state_of

_IMPORTED_AT = time.time_ns()


class GradedStudent(BaseModel):
    """Digests of what one student's grading read and wrote, and their part in the class's second pass."""

    work: str
    autograded: str
    stored: str = ""
    """Of their results in the gradebook."""
    plain_outcomes: PlainOutcomes
    compared: frozenset[str]
    """The paths of the plain tests at which their values were looked up."""


class _Digests(BaseModel):
    inputs: str
    code_files: frozenset[str] = frozenset()
    code: str = state_of([])
    """The state of the `code_files`."""
    questions: str = ""
    withheld: list[str] = []
    students: dict[str, GradedStudent] = {}


class LastGrading:
    """What is remembered of an assignment. It is empty if anything that the whole class shares has changed."""

    def __init__(self, course: Course, assignment: str, backend: Backend, *, forget: bool) -> None:
        self._course, self._assignment, self._backend = course, assignment, backend
        # Among the stored runs, so that it goes when they do.
        self._path = course.private("runs") / "graded" / f"{assignment}.json"
        self._record = _Digests(inputs=shared_inputs(course, assignment, backend))
        if forget:
            self._path.unlink(missing_ok=True)
        with suppress(FileNotFoundError, ValidationError):
            stored = _Digests.model_validate_json(self._path.read_bytes())
            if stored.inputs == self._record.inputs and stored.code == state_of(stored.code_files):
                self._record = stored
        self.questions = self._record.questions
        """The digest of the gradebook's questions, once they had followed the masters."""
        self.withheld = self._record.withheld
        self.students = self._record.students

    def save(self) -> None:
        """Remember this grading, unless the course or the code has changed since this process read it."""
        code_files = self._record.code_files | imported_files()
        code = state_of(code_files)
        if changed_since(_IMPORTED_AT, code_files):
            return
        if shared_inputs(self._course, self._assignment, self._backend) != self._record.inputs:
            return
        record = _Digests(
            inputs=self._record.inputs,
            code_files=code_files,
            code=code,
            questions=self.questions,
            withheld=self.withheld,
            students=self.students,
        )
        write_atomically(self._path, record.model_dump_json().encode())
