"""One assignment that is open for marking, shared by everyone who marks it."""

import threading
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

from psetkit.errors import PsetkitError
from psetkit.notebooks.masters import Assignment
from psetkit.notebooks.reading import ADDED_CELL
from psetkit.records import book, policy
from psetkit.records.decisions import Settlement
from psetkit.records.gradebook import Gradebook
from psetkit.records.grades import Score
from psetkit.records.ledger import Ledger, Student, read_ledger, read_students, read_submissions
from psetkit.records.questions import Question
from psetkit.records.shares import Shares, read_shares
from psetkit.records.stock import mirror_rows
from psetkit.web.marking.answer_view import QuestionView
from psetkit.web.marking.likeness import Likenesses
from psetkit.web.marking.preview import Previewer
from psetkit.web.marking.queue import Group, Move, Presence, waiting_after, waits
from psetkit.web.marking.repeats import Replies
from psetkit.web.marking.work import SubmittedWork
from psetkit.web.rendering.pictures import inlined
from psetkit.workflows.authoring.following_masters import follow_masters, questions_of
from psetkit.workflows.deciding.marking import Marking, QuestionScores
from psetkit.workflows.their_numbers import TheirNumbers


@dataclass(frozen=True)
class Remark:
    """A doubt or a note on a student's result."""

    text: str
    is_doubt: bool
    settlement: Settlement | None

    @property
    def key(self) -> str:
        """What a form sends to name the remark, in the state in which it was shown."""
        return book.fingerprint(self.text, self.settlement is not None)


class MarkingSession:
    """What the server keeps of an assignment while it is marked.

    In the browser a student is known by the random id of their submission, which hides their name.
    """

    def __init__(self, gradebook: Gradebook, assignment: Assignment) -> None:
        self.gradebook, self.assignment, self.course = gradebook, assignment, gradebook.course
        self.presence, self.replies, self._choosing = Presence(), Replies(), threading.Lock()
        self.likenesses = Likenesses(self.id_of)
        self.their_numbers = TheirNumbers(self.course, assignment.name)
        self.previewer = Previewer(self.course, assignment.name, self.their_numbers)
        self._ids: dict[str, str] = {}
        self._students: dict[str, Student] = {}
        self._has_files: dict[tuple[str, str], bool] = {}
        _require_graded(assignment, self._ledger())
        self.leftovers = follow_masters(gradebook, assignment, tests_too=False)
        ledger, source = self._ledger(), self.course.folder("source", assignment.name)
        self.questions = {each.id: policy.counted(each, ledger) for each in ledger.questions}
        cells = [(master, cell) for master in assignment.masters for cell in master.questions]
        self.views = {
            question_id: QuestionView(master, cell, source / f"{master.name}.ipynb", inlined(assignment.files))
            for question_id, (master, cell) in zip(self.questions, cells, strict=True)
        }

    def of(self, question: Question) -> Marking:
        """What reads and changes one question's marks."""
        return Marking(self.gradebook, self.assignment.name, question)

    def own_view(self, score: Score) -> QuestionView | None:
        """The question with a student's own numbers, if those are not the first form's of today."""
        if not score.answer.other_numbers:
            return None
        master, cell = self.their_numbers.question(score)
        return replace(self.views[score.question.id], master=master, cell=cell)

    def score_at(self, question: Question, submission: str) -> Score | None:
        student = self.student_at(submission).id
        return self.of(question).scores([student]).by_student.get(student)

    def id_of(self, student: str) -> str:
        """The id of a student's submission."""
        if student not in self._ids:
            self._read_ids()
        return self._ids[student]

    def student_at(self, submission: str) -> Student:
        if submission not in self._students:
            self._read_ids()
        if submission not in self._students:
            raise PsetkitError("There is no such submission.")
        return self._students[submission]

    def work(self, submission: str, *, named: bool) -> SubmittedWork:
        return SubmittedWork(self.course, self.assignment, self.student_at(submission), submission, named=named)

    def groups(self, scores: QuestionScores) -> list[Group]:
        """The answers that are marked together, with like ones next to each other."""
        groups: dict[Hashable, Group] = {}
        for student in self.likenesses.of(scores).order:
            score = scores.by_student[student]
            groups.setdefault((self._identity(score, scores.ledger), score.mark, waits(score)), []).append(score)
        return list(groups.values())

    def choose(
        self, scores: QuestionScores, who: str, move: Move, ids: Sequence[str], own: Collection[str]
    ) -> tuple[Group, Group]:
        """The group that a move from these answers leads to, which is empty if there is none, and the one after.

        The marker's queue has each group that holds one of their `own` students.
        """
        groups, wanted = self.groups(scores), [self.student_at(each).id for each in ids]
        places = {score.student: place for place, group in enumerate(groups) for score in group}
        # If their group has been split, the first of them decides.
        place = next((places[student] for student in wanted if student in places), -1)
        with self._choosing:
            start = max(place, 0) - 1 if move == "resume" else place
            queue = (group for group in waiting_after(groups, start) if any(each.student in own for each in group))
            waiting = (group for group in queue if not self.others_on(group, who))
            if move in ("next", "resume"):
                chosen = next(waiting, [])
            elif move in ("after", "before"):
                beside = place + 1 if move == "after" else max(place, 0) - 1
                chosen = groups[beside % len(groups)] if groups else []
            elif place >= 0:
                chosen = [each for each in groups[place] if move == "group" or each.student in wanted]
            else:
                chosen = []
            self.presence.note(who, self._keys(chosen))
            return chosen, next(waiting, [])

    def others_on(self, group: Group, who: str) -> list[str]:
        """The other markers who have these answers open."""
        return self.presence.others(who, self._keys(group))

    def identical(self, score: Score, among: Iterable[Score], ledger: Ledger) -> Score | None:
        """One of some other answers that must get the same mark."""
        key = self._identity(score, ledger)
        twins = (each for each in among if each.answer.text_digest == score.answer.text_digest)
        return next((each for each in twins if self._identity(each, ledger) == key), None)

    def shares(self) -> Shares:
        with self.gradebook.reading() as connection:
            return read_shares(connection, self.assignment.name)

    def marker_of(self, score: Score, ledger: Ledger, shares: Shares) -> str | None:
        """Whose share an answer is in. A team's is in one share."""
        return shares.marker_of(score.question.id, self.student_at(self.id_of(ledger.team(score.student)[0])))

    def sections(self) -> list[str]:
        with self.gradebook.reading() as connection:
            students = read_students(connection).values()
        return sorted({section for student in students if not student.has_left for section in student.sections})

    def comments_on_code(self, score: Score) -> list[str]:
        """The formgrader's comments on an automatic question.

        It keeps them with the answer's cell, not with its tests.
        """
        if not score.question.automatic:
            return []
        with self.gradebook.reading() as connection:
            comments = mirror_rows.comments_on_code(connection, self.assignment.name, score.student)[score.student]
        view = self.views[score.question.id]
        return [comments[path] for path in map(view.master.path_of, view.answer_cells) if path in comments]

    def _ledger(self) -> Ledger:
        with book.reading(self.gradebook, self.assignment.name) as connection:
            return read_ledger(connection, self.assignment.name, students=())

    def _read_ids(self) -> None:
        with self.gradebook.reading() as connection:
            students, submissions = read_students(connection), read_submissions(connection, self.assignment.name)
        self._ids = {student: submission.id for student, submission in submissions.items()}
        self._students = {submission.id: students[student] for student, submission in submissions.items()}

    def _keys(self, group: Group) -> list[tuple[str, str]]:
        return [(score.question.id, self.id_of(score.student)) for score in group]

    def _identity(self, score: Score, ledger: Ledger) -> Hashable:
        """A value that is equal only for answers that must get the same mark.

        The digest covers what was typed and attached, but not outputs or spare notebooks.
        """
        answer, result, own = score.answer, ledger.results[score.student][-1], ledger.team(score.student)[0]
        if not answer.digest or result.problem:
            return own
        if score.question.automatic:
            undecided = [verdict for verdict in score.verdicts if verdict.undecided]
            if not (undecided and all(verdict.given or verdict.earlier for verdict in undecided)):
                return own
            is_known = all(verdict.given for verdict in undecided)
            return score.verdicts, "" if is_known else answer.digest, answer.other_numbers
        # Code, and a cell that the student added, may show output of its own.
        has_own_cells = len(answer.cells) != 1 or answer.cells[0].startswith(ADDED_CELL)
        if not answer.is_blank and (self.views[score.question.id].rests_on_output or has_own_cells):
            return own
        if (score.student, result.digest) not in self._has_files:
            work = self.work(self.id_of(score.student), named=False)
            self._has_files[score.student, result.digest] = work.has_other_files
        has_files = self._has_files[score.student, result.digest]
        return own if has_files else (answer.text_digest, answer.score, answer.numbers_that_matter)


def _require_graded(assignment: Assignment, ledger: Ledger) -> None:
    """Refuse an assignment unless the gradebook has the masters' questions, with their points."""
    graded = {(each.path, each.points) for each in ledger.questions}
    if graded != {(each.path, each.points) for each in questions_of(assignment)}:
        fault = "has other questions or points than when it was graded" if graded else "has not been graded"
        raise PsetkitError(f"{assignment.name} {fault}. Run `psetkit grade {assignment.name}` first.")


def remarks_on(student: str, ledger: Ledger) -> list[Remark]:
    """The doubts and notes of a student's newest result, each with who settled it."""
    result = ledger.results[student][-1]
    settled = {each.text: each for each in ledger.decided(Settlement, student, result.digest)}
    doubts = [Remark(doubt.text, True, settled.get(doubt.text)) for doubt in result.doubts]
    return doubts + [Remark(note, False, settled.get(note)) for note in result.notes]
