"""Verify an assignment over many draws of its parameters, and find the draw that the settings ask for."""

from collections.abc import Collection
from functools import cache, lru_cache, partial
from itertools import count

from psetkit.course import settings
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError, quantity
from psetkit.grading.reference import Reference
from psetkit.notebooks.cell_faults import CellFault
from psetkit.notebooks.loading import load_assignment, load_sound_cells
from psetkit.notebooks.masters import Assignment
from psetkit.notebooks.parameters.declarations import Declarations, Numbers, in_words
from psetkit.notebooks.parameters.draws import Draw, recorded_draw, wanted_label
from psetkit.sandbox.runner import Runner
from psetkit.workflows.authoring.draw_trials import misquoted_results, try_draw
from psetkit.workflows.authoring.stale_numbers import typed_parameters
from psetkit.workflows.authoring.verifying import Findings, verify
from psetkit.workflows.defaults import FURTHER_DRAWS

SPARE_DRAWS = 10
"""How many more draws may be passed over than are wanted, before the ranges are to blame and not luck."""
MOST_SAMPLES = 10
"""How many draws are kept, to see which computed values move."""
SOLVED_SAMPLES = 2
"""On how many of those the solution is run, to see which of its variables move."""
TRIAL = "trial"


def prove(course: Course, name: str, runner: Runner, draws: int) -> tuple[Assignment, Findings]:
    """The assignment with the numbers that the settings ask for, and all that is found of it and of further `draws`."""
    label, faults = wanted_label(course, name), list[CellFault]()
    recorded = recorded_draw(course, name, label)
    assignment = load_sound_cells(course, name, faults, recorded or Draw())
    findings = verify(course, assignment, runner, faults)
    if not assignment.numbers or set(findings.problems) != findings.hidden_slips.keys():
        return assignment, findings
    prover = Prover(course, assignment, runner)
    # Numbers that are out cannot be drawn again, and a master's own may be just what its conditions rule out.
    excusable = findings.hidden_slips if label or assignment.numbers.unmet else {}
    findings.problems += prover.problems(draws, set(excusable.values()))
    findings.draws = prover.passed
    findings.notes += prover.notes() + _notes_on_kept(name, assignment.numbers)
    told_apart = [problem for problem, section in excusable.items() if section in prover.sections]
    findings.excuse(told_apart, "Other draws tell it apart, so these numbers are the cause.")
    if findings.problems or recorded or not label:
        return assignment, findings
    assignment, own_findings = prover.sound_draw(label)
    own_findings.draws, own_findings.notes = findings.draws, own_findings.notes + prover.notes()
    return assignment, own_findings


class Prover:
    """Tries further draws of an assignment that has been verified in full with one."""

    def __init__(self, course: Course, verified: Assignment, runner: Runner) -> None:
        self._course, self._verified, self._runner = course, verified, runner
        self._declarations = Declarations(course, verified.name)
        self.passed = 0
        self.sections: set[tuple[str, int]] = set()
        """Those in which some draw has told every slip apart."""
        self._passed_over: list[str] = []
        self._trial_draw = cache(partial(self._declarations.new_draw, TRIAL))
        self._trial = lru_cache(SOLVED_SAMPLES)(lambda candidate: self._load(self._trial_draw(candidate)))
        self._tried = 0

    def problems(self, draws: int, hiding: Collection[tuple[str, int]]) -> list[str]:
        """What is wrong with the master, for all that it shows once this many draws have passed.

        A few more are tried if need be, until one tells the slips apart in each section that is `hiding` one.
        """
        verified, runner = self._verified, self._runner
        assert verified.numbers
        if self._declarations.numbers(verified.numbers.draw) != verified.numbers:
            return ["Its parameters come out differently each time. Draw whatever is random with vary(..., by=...)."]
        supplied = runner.backend.supply(verified.files)
        problems = [
            f"{master.name}.ipynb, {problem}"
            for master in verified.masters
            for problem in misquoted_results(verified, Reference(master, runner, supplied, must_be_sound=False))
        ]
        solved = [self._trial(candidate) for candidate in range(SOLVED_SAMPLES)]
        problems = problems or self._try(draws, set(hiding))
        sampled = min(max(self._tried, FURTHER_DRAWS), MOST_SAMPLES)
        samples = [self._declarations.numbers(self._trial_draw(candidate)) for candidate in range(sampled)]
        own = self._load(Draw()) if verified.numbers.draw.label else verified
        return problems + typed_parameters(own, solved, samples, self._declarations.sources, runner)

    def notes(self) -> list[str]:
        number = len(self._passed_over)
        return [f"Passed over {quantity(number, 'unlucky draw')}, as {self._passed_over[0]}"] if number else []

    def sound_draw(self, label: str) -> tuple[Assignment, Findings]:
        """The first draw for this label that passes all of `verify`, and that has not the master's own numbers."""
        own, reason = self._declarations.numbers(Draw()).draw, "each has the master's own values."
        for candidate in range(2 * SPARE_DRAWS):
            draw = self._declarations.new_draw(label, candidate)
            if (draw.values, draw.files) == (own.values, own.files):
                continue
            assignment = self._load(draw)
            trial = try_draw(assignment, self._verified, self._runner)
            if trial.faults:
                raise PsetkitError("\n".join(wrong_for(draw, trial.faults)))
            unfit = trial.coincidences or (findings := verify(self._course, assignment, self._runner)).problems
            if not unfit:
                return assignment, findings
            reason = f"with {described(draw)}: {unfit[0]}"
        raise PsetkitError(f"None of {2 * SPARE_DRAWS} draws for NUMBERS = {label} can be used, as {reason}")

    def _try(self, draws: int, hiding: set[tuple[str, int]]) -> list[str]:
        for candidate in count():
            if self.passed >= draws and (hiding <= self.sections or self.passed >= FURTHER_DRAWS):
                break
            draw, self._tried = self._trial_draw(candidate), candidate + 1
            trial = try_draw(self._trial(candidate), self._verified, self._runner)
            if trial.faults:
                return wrong_for(draw, trial.faults)
            if not trial.coincidences:
                self.passed += 1
                self.sections |= trial.sections
                continue
            self._passed_over.append(f"with {described(draw)}: {trial.coincidences[0]}")
            if len(self._passed_over) > draws + SPARE_DRAWS:
                summary = (
                    f"{len(self._passed_over)} of {candidate + 1} draws cannot be used, as {self._passed_over[-1]}"
                )
                self._passed_over.clear()
                return [summary, "Mend that, or rule such numbers out with `require`."]
        return []

    def _load(self, draw: Draw) -> Assignment:
        return load_drawn(self._course, self._verified.name, draw)


def load_drawn(course: Course, name: str, draw: Draw) -> Assignment:
    """Load an assignment that is sound with other numbers. An error names these."""
    try:
        return load_assignment(course, name, guarded=True, draw=draw)
    except PsetkitError as error:
        raise PsetkitError("\n".join(wrong_for(draw, str(error).split("\n")))) from None


def wrong_for(draw: Draw, faults: list[str]) -> list[str]:
    return [f"The master is wrong for numbers that it allows. With {described(draw)}:", *faults]


def described(draw: Draw) -> str:
    return in_words(draw.values, draw.files)


def _notes_on_kept(name: str, numbers: Numbers) -> list[str]:
    """What an edit of the declaration has not changed in numbers that were released."""
    if not numbers.draw.label:
        return []
    notes = [
        f"`{each}` is newer than the numbers that were released, so it is the master's own." for each in numbers.added
    ]
    notes += [f"The numbers that were released are kept, though they break `{each}`." for each in numbers.unmet]
    advice = f'To draw afresh, give ASSIGNMENTS["{name}"] a new "numbers" in {settings.FILE_NAME}.'
    return [*notes, advice] if notes else []
