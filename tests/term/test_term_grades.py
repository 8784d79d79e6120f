import csv
import gc
import itertools
import random
import shutil
import weakref
from fractions import Fraction

import pytest
from building import PROJECT, mentions

from psetkit import workflows
from psetkit.course.folder import Course
from psetkit.course.settings import Settings, read_settings
from psetkit.records.term_totals import term_percent
from psetkit.workflows.giving_out.preview import GradePreview


def settings(weights, **term):
    return Settings(ASSIGNMENTS={name: {"weight": weight} for name, weight in weights.items()}, TERM=term)


def shares(**percent):
    return {name: Fraction(value, 100) for name, value in percent.items()}


def exported(term, *options):
    term.printed = term.do("export", *options)
    with open(term.root / "term-csv.csv") as file:
        term.rows = {row["student_id"]: row for row in csv.DictReader(file)}
    return {student: float(row["term_percent"]) if row["term_percent"] else None for student, row in term.rows.items()}


def test_the_best_drop_is_not_always_the_lowest_score():
    # Without a: (10 * 50 + 5 * 100) / 15 = 66.67. Without b: (1 * 40 + 5 * 100) / 6 = 90.
    rules = settings({"a": 1, "b": 10, "c": 5}, drop_lowest=1)
    assert term_percent(shares(a=40, b=50, c=100), rules) == (90, ["b"])


def test_extra_credit_bonus_and_the_cap():
    rules = {"drop_lowest": 1, "bonus": {"x": 4}}
    found = shares(a=110, b=90, c=20, x=50)
    weights = dict.fromkeys("abcx", 1)
    assert term_percent(found, settings(weights, **rules)) == (102, ["c"])  # (110 + 90) / 2 + 4 * 0.5
    assert term_percent(found, settings(weights, **rules, highest_percent=100)) == (100, ["c"])
    assert term_percent(shares(x=50), settings(weights, **rules)) == (None, [])


def test_no_other_choice_of_drops_is_better():
    draw = random.Random(7)
    for _ in range(400):
        weights = {name: draw.choice([1, 1, 2, 5, 20]) for name in "abcdef"[: draw.randint(1, 6)]}
        found = {name: Fraction(draw.randint(0, 11), 10) for name in weights}
        most, never = draw.randint(0, 7), [name for name in weights if draw.random() < 0.2]
        means = {
            kept: 100 * sum(weights[name] * found[name] for name in kept) / sum(map(weights.get, kept))
            for size in range(max(len(weights) - most, 1), len(weights) + 1)
            for kept in itertools.combinations(weights, size)
            if set(never) <= set(kept)
        }
        percent, dropped = term_percent(found, settings(weights, drop_lowest=most, never_drop=never))
        assert means[tuple(name for name in weights if name not in dropped)] == max(means.values())
        assert percent == pytest.approx(float(max(means.values())), abs=1e-4)


def test_the_shipped_course_weights_its_assignments_equally():
    assert [each.weight for each in read_settings(PROJECT / "course_config.py").assignments.values()] == [1] * 5


def test_an_excusal_does_not_use_up_a_drop(term):
    assert exported(term) == {"sone": 50, "stwo": 50, "sgone": 30}
    term.add_settings("TERM = {'drop_lowest': 1}")
    term.do("extend", "b", "stwo", "--excuse")
    assert exported(term) == {"sone": 75, "stwo": 90, "sgone": 45}
    assert [term.rows["stwo"][column] for column in ("b (out of 10)", "dropped")] == ["excused", "a"]
    assert mentions(term.printed, "stwo", "Term total", 50, 90)


def test_what_is_not_due_is_left_out_and_what_is_unfinished_is_refused(term):
    term.submit("sone", "{}", "../c/c.ipynb")
    assert mentions(term.do("export", succeeds=False).partition("\nc:\n")[2], "stale", "sone")
    assert not list(term.root.glob("*.csv"))
    assert exported(term, "--partial") == {"sone": None, "stwo": 50, "sgone": 30}
    term.edit_settings("2020-03-13", "2999-03-13")
    assert exported(term) == {"sone": 75, "stwo": 30, "sgone": 45}
    assert mentions(term.printed, "Left out c", "2999-03-13")
    term.do("extend", "b", "stwo", "--until", "2099-01-01")
    assert exported(term)["stwo"] is None
    assert mentions(term.printed, "extension", "not run out")


def test_an_assignment_that_was_never_collected_is_not_a_zero_for_all(term):
    term.assignment = "d"
    term.write_master([])
    assert exported(term)["sone"] == 50
    term.add_settings("ASSIGNMENTS['d'] = {'due': '2020-04-01', 'points': 10}")
    assert "nobody has submitted it" in term.do("export", succeeds=False)
    assert set(exported(term, "--partial").values()) == {None}
    term.add_settings("ASSIGNMENTS['d'] = {'due': '2020-04-01', 'weight': 0}")
    assert exported(term)["sone"] == 50


def test_students_who_left_are_set_apart_until_they_return(term):
    term.roster("Student,ID,SIS Login ID,Section,Term paper (7)\nStudent One,11,sone,A,\nStudent Two,12,stwo,A,")
    assert None not in exported(term).values()
    term.do("roster", "--left", "sgone")
    term.submit("sgone", "{}", "../c/c.ipynb")
    assert list(exported(term).items()) == [("sone", 50), ("stwo", 50), ("sgone", None)]
    assert [term.rows["sgone"][column] for column in ("status", "a (out of 10)")] == ["left the class", "9.0"]
    term.do("export", "--to", "canvas", "--out-of", "20")
    assert [(row[0], row[-1]) for row in term.table("term-canvas.csv")] == [
        ("Student", "Term total"),
        ("Points Possible", "20"),
        ("Student One", "10"),
        ("Student Two", "10"),
    ]
    term.roster("id\nsone\nstwo\nsgone")
    assert mentions(term.do("export", succeeds=False), "ungraded", "sgone")


def test_a_zero_is_not_given_while_work_lies_under_an_unlisted_id(term):
    term.assignment = "b"
    term.submit("nickname", term.work())
    term.grade()
    assert mentions(term.do("export", succeeds=False).replace("\n", " "), "sgone", "stwo", "may be", "nickname")
    assert exported(term, "--partial") == {"sone": 50, "stwo": None, "sgone": None, "nickname": 30}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("TERM = {'drop_lowets': 1}", "Did you mean drop_lowest?"),
        ("TERM = {'never_drop': ['z']}", 'TERM["never_drop"] lists z, which is not in ASSIGNMENTS'),
        ("ASSIGNMENTS['a']['weight'] = 0.5", 'ASSIGNMENTS["b"] has no weight'),
        ("ASSIGNMENTS['a']['weight'] = -1", 'ASSIGNMENTS["a"]["weight"]'),
    ],
)
def test_a_mistaken_rule_is_named(term, text, message):
    term.add_settings(text)
    assert message in term.do("export", succeeds=False)


def test_what_staff_entered_in_the_lms_is_not_lost_in_a_total(term):
    header = "Student,ID,SIS Login ID,Section,b (6),Term total (7)\nPoints Possible,,,,10,100\n"
    term.roster(f"{header}Student One,11,sone,A,6.00,95\nStudent Two,12,stwo,A,EX,\nStudent Gone,13,sgone,A,,")
    for options in ([], ["--to", "canvas"]):
        assert "b, stwo: Canvas has EX, not 0" in term.do("export", *options, succeeds=False)
    assert "sone (95, not 50)" in term.do("export", "--to", "canvas", "--partial")
    assert [(row[2], row[-1]) for row in term.table("term-canvas.csv")[1:]] == [("sgone", "30")]
    assert exported(term, "--overwrite")["stwo"] == 50
    term.do("extend", "b", "stwo", "--excuse")
    assert exported(term)["stwo"] == 75


def test_only_one_assignments_results_are_held_at_a_time(term):
    shown, held = [], []

    class Watching(GradePreview):
        def show(self, grades):
            gc.collect()
            held.append(sum(result() is not None for result in shown))
            shown.append(weakref.ref(grades.grades["sone"].result))

    workflows.export_term(term.course, preview=Watching())
    assert held == [0, 0, 0]


def test_the_term_records_each_grade_as_its_own_assignments_export_does(term, tmp_path):
    def recorded(course):
        return [workflows.status(course, name).circumstances.given_out for name in "abc"]

    alone = Course.open(shutil.copytree(term.root, tmp_path / "alone"))
    for name in "abc":
        workflows.export(alone, name)
    workflows.export_term(term.course)
    assert recorded(term.course) == recorded(alone)
    assert sum(recorded(term.course)[0]["sone"].points.values()) == 9
