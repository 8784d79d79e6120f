"""Turn a master with parameters into an ordinary one. It is generation's first step, so no other knows of them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from nbformat import NotebookNode
from nbgrader import utils

from psetkit.errors import PsetkitError
from psetkit.notebooks.cell_faults import naming_the_cell
from psetkit.notebooks.cell_kinds import points_of
from psetkit.notebooks.declared_checks import declared_checks
from psetkit.notebooks.parameters.code import fill_code, names_used
from psetkit.notebooks.parameters.declarations import Given, Numbers, is_declaration
from psetkit.notebooks.parameters.prose import fill_prose, placeholder_names
from psetkit.notebooks.parameters.values import ParameterError, ParameterValue
from psetkit.notebooks.preprocessors import FORM, SIMULATED, Resources
from psetkit.notebooks.regions import (
    RUBRIC,
    VARIANTS,
    WORKING,
    Markers,
    RegionError,
    read_rubric,
    read_variants,
)

TEMPLATE = "psetkit_template"
"""The key, in a cell's metadata, of its text as the author wrote it. A release keeps no such key."""
FIXED = re.compile(r"\n?[ \t]*(?:<!-- *fixed:(?P<in_text>[^>]*)-->|# *fixed:(?P<in_code>[-−\d_., %]+)$)", re.MULTILINE)
"""The comment by which an author says that some numbers in a cell have nothing to do with its parameters."""


def fill_in(document: NotebookNode, resources: Resources, numbers: Numbers, markers: Markers) -> None:
    """Take out the declaration, and fill in every other cell. Ends in an error that names each faulty one."""
    notebook = resources["nbgrader"]["notebook"]
    resources[SIMULATED], resources[FORM] = numbers.draw.files, numbers.draw.form
    # Beside a master with parameters, one that uses them without declaring them must not go out unfilled.
    given = numbers.given.get(notebook) or Given(next(iter(numbers.given.values())).variable, {}, frozenset())
    faults = []
    for position, cell in enumerate(document.cells):
        try:
            with naming_the_cell(cell, position, notebook):
                if not is_declaration(cell.cell_type, cell.source):
                    _fill_cell(cell, given, markers)
        except PsetkitError as error:
            faults.append(str(error))
    if faults:
        raise PsetkitError("\n".join(faults))
    document.cells = [cell for cell in document.cells if not is_declaration(cell.cell_type, cell.source)]


def _fill_cell(cell: NotebookNode, given: Given, markers: Markers) -> None:
    """Fill in one cell, and keep its template in its metadata. Refuse if students would see a hidden value."""
    template = FIXED.sub("", cell.source)
    template = template if cell.source.startswith("\n") else template.lstrip("\n")
    is_code = cell.cell_type == "code"
    try:
        filled = _fill_code_and_variants(template, given, markers) if is_code else fill_prose(template, given)
        if filled != template and (shown := next(_hidden_values_shown(cell, template, given, markers), None)):
            place, name = shown
            raise ParameterError(
                f"`{name}` is hidden, since it may be an answer, but {place} would show it. If students may see "
                f"it, declare it with {given.variable}.show({name}=...), or without hidden=True"
            )
    except ParameterError as error:
        raise RegionError(str(error)) from None
    if filled != cell.source:
        cell.metadata[TEMPLATE], cell.source = cell.source, filled


def _fill_code_and_variants(template: str, given: Given, markers: Markers) -> str:
    """Fill in a cell's code, and write each of its variants out in full.

    A variant's edits are made before its numbers go in: once `given.a` is 3, it cannot be told from another 3.
    """
    if VARIANTS.begin not in template or not names_used(template, given):
        return fill_code(template, given)
    rewritten = []
    for variant in read_variants(template, markers.solution):
        rewritten.append(f"# {'slip' if variant.is_slip else 'right'}: {fill_prose(variant.text, given)}")
        code = RUBRIC.outside(variant.source)
        for region in markers.regions:
            code = region.unmarked(code)
        rewritten += [f"# = {line}" for line in fill_code(code, given).split("\n")]
    bare = "\n".join(line for line, inside in VARIANTS.walk(template) if not inside)
    lines = fill_code(bare, given).split("\n")
    end = next(place for place, line in enumerate(lines) if VARIANTS.end in line)
    return "\n".join([*lines[:end], *rewritten, *lines[end:]])


def _hidden_values_shown(
    cell: NotebookNode, template: str, given: Given, markers: Markers
) -> Iterator[tuple[str, str]]:
    """Each place where students would see a hidden value, with its name."""

    def hidden_in(text: str, *, is_code: bool) -> list[str]:
        return sorted(given.hidden & (names_used(text, given) if is_code else placeholder_names(text)))

    released = template
    for region in (RUBRIC, VARIANTS, WORKING, markers.hidden_tests, markers.mark_scheme):
        released = region.outside(released)
    if utils.is_solution(cell):
        released = markers.solution.outside(released) if markers.solution.begin in released else ""
    yield from (("the release", name) for name in hidden_in(released, is_code=cell.cell_type == "code"))
    hints = [variant.text for variant in read_variants(template, markers.solution) if variant.is_slip]
    yield from (("a hint", name) for name in hidden_in("\n".join(hints), is_code=False))
    for_students = "\n".join(f"{item.text}\n{item.missed}" for item in read_rubric(template))
    yield from (("a rubric, outside its `Note:` lines,", name) for name in hidden_in(for_students, is_code=False))
    if markers.hidden_tests.begin not in template:
        return

    def seen_of_checks(values: Given) -> str:
        checks = declared_checks(fill_code(template, values), markers.hidden_tests, points_of(cell))
        return repr([(check.form(), check.label) for check in checks])

    for name in hidden_in(template, is_code=True):
        other = replace(given, values=given.values | {name: _nudged(given.values[name])})
        with suppress(RegionError, ParameterError):  # A faulty check is reported later.
            if seen_of_checks(given) != seen_of_checks(other):
                yield "the self-check or a check's label", name


def _nudged(value: ParameterValue) -> ParameterValue:
    """A value of the same kind that differs in every part, though by little, so that a check can still take it."""
    if isinstance(value, list | tuple):
        return type(value)(map(_nudged, value))
    if isinstance(value, dict):
        return {key: _nudged(each) for key, each in value.items()}
    if isinstance(value, float):
        return value * 1.01 or 0.01
    if isinstance(value, bool) or value is None:
        return not value
    return value + 1 if isinstance(value, int) else f"{value}x"
