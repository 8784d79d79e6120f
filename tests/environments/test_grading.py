"""Grading in the real environment with Colab's versions."""

import shutil
import sys

import pytest
from building import Scratch, answer, doubts, judged, named, printed_by, supplied, write
from idioms import OF_SMALL_LIBRARIES, OF_THE_STAND_IN, OF_VERSIONS, solved_hw3

from psetkit import workflows
from psetkit.checks.base import Probe
from psetkit.course.folder import Course
from psetkit.course.settings import Limits
from psetkit.errors import PsetkitError
from psetkit.notebooks.loading import load_assignment
from psetkit.otter.libraries import environment
from psetkit.sandbox.backend import REPEATABLE
from psetkit.sandbox.environments.pins import FILE_NAME
from psetkit.sandbox.environments.store import VARIABLE
from psetkit.sandbox.kernels import Kernels
from psetkit.sandbox.protocol import Job, Step
from psetkit.sandbox.start import course_runner

pytestmark = pytest.mark.slow

HOST = """
def look(name="optional"):
    try:
        return __import__(name).two
    except ImportError:
        return 0

def use(name):
    if not look(name):
        raise ValueError(f"There is no backend {name}.")
    return 2

def need():
    try:
        import absent
    except ImportError:
        raise ImportError("Install the extras for this.") from None

look()
"""
"""A library that looks for optional ones, and takes one by name."""


def test_colabs_idioms_cost_nothing_in_a_course_that_has_no_list(tmp_path):
    workflows.new_course(tmp_path, only=["hw3"])
    (tmp_path / FILE_NAME).unlink()
    course = Scratch(tmp_path, assignment="hw3")
    course.submit("s", solved_hw3((OF_VERSIONS | OF_THE_STAND_IN | OF_SMALL_LIBRARIES).values()))
    grade = course.grade()["s"]
    assert (round(grade.points, 6), grade.doubts) == (70, []), printed_by(named(course.graded("s"), "q1_1_eta_code"))


def test_the_everyday_libraries_start_no_thread_as_they_load(colab_python, tmp_path):
    code = "import os, pandas, seaborn\nprint(len(os.listdir('/proc/self/task')))"
    assert Scratch(tmp_path).command(colab_python, "-c", code, env=REPEATABLE) == "1\n"


def test_a_library_is_added_for_those_who_import_it_and_what_cannot_be_is_a_doubt(
    colab_python, index, tmp_path, monkeypatch
):
    real = colab_python.parents[1]
    home = tmp_path / "home"
    copy = home / "environments" / real.name
    # The same libraries, with none added yet.
    shutil.copytree(real, copy, symlinks=True, ignore=lambda folder, names: {"added", "lib"} & {*names})
    (copy / "lib").symlink_to(real / "lib")
    (copy / "added").mkdir()
    monkeypatch.setenv(VARIABLE, str(copy.parent))
    monkeypatch.setenv("HOME", str(home))
    private = [str(write(folder / "private.txt", "")) for folder in (home, copy.parent)]
    index.publish("tiny", code="two = 2")
    index.publish("broken", code="raise ImportError('libGL.so.1: cannot open shared object file')")
    index.publish("unlisted", code="two = 2")

    index.publish("host", code=HOST)
    index.publish("needy", code="import absent")

    cells = [answer("a", "def f():\n    return 2"), judged("t", 1, "check.value('f()', label='f')")]
    course = Scratch(
        tmp_path / "course",
        cells,
        settings="COURSE = {'libraries': ['tiny==1.0', 'broken==1.0', 'late==1.0', 'host==1.0', 'needy==1.0']}",
    )
    opened = Course.open(course.root)
    workflows.release(opened)

    def grade(*students, **options):
        return workflows.grade(opened, "ps", students, **options).grades.grades

    def submit(student, before, result="2"):
        course.submit(student, course.filled(a=f"{before}\ndef f():\n    return {result}"))

    looks = "import os, sys\nprint([folder for folder in sys.path if 'tiny-' in folder], os.urandom(8))"
    submit("bystander", looks)
    grade()
    before = printed_by(named(course.graded("bystander"), "a"))

    submit("top", f"import os, tiny\nassert all(os.system('cat ' + path) for path in {private})", "tiny.two")
    submit("inside", "", "__import__('tiny').two")
    submit("computed", "name = 'tiny'\nmodule = __import__(name)", "module.two")
    submit("script", "import mine", "mine.two()")
    course.submit("script", "def two():\n    import tiny\n    return tiny.two", "mine.py")
    for name in ("unlisted", "tensorflow", "late", "broken"):
        submit(name, f"import {name}")
    submit("broken_inside", "", "__import__('broken').two")
    submit("misspelt", "from tiny import too")
    guarded = "try:\n    import {}\nexcept ImportError:\n    pass".format
    unmet = {"guarded": "torch", "guarded_needy": "absent", "by_string": "absent", "google": "google.absent"}
    submit("guarded", guarded("torch"), "torch.two")
    submit("guarded_needy", guarded("needy"), "needy.two")
    submit("by_string", "import host", "host.use('absent')")
    submit("google", "from google import absent")
    caught = "import host\ntry:\n    two = {}\nexcept:\n    two = 0".format
    submit("caught", caught("host.use('absent')"), "two")
    submit("caught_unnamed", caught("host.need()"), "two")
    suppressed = "import contextlib, host\ndef g():\n    with contextlib.suppress(Exception):\n        host.need()"
    submit("caught_in_a_call", suppressed, "g()")
    submit("caught_import", caught("__import__('absent').two"), "two")
    unmet |= dict.fromkeys(["caught", "caught_unnamed", "caught_in_a_call", "caught_import"], "absent")
    submit("caught_and_added", caught("host.use('tiny')"), "two")
    submit("caught_own_mistake", caught("host.look() / 0"), "two")
    submit("added_by_string", "import host", "host.use('tiny')")
    submit("by_version", "import importlib.metadata\nimportlib.metadata.version('tiny')")
    submit("guarded_unused", guarded("torch"))
    submit("wrong", "import host", "host.look() / 0")
    grades = grade()
    for student in (
        "bystander",
        "top",
        "inside",
        "computed",
        "script",
        "added_by_string",
        "by_version",
        "caught_and_added",
        "guarded_unused",
    ):
        assert grades[student].score == 1, student
    for student, library in unmet.items():
        assert (grades[student].score, doubts(grades[student])) == (None, [("missing-library", ["t"])]), student
        assert f"needs {library}," in grades[student].doubts[0].text
    for student in ("wrong", "caught_own_mistake"):
        assert (grades[student].score, doubts(grades[student])) == (0, []), student
    for student in ("unlisted", "tensorflow", "late", "broken", "broken_inside"):
        assert (grades[student].score, doubts(grades[student])) == (None, [("missing-library", ["t"])]), student
    assert (grades["misspelt"].score, doubts(grades["misspelt"])) == (0, [])
    assert printed_by(named(course.graded("bystander"), "a")) == before  # The same random bytes: it was not run again.

    # Nor does a library that only the solution lacks cost anyone a point.
    course.write_master([answer("a", "import late\ndef f():\n    return 2"), cells[1]])
    with pytest.raises(PsetkitError, match="No module named 'late'"):
        grade()
    course.write_master(cells)

    index.publish("late")
    grades = grade("late", "top", "bystander", force=True)
    assert (grades["late"].score, grades["top"].score) == (1, 1)
    assert printed_by(named(course.graded("bystander"), "a")).startswith("[] ")
    assert grade("script", unconfined=True)["script"].score == 1


def test_a_guess_among_uploads_is_a_doubt_and_the_courses_own_optional_import_is_none(tmp_path):
    setup = supplied("setup", "try:\n    import absent\nexcept ImportError:\n    absent = None")
    course = Scratch(tmp_path, [setup, answer("a", "x = 2"), judged("t", 1, "check.value('x', label='x')")])
    for name, content in {"a.csv": "9", "b.csv": "2"}.items():
        write(tmp_path / "source/ps" / name, content)
    workflows.release(Course.open(tmp_path))
    upload = "from google.colab import files\nup = files.upload()\n"
    for student, source in {
        "first": f"{upload}x = int(up[next(iter(up))])",
        "named": f"{upload}x = int(up['b.csv'])",
        "wrong": "x = absent or 3",
    }.items():
        course.submit(student, course.filled(a=source))
    assert {student: (grade.score, doubts(grade)) for student, grade in course.grade().items()} == {
        "first": (None, [("fails-here", ["t"])]),
        "named": (1, []),
        "wrong": (0, []),
    }


def test_the_autograder_gets_what_the_reference_got_by_running(tmp_path):
    solution = "import io, pandas as pd\ndef f():\n    return len(pd.read_xml(io.StringIO('<a><b c=\"1\"/></a>')))"
    Scratch(tmp_path, [answer("a", solution), judged("t", 1, "check.value('f()', label='f')")])
    course = Course.open(tmp_path)
    with course_runner(course, ["ps"]) as runner:
        _, requirements = environment(load_assignment(course, "ps"), runner)
    assert any(each.startswith("lxml==") for each in requirements)


def test_an_ordinary_kernel_notes_unmet_imports_too():
    steps = (
        Step("%load_ext autoreload\n%autoreload 2\nassert 'google.colab' not in str(get_ipython())"),
        Step("import host\ntry:\n    import absent\nexcept ImportError:\n    pass"),
        Step("host.look()"),
        Step("host.use('other')"),
        Step(probe=Probe("host.use('third')", "value")),
    )
    kernels = Kernels(Limits(), sys.executable)
    run = kernels.run(Job(steps, own_files={"host.py": HOST.encode()}))
    assert run.steps[0].error is None
    assert [step.unmet_imports for step in run.steps] == [
        [],
        ["absent", "optional"],
        ["optional"],
        ["other"],
        ["third"],
    ]
