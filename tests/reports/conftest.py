"""One small class, collected from Brightspace, graded and marked once. Each test gets a copy."""

import json
import shutil
import zipfile

import pytest
from browser import HOSTILE, HOSTILE_SVG
from bs4 import BeautifulSoup
from building import Scratch, answer, code, give_mark, judged, named, plain_test, text, write, written

SLIP = "# slip: Count the prior's tosses too.\n# + mean = 0.75 + 0 * 616161"
RUBRIC = """- (2) Reads the prior.
  missed: Count what the prior adds to 0.625.
  note: Be generous.
- (1) Says which way it pulls."""
CELLS = [
    text("## Coins\n\nFind the mean, $\\mu$."),
    answer("mean_code", "mean = 5 / 8  # model working", SLIP),
    judged("mean", 2, "check.value('mean')"),
    answer("twice_code", "twice = 2 * mean\nlaw = 'a * b'"),
    judged("twice", 2, "check.value('twice', follows=['mean'])\ncheck.formula('law', over={'a': (1, 2), 'b': (1, 2)})"),
    answer("double_code", "def double(x):\n    return 2 * x"),
    judged("double", 1, "check.calls('double', cases=[(424242,)])"),
    plain_test(
        "plain",
        2,
        "assert double(1) < 9\n### BEGIN HIDDEN TESTS\nprint(313131)\n"
        "assert double(313131) == 626262, 'wanted 626262'\n### END HIDDEN TESTS",
    ),
    answer("last_code", "last = 1"),
    plain_test("last", 0, "assert last == 1"),
    written("why", 3, "The prior acts as tosses.", RUBRIC),
]
RIGHT = {
    "mean_code": "mean = 0.625",
    "twice_code": "twice = 2 * mean\nlaw = 'b * a'",
    "double_code": "def double(x):\n    return x + x",
    "last_code": "last = 1",
    "why": "My own words.",
}
STUDENTS = {
    "right": {},
    "late": {},
    "slipper": {"mean_code": "mean = 0.75"},
    "keeper": {
        "mean_code": "mean = 0.9",
        "double_code": "seen = []\ndef double(x):\n    seen.append(x)\n    return 0",
        "last_code": "print(seen)\nraise type(f'E{seen[0]}', (Exception,), {})(seen)",
    },
    "typo": {"mean_code": "mean = 0.9", "last_code": "last = oen"},
    "alike-one": {
        "mean_code": "mean = 0.9",
        "twice_code": "twice = 2 * mean\nlaw = 'a + b'",
        "why": "YOUR ANSWER HERE",
    },
    "alike-two": {"mean_code": "mean = 0.9", "twice_code": f"twice = 2 * mean\nlaw = 'b + a'  # {HOSTILE[2]}"},
    "hostile": {
        "mean_code": f"mean = 0.9  # </pre>{HOSTILE[1]}{HOSTILE[2]}",
        "why": "\n\n".join(["Attack. ![](hostile.svg)", *HOSTILE]),
    },
}


class Class(Scratch):
    def page_path(self, student):
        return self.root / "feedback" / student / "ps" / "ps.html"

    def page(self, student):
        return BeautifulSoup(self.page_path(student).read_bytes(), "html.parser")

    def results(self, student):
        """The words beside each question, by its name."""
        found = [" ".join(each.get_text().split()) for each in self.page(student).select(".result")]
        return dict(each.split(" ", 1) for each in found)

    def mark(self, student, name, ticks=(), **fields):
        give_mark(self.course, "ps", student, name, ticks, **fields)

    def collect(self, files, *options):
        with zipfile.ZipFile(path := self.root.parent / "download.zip", "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return self.do("collect", "ps", path, *options)

    def work(self, **answers):
        return json.dumps(self.filled(**RIGHT | answers))

    def packed(self, name="ps-feedback-brightspace.zip"):
        with zipfile.ZipFile(self.root / name) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    @staticmethod
    def entry(student):
        day = 21 if student == "late" else 19
        return f"{500 + list(STUDENTS).index(student)}-77 - Student {student.title()} - Feb {day}, 2020 905 AM/"


@pytest.fixture(scope="session")
def marked_class(tmp_path_factory):
    course = Class(tmp_path_factory.mktemp("reports") / "course", CELLS)
    settings = "ASSIGNMENTS = {'ps': {'due': '2020-02-19 23:59'}}\nLATE_POLICY = {'percent_per_day': 10}"
    write(course.root / "course_config.py", settings)
    course.command("nbgrader", "generate_assignment", "ps", "--no-db")
    rows = [f"{name},Student,{name.title()}" for name in [*STUDENTS, "absent"]]
    course.do("roster", write(course.root.parent / "roster.csv", "\n".join(["id,first_name,last_name", *rows])))
    files = {}
    for student, answers in STUDENTS.items():
        document = course.filled(**RIGHT | answers)
        if student == "right":
            named(document, "mean_code")["outputs"] = [{"output_type": "stream", "text": ["Saved by me."]}]
            document["cells"].append(code("added = 'by me'"))
        if student == "hostile":
            shown = [{"text/html": each} for each in HOSTILE] + [{"image/svg+xml": HOSTILE_SVG}, 7]
            outputs = [{"output_type": "display_data", "data": each} for each in shown]
            named(document, "mean_code")["outputs"] = [*outputs, None, {}, {"output_type": "error", "traceback": 1}]
            files[f"{course.entry(student)}hostile.svg"] = HOSTILE_SVG
            files[f"{course.entry(student)}<img src=fetched onerror=alert(1)>.txt"] = "A file."
        files[f"{course.entry(student)}Copy of ps.ipynb"] = json.dumps(document)
    course.collect(files)
    course.grade()
    for student in STUDENTS.keys() - {"alike-one"}:
        course.mark(student, "why", [0], comment="\n".join(HOSTILE) if student == "hostile" else "Go further.")
    return course


@pytest.fixture
def course(marked_class, tmp_path):
    return Class(shutil.copytree(marked_class.root, tmp_path / "course"))


@pytest.fixture
def blank(tmp_path):
    """An nbgrader course with nothing in it yet."""
    return Class(tmp_path / "course", plain=True)
