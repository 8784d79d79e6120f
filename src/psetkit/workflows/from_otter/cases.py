"""Read a question's test cases, share its points among them as otter does, and write its test cell."""

import ast
import inspect
import math
import re
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import cast

from psetkit.checks.syntax import parse
from psetkit.notebooks.code import analyse
from psetkit.workflows.from_otter import case_runner
from psetkit.workflows.from_otter.reading import OtterCell, OtterConfig, OtterError, OtterQuestion, read_config

_BEGIN_CONFIG = re.compile(r'(.\s*=\s*)?"{1,3}\s*#\s*BEGIN\s*TEST\s*CONFIG', re.IGNORECASE)
_END_CONFIG = re.compile(r'"{1,3};?\s*#\s*END\s*TEST\s*CONFIG', re.IGNORECASE)
_PROMPT = re.compile(r"^\s*(>>>|\.\.\.|In \[)", re.MULTILINE)
"""IPython strips these from the start of a line, even within a string."""
POINTS_DECIMALS = 5
"""otter rounds a question's points to these."""
_LARGEST_DENOMINATOR = 1000


@dataclass(frozen=True)
class OtterCase:
    """One cell in a question's block of tests."""

    text: str
    """A doctest's statements, or the definition of a function."""
    shows: str
    """What a doctest's last statement must print."""
    function: str
    """That function's name; empty for a doctest."""
    reads: frozenset[str]
    hidden: bool
    stated_points: object
    """What its own settings give, if anything."""
    success: str
    failure: str
    points: float = 0
    """What it is worth, once the question's points are shared out."""


def read_cases(question: OtterQuestion, *, are_functions: bool) -> list[OtterCase]:
    """The cases that otter would run, each with its points."""
    cells = [cell for cell in question.cells if cell.block == "test" and cell.source.strip()]
    cases = [_case(cell, are_functions) for cell in cells]
    if not cases:
        return []
    total = question.config.get("points")
    if isinstance(total, dict):
        total = as_points(total.get("each", 1), question.name) * len(cases)
    if are_functions:
        # otter writes them all to one file, where a function replaces an earlier one of its name.
        cases = list({case.function: case for case in cases}.values())
    return _with_points(cases, total, question.name)


def total_points(cases: list[OtterCase]) -> float:
    return round(sum(case.points for case in cases), POINTS_DECIMALS)


def as_points(value: object, question: str) -> float:
    """A setting as a number of points, or an error that names the question."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise OtterError(f"question {question}: points should be a number, 0 or more, and not {value!r}")
    return value


def _with_points(cases: list[OtterCase], total: object, question: str) -> list[OtterCase]:
    """Give each case its stated points, and an equal share of the rest to those that state none."""
    settings = [case.stated_points for case in cases]
    if isinstance(total, list):
        if len(total) != len(cases):
            raise OtterError(f"question {question}: it lists {len(total)} points, but has {len(cases)} tests")
        settings, total = total, None
    stated = [None if each is None else as_points(each, question) for each in settings]
    given = sum(points for points in stated if points is not None)
    worth = (given or 1) if total is None else as_points(total, question)
    left = worth - given
    if round(left, POINTS_DECIMALS) < 0:
        raise OtterError(f"question {question}: its tests are worth {given:g} points, which is more than its {worth:g}")
    share = max(left, 0) / max(stated.count(None), 1)
    return [replace(case, points=share if each is None else each) for case, each in zip(cases, stated, strict=True)]


def _settings_and_code(cell: OtterCell) -> tuple[OtterConfig, str]:
    """Split a test cell into its settings, which always say whether it is `hidden`, and its code."""
    where = f"cell {cell.number}"
    lines = cell.source.strip("\n").split("\n")
    config: OtterConfig = {}
    # otter looks only at the first line. Either mark is surely meant wherever it stands above the code.
    comments = next((place for place, line in enumerate(lines) if not line.lstrip().startswith("#")), len(lines))
    hidden = bool(comments and re.search(r"\bhidden\b", lines[0], re.IGNORECASE))
    hidden |= any(line.strip("# ") == "HIDDEN" for line in lines[:comments])
    if comments < len(lines) and _BEGIN_CONFIG.match(lines[comments]):
        end = next((place for place, line in enumerate(lines) if _END_CONFIG.match(line)), None)
        if end is None:
            raise OtterError(f"{where}: # BEGIN TEST CONFIG is never closed by # END TEST CONFIG")
        config, lines = read_config("\n".join(lines[comments + 1 : end]), where), lines[end + 1 :]
    return {"hidden": hidden, **config}, "\n".join(lines)


def _case(cell: OtterCell, is_function: bool) -> OtterCase:
    where = f"cell {cell.number}"
    config, source = _settings_and_code(cell)
    try:
        statements = cast(ast.Module, parse(source)).body
    except (SyntaxError, ValueError, RecursionError):
        raise OtterError(f"{where}: the test is not valid Python") from None
    if not is_function:
        code = analyse(source)
        text, shows = "\n".join(ast.unparse(each).strip() for each in statements), _saved_output(statements, cell)
        function, reads = "", code.needs.union(*code.calls_need.values()) - code.binds
    elif statements and isinstance(definition := statements[0], ast.FunctionDef):
        parameters = frozenset(each.arg for each in (*definition.args.args, *definition.args.kwonlyargs))
        text, shows, function, reads = ast.unparse(definition), "", definition.name, parameters - {"env"}
    else:
        raise OtterError(f"{where}: with `ok_format: false`, a test must start with the definition of a function")
    success, failure = (str(config.get(f"{kind}_message") or "") for kind in ("success", "failure"))
    return OtterCase(text, shows, function, reads, bool(config["hidden"]), config.get("points"), success, failure)


def _saved_output(statements: list[ast.stmt], cell: OtterCell) -> str:
    """What the test printed when the master was saved, which is what a student's code must print."""
    printed = "".join(
        "".join(output.get("text") or output["data"].get("text/plain") or "")
        for output in cell.saved.outputs
        if output.get("name") != "stderr"
    )
    last = statements[-1] if statements else None
    if isinstance(last, ast.Expr) and not printed:
        always_prints = isinstance(last.value, ast.Compare | ast.BinOp | ast.UnaryOp)
        if always_prints or not (cell.saved.ran_cleanly or isinstance(last.value, ast.Constant | ast.Call)):
            raise OtterError(
                f"cell {cell.number}: the test has no saved output, which is what otter compares with. "
                "Run the whole master and save it"
            )
    return printed


def runner_source(*, numpy_1_printing: bool) -> str:
    """The code of the cell that defines `_Cases`, which every test cell uses."""
    source = inspect.getsource(case_runner._Cases).rstrip()
    source = source.replace("numpy_1_printing = False", f"numpy_1_printing = {numpy_1_printing}")
    return f"# Run this cell first. The tests below need it.\n{source}"


def source_of_test_cell(cases: list[OtterCase], *, all_or_nothing: bool) -> str:
    """A plain test cell, whose last value is the score. The cases keep their order, as one may change a value."""
    lines = [f"_cases = _Cases(globals(){', all_or_nothing=True' if all_or_nothing else ''})"]
    is_hiding = False
    for case in cases:
        if case.hidden != is_hiding:
            is_hiding = case.hidden
            lines.append("### BEGIN HIDDEN TESTS" if is_hiding else "### END HIDDEN TESTS")
        lines.append(_call(case))
    if not is_hiding:
        lines.append("### BEGIN HIDDEN TESTS")
    if names := sorted(frozenset().union(*(case.reads for case in cases))):
        lines += ["if False:  # Tells psetkit which names the cases read.", f"    {', '.join(names)}"]
    return "\n".join([*lines, "_cases.score()", "### END HIDDEN TESTS"])


def _call(case: OtterCase) -> str:
    """The statement that runs one case."""
    quotes = next((each for each in ('"""', "'''") if each not in case.text), None)
    is_block = quotes and "\n" in case.text and not _PROMPT.search(case.text)
    text = f"r{quotes}\n{case.text}\n{quotes}" if is_block else repr(case.text)
    messages = {"shows": case.shows, "success": case.success, "failure": case.failure}
    options = "".join(f", {name}={message!r}" for name, message in messages.items() if message)
    return f"_cases.{'function' if case.function else 'session'}({_number(case.points)}, {text}{options})"


def _number(points: float) -> str:
    """Points as the shortest Python that gives them exactly, such as 1 / 3."""
    fraction = Fraction(points).limit_denominator(_LARGEST_DENOMINATOR)
    if float(f"{points:g}") == points:
        return f"{points:g}"
    return f"{fraction.numerator} / {fraction.denominator}" if float(fraction) == points else repr(points)
