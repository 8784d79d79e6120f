"""Tables in .xlsx and .ods files give what the same tables give as CSV."""

from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import openpyxl
import pytest
from odf import opendocument, table, text

from psetkit.errors import PsetkitError
from psetkit.lms.sheets import read_sheet
from psetkit.lms.team_lists import listed_teams
from psetkit.lms.times import has_times, listed_times

CLASS = [["id", "name"], [202700000001, "Studént One"], ["007", "Student Two"]]
TIMES = [["id", "submitted"], [1, datetime(2027, 2, 3, 23, 59)], [2, datetime(2027, 2, 4)]]


def xlsx(folder, change=lambda workbook: None, **sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(workbook)
    workbook.save(folder / "list.xlsx")
    return folder / "list.xlsx"


def ods(folder, **sheets):
    """A pair is a value and how many rows it is merged over, and None is a cell that such a one covers."""

    def cell(value):
        if value is None:
            return table.CoveredTableCell()
        if isinstance(value, tuple):
            (made := cell(value[0])).setAttribute("numberrowsspanned", value[1])
            return made
        if isinstance(value, date):
            return table.TableCell(valuetype="date", datevalue=value.isoformat())
        if isinstance(value, int):
            return table.TableCell(valuetype="float", value=value)
        made = table.TableCell(valuetype="string")
        made.addElement(text.P(text=value))
        return made

    document = opendocument.OpenDocumentSpreadsheet()
    for name, rows in sheets.items():
        document.spreadsheet.addElement(sheet := table.Table(name=name))
        for row in rows:
            sheet.addElement(line := table.TableRow())
            for value in row:
                line.addElement(cell(value))
    document.save(folder / "list.ods")
    return folder / "list.ods"


def times_in(path):
    return [moment for _, moment in listed_times(read_sheet(path, fits=has_times), "f", ZoneInfo("UTC"), None)]


@pytest.mark.parametrize("save", [xlsx, ods])
def test_numbers_dates_titles_and_several_sheets(tmp_path, save):
    path = save(tmp_path, Notes=[["Ask the registrar"]], Class=[["Spring 2027"], [""], *CLASS], Times=TIMES)
    people = [(line, str(person)) for line, _, person in read_sheet(path, "Class").people()]
    assert people == [(4, "Studént One (202700000001)"), (5, "Student Two (007)")]
    assert times_in(path) == [datetime(2027, 2, 3, 23, 59, tzinfo=UTC), datetime(2027, 2, 4, tzinfo=UTC)]
    with pytest.raises(PsetkitError, match=r"sheets.*Class, Times"):
        read_sheet(path)
    with pytest.raises(PsetkitError, match="has no sheet Clas"):
        read_sheet(path, "Clas")


def test_a_date_needs_its_time_of_day(tmp_path):
    rows = [["id", "date", "time"], [1, date(2027, 2, 3), time(23, 59)]]
    assert times_in(xlsx(tmp_path, Times=rows)) == [datetime(2027, 2, 3, 23, 59, tzinfo=UTC)]
    with pytest.raises(PsetkitError, match=r"line 2.*2027-02-03.*no time"):
        times_in(xlsx(tmp_path, Times=[row[:2] for row in rows]))


def test_dates_that_have_lost_their_format(tmp_path):
    path = xlsx(tmp_path, Times=[TIMES[0], [1, 46422 - 1 / 1440], [2, 46422]])
    assert times_in(path) == [row[1].replace(tzinfo=UTC) for row in TIMES[1:]]


def test_a_merged_cell_holds_for_each_row_and_a_hidden_sheet_is_passed_over(tmp_path):
    def change(workbook):
        workbook["Teams"].merge_cells("A2:A3")
        workbook["Old"].sheet_state = "hidden"

    path = xlsx(tmp_path, change, Old=CLASS, Teams=[["Team", "id"], [1, "a"], [None, "b"], [None, "c"]])
    assert [(str(person), team) for _, person, team in listed_teams(read_sheet(path), "f")] == [
        ("(a)", "1"),
        ("(b)", "1"),
    ]


def test_a_merged_cell_in_an_ods_file(tmp_path):
    rows = [["Teams"], ["id", "Team"], ["a", ("A", 2)], ["b", None], ["c", ""], ["d", "B"], ["e", "B"]]
    sheet = read_sheet(ods(tmp_path, Notes=[["Ask", ("me", 9)]], Teams=rows))
    assert [team for *_, team in listed_teams(sheet, "f")] == ["A", "A", "B", "B"]


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [("A2", 1234567890123456789, "rounded an id"), ("Z100000", "x", "the limit"), ("XFD1048576", "x", "the limit")],
)
def test_what_a_workbook_cannot_give(tmp_path, place, value, message):
    with pytest.raises(PsetkitError, match=message):
        read_sheet(xlsx(tmp_path, lambda workbook: workbook["Class"].__setitem__(place, value), Class=CLASS))


def test_a_workbook_that_unpacks_to_too_much(tmp_path, monkeypatch):
    monkeypatch.setattr("psetkit.lms.workbooks.LARGEST_UNPACKED_MB", 0)
    with pytest.raises(PsetkitError, match="the limit"):
        read_sheet(ods(tmp_path, Class=CLASS))


def test_each_command_takes_a_workbook(desk, tmp_path):
    export = [["Student", "ID", "SIS Login ID", "Section", "ps (7)"], ["One, Student", 11, "sone", 1, None]]
    times = [["username", "time", "team"], ["sone", datetime(2027, 2, 3, 9), "A"]]
    path = xlsx(tmp_path, Export=export, Times=times)
    assert "Sections: 1 (1)" in desk.do("roster", path)
    assert "A: sone" in desk.do("teams", path)
    desk.collect({"onestudent_11_5_ps.ipynb": desk.work()}, "--times", path, "--sheet", "Times")
    assert desk.placed("sone")["timestamp.txt"] == b"2027-02-03 17:00:00 UTC"
    desk.do("extend", "ps", "sone", "--excuse")
    assert desk.export("canvas", "--template", path)[-1] == ["One, Student", "11", "sone", "1", "EX"]
