"""nbgrader's exchange holds the class's work, and by default lies among the system's files that a job may read."""

from pathlib import Path

import pytest
from building import Scratch, answer, judged, named, printed_by, write
from nbgrader.exchange.default import Exchange

from psetkit.sandbox.filesystem import shown_and_hidden

READ = """\
x = 1
for path in {paths}:
    try:
        print(open(path).read())
    except OSError:
        print("stopped")
"""


def test_the_default_exchange_is_hidden_whatever_the_course_sets():
    shown, hidden = shown_and_hidden([], [])
    exchange = Path(Exchange.root.default_value)
    if not any(map(exchange.is_relative_to, shown)):
        pytest.skip("this machine has no folder in which it would lie")
    assert str(exchange) in hidden


def test_the_courses_exchange_is_hidden_although_it_lies_on_the_python_path(tmp_path, monkeypatch):
    course = Scratch(tmp_path / "course", [answer("a", "x = 1"), judged("t", 1, "check.value('x')")])
    library, shared = course.root / "library", course.root / "shared"
    files = {library / "module.py": "library", shared / "exchange/c/inbound/other+ps/ps.ipynb": "their work"}
    for path, content in files.items():
        write(path, content)
    config = course.root / "nbgrader_config.py"
    write(config, f"{config.read_text()}\nc.Exchange.root = {str(shared / 'exchange')!r}\n")
    monkeypatch.setenv("PYTHONPATH", f"{library}:{shared}")
    course.run("release")
    course.submit("s", course.filled(a=READ.format(paths=list(map(str, files)))))
    course.grade()
    assert printed_by(named(course.graded("s"), "a")) == "library\nstopped\n"
