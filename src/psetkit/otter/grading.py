"""Grade the submission inside an autograder, and print a report as JSON for `cases`.

By now otter has run the notebook once, and kept only its last variables. That is too little: the figures are gone, a
name may have been set again, and nothing was seeded. So it is repaired and run again, as `psetkit grade` does.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from psetkit.checks.base import FIGURES, names_in
from psetkit.checks.reasons import error_name
from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.course.settings import Limits
from psetkit.errors import PsetkitError
from psetkit.grading.cells import Cell
from psetkit.grading.derivation import MasterDerivation
from psetkit.grading.execution import Execution, describe_limit, execute
from psetkit.grading.failures import OWN_MACHINE, suspect_failures
from psetkit.grading.helper_notebooks import helper_notebooks
from psetkit.grading.identifying import find_notebooks, has_numbers_of_none, stamp_of
from psetkit.grading.judge import against_key, judge, title_for_students
from psetkit.grading.key import Comparer, Key
from psetkit.grading.missing_libraries import UPLOAD
from psetkit.grading.mistakes import Mistakes
from psetkit.grading.origins import Origin
from psetkit.grading.reconcile import reconcile
from psetkit.grading.result import DoubtKind
from psetkit.notebooks.masters import Assignment, Master, Role
from psetkit.notebooks.phrases import FILLED_NUMBER
from psetkit.notebooks.reading import SavedNotebook
from psetkit.otter.plan import INDEX, Index, Plan, master_of, plan_file, stored_file
from psetkit.otter.report import GradedReport
from psetkit.sandbox.backend import digests
from psetkit.sandbox.kernels import Kernels
from psetkit.sandbox.runner import Runner

_START_AGAIN = "Copy your answers into a fresh copy of your notebook, or tell your instructor"
_LONGEST_STAMP = 16


def grade(bundle: Path) -> GradedReport:
    """Judge the notebook beside the bundle, by the plan of the form that it started from."""
    plan = _plan(bundle, 0)
    notebooks = {path.name: path.read_bytes() for path in bundle.parent.glob("*.ipynb")}
    assignment = Assignment(plan["assignment"], (master_of(plan),), _verified_files(bundle, 0, plan))
    uploaded, helpers = helper_notebooks(assignment, _uploaded_files(bundle) | notebooks)
    found = find_notebooks(assignment, {name: notebooks[name] for name in notebooks if name not in helpers})
    notebook = found.copies[assignment.masters[0]][0].notebook
    if not (bundle / INDEX).exists():
        return _report(bundle, 0, notebook, uploaded)
    index = Index.model_validate_json((bundle / INDEX).read_bytes())
    origin = index.origins.of(notebook)
    places = (origin.form, *origin.rivals)
    plans = [_plan(bundle, place) for place in places]
    stamp = stamp_of(notebook)
    if stamp not in index.versions and not _has_known_numbers(notebook, plans):
        raise PsetkitError(f"it has numbers that this autograder does not know. {_START_AGAIN}")
    reports = [_report(bundle, place, notebook, uploaded) for place in places]
    report = _less_what_is_in_doubt(origin, plans, reports)
    if stamp and stamp not in index.versions:
        report["by_hand"].append(
            f"Any question: release {stamp[:_LONGEST_STAMP]} is newer than this autograder, or another term's. It was "
            "graded by its numbers, which are this term's. If it is newer, build the autograder again and regrade."
        )
    return report


def _has_known_numbers(notebook: SavedNotebook, plans: list[Plan]) -> bool:
    """For a notebook whose stamp is gone, or on no record. With an unknown stamp, it must show every number."""
    if stamp_of(notebook):
        return _shows_every_number(notebook, plans[0])
    return not has_numbers_of_none(notebook, [(master_of(plan), set(plan["varied"])) for plan in plans])


def _shows_every_number(notebook: SavedNotebook, plan: Plan) -> bool:
    """Whether it has the plan's simulated data, and the numbers of each cell that varies, in whatever words."""
    saved = [cell.source for cell in notebook.cells]
    numbers = [FILLED_NUMBER.findall(source) for source in saved]
    varied = [each for each in master_of(plan).cells if each.id in plan["varied"]]
    given = [each.released for each in varied if each.role in (Role.TEXT, Role.SUPPLIED)]
    has_data = all(any(plan["files"][name] in source for source in saved) for name in plan["simulated"])
    return has_data and all(FILLED_NUMBER.findall(text) in numbers for text in given)


def _less_what_is_in_doubt(origin: Origin, plans: list[Plan], reports: list[GradedReport]) -> GradedReport:
    """The likeliest form's report. A question that another could score otherwise gets the least, and is listed."""
    questions, by_hand = dict(reports[0]["questions"]), list(reports[0]["by_hand"])
    for name, own in reports[0]["questions"].items():
        tried = [report["questions"][name] for report in reports]
        may_fit_untried = origin.is_open and not own["unfinished"] and not all(each["passed"] for each in own["parts"])
        if may_fit_untried or any(origin.leaves_in_doubt(each["earned"] - own["earned"]) for each in tried):
            least = min(tried, key=lambda each: each["earned"])
            # What the student is told at once must not show whether an answer is right.
            questions[name] = {**least, "unfinished": own["unfinished"]}
            most = sum(plans[0]["parts"][name]) if origin.is_open else max(each["earned"] for each in tried)
            scores = (f"{each['earned']:g} as form {plan['form']}" for plan, each in zip(plans, tried, strict=True))
            by_hand.append(
                f"{_with_id(own['title'], name)}, up to {most - least['earned']:g} more points: it is not clear "
                f"which numbers the notebook started from. It earns {', '.join(scores)}."
            )
    return {"questions": questions, "by_hand": by_hand}


def _plan(bundle: Path, place: int) -> Plan:
    plan: Plan = json.loads((bundle / plan_file(place)).read_bytes())
    return plan


def _report(bundle: Path, place: int, notebook: SavedNotebook, uploaded: dict[str, bytes]) -> GradedReport:
    """Judge the notebook by one of the bundle's plans."""
    plan = _plan(bundle, place)
    supplied, master = _verified_files(bundle, place, plan), master_of(plan)
    reconciled = reconcile(master, notebook.cells)
    supplied = {name: content for name, content in supplied.items() if name not in uploaded.keys() & plan["editable"]}
    own_files = {name: content for name, content in uploaded.items() if name not in supplied}
    with tempfile.TemporaryDirectory() as store:
        runner = Runner(Kernels(Limits.model_validate(plan["limits"]), sys.executable), Path(store), jobs=1)
        execution = execute(runner, reconciled.cells, runner.backend.supply(supplied), own_files)
    key = Key.model_validate(plan["key"])
    verdicts = judge(execution, key)
    tests = {cell.master.name: cell for cell in execution.tests.values() if cell.master}
    return {
        "questions": {
            name: {
                "title": test.master.question_title if test.master else "",
                "unfinished": _unfinished(test, execution),
                "parts": [
                    {"passed": each.passed, "reason": each.reason, "hint": each.hint}
                    for each in by_part(plan["parts"][name], verdicts[name])
                ],
                "earned": sum(each.earned for each in verdicts[name]),
            }
            for name, test in tests.items()
        },
        "by_hand": [
            *_missing_here(master, execution, verdicts),
            *_undecided(master, verdicts),
            *_follow_through(master, key, execution),
        ],
    }


def _verified_files(bundle: Path, place: int, plan: Plan) -> dict[str, bytes]:
    """A plan's supplied files. Any that has changed is refused, since otter's run of the notebook could reach them."""
    files = {name: (bundle / stored_file(place, plan, name)).read_bytes() for name in plan["files"]}
    for name, digest in digests(files).items():
        if digest != plan["files"][name]:
            raise PsetkitError(f"the autograder's copy of {name} has the wrong SHA-256. Tell your instructor")
    return files


def _uploaded_files(bundle: Path) -> dict[str, bytes]:
    """What came with the notebook. Files newer than the bundle were written by otter's run of it."""
    folder, unpacked = bundle.parent, (bundle / plan_file(0)).stat().st_ctime_ns
    paths = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
    return {
        name.as_posix(): path.read_bytes()
        for name, path in paths.items()
        if name.parts[0] not in (bundle.name, "tests", "__init__.py")
        and ".ipynb_checkpoints" not in name.parts
        and path.stat().st_ctime_ns <= unpacked
    }


def by_part(points: list[float], verdicts: list[Verdict]) -> list[Verdict]:
    """A verdict for each of otter's fixed test cases, although a check that cannot be judged gives just one."""
    if [each.points for each in verdicts] == points:
        return verdicts
    ends = list(accumulate(each.points for each in verdicts))
    return [
        next((each for each, stop in zip(verdicts, ends, strict=True) if stop > end - worth / 2), verdicts[-1])
        for worth, end in zip(points, accumulate(points), strict=True)
    ]


def _unfinished(test: Cell, execution: Execution) -> str:
    """Why a question is not ready, if it is not.

    A student is told this at once, so it says nothing of whether an answer is right.
    """
    assert test.master
    own = [cell for cell in execution.cells if cell.section == test.section and cell.is_code and cell.is_students]
    work = [cell for cell in own if not cell.untouched and cell.role is not Role.OPEN]
    for cell in work:
        if (result := execution.results.get(cell)) and result.limit:
            return f"{title_for_students(cell, execution)} {describe_limit(result.limit, execution.limits)}"
        if result and result.error:
            return f"{title_for_students(cell, execution)} raised {error_name(result.error.name)}"
    for check in test.master.checks:
        probes = [probe for probe in check.probes() if probe != FIGURES][:1]
        for probe, evidence in zip(probes, execution.evidence(check, probes), strict=True):
            if evidence.get("problem") == "missing":
                names = names_in(probe.expression)
                name = next((name for name in names if name == evidence.get("detail")), names[0] if names else "")
                return f"`{name}` is not defined" if name else "an answer is not defined"
    return "its answer cell is empty" if not work and any(cell.untouched for cell in own) else ""


def _called(master: Master, name: str) -> str:
    return _with_id(master.cells[master.position_by_name[name]].question_title, name)


def _with_id(title: str, name: str) -> str:
    """A question's title, with the id under which Gradescope lists its score."""
    return f"{title} [{name}]" if title else name


def _missing_here(master: Master, execution: Execution, verdicts: dict[str, list[Verdict]]) -> Iterator[str]:
    """List the points that may have been lost because the autograder lacks a library, a folder or an upload."""
    for doubt, cells in suspect_failures(execution):
        if doubt.kind is not DoubtKind.LIBRARY and doubt.subject not in (OWN_MACHINE, UPLOAD):
            continue
        spoilt = {cell.master.name for cell in cells if cell.master}
        for name in sorted(spoilt & verdicts.keys()):
            if lost := sum(each.points - each.earned for each in verdicts[name]):
                yield f"{_called(master, name)}, up to {lost:g} more points: {doubt.text}"


def _undecided(master: Master, verdicts: dict[str, list[Verdict]]) -> list[str]:
    return [
        f"{_called(master, name)}, up to {each.points:g} more points: {each.reason}"
        for name, parts in verdicts.items()
        for each in parts
        if each.undecided
    ]


def _follow_through(master: Master, key: Key, execution: Execution) -> Iterator[str]:
    """List the failed checks that may be rightly worked from earlier answers. There is no reference here to tell."""
    comparer = Comparer(key)
    verdicts = against_key(execution, comparer)
    mistakes = Mistakes(execution, MasterDerivation(master), comparer, verdicts)
    for criterion in mistakes.to_follow:
        if earlier := mistakes.suspects(criterion):
            lost = sum(each.points for each in verdicts[criterion.id] if each.outcome is Outcome.FAILED)
            names = " and ".join(f"`{each.name}`" for each in sorted(earlier))
            title = criterion.check.title if criterion.check else "it"
            question = _called(master, criterion.test.name)
            yield f"{question}, up to {lost:g} more points: {title} may follow from {names}."


if __name__ == "__main__":
    try:
        print(json.dumps(grade(Path.cwd())))
    except PsetkitError as problem:
        print(json.dumps({"problem": str(problem)}))
