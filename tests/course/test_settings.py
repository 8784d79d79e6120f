from datetime import UTC, datetime

import pytest
from building import Scratch, answer, plain_test, write

from psetkit.course.folder import Course
from psetkit.course.submissions import Refused, submitted_at
from psetkit.errors import PsetkitError
from psetkit.notebooks.loading import load_assignment


def opened(tmp_path, settings):
    write(tmp_path / "course_config.py", settings)
    return Course.open(tmp_path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("LIMTS = {}", "LIMTS is not a setting. Did you mean LIMITS?"),
        ("limits = {}", "limits is not a setting. Did you mean LIMITS?"),
        ("limts = {'cell_seconds': 5}", "limts is not a setting. Did you mean LIMITS?"),
        ("LIMITS = {'cell_second': 5}", 'LIMITS["cell_second"] is not a setting. Did you mean cell_seconds?'),
        ("LIMITS = {'cell_seconds': -5}", 'LIMITS["cell_seconds"]: Input should be greater than 0'),
        ("ASSIGNMENTS = {'a': {'deu': ''}}", 'ASSIGNMENTS["a"]["deu"] is not a setting. Did you mean due?'),
        ("ASSIGNMENTS = {'a': {'due': '2/3/2027'}}", """ASSIGNMENTS["a"]["due"]: '2/3/2027' is not a date"""),
        ("ASSIGNMENTS = {'a': {'due': 2027-2-3}}", 'ASSIGNMENTS["a"]["due"]'),
        ("ASSIGNMENTS = {'a': {'data': ['x.csv']}}", "x.csv, which has no hash in DATA"),
        ("ASSIGNMENTS = {'a': {}, 'a': {}}", "line 1: 'a' is set twice"),
        ("COURSE = {'time_zone': 'Pacific'}", """COURSE["time_zone"]: 'Pacific' is not a time zone"""),
        ("DATA = {'x.csv': 'abc'}", 'DATA["x.csv"]'),
        ("\nCOURSE = {'id': bayes}", "line 2: NameError"),
        ("\n\nCOURSE = {", "line 3: SyntaxError"),
    ],
)
def test_a_mistake_names_the_setting(tmp_path, settings, message):
    with pytest.raises(PsetkitError) as raised:
        opened(tmp_path, settings)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("due", "expected"),
    [
        ("2027-02-19 23:59", datetime(2027, 2, 20, 5, 59)),
        ("2027-07-19 23:59", datetime(2027, 7, 20, 4, 59)),
        ("2027-02-19", datetime(2027, 2, 20, 5, 59, 59)),
        ("2027-02-19T12:00+01:00", datetime(2027, 2, 19, 11)),
    ],
)
def test_due_dates_are_in_the_courses_zone(tmp_path, due, expected):
    course = opened(tmp_path, f"COURSE = {{'time_zone': 'America/Chicago'}}\nASSIGNMENTS = {{'a': {{'due': {due!r}}}}}")
    assert course.settings.due("a") == expected.replace(tzinfo=UTC)


def test_a_typo_stops_stock_nbgrader_too(tmp_path):
    course = Scratch(tmp_path, [answer("a", "x = 1")], settings="LIMTS = {}")
    assert "LIMTS is not a setting" in course.command("nbgrader", "generate_assignment", "ps", succeeds=False)
    assert not (tmp_path / "release").exists()


def test_a_misspelt_nbgrader_option_is_refused(tmp_path):
    cells = [answer("a", "x = 1"), plain_test("t", 1, "assert x")]
    Scratch(tmp_path, cells, plain=True, settings="c.ClearHiddenTests.begin_test_delimiter = 'SECRET'")
    with pytest.raises(PsetkitError, match="Did you mean begin_test_delimeter"):
        load_assignment(Course.open(tmp_path), "ps")


def test_a_folder_that_is_no_course_says_so(tmp_path):
    assert "is not a course folder" in Scratch(tmp_path).run("grade", "ps", succeeds=False)


@pytest.mark.parametrize(
    "text",
    [
        "2026-01-02 15:00:00",
        "2026-01-02 15:00:00.000000 UTC\n",
        "2026-01-02 10:00:00 -0500",
        "2026-01-02T15:00Z",
        "2026-01-02 07:00:00.0 America/Los_Angeles",
        "2026-01-02 07:00:00 PST",
    ],
)
def test_timestamps(tmp_path, text):
    write(tmp_path / "timestamp.txt", text)
    assert submitted_at(tmp_path) == datetime(2026, 1, 2, 15, tzinfo=UTC)


@pytest.mark.parametrize("text", ["soon", "01/02/2026 10:00", "10:00"])
def test_an_unclear_timestamp_is_refused(tmp_path, text):
    write(tmp_path / "timestamp.txt", text)
    with pytest.raises(Refused, match="not a time like"):
        submitted_at(tmp_path)
