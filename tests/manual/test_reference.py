"""Each block of commands outside the two paths, run in order on a small course with the names that the manual uses."""

import re
import shutil
import zipfile

import pytest
from browser import marking_server
from building import Scratch, answer, code, judged, notebook, text, write
from otter_masters import case, question
from pages import PAGES, PATHS, command_blocks
from terminal import Terminal

pytestmark = pytest.mark.slow

NEED_A_SERVER = {
    "dask": "tests/sandbox/test_cluster.py",
    "--scheduler": "tests/sandbox/test_cluster.py",
    "--refresh": "tests/environments/test_building.py",
}
"""Commands with one of these words are run by that file, which starts the cluster or the package index."""
BLOCKS = {
    f"{page}:{number}": runnable
    for page in PAGES
    if page not in PATHS
    for number, block in enumerate(command_blocks(page), 1)
    if (runnable := [each for each in block if NEED_A_SERVER.keys().isdisjoint(each.words) and each.words[0] != "ssh"])
}

DUE = {"hw1": "2026-01-23", "ps1": "2026-01-30", "hw3": "2026-02-20", "hw4": "2026-03-06", "hw5": "2026-03-20"}
SETTINGS = """ASSIGNMENTS = {{
{}
}}
LATE_POLICY = {{"percent_per_day": 10, "zero_after_days": 5, "slip_days": 2}}
""".format("\n".join(f'    "{name}": {{"release": "2026-01-05", "due": "{due}"}},' for name, due in DUE.items()))
CLASS_LIST = "Student,ID,SIS Login ID,Section,hw3 (7)\nPoints Possible,,,,2\n" + "".join(
    f'"{name.title()}, Student",{number},s{name},A,\n' for number, name in enumerate(["one", "two"], 11)
)
WORK = {"sone": "alpha_pots = 4", "stwo": "alpha_post = 3"}


def master(prompt="Set `alpha_post`.", value="3"):
    return [
        text(prompt),
        answer("posterior_code", f"alpha_post = {value}", "# slip: Count again.\n# + alpha_post = 17"),
        judged("q2_3_posterior", 2, "check.value('alpha_post')"),
    ]


def write_download(course, path, work):
    with zipfile.ZipFile(path, "w") as download:
        for student, filled in work.items():
            handed_in = write(course.root.parent / "handed-in.ipynb", filled)
            download.write(handed_in, f"{student}/hw3.ipynb")


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    course = Scratch(tmp_path_factory.mktemp("manual") / "course", master(), assignment="hw3")
    write(course.root / "course_config.py", SETTINGS)
    for name in DUE:
        write(course.root / f"source/{name}/{name}.ipynb", notebook(master()))
    course.run("release")
    for name in ("class.csv", "gradebook.csv"):
        write(course.root / name, CLASS_LIST)
    write(course.root / "groups.csv", "id,team\nsone,red\nstwo,red\n")
    for name in ("download.zip", "drafts.zip"):
        write_download(course, course.root / name, {each: course.filled(posterior_code=WORK[each]) for each in WORK})
    course.run("roster", "class.csv")
    course.run("collect", "hw3", "download.zip")
    course.run("grade", "hw3")
    return course


def replace_the_problem(course, command):
    course.write_master(master(f"Set `alpha_post` anew, for {command.words[3]}.", str(len(command.words[3]))))


def hand_in_a_wrong_value(course, command):
    course.submit("sone", course.filled(posterior_code="alpha_post = 4"))
    course.run("grade", "hw3")


def raise_the_doubt(course, command):
    """Its group's name ends in a hash, which the page only gives an example of."""
    kind = command.words[3].rpartition("-")[0]
    failing = "import no_such_library" if kind == "missing-library" else "open('C:/Users/me/counts.txt')"
    course.submit("sone", course.filled(posterior_code=f"{failing}\nalpha_post = 3"))
    command.words[3] = re.search(rf"{kind}-\w+", course.run("grade", "hw3"))[0]


def write_otter_masters(course, command):
    for name in ("hw1", "hw2"):
        write(course.root / f"{name}.ipynb", notebook(question("q1", "x = 1 # SOLUTION", case("x == 1", "True"))))


def write_archives(course, command):
    for name in (word for word in command.words if word.endswith(".zip")):
        course.run("archive", "--output", name)


def hand_in_ps1(course, command):
    other = Scratch(course.root, assignment="ps1")
    other.submit("sone", other.released())


def add_hw2_with_forms(course, command):
    declaration = "from psetkit import Parameters\n\ngiven = Parameters()\ngiven.vary('count', 23, between=(20, 90))"
    cells = [code(declaration), *master("Set `alpha_post` to twice {{count}}.", "2 * given.count")]
    write(course.root / "source/hw2/hw2.ipynb", notebook(cells))
    write(course.root / "course_config.py", SETTINGS + 'ASSIGNMENTS["hw2"] = {"forms": 2}\n')


PREPARATIONS = {
    r"--correction|--new-problem": replace_the_problem,
    r"remedy .*--accept": hand_in_a_wrong_value,
    r"settle hw3 [a-z-]+-\w{6}\b": raise_the_doubt,
    r"--from-otter": write_otter_masters,
    r"--earlier|--restore": write_archives,
    r"grade ps1": hand_in_ps1,
    r"release hw2": add_hw2_with_forms,
}
"""What must have happened, for a command that matches to make sense."""


@pytest.mark.parametrize("place", BLOCKS)
def test_the_commands_succeed(place, graded, tmp_path):
    course = Scratch(shutil.copytree(graded.root, tmp_path / "course"), assignment="hw3")
    terminal = Terminal(course.root)
    for command in BLOCKS[place]:
        for pattern, prepare in PREPARATIONS.items():
            if re.search(pattern, str(command)):
                prepare(course, command)
        if command.words[:2] == ["psetkit", "mark"]:
            with marking_server(course.root, *command.words[2:]) as address:
                assert address.startswith("http://127.0.0.1:")
        else:
            terminal.run(command)
