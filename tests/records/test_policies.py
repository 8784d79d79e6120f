"""Sections, accommodations, slip days and the attempt that counts, with each grade worked out by hand."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from building import mentions
from records.on_paper import PaperTerm

from psetkit.errors import PsetkitError
from psetkit.records import policy
from psetkit.records.decisions import Accommodation, ExtraSlipDays, SectionChange, Settlement
from psetkit.records.grades import Fate, State
from psetkit.workflows.giving_out.closing import require_closed
from psetkit.workflows.giving_out.early_feedback import too_early

SECTIONS = {"sections": {"Early": "2020-01-08 23:59", "Late": "2020-01-12 23:59"}}
IN_SECTIONS = {"stwo": ("Early",), "other": ("Late",)}
AGAIN = {"resubmission": {"opens": "2020-01-17", "due": "2020-01-20 23:59", "regain_percent": 50}}
BEST, SLIP = {"attempt": "best"}, {"slip_days": 3}


def kinds(grade):
    return [str(doubt.kind) for doubt in grade.doubts]


def spent_and_scores(term):
    return [(grade.lateness.slip_days, grade.score) for grade in term.finish_all()]


@pytest.mark.parametrize(
    ("sections", "score"),
    [
        ((), 50),
        (("Lecture",), 50),
        (("Early",), 30),
        (("late",), 60),
        (("Lecture", "Early"), 30),
        (("Early", "Late"), 60),
    ],
)
def test_a_student_has_the_latest_date_of_their_sections(sections, score):
    term = PaperTerm(sections=IN_SECTIONS | {"sone": sections}, a=SECTIONS)
    term.hand_in("a", 1)
    assert term.grade("a").score == score


@pytest.mark.parametrize(("left", "joined"), [("Late", "Early"), ("Early", "Late")])
def test_a_move_takes_no_time_from_work_that_was_due(left, joined):
    def score_if_moved_on(day):
        term = PaperTerm(sections=IN_SECTIONS | {"sone": (joined,)}, a=SECTIONS)
        term.allow(SectionChange("sone", (left,), at=datetime(2020, 1, day, tzinfo=UTC)))
        term.hand_in("a", 1)
        return term.grade("a").score

    assert score_if_moved_on(5) == (60 if joined == "Late" else 30)
    assert score_if_moved_on(10) == score_if_moved_on(20) == 60


def test_a_misspelt_section_holds_just_the_grades_that_it_could_change():
    sections = {"sone": ("Latte",), "stwo": ("Early",), "other": ("Latte",)}
    term = PaperTerm(sections=sections, a=SECTIONS)
    term.hand_in("a", 1, students=["sone"])
    term.hand_in("a", 1, students=["stwo"])
    assert [grade.score for grade in term.class_grades("a")] == [None, 30, 60]
    assert kinds(term.grade("a")) == ["which-section"]
    assert mentions(term.grade("a").doubts[0].text, "Late", "Latte?")


def test_a_team_shares_its_latest_section_but_no_accommodation_or_slip_day():
    term = PaperTerm({"slip_days": 1}, sections={"sone": ("Early",), "stwo": ("Late",)}, a=SECTIONS)
    term.allow(Accommodation("stwo", 1))
    term.hand_in("a", 3, students=["sone", "stwo"])
    term.hand_in("b", 2, students=["sone", "stwo"])
    assert [term.grade(name, who).score for name in "ab" for who in ("sone", "stwo")] == [60, 60, 40, 60]


def test_an_accommodation_adds_to_a_sections_date_and_to_days_of_extension():
    def days_given(**extension):
        term = PaperTerm(sections=IN_SECTIONS | {"sone": ("Late",)}, a=SECTIONS)
        term.allow(Accommodation("sone", 2))
        term.allow(Accommodation("sone", 7, since=term.at("b", -1)))
        term.extend("a", **extension)
        return [(term.grade(name).lateness.due - term.at(name, 0)).days for name in "ab"]

    assert days_given() == days_given(days=3) == [4, 7]
    assert days_given(days=3, adds_to_accommodation=True) == days_given(days=5) == [5, 7]


@pytest.mark.parametrize(("due", "hours"), [("2020-03-07 23:59", 23), ("2020-10-31 23:59", 25)])
def test_a_day_ends_at_the_same_hour_when_the_clocks_change(due, hours):
    for late, allowance in (({"slip_days": 1}, 0), ({}, 1)):
        for minutes, score in ((0, 60), (1, 50)):
            term = PaperTerm(late, "America/Chicago", c={"due": due})
            term.allow(Accommodation("sone", allowance))
            term.hand_in("c", hours / 24 + minutes / 1440)
            assert term.grade("c").score == score


@pytest.mark.parametrize(
    ("minutes", "score"), [(15, 60), (16, 58), (60, 58), (61, 56), (24 * 60, 12), (24 * 60 + 1, 0)]
)
def test_a_penalty_by_the_hour(minutes, score):
    term = PaperTerm({"grace_minutes": 15}, a={"late_policy": {"percent_per_hour": 2, "zero_after_days": 1}})
    term.hand_in("a", minutes / 1440)
    term.hand_in("b", minutes / 1440)
    assert term.grade("a").score == score
    assert term.grade("b").score == (60 if minutes == 15 else 50 if minutes <= 1440 else 40)


@pytest.mark.parametrize(("sections", "day"), [((), 10), (("Late",), 12)])
@pytest.mark.parametrize(("seconds", "score"), [(30, 60), (59.5, 60), (60, 50)])
def test_work_that_is_due_at_23_59_is_on_time_until_midnight(sections, day, seconds, score):
    term = PaperTerm(sections=IN_SECTIONS | {"sone": sections}, a=SECTIONS)
    attempt = term.work["a"][term.hand_in("a", 0)].attempt
    attempt.submitted_at = datetime(2020, 1, day, 23, 59, tzinfo=UTC) + timedelta(seconds=seconds)
    assert term.grade("a").score == score


@pytest.mark.parametrize(("day", "score"), [(10, 60), (20, 40)])
@pytest.mark.parametrize("seconds", [30, 59.5])
def test_a_resubmission_may_open_at_23_59_and_is_in_time_until_midnight(day, seconds, score):
    term = PaperTerm(a={"resubmission": AGAIN["resubmission"] | {"opens": "2020-01-10 23:59"}})
    term.hand_in("a", -1, auto=20)
    attempt = term.work["a"][term.hand_in("a", 10)].attempt
    attempt.submitted_at = datetime(2020, 1, day, 23, 59, tzinfo=UTC) + timedelta(seconds=seconds)
    assert term.finish("a").score == score


def test_slip_days_go_in_order_of_due_date_up_to_each_cap():
    term = PaperTerm(SLIP | {"most_slip_days": 2, "grace_minutes": 15}, a={"due": "2020-03-01"})
    for name, days in {"a": 2, "b": 2.5, "c": 1.005}.items():
        term.hand_in(name, days)
    assert spent_and_scores(term) == [(0, 40), (2, 50), (1, 60)]
    term.allow(ExtraSlipDays("sone", 2))
    assert spent_and_scores(term) == [(2, 60), (2, 50), (1, 60)]
    account = policy.account(term.grade("b"), term.settings)
    penalty = account.steps[1]
    assert penalty.points == -10 and mentions(penalty.label, "1 day", "slip days")
    moved, spent = account.notes[2:]
    assert "2020-01-26 23:59 UTC" in moved and mentions(spent, "2 spent", "3 of 5")


@pytest.mark.parametrize(
    ("work", "extension", "settings"),
    [
        (None, {}, {}),
        ((2,), {"excused": True}, {}),
        ((2,), {"waived": True}, {}),
        ((2, 0), {}, {}),
        ((9,), {}, {}),
        ((5, 20), {}, {}),
        ((2,), {}, {"weight": 0}),
        ((2,), {}, {"late_policy": {"percent_per_day": 0}}),
        ((2,), {}, {"late_policy": {"most_slip_days": 0}}),
    ],
)
def test_slip_days_are_not_spent_where_they_buy_nothing(work, extension, settings):
    term = PaperTerm(SLIP, a=settings)
    term.extend("a", **extension)
    if work:
        term.hand_in("a", *work)
    term.hand_in("b", 3)
    assert term.grade("a").lateness.slip_days == 0
    assert term.grade("b").score == 60


@pytest.mark.parametrize(
    "unknown",
    [
        lambda term: term.uncollect("a"),
        lambda term: term.hand_in("a", None, marked_late=True),
        lambda term: term.hand_in("a", 2, auto=0, written=30),
    ],
)
def test_unknown_slip_days_are_a_doubt_only_if_they_could_change_the_grade(unknown):
    for days_late, score in ((0, 60), (1, 60), (2, None), (9, 0)):
        term = PaperTerm(SLIP | {"most_slip_days": 2})
        unknown(term)
        term.hand_in("b", days_late)
        assert (term.grade("b").score, kinds(term.grade("b"))) == (score, ["slip-days"] if score is None else [])
        if score is None:
            grade = term.grade("b")
            term.decisions["b"].append(Settlement(("sone",), grade.result.digest, grade.doubts[0].text, "TA"))
            assert term.grade("b").score == grade.earned


def test_slip_days_are_known_once_the_earlier_doubt_is_settled():
    term = PaperTerm(SLIP)
    term.hand_in("a", None, marked_late=True)
    term.hand_in("b", 3)
    earlier = term.grade("a")
    assert (kinds(earlier), kinds(term.grade("b"))) == (["which-time"], ["slip-days"])
    term.decisions["a"].append(Settlement(("sone",), earlier.result.digest, earlier.doubts[0].text, "TA"))
    assert spent_and_scores(term)[:2] == [(1, 60), (2, 50)]


def test_a_misspelt_section_costs_no_slip_days_unasked():
    term = PaperTerm(SLIP, sections={"sone": ("Latte",), "stwo": ("Early",)}, a=SECTIONS)
    term.hand_in("a", 1)
    term.hand_in("b", 3)
    assert (kinds(term.grade("a")), kinds(term.grade("b"))) == (["which-section"], ["slip-days"])


def test_an_earlier_hand_in_takes_slip_days_and_an_extension_gives_them_back():
    term = PaperTerm(SLIP)
    term.hand_in("b", 3)
    term.give_out("b")
    term.hand_in("a", 2)
    grade = term.grade("b")
    assert (grade.earned, grade.score, kinds(grade)) == (40, 60, ["lower-grade"])
    assert (grade.slip_days.before, grade.slip_days.budget) == (1, 3) and "1 of 3" in grade.doubts[0].text
    term.extend("a", 2)
    assert (term.grade("b").earned, kinds(term.grade("b"))) == (60, [])


@pytest.mark.parametrize(
    ("late", "settings", "allowance", "days"),
    [({}, SECTIONS, 0, 2), ({}, {}, 2, 2), (SLIP, {}, 0, 3), (SLIP, SECTIONS, 1, 6)],
)
def test_nobody_gets_zero_while_they_can_hand_in_at_no_cost(late, settings, allowance, days):
    term = PaperTerm(late, sections=IN_SECTIONS | {"sone": ("Late",)}, a=settings)
    term.allow(Accommodation("sone", allowance))
    term.now = term.at("a", days - 0.01)
    assert term.grade("a").score is None
    term.now = term.at("a", days + 0.01)
    assert term.grade("a").score == 0


@pytest.mark.parametrize(
    ("late", "settings", "allowance", "days"),
    [
        ({}, SECTIONS, 0, 7),
        ({}, {}, 2, 7),
        (SLIP, {}, 0, 8),
        (SLIP, SECTIONS, 1, 11),
        (SLIP, AGAIN, 0, 10),
        ({}, AGAIN, 2, 12),
    ],
)
def test_solutions_wait_until_the_last_moment_that_work_can_earn_points(late, settings, allowance, days):
    term = PaperTerm(late, sections=IN_SECTIONS | {"sone": ("Late",)}, a=settings)
    term.allow(Accommodation("sone", allowance))
    term.hand_in("a", -1, auto=1)
    term.now, course = term.at("a", days), SimpleNamespace(settings=term.settings)
    with pytest.raises(PsetkitError, match="can still hand it in"):
        require_closed(course, term.class_grades("a"), despite_late_work=True)
    term.now += timedelta(seconds=1)
    require_closed(course, term.class_grades("a"))
    term.hand_in("a", days + 0.001, 60, 40)
    assert term.finish("a").score == 1
    term.hand_in("a", days, 60, 40)
    assert term.finish("a").score > 1


def test_a_page_that_was_lent_answers_waits_for_slip_days():
    term = PaperTerm(SLIP, a={"late_policy": {"most_slip_days": 2}})
    term.hand_in("a", -1)
    for days, is_early in ((2, True), (2.01, False)):
        term.now = term.at("a", days)
        everyone = term.class_grades("a")
        lent = replace(everyone.grades["sone"], result=SimpleNamespace(was_lent_answers=True))
        assert bool(too_early(SimpleNamespace(settings=term.settings), everyone, [lent])) == is_early


def test_work_that_lateness_zeroes_displaces_nothing_until_an_extension():
    term = PaperTerm()
    term.hand_in("a", -1, 30)
    late = term.hand_in("a", 6, 60, 40)
    grade = term.finish("a")
    assert (grade.score, term.marked("a"), grade.passed_over[0].fate) == (30, [], Fate.TOO_LATE)
    term.extend("a", 4)
    assert (term.grade("a").state, term.grade("a").wanted) == (State.STALE, late)
    assert term.finish("a").score == 80


@pytest.mark.parametrize(("written", "score"), [(30, 30), (35, 5)])
def test_marks_can_show_that_lateness_zeroes_an_attempt(written, score):
    term = PaperTerm()
    term.hand_in("a", -1, 30)
    term.hand_in("a", 4, 10, written)
    assert term.finish("a").score == score


@pytest.mark.parametrize(
    ("attempts", "score", "marked"),
    [
        ([(-2, 60, 30), (-1, 50, 30)], 90, [30]),  # One answer, marked once.
        ([(-2, 10, 40), (-1, 60, 5)], 65, [5]),  # The first cannot come to more than 50.
        ([(-2, 60, 5), (-1, 10, 40)], 65, [5]),
        ([(-2, 50, 35), (-1, 60, 20)], 85, [20, 35]),
        ([(-2, 50, 35), (-1, 60, 30)], 90, [30]),  # The first could only tie.
        ([(-1, 50, 30), (2, 60, 30)], 80, [30]),  # After its penalty, the second has 70.
        ([(-2, 60, 0), (-1, 30, 10)], 60, [10]),  # A blank needs no mark.
    ],
)
def test_the_best_attempt_is_found_with_no_needless_mark(attempts, score, marked):
    term = PaperTerm(BEST)
    for attempt in attempts:
        term.hand_in("a", *attempt)
    assert term.grade("a").score is None
    assert (term.finish("a").score, term.marked("a")) == (score, marked)


def test_a_tie_spends_no_slip_day_and_a_choice_overrules_the_best():
    term = PaperTerm(BEST | SLIP)
    worse, _, _ = term.hand_in("a", -2, 10), term.hand_in("a", -1), term.hand_in("a", 2)
    assert spent_and_scores(term)[0] == (0, 60)
    term.choose("a", worse)
    assert term.finish("a").score == 10


@pytest.mark.parametrize(
    ("attempts", "score", "marked"),
    [
        ([(-1, 30, 10), (8, 60, 30)], 65, [10, 30]),  # 40, and half of 50.
        ([(-1, 30, 0), (8, 30, 30)], 45, [30]),
        ([(-1, 50, 10), (8, 30, 5)], 60, [10, 5]),  # Worse, as it turns out.
        ([(-1, 60, 40), (8, 60, 30)], 100, [40]),  # Nothing to regain.
        ([(2, 30, 10), (8, 60, 10)], 35, [10]),  # The penalty of 20 stays.
        ([(-1, 10, 0), (1, 40, 0), (8, 60, 0)], 40, []),  # The second is ordinary late work: 40 + 10 - 10.
        ([(-1, 20, 0), (8, 60, 0), (9, 40, 0)], 40, []),  # The better resubmission.
        ([(-1, 20, 0), (10.01, 60, 0)], 20, []),
        ([(8, 60, 0)], 0, []),  # A first attempt is only late.
    ],
)
def test_a_resubmission_regains_a_share_of_what_it_adds(attempts, score, marked):
    term = PaperTerm(a=AGAIN)
    for attempt in attempts:
        term.hand_in("a", *attempt)
    assert (term.finish("a").score, term.marked("a")) == (score, marked)


def test_a_resubmission_never_counts_in_full_where_lateness_is_free():
    for days, score in ((8, 40), (30, 20)):
        term = PaperTerm({"percent_per_day": 0, "zero_after_days": None}, a=AGAIN)
        term.hand_in("a", -1, 20)
        term.hand_in("a", days, 60)
        assert term.finish("a").score == score
    term.extend("a", 30)
    assert term.finish("a").score == 60


def test_choosing_among_attempts_and_resubmissions():
    term = PaperTerm(a=AGAIN)
    first, _ = term.hand_in("a", -2, 20), term.hand_in("a", -1, 40)
    term.choose("a", first)
    term.hand_in("a", 8, 40)
    assert term.finish("a").score == 30
    term.choose("a", first)
    assert term.finish("a").score == 20
    term.choose("a", term.hand_in("a", 12, 60))
    assert term.finish("a").score == 50


def test_a_time_that_is_not_known_is_a_doubt_where_it_decides_the_rule():
    term = PaperTerm(a=AGAIN, b={"late_policy": {"percent_per_hour": 1}})
    term.hand_in("a", None, 20)
    term.hand_in("a", None, 20)
    assert term.finish("a").score == 20
    term.hand_in("a", None, 40)  # Canvas has no late marker for it if the resubmission has a due date of its own.
    assert kinds(term.finish("a")) == ["which-time"]
    for name in "ab":
        term.hand_in(name, None, 55, marked_late=True)
        assert set(kinds(term.finish(name))) == {"which-time"}
    assert "may be a resubmission" in term.grade("a").doubts[-1].text


def test_full_marks_with_no_time_are_in_doubt_while_the_first_attempt_is_unmarked():
    term = PaperTerm(a=AGAIN)
    term.hand_in("a", None, 60, 10)
    term.hand_in("a", None, 60, 40)  # As a resubmission it would come to 85.
    assert kinds(term.finish("a")) == ["which-time"]


@pytest.mark.parametrize("first_written", [30, 20])
def test_a_new_mark_on_a_resubmission_takes_effect_in_each_attempt_that_has_the_answer(first_written):
    term = PaperTerm(a=AGAIN)
    term.hand_in("a", -1, 20, first_written)
    term.hand_in("a", 8, 60, 30)
    term.give_out("a")
    marks = term.marks["a"]["sone", "why"]
    marks[-1] = replace(marks[-1], mark=replace(marks[-1].mark, adjustment=10))
    # 30 and then 70, or 40 and then 70.
    assert (term.grade("a").score, kinds(term.grade("a"))) == ({30: 50, 20: 55}[first_written], [])


def test_an_unknown_order_is_a_doubt_where_it_decides_the_slip_days():
    term = PaperTerm(SLIP)
    for days_late in (2, -1):
        attempt = term.work["a"][term.hand_in("a", days_late)].attempt
        attempt.listed_at, attempt.submitted_at, attempt.serial = attempt.submitted_at, None, None
    term.hand_in("b", 3)
    assert (kinds(term.grade("a")), kinds(term.grade("b"))) == (["which-attempt"], ["slip-days"])
