"""One term through the real commands, with every total worked out by hand."""

import csv
import json
import re
import zipfile
from urllib.parse import urlencode, urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

import pytest
from browser import marking_server
from building import Scratch, answer, judged, mentions, read, supplied, text, write, written

pytestmark = pytest.mark.slow

SETTINGS = """\
ASSIGNMENTS = {
    "hw1": {
        "points": 20, "extra_credit": 1, "weight": 3, "release": "2020-01-06", "due": "2020-01-17 23:59",
        "sections": {"Evening": "2020-01-19 23:59"},
    },
    "hw2": {
        "points": 10, "weight": 1, "release": "2020-01-20", "due": "2020-01-31 23:59",
        "sections": {"Evening": "2020-02-02 23:59"},
        "resubmission": {"opens": "2020-02-10", "due": "2020-02-14", "regain_percent": 50},
    },
    "hw3": {"points": 10, "weight": 1, "release": "2999-02-03", "due": "2999-02-14 23:59"},
}
LATE_POLICY = {"percent_per_day": 10, "slip_days": 1}
TERM = {"drop_lowest": 1, "never_drop": ["hw1"]}
"""
SECTIONS = dict.fromkeys(["one", "two", "five", "six"], "Morning") | dict.fromkeys(["three", "four"], "Evening")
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


def download(course, work):
    """A simulated one from Brightspace. Each notebook came at 9:00 on its day."""
    with zipfile.ZipFile(path := course.root.parent / "download.zip", "w") as archive:
        for name, (day, notebook) in work.items():
            folder = f"{500 + list(SECTIONS).index(name)}-77 - Student {name.title()} - {day}, 2020 900 AM"
            archive.writestr(f"{folder}/work.ipynb", json.dumps(notebook))
    return path


def enrol(course, *names):
    rows = "".join(f"{name},Student {name.title()},{SECTIONS[name]}\n" for name in names)
    course.run("roster", write(course.root.parent / "roster.csv", f"id,name,section\n{rows}"), "--whole-class")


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
    enrol(course, "one", "two", "three", "four", "five", "six")

    # Half of the class starts, with a prior of 2 and the name `post`.
    work = {
        "one": ("Jan 17", course.filled(a1="post = 9", a2="estimate = 0.7", why="Thorough reasons.")),
        "two": ("Jan 19", course.filled(a1="post = 2 + 7", a2="estimate = 70", why="Decent reasons.")),
    }
    course.write_master(first_homework(5, "posterior"))
    assert "psetkit release hw1" in course.run("publish", "../public", succeeds=False)
    assert mentions(course.run("release", "hw1"), "`post` is now called `posterior`")
    course.run("publish", "../public")
    work |= {
        "three": ("Jan 19", course.filled(a1="posterior = 12", a2="estimate = 70", why="Sketchy reasons.")),
        "four": ("Jan 20", course.filled(a1="posterior = 9", a2="estimate = 0.3", why="Decent reasons.")),
    }
    course.run("collect", "hw1", download(course, work))
    course.grade()
    assert "unmarked" in course.run("export", "hw1", succeeds=False)
    mark(course, {"Thorough": [0, 1, 2], "Decent": [0], "Sketchy": [1]})

    # one: 6 + 8 + (4 + 2 + 1 extra) = 21.
    # two is two days late, spends the slip day, and loses 2 points for the other day: 6 + 0 + 4 - 2 = 8.
    # three is on time in the evening section: 6 + 0 + 2 = 8.
    # four spends the slip day there, and has the old release's number in the new one: 0 + 0 + 4 = 4.
    assert exported(course, "hw1") == {"one": 21, "two": 8, "three": 8, "four": 4, "five": 0, "six": 0}

    # A percentage is accepted too, which gives two and three 8 more. The extension gives two back 2, and the slip day.
    changes = course.run("remedy", "hw1", "point", "--accept", "three")
    assert re.findall(r"(\w+): point, 0 -> 8", changes) == ["three", "two"]
    course.run("extend", "hw1", "two", "--days", "2")
    course.grade("--force")
    assert exported(course, "hw1") == {"one": 21, "two": 18, "three": 16, "four": 4, "five": 0, "six": 0}
    assert mentions(course.printed, "two: hw1", 8, 18)

    course.run("publish", "../public", "hw1", "--solutions")
    solutions = read(tmp_path / "public/hw1/hw1-solutions.ipynb")
    assert "posterior = prior + heads" in [cell["source"] for cell in solutions["cells"]]

    course.assignment = "hw2"
    course.starts_afresh = False
    course.run("teams", write(tmp_path / "teams.csv", "id,team\ntwo,Pair\nfour,Pair"), "--for", "hw2")
    right, wrong = course.filled(a="odds = 3"), course.filled(a="odds = 2")

    # The team's dry run shows both members that their draft is wrong, and is no attempt.
    course.run("dry-run", "hw2", download(course, {"two": ("Jan 29", wrong)}))
    told = {path.stem: "not right yet" in path.read_text() for path in course.root.glob("dry-run/hw2/*.html")}
    assert told == {"two": True, "four": True}
    assert not list(course.root.glob("submitted/*/hw2"))

    work = {"one": ("Jan 31", wrong), "six": ("Jan 31", wrong), "two": ("Feb 3", right)}
    course.run("collect", "hw2", download(course, work))
    assert "ungraded" in course.run("export", succeeds=False)
    course.grade()
    course.run("extend", "hw2", "three", "--excuse")

    # The team has the evening section's date, and is a day late. two spends the slip day; four, with none, loses 1.
    grades = {"one": 0, "two": 10, "three": None, "four": 9, "five": 0, "six": 0}
    assert exported(course, "hw2") == grades
    course.run("feedback", "hw2")
    pages = {name: (course.root / f"feedback/{name}/hw2/hw2.html").read_text() for name in ("one", "two", "four")}
    slip_days = [re.search(r"(\d) spent here, which leaves (\d)", page).groups() for page in pages.values()]
    assert slip_days == [("0", "1"), ("1", "0"), ("0", "0")]

    # six puts it right, and regains half of 10. The team's resubmission is worse, and changes nothing.
    course.run("collect", "hw2", download(course, {"six": ("Feb 12", right), "two": ("Feb 12", wrong)}))
    course.grade()
    assert exported(course, "hw2") == grades | {"six": 5}
    course.starts_afresh = True
    enrol(course, "one", "two", "three", "four", "six")

    # one: hw2's 0% is dropped, which leaves 21/20 = 105%.      two: (3 * 90% + 100%) / 4 = 92.5%.
    # three is excused from hw2: 16/20 = 80%.                   four: (3 * 20% + 90%) / 4 = 37.5%; hw1 can't be dropped.
    # six: (3 * 0% + 50%) / 4 = 12.5%.
    totals = {"one": 105, "two": 92.5, "three": 80, "four": 37.5, "five": None, "six": 12.5}
    assert exported(course) == totals
    assert mentions(course.printed, "Left out hw3", "not due")
    assert mentions(course.printed, "no total", "five")

    course.run("archive", "--output", "../spring.zip", "--new-term", "2020-09-07")
    settings = (course.root / "course_config.py").read_text()
    assert '"release": "2020-09-07", "due": "2020-09-18 23:59"' in settings
    assert '"Evening": "2020-09-20 23:59"' in settings and '"opens": "2020-10-12", "due": "2020-10-16"' in settings
    course.run("release", "hw1")
    assert "hw1: nothing collected" in course.run("status")
    assert len(list(course.root.glob("source/.versions/*/*.json"))) == 1

    Scratch(tmp_path).run("archive", "--restore", "spring.zip", "restored")
    restored = Scratch(tmp_path / "restored", assignment="hw1")
    assert exported(restored) == totals
    restored.grade("--force")
    assert exported(restored) == totals
