"""The page on which the marking is shared out, and the choice between one's own share and all."""

from itertools import cycle

from flask import Blueprint, redirect, render_template, request, session
from werkzeug.wrappers import Response

from psetkit.records.book import fingerprint
from psetkit.web.marking.context import back, marking
from psetkit.workflows.deciding.sharing import share_out

sharing = Blueprint("sharing", __name__)


@sharing.get("/shares")
def shares() -> str:
    stored = marking().shares()
    return render_template("shares.html", shares=stored, version=fingerprint(stored), sections=marking().sections())


@sharing.post("/shares")
def save_shares() -> Response:
    """Share out the marking in the `way` of the button that was pressed."""
    form, way = request.form, request.form["way"]
    names = [] if way == "none" else [line for line in form["markers"].splitlines() if line.strip()]
    by_question, by_section = {}, {}
    if way == "questions":
        # By hand first, so that those are dealt evenly: the automatic ones seldom need anyone.
        questions = sorted(marking().questions.values(), key=lambda question: question.automatic)
        by_question = {question.id: name for question, name in zip(questions, cycle(names), strict=False)}
    elif way == "chosen":
        by_question = {each: form.get(f"question/{each}", "") for each in marking().questions}
        by_section = {each: form.get(f"section/{each}", "") for each in marking().sections()}
    share_out(marking().gradebook, marking().assignment.name, names, by_question, by_section, seen=form["version"])
    return redirect("/")


@sharing.post("/helping")
def toggle_helping() -> Response:
    session["helping"] = not session.get("helping")
    return back()
