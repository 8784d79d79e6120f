"""What the autograder leaves to a person, with its points."""

from collections.abc import Callable

from psetkit.checks.base import FIGURES, Check
from psetkit.grading.derivation import MasterDerivation
from psetkit.notebooks.masters import Assignment, Master, MasterCell, Role
from psetkit.notebooks.regions import RubricItem
from psetkit.otter.otter_master import BY_HAND


def summary(master: Master) -> list[str]:
    """A line for each kind of thing that a person must mark, with its questions and points."""

    def among_checks(wanted: Callable[[Check], bool]) -> dict[str, float]:
        points = {cell.title: sum(check.points or 0 for check in cell.checks if wanted(check)) for cell in master.cells}
        return {name: worth for name, worth in points.items() if worth}

    derivation = MasterDerivation(master)
    worked = {each.id for each in derivation.criteria if derivation.rests_on(each)}
    written = {cell.title: cell.points for cell in _marked(master)}
    extra = {cell.title: sum(item.points for item in cell.rubric if item.extra) for cell in _marked(master)}
    listed = f"The hidden result {BY_HAND} lists them for each submission"
    kinds = [
        ("Written answers and tasks", written, "The autograder scores none of them"),
        ("Extra credit", {name: worth for name, worth in extra.items() if worth}, "It is in the rubrics"),
        (
            "Follow-through",
            among_checks(lambda check: check.id in worked),
            f"Work that starts from a wrong earlier value scores 0 until a person marks it. {listed}",
        ),
        (
            "Figures",
            among_checks(lambda check: FIGURES in check.probes()),
            f"They are graded, but parts that the check cannot read score 0 until a person marks them. {listed}",
        ),
    ]
    return [
        f"{kind}, {sum(points.values()):g} points: "
        f"{', '.join(f'{name} ({worth:g})' for name, worth in points.items())}. {remark}."
        for kind, points, remark in kinds
        if points
    ]


def marking_guide(assignment: Assignment) -> str:
    """A Markdown page for staff, with the model answer and rubric of each question that is marked by hand."""
    paragraphs = [f"# Marking {assignment.name} by hand", "For staff only: this page holds model answers."]
    for master in assignment.masters:
        paragraphs += [f"## {master.name}.ipynb", "\n".join(f"- {line}" for line in summary(master))]
        for cell in _marked(master):
            rubric = [line for item in cell.rubric for line in _item_lines(item)]
            answer = f"````python\n{cell.model_answer}\n````" if cell.is_code else cell.model_answer
            paragraphs += [f"### {cell.title} ({cell.points:g} points)", answer, "\n".join(rubric)]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _item_lines(item: RubricItem) -> list[str]:
    more = {"For markers only": item.note, "Tell a student who misses it": item.missed}
    first = f"- ({'extra ' if item.extra else ''}{item.points:g}) {item.text}"
    return [first, *(f"  - {label}: {text}" for label, text in more.items() if text)]


def _marked(master: Master) -> list[MasterCell]:
    return [cell for cell in master.questions if cell.role is not Role.TEST]
