"""The marked answer that is most like the one on the screen, whose mark a marker may copy."""

from dataclasses import dataclass

from psetkit.records.grades import Score
from psetkit.records.marks import Item
from psetkit.web.marking.queue import waits
from psetkit.web.marking.session import MarkingSession
from psetkit.web.marking.work import SubmittedWork
from psetkit.web.rendering.differences import Segment, differences, differences_html
from psetkit.workflows.deciding.marking import QuestionScores


@dataclass(frozen=True)
class Precedent:
    """A marked answer, and how it differs from the one on the screen."""

    score: Score
    work: SubmittedWork
    ticked: list[Item]
    is_identical: bool
    segments: list[Segment]
    """From its text to that of the answer on the screen."""
    not_compared: list[str]
    """What else the two may differ in."""

    @property
    def changes(self) -> list[Segment]:
        return [segment for segment in self.segments if segment.differs]

    @property
    def html(self) -> str:
        return differences_html(self.segments)


def precedent_for(
    marking: MarkingSession, scores: QuestionScores, score: Score, work: SubmittedWork
) -> Precedent | None:
    """The marked answer that is most like this one. None unless this waits for a mark, and one is alike."""
    if not waits(score) or score.mark.unfinished_by:
        return None
    marked = [
        each for each in scores.by_student.values() if each.mark.marked and not (each.pending or each.mark.outside)
    ]
    twin = marking.identical(score, marked, scores.ledger)
    numbers, likeness = score.answer.numbers_that_matter, marking.likenesses.of(scores)
    same_numbers = [each for each in marked if each.answer.numbers_that_matter == numbers]
    other = twin or likeness.nearest(score, same_numbers) or likeness.nearest(score, marked)
    if other is None:
        return None
    theirs, ticked = marking.work(marking.id_of(other.student), named=work.named), other.mark.ticked(scores.rubric)
    if twin:
        return Precedent(other, theirs, ticked, is_identical=True, segments=[], not_compared=[])
    is_code = any(passage.is_code for passage in score.answer.written)
    unseen = {
        "the numbers in their question, which are not this student’s": other.answer.numbers_that_matter != numbers,
        "pictures": score.answer.has_pictures or other.answer.has_pictures,
        "outputs": is_code or marking.views[score.question.id].rests_on_output,
        "other files": work.has_other_files or theirs.has_other_files,
    }
    segments = differences(theirs.typed(other.answer), work.typed(score.answer), is_code=is_code)
    not_compared = [name for name, is_there in unseen.items() if is_there]
    return Precedent(other, theirs, ticked, is_identical=False, segments=segments, not_compared=not_compared)
