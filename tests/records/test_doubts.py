"""Doubt never goes out as a number, and a doubt that can change no score holds nothing."""

import json
from functools import partial

import pytest
from building import Scratch, answer, code, doubts, judged, mentions, named, text, write
from records.conftest import SETTINGS, Term, master

from psetkit import web, workflows
from psetkit.errors import PsetkitError
from psetkit.lms.grade_files import FORMATS
from psetkit.records.grades import State

REASONS = "The density must integrate to one, so $C\\ln(b/a)=1$, and that fixes it."


def ran(document, name):
    named(document, name)["execution_count"] = 1
    return document


def with_first(document, cell):
    return document | {"cells": [cell, *document["cells"]]}


def from_unknown_release(document):
    document["metadata"]["psetkit"]["version"] = "0badcafe"
    return document


def cases(term):
    """By student: their files, and the doubts that are expected, with the questions at stake."""
    work, library, here = term.work, [("missing-library", ["first"])], [("fails-here", ["first"])]
    stray = work()
    stray["cells"][3:3] = [text("The prior pulls the estimate towards one half.")]
    no_stamp = work(x=0) | {"metadata": {}}
    no_stamp["cells"][-1]["source"] = "<sub>ps, release 0badcafe</sub>"
    return {
        "library": ([work(x_code="import absent\nx = absent.f()")], library),
        "library_above": ([with_first(work(x_code="x = f()"), code("from absent.inner import f"))], library),
        "library_unused": ([with_first(work(x_code="x = math.pi"), code("import math\nimport absent"))], []),
        "other_branch": ([work(x_code="import sys\nx = {}['path'] if 'google.colab' in sys.modules else 1 / 0")], here),
        "library_after": ([work(x_code="x = 1.5\nimport absent")], []),
        "library_in_place": (
            [work(x_code="v = [0]", y_code="import absent\nv.append(2.5)\ny = v[1]")],
            [("missing-library", ["second"])],
        ),
        "library_blank": ([with_first(term.released(), code("import absent"))], []),
        "here": ([ran(work(x_code="x = float(open('/home/me/x.txt').read())"), "x_code")], here),
        "here_onward": (
            [ran(work(x_code="x = (3).colab", y_code="y = x + 1"), "x_code")],
            [("fails-here", ["first", "second"])],
        ),
        "there_too": ([work(x_code="x = 1 / 0")], []),
        "two": ([work(x=0, why="Mine."), work()], [("which-notebook", [])]),
        "two_alike": ([work(), work(x="3 / 2")], []),
        "two_with_draft": ([work(), term.filled(x_code="x = 1.5")], []),
        "two_written": ([work(why="One."), work(why="Another.")], [("which-notebook", [])]),
        "release": ([from_unknown_release(work(x=0, why="Mine."))], [("which-release", ["first"])]),
        "release_by_text": ([no_stamp], [("which-release", ["first", "why"])]),
        "release_right": ([from_unknown_release(work(why="Mine."))], []),
        "stray": ([stray], [("stray-text", ["why"])]),
        "stray_on_top": ([with_first(work(), text(REASONS))], [("stray-text", ["why"])]),
        "stray_scan": ([with_first(work(), text("![](attachment:scan.png)"))], [("stray-text", ["why"])]),
        "stray_printed": ([with_first(work(), code(f"print({REASONS!r})"))], [("stray-text", ["why"])]),
        "stray_comment": ([work(y_code=f"y = 2.5\n# {REASONS}")], [("stray-text", ["why"])]),
        "only_a_name": ([with_first(work(), text("Student One, section A, Tuesdays"))], []),
    }


@pytest.fixture(scope="module")
def graded_cases(released_term, tmp_path_factory):
    term = released_term.copy(tmp_path_factory.mktemp("doubts"))
    for student, (documents, _) in cases(term).items():
        for number, document in enumerate(documents):
            term.submit(student, document, f"copy{number}.ipynb")
    workflows.roster(term.course, write(term.root.parent / "ids.csv", "\n".join(["id", *cases(term)])))
    term.regrade()
    return term


@pytest.fixture
def doubtful(graded_cases, tmp_path):
    return graded_cases.copy(tmp_path)


def test_each_doubt_holds_its_grade_and_no_other(doubtful):
    grades, expected = doubtful.grades(), {student: each[1] for student, each in cases(doubtful).items()}
    assert {student: doubts(grades[student]) for student in expected} == expected
    exported = doubtful.export(partial=True)
    assert {student for student in expected if exported[student] is None} == {
        "release_right",
        *filter(expected.get, expected),
    }
    for give_out in (
        doubtful.export,
        lambda: workflows.export_term(doubtful.course),
        lambda: web.write_feedback(doubtful.course, "ps"),
    ):
        with pytest.raises(PsetkitError, match=r"in doubt \(missing-library\): library, library_above"):
            give_out()


def test_like_cases_are_one_group_which_one_step_settles(doubtful):
    printed = doubtful.run("status", "ps")
    command = next(line for line in printed.split("\n") if "psetkit settle ps missing-library" in line)
    assert printed.count("psetkit settle ps missing-library") == 1
    assert "for library, library_above, library_in_place." in doubtful.run(*command.split("psetkit ")[-1].split())
    assert doubtful.regrade(force=True)["library"].score == 5
    doubtful.submit("library", doubtful.work(x_code="import absent  # Again.\nx = absent.f()"), "copy0.ipynb")
    assert doubtful.regrade()["library"].state is State.DOUBTFUL
    assert mentions(doubtful.run("settle", "ps", "nothing", succeeds=False), "no", "doubts", "nothing")


def test_a_mark_or_a_remedy_settles_the_questions_that_it_decides(doubtful):
    doubtful.mark("here_onward", question="first", adjustment=10, reason="Right on Colab.")
    doubtful.mark("stray", [0])
    grades = doubtful.grades()
    assert (grades["here_onward"].score, grades["stray"].score) == (None, 19)
    workflows.remedy(doubtful.course, "ps", "second", "full marks")
    assert doubtful.grades()["here_onward"].score == 15


def test_the_other_notebook_can_be_chosen(doubtful):
    assert "only copy0.ipynb, copy1.ipynb" in doubtful.run(
        "settle", "ps", "--student", "two", "--notebook", "x", succeeds=False
    )
    doubtful.run("settle", "ps", "--student", "two", "--notebook", "copy1.ipynb")
    assert doubtful.grades()["two"].score == 15


def test_a_function_that_fails_only_here_is_in_doubt_whoever_calls_it(tmp_path):
    course = Scratch(
        tmp_path, [answer("f", "def f(x):\n    return 2 * x"), judged("t", 1, "check.calls('f', cases=[(3,)])")]
    )
    course.run("release")
    bodies = {
        "newer": "return 2 * __import__('math').colab(x)",
        "called": "return 2 * float(x, 1)\nf(1)",
        "wrong": "return x[0]",
    }
    for student, body in bodies.items():
        course.submit(student, ran(course.filled(f=f"def f(x):\n    {body}"), "f"))
    assert {student: grade.score for student, grade in course.grade().items()} == {
        "newer": None,
        "called": None,
        "wrong": 0,
    }


def test_work_that_is_too_late_to_earn_anything_is_in_no_doubt(term):
    term.hand_in("sone", term.work(x_code="import absent\nx = 1.5"), days_late=9)
    assert term.regrade()["sone"].score == 0
    workflows.extend(term.course, "ps", "sone", waive=True)
    assert term.grades()["sone"].state is State.DOUBTFUL


def test_an_unknown_order_of_attempts_matters_only_if_they_differ(term):
    emailed = {"sone": term.work(x=0), "stwo": term.work(x="3 / 2"), "sthree": term.work()}
    for student, document in emailed.items():
        term.hand_in(student, term.work(), days_late=1 if student == "sthree" else -1)
        workflows.collect(term.course, "ps", write(term.root.parent / "emailed.ipynb", document), student=student)
    assert {student: each.score for student, each in term.regrade().items()} == {
        "sone": None,
        "stwo": 15,
        "sthree": None,
    }
    workflows.collect(term.course, "ps", choose=[1, 6])
    assert {each.score for each in term.regrade().values()} == {15}


def test_any_file_of_the_students_own_sends_a_blank_answer_to_a_person(term):
    other = json.dumps({"cells": [text("My answers are here.")]})
    own = {
        "answers.odt": "x",
        "answers.doc": "x",
        "scan.tiff": "x",
        "answers.txt": "x",
        "answers": "x",
        "more.ipynb": other,
    }
    for number, (name, content) in enumerate((own | {".DS_Store": "x", "empty.txt": ""}).items()):
        term.submit(f"s{number}", term.work())
        term.submit(f"s{number}", content, name)
    states = [grade.state for grade in term.regrade().values() if grade.handed_in]
    assert states == [State.UNMARKED] * len(own) + [State.FINAL] * 2


def test_with_no_class_list_the_lmss_own_withholds_such_a_zero(tmp_path):
    term = Term(tmp_path / "course", master())
    write(term.root / "course_config.py", SETTINGS)
    workflows.release(term.course)
    for student in ("alcie", "bob"):
        term.submit(student, term.work())
    term.regrade()
    term.command("nbgrader", "db", "student", "add", "alice")
    template = write(tmp_path / "canvas.csv", "Student,ID,SIS Login ID,Section\nStudent A,1,alice,A\nStudent B,2,bob,A")
    for export in (partial(workflows.export, term.course, "ps"), partial(workflows.export_term, term.course)):
        with pytest.raises(PsetkitError, match="alice would get 0"):
            export("canvas", template=template)


@pytest.mark.parametrize("kind", FORMATS)
def test_no_format_gives_a_zero_while_work_lies_under_another_id(exported_term, tmp_path, kind):
    term = exported_term.copy(tmp_path)
    term.submit("sthere", term.work())
    with pytest.raises(PsetkitError, match=r"sthree\n.*\bsthere\b"):
        workflows.export(term.course, "ps", kind)
