"""The master that `otter assign` reads. It is made from the release, so it has no solution that could leak."""

import copy
import json
import re
from collections.abc import Iterator

import yaml
from nbformat import NotebookNode, from_dict, v4

from psetkit.notebooks.masters import Master, MasterCell, Role

BUNDLE = "psetkit_grader"
BY_HAND = "marking_by_hand"
NOTE_CELL = "psetkit-gradescope"
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}

ONLY_READY = "This says only that your code ran and set the names asked for. Whether it is right stays hidden."
NOT_MARKED = "This says only that your notebook could be read. A person marks any written answers later."


def otter_master(master: Master, parts: dict[str, list[float]], uploads: list[str], **settings: object) -> NotebookNode:
    """Convert a master, given the points of each test cell's `parts` and the files that students must upload."""
    # With no otter calls in the notebook, students need no install. otter cannot export on Colab anyway.
    settings |= {"init_cell": False, "export_cell": False, "tests": {"files": True, "ok_format": False}}
    cells = [_marker("ASSIGNMENT CONFIG", settings), _note(uploads)]
    after_text = False
    for cell in master.cells:
        node = _unmistakable(cell)
        if cell.role is Role.TEST:
            cells += _question(cell.name, [node, *_block("TESTS", list(_cases(cell, parts[cell.name])))])
        elif cell.role is Role.TASK:
            cells += _question(cell.name, [node], manual=True, points=cell.points)
        elif cell.role is Role.WRITTEN:
            # otter marks and locks a question's first cell, which must not be the student's.
            prompt = cells.pop() if after_text else v4.new_markdown_cell(id=f"psetkit-prompt-{len(cells)}")
            cells += _question(cell.name, [prompt, *_block("PROMPT", [node])], manual=True, points=cell.points)
        else:
            if cell.role is Role.ANSWER and not cell.is_code:
                cells.append(v4.new_markdown_cell(id=f"psetkit-prompt-{len(cells)}"))
            cells.append(node)
        after_text = cell.role is Role.TEXT
    by_hand = [
        _case("graded", "require_graded()", points=0, hidden=False, success_message=NOT_MARKED),
        _case("for_a_person", "require_nothing_for_a_person()", points=0, hidden=True),
    ]
    cells += _question(BY_HAND, _block("TESTS", by_hand))
    notebook = v4.new_notebook(metadata=master.release["metadata"] | {"kernelspec": KERNEL})
    notebook.cells = cells
    return notebook


def _note(uploads: list[str]) -> NotebookNode:
    text = (
        "**Submit this notebook on Gradescope**, as one `.ipynb` file. "
        "You do not need to install otter, in Colab or anywhere else."
    )
    if uploads:
        text += (
            f" To run it, put {', '.join(f'`{name}`' for name in uploads)} beside it (in Colab: Files, then Upload)."
        )
    return v4.new_markdown_cell(text, id=NOTE_CELL)


def _unmistakable(cell: MasterCell) -> NotebookNode:
    """A copy of the released cell that otter will not leave out."""
    node = from_dict(copy.deepcopy(cell.node))
    if re.match(r"##?\s*ignore", node.source, re.IGNORECASE):
        node.source = f"\n{node.source}"  # otter drops a cell whose first line is, say, "# Ignore warnings".
    return node


def _cases(test: MasterCell, points: list[float]) -> Iterator[NotebookNode]:
    """A question's public case, and a hidden one for each of its parts."""
    question, message = test.name, "\n".join(filter(None, [test.question_title, ONLY_READY]))
    ready = json.dumps(message, ensure_ascii=False)[1:-1]  # otter pastes it between quotes in Python source, as it is.
    # Without a public case, otter tells even a blank notebook "All test cases passed!"
    yield _case("ready", f"require_finished({question!r})", points=0, hidden=False, success_message=ready)
    for part, worth in enumerate(points):
        yield _case(f"part_{part + 1}", f"require_part({question!r}, {part})", points=float(worth), hidden=True)


def _case(name: str, call: str, **settings: object) -> NotebookNode:
    """A test cell whose function makes this call of `cases`."""
    header = f'""" # BEGIN TEST CONFIG\n{yaml.safe_dump(settings)}""" # END TEST CONFIG'
    return v4.new_code_cell(f"{header}\ndef {name}():\n    import {BUNDLE}\n    {BUNDLE}.{call}")


def _question(name: str, cells: list[NotebookNode], **settings: object) -> list[NotebookNode]:
    return _block("QUESTION", cells, {"name": name, "check_cell": False, **settings})


def _block(kind: str, cells: list[NotebookNode], settings: dict[str, object] | None = None) -> list[NotebookNode]:
    return [_marker(f"BEGIN {kind}", settings), *cells, _marker(f"END {kind}")]


def _marker(text: str, settings: dict[str, object] | None = None) -> NotebookNode:
    return v4.new_raw_cell(f"# {text}\n{yaml.safe_dump(settings) if settings else ''}")
