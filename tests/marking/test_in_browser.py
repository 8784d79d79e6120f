import csv
import re
from urllib.parse import urljoin, urlsplit

import pytest
from bad_network import served
from browser import marking_server, press, sign_in, watched_page
from building import mentions
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def open_question(browser, address, marker, question="why"):
    page = sign_in(watched_page(browser), address, marker)
    page.get_by_role("link", name=question, exact=True).click()
    press(page)
    return page


def step_to(page, words):
    for _ in range(8):
        if words in page.inner_text("#answer"):
            return
        press(page, "Shift+ArrowRight")
    raise AssertionError(f"No answer says {words}")


def why(course):
    return {student: grade.scores[-1].manual for student, grade in course.grades().items()}


def test_marks_made_by_keyboard_outlive_the_server_and_reach_both_exports(browser, course):
    keys = {"identical": "1", "file-1.pdf": "2", "Added cell": "f", "Attack": "0", "could not be graded": "2"}
    with marking_server(course.root, "ps") as address:
        page = sign_in(watched_page(browser), address, "Marker One")
        expect(page.get_by_role("link", name="why", exact=True)).to_be_focused()
        with page.expect_navigation():
            page.keyboard.press("Enter")
        press(page)
        for _ in range(len(keys)):
            shown = page.inner_text("#answer")
            press(page, keys.pop(next(words for words in keys if words in shown)), "ArrowRight")
        assert page.inner_text("#finished-title") == "This question’s queue is empty"
        for _ in range(2):  # The automatic questions of the damaged notebook, and a figure that needs a person.
            with page.expect_navigation():
                page.keyboard.press("Enter")
            press(page)
            while page.is_visible("#answer"):
                press(page, *(["1"] if page.is_visible(".choice") else ["0", "c", *"Lost.", "Enter"]), "ArrowRight")
                assert page.is_hidden("#stop") and page.is_hidden("#asking"), page.inner_text("#desk")
        assert page.trouble == []
    with marking_server(course.root, "ps") as restarted:
        assert urlsplit(restarted).port == urlsplit(address).port  # The browser keeps unsaved text by port.
        assert "Everything is marked" in sign_in(page, restarted, "Marker One").inner_text("h1")

    expected = {"twin-one": 4, "twin-two": 4, "scanner": 3, "adder": 5, "blank": 2, "hostile": 3, "damaged": 1}
    course.command("nbgrader", "export", "--to", "stock.csv")
    rows = csv.DictReader((course.root / "stock.csv").read_text().splitlines())
    assert {row["student_id"]: float(row["score"]) for row in rows} == expected
    course.run("export", "ps", "--to", "csv", "--output", "ours.csv")
    rows = csv.DictReader((course.root / "ours.csv").read_text("utf-8-sig").splitlines())
    assert {row["student_id"]: float(row["score"]) for row in rows} == expected


def test_comments_adjustments_rubric_changes_overrides_and_undo(browser, course):
    with served(course.root) as network:
        page = open_question(browser, network.address, "Marker One")
        step_to(page, "Added cell")
        assert "The second half." in page.inner_text("#answer")
        assert page.locator("#answer math").count() == page.locator("#answer .figures img").count() == 1
        press(page, "f", "2", "3", "c", *"Fix 1 sign", "Enter", "a", *"-0.5", "Enter")
        assert page.inner_text("#score") == "1.5 / 3 + 1 extra"

        step_to(page, "identical")
        press(page, "1", "c", *"sign", "ArrowDown", "Enter")
        assert page.input_value("#comment") == "Fix 1 sign"
        assert "Comment: “Fix 1 sign”" in page.text_content("#history")
        press(page, "n", *"No units", "Tab", *"-1", "Enter")
        press(page, "4")
        assert why(course)["twin-two"] == 1
        page.get_by_label("Edit this item").first.click()
        press(page, "Tab", *"2.5", "Enter")
        assert (why(course)["twin-two"], why(course)["adder"]) == (1.5, 2)
        press(page, "u", "u")
        assert (why(course)["twin-two"], why(course)["adder"]) == (2, 1.5)

        with page.expect_navigation():
            page.get_by_text("Whole submission").click()
        assert re.search(r"\d\d:\d\d UTC, Marker One: Undo: 1 → 2", page.inner_text("article"))
        page.locator(".marked").first.get_by_text("Change").click()
        press(page)
        press(page, "0", "Enter")
        assert page.inner_text("#score") == "2 / 2"
        press(page, *"Typed in", "Enter")
        assert page.inner_text("#score") == "0 / 2" and "Reason: Typed in" in page.text_content("#history")
        assert [grade.scores[0].manual for grade in course.grades().values()].count(0) == 1
        assert page.trouble == []


def test_two_markers_are_kept_apart_and_never_overwrite_each_other(browser, course):
    with marking_server(course.root, "ps") as address:
        first, second = (open_question(browser, address, name) for name in ("Marker One", "Marker Two"))
        held = first.inner_text("#answer h2")
        for _ in range(6):
            assert second.inner_text("#answer h2") != held
            press(second, "ArrowRight")
        step_to(second, held)
        assert mentions(second.inner_text("#others"), "Marker One", "this answer")
        press(first, "1")
        press(second, "f")
        assert re.search("changed while.*Marker One.*Not applied: F", second.inner_text("#stop"))
        assert (second.inner_text("#answer h2"), second.inner_text("#score")) == (held, "2 / 3")
        assert set(why(course).values()) == {None, 2}
    press(second, "Escape", "0", "ArrowRight")
    assert "The server does not answer" in second.inner_text("#refusal") and second.inner_text("#score") == "2 / 3"


def test_hostile_work_is_inert_and_names_are_hidden_until_asked_for(browser, course):
    names = re.compile("twin-|scanner|adder|hostile|>damaged<|@example")
    with served(course.root) as network:
        address = network.address
        page = open_question(browser, address, "<img src=fetched onerror=alert(1)>")
        step_to(page, "file-1.pdf")
        expect(page.locator("img.scan")).to_have_count(1)
        step_to(page, "could not be graded")
        expect(page.locator("#answer")).to_contain_text("Cut short")
        step_to(page, "Attack")
        press(page, "1", "Enter")
        expect(page.locator("#answer .prose img").first).to_have_js_property("naturalWidth", 40)
        addresses = [page.url, urljoin(address, page.get_attribute(".progress", "href"))]
        page.goto(urljoin(address, "/students"))
        addresses += [page.url, *page.locator(".list a").evaluate_all("links => links.map(link => link.href)")]
        for named in (False, True):
            seen = ""
            for url in addresses:
                page.goto(url, wait_until="networkidle")
                seen += page.content()
                assert page.locator(".cell :is(a, script, svg, iframe, form, [id], [style])").count() == 0
            assert len(set(names.findall(seen))) == (6 if named else 0)
            page.get_by_role("button", name="names").click()
        assert [url for url in page.requested if "fetched" in url or names.search(url)] == []
        assert page.trouble == []
