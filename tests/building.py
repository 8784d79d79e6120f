"""Build small courses and submissions, and run the real commands on them."""

import json
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import chdir, closing
from pathlib import Path

from click.testing import CliRunner
from forked_commands import FORKED, run_forked

from psetkit import workflows
from psetkit.cli import psetkit
from psetkit.course.folder import Course
from psetkit.records.book import fingerprint
from psetkit.records.gradebook import Gradebook
from psetkit.workflows.deciding.marking import ItemRequest, Marking, MarkRequest, version

PROJECT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent


def cell(cell_type, source, name=None, **nbgrader):
    made = {"cell_type": cell_type, "metadata": {}, "source": source}
    if cell_type == "code":
        made |= {"execution_count": None, "outputs": []}
    if name:
        flags = {"grade": False, "locked": False, "solution": False, "schema_version": 3}
        made["metadata"]["nbgrader"] = flags | {"grade_id": name} | nbgrader
        made["id"] = name
    return made


def text(source):
    return cell("markdown", source)


def code(source):
    return cell("code", source)


def supplied(name, source):
    return cell("code", source, name, locked=True)


def answer(name, solution, variants=""):
    region = f"\n### BEGIN VARIANTS\n{variants}\n### END VARIANTS" if variants else ""
    return cell("code", f"### BEGIN SOLUTION\n{solution}{region}\n### END SOLUTION", name, solution=True)


def plain_test(name, points, source):
    return cell("code", source, name, grade=True, locked=True, points=points)


def judged(name, points, checks):
    return plain_test(
        name, points, f"### BEGIN HIDDEN TESTS\nfrom psetkit import check\n{checks}\n### END HIDDEN TESTS"
    )


def written(name, points, model_answer, rubric=None):
    rubric = rubric or f"- ({points}) Says why."
    source = f"{model_answer}\n\n=== BEGIN RUBRIC ===\n{rubric}\n=== END RUBRIC ==="
    return cell("markdown", source, name, grade=True, solution=True, points=points)


def notebook(cells):
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    cells = [{"id": f"cell-{position}"} | each for position, each in enumerate(cells)]
    return {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}


def read(path):
    """A notebook, with each cell's source as one string."""
    document = json.loads(Path(path).read_bytes())
    for each in document["cells"]:
        each["source"] = "".join(each["source"])
    return document


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = json.dumps(content) if isinstance(content, dict) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def named(document, name):
    return next(each for each in document["cells"] if each["metadata"].get("nbgrader", {}).get("grade_id") == name)


def _environment():
    return os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}


class Scratch:
    """A course in a temporary folder, with one assignment unless a test adds more."""

    starts_afresh = False
    """Whether each command is the installed program, and not a fork that has its imports already."""

    def __init__(self, root, cells=None, *, plain=False, settings="", assignment="ps"):
        self.root, self.assignment = Path(root), assignment
        assert self.root.resolve() != PROJECT.resolve(), "Commands would use the checkout's own caches and records."
        if plain:
            write(self.root / "nbgrader_config.py", f"c = get_config()\n{settings}")
        elif cells is not None:
            write(self.root / "course_config.py", f"ASSIGNMENTS = {{{assignment!r}: {{}}}}\n{settings}")
            write(self.root / "nbgrader_config.py", (PROJECT / "nbgrader_config.py").read_bytes())
        if cells is not None:
            self.write_master(cells)

    @property
    def course(self):
        """With its settings as they are now."""
        return Course.open(self.root)

    def write_master(self, cells):
        write(self.root / "source" / self.assignment / f"{self.assignment}.ipynb", notebook(cells))

    def command(self, program, *arguments, succeeds=True, **options):
        if program in FORKED and not options and not self.starts_afresh:
            status, printed = run_forked(program, [*map(str, arguments)], self.root, _environment())
        else:
            environment = _environment() | options.pop("env", {})
            done = subprocess.run(
                [BIN / program, *map(str, arguments)],
                cwd=self.root,
                env=environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                **options,
            )
            status, printed = done.returncode, done.stdout
        assert (status == 0) == succeeds, printed
        return printed

    def run(self, *arguments, succeeds=True, **options):
        """Run psetkit as a process, and return what it printed."""
        printed = self.command("psetkit", *arguments, succeeds=succeeds, **options)
        assert "Traceback (most recent" not in printed, printed
        return printed

    def do(self, *arguments, succeeds=True):
        """Run psetkit in this process, which is quicker and sees a test's patches, and return what it printed."""
        with chdir(self.root):
            result = CliRunner().invoke(psetkit, list(map(str, arguments)), catch_exceptions=False)
        assert (result.exit_code == 0) == succeeds, result.output
        return result.output

    def released(self):
        return read(self.root / "release" / self.assignment / f"{self.assignment}.ipynb")

    def filled(self, **answers):
        """The release, with these sources in the named cells."""
        document = self.released()
        for name, source in answers.items():
            named(document, name)["source"] = source
        return document

    def submit(self, student, content, name=None):
        return write(
            self.root / "submitted" / student / self.assignment / (name or f"{self.assignment}.ipynb"),
            content,
        )

    def grade(self, *options, succeeds=True):
        self.run("grade", self.assignment, *options, succeeds=succeeds)
        return self.grades()

    def grades(self):
        return self.status().grades

    def status(self):
        return workflows.status(self.course, self.assignment)

    def graded(self, student):
        return read(self.root / "autograded" / student / self.assignment / f"{self.assignment}.ipynb")

    def sql(self, statement):
        """Play stock nbgrader's part, or look at its tables. Marks are given by `give_mark` or `formgrade`."""
        with closing(sqlite3.connect(self.root / "gradebook.db")) as database, database:
            return database.execute(statement).fetchall()


def scores(grade):
    """Automatic points by question; None where a person must mark."""
    return {score.question.name: score.auto for score in grade.scores}


def give_mark(course, assignment, student, name, ticks=(), *, extra=None, **fields):
    """Mark an answer as the marking page does, ticking the rubric's items by their places.

    For `extra` credit, the marker first adds an item of that many points to the rubric.
    """
    scores = workflows.status(course, assignment, student).grades[student].scores
    with Gradebook(course) as gradebook:
        marking = Marking(gradebook, assignment, next(each.question for each in scores if each.question.name == name))
        if extra:
            rubric = marking.scores([student]).rubric
            item = ItemRequest(rubric_version=fingerprint(rubric), text="Goes further.", points=extra, extra=True)
            marking.save_item("Marker One", item)
            ticks = [*ticks, len(rubric)]
        now = marking.scores([student])
        seen = {"rubric_version": fingerprint(now.rubric), "versions": {student: version(now.by_student[student])}}
        mark = {"marked": True, "items": [now.rubric[place].id for place in ticks]}
        marking.save_mark("Marker One", MarkRequest(**seen | mark | fields))


def formgrade(course, assignment, student, name, points, *, extra=None, comment=None):
    """Type a score in, as nbgrader's formgrader does."""
    from nbgrader.api import Gradebook as StockGradebook

    with StockGradebook(f"sqlite:///{course.root}/gradebook.db") as stock:
        grade = stock.find_grade(name, assignment, assignment, student)
        grade.manual_score, grade.extra_credit = points, extra
        if comment:
            stock.find_comment(name, assignment, assignment, student).manual_comment = comment
        stock.db.commit()


def doubts(grade):
    return [(doubt.kind, [path.partition("/")[2] for path in doubt.questions]) for doubt in grade.doubts]


def mentions(message, *facts):
    """Whether one line of a message has these words or numbers, whole and in this order, however it is worded."""
    start, end = r"(?<!\w)(?!(?<=\d\.)\d)", r"(?!\w|\.\d)"  # So 5 is not found in 15, 0.5 or 5.2.
    return bool(re.search(".*".join(start + re.escape(str(fact)) + end for fact in facts), message))


def printed_by(graded_cell):
    return "".join(
        "".join(output.get("text", ""))
        + output.get("evalue", "")
        + "".join(output.get("data", {}).get("text/plain", ""))
        for output in graded_cell["outputs"]
    )
