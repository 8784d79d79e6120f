"""Forms through release, publishing, a correction and a new term."""

import csv
import hashlib
import json
import re
import shutil
from types import SimpleNamespace

import pytest
from browser import chromium, watched_page
from building import Scratch, answer, judged, mentions, named, read, scores, write
from with_forms import course_with_forms, numbers_in, solved

from psetkit import workflows
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.notebooks.loading import load_assignment
from psetkit.notebooks.parameters.declarations import Declarations
from psetkit.notebooks.releases import all_releases, snapshot_paths
from psetkit.records.forms import given_forms
from psetkit.records.gradebook import Gradebook
from psetkit.workflows.leads import _EarlierTerm

DATA = "str(rng.randint(1000, 9000))"
REPOSITORY = "COURSE = {'public_repository': 'course/public'}\n"


def with_forms(root, forms, **options):
    course_with_forms(root, forms, **{"data": DATA, "more": REPOSITORY} | options)
    return Course.open(root)


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def table_of(root):
    return {row["student"]: row for row in csv.DictReader((root / "ps-forms.csv").read_text().splitlines())}


@pytest.fixture(scope="module")
def term(tmp_path_factory):
    """It goes out without forms, and then with three. Tests that change it come last."""
    root, public = tmp_path_factory.mktemp("course"), tmp_path_factory.mktemp("public")
    workflows.release(course := with_forms(root, 1))
    workflows.publish(course, public, "ps")
    without, progress = files_in(root / "release"), []
    workflows.release(course := with_forms(root, 3), on_progress=lambda *done: progress.append(done))
    with pytest.raises(PsetkitError, match="psetkit roster"):
        workflows.publish(course, public, "ps")
    rows = "".join(f"sim{number:02},Student {number},simulated-{number}@example.edu\n" for number in range(12))
    workflows.roster(course, write(root / "class.csv", f"id,name,email\n{rows}"))
    workflows.publish(course, public, "ps")
    return SimpleNamespace(root=root, public=public, without=without, progress=progress, table=table_of(root))


def test_forms_differ_say_which_they_are_and_leave_the_first_as_it_was(term):
    released = files_in(term.root / "release")
    assert released.keys() - term.without.keys() == {"ps.forms/form-2/ps.ipynb", "ps.forms/form-3/ps.ipynb"}
    assert released.items() >= term.without.items() and term.progress == [(1, 3), (2, 3), (3, 3)]
    forms = [read(term.public / f"ps/form-{number}/ps.ipynb") for number in (1, 2, 3)]
    assert all(f"ps, form {number}, " in each["cells"][-1]["source"] for number, each in enumerate(forms, 1))
    assert forms[2]["cells"][0]["source"] == "**Form 3**"
    assert len({named(each, "psetkit-data")["source"] for each in forms}) == 3
    boxes, pears = zip(*map(numbers_in, forms), strict=True)
    assert len(set(boxes)) == len(set(pears)) == 3 and 1 not in pears
    sizes = sorted(path.stat().st_size for path in snapshot_paths(Course.open(term.root), "ps"))
    assert sizes[1] < sizes[2] / 10


def test_a_clone_without_the_class_list_keeps_one_form_each(term, tmp_path):
    shutil.copytree(term.root, clone := tmp_path / "clone", ignore=shutil.ignore_patterns("gradebook*"))
    workflows.release(with_forms(clone, "each"))
    assert files_in(clone / "release") == files_in(term.root / "release")


def test_nothing_public_lists_the_class(term):
    everything = b"".join(files_in(term.public).values()).lower()
    assert not re.search(rb"sim\d|simulated-|student \d", everything) and not (term.public / "ps/ps.ipynb").exists()
    with Gradebook(Course.open(term.root)) as gradebook, gradebook.reading() as connection:
        given = given_forms(connection, "ps")
    assert {each: str(given.of(each)) for each in term.table} == {each: row["form"] for each, row in term.table.items()}
    assert not any(given.is_anothers(1, [each]) for each in term.table)


def test_the_page_the_notebook_and_the_table_agree(term, monkeypatch):
    assert "github/course/public/blob/main/ps/find-your-form.ipynb" in (term.public / "README.md").read_text()
    code, shown = read(term.public / "ps/find-your-form.ipynb")["cells"][1]["source"], []
    monkeypatch.setattr("IPython.display.display", shown.append)
    rows = list(term.table.values())
    typed = {f" {row['student'].upper()}\u200b": row for row in rows[:4]} | {row["email"]: row for row in rows[4:8]}
    with chromium() as browser:
        page = watched_page(browser)
        page.goto((term.public / "index.html").as_uri())
        for each, row in (typed | {"<img src=x onerror=alert(1)>": None}).items():
            page.get_by_label("Your ID or email").fill(each)
            page.keyboard.press("Enter")
            exec(code, {"input": lambda prompt, each=each: each})
            answer, link = page.get_by_role("status").inner_text(), page.get_by_role("link", name="ps.ipynb")
            assert each.strip() in answer
            if row:
                assert link.get_attribute("href") == row["file"] and f"has form {row['form']}." in answer
                assert row["link"] in shown[-1].data and answer.count("d.csv") == 1
            else:
                assert "not on the class list" in answer and "not on the class list" in shown[-1].data
        assert not page.trouble


def test_a_correction_reaches_every_form_and_solutions_have_each_forms_numbers(term):
    course, before = with_forms(term.root, 3, key=" + 1"), files_in(term.root / "release")
    workflows.release(course)
    assert files_in(term.root / "release") == before
    scratch, paths = Scratch(term.root), [term.public / f"ps/form-{number}/ps.ipynb" for number in (2, 3)]
    scratch.submit("sim00", solved(paths[0], extra=1))
    copied = read(paths[1])
    named(copied, "a")["source"] = named(solved(paths[0], extra=1), "a")["source"]
    scratch.submit("sim01", copied)
    workflows.grade(course, "ps")
    assert [scores(scratch.grades()[each])["t"] for each in ("sim00", "sim01")] == [2, 0]

    workflows.publish(course, term.public, "ps", solutions=True, despite_late_work=True)
    for number, path in enumerate(paths, 2):
        boxes, pears = numbers_in(read(path))
        worked = path.with_name("ps-solutions.ipynb").read_text()
        assert f"hold {boxes * pears} in all" in worked and f"solutions to form {number}" in worked
    workflows.withdraw(course, term.public, "ps", only_solutions=True)
    assert not list(term.public.rglob("*solutions*")) and "Solutions" not in (term.public / "index.html").read_text()


def test_a_parameter_that_stops_varying_is_named_although_the_first_form_is_as_it_was(term, tmp_path):
    shutil.copytree(term.root, root := tmp_path / "course")
    master = root / "source/ps/ps.ipynb"
    master.write_text(re.sub(r'vary\(\\"boxes[^)]*\)\)', "show(boxes=13)", master.read_text()))
    assert "`boxes` no longer varies" in Scratch(root).run("release", "ps", succeeds=False)
    said = Scratch(root).run("release", "ps", "--new-problem", "t", "--new-problem", "why")
    assert "ps.ipynb is unchanged" in said and "changes in 2 forms" in said


def test_fewer_forms_then_a_new_term(term, tmp_path):
    before = files_in(term.root / "release")
    with pytest.raises(PsetkitError, match=r"needs 12 forms.* has 3\b"):
        workflows.publish(with_forms(term.root, "each", key=" + 1"), term.public, "ps")
    workflows.release(course := with_forms(term.root, 2, key=" + 1"))
    assert before.items() - files_in(term.root / "release").items() == {
        (path := "ps.forms/form-3/ps.ipynb", before[path])
    }
    said = " ".join(workflows.publish(course, term.public, "ps"))
    assert "may hand in either" in said and mentions(said, "2 forms", "12 students")
    assert {row["form"] for row in table_of(term.root).values()} == {"1", "2"}
    workflows.withdraw(course, term.public, "ps")
    assert files_in(term.public).keys() == {"README.md", "index.html", ".gitattributes", ".psetkit-published.json"}

    releases = [each.document for each in all_releases(course, "ps")]
    write(term.root / "otter/ps/forms.csv", "student,name\n")
    new = workflows.start_new_term(course, None, archive := tmp_path / "old.zip", despite_unfinished=True)
    assert new.left_in_place == ["class.csv", "otter/ps/forms.csv"]
    assert not (term.root / "ps-forms.csv").exists() and not (term.root / "release").exists()
    archived = list(_EarlierTerm(course, "ps", archive).releases())
    assert len(releases) == 3 and all(each in archived for each in releases)


def test_forms_whose_answers_differ_come_first_and_narrow_ranges_are_named(tmp_path):
    # Of the other draws, 14 boxes of 13 has the master's own answer.
    narrow = {"boxes": "[13, 14]", "pears": "[13, 14]", "data": "'7'"}
    [verified] = workflows.verify(with_forms(tmp_path, 3, **narrow), draws=0)
    assert {numbers_in(each.masters[0].release) for each in verified.further_forms} == {(13, 13), (14, 14)}
    with pytest.raises(PsetkitError, match=r"5 forms.* only 4 different"):
        workflows.verify(with_forms(tmp_path, 5, **narrow), draws=0)
    with pytest.raises(PsetkitError, match=r"(?s)but only 1 different.*pears = 1.*loses no points"):
        workflows.verify(with_forms(tmp_path, 2, boxes="[13]", pears="[1, 14]", data="'7'"), draws=0)


def test_forms_need_parameters(tmp_path):
    cells = [answer("a", "total = 21 * 2"), judged("t", 1, "check.value('total')")]
    Scratch(tmp_path, cells, settings="ASSIGNMENTS['ps']['forms'] = 2")
    with pytest.raises(PsetkitError, match="declares parameters"):
        workflows.release(Course.open(tmp_path))


def test_simulated_data_that_is_too_large_to_embed_has_an_address_of_its_own(tmp_path):
    course = with_forms(tmp_path, 2, data=f"{DATA} * 60_000", more="COURSE = {'data_url': 'https://example.edu/data'}")
    draw = Declarations(course, "ps").new_draw("0/2", 0, form=2)
    loader = named(json.loads(json.dumps(load_assignment(course, "ps", draw=draw).masters[0].release)), "psetkit-data")
    sha256 = hashlib.sha256(draw.files["d.csv"]).hexdigest()
    assert (
        f"'sha256': '{sha256}', 'size': 240000, 'url': 'https://example.edu/data/{sha256[:16]}/d.csv'"
        in loader["source"]
    )
