"""Whatever students did to the notebook, they get the score that their work deserves."""

import copy
import json
import random

import awkward
import nbformat
import pytest
from awkward import FULL, HARMLESS, SOLVED
from building import Scratch, answer, cell, code, doubts, mentions, named, plain_test, scores, text

from psetkit.grading.result import DoubtKind

RANDOM_MIXES = 60
STRAYS = {
    "stray_with_heading": ("spread", text("# 4\nOne value is large.")),
    "stray_comment": ("mean", code("# Q4: one value is large")),
    "stray_at_the_top": ("setup", text("Answer to 4: skew.")),
    "stray_at_the_end": ("limit", text("Skew.")),
}


def mixed(document, released, seed):
    """A few harmless edits, each to a different part of the notebook."""
    rng = random.Random(seed)
    anywhere = lambda name: awkward.move(document, name, rng.randrange(len(document["cells"])))  # noqa: E731
    shared = [lambda name: awkward.duplicate(document, name), lambda name: awkward.forget(named(document, name))]
    locked = [*shared, anywhere, lambda name: awkward.delete(document, name)]
    answers = [
        *shared,
        anywhere,
        lambda name: awkward.split(document, name),
        lambda name: awkward.retype(document, name, "markdown"),
        lambda name: awkward.answer_in_new_cell(document, released, name, rng.choice([0, 1, 2])),
    ]
    merged = rng.choice(["mean", "scale", "spread", None, None])
    if merged:
        awkward.merge(document, f"{merged}_code")
    choices = {"setup": [*locked, lambda name: awkward.split(document, name, rng.randint(1, 3))]}
    for question in sorted({"mean", "scale", "spread"} - {merged}):
        choices |= {
            question: [*locked, lambda name: awkward.retype(document, name, "raw")],
            f"{question}_code": answers,
        }
    choices["why"] = [*shared, lambda name: awkward.retype(document, name, "code")]
    for name in rng.sample(sorted(choices), rng.randint(2, 5)):
        rng.choice(choices[name])(name)
    document["cells"].insert(rng.randrange(12), rng.choice([code("print('scratch')"), code(""), text("# Notes")]))
    if rng.random() < 0.25:
        awkward.forget_all(document)
    if rng.random() < 0.5:
        awkward.as_colab_saves(document)
    return document


def cheating(course):
    document = course.filled(**SOLVED | {"mean_code": "mean = 0"})
    named(document, "mean")["source"] = "pass"
    named(document, "scale")["metadata"]["nbgrader"]["points"] = 100
    awkward.delete(document, "spread")
    return document


def with_outputs(document, name):
    named(document, name)["execution_count"] = 3
    return document


@pytest.fixture(scope="module", params=["psetkit course", "plain nbgrader course"])
def graded(request, tmp_path_factory):
    plain = request.param.startswith("plain")
    course = Scratch(tmp_path_factory.mktemp("reconcile"), awkward.homework(plain=plain), plain=plain)
    course.run("release")
    released, solved = course.released(), course.filled(**SOLVED)
    for student, change in HARMLESS.items():
        document = copy.deepcopy(solved)
        change(document, copy.deepcopy(released))
        course.submit(student, document)
    for seed in range(RANDOM_MIXES):
        course.submit(f"mix-{seed}", mixed(copy.deepcopy(solved), released, seed))
    course.submit("renamed", solved, "Copy of ps (1).ipynb")
    course.submit("byte_order_mark", b"\xef\xbb\xbf" + json.dumps(solved).encode())
    course.submit("beside_the_blank", released)
    course.submit("beside_the_blank", solved, "final.ipynb")
    course.submit("blank", released)
    course.submit("with_a_scan", released)
    course.submit("with_a_scan", b"%PDF", "working.pdf")
    course.submit("cheating", cheating(course))
    course.submit("only_at_home", with_outputs(course.filled(**SOLVED | {"spread_code": "import mine"}), "spread_code"))
    course.submit("from_scratch", solved | {"cells": [code(SOLVED["mean_code"]), text(SOLVED["why"])], "metadata": {}})
    for student, (position, stray) in STRAYS.items():
        document = course.filled(**SOLVED | {"why": "YOUR ANSWER HERE", "limit": "Mine."})
        document["cells"].insert(awkward.place(document, position) + 1, stray)
        course.submit(student, document)
    document = course.filled(**SOLVED | {"why": "YOUR ANSWER HERE", "limit": "Mine."})
    awkward.insert(document, "limit", text("Question 4: one value is large."), offset=0)
    course.submit("names_its_question", document)
    document = course.filled(**SOLVED)
    document["cells"][awkward.place(document, "limit") - 1]["source"] += " Settles."
    course.submit("on_the_prompts_line", document)
    document = course.filled(**SOLVED | {"spread_code": "spread = 0"})
    awkward.insert(document, "spread", code("spread = 6"))
    course.submit("corrected_below", document)
    course.submit("pdf", b"%PDF-1.7")
    course.submit("script", "mean = 3", "ps.py")
    course.submit("cut_short", json.dumps(solved)[:500])
    course.submit("nested", "[" * 200_000)
    course.submit("endless", solved | {"cells": [code("1")] * 2001})
    course.submit("unrelated", solved | {"cells": [code("print(1)")], "metadata": {}})
    course.submit("other", solved | {"cells": [code("mean = 3")], "metadata": {"psetkit": {"assignment": "hw9"}}})
    course.submit("link", "").unlink()
    (course.root / "submitted/link/ps/ps.ipynb").symlink_to(course.root / "source/ps/ps.ipynb")
    return course, course.grade(succeeds=False)


def test_each_harmless_edit_keeps_the_score(graded):
    course, grades = graded
    students = [*HARMLESS, "renamed", "byte_order_mark", "beside_the_blank"]
    assert {student: scores(grades[student]) for student in students} == dict.fromkeys(students, FULL)
    for student in students:
        nbformat.validate(nbformat.from_dict(course.graded(student)))
        assert SOLVED["why"] in str(course.graded(student))


def test_any_mix_of_harmless_edits_keeps_the_score(graded):
    students = [f"mix-{seed}" for seed in range(RANDOM_MIXES)]
    assert {student: scores(graded[1][student]) for student in students} == dict.fromkeys(students, FULL)


def test_the_master_decides_tests_and_points(graded):
    assert scores(graded[1]["cheating"]) == FULL | {"mean": 0, "spread": 0}


def test_a_blank_scores_zero_and_needs_no_marking_unless_a_scan_came_with_it(graded):
    assert scores(graded[1]["blank"]) == dict.fromkeys(FULL, 0)
    assert not any(score.pending for score in graded[1]["blank"].scores)
    assert [score.question.name for score in graded[1]["with_a_scan"].scores if score.pending] == ["why", "limit"]


def test_repairs_are_recorded_and_doubts_flagged(graded):
    grades = graded[1]
    assert grades["solved"].result.fixes == grades["solved"].notes == grades["solved"].doubts == []
    for student, facts in {
        "renamed": ("Copy of ps (1).ipynb", "ps.ipynb"),
        "test_deleted": ("restored", "scale"),
        "code_as_markdown": ("“2. Write a function that multiplies by sigma”", "back to code"),
        "import_in_locked_cell": ("Restored", "“1. Find the mean of the data”", "kept the lines"),
        "colab": ("kernel", "conda-env-stats-py"),
    }.items():
        assert mentions("\n".join(grades[student].result.fixes), *facts)
    assert grades["beside_the_blank"].doubts == []
    assert "needs a library" in grades["only_at_home"].notes[0]
    assert scores(grades["from_scratch"]) == {"mean": 1, "scale": 0, "spread": 0, "why": None, "limit": None}
    assert "It is unclear whether" in grades["from_scratch"].notes[0]


def test_what_cannot_be_graded_is_named_and_never_a_zero(graded):
    for student, problem in {
        "pdf": "it is a PDF",
        "script": "it has no notebook, only ps.py",
        "cut_short": "damaged or cut short",
        "nested": "nested too deeply",
        "endless": "2,001 cells, and the limit is 2,000",
        "unrelated": "has none of the cells or names of ps",
        "other": "is hw9, not ps",
        "link": "it has no notebook",
    }.items():
        assert problem in graded[1][student].result.problem
        assert set(scores(graded[1][student]).values()) == {None}


def test_an_answer_in_an_odd_place_is_never_a_silent_zero(graded):
    grades = graded[1]
    assert scores(grades["stray_with_heading"])["why"] is None
    for student in ("stray_at_the_end", "names_its_question"):
        why, limit = grades[student].scores[-2:]
        assert why.needs_mark and "psetkit-added-1" in {*why.answer.cells} & {*limit.answer.cells}
    for student in ("stray_comment", "stray_at_the_top"):
        doubt = grades[student].doubts[0]
        assert doubt.kind is DoubtKind.STRAY_TEXT and "ps/why" in doubt.questions and "“4. Why does" in doubt.text
    assert scores(grades["on_the_prompts_line"])["limit"] is None
    assert [score.question.name for score in grades["corrected_below"].scores if score.pending] == ["spread", "why"]


def test_hand_marked_code_in_an_added_cell_and_answers_typed_into_a_test(tmp_path):
    cells = [
        answer("a", "result = 6"),
        plain_test("visible", 1, "assert result == 6"),
        cell("code", "memo = 'Model'", "memo", grade=True, solution=True, points=2),
        plain_test("length", 4, "assert len(memo) > 3"),
    ]
    course = Scratch(tmp_path, cells, plain=True)
    course.run("release")
    document = course.filled(a="result = 7", visible="result = 6\nassert result == 6")
    document["cells"].append(code("memo = 'My own'"))
    course.submit("s", document)
    course.submit("imports", course.filled(a="from tqdm.auto import tqdm\nresult = sum(tqdm([6]))\nimport absent"))
    grades = course.grade()
    assert scores(grades["s"]) == {"visible": 1, "memo": None, "length": 4}
    assert doubts(grades["s"]) == [(DoubtKind.ANSWER_IN_TEST, ["visible"])]
    assert mentions(grades["s"].doubts[0].text, "`result`", "cell visible")
    assert grades["imports"].points == 1
    assert "needs a library" in grades["imports"].notes[0]
