"""What a marker can do: mark, edit the rubric, undo, and dismiss a note. Each is one transaction."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from psetkit.errors import PsetkitError
from psetkit.records import marks, policy
from psetkit.records.book import changing, fingerprint, reading
from psetkit.records.decisions import Settlement, decide, withdraw
from psetkit.records.gradebook import Connection, Gradebook
from psetkit.records.grades import Review, Score
from psetkit.records.ledger import Ledger, read_ledger
from psetkit.records.marks import HistoryEntry, Item, Mark, StoredMark
from psetkit.records.questions import Question
from psetkit.records.rubrics import new_item, write_item
from psetkit.records.team_marks import pass_on_marks


class OutOfDate(PsetkitError):
    """The marker decided on the strength of something that has changed since."""


Versions = Annotated[dict[str, str], Field(min_length=1)]
"""By student, the `version` of each answer, as the marker saw it."""
Comment = Annotated[str, StringConstraints(max_length=20_000)]
Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]


class Request(BaseModel):
    """What the marking page sends. Anything unexpected in it is refused."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class MarkRequest(Request):
    """One mark, for one answer or for several that are the same."""

    rubric_version: str
    versions: Versions
    marked: bool
    full: bool = False
    items: list[int] = []
    adjustment: float = 0
    comment: Comment = ""
    reason: Line = ""
    outside: bool = False
    unfinished: bool = False
    """More keys may follow, so the mark is stored but is not final until `Marking.finish`."""


class CommentRequest(Request):
    versions: Versions
    comment: Comment


class ItemRequest(Request):
    """A rubric item as it should be. It has no `id` if it is new."""

    rubric_version: str
    id: int | None = None
    text: Annotated[Line, StringConstraints(min_length=1)]
    points: float
    extra: bool = False
    missed: Line = ""
    note: Line = ""
    removed: bool = False
    uses: int = 0
    """How many marks have the item, as the marker who removes it was told."""


class SavedItem(NamedTuple):
    followed: int
    """How many marks have it."""
    rubric_version: str


class Undo(NamedTuple):
    """What came of an undo."""

    message: str
    students: list[str]
    """Those whose mark it was about."""
    refused: bool = False


@dataclass(frozen=True)
class QuestionScores:
    """The scores on one question, at one moment."""

    question: Question
    rubric: list[Item]
    by_student: dict[str, Score]
    ledger: Ledger


def version(score: Score) -> str:
    """A digest of all that a marker's decision rests on, apart from the rubric."""
    return fingerprint(score.answer, score.auto, score.remedy, score.mark, score.doubts)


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

    def latest_change(self, who: str) -> str:
        """The id of the change that this marker's next undo would take back; empty if there is none."""
        with self._gradebook.reading() as connection:
            return marks.latest_change(connection, self.question, who)

    def save_mark(self, who: str, request: MarkRequest) -> dict[str, str]:
        """Mark all of the answers, or none. Returns their new versions."""

        def mark(score: Score, now: QuestionScores) -> Mark:
            _require_rubric(now, request.rubric_version)
            made = _mark(score, now.rubric, request)
            return replace(made, unfinished_by=who if request.unfinished and made.marked else "")

        return self._change_marks(who, request.versions, mark)

    def save_comment(self, who: str, request: CommentRequest) -> dict[str, str]:
        """Change only the comment, so that a mark which waits for another look goes on waiting."""

        def commented(score: Score, now: QuestionScores) -> Mark:
            old = score.mark
            return replace(old, comment=request.comment) if old.marked else _unmarked(score, request.comment)

        return self._change_marks(who, request.versions, commented)

    def finish(self, who: str, versions: Mapping[str, str]) -> dict[str, str]:
        """Make final the marks that this marker has been entering. It is no step of its own to undo."""
        with changing(self._gradebook, self._assignment, self.question, versions) as connection:
            now = self._read_as_seen(connection, versions)
            own = [(each, each.mark.finished()) for each in now.by_student.values() if each.mark.unfinished_by == who]
            marks.write_marks(connection, self.question, [StoredMark(score.student, mark) for score, mark in own])
            pass_on_marks(connection, self._assignment, self.question, own)
            return self._versions(connection, versions)

    def save_item(self, who: str, request: ItemRequest) -> SavedItem:
        """Add, change or remove a rubric item."""
        question = self.question
        if request.extra and request.points < 0:
            raise PsetkitError("Extra credit cannot be negative.")
        if not request.extra and not request.removed and abs(request.points) > question.points:
            raise PsetkitError(f"{question.title} is out of {question.points:g}, so no item can be {request.points:g}.")
        fields = request.model_dump(include={"points", "extra", "removed"})
        fields |= {name: " ".join(getattr(request, name).split()) for name in ("text", "missed", "note")}
        with changing(self._gradebook, self._assignment, question) as connection:
            now = self._read(connection)
            _require_rubric(now, request.rubric_version)
            items = {item.id: item for item in now.rubric}
            old = new_item(connection, question, fields) if request.id is None else items.get(request.id)
            if old is None:
                raise PsetkitError(f"{question.title} has no such rubric item. Reload the page.")
            uses = sum(old in score.mark.ticked(now.rubric) for score in now.by_student.values())
            if request.removed and uses > request.uses:
                raise OutOfDate(f"More answers have that item than you were told: {uses}. Look again.")
            write_item(connection, question, old, replace(old, **fields), who, undoable=True)
            return SavedItem(uses, fingerprint(self._read(connection, ()).rubric))

    def undo(self, who: str, change: str | None = None) -> Undo:
        """Take back this marker's latest change, which must be `change` if that is given.

        One that a colleague has built on is refused and passed over, so that the one before it can be undone.
        """
        with changing(self._gradebook, self._assignment, self.question) as connection:
            latest = marks.latest_change(connection, self.question, who)
            if change not in (None, latest):
                raise OutOfDate("Your last change is not the one that this page knew of. Is it open in another tab?")
            if not latest:
                return Undo("You have nothing to undo in this question.", [])
            entries = marks.take_back(connection, latest)
            colleagues = marks.marked_by_others_since(connection, self.question, latest, who)
            if entries[0].student_id is None:
                return self._undo_item(connection, who, entries[0], colleagues)
            return self._undo_marks(connection, who, entries, colleagues)

    def _undo_item(self, connection: Connection, who: str, entry: HistoryEntry, colleagues: dict[str, str]) -> Undo:
        """Put a rubric item back as it was, unless that would change a mark that a colleague has given since."""
        before, after, now = Item(**entry.before), Item(**entry.after), self._read(connection, colleagues)
        if after not in now.rubric:
            return Undo("Not undone: that rubric item has been changed since.", [], refused=True)
        restored = [before if item == after else item for item in now.rubric]

        def outcome(mark: Mark, rubric: list[Item]) -> tuple[float | None, float | None, bool]:
            has_item = any(item.id == after.id and item.id in mark.items for item in mark.ticked(rubric))
            return mark.score(self.question, rubric), mark.extra(rubric), has_item

        affected = [
            colleagues[student]
            for student, score in now.by_student.items()
            if student in colleagues and outcome(score.mark, restored) != outcome(score.mark, now.rubric)
        ]
        if affected:
            message = (
                f"Not undone: {entry.summary} It would change {len(affected)} of the marks that "
                f"{' and '.join(sorted(set(affected)))} gave since. To change the item even so, use its pencil."
            )
            return Undo(message, [], refused=True)
        write_item(connection, self.question, after, before, who)
        return Undo(f"Undone: {entry.summary}", [])

    def _undo_marks(
        self, connection: Connection, who: str, entries: list[HistoryEntry], colleagues: dict[str, str]
    ) -> Undo:
        """Put marks back as they were, unless any of them has been changed since."""
        by_student = {entry.student_id: entry for entry in entries if entry.student_id}
        now = self._read(connection, by_student)
        if not now.by_student.keys() >= by_student.keys():
            return Undo("Not undone: that answer is no longer in the gradebook.", [], refused=True)
        scores = [now.by_student[student] for student in by_student]
        for score in scores:
            left = Mark.of(by_student[score.student].after)
            if score.student in colleagues or score.mark.finished() != left.finished():
                message = f"Not undone: this mark has been changed since. {_latest(connection, score)}"
                return Undo(message, [score.student], refused=True)
        marks.remove_marks(connection, self.question, [StoredMark(each.student, each.mark) for each in scores])
        restored = [(score, Mark.of(by_student[score.student].before)) for score in scores]
        self._write(connection, now.rubric, restored, who, is_undo=True)
        return Undo(f"Undone: {entries[0].summary}", list(by_student))

    def _change_marks(
        self, who: str, versions: Mapping[str, str], changed: Callable[[Score, QuestionScores], Mark]
    ) -> dict[str, str]:
        """Give each of these answers its `changed` mark, for the whole of its team. Returns their new versions."""
        with changing(self._gradebook, self._assignment, self.question, versions) as connection:
            now, new = self._read_as_seen(connection, versions), []
            for student in {now.ledger.team(each)[0]: each for each in versions}.values():
                mark = changed(now.by_student[student], now)
                new += [(now.by_student[member], mark) for member in now.ledger.team(student)]
            self._write(connection, now.rubric, new, who)
            return self._versions(connection, versions)

    def _read_as_seen(self, connection: Connection, versions: Mapping[str, str]) -> QuestionScores:
        """Read these answers, and refuse if any is not as the marker saw it."""
        now = self._read(connection, versions)
        for student, seen in versions.items():
            if (score := now.by_student.get(student)) is None:
                raise OutOfDate("This answer is no longer in the gradebook.")
            if version(score) != seen:
                raise OutOfDate(f"This answer or its mark changed while you had it open. {_latest(connection, score)}")
        return now

    def _versions(self, connection: Connection, students: Collection[str]) -> dict[str, str]:
        now = self._read(connection, students)
        return {student: version(now.by_student[student]) for student in students}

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
        entries = {
            student: HistoryEntry(
                student,
                ("Undo: " if is_undo else "") + _summary(score, mark, rubric),
                vars(score.mark),
                vars(mark),
                who,
            )
            for student, (score, mark) in changed.items()
        }
        marks.add_history(connection, self.question, list(entries.values()), undoable=not is_undo)
        sources = pass_on_marks(connection, self._assignment, self.question, list(changed.values()))
        # These are no step of their own to undo, since an undo is passed on in its turn.
        copies = [replace(entries[source], student_id=member) for member, source in sources.items()]
        marks.add_history(connection, self.question, copies)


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


def _unmarked(score: Score, comment: str) -> Mark:
    """A mark that holds a comment and no score. Extra credit that the formgrader gave on its own stays."""
    extra = 0.0 if score.mark.marked else score.mark.outside_extra
    return Mark(comment=comment, outside_extra=extra, digest=score.answer.digest)


def _mark(score: Score, rubric: list[Item], request: MarkRequest) -> Mark:
    """The mark that a request asks for. Refuses points out of range, and an override with no reason."""
    old, question, digest = score.mark, score.question, score.answer.digest
    if not request.marked:
        return _unmarked(score, request.comment)
    auto = score.auto if question.automatic else None
    if request.outside and old.outside:
        if old.out_of != question.points and old.adjustment > question.points:
            raise PsetkitError(
                f"{question.title} is now out of {question.points:g}, so {old.adjustment:g} cannot stay."
            )
        kept = replace(old, digest=digest, auto=auto, out_of=question.points, teammates_differs=False)
        return replace(kept, comment=request.comment)
    if not {item.id for item in rubric}.issuperset(request.items):
        raise PsetkitError(f"{question.title} has no such rubric item. Reload the page.")
    lowest = 0 if question.automatic and not request.full else -question.points
    if request.adjustment != old.adjustment and not lowest <= request.adjustment <= question.points:
        raise PsetkitError(
            f"{question.title} is out of {question.points:g}, so {request.adjustment:g} cannot be right."
        )
    private_reason = old.private_reason if not request.reason and request.adjustment == old.adjustment else ""
    if auto is not None and not (request.reason or private_reason or score.undecided):
        raise PsetkitError("Give a reason for overriding the automatic score.")
    return Mark(
        marked=True,
        full=request.full,
        items=tuple(sorted(set(request.items))),
        adjustment=request.adjustment,
        comment=request.comment,
        reason=request.reason,
        private_reason=private_reason,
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
    if score.review not in (None, Review.UNFINISHED) and mark.marked and replace(mark, comment=old.comment) != old:
        parts.append("Looked again after a change.")
    return " ".join(parts) or f"Still {total(new)}."


def _require_rubric(now: QuestionScores, seen: str) -> None:
    if seen != fingerprint(now.rubric):
        raise OutOfDate("The rubric changed while you had this open.")


def _latest(connection: Connection, score: Score) -> str:
    """A sentence on who last changed this mark, if that is why it differs from what the marker saw."""
    entries = [each for each in marks.read_history(connection, score.question, [score.student]) if each.student_id]
    if entries and Mark.of(entries[0].after).finished() == score.mark.finished() and score.review is not Review.ANSWER:
        return f"The last change was by {entries[0].who}: {entries[0].summary}"
    return ""
