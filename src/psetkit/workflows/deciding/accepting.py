"""Take a student's wrong answer in full, so that a remedy can accept it from everyone."""

from psetkit.course.folder import Course
from psetkit.course.submissions import digest_of, submitted_files
from psetkit.errors import PsetkitError
from psetkit.grading.acceptance import evidence_behind, key_digest
from psetkit.grading.grader import Grader
from psetkit.notebooks.loading import load_assignment
from psetkit.records.decisions import Remedy, RemedyKind
from psetkit.records.ledger import Ledger
from psetkit.records.questions import Question
from psetkit.sandbox.start import Confinement, course_runner
from psetkit.workflows.class_grading.student_grading import accepted_answers, grade_with_decisions


def answers_to_accept(
    course: Course, ledger: Ledger, question: Question, student: str, part: int | None, *, unconfined: bool
) -> list[Remedy]:
    """A student's wrong answers to a question, or to one part of it, counted from 1."""
    assignment = ledger.assignment
    if not (graded := ledger.result(student)):
        raise PsetkitError(f"{student} has no graded submission of {assignment}.")
    course.require_submitted(assignment, [student])
    files = submitted_files(course, assignment, student)
    if graded.digest not in ("", digest_of(files)):
        raise PsetkitError(
            f"{student}'s work has changed since it was graded. Run `psetkit grade {assignment}`, "
            "and look at their answer again before you accept it."
        )
    confinement = Confinement.NONE if unconfined else Confinement.REQUIRED
    with course_runner(course, [assignment], confinement=confinement) as runner:
        grader = Grader(course, load_assignment(course, assignment), runner)
        grader.accepted = accepted_answers(ledger)
        judged_by = [each.form for path, each in graded.answers.items() if path == question.path and each.form]
        _, notebooks = grade_with_decisions(grader, ledger, student, files, digest_of(files), judged_by)
    remedies = [
        Remedy(
            question.id,
            RemedyKind.ACCEPT,
            number,
            verdict.label,
            verdict.given,
            evidence_behind(verdict.label, question.name, judged.execution),
            judged.master.version,
            verdict.miss.key if verdict.miss else "",
            judged.form or 1,
            key_digest(verdict.label, test, judged.reference.key),
        )
        for judged in notebooks
        if judged.master.name == question.notebook and judged.reference
        for test in judged.master.questions
        if test.name == question.name
        for number, verdict in enumerate(judged.verdicts.get(question.name, ()), start=1)
        if verdict.can_be_accepted and part in (None, number)
    ]
    if not remedies:
        raise PsetkitError(
            f"{student} gave no wrong value, formula or choice there that others could share. "
            "Override the score in `psetkit mark`, or correct the master."
        )
    return remedies
