"""The page that shows near-identical answers with different marks side by side."""

from flask import Blueprint, redirect, render_template, request, url_for
from markupsafe import Markup
from werkzeug.wrappers import Response

from psetkit.records.book import class_grades
from psetkit.records.grades import Score
from psetkit.records.unequal_marks import unequal_marks
from psetkit.web.marking.answer_view import answer_view
from psetkit.web.marking.context import marking, who, work_at
from psetkit.web.rendering.differences import differences
from psetkit.workflows.deciding.unequal_marks import set_meant

MOST_GROUPS = 20
"""How many are shown at once. Each reads its students' notebooks."""
CONTEXT_WORDS = 4

unequal = Blueprint("unequal", __name__)


@unequal.get("/unequal")
def page() -> str:
    marking().presence.note(who(), [])
    grades = class_grades(marking().gradebook, marking().assignment.name)
    groups = unequal_marks(marking().course, grades)
    return render_template(
        "unequal.html",
        waiting=[each for each in groups if not each.meant],
        meant=[each for each in groups if each.meant],
        rubrics=grades.ledger.rubrics,
        most=MOST_GROUPS,
        cells_of=_cells_of,
        differences=_differences,
    )


@unequal.post("/unequal/<version>")
def decide(version: str) -> Response:
    """Record that a group's different marks are meant, or take that back."""
    set_meant(marking().gradebook, marking().assignment.name, version, who(), meant=request.form["meant"] == "yes")
    return redirect(url_for(".page"))


def _cells_of(score: Score) -> list[str]:
    work = work_at(marking().id_of(score.student))
    return [html for html, _ in answer_view(marking().views[score.question.id], score, work).cells]


def _differences(score: Score, other: Score) -> list[Markup]:
    """Each place where one answer differs from another as typed, with a few words on either side."""
    is_code = any(passage.is_code for passage in score.answer.written)
    segments = differences(_typed(other), _typed(score), is_code=is_code)
    texts = ["", *(each.new for each in segments), ""]
    return [
        Markup("{} <mark>{}</mark> {}").format(
            " ".join(before.split()[-CONTEXT_WORDS:]),
            segment.new.strip() or "‸",
            " ".join(after.split()[:CONTEXT_WORDS]),
        )
        for before, segment, after in zip(texts, segments, texts[2:], strict=False)
        if segment.differs
    ]


def _typed(score: Score) -> str:
    return work_at(marking().id_of(score.student)).typed(score.answer)
