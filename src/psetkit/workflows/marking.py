"""What a marker can do: mark, edit the rubric, undo, and dismiss a note. Each is one transaction."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from psetkit.errors import PsetkitError
from psetkit.records import marks, policy
from psetkit.records.book import changing, fingerprint, reading
from psetkit.records.decisions import Settlement, decide, withdraw
from psetkit.records.gradebook import Connection, Gradebook
from psetkit.records.grades import Score
from psetkit.records.ledger import Ledger, read_ledger
from psetkit.records.marks import HistoryEntry, Item, Mark, StoredMark
from psetkit.records.questions import Question
from psetkit.records.rubrics import new_item, write_item


class OutOfDate(PsetkitError):
    """The marker decided on the strength of something that has changed since."""


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    rubric_version: str


class MarkRequest(Request):
    versions: Annotated[dict[str, str], Field(min_length=1)]
    """By student, the `version` of each answer to be marked, as the marker saw it."""
    marked: bool
    full: bool = False
    items: list[int] = []
    adjustment: float = 0
    comment: Annotated[str, StringConstraints(max_length=20_000)] = ""
    reason: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)] = ""
    outside: bool = False


class ItemRequest(Request):
    id: int | None = None
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
    points: float
    extra: bool = False
    removed: bool = False


@dataclass(frozen=True)
class QuestionScores:
    """The scores on one question, at one moment."""

    question: Question
    rubric: list[Item]
    by_student: dict[str, Score]
    ledger: Ledger


def version(score: Score) -> str:
    """A digest of all that a marker's decision rests on."""
    return fingerprint(score.answer, score.auto, score.mark, score.manual, score.extra, score.doubts)


class Marking:
    """Marks on one question of an assignment."""

    def __init__(self, gradebook: Gradebook, assignment: str, question: Question) -> None:
        self._gradebook, self._assignment, self.question = gradebook, assignment, question

    def scores(self, students: Collection[str] | None = None) -> QuestionScores:
        with reading(self._gradebook, self._assignment, self.question) as connection:
            return self._read(connection, students)

    def history(self, students: Collection[str]) -> list[HistoryEntry]:
        with self._gradebook.reading() as connection:
            return marks.read_history(connection, self.question, students)

    def save_mark(self, who: str, request: MarkRequest) -> None:
        """Mark all of the answers, or none. Each mark is stored for the whole of its team."""
        with changing(self._gradebook, self._assignment, self.question, request.versions) as connection:
            now = self._read(connection, request.versions)
            for student, seen in request.versions.items():
                if (score := now.by_student.get(student)) is None:
                    raise OutOfDate("This answer is no longer in the gradebook.")
                if version(score) != seen:
                    raise OutOfDate(
                        f"This answer or its mark changed while you had it open. {_latest(connection, score)}"
                    )
            _require_rubric(now, request)
            new = []
            for student in {now.ledger.team(each)[0]: each for each in request.versions}.values():
                mark = _mark(now.by_student[student], now.rubric, request)
                new += [(now.by_student[member], mark) for member in now.ledger.team(student)]
            self._write(connection, now.rubric, new, who)

    def save_item(self, who: str, request: ItemRequest) -> int:
        """Add, change or remove a rubric item. Returns how many marks have it."""
        question = self.question
        if request.extra and request.points < 0:
            raise PsetkitError("Extra credit cannot be negative.")
        if not request.extra and not request.removed and abs(request.points) > question.points:
            raise PsetkitError(f"{question.name} is out of {question.points:g}, so no item can be {request.points:g}.")
        fields = request.model_dump(include={"points", "extra", "removed"})
        fields["text"] = " ".join(request.text.split())
        with changing(self._gradebook, self._assignment, question) as connection:
            now = self._read(connection)
            _require_rubric(now, request)
            items = {item.id: item for item in now.rubric}
            old = new_item(connection, question, fields) if request.id is None else items.get(request.id)
            if old is None:
                raise PsetkitError(f"{question.name} has no such rubric item. Reload the page.")
            write_item(connection, question, old, replace(old, **fields), who, undoable=True)
        return sum(old in score.mark.ticked(now.rubric) for score in now.by_student.values())

    def undo(self, who: str) -> tuple[str, list[str]]:
        """Take back this marker's latest change. Returns a message, and the students concerned."""
        with changing(self._gradebook, self._assignment, self.question) as connection:
            if not (entries := marks.take_back_latest(connection, self.question, who)):
                return "You have nothing to undo in this question.", []
            by_student = {entry.student_id: entry for entry in entries if entry.student_id}
            now = self._read(connection, by_student)
            if not by_student:
                before, after = Item(**entries[0].before), Item(**entries[0].after)
                if after not in now.rubric:
                    return "Not undone: that rubric item has been changed since.", []
                write_item(connection, self.question, after, before, who)
                return f"Undone: {entries[0].summary}", []
            scores = [now.by_student[student] for student in by_student]
            for score in scores:
                if score.mark != Mark.of(by_student[score.student].after):
                    return f"Not undone: this mark has been changed since. {_latest(connection, score)}", [
                        score.student
                    ]
            marks.remove_marks(connection, self.question, [StoredMark(each.student, each.mark) for each in scores])
            restored = [(score, Mark.of(by_student[score.student].before)) for score in scores]
            self._write(connection, now.rubric, restored, who, is_undo=True)
            return f"Undone: {entries[0].summary}", list(by_student)

    def _read(self, connection: Connection, students: Collection[str] | None = None) -> QuestionScores:
        ledger = read_ledger(connection, self._assignment, question_id=self.question.id, students=students)
        if [policy.counted(each, ledger) for each in ledger.questions] != [self.question]:
            raise PsetkitError("The questions or their points have changed. Stop `psetkit mark` and start it again.")
        by_student = {student: policy.scores(student, ledger)[0] for student in ledger.results}
        return QuestionScores(self.question, ledger.rubrics[self.question.id], by_student, ledger)

    def _write(
        self,
        connection: Connection,
        rubric: list[Item],
        new: Sequence[tuple[Score, Mark]],
        who: str,
        *,
        is_undo: bool = False,
    ) -> None:
        """Store marks with their history."""
        changed = {score.student: (score, mark) for score, mark in new if mark != score.mark}
        stored = [StoredMark(student, mark) for student, (_, mark) in changed.items() if mark != Mark()]
        marks.write_marks(connection, self.question, stored)
        entries = [
            HistoryEntry(
                student,
                ("Undo: " if is_undo else "") + _summary(score, mark, rubric),
                vars(score.mark),
                vars(mark),
                who,
            )
            for student, (score, mark) in changed.items()
        ]
        marks.add_history(connection, self.question, entries, undoable=not is_undo)


def set_settled(gradebook: Gradebook, assignment: str, student: str, text: str, who: str, *, settled: bool) -> None:
    """Settle one of a result's doubts or dismiss one of its notes, for the student's team; or open it again."""
    with changing(gradebook, assignment, students=[student]) as connection:
        ledger = read_ledger(connection, assignment, students=[student])
        digest, team = ledger.results[student][-1].digest, tuple(ledger.team(student))
        withdraw(
            connection,
            [each for member in team for each in ledger.decided(Settlement, member, digest) if each.text == text],
        )
        if settled:
            decide(connection, assignment, [Settlement(team, digest, text, who)])


def _mark(score: Score, rubric: list[Item], request: MarkRequest) -> Mark:
    old, question, digest = score.mark, score.question, score.answer.digest
    if not request.marked:
        return Mark(comment=request.comment, outside_extra=0.0 if old.marked else old.outside_extra, digest=digest)
    auto = score.auto if question.automatic else None
    if request.outside and old.outside:
        if old.out_of != question.points and old.adjustment > question.points:
            raise PsetkitError(f"{question.name} is now out of {question.points:g}, so {old.adjustment:g} cannot stay.")
        return replace(old, comment=request.comment, digest=digest, auto=auto, out_of=question.points)
    if not {item.id for item in rubric}.issuperset(request.items):
        raise PsetkitError(f"{question.name} has no such rubric item. Reload the page.")
    lowest = 0 if question.automatic and not request.full else -question.points
    if request.adjustment != old.adjustment and not lowest <= request.adjustment <= question.points:
        raise PsetkitError(f"{question.name} is out of {question.points:g}, so {request.adjustment:g} cannot be right.")
    if auto is not None and not request.reason:
        raise PsetkitError("Give a reason for overriding the automatic score.")
    return Mark(
        marked=True,
        full=request.full,
        items=tuple(sorted(set(request.items))),
        adjustment=request.adjustment,
        comment=request.comment,
        reason=request.reason,
        outside_extra=old.outside_extra,
        digest=digest,
        auto=auto,
        out_of=question.points if question.automatic else None,
    )


def _summary(score: Score, mark: Mark, rubric: Sequence[Item]) -> str:
    """What a new mark changes, for the history."""

    def total(shown: Score) -> str:
        if shown.manual is None:
            return "unmarked" if shown.auto is None else f"{shown.points:g} (automatic)"
        return f"{shown.points:g}"

    old, new = score.mark, replace(score, manual=mark.score(score.question, rubric), extra=mark.extra(rubric))
    parts = [f"{total(score)} → {total(new)}."] if total(score) != total(new) else []
    if mark.full and not old.full:
        parts.append("Full marks.")
    else:
        before, after = old.ticked(rubric), mark.ticked(rubric)
        parts += [f"Ticked “{item.text}”" for item in after if item not in before]
        parts += [f"Unticked “{item.text}”" for item in before if item not in after]
    if mark.adjustment != old.adjustment and mark.adjustment and not score.question.automatic:
        parts.append(f"Adjusted by {mark.adjustment:+g}.")
    if mark.comment != old.comment:
        parts.append(f"Comment: “{mark.comment}”" if mark.comment else "Removed the comment.")
    if mark.reason and (mark.reason != old.reason or new.manual != score.manual):
        parts.append(f"Reason: {mark.reason}")
    if score.review and mark.marked:
        parts.append("Looked again after a change.")
    return " ".join(parts) or f"Still {total(new)}."


def _require_rubric(now: QuestionScores, request: Request) -> None:
    if request.rubric_version != fingerprint(now.rubric):
        raise OutOfDate("The rubric changed while you had this open.")


def _latest(connection: Connection, score: Score) -> str:
    entries = [each for each in marks.read_history(connection, score.question, [score.student]) if each.student_id]
    if entries and Mark.of(entries[0].after) == score.mark and not score.pending:
        return f"The last change was by {entries[0].who}: {entries[0].summary}"
    return ""
