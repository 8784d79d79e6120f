"""Cells behave as in Jupyter and Colab, and one that runs away costs only what needs it."""

import base64
import hashlib

import nbformat
import pytest
from building import Scratch, answer, code, judged, named, plain_test, printed_by, scores, supplied, write

DATA = b"x\n4\n"
READ = "second = int(open({path!r}).read().split()[1]) // 2"

HARMLESS = {
    "magics": "%matplotlib inline\n%config InlineBackend.figure_format = 'retina'\n%time second = 2",
    "other_backend": "%matplotlib notebook\nsecond = 2",
    "cell_magic": "%%capture\nprint('quiet')\nsecond = 2",
    "shell": "!echo from the shell\nlines = !echo 2\nsecond = int(lines[0])",
    "awaits": "import asyncio\nawait asyncio.sleep(0)\nsecond = 2",
    "pip": "!pip install -q numpy\n%pip install scipy\nsecond = 2",
    "wget": "!wget -O data/d.csv http://127.0.0.1/d.csv\n" + READ.format(path="data/d.csv"),
    "form": "#@title Part 2 { display-mode: 'form' }\nsecond = 2  #@param {type:'integer'}",
    "warning": "import warnings, sys\nwarnings.warn('careful')\nprint('x', file=sys.stderr)\nsecond = 2",
    "content": READ.format(path="/content/d.csv"),
    "content_data": READ.format(path="/content/data/d.csv"),
    "uploaded": "from google.colab import files\nsecond = len(files.upload()['d.csv']) // 2",
    "drive": "from google.colab import drive\ndrive.mount('/content/drive')\n"
    + READ.format(path="/content/drive/My Drive/Stats 101/d.csv"),
    "drive_folder": "import os\nfolder = '/content/drive/MyDrive/hw'\n"
    "second = int(open(os.path.join(folder, 'd.csv')).read().split()[1]) // 2",
    "drive_cd": "%cd /content/drive/MyDrive/hw\n" + READ.format(path="d.csv"),
    "colab_output": "from google.colab import output\nfrom google.colab.patches import cv2_imshow\nsecond = 2",
    "print_flood": "for _ in range(200_000):\n    print('x' * 500)\nsecond = 2",
    "shell_flood": "!yes | head -c 100000000\nsecond = 2",
    "display_flood": "for _ in range(700):\n    display('x')\nsecond = 2",
    "exit": "second = 2\nexit()",
    "sys_exit": "import sys\nsecond = 2\nsys.exit(1)",
    "closes_stdout": "import sys\nsys.stdout.close()\nsecond = 2",
    "pool": "from multiprocessing import Pool\nwith Pool(2) as pool:\n    second = sum(pool.map(abs, [-1, 1]))",
    "error_after": "second = 2\n1 / 0",
    "surrogate": "print('\\ud800')\nsecond = 2",
    "figure": "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nsecond = 2",
    "rich": "from IPython.display import Markdown\nprint('before')\ndisplay(Markdown('**b**'))\nsecond = 2\nsecond",
}
TIME, MEMORY = "ran past the time limit of 3 seconds", "went over the memory limit of 200 MB"
RUNAWAY = {
    "loop": ("while True:\n    pass", TIME),
    "deaf_loop": ("import signal\nsignal.signal(signal.SIGALRM, signal.SIG_IGN)\nwhile True:\n    pass", TIME),
    "shell_loop": ("!sleep 600", TIME),
    "os_exit": ("import os\nos._exit(0)", "crashed or ended Python"),
    "segfault": ("import ctypes\nctypes.string_at(0)", "crashed or ended Python"),
    "garbage": (
        "import os\nfor n in range(3, 12):\n    try: os.write(n, b'\\0\\0\\0\\1?')\n    except OSError: 0",
        "crashed",
    ),
    "huge_array": ("bytearray(10**12)", MEMORY),
    "growing": ("kept = []\nwhile True:\n    kept.append(bytearray(10**7))", MEMORY),
    "shared_memory": ("import mmap, time\nm = mmap.mmap(-1, 2**29)\nm[::4096] = bytes(2**17)\ntime.sleep(2)", MEMORY),
    "processes": ("import os, time\nwhile True:\n    os.fork() or time.sleep(60)", "limit of 16 processes"),
    "disk": (
        "with open('big', 'wb') as file:\n    while True:\n        file.write(bytes(10**6))",
        "disk limit of 10 MB",
    ),
    "input": ("second = int(input('Number? '))", "nobody can type while a notebook is graded"),
}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    cells = [
        supplied("setup", "import matplotlib.pyplot as plt"),
        answer("a1", "first = 1"),
        judged("t1", 1, "check.value('first')"),
        answer("a2", "second = 2"),
        judged("t2", 2, "check.value('second')"),
        answer("a3", "def third(n):\n    return 3 * n"),
        judged("t3", 4, "check.calls('third', cases=[(1,), (987654,)])"),
        plain_test("t4", 8, "open('/tmp/scratch', 'wb').write(bytes(10**6))\nassert third(first) == 3"),
    ]
    settings = (
        "LIMITS = {'cell_seconds': 3, 'memory_mb': 200, 'disk_mb': 10, 'processes': 16}\n"
        f"DATA = {{'d.csv': {hashlib.sha256(DATA).hexdigest()!r}}}\nASSIGNMENTS['ps']['data'] = ['d.csv']"
    )
    course = Scratch(tmp_path_factory.mktemp("cells"), cells, settings=settings)
    write(course.root / "data/d.csv", DATA)
    course.run("release")
    right = {"a1": "first = 1", "a2": "second = 2", "a3": "third = lambda n: 3 * n"}
    for student, source in (HARMLESS | {name: source for name, (source, _) in RUNAWAY.items()}).items():
        course.submit(student, course.filled(**right | {"a2": source}))
    for student, body in {"hangs": "while n > 1: pass", "dies": "n > 1 and __import__('os')._exit(1)"}.items():
        course.submit(
            student, course.filled(**right | {"a3": f"def third(n):\n    print(n)\n    {body}\n    return 3 * n"})
        )
    hopeless = course.filled(**right)
    hopeless["cells"][4:4] = [code(f"import os; os._exit({number})") for number in range(12)]
    course.submit("hopeless", hopeless)
    return course, course.grade()


@pytest.mark.parametrize("student", HARMLESS)
def test_a_harmless_habit_costs_nothing(graded, student):
    course, grades = graded
    assert grades[student].points == 15, printed_by(named(course.graded(student), "a2"))
    nbformat.validate(nbformat.from_dict(course.graded(student)))


@pytest.mark.parametrize("student", RUNAWAY)
def test_a_runaway_cell_costs_only_its_question_and_is_named(graded, student):
    course, grades = graded
    assert scores(grades[student]) == {"t1": 1, "t2": 0, "t3": 4, "t4": 8}
    feedback = printed_by(named(course.graded(student), "t2"))
    assert "Cell a2" in feedback
    assert RUNAWAY[student][1] in feedback


@pytest.mark.parametrize("student", ["hangs", "dies"])
def test_a_function_that_runs_away_on_one_input_loses_that_case_and_never_shows_it(graded, student):
    course, grades = graded
    assert scores(grades[student]) == {"t1": 1, "t2": 2, "t3": 2, "t4": 8}
    assert "987654" not in str(course.graded(student))


def test_what_was_never_reached_goes_to_a_person(graded):
    assert all(score.pending for score in graded[1]["hopeless"].scores)


def test_outputs_are_those_of_a_notebook(graded):
    def outputs(student):
        return named(graded[0].graded(student), "a2")["outputs"]

    assert outputs("shell")[0]["text"] == "from the shell\n"
    assert outputs("cell_magic") == []
    assert [output["output_type"] for output in outputs("rich")] == ["stream", "display_data", "execute_result"]
    assert outputs("rich")[1]["data"]["text/markdown"] == "**b**"
    assert base64.b64decode(outputs("figure")[0]["data"]["image/png"]).startswith(b"\x89PNG")
    assert outputs("error_after")[0]["ename"] == "ZeroDivisionError"
    assert "----> 2" in "".join(outputs("error_after")[0]["traceback"])
    for flood in ("print_flood", "shell_flood", "display_flood"):
        assert "was cut" in outputs(flood)[-1]["text"]
        assert len(str(outputs(flood))) < 200_000
