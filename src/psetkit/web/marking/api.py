"""The requests that the marking page's script makes."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import wraps

from flask import Blueprint, Response, get_template_attribute, jsonify, render_template, request

from psetkit.web.marking.answer_view import answer_view
from psetkit.web.marking.context import marking, own_students, question_at, who, work_at
from psetkit.web.marking.panel import panel_state
from psetkit.web.marking.precedent import Precedent, precedent_for
from psetkit.web.marking.queue import Move, own_progress
from psetkit.web.marking.session import remarks_on
from psetkit.workflows.deciding.marking import (
    Comment,
    CommentRequest,
    ItemRequest,
    Marking,
    MarkRequest,
    Request,
    Versions,
)

api = Blueprint("api", __name__, url_prefix="/api/<question_id>")
_background = ThreadPoolExecutor(1)

State = dict[str, object]
"""A reply, which static/view.js holds and the page is drawn from."""


class Place(Request):
    """A request that says where the marker is."""

    ids: tuple[str, ...] = ()
    """The submissions whose answers the page has open."""


class MoveRequest(Place):
    move: Move = "only"
    finish: Versions | None = None
    """The answers that the marker is leaving, to make their marks final."""


class FinishRequest(Request):
    versions: Versions


class UndoRequest(Place):
    change: str | None = None


class ItemAndPlace(ItemRequest, Place):
    """A change to the rubric, with the answers whose panel is to be drawn again."""


class PreviewRequest(Place):
    text: Comment


def _in_turn(route: Callable[[Marking], State]) -> Callable[[str], Response]:
    """Make a route one that is carried out once and in order, if the page numbers its requests."""

    @wraps(route)
    def numbered(question_id: str) -> Response:
        def carry_out() -> Response:
            return jsonify(route(marking().of(question_at(question_id))))

        page, number = request.args.get("page"), request.args.get("number", 0, type=int)
        return marking().replies.once(page, number, carry_out) if page else carry_out()

    return numbered


@api.post("/open")
@_in_turn
def open_answer(marks: Marking) -> State:
    """Move to another answer, after making final the marks of those that are left."""
    move = MoveRequest.model_validate_json(request.data)
    if move.finish:
        marks.finish(who(), _by_student(move.finish))
    return _opened(marks, move.move, move.ids)


@api.post("/mark")
@_in_turn
def save_mark(marks: Marking) -> State:
    mark = MarkRequest.model_validate_json(request.data)
    mark.versions = _by_student(mark.versions)
    return _saved(marks, marks.save_mark(who(), mark))


@api.post("/comment")
@_in_turn
def save_comment(marks: Marking) -> State:
    comment = CommentRequest.model_validate_json(request.data)
    comment.versions = _by_student(comment.versions)
    return _saved(marks, marks.save_comment(who(), comment))


@api.post("/finish")
@_in_turn
def finish(marks: Marking) -> State:
    """Make marks final without leaving their answers."""
    versions = _by_student(FinishRequest.model_validate_json(request.data).versions)
    return _saved(marks, marks.finish(who(), versions))


@api.post("/item")
@_in_turn
def save_item(marks: Marking) -> State:
    item = ItemAndPlace.model_validate_json(request.data)
    saved = marks.save_item(who(), item)
    return _panel(marks, [marking().student_at(each).id for each in item.ids]) | saved._asdict()


@api.post("/undo")
@_in_turn
def undo(marks: Marking) -> State:
    wanted = UndoRequest.model_validate_json(request.data or "{}")
    undone = marks.undo(who(), wanted.change)
    ids = [marking().id_of(student) for student in undone.students] or wanted.ids
    outcome = {"message": undone.message, "refused": undone.refused, "undid_mark": bool(undone.students)}
    return _opened(marks, "only", ids) | outcome


@api.post("/stay")
def stay(question_id: str) -> State:
    """Note that the marker still has these answers open, and give the progress and who else has."""
    keys = [(question_id, submission) for submission in Place.model_validate_json(request.data).ids]
    marking().presence.note(who(), keys)
    scores = marking().of(question_at(question_id)).scores()
    progress = own_progress(scores.by_student.values(), own_students(scores))
    return {"progress": progress, "others": marking().presence.others(who(), keys)}


@api.post("/preview")
def preview(question_id: str) -> State:
    """Give a marker's words as the student will read them."""
    wanted, question = PreviewRequest.model_validate_json(request.data), question_at(question_id)
    score = marking().score_at(question, wanted.ids[0]) if wanted.ids else None
    return {"html": marking().previewer.html(wanted.text, question, score.answer.other_numbers if score else "")}


def _opened(marks: Marking, move: Move, ids: Sequence[str]) -> State:
    """Make a move, and give the panel and the HTML of the answer that it leads to."""
    scores = marks.scores()
    own = own_students(scores)
    group, following = marking().choose(scores, who(), move, ids, own)
    state, view = panel_state(marking(), scores, group, who(), own), marking().views[marks.question.id]
    if group:
        score, work = group[0], work_at(marking().id_of(group[0].student))
        problem = scores.ledger.results[score.student][-1].problem
        precedent = precedent_for(marking(), scores, score, work)
        state["precedent"] = precedent and _offer(precedent)
        state["html"] = render_template(
            "answer.html",
            score=score,
            problem=problem,
            work=work,
            precedent=precedent,
            count=len(group),
            forms=sorted({each.answer.form for each in group} - {0}),
            own_view=marking().own_view(score),
            shown=answer_view(view, score, work, has_problem=bool(problem)),
            remarks=[each for each in remarks_on(score.student, scores.ledger) if not each.settlement],
        )
    if following and move == "next":
        # Fill the renderer's caches while the marker reads the answer before.
        _background.submit(answer_view, view, following[0], work_at(marking().id_of(following[0].student)))
        _background.submit(marking().own_view, following[0])
    return state


def _offer(precedent: Precedent) -> State:
    """The mark that the page offers to copy.

    It stays as the marker is shown it, whatever becomes of that mark meanwhile.
    """
    return {
        "html": str(get_template_attribute("precedent.html", "offer")(precedent)),
        "mark": vars(precedent.score.mark),
        "ticked": [item.id for item in precedent.ticked],
        "is_identical": precedent.is_identical,
    }


def _saved(marks: Marking, versions: dict[str, str]) -> State:
    """The panel after a change, with the versions that the change left.

    If a colleague's change has come since, the next is refused.
    """
    return _panel(marks, list(versions)) | {"versions": {marking().id_of(each): versions[each] for each in versions}}


def _panel(marks: Marking, students: list[str]) -> State:
    scores = marks.scores()
    group = [scores.by_student[student] for student in students if student in scores.by_student]
    return panel_state(marking(), scores, group, who(), own_students(scores))


def _by_student(versions: dict[str, str]) -> dict[str, str]:
    """Versions by student, from those by submission that the page sends."""
    return {marking().student_at(submission).id: seen for submission, seen in versions.items()}
