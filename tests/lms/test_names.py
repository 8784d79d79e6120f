"""The names in downloads, read without a course. test_downloads.py cites the source of each shape."""

import io
import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from psetkit.lms.canvas_names import read_canvas_name
from psetkit.lms.downloads import lms_attempts
from psetkit.lms.people import Person
from psetkit.lms.times import read_time
from psetkit.lms.unpacking import PackedFile

ZONE = ZoneInfo("America/Toronto")


class Users:
    def __init__(self, *ids):
        self.ids = ids

    def is_username(self, text):
        return text in self.ids

    def canvas_fit(self, sender):
        return int(sender.ids.get("canvas") in self.ids)


def attempts(*names):
    return lms_attempts([PackedFile(tuple(name.split("/")), 0, io.BytesIO) for name in names], ZONE, Users())[0]


def times(*written):
    found = attempts(*(f"11-7 - Student One - {when}/ps.ipynb" for when in written))
    return [each.submitted_at and f"{each.submitted_at.astimezone(ZONE):%Y-%m-%d %H:%M}" for each in found]


@pytest.mark.parametrize(
    ("name", "sender", "is_late"),
    [
        ("12_11_501_ps.ipynb", Person("12", {"canvas": "11"}), False),
        ("12_LATE_11_501_ps.ipynb", Person("12", {"canvas": "11"}), True),
        ("hw_group1_late_11_501_ps.ipynb", Person("hw_group1", {"canvas": "11"}), True),
        ("_11_501_ps.ipynb", Person("", {"canvas": "11"}), False),
        ("anon_aB3xZ_501_ps.ipynb", Person("", {"anonymous": "aB3xZ"}), False),
        ("LATE_anon_48213_501_ps.ipynb", Person("", {"anonymous": "48213"}), True),
    ],
)
def test_canvas_names_with_no_class_list(name, sender, is_late):
    (attempt,) = attempts(name)
    assert (attempt.submitters, attempt.marked_late, attempt.serial) == ([sender], is_late, 501)
    assert attempt.prefix + attempt.files[0].name == name


def test_any_groups_name_and_any_files_are_told_apart_by_the_users_id():
    rng = random.Random(0)
    for _ in range(300):
        group = "_".join(rng.choices(["hw", "team", "7", "12", "équipe", "g1"], k=rng.randint(1, 3)))
        file = "_".join([*rng.choices(["3", "2027", "Copy of", "LATE"], k=rng.randint(0, 3)), "ps.ipynb"])
        late = rng.choice(["", "LATE_"])
        read = read_canvas_name(f"{group}_{late}11_501_{file}", Users("11").canvas_fit)
        assert read.sender == Person(group, {"canvas": "11"})
        assert (read.is_late, read.serial, read.file) == (bool(late), 501, file)


def test_a_canvas_name_that_fits_two_users_is_neithers():
    assert read_canvas_name("group_12_11_501_ps.ipynb", Users("11", "12").canvas_fit).sender.ids == {}


@pytest.mark.parametrize(
    "names", [["ps_2027_11_19T22_35_00_123456.zip"], ["sone_ps_3_1_final.ipynb", "stwo_ps_3_1_final.ipynb"]]
)
def test_other_names_with_numbers_are_not_canvass(names):
    assert attempts(*names) == []


@pytest.mark.parametrize(
    "when",
    [
        "28 févr. 2027 2235",
        "28 février 2027 22 h 35",
        "28 de febrero de 2027 1035 p. m.",
        "28. Februar 2027 2235 (2)",
        "28 de fev. de 2027 2235",
        "28 Şub 2027 2235",
        "2027年2月28日 下午1035",
        "2027년 2월 28일 오후 1035",
        "28-02-2027 2235",
        "2027-02-28 22_35",
    ],
)
def test_dates_in_other_languages(when):
    """Model-written from each language's conventions. No sample from Brightspace in another language was found."""
    assert times(when) == ["2027-02-28 22:35"]


@pytest.mark.parametrize(
    "when",
    [
        "2 listopada 2027 905",
        "28 xyz 2027 905",
        "30 févr. 2027 905",
        "1 mars 2027 975",
        "02-03-2027 905",
        "27-02-19 905",
    ],
)
def test_a_date_is_never_guessed(when):
    assert times(when) == [None]


def test_one_date_shows_the_order_of_day_and_month_for_the_others():
    assert times("02-03-2027 905", "28-02-2027 905") == ["2027-03-02 09:05", "2027-02-28 09:05"]
    assert times("1 mars 2027 005", "mar 1, 2027 1205 a. m.") == ["2027-03-01 00:05"] * 2


def test_the_times_of_a_translated_worksheet():
    assert read_time("martes, 2 de marzo de 2027, 22:35", ZONE) == datetime(2027, 3, 2, 22, 35, tzinfo=ZONE)
    for text in ("mars 2027, 22:35", "2 mars, 22:35", "hier 22:35", "2 mars 2027", "Freitag, 02/03/2027 22:35"):
        with pytest.raises(ValueError, match="2027-02-19 22:35"):
            read_time(text, ZONE)
