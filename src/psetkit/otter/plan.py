"""One notebook's cells, checks and answer key as plain data, for an autograder that has no solutions to run."""

import ast
from dataclasses import replace
from typing import TypedDict

from pydantic import BaseModel

from psetkit.course.notebook_json import NotebookJson
from psetkit.grading.judge import judge
from psetkit.grading.origins import Origins
from psetkit.grading.reference import Reference
from psetkit.notebooks.code import Statement, analyse
from psetkit.notebooks.declared_checks import declared_checks
from psetkit.notebooks.masters import Assignment, Master, MasterCell, Role
from psetkit.notebooks.regions import Region
from psetkit.sandbox.backend import digests

INDEX = "index.json"


class PlannedCell(TypedDict):
    """The fields of a `MasterCell`, with only an outline of its solution."""

    role: str
    node: NotebookJson
    source: str
    section: int
    question_title: str
    model_answer: str


class Plan(TypedDict):
    """All that the autograder needs to judge one notebook, with one set of numbers."""

    assignment: str
    metadata: dict[str, object]
    name: str
    cells: list[PlannedCell]
    hidden_tests: list[str]
    """The markers that begin and end them."""
    follows_plain_tests: bool
    key: dict[str, object]
    parts: dict[str, list[float]]
    """By test cell, the points of each of otter's hidden cases."""
    limits: dict[str, object]
    files: dict[str, str]
    """The digest of each supplied file."""
    editable: list[str]
    """The supplied files that a student's upload may replace."""
    form: int
    varied: list[str]
    """The cells that have parameters."""
    simulated: list[str]
    """The supplied files that are drawn with the numbers."""


class Index(BaseModel):
    """Tells which plan a notebook is to be judged by. Only an assignment with parameters has one."""

    origins: Origins
    """With each plan's place for the number of its form."""
    versions: list[str]
    """Every stamp of which there is a record."""


def plan_file(place: int) -> str:
    """Where the bundle holds the plan at this place. The first is for form 1 of today's release."""
    return f"plans/{place}.json" if place else "plan.json"


def stored_file(place: int, plan: Plan, name: str) -> str:
    """Where the bundle holds a supplied file. Only simulated data differs between plans."""
    return f"simulated/{place}/{name}" if name in plan["simulated"] else f"supplied/{name}"


def make_plan(reference: Reference, hidden_tests: Region, assignment: Assignment, editable: list[str]) -> Plan:
    """The plan of the reference's notebook. It runs each slip, so that the key has its hints."""
    verdicts = judge(reference.execution, reference)
    return {
        "assignment": assignment.name,
        "metadata": reference.master.release["metadata"],
        "name": reference.master.name,
        "cells": [_without_solution(cell) for cell in reference.master.cells],
        "hidden_tests": [hidden_tests.begin, hidden_tests.end],
        "follows_plain_tests": reference.master.follows_plain_tests,
        "key": reference.key_with_slips().model_dump(),
        "parts": {name: [each.points for each in parts] for name, parts in verdicts.items()},
        "limits": reference.execution.limits.model_dump(),
        "files": digests(assignment.files),
        "editable": editable,
        "form": assignment.form,
        "varied": sorted(reference.master.templates),
        "simulated": [f"data/{name}" for name in assignment.numbers.draw.files] if assignment.numbers else [],
    }


def _without_solution(cell: MasterCell) -> PlannedCell:
    statements = analyse(cell.working or cell.model_answer).statements if cell.is_code else ()
    return {
        "role": cell.role.name,
        "node": cell.node,
        # Checks travel as their source: JSON would turn their tuples and ranges into lists.
        "source": cell.source if cell.role is Role.TEST else cell.released,
        "section": cell.section,
        "question_title": cell.question_title,
        "model_answer": "\n".join(map(_outline, statements)),
    }


def _outline(statement: Statement) -> str:
    """Only the names that a statement sets and reads. That finds an answer, and what may follow from it."""
    read = ", ".join(sorted(statement.reads | statement.reads_when_called))
    targets = sorted(filter(str.isidentifier, statement.binds))
    if statement.kind in (ast.Import, ast.ImportFrom):
        return "\n".join(f"import {name}" for name in targets)
    if statement.alters and not targets:
        return "\n".join(f"{name}.alter([{read}])" for name in sorted(statement.alters))
    return " = ".join([*targets, f"[{read}]"])


def master_of(plan: Plan) -> Master:
    """The master, without its solutions, that a plan stands for."""
    cells = []
    for fields in plan["cells"]:
        cell = MasterCell(
            role=Role[fields["role"]],
            node=fields["node"],
            source=fields["source"],
            section=fields["section"],
            question_title=fields["question_title"],
            model_answer=fields["model_answer"],
        )
        if cell.role is Role.TEST:
            checks = declared_checks(cell.source, Region(*plan["hidden_tests"]), cell.points, cell.id)
            cell = replace(cell, checks=checks)
        cells.append(cell)
    return Master(plan["name"], tuple(cells), {"metadata": plan["metadata"]}, plan["follows_plain_tests"])
