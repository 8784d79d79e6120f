"""Feedback goes back through nbgrader's real exchange. Its commands run in this process, which is quicker."""

import shutil
from contextlib import chdir

from building import answer, named, notebook, plain_test, read, write, written
from nbgrader.auth import Authenticator
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange import default

from psetkit.course.folder import Course


def test_students_fetch_a_page_for_each_notebook_that_they_submitted(blank, tmp_path, monkeypatch):
    course, exchange = blank, tmp_path / "exchange"
    exchange.mkdir()
    for name in ("first", "second"):
        cells = [answer(f"{name}_code", f"{name} = 1"), plain_test(name, 1, f"assert {name} == 1")]
        cells.append(written(f"{name}_why", 1, "Any reason."))  # Left blank, so it is not for a marker.
        write(course.root / f"source/ps/{name}.ipynb", notebook(cells))
    course.run("release", "ps")

    def nbgrader(action, student=None):
        home = tmp_path / (student or "course")
        home.mkdir(exist_ok=True)
        for module in (default.submit, default.fetch_feedback):
            monkeypatch.setattr(module, "get_username", lambda: student)
        with chdir(home):
            folders = CourseDirectory(root=str(home), course_id="c", assignment_id="ps")
            options = {"root": str(exchange), "cache": str(home / ".cache")}
            action(coursedir=folders, authenticator=Authenticator(), **options).start()

    def fetched(student):
        nbgrader(default.ExchangeFetchFeedback, student)
        return {path.name: path.read_bytes() for path in (tmp_path / student).glob("ps/feedback/*/*")}

    nbgrader(default.ExchangeReleaseAssignment)
    for student in ("sone", "stwo"):
        nbgrader(default.ExchangeFetchAssignment, student)
        document = read(path := tmp_path / student / "ps/first.ipynb")
        named(document, "first_code")["source"] = f"first = 1  # {student}"
        path.unlink()
        write(path.with_stem("mine") if student == "stwo" else path, document)
        nbgrader(default.ExchangeSubmit, student)
    nbgrader(default.ExchangeCollect)
    # One came by mail. Whichever nbgrader meets first, it must go on to the others.
    shutil.copytree(tmp_path / "sone/ps", course.root / "submitted/mailed/ps")
    # A teammate's copy has the same secret, so the two must not get different pages under it.
    shutil.copytree(course.root / "submitted/stwo/ps", course.root / "submitted/mate/ps")
    course.grade()
    printed = course.do("feedback", "ps")
    assert "Next: nbgrader release_feedback ps" in printed and printed.endswith("differ: mailed\n")
    nbgrader(default.ExchangeReleaseFeedback)
    pages = {student: course.page_path(student).read_bytes() for student in ("sone", "stwo")}
    assert course.page_path("mate").read_bytes() == pages["stwo"]
    assert fetched("sone") == dict.fromkeys(["first.html", "second.html"], pages["sone"])
    assert fetched("stwo") == dict.fromkeys(["mine.html", "second.html"], pages["stwo"])

    # A page that is out of date leaves no copy to be released.
    write(Course.open(course.root).folder("submitted", "ps", "stwo") / "more.txt", "Changed.")
    assert course.do("feedback", "ps", "--partial").endswith("differ: mailed, mate\n")
    assert not list(course.page_path("stwo").parent.glob("*.html"))
