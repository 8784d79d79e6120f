"""Find near-identical answers that got different marks."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from psetkit.course.folder import Course, write_atomically
from psetkit.grading.result import Answer
from psetkit.records.book import ClassGrades, fingerprint
from psetkit.records.decisions import MeantDifference
from psetkit.records.grades import Score
from psetkit.records.key_alerts import scores_by_question
from psetkit.records.questions import Question

Twins = list[Score]
"""The scores of one and the same answer, marked alike."""


@dataclass(frozen=True)
class UnequalMarks:
    """Answers to one question, each of which is nearly identical to another of them that got other points."""

    question: Question
    by_points: list[list[Twins]]
    """The highest points first. The first answers of these are the ones that best show the difference."""
    meant: MeantDifference | None
    """A marker's word that it is meant, if no mark or answer has changed since."""

    @property
    def marks(self) -> list[str]:
        return sorted(_identity(twins[0]) for same in self.by_points for twins in same)

    @property
    def version(self) -> str:
        return fingerprint(self.question.id, self.marks)

    @property
    def students(self) -> dict[float, list[str]]:
        """By their points."""
        return {same[0][0].points: sorted(each.student for twins in same for each in twins) for same in self.by_points}


def unequal_marks(course: Course, grades: ClassGrades) -> list[UnequalMarks]:
    """Find every group, meant or not, in the order of the questions. A team counts once."""
    said = [each for each in grades.ledger.decisions if isinstance(each, MeantDifference)]
    found = []
    for scores in scores_by_question(grades):
        question, marked = scores[0].question, _marked_by_hand(scores)
        for group in _remembered_groups(course, question, marked):
            by_points = defaultdict(list)
            for identity in group:
                by_points[marked[identity][0].points].append(marked[identity])
            meant = (each for each in said if each.question_id == question.id and set(each.marks).issuperset(group))
            columns = [by_points[points] for points in sorted(by_points, reverse=True)]
            found.append(UnequalMarks(question, columns, next(meant, None)))
    return found


def _marked_by_hand(scores: Sequence[Score]) -> dict[str, Twins]:
    """The finished marks on written answers, by their `_identity`."""
    marked = defaultdict(list)
    for score in scores:
        is_marked = score.manual is not None and not score.pending and not score.question.automatic
        if is_marked and score.answer.digest and not score.answer.is_blank:
            marked[_identity(score)].append(score)
    return dict(sorted(marked.items()))


def _identity(score: Score) -> str:
    """A digest of an answer with its points and ticks. A comment does not change it."""
    numbers = filter(None, [score.answer.numbers_that_matter])
    return fingerprint(score.answer.text_digest, score.points, score.mark.full, score.mark.items, *numbers)


def _remembered_groups(course: Course, question: Question, marked: Mapping[str, Twins]) -> list[list[str]]:
    """`groups_of` the marked answers. That takes a moment in a large class, so the last result is kept."""
    points = {identity: twins[0].points for identity, twins in marked.items()}
    if len(set(points.values())) < 2:
        return []
    answers = {identity: twins[0].answer for identity, twins in marked.items()}
    path = course.private("unequal-marks") / f"{fingerprint(question.id)}.json"
    version = fingerprint([(identity, len(answer.written)) for identity, answer in answers.items()])
    kept: dict[str, list[list[str]]] = json.loads(path.read_bytes()) if path.exists() else {}
    if version not in kept:
        kept = {version: groups_of(answers, points)}
        write_atomically(path, json.dumps(kept).encode())
    return kept[version]


def groups_of(answers: Mapping[str, Answer], points: Mapping[str, float]) -> list[list[str]]:
    """Join every two near-identical answers whose points differ.

    Those with pictures must be the very same, and both must have the same numbers where those matter.
    """
    # These are slow to import, and most commands never compare answers.
    from scipy.cluster.hierarchy import DisjointSet

    from psetkit.notebooks.similarity import NEARLY_IDENTICAL, Similarity

    similarity = Similarity({id_: () if each.has_pictures else each.written for id_, each in answers.items()})
    by_digest = defaultdict(list)
    for id_, answer in answers.items():
        by_digest[answer.text_digest].append(id_)
    joined = DisjointSet(answers)
    for one, near in similarity.neighbours(NEARLY_IDENTICAL):
        numbers = answers[one].numbers_that_matter
        differing = {
            other
            for other in (*near, *by_digest[answers[one].text_digest])
            if points[other] != points[one] and answers[other].numbers_that_matter == numbers
        }
        for other in differing - joined.subset(one) if differing else ():
            joined.merge(one, other)
    groups = []
    for members in sorted(sorted(each) for each in joined.subsets() if len(each) > 1):
        by_points = defaultdict(list)
        for id_ in members:
            by_points[points[id_]].append(id_)
        odd = min(by_points.values(), key=len)[0]
        nearest = (similarity.nearest(odd, same) for same in by_points.values() if odd not in same)
        groups.append(list(dict.fromkeys([odd, *(each[0] for each in nearest if each), *members])))
    return groups
