"""Find and prove the further forms of an assignment whose first form has been verified.

A form depends only on the forms below it, so their number can change without changing any.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice

from psetkit.course import settings
from psetkit.course.folder import Course
from psetkit.course.submissions import digest_of
from psetkit.errors import PsetkitError
from psetkit.grading.answer_values import AnswerValues
from psetkit.grading.key import Key
from psetkit.grading.reference import Reference
from psetkit.grading.solution_files import SolutionFinder, references_of
from psetkit.notebooks.generated_cells import FORM_CELL, STAMP_CELL
from psetkit.notebooks.loading import sharing_files
from psetkit.notebooks.masters import Assignment, Master
from psetkit.notebooks.parameters.declarations import Declarations
from psetkit.notebooks.parameters.draws import Draw, form_label, recorded_draws
from psetkit.notebooks.releases import current_versions
from psetkit.records.class_forms import NoClassList, wanted_count
from psetkit.sandbox.runner import Runner
from psetkit.workflows.authoring.draw_trials import references_to_changes, try_references
from psetkit.workflows.authoring.leaks import leaks, values_told
from psetkit.workflows.authoring.proving_draws import SPARE_DRAWS, described, load_drawn, wrong_for
from psetkit.workflows.authoring.typed_answers import TypedAnswers, typed_answers

CHOICE = 8
"""How many draws are compared for each form, to take the one that is least like the earlier forms."""
FEW_FORMS = 16
"""Beyond so many, some answers are bound to repeat, and a draw is passed over only if all of its answers do."""
DRAWS_PER_FORM = 20
"""How often to draw, for each form wanted, before it is plain that the ranges hold no more."""
MOST_NAMED = 3


@dataclass(frozen=True)
class _SolvedForm:
    draw: Draw
    assignment: Assignment
    references: list[Reference]
    """To the sections that differ from the first form's."""
    answers: TypedAnswers


def further_forms(
    course: Course, first: Assignment, runner: Runner, on_progress: Callable[[int, int], None]
) -> tuple[list[Assignment], list[str]]:
    """Forms 2 and up, and notes on them. Each is proved as a further draw is."""
    if course.settings.of(first.name).forms == 1:
        return [], []
    if not first.numbers:
        raise PsetkitError(
            f'ASSIGNMENTS["{first.name}"] has "forms" in {settings.FILE_NAME}, but no master of it declares '
            'parameters, so they would all be the same. Declare some (see docs/parameters.md), or take "forms" out.'
        )
    maker = _FormMaker(course, first, first.numbers.draw, runner)
    for number in range(2, maker.wanted + 1):
        on_progress(number - 1, maker.wanted)
        maker.add(number)
    on_progress(maker.wanted, maker.wanted)
    return maker.forms, maker.notes()


def _count(course: Course, name: str) -> int:
    """In a clone, which has no class list, one form each means the forms that have been released."""
    try:
        return wanted_count(course, name)
    except NoClassList:
        if (released := len(current_versions(course, name))) == 1:
            raise
        return released


class _FormMaker:
    def __init__(self, course: Course, first: Assignment, draw: Draw, runner: Runner) -> None:
        self._course, self._first, self._runner, self._term = course, first, runner, draw.label
        self._declarations = Declarations(course, first.name)
        self.wanted = _count(course, first.name)
        self.forms: list[Assignment] = []
        self._recorded = recorded_draws(course, first.name)
        self._references = references_of(first, runner)
        self._draws, self._answers = [draw], [typed_answers(self._references)]
        self._texts = {_shown(first)}
        # The master's own numbers may have public solutions, which is why a term has others.
        self._used = {draw.identity, self._declarations.numbers(Draw()).draw.identity}
        self._unlucky: list[tuple[int, str]] = []
        self._require_enough_draws()

    def add(self, number: int) -> None:
        if recorded := self._recorded.get(form_label(self._term, number)):
            form = self._solved(recorded)
            self._unlucky += [(number, each) for each in self._coincidences(form)[:1]]
            if problems := self._solutions_in_files(form):
                raise PsetkitError("\n".join(f"In form {number}, {each}" for each in problems))
        else:
            form = self._new_form(number)
        self.forms.append(form.assignment)
        self._draws.append(form.draw)
        self._answers.append(form.answers)
        self._texts.add(_shown(form.assignment))
        self._used.add(form.draw.identity)

    def notes(self) -> list[str]:
        notes = [
            f"Form {number} has been released, so it keeps its numbers, though with them: {reason}"
            for number, reason in self._unlucky[:MOST_NAMED]
        ]
        if (more := len(self._unlucky) - MOST_NAMED) > 0:
            notes.append(f"Something like that holds for {more} more of its forms.")
        first, *others = self._answers
        if same := [first.title(each) for each in first.same_in_all(others)] if others else []:
            notes.append(f"These answers are the same in every form: {', '.join(dict.fromkeys(same))}.")
        return notes

    def _require_enough_draws(self) -> None:
        """Refuse at once, and not after hours of proofs."""
        labels = [form_label(self._term, number) for number in range(2, self.wanted + 1)]
        found = self._used | {self._recorded[label].identity for label in labels if label in self._recorded}
        missing = sum(label not in self._recorded for label in labels)
        enough = len(found) + missing
        for candidate in range(DRAWS_PER_FORM * max(self.wanted, SPARE_DRAWS)):
            if len(found) >= enough:
                return
            found.add(self._declarations.new_draw("forms", candidate).identity)
        raise self._too_narrow(self.wanted - (enough - len(found)), "")

    def _new_form(self, number: int) -> _SolvedForm:
        reasons = []
        for form in islice(self._candidates(number), 2 * SPARE_DRAWS):
            if _shown(form.assignment) in self._texts:
                reasons.append(f"With {described(form.draw)}, students would see just what another form shows.")
            elif coincidences := self._coincidences(form) or self._solutions_in_files(form):
                reasons.append(f"With {described(form.draw)}: {coincidences[0]}")
            else:
                return form
        raise self._too_narrow(number - 1, f"\n{reasons[-1]}" if reasons else "")

    def _too_narrow(self, found: int, reason: str) -> PsetkitError:
        return PsetkitError(
            f"{self.wanted} forms are wanted, but only {found} different and sound ones could be drawn. "
            f'Widen the ranges, vary more, or lower "forms" in {settings.FILE_NAME}.{reason}'
        )

    def _candidates(self, number: int) -> Iterator[_SolvedForm]:
        """The draws that no form has, a few at a time. Of those, any that shares no answer comes first."""
        values = Counter(item for draw in self._draws for item in draw.values.items())
        unused = self._unused_draws(number)
        while draws := list(islice(unused, CHOICE)):
            sharing: list[tuple[int, _SolvedForm]] = []
            for draw in sorted(draws, key=lambda draw: sum(values[item] for item in draw.values.items())):
                form = self._solved(draw)
                shared = [form.answers.shared_with(each) for each in self._answers]
                if self._is_distinct_enough(form, shared, [each for _, each in sharing]):
                    yield form
                else:
                    sharing.append((sum(map(len, shared)), form))
            yield from (form for _, form in sorted(sharing, key=lambda each: each[0]))

    def _is_distinct_enough(self, form: _SolvedForm, shared: list[set[str]], rivals: list[_SolvedForm]) -> bool:
        seen = [*self._answers, *(each.answers for each in rivals)]
        # An answer that no parameter reaches is shared whatever is drawn.
        fixed = set(form.answers.same_in_all(seen)) if len(seen) >= CHOICE // 2 else set()
        if len(self._answers) < FEW_FORMS:
            return all(each <= fixed for each in shared)
        return all(each <= fixed or len(each) < len(form.answers) for each in shared)

    def _unused_draws(self, number: int) -> Iterator[Draw]:
        seen, fruitless = set(self._used), 0
        for candidate in count():
            draw = self._declarations.new_draw(form_label(self._term, number), candidate, number)
            fruitless = fruitless + 1 if draw.identity in seen else 0
            if not fruitless:
                seen.add(draw.identity)
                yield draw
            elif fruitless > DRAWS_PER_FORM * max(number, SPARE_DRAWS):
                return

    def _solved(self, draw: Draw) -> _SolvedForm:
        form = sharing_files(load_drawn(self._course, self._first.name, draw), self._first)
        assert form.numbers
        references = references_to_changes(form, self._first, self._runner)
        return _SolvedForm(form.numbers.draw, form, references, self._answers[0].updated(typed_answers(references)))

    def _coincidences(self, form: _SolvedForm) -> list[str]:
        """What makes just these numbers unfit. Ends in an error if the master is wrong for them."""
        trial = try_references(form.assignment, self._first, form.references)
        if trial.faults:
            raise PsetkitError("\n".join([f"Form {form.draw.form} fails.", *wrong_for(form.draw, trial.faults)]))
        keys = self._whole_keys(form)
        values = AnswerValues(form.assignment.masters, keys)
        return trial.coincidences + [
            f"{master.name}.ipynb, {text}"
            for master, key in keys.items()
            for text in (*leaks(master, key), *values_told(master, values))
        ]

    def _whole_keys(self, form: _SolvedForm) -> dict[Master, Key]:
        """Where nothing was run, the first form's key holds."""
        changed = {each.master.name: each.key.evidence for each in form.references}
        return {
            master: first.key.model_copy(update={"evidence": first.key.evidence | changed.get(master.name, {})})
            for master, first in zip(form.assignment.masters, self._references, strict=True)
        }

    def _solutions_in_files(self, form: _SolvedForm) -> list[str]:
        return SolutionFinder(self._course, form.assignment, form.references).problems()


def _shown(form: Assignment) -> str:
    """A digest of what students see, apart from the form's name."""
    cells = [cell for master in form.masters for cell in master.cells if cell.id not in (FORM_CELL, STAMP_CELL)]
    return digest_of({str(place): cell.released.encode() for place, cell in enumerate(cells)})
