"""Two markers in Chromium, typing as people do, over a bad network: every final score is one that one of them meant."""

import random
from collections import defaultdict
from urllib.parse import urljoin

import pytest
from bad_network import ARRIVES, DROPPED, REPLY_LOST, served
from browser import press, sign_in, watched_page
from building import mentions
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

KEY_MILLISECONDS = 250
EVERY_TRY = 3


@pytest.fixture
def network(course):
    with served(course.root) as running:
        yield running


@pytest.fixture
def marker(browser, network):
    """Opens a question for a marker, at one student's answer if given."""
    pages = []

    def marker(name="Marker One", student=None, question="why"):
        pages.append(page := sign_in(watched_page(browser), network.address, name))
        place = f"?only={network.session.id_of(student)}" if student else ""
        page.goto(urljoin(network.address, f"/question/{network.scores(question).question.id}{place}"))
        press(page)
        return page

    yield marker
    for page in pages:
        page.context.close()
        assert [each for each in page.trouble if not each.startswith("beforeunload")] == []


def typed(page, *keys):
    """Press keys at a person's speed, without waiting for the page."""
    for key in keys:
        page.keyboard.press(key)
        page.wait_for_timeout(KEY_MILLISECONDS)
    press(page)


def edit(page, place, **fields):
    page.get_by_label("Edit this item").nth(place).click()
    for name, value in fields.items():
        page.fill(f"#item [name={name}]", value)
    press(page, "Enter")


def on_screen(page, network):
    return network.session.student_at(page.url.rpartition("=")[2]).id


def test_a_refusal_holds_until_it_is_acknowledged_and_leaves_nothing_final(marker, network):
    first, second = marker("Marker One", "scanner"), marker("Marker Two", "adder")
    edit(first, 0, text="Reads the prior as tosses.")
    typed(second, "f", "2", "ArrowRight", "Enter")
    assert "rubric changed" in second.inner_text("#stop") and "Not applied: F, 2, →, Enter" in second.inner_text(
        "#stop"
    )
    assert network.final() == {} and on_screen(second, network) == "adder"

    press(second, "Escape", "f")
    edit(first, 1, text="Says where it pulls.")
    typed(second, "2", "ArrowRight")
    press(second, "Escape", "ArrowRight")
    assert network.final() == {} and on_screen(second, network) != "adder"
    press(second, "ArrowLeft")
    assert "begun and not finished" in second.inner_text("#notice")
    press(second, "2")
    edit(first, 1, text="Says how it pulls.")
    press(second, "ArrowRight")
    assert network.final() == {"adder": 2} and "changed the rubric" in second.inner_text("#stop")


def test_a_lost_request_or_reply_is_made_good_once_or_stops_the_marker(marker, network):
    page = marker(student="adder")
    network.plan("mark", DROPPED, ARRIVES, REPLY_LOST)
    typed(page, "f", "2", "ArrowRight")
    assert network.final() == {"adder": 2} and page.is_hidden("#stop")
    network.plan("undo", REPLY_LOST)
    press(page, "u")
    assert page.inner_text("#score") == "3 / 3"

    network.plan("mark", *[DROPPED] * EVERY_TRY)
    typed(page, "1", "ArrowRight")
    assert "does not answer" in page.inner_text("#stop") and network.final() == {}
    press(page, "c", *"Kept.", "Enter", "1")
    network.restart()
    press(page, "Escape")
    assert "Open the address" in page.inner_text("#stop")
    sign_in(page.context.new_page(), network.address, "Marker One")
    press(page, "Escape")
    press(page, "1", "Enter")
    assert network.final() == {"adder": 1} and network.scores().by_student["adder"].mark.comment == "Kept."


def test_keys_never_reach_an_unseen_answer_or_a_colleagues_mark(marker, network):
    first = marker()
    press(first, "f", "ArrowRight")
    left = on_screen(first, network)
    press(first, "ArrowLeft")
    second = marker("Marker Two", left)
    press(second, "1", "Enter")
    press(first, "ArrowRight")
    assert on_screen(first, network) != left

    before = network.final()
    network.replies_flow.clear()
    for key in ("ArrowRight", "f", "ArrowRight"):
        first.keyboard.press(key)
    network.replies_flow.set()
    press(first)
    assert "before this answer had appeared" in first.inner_text("#stop") and network.final() == before

    first.goto(second.url)
    press(first)
    press(first, "1", "ArrowRight")
    assert "marked by Marker Two" in first.inner_text("#stop") and network.final() == before
    press(first, "Escape", "2", "Enter")
    assert network.final()[left] == 3


def test_nothing_typed_is_lost(marker, network):
    page = marker(student="adder")
    network.replies_flow.clear()
    for key in ("f", "ArrowRight", "c", *"Fix 1"):
        page.keyboard.press(key)
    network.replies_flow.set()
    press(page)
    press(page, *" sign", "Enter")
    comments = {student: score.mark.comment for student, score in network.scores().by_student.items()}
    student = on_screen(page, network)
    assert (comments["adder"], comments[student]) == ("", "Fix 1 sign")

    press(page, "c", "Shift+Enter", *"Mine.")
    other = marker("Marker Two", student)
    press(other, "c", "Shift+Enter", *"Theirs.", "Enter")
    press(page, "Enter")
    assert page.is_visible("#stop") and page.input_value("#comment") == "Fix 1 sign\nTheirs.\nMine."
    press(page, "n", *"No units", "Escape", "a", *"0,5")
    page.reload()
    press(page)
    assert "No units" in page.inner_text("#unsaved")
    press(page, "n", "Tab", *"-1", "Enter", "c", "Shift+Enter", *"`a*b` $x^2$")
    expect(page.locator("#preview :is(code, math)")).to_have_count(2)
    with page.expect_navigation():
        page.get_by_text("Whole submission").click()
    score = network.scores().by_student[student]
    assert (score.points, score.pending, score.mark.comment) == (0.5, False, "Fix 1 sign\nTheirs.\nMine.\n`a*b` $x^2$")
    assert network.scores().rubric[-1].text == "No units" and page.inner_text("#unsaved") == ""

    page.goto(urljoin(network.address, f"/student/{network.session.id_of('adder')}"))
    page.locator(".marked").first.get_by_text("Change").click()
    press(page)
    press(page, "0", *"Typed in.")
    page.get_by_role("button", name="Next").click()
    press(page)
    overridden = network.scores("mean").by_student["adder"]
    assert (overridden.points, overridden.pending, overridden.mark.reason) == (0, False, "Typed in.")


def test_after_full_marks_a_number_costs_its_points_however_the_rubric_has_changed(marker, network):
    page = marker(student="adder")

    def scores(*keys):
        return [press(page, key) or float(page.inner_text("#score").partition(" ")[0]) for key in keys]

    edit(page, 0, points="1.5")  # The items come to less than the question's 3,
    assert scores("f", "2", "1", "1", "2") == [3, 2, 0.5, 2, 3]
    press(page, "n", *"Units", "Tab", *"0.5", "Enter")  # then to 3,
    assert scores("f", "2", "4") == [3, 2, 1.5]
    edit(page, 0, points="2.5")  # and then to more.
    assert scores("f", "2", "2", "1", "4") == [3, 2, 3, 0.5, 1]


def test_lost_points_that_nothing_explains_are_asked_about(marker, network):
    page = marker(student="adder")
    edit(page, 1, missed="")
    press(page, "1", "ArrowRight")
    assert mentions(page.inner_text("#asking"), "why", "1 point") and network.final() == {}
    press(page, *"Which way?", "Enter")
    assert network.final() == {"adder": 2}
    second = on_screen(page, network)
    press(page, "1", "ArrowRight")
    press(page, "ArrowDown", "Enter")
    assert network.scores().by_student[second].mark.comment == "Which way?" and network.final()[second] == 2
    third = on_screen(page, network)
    press(page, "2")
    assert "earlier tosses" in page.inner_text("#reasons")
    press(page, "Enter")
    assert network.final()[third] == 1


def test_only_leaving_a_mark_that_is_whole_makes_it_final(marker, network):
    page = marker(student="adder")
    for stray_key, refusal in (("4", "no item with that number"), ("=", "No mark is on offer")):
        press(page, "f", stray_key, "ArrowRight")
        assert refusal in page.inner_text("#stop") and network.final() == {}
        press(page, "Escape")
    press(page, "4", "a", *"0.5", "Enter", "Escape", "Enter")
    assert network.final() == {} and "0.5" in page.inner_text("#unsaved")

    press(page, "2")
    with page.expect_navigation():
        page.get_by_role("button", name="Show names").click()
    press(page)
    assert network.final() == {} and page.trouble == []
    press(page, "ArrowRight")
    assert network.final() == {"adder": 2}

    press(page, "1", "u", "u", "ArrowRight")  # One U too many leaves the F of the answer before.
    assert network.final() == {}
    press(page, "1")
    with page.expect_event("close"):
        page.close(run_before_unload=True)
    assert network.final() == {} and page.trouble == ["beforeunload: "]


def test_a_click_is_not_lost_to_a_reply_that_comes_while_the_mouse_is_down(marker, network):
    page = marker(student="adder")
    network.replies_flow.clear()
    page.get_by_role("button", name="Full").click()
    page.locator(".choice").nth(1).hover()
    page.mouse.down()
    with page.expect_request_finished(lambda request: "/mark?" in request.url):
        network.replies_flow.set()
    page.wait_for_timeout(KEY_MILLISECONDS)
    page.mouse.up()
    page.get_by_role("button", name="Next").click()
    press(page)
    assert network.final() == {"adder": 2}


class SimulatedMarker:
    """Looks at the page, decides on a mark, and types the whole run of keys without looking again."""

    def __init__(self, page, network, chance, meant):
        self.page, self.network, self.chance, self.meant = page, network, chance, meant
        self.stops, self.comments = 0, []

    def keys(self):
        """Yields a key to press, or None while it waits or has used the mouse."""
        page, chance = self.page, self.chance
        while True:
            if page.get_attribute("#desk", "aria-busy") == "true":
                yield None
            elif page.is_visible("#stop") or page.is_visible("#guard"):
                self.stops += page.is_visible("#stop")
                yield "Escape"
            elif page.is_hidden("#answer") or chance.random() < 0.1:
                yield chance.choice(["ArrowLeft", "Shift+ArrowRight"])
            elif chance.random() < 0.08:
                page.get_by_label("Edit this item").first.click()
                page.fill("#item [name=text]", f"Wording {chance.random()}")
                yield "Enter"
            else:
                yield from self.run()

    def run(self):
        page, chance = self.page, self.chance
        ticks = {
            at for at, each in enumerate(page.locator(".choice").all()) if each.get_attribute("aria-pressed") == "true"
        }
        keys = chance.choice([["f", "1"], ["f", "2"], ["f", "3", "1"], ["0", "1", "3"], ["x", "2", "1"], ["1", "3"]])
        for key in keys:
            ticks = ticks ^ {int(key) - 1} if key in "123" else (ticks & {2}) | {0, 1} if key == "f" else set()
        student = on_screen(page, self.network)
        for each in ("twin-one", "twin-two") if student.startswith("twin") else [student]:
            self.meant[each].add(frozenset(ticks))
        yield from keys
        if chance.random() < 0.3:
            comment = f"for{chance.randrange(10**6)}"
            yield "c"
            page.keyboard.type(f" {comment}")
            self.comments.append(comment)  # Only now, since the test may end on any key.
            yield "Enter"
        yield chance.choice(["Shift+ArrowRight", "Shift+ArrowLeft", "ArrowRight"])


def run_two_markers(marker, network, seed, steps):
    chance, faults, meant, made_final = random.Random(seed), random.Random(seed), defaultdict(set), set()
    markers = [SimulatedMarker(marker(f"Marker {name}"), network, chance, meant) for name in ("One", "Two")]
    outage = []

    def fate(action):
        if not outage and faults.random() < 0.2:
            outage.extend(faults.choices([DROPPED, REPLY_LOST], k=faults.choice([1, 1, EVERY_TRY])))
        return outage.pop() if outage else ARRIVES

    def note_final_marks():
        now = network.scores()
        for student, score in now.by_student.items():
            if score.mark.marked and not score.pending:
                made_final.add((student, frozenset(map(now.rubric.index, score.mark.ticked(now.rubric)))))

    network.fate, network.delay, network.after_each = fate, lambda action: faults.random() * 0.3, note_final_marks
    runs = [(each.page, each.keys()) for each in markers]
    for _ in range(steps):
        for page, keys in runs:
            if key := next(keys):
                page.keyboard.press(key)
            page.wait_for_timeout(KEY_MILLISECONDS / len(runs))
    for each in markers:
        press(each.page)
    assert {(student, ticks) for student, ticks in made_final if ticks not in meant[student]} == set()
    saved = " ".join(score.mark.comment for score in network.scores().by_student.values())
    for each in markers:
        shown = each.page.input_value("#comment") + each.page.inner_text("#unsaved")
        assert [comment for comment in each.comments if comment not in saved + shown] == []
    return len(made_final), sum(each.stops for each in markers)


def test_whatever_is_delayed_or_lost_every_final_mark_was_meant_and_every_comment_is_kept(marker, network):
    final_marks, _ = run_two_markers(marker, network, seed=1, steps=60)
    assert final_marks
