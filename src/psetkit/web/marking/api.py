"""The requests that the marking page's script makes."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

from flask import Blueprint, render_template, request
from pydantic import BaseModel

from psetkit.course.marks import Answer
from psetkit.web.marking import changes
from psetkit.web.marking.desk import Desk
from psetkit.web.marking.queue import progress
from psetkit.web.marking.showing import shown
from psetkit.web.marking.web import desk, named, question_at, who, work_at

api = Blueprint("api", __name__, url_prefix="/api/<cell_id>")
_background = ThreadPoolExecutor(1)


class Move(BaseModel):
    move: Literal["next", "after", "before", "group", "only"] = "only"
    ids: list[str] = []


@api.post("/open")
def open_answer(cell_id: str) -> dict[str, Any]:
    move, pile = Move.model_validate_json(request.data), desk().pile(question_at(cell_id))
    group, following = desk().choose(pile, who(), move.move, move.ids)
    state = desk().state(pile, group, who())
    if group:
        answer, work = group[0], work_at(group[0].submission)
        state["html"] = render_template(
            "answer.html",
            answer=answer,
            work=work,
            count=len(group),
            shown=shown(desk().settings[pile.question], answer, work),
            flags=[flag for flag in desk().flags(answer.student) if not flag.dismissed],
            remarks=desk().remarks(answer),
        )
    if following and move.move == "next":
        _background.submit(_prepare, desk(), following[0], named())
    return state


def _prepare(desk: Desk, answer: Answer, named: bool) -> None:
    """Fill the renderer's caches while the marker reads the answer before."""
    shown(desk.settings[answer.score.question], answer, desk.work(answer.submission, named=named))


@api.post("/mark")
def save_mark(cell_id: str) -> dict[str, Any]:
    question = question_at(cell_id)
    saved = changes.save_mark(desk().gradebook, question, who(), changes.MarkRequest.model_validate_json(request.data))
    return desk().state(desk().pile(question), saved, who())


@api.post("/item")
def save_item(cell_id: str) -> dict[str, Any]:
    item = changes.ItemRequest.model_validate_json(request.data)
    return {"followed": changes.save_item(desk().gradebook, question_at(cell_id), who(), item)}


@api.post("/undo")
def undo(cell_id: str) -> dict[str, Any]:
    message, ids = changes.undo(desk().gradebook, question_at(cell_id), who())
    return {"message": message, "ids": ids}


@api.post("/stay")
def stay(cell_id: str) -> dict[str, Any]:
    ids = Move.model_validate_json(request.data).ids
    desk().presence.note(who(), ids)
    return {
        "progress": progress(desk().pile(question_at(cell_id)).answers),
        "others": desk().presence.others(who(), ids),
    }
