"""Grade a whole class: every core busy, and results stored as they come."""

import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from functools import partial

from psetkit.course.data import master_digest
from psetkit.course.submissions import Refused, digest_of, submitted_files
from psetkit.errors import PsetkitError
from psetkit.grading.acceptance import AcceptedAnswer
from psetkit.grading.cells import by_ids
from psetkit.grading.graded_notebook import graded_notebook
from psetkit.grading.grader import Grader, Judged
from psetkit.grading.plain_answers import PlainFailures, with_plain_answers
from psetkit.grading.result import Answer, Result
from psetkit.lms.contents import Contents
from psetkit.notebooks.loading import load_assignment
from psetkit.records import policy
from psetkit.records.attempt_files import AttemptFiles
from psetkit.records.attempts import Attempt, Attempts
from psetkit.records.book import changing
from psetkit.records.circumstances import TOO_LARGE
from psetkit.records.decisions import NotebookChoice, Repair
from psetkit.records.gradebook import Gradebook
from psetkit.records.ledger import Ledger, read_ledger
from psetkit.records.marks import tie_loose_marks
from psetkit.records.remedies import remedied
from psetkit.records.results import write_results
from psetkit.sandbox.backend import CannotConfine
from psetkit.sandbox.runner import Runner
from psetkit.workflows.collecting import laid_out
from psetkit.workflows.following_masters import Leftovers, follow_masters

STORE_EVERY_SECONDS = 1.0
PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg")


def grade_class(
    gradebook: Gradebook, name: str, students: Sequence[str], runner: Runner, on_progress: Callable[[int, int], None]
) -> tuple[list[str], Leftovers, list[str]]:
    """Grade and store the work of these students and their teammates. Returns who that was, and what was set aside."""
    course = gradebook.course
    with course.lock(name):
        digest = master_digest(course, name)
        grader = Grader(course, load_assignment(course, name), runner)
        leftovers = follow_masters(gradebook, grader.assignment)
        batch = _Batch(gradebook, grader, digest)
        teammates = {member for student in students for member in batch.ledger.teams.get(student, ())}
        students = sorted({*students, *teammates.intersection(course.students_who_submitted(name))})
        # One thread more than there are sandboxes, so that none waits while a result is judged.
        pool = ThreadPoolExecutor(runner.jobs + 1)
        try:
            pending = {pool.submit(batch.grade, student) for student in students}
            done, stored_at = [], time.monotonic()
            failures = PlainFailures()
            for future in as_completed(pending):
                pending.remove(future)
                done += future.result()
                failures.add(*done[-1])
                on_progress(len(students) - len(pending), len(students))
                if not pending or time.monotonic() - stored_at > STORE_EVERY_SECONDS:
                    batch.store(done)
                    done, stored_at = [], time.monotonic()
            if to_compare := failures.to_compare():
                batch.store([each for own in pool.map(batch.grade, to_compare, to_compare.values()) for each in own])
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    return students, leftovers, grader.withheld


def accepted_answers(ledger: Ledger) -> dict[str, list[AcceptedAnswer]]:
    """By the question's path."""
    return {
        question.path: [
            AcceptedAnswer(each.part, each.label, each.given, each.evidence, each.release, each.key)
            for each in ledger.acceptances
            if each.question_id == question.id
        ]
        for question in ledger.questions
    }


def grade_with_decisions(
    grader: Grader, ledger: Ledger, student: str, files: dict[str, bytes], digest: str
) -> tuple[Result, list[Judged]]:
    """Grade an attempt with the repairs and the choices of notebook that staff have recorded."""
    repairs = ledger.decided(Repair, student, digest)
    chosen = [each.file for each in ledger.decided(NotebookChoice, student, digest)]
    result, judged = grader.grade(files, [(each.old, each.new) for each in repairs], chosen)
    result.fixes += [f"A TA replaced `{each.old}` with `{each.new}`: {each.note}" for each in repairs]
    if ledger.decided(Repair, student) and not repairs:
        result.notes.append("A TA repaired another attempt. The repair and its deduction do not apply to this one.")
    settled = policy.settled_texts(student, ledger, digest)

    def as_settled(text: str) -> str:
        """What was settled while cells were called by their ids stays settled."""
        earlier = by_ids(text, (cell for each in judged for cell in each.reconciled.cells)) if settled else text
        return earlier if earlier in settled else text

    result.doubts = [replace(doubt, text=as_settled(doubt.text)) for doubt in result.doubts]
    result.notes = list(map(as_settled, result.notes))
    return result, judged


class _Batch:
    def __init__(self, gradebook: Gradebook, grader: Grader, digest: str) -> None:
        self._gradebook, self._grader, self._master_digest = gradebook, grader, digest
        self._course, self._name = gradebook.course, grader.assignment.name
        with gradebook.reading() as connection:
            self.ledger = read_ledger(connection, self._name, students=())
            self._attempts = Attempts(connection, self._name)
        grader.accepted = accepted_answers(self.ledger)
        self._remedies = {each.path: self.ledger.remedies(each) for each in self.ledger.questions}
        self._store = AttemptFiles(self._course, self._name)

    def grade(self, student: str, to_compare: Collection[str] = ()) -> list[tuple[str, Result]]:
        """The results of any attempts that may count, ending with the one that is in place.

        `to_compare` holds the paths of plain tests for which the student's values are wanted.
        """
        results = []
        rivals, chosen = self._attempts.rivals(student), self._attempts.chosen(student)
        if self._course.settings.compares_attempts(self._name):
            rivals = [each for each in self._attempts.of(student) if each is not chosen and not each.stray]
        for rival in rivals:
            results.append(self._result(student, partial(self._files_of, rival))[0])
            rival.digest = results[-1].digest
        result, files, judged = self._result(student, partial(submitted_files, self._course, self._name, student))
        for each in judged if to_compare else ():
            if each.reference:
                result.answers |= with_plain_answers(result.answers, to_compare, each.execution, each.reference)
        if not result.problem:
            # The files that lay beside the notebook go along with it, since its Markdown may show them.
            supplied = self._grader.assignment.files
            beside = {path: content for path, content in files.items() if ".ipynb" not in path}
            beside |= {path: supplied[path] for path in supplied if path.lower().endswith(PICTURES)}
            beside |= {f"{each.master.name}.ipynb": self._notebook(each) for each in judged}
            self._course.replace_files(self._course.folder("autograded", self._name, student), beside)
        return [(student, each) for each in (*results, result)]

    def store(self, results: list[tuple[str, Result]]) -> None:
        """In one transaction, so that a student's scores are all old or all new."""
        latest = dict(results)
        with changing(self._gradebook, self._name, students=latest) as connection:
            write_results(connection, self._name, self.ledger.questions, results)
            tie_loose_marks(connection, self.ledger.questions, latest)
            if len(results) > len(latest):
                self._attempts.save(connection)

    def _files_of(self, attempt: Attempt) -> dict[str, bytes]:
        return self._course.without_ignored(laid_out(attempt, self._store, Contents(self._course, self._name)))

    def _result(
        self, student: str, read: Callable[[], dict[str, bytes]]
    ) -> tuple[Result, dict[str, bytes], list[Judged]]:
        digest, files = TOO_LARGE, {}
        judged: list[Judged] = []
        try:
            files = read()
            digest = digest_of(files)
            result, judged = grade_with_decisions(self._grader, self.ledger, student, files, digest)
        except CannotConfine:
            raise
        except Exception as error:
            detail = str(error) if isinstance(error, PsetkitError) else f"{type(error).__name__}: {error}"
            # Marks that are made for these files must not pass to the next attempt unseen.
            answers = {question.path: Answer(digest=digest) for question in self.ledger.questions}
            result = Result(
                problem=detail if isinstance(error, Refused) else f"the grader failed ({detail})", answers=answers
            )
        decisions = [each.id for each in policy.edits(student, self.ledger, digest)]
        return replace(result, digest=digest, master_digest=self._master_digest, decisions=decisions), files, judged

    def _notebook(self, judged: Judged) -> bytes:
        master = judged.master
        verdicts = {
            each.name: remedied(judged.verdicts[each.name], each.points, self._remedies[master.path_of(each)])
            for each in master.questions
            if each.name in judged.verdicts
        }
        return graded_notebook(master, judged.execution, verdicts)
