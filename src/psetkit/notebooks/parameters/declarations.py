"""Find the cell that declares a master's parameters, and run it: for a draw that is known, or to make a new one."""

import ast
import hashlib
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType

from psetkit.course import settings
from psetkit.course.data import verified_data
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError, did_you_mean
from psetkit.notebooks.code import line_that_raised
from psetkit.notebooks.parameters.declaring import CHOOSER, Chooser, Parameters, Sampler, declared_by
from psetkit.notebooks.parameters.draws import Draw
from psetkit.notebooks.parameters.values import ParameterError, ParameterValue

MOST_TRIES = 2000
TRIES_OF_A_GROUP = 100
"""After so many, the draw starts again: the parameters above a group may have left it no way to meet its conditions."""
_LONGEST_VALUE_SHOWN = 60
_LONGEST_LINE_SHOWN = 90

_DECLARES = re.compile(r"^[^#\n]*(from psetkit import (\([^)]*|.*)\bParameters\b|\bpsetkit\.Parameters\()", re.M)
_FILE_NAME = "<parameters>"


def is_declaration(cell_type: str, source: str) -> bool:
    return cell_type == "code" and "Parameters" in source and bool(_DECLARES.search(source))


@dataclass(frozen=True)
class Given:
    """What is to be filled into one master."""

    variable: str
    """What its code calls the parameters."""
    values: dict[str, ParameterValue]
    hidden: frozenset[str]


@dataclass(frozen=True)
class Numbers:
    """A draw, with all that the declarations compute from it."""

    draw: Draw
    """It has every parameter and simulated file that is declared."""
    given: dict[str, Given]
    """By the master's name."""
    unmet: tuple[str, ...] = field(default=(), compare=False)
    """The conditions that it breaks, as the master's own values or a draw that is out may."""
    added: tuple[str, ...] = field(default=(), compare=False)
    """The parameters and files that were declared since it was drawn, and that therefore are the master's own."""


class Declarations:
    """The cells that declare an assignment's parameters. Masters that declare the same name share its value."""

    def __init__(self, course: Course, assignment: str) -> None:
        self._course, self._assignment = course, assignment
        self.sources: dict[str, str] = {}
        """By the master's name. Empty for an assignment without parameters."""
        for path in sorted(course.folder("source", assignment).glob("[!.]*.ipynb")):
            if source := _declaration_in(path.name, path.read_bytes()):
                self.sources[path.stem] = source
        if self.sources and course.is_plain:
            raise PsetkitError(
                f"{min(self.sources)}.ipynb declares parameters, which need a {settings.FILE_NAME}: without one, "
                "nbgrader would release the declaration. `psetkit init DIR --blank` shows what such a course holds."
            )

    def numbers(self, draw: Draw) -> Numbers:
        """Work out today's declarations for a draw that was made before."""
        chooser = _KnownValues(self._course, self._assignment, draw)
        given = self._run(chooser)
        own = {chooser.values[name] for name in chooser.added & chooser.values.keys()}
        for name in sorted(draw.values.keys() - chooser.used):
            if own and draw.values[name] not in own:
                raise PsetkitError(
                    f"`{name}` is {draw.values[name]} in a release of {self._assignment}, but it is no longer "
                    f"declared, and `{min(chooser.added)}` is new. If you renamed it, add was={name!r} where it is "
                    "declared. If not, keep declaring it until the term ends."
                )
        unmet = tuple(self._line(master, line) for master, line in chooser.unmet)
        whole = Draw(draw.label, chooser.values, chooser.files, draw.form)
        return Numbers(whole, given, unmet, tuple(sorted(chooser.added)))

    def new_draw(self, label: str, candidate: int, form: int = 1) -> Draw:
        """A draw that meets every condition. The same declarations and arguments always give the same one."""
        failures: Counter[tuple[str, int]] = Counter()
        rounds: Counter[int] = Counter()
        restarts = 0
        for _ in range(MOST_TRIES):
            chooser = _NewValues(self._course, self._assignment, [label, candidate, restarts], rounds)
            try:
                self._run(chooser)
                return Draw(label, chooser.values, chooser.files, form)
            except _Unmet:
                failures.update(chooser.unmet)
            rounds[chooser.group] += 1
            if rounds[chooser.group] == TRIES_OF_A_GROUP:
                rounds, restarts = Counter(), restarts + 1
        master, line = failures.most_common(1)[0][0]
        raise PsetkitError(
            f"{master}.ipynb, parameters: none of {MOST_TRIES:,} draws met every condition. Most failed at "
            f"`{self._line(master, line)}`. Widen the ranges, or loosen the conditions."
        )

    def _run(self, chooser: "_RecordingChooser") -> dict[str, Given]:
        """Run each master's declaration, with the chooser giving the parameters their values."""
        given, token = {}, CHOOSER.set(chooser)
        try:
            for master, source in self.sources.items():
                chooser.master = master
                names: dict[str, object] = {"__name__": "__main__", "display": lambda *shown: None}
                with redirect_stdout(io.StringIO()):
                    exec(_compiled(source), names)
                made = {name: declared_by(each) for name, each in names.items() if isinstance(each, Parameters)}
                if len(made) != 1:
                    raise ParameterError("make one object for all of them, as in `given = Parameters()`")
                [(variable, declared)] = made.items()
                given[master] = Given(variable, declared.values, frozenset(declared.hidden))
        except Exception as error:
            raise self._explained(error, chooser) from None
        finally:
            CHOOSER.reset(token)
        return given

    def _explained(self, error: Exception, chooser: "_RecordingChooser") -> PsetkitError:
        """An error in a declaration as a message for its author."""
        line = line_that_raised(error, _FILE_NAME)
        if line is None and isinstance(error, SyntaxError):
            line = error.lineno
        place = f", in `{self._line(chooser.master, line)}`" if line else ""
        kind = "" if isinstance(error, ParameterError | PsetkitError | AttributeError) else f"{type(error).__name__}: "
        text = f"{chooser.master}.ipynb, parameters{place}: {kind}{str(error).rstrip('.')}"
        text += "" if text.endswith("?") else "."
        if isinstance(error, NameError):
            text += " This cell is run by itself, so it must import what it uses."
        elif chooser.is_drawn and chooser.values:
            text += f" The values were {in_words(chooser.values)}."
        return PsetkitError(text)

    def _line(self, master: str, line: int) -> str:
        """The text of a line of a master's declaration, for a message."""
        return "".join(self.sources[master].split("\n")[line - 1 : line]).strip()[:_LONGEST_LINE_SHOWN]


def in_words(values: dict[str, str], simulated: Iterable[str] = ()) -> str:
    """A draw's values and simulated files, listed for a message."""
    assignments = [f"{name} = {_cut_short(text)}" for name, text in values.items()]
    return ", ".join([*assignments, *(f"a new {name}" for name in simulated)]) or "none that vary"


def _cut_short(text: str) -> str:
    ending = " ..."
    return text if len(text) < _LONGEST_VALUE_SHOWN else text[: _LONGEST_VALUE_SHOWN - len(ending)] + ending


@lru_cache(maxsize=16)
def _compiled(source: str) -> CodeType:
    return compile(source, _FILE_NAME, "exec")


def _declaration_in(file: str, content: bytes) -> str:
    """The source of the cell that declares a master's parameters; empty if it has none."""
    cells = []
    with suppress(ValueError, LookupError, TypeError):  # Loading the master will say what is wrong with it.
        everything = json.loads(content)["cells"] if b"Parameters" in content else []
        cells = [cell for cell in everything if is_declaration(cell["cell_type"], "".join(cell["source"]))]
    if not cells:
        return ""
    if len(cells) > 1:
        raise PsetkitError(f"{file}: {len(cells)} cells import Parameters. Declare all of them in one.")
    flags = cells[0].get("metadata", {}).get("nbgrader", {})
    if flags.get("grade") or flags.get("solution") or flags.get("task"):
        raise PsetkitError(f"{file}, cell {flags.get('grade_id')}: declare the parameters in a cell of their own.")
    return "".join(cells[0]["source"])


class _Unmet(BaseException):
    """Ends a draw at the condition that it breaks. The author's `except Exception` must not catch it."""


class _RecordingChooser(Chooser):
    """A chooser that keeps the values and files that it has chosen, and the conditions that they break."""

    is_drawn = True

    def __init__(self, course: Course, assignment: str) -> None:
        self._course, self._assignment = course, assignment
        self.master = ""
        self.values: dict[str, str] = {}
        self.files: dict[str, bytes] = {}
        self.unmet: list[tuple[str, int]] = []

    def _keep(self, name: str, text: str) -> ParameterValue:
        """Record a parameter's literal, unless another master has, and return the recorded value."""
        value: ParameterValue = ast.literal_eval(self.values.setdefault(name, text))
        return value

    def _require_listed(self, name: str) -> None:
        listed = self._course.settings.of(self._assignment).data
        if name not in listed:
            raise ParameterError(
                f'ASSIGNMENTS["{self._assignment}"]["data"] in {settings.FILE_NAME} does not list {name}.'
                + (did_you_mean(name, listed) or " Run this cell in Jupyter, which writes the master's own copy")
            )


class _KnownValues(_RecordingChooser):
    """Chooses the values of a draw that was made before, and the master's own for what that lacks."""

    def __init__(self, course: Course, assignment: str, draw: Draw) -> None:
        super().__init__(course, assignment)
        self._draw, self.is_drawn = draw, bool(draw.values)
        self._own: dict[str, ParameterValue] = {}
        self.used: set[str] = set()
        self.added: set[str] = set()

    def value(self, name: str, own: ParameterValue, sample: Sampler, was: str) -> ParameterValue:
        if self._own.setdefault(name, own) != own:
            raise ParameterError(f"another master of this assignment gives `{name}` the value {self._own[name]}")
        self.used |= {name, was}
        text = self._draw.values.get(name, self._draw.values.get(was))
        if text is None and self.is_drawn:
            self.added.add(name)
        return self._keep(name, text or repr(own))

    def file(self, name: str, simulate: Callable[[int], bytes]) -> bytes:
        self._require_listed(name)
        if name not in self._draw.files and self._draw.label:
            self.added.add(name)
        self.files[name] = self._draw.files[name] if name in self._draw.files else verified_data(self._course, name)
        return self.files[name]

    def condition(self, holds: bool, line: int) -> None:
        if not holds:
            self.unmet.append((self.master, line))


class _NewValues(_RecordingChooser):
    """Draws new values, a group at a time.

    A group is the parameters between one run of conditions and the next. Only the group that fails is drawn again,
    or the chance of meeting every condition would shrink with each problem in the assignment.
    """

    def __init__(self, course: Course, assignment: str, identity: list[str | int], rounds: Counter[int]) -> None:
        super().__init__(course, assignment)
        self._identity, self._rounds = identity, rounds
        self.group, self._after_a_condition = 0, False

    def value(self, name: str, own: ParameterValue, sample: Sampler, was: str) -> ParameterValue:
        return self._keep(name, repr(sample(self._seed(name))))

    def file(self, name: str, simulate: Callable[[int], bytes]) -> bytes:
        self._require_listed(name)
        return self.files.setdefault(name, simulate(self._seed(name)))

    def condition(self, holds: bool, line: int) -> None:
        self._after_a_condition = True
        if not holds:
            self.unmet.append((self.master, line))
            raise _Unmet

    def _seed(self, name: str) -> int:
        """The seed for a parameter or a file, which changes each time that its group is drawn again."""
        if self._after_a_condition:
            self.group += 1
        self._after_a_condition = False
        identity = json.dumps([self._assignment, *self._identity, self._rounds[self.group], name])
        return int.from_bytes(hashlib.sha256(identity.encode()).digest()[:16])
