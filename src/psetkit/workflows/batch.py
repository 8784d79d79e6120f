"""Grade a whole class: every core busy, and results stored as they come."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

import sqlalchemy as sql

from psetkit.course.data import master_digest
from psetkit.course.folder import Course
from psetkit.course.gradebook import Gradebook
from psetkit.course.gradebook_sync import sync_assignment
from psetkit.course.remedies import remedies_by_cell
from psetkit.course.repairs import repairs_by_student
from psetkit.course.rubrics import follow_master
from psetkit.course.schema import mark
from psetkit.course.submissions import Refused, digest_of, submitted_at, submitted_files
from psetkit.errors import PsetkitError
from psetkit.grading.grader import Grader
from psetkit.grading.result import Result
from psetkit.grading.storing import Store
from psetkit.notebooks.loading import load_assignment
from psetkit.notebooks.masters import Assignment
from psetkit.sandbox.backend import CannotConfine
from psetkit.sandbox.runner import Runner

STORE_EVERY_SECONDS = 1.0
PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg")


def grade_class(
    course: Course,
    name: str,
    students: Sequence[str],
    runner: Runner,
    on_graded: Callable[[Result], None],
    *,
    accept_lower: bool = False,
) -> list[str]:
    """Grade and store. The result is what the TA should be told of changed questions and published scores."""
    with course.lock(name):
        digest = master_digest(course, name)
        assignment = load_assignment(course, name)
        # One thread more than there are sandboxes, so that none waits while a result is judged.
        pool = ThreadPoolExecutor(runner.jobs + 1)
        try:
            keyed = pool.submit(Grader, course, assignment, runner)
            with Gradebook(course) as gradebook:
                grader = keyed.result()
                notes = sync_assignment(gradebook, assignment)
                notes += _follow_rubrics(gradebook, assignment, accept_lower)
                batch = _Batch(course, gradebook, grader)
                store = Store(gradebook, name, digest, accept_lower=accept_lower)
                pending = {pool.submit(batch.grade, student) for student in students}
                done: list[Result] = []
                stored_at = time.monotonic()
                for future in as_completed(pending):
                    pending.remove(future)
                    done.append(future.result())
                    on_graded(done[-1])
                    if not pending or time.monotonic() - stored_at > STORE_EVERY_SECONDS:
                        store.add(done)
                        done, stored_at = [], time.monotonic()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    return [*notes, *store.report()]


def _follow_rubrics(gradebook: Gradebook, assignment: Assignment, accept_lower: bool) -> list[str]:
    """Marks already made follow a corrected rubric or a question's new points."""
    rubrics = {(master.name, cell.name): cell.rubric for master in assignment.masters for cell in master.questions}
    with gradebook.reading() as connection:
        grade = gradebook["grade"]
        marked = set(
            connection.scalars(sql.select(grade.c.cell_id).join(mark, mark.c.grade_id == grade.c.id).distinct())
        )
        questions = [each for each in gradebook.questions(connection, assignment.name) if each.cell_id in marked]
    return [
        note
        for each in questions
        for note in follow_master(
            gradebook, assignment.name, each, rubrics[each.notebook, each.name], accept_lower=accept_lower
        )
    ]


class _Batch:
    def __init__(self, course: Course, gradebook: Gradebook, grader: Grader) -> None:
        self._course, self._grader, self._name = course, grader, grader.assignment.name
        self._repairs = repairs_by_student(gradebook, self._name)
        with gradebook.reading() as connection:
            remedies = remedies_by_cell(connection)
            questions = gradebook.questions(connection, self._name)
        self._remedies = {(each.notebook, each.name): remedies.get(each.cell_id, []) for each in questions}

    def grade(self, student: str) -> Result:
        result = Result(student)
        try:
            files = submitted_files(self._course, self._name, student)
            result.digest = digest_of(files)
            result.submitted_at = submitted_at(self._course.folder("submitted", self._name, student))
            repairs = [repair for repair in self._repairs.get(student, ()) if repair.digest == result.digest]
            if student in self._repairs and not repairs:
                result.flags.append(
                    "A TA repaired another attempt. The repair and its deduction do not apply to this one."
                )
            result.repairs += [f"A TA replaced `{repair.old}` with `{repair.new}`: {repair.note}" for repair in repairs]
            notebooks = self._grader.grade(files, result, self._remedies, repairs)
        except CannotConfine:
            raise
        except Exception as error:
            detail = str(error) if isinstance(error, PsetkitError) else f"{type(error).__name__}: {error}"
            problem = detail if isinstance(error, Refused) else f"the grader failed ({detail})"
            return Result(student, result.digest, result.submitted_at, problem)
        # The files that lay beside the notebook go along with it, since its Markdown may show them.
        beside = {path: content for path, content in files.items() if ".ipynb" not in path}
        supplied = self._grader.assignment.files
        beside |= {path: supplied[path] for path in supplied if path.lower().endswith(PICTURES)}
        self._course.replace_files(self._course.folder("autograded", self._name, student), beside | notebooks)
        return result
