"""What a dry run tells one student, as a web page or as a notebook."""

import json
import re
from collections import Counter
from dataclasses import dataclass

from psetkit.course.settings import Settings
from psetkit.grading.drafts import Finding, Status
from psetkit.notebooks.masters import Assignment, Role
from psetkit.notebooks.titles import titles
from psetkit.web.reports.templating import page, render
from psetkit.workflows.class_grading.drafts import Draft


@dataclass(frozen=True)
class Wording:
    """How a page shows and explains one status."""

    sign: str
    look: str
    """The sign's class in the stylesheet."""
    word: str
    meaning: str = ""


WORDING = {
    Status.RIGHT: Wording("✓", "good", "right"),
    Status.WRONG: Wording("✗", "bad", "not right yet"),
    Status.RESTS: Wording(
        "↑",
        "warn",
        "depends on earlier work",
        "It is not the expected answer, but it is worked from an earlier one that is wrong, rounded or not checked "
        "here. Look at that one first. In the real grading, right working from your own answer earns its points.",
    ),
    Status.MISSING: Wording(
        "○",
        "bad",
        "no answer found",
        "It has no value when the notebook is run from the top. Restart the runtime, run all, and look for an error.",
    ),
    Status.UNSURE: Wording(
        "?",
        "warn",
        "could not be checked",
        "That says neither that it is right nor that it is wrong. Restart the runtime, run all, and read the "
        "self-check. If it stays so, a person will look at it in the real grading.",
    ),
    Status.CHOICE: Wording(
        "–",
        "quiet",
        "not checked in a dry run",
        "It is a choice, and knowing that one option is wrong would point to another.",
    ),
    Status.BLANK: Wording("○", "bad", "still blank"),
    Status.ELSEWHERE: Wording("?", "warn", "its answer cell is blank, but a marker will look at what else you added"),
}


@dataclass(frozen=True)
class QuestionFindings:
    """What a dry run found in each part of one question."""

    title: str
    findings: list[Finding]

    @property
    def right(self) -> list[str]:
        """The labels of the parts that are right."""
        return [each.label for each in self.findings if each.status is Status.RIGHT]

    @property
    def others(self) -> list[Finding]:
        """The findings of the other parts. An unanswered question gets one line."""
        if all(each.status is Status.MISSING for each in self.findings):
            return [Finding("", Status.MISSING)]
        return [each for each in self.findings if each.status is not Status.RIGHT]


class DraftPages:
    """Makes the page of each draft of an assignment."""

    def __init__(self, settings: Settings, assignment: Assignment) -> None:
        self._settings, self._title = settings, f"Dry run of {assignment.name}"
        self._titles = titles(assignment.masters)
        self._automatic = {
            master.path_of(each) for master in assignment.masters for each in master.questions if each.role is Role.TEST
        }

    def html(self, draft: Draft) -> bytes:
        names = _names(draft)
        heading = render("heading.html", course=self._settings.course.title, title=self._title, about=names)
        return page(f"{self._title}: {names}", heading + self._render("dry_run.html", draft))

    def notebook(self, draft: Draft) -> bytes:
        """The page as a notebook of one Markdown cell, for an LMS that takes back only notebooks."""
        text = self._render("dry_run.md", draft)
        cell = {"cell_type": "markdown", "metadata": {}, "source": text}
        return json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1).encode()

    def _render(self, template: str, draft: Draft) -> str:
        problems: dict[str, list[QuestionFindings]] = {}
        written = []
        for path, findings in draft.findings.items():
            question = QuestionFindings(self._titles[path].text, findings)
            if path not in self._automatic:
                written.append(question)
            elif findings:
                problems.setdefault(self._titles[path].problem or "Questions", []).append(question)
        counts = Counter(each.status for path in self._automatic for each in draft.findings.get(path, ()))
        return render(
            template,
            title=self._title,
            names=_names(draft),
            handed_in=draft.handed_in and self._settings.local(draft.handed_in),
            problem=draft.problem,
            failed=bool(draft.failure),
            counts=[(WORDING[status], counts[status]) for status in WORDING if counts[status]],
            problems=problems,
            written=written,
            unwritten=[each for each in written if each.findings[0].status is not Status.WRITTEN],
            wording=WORDING,
            literal=_literal,
        )


def _names(draft: Draft) -> str:
    return ", ".join(owner.name or owner.id for owner in draft.owners) or draft.sender


def _literal(text: str) -> str:
    """Text as Markdown that shows just that."""
    return re.sub(r"[^\w .,]|_", lambda match: f"&#{ord(match[0])};" if match[0].isascii() else match[0], text)
