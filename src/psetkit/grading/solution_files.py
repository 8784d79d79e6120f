"""Find the files that seem to hold solutions among those that an assignment supplies."""

import ast
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath

from psetkit.course.data import for_students, how_to_name
from psetkit.course.file_text import texts_in
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.grading.given_away import only_shares_lines
from psetkit.grading.reference import Reference
from psetkit.grading.solution_signs import SolutionText, SolutionValues
from psetkit.notebooks.code import analyse
from psetkit.notebooks.masters import Assignment
from psetkit.notebooks.regions import Markers
from psetkit.sandbox.runner import Runner

_TELLING_WORD = re.compile(
    r"(?<!re)(?<!dis)solutions?$|answers?$|^(solution|answer)|^(solns?|sols?|solved|ans|rubrics?|markscheme|instructors?)$"
)
_FILLER = {
    *("key", "the", "model", "correct", "expected", "final", "hw", "ps", "pset", "q", "part", "problem"),
    *("copy", "v", "old", "new", "spring", "summer", "fall", "autumn", "winter"),
}
_WRITING = re.compile(
    r"""(save|write|dump)\w*[( ]|\.to(?!_?(numpy|list|frame|dict|datetime|numeric))\w+\(|open\(.*["'][wax]b?["']"""
)
_TABLES = (".csv", ".tsv", ".json", ".xlsx", ".xls", ".npy", ".npz", ".parquet", ".dat")
_EXPORTS = (".pdf", ".html")


class SolutionFinder:
    """Tells which of an assignment's files seem to hold solutions, and why."""

    def __init__(self, course: Course, assignment: Assignment, references: Sequence[Reference]) -> None:
        """Without `references`, the key's values are not looked for."""
        self._course, self._assignment, self._references = course, assignment, references
        cells = [cell for master in assignment.masters for cell in master.cells if not cell.is_generated]
        self._shown = "\n".join(cell.released for cell in cells)
        self._solved = "\n".join(cell.model_answer or cell.released for cell in cells if cell.is_code)
        self._all_code = "\n".join(cell.source for cell in cells if cell.is_code)
        self._hidden = "\n".join(cell.hidden_solution for cell in cells if cell.is_code)
        self._is_read: dict[str, bool] = {}
        self._editable = course.config.Autograde.get("exclude_overwriting", {}).get(assignment.name, ())

    @cached_property
    def _texts(self) -> list[SolutionText]:
        return [SolutionText(master) for master in self._assignment.masters]

    @cached_property
    def _values(self) -> SolutionValues:
        return SolutionValues(self._assignment.masters, {each.master: each.key for each in self._references})

    def suspects(self, files: dict[str, bytes]) -> dict[str, str]:
        """Why each of these files seems to hold solutions, for those that do and are not named as for students."""
        named = for_students(self._course, self._assignment.name)
        signs = {path: self._sign(path, content) for path, content in files.items() if path not in named}
        return {path: sign for path, sign in signs.items() if sign}

    def problems(self) -> list[str]:
        """A message for each of the assignment's files that must not go out."""
        suspects = self.suspects(self._assignment.files) | self._suspect_notebooks()
        return [self.problem(path, sign) for path, sign in suspects.items()]

    def _suspect_notebooks(self) -> dict[str, str]:
        """The notebooks whose student version gives away another, as a solved copy in the same folder does."""
        masters, named, signs = self._assignment.masters, for_students(self._course, self._assignment.name), {}
        for master in masters if len(masters) > 1 else ():
            path, text = f"{master.name}.ipynb", "\n".join(each.released for each in master.cells)
            hidden = [
                texts
                for other, texts in zip(masters, self._texts, strict=True)
                if not (self._course.is_plain and only_shares_lines(master, other))
            ]
            if cell := _cell_shown(hidden, text):
                signs[path] = f"it shows hidden text of {cell}"
            elif not master.questions and self._has_telling_name(path):
                signs[path] = "its name says so"
        return {path: sign for path, sign in signs.items() if path not in named}

    def problem(self, path: str, sign: str) -> str:
        """The message for one file, with the sign that it holds solutions and what to do."""
        return (
            f"{path} would go to students, and it seems to hold solutions: {sign}. Move it away. "
            f"If students are meant to have it, {how_to_name(self._course, self._assignment.name, path)}."
        )

    def harmless(self, files: dict[str, bytes]) -> dict[str, bytes]:
        """An earlier release's files, less those that seem to hold solutions and that the master does not need."""
        suspects = self.suspects({path: content for path, content in files.items() if not self.is_needed(path)})
        return {path: content for path, content in files.items() if path not in suspects}

    def is_needed(self, path: str) -> bool:
        """Whether right code may read or import the file: it is listed data, or the master names it."""
        is_named = mentions(self._all_code, path) or mentions(self._shown, path)
        return self._is_listed_data(path) or (is_named and not self.is_output(path))

    def is_output(self, path: str) -> bool:
        """Whether the solution writes the file, which then lies beside the master once its author has run it."""
        name = PurePosixPath(path).name
        if self._is_listed_data(path) or not (mentions(self._hidden, name) and _WRITING.search(self._hidden)):
            return False
        if self._references:
            return not self._reference_reads(path)
        return all(_WRITING.search(line) for line in self._solved.split("\n") if mentions(line, name))

    def _reference_reads(self, path: str) -> bool:
        """Whether the solution comes out otherwise without the file."""
        if path not in self._is_read:
            self._is_read[path] = any(reference.needs({path}) for reference in self._references)
        return self._is_read[path]

    def _sign(self, path: str, content: bytes) -> str | None:
        """Why a file seems to hold solutions, as the end of a sentence; None if it does not."""
        if self.is_output(path):
            return "the solution writes it"
        is_code, is_announced = path.endswith(".py"), mentions(self._shown, path)
        # An answer such as a median is itself one of the numbers that it was worked out from.
        is_input = not is_code and (mentions(self._solved, path) or self._is_listed_data(path))
        markers = [region.begin for region in Markers.of(self._course.config).regions]
        for name, text in texts_in(path, content):
            where = "it" if name == path else f"its {name}"
            is_telling = self._has_telling_name(name)
            if marker := next((marker for marker in markers if marker in text), None):
                return f"{where} has the marker {marker}"
            if cell := _cell_shown(self._texts, text):
                return f"{where} has hidden text of {cell}"
            # In code, an indented line sets a local name.
            lines = re.sub(r"\n[ \t]+", "\n", f"\n{text}") if name.endswith((".txt", ".md")) else text
            if title := self._values.named_in(lines):
                return f"{where} has the value of {title}"
            title = self._values.found_in(text) if is_telling or not is_input else None
            # What the master names here, it names in a hidden test. An input may also be found without its name.
            if title and (is_telling or is_code or mentions(self._all_code, path) or not self._reference_reads(path)):
                return f"{where} has the value of {title}"
            if is_telling and not is_announced:
                return "its name says so" if name == path else f"it holds {name}"
            if name.endswith(".py") and path not in self._editable and not is_announced:
                asked = set().union(*(each.functions for each in self._texts))
                if written := sorted(_finished_functions(text) & asked):
                    return f"{where} defines `{written[0]}`, which students are asked to write"
        return None

    def _is_listed_data(self, path: str) -> bool:
        return path in (f"data/{name}" for name in self._course.settings.of(self._assignment.name).data)

    def _has_telling_name(self, name: str) -> bool:
        """Whether a path is named like solutions, or like an export of one of the masters."""
        path, notebooks = PurePosixPath(name), [master.name for master in self._assignment.masters if master.questions]
        if path.stem in notebooks and path.suffix.lower() in _EXPORTS:
            return True
        own = _words(" ".join([self._assignment.name, *notebooks]))
        for part in (*path.parts[:-1], path.stem):
            words = _words(part) - own
            telling = {word for word in words if _TELLING_WORD.search(word)}
            # survey_answers.csv and buffer_solutions.csv are data.
            is_about_something_else = path.suffix.lower() in _TABLES and words - telling - _FILLER
            if (telling and not is_about_something_else) or ("key" in words and words <= _FILLER):
                return True
        return False


def references_of(assignment: Assignment, runner: Runner) -> list[Reference]:
    """Run each master's solution, beside all of the assignment's files."""
    supplied = runner.backend.supply(assignment.files)
    return [Reference(master, runner, supplied) for master in assignment.masters]


def without_solutions(
    course: Course, assignment: Assignment, runner: Runner
) -> tuple[Assignment, list[Reference], SolutionFinder]:
    """The assignment as students' code may see it, its references, and the finder that chose its files.

    The references see only those files too, so that no student fails for lack of one that the key was made with.
    """
    references = references_of(assignment, runner)
    finder = SolutionFinder(course, assignment, references)
    suspects = finder.suspects(assignment.files)
    if not suspects:
        return assignment, references, finder
    needed = list(filter(finder.is_needed, suspects))
    # The master may also find a file without naming it.
    if not needed and not any(reference.needs(suspects) for reference in references):
        files = {path: content for path, content in assignment.files.items() if path not in suspects}
        assignment = replace(assignment, files=files)
        return assignment, references_of(assignment, runner), finder
    problems = [finder.problem(path, suspects[path]) for path in needed or suspects]
    raise PsetkitError("\n".join([f"{assignment.name} needs a file that students' code must not see.", *problems]))


def mentions(text: str, path: str) -> bool:
    """Whether a text names a file, imports it, or quotes a folder that holds it."""
    file = PurePosixPath(path)
    patterns = [rf"(?<![\w-]){re.escape(file.name)}(?!\w)"]
    patterns += [rf"[\"'](\./)?{re.escape(folder)}(/?[\"']|/[^\"'\n]*[*{{])" for folder in file.parts[:-1]]
    if file.suffix == ".py":
        module = re.escape(file.parts[0].removesuffix(".py"))
        patterns.append(rf"^\s*(from +{module}\b\S* +import|import +([\w. ]+, *)*{module}\b)")
    return any(re.search(pattern, text, re.MULTILINE) for pattern in patterns)


def _cell_shown(solutions: Sequence[SolutionText], text: str) -> str | None:
    """The name of a cell of any of these masters whose hidden text is there."""
    return next((cell for each in solutions if (cell := each.found_in(text))), None)


def _finished_functions(code: str) -> set[str]:
    """The functions that a module defines, other than stubs for students to fill in."""
    return {
        name
        for statement in analyse(code).statements
        if statement.kind is ast.FunctionDef and re.search(r"\breturn +(?!None\b|\.\.\.|0?\s*$)", statement.text)
        for name in statement.binds
    }


def _words(name: str) -> set[str]:
    """The words of a name, in lower case: `hw1_AnswerKey` has hw, answer and key."""
    return {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
