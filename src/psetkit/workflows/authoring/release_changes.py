"""What a new release changes for students, and what it means for those who hold an earlier one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from psetkit.checks.base import Check, CheckError, Evidence
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.grading.earlier_release import EarlierRelease
from psetkit.grading.grader import Grader
from psetkit.grading.reference import Reference
from psetkit.notebooks.masters import Assignment, Master, Role
from psetkit.notebooks.parameters.declarations import Declarations
from psetkit.notebooks.parameters.draws import record_draw
from psetkit.notebooks.releases import (
    Release,
    all_releases,
    current_versions,
    record_current_forms,
    release_of,
    write_snapshots,
)
from psetkit.records.questions import question_called
from psetkit.sandbox.runner import Runner
from psetkit.workflows.authoring.following_masters import questions_of
from psetkit.workflows.authoring.releasing import has_gone_out


@dataclass(frozen=True)
class NotebookChange:
    """A master beside what is in release/."""

    master: Master
    latest: EarlierRelease
    changed_answers: list[str]
    unjudged: list[str]
    """The questions that a person will score for students who hold the release that is replaced."""


class Revision:
    """The masters as they are now, beside every earlier release, with what the author says the changes mean."""

    def __init__(
        self,
        course: Course,
        assignment: Assignment,
        further_forms: Sequence[Assignment],
        runner: Runner,
        corrections: Sequence[str],
        new_problems: Sequence[str],
    ) -> None:
        self._course, self._assignment, self._further_forms = course, assignment, further_forms
        self._corrections, self._new_problems = (
            {question_called(name, questions_of(assignment)).path for name in typed}
            for typed in (corrections, new_problems)
        )
        if both := self._corrections & self._new_problems:
            raise PsetkitError(f"{min(both)} cannot be both a correction and a new problem.")
        self.may_be_out = _may_be_out(course, assignment.name)
        self.undeclared: set[str] = set()
        """The questions whose text and answer have both changed, of which the author has said nothing."""
        self.changes: list[NotebookChange] = []
        self._no_longer_varied: set[str] = set()
        self._snapshots: list[Release] = []
        self._replaced: set[str] = set()
        grader, latest = Grader(course, assignment, runner), current_versions(course, assignment.name)
        self.withdrawn = sorted(latest[1].keys() - {master.name for master in assignment.masters})
        self.changed_forms = [
            form.form
            for form in further_forms
            if latest.get(form.form) not in (None, {master.name: master.version for master in form.masters})
        ]
        """The further forms that students would see otherwise than in their last release."""
        renewed = {(master.name, master.version) for form in further_forms for master in form.masters}
        releases = [
            each for each in all_releases(course, assignment.name) if (each.notebook, each.version) not in renewed
        ]
        for master in assignment.masters:
            for release in (each for each in releases if each.notebook == master.name):
                earlier, kept = grader.beside(master, release), frozenset[str]()
                is_latest = release.version == latest.get(release.form, {}).get(master.name)
                if release.version != master.version and (not release.is_draft or corrections or new_problems):
                    kept = self._bring_up_to_date(master, earlier, is_latest=is_latest)
                if is_latest and release.form == 1:
                    self.changes.append(_change(master, earlier, kept, grader.references[master]))
        if unchanged := self._new_problems - self._replaced:
            raise PsetkitError(f"{min(unchanged)} cannot be a new problem: no earlier release puts it in other words.")

    def write_snapshots(self) -> None:
        """Record this release, and what it means for the earlier ones. Refuses to guess that."""
        if self.undeclared and self.may_be_out:
            names, first = ", ".join(sorted(self.undeclared)), min(self.undeclared)
            command = f"psetkit release {self._assignment.name}"
            causes = "".join(
                f"`{name}` no longer varies, and students may have another value of it, by which a --correction would "
                "not judge them. To change nothing for them, declare it with `vary` again.\n"
                for name in sorted(self._no_longer_varied)
            )
            raise PsetkitError(
                f"{causes}Both the text and the answer have changed in {names}, and students may have the old release. "
                f"Nothing was released. Say of each which it is:\n"
                f"  {command} --correction {first}    the old answer was wrong, and the new one counts for everyone\n"
                f"  {command} --new-problem {first}   students who have the old text are judged by the old answer"
            )
        forms = (self._assignment, *self._further_forms)
        current = [release_of(master, form) for form in forms for master in form.masters]
        write_snapshots(self._course, self._assignment.name, [*self._snapshots, *current])
        if numbers := self._assignment.numbers:
            draws = [form.numbers.draw for form in self._further_forms if form.numbers]
            record_draw(self._course, self._assignment.name, numbers.draw, draws)
        record_current_forms(self._course, self._assignment.name, self._further_forms)

    def _bring_up_to_date(self, master: Master, earlier: EarlierRelease, *, is_latest: bool) -> frozenset[str]:
        """Work out an earlier release's new snapshot. Returns its questions that keep their own solutions."""
        release, kept = earlier.release, set(earlier.release.new_problems)
        paths = {old.id: master.path_of(earlier.successors[old.id]) for old in earlier.questions}
        for old in earlier.questions:
            if paths[old.id] in self._new_problems and (kept or is_latest or earlier.is_reworded(old)):
                kept.add(old.id)
                self._replaced.add(paths[old.id])
        undeclared = [each for each in earlier.undeclared(frozenset(kept)) if paths[each.id] not in self._corrections]
        if not undeclared:
            self._snapshots.append(self._with_every_number(earlier.brought_up_to_date(frozenset(kept))))
        elif not release.is_draft:
            self._snapshots.append(replace(release, is_draft=True))
            self._no_longer_varied |= self._dropped_from(release)
            several = len(self._assignment.masters) > 1
            self.undeclared |= {paths[each.id] if several else earlier.successors[each.id].name for each in undeclared}
        return frozenset(kept)

    def _dropped_from(self, release: Release) -> set[str]:
        """The release's parameters that today's masters do not vary, under their own names or new ones."""
        if not self._assignment.numbers:
            return set(release.numbers)
        today = Declarations(self._course, self._assignment.name).numbers(release.draw).draw.values
        renamed = {value for name, value in today.items() if name not in release.numbers}
        return {name for name, value in release.numbers.items() if name not in today and value not in renamed}

    def _with_every_number(self, release: Release) -> Release:
        """Add to a release the parameters that are newer than it, so that it keeps their present own values."""
        if not self._assignment.numbers:
            return release
        values = Declarations(self._course, self._assignment.name).numbers(release.draw).draw.values
        return replace(release, numbers=release.numbers | values)


def _may_be_out(course: Course, assignment: str) -> bool:
    """Whether students may have a release: unless its date is still to come, and nothing says otherwise."""
    date = course.settings.of(assignment).release
    is_early = date and course.settings.zoned(date) > datetime.now(UTC)
    return not is_early or has_gone_out(course, assignment)


def _change(master: Master, latest: EarlierRelease, kept: frozenset[str], reference: Reference) -> NotebookChange:
    """Compare a master with its latest release. The `kept` questions there keep their own solutions."""
    solved = latest.solved(kept)
    unjudged = [each.title for each in solved.master.questions if each.role is Role.TEST and not solved.can_judge(each)]
    earlier = (latest.reference_to(latest.master) if latest.release.sources else None) or solved.reference
    return NotebookChange(master, latest, _changed_answers(latest, earlier, reference), unjudged)


def _changed_answers(latest: EarlierRelease, earlier: Reference | None, key: Reference) -> list[str]:
    """The questions on which the earlier solution, with the earlier numbers, would now lose points."""
    changed = []
    for old in (earlier.master if earlier else latest.master).questions:
        new = latest.successors.get(old.id)
        if new is None or new.role is not Role.TEST:
            continue
        if earlier is None or not new.checks:
            same = earlier is not None and old.source == new.source and old.id not in earlier.failed_plain_tests
        else:
            then = [earlier.key.of(check) for check in old.checks]
            now = [(check, key.key.of(check)) for check in new.checks]
            same = len(then) == len(now) and all(_passes(*pair, was) for pair, was in zip(now, then, strict=True))
        if not same:
            changed.append(new.title)
    return changed


def _passes(check: Check, key: list[Evidence], earlier: list[Evidence]) -> bool:
    """Whether an earlier solution's evidence passes today's check."""
    try:
        return all(verdict.passed for verdict in check.judge(earlier[: len(check.probes())], key))
    except (CheckError, ValueError, IndexError):
        return False
