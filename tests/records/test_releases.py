"""A release never guesses what its author meant."""

import shutil

import pytest
from building import Scratch, answer, code, judged, write
from records.conftest import SETTINGS, master

from psetkit import Course, workflows
from psetkit.errors import PsetkitError


def hand_in_both_answers(term, label):
    for name, x in (("old", 1.5), ("new", 7.5)):
        term.submit(f"{label}-{name}", term.work(x=x))


def first_question(term):
    """Who earns its points, or None for those in doubt."""
    grades = [grade for grade in term.regrade().values() if grade.handed_in]
    return {each.student.id: None if each.scores[0].pending else each.scores[0].points for each in grades}


def test_a_corrected_key_reaches_every_release_across_a_typo_fix(term):
    hand_in_both_answers(term, "first")
    term.correct(prompt="Please set `x`.")
    workflows.release(term.course)
    hand_in_both_answers(term, "second")
    term.correct(prompt="Please set `x`.", key=7.5)
    expected = {"first-old": 0, "first-new": 10, "second-old": 0, "second-new": 10}
    assert first_question(term) == expected
    workflows.release(term.course)
    assert first_question(term) == expected


@pytest.mark.parametrize(("meaning", "old", "new"), [("corrections", 0, 10), ("new_problems", 10, 0)])
def test_a_change_to_both_text_and_answer_waits_for_the_authors_word(term, meaning, old, new):
    hand_in_both_answers(term, "first")
    before = term.released()
    term.correct(prompt="Set `x` to five times that.", key=7.5)
    with pytest.raises(PsetkitError, match="--correction first"):
        workflows.release(term.course)
    assert term.released() == before
    assert first_question(term) == {"first-old": None, "first-new": None}
    workflows.release(term.course, **{meaning: ["first"]})
    shutil.rmtree(term.root / ".psetkit")
    term.correct(prompt="Set `x` to 5 times that.", key=7.5, points=(10, 6))
    workflows.release(term.course)
    assert first_question(term) == {"first-old": old, "first-new": new}


def test_a_replaced_problem_keeps_the_corrections_made_before_and_takes_todays_points(term):
    hand_in_both_answers(term, "first")
    for changes in ({"prompt": "Please set `x`."}, {"prompt": "Please set `x`.", "key": 7.5}):
        term.correct(**changes)
        workflows.release(term.course)
    term.correct(prompt="Set `x` to something else.", key=9.5, points=(4, 5))
    workflows.release(term.course, new_problems=["first"])
    assert first_question(term) == {"first-old": 0, "first-new": 4}
    for path in term.root.glob("source/.versions/ps/*.new-problems"):
        path.unlink()
    assert not any(grade.score for grade in term.grades().values())
    assert first_question(term) == {"first-old": 0, "first-new": 0}


def test_correcting_a_new_problem_leaves_the_old_one_alone(term):
    hand_in_both_answers(term, "first")
    term.correct(prompt="Set `x` to five times taht.", key=9)
    workflows.release(term.course, new_problems=["first"])
    hand_in_both_answers(term, "second")
    term.correct(prompt="Set `x` to five times that.", key=7.5)
    workflows.release(term.course, corrections=["first"])
    assert first_question(term) == {"first-old": 10, "first-new": 0, "second-old": 0, "second-new": 10}


def test_a_premise_in_another_prompt_or_in_the_data_is_text_too(tmp_path):
    def release(prompt, data, y, **meaning):
        course.write_master(
            [
                code("z = 0"),
                *master(prompt=prompt)[:4],
                answer("y_code", f"y = {y}"),
                judged("second", 5, "check.value('y')"),
            ]
        )
        write(tmp_path / "source/ps/d.txt", data)
        workflows.release(Course.open(tmp_path), **meaning)

    course = Scratch(tmp_path, [])
    release("Toss it 10 tiems. Set `x`.", "a", 2.5)
    release("Toss it 10 times. Set `x`.", "a", 3.5)
    for prompt, data in (("Toss it 30 times. Set `x`.", "a"), ("Toss it 10 times. Set `x`.", "b")):
        with pytest.raises(PsetkitError, match="--new-problem second"):
            release(prompt, data, 4.5)
    with pytest.raises(PsetkitError, match="cannot be a new problem"):
        release("Toss it 10 times. Set `x`.", "a", 4.5, new_problems=["second"])


def test_another_way_to_the_same_answer_is_no_change(term):
    term.correct(prompt="Please set `x`.", solution="x = 3 / 2")
    assert not workflows.release(term.course)[0].revision.undeclared


def test_a_draft_is_replaced_unasked_and_is_still_never_guessed_at(term):
    write(term.root / "course_config.py", SETTINGS.replace("'due'", "'release': '2999-01-01', 'due'"))
    workflows.release(term.course)
    leaked = term.work()
    term.correct(prompt="Set `x` to five times that.", key=7.5)
    workflows.release(term.course)
    workflows.publish(term.course, term.root.parent / "public", "ps")
    term.correct(prompt="Set `x` to six times that.", key=9)
    with pytest.raises(PsetkitError, match="--new-problem first"):
        workflows.release(term.course)
    term.submit("early", leaked)
    assert first_question(term) == {"early": None}
