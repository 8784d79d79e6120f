"""Rewrite the marks that otter reads within a cell, and take out its own calls."""

import io
import re
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby

from psetkit.notebooks.code import Statement, analyse
from psetkit.workflows.from_otter.reading import OtterError

BEGIN, END = "### BEGIN SOLUTION", "### END SOLUTION"

_BEGINS = re.compile(r"\s*#+ *BEGIN SOLUTION\b", re.IGNORECASE)
_ENDS = re.compile(r"#+ *END SOLUTION[ #]*$", re.IGNORECASE)
# otter takes only capitals. After code, any spelling was surely meant to hide it.
_MARKED = re.compile(r"# ?SOLUTION.*|(?<=\S)\s+(?i:#+ *solution( no prompt)?)\s*$")
_TARGETS = re.compile(r"\s*[\w.]+(\[[^=]*\])*(, *[\w.]+(\[[^=]*\])*)* *=(?!=)")
_SEED = re.compile(r"\s*# SEED\s*$")
_INSTALLS_OTTER = re.compile(r"\s*[%!]\s*pip3? install( +-\S+)* +[\"']?otter-grader\S*( +-\S+)*\s*$")
_OTTERS_NAMES = {"otter", "grader"}


@dataclass(frozen=True)
class _OtterLine:
    """A line of a code cell, and whether students see it."""

    text: str
    is_hidden: bool = False
    hint: str = ""
    """What otter would have shown in its place."""


def without_ignored(source: str) -> str:
    """The source without the lines that otter leaves out of every notebook, or its plugins' blocks."""
    kept, open_block = [], ""
    for line in source.split("\n"):
        if begins := re.match(r"\s*#\s*BEGIN\s*(IGNORE|PLUGIN)", line, re.IGNORECASE):
            open_block = begins[1].upper()
        elif open_block and line.rstrip().endswith(f"# END {open_block}"):
            open_block = ""
        elif not open_block and not line.rstrip().endswith("# IGNORE"):
            kept.append(line)
    if open_block:
        raise OtterError(f"# BEGIN {open_block} is never closed by # END {open_block}")
    return "\n".join(kept)


def without_otter(source: str) -> str:
    """The source without the statements that only install, import or call otter."""
    lines = ["" if _INSTALLS_OTTER.match(line) else line for line in source.split("\n")]
    statements = analyse("\n".join(lines)).statements
    ours = {place for each in statements if not _is_otters(each) for place in _places(each)}
    otters = {place for each in statements if _is_otters(each) for place in _places(each)} - ours
    kept = "\n".join(line for place, line in enumerate(lines) if place not in otters)
    if kept != source and not analyse(kept).statements and analyse(kept).parses:
        return ""
    return kept


def uses_otter(source: str) -> bool:
    """Whether the code imports otter, or calls it or its `grader`."""
    return bool(re.search(r"^[^#\n]*(\b(import|from) [\w, ]*\botter\b|\b(otter|grader)\.\w+\()", source, re.MULTILINE))


def _is_otters(statement: Statement) -> bool:
    return uses_otter(statement.text) and statement.binds <= _OTTERS_NAMES


def _places(statement: Statement) -> range:
    """The places of a statement's lines in its cell, from 0."""
    return range(statement.last_line - len(statement.text.split("\n")), statement.last_line)


def has_seed_line(source: str) -> bool:
    return any(map(_SEED.search, source.split("\n")))


def with_solution_regions(source: str, *, keeps_seeds: bool) -> str:
    """The code with nbgrader's markers for otter's.

    What otter would show in a solution's place becomes a comment: as code, it would run in the reference too.
    """
    result: list[str] = []
    lines = list(_with_scaffolding_shown(list(_classified(source, keeps_seeds))))
    for statement in _continued_statements([line.text for line in lines]):
        lines[statement] = _hidden_together(lines[statement])
    for is_hidden, group in groupby(lines, lambda line: line.is_hidden):
        run = list(group)
        if is_hidden:
            result += [_commented(line.hint) for line in run if line.hint]
            hidden = [line.text for line in run if line.text or not line.hint]
            result += _region(hidden) if hidden else []
        else:
            result += [line.text for line in run]
    converted = "\n".join(result).strip("\n")
    solved = "\n".join(line.text for line in lines)
    # Where the markers would break the code, all of it is hidden.
    return whole_region(solved) if analyse(solved).parses and not analyse(converted).parses else converted


def whole_region(source: str) -> str:
    """The code as one solution region."""
    return "\n".join([BEGIN, source.strip("\n"), END])


def _classified(source: str, keeps_seeds: bool) -> Iterator[_OtterLine]:
    """Read otter's marks, and give each line of code with whether it is hidden."""
    in_solution = in_quoted_prompt = False
    for line in source.split("\n"):
        text = line.rstrip()
        if text.endswith(("# BEGIN PROMPT", "# END PROMPT")):
            in_quoted_prompt = text.endswith("# BEGIN PROMPT") and bool(re.search("\"\"\"|'''", text))
        elif in_quoted_prompt:
            if not in_solution and text:
                yield _OtterLine("", is_hidden=True, hint=_placeholder(text) if _MARKED.search(text) else text)
        elif _BEGINS.match(text):
            if in_solution:
                raise OtterError("a second # BEGIN SOLUTION comes before # END SOLUTION")
            in_solution = True
        elif ends := _ENDS.search(text):
            if not in_solution:
                raise OtterError("no # BEGIN SOLUTION comes before # END SOLUTION")
            in_solution = False
            if code := text[: ends.start()].rstrip():
                yield _OtterLine(code, is_hidden=True)
        elif _SEED.search(text):
            if keeps_seeds and not in_solution:
                yield _OtterLine(_SEED.sub("", text))
        elif marked := _MARKED.search(text):
            is_silent = in_solution or "NO PROMPT" in marked[0].upper() or not _TARGETS.match(text)
            code = text[: marked.start()].rstrip()
            yield _OtterLine(
                code if code.strip() else text, is_hidden=True, hint="" if is_silent else _placeholder(text)
            )
        else:
            yield _OtterLine(line, is_hidden=in_solution)
    if in_solution or in_quoted_prompt:
        kind = "SOLUTION" if in_solution else "PROMPT"
        raise OtterError(f"# BEGIN {kind} is never closed by # END {kind}")


def _with_scaffolding_shown(lines: list[_OtterLine]) -> Iterator[_OtterLine]:
    """Lay each prompt over the solution beside it. The lines that they share are no secret, and stay as code."""
    for is_answer, group in groupby(lines, lambda line: line.is_hidden or not line.text.strip()):
        run = list(group)
        prompt = [line for line in run if line.hint and not line.text]
        solution = [line for line in run if line.is_hidden and line not in prompt]
        if not (is_answer and prompt and solution):
            yield from run
            continue
        matcher = SequenceMatcher(None, [line.hint for line in prompt], [line.text.rstrip() for line in solution])
        for change, prompt_start, prompt_end, start, end in matcher.get_opcodes():
            if change == "equal":
                yield from (_OtterLine(line.text) for line in solution[start:end])
            else:
                yield from prompt[prompt_start:prompt_end]
                is_blank = not any(line.text.strip() for line in solution[start:end])
                yield from (_OtterLine(line.text, not is_blank, line.hint) for line in solution[start:end])


def _continued_statements(lines: list[str]) -> Iterator[slice]:
    """The lines of each statement, or header of a block, that takes several."""
    between = (tokenize.NL, tokenize.COMMENT, tokenize.INDENT, tokenize.DEDENT)
    first = None
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO("\n".join(lines) + "\n").readline):
            if token.type == tokenize.NEWLINE:
                if first and token.start[0] > first:
                    yield slice(first - 1, token.start[0])
                first = None
            elif first is None and token.type not in between:
                first = token.start[0]


def _hidden_together(statement: list[_OtterLine]) -> list[_OtterLine]:
    """Hide all of a statement that is partly hidden, since a stub cannot stand inside one."""
    if len({line.is_hidden for line in statement}) == 1:
        return statement
    first, last = statement[0], statement[-1]
    has_prompt = any(line.hint and not line.text for line in statement)
    if has_prompt or not (first.is_hidden or last.is_hidden):
        # The rest is a frame for students to fill in, so it stays as a comment.
        gaps = ["" if has_prompt else f"{_indent(line.text)}..." for line in statement]
        hints = [(line.hint or gap) if line.is_hidden else line.text for line, gap in zip(statement, gaps, strict=True)]
    else:
        # A mark at either end is meant for the whole statement, although otter shows the other lines.
        target = _placeholder(first.text) if _TARGETS.match(first.text) else ""
        hints = [first.hint if first.is_hidden else target, *[""] * (len(statement) - 1)]
    return [_OtterLine(line.text, True, hint) for line, hint in zip(statement, hints, strict=True)]


def _placeholder(line: str) -> str:
    """What otter shows in place of a line of a solution, such as `total = ...`."""
    return f"{targets[0]} ..." if (targets := _TARGETS.match(line)) else f"{_indent(line)}..."


def _region(lines: list[str]) -> list[str]:
    """The lines between nbgrader's markers, which are indented as the code is."""
    code = [line for line in lines if line.strip() and not line.lstrip().startswith("#")]
    indent = _indent(code[0] if code else "".join(lines[:1]))
    return [indent + BEGIN, *lines, indent + END]


def _commented(line: str) -> str:
    return f"{_indent(line)}# {line.lstrip()}"


def _indent(line: str) -> str:
    return line.removesuffix(line.lstrip())
