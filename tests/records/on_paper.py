"""A term of plain records, with no files, sandbox or gradebook, on which the policy alone can be tried.

Each assignment is out of 100: 60 automatic points, and 40 for a written answer.
"""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import count

import sqlalchemy as sql

from psetkit.course.settings import Settings
from psetkit.grading.result import Answer, Result
from psetkit.records import policy, schema
from psetkit.records.attempts import Attempt, Attempts, Choice, latest
from psetkit.records.book import ClassGrades
from psetkit.records.circumstances import Circumstances, SubmittedFolder, due_earlier
from psetkit.records.decisions import Extension
from psetkit.records.ledger import Ledger, Student
from psetkit.records.marks import Mark, StoredMark
from psetkit.records.questions import Question

AUTOMATIC, WRITTEN = Question("n", "auto", 60, True, id="auto"), Question("n", "why", 40, False, id="why")
DATES = {"a": "2020-01-10 23:59", "b": "2020-01-24 23:59", "c": "2020-02-07 23:59"}

_EMPTY = sql.create_engine("sqlite://").connect()
schema.metadata.create_all(_EMPTY)
_NO_ATTEMPTS = Attempts(_EMPTY, "")


@dataclass
class Work:
    attempt: Attempt
    auto: float
    written: float
    """What a marker will give the written answer. Equal numbers are the same answer, and 0 is a blank."""


class PaperTerm:
    def __init__(self, late=None, zone="UTC", sections=None, **assignments):
        entries = {name: {"due": due} | assignments.get(name, {}) for name, due in DATES.items()}
        late = {"percent_per_day": 10, "zero_after_days": 5} | (late or {})
        self.settings = Settings(COURSE={"time_zone": zone}, ASSIGNMENTS=entries, LATE_POLICY=late)
        self.sections = {"sone": (), "stwo": (), "other": ()} | (sections or {})
        self.now, self._numbers, self.standing = datetime(2021, 1, 1, tzinfo=UTC), count(1), {}
        self.work, self.choices, self.marks, self.given_out = ({name: {} for name in DATES} for _ in range(4))
        self.decisions = {name: [] for name in DATES}
        for name in DATES:  # So that each has been collected.
            self.hand_in(name, -9, students=["other"])

    def at(self, name, days_late):
        return (self.settings.due(name).astimezone(UTC) + timedelta(days=days_late)) if days_late is not None else None

    def hand_in(self, name, days_late, auto=60, written=0, students=("sone",), marked_late=False):
        number = next(self._numbers)
        attempt = Attempt(name, "", "files", "", students=list(students), id=number, digest=f"files {number}")
        attempt.submitted_at, attempt.marked_late, attempt.serial = self.at(name, days_late), marked_late, number
        self.work[name][number] = Work(attempt, auto, written)
        for student in students:
            choice = self.choices[name].setdefault(student, Choice(name, student, placed=True))
            if not choice.pinned:
                choice.attempt_id = latest([each.attempt for each in self._work_of(name, student)]).id
        return number

    def uncollect(self, name):
        self.work[name], self.choices[name] = {}, {}

    def choose(self, name, number, student="sone"):
        self.choices[name][student] = Choice(name, student, number, number, max(self.work[name]), placed=True)

    def extend(self, name, days=None, student="sone", **fields):
        self.decisions[name].append(Extension(student, self.at(name, days), **fields))

    def allow(self, decision):
        self.standing.setdefault(decision.student, []).append(decision)

    def give_out(self, name, student="sone"):
        grade = self.finish(name, student)
        self.given_out[name][student] = grade.recorded_as(grade.score)

    def mark(self, name, student="sone"):
        work = self.work[name][self.choices[name][student].attempt_id]
        mark = Mark(marked=True, adjustment=work.written, digest=f"words {work.written}")
        for member in work.attempt.students:
            self.marks[name].setdefault((member, WRITTEN.id), []).append(StoredMark(member, mark))

    def marked(self, name, student="sone"):
        """The written answers that have been marked, in order."""
        return [each.mark.adjustment for each in self.marks[name].get((student, WRITTEN.id), [])]

    def finish(self, name, student="sone"):
        """Grade and mark, as staff are told to, until they are told no more."""
        for _ in range(30):
            grade = self.grade(name, student)
            if grade.wanted:
                self.choices[name][student].attempt_id = grade.wanted
            elif any(score.needs_mark for score in grade.scores):
                self.mark(name, student)
            else:
                return grade
        raise AssertionError("The attempts go round in circles.")

    def finish_all(self, student="sone"):
        return [self.finish(name, student) for name in DATES]

    def grade(self, name, student="sone"):
        return policy.grade(student, *self.records(name))

    def class_grades(self, name):
        records = self.records(name)
        return ClassGrades({each: policy.grade(each, *records) for each in self.sections}, *records)

    def records(self, name):
        ledger, circumstances = self._records(name)
        return ledger, replace(
            circumstances, earlier=[self._records(each) for each in due_earlier(self.settings, name)]
        )

    def _work_of(self, name, student):
        return [each for each in self.work[name].values() if student in each.attempt.students]

    def _records(self, name):
        attempts, results, folders = object.__new__(Attempts), {}, {}
        vars(attempts).update(vars(_NO_ATTEMPTS), choices=self.choices[name])
        attempts.attempts = {number: each.attempt for number, each in self.work[name].items()}
        for student, choice in self.choices[name].items():
            theirs = sorted(self._work_of(name, student), key=lambda each: each.attempt.id == choice.attempt_id)
            results[student] = [_result(each) for each in theirs]
            folders[student] = SubmittedFolder(theirs[-1].attempt.digest, theirs[-1].attempt.time)
        rubrics = {AUTOMATIC.id: [], WRITTEN.id: []}
        ledger = Ledger(name, [AUTOMATIC, WRITTEN], rubrics, results, self.marks[name], self.decisions[name], {})
        return ledger, Circumstances(
            assignment=name,
            settings=self.settings,
            now=self.now,
            due=self.at(name, 0),
            late_policy=self.settings.late_policy_of(name),
            stated_points=100,
            master_digest="",
            students={each: Student(each, is_enrolled=True, sections=own) for each, own in self.sections.items()},
            folders=folders,
            attempts=attempts,
            unmatched={},
            submissions={},
            stock_extensions={},
            given_out=self.given_out[name],
            standing_decisions=self.standing,
        )


def _result(work):
    written = Answer(None if work.written else 0.0, digest=f"words {work.written}", is_blank=not work.written)
    answers = {AUTOMATIC.path: Answer(work.auto, digest=f"code {work.auto}"), WRITTEN.path: written}
    return Result(digest=work.attempt.digest, answers=answers)
