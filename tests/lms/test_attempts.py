"""Which attempt is graded, and that none is ever lost."""

import itertools
import json
import random
import subprocess
from pathlib import Path

import pytest
from building import mentions

from psetkit.course.folder import Course


def on(day, name="ps.ipynb"):
    return f"11-7 - sone Student One - Feb {day}, 2027 905 AM/{name}"


def test_repeating_changes_nothing(desk):
    files = {on(9): desk.work(9), on(10): desk.work(10)}
    desk.collect(files)
    before = (desk.root / "submitted/sone/ps/ps.ipynb").stat()
    assert "of which 0 new" in desk.collect(files)
    assert (desk.root / "submitted/sone/ps/ps.ipynb").stat().st_mtime_ns == before.st_mtime_ns
    assert Course.open(desk.root).students_who_submitted("ps") == ["sone"]
    (desk.root / ".gitignore").unlink(missing_ok=True)
    subprocess.run(["git", "init", "-q"], cwd=desk.root, check=True)
    assert b".attempts" not in subprocess.check_output(["git", "status", "--porcelain", "-uall"], cwd=desk.root)


@pytest.mark.parametrize("seed", range(4))
def test_the_latest_wins_in_any_order_of_downloads(desk, seed):
    days = list(range(5, 15))
    name = on if seed % 2 else lambda day: f"onestudent_11_{day}_ps.ipynb"
    for day in random.Random(seed).sample(days * 2, 20):
        desk.collect({name(day): desk.work(day)})
    assert list(desk.notebooks().values()) == [desk.work(14)]
    assert all(desk.kept().count(desk.work(day)) == 1 for day in days)


def test_a_blank_or_late_attempt_is_pointed_out_and_another_can_be_chosen(desk):
    printed = desk.collect({on(9): desk.work(9), on(10): json.dumps(desk.released())})
    assert mentions(printed, "2 is blank", "displaces attempt 1")
    assert mentions(desk.collect({on(21): desk.work(21)}), "3 is late", "displaces attempt 1")
    assert "displaces" in desk.do("status", "ps")
    assert "displaces" not in desk.do("collect", "ps", "--choose", "1")
    assert mentions(desk.collect({on(22): desk.work(22)}), "Attempt 1", "chosen", 4)
    assert desk.placed("sone") == {"ps.ipynb": desk.work(9), "timestamp.txt": b"2027-02-09 17:05:00 UTC"}
    assert "has no attempt 9" in desk.do("collect", "ps", "--choose", "9", succeeds=False)


def test_a_later_pdf_does_not_displace_the_notebook(desk):
    assert mentions(desk.collect({on(9): desk.work(), on(10, "ps.pdf"): "%PDF"}), "later 2", "no notebook")
    assert desk.notebooks() == {"sone": desk.work()}


def test_work_put_there_by_hand_is_kept(desk):
    desk.submit("sone", b"first")
    desk.submit("sone", b"ignored by nbgrader", "feedback/notes.txt")
    assert "displaces attempt 1" in desk.collect({on(9): desk.work(9)})
    desk.submit("sone", desk.work("repaired"))
    desk.collect({on(9): desk.work(9)})
    assert desk.notebooks() == {"sone": desk.work("repaired")}
    desk.collect({on(10): desk.work(10)})
    assert desk.notebooks() == {"sone": desk.work(10)}
    assert {b"first", b"ignored by nbgrader", desk.work("repaired")} <= set(desk.kept())
    desk.do("collect", "ps", "--choose", "1")
    assert desk.placed("sone") == {"ps.ipynb": b"first"}


def test_stopping_at_any_step_loses_nothing(desk, tmp_path, monkeypatch):
    desk.collect({on(9): desk.work(9)})
    desk.submit("sone", b"by hand", "notes.txt")
    files = {on(10): desk.work(10), "12-7 - stwo Student Two - Feb 9, 2027 905 AM/ps.ipynb": desk.work(2)}
    download = desk.file("new.zip", desk.zipped(files))
    for step in itertools.count():
        copy, steps = desk.copy(tmp_path / str(step)), itertools.count()

        def rename(path, target, real=Path.rename, steps=steps, step=step):
            for act in (lambda: real(path, target), lambda: None):
                if next(steps) == step:
                    raise OSError("No space left on device")
                act()

        with monkeypatch.context() as patch:
            patch.setattr(Path, "rename", rename)
            if step == 12:
                copy.do("collect", "ps", download)
                break
            copy.do("collect", "ps", download, succeeds=False)
        assert copy.grades()["sone"].unfinished
        copy.do("collect", "ps", download)
        assert copy.notebooks() == {"sone": desk.work(10), "stwo": desk.work(2)}
        assert b"by hand" in copy.kept()
        assert [len(copy.status().circumstances.attempts.of(each)) for each in ("sone", "stwo")] == [3, 1]


def test_collect_waits_its_turn(desk):
    with Course.open(desk.root).lock("ps"):
        assert "Another psetkit command" in desk.do("collect", "ps", desk.file("a.ipynb", desk.work()), succeeds=False)


def test_a_list_of_times(desk):
    desk.roster("id,name,email\nsone,Student One,sone@example.edu\nstwo,Student Two,\n")
    assert "No time is known" in desk.collect({"sone/ps.ipynb": desk.work(1), "stwo/ps.ipynb": desk.work(2)})
    times = desk.file("times.csv", "Timestamp,Email Address\n3/2/2027 10:00,sone@example.edu\n1/2/2027 9:00,x@y.z\n")
    assert mentions(desk.do("collect", "ps", "--times", times, succeeds=False), "line 2", "3/2/2027 10:00", "could")
    assert "times of (x@y.z)" in desk.do("collect", "ps", "--times", times, "--day-first")
    assert desk.placed("sone")["timestamp.txt"] == b"2027-02-03 18:00:00 UTC"
    assert "timestamp.txt" not in desk.placed("stwo")
