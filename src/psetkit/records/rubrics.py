"""Change a question's rubric, and keep it in step with the master's, without taking a tick from anyone."""

from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sql
from rapidfuzz import fuzz
from sqlalchemy import Connection

from psetkit.notebooks.phrases import FILLED_NUMBER
from psetkit.notebooks.regions import RubricItem
from psetkit.records import schema
from psetkit.records.marks import HistoryEntry, Item, StoredFields, add_history, read_marks
from psetkit.records.questions import Question

ALIKE = 70
"""Wordings at least this similar, out of 100, are taken for the same item."""


def read_rubrics(connection: Connection, questions: Sequence[Question]) -> dict[str, list[Item]]:
    """Read each question's rubric, by its id: the master's items in order, then the markers'.

    Removed ones are among them.
    """
    table = schema.rubric_item
    rubrics: dict[str, list[Item]] = {each.id: [] for each in questions}
    query = sql.select(table.c.question_id, *(table.c[name] for name in Item.__dataclass_fields__))
    query = query.where(table.c.question_id.in_(rubrics))
    for question_id, *fields in connection.execute(query.order_by(table.c.position.is_(None), "position", "id")):
        rubrics[question_id].append(Item(*fields))
    return rubrics


def new_item(connection: Connection, question: Question, fields: StoredFields) -> Item:
    """Make an item. It starts as a removed one, so that adding it is a change like any other."""
    table, fields = schema.rubric_item, fields | {"removed": True}
    item_id = connection.scalar(table.insert().values(question_id=question.id, **fields).returning(table.c.id))
    return Item(item_id or 0, **fields, position=None, seed=None)


def write_item(
    connection: Connection, question: Question, old: Item, new: Item, who: str, *, undoable: bool = False
) -> None:
    """Store a change to an item, and add it to the history."""
    if new != old:
        connection.execute(schema.rubric_item.update().filter_by(id=old.id).values(vars(new)))
        verb = "Added" if old.removed else "Changed"
        if new.removed:
            verb = "Removed"
        points = f"{old.points:g} → {new.points:g}" if old.points != new.points else f"{new.points:g}"
        entry = HistoryEntry(None, f"{verb} the rubric item “{new.text}” ({points}).", vars(old), vars(new), who)
        add_history(connection, question, [entry], undoable=undoable)


def follow_master(connection: Connection, question: Question, master: Sequence[RubricItem]) -> list[Item]:
    """Bring a rubric into line with the master's. Returns the items that have left it, but stay for their ticks."""
    seeded = [item for item in read_rubrics(connection, [question])[question.id] if item.seed]
    matches, kept = _match(seeded, master), []
    for position, wanted in enumerate(map(vars, master)):
        old = matches.get(position) or new_item(connection, question, wanted)
        seed = {name: value for name, value in wanted.items() if value != ""}
        # A marker's edit stands until the master changes that very thing.
        corrected = {name: value for name, value in wanted.items() if value != (old.seed or {}).get(name, "")}
        new = replace(old, **corrected, removed=old.removed and old.position is not None, position=position, seed=seed)
        write_item(connection, question, old, new, "the master")
    for old in seeded:
        if old not in matches.values() and old.position is not None:
            marks = [each.mark for theirs in read_marks(connection, [question]).values() for each in theirs]
            if not old.removed and any(old.id in mark.items for mark in marks):
                kept.append(old)
            write_item(connection, question, old, replace(old, position=None, removed=old not in kept), "the master")
    return kept


def _match(seeded: Sequence[Item], master: Sequence[RubricItem]) -> dict[int, Item]:
    """The item that each of the master's was, by its position there. The closest pairs are made first."""
    if _has_only_other_numbers(present := [item for item in seeded if item.position is not None], master):
        return dict(enumerate(present))
    pairs = [
        ((_likeness(item.seed or {}, wanted), item.position == position), position, item)
        for item in seeded
        for position, wanted in enumerate(master)
    ]
    matches: dict[int, Item] = {}
    for (likeness, _), position, item in sorted(pairs, key=lambda pair: pair[0], reverse=True):
        if likeness >= ALIKE and position not in matches and item not in matches.values():
            matches[position] = item
    return matches


def _has_only_other_numbers(items: Sequence[Item], master: Sequence[RubricItem]) -> bool:
    """Whether each item is in its place with other numbers in its words, as after a new draw of the parameters."""
    old = [(item.seed["text"], item.seed["points"]) for item in items if item.seed]
    new = [(item.text, item.points) for item in master]
    before, after = ([(FILLED_NUMBER.sub("", text), points) for text, points in each] for each in (old, new))
    return before == after and sorted(old) != sorted(new)


def _likeness(seed: StoredFields, wanted: RubricItem) -> float:
    """How alike an item's old and new wordings are, out of 100.

    An item stays the same when its words move into a note, or are rewritten above the same `missed:` line.
    """
    text, note, missed = (seed.get(name, "") for name in ("text", "note", "missed"))
    return max(
        fuzz.ratio(text, wanted.text),
        fuzz.token_sort_ratio(f"{text} {note}", f"{wanted.text} {wanted.note}") if note != wanted.note else 0,
        ALIKE if missed and missed == wanted.missed else 0,
    )
