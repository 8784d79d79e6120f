"""The requests that the marking page's script makes."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

from flask import Blueprint, render_template, request
from pydantic import BaseModel

from psetkit.web.marking.answer_view import answer_view
from psetkit.web.marking.context import marking, question_at, who, work_at
from psetkit.web.marking.queue import progress
from psetkit.web.marking.session import remarks_on
from psetkit.workflows.marking import ItemRequest, MarkRequest

api = Blueprint("api", __name__, url_prefix="/api/<question_id>")
_background = ThreadPoolExecutor(1)


class Move(BaseModel):
    move: Literal["next", "after", "before", "group", "only"] = "only"
    ids: list[str] = []


@api.post("/open")
def open_answer(question_id: str) -> dict[str, Any]:
    move, scores = Move.model_validate_json(request.data), marking().of(question_at(question_id)).scores()
    group, following = marking().choose(scores, who(), move.move, move.ids)
    state, view = marking().state(scores, group, who()), marking().views[question_id]
    if group:
        score, work = group[0], work_at(marking().id_of(group[0].student))
        problem = scores.ledger.results[score.student][-1].problem
        state["html"] = render_template(
            "answer.html",
            score=score,
            problem=problem,
            work=work,
            count=len(group),
            shown=answer_view(view, score, work, has_problem=bool(problem)),
            remarks=[each for each in remarks_on(score.student, scores.ledger) if not each.settlement],
        )
    if following and move.move == "next":
        # Fill the renderer's caches while the marker reads the answer before.
        _background.submit(answer_view, view, following[0], work_at(marking().id_of(following[0].student)))
    return state


@api.post("/mark")
def save_mark(question_id: str) -> dict[str, Any]:
    marks, mark = marking().of(question_at(question_id)), MarkRequest.model_validate_json(request.data)
    mark.versions = {marking().student_at(submission).id: seen for submission, seen in mark.versions.items()}
    marks.save_mark(who(), mark)
    scores = marks.scores()
    return marking().state(scores, [scores.by_student[student] for student in mark.versions], who())


@api.post("/item")
def save_item(question_id: str) -> dict[str, Any]:
    item = ItemRequest.model_validate_json(request.data)
    return {"followed": marking().of(question_at(question_id)).save_item(who(), item)}


@api.post("/undo")
def undo(question_id: str) -> dict[str, Any]:
    message, students = marking().of(question_at(question_id)).undo(who())
    return {"message": message, "ids": [marking().id_of(student) for student in students]}


@api.post("/stay")
def stay(question_id: str) -> dict[str, Any]:
    keys = [(question_id, submission) for submission in Move.model_validate_json(request.data).ids]
    marking().presence.note(who(), keys)
    scores = marking().of(question_at(question_id)).scores()
    return {"progress": progress(list(scores.by_student.values())), "others": marking().presence.others(who(), keys)}
