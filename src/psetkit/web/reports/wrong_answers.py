"""How one question went wrong: the slips that its author named, and the wrong values that nobody foresaw."""

import ast
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from psetkit.checks.verdicts import Outcome
from psetkit.course.folder import Course
from psetkit.notebooks.reading import SavedCell, cells_in
from psetkit.records.grades import Score
from psetkit.records.key_alerts import Case, KeyAlert, by_key, slip_of

LONGEST_EXAMPLE = 600


@dataclass(frozen=True)
class SlipMade:
    """A slip that the author named, and who made it."""

    question: str
    hint: str
    students: list[str]


@dataclass(frozen=True)
class SharedValue:
    """A wrong value that several students gave for one part, and that is no named slip."""

    question: str
    label: str
    given: str
    key: str
    """The key's value in brief. Empty for a result from before it was recorded."""
    students: list[str]
    passed: int
    """How many passed the same part."""
    hinted: int
    """How many of the group were given a hint on another part of the question."""
    command: str
    """Empty where `psetkit remedy` would refuse the value."""
    example: str
    """From the first student's code."""
    form: int = 0
    """The form that it is confined to, if the forms' keys differ."""

    @property
    def explained(self) -> bool:
        """Whether all of them made a slip elsewhere in the question.

        A slip's hint goes on the first part that it spoils, and it may spoil several.
        """
        return self.hinted == len(self.students)


@dataclass(frozen=True)
class AcceptedPart:
    """A part of a question that some students have right by `psetkit remedy --accept`."""

    question: str
    label: str
    students: list[str]
    """Those who have its points only because an answer to it, or to an earlier question, was accepted."""


def accept_command(assignment: str, name: str, student: str, part: int | None = None) -> str:
    """The command that accepts a student's answer from everyone.

    `name` is the one by which `psetkit remedy` knows the question.
    """
    words = ["psetkit", "remedy", assignment, name, "--accept", student]
    return shlex.join([*words, "--part", str(part)] if part else words)


def graded_cells(course: Course, assignment: str, score: Score) -> list[SavedCell]:
    """The cells of a student's graded notebook that hold this answer."""
    path = course.folder("autograded", assignment, score.student) / f"{score.question.notebook}.ipynb"
    return [cell for cell in cells_in(path) if cell.id in score.answer.cells]


def accepted_parts(scores: Sequence[Score]) -> list[AcceptedPart]:
    students = defaultdict(list)
    for score in scores:
        for label in dict.fromkeys(each.label for each in score.verdicts if each.accepted):
            students[label].append(score.student)
    return [AcceptedPart(scores[0].question.title, label, each) for label, each in students.items()]


def slips_made(scores: Sequence[Score]) -> list[SlipMade]:
    """The named slips that were made in one question.

    Across forms, each in the words of the lowest form on which it was made.
    """
    students, hints = defaultdict(set), dict[str, str]()
    for score in sorted(scores, key=lambda each: each.answer.form):
        for verdict in (each for each in score.verdicts if each.hint):
            students[hints.setdefault(slip_of(score, verdict), verdict.hint)].add(score.student)
    return [SlipMade(scores[0].question.title, hint, sorted(students[hint])) for hint in sorted(students)]


def shared_values(
    course: Course, assignment: str, name: str, scores: Sequence[Score], alerts: Sequence[KeyAlert]
) -> Iterator[SharedValue]:
    """The wrong values that several students gave in one question, but for those that an alert shows.

    `name` is the question's, as commands know it.
    """
    agreements = (each for alert in alerts if alert.question == scores[0].question for each in alert.agreements)
    shown = {_value_of(case) for each in agreements if not each.across_forms for case in each.cases}
    parts: dict[str, list[Case]] = defaultdict(list)
    for score in sorted(scores, key=lambda each: each.student):
        for part, verdict in enumerate(score.verdicts, start=1):
            parts[verdict.label].append(Case(score, part, verdict))
    for pools in map(by_key, parts.values()):
        for pool in pools:
            passed = len({case.score.student for case in pool if case.verdict.passed})
            for cases in _equal_and_wrong(pool):
                if len(cases) > 1 and _value_of(cases[0]) not in shown:
                    first, verdict = cases[0], cases[0].verdict
                    command = accept_command(assignment, name, first.score.student, first.part)
                    yield SharedValue(
                        question=first.score.question.title,
                        label=verdict.label,
                        given=first.miss.answer or verdict.given,
                        key=first.miss.key,
                        students=[case.score.student for case in cases],
                        passed=passed,
                        hinted=sum(any(each.hint for each in case.score.verdicts) for case in cases),
                        command=command if verdict.can_be_accepted else "",
                        example=_example(course, assignment, first.score, verdict.label),
                        form=first.score.answer.form if len(pools) > 1 else 0,
                    )


def _value_of(case: Case) -> tuple[str, str, int]:
    return case.verdict.label, case.verdict.given, case.score.answer.form


def _equal_and_wrong(cases: list[Case]) -> list[list[Case]]:
    """The wrong answers that no named slip explains, grouped by their value. Each student comes once in a group."""
    groups: dict[str, dict[str, Case]] = defaultdict(dict)
    for case in cases:
        if case.verdict.outcome is Outcome.FAILED and case.verdict.given and not case.verdict.hint:
            groups[case.verdict.given].setdefault(case.score.student, case)
    return [list(each.values()) for each in groups.values()]


def _example(course: Course, assignment: str, score: Score, label: str) -> str:
    """The last statement that sets the name in the label, or else the student's code for the question."""
    code = "\n".join(cell.source for cell in graded_cells(course, assignment, score))
    names = label.split("`")[1::2]
    try:
        setting = [each for each in ast.parse(code).body if _sets(each, names)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        setting = []
    code = "\n".join(code.split("\n")[setting[-1].lineno - 1 : setting[-1].end_lineno]) if setting else code.strip()
    return code[:LONGEST_EXAMPLE] + ("…" if len(code) > LONGEST_EXAMPLE else "")


def _sets(statement: ast.stmt, names: list[str]) -> bool:
    if isinstance(statement, ast.FunctionDef):
        return statement.name in names
    return any(
        isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id in names
        for node in ast.walk(statement)
    )
