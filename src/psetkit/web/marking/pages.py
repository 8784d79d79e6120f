"""The pages, and the files that students handed in."""

from collections import defaultdict
from dataclasses import dataclass

from flask import Blueprint, abort, redirect, render_template, request, send_file, session, url_for
from werkzeug.wrappers import Response

from psetkit.records import policy
from psetkit.records.book import class_grades, fingerprint
from psetkit.records.grades import Score, State
from psetkit.records.key_alerts import key_alerts
from psetkit.records.ledger import Ledger, Student
from psetkit.records.questions import Question
from psetkit.records.shares import Shares
from psetkit.records.unequal_marks import unequal_marks
from psetkit.web.marking.answer_view import document_html, files_of
from psetkit.web.marking.context import back, marking, named, own_students, question_at, who, work_at
from psetkit.web.marking.model_figures import model_figures
from psetkit.web.marking.queue import Progress, progress, waits
from psetkit.web.marking.session import remarks_on
from psetkit.web.marking.work import SubmittedWork, label
from psetkit.web.rendering.pictures import picture_type
from psetkit.workflows.deciding.amending import settle
from psetkit.workflows.deciding.marking import OutOfDate, set_settled
from psetkit.workflows.deciding.sharing import LONGEST_NAME, marker_name
from psetkit.workflows.giving_out.obstacles import DOUBTS

pages = Blueprint("pages", __name__)


@dataclass(frozen=True)
class QuestionRow:
    """One question's row in the overview."""

    question: Question
    progress: Progress
    by_marker: dict[str, Progress]
    mean: float | None
    """Of the scores that are final."""
    doubted: int


def _row(question: Question, scores: list[Score], ledger: Ledger, shares: Shares) -> QuestionRow:
    shared_out: defaultdict[str | None, list[Score]] = defaultdict(list)
    for score in scores:
        shared_out[marking().marker_of(score, ledger, shares)].append(score)
    final = [score.points for score in scores if not score.pending]
    return QuestionRow(
        question,
        progress(scores),
        by_marker={marker: progress(shared_out[marker]) for marker in shares.markers},
        mean=sum(final) / len(final) if final else None,
        doubted=sum(bool(score.doubts) for score in scores),
    )


@pages.route("/name", methods=["GET", "POST"])
def name() -> str | Response:
    """Ask for the marker's name, or take it."""
    if typed := marker_name(request.form.get("who", "")):
        marking().presence.note(session.get("who", ""), [])
        session["who"] = marking().shares().marker_called(typed) or typed
        return redirect("/")
    return render_template("name.html", longest=LONGEST_NAME)


@pages.post("/names")
def toggle_names() -> Response:
    session["named"] = not named()
    return back()


@pages.get("/")
def overview() -> str:
    """The front page: each question's progress, and all else that keeps a grade from being final."""
    marking().presence.note(who(), [])
    # Marks change penalties, and the marking ends on this page.
    grades = class_grades(marking().gradebook, marking().assignment.name, to_mirror=True)
    graded, shares = [grade for grade in grades if grade.scores], marking().shares()
    rows = []
    for place, question in enumerate(marking().questions.values()):
        scores = [score for grade in graded for score in grade.scores[place : place + 1]]
        rows.append(_row(question, scores, grades.ledger, shares))
    doubts = [(group, DOUBTS[group.kind], fingerprint(group.students)) for group in grades.doubt_groups()]
    return render_template(
        "overview.html",
        rows=rows,
        by_marker={marker: [row.by_marker[marker] for row in rows] for marker in shares.markers},
        graded=graded,
        doubts=doubts,
        unequal=unequal_marks(marking().course, grades),
        alerts=key_alerts(grades),
        ungraded=sum(grade.state in (State.UNGRADED, State.STALE) for grade in grades),
        unmatched=len(grades.circumstances.unmatched),
        awaited=sum(
            grade.state is State.MISSING and grade.score is None and not grade.extension.excused for grade in grades
        ),
        unfinished=any(grade.unfinished for grade in grades),
    )


@pages.post("/settle/<name>")
def settle_group(name: str) -> Response:
    """Settle a group of doubts, unless its students have changed since the page was shown."""
    assignment = marking().assignment.name
    for group in class_grades(marking().gradebook, assignment).doubt_groups():
        if (group.name, fingerprint(group.students)) == (name, request.form["version"]):
            settle(marking().course, assignment, name, group.students, who=who())
            return back()
    raise OutOfDate("That group changed while you had it open. Reload the page.")


@pages.get("/question/<question_id>")
def question(question_id: str) -> str:
    return render_template("marking.html", question=question_at(question_id), view=marking().views[question_id])


@pages.get("/question/<question_id>/figures")
def figures(question_id: str) -> dict[str, str]:
    """The model answer's figures, with the numbers of the `answer` that is named, if one is."""
    question, submission = question_at(question_id), request.args.get("answer")
    assignment, view = marking().assignment, marking().views[question.id]
    if submission and (score := marking().score_at(question, submission)) and (own := marking().own_view(score)):
        assignment, view = marking().their_numbers.assignment(score.answer.other_numbers), own
    found = model_figures(marking().course, assignment, view)
    return {"html": "".join(f'<img src="{figure}" alt="The model answer’s figure">' for figure in found)}


@pages.get("/question/<question_id>/onward")
def onward(question_id: str) -> Response:
    """Go to the next question that has something for this marker to mark."""
    questions = list(marking().questions.values())
    place = questions.index(question_at(question_id))
    for each in (*questions[place + 1 :], *questions[:place]):
        scores = marking().of(each).scores()
        if any(waits(scores.by_student[student]) for student in own_students(scores)):
            return redirect(url_for(".question", question_id=each.id))
    return redirect("/")


@pages.get("/question/<question_id>/answers")
def answers(question_id: str) -> str:
    scores = marking().of(question_at(question_id)).scores()
    return render_template("answers.html", scores=scores, groups=marking().groups(scores))


@pages.get("/students")
def students() -> str:
    grades = class_grades(marking().gradebook, marking().assignment.name)
    # Sorted by what is shown, since the order of the ids would give names away.
    graded = sorted((each for each in grades if each.scores), key=lambda each: label_of(each.student.id).lower())
    rest = [each for each in grades if not each.scores and (each.handed_in or (named() and each.student.is_enrolled))]
    return render_template("students.html", graded=graded, rest=rest, ledger=grades.ledger)


@pages.get("/student/<submission>")
def student(submission: str) -> str:
    """One student's whole submission, with each mark beside its answer."""
    work, masters = work_at(submission), marking().assignment.masters
    grades = class_grades(marking().gradebook, marking().assignment.name, work.student.id)
    grade, ledger = grades.grades[work.student.id], grades.ledger
    if not grade.result:
        abort(404, "This student no longer has a submission.")
    unplaced = {score.question.path: score for score in grade.scores}
    answer_cells = {cell.id for master in masters for cell in master.cells if cell.is_answer}
    parts = [
        {
            "html": work.html(cell),
            "is_own": cell.id in answer_cells or cell.is_added,
            "score": unplaced.pop(f"{master.name}/{cell.grade_id}", None),
        }
        for master in masters
        for cell in work.cells(master.name)
        if not cell.is_scaffolding
    ]
    return render_template(
        "student.html",
        work=work,
        grade=grade,
        account=policy.account(grade, marking().course.settings),
        ledger=ledger,
        remarks=remarks_on(work.student.id, ledger),
        parts=parts,
        unplaced=unplaced.values(),
        files=files_of(work, notebooks=bool(unplaced or grade.result.problem)),
    )


@pages.post("/student/<submission>/remark")
def toggle_remark(submission: str) -> Response:
    """Settle a doubt or dismiss a note, or else take that back."""
    gradebook, assignment, student = marking().gradebook, marking().assignment.name, marking().student_at(submission).id
    for remark in remarks_on(student, class_grades(gradebook, assignment, student).ledger):
        if remark.key == request.form["remark"]:
            set_settled(gradebook, assignment, student, remark.text, who(), settled=not remark.settlement)
            return back()
    raise OutOfDate("That changed while you had it open. Reload the page.")


@pages.get("/file/<submission>/<int:number>")
def file(submission: str, number: int) -> Response:
    """A file as it was handed in."""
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
    """A PDF, notebook or text file, as HTML to show in the page."""
    return {"html": document_html(*_file_at(submission, number))}


def _file_at(submission: str, number: int) -> tuple[SubmittedWork, str]:
    work = work_at(submission)
    if number >= len(work.files):
        abort(404, "There is no such file.")
    return work, list(work.files)[number]


@pages.app_template_global()
def label_of(student: str) -> str:
    """What this marker sees a student called."""
    submission = marking().id_of(student)
    return label(marking().student_at(submission), submission, named=named())


@pages.app_template_global()
def search_terms(student: Student | str) -> str:
    """All that a student can be found by. While names are hidden, that is their label alone."""
    if not named():
        return label_of(student) if isinstance(student, str) else ""
    person = marking().student_at(marking().id_of(student)) if isinstance(student, str) else student
    return " ".join(filter(None, (person.name, person.id, person.email)))
