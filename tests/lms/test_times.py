"""A time that is unknown, or that something else contradicts, never goes out as a number."""

import getpass

import pytest
from building import doubts, mentions, write

from psetkit import workflows
from psetkit.course.submissions import MOST_FILES

EARLY, LATE, LATER = "2027-02-19 10:00", "2027-02-20 10:00", "2027-02-22 10:00"
FIRST, SECOND = "{name}_{id}_1_", "{name}_{id}_2_"
FIRST_LATE, SECOND_LATE = "{name}_LATE_{id}_1_", "{name}_LATE_{id}_2_"
MOODLE, UNREADABLE = "{name}_{id}_assignsubmission_file/", "{id}-7 - {name} - 20 xyz 2027 905/"

# By student: the name and the listed time in each download; the doubt; and the score once that is settled.
CASES = {
    "marked": ([(FIRST_LATE, None)], "no time says by how much", 8),
    "timed": ([(FIRST_LATE, LATER)], None, 6),
    "punctual": ([(FIRST, EARLY), (SECOND, EARLY)], None, 9),
    "samelist": ([(FIRST, EARLY), (SECOND_LATE, EARLY)], "no time says by how much", 8),
    "newlist": ([(FIRST, EARLY), (SECOND_LATE, LATER)], None, 6),
    "listfirst": ([(FIRST, LATER), (SECOND_LATE, LATER)], None, 6),
    "latetwice": ([(FIRST_LATE, LATE), (SECOND_LATE, LATE)], "the time of the earlier attempt", 8),
    "oldlist": ([(FIRST_LATE, EARLY)], "is marked late, but its time is", 9),
    "markedsince": ([(FIRST, EARLY), (FIRST_LATE, None)], "is marked late, but its time is", 9),
    "unmarked": ([(FIRST, LATER)], "is not marked late, but its time is", 6),
    "ingrace": ([(FIRST, "2027-02-20 00:05")], None, 9),
    "extended": ([(FIRST_LATE, None)], "no time says by how much", 9),
    "waived": ([(FIRST_LATE, None)], None, 9),
    "sameworksheet": ([(MOODLE, EARLY), (MOODLE, EARLY)], "the time of the earlier attempt", 9),
    "noworksheet": ([(MOODLE, LATE), (MOODLE, None)], "although the earlier attempt", 9),
    "unreadable": ([(UNREADABLE, None)], "a date that could not be read", 9),
    "listed": ([(UNREADABLE, LATE)], None, 8),
}


@pytest.fixture
def collected(desk):
    desk.roster("\n".join(["id,name", *(f"{name},{name}" for name in CASES)]))
    for turn in (0, 1):
        downloads, times = {}, ["id,time"]
        for number, (name, (steps, *_)) in enumerate(CASES.items(), 100):
            for prefix, when in steps[turn : turn + 1]:
                work = desk.work(turn if prefix == MOODLE else "")
                lms = prefix if prefix in (MOODLE, UNREADABLE) else "canvas"
                downloads.setdefault(lms, {})[prefix.format(name=name, id=number) + "ps.ipynb"] = work
                times += [f"{name},{when}"] if when else []
        zips = [desk.file(f"{place}.zip", desk.zipped(files)) for place, files in enumerate(downloads.values())]
        desk.printed = desk.do("collect", "ps", *zips, "--times", desk.file("times.csv", "\n".join(times)))
    return desk


def test_each_way_that_a_time_can_be_wrong(collected):
    desk = collected
    assert "time of an earlier attempt" in desk.printed
    assert "timestamp.txt" not in desk.placed("samelist")
    desk.do("extend", "ps", "extended", "--days", "2")
    desk.do("extend", "ps", "waived", "--waive")
    for student, grade in desk.grade().items():
        expected = CASES[student][1]
        assert [expected in each.text for each in grade.doubts if expected] == [True] * len(grade.doubts), student
        assert (grade.score is None) == bool(expected), student
    desk.do("settle", "ps", "which-time")
    assert desk.scores() == {student: score for student, (*_, score) in CASES.items()}
    desk.configure(policy={})
    assert set(desk.scores().values()) == {9}


@pytest.mark.parametrize(("timed", "is_held"), [(3, True), (1, False), (0, False)])
def test_work_with_no_time_waits_only_where_most_of_the_class_has_one(desk, timed, is_held):
    names = ["a", "b", "c", "emailed"]
    desk.roster("\n".join(["id", *names]))
    times = desk.file("times.csv", "\n".join(["id,time", *(f"{name},{EARLY}" for name in names[:timed])]))
    files = {f"{name}/ps.ipynb": desk.work(name) for name in names}
    said = desk.collect(files, *["--times", times] if timed else [])
    assert mentions(said, "may wait", "emailed") == is_held != mentions(said, "counted as on time")
    held = {name: doubts(grade) for name, grade in desk.grade().items() if grade.score is None}
    assert held == ({"emailed": [("which-time", [])]} if is_held else {})
    assert (workflows.status(desk.course, "ps", "emailed").grades["emailed"].score is None) == is_held
    desk.configure(policy={})
    assert desk.grades()["emailed"].score == 9


def test_a_folder_with_no_time_waits_beside_those_that_nbgrader_collected(desk):
    for name in ("a", "b", "by_hand"):
        desk.submit(name, desk.work(name))
    for name in ("a", "b"):
        desk.submit(name, "2027-02-19 10:00:00 UTC", "timestamp.txt")
    assert {name: grade.score for name, grade in desk.grade().items()} == {"a": 9, "b": 9, "by_hand": None}
    desk.do("settle", "ps", "which-time")
    assert desk.grades()["by_hand"].score == 9


def test_a_time_that_is_written_into_such_a_folder_ends_the_wait(desk):
    for name in ("a", "b", "by_hand"):
        desk.submit(name, desk.work(name))
    for names in (["a", "b"], ["by_hand"]):
        for name in names:
            desk.submit(name, "2027-02-19 10:00:00 UTC", "timestamp.txt")
        grades = desk.grade()
    assert grades["by_hand"].score == 9


def test_one_folder_that_is_too_large_does_not_stop_timed_work_from_being_graded(desk):
    for name in ("a", "large"):
        desk.submit(name, desk.work(name))
        desk.submit(name, "2027-02-19 10:00:00 UTC", "timestamp.txt")
    for number in range(MOST_FILES):
        desk.submit("large", "", f"{number}.txt")
    grades = desk.grade(succeeds=False)
    assert {name: grade.score for name, grade in grades.items()} == {"a": 9, "large": None}


def test_work_that_nbgrader_collects_too_late_does_not_replace_what_was_graded(desk, tmp_path):
    exchange = f"c.Exchange.root = {str(tmp_path / 'exchange')!r}\nc.CourseDirectory.course_id = 'c'\n"
    write(desk.root / "nbgrader_config.py", f"{(desk.root / 'nbgrader_config.py').read_text()}\n{exchange}")
    student = getpass.getuser()  # nbgrader checks who owns the files.
    for when, points in (("2027-02-19 10:00:00.500000 UTC", 6), ("2027-03-19 10:00:00.500000 UTC", 9)):
        folder = tmp_path / "exchange/c/inbound" / f"{student}+ps+{when}+x"
        write(folder / "ps.ipynb", desk.work(points=points))
        write(folder / "timestamp.txt", when)
        desk.command("nbgrader", "collect", "ps", "--update")
        assert desk.notebooks() == {student: desk.work(points=points)}
        assert desk.grade()[student].score == 6
