"""What every route needs to know about the request that it serves."""

from flask import abort, current_app, redirect, request, session
from werkzeug.wrappers import Response

from psetkit.records.questions import Question
from psetkit.web.marking.session import MarkingSession
from psetkit.web.marking.work import SubmittedWork
from psetkit.workflows.deciding.marking import QuestionScores


def marking() -> MarkingSession:
    found: MarkingSession = current_app.extensions["marking"]
    return found


def who() -> str:
    """The name that this marker gave."""
    return str(session["who"])


def named() -> bool:
    """Whether this marker has chosen to see students' names."""
    return bool(session.get("named"))


def question_at(question_id: str) -> Question:
    return marking().questions.get(question_id) or abort(404, "There is no such question.")


def work_at(submission: str) -> SubmittedWork:
    return marking().work(submission, named=named())


def own_students(scores: QuestionScores) -> set[str]:
    """The students in this marker's queue: all, for one who has no share or is helping the others."""
    shares = marking().shares()
    marker = shares.marker_called(who())
    if marker is None or session.get("helping"):
        return set(scores.by_student)
    everyone = scores.by_student.values()
    return {score.student for score in everyone if marking().marker_of(score, scores.ledger, shares) == marker}


def back() -> Response:
    """Return to the page that sent a form."""
    ours = request.referrer and request.referrer.startswith(request.host_url)
    return redirect(request.referrer if ours else "/")
