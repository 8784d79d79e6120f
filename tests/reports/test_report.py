import random
import shlex

import numpy as np
import pytest
from bs4 import BeautifulSoup
from building import answer, mentions, scores

from psetkit.web.reports.measures import histogram, measures


def report(course):
    course.printed = course.do("report", "ps")
    return BeautifulSoup((course.root / "ps-report.html").read_bytes(), "html.parser")


def words(elements):
    return [" ".join(each.get_text(" ").split()) for each in elements]


def test_it_counts_scores_slips_and_shared_wrong_values(course):
    page = report(course)
    assert words(page.select(".figures div"))[:4] == ["students 8", "out of 10", "mean 6.38", "median 7"]
    assert sum(int(each.text) for each in page.select(".histogram .count")) == 8
    rows = words(page.select(".measures tr"))
    assert any("mean 2 75%" in row for row in rows) and any("last 0 carries no points" in row for row in rows)
    assert words(page.select(".slip")) == ["mean 1 of 8 Count the prior's tosses too. Who slipper"]
    [mean], [law] = words(page.select(".suspect .part")), words(page.select(".group"))
    assert mentions(mean, "5 of 8", "2 passed", "key 0.625", "class 0.9")
    assert "The key has a * b" in law and "alike-one wrote: law = 'a + b'" in law
    assert "THE KEY MAY BE WRONG" in course.printed


def test_a_groups_command_accepts_that_value_and_no_other(course):
    command = report(course).select(".group .command")[0].text
    assert command == "psetkit remedy ps twice --accept alike-one --part 2"
    course.run(*shlex.split(command)[1:])
    assert [scores(course.grades()["alike-two"])[name] for name in ("mean", "twice")] == [0, 2]
    assert not report(course).select(".group")


def test_unmarked_work_is_not_counted_as_zero(course, tmp_path):
    for student in ("right", "late"):
        course.mark(student, "why", marked=False)
    page = report(course)
    assert "why 3 2 to mark" in words(page.select(".measures tr"))[-1]
    assert [words(each.select("dd"))[:2] for each in page.select(".distribution")] == [["6", "10"], ["8", "7"]]
    course.do("report", "ps", "--output", tmp_path / "other.html")
    assert (tmp_path / "other.html").read_bytes() == (course.root / "ps-report.html").read_bytes()


def test_it_says_when_nothing_is_graded(blank):
    blank.write_master([answer("x", "x = 1")])
    assert "psetkit grade ps" in blank.do("report", "ps", succeeds=False)
    assert "psetkit status ps" in blank.do("feedback", "ps", succeeds=False)


@pytest.mark.parametrize("seed", range(10))
def test_discrimination_is_the_correlation_with_the_other_questions(seed):
    points = np.random.default_rng(seed).integers(0, 5, (4, 30)) / 3
    for own, measure in zip(points, measures(points.tolist()), strict=True):
        assert measure.mean == pytest.approx(own.mean())
        assert measure.discrimination == pytest.approx(np.corrcoef(own, points.sum(0) - own)[0, 1], abs=1e-5)


def test_discrimination_is_withheld_where_it_would_mean_nothing():
    varied = [0.1, 0.2, 0.3, 0.7, 0.9]
    assert measures([[1.0, 0.0], [0.0, 1.0]])[0].why_not == "too few students"
    found = measures([varied, [0.1] * 5, [0.0, None, None, None, None]])
    assert [each.why_not for each in found] == ["all alike on the rest", "all scored alike", ""]
    assert (found[2].mean, found[2].unmarked) == (None, 4)


def test_a_histogram_holds_every_score_in_its_own_bin():
    assert histogram([0, 9.99, 10, 90, 100], 100) == (10, [2, 1, 0, 0, 0, 0, 0, 0, 0, 2])
    assert sum(histogram([0], 0)[1]) == 1
    chance = random.Random(0)
    for _ in range(300):
        possible = chance.choice([0.3, 1, 7, 12, 45, 120, 420])
        score = chance.uniform(0, 1.2 * possible)
        width, counts = histogram([score], possible)
        assert len(counts) <= 12 and counts.index(1) * width <= score <= (counts.index(1) + 1) * width
