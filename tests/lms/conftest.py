"""A small course for the TA's commands, which run in this process to keep the tests quick."""

import csv
import io
import json
import shutil
import zipfile

import pytest
from building import Scratch, answer, formgrade, give_mark, plain_test, write, written

CELLS = [
    answer("x", "x = 1"),
    plain_test("test_x", 6, "assert x == 1"),
    answer("y", "y = 2"),
    plain_test("test_y", 3, "assert y == 2"),
    written("why", 1, "Because."),
]
POLICY = {"grace_minutes": 15, "percent_per_day": 10, "zero_after_days": 5}


class Desk(Scratch):
    """The assignment is out of 10, and due at 23:59 on 19 February 2027 in Los Angeles."""

    def configure(self, due="2027-02-19 23:59", policy=POLICY):
        settings = f"COURSE = {{'time_zone': 'America/Los_Angeles'}}\nLATE_POLICY = {policy}\n"
        write(self.root / "course_config.py", f"{settings}ASSIGNMENTS = {{'ps': {{'due': {due!r}}}}}")

    def work(self, tag="", points=9, **more):
        """A notebook that earns 9, 6 or 0 automatic points. The tag tells it from others."""
        sources = {"x": f"x = {int(points >= 6)}  # {tag}", "y": f"y = {2 * (points == 9)}"}
        return json.dumps(self.filled(**sources | more)).encode()

    def file(self, name, content):
        return write(self.root.parent / "downloads" / name, content)

    def zipped(self, files):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return buffer.getvalue()

    def roster(self, text, **options):
        return self.do("roster", self.file("roster.csv", text), **options)

    def collect(self, files, *options):
        return self.do("collect", "ps", self.file("download.zip", self.zipped(files)), *options)

    def placed(self, student):
        folder = self.root / "submitted" / student / "ps"
        return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    def notebooks(self):
        return {path.parts[-3]: path.read_bytes() for path in self.root.glob("submitted/[!.]*/ps/ps.ipynb")}

    def kept(self):
        return [path.read_bytes() for path in (self.root / "submitted/.attempts").rglob("*") if path.is_file()]

    def mark(self, student, question, points, extra=None):
        give_mark(self.course, self.assignment, student, question, adjustment=points, extra=extra, reason="Read.")

    def formgrade(self, student, question, points, extra=None):
        formgrade(self.course, self.assignment, student, question, points, extra=extra)

    def table(self, name):
        with open(self.root / name, encoding="utf-8", newline="") as file:
            return list(csv.reader(file))

    def export(self, lms, *options):
        self.printed = self.do("export", "ps", "--to", lms, *options)
        return self.table(f"ps-{lms}.csv")

    def scores(self, *options):
        return {row[3]: float(row[9]) if row[9] else None for row in self.export("csv", *options)[1:]}

    def copy(self, folder):
        return Desk(shutil.copytree(self.root, folder / "course"))


@pytest.fixture(scope="session")
def released_course(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("lms") / "course", CELLS)
    desk.configure()
    desk.run("release", "ps")
    return desk


@pytest.fixture
def desk(released_course, tmp_path):
    return released_course.copy(tmp_path)


@pytest.fixture(scope="session")
def graded_course(released_course, tmp_path_factory):
    """From a Brightspace download. Everyone's work is final; "absent" has none."""
    desk = released_course.copy(tmp_path_factory.mktemp("graded"))
    people = {
        "prompt": ("Feb 19, 2027 905 AM", 9),
        "grace": ("Feb 20, 2027 1214 AM", 9),
        "late": ("Feb 20, 2027 1215 AM", 9),
        "later": ("Feb 21, 2027 100 AM", 6),
        "latest": ("Feb 25, 2027 1200 AM", 9),
    }
    rows = [f"{name},Student,{name.title()},{name}@example.edu" for name in [*people, "absent"]]
    desk.roster("\n".join(["id,first_name,last_name,email", *rows]))
    desk.collect(
        {
            f"{number}-77 - Student {name.title()} - {when}/Copy of ps.ipynb": desk.work(name, points)
            for number, (name, (when, points)) in enumerate(people.items(), 500)
        }
    )
    desk.grade()
    return desk


@pytest.fixture
def graded(graded_course, tmp_path):
    return graded_course.copy(tmp_path)


@pytest.fixture
def plain(tmp_path):
    return Desk(tmp_path / "course", CELLS, plain=True)
