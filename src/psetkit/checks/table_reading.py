"""Find the columns in whatever holds a student's table. This file is also copied into releases that check a table."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from .reading import Compound, Data, Form, Unreadable, place_among, require_data

NOT_A_TABLE = "is not a table: use a DataFrame or a dict of columns"
SPARSEST_RECORDS = 10
"""Rows that fill fewer than one cell in this many share too few labels to be a table."""


class Column(NamedTuple):
    """A column of a table, or a level of its index."""

    label: Data
    """None for a level of an index that has no name."""
    cells: list[Data]
    in_index: bool = False


def read_table(data: Data) -> list[Column]:
    """The columns of a DataFrame, a Series, a dict of columns or a list of rows, and then the levels of its index."""
    if isinstance(data, list) and data and all(isinstance(row, dict) and "labels" in row for row in data):
        return _from_records(data)
    if not (isinstance(data, dict) and "labels" in data):
        raise Unreadable(NOT_A_TABLE)
    labels, values = data["labels"], data["values"]
    if "index" in data:
        return [*map(Column, labels, values), *index_levels(data["index"], data["names"])]
    if "names" in data and (data["name"] is not None or any(data["names"])):
        return [Column(data["name"], values), *index_levels(labels, data["names"])]
    if values and all(isinstance(each, dict) and "labels" in each and "index" not in each for each in values):
        rows = _from_records(values)
        columns = [Column(label, [row.cells[place] for row in rows]) for place, label in enumerate(labels)]
        return [*columns, *index_levels([row.label for row in rows], values[0].get("names", [None]))]
    return [Column(label, _cells(each)) for label, each in zip(labels, values, strict=True)]


def _from_records(records: list[Compound]) -> list[Column]:
    """The columns of a list of rows that each have labels."""
    labels = {repr(label): label for record in records for label in record["labels"]}
    if len(labels) * len(records) > SPARSEST_RECORDS * sum(len(record["labels"]) for record in records):
        raise Unreadable(NOT_A_TABLE)
    rows = [dict(zip(map(repr, record["labels"]), record["values"], strict=True)) for record in records]
    return [Column(label, [row.get(name) for row in rows]) for name, label in labels.items()]


def _cells(column: Data) -> list[Data]:
    """The cells of one entry in a dict of columns."""
    if isinstance(column, dict) and isinstance(column.get("magnitude"), list):
        return [column | {"magnitude": number} for number in column["magnitude"]]
    cells = column.get("values", column) if isinstance(column, dict) else column
    if not isinstance(cells, list):
        return [cells]
    return cells[0] if len(cells) == 1 and isinstance(cells[0], list) else cells


def index_levels(index: list[Data], names: list[Data]) -> list[Column]:
    """The levels of an index, as columns."""
    if len(names) == 1:
        return [Column(names[0], index, in_index=True)]
    rows = cast(list[list[Data]], index)  # With several levels, each label is a list.
    return [Column(name, [row[level] for row in rows], in_index=True) for level, name in enumerate(names)]


def is_row_numbers(level: Column) -> bool:
    """Whether it is an index that pandas made up, whatever has been filtered or sorted since."""
    return level.in_index and level.label is None and all(type(cell) is int for cell in level.cells)


def column_name(label: object) -> str:
    """A label as text. The levels ("mass", "mean") make "mass_mean"."""
    if isinstance(label, list | tuple):
        return "_".join(column_name(level) for level in label if level != "")
    if isinstance(label, dict):
        return str(next(iter(label.values()))).removesuffix("T00:00:00")
    return str(int(label) if isinstance(label, float) and label % 1 == 0 else label)


def find_column(table: Sequence[Column], label: object, rivals: Sequence[object] = ()) -> Column | None:
    """The column of that name. One that has the very name of a rival, as `n` has beside `N`, is not it."""
    name = column_name(label)
    taken = set(map(column_name, rivals)) - {name}
    columns = [column for column in table if column.label is not None and column_name(column.label) not in taken]
    place = place_among(name, [column_name(column.label) for column in columns])
    if place is None:
        # `agg` puts the name of each statistic under that of its column.
        columns = [column for column in columns if isinstance(column.label, list) and column.label]
        lasts = [column_name(cast(list[Data], column.label)[-1]) for column in columns]
        place = place_among(name, lasts) if len(set(lasts)) == len(lasts) else None
    return None if place is None else columns[place]


def read_column(table: Sequence[Column], label: object, rows: int | None, rivals: Sequence[object] = ()) -> Column:
    """The column of that name. Raises Unreadable if it is missing, or does not have that many rows."""
    column = find_column(table, label, rivals)
    if column is None:
        raise Unreadable("is missing")
    if rows not in (None, len(column.cells)):
        raise Unreadable(
            f"has the wrong number of rows: it should have {rows}",
            f"has {len(column.cells)} rows, but it should have {rows}",
        )
    return column


def describe_table(data: Data, form: Form) -> str:
    """What the self-check says of a table that has the columns asked for. Raises Unreadable if it has not."""
    table = read_table(data)
    for name in form["columns"]:
        # An index may hold a column without bearing its name.
        is_named_by_index = any(each.label is None and not is_row_numbers(each) for each in table)
        if not (is_named_by_index and find_column(table, name) is None and name in form.get("key", ())):
            try:
                require_data(read_column(table, name, form["rows"], form["columns"]).cells)
            except Unreadable as problem:
                raise Unreadable(f"needs a column {name!r}, which {problem.detail}") from None
    if table and form["rows"] not in (None, len(table[0].cells)) and not form["columns"]:
        raise Unreadable(f"has {len(table[0].cells)} rows, but it should have {form['rows']}")
    return "has the columns asked for" if form["columns"] else "is a table"
