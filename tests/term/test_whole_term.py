"""One term through the real commands, with every total worked out by hand."""

import csv
import json
import re
import zipfile
from urllib.parse import urlencode, urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from browser import marking_server
from building import Scratch, answer, judged, read, supplied, text, write, written

SETTINGS = """\
ASSIGNMENTS = {
    "hw1": {"points": 20, "extra_credit": 1, "weight": 3, "release": "2020-01-06", "due": "2020-01-17 23:59"},
    "hw2": {"points": 10, "weight": 1, "release": "2020-01-20", "due": "2020-01-31 23:59"},
    "hw3": {"points": 10, "weight": 1, "release": "2999-02-03", "due": "2999-02-14 23:59"},
}
LATE_POLICY = {"percent_per_day": 10}
TERM = {"drop_lowest": 1, "never_drop": ["hw1"]}
"""
ON_TIME, TWO_DAYS_LATE = "Jan 17, 2020 900 AM", "Jan 19, 2020 900 AM"
RUBRIC = "- (4) Reads the prior as tosses.\n- (2) Says which way it pulls.\n- (extra 1) Gives the limit."
SHORT = [answer("a", "odds = 3"), judged("t", 10, "check.value('odds')")]


def first_homework(prior, name):
    return [
        supplied("numbers", f"prior, heads, tosses = {prior}, 7, 10"),
        text(f"Set `{name}` to the posterior's first parameter."),
        answer("a1", f"{name} = prior + heads"),
        judged("update", 6, f"check.value('{name}')"),
        text("Set `estimate`."),
        answer("a2", "estimate = heads / tosses"),
        judged("point", 8, "check.value('estimate')"),
        written("why", 6, "The prior acts as earlier tosses.", RUBRIC),
    ]


def collect(course, assignment, work):
    """From a simulated Brightspace download."""
    with zipfile.ZipFile(path := course.root.parent / "download.zip", "w") as download:
        for number, (name, (when, notebook)) in enumerate(work.items(), 500):
            download.writestr(f"{number}-77 - Student {name.title()} - {when}/work.ipynb", json.dumps(notebook))
    course.run("collect", assignment, path)


def enrol(course, *names):
    rows = "".join(f"{name},Student {name.title()}\n" for name in names)
    course.run("roster", write(course.root.parent / "roster.csv", f"id,name\n{rows}"))


def mark(course, ticks_by_words):
    """Make the requests that the marking page makes."""
    client = build_opener(ProxyHandler({}), HTTPCookieProcessor())
    with marking_server(course.root, "hw1") as address:

        def post(path, body):
            headers = {"Origin": address.partition("/?")[0]}
            return client.open(Request(urljoin(address, path), body.encode(), headers)).read().decode()

        client.open(address).close()
        question = re.search(r"/question/(\w+)[^>]*>\s*why", post("/name", urlencode({"who": "Marker One"})))[1]

        def api(action, **body):
            headers = {"Origin": address.partition("/?")[0], "Content-Type": "application/json"}
            request = Request(urljoin(address, f"/api/{question}/{action}"), json.dumps(body).encode(), headers)
            return json.load(client.open(request))

        while ticks_by_words:
            view = api("open", move="next")
            ticks = ticks_by_words.pop(next(words for words in ticks_by_words if words in view["html"]))
            items = [view["rubric"][tick]["id"] for tick in ticks]
            api("mark", versions=view["versions"], rubric_version=view["rubric_version"], marked=True, items=items)


def exported(course, *assignment):
    course.printed = course.run("export", *assignment, "--output", path := course.root.parent / "grades.csv")
    with open(path) as file:
        rows = list(csv.DictReader(file))
    column = "score" if assignment else "term_percent"
    return {row["student_id"]: float(row[column]) if row[column] else None for row in rows}


def test_a_whole_term(tmp_path):
    course = Scratch(tmp_path / "course", SHORT, assignment="hw3")
    course.starts_afresh = True
    write(course.root / "course_config.py", SETTINGS)
    for course.assignment, cells in (("hw2", SHORT), ("hw1", first_homework(2, "post"))):
        course.write_master(cells)
    course.run("release")
    course.run("publish", "../public")
    assert sorted(path.name for path in tmp_path.glob("public/*/*")) == ["hw1.ipynb", "hw2.ipynb"]
    enrol(course, "one", "two", "three", "four", "five")

    # Half of the class starts, with a prior of 2 and the name `post`.
    work = {
        "one": (ON_TIME, course.filled(a1="post = 9", a2="estimate = 0.7", why="Thorough reasons.")),
        "two": (TWO_DAYS_LATE, course.filled(a1="post = 2 + 7", a2="estimate = 70", why="Decent reasons.")),
    }
    course.write_master(first_homework(5, "posterior"))
    assert "psetkit release hw1" in course.run("publish", "../public", succeeds=False)
    assert "`post` is now called `posterior`." in course.run("release", "hw1")
    course.run("publish", "../public")
    work |= {
        "three": (ON_TIME, course.filled(a1="posterior = 12", a2="estimate = 70", why="Sketchy reasons.")),
        "four": (ON_TIME, course.filled(a1="posterior = 9", a2="estimate = 0.3", why="Decent reasons.")),
    }
    collect(course, "hw1", work)
    course.grade()
    assert "unmarked" in course.run("export", "hw1", succeeds=False)
    mark(course, {"Thorough": [0, 1, 2], "Decent": [0], "Sketchy": [1]})

    # one: 6 + 8 + (4 + 2 + 1 extra) = 21.      two: 6 + 0 + 4, less two days at 2 points = 6.
    # three: 6 + 0 + 2 = 8.                     four, with the old release's number in the new one: 0 + 0 + 4 = 4.
    assert exported(course, "hw1") == {"one": 21, "two": 6, "three": 8, "four": 4, "five": 0}

    # A percentage is accepted too, which gives two and three 8 more. The extension takes away two's penalty of 4.
    changes = course.run("remedy", "hw1", "point", "--accept", "three")
    assert re.findall(r"(\w+): point 0 -> 8", changes) == ["three", "two"]
    course.run("extend", "hw1", "two", "--days", "2")
    course.grade("--force")
    assert exported(course, "hw1") == {"one": 21, "two": 18, "three": 16, "four": 4, "five": 0}
    assert "two: hw1 was last given out as 6, and is now 18." in course.printed

    course.run("publish", "../public", "hw1", "--solutions")
    solutions = read(tmp_path / "public/hw1/hw1-solutions.ipynb")
    assert "posterior = prior + heads" in [cell["source"] for cell in solutions["cells"]]

    course.assignment = "hw2"
    odds = {"one": 2, "two": 3, "four": 3}
    collect(course, "hw2", {name: (ON_TIME, course.filled(a=f"odds = {value}")) for name, value in odds.items()})
    assert "ungraded" in course.run("export", succeeds=False)
    course.grade()
    course.run("extend", "hw2", "three", "--excuse")
    enrol(course, "one", "two", "three", "four")

    # one: hw2's 0% is dropped, which leaves 21/20 = 105%.      two: (3 * 90% + 100%) / 4 = 92.5%.
    # three is excused from hw2: 16/20 = 80%.                   four: (3 * 20% + 100%) / 4 = 40%; hw1 can't be dropped.
    totals = {"one": 105, "two": 92.5, "three": 80, "four": 40, "five": None}
    assert exported(course) == totals
    assert "Left out hw3: it is not due" in course.printed
    assert "set apart with no total: five" in course.printed

    course.run("archive", "--output", "../spring.zip", "--new-term", "2020-09-07")
    assert '"release": "2020-09-07", "due": "2020-09-18 23:59"' in (course.root / "course_config.py").read_text()
    course.run("release", "hw1")
    assert "hw1: nothing collected" in course.run("status")
    assert len(list(course.root.glob("source/.versions/*/*.json"))) == 1

    Scratch(tmp_path).run("archive", "--restore", "spring.zip", "restored")
    restored = Scratch(tmp_path / "restored", assignment="hw1")
    assert exported(restored) == totals
    restored.grade("--force")
    assert exported(restored) == totals
