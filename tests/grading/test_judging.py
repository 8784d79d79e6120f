"""Follow-through marks and hints for named slips, through the real command."""

import pytest
from building import Scratch, answer, judged, mentions, named, printed_by, scores, supplied

REST = "mean = shape / rate\nsd = shape**0.5 / rate"
SLIPS = """\
# slip: Years with no event count too.
# - + years
# + + events
# slip: The prior adds to the shape.
# - prior_shape + events
# + events + 1"""

CLASS = {
    "right": ("shape, rate = 20, 166 / 3", REST, (2, 4)),
    "rounded": ("shape, rate = 20, 55.34", "mean = shape / rate\nsd = shape**0.5 / rate", (2, 4)),
    "slip": ("shape, rate = 20, prior_rate + events", REST, (1, 4)),
    "both_slips": ("shape, rate = 19, prior_rate + events", REST, (0, 4)),
    "unnamed": ("shape, rate = 21, 50", REST, (0, 4)),
    "wrong_twice": ("shape, rate = 21, 50", "mean = shape / rate\nsd = shape / rate**2", (0, 2)),
    "right_after_all": ("shape, rate = 21, 50", "mean = 20 / (166 / 3)\nsd = 20**0.5 / (166 / 3)", (0, 4)),
    "zero": ("shape, rate = 0, 166 / 3", REST, (1, 0)),
    "ones": ("shape, rate = 1, 1", REST, (0, 0)),
    "nan": ("shape, rate = float('nan'), 50", REST, (0, 0)),
    "infinite": ("shape, rate = 20, float('inf')", REST, (1, 0)),
    "negative": ("shape, rate = 20, -5", REST, (1, 0)),
    "copied_prior": ("shape, rate = prior_shape, prior_rate", REST, (0, 4)),
    "missing": ("", "mean = sd = 0.5", (0, 0)),
}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    cells = [
        supplied("numbers", "prior_shape, prior_rate, events, years = 2, 40 / 3, 18, 42"),
        answer("a1", "shape = prior_shape + events\nrate = prior_rate + years", SLIPS),
        judged("posterior", 2, "check.value('shape', within=(0, None))\ncheck.value('rate', within=(0, None))"),
        answer("a2", REST),
        judged("moments", 4, "for name in ('mean', 'sd'):\n    check.value(name, follows=['shape', 'rate'])"),
    ]
    course = Scratch(tmp_path_factory.mktemp("judging"), cells)
    course.run("release")
    for student, (first, second, _) in CLASS.items():
        course.submit(student, course.filled(a1=first, a2=second))
    return course, course.grade()


def test_correct_working_from_a_wrong_step_costs_that_step_only(graded):
    found = {student: tuple(scores(grade).values()) for student, grade in graded[1].items()}
    assert found == {student: expected for student, (_, _, expected) in CLASS.items()}


def test_the_student_is_told_of_follow_through_and_gets_their_own_hints(graded):
    def told(student, question):
        return printed_by(named(graded[0].graded(student), question))

    assert mentions(told("slip", "moments"), "`mean`", "follows", "`rate`")
    assert "follows" not in told("right_after_all", "moments")
    hints = {student: told(student, "posterior").count("Hint:") for student in CLASS}
    assert hints == dict.fromkeys(CLASS, 0) | {"slip": 1, "both_slips": 2}
    assert "Hint: Years with no event count too." in told("slip", "posterior")
