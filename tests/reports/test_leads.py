"""Leads: what is listed and what is not, on simulated classes, and that only the report shows them."""

import random
import shutil
import string
import zipfile
from dataclasses import replace
from unittest.mock import Mock

import pytest
from browser import HOSTILE
from bs4 import BeautifulSoup
from building import PROJECT, Scratch, cell, notebook, read, text, write, written

from psetkit import Course, workflows
from psetkit.checks.comparison.evidence import summary
from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.notebooks.own_work import Kind, Supplied, own_answers
from psetkit.notebooks.phrases import Passage
from psetkit.notebooks.reading import SavedCell
from psetkit.records.leads import Work, WrongValue, find_leads
from psetkit.web.reports.lead_sides import marked_sides
from psetkit.workflows.leads import wrong_values

NOTHING = Supplied.of([])
PLACES = ("a", "b", "c", "d")


def word(rng):
    return "".join(rng.choices(string.ascii_lowercase, k=6))


def prose(seed, length=50):
    rng = random.Random(f"prose {seed}")
    return " ".join(word(rng) for _ in range(length))


def program(seed, names="xyzw"):
    rng = random.Random(f"code {seed}")
    return [
        f"{name} = np.{word(rng)}({names[at - 1]}, {rng.random():.3f}).{word(rng)}()" for at, name in enumerate(names)
    ]


def work(student, **answers):
    own = {place: [Passage(prose(student + place))] for place in PLACES}
    return Work((student,), own | answers)


def honest(count):
    return [work(f"s{number:02}") for number in range(count)]


def listed(works, supplied=NOTHING):
    return [[each.students[0] for each in lead.works] for lead in find_leads(works, supplied).ranked]


@pytest.mark.parametrize("size", [0, 1, 5, 12])
def test_a_class_in_which_nobody_copied_has_none(size):
    assert listed([*honest(size), Work(("blank",), {}), Work(("void",), {})]) == []


@pytest.mark.parametrize("others", [0, 3, 30])
def test_a_whole_copy_ranks_above_a_part(others):
    whole, part = work("one"), {"a": [Passage(prose("shared"))]}
    works = [*honest(others), work("p", **part), work("q", **part), whole, replace(whole, students=("two",))]
    random.Random(others).shuffle(works)
    assert listed(works) == [["one", "two"], ["p", "q"]]


def test_new_names_another_order_and_other_comments_do_not_hide_code():
    def coder(student, seed, names="xyzw", step=1):
        lines = {place: [f"# {prose(student, 5)}", *program(seed + place, names)[::step]] for place in PLACES}
        answers = {place: [Passage("\n".join(each), True)] for place, each in lines.items()}
        answers["d"].append(Passage(f"print({names[0]})", True))
        return Work((student,), answers)

    [lead] = find_leads([*(coder(each, each) for each in "klmn"), coder("copy", "k", "pqrs", -1)], NOTHING).ranked
    assert [each.students for each in lead.works] == [("copy",), ("k",)]
    assert [(each.kind, each.place) for each in lead.pairs[0].evidence] == [(Kind.CODE, place) for place in PLACES]


@pytest.mark.parametrize(("ring", "others", "places"), [(8, 0, "abcd"), (8, 4, "a"), (8, 40, "a"), (20, 40, "abcd")])
def test_a_ring_is_one_group(ring, others, places):
    shared = {place: [Passage(prose(place))] for place in places}
    [lead] = find_leads([*honest(others), *(work(f"r{at}", **shared) for at in range(ring))], NOTHING).ranked
    assert {each.students[0] for each in lead.works} == {f"r{at}" for at in range(ring)}
    assert len(lead.pairs) == ring - 1


def test_pairs_that_share_a_student_but_no_text_stay_apart():
    one, two = work("one"), work("two")
    both = work("both", a=one.answers["a"], b=one.answers["b"], c=two.answers["c"])
    assert listed([*honest(4), one, two, both]) == [["both", "one"], ["both", "two"]]


@pytest.mark.parametrize(("quoting", "others"), [(5, 0), (10, 2), (15, 25)])
def test_what_many_wrote_is_no_lead_and_hides_none(quoting, others):
    works = [*honest(others), *(work(f"q{at}", a=[Passage(prose("lecture"))]) for at in range(quoting))]
    assert listed(works) == []
    assert listed([*works, replace(works[-1], students=("z",))]) == [[works[-1].students[0], "z"]]


def test_one_who_wrote_only_what_many_wrote_is_no_lead():
    quoted = {"a": [Passage(prose("lecture"))]}
    assert listed([*honest(28), *(work(f"q{at}", **quoted) for at in range(11)), Work(("little",), quoted)]) == []


def test_a_class_that_is_mostly_alike_throughout_is_said_to_be():
    leads = find_leads([*honest(5), *(replace(work("one"), students=(f"c{at}",)) for at in range(15))], NOTHING)
    assert (leads.ranked, leads.crowd) == ([], 15)


def test_one_who_wrote_only_the_obvious_does_not_make_the_class_alike():
    obvious = {"e": [Passage("total = sum(counts)", True)]}
    works = [*(work(f"s{at}", **obvious) for at in range(15)), Work(("little",), obvious)]
    assert find_leads(works, NOTHING).crowd == 0


def test_what_any_release_supplied_is_left_out():
    old, new = (notebook([text(prose(each)), cell("markdown", "Here", "a", solution=True)]) for each in ("old", "new"))

    def leads(*releases):
        supplied = Supplied.of(releases)
        cells = [SavedCell("markdown", f"> {prose('old')}", grade_id="a"), SavedCell("code", prose(1), grade_id="test")]
        return listed([*honest(5), *(Work((each,), own_answers(cells, supplied)) for each in "xy")], supplied)

    assert (leads(new), leads(old, new)) == ([["x", "y"]], [])


def test_teammates_are_no_lead_but_a_third_is():
    one = replace(work("one"), teammates=frozenset({"two"}))
    works = [*honest(5), one, replace(one, students=("two",), teammates=frozenset({"one"}))]
    assert listed(works) == []
    [lead] = find_leads([*works, replace(work("one"), students=("third",))], NOTHING).ranked
    assert [("third",) in (pair.one.students, pair.other.students) for pair in lead.pairs] == [True, True]


@pytest.mark.parametrize(("values", "sharing", "is_lead"), [(3, 2, True), (1, 2, False), (3, 15, False)])
def test_several_rare_wrong_values_are_a_lead(values, sharing, is_lead):
    works, wrong = honest(30), {f"q{at}": WrongValue(f"0.12{at}", "") for at in range(values)}
    works[:sharing] = [replace(each, wrong_values=wrong) for each in works[:sharing]]
    assert listed(works) == [["s00", "s01"]] * is_lead


def test_earlier_work_is_compared_with_this_terms_alone_and_a_repeater_comes_last():
    earlier = [replace(work(each), archive="old.zip") for each in ("s00", "gone", "past")]
    earlier.append(replace(earlier[-1], students=("past-copy",)))
    taker = work("taker", a=earlier[1].answers["a"])
    first, second = find_leads([*honest(5), taker, *earlier], NOTHING).ranked
    assert ([each.students for each in first.works], first.is_repeat) == ([("taker",), ("gone",)], False)
    assert second.pairs[0].repeating == ["s00"]


def test_shared_lines_and_runs_of_words_are_marked_as_text():
    one = [Passage("a = f(b) < 1  # add them all up\nc = 2", True), Passage("So <b>it is far wider here.")]
    other = [Passage("c = 3\nk = f( b ) < 1  # total", True), Passage("It is FAR wider, I think")]
    assert [[html for html, _ in side] for side in marked_sides([(one, {"a"}), (other, {"k"})])] == [
        ["<mark>a = f(b) &lt; 1</mark>  # add them all up\nc = 2", "So <mark>&lt;b&gt;it is far wider</mark> here."],
        ["c = 3\n<mark>k = f( b ) &lt; 1</mark>  # total", "<mark>It is FAR wider,</mark> I think"],
    ]


def section(course, *options, assignment="ps"):
    course.printed = course.do("report", assignment, *options)
    return BeautifulSoup((course.root / f"{assignment}-report.html").read_bytes(), "html.parser").select_one("#leads")


def rewrite(course, student, words, assignment="ps"):
    """Put other words in the last written answer of a graded notebook, which saves grading it again."""
    document = read(path := course.root / "autograded" / student / assignment / f"{assignment}.ipynb")
    answers = [each for each in document["cells"] if each["metadata"].get("nbgrader", {}).get("solution")]
    answers[-1] |= {"source": words, "cell_type": "markdown"}
    write(path, document)


def test_the_report_alone_shows_a_pair_and_no_grade_changes(course):
    assert not section(course).select(".lead")
    before, printed = course.do("status", "ps"), course.printed
    for student in ("right", "slipper"):
        rewrite(course, student, "\n".join([prose(1), *HOSTILE[1:3]]))
    [lead] = section(course).select(".lead")
    assert lead.h3.text == "1. Student Right (right) and Student Slipper (slipper)"
    assert "wording alike in 1 answer" in lead.text
    assert [prose(1) in side.mark.text for side in lead.select(".sides > div")[-2:]] == [True, True]
    assert HOSTILE[1] in lead.text and not lead.select("script, img, a, iframe")
    assert (course.do("status", "ps"), course.printed) == (before, printed)


def test_an_archive_is_compared_when_asked(course, tmp_path):
    rewrite(course, "right", prose(1))
    rewrite(course, "late", prose(2))
    archive = workflows.archive(Course.open(course.root), tmp_path / "spring.zip").path
    rewrite(course, "right", prose(3))
    rewrite(course, "typo", prose(1))
    assert not section(course).select(".lead")
    taken, *repeats = section(course, "--earlier", archive).select(".lead")
    assert taken.h3.text == "1. Student Typo (typo) and right in spring.zip" and "repeating" not in taken.text
    assert any("late is repeating the course" in each.text for each in repeats)


def test_what_cannot_be_read_is_named_and_the_rest_is_compared(course, tmp_path):
    for student in ("right", "slipper"):
        rewrite(course, student, prose(1))
    whole = workflows.archive(Course.open(course.root), tmp_path / "whole.zip").path
    zipfile.ZipFile(tmp_path / "other.zip", "w").close()
    archives = {
        write(tmp_path / "cut.zip", whole.read_bytes()[:-100]): "cut.zip is damaged",
        tmp_path / "other.zip": "other.zip was not written by `psetkit archive`",
        PROJECT / "tests/upgrade/format1/course.zip": "course.zip holds no work on ps",
    }
    write(course.root / "autograded/typo/ps/ps.ipynb", "{")
    found = section(course, *(f"--earlier={each}" for each in archives))
    for words in (*archives.values(), "autograded/typo/ps/ps.ipynb is missing or damaged"):
        assert words in found.text and words in course.printed
    assert len(found.select(".lead")) == 1 and "7 hand-ins compared." in found.text


def test_a_failure_to_find_leads_costs_no_other_part_of_the_report(course, monkeypatch):
    monkeypatch.setattr("psetkit.workflows.leads.find_leads", lambda *_: 1 / 0)
    found = section(course)
    assert "No work was compared" in found.text and "ZeroDivisionError" in course.printed
    assert "stands out" not in found.text and "Count the prior's tosses too" in found.parent.text


@pytest.mark.parametrize(
    ("value", "counts"), [(0.125, True), ([0.125] * 50, True), (0.5, False), ([0] * 50, False), ([1] * 50, False)]
)
def test_a_round_wrong_value_is_no_evidence_however_long(value, counts):
    verdict = Verdict("x", 1, Outcome.FAILED, given=summary(value))
    score = Mock(verdicts=[verdict], answer=Mock(is_blank=False))
    assert bool(wrong_values([score])) == counts


def test_an_archive_of_format_1_is_read(blank):
    shutil.rmtree(blank.root)
    workflows.restore(archive := PROJECT / "tests/upgrade/format1/course.zip", blank.root)
    alone, both = (section(blank, *options, assignment="hw1") for options in ((), ("--earlier", archive)))
    assert int(both.p.text.split()[0]) > int(alone.p.text.split()[0]) > 20
    assert "with those in course.zip" in both.text and not alone.select(".lead")


def test_a_notebook_that_was_not_handed_in_is_not_called_damaged(tmp_path):
    cells = [written("why", 1, "Because.")]
    course = Scratch(tmp_path, cells)
    write(tmp_path / "source/ps/second.ipynb", notebook([written("how", 1, "Thus.")]))
    course.submit("one", notebook([cells[0] | {"source": "It is so."}]))
    assert "second.ipynb was not submitted" in course.grade()["one"].result.notes[0]
    assert "missing or damaged" not in course.run("report", "ps")
