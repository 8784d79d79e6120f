"""Read a spreadsheet's sheets as rows of text, as they would be in a CSV file."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from xml.etree import ElementTree

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from psetkit.errors import PsetkitError

LARGEST_UNPACKED_MB = 200
MOST_CELLS = 2_000_000
"""Enough for 3,000 students with 600 columns each."""
EXACT_DIGITS = 15
"""A spreadsheet rounds a number that has more."""

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_Value = int | float | str | bool | time | date | datetime | timedelta
_Range = tuple[tuple[int, int], tuple[int, int]]


def workbook_rows(file_name: str, content: bytes) -> dict[str, list[list[str]]]:
    """The rows of each sheet that is not hidden, by the sheet's name."""
    too_large = PsetkitError(
        f"{file_name} has over {MOST_CELLS:,} cells or {LARGEST_UNPACKED_MB} MB unpacked, which is the limit. "
        "Copy the list alone into a new workbook, or save it as CSV."
    )
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(content)) as parts:
        if sum(part.file_size for part in parts.infolist()) > LARGEST_UNPACKED_MB * 2**20:
            raise too_large
    sheets, cells = {}, 0
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            for each in workbook.sheets_metadata:
                if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible:
                    sheet, merged = _with_merged_cells(workbook, each.name, content)
                    last_row, last_column = sheet.end or (0, 0)
                    if (cells := cells + (last_row + 1) * (last_column + 1)) > MOST_CELLS:
                        raise too_large
                    sheets[each.name] = _rows(sheet, merged)
    except PasswordError:
        raise PsetkitError(f"{file_name} is locked with a password. Save a copy without one.") from None
    except (CalamineError, ElementTree.ParseError, ValueError) as error:
        if "limit exceeded" in str(error):
            raise too_large from None
        raise PsetkitError(
            f"{file_name} is not a workbook that can be read, or is damaged or locked. Save it as .xlsx, .ods or CSV."
        ) from None
    return sheets


def _with_merged_cells(workbook: CalamineWorkbook, name: str, content: bytes) -> tuple[CalamineSheet, list[_Range]]:
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return workbook.get_sheet_by_name(name, load_merged_cells=False), list(_merged_in_ods(content, name))
    return sheet, sheet.merged_cell_ranges


def _merged_in_ods(content: bytes, name: str) -> Iterator[_Range]:
    """The cells of an .ods sheet that are merged downwards, which the library does not report."""
    sheet, row, column = "", 0, 0
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(io.BytesIO(content)).open("content.xml") as part:
        for event, element in ElementTree.iterparse(part, ("start", "end")):
            tag = element.tag.removeprefix(_ODS)
            if event == "start":
                if tag == "table":
                    sheet, row = element.get(f"{_ODS}name", ""), 0
            elif tag == "table-row":
                row, column = row + int(element.get(f"{_ODS}number-rows-repeated", 1)), 0
                element.clear()
            elif tag in ("table-cell", "covered-table-cell"):
                if sheet == name and (height := int(element.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                    yield (row, column), (row + height - 1, column)
                column += int(element.get(f"{_ODS}number-columns-repeated", 1))


def _rows(sheet: CalamineSheet, merged: list[_Range]) -> list[list[str]]:
    """A sheet's rows as text, with the value of cells that are merged downwards in each of them."""
    rows = sheet.to_python(skip_empty_area=False)
    # A team's name is often merged down over its members' rows.
    for (top, column), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    timed = {column for row in rows for column, value in enumerate(row) if isinstance(value, datetime)}
    return [[_text(value, among_times=column in timed) for column, value in enumerate(row)] for row in rows]


def _text(value: _Value, *, among_times: bool) -> str:
    """A cell as a CSV file would have it. `among_times` says that its column holds times."""
    if isinstance(value, datetime):
        # Times are stored as fractions of a day, so 23:59 may come back as 23:58:59.999.
        return f"{value + timedelta(seconds=0.5):%Y-%m-%d %H:%M:%S}"
    if isinstance(value, date) and among_times:
        return f"{value} 00:00:00"  # Midnight and a bare date are stored alike.
    if isinstance(value, float | int) and not isinstance(value, bool):
        return f"{value:.{EXACT_DIGITS}G}"
    return str(value)
