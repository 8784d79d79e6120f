"""Build an ordinary master from an otter master."""

import re

from nbformat import NotebookNode, v4
from traitlets.config import Config

from psetkit.notebooks.code import analyse
from psetkit.notebooks.regions import Markers
from psetkit.workflows.from_otter import lines
from psetkit.workflows.from_otter.cases import (
    POINTS_DECIMALS,
    as_points,
    read_cases,
    runner_source,
    source_of_test_cell,
    total_points,
)
from psetkit.workflows.from_otter.reading import OtterCell, OtterError, OtterMaster, OtterQuestion, cells_of
from psetkit.workflows.from_otter.settings import Seed, used_numpy_1

_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
_MARKERS = [marker for region in Markers.of(Config()).regions for marker in (region.begin, region.end)]
_OUR_MARKER_LINE = re.compile(r"^[ \t]*### (BEGIN|END) (SOLUTION|HIDDEN TESTS)$", re.MULTILINE)
_SOLUTION_MARKER_LINE = re.compile(r"^[^\w\n]*(BEGIN|END) SOLUTION[^\w\n]*$", re.MULTILINE)
_MODEL_ANSWER = re.compile(r"(\*\*|__|<strong>)SOLUTION\b")
_PLACEHOLDER = re.compile(r"(^|[=(,]|return)\s*\.\.\.", re.MULTILINE)
_CHECK_CALL = re.compile(r"""^[^#\n]*\bgrader\.check\(\s*["'](.+?)["']""", re.MULTILINE)


class Conversion:
    """One master's conversion: its `notebook`, its `points`, and `notes` of what was not carried over as it was."""

    def __init__(self, master: OtterMaster) -> None:
        self._master, self._seed = master, Seed.of(master)
        self._cells: list[NotebookNode] = []
        self._names: set[str] = set()
        self._ids = {question.name: self._unique(question.name) for question in master.questions}
        are_functions = not master.section("tests").get("ok_format", True)
        self._cases = {each.name: read_cases(each, are_functions=are_functions) for each in master.questions}
        self._unplaced_tests: dict[str, NotebookNode] = {}
        """Test cells that otter runs later than the end of their question."""
        self.notes = [f"Question {old} is now called {new}." for old, new in self._ids.items() if old != new]
        for place, part in enumerate(master.parts):
            if isinstance(part, OtterQuestion):
                self._add_question(part)
            else:
                self._add(part, f"cell_{part.number}")
            self._add_tests(master.parts[place + 1 :])
        self._add_setup()
        for place, cell in enumerate(self._cells):
            cell.id = f"cell-{place + 1}"
        self.notebook = v4.new_notebook(cells=self._cells, metadata={"kernelspec": _KERNEL})
        points = sum(cell.metadata.get("nbgrader", {}).get("points", 0) for cell in self._cells)
        self.points = round(points, POINTS_DECIMALS)

    def _add_question(self, question: OtterQuestion) -> None:
        name, is_manual = self._ids[question.name], bool(question.config.get("manual"))
        cases = self._cases[question.name]
        if len(cases) < sum(cell.block == "test" and bool(cell.source.strip()) for cell in question.cells):
            self.notes.append(f"{name}: some test functions share a name. As in otter, only the last of them counts.")
        by_hand = as_points(question.config.get("points") or 0, question.name) if is_manual and not cases else 0
        start = len(self._cells)
        self._add_body(question, name, total_points(cases) if cases else by_hand)
        if is_manual:
            self._mark_by_hand(start, self._unique(f"{name}_by_hand") if cases else name, by_hand)
        if cases:
            source = source_of_test_cell(cases, all_or_nothing=bool(question.config.get("all_or_nothing")))
            _refuse_markers(source, f"question {question.name}")
            test = _tracked(v4.new_code_cell(source), name, grade=True, locked=True, points=total_points(cases))
            self._unplaced_tests[question.name] = test
        elif not is_manual:
            self.notes.append(f"{name} has no tests and is not manual, so it is worth nothing, as in `otter run`.")

    def _add_body(self, question: OtterQuestion, name: str, points: float) -> None:
        """Add a question's cells, but for its tests. A prompt and its model answer become one cell."""
        cells = [cell for cell in question.cells if cell.block != "test"]
        texts = [cell for cell in cells if not cell.block and cell.saved.cell_type == "markdown"]
        if texts and self._master.config.get("show_question_points"):
            cells[cells.index(texts[-1])] = texts[-1].with_content(
                "markdown", f"{texts[-1].source}\n\n_Points:_ {points:g}"
            )
        model = list(filter(_is_model_answer, cells)) if question.config.get("manual") else []
        prompts = [cell for cell in cells if cell.block == "prompt" and not cell.is_code]
        # In otter, a prompt is the cell in which the student writes.
        written = [*prompts[-1:], *model] if question.config.get("manual") else []
        is_marked = any(lines.BEGIN in self._code(cell) for cell in cells if cell.is_code)
        for cell in cells:
            if cell not in written:
                self._add(cell, f"{name}_answer", in_question=True, may_be_unmarked=not is_marked)
            elif cell is written[0]:
                self._cells.append(self._written_answer(prompts[-1:], model, name))

    def _add(self, cell: OtterCell, name: str, *, in_question: bool = False, may_be_unmarked: bool = False) -> None:
        """Add one cell. With `may_be_unmarked`, a solution in which no line is marked is hidden whole."""
        if _is_model_answer(cell):
            self.notes.append(f"Cell {cell.number} is left out: it is a solution in words, but to no manual question.")
        elif not cell.is_code:
            text = self._text(cell)
            made = v4.new_markdown_cell(text) if cell.saved.cell_type == "markdown" else v4.new_raw_cell(text)
            self._cells.append(_with_attachments(made, [cell]))
        elif (source := self._code(cell)) or not cell.source.strip():
            is_finished = analyse(source).statements and not _PLACEHOLDER.search(source)
            if cell.block == "solution" and may_be_unmarked and is_finished:
                source = lines.whole_region(source)
                self.notes.append(
                    f"Cell {cell.number} is a solution with no line marked. otter shows it; it is hidden."
                )
            self._add_code(cell, source, name, is_locked=in_question and not cell.block)

    def _add_code(self, cell: OtterCell, source: str, name: str, *, is_locked: bool) -> None:
        made = v4.new_code_cell(source)
        if lines.BEGIN in source:
            _tracked(made, self._unique(name), solution=True)
        elif is_locked and not _PLACEHOLDER.search(source):
            _tracked(made, self._unique(f"cell_{cell.number}"), locked=True)
        if {"otter_ignore", "raises-exception"} & set(cell.tags):
            made.metadata.tags = ["raises-exception"]
        if "otter_ignore" in cell.tags:
            self.notes.append(f"Cell {cell.number} is run when grading, although otter skips it. It may raise.")
        if lines.uses_otter(source):
            self.notes.append(f"Cell {cell.number} still uses otter, among other code. Take that out.")
        self._cells.append(made)

    def _code(self, cell: OtterCell) -> str:
        """A code cell's source, without otter's calls and with nbgrader's markers."""
        try:
            source = self._seed.for_students(lines.without_otter(lines.without_ignored(cell.source)))
            if lines.has_seed_line(source) and cell.block == "solution" and self._seed.value is None:
                raise OtterError("it has a # SEED line, but the assignment's config gives no seed")
            source = lines.with_solution_regions(source, keeps_seeds=cell.block != "solution")
        except OtterError as error:
            raise OtterError(f"cell {cell.number}: {error}") from None
        _refuse_markers(source, f"cell {cell.number}")
        return source

    def _text(self, cell: OtterCell) -> str:
        """A Markdown or raw cell's source, without the lines that otter ignores."""
        try:
            text = lines.without_ignored(cell.source)
        except OtterError as error:
            raise OtterError(f"cell {cell.number}: {error}") from None
        _refuse_markers(text.replace("### ", ""), f"cell {cell.number}")
        return text

    def _written_answer(self, prompts: list[OtterCell], model: list[OtterCell], name: str) -> NotebookNode:
        """The Markdown cell in which a student answers: the prompt, and then the model answer as its solution."""
        unmarked = [cell.with_content("markdown", _SOLUTION_MARKER_LINE.sub("", cell.source)) for cell in model]
        answer = "\n\n".join(map(self._text, unmarked))
        source = "\n\n".join([*map(self._text, prompts), f"=== BEGIN SOLUTION ===\n{answer}\n=== END SOLUTION ==="])
        made = _with_attachments(v4.new_markdown_cell(source), [*model, *prompts])
        return _tracked(made, self._unique(f"{name}_text"), grade=True, solution=True, points=0)

    def _mark_by_hand(self, start: int, name: str, points: float) -> None:
        """Put the points on the question's answer cell. With several, no one of them can show that it is unanswered."""
        answers = [cell for cell in self._cells[start:] if cell.metadata.get("nbgrader", {}).get("solution")]
        if len(answers) == 1:
            marked = _tracked(answers[0], name, grade=True, solution=True, points=points)
        else:
            task = v4.new_markdown_cell(f"_Your work on {name} is marked by hand._")
            self._cells.append(marked := _tracked(task, name, task=True, locked=True, points=points))
        if points:
            rubric = ["=== BEGIN RUBRIC ===", f"- ({points:g}) Answers the question.", "=== END RUBRIC ==="]
            marked.source += "\n\n" + "\n".join(f"# {line}" if marked.cell_type == "code" else line for line in rubric)
        else:
            self.notes.append(
                f"{name} is marked by hand, and otter has no points for that. Give it some, and a rubric."
            )

    def _add_tests(self, later: list[OtterCell | OtterQuestion]) -> None:
        """Add each test where otter last runs it: at its `grader.check`, or else at the notebook's end."""
        cells = cells_of(later)
        checked_later = {name for cell in cells if cell.is_code for name in _CHECK_CALL.findall(cell.source)}
        for question in [each for each in self._master.questions if each.name in self._unplaced_tests]:
            if not later or not (question.name in checked_later or self._has_no_grader(question)):
                self._cells.append(self._unplaced_tests.pop(question.name))

    def _has_no_grader(self, question: OtterQuestion) -> bool:
        """Whether the question's `grader.check` cell would fail, as nothing sets `grader`."""
        if self._master.config.get("init_cell", True) or not question.config.get("check_cell", True):
            return False
        is_public = not all(case.hidden for case in self._cases[question.name])
        has_check_cell = is_public or any(cell.block == "prompt" for cell in question.cells)
        is_set = any("grader" in analyse(cell.source).binds for cell in self._master.cells if cell.is_code)
        return bool(has_check_cell and not is_set)

    def _add_setup(self) -> None:
        """Before the first code cell, add those that define the runner of the cases and seed the later cells."""
        setup = []
        if any(self._cases.values()):
            runner = v4.new_code_cell(runner_source(numpy_1_printing=used_numpy_1(self._master)))
            runner.metadata.update(cellView="form", jupyter={"source_hidden": True})
            setup.append(_tracked(runner, self._unique("test_runner"), locked=True))
        if self._seed.value is not None:
            seeding = v4.new_code_cell(self._seed.hidden_source())
            setup.append(_tracked(seeding, self._unique("seed"), grade=True, locked=True, points=0))
        first_code = next((place for place, cell in enumerate(self._cells) if cell.cell_type == "code"), 0)
        self._cells[first_code:first_code] = setup

    def _unique(self, name: str) -> str:
        """A name that nbgrader allows, and that no other cell has."""
        wanted = chosen = re.sub(r"[^A-Za-z0-9_-]", "_", name)
        count = 1
        while chosen in self._names:
            count += 1
            chosen = f"{wanted}_{count}"
        self._names.add(chosen)
        return chosen


def _is_model_answer(cell: OtterCell) -> bool:
    if cell.is_code or "otter_include" in cell.tags:
        return False
    return cell.block == "solution" or bool(_MODEL_ANSWER.match(cell.first_line))


def _tracked(cell: NotebookNode, name: str, **flags: float) -> NotebookNode:
    """Give a cell nbgrader's metadata, under this `grade_id`, and return it."""
    defaults = {"grade": False, "locked": False, "solution": False, "task": False, "schema_version": 3}
    cell.metadata.nbgrader = defaults | {"grade_id": name} | flags
    return cell


def _with_attachments(made: NotebookNode, originals: list[OtterCell]) -> NotebookNode:
    if attachments := {name: each for cell in originals for name, each in cell.saved.attachments.items()}:
        made.attachments = attachments
    return made


def _refuse_markers(source: str, where: str) -> None:
    """Refuse text that holds one of nbgrader's markers.

    It finds one anywhere in a line, which could end a hidden region early.
    """
    own_text = _OUR_MARKER_LINE.sub("", source)
    if marker := next((marker for marker in _MARKERS if marker in own_text), None):
        raise OtterError(f"{where}: nbgrader would take its words {marker} for a marker. Reword them")
