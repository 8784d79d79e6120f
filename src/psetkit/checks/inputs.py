"""Write a hidden input as Python source, so that each call gets a fresh copy, made by the sandbox's own libraries."""

import datetime
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from .base import CheckError
from .reading import Array, NotebookValue

if TYPE_CHECKING:
    import pandas as pd

MOST_CELLS = 50_000
INFERRED_DTYPES = ("int64", "float64", "bool")


def source_of(value: object) -> str:
    """An expression for a copy of the value. It may use `np` and `pd`."""
    if type(value).__module__.partition(".")[0] == "pandas":
        return _pandas_source(value)
    if isinstance(value, np.ndarray | np.generic) and type(value).__module__.startswith("numpy"):
        return _numpy_source(value)
    if isinstance(value, list):
        return f"[{', '.join(map(source_of, value))}]"
    if isinstance(value, tuple):
        return f"({''.join(source_of(item) + ', ' for item in value)})"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{source_of(name)}: {source_of(item)}' for name, item in value.items())}}}"
    if isinstance(value, set | frozenset):
        members = f"{{{', '.join(sorted(map(source_of, value)))}}}" if value else "set()"
        return members if isinstance(value, set) else f"frozenset({members})"
    if isinstance(value, float) and not np.isfinite(value):
        return f"float('{value}')"
    if value is None or isinstance(value, str | bytes | int | float | complex | range):
        return repr(value)
    return _standard_source(value)


def _standard_source(value: object) -> str:
    """The source of a date, time, duration, decimal or fraction."""
    if isinstance(value, datetime.datetime):
        return f"{_timestamp_source(value)}.to_pydatetime()"
    if isinstance(value, datetime.date):
        return f"pd.Timestamp('{value}').date()"
    if isinstance(value, datetime.time) and not value.tzinfo:
        return f"pd.Timestamp('{value}').time()"
    if isinstance(value, datetime.timedelta):
        return f"pd.Timedelta(microseconds={value // datetime.timedelta(microseconds=1)}).to_pytimedelta()"
    if isinstance(value, Decimal | Fraction):
        return f"__import__({type(value).__module__!r}).{value!r}"
    raise _refusal(value)


def _refusal(value: object) -> CheckError:
    return CheckError(
        f"a hidden input cannot be a {type(value).__name__}: use numbers, text, dates, collections, arrays or "
        "tables, or make it inside the quoted expression of a check.value"
    )


def _numpy_source(value: Array | np.generic) -> str:
    is_time = value.dtype.kind in "Mm"
    if isinstance(value, np.generic) and is_time:
        return f"np.array({int(value.astype('int64'))}, dtype='{value.dtype}')[()]"
    if isinstance(value, np.generic):
        return source_of(value.item())
    if value.dtype.names:
        return f"np.array({source_of(value.tolist())}, dtype={value.dtype.descr})"
    if not value.size:
        return f"np.empty({value.shape}, dtype='{value.dtype}')"
    writable = value.astype({"M": "str", "m": "int64"}[value.dtype.kind]) if is_time else value
    items = source_of(writable.tolist())
    is_inferred = value.dtype.name in INFERRED_DTYPES or value.dtype.kind == "U"
    return f"np.array({items})" if is_inferred else f"np.array({items}, dtype='{value.dtype}')"


def _timestamp_source(moment: datetime.datetime) -> str:
    return f"pd.Timestamp({moment.isoformat(sep=' ')!r}){_to_zone(moment.tzinfo)}"


def _to_zone(zone: object) -> str:
    """The call that moves a timestamp into a named zone. Empty for any other."""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    return f".tz_convert({name!r})" if name else ""


def _pandas_source(value: NotebookValue) -> str:
    import pandas as pd  # Whoever made the value has imported it.

    if getattr(value, "size", 0) > MOST_CELLS:
        raise CheckError(f"a hidden input has at most {MOST_CELLS:,} values: use a part of it")
    if value is pd.NA or value is pd.NaT:
        return "pd.NA" if value is pd.NA else "pd.NaT"
    match value:
        case pd.DataFrame():
            return _table_source(value)
        case pd.Series():
            name = "" if value.name is None else f", name={source_of(value.name)}"
            return f"pd.Series({_cells_source(value)}{name}){_index_call(value.index)}"
        case pd.Index():
            return _index_source(value)
        case pd.Timestamp():
            return _timestamp_source(value)
        case pd.Timedelta():
            return f"pd.Timedelta('{value}')"
        case pd.Period():
            return f"pd.Period('{value.start_time}', freq={value.freqstr!r})"
        case pd.Interval():
            return f"pd.Interval({source_of(value.left)}, {source_of(value.right)}, {value.closed!r})"
        case pd.api.extensions.ExtensionArray():
            return f"pd.Series({_cells_source(pd.Series(value))}).array"
    raise _refusal(value)


def _table_source(table: "pd.DataFrame") -> str:
    has_plain_names = table.columns.is_unique and table.columns.names == [None]
    columns = [
        f"{source_of(label) if has_plain_names else place}: {_cells_source(column)}"
        for place, (label, column) in enumerate(table.items())
    ]
    if not columns:
        return f"pd.DataFrame(index={_index_source(table.index)})"
    names = "" if has_plain_names else f".set_axis({_index_source(table.columns)}, axis=1)"
    return f"pd.DataFrame({{{', '.join(columns)}}}){names}{_index_call(table.index)}"


def _index_call(index: "pd.Index") -> str:
    """The call that gives a Series or table this index. Empty for the default one."""
    is_default = index.names == [None] and index.dtype.kind == "i" and index.tolist() == list(range(len(index)))
    return "" if is_default else f".set_axis({_index_source(index)})"


def _index_source(index: "pd.Index") -> str:
    if index.nlevels > 1:
        levels = ", ".join(_cells_source(index.get_level_values(level)) for level in range(index.nlevels))
        return f"pd.MultiIndex.from_arrays([{levels}], names={source_of(list(index.names))})"
    name = "" if index.name is None else f", name={source_of(index.name)}"
    if index.dtype.kind == "M" and index.freqstr:
        return f"pd.DatetimeIndex({_cells_source(index)}, freq={index.freqstr!r}{name})"
    return f"pd.Index({_cells_source(index)}{name})"


def _cells_source(column: "pd.Series | pd.Index") -> str:
    """A column's values in its dtype. Text and the precision of times are left to the sandbox's version of pandas."""
    dtype, cells, missing = column.dtype, column.tolist(), column.isna().tolist()
    if dtype.name == "category":
        codes = column.array.codes.tolist()
        return f"pd.Categorical.from_codes({codes}, {_index_source(dtype.categories)}, ordered={dtype.ordered})"
    if dtype.kind in "Mm":
        texts = [None if gone else str(cell) for cell, gone in zip(cells, missing, strict=True)]
        if dtype.kind == "m":
            return f"pd.to_timedelta({texts})"
        if (zone := getattr(dtype, "tz", None)) is None:
            return f"pd.to_datetime({texts}, format='ISO8601')"
        return f"pd.to_datetime({texts}, format='ISO8601', utc=True){_to_zone(zone) or f'.tz_convert({str(zone)!r})'}"
    present = [cell for cell, gone in zip(cells, missing, strict=True) if not gone]
    is_text = dtype.name in ("object", "str") and all(isinstance(cell, str) for cell in present)
    if present and (is_text or dtype.name in INFERRED_DTYPES):
        return source_of(cells)
    return f"pd.Series({source_of(cells)}, dtype={'object' if dtype.name == 'str' else dtype.name!r})"
