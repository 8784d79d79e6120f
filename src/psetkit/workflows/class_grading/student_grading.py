"""Grade one student: each attempt that may count, with staff's decisions, and their folder in autograded/."""

import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace

from psetkit.checks.verdicts import Outcome
from psetkit.course.data import master_digest
from psetkit.course.folder import Course
from psetkit.course.submissions import Refused
from psetkit.errors import PsetkitError
from psetkit.grading.acceptance import AcceptedAnswer
from psetkit.grading.answers import Judged
from psetkit.grading.cells import by_ids
from psetkit.grading.graded_notebook import graded_notebook
from psetkit.grading.grader import Grader
from psetkit.grading.plain_answers import plain_outcomes, with_plain_answers
from psetkit.grading.plain_failures import PlainOutcomes
from psetkit.grading.result import Answer, Result
from psetkit.notebooks.loading import load_assignment
from psetkit.records import policy
from psetkit.records.decisions import NotebookChoice, Repair
from psetkit.records.ledger import Ledger
from psetkit.records.remedies import remedied
from psetkit.sandbox.backend import CannotConfine
from psetkit.sandbox.protocol import Job
from psetkit.sandbox.results import Run
from psetkit.sandbox.runner import Runner
from psetkit.workflows.class_grading.student_inputs import AttemptContent, StudentInputs

PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg")


@dataclass(frozen=True)
class StudentResults:
    results: list[Result]
    """Those of their rival attempts, and last that of the one in place."""
    plain_outcomes: PlainOutcomes
    is_repeatable: bool
    """False if grading the same again could give something else."""


@dataclass(frozen=True)
class _GradedAttempt:
    result: Result
    notebooks: list[Judged]
    grader_failed: bool
    """On any part of it."""


class StudentGrader:
    def __init__(self, course: Course, assignment: str, runner: Runner) -> None:
        self._course, self._runner = course, _WatchedRunner(runner)
        self._master_digest = master_digest(course, assignment)
        self._grader = Grader(course, load_assignment(course, assignment), self._runner)
        self.assignment, self.withheld = self._grader.assignment, self._grader.withheld

    @property
    def is_repeatable(self) -> bool:
        """False once a run of the author's code could go otherwise. Any student's result may rest on it."""
        return not self._runner.author_was_hindered

    def grade(self, work: StudentInputs, to_compare: Collection[str]) -> StudentResults:
        """`to_compare` holds the paths of plain tests for which the student's values are wanted."""
        self._runner.hindered_threads.discard(threading.get_ident())
        self._grader.accepted = accepted_answers(work.ledger)  # They are the same for every student.
        attempts = [self._grade_attempt(work, content) for content in (*work.rivals, work.in_place)]
        result, judged = attempts[-1].result, attempts[-1].notebooks
        for each in judged if to_compare else ():
            if each.reference:
                result.answers |= with_plain_answers(result.answers, to_compare, each.execution, each.reference)
        if not result.problem:
            self._write_autograded(work, judged)
        was_hindered = threading.get_ident() in self._runner.hindered_threads
        is_repeatable = not was_hindered and not any(each.grader_failed for each in attempts)
        return StudentResults([each.result for each in attempts], plain_outcomes(result), is_repeatable)

    def _grade_attempt(self, work: StudentInputs, content: AttemptContent) -> _GradedAttempt:
        judged: list[Judged] = []
        try:
            if content.error:
                raise content.error
            result, judged = grade_with_decisions(
                self._grader, work.ledger, work.student, content.files, content.digest, work.given_forms
            )
            verdicts = (verdict for answer in result.answers.values() for verdict in answer.verdicts)
            has_failed = any(verdict.outcome is Outcome.GRADER_FAILED for verdict in verdicts)
        except CannotConfine:
            raise
        except Exception as error:
            has_failed = not isinstance(error, Refused)
            detail = str(error) if isinstance(error, PsetkitError) else f"{type(error).__name__}: {error}"
            # Marks that are made for these files must not pass to the next attempt unseen.
            answers = {question.path: Answer(digest=content.digest) for question in work.ledger.questions}
            result = Result(problem=f"the grader failed ({detail})" if has_failed else detail, answers=answers)
        decisions = [each.id for each in policy.edits(work.student, work.ledger, content.digest)]
        result = replace(result, digest=content.digest, master_digest=self._master_digest, decisions=decisions)
        return _GradedAttempt(result, judged, has_failed)

    def _write_autograded(self, work: StudentInputs, judged: list[Judged]) -> None:
        # The files that lay beside the notebook go along with it, since its Markdown may show them.
        assignment = self.assignment
        files = {path: content for path, content in work.in_place.files.items() if ".ipynb" not in path}
        files |= {path: content for path, content in assignment.files.items() if path.lower().endswith(PICTURES)}
        files |= {f"{each.master.name}.ipynb": _notebook(each, work.ledger) for each in judged}
        self._course.replace_files(self._course.folder("autograded", assignment.name, work.student), files)


class _WatchedRunner(Runner):
    """Passes jobs on, and notes those that failed, met a limit or lacked a library: they may go otherwise next time."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self.backend, self.jobs = runner, runner.backend, runner.jobs
        self.author_was_hindered = False
        self.hindered_threads: set[int] = set()
        """Each thread grades one student at a time."""

    def run(self, job: Job, *, of_a_student: bool = False) -> Run:
        was_hindered = True
        try:
            run = self._runner.run(job, of_a_student=of_a_student)
            was_hindered = any(step is None or step.limit or step.unmet_imports for step in run.steps)
            return run
        finally:
            if was_hindered and of_a_student:
                self.hindered_threads.add(threading.get_ident())
            elif was_hindered:
                self.author_was_hindered = True


def accepted_answers(ledger: Ledger) -> dict[str, list[AcceptedAnswer]]:
    """By the question's path."""
    return {
        question.path: [
            AcceptedAnswer(**{field.name: getattr(each, field.name) for field in fields(AcceptedAnswer)})
            for each in ledger.acceptances
            if each.question_id == question.id
        ]
        for question in ledger.questions
    }


def grade_with_decisions(
    grader: Grader, ledger: Ledger, student: str, files: dict[str, bytes], digest: str, given_forms: Sequence[int]
) -> tuple[Result, list[Judged]]:
    """Grade an attempt with the repairs and the choices of notebook that staff have recorded."""
    repairs = ledger.decided(Repair, student, digest)
    chosen = [each.file for each in ledger.decided(NotebookChoice, student, digest)]
    result, judged = grader.grade(files, [(each.old, each.new) for each in repairs], chosen, given_forms)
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


def _notebook(judged: Judged, ledger: Ledger) -> bytes:
    master, remedies = judged.master, {each.path: ledger.remedies(each) for each in ledger.questions}
    verdicts = {
        each.name: remedied(judged.verdicts[each.name], each.points, remedies[master.path_of(each)])
        for each in master.questions
        if each.name in judged.verdicts
    }
    return graded_notebook(master, judged.execution, verdicts)
