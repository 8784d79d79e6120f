"""Read what an author asks to see in a scatter plot, bar chart, box plot or heat map. Only the reference runs this."""

import datetime
import numbers
from collections.abc import Mapping

import numpy as np

from ..reading import MOST_VALUES, Array, Compound, NotebookValue, Unreadable
from .axis_scales import years_of
from .description import MOST_CATEGORIES, MOST_CELLS, rounded

USAGE = {
    "scatters": "a pair (x, y) of equally long columns of numbers. For categories, use bars= or boxes=",
    "bars": "a Series or dict from each category to one number. For groups of bars, give each group its own name",
    "boxes": "a sample, or a dict, DataFrame or grouped Series with a sample for each category",
    "heatmaps": "a two-dimensional array or DataFrame of numbers",
}


def asked_data(value: object, kind: str) -> Compound:
    """The data for one of the `kind` of option, as JSON. Raises Unreadable if the value does not suit it."""
    reader = {"scatters": _cloud, "bars": _bars, "boxes": _boxes, "heatmaps": _table}[kind]
    try:
        return reader(value)
    except Unreadable:
        raise
    except (TypeError, ValueError, AttributeError, IndexError):
        raise Unreadable(f"should be {USAGE[kind]}") from None


def _cloud(value: NotebookValue) -> Compound:
    across, up = (column for _, column in value.items()) if hasattr(value, "columns") else value
    is_dated = isinstance(next(iter(across)), datetime.date | np.datetime64)
    points = np.array([years_of(np.asarray(across, "datetime64[s]")) if is_dated else _numbers(across), _numbers(up)])
    x, y = points[:, np.isfinite(points).all(axis=0)]
    _require(2 <= len(x) <= MOST_VALUES, f"needs 2 to {MOST_VALUES:,} points")
    return {"x": x.tolist(), "y": y.tolist()}


def _bars(value: NotebookValue) -> Compound:
    labels, heights = zip(*value.items(), strict=True)
    known = np.isfinite(_numbers(heights))
    _require(known.sum() > 1, "needs at least two bars")
    kept = [label for label, is_known in zip(labels, known, strict=True) if is_known]
    return _categories(kept) | {"values": _numbers(heights)[known].tolist()}


def _boxes(value: NotebookValue) -> Compound:
    if hasattr(value, "ngroups"):
        groups = dict(iter(value))
    elif isinstance(value, Mapping) or hasattr(value, "columns") or np.ndim(next(iter(value))):
        groups = dict(value.items())
    else:
        groups = {"": value}
    columns = {label: _numbers(group) for label, group in groups.items()}
    samples = {label: column[np.isfinite(column)] for label, column in columns.items() if np.isfinite(column).any()}
    five = [np.percentile(sample, [0, 25, 50, 75, 100]).tolist() for sample in samples.values()]
    _require(bool(five), "has no numbers in it")
    return _categories(list(samples)) | {"values": five}


def _table(value: NotebookValue) -> Compound:
    is_labelled = hasattr(value, "columns")
    cells = np.array([_numbers(row) for row in (value.to_numpy() if is_labelled else value)])
    _require(np.isfinite(cells).sum() >= 2 and cells.size <= MOST_CELLS, f"needs 2 to {MOST_CELLS:,} cells")
    _require(max(cells.shape) <= MOST_CATEGORIES, f"has more than {MOST_CATEGORIES} rows or columns")
    edges = {"rows": _categories(list(value.index)), "columns": _categories(list(value.columns))} if is_labelled else {}
    return {"values": [rounded(row) for row in cells], **edges}


def _categories(labels: list[object]) -> Compound:
    """Each label as text, and as the number at which it would stand on a numeric axis."""
    labels = [label[0] if isinstance(label, tuple) and len(label) == 1 else label for label in labels]
    if any(isinstance(label, tuple) for label in labels):
        raise ValueError("labels of several levels")
    _require(len(labels) <= MOST_CATEGORIES, f"has more than {MOST_CATEGORIES} categories")
    _require(len(set(map(str, labels))) == len(labels), "has two categories with one label")
    return {"labels": list(map(str, labels)), "places": list(map(_place, labels))}


def _place(label: object) -> float | None:
    """Where a label stands on a numeric axis, with a date in years. None for text."""
    label = getattr(label, "start_time", label)
    if isinstance(label, datetime.date | np.datetime64):
        return float(years_of(str(label)[:19]))
    return float(label) if isinstance(label, numbers.Real | np.bool_) and label == label else None


def _numbers(values: NotebookValue) -> Array:
    column = values.to_numpy(dtype=object, na_value=np.nan) if hasattr(values, "iloc") else np.asarray(values)
    if column.ndim != 1 or column.dtype.kind in "UMm" or any(isinstance(each, str) for each in column[:100]):
        raise ValueError("not a column of numbers")
    return column.astype(float)


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise Unreadable(fault)
