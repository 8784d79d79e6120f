"""Grade a whole class: only those for whom something has changed, every core busy, and results stored as they come.

The grader and nbgrader take a second to import, so that waits until somebody needs grading.
"""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from psetkit.grading.plain_failures import to_compare
from psetkit.grading.result import Result
from psetkit.records import fingerprints
from psetkit.records.attempts import Attempts, save_digests
from psetkit.records.book import changing, reading
from psetkit.records.forms import given_forms
from psetkit.records.gradebook import Gradebook
from psetkit.records.ledger import read_ledger
from psetkit.records.marks import tie_loose_marks
from psetkit.records.results import write_results
from psetkit.records.stock.stock_copies import outdated_among, tie_to_earlier_work
from psetkit.sandbox.runner import Runner
from psetkit.workflows.authoring.leftovers import Leftovers
from psetkit.workflows.class_grading.grading_inputs import files_below, state_of
from psetkit.workflows.class_grading.last_grading import GradedStudent, LastGrading
from psetkit.workflows.class_grading.student_inputs import InputsReader

if TYPE_CHECKING:
    from psetkit.workflows.class_grading.student_grading import StudentGrader

STORE_EVERY_SECONDS = 1.0


def grade_class(
    gradebook: Gradebook,
    name: str,
    students: Sequence[str],
    runner: Runner,
    on_progress: Callable[[int, int], None],
    *,
    force: bool = False,
) -> tuple[list[str], Leftovers, list[str]]:
    """Grade and store the work of these students and their teammates. Returns who that was, and what was set aside.

    Without `force`, a result stays as it is if grading would only give the same again.
    """
    course = gradebook.course
    with course.lock(name):
        last = LastGrading(course, name, runner.backend, forget=force)
        batch = _Batch(gradebook, name, runner, last)
        teammates = {member for student in students for member in batch.ledger.teams.get(student, ())}
        students = sorted({*students, *teammates.intersection(course.students_who_submitted(name))})
        changed = batch.changed_among(students)
        on_progress(len(students) - len(changed), len(students))
        batch.grade(dict.fromkeys(changed, ()), lambda left: on_progress(len(students) - left, len(students)))
        wanted = to_compare({student: last.students[student].plain_outcomes for student in students})
        paths = {student: wanted.get(student, set()) for student in students}
        batch.grade({student: own for student, own in paths.items() if own != last.students[student].compared})
        batch.remember()
    return students, batch.leftovers, last.withheld


@dataclass(frozen=True)
class _Done:
    """A student who has been graded, and is not yet stored."""

    results: list[Result]
    record: GradedStudent


class _Batch:
    def __init__(self, gradebook: Gradebook, name: str, runner: Runner, last: LastGrading) -> None:
        self._gradebook, self._course, self._name = gradebook, gradebook.course, name
        self._runner, self._last = runner, last
        self._unrepeatable: set[str] = set()
        self._has_loaded_grader = False
        self.leftovers = self._follow_masters()
        with gradebook.reading() as connection:
            self.ledger = read_ledger(connection, name, students=())
            self._attempts = Attempts(connection, name)
            self._reader = InputsReader(self._course, self.ledger, self._attempts, given_forms(connection, name))

    def changed_among(self, students: Sequence[str]) -> list[str]:
        """Those whose work, decisions, stored results or folder in autograded/ are not as grading left them."""
        with self._gradebook.reading() as connection:
            stored = fingerprints.of_results(connection, self._name, self._last.students.keys() & students)
        return [student for student in students if not (student in stored and self._is_same(student, stored[student]))]

    def grade(
        self, students: Mapping[str, Collection[str]], on_left: Callable[[int], None] = lambda left: None
    ) -> None:
        """Grade and store these students, each with the paths of any plain tests at which their values are wanted."""
        if not students:
            return
        grader = self._grader
        # Grading replaces nbgrader's copies, which alone show what was marked.
        with self._gradebook.reading() as connection:
            outdated = outdated_among(connection, self._course, self._name, students)
        if outdated:
            with changing(self._gradebook, self._name, students=outdated) as connection:
                tie_to_earlier_work(connection, self._name, outdated)
        # One thread more than there are sandboxes, so that none waits while a result is judged.
        pool = ThreadPoolExecutor(self._runner.jobs + 1)
        try:
            # Form by form, since few are kept loaded.
            in_order = sorted(students, key=self._reader.given_forms)
            pending = {pool.submit(self._grade_one, grader, each, students[each]): each for each in in_order}
            done, stored_at = {}, time.monotonic()
            for future in as_completed(pending):
                done[pending.pop(future)] = future.result()
                on_left(len(pending))
                if not pending or time.monotonic() - stored_at > STORE_EVERY_SECONDS:
                    self._store(done)
                    done, stored_at = {}, time.monotonic()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def remember(self) -> None:
        """Note for the next run whom it may pass over."""
        if self._has_loaded_grader and self._grader.is_repeatable:
            for student in self._unrepeatable:
                del self._last.students[student]
            self._last.save()

    @cached_property
    def _grader(self) -> "StudentGrader":
        from psetkit.workflows.class_grading.student_grading import StudentGrader

        loaded = StudentGrader(self._course, self._name, self._runner)
        self._last.withheld, self._has_loaded_grader = loaded.withheld, True
        return loaded

    def _follow_masters(self) -> Leftovers:
        with reading(self._gradebook, self._name) as connection:
            if fingerprints.of_questions(connection) == self._last.questions:
                return Leftovers()
        from psetkit.workflows.authoring.following_masters import follow_masters

        leftovers = follow_masters(self._gradebook, self._grader.assignment)
        with self._gradebook.reading() as connection:
            self._last.questions = fingerprints.of_questions(connection)
        return leftovers

    def _is_same(self, student: str, stored: str) -> bool:
        last, work = self._last.students[student], self._reader.read(student)
        knows_rivals = [each.digest for each in self._reader.rivals(student)] == [each.digest for each in work.rivals]
        now = (work.digest, self._autograded(student), stored)
        return knows_rivals and now == (last.work, last.autograded, last.stored)

    def _autograded(self, student: str) -> str:
        return state_of(files_below(self._course.folder("autograded", self._name, student)))

    def _grade_one(self, grader: "StudentGrader", student: str, paths: Collection[str]) -> _Done:
        work = self._reader.read(student)
        graded = grader.grade(work, paths)
        for rival, content in zip(self._reader.rivals(student), work.rivals, strict=True):
            rival.digest = content.digest
        if not graded.is_repeatable:
            self._unrepeatable.add(student)
        record = GradedStudent(
            work=work.digest,
            autograded=self._autograded(student),
            plain_outcomes=graded.plain_outcomes,
            compared=frozenset(paths),
        )
        return _Done(graded.results, record)

    def _store(self, done: dict[str, _Done]) -> None:
        """In one transaction, so that a student's scores are all old or all new."""
        results = [(student, result) for student, own in done.items() for result in own.results]
        with changing(self._gradebook, self._name, students=done) as connection:
            write_results(connection, self._name, self.ledger.questions, results)
            tie_loose_marks(connection, self.ledger.questions, dict(results))
            save_digests(connection, [rival for student in done for rival in self._reader.rivals(student)])
        with self._gradebook.reading() as connection:
            for student, stored in fingerprints.of_results(connection, self._name, done).items():
                self._last.students[student] = done[student].record.model_copy(update={"stored": stored})
