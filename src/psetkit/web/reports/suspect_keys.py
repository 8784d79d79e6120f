"""What the report shows of a key that may be wrong: the master's work beside a student's, and what to do."""

import os
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from psetkit.course.folder import Course
from psetkit.notebooks.masters import Master, MasterCell, Role
from psetkit.records.grades import Score
from psetkit.records.key_alerts import Agreement, KeyAlert
from psetkit.records.questions import Question, short_names
from psetkit.web.rendering.cells import cell_html, figures_in
from psetkit.web.rendering.pictures import bundled
from psetkit.web.reports.wrong_answers import accept_command, graded_cells
from psetkit.workflows.their_numbers import TheirNumbers

MOST_FIGURES = 2


@dataclass(frozen=True)
class CodeAndFigures:
    """An answer's code, and its last figures as data: URIs."""

    html: str
    figures: list[str]


@dataclass(frozen=True)
class SuspectKey:
    """The report's section on one key that may be wrong."""

    alert: KeyAlert
    name: str
    """The question, as commands know it."""
    master_path: str
    answer_cells: list[str]
    """The names of the master's cells that hold the solution."""
    solution: CodeAndFigures
    student: str
    """One who answered as most did."""
    form: int
    """Theirs, in which the solution is given too. 0 without forms."""
    their_work: CodeAndFigures
    accept_commands: list[str]
    """Empty where `psetkit remedy` cannot accept such an answer."""

    @property
    def typed_name(self) -> str:
        return shlex.quote(self.name)


def suspect_keys(
    course: Course, assignment: str, alerts: Sequence[KeyAlert], questions: Sequence[Question]
) -> list[SuspectKey]:
    """Gather what the report shows of each alert."""
    if not alerts:
        return []
    # This imports nbgrader and the sandbox, which a report with no alert does without.
    from psetkit.workflows.authoring.reference_outputs import reference_outputs

    their_numbers, names = TheirNumbers(course, assignment), dict(zip(questions, short_names(questions), strict=True))
    suspects = []
    for alert in alerts:
        score = _typical(alert)
        (master, test), loaded = their_numbers.question(score), their_numbers.assignment(score.answer.other_numbers)
        answers, their_work = _answer_cells(master, test), _work_of(course, assignment, score)
        outputs = reference_outputs(course, loaded, master) if their_work.figures else {}
        figures = [bundled(each.get("data", {})) for cell in answers for each in outputs.get(cell.id, ())]
        sources = [cell.model_answer for cell in answers] + ([] if test.checks else [test.source])
        suspects.append(
            SuspectKey(
                alert,
                names[alert.question],
                os.path.relpath(course.folder("source", assignment) / f"{master.name}.ipynb", course.root),
                [cell.name for cell in answers],
                CodeAndFigures(_code(sources), [each for each in figures if each][-MOST_FIGURES:]),
                score.student,
                score.answer.form,
                their_work,
                _accept_commands(assignment, names[alert.question], alert.agreements, score),
            )
        )
    return suspects


def _typical(alert: KeyAlert) -> Score:
    """The score of a student who is in as many of the groups as anyone, and has as few other faults."""
    cases = [case for each in alert.agreements for case in each.cases if case.loses_points]
    groups = Counter(case.score.student for case in cases)
    return min(cases, key=lambda case: (-groups[case.score.student], -case.score.points)).score


def _accept_commands(assignment: str, name: str, agreements: Sequence[Agreement], typical: Score) -> list[str]:
    """One command for the whole question if that accepts just the parts in question, or else one for each."""
    agreements = [each for each in agreements if not each.across_forms]  # An answer is accepted on one form.
    theirs = {case.part for each in agreements for case in each.cases if case.score is typical}
    acceptable = {part for part, verdict in enumerate(typical.verdicts, start=1) if verdict.can_be_accepted}
    if theirs and theirs == acceptable and len(theirs) == len(agreements):
        return [accept_command(assignment, name, typical.student)]
    examples = [each.example for each in agreements if each.example.verdict.can_be_accepted]
    return [accept_command(assignment, name, each.score.student, each.part) for each in examples]


def _answer_cells(master: Master, test: MasterCell) -> list[MasterCell]:
    return [cell for cell in master.cells if cell.section == test.section and cell.role is Role.ANSWER]


def _work_of(course: Course, assignment: str, score: Score) -> CodeAndFigures:
    cells = graded_cells(course, assignment, score)
    figures = [figure for cell in cells for figure in figures_in(cell)]
    return CodeAndFigures(_code([cell.source for cell in cells]), figures[-MOST_FIGURES:])


def _code(sources: Sequence[str]) -> str:
    return "".join(cell_html({"cell_type": "code", "source": source}) for source in sources)
