"""Time psetkit's commands as whole processes, beside stock nbgrader, otter and the cells alone.

Prints Markdown tables. docs/performance.md describes the method. Run nothing else meanwhile.
"""

import argparse
import compileall
import random
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from building import PROJECT, Scratch, write
from courses import PLAIN, plain_course, shipped_course, write_class
from measuring import CORES, floor, timed

PLAIN_COURSES = [*PLAIN, "nbgrader-example"]
ASSIGNMENTS = ["hw1", "hw2", "hw3", "hw4", "hw5"]

SCORES = """
    SELECT student_id, base_cell.name, auto_score FROM grade
    JOIN base_cell ON base_cell.id = cell_id
    JOIN submitted_notebook ON submitted_notebook.id = grade.notebook_id
    JOIN submitted_assignment ON submitted_assignment.id = submitted_notebook.assignment_id
"""


def row(*cells: object) -> None:
    texts = [
        f"{cell:.3g}" if isinstance(cell, float) and cell < 1000 else f"{cell:.0f}" if isinstance(cell, float) else cell
        for cell in cells
    ]
    print("|", " | ".join(map(str, texts)), "|", flush=True)


def heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def sql(course: Scratch, statement: str) -> list:
    with closing(sqlite3.connect(course.root / "gradebook.db")) as connection, connection:
        return connection.execute(statement).fetchall()


def submit_class(course: Scratch, size: int, keep: int | None = None) -> list[Path]:
    write_class(course, course.root / "class", size)
    folders = sorted((course.root / "class").iterdir())[:keep]
    return [shutil.copytree(folder, course.root / "submitted" / folder.name / course.assignment) for folder in folders]


def peers(scratch: Path, name: str, size: int, sample: int) -> None:
    """Stock nbgrader and otter grade the first `sample` of the same submissions."""
    ours, stock = plain_course(scratch / "ours", name), plain_course(scratch / "stock", name)
    assignment, sample = ours.assignment, min(sample, size)
    for course, keep in ((ours, None), (stock, sample)):
        course.command("nbgrader", "generate_assignment", assignment)
        folders = submit_class(course, size, keep)
    graded = timed(ours.root, ["psetkit", "grade", assignment]).seconds
    start_up = timed(stock.root, ["nbgrader", "autograde", "--version"]).seconds

    def for_all(seconds: float, done: int) -> float:
        return start_up + (seconds - start_up) * size / done

    serial = for_all(timed(stock.root, ["nbgrader", "autograde", assignment]).seconds, sample)
    if not set(sql(stock, SCORES)) <= set(sql(ours, SCORES)):
        sys.exit(f"The scores differ: {sorted(set(sql(stock, SCORES)) - set(sql(ours, SCORES)), key=str)[:5]}")
    sql(ours, "UPDATE grade SET manual_score = 0 WHERE auto_score IS NULL")
    feedback = timed(ours.root, ["psetkit", "feedback", assignment]).seconds
    stock_feedback = for_all(timed(stock.root, ["nbgrader", "generate_feedback", assignment]).seconds, sample)

    few = min(sample, 10 // CORES * CORES or CORES)
    shares = ["".join(str(digit) for digit in range(core, few, CORES)) for core in range(min(CORES, few, 10))]
    commands = [["nbgrader", "autograde", assignment, "--force", f"--student=simulated000[{each}]"] for each in shares]
    parallel = for_all(timed(stock.root, *commands).seconds, few)
    otter: float | str = "-"
    if name in PLAIN:
        ours.run("otter", assignment)
        autograder = next(ours.root.glob("otter/**/*.zip"))
        runs = [
            ["otter", "run", "-a", autograder, "-o", scratch, "--no-logo", each / "ps.ipynb"] for each in folders[:3]
        ]
        otter = sum(timed(scratch, run).seconds for run in runs) / len(runs) * size
    cells = floor(ours.root)
    row(
        name,
        size,
        graded,
        cells,
        serial,
        parallel,
        otter,
        serial / graded,
        feedback,
        stock_feedback,
        stock_feedback / feedback,
    )

    if name in PLAIN and size >= 300:
        twin = plain_course(scratch / "twin", name, digits=4)
        twin.run("release")
        submit_class(twin, size)
        first = timed(twin.root, ["psetkit", "grade", assignment]).seconds
        plain_course(twin.root, name, digits=3)
        again = timed(twin.root, ["psetkit", "grade", assignment]).seconds
        for title, seconds in (("with judged checks", first), ("regrade after a new tolerance", again)):
            row(f"{name}, {title}", size, seconds, "", "", "", "", serial / seconds, "", "", "")


COMMANDS = ["roster", "collect", "grade", "regrade", "status", "extend", "export", "feedback", "report", "archive"]


def commands(scratch: Path, name: str, size: int) -> None:
    course = shipped_course(scratch / "course", name) if name in ASSIGNMENTS else plain_course(scratch / "course", name)
    assignment = course.assignment
    cache = scratch.parent / f"released-{name}"
    if cache.exists():
        shutil.copytree(cache, course.root / ".psetkit")
    course.run("release", assignment)
    shutil.copytree(course.root / ".psetkit", cache, dirs_exist_ok=True)
    write_class(course, scratch / "download", size)
    students = [folder.name for folder in sorted((scratch / "download").iterdir())]
    write(scratch / "roster.csv", "id,name\n" + "".join(f"{each},Simulated Student {each[-4:]}\n" for each in students))

    def time(*arguments: object):
        return timed(course.root, ["psetkit", *arguments])

    times = [time("roster", scratch / "roster.csv"), time("collect", assignment, scratch / "download")]
    times += [graded := time("grade", assignment), time("grade", assignment)]
    sql(course, "UPDATE grade SET manual_score = 0 WHERE needs_manual_grade")
    times += [time("status", assignment), time("extend", assignment, random.choice(students), "--waive")]
    times += [time("export", assignment), time("feedback", assignment, "--despite-late-work")]
    times.append(time("report", assignment))
    times.append(time("archive"))
    cells = floor(course.root) if size >= 30 else "-"
    otherwise = max(each.megabytes for each in times if each is not graded)
    row(name, size, *(each.seconds for each in times), cells, graded.megabytes, otherwise)


def feedback(scratch: Path, name: str, size: int) -> None:
    course = shipped_course(scratch / "course", name)
    submit_class(course, size)
    course.run("grade", name)
    sql(course, "UPDATE grade SET manual_score = 0 WHERE needs_manual_grade")
    ours = timed(course.root, ["psetkit", "feedback", name, "--despite-late-work"]).seconds
    stock = timed(course.root, ["nbgrader", "generate_feedback", name, "--force"]).seconds
    row(name, size, ours, stock, stock / ours)


def authoring(scratch: Path, name: str) -> None:
    course = shipped_course(scratch / "course", name)
    arguments = [["--help"], ["verify", name], ["release", name], ["publish", scratch / "site", name], ["otter", name]]
    row(name, *(timed(course.root, ["psetkit", *each]).seconds for each in arguments))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help="peers (the default), commands, feedback, authoring, marking"
    )
    parser.add_argument("--courses", nargs="+", choices=[*PLAIN_COURSES, *ASSIGNMENTS])
    parser.add_argument(
        "--sizes", nargs="+", type=int, help="class sizes; by default 100, or 1 30 300 3000 for commands"
    )
    parser.add_argument("--sample", type=int, default=100, help="how many submissions stock nbgrader grades")
    options = parser.parse_args()
    parts = options.parts or ["peers"]
    compileall.compile_dir(PROJECT / "src", quiet=1)
    with tempfile.TemporaryDirectory() as top:

        def each(function, names, *sizes, **more) -> None:
            for name in (name for name in names if name in (options.courses or names)):
                for size in [(size,) for size in options.sizes or sizes] if sizes else [()]:
                    with tempfile.TemporaryDirectory(dir=top) as scratch:
                        function(Path(scratch), name, *size, **more)

        if "peers" in parts:
            peer_columns = ["cells alone", "nbgrader", f"nbgrader × {CORES}", "otter run", "times faster"]
            heading("Seconds", "course", "class", "grade", *peer_columns, "feedback", "nbgrader's", "times faster")
            each(peers, PLAIN_COURSES, 100, sample=options.sample)
        if "commands" in parts:
            heading("Seconds", "course", "class", *COMMANDS, "cells alone", "MB in grade", "most MB otherwise")
            each(commands, [*ASSIGNMENTS, *PLAIN_COURSES], 1, 30, 300, 3000)
        if "feedback" in parts:
            heading("Seconds", "course", "class", "feedback", "nbgrader's", "times faster")
            each(feedback, ["hw3"], 100)
        if "authoring" in parts:
            heading("Seconds", "course", "--help", "verify", "release", "publish", "otter")
            each(authoring, ASSIGNMENTS)
    if "marking" in parts:
        import marking

        figures = marking.measure()
        heading("The marking page", *figures)
        row(*figures.values())


if __name__ == "__main__":
    main()
