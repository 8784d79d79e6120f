"""psetkit as a user installs it: in a clean environment, away from the checkout."""

import csv
import os
import re
import shutil
import subprocess
import sys

import pytest
from bs4 import BeautifulSoup
from building import BIN, PROJECT, Scratch, mentions, named, printed_by, read

pytestmark = pytest.mark.slow

LEVELS_IN_HW3 = {"90%", "95%", "2.5%"}


class Installed(Scratch):
    starts_afresh = True

    def __init__(self, root, environment, assignment):
        super().__init__(root, assignment=assignment)
        self.environment = environment

    def command(self, program, *arguments, **options):
        return super().command(self.environment / "bin" / program, *arguments, **options)


def install(environment, python, requirement):
    subprocess.run([BIN / "uv", "venv", "--quiet", "--python", python, environment], check=True)
    options = ["--python", environment, "--compile-bytecode", "--constraint", PROJECT / "requirements.txt"]
    subprocess.run([BIN / "uv", "pip", "install", "--quiet", *options, requirement], check=True)


def require_every_loss_explained_and_no_value_told(pages):
    """Of all that the pages say above the students' own work."""
    memos_short = 0
    for path in pages:
        html = path.read_text("utf-8")
        feedback = BeautifulSoup(html[html.index("<main") : html.index('class="card work"')], "html.parser")
        for result in feedback.select(".result"):
            earned, possible = map(float, result.select_one(".tag").text.split("/"))
            changes = [float(each.text.replace("−", "-")) for each in result.select("li > b:not([title])")]
            assert possible + sum(changes) == pytest.approx(earned, abs=0.03), result.text
            assert "You may ask why" not in result.text and "See the marker" not in result.text
        memos_short += "Give the lowest and the highest" in feedback.text
        # hw3's numerical answers are fractions, apart from a few counts such as 18 and 108.
        told = " ".join(each.text for each in feedback.select("li > span, .remark"))
        told = re.sub(r"“[^”]*”|question \d\.\d|gave [\d.]+ of [\d.]+", "", told)
        assert set(re.findall(r"\d*\.\d+%?|\d+%|\b(?:18|108)\b", told)) <= LEVELS_IN_HW3, path
    assert memos_short


def test_the_demo_runs_from_a_wheel_whose_masters_no_submission_can_read(tmp_path):
    subprocess.run([BIN / "uv", "build", "--quiet", "--out-dir", tmp_path, PROJECT], check=True)
    environment = tmp_path / "environment"
    install(environment, sys.executable, next(tmp_path.glob("*.whl")))
    printed = Installed(tmp_path, environment, "hw3").run("demo")
    course = Installed(tmp_path / "demo-course", environment, "hw3")
    with (course.root / "hw3-csv.csv").open() as file:
        scores = [row["score"] for row in csv.DictReader(file)]
    assert (len(scores), scores.count("")) == (30, 3)
    assert len(set(scores)) > 15
    assert len(list(course.root.glob("feedback/*/hw3/*.html"))) == 27
    assert "NO REASON" not in printed and "blanked" not in printed
    require_every_loss_explained_and_no_value_told(course.root.glob("feedback/*/hw3/*.html"))
    assert (course.root / "hw3-report.html").exists()
    assert "psetkit mark hw3" in printed

    [example] = environment.glob("**/psetkit/_course/example")
    assert (example / "source/rides/rides.ipynb").is_file()
    assert (example / "data/rides.csv").read_bytes() == (PROJECT / "example/data/rides.csv").read_bytes()

    [master] = environment.rglob("hw3.ipynb")
    search = f"import pathlib\nprint(list(pathlib.Path({str(environment)!r}).glob('**/psetkit/_course/**/*.*')))"
    assert str(master) in course.command("python", "-c", search)
    document = course.released()
    next(cell for cell in document["cells"] if cell["id"].endswith("_code"))["source"] = search
    course.submit("curious", document)
    course.run("grade", "hw3", "--student", "curious")
    assert printed_by(next(cell for cell in course.graded("curious")["cells"] if cell["source"] == search)) == "[]\n"


def test_a_new_course_from_a_git_url_on_python_3_13(tmp_path):
    python = shutil.which("python3.13")
    if not (
        python and subprocess.run([python, "-V"], capture_output=True).returncode == 0 and (PROJECT / ".git").exists()
    ):
        assert not os.environ.get("CI"), "CI must provide python3.13"
        pytest.skip("needs python3.13 and a git checkout")
    # The environment lies inside the course folder, as it often does.
    environment = tmp_path / "course" / ".venv"
    install(environment, python, f"psetkit @ git+{PROJECT.as_uri()}")
    course = Installed(tmp_path / "course", environment, "hw4")
    course.run("init", ".")
    course.command("nbgrader", "generate_assignment", "hw4")
    assert course.released() == read(PROJECT / "release/hw4/hw4.ipynb")
    course.submit("s", course.released())
    assert course.grade()["s"].points == 0
    assert "is not empty" in course.run("init", ".", succeeds=False)

    Installed(tmp_path, environment, "").run("init", "small", "--blank")
    small = Installed(tmp_path / "small", environment, "coins")
    assert mentions(small.run("verify", "coins"), "coins is sound", "3 automatic", "2 hand-marked")
    small.run("release", "coins")
    small.submit(
        "s", small.filled(posterior_code="import sys\nprint(sys.version)\npost_a, post_b, post_mean = 9, 12, 9 / 21")
    )
    assert small.grade()["s"].points == 2
    assert printed_by(named(small.graded("s"), "posterior_code")).startswith("3.13")
