"""Which of the answers to a question are alike."""

import threading
from collections.abc import Callable, Iterable, Sequence

from psetkit.notebooks.phrases import Passage
from psetkit.notebooks.similarity import ALIKE, Similarity
from psetkit.records.book import fingerprint
from psetkit.records.grades import Score
from psetkit.workflows.deciding.marking import QuestionScores


def _texts(scores: QuestionScores) -> dict[str, Sequence[Passage]]:
    return {student: score.answer.written for student, score in scores.by_student.items()}


class Likeness:
    """A comparison of one question's answers, which holds until an answer comes, goes or changes."""

    def __init__(self, scores: QuestionScores, id_of: Callable[[str], str]) -> None:
        self.texts = _texts(scores)
        # Shuffled in a way of this question's own, so that nobody is always first and the order tells no name.
        students = sorted(self.texts, key=lambda student: fingerprint(scores.question.id, id_of(student)))
        self._similarity = Similarity({student: self.texts[student] for student in students})
        self.order = self._similarity.order()
        """The students, with like answers next to each other."""

    def nearest(self, score: Score, among: Iterable[Score]) -> Score | None:
        """The most similar of some other answers, unless even that one is not alike."""
        others = {each.student: each for each in among}
        found = self._similarity.nearest(score.student, others)
        if not found:
            return None
        student, similarity = found
        return others[student] if similarity >= ALIKE else None


class Likenesses:
    """Keeps each question's comparison, since making one for a large class takes longer than a key should."""

    def __init__(self, id_of: Callable[[str], str]) -> None:
        self._id_of, self._making = id_of, threading.Lock()
        self._by_question: dict[str, Likeness] = {}

    def of(self, scores: QuestionScores) -> Likeness:
        texts = _texts(scores)
        with self._making:
            kept = self._by_question.get(scores.question.id)
            if kept is None or kept.texts != texts:
                kept = self._by_question[scores.question.id] = Likeness(scores, self._id_of)
            return kept
