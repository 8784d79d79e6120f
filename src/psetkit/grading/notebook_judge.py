"""Judge one notebook by the form and the release that it started from, and doubt where that is not clear."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.grading.acceptance import AcceptedAnswer
from psetkit.grading.answers import Judged, answers_of, attempted, whole_verdict
from psetkit.grading.carrying import Accepted
from psetkit.grading.earlier_release import EarlierRelease, Solved, likely_versions
from psetkit.grading.execution import Execution, execute
from psetkit.grading.forms import Forms, LoadedForm
from psetkit.grading.identifying import NotebookCopy, has_numbers_of_none, stamp_of
from psetkit.grading.origins import Origin
from psetkit.grading.reconcile import Reconciled, reconcile
from psetkit.grading.reference import Reference
from psetkit.grading.result import NO_ANSWER, Doubt, DoubtKind
from psetkit.notebooks.masters import Master, MasterCell, Role
from psetkit.notebooks.reading import SavedNotebook


@dataclass
class NotebookJudge:
    """Judges the notebooks of one attempt. Its methods take the first form's masters."""

    forms: Forms
    given: Sequence[int]
    """The forms that the attempt's owners were sent to."""
    own_files: dict[str, bytes]
    editable: Collection[str]
    """The supplied files whose place the student's own may take."""
    accepted: Mapping[str, Sequence[AcceptedAnswer]]
    """By the question's path."""
    verdicts: Callable[[Execution, Reference, Accepted], dict[str, list[Verdict]]]
    _in_use: dict[int, LoadedForm] = field(default_factory=dict)

    def in_its_form(self, master: Master, notebook: SavedNotebook) -> Master:
        """Today's master, with the numbers of the form that a notebook started from."""
        return self._form(self.forms.origin(master, notebook, self.given).form).current(master) or master

    def judge(self, master: Master, copy: NotebookCopy) -> Judged:
        """Judge a notebook by the form that it started from, and doubt whatever is unsure in that.

        Its scores never choose its form. Of one form's releases, it gets the best that it may have started from.
        """
        origin = self.forms.origin(master, copy.notebook, self.given)
        tried = self._as_releases(master, self._form(origin.form), copy)
        others = [self._as_releases(master, self._form(form), copy) for form in origin.rivals]
        best, rivals = _best(master, tried), [_best(master, each) for each in others]
        stamp = stamp_of(copy.notebook)
        known = self.forms.labels.keys() | {each.master.version for each in tried}
        is_unknown = bool(stamp) and stamp not in known
        likeliest = [(judged[0].master, set(master.templates)) for judged in (tried, *others)]
        has_strange_numbers = not stamp and has_numbers_of_none(copy.notebook, likeliest)
        if self.forms.assignment.numbers and (is_unknown or has_strange_numbers):
            # Code that works from the supplied names is right for any numbers, so full marks prove nothing here.
            source = f"release {stamp[:16]}, of which there is no record" if stamp else "numbers that no release has"
            text = f"It started from {source}, perhaps another term's. Graded as {best.master.version}."
            _doubt(best, DoubtKind.RELEASE, text, source, master.questions)
            return best
        if is_unknown:
            source = f"release {stamp[:16]}, of which there is no record"
            # A question that is blank or wrong may have been put otherwise there, or not at all.
            answers = answers_of(master, best, {})
            scores = {each: answers[master.path_of(each)].score for each in master.questions}
            unsure = [each for each, score in scores.items() if score is not None and score < each.points]
            _doubt(
                best, DoubtKind.RELEASE, f"It started from {source}. Graded as {best.master.version}.", source, unsure
            )
        elif len(tried) > 1:
            names = " and ".join(each.master.version for each in tried)
            unsure = [
                each for each in master.questions if any(other.earned(each) > best.earned(each) for other in tried)
            ]
            text = f"It mixes releases {names}. Graded as {best.master.version}, its best."
            _doubt(best, DoubtKind.RELEASE, text, "a mix of releases", unsure)
        _doubt_form(master, origin, best, rivals)
        self._doubt_their_other_forms(master, copy, origin, best)
        return best

    def _doubt_their_other_forms(self, master: Master, copy: NotebookCopy, origin: Origin, judged: Judged) -> None:
        """Doubt what is right on another form that its owners were given: a teammate may have worked it from theirs."""
        untried = [each for each in self.given if each in self.forms and each not in (origin.form, *origin.rivals)]
        lost = _short_of_points(master, judged) if untried else []
        for form in untried if lost else ():
            rival = _best(master, self._as_releases(master, self._form(form), copy))
            if unsure := [each for each in lost if rival.earned(each) > judged.earned(each)]:
                text = f"Graded as form {judged.form}, but its students were also given form {form}."
                _doubt(judged, DoubtKind.FORM, text + _would_earn(rival, unsure), "given more than one form", unsure)

    def _form(self, number: int) -> LoadedForm:
        """A form, which is held until the attempt is graded, however many others are loaded meanwhile."""
        if number not in self._in_use:
            self._in_use[number] = self.forms.numbered(number)
        return self._in_use[number]

    def _as_releases(self, master: Master, form: LoadedForm, copy: NotebookCopy) -> list[Judged]:
        """Judge a notebook as each of a form's releases that it may have started from, the likeliest first."""
        current, earlier = form.current(master), {each.master: each for each in form.earlier(master)}
        releases = [current, *earlier] if current else list(earlier)
        tried = []
        for release in likely_versions(copy.notebook, releases) if len(releases) > 1 else releases:
            if release is current:
                judged = self._as_current(master, form, copy)
            else:
                judged = self._as_earlier(master, earlier[release], copy)
            numbers = form.other_numbers(master, earlier.get(release))
            number, label = form.number if self.forms.are_several else 0, self.forms.labels.get(release.version, "")
            tried.append(replace(judged, other_numbers=numbers, form=number, draw_label=label))
        return tried

    def _as_current(self, master: Master, form: LoadedForm, copy: NotebookCopy) -> Judged:
        """Judge a notebook as a form's current release."""
        reference = form.reference(master)
        is_ready = copy.master is reference.master
        reconciled = copy.reconciled if is_ready else reconcile(reference.master, copy.notebook.cells)
        execution = self._execute(reconciled, reference.supplied)
        then = dict(zip(master.questions, reference.master.questions, strict=True))
        verdicts = self.verdicts(execution, reference, self._accepted_in(master, then, form.number, reference))
        return Judged(reference.master, reconciled, execution, verdicts, reference)

    def _as_earlier(self, master: Master, earlier: EarlierRelease, copy: NotebookCopy) -> Judged:
        """Judge a notebook as an earlier release.

        Where its author has not said whether a change is a correction or a new problem, both are tried.
        """
        version, declared = earlier.release.version, earlier.release.new_problems
        judged = self._as_solved(master, earlier, earlier.solved(declared), copy)
        undeclared = earlier.undeclared(declared)
        if tests := [each for each in undeclared if each.role is Role.TEST]:
            as_new = earlier.solved(declared | {each.id for each in tests})
            other = self._as_solved(master, earlier, as_new, copy)
            unsure = [each for each in master.questions if judged.earned(each) != other.earned(each)]
            if as_new.reference is None:
                unsure = _short_of_points(master, judged)
            names = ", ".join(earlier.successors[each.id].title for each in tests)
            subject = f"both the text and the answer of {names} have changed"
            text = f"It started from release {version}, and {subject} since."
            judged = _best(master, [judged, other])
            if unsure:
                _doubt(judged, DoubtKind.RELEASE, text, subject, unsure)
        judged.reconciled.fixes.append(f"Graded as release {version}, from which it started.")
        judged.reconciled.notes += [
            f"Release {version} put {each.title} differently. Mark it by the question in the student's own notebook."
            for each in earlier.master.questions
            if each.role is not Role.TEST and (each.id in declared or each in undeclared)
        ]
        return judged

    def _as_solved(self, master: Master, earlier: EarlierRelease, solved: Solved, copy: NotebookCopy) -> Judged:
        """Judge a notebook by one set of solutions to its release, for today's points."""
        reconciled, version = reconcile(solved.master, copy.notebook.cells), earlier.release.version
        execution, reference = self._execute(reconciled, earlier.supplied), solved.reference
        then = {now: cell for cell in solved.master.questions if (now := earlier.successors.get(cell.id))}
        found: dict[str, list[Verdict]] = {}
        if reference:
            found = self.verdicts(
                execution, reference, self._accepted_in(master, then, earlier.release.form, reference)
            )
        judged = Judged(solved.master, reconciled, execution, {}, reference)
        with_work = set(attempted(master, judged))
        for question in master.questions:
            if (old := then.get(question)) is None:
                reason = f"Release {version} did not have this question, so a person will score it."
                judged.verdicts[question.name] = [whole_verdict(question, Outcome.NEEDS_PERSON, reason)]
            # What was worth nothing has no shares of points to scale.
            elif old.role is Role.TEST and solved.can_judge(old) and (old.points or not question.points):
                scale = question.points / (old.points or 1.0)
                judged.verdicts[question.name] = [replace(each, points=each.points * scale) for each in found[old.name]]
            elif old.role is Role.TEST and (question in with_work or reference):
                reason = f"This question has changed since release {version}, so a person will check it."
                judged.verdicts[question.name] = [whole_verdict(question, Outcome.NEEDS_PERSON, reason)]
            elif old.role is Role.TEST:
                judged.verdicts[question.name] = [whole_verdict(question, Outcome.FAILED, NO_ANSWER)]
        return judged

    def _accepted_in(
        self, master: Master, then: dict[MasterCell, MasterCell], form: int, reference: Reference
    ) -> Accepted:
        """The accepted answers that hold on a form, by each question's name in the release that is judged.

        `then` gives each of today's questions its cell in that release.
        """
        return {
            old.name: [
                each for each in self.accepted.get(master.path_of(now), ()) if each.holds_on(form, old, reference.key)
            ]
            for now, old in then.items()
        }

    def _execute(self, reconciled: Reconciled, supplied: dict[str, str]) -> Execution:
        """Run a notebook beside the supplied files, less those that the student's own replace."""
        replaced = self.own_files.keys() & self.editable
        supplied = {path: name for path, name in supplied.items() if path not in replaced}
        return execute(self.forms.runner, reconciled.cells, supplied, self.own_files, render=True, of_a_student=True)


def _best(master: Master, tried: Sequence[Judged]) -> Judged:
    """The first of the judgings that earn the most points."""
    return max(tried, key=lambda judged: sum(map(judged.earned, master.questions)))


def _short_of_points(master: Master, judged: Judged) -> list[MasterCell]:
    """The automatic questions that were attempted, and lost points."""
    return [each for each in attempted(master, judged) if judged.earned(each) < each.points]


def _would_earn(rival: Judged, questions: Sequence[MasterCell]) -> str:
    """A sentence on what these questions would earn as another form."""
    earned = ", ".join(f"{rival.earned(each):g} in {each.title}" for each in questions)
    return f" As form {rival.form} it would earn {earned}."


def _doubt_form(master: Master, origin: Origin, judged: Judged, rivals: Sequence[Judged]) -> None:
    """Doubt the questions that another form could score otherwise. With none, the doubt is a note for the marker."""
    if origin.is_certain:
        return
    unsure, otherwise = set(), []
    for rival in rivals:
        gains = {each: rival.earned(each) - judged.earned(each) for each in master.questions}
        differing = [each for each, gain in gains.items() if origin.leaves_in_doubt(gain)]
        unsure.update(differing)
        if differing:
            otherwise.append(_would_earn(rival, differing))
    if origin.is_open:
        # To try every form would take too long, and some form would fit a wrong answer by chance.
        unsure.update(_short_of_points(master, judged))
        text, subject = "Too little is left of what was handed out to tell its form.", "too little left to tell"
    if rivals:
        forms = " and ".join(f"form {each.form}" for each in (judged, *rivals))
        text, subject = f"There are signs of {forms}{', and maybe others' if origin.is_open else ''}.", "a mix of forms"
    text += f" Graded as form {judged.form}.{''.join(otherwise)}"
    _doubt(judged, DoubtKind.FORM, text, subject, [each for each in master.questions if each in unsure])


def _doubt(judged: Judged, kind: DoubtKind, text: str, subject: str, questions: list[MasterCell]) -> None:
    """Add a doubt about these questions to a judged notebook."""
    judged.reconciled.doubts.append(Doubt(kind, text, subject, tuple(map(judged.master.path_of, questions))))
