"""What `verify`, `release` and `otter` print of an assignment that is sound."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from difflib import unified_diff
from functools import partial
from typing import TYPE_CHECKING

import click

from psetkit.cli import say
from psetkit.cli._running import progress_bar
from psetkit.errors import quantity

if TYPE_CHECKING:
    from psetkit.workflows.authoring.release_changes import NotebookChange
    from psetkit.workflows.authoring.releasing import Verified
    from psetkit.workflows.authoring.verifying import Findings

MOST_LINES = 6
"""Of the difference in one cell."""
LONGEST_LINE = 110

draws_option = partial(
    click.option,
    "--draws",
    type=click.IntRange(min=0),
    show_default=True,
    metavar="N",
    help="How many further draws of a master's parameters must pass.",
)


@contextmanager
def progress_of_forms() -> Iterator[Callable[[int, int], None]]:
    """A bar that is there only while an assignment's forms are being proved."""
    with ExitStack() as stack:
        bars: list[Callable[[int, int], None]] = []

        def show(done: int, total: int) -> None:
            if done == 1:
                stack.close()
                bars.append(stack.enter_context(progress_bar("Proving forms")))
            bars[-1](done, total)
            if done == total:
                stack.close()

        yield show


def show_soundness(verified: "Verified") -> None:
    """Print what was proved of an assignment: its points, its slips, its numbers and its forms."""
    from psetkit.notebooks.masters import Role

    assignment, findings = verified.assignment, verified.findings
    say(
        *(f"{assignment.name}: {note}" for note in findings.notes),
        f"{assignment.name} {soundness(findings)}: {assignment.points(Role.TEST):g} automatic and "
        f"{assignment.points(Role.WRITTEN, Role.TASK):g} hand-marked points, {trials(findings)}.",
    )
    if assignment.numbers:
        from psetkit.notebooks.parameters.declarations import in_words

        draw = assignment.numbers.draw
        whose = f"those of NUMBERS = {draw.label}" if draw.label else "the master's own"
        subject = "The numbers of form 1" if verified.further_forms else "Its numbers"
        say(f"{subject} are {whose}: {in_words(draw.values, draw.files if draw.label else ())}.")
    if verified.further_forms:
        say(f"Each of its {len(verified.further_forms) + 1} forms is proved.")
    if findings.draws:
        say(f"It holds for {quantity(findings.draws, 'further draw')} too.")


def soundness(findings: "Findings") -> str:
    """The words that follow a name, to say whether any check is too lax."""
    if not findings.lax_checks:
        return "is sound"
    return f"can be released, but a wrong answer passes {findings.lax_checks} of its checks"


def trials(findings: "Findings") -> str:
    """How many slips and other right ways were tried."""
    return f"{quantity(findings.slips, 'slip')} caught, {quantity(findings.right_ways, 'other right way')} accepted"


def show_changes(verified: "Verified") -> None:
    """Print what was proved of an assignment, and how it differs from its last release."""
    show_soundness(verified)
    revision = verified.revision
    lines = [f"{name}.ipynb is no longer released." for name in revision.withdrawn]
    lines += [line for change in revision.changes for line in _change_lines(change, verified.assignment.files)]
    if forms := revision.changed_forms:
        lines.append(f"Apart from form 1, what students see changes in {quantity(len(forms), 'form')}.")
    if revision.undeclared:
        lines.append(f"Both the text and the answer have changed in {', '.join(sorted(revision.undeclared))}.")
        if revision.may_be_out:
            lines.append("`release` will ask whether each is a --correction or a --new-problem.")
        else:
            lines.append("The release date has not come, so the old release is taken for a draft that no student has.")
    if lines:
        say(*lines)


def _change_lines(change: "NotebookChange", files: dict[str, bytes]) -> Iterator[str]:
    master, release, changed = change.master, change.latest.release, "; ".join(change.changed_answers)
    if release.version == master.version:
        yield f"{master.name}.ipynb is unchanged for students."
        if release.sources and changed:
            yield f"The answer key changes for {changed}, in every earlier release too. Grade again to apply it."
        return
    yield f"{master.name}.ipynb goes from release {release.version} to {master.version}:"
    if change.latest.has_other_numbers:
        yield f"  Its numbers change. Students who have {release.version} are judged by the numbers in it."
    yield from (f"  {line}" for line in _changed_cells(change))
    yield from (f"  `{old}` is now called `{new}`." for new, old in change.latest.old_names.items())
    yield from (f"  {path} has changed." for path, old in release.files.items() if old != files.get(path))
    yield f"This changes the answers to {changed}." if changed else "This changes no answer."
    if change.unjudged:
        yield f"For students who started from {release.version}, a person will score {'; '.join(change.unjudged)}."


def _changed_cells(change: "NotebookChange") -> Iterator[str]:
    """Lines on each cell that is new, removed or changed, apart from the values of parameters."""
    successors = change.latest.counterparts
    for old in (cell for cell in change.latest.master.cells if not cell.is_generated):
        if (new := successors.get(old.id)) is None:
            yield f"Cell {old.name or old.id} is removed."
            continue
        if new.points != old.points:
            yield f"Cell {new.name} goes from {old.points:g} to {new.points:g} points."
        if new.released != old.released:
            yield f"Cell {new.name or new.id} changes:"
            lines = list(unified_diff(old.released.split("\n"), new.released.split("\n"), n=0, lineterm=""))[2:]
            yield from [f"  {line[:LONGEST_LINE]}" for line in lines if not line.startswith("@@")][:MOST_LINES]
    for cell in change.latest.refilled.cells:
        if cell not in successors.values() and not cell.is_generated:
            yield f"Cell {cell.name or cell.id} is new."
