from datetime import UTC, datetime

import pytest
from building import Scratch, answer, plain_test, write

from psetkit.course.folder import Course
from psetkit.course.settings import LatePolicy
from psetkit.course.submissions import Refused, submitted_at
from psetkit.errors import PsetkitError
from psetkit.notebooks.loading import load_assignment
from psetkit.workflows.term.dates import moved_settings

AGAIN = {"opens": "2027-02-26", "due": "2027-03-05", "regain_percent": 50}


def dated(**more):
    return f"ASSIGNMENTS = { ({'a': {'due': '2027-02-19 23:59'} | more}) }\n"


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
        ("LATE_POLICY = {'slip_days': 3}", "lateness costs nothing"),
        ("LATE_POLICY = {'slip_days': 1.5, 'percent_per_day': 5}", 'LATE_POLICY["slip_days"]'),
        ("LATE_POLICY = {'percent_per_day': 10, 'percent_per_hour': 1}", "not both"),
        ("LATE_POLICY = {'attempt': 'highest'}", "'latest' or 'best'"),
        (dated(late_policy={"slip_days": 1}), '["slip_days"] is not a setting. Did you mean most_slip_days?'),
        (dated(sections={"A": "soon"}), """["sections"]["A"]: 'soon' is not a date"""),
        (dated(sections={"Lab A": "2027-02-20", "lab  a": "2027-02-21"}), "Keep one"),
        (dated(due=None, sections={"A": "2027-02-20"}), 'needs a "due" date'),
        (dated(resubmission=AGAIN | {"open": 1}), '["open"] is not a setting. Did you mean opens?'),
        (dated(resubmission=AGAIN | {"regain_percent": 0.5}), "write 50 for half"),
        (dated(resubmission=AGAIN | {"opens": "2027-03-09"}), "due before it opens"),
        (dated(resubmission=AGAIN | {"opens": "2027-02-01"}), "after the assignment is due"),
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
        ("2027-02-19 23:59", datetime(2027, 2, 20, 5, 59, 59)),
        ("2027-02-19 23:59:00", datetime(2027, 2, 20, 5, 59)),
        ("2027-02-19 16:59-05:00", datetime(2027, 2, 19, 21, 59, 59)),
        ("2027-02-19 17:00", datetime(2027, 2, 19, 23)),
        ("2027-07-19 23:59", datetime(2027, 7, 20, 4, 59, 59)),
        ("2027-02-19", datetime(2027, 2, 20, 5, 59, 59)),
        ("2027-02-19T12:00+01:00", datetime(2027, 2, 19, 11)),
    ],
)
def test_due_dates_are_in_the_courses_zone(tmp_path, due, expected):
    course = opened(tmp_path, f"COURSE = {{'time_zone': 'America/Chicago'}}\nASSIGNMENTS = {{'a': {{'due': {due!r}}}}}")
    assert course.settings.due("a") == expected.replace(tzinfo=UTC)


def test_an_assignment_changes_just_what_it_names_of_the_late_policy(tmp_path):
    whole = "LATE_POLICY = {'grace_minutes': 15, 'percent_per_day': 10, 'zero_after_days': 5}"
    settings = opened(tmp_path, dated(late_policy={"percent_per_hour": 2, "zero_after_days": None}) + whole).settings
    assert settings.late_policy_of("a") == LatePolicy(grace_minutes=15, percent_per_hour=2)


def test_students_are_told_each_sections_date(tmp_path):
    settings = opened(tmp_path, dated(sections={"A": "2027-02-19 23:59", "B": "2027-02-22 09:00"})).settings
    assert settings.due_in_words("a") == "Friday 19 February 2027, 23:59 UTC (B: Monday 22 February 2027, 09:00 UTC)"


def test_a_new_term_moves_the_dates_of_sections_and_resubmissions(tmp_path):
    course = opened(tmp_path, dated(sections={"due": "2027-02-20", "2027-01-01": "2027-02-21"}, resubmission=AGAIN))
    assert moved_settings(course, 1).decode() == dated(
        due="2027-02-26 23:59",
        sections={"due": "2027-02-27", "2027-01-01": "2027-02-28"},
        resubmission=AGAIN | {"opens": "2027-03-05", "due": "2027-03-12"},
    )
    course = opened(tmp_path, "b = '2027-02-20'\nASSIGNMENTS = {'a': {'due': '2027-02-19', 'sections': {'B': b}}}")
    with pytest.raises(PsetkitError, match=r'\["sections"\]\["B"\] is computed'):
        moved_settings(course, 1)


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
