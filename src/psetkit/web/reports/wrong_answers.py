"""How one question went wrong: the slips that its author named, and the wrong values that nobody foresaw."""

import ast
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from psetkit.checks.verdicts import Miss
from psetkit.course.folder import Course
from psetkit.notebooks.reading import cells_in
from psetkit.records.grades import Score
from psetkit.records.key_alerts import KeyAlert

LONGEST_EXAMPLE = 600


@dataclass(frozen=True)
class SlipMade:
    question: str
    hint: str
    students: list[str]


@dataclass(frozen=True)
class SharedValue:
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

    @property
    def explained(self) -> bool:
        """A slip's hint goes on the first part that it spoils, and it may spoil several."""
        return self.hinted == len(self.students)


@dataclass(frozen=True)
class AcceptedPart:
    question: str
    label: str
    students: list[str]
    """Those who have its points only because an answer to it, or to an earlier question, was accepted."""


def accept_command(assignment: str, name: str, student: str, part: int | None = None) -> str:
    """`name` is the one by which `psetkit remedy` knows the question."""
    words = ["psetkit", "remedy", assignment, name, "--accept", student]
    return shlex.join([*words, "--part", str(part)] if part else words)


def accepted_parts(scores: Sequence[Score]) -> list[AcceptedPart]:
    students = defaultdict(list)
    for score in scores:
        for label in dict.fromkeys(each.label for each in score.verdicts if each.accepted):
            students[label].append(score.student)
    return [AcceptedPart(scores[0].question.title, label, each) for label, each in students.items()]


def slips_made(scores: Sequence[Score]) -> list[SlipMade]:
    students = defaultdict(set)
    for score in scores:
        for verdict in score.verdicts:
            if verdict.hint:
                students[verdict.hint].add(score.student)
    return [SlipMade(scores[0].question.title, hint, sorted(students[hint])) for hint in sorted(students)]


def shared_values(
    course: Course, assignment: str, name: str, scores: Sequence[Score], alerts: Sequence[KeyAlert]
) -> list[SharedValue]:
    """Leaves out the groups that an alert shows already. `name` is the question's, as commands know it."""
    agreements = (each for alert in alerts if alert.question == scores[0].question for each in alert.agreements)
    shown = {(each.label, case.verdict.given) for each in agreements for case in each.cases}
    passed: dict[str, set[str]] = defaultdict(set)
    parts: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    by_student = {score.student: score for score in scores}
    for student in sorted(by_student):
        for part, verdict in enumerate(by_student[student].verdicts, start=1):
            if verdict.passed:
                passed[verdict.label].add(student)
            elif not verdict.undecided and verdict.given and not verdict.hint:
                parts[verdict.label, verdict.given].setdefault(student, part)
    groups = []
    for (label, given), members in parts.items():
        if len(members) > 1 and (label, given) not in shown:
            first, part = next(iter(members.items()))
            verdict = by_student[first].verdicts[part - 1]
            command = accept_command(assignment, name, first, part) if verdict.can_be_accepted else ""
            title, miss = scores[0].question.title, verdict.miss or Miss("", given)
            hinted = sum(any(each.hint for each in by_student[student].verdicts) for student in members)
            example = _example(course, assignment, by_student[first], label)
            groups.append(
                SharedValue(
                    title,
                    label,
                    miss.answer or given,
                    miss.key,
                    list(members),
                    len(passed[label]),
                    hinted,
                    command,
                    example,
                )
            )
    return groups


def _example(course: Course, assignment: str, score: Score, label: str) -> str:
    """The last statement that sets the name in the label, or else the student's code for the question."""
    path = course.folder("autograded", assignment, score.student) / f"{score.question.notebook}.ipynb"
    code = "\n".join(cell.source for cell in cells_in(path) if cell.id in score.answer.cells)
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
