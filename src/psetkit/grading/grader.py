"""Grade one attempt: files in, a result and executed notebooks out."""

import hashlib
import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.course.folder import Course
from psetkit.course.paired_copies import paired_copies
from psetkit.course.submissions import TIMESTAMP_FILE, attachments, digest_of
from psetkit.grading.acceptance import AcceptedAnswer
from psetkit.grading.carrying import Accepted
from psetkit.grading.cells import Cell
from psetkit.grading.earlier_release import EarlierRelease, Solved, likely_versions
from psetkit.grading.execution import Execution, execute
from psetkit.grading.failures import suspect_failures
from psetkit.grading.helper_notebooks import helper_notebooks
from psetkit.grading.identifying import NotebookCopy, find_notebooks, states_other_numbers
from psetkit.grading.judge import judge
from psetkit.grading.own_words import own_words, shows_pictures
from psetkit.grading.reconcile import Reconciled, reconcile
from psetkit.grading.reference import Reference
from psetkit.grading.result import NO_ANSWER, Answer, Doubt, DoubtKind, Result, answers_differ
from psetkit.grading.solution_files import mentions, without_solutions
from psetkit.notebooks.loading import refilled
from psetkit.notebooks.masters import Assignment, Master, MasterCell, Role
from psetkit.notebooks.regions import Markers
from psetkit.notebooks.releases import Release, all_releases, release_of
from psetkit.sandbox.runner import Runner

MOST_NOTES_ON_FAILURES = 5
_STAMP = re.compile(r"<sub>.*, release (\w+)</sub>")


@dataclass(frozen=True)
class Judged:
    """One notebook, judged as one release."""

    master: Master
    reconciled: Reconciled
    execution: Execution
    verdicts: dict[str, list[Verdict]]
    """By the question's name."""
    reference: Reference | None
    """None if the release's solutions cannot be run."""
    other_numbers: str = ""
    """The release's version, if its parameters are not today's."""

    def earned(self, question: MasterCell) -> float:
        return round(sum(verdict.earned for verdict in self.verdicts.get(question.name, ())), 6)


class Grader:
    def __init__(self, course: Course, assignment: Assignment, runner: Runner) -> None:
        everything = assignment.files
        assignment, references, self._finder = without_solutions(course, assignment, runner)
        self.withheld = sorted(everything.keys() - assignment.files.keys())
        """The files that seem to hold solutions, which no code is given."""
        self._out_of_reach = {path for path in self.withheld if not self._finder.is_output(path)}
        self._out_of_reach |= paired_copies(course, assignment.name) - assignment.files.keys()
        self.assignment, self._course, self._runner = assignment, course, runner
        self._editable = set(course.config.Autograde.get("exclude_overwriting", {}).get(assignment.name, ()))
        self._supplied = runner.backend.supply(assignment.files)
        self.references = {reference.master: reference for reference in references}
        self.accepted: dict[str, list[AcceptedAnswer]] = {}
        """What staff have accepted beside the key, by the question's path."""
        self._refilled: dict[str, Assignment] = {}
        self.releases = all_releases(course, assignment.name)
        self.earlier = {
            master: [
                self.beside(master, release)
                for release in self.releases
                if release.notebook == master.name and release.version != master.version
            ]
            for master in assignment.masters
        }
        self._handed_out = set(assignment.files.values()).union(*(each.files.values() for each in self.releases))

    def beside(self, master: Master, release: Release) -> EarlierRelease:
        supplied = self._supplied | self._runner.backend.supply(self._finder.harmless(release.files))
        key = json.dumps(release.numbers, sort_keys=True) + digest_of(release.draw.files)
        if key not in self._refilled:
            self._refilled[key] = refilled(self._course, self.assignment, release.draw)
        with_its_numbers = self._refilled[key]
        counterpart = next(each for each in with_its_numbers.masters if each.name == master.name)
        return EarlierRelease(
            master,
            counterpart,
            release_of(counterpart, with_its_numbers).files,
            release,
            Markers.of(self._course.config),
            self._runner,
            supplied,
        )

    def grade(
        self, files: dict[str, bytes], replacements: Sequence[tuple[str, str]], chosen: Collection[str]
    ) -> tuple[Result, list[Judged]]:
        """Grade an attempt, with a TA's `replacements` in its code and the notebooks that they have `chosen`."""
        beside, helpers = helper_notebooks(self.assignment, files)
        found = find_notebooks(
            self.assignment, {path: files[path] for path in files if path not in helpers}, replacements
        )
        own_files = {
            path: content
            for path, content in beside.items()
            if (path not in self._supplied or path in self._editable) and path != TIMESTAMP_FILE
        }
        attached = attachments(files, self._handed_out) | {name: files[name] for name in (*found.unrelated, *helpers)}
        result, notebooks = Result(notes=[f"Not graded: {why}." for why in found.unrelated.values()]), []
        if not chosen:
            result.doubts += [Doubt(DoubtKind.NOTEBOOK, f"Not graded: {why}.") for why in found.damaged.values()]
        for master in self.assignment.masters:
            if master not in found.copies:
                reason = f"{master.name}.ipynb was not submitted."
                result.notes.append(f"{master.name}.ipynb was not submitted, and scores zero.")
                for each in master.questions:
                    may_be_attached = attached and each.role is not Role.TEST
                    verdicts = [] if may_be_attached else [_whole(each, Outcome.FAILED, reason)]
                    result.answers[master.path_of(each)] = _answer(each, [], verdicts, attached)
                continue
            copies = [copy for copy in found.copies[master] if copy.file in chosen] or found.copies[master]
            judged, *others = (self._judge(master, copy, own_files) for copy in copies)
            answers = _answers(master, judged, attached)
            if any(answers_differ(answers, _answers(master, other, attached)) for other in others):
                names = " and ".join(copy.file for copy in copies)
                text = f"{names} are all {master.name}.ipynb. Graded {copies[0].file}."
                result.doubts.append(Doubt(DoubtKind.NOTEBOOK, text))
            result.answers |= answers
            result.was_lent_answers |= judged.execution.was_lent_answers
            self._add_findings(result, master, copies[0], judged)
            notebooks.append(judged)
        return result, notebooks

    def _add_findings(self, result: Result, master: Master, copy: NotebookCopy, judged: Judged) -> None:
        """Add a notebook's fixes, notes and doubts to the result. A doubt that can change no score is only a note."""
        reconciled = judged.reconciled
        fixes, notes = list(reconciled.fixes), list(reconciled.notes)
        if copy.notebook.kernel not in ("", master.release["metadata"].get("kernelspec", {}).get("name")):
            fixes.insert(0, f"Ignored its kernel name, {copy.notebook.kernel[:40]}.")
        if copy.file != f"{master.name}.ipynb":
            fixes.insert(0, f"Graded {copy.file} as {master.name}.ipynb.")
        doubts = [
            doubt
            if doubt.kind is not DoubtKind.ANSWER_IN_TEST or result.answers[doubt.questions[0]].score
            else replace(doubt, questions=())
            for doubt in reconciled.doubts
        ]
        lost = [each for each in master.questions if each.role is Role.TEST and judged.earned(each) < each.points]
        for doubt, cells in suspect_failures(judged.execution):
            spoilt = {cell.master.name for cell in cells if cell.master}
            doubts.append(replace(doubt, questions=tuple(master.path_of(each) for each in lost if each.name in spoilt)))
        code = "\n".join(cell.source for cell in reconciled.cells if cell.is_code and cell.is_students)
        for path in sorted(path for path in self._out_of_reach if mentions(code, path)):
            text = f"Its code names {path}, which was kept from it, as it seems to hold solutions."
            doubts.append(Doubt(DoubtKind.FAILS_HERE, text, path, tuple(map(master.path_of, lost))))
        prefix = f"{master.name}: " if len(self.assignment.masters) > 1 else ""
        notes += [doubt.text for doubt in doubts if not doubt.questions][:MOST_NOTES_ON_FAILURES]
        result.doubts += [replace(doubt, text=prefix + doubt.text) for doubt in doubts if doubt.questions]
        result.notes += [prefix + note for note in notes]
        result.fixes += [prefix + fix for fix in fixes]
        result.untouched += [master.path_of(cell.master) for cell in reconciled.cells if cell.master and cell.untouched]

    def _judge(self, master: Master, copy: NotebookCopy, own_files: dict[str, bytes]) -> Judged:
        """Judge a notebook as the release that it started from, or as the best of those that it may have."""
        earlier = {each.master: each for each in self.earlier[master]}
        versions = likely_versions(copy.notebook, [master, *earlier]) if earlier else [master]
        tried = []
        for version in versions:
            if version is master:
                execution = self._execute(copy.reconciled, self._supplied, own_files)
                accepted = self._accepted_in(master, {each: each for each in master.questions})
                verdicts = self._verdicts(execution, self.references[master], accepted)
                tried.append(Judged(master, copy.reconciled, execution, verdicts, self.references[master]))
            else:
                tried.append(self._judge_earlier(master, earlier[version], copy, own_files))
        best = max(tried, key=lambda judged: sum(map(judged.earned, master.questions)))
        stamps = (match[1] for cell in copy.notebook.cells if (match := _STAMP.fullmatch(cell.source)))
        stamp = copy.notebook.version or next(stamps, "")
        is_unknown = stamp not in ("", *(version.version for version in (master, *earlier)))
        has_strange_numbers = not stamp and states_other_numbers(copy.notebook, versions[0], {*master.templates})
        if self.assignment.numbers and (is_unknown or has_strange_numbers):
            # Code that works from the supplied names is right for any numbers, so full marks prove nothing here.
            origin = f"release {stamp[:16]}, of which there is no record" if stamp else "numbers that no release has"
            text = f"It started from {origin}, perhaps another term's. Graded as {best.master.version}."
            _doubt_release(best, text, origin, master.questions)
        elif is_unknown:
            text = (
                f"It started from release {stamp[:16]}, of which there is no record. Graded as {best.master.version}."
            )
            # A question that is blank or wrong may have been put otherwise there, or not at all.
            answers = _answers(master, best, {})
            scores = {each: answers[master.path_of(each)].score for each in master.questions}
            unsure = [each for each, score in scores.items() if score is not None and score < each.points]
            _doubt_release(best, text, f"release {stamp[:16]}, of which there is no record", unsure)
        elif len(versions) > 1:
            names = " and ".join(version.version for version in versions)
            unsure = [
                each for each in master.questions if any(other.earned(each) > best.earned(each) for other in tried)
            ]
            text = f"It mixes releases {names}. Graded as {best.master.version}, its best."
            _doubt_release(best, text, "a mix of releases", unsure)
        return best

    def _judge_earlier(
        self, master: Master, earlier: EarlierRelease, copy: NotebookCopy, own_files: dict[str, bytes]
    ) -> Judged:
        """Where its author has not said whether a change is a correction or a new problem, both are tried."""
        version, declared = earlier.release.version, earlier.release.new_problems
        judged = self._judge_solved(master, earlier, earlier.solved(declared), copy, own_files)
        undeclared = earlier.undeclared(declared)
        if tests := [each for each in undeclared if each.role is Role.TEST]:
            as_new = earlier.solved(declared | {each.id for each in tests})
            other = self._judge_solved(master, earlier, as_new, copy, own_files)
            unsure = [each for each in master.questions if judged.earned(each) != other.earned(each)]
            if as_new.reference is None:
                unsure = [each for each in _attempted(master, judged) if judged.earned(each) < each.points]
            names = ", ".join(earlier.successors[each.id].title for each in tests)
            subject = f"both the text and the answer of {names} have changed"
            text = f"It started from release {version}, and both the text and the answer of {names} have changed since."
            judged = max(judged, other, key=lambda each: sum(map(each.earned, master.questions)))
            if unsure:
                _doubt_release(judged, text, subject, unsure)
        judged.reconciled.fixes.append(f"Graded as release {version}, from which it started.")
        judged.reconciled.notes += [
            f"Release {version} put {each.title} differently. Mark it by the question in the student's own notebook."
            for each in earlier.master.questions
            if each.role is not Role.TEST and (each.id in declared or each in undeclared)
        ]
        return replace(judged, other_numbers=version) if earlier.has_other_numbers else judged

    def _judge_solved(
        self, master: Master, earlier: EarlierRelease, solved: Solved, copy: NotebookCopy, own_files: dict[str, bytes]
    ) -> Judged:
        """Judge a notebook by one set of solutions to its release, for today's points."""
        reconciled, version = reconcile(solved.master, copy.notebook.cells), earlier.release.version
        execution = self._execute(reconciled, earlier.supplied, own_files)
        then = {now: cell for cell in solved.master.questions if (now := earlier.successors.get(cell.id))}
        found = self._verdicts(execution, solved.reference, self._accepted_in(master, then)) if solved.reference else {}
        judged = Judged(solved.master, reconciled, execution, {}, solved.reference)
        attempted = set(_attempted(master, judged))
        for question in master.questions:
            if (old := then.get(question)) is None:
                reason = f"Release {version} did not have this question, so a person will score it."
                judged.verdicts[question.name] = [_whole(question, Outcome.NEEDS_PERSON, reason)]
            elif old.role is Role.TEST and solved.can_judge(old):
                scale = question.points / (old.points or 1.0)
                judged.verdicts[question.name] = [replace(each, points=each.points * scale) for each in found[old.name]]
            elif old.role is Role.TEST and (question in attempted or solved.reference):
                reason = f"This question has changed since release {version}, so a person will check it."
                judged.verdicts[question.name] = [_whole(question, Outcome.NEEDS_PERSON, reason)]
            elif old.role is Role.TEST:
                judged.verdicts[question.name] = [_whole(question, Outcome.FAILED, NO_ANSWER)]
        return judged

    def _accepted_in(self, master: Master, then: dict[MasterCell, MasterCell]) -> Accepted:
        """By each question's name in the release that is judged. `then` gives its cell there."""
        return {old.name: self.accepted.get(master.path_of(now), []) for now, old in then.items()}

    def _verdicts(self, execution: Execution, reference: Reference, accepted: Accepted) -> dict[str, list[Verdict]]:
        return judge(execution, reference, accepted)

    def _execute(self, reconciled: Reconciled, supplied: dict[str, str], own_files: dict[str, bytes]) -> Execution:
        supplied = {path: name for path, name in supplied.items() if path not in self._editable & own_files.keys()}
        return execute(self._runner, reconciled.cells, supplied, own_files, render=True, of_a_student=True)


def _doubt_release(judged: Judged, text: str, subject: str, questions: list[MasterCell]) -> None:
    paths = tuple(map(judged.master.path_of, questions))
    judged.reconciled.doubts.append(Doubt(DoubtKind.RELEASE, text, subject, paths))


def _whole(question: MasterCell, outcome: Outcome, reason: str) -> Verdict:
    return Verdict("the question", question.points, outcome, reason)


def _attempted(master: Master, judged: Judged) -> Iterator[MasterCell]:
    """The automatic questions for which a notebook holds any work."""
    answers = _answers(master, judged, {})
    return (each for each in master.questions if each.role is Role.TEST and not answers[master.path_of(each)].is_blank)


def _answers(master: Master, judged: Judged, attached: dict[str, bytes]) -> dict[str, Answer]:
    cells, verdicts = judged.reconciled.cells, judged.verdicts
    return {
        master.path_of(each): replace(
            _answer(each, cells, verdicts.get(each.name, []), attached), other_numbers=judged.other_numbers
        )
        for each in master.questions
    }


def _answer(question: MasterCell, cells: list[Cell], verdicts: list[Verdict], attached: dict[str, bytes]) -> Answer:
    """Gather a question's cells and verdicts. Any `attached` file may hold a written answer."""
    own = [cell for cell in cells if cell.master and cell.master.name == question.name]
    if question.role is Role.TEST:
        work = [cell for cell in cells if own and cell.section == own[0].section and cell.is_code and cell.is_students]
        attached = {}
    else:
        work = [cell for cell in cells if cell in own or any(each.name == question.name for each in cell.answers)]
    score = None
    if verdicts:
        score = min(round(sum(verdict.earned for verdict in verdicts), 6), question.points)
    elif all(cell.untouched or cell.is_stray for cell in work) and not attached:
        score = 0.0
    written = [cell for cell in work if cell.is_students and not cell.untouched]
    texts: list[object] = [[cell.source.strip(), cell.attachments] for cell in written]
    if attached:
        texts.append(digest_of(attached))
    digest = hashlib.sha256(json.dumps(texts).encode()).hexdigest()
    is_blank = not attached and all(cell.role is Role.OPEN for cell in written)
    answer = Answer(score, tuple(verdicts), tuple(cell.id for cell in work), digest, is_blank)
    if question.role is Role.TEST:
        return answer
    return replace(answer, written=own_words(written), has_pictures=bool(attached) or shows_pictures(written))
