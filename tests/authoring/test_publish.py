import hashlib
import json
import re
import subprocess
import sys
from datetime import date, timedelta

import nbformat
import pytest
from building import (
    answer,
    cell,
    judged,
    mentions,
    notebook,
    plain_test,
    printed_by,
    read,
    supplied,
    text,
    write,
    written,
)
from lms.conftest import Desk
from nbclient import NotebookClient

PICTURE = {"image/png": "AAAA"}
HIDDEN = "### BEGIN HIDDEN TESTS\nassert 'SECRET'\n### END HIDDEN TESTS"
CELLS = [
    text("Due {{due}}"),
    supplied(
        "setup", "from psetkit import data_file\nfrom helper import two\nn = int(data_file('n 1.txt').read_text())"
    ),
    answer("a", "x = n * two\nprint('x is', x)", "# slip: SECRET hint.\n# - n * two\n# + n"),
    judged("t", 1, "check.value('x')  # SECRET"),
    plain_test("visible", 1, f"y = x + 1\n{HIDDEN}"),
    answer("plot", "import matplotlib.pyplot as plt\nplt.plot([x, y])"),
    cell("code", f"### BEGIN SOLUTION\nz = 3\n### END SOLUTION\n{HIDDEN}", "z", grade=True, solution=True, points=0),
    written("why", 1, "Because ![](attachment:shown.png)", "- (1) SECRET ![](attachment:SECRET.png)")
    | {"attachments": {"shown.png": PICTURE, "SECRET.png": PICTURE}},
    cell(
        "markdown",
        "Present it.\n=== BEGIN MARK SCHEME ===\nSECRET\n=== END MARK SCHEME ===",
        "task",
        task=True,
        locked=True,
        points=1,
    ),
]
DATA = {"n 1.txt": b"21", "later.txt": b"5"}
INDEX = [".gitattributes", ".psetkit-published.json", "README.md", "index.html"]
ANYWAY = "--despite-late-work"
PS = ["data/n 1.txt", "ps/helper.py", "ps/ps.ipynb"]


def configure(desk, due="2020-01-17", course=None, policy=None):
    assignments = {
        "ps": {"release": "2020-01-06", "due": due, "data": ["n 1.txt"]},
        "later": {"release": "2999-01-01", "data": ["later.txt"]},
        "undated": {},
    }
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in DATA.items()}
    settings = f"ASSIGNMENTS = {assignments}\nDATA = {hashes}\nCOURSE = {course or {}}\nLATE_POLICY = {policy or {}}"
    write(desk.root / "course_config.py", settings)


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("publish") / "course", CELLS)
    write(desk.root / "source/ps/helper.py", "two = 2")
    for name in ("later", "undated"):
        write(desk.root / f"source/{name}/{name}.ipynb", notebook([answer("a", "x = 1")]))
    for name, content in (DATA | {"README.md": b"SECRET"}).items():
        write(desk.root / "data" / name, content)
    configure(desk)
    desk.run("release")
    return desk


@pytest.fixture
def desk(released, tmp_path):
    return released.copy(tmp_path)


@pytest.fixture
def public(tmp_path):
    return tmp_path / "public"


def listing(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_only_what_is_out_or_named_is_published(desk, public):
    write(desk.root / "release/ps/SECRET.txt", "")
    printed = desk.do("publish", public)
    assert listing(public) == sorted(INDEX + PS)
    assert (public / "ps/ps.ipynb").read_bytes() == (desk.root / "release/ps/ps.ipynb").read_bytes()
    assert mentions(printed, "Held back later", 2999)
    assert "Held back undated" in printed
    assert "Upload notebook" in (public / "README.md").read_text()
    desk.do("publish", public, "undated")
    assert mentions(desk.do("publish", public), "Still there", "undated")
    assert listing(public) == sorted([*INDEX, *PS, "undated/undated.ipynb"])


def test_the_index_links_to_colab_and_to_every_file(desk, public):
    configure(desk, course={"title": "<b>[x](y)</b>", "public_repository": "https://github.com/o/r.git"})
    desk.do("publish", public)
    page = (public / "index.html").read_text()
    colab = "https://colab.research.google.com/github/o/r/blob/main/ps/ps.ipynb"
    assert re.findall('href="(.*?)"', page) == ["ps/ps.ipynb", colab, "ps/helper.py", "data/n%201.txt"]
    assert "<h1>&lt;b&gt;[x](y)&lt;/b&gt;</h1>" in page
    assert f"[Open in Colab]({colab})" in (public / "README.md").read_text()


def test_a_stale_or_missing_release_or_changed_data_publishes_nothing(desk, public):
    configure(desk, due="2020-01-18")
    assert "Run `psetkit release ps` first" in desk.do("publish", public, succeeds=False)
    configure(desk)
    (desk.root / "release/later/later.ipynb").unlink()
    assert "later is missing" in desk.do("publish", public, "ps", "later", succeeds=False)
    write(desk.root / "data/n 1.txt", "22")
    assert "not the frozen file" in desk.do("publish", public, succeeds=False)
    assert not public.exists()


def test_the_courses_own_folders_are_refused(desk, public):
    public.symlink_to(desk.root / "source")
    before = listing(desk.root.parent)
    for folder in (".", "..", "source", "release/new", "data", public):
        assert "separate folder" in desk.do("publish", folder, succeeds=False)
    assert "The folder comes first" in desk.do("publish", "ps", succeeds=False)
    (desk.root / "site").mkdir()
    (desk.root / "site/ps").symlink_to(desk.root / "source/ps")
    assert "through a link" in desk.do("publish", "site", succeeds=False)
    assert listing(desk.root.parent) == before


def test_other_peoples_files_are_never_replaced_or_removed(desk, public):
    write(public / "README.md", "Mine")
    mine = write(public / "ps/ps.ipynb", "Mine")
    assert mentions(desk.do("publish", public, succeeds=False), "ps.ipynb", "not", "wrote")
    assert listing(public) == ["README.md", "ps/ps.ipynb"]
    mine.rename(public / "ps/notes.txt")
    assert "Left README.md alone" in desk.do("publish", public, "ps", "later")
    write(public / "ps/helper.py", "Edited")
    assert "Took back data/n 1.txt, ps/ps.ipynb." in desk.do("publish", public, "ps", "--withdraw")
    assert listing(public) == sorted([*INDEX, "data/later.txt", "later/later.ipynb", "ps/helper.py", "ps/notes.txt"])
    assert (public / "README.md").read_text() == "Mine"

    record = json.loads((public / INDEX[1]).read_text())
    record["hashes"]["../course/data/later.txt"] = [hashlib.sha256(b"5").hexdigest()]
    write(public / INDEX[1], record)
    assert "out of the folder" in desk.do("publish", public, "later", succeeds=False)


def test_solutions_wait_for_a_gradebook_and_until_late_work_earns_nothing(desk, public):
    assert "a class list" in desk.do("publish", public, "--solutions", succeeds=False)
    desk.roster("id\nsone")
    desk.do("extend", "ps", "sone", "--until", "2099-01-01")
    assert "sone can still" in desk.do("publish", public, "ps", "--solutions", succeeds=False)
    assert not public.exists()
    assert "sone can still" in desk.do("publish", public, "--solutions")
    assert listing(public) == sorted(INDEX + PS)

    assert "can still hand it in" in desk.do("publish", public, "ps", "--solutions", ANYWAY, succeeds=False)

    desk.do("extend", "ps", "sone", "--clear", "--waive")
    assert "never takes off all" in desk.do("publish", public, "ps", "--solutions", succeeds=False)
    configure(desk, policy={"zero_after_days": 5})
    assert "waived for sone" in desk.do("publish", public, "ps", "--solutions", succeeds=False)
    assert "with its solutions" in desk.run("publish", public, "--solutions", ANYWAY)
    assert "STILL PUBLISHED" not in desk.do("publish", public)

    desk.do("extend", "ps", "sone", "--clear")
    desk.do("extend", "ps", "sone", "--until", date.today() - timedelta(days=3))
    assert "sone can still" in desk.do("publish", public, "ps", "--solutions", ANYWAY, succeeds=False)
    desk.do("extend", "ps", "sone", "--until", date.today() - timedelta(days=7), "--shorten")
    assert "with its solutions" in desk.run("publish", public, "--solutions")

    desk.do("extend", "ps", "sone", "--until", "2099-01-01")
    assert mentions(desk.do("publish", public), "ps", "STILL PUBLISHED")
    desk.do("publish", public, "ps", "--withdraw", "--solutions")
    assert listing(public) == sorted(INDEX + PS)
    assert "olutions" not in (public / "index.html").read_text()


def test_a_new_term_is_not_published_beside_the_last_ones_solutions(desk, public, tmp_path):
    desk.roster("id\nsone")
    desk.run("publish", public, "ps", "--solutions", ANYWAY)
    before = (public / "ps/ps.ipynb").read_bytes()
    desk.do("archive", "--new-term", "keep-dates", "--despite-unfinished")
    configure(desk, due="2099-01-17")
    desk.run("release", "ps")
    assert mentions(desk.do("publish", public, succeeds=False), "holds solutions", "ps")
    assert (public / "ps/ps.ipynb").read_bytes() == before
    desk.do("publish", tmp_path / "new")
    assert listing(tmp_path / "new") == sorted(INDEX + PS)


def test_solutions_that_a_killed_run_was_writing_are_taken_back_too(desk, public):
    desk.roster("id\nsone")
    killed = (
        "import os, pathlib, sys, psetkit.workflows\n"
        "pathlib.Path.replace = lambda old, new: os._exit(9) if 'solution' in new.name else os.replace(old, new)\n"
        "psetkit.workflows.publish(psetkit.Course.open('.'), sys.argv[1], 'ps', solutions=True, despite_late_work=True)"
    )
    assert subprocess.run([sys.executable, "-c", killed, public], cwd=desk.root).returncode == 9
    assert list(public.rglob("*solution*"))
    mine = write(public / "ps/.notes.txt.0123abcd.partial", "Mine")
    desk.do("publish", public, "ps", "--withdraw", "--solutions")
    assert not list(public.rglob("*solution*")) and mine.exists()


def test_solutions_are_worked_and_run_by_themselves_and_hold_nothing_hidden(desk, public):
    desk.roster("id\nsone")
    desk.run("publish", public, "--solutions", ANYWAY)
    path = public / "ps/ps-solutions.ipynb"
    assert not re.search("SECRET|BEGIN|END |self_check|nbgrader|import psetkit|from psetkit", path.read_text())
    cells = {each["id"]: each for each in read(path)["cells"]}
    assert printed_by(cells["a"]) == "x is 42\n"
    assert any("image/png" in output["data"] for output in cells["plot"]["outputs"])
    assert list(cells["why"]["attachments"]) == ["shown.png"]
    assert cells["task"]["source"] == "Present it."
    nbformat.validate(worked := nbformat.read(path, 4))
    NotebookClient(worked, resources={"metadata": {"path": path.parent}}).execute()
