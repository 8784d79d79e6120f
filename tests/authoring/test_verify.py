"""Each assignment here has one flaw, and one run of `verify` must find them all."""

import pytest
from building import Scratch, answer, judged, mentions, notebook, plain_test, supplied, text, write, written

CHECK = judged("t", 1, "check.value('x')")
SOLUTION = answer("a", "x = 2 / 7")


def with_variants(variants):
    return [answer("a", "x = 2 / 7", variants), CHECK]


FLAWS = {
    "total": ([SOLUTION, CHECK], "points is 5 in course_config.py, but the cells add up to 1"),
    "extra": ([written("w", 1, "Text", "- (1) A\n- (extra 2) B")], "extra_credit is 0 in course_config.py"),
    "rubric": ([written("w", 3, "Text", "- (1) A")], "cell w: it is worth 3 points, but its rubric adds up to 1"),
    "broken": ([answer("a", "x = 1 / 0"), CHECK], "cell a raised ZeroDivisionError"),
    "failing": ([SOLUTION, plain_test("t", 1, "assert x > 1")], "cell t: the reference solution does not earn all"),
    "shape": ([SOLUTION, judged("t", 1, "check.value('x', shape=(2,))")], "cell t: in the reference solution, `x` is"),
    "free": ([supplied("s", "x = 3"), answer("a", "x = 3"), CHECK], "cell t: the blank release does not score"),
    "uncaught": (with_variants("# slip: Hint.\n# - 2 / 7\n# + 4 / 14"), "the slip “Hint.” loses no points"),
    "twins": (with_variants("# slip: A.\n# + x = 1\n# slip: B.\n# + x = 1.0"), "“B.” does not get its own hint"),
    "syntax": (with_variants("# slip: Hint.\n# + x = ("), "the slip “Hint.” is not valid Python"),
    "rejected": (with_variants("# right: rounded\n# + x = 0.29"), "the right way “rounded” loses points"),
    "number": ([text("You should get 0.2857."), SOLUTION, CHECK], "cell t: the release shows 0.2857"),
    "told": (
        [SOLUTION, CHECK, written("w", 1, "Text", "- (1) Gets it.\n  missed: It is $28.6\\%$.\n  note: 0.2857")],
        "cell w: students read the rubric item “It is $28.6\\%$.”, and its 28.6\\% gives away `x`",
    ),
    "hinted": (with_variants("# slip: Not 0.29.\n# + x = 1"), "cell a: students read the hint “Not 0.29.”"),
    "line": ([text("Try `x = 2 / 7`."), SOLUTION, CHECK], "cell a: the release shows `x = 2 / 7`"),
    "prose": (
        [text(f"Hint. {'It is so because of this. ' * 1}{'word ' * 12}ends."), written("w", 1, f"{'word ' * 12}ends.")],
        "cell w: the release shows `word word",
    ),
    "imports": (
        [supplied("s", "from psetkit import check"), SOLUTION, CHECK],
        "cell s: the release shows `from psetkit",
    ),
    "stray_slip": ([supplied("s", "# slip: Oops."), SOLUTION, CHECK], "cell s: the release shows `# slip: Oops.`"),
    "exported": ([SOLUTION, CHECK], "copy.txt would go to students"),
    "rebound": ([SOLUTION, CHECK, supplied("s", "x = 0")], "cell s: it sets `x` again after cell t checked it"),
    "follows": ([SOLUTION, judged("t", 1, "check.value('x', follows=['y'])")], "cell t: follows names `y`"),
    "toothless": (
        [SOLUTION, judged("t", 1, "check.value('x', atol=5)")],
        "`x` still passes when it is scaled or shifted",
    ),
    "working": (
        [answer("a", "x = 2 / 7\n### BEGIN WORKING\nx = 3 / 7\n### END WORKING"), CHECK],
        "cell t: the working does not come to the solution's answer",
    ),
    "twice": (
        [
            supplied("s", "data = [3, 1]"),
            answer("a", "x = 2 / 7", "# slip: Hint.\n# + x = 3 / 7\n# + getattr(data, 'sort')()"),
            CHECK,
            answer("b", "y = x + data[0]"),
            judged("later", 1, "check.value('y')"),
        ],
        "the slip “Hint.” is charged again in later",
    ),
    "example": (
        [answer("a", "f = lambda x: 1 / x"), judged("t", 1, "check.calls('f', cases=[(2,)], example=(0,))")],
        "cell t: the self-check rejects the reference: f raises ZeroDivisionError",
    ),
    "gives": (
        [answer("a", "f = lambda x: 1 / x"), judged("t", 1, "check.calls('f', cases=[(2,)], example=(3,), gives=0.3)")],
        "cell t: the self-check rejects the reference: f gives 0.333333 when called with (3), but it should give 0.3.",
    ),
}
SOUND = {
    "checked_late": [
        answer("a", "x = 2 / 7\ny = 3 / 7", "# slip: Y.\n# - 3 / 7\n# + 4 / 7"),
        judged("first", 1, "check.value('y')"),
        answer("b", "z = 5 / 7", "# slip: Z.\n# - 5 / 7\n# + 6 / 7"),
        judged("second", 2, "check.value('z')\ncheck.value('x')"),
        answer("c", "w = x / 3", "# slip: W.\n# - / 3\n# + * 3"),
        judged("third", 1, "check.value('w')"),
    ],
    "sound": with_variants("# slip: Upside down.\n# - 2 / 7\n# + 7 / 2\n# right: rounded\n# + x = 0.2857"),
    "idle": [SOLUTION, CHECK],
    "placeholder": [
        *with_variants("# slip: Hint.\n# + x = 0"),
        answer("b", "y = x + 1 / 9", "# slip: Add.\n# - x +\n# + x -"),
        judged("later", 1, "check.value('y')"),
    ],
}


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    course = Scratch(tmp_path_factory.mktemp("verify"))
    masters = {name: cells for name, (cells, _) in FLAWS.items()} | SOUND
    assignments = {name: {} for name in masters} | {"total": {"points": 5}}
    write(course.root / "course_config.py", f"ASSIGNMENTS = {assignments}")
    for name, cells in masters.items():
        write(course.root / "source" / name / f"{name}.ipynb", notebook(cells))
    write(course.root / "source/exported/copy.txt", SOLUTION["source"])
    return course, course.run("release", succeeds=False).split("\n")


@pytest.mark.parametrize("name", FLAWS)
def test_a_flaw_is_found_and_stops_the_release(outcome, name):
    course, lines = outcome
    assert any(line.startswith(f"{name}: ") and FLAWS[name][1] in line for line in lines), lines
    assert not (course.root / "release" / name).exists()


def test_sound_assignments_are_released_and_idle_questions_reported(outcome):
    course, lines = outcome
    assert mentions("\n".join(lines), "sound is sound", "1 automatic", "0 hand-marked", "1 slip", "1 other right way")
    [note] = [line for line in lines if "No slip" in line and line.split(":")[0] in SOUND]
    assert mentions(note, "idle", "t")
    assert sorted(path.name for path in (course.root / "release").iterdir()) == sorted(SOUND)


MANY_FLAWS = [
    answer("a1", "x = 2 / 7", "# slip: Hint.\n# - 9 / 7\n# + 1"),
    judged("t1", 1, "check.value('x', shap=())\ncheck.valeu('x')"),
    answer("a2", "y = [0.1, 0.2]"),
    judged("t2", 1, "check.value('y')"),
    answer("a3", "z = 3 / 7", "# right: rounded\n# + z = 0.43"),
    judged("t3", 1, "check.value('z')"),
    answer("a4", "w = z / 3", "# slip: Hint.\n# - / 3\n# + * 3"),
    judged("t4", 1, "check.value('w')"),
    written("why", 2, "Because.", "- 2 points for why"),
]


def test_one_run_reports_every_problem_and_one_question_only_its_own(tmp_path):
    course = Scratch(tmp_path, MANY_FLAWS)
    printed = course.run("verify", succeeds=False)
    expected = ["cell a1: a variant replaces", "shap", "valeu", "cell t2: in the reference", "cell a3: the right way"]
    assert [each for each in (*expected, "cell why: the rubric line") if each not in printed] == []
    assert printed.count("ps.ipynb") == 5, printed
    assert mentions(course.run("verify", "ps", "--question", "a4"), "a4 is sound", "1 slip")
    one = course.run("verify", "ps", "--question", "t3", succeeds=False)
    assert [each for each in expected if each in one] == ["cell a3: the right way"]


def test_a_check_that_lets_one_wrong_answer_pass_is_not_called_sound(tmp_path):
    def master(options):
        return [answer("a", "x = [1 / 7, 5 / 7, 3 / 7]"), judged("t", 1, f"check.value('sum(x)', label='x'{options})")]

    course = Scratch(tmp_path, master(""))
    printed = course.run("verify")
    assert mentions(printed, "`x`", "passes", "shuffled")
    assert "is sound" not in printed
    course.write_master(master(", forgives=['shuffled']"))
    assert "is sound" in course.run("verify")
