"""Finding a student, and seeing all that a marker needs on a laptop's screen."""

from urllib.parse import urljoin

from bad_network import served
from browser import press, sign_in, watched_page
from building import write
from playwright.sync_api import expect

from psetkit import workflows
from psetkit.course.folder import Course

ROSTER = """id,first_name,last_name,email
twin-one,Zoë,Student One,first.one@example.edu
twin-two,Søren,Student Two,second@example.edu
absent,Student,O’Three,third@example.edu
"""


def test_a_student_is_found_however_their_name_is_typed(browser, course):
    workflows.roster(Course.open(course.root), write(course.root.parent / "roster.csv", ROSTER))
    with served(course.root) as network:
        page = sign_in(watched_page(browser), network.address, "Marker One")

        def found(words):
            page.fill("#filter", words)
            return page.locator(".list tbody tr:visible").all_inner_texts()

        page.goto(urljoin(network.address, "/students"))
        assert found("zoe") == [] and "Show names" in page.inner_text("#nobody")
        with page.expect_navigation():
            page.get_by_role("button", name="Show names").click()
        for words, name in {
            "zoe": "Zoë",
            "Student One, ZOË": "Zoë",
            " first.one@example.edu ": "Zoë",
            "soren": "Søren",
            "o'three": "O’Three",
        }.items():
            assert [name in row for row in found(words)] == [True], words
        page.goto(urljoin(network.address, f"/question/{network.scores().question.id}/answers"))
        assert found("zoe") == found("second@example.edu") and "1 identical" in found("zoe")[0]


def test_the_model_answer_its_figure_and_the_buttons_stay_in_view_and_a_scan_enlarges(browser, course):
    course.correct_master(rubric="\n".join(f"- (0.25) {'Long words. ' * 9}{number}" for number in range(12)))
    with served(course.root) as network:
        page = sign_in(watched_page(browser, viewport={"width": 1280, "height": 800}), network.address, "Marker One")
        question = urljoin(network.address, f"/question/{network.scores().question.id}")
        page.goto(f"{question}?only={network.session.id_of('adder')}")
        press(page)
        page.locator("#answer").evaluate("answer => { answer.style.height = '3000px'; scrollTo(0, 2000); }")
        for shown in (".model .words", "#model-figures img", ".moves", "#score"):
            expect(page.locator(shown)).to_be_in_viewport(ratio=1)

        page.goto(f"{question}?only={network.session.id_of('scanner')}")
        page.locator("img.scan").click()
        press(page, "+", "r", "f")
        picture = page.locator("#viewer-picture").bounding_box()
        assert 1280 < picture["width"] < picture["height"]
        press(page, "Escape")
        assert page.inner_text("#score") == "– / 3" and page.trouble == []
