"""What a new release changes for students, and whether it changes any answer."""

from collections.abc import Iterator
from difflib import unified_diff

from psetkit.checks.base import Check, CheckError, Evidence
from psetkit.course.folder import Course
from psetkit.grading.editions import Edition
from psetkit.grading.grader import Grader
from psetkit.grading.reference import Reference
from psetkit.notebooks.masters import Assignment, Master, MasterCell, Role
from psetkit.notebooks.releases import standing_releases
from psetkit.sandbox.runner import Runner

MOST_LINES = 6


def changes(course: Course, assignment: Assignment, runner: Runner) -> Iterator[str]:
    """Against what is in release/ now."""
    grader = Grader(course, assignment, runner)
    for release in standing_releases(course, assignment):
        master = next((each for each in assignment.masters if each.name == release.notebook), None)
        if master is None:
            yield f"{release.notebook}.ipynb is no longer released."
            continue
        edition = grader.edition(master, release)
        if release.version == master.version:
            yield f"{master.name}.ipynb is unchanged for students."
            if release.sources and (changed := _changed_answers(edition, grader.keys[master])):
                yield f"The answer key changes for {', '.join(changed)}. Grade again to apply it."
            continue
        yield f"{master.name}.ipynb goes from release {release.version} to {master.version}:"
        yield from (f"  {line}" for line in _changed_cells(edition, master))
        yield from (f"  `{old}` is now called `{new}`." for new, old in edition.old_names.items())
        yield from (
            f"  {path} has changed." for path, old in release.files.items() if old != assignment.files.get(path)
        )
        changed = _changed_answers(edition, grader.keys[master])
        tests = [cell for cell in edition.corrected.questions if cell.role is Role.TEST]
        unsure = [test.name for test in tests if not edition.fits(test) or edition.may_ask_otherwise(test)]
        if changed or edition.original_key or not unsure:
            yield f"This changes the answers to {', '.join(changed)}." if changed else "This changes no answer."
        if edition.original_key and (either := [name for name in unsure if name in changed]):
            yield (
                f"Both the text and the solution changed for {', '.join(either)}, so students who hold "
                f"{release.version} earn the points with the old answer too."
            )
        elif unsure and not edition.original_key:
            yield (
                f"The solutions of {release.version} are not to be found, so for students who started from it "
                f"a person will check doubtful answers to {', '.join(unsure)}."
            )


def _changed_cells(edition: Edition, master: Master) -> Iterator[str]:
    def title(cell: MasterCell) -> str:
        return f"Cell {cell.name or cell.id}"

    for old in edition.original.cells:
        new = edition.successors.get(old.id)
        if old.id.startswith("psetkit-"):
            continue
        if new is None:
            yield f"{title(old)} is removed."
            continue
        if new.points != old.points:
            yield f"{title(new)} goes from {old.points:g} to {new.points:g} points."
        if new.released != old.released:
            yield f"{title(new)} changes:"
            lines = list(unified_diff(old.released.split("\n"), new.released.split("\n"), n=0, lineterm=""))[2:]
            yield from [f"  {line[:110]}" for line in lines if not line.startswith("@@")][:MOST_LINES]
    kept = set(edition.successors.values())
    yield from (
        f"{title(cell)} is new." for cell in master.cells if cell not in kept and not cell.id.startswith("psetkit-")
    )


def _changed_answers(edition: Edition, key: Reference) -> list[str]:
    """The questions on which the earlier solution, with the earlier numbers, would now lose points."""
    earlier = edition.original_key or edition.corrected_key
    changed = []
    for old in (earlier.master if earlier else edition.original).questions:
        new = edition.successors.get(old.id)
        if new is None or new.role is not Role.TEST:
            continue
        if earlier is None or not new.checks:
            same = earlier is not None and old.source == new.source and old.id not in earlier.failed_plain_tests
        else:
            then = [earlier.key.of(check) for check in old.checks]
            now = [(check, key.key.of(check)) for check in new.checks]
            same = len(then) == len(now) and all(_passes(*pair, was) for pair, was in zip(now, then, strict=True))
        changed += [] if same else [new.name]
    return changed


def _passes(check: Check, key: list[Evidence], earlier: list[Evidence]) -> bool:
    try:
        return all(verdict.passed for verdict in check.judge(earlier[: len(check.probes())], key))
    except (CheckError, ValueError, IndexError):
        return False
