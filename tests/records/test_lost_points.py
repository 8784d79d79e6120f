"""The reasons for lost points, and the lines that a student reads of them."""

import random
from dataclasses import replace

import pytest
from sqlalchemy import create_engine

from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.grading.result import Answer
from psetkit.notebooks.regions import RubricItem
from psetkit.records import schema
from psetkit.records.grades import Score
from psetkit.records.marks import Item, Mark
from psetkit.records.questions import Question
from psetkit.records.reasons import unexplained
from psetkit.records.rubrics import follow_master, read_rubrics, write_item
from psetkit.web.reports.question_feedback import by_problem, question_feedback

RUBRIC = [
    Item(1, "Derives it.", 2, False, False, 0, None, missed="Show the steps.", note="For markers."),
    Item(2, "Names the gamma.", 1, False, False, 1, None),
    Item(3, "No units.", -0.5, False, False, None, None),
    Item(4, "Goes further.", 1, True, False, 2, None),
    Item(5, "Half a derivation.", 1, False, False, None, None),
]
WRONG, RIGHT = Verdict("`a`", 1, Outcome.FAILED, "`a` is wrong."), Verdict("`a`", 1, Outcome.PASSED)
LEFT = [Verdict(f"`{name}`", 1, Outcome.NEEDS_PERSON, "A person will check it.") for name in "bc"]


def score(verdicts=(), *, problem="", **fields):
    question = Question("ps", "q", 3, bool(verdicts), problem=problem)
    auto, mark = sum(each.earned for each in verdicts) if verdicts else None, Mark(marked=bool(fields), **fields)
    manual, verdicts = mark.score(question, RUBRIC), tuple(verdicts)
    return Score(
        "s", question, Answer(auto, verdicts), verdicts, auto, None, mark, manual, mark.extra(RUBRIC), None, ()
    )


def lines(scored):
    return [(line.points, line.text) for line in question_feedback(1, scored, RUBRIC, str).lines]


SEE, ASK = "See the marker's comment.", "Taken off by the marker. You may ask why."


@pytest.mark.parametrize(
    ("scored", "lost", "without_reason"),
    [
        (score(items=(2,)), [(-2, "Show the steps.")], 0),
        (score(items=(1,)), [(-1, ASK)], 1),
        (score(items=(1,), comment="Which family?"), [(-1, SEE)], 0),
        (score(items=(1, 4)), [(-1, ASK)], 1),
        (score(items=()), [(-2, "Show the steps."), (-1, ASK)], 1),
        (score(items=(1, 5)), [], 0),
        (score(items=(2, 5)), [(-2, "Show the steps.")], 0),
        (score(full=True, items=(3,)), [(-0.5, "No units.")], 0),
        (score(full=True, adjustment=-1), [(-1, ASK)], 1),
        (score(outside=True, adjustment=1), [(-2, ASK)], 2),
        (score([RIGHT] * 3, adjustment=1, reason="Copied."), [(-2, SEE)], 0),
        (score([RIGHT] * 3, adjustment=1, private_reason="Copied."), [(-2, ASK)], 2),
        (score([WRONG] * 3, adjustment=1), [(-3, "`a` is wrong.")], 0),
        (
            score([RIGHT, *LEFT], adjustment=1),
            [(-1, "A marker did not accept `b`."), (-1, "A marker did not accept `c`.")],
            2,
        ),
        (score([RIGHT, *LEFT], adjustment=2, reason="Half."), [(-1, "A marker gave 1 of 2 for `b` and `c`.")], 0),
        (score([WRONG, *LEFT], adjustment=2), [(-1, "`a` is wrong.")], 0),
    ],
)
def test_each_way_of_losing_points(scored, lost, without_reason):
    assert [(points, text) for points, text in lines(scored) if points and points < 0] == lost
    assert unexplained(scored, RUBRIC) == without_reason


def test_the_lines_add_up_to_what_was_lost_and_keep_staffs_secrets():
    rng = random.Random(4)
    for _ in range(500):
        verdicts = rng.choices([WRONG, RIGHT, *LEFT], k=3) if rng.random() < 0.5 else ()
        items = () if verdicts else tuple(rng.sample([1, 2, 3, 5], rng.randint(0, 4)))
        adjustment, comment = rng.choice([-4, -0.5, 0, 0, 0.5, 2]), rng.choice(["", "Why?"])
        scored = score(verdicts, items=items, adjustment=adjustment, comment=comment, private_reason="Private.")
        told = question_feedback(1, scored, RUBRIC, str)
        assert 3 + sum(line.points or 0 for line in told.lines) == pytest.approx(scored.points), scored
        assert 0 <= told.unexplained <= (0 if comment else 3 - scored.points)
        words = str([told.lines, told.remarks])
        assert "For markers." not in words and "Private." not in words and "will check" not in words
        assert ("Names the gamma." in words) == (2 in items)


def test_like_parts_share_a_line():
    cases = [Verdict("", 1, Outcome.FAILED, f"`f` on hidden input {number} is wrong.") for number in (1, 2, 4)]
    assert lines(score(cases)) == [(-3, "`f` on hidden inputs 1, 2 and 4 is wrong.")]
    assert lines(score([replace(WRONG, reason="`a` is wrong. Its cell failed."), WRONG, WRONG])) == [
        (-3, "`a` is wrong. Its cell failed.")
    ]


def test_what_lost_points_comes_first():
    scores = [score([each] * 3, problem=name) for name, each in zip("ABBC", [RIGHT, RIGHT, WRONG, WRONG], strict=True)]
    problems = by_problem(question_feedback(number, each, [], str) for number, each in enumerate(scores))
    assert [(each.title, [one.number for one in each.questions]) for each in problems] == [
        ("B", [2, 1]),
        ("C", [3]),
        ("A", [0]),
    ]


def test_a_reason_that_was_stored_as_private_stays_so():
    old = {"marked": True, "items": [], "reason": "Looks copied."}
    assert (Mark.of(old).reason, Mark.of(old).private_reason) == ("", "Looks copied.")
    assert Mark.of(vars(Mark.of(old))) == Mark.of(old)
    assert Mark.of(vars(Mark(reason="Nearly."))).reason == "Nearly."


def test_items_keep_their_ticks_when_only_their_numbers_change():
    engine, question = create_engine("sqlite://"), Question("ps", "memo", 3, False, id="memo")
    schema.metadata.create_all(engine)
    with engine.begin() as connection:
        follow_master(connection, question, [RubricItem(1, "Uses 3."), RubricItem(2, "Uses 5.")])
        before = read_rubrics(connection, [question])["memo"]
        follow_master(connection, question, [RubricItem(1, "Uses 5."), RubricItem(2, "Uses −1,250.5.")])
        after = read_rubrics(connection, [question])["memo"]
    assert [(item.id, item.points) for item in after] == [(item.id, item.points) for item in before]


def test_an_item_keeps_its_ticks_when_a_value_moves_into_its_note():
    old = [f"Gives the {span}-year range, about {low}%, or the student's own." for span, low in ((10, 69), (20, 90))]
    new = [
        RubricItem(1, f"Gives the {span}-year range.", missed="Give it.", note=f"About {low}%, or the student's own.")
        for span, low in ((20, 90), (10, 69))
    ]
    engine, question = create_engine("sqlite://"), Question("ps", "memo", 2, False, id="memo")
    schema.metadata.create_all(engine)
    with engine.begin() as connection:
        follow_master(connection, question, [RubricItem(1, text) for text in old])
        first, second = read_rubrics(connection, [question])["memo"]
        write_item(connection, question, first, replace(first, missed="A marker's wording."), "Marker One")
        follow_master(connection, question, [RubricItem(1, text) for text in old])
        assert read_rubrics(connection, [question])["memo"][0].missed == "A marker's wording."
        follow_master(connection, question, new)
        after = read_rubrics(connection, [question])["memo"]
    assert [(item.id, item.missed, item.note) for item in after] == [
        (second.id, "Give it.", new[0].note),
        (first.id, "Give it.", new[1].note),
    ]
