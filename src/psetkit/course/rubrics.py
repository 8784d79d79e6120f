"""Change a question's rubric, and keep it in step with the master's, without taking a tick from anyone."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sql
from rapidfuzz import fuzz
from sqlalchemy import Connection

from psetkit.course import schema
from psetkit.course.gradebook import Gradebook, Question
from psetkit.course.marks import Change, Item, read_answers, read_rubric, write_marks
from psetkit.course.published import published_scores
from psetkit.notebooks.regions import RubricItem

ALIKE = 70
"""Wordings at least this similar, out of 100, are taken for the same item."""


def new_item(connection: Connection, question: Question, fields: dict[str, Any]) -> Item:
    """It starts as a removed item, so that adding it is a change like any other."""
    fields = fields | {"removed": True}
    item_id = connection.execute(
        schema.rubric_item.insert().values(cell_id=question.cell_id, **fields)
    ).inserted_primary_key
    assert item_id is not None
    return Item(item_id[0], **fields, position=None, seed=None)


def write_item(connection: Connection, question: Question, old: Item, new: Item, change: Change) -> None:
    if new != old:
        connection.execute(schema.rubric_item.update().filter_by(id=old.id).values(vars(new)))
        verb = "Removed" if new.removed else "Added" if old.removed else "Changed"
        points = f"{old.points:g} → {new.points:g}" if old.points != new.points else f"{new.points:g}"
        summary = f"{verb} the rubric item “{new.text}” ({points})."
        connection.execute(schema.history.insert(), [change.row(question, None, summary, old, new)])


def rescore(gradebook: Gradebook, connection: Connection, question: Question, change: Change) -> int:
    marks = [(answer, answer.mark) for answer in read_answers(connection, question) if answer.mark.marked]
    return write_marks(gradebook, connection, read_rubric(connection, question), marks, change)


def follow_master(
    gradebook: Gradebook,
    assignment: str,
    question: Question,
    master: Sequence[RubricItem],
    *,
    accept_lower: bool = False,
) -> list[str]:
    """Unless that would lower a mark that has been given out. The result is what the user should be told."""
    change, notes = Change("the master", undoable=False), []
    with gradebook.writing() as connection:
        before = read_answers(connection, question)
        ticked = {item for answer in before for item in answer.mark.items}
        _reclaim(connection, question, ticked)
        seeded = [item for item in read_rubric(connection, question) if item.seed]
        matches = _match(seeded, master)
        for position, wanted in enumerate(map(vars, master)):
            old = matches.get(position) or new_item(connection, question, wanted)
            # A marker's edit stands until the master changes that very thing.
            corrected = {name: value for name, value in wanted.items() if value != (old.seed or {}).get(name)}
            removed = old.removed and old.position is not None
            write_item(
                connection,
                question,
                old,
                replace(old, **corrected, removed=removed, position=position, seed=wanted),
                change,
            )
        for old in seeded:
            if old not in matches.values() and old.position is not None:
                kept = old.id in ticked and not old.removed
                write_item(connection, question, old, replace(old, position=None, removed=not kept), change)
                if kept:
                    notes.append(f"“{old.text}” has left the master's rubric. It still counts until you remove it.")
        if count := rescore(gradebook, connection, question, replace(change, cause="The master changed:")):
            notes.append(f"{count} of its marks followed a change in the master.")
            published = published_scores(connection, assignment)
            pairs = zip(before, read_answers(connection, question), strict=True)
            changed = [
                (old.student, old.score.points, new.score.points) for old, new in pairs if old.student in published
            ]
            listed = [f"{student} {old:g} -> {new:g}" for student, old, new in sorted(changed) if old != new]
            if any(new < old for _, old, new in changed) and not accept_lower:
                connection.rollback()
                advice = f"Run `psetkit grade {assignment} --accept-lower` to apply it."
                notes = [f"HELD: the master's new rubric or points would lower marks that were given out. {advice}"]
            notes += [f"Marks that were given out: {', '.join(listed)}."] if listed else []
    return [f"{question.name}: {note}" for note in notes]


def _match(seeded: Sequence[Item], master: Sequence[RubricItem]) -> dict[int, Item]:
    """By position in the master, the closest pairs first."""
    pairs = [
        (fuzz.ratio((item.seed or {})["text"], wanted.text), item.position == position, position, item)
        for item in seeded
        for position, wanted in enumerate(master)
    ]
    matches: dict[int, Item] = {}
    for likeness, _, position, item in sorted(pairs, key=lambda pair: pair[:2], reverse=True):
        if likeness >= ALIKE and position not in matches and item not in matches.values():
            matches[position] = item
    return matches


def _reclaim(connection: Connection, question: Question, ticked: set[int]) -> None:
    """A question that left the master and came back has its old marks, but a new id."""
    table = schema.rubric_item
    former = list(
        connection.scalars(
            sql.select(table.c.cell_id).where(table.c.id.in_(ticked), table.c.cell_id != question.cell_id)
        )
    )
    for each in (table, schema.history) if former else ():
        connection.execute(each.update().where(each.c.cell_id.in_(former)).values(cell_id=question.cell_id))
