"""The plain data that describes a figure, whichever library drew it. This runs beside student code."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

MOST_POINTS = 2000
MOST_SERIES = 40
MOST_PANELS = 24
MOST_MARKS = 12
"""More lines or markers than this in one artist are data, and point at nothing in particular."""
MOST_LABELS = 40
LONGEST_LABEL = 200


@dataclass
class Drawn:
    """A series as a reader finds it, in the coordinates of its axes."""

    kind: str
    x: Any
    y: Any
    width: Any = 0.0
    labels: list[str] = field(default_factory=list)


def unread_panel(what: str) -> dict[str, Any]:
    return {"xlim": [0, 1], "ylim": [0, 1], "series": [], "marks": [], "unread": [what]}


def short_texts(texts: Any) -> list[str]:
    return [str(text)[:LONGEST_LABEL] for text in dict.fromkeys(texts) if str(text).strip()][:MOST_LABELS]


def number_in(label: str) -> float | None:
    text = re.sub(r"^(\d{4})-\d\d-\d\d.*", r"\1", label.strip(" $").replace("−", "-").replace(",", ""))
    return float(text) if re.fullmatch(r"-?\d+\.?\d*(e[-+]?\d\d?)?", text) else None


def floats(values: Any) -> Any:
    return np.ma.filled(np.ma.asarray(values, dtype=float), np.nan)


def plain_series(scale: Callable[[Any], Any], drawn: Drawn) -> dict[str, Any]:
    """A series in order of x, thinned if it is long. `scale` turns positions into what the x axis says."""
    kind, x, y, width = drawn.kind, drawn.x, drawn.y, drawn.width
    x, width = scale(x), np.abs(scale(x + width / 2) - scale(x - width / 2))
    order = np.argsort(x, kind="stable")[: np.count_nonzero(~np.isnan(x))]
    order = order[np.isfinite(x[order])]
    kept = order[_thinned(y[order])]
    series: dict[str, Any] = {"kind": kind, "x": rounded(x[kept]), "y": rounded(y[kept]), "count": len(order)}
    series["labels"] = short_texts(drawn.labels)
    return series | ({"width": rounded(width[kept])} if kind == "bars" else {})


def _thinned(y: Any) -> Any:
    """Which points to keep: the extremes of each stretch, and more wherever the series moves fast."""
    if len(y) <= MOST_POINTS:
        return np.arange(len(y))
    known = np.isfinite(y)
    level = np.where(known, y, 0.0) / (np.abs(y[known]).max() or 1.0)
    length = -(-len(y) // (MOST_POINTS // 4))
    stretches = np.pad(level, (0, -len(y) % length), mode="edge").reshape(-1, length)
    starts = np.arange(len(stretches)) * length
    travel = np.cumsum(np.abs(np.diff(level, prepend=level[0])))
    steep = np.searchsorted(travel, np.linspace(0, travel[-1], MOST_POINTS // 2 - 102))
    gaps = np.flatnonzero(np.diff(known))[:50]
    kept = (
        starts + stretches.argmin(1),
        starts + stretches.argmax(1),
        steep,
        gaps,
        gaps + 1,
        [0, len(y) - 1],
    )
    return np.unique(np.concatenate(kept).clip(max=len(y) - 1))


def rounded(values: Any) -> list[float | None]:
    """Seven significant digits or a little more, with None for a gap."""
    with np.errstate(all="ignore"):
        unit = 10.0 ** (6 - np.floor(np.log10(np.abs(values))))
        rounded = np.round(values * unit) / unit
    rounded = np.where(np.isfinite(rounded), rounded, values)
    return list(np.where(np.isfinite(rounded), rounded, np.array(None)).tolist())
