"""The steps that let stock `nbgrader generate_feedback` show only what `psetkit feedback` would."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import nbformat
from nbformat import NotebookNode, v4
from nbgrader.preprocessors import NbGraderPreprocessor
from traitlets import List

from psetkit import workflows
from psetkit.course.folder import Course
from psetkit.course.notebook_json import NotebookJson
from psetkit.grading.graded_notebook import verdict_lines
from psetkit.notebooks.preprocessors import Resources, course_of
from psetkit.records.gradebook import Gradebook
from psetkit.records.grades import Score
from psetkit.records.ledger import read_ledger
from psetkit.records.marks import Item
from psetkit.records.reasons import Cause, reasons
from psetkit.records.stock import mirror_rows
from psetkit.web.reports.own_work import Handout, OwnWork, ReturnedCell
from psetkit.workflows.giving_out.early_feedback import require_due
from psetkit.workflows.giving_out.withholding import MarkersLines, Withholders, numbers_to_withhold
from psetkit.workflows.their_numbers import TheirNumbers

_FIELDS = {
    "stream": ("name", "text"),
    "display_data": ("data",),
    "execute_result": ("data",),
    "error": ("ename", "evalue"),
}


class _FeedbackStep(NbGraderPreprocessor):  # type: ignore[misc]
    # nbgrader's `generate_feedback` sets this on every step, and warns of one that lacks it.
    display_data_priority: List[str] = List().tag(config=True)


class KeepOnlyOwnWork(_FeedbackStep):
    """Replace the graded notebook with the student's work as they handed it in, and the reasons for their scores."""

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        assignment, student, notebook = (resources["nbgrader"][key] for key in ("assignment", "student", "notebook"))
        course = course_of(self.config, resources)
        everyone = workflows.status(course, assignment, student)
        require_due(course, everyone, everyone)
        grade = everyone.grades[student]
        verdicts = {each.question.name: each.verdicts for each in grade.scores if each.question.notebook == notebook}
        with Gradebook(course) as gradebook, gradebook.reading() as connection:
            handout = Handout(course, assignment, mirror_rows.answer_cells(connection, assignment))
        marked = {cell.metadata.nbgrader.get("grade_id"): cell for cell in nb.cells if "nbgrader" in cell.metadata}
        # A cell that the records do not know as a question may hold hidden tests all the same.
        questions = {*verdicts, *(name for name, cell in marked.items() if cell.metadata.nbgrader.get("grade"))}
        nb.cells = []
        numbers = {each.question.notebook: each.answer.other_numbers for each in grade.scores}
        for returned in OwnWork(handout, student, numbers).cells(notebook, questions):
            name = returned.name
            told = verdict_lines([replace(each, hint="") for each in verdicts.get(name, ()) if not each.undecided])
            nb.cells.append(_node(returned, marked.get(name), told))
        nb.nbformat_minor = 5
        return nb, resources


class ExplainLostPoints(_FeedbackStep):
    """Add the wording of missed rubric items and overrides' reasons, and take answers' values out of staff's words."""

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        assignment, student, notebook = (resources["nbgrader"][key] for key in ("assignment", "student", "notebook"))
        course = course_of(self.config, resources)
        everyone = workflows.status(course, assignment, student)
        scores = {each.question.path: each for each in everyone.grades[student].scores}
        their_numbers = TheirNumbers(course, assignment)
        withholders = Withholders(course, assignment, their_numbers)
        markers_lines = _markers_lines(course, assignment, withholders, scores.values())
        for cell in (each for each in nb.cells if "nbgrader" in each.metadata):
            path = f"{notebook}/{cell.metadata.nbgrader.get('grade_id')}"
            lines = [cell.metadata.nbgrader.get("comment")]
            numbers = {"", *(each.answer.other_numbers for each in scores.values())}
            if score := scores.get(path):
                rubric = markers_lines.in_rubric(everyone.ledger.rubrics[score.question.id], path)
                rubric, numbers = their_numbers.rubric(score, rubric), numbers_to_withhold(score.answer)
                # nbgrader's comment box has the ticked items in the first form's words.
                lines = [lines[0] and score.mark.text(rubric), *_what_the_marker_said(score, rubric)]
                lines += [f"Hint: {each.hint}" for each in score.verdicts if each.hint and not each.undecided]
            shown = markers_lines.in_text("\n".join(filter(None, lines)), path)
            for release in sorted(numbers):
                shown = withholders.without_values(shown, path, release)
            if shown and path in scores and scores[path].question.automatic:  # A test has no comment box.
                cell.outputs.append(v4.new_output("stream", text=f"{shown}\n"))
            elif shown:
                cell.metadata.nbgrader.comment = shown
        return nb, resources


def _markers_lines(
    course: Course, assignment: str, withholders: Withholders, scores: Collection[Score]
) -> MarkersLines:
    """Those on one student's page. It takes the whole class to tell which forms were handed in."""
    if not any(each.answer.form for each in scores):
        return MarkersLines()
    with Gradebook(course) as gradebook, gradebook.reading() as connection:
        ledger = read_ledger(connection, assignment)
    return withholders.markers_lines(
        ledger, [text for each in scores for text in (each.mark.comment, each.mark.reason)]
    )


def _what_the_marker_said(score: Score, rubric: Sequence[Item]) -> list[str]:
    """A marker's reasons, other than the ticked items and the comment that nbgrader's comment box holds."""
    if score.manual is None:
        return []
    found = [each for each in reasons(score, rubric) if each.cause in (Cause.MISSED, Cause.REJECTED) and each.text]
    lines = [f"({-each.points:+g}) {each.text}" for each in found]
    return [*lines, score.mark.reason, score.mark.comment if score.question.automatic else ""]


def _node(returned: ReturnedCell, graded: NotebookNode | None, told: str) -> NotebookNode:
    """A returned cell as nbconvert wants it, with the graded cell's metadata, and what is `told` as its last output."""
    cell, cell_type = returned.cell, graded.cell_type if graded else returned.cell.cell_type
    make = {"code": v4.new_code_cell, "markdown": v4.new_markdown_cell}.get(cell_type, v4.new_raw_cell)
    node = make(cell.source)
    if graded and "nbgrader" in graded.metadata:
        node.metadata.nbgrader = graded.metadata.nbgrader
    if cell_type != "code":
        node.attachments = nbformat.from_dict(cell.attachments)
        return node
    for output in cell.outputs:
        # A handed-in file need not fit the schema, and nbconvert refuses a notebook that does not.
        with suppress(KeyError, TypeError, ValueError, nbformat.ValidationError):
            node.outputs.append(_output(output))
    if returned.trouble:
        told += f"When it was graded, this cell {returned.trouble}.\n"
    if told:
        node.outputs.append(v4.new_output("stream", text=told))
    return node


def _output(saved: NotebookJson) -> NotebookNode:
    """A saved output with only the fields that nbformat's schema asks for."""

    def joined(value: Any) -> Any:
        return "".join(value) if isinstance(value, list) else value

    saved = {"name": "stdout"} | saved
    fields = {name: joined(saved[name]) for name in _FIELDS[saved["output_type"]]}
    if "data" in fields:
        fields["data"] = {kind: joined(content) for kind, content in fields["data"].items() if "json" not in kind}
    if "ename" in fields:
        fields["traceback"] = [f"{fields['ename']}: {fields['evalue']}"]
    return v4.new_output(saved["output_type"], **fields)
