"""What every route needs to know about the request that it serves."""

from flask import abort, current_app, session

from psetkit.records.questions import Question
from psetkit.web.marking.session import MarkingSession
from psetkit.web.marking.work import StudentWork


def marking() -> MarkingSession:
    found: MarkingSession = current_app.extensions["marking"]
    return found


def who() -> str:
    return str(session["who"])


def named() -> bool:
    return bool(session.get("named"))


def question_at(question_id: str) -> Question:
    return marking().questions.get(question_id) or abort(404, "There is no such question.")


def work_at(submission: str) -> StudentWork:
    return marking().work(submission, named=named())
