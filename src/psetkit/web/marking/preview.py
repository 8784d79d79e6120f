"""A marker's words as they will be on the student's feedback page."""

import threading

from psetkit.course.folder import Course
from psetkit.records.questions import Question
from psetkit.web.rendering.markup import line_html
from psetkit.workflows.giving_out.withholding import Withholders
from psetkit.workflows.their_numbers import TheirNumbers

_WHY_A_GAP = '<p class="quiet">An answer’s value is left out, unless the feedback has the solutions.</p>'


class Previewer:
    """Renders a marker's words without the answers' values, and says so where one was taken out."""

    def __init__(self, course: Course, assignment: str, their_numbers: TheirNumbers) -> None:
        self._withholders, self._preparing = Withholders(course, assignment, their_numbers), threading.Lock()

    def html(self, text: str, question: Question, other_numbers: str = "") -> str:
        told = text
        with self._preparing:
            for numbers in sorted({"", other_numbers}):
                told = self._withholders.without_values(told, question.path, numbers)
        return line_html(told) + (_WHY_A_GAP if told != text else "")
