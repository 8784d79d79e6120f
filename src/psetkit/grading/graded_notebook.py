"""The executed notebook that goes into autograded/."""

import json

from psetkit.checks.verdicts import Verdict
from psetkit.grading.cells import Cell
from psetkit.grading.execution import Execution, describe_limit
from psetkit.notebooks.masters import Master, Role


def graded_notebook(master: Master, execution: Execution, verdicts: dict[str, list[Verdict]]) -> bytes:
    """The notebook as a file, with its outputs, its plain tests in full, and the verdicts under each check."""
    nodes = []
    count = 0
    for cell in execution.cells:
        node: dict[str, object] = {
            "cell_type": cell.cell_type,
            "id": cell.id,
            "metadata": {},
            "source": cell.source,
        }
        if cell.master:
            node["metadata"] = cell.master.node["metadata"]
            if cell.role is Role.TEST and not cell.master.checks:
                node["source"] = cell.master.source
        if cell.is_code:
            count += 1
            outputs = _outputs(cell, execution, count)
            if cell.master and cell.master.checks and cell.master.name in verdicts:
                outputs.append(
                    {"output_type": "stream", "name": "stdout", "text": verdict_lines(verdicts[cell.master.name])}
                )
            node |= {"execution_count": count, "outputs": outputs}
        elif cell.attachments:
            node["attachments"] = cell.attachments
        nodes.append(node)
    notebook = {"cells": nodes, "metadata": master.release["metadata"], "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(notebook).encode()


def _outputs(cell: Cell, execution: Execution, count: int) -> list[dict[str, object]]:
    """A cell's outputs as a notebook holds them, with an error for any limit that it met."""
    result = execution.results.get(cell)
    if result is None:
        return []
    outputs = [
        vars(output) | ({"execution_count": count} if output.output_type == "execute_result" else {})
        for output in result.outputs
    ]
    if result.limit:
        text = f"This cell {describe_limit(result.limit, execution.limits)}."
        text += " The notebook was run again without it." if result.fatal else ""
        outputs.append({"output_type": "error", "ename": "LimitReached", "evalue": text, "traceback": [text]})
    return outputs


def verdict_lines(verdicts: list[Verdict]) -> str:
    """A line for each verdict, with its points, its reason and any hint."""
    lines = []
    for verdict in verdicts:
        reason = verdict.reason or f"{verdict.label} is right."
        hint = f" Hint: {verdict.hint}" if verdict.hint else ""
        lines.append(f"{verdict.earned:.3g}/{verdict.points:.3g}  {reason}{hint}\n")
    return "".join(lines)
