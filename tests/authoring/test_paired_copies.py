"""A master that real jupytext keeps a text copy of."""

import shutil

import jupytext
import nbformat
import pytest
from building import PROJECT, Scratch, answer, cell, code, judged, notebook, plain_test, text, write, written
from jupytext.cli import jupytext as run_jupytext

from psetkit.course.data import master_digest, support_files
from psetkit.course.folder import Course
from psetkit.notebooks.loading import load_assignment
from psetkit.workflows.authoring.releasing import release_files

CELLS = [
    text("# Coins\n"),
    code("\nimport math\n"),
    text("Find `x`."),
    cell("code", "x = math.factorial(4) + 18\n", "whole", solution=True),
    plain_test("t", 1.0, "assert x == 42\n"),
    text("Find `x`."),
    answer("marked", "y = 2 * x"),
    judged("u", 1, "check.value('y')"),
    written("why", 1, "Because."),
]
WITH_METADATA = ["py:percent", "py:light", "py:hydrogen", "md", "Rmd", "md:myst", "mystnb:myst"]


def released(root, name="ps"):
    course = Course.open(root)
    return release_files(course, load_assignment(course, name)), master_digest(course, name)


def convert(source, target, form, *options):
    run_jupytext([str(source), "--quiet", "--to", form, "--output", str(target), *options])


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("form", [*WITH_METADATA, "py:sphinx", "py:nomarker", "markdown"])
def test_a_copy_is_left_out_under_any_name(tmp_path, form, header):
    folder, ending = Scratch(tmp_path, CELLS).root / "source/ps", form.partition(":")[0]
    master = nbformat.from_dict(notebook(CELLS))
    if not header:
        master.metadata.jupytext = {"notebook_metadata_filter": "-all", "cell_metadata_filter": "-all"}
    for name in ("ps", "ps.nb", "scripts/ps", "script_of_ps"):
        write(folder / f"{name}.{ending}", jupytext.writes(master, form))
    assert support_files(Course.open(tmp_path), "ps") == {}


def test_a_copy_that_is_out_of_date_is_left_out_and_other_scripts_are_not(tmp_path):
    folder = Scratch(tmp_path, CELLS).root / "source/ps"
    student_version = nbformat.reads(released(tmp_path)[0]["ps.ipynb"].decode(), 4)
    write(folder / "ps.md", jupytext.writes(nbformat.from_dict(notebook([answer("old", "z = 1")])), "md"))
    write(folder / "ps.py", "import math\n\ndef two():\n    return 2")
    write(folder / "ps_tools.py", jupytext.writes(nbformat.from_dict(notebook([code("two = 2")])), "py:percent"))
    write(folder / "starter.py", jupytext.writes(student_version, "py:percent"))
    assert list(support_files(Course.open(tmp_path), "ps")) == ["ps.py", "ps_tools.py", "starter.py"]


@pytest.mark.parametrize(("form", "place"), [*((form, "source/ps") for form in WITH_METADATA), ("py", "scripts/ps")])
def test_writing_the_master_anew_changes_neither_the_release_nor_the_digest(tmp_path, form, place):
    master = Scratch(tmp_path, [*CELLS, text("")]).root / "source/ps/ps.ipynb"
    copy = write(tmp_path / place / f"ps.{form.partition(':')[0]}", "")
    write(tmp_path / "jupytext.toml", "")
    convert(master, copy, form)
    before, content = released(tmp_path), master.read_bytes()
    convert(copy, master, "ipynb")
    assert master.read_bytes() != content
    assert released(tmp_path) == before
    write(copy, copy.read_text().replace("2 * x", "3 * x"))
    convert(copy, master, "ipynb")
    assert released(tmp_path)[1] != before[1]


def test_pairing_a_released_homework_and_writing_it_anew_keeps_its_release(tmp_path):
    for part in ("source/hw3", "source/.versions/hw3", "data"):
        shutil.copytree(PROJECT / part, tmp_path / part)
    shutil.copy(PROJECT / "course_config.py", tmp_path)
    master = tmp_path / "source/hw3/hw3.ipynb"
    convert(master, master.with_suffix(".py"), "py:percent")
    convert(master.with_suffix(".py"), master, "ipynb")
    assert released(tmp_path, "hw3")[0] == {"hw3.ipynb": (PROJECT / "release/hw3/hw3.ipynb").read_bytes()}


def test_stock_nbgrader_hands_no_copy_to_a_student_or_their_code(tmp_path):
    course = Scratch(tmp_path, CELLS)
    master, release = tmp_path / "source/ps/ps.ipynb", tmp_path / "release/ps/ps.ipynb"
    before = write(release, released(tmp_path)[0]["ps.ipynb"]).read_bytes()
    run_jupytext([str(master), "--quiet", "--set-formats", "ipynb,py:percent,md"])
    convert(master.with_suffix(".py"), master, "ipynb")
    assert released(tmp_path)[0] == {"ps.ipynb": before}
    course.command("nbgrader", "generate_assignment", "ps", "--force")
    course.submit("s", course.filled(whole="from ps import x", marked="y = 84"))
    course.command("nbgrader", "autograde", "ps")
    assert [path.name for folder in ("release", "autograded/s") for path in (tmp_path / folder / "ps").iterdir()] == [
        "ps.ipynb"
    ] * 2
    convert(master.with_suffix(".md"), master, "ipynb")
    grade = course.grades()["s"]
    assert grade.points == 1 and grade.state != "stale"
