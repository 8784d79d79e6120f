"""Grade one attempt: files in, a result and executed notebooks out."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.course.folder import Course
from psetkit.course.paired_copies import paired_copies
from psetkit.course.submissions import TIMESTAMP_FILE, attachments
from psetkit.grading.acceptance import AcceptedAnswer
from psetkit.grading.answers import Judged, answer_of, answers_of, whole_verdict
from psetkit.grading.carrying import Accepted
from psetkit.grading.earlier_release import EarlierRelease
from psetkit.grading.execution import Execution
from psetkit.grading.failures import suspect_failures
from psetkit.grading.forms import Forms
from psetkit.grading.helper_notebooks import helper_notebooks
from psetkit.grading.identifying import NotebookCopy, find_notebooks
from psetkit.grading.judge import judge
from psetkit.grading.notebook_judge import NotebookJudge
from psetkit.grading.reference import Reference
from psetkit.grading.result import Doubt, DoubtKind, Result, answers_differ
from psetkit.grading.solution_files import mentions, without_solutions
from psetkit.notebooks.masters import Assignment, Master, Role
from psetkit.notebooks.releases import Release
from psetkit.sandbox.runner import Runner

MOST_NOTES_ON_FAILURES = 5


class Grader:
    """Grades attempts at one assignment. It runs the reference once, for all of them."""

    def __init__(self, course: Course, assignment: Assignment, runner: Runner) -> None:
        everything = assignment.files
        self.assignment, references, finder = without_solutions(course, assignment, runner)
        self.withheld = sorted(everything.keys() - self.assignment.files.keys())
        """The files that seem to hold solutions, which no code is given."""
        self._out_of_reach = {path for path in self.withheld if not finder.is_output(path)}
        self._out_of_reach |= paired_copies(course, assignment.name) - self.assignment.files.keys()
        self._editable = set(course.config.Autograde.get("exclude_overwriting", {}).get(assignment.name, ()))
        self.accepted: dict[str, list[AcceptedAnswer]] = {}
        """What staff have accepted beside the key, by the question's path."""
        self.forms = Forms(course, self.assignment, runner, finder, references)
        self.references = {reference.master: reference for reference in references}
        self.earlier = {master: self.forms.first.earlier(master) for master in self.assignment.masters}
        """Both are the first form's. A master that does not fit its releases stops a run here, before any grading."""

    def beside(self, master: Master, release: Release) -> EarlierRelease:
        """One of a master's releases, compared with today's master in that release's form."""
        return self.forms.numbered(release.form).beside(master, release)

    def grade(
        self,
        files: dict[str, bytes],
        replacements: Sequence[tuple[str, str]],
        chosen: Collection[str],
        given_forms: Sequence[int] = (),
    ) -> tuple[Result, list[Judged]]:
        """Grade an attempt, with a TA's `replacements` in its code and the notebooks that they have `chosen`.

        `given_forms` are those that its owners were sent to. They count only where the notebook leaves its form open.
        """
        beside, helpers = helper_notebooks(self.assignment, files)
        own_files = {
            path: content
            for path, content in beside.items()
            if (path not in self.assignment.files or path in self._editable) and path != TIMESTAMP_FILE
        }
        own_judge = NotebookJudge(self.forms, given_forms, own_files, self._editable, self.accepted, self._verdicts)
        candidates = {path: files[path] for path in files if path not in helpers}
        found = find_notebooks(self.assignment, candidates, replacements, own_judge.in_its_form)
        attached = attachments(files, self.forms.handed_out_among(files))
        attached |= {name: files[name] for name in (*found.unrelated, *helpers)}
        result, notebooks = Result(notes=[f"Not graded: {why}." for why in found.unrelated.values()]), []
        if not chosen:
            result.doubts += [Doubt(DoubtKind.NOTEBOOK, f"Not graded: {why}.") for why in found.damaged.values()]
        for master in self.assignment.masters:
            if master not in found.copies:
                reason = f"{master.name}.ipynb was not submitted."
                result.notes.append(f"{master.name}.ipynb was not submitted, and scores zero.")
                for each in master.questions:
                    may_be_attached = attached and each.role is not Role.TEST
                    verdicts = [] if may_be_attached else [whole_verdict(each, Outcome.FAILED, reason)]
                    result.answers[master.path_of(each)] = answer_of(each, [], verdicts, attached)
                continue
            copies = [copy for copy in found.copies[master] if copy.file in chosen] or found.copies[master]
            judged, *others = (own_judge.judge(master, copy) for copy in copies)
            answers = answers_of(master, judged, attached)
            if any(answers_differ(answers, answers_of(master, other, attached)) for other in others):
                names = " and ".join(copy.file for copy in copies)
                text = f"{names} would score differently. Graded {copies[0].file}."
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

    def _verdicts(self, execution: Execution, reference: Reference, accepted: Accepted) -> dict[str, list[Verdict]]:
        return judge(execution, reference, accepted)
