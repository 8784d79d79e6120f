"""Name the numbers that are typed into a master, and that will be wrong, or now are, when its numbers change."""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import groupby, takewhile

from psetkit.course.folder import Course
from psetkit.grading.cells import reference_cells
from psetkit.grading.earlier_release import EarlierRelease
from psetkit.grading.excerpts import sections_using
from psetkit.grading.grader import Grader
from psetkit.notebooks.masters import Assignment, Master, MasterCell, Role
from psetkit.notebooks.parameters.code import names_used
from psetkit.notebooks.parameters.declarations import Numbers
from psetkit.notebooks.parameters.prose import placeholder_names
from psetkit.notebooks.parameters.typed import Typed, Where, fixed_in, typed_in
from psetkit.notebooks.parameters.uses import Dependants, derived_from
from psetkit.notebooks.parameters.values import numbers_of
from psetkit.notebooks.releases import latest_versions
from psetkit.sandbox.runner import Runner
from psetkit.workflows.authoring.moved_values import Moved, ValueSource, moved_entries, moved_variables, variables_of

SMALL = 12
"""Whole numbers up to this turn up for many reasons."""
TELLING_DIGITS = 3
"""A number with so many is looked for in the whole master, and any other only in the questions that use it."""
MOST_NAMED = 4
_SEED = re.compile(r"seed|rng|random_?state", re.IGNORECASE)


def typed_parameters(
    own: Assignment,
    solved: Sequence[Assignment],
    samples: Sequence[Numbers],
    declarations: dict[str, str],
    runner: Runner,
) -> list[str]:
    """Where a master types one of its `own` values, or one that follows from them, as other draws show.

    The declaration's values are compared with the `samples`, and the solution's with those that are to be `solved`.
    """
    problems = []
    for place, master in enumerate(own.masters):
        if not own.numbers or master.name not in own.numbers.given:
            continue
        before, *after = (
            variables_of(each.masters[place], runner, runner.backend.supply(each.files)) for each in (own, *solved)
        )
        moved = [*_declared(master, own, samples, declarations[master.name]), *moved_variables(master, before, after)]
        found = _typed(master, moved, fixed_in(declarations[master.name]), supplied_too=True)
        problems += [f"{master.name}.ipynb, cell {_title(cell)}: it types {text}." for cell, text in found]
    return [*problems, f"Put the parameter, or a value computed from it, in each place. {_WAY_OUT}"] if problems else []


def left_behind(course: Course, assignment: Assignment, runner: Runner) -> list[str]:
    """Where a master whose supplied numbers have changed since its last release still types the old ones."""
    versions = latest_versions(course, assignment.name)
    changed = [master for master in assignment.masters if versions.get(master.name, master.version) != master.version]
    if not changed:
        return []
    grader = Grader(course, assignment, runner)
    return [
        problem
        for master in changed
        for latest in grader.earlier[master]
        if latest.release.version == versions[master.name]
        for problem in _left_behind(master, latest, grader.assignment, runner)
    ]


def _left_behind(master: Master, latest: EarlierRelease, assignment: Assignment, runner: Runner) -> list[str]:
    then, now = (
        [re.findall(r"-?\d[\d_.]*", cell.released) for cell in each.cells if _is_supplied(cell)]
        for each in (latest.master, latest.refilled)
    )
    if then == now:
        return []
    supplied = latest.supplied if latest.has_other_numbers else runner.backend.supply(assignment.files)
    before = variables_of(latest.solved(frozenset()).master, runner, latest.supplied)
    after = variables_of(latest.refilled, runner, supplied)
    moved = list(moved_variables(master, before, [after]))
    if not any(each.origin is ValueSource.GIVEN for each in moved):
        return []
    # Where one number has taken another's old value, the text may well be up to date.
    new = {abs(each.value) for each in moved_variables(master, after, [before]) if each.origin is ValueSource.GIVEN}
    found = _typed(master, [each for each in moved if abs(each.value) not in new], set(), supplied_too=False)
    problems = [f"{master.name}.ipynb, cell {_title(cell)}: it still has {text}." for cell, text in found]
    advice = f"Those were the values in release {latest.release.version}. Bring each up to date. {_WAY_OUT}"
    return [*problems, advice] if problems else []


_WAY_OUT = "If a number is there for another reason, such as a 3, add `<!-- fixed: 3 -->` or `# fixed: 3` to its cell."


def _is_supplied(cell: MasterCell) -> bool:
    return cell.role in (Role.SUPPLIED, Role.OPEN) and not cell.is_generated


def _declared(master: Master, own: Assignment, others: Sequence[Numbers], declaration: str) -> Iterator[Moved]:
    assert own.numbers
    given = own.numbers.given[master.name]
    uses = {
        cell.id: names_used(text, given) if cell.is_code else placeholder_names(text)
        for cell in master.cells
        if (text := master.templates.get(cell.id))
    }
    code = [cell for cell in master.cells if cell.is_code and not cell.is_generated]
    for name, value in given.values.items():
        values, is_varied = list(numbers_of(value)), name in own.numbers.draw.values
        drawn = [list(numbers_of(each.given[master.name].values.get(name))) for each in others]
        # A parameter also belongs where what is worked out from it is used.
        derived = derived_from(name, declaration, given) if is_varied else Dependants({name})
        cells = frozenset(cell for cell, names in uses.items() if names & derived.names)
        cells |= {cell.id for cell in code if any(file in cell.source for file in derived.files)}
        for number in values if is_varied and len(values) == 1 else moved_entries(values, drawn):
            yield Moved(name, number, ValueSource.GIVEN if is_varied else ValueSource.COMPUTED, cells, len(values) > 1)


def _typed(
    master: Master, moved: Sequence[Moved], fixed: set[Decimal], *, supplied_too: bool
) -> Iterator[tuple[MasterCell, str]]:
    """Each cell that types any of the values, with a phrase that says which and where."""
    homes = _homes(master)
    cells = [replace(cell, section=homes[cell.id]) for cell in reference_cells(master)]
    reach = {cell: {homes[cell], *sections_using(cells, cell)} for each in moved for cell in each.cells}
    everywhere = set(homes.values())
    near = {each: set().union(*(reach[cell] for cell in each.cells)) for each in moved}
    # A parameter that nothing uses yet may be typed anywhere.
    near |= {each: everywhere for each in moved if each.origin is ValueSource.GIVEN and not each.cells}
    used = set().union(*(near[each] for each in moved if each.origin is ValueSource.GIVEN))
    near |= {each: used for each in moved if each.origin is ValueSource.COMPUTED and not each.cells}
    for cell in (each for each in master.cells if not each.is_generated):
        source = master.templates.get(cell.id) or master.before_settings.get(cell.id, cell.source)
        source = source.partition("\n# Self-check: ")[0] if cell.role is Role.TEST else source
        excused, found = fixed | fixed_in(source), []
        for typed in typed_in(source, is_code=cell.is_code):
            if typed.value in excused or not _is_searched(typed, cell, supplied_too=supplied_too):
                continue
            is_telling = _digits(typed.value) >= TELLING_DIGITS or typed.value >= 10**5
            for each in (each for each in moved if is_telling or homes[cell.id] in near[each]):
                if meaning := _meaning(typed, each, in_supplied_cell=_is_supplied(cell)):
                    found.append((typed.text.strip(), meaning, typed.excerpt))
                    break
        groups = [next(same) for _, same in groupby(sorted(found, key=lambda each: each[:2]), lambda each: each[:2])]
        phrases = [f"{text} ({meaning}) in “{excerpt}”" for text, meaning, excerpt in groups]
        if phrases:
            more = f"; and {len(phrases) - MOST_NAMED} more" if len(phrases) > MOST_NAMED else ""
            yield cell, "; ".join(phrases[:MOST_NAMED]) + more


def _homes(master: Master) -> dict[str, int]:
    """The section that each cell is about. A written question after a test may be about that test's."""
    homes = {cell.id: cell.section for cell in master.cells}
    for section, cells in groupby(master.cells, lambda cell: cell.section):
        if section:
            homes |= {cell.id: section - 1 for cell in _end_of_earlier_problem(list(cells))}
    return homes


def _end_of_earlier_problem(section: list[MasterCell]) -> list[MasterCell]:
    """The section's cells up to its last written question that comes before its largest heading and its code."""
    opening = list(takewhile(lambda cell: not (cell.is_code and cell.is_answer), section))
    levels = [_heading_level(cell) for cell in opening]
    if any(levels):
        opening = opening[: levels.index(min(filter(None, levels)))]
    else:
        opening = list(takewhile(lambda cell: not cell.is_code, opening))
    while opening and not (opening[-1].is_question and not opening[-1].is_code):
        opening.pop()
    return opening


def _heading_level(cell: MasterCell) -> int:
    """Of the heading that a cell of text starts with, or else 0."""
    text = cell.released.lstrip() if cell.role is Role.TEXT else ""
    return len(text) - len(text.lstrip("#"))


def _is_searched(typed: Typed, cell: MasterCell, *, supplied_too: bool) -> bool:
    """A test's inputs are its own. And where there are no parameters, a supplied cell is where numbers belong."""
    return typed.where is not Where.CODE or (cell.role is not Role.TEST and (supplied_too or not _is_supplied(cell)))


def _meaning(typed: Typed, moved: Moved, *, in_supplied_cell: bool) -> str | None:
    """What a typed number is, if it seems to be this value."""
    value, name = abs(moved.value), f"an entry of `{moved.name}`" if moved.is_entry else f"`{moved.name}`"
    is_formula = typed.where in (Where.MATHEMATICS, Where.QUOTED)
    if _SEED.search(moved.name) and not _SEED.search(typed.before + typed.after):
        return None  # A seed is often the year, or some round number.
    if typed.value <= SMALL and typed.value % 1 == 0 and not _small_number_tells(typed, moved, in_supplied_cell):
        return None
    if math.isclose(typed.value, value):
        is_weak = (
            moved.origin is ValueSource.SOLVED and typed.where is Where.CODE and _digits(typed.value) < TELLING_DIGITS
        )
        return None if is_weak else name
    last_place = 10.0 ** int(typed.value.as_tuple().exponent)
    enough_digits = len(typed.value.as_tuple().digits) >= TELLING_DIGITS - (moved.origin is ValueSource.COMPUTED)
    if last_place < 1 and enough_digits and abs(float(typed.value) - value) <= last_place / 2:
        return f"{name}, rounded"
    if moved.origin is ValueSource.GIVEN and is_formula and not moved.is_entry and value:
        spellings = {
            f"{name} in units of {10**power:,}": value / 10**power for power in range(3, 7) if value >= 10**power
        }
        if typed.where is Where.QUOTED:
            spellings |= {f"{name} squared": value**2, f"the root of {name}": value**0.5, f"1 / {name}": 1 / value}
        return next((words for words, each in spellings.items() if math.isclose(typed.value, each)), None)
    return None


def _small_number_tells(typed: Typed, moved: Moved, in_supplied_cell: bool) -> bool:
    """Whether a small whole number stands where this kind of value might, and not where any formula has one."""
    is_single = moved.origin is ValueSource.GIVEN and not moved.is_entry
    if typed.where is Where.CODE:
        return in_supplied_cell and moved.origin is ValueSource.GIVEN and bool(re.search(r"^\w[\w, ]*= ", typed.before))
    if moved.is_entry:
        is_listed = re.search(r"\d(,| and| \|) $", typed.before) and re.match(r"(,| and| \|) \d", typed.after)
        return moved.origin is ValueSource.GIVEN and bool(is_listed)
    if typed.where is Where.PROSE:
        return is_single and not re.search(r"\b0 (to|and) 1\b", typed.before[-6:] + typed.text + typed.after[:6])
    if typed.value > 2:
        return True
    if re.search(r"(\^|\*\*|_)[{(]?(\w ?= ?)?-?$", typed.before):
        return False
    is_stated = re.search(r"[=(] ?$", typed.before) and re.match(r"\s*([$,.]|\\[,;q]|$)", typed.after)
    return typed.value == 2 or (is_single and bool(is_stated))


def _digits(number: Decimal) -> int:
    return len(number.normalize().as_tuple().digits)


def _title(cell: MasterCell) -> str:
    return cell.name or f"“{textwrap.shorten(cell.released.lstrip('# '), 36, placeholder=' ...')}”"
