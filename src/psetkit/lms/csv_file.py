"""Write CSV files that are safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence

Cell = str | float | None


def csv_bytes(rows: Iterable[Sequence[Cell]], *, quote_all: bool = False) -> bytes:
    """The rows as a CSV file in UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL)
    writer.writerows([_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return text.getvalue().encode()


def _inert(text: str) -> str:
    """Text that a spreadsheet won't take for a formula. Moodle's lone dash is not one."""
    return f"'{text}" if text != "-" and text.lstrip().startswith(("=", "+", "-", "@")) else text
