"""Simulated students, who answer with the master's own solutions, slips and other right ways."""

import copy
import random

from psetkit.course.notebook_json import NotebookJson
from psetkit.notebooks.masters import Master, MasterCell, Role
from psetkit.notebooks.regions import Region
from psetkit.workflows.authoring.reference_outputs import Outputs

_CHANCE_OF_BLANK = 0.25
"""That an answer which is not right is left blank."""
_MISHAPS_RECUR_AFTER = 15


def simulated_notebook(
    master: Master, solution: Region, name: str, rng: random.Random, skill: float, outputs: Outputs
) -> NotebookJson:
    """The release, filled in. `skill` is the chance of getting each answer right."""
    notebook, stuck = copy.deepcopy(master.release), False
    for cell, node in zip(master.cells, notebook["cells"], strict=True):
        if cell.is_answer:
            right = rng.random() < skill
            node["source"] = _answer(cell, solution, name, rng, right)
            stuck |= cell.is_code and node["source"] == cell.released  # Later cells would not have run.
            if right and not stuck and outputs.get(cell.id):
                node["outputs"] = outputs[cell.id]
        elif cell.role is Role.OPEN:
            node["source"] = cell.released.replace('student_name = ""', f'student_name = "{name}"')
    return notebook


def _answer(cell: MasterCell, solution: Region, name: str, rng: random.Random, right: bool) -> str:
    """One answer: the model answer or another right way, or else a slip, half of the words, or nothing."""
    if not right and rng.random() < _CHANCE_OF_BLANK:
        return cell.released
    if not cell.is_code:
        paragraphs = cell.model_answer.split("\n\n")
        kept = paragraphs if right else paragraphs[: (len(paragraphs) + 1) // 2]
        return "\n\n".join([*kept, f"*(A simulated answer, by {name}.)*"])
    ways = [solution.unmarked(variant.source) for variant in cell.variants if variant.is_slip != right]
    if right:
        ways += [cell.model_answer] * max(1, len(ways))
    return f"{rng.choice(ways or [cell.released])}\n# {name}"


def add_mishap(notebook: NotebookJson, number: int) -> None:
    """Do one of the things that real students do to a notebook, if this student's number has one."""
    cells = notebook["cells"]
    answers = [
        cell for cell in cells if cell["cell_type"] == "code" and cell["metadata"].get("nbgrader", {}).get("solution")
    ]

    def add(source: str, before: NotebookJson) -> None:
        added = {"cell_type": "code", "id": "added", "metadata": {}, "source": source, "outputs": []}
        cells.insert(cells.index(before), added | {"execution_count": None})

    match number % _MISHAPS_RECUR_AFTER:
        case 2:
            add("from google.colab import drive\ndrive.mount('/content/drive')\n!pip install scipy", answers[0])
        case 5:
            for cell in cells:
                cell["metadata"] = {}
                del cell["id"]
        case 8:
            cells.append(cells.pop(cells.index(answers[len(answers) // 2])))
        case 11:
            add("guess = input('Your guess? ')", answers[-1])
        case 14:
            answers[-2]["source"] = "import os\nos._exit(1)"
