"""What the panel beside an answer shows, as the data from which the page's script draws it."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from psetkit.records import policy
from psetkit.records.book import fingerprint
from psetkit.records.grades import Review, Score
from psetkit.records.marks import HistoryEntry, Item, Mark
from psetkit.records.reasons import reasons, unexplained
from psetkit.web.marking.queue import Group, own_progress
from psetkit.web.marking.session import MarkingSession
from psetkit.web.rendering.markup import line_html
from psetkit.workflows.deciding.marking import QuestionScores, version

MOST_COMMENTS = 200


def panel_state(
    marking: MarkingSession, scores: QuestionScores, group: Group, who: str, own: Collection[str]
) -> dict[str, object]:
    """The question's rubric and progress, and the mark of a group of answers unless that is empty."""
    everyone, question = list(scores.by_student.values()), marking.of(scores.question)
    given = Counter(score.mark for score in everyone)
    worded = marking.their_numbers.rubric(group[0], scores.rubric) if group else scores.rubric
    state: dict[str, object] = {
        "progress": own_progress(everyone, own),
        "rubric_version": fingerprint(scores.rubric),
        "rubric": list(_rubric_rows(scores, worded, given)),
        "comments": _earlier_comments(given, group[0].mark if group else Mark()),
        "versions": {marking.id_of(score.student): version(score) for score in group},
        "latest_change": question.latest_change(who),
    }
    if not group:
        return state
    score, history = group[0], question.history([each.student for each in group])
    return state | {
        "mark": vars(score.mark),
        "auto": score.auto,
        "score": score.auto if score.manual is None else score.manual,
        "extra": score.extra,
        "pending": score.pending,
        "undecided": score.undecided,
        "unexplained": unexplained(score, scores.rubric),
        "reasons": [
            {"points": each.points, "html": line_html(each.text), "is_explained": each.is_explained}
            for each in reasons(score, worded)
            if score.mark.marked
        ],
        "notice": score.review or "",
        "own_unfinished": score.review is Review.UNFINISHED and score.mark.unfinished_by == who,
        "colleagues": sorted(_markers(score, history) - {who}),
        "others": marking.others_on(group, who),
        "history": [
            f"{marking.course.settings.local(each.at)}, {each.who}: {each.summary}"
            for each in history
            if each.student_id in (None, score.student)
        ],
    }


def _rubric_rows(scores: QuestionScores, worded: Sequence[Item], given: Counter[Mark]) -> Iterator[dict[str, object]]:
    """Each item, with its HTML as it is `worded` for this student, and how many of the `given` marks have it."""
    uses: Counter[int] = Counter()
    for mark, count in given.items():
        uses.update({item.id: count for item in mark.ticked(scores.rubric)})
    parts = _parts_of_full_marks(scores)
    for item, shown in zip(scores.rubric, worded, strict=True):
        if not item.removed:
            yield vars(item) | {
                "html": {
                    "text": line_html(shown.text),
                    "missed": line_html(shown.missed),
                    "note": line_html(shown.note),
                },
                "uses": uses[item.id],
                "in_full": item.in_full_marks,
                "is_part": item.id in parts,
            }


def _earlier_comments(given: Counter[Mark], current: Mark) -> list[str]:
    """The lines that markers have written: first those that went with the same ticks, and the commonest first."""
    anywhere: Counter[str] = Counter()
    alike: Counter[str] = Counter()
    for mark, count in given.items():
        lines = dict.fromkeys(filter(str.strip, [*mark.comment.split("\n"), mark.reason]), count)
        anywhere.update(lines)
        if (mark.full, mark.items, mark.adjustment) == (current.full, current.items, current.adjustment):
            alike.update(lines)
    return sorted(anywhere, key=lambda line: (-alike[line], -anywhere[line]))[:MOST_COMMENTS]


def _parts_of_full_marks(scores: QuestionScores) -> set[int]:
    """The items that F ticks: the master's, and the markers' own as far as those leave room.

    A marker's item for which there is no room is another way to earn the same points.
    """
    earning = [item for item in scores.rubric if item.points > 0 and not item.extra and not item.removed]
    parts = {item.id for item in earning if item.in_full_marks}
    room = scores.question.points - sum(item.points for item in earning if item.in_full_marks)
    for item in earning:
        if item.seed is None and item.points < room + policy.ROUNDING:
            parts.add(item.id)
            room -= item.points
    return parts


def _markers(score: Score, history: list[HistoryEntry]) -> set[str]:
    """Who last changed the marks of a group, given its history with the newest first."""
    if not score.mark.marked:
        return set()
    latest = {entry.student_id: entry for entry in reversed(history) if entry.student_id}
    if score.mark.outside and not any(entry.after.get("outside") for entry in latest.values()):
        return {"the formgrader"}
    return {entry.who for entry in latest.values()}
