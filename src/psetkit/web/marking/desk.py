"""One assignment that is open for marking, shared by everyone who marks it."""

import threading
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sql

from psetkit.course import schema
from psetkit.course.gradebook import Gradebook, Question
from psetkit.course.marks import Answer, Item, dismissed_flags, fingerprint, read_answers, read_history, read_rubric
from psetkit.course.remedies import dropped_cells
from psetkit.course.rubrics import follow_master
from psetkit.errors import PsetkitError
from psetkit.notebooks.masters import Assignment
from psetkit.web.marking.queue import Group, Presence, grouped, likeness, progress, waiting_after
from psetkit.web.marking.showing import Setting
from psetkit.web.marking.work import Work, is_notebook, own_files
from psetkit.web.rendering.markup import line_html
from psetkit.web.rendering.pictures import inlined

MOST_COMMENTS = 200


@dataclass(frozen=True)
class Pile:
    """All the answers to one question, at one moment."""

    question: Question
    rubric: list[Item]
    answers: list[Answer]


@dataclass(frozen=True)
class Flag:
    student: str
    text: str
    dismissed: Any
    """A row that says by whom and when, or None."""

    @property
    def key(self) -> str:
        return fingerprint(self.text, self.dismissed is not None)


class Desk:
    def __init__(self, gradebook: Gradebook, assignment: Assignment) -> None:
        self.gradebook, self.assignment, self.course = gradebook, assignment, gradebook.course
        self.presence = Presence()
        self._choosing = threading.Lock()
        self._has_files: dict[tuple[str, str | None], bool] = {}
        with gradebook.reading() as connection:
            self._questions = gradebook.questions(connection, assignment.name)
            dropped = dropped_cells(connection)
        cells = {(master.name, cell.name): (master, cell) for master in assignment.masters for cell in master.questions}
        if cells.keys() != {(each.notebook, each.name) for each in self._questions} or any(
            each.points != cells[each.notebook, each.name][1].points
            for each in self._questions
            if each.cell_id not in dropped
        ):
            fault = (
                "has other questions or points than when it was graded" if self._questions else "has not been graded"
            )
            raise PsetkitError(f"{assignment.name} {fault}. Run `psetkit grade {assignment.name}` first.")
        self.settings: dict[Question, Setting] = {}
        self.notes: list[str] = []
        for question in self._questions:
            master, cell = cells[question.notebook, question.name]
            path = self.course.folder("source", assignment.name) / f"{master.name}.ipynb"
            self.settings[question] = Setting(master, cell, path, inlined(assignment.files))
            self.notes += follow_master(gradebook, assignment.name, question, cell.rubric)

    def questions(self) -> dict[str, Question]:
        with self.gradebook.reading() as connection:
            if self.gradebook.questions(connection, self.assignment.name) != self._questions:
                raise PsetkitError(
                    "The questions or their points have changed. Stop `psetkit mark` and start it again."
                )
        return {question.cell_id: question for question in self._questions}

    def pile(self, question: Question, submission: str | None = None) -> Pile:
        with self.gradebook.reading() as connection:
            return Pile(
                question, read_rubric(connection, question), read_answers(connection, question, submission=submission)
            )

    def people(self, submission: str | None = None) -> dict[str, Any]:
        """Rows of the student table, by submission."""
        student, submitted, assigned = (
            self.gradebook[name] for name in ("student", "submitted_assignment", "assignment")
        )
        query = sql.select(student, submitted.c.id.label("submission")).select_from(
            student.join(submitted).join(assigned)
        )
        query = query.where(
            assigned.c.name == self.assignment.name, *([submitted.c.id == submission] if submission else [])
        )
        with self.gradebook.reading() as connection:
            return {row.submission: row for row in connection.execute(query)}

    def work(self, submission: str, *, named: bool) -> Work:
        if not (person := self.people(submission).get(submission)):
            raise PsetkitError("There is no such submission.")
        return Work(self.course, self.assignment, person, submission, named=named)

    def groups(self, pile: Pile) -> list[Group]:
        return grouped(pile.answers, self._likeness)

    def choose(self, pile: Pile, who: str, move: str, ids: Sequence[str]) -> tuple[Group, Group]:
        """The group that a move from these answers leads to, which is empty if there is none, and the one after."""
        groups, wanted = self.groups(pile), set(ids)
        place = next((place for place, group in enumerate(groups) if any(each.id in wanted for each in group)), -1)
        with self._choosing:
            waiting = (
                group
                for group in waiting_after(groups, place)
                if not self.presence.others(who, [each.id for each in group])
            )
            if move == "next":
                chosen = next(waiting, [])
            elif move in ("after", "before"):
                chosen = groups[(place + 1 if move == "after" else max(place, 0) - 1) % len(groups)] if groups else []
            else:
                chosen = [each for each in groups[place] if move == "group" or each.id in wanted] if place >= 0 else []
            self.presence.note(who, [answer.id for answer in chosen])
            return chosen, next(waiting, [])

    def state(self, pile: Pile, group: Group, who: str) -> dict[str, Any]:
        """What the page shows beside the answer."""
        marks = Counter(answer.mark for answer in pile.answers)
        uses: Counter[int] = Counter()
        comments: Counter[str] = Counter()
        for mark, count in marks.items():
            uses.update({item.id: count for item in mark.ticked(pile.rubric)})
            comments.update(dict.fromkeys(filter(str.strip, mark.comment.split("\n")), count))
        state: dict[str, Any] = {
            "progress": progress(pile.answers),
            "rubric_version": fingerprint(pile.rubric),
            "rubric": [
                vars(item) | {"html": line_html(item.text), "uses": uses[item.id], "in_full": item.in_full_marks}
                for item in pile.rubric
                if not item.removed
            ],
            "comments": [text for text, _ in comments.most_common(MOST_COMMENTS)],
            "versions": {answer.id: answer.version for answer in group},
        }
        if not group:
            return state
        answer, score, key = group[0], group[0].score, self._likeness(group[0])
        twins = (
            each for each in pile.answers if each.digest == answer.digest and each.mark.marked and not each.pending
        )
        twin = next((each for each in twins if not each.mark.outside and self._likeness(each) == key), None)
        with self.gradebook.reading() as connection:
            history = read_history(connection, [answer.id])
        return state | {
            "mark": vars(answer.mark),
            "twin": twin and answer.pending and vars(twin.mark),
            "auto": score.auto,
            "score": score.auto if score.manual is None else score.manual,
            "extra": score.extra,
            "pending": answer.pending,
            "undecided": sum(each["points"] for each in answer.verdicts if each["outcome"] not in ("passed", "failed")),
            "notice": notice(answer),
            "others": self.presence.others(who, state["versions"]),
            "history": [f"{self.local_time(row.at)}, {row.who}: {row.summary}" for row in history],
        }

    def flags(self, student: str | None = None) -> list[Flag]:
        table, name = schema.result, self.assignment.name
        query = table.select().filter_by(assignment=name, **({"student_id": student} if student else {}))
        with self.gradebook.reading() as connection:
            dismissed = dismissed_flags(connection, name)
            return [
                Flag(row.student_id, text, dismissed.get((row.student_id, text)))
                for row in connection.execute(query)
                for text in row.flags
            ]

    def remarks(self, answer: Answer) -> list[str]:
        """The formgrader keeps a comment on automatic work with the answer's cell, not with its tests."""
        question = answer.score.question
        if not question.automatic:
            return []
        comment, cell, copy = (self.gradebook[name] for name in ("comment", "base_cell", "submitted_notebook"))
        notebook = sql.select(cell.c.notebook_id).where(cell.c.id == question.cell_id).correlate(None).scalar_subquery()
        query = sql.select(comment.c.manual_comment).select_from(
            comment.join(cell).join(copy, comment.c.notebook_id == copy.c.id)
        )
        names = [each.name for each in self.settings[question].answer_cells]
        query = query.where(
            copy.c.assignment_id == answer.submission, copy.c.notebook_id == notebook, cell.c.name.in_(names)
        )
        with self.gradebook.reading() as connection:
            return list(filter(None, connection.scalars(query)))

    def local_time(self, stored: datetime) -> str:
        return f"{stored.replace(tzinfo=UTC).astimezone(self.course.settings.zone):%Y-%m-%d %H:%M %Z}"

    def _likeness(self, answer: Answer) -> Hashable:
        is_blank = answer.score.auto == 0 and not answer.score.question.automatic
        if self.settings[answer.score.question].rests_on_output and not is_blank:
            return answer.id
        return likeness(answer, self._may_have_scans)

    def _may_have_scans(self, answer: Answer) -> bool:
        key = (answer.student, answer.files_digest)
        if key not in self._has_files:
            self._has_files[key] = not all(map(is_notebook, own_files(self.course, self.assignment, answer.student)))
        return self._has_files[key]


def notice(answer: Answer) -> str:
    """Why an answer that has a score needs another look."""
    if answer.mark.marked and answer.score.changed_since_marked:
        return "This answer has changed since it was marked."
    if answer.overrides_old_score:
        return "A regrade has changed the automatic score since it was overridden."
    return ""
