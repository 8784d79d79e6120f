"""A marker's words as they will be on the student's feedback page."""

import threading

from psetkit.course.folder import Course
from psetkit.records.questions import Question
from psetkit.web.rendering.markup import line_html
from psetkit.workflows.withholding import Withholder

_WHY_A_GAP = '<p class="quiet">An answer’s value is left out, unless the feedback has the solutions.</p>'


class Previewer:
    def __init__(self, course: Course, assignment: str) -> None:
        self._withholder, self._preparing = Withholder(course, assignment, ()), threading.Lock()

    def html(self, text: str, question: Question) -> str:
        with self._preparing:
            self._withholder.prepare_for([text])
        told = self._withholder.without_values(text, question.path)
        return line_html(told) + (_WHY_A_GAP if told != text else "")
