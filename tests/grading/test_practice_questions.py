"""A question that was handed out for no points, and has since been given some."""

from building import Scratch, answer, plain_test, text


def question(points, factor):
    hidden = f"### BEGIN HIDDEN TESTS\nassert y == {3 * factor}\n### END HIDDEN TESTS"
    return [text(f"Multiply 3 by {factor}."), answer("a", f"y = 3 * {factor}"), plain_test("t", points, hidden)]


def test_a_right_answer_to_one_that_a_new_problem_has_replaced_is_not_a_zero(tmp_path):
    course = Scratch(tmp_path, question(0, 2))
    course.run("release")
    course.submit("old", course.filled(a="y = 6"))
    course.write_master(question(4, 5))
    course.run("release", "--new-problem", "t")
    [score] = course.grade()["old"].scores
    assert score.pending
