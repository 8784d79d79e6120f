"""Run a notebook's cells and probes in the sandbox, and sort what comes back by cell and by check."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import cast

from psetkit.checks.base import FIGURES, Check, Evidence, Probe
from psetkit.course.settings import Limits
from psetkit.grading.cells import Cell, asks_for_a_figure
from psetkit.grading.colab_paths import links_for
from psetkit.grading.flow import Line
from psetkit.grading.helper_notebooks import code_in
from psetkit.notebooks import generated_cells as generated
from psetkit.notebooks.code import analyse
from psetkit.notebooks.masters import Role
from psetkit.sandbox.protocol import Binding, Job, Step
from psetkit.sandbox.results import Display, StepResult
from psetkit.sandbox.runner import Runner

NOT_REACHED: Evidence = {"problem": "not reached"}
_OPEN_FIGURES = "__import__('importlib').import_module('psetkit.sandbox.open_figures')"


@dataclass
class Execution:
    """One run of a notebook: what each cell gave, and what each probe found."""

    cells: list[Cell]
    limits: Limits
    results: dict[Cell, StepResult | None] = field(default_factory=dict)
    """For each cell that was to run; None if it was never reached."""
    replies: dict[tuple[str, Probe], StepResult | None] = field(default_factory=dict)
    """By the test cell's id and the probe."""
    students_code: list[str] = field(default_factory=list)
    """The student's cells, and the modules and notebooks that were handed in with them."""
    supplied: dict[str, str] = field(default_factory=dict)
    own_files: dict[str, bytes] = field(default_factory=dict)
    failed_to_bind: bool = False
    was_lent_answers: bool = False
    """Whether follow-through has run its cells again, beside right answers."""

    @cached_property
    def tests(self) -> dict[str, Cell]:
        """The test cells, by their ids."""
        return {cell.id: cell for cell in self.cells if cell.role is Role.TEST}

    def evidence(self, check: Check, probes: Sequence[Probe] | None = None) -> list[Evidence]:
        """What the check's probes found, or other probes that were evaluated at its test cell."""
        test = self.tests[check.test_id]
        probes = check.probes() if probes is None else probes
        return [self._figures(test) if probe == FIGURES else self.reply(test.id, probe) for probe in probes]

    def reply(self, test_id: str, probe: Probe) -> Evidence:
        """What one probe found at a test cell, or why it found nothing."""
        reply = self.replies[test_id, probe]
        if reply is None:
            return NOT_REACHED
        if reply.limit or reply.evidence is None:
            return {"problem": "limit", "detail": describe_limit(reply.limit or "crash", self.limits)}
        return cast(Evidence, reply.evidence)

    def _figures(self, test: Cell) -> Evidence:
        """The evidence for a check of a figure: those of its own section, and any that may have strayed from it."""
        own, elsewhere, other_pictures = [], [], False
        # An answer that was deleted or left untouched may have been written into another question's cell.
        strayed = any(cell.untouched for cell in self.cells if cell.section == test.section and cell.is_code)
        for cell, result in self.results.items():
            if cell.section == test.section:
                if result is None:
                    return NOT_REACHED
                own += result.figures
                pictures = [output for output in result.outputs if _is_picture(output)]
                # Plotly takes several outputs for one figure, and its HTML may be made in an earlier cell.
                others = [output for output in pictures if not (own and _is_plotly(output))]
                other_pictures |= len(others) > len(result.figures)
            elif result and (cell.master is None or (strayed and self._holds_another_answer(cell))):
                elsewhere += result.figures
        return {"value": {"own": own, "elsewhere": elsewhere, "other_pictures": other_pictures}}

    def _holds_another_answer(self, cell: Cell) -> bool:
        """Whether a cell's figures may answer another question. Not if its own asks for one: it would count twice."""
        section = [each for each in self.cells if each.section == cell.section]
        return cell.role is Role.ANSWER and not asks_for_a_figure(section)


def execute(
    runner: Runner,
    cells: list[Cell],
    supplied: dict[str, str],
    own_files: dict[str, bytes] | None = None,
    *,
    for_key: bool = False,
    bindings: dict[Cell, list[Binding]] | None = None,
    after_tests: Mapping[str, Sequence[Probe]] | None = None,
    render: bool = False,
    of_a_student: bool = False,
) -> Execution:
    """Run the cells, each followed by its `bindings` and its checks' probes, or by those in `after_tests` under its id.

    Only the reference may be run `for_key`: the probes that this adds hold answers.
    """
    steps: list[tuple[Cell | tuple[str, Probe] | None, Step]] = []
    for cell in cells:
        if source := source_to_run(cell):
            steps.append((cell, Step(source)))
        steps += [(None, Step(binding=binding)) for binding in (bindings or {}).get(cell, [])]
        if cell.master and cell.master.checks:
            probes = [
                probe for check in cell.master.checks for probe in (check.all_probes() if for_key else check.probes())
            ]
            steps += [((cell.id, probe), Step(probe=probe)) for probe in dict.fromkeys(probes) if probe != FIGURES]
        steps += [((cell.id, probe), Step(probe=probe)) for probe in (after_tests or {}).get(cell.id, ())]
    own_files = own_files or {}
    sources = [cell.source for cell in cells if cell.is_code and cell.is_students] + list(code_in(own_files))
    job = Job(
        tuple(step for _, step in steps),
        supplied,
        own_files,
        links_for(sources, supplied.keys() | own_files.keys()),
        describe_figures=asks_for_a_figure(cells),
        render_figures=render,
    )
    execution = Execution(cells, runner.backend.limits, students_code=sources, supplied=supplied, own_files=own_files)
    for (subject, _), result in zip(steps, runner.run(job, of_a_student=of_a_student).steps, strict=True):
        if isinstance(subject, Cell):
            execution.results[subject] = result
        elif subject:
            execution.replies[subject] = result
        else:
            execution.failed_to_bind |= result is None or bool(result.error or result.limit)
    return execution


def cut_for(cells: list[Cell], bindings: Sequence[tuple[Line, Binding]]) -> dict[Cell, list[Binding]]:
    """The cells, cut after each of these statements, and the names to bind at the end of each piece."""
    pieces: dict[Cell, list[Binding]] = {}
    has_figures = asks_for_a_figure(cells)
    for cell in cells:
        cuts: dict[int, list[Binding]] = {}
        for line, binding in bindings:
            if line.cell.id == cell.id:
                cuts.setdefault(line.statement.end, []).append(binding)
        for start, stop in pairwise([0, *sorted(cuts), None]):
            source = textwrap.dedent(cell.source[start:stop]) if cuts else cell.source
            if cuts and has_figures:
                # A figure that is half drawn at a cut must stay open until the last piece ends.
                source = f"{source}\n{_OPEN_FIGURES}.hold()" if stop else f"{_OPEN_FIGURES}.let_go()\n{source}"
            pieces[replace(cell, source=source)] = cuts[stop] if stop else []
    return pieces


def source_to_run(cell: Cell) -> str:
    """The code that a job runs for a cell; empty if there is none."""
    if not cell.is_code or cell.id == generated.CHECKLIST_CELL:
        return ""
    if cell.id == generated.SELF_CHECK_CELL:
        return generated.SELF_CHECKS_WHILE_GRADING
    if not (cell.master and cell.role is Role.TEST):
        return cell.source if cell.source.strip() else ""
    if not cell.master.checks:
        return cell.master.source
    # The hidden part holds the criteria, and stays out of the sandbox.
    visible = generated.SELF_CHECK_CALL.sub("", cell.master.released)
    return visible if analyse(visible).statements else ""


def _is_picture(output: object) -> bool:
    return isinstance(output, Display) and any(
        kind.startswith(("image/", "application/javascript", "application/vnd.", "application/pdf"))
        or (kind == "text/html" and any(tag in content for tag in ("<script", "<svg", "<img")))
        for kind, content in output.data.items()
    )


def _is_plotly(output: object) -> bool:
    return isinstance(output, Display) and any(
        "plotly" in kind or (kind == "text/html" and "plotly" in content.lower())
        for kind, content in output.data.items()
    )


def describe_limit(limit: str, limits: Limits) -> str:
    """Say which limit was met, as the rest of a sentence about a cell or probe."""
    return {
        "time": f"ran past the time limit of {limits.cell_seconds:g} seconds",
        "memory": f"went over the memory limit of {limits.memory_mb} MB",
        "disk": f"went over the disk limit of {limits.disk_mb} MB",
        "processes": f"went over the limit of {limits.processes} processes and threads",
        "crash": "crashed or ended Python",
    }[limit]
