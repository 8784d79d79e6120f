"""Grade one student's submission: files in, scores and executed notebooks out."""

from collections.abc import Sequence
from dataclasses import dataclass

from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.course.folder import Course
from psetkit.course.remedies import Remedy, remedied
from psetkit.course.repairs import Repair
from psetkit.course.submissions import TIMESTAMP_FILE, digest_of, is_notebook
from psetkit.grading.editions import Edition, likely_versions
from psetkit.grading.execution import Execution, describe_limit, execute
from psetkit.grading.graded_notebook import graded_notebook
from psetkit.grading.identifying import Found, find_notebooks
from psetkit.grading.judge import judge
from psetkit.grading.reconcile import Reconciled, reconcile
from psetkit.grading.reference import Reference
from psetkit.grading.result import Result, answer_to
from psetkit.notebooks.masters import Assignment, Master, Role
from psetkit.notebooks.regions import Markers
from psetkit.notebooks.releases import Release, earlier_releases
from psetkit.sandbox.runner import Runner

SCANS = (".pdf", ".png", ".jpg", ".jpeg", ".heic", ".webp", ".docx")


@dataclass(frozen=True)
class Judged:
    """One notebook, judged as one release."""

    master: Master
    reconciled: Reconciled
    execution: Execution
    verdicts: dict[str, list[Verdict]]

    @property
    def earned(self) -> float:
        return sum(map(_earned, self.verdicts.values()))


class Grader:
    def __init__(self, course: Course, assignment: Assignment, runner: Runner) -> None:
        self.assignment, self._course, self._runner = assignment, course, runner
        self._editable = set(course.config.Autograde.get("exclude_overwriting", {}).get(assignment.name, ()))
        self._supplied = runner.backend.supply(assignment.files)
        self.keys = {master: Reference(master, runner, self._supplied) for master in assignment.masters}
        earlier = earlier_releases(course, assignment)
        self._editions = {
            master: [self.edition(master, release) for release in earlier if release.notebook == master.name]
            for master in assignment.masters
        }

    def edition(self, master: Master, release: Release) -> Edition:
        supplied = self._supplied | self._runner.backend.supply(release.files)
        return Edition(master, release, Markers.of(self._course.config), self._runner, supplied)

    def grade(
        self,
        files: dict[str, bytes],
        result: Result,
        remedies: dict[tuple[str, str], list[Remedy]],
        repairs: Sequence[Repair],
    ) -> dict[str, bytes]:
        """Fill in `result`, and return the executed notebooks by file name."""
        found = find_notebooks(self.assignment, files, repairs, result.flags)
        own_files = {
            path: content
            for path, content in files.items()
            if (path not in self._supplied or path in self._editable)
            and path != TIMESTAMP_FILE
            and not is_notebook(path)
        }
        scans = {path: content for path, content in own_files.items() if path.lower().endswith(SCANS)}
        scans_digest = digest_of(scans) if scans else ""
        notebooks = {}
        for master in self.assignment.masters:
            judged = self._judge(master, found[master], own_files) if master in found else None
            cells, verdicts = (judged.reconciled.cells, judged.verdicts) if judged else ([], {})
            for question in master.questions:
                if not judged:
                    reason = f"{master.name}.ipynb was not submitted."
                    verdicts[question.name] = [Verdict("the question", question.points, Outcome.FAILED, reason)]
                in_force = remedies.get((master.name, question.name), ())
                verdicts[question.name] = remedied(verdicts.get(question.name, []), question.points, in_force)
                answer = answer_to(question, cells, verdicts[question.name], scans=scans_digest)
                result.answers[master.name, question.name] = answer
            if not judged:
                result.flags.append(f"{master.name}.ipynb was not submitted, and scores zero.")
                continue
            prefix = f"{master.name}: " if len(self.assignment.masters) > 1 else ""
            result.untouched |= {(master.name, cell.master.name) for cell in cells if cell.master and cell.untouched}
            result.repairs += [prefix + repair for repair in (*found[master].repairs, *judged.reconciled.repairs)]
            result.flags += [prefix + flag for flag in (*judged.reconciled.flags, *_surprises(judged.execution))]
            notebooks[f"{master.name}.ipynb"] = graded_notebook(judged.master, judged.execution, verdicts)
        return notebooks

    def _judge(self, master: Master, found: Found, own_files: dict[str, bytes]) -> Judged:
        editions = {edition.original: edition for edition in self._editions[master]}
        versions = likely_versions(found.notebook, [master, *editions]) if editions else [master]
        attempts = []
        for version in versions:
            if version is master:
                execution = self._execute(found.reconciled, self._supplied, own_files)
                attempts.append(Judged(master, found.reconciled, execution, judge(execution, self.keys[master])))
            else:
                attempts.append(self._judge_earlier(master, editions[version], found, own_files))
        best = max(attempts, key=lambda attempt: attempt.earned)
        if len(versions) > 1:
            names = " and ".join(version.version for version in versions)
            best.reconciled.flags.append(f"It mixes releases {names}. Graded as {best.master.version}, its best.")
        elif found.notebook.version not in ("", *(version.version for version in (master, *editions))):
            best.reconciled.flags.append(
                f"It started from release {found.notebook.version[:16]}, of which there is no record. "
                f"Graded as {best.master.version}."
            )
        return best

    def _judge_earlier(self, master: Master, edition: Edition, found: Found, own_files: dict[str, bytes]) -> Judged:
        reconciled = reconcile(edition.corrected, found.notebook.cells)
        reconciled.repairs.append(f"Graded as release {edition.original.version}, from which it started.")
        execution = self._execute(reconciled, edition.supplied, own_files)
        corrected = judge(execution, edition.corrected_key) if edition.corrected_key else {}
        tests = [
            cell for cell in edition.corrected.questions if cell.role is Role.TEST and cell.id in edition.successors
        ]
        unsure = [test for test in tests if not edition.fits(test) or edition.may_ask_otherwise(test)]
        original = {}
        if unsure and edition.original_key:
            as_it_was = reconcile(edition.original, found.notebook.cells)
            verdicts = judge(self._execute(as_it_was, edition.supplied, own_files), edition.original_key)
            old_names = {cell.id: cell.name for cell in edition.original.cells}
            original = {test.name: verdicts[old_names[test.id]] for test in unsure}
        attempted = {
            cell.section for cell in reconciled.cells if cell.role in (None, Role.ANSWER) and not cell.untouched
        }
        settled = {}
        for test in tests:
            today = corrected[test.name] if edition.fits(test) else None
            settled[test.name] = edition.settle(
                test, today, original.get(test.name), attempted=test.section in attempted
            )
            if today and _earned(settled[test.name]) > _earned(today) + 1e-9:
                reconciled.repairs.append(f"Judged {test.name} by that release's own solution.")
        for question in master.questions:
            if question not in edition.successors.values():
                reason = f"Release {edition.original.version} did not have this question, so a person will score it."
                settled[question.name] = [Verdict("the question", question.points, Outcome.NEEDS_PERSON, reason)]
        return Judged(edition.corrected, reconciled, execution, settled)

    def _execute(self, reconciled: Reconciled, supplied: dict[str, str], own_files: dict[str, bytes]) -> Execution:
        supplied = {path: name for path, name in supplied.items() if path not in self._editable & own_files.keys()}
        return execute(self._runner, reconciled.cells, supplied, own_files, render=True, of_a_student=True)


def _earned(verdicts: list[Verdict]) -> float:
    return sum(verdict.earned for verdict in verdicts)


def _surprises(execution: Execution) -> list[str]:
    """Cells that worked for the student and not for us. The cause may be our environment."""
    surprises = []
    for cell, result in execution.results.items():
        if result and result.limit:
            surprises.append(f"{cell.title} {describe_limit(result.limit, execution.limits)}")
        elif result and result.error and cell.ran_cleanly and not cell.untouched:
            error = f"{result.error.name}: {result.error.message[:100]}"
            surprises.append(f"{cell.title} ran cleanly in the saved notebook, but here it raised {error}")
        elif result and result.error and result.error.name == "ModuleNotFoundError":
            surprises.append(f"{cell.title} needs a library that is not installed here: {result.error.message[:100]}")
    return [f"{text[0].upper()}{text[1:]}." for text in surprises[:5]]
