"""The pages, and the files that students handed in."""

from collections import Counter, defaultdict
from typing import Any

from flask import Blueprint, abort, redirect, render_template, request, send_file, session, url_for
from werkzeug.wrappers import Response

from psetkit.course import schema
from psetkit.course.marks import read_history
from psetkit.web.marking.changes import dismiss_flag
from psetkit.web.marking.queue import progress
from psetkit.web.marking.showing import document_html, files_of
from psetkit.web.marking.web import desk, named, question_at, who, work_at
from psetkit.web.marking.work import Work, label
from psetkit.web.rendering.cells import cell_name
from psetkit.web.rendering.pictures import picture_type

LONGEST_NAME = 60

pages = Blueprint("pages", __name__)


@pages.route("/name", methods=["GET", "POST"])
def name() -> str | Response:
    if typed := " ".join(request.form.get("who", "").split()):
        desk().presence.note(session.get("who", ""), [])
        session["who"] = typed[:LONGEST_NAME]
        return redirect("/")
    return render_template("name.html", longest=LONGEST_NAME)


@pages.post("/names")
def toggle_names() -> Response:
    session["named"] = not named()
    return _back()


@pages.get("/")
def overview() -> str:
    desk().presence.note(who(), [])
    rows = []
    for question in desk().questions().values():
        answers = desk().pile(question).answers
        final = [answer.score.points for answer in answers if not answer.pending]
        rows.append({"question": question, "mean": sum(final) / len(final) if final else None} | progress(answers))
    return render_template("overview.html", rows=rows, students=_students())


@pages.get("/question/<cell_id>")
def marking(cell_id: str) -> str:
    question = question_at(cell_id)
    return render_template("marking.html", question=question, setting=desk().settings[question])


@pages.get("/question/<cell_id>/onward")
def onward(cell_id: str) -> Response:
    """To the next question that has something to mark."""
    questions = list(desk().questions().values())
    place = questions.index(question_at(cell_id))
    for question in (*questions[place + 1 :], *questions[:place]):
        if any(answer.pending for answer in desk().pile(question).answers):
            return redirect(url_for(".marking", cell_id=question.cell_id))
    return redirect("/")


@pages.get("/question/<cell_id>/answers")
def answers(cell_id: str) -> str:
    pile = desk().pile(question_at(cell_id))
    return render_template("answers.html", pile=pile, groups=desk().groups(pile), labels=_labels())


@pages.get("/students")
def students() -> str:
    return render_template("students.html", students=_students())


@pages.get("/student/<submission>")
def student(submission: str) -> str:
    work = work_at(submission)
    piles = [pile for question in desk().questions().values() if (pile := desk().pile(question, submission)).answers]
    student_id = desk().people(submission)[submission].id
    history = defaultdict(list)
    with desk().gradebook.reading() as connection:
        whose = {"assignment": desk().assignment.name, "student_id": student_id}
        result = connection.execute(schema.result.select().filter_by(**whose)).first()
        for row in read_history(connection, [pile.answers[0].id for pile in piles]):
            history[row.grade_id].append(row)
    unplaced = {(pile.question.notebook, pile.question.name): pile for pile in piles}
    parts = [
        {"cell": cell, "html": work.html(cell), "pile": unplaced.pop((master.name, cell_name(cell)), None)}
        for master in desk().assignment.masters
        for cell in work.cells(master.name) or ()
        if not _is_scaffolding(cell)
    ]
    return render_template(
        "student.html",
        work=work,
        result=result,
        flags=desk().flags(student_id),
        piles=piles,
        parts=parts,
        unplaced=unplaced.values(),
        history=history,
        files=files_of(work, notebooks=bool(unplaced or (result and result.problem))),
    )


@pages.post("/student/<submission>/flag")
def flag(submission: str) -> Response:
    person = desk().people(submission).get(submission) or abort(404)
    dismiss_flag(desk().gradebook, desk().assignment.name, person.id, request.form["flag"], who())
    return _back()


@pages.get("/file/<submission>/<int:number>")
def file(submission: str, number: int) -> Response:
    work, name = _file_at(submission, number)
    kind, shown = picture_type(name) or "application/octet-stream", work.shown_names[name]
    safe_name = "".join(character if character.isprintable() else "_" for character in shown.rpartition("/")[2])
    response = send_file(work.files[name], kind, as_attachment=True, download_name=safe_name, etag=False)
    # An <img> ignores both of these. They keep an SVG from ever being opened as a page.
    response.headers["Content-Security-Policy"] = "default-src 'none'; style-src 'unsafe-inline'; sandbox"
    response.headers["Cache-Control"] = "no-store"
    return response


@pages.get("/file/<submission>/<int:number>/shown")
def document(submission: str, number: int) -> dict[str, str]:
    return {"html": document_html(*_file_at(submission, number))}


def _file_at(submission: str, number: int) -> tuple[Work, str]:
    work = work_at(submission)
    return (work, list(work.files)[number]) if number < len(work.files) else abort(404, "There is no such file.")


def _is_scaffolding(cell: dict[str, Any]) -> bool:
    identity = cell_name(cell) or str(cell.get("id"))
    return identity.startswith("psetkit-") and not identity.startswith("psetkit-added")


def _labels() -> dict[str, str]:
    return {submission: label(person, submission, named=named()) for submission, person in desk().people().items()}


def _students() -> list[dict[str, Any]]:
    """Sorted by what is shown, since the order of the ids would give names away."""
    standings = {standing.student: standing for standing in desk().gradebook.standings(desk().assignment.name)}
    flags = Counter(flag.student for flag in desk().flags() if not flag.dismissed)
    rows = [
        {
            "submission": submission,
            "label": label(person, submission, named=named()),
            "standing": standings[person.id],
            "flags": flags[person.id],
        }
        for submission, person in desk().people().items()
        if person.id in standings
    ]
    return sorted(rows, key=lambda row: row["label"].lower())


def _back() -> Response:
    ours = request.referrer and request.referrer.startswith(request.host_url)
    return redirect(request.referrer if ours else "/")
