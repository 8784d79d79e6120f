"""What every route needs to know about the request that it serves."""

from flask import abort, current_app, session

from psetkit.course.gradebook import Question
from psetkit.web.marking.desk import Desk
from psetkit.web.marking.work import Work


def desk() -> Desk:
    found: Desk = current_app.extensions["desk"]
    return found


def who() -> str:
    return str(session["who"])


def named() -> bool:
    return bool(session.get("named"))


def question_at(cell_id: str) -> Question:
    return desk().questions().get(cell_id) or abort(404, "There is no such question.")


def work_at(submission: str) -> Work:
    return desk().work(submission, named=named())
