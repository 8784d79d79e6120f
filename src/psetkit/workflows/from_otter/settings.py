"""What becomes of an otter master's settings: its seed, its files, and those that have no counterpart."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from psetkit.workflows.from_otter.reading import OtterError, OtterMaster

_CARRIED = {
    *("name", "config_file", "files", "autograder_files", "tests", "seed", "generate", "show_question_points"),
    *("init_cell", "strip_solutions_from_all_cells"),
}
_CARRIED_BY_QUESTIONS = {"name", "manual", "points", "all_or_nothing", "check_cell"}
_LIBRARIES = 'code runs with Colab\'s libraries. Name any others in COURSE["libraries"]'
_INSTEAD = {
    "requirements": _LIBRARIES,
    "environment": _LIBRARIES,
    "export_cell": "students hand in the notebook itself",
    "student_files": "students hand these in beside the notebook, and your solution must run without them",
    "plugins": "no plugin is run, so any change that one made to scores is lost",
    "generate.plugins": "no plugin is run, so any change that one made to scores is lost",
    "generate.points_possible": "the total is the sum of the questions. `weight` sets its share of the term",
    "generate.score_threshold": "the total is the sum of the questions, not pass or fail",
}
_LITTER = {"__pycache__", ".ipynb_checkpoints", ".git"}
_LONGEST_QUOTE = 40


@dataclass(frozen=True)
class Seed:
    """How otter makes random numbers repeat while it grades."""

    value: int | None
    """What otter seeds each cell with while it grades."""
    variable: str
    """The name that it sets to the value. With none, it seeds NumPy and `random`."""
    student_line: str
    """The statement that sets the variable in the students' notebook, if it is to differ."""

    @classmethod
    def of(cls, master: OtterMaster) -> Self:
        own, generate = master.section("seed"), master.section("generate")
        if variable := own.get("variable"):
            value, student_line = own.get("autograder_value"), f"{variable} = {own.get('student_value')}"
        else:
            value, variable, student_line = generate.get("seed"), generate.get("seed_variable") or "", ""
        if not isinstance(value, int | None) or (variable and not str(variable).isidentifier()):
            raise OtterError("the seed should be a whole number, and its variable a Python name")
        return cls(value, str(variable), student_line)

    def for_students(self, source: str) -> str:
        """The code with the seed's variable set to the students' value."""
        if not self.student_line:
            return source
        setting = rf"^([ \t]*){self.variable}[ \t]*=(?!=).*$"
        return re.sub(setting, lambda line: line[1] + self.student_line, source, flags=re.MULTILINE)

    def hidden_source(self) -> str:
        """A test cell that seeds every later cell, only while grading."""
        if self.variable:
            seeding = [f"globals()[{self.variable!r}] = {self.value}"]
        else:
            seeding = [
                "import random",
                "import numpy",
                f"numpy.random.seed({self.value})",
                f"random.seed({self.value})",
            ]
        lines = [
            "### BEGIN HIDDEN TESTS",
            "def _seed_cell(cell):",
            '    if not cell.raw_cell.startswith("%%"):',
            *(f"        {line}" for line in seeding),
            'get_ipython().events.register("pre_run_cell", _seed_cell)',
            "### END HIDDEN TESTS",
        ]
        return "\n".join(lines)


def used_numpy_1(master: OtterMaster) -> bool:
    """Whether the tests' saved outputs are known to date from NumPy 1. NumPy 2 needs Python 3.9."""
    is_pinned = re.search(r"\bnumpy *(==? *1\.|~= *1\.|<=? *1\.|< *2\b)", str(master.config.get("requirements")))
    return bool(is_pinned or re.match(r"3\.[0-8]\b", master.python_version))


def support_files(master: OtterMaster, folder: Path) -> tuple[dict[str, Path], list[str]]:
    """The files that otter gives students, by their path beside the notebook, and notes of those left out."""
    files: dict[str, Path] = {}
    notes = []
    for entry in _entries(master, "files"):
        path = folder / entry
        if path.is_dir():
            # otter keeps only a folder's last name.
            inside = [each for each in sorted(path.rglob("*")) if each.is_file()]
            files |= {(path.resolve().name / each.relative_to(path)).as_posix(): each for each in inside}
        elif not path.is_file():
            notes.append(f"{entry} is not beside the master. Put it beside the new one.")
        elif Path(entry).is_absolute() or ".." in Path(entry).parts:
            notes.append(f"{entry} is left out, as its path leads out of the master's folder.")
        else:
            files[Path(entry).as_posix()] = path
    for name in list(files):
        if _LITTER.intersection(Path(name).parts):
            del files[name]
        elif name.endswith(".ipynb"):
            del files[name]
            notes.append(f"{name} is left out, as a notebook beside a master is taken for another.")
    if secret := _entries(master, "autograder_files"):
        notes.append(
            f"autograder_files are left out, as every file beside a master goes to students: {', '.join(secret)}. "
            "Write what the tests need of them into the hidden tests."
        )
    return files, notes


def _entries(master: OtterMaster, setting: str) -> list[str]:
    entries = master.config.get(setting) or []
    if not isinstance(entries, list):
        raise OtterError(f"`{setting}` should be a list of files")
    return list(map(str, entries))


def not_carried(master: OtterMaster) -> Iterator[str]:
    """A note for each setting, and each kind of cell, that is dropped."""
    settings = {str(key): value for key, value in master.config.items() if key not in _CARRIED}
    generate = master.section("generate")
    settings |= {f"generate.{key}": value for key, value in generate.items() if key not in ("seed", "seed_variable")}
    for question in master.questions:
        config = question.config
        settings |= {f"{key} of {question.name}": config[key] for key in config if key not in _CARRIED_BY_QUESTIONS}
    named = [name for name, value in settings.items() if value]
    yield from (f"`{name}` is dropped: {_INSTEAD[name]}." for name in named if name in _INSTEAD)
    if others := [name for name in named if name not in _INSTEAD]:
        yield f"These settings are dropped too: {', '.join(others)}."
    for cell in master.cells:
        if "# BEGIN PLUGIN" in cell.source:
            yield f"Cell {cell.number} loses its call of a plugin."
    for cell in master.ignored:
        if cell.first_line.strip("# ").lower() != "ignore":
            start = cell.first_line[:_LONGEST_QUOTE]
            yield f"Cell {cell.number} is left out, as otter leaves out a cell that starts `{start}`."
