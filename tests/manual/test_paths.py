"""The instructor's and the TA's paths, followed from top to bottom."""

import csv

import nbclient
import nbformat
import pytest
from browser import chromium, marking_server, press, sign_in, watched_page
from bs4 import BeautifulSoup
from building import named, printed_by, read, write
from pages import blocks, command_blocks
from terminal import Terminal

pytestmark = pytest.mark.slow

COMMENT = "Think about the prior."


def all_commands(page):
    return [command for block in command_blocks(page) for command in block]


def replace_in_cell(path, name, old, new):
    notebook = read(path)
    assert old in named(notebook, name)["source"]
    named(notebook, name)["source"] = named(notebook, name)["source"].replace(old, new)
    write(path, notebook)


def test_an_instructors_first_hour(tmp_path):
    slip, answer = blocks("docs/first-hour.md", ["python"])
    terminal, course = Terminal(tmp_path), tmp_path / "my-course"
    for command in all_commands("docs/first-hour.md"):
        if command.words[1] == "verify":
            marker = "### BEGIN VARIANTS\n"
            replace_in_cell(course / "source/coins/coins.ipynb", "posterior_code", marker, marker + slip)
        if command.words[1] == "collect":
            stub = "# YOUR CODE HERE\npass"
            replace_in_cell(course / "my-answers.ipynb", "posterior_code", stub, answer)
        terminal.run(command)

    executed = nbclient.execute(nbformat.read(course / "my-answers.ipynb", 4))
    assert [line.split()[0] for line in printed_by(named(executed, "posterior")).splitlines()] == ["ok"] * 3
    page = BeautifulSoup((course / "feedback/me/coins/coins.html").read_bytes(), "html.parser").text
    assert slip.splitlines()[0].removeprefix("# slip: ") in page and "follows correctly from" in page
    published = (tmp_path / "public/coins/coins.ipynb").read_text("utf-8")
    assert "prior_a + heads" not in published and (tmp_path / "public/index.html").exists()


def mark_by_keyboard(course):
    keys = {"is like having seen": "f", "pulls it down": "2", "averages": "1", "too few": "0"}
    with chromium() as browser, marking_server(course, "coins") as address:
        page = sign_in(watched_page(browser), address, "Marker One")
        page.get_by_role("link", name="(b) Tossing a coin").click()
        press(page)
        while keys:
            shown = page.inner_text("#answer")
            key = keys.pop(next(words for words in keys if words in shown))
            press(page, key)
            if key == "0":
                press(page, "c")
                page.keyboard.type(COMMENT)
                press(page, "Enter")
            press(page, "ArrowRight")
        assert page.is_visible("#finished-title")


def test_a_tas_first_homework(tmp_path):
    terminal, course = Terminal(tmp_path), tmp_path / "practice-course"
    for command in all_commands("docs/ta-guide.md"):
        if command.words[1] == "mark":
            mark_by_keyboard(course)
        else:
            terminal.run(command)

    rows = list(csv.reader((course / "coins-brightspace.csv").read_text("utf-8-sig").splitlines()))
    assert [float(row[-2]) for row in rows[1:]] == [5, 3, 4, 3, 1, 0]
    for name in ("feedback/simulated02/coins/coins.html", "coins-feedback-brightspace.zip", "coins-report.html"):
        assert (course / name).exists()
    assert sum(COMMENT in page.read_text("utf-8") for page in course.glob("feedback/*/coins/coins.html")) == 1
