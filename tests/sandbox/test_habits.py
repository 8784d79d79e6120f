"""Right habits from a student's own computer keep their points, confined or not."""

import pytest
from building import Scratch, answer, code, judged, named, notebook, scores, supplied, write

DRAW = "plt.plot(x, x**2)\nplt.xlabel('x')\nplt.ylabel('y')\n"
PYPLOT = "import matplotlib.pyplot as plt\n"
AGG = f"import matplotlib\nmatplotlib.use('Agg')\n{PYPLOT}"
READ = "n = int(open('n.txt').read())"
RIGHT = {"number": READ, "figure": PYPLOT + DRAW}
HABITS = {
    "agg": {"figure": AGG + DRAW},
    "window": {"figure": f"{AGG.replace('Agg', 'TkAgg')}{DRAW}plt.show()"},
    "agg_shown_and_closed": {"figure": f"{AGG}{DRAW}plt.show()\nplt.close()"},
    "agg_over_two_cells": {"number": f"{READ}\n{AGG}plt.figure()", "figure": DRAW},
    "saved_and_closed": {"figure": f"{PYPLOT}{DRAW}plt.savefig('f.pdf')\nplt.close('all')"},
    "saved_and_cleared": {"figure": f"{PYPLOT}{DRAW}plt.savefig('f.png')\nplt.clf()"},
    "saved_and_axes_cleared": {"figure": f"{PYPLOT}{DRAW}plt.savefig('f.png')\nplt.cla()\nplt.close()"},
    "saved_and_shown": {"figure": f"{PYPLOT}{DRAW}plt.savefig('f.png')\nplt.show()"},
    "without_pyplot": {
        "figure": "from matplotlib.figure import Figure\nf = Figure()\n"
        "f.add_subplot(xlabel='x', ylabel='y').plot(x, x**2)\nf.savefig('f.png')"
    },
    "mac": {"number": f"import os\nos.chdir('/Users/me/Stats 101')\n{READ}"},
    "windows": {"number": "import os\nos.chdir(r'C:\\Users\\me\\hw\\more')\nn = int(open('m.txt').read())"},
    "home": {"number": f"import os, pathlib\nos.chdir(pathlib.Path.home())\nos.chdir('Desktop/hw')\n{READ}"},
    "folder_that_exists_here": {"number": f"import os\nos.chdir('/usr/lib')\n{READ}"},
    "magic": {"number": f"%cd more\n%cd ~/Documents/hw\n{READ}"},
    "own_folder": {"number": "import os\nos.mkdir('out')\nos.chdir('out')\nn = int(open('../n.txt').read())"},
    "helper": {"number": "%run helper.ipynb"},
    "helper_by_own_path": {"number": "%run /Users/me/hw/helper.ipynb"},
    "helper_on_drive": {"number": "%run /content/drive/MyDrive/My\\ work/helper.ipynb"},
}
WRONG = {
    "never_seen": {"figure": f"{PYPLOT}{DRAW}plt.close()"},
    "drawn_for_another_question": {"number": f"{READ}\n{AGG}{DRAW}", "figure": "y = 1"},
}
# An ordinary kernel takes seconds to start, so one notebook has a habit of each kind.
ALL_AT_ONCE = {
    "number": "import os\nos.chdir('/Users/me')\n%run helper.ipynb",
    "figure": f"{AGG}{DRAW}plt.savefig('f.png')\nplt.close()",
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    cells = [
        supplied("setup", "import numpy as np\nx = np.linspace(0, 1, 60)"),
        answer("number", READ),
        judged("t1", 1, "check.value('n')"),
        answer("figure", RIGHT["figure"]),
        judged("t2", 2, "check.figure(curves={'the square': '(x, x**2)'})"),
    ]
    course = Scratch(tmp_path_factory.mktemp("habits"), cells)
    for name in ("n.txt", "more/m.txt"):
        write(course.root / "source/ps" / name, "5")
    course.run("release")
    for student, sources in (HABITS | WRONG | {"all": ALL_AT_ONCE}).items():
        course.submit(student, course.filled(**RIGHT | sources))
        if "%run" in sources.get("number", ""):
            course.submit(student, notebook([code("%time pass"), code(READ)]), "helper.ipynb")
    return course


@pytest.fixture(scope="module")
def grades(course):
    return course.grade()


@pytest.mark.parametrize("student", HABITS)
def test_a_right_habit_keeps_its_points_and_its_figure_shows_once(course, grades, student):
    assert (grades[student].score, grades[student].notes) == (3, [])
    outputs = named(course.graded(student), "figure")["outputs"]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 1


@pytest.mark.parametrize("student", WRONG)
def test_a_figure_that_the_question_never_showed_or_saved_earns_nothing(grades, student):
    assert scores(grades[student]) == {"t1": 1, "t2": 0}


def test_they_keep_their_points_unconfined(course, grades):
    assert course.grade("--unconfined", "--student", "all")["all"].score == 3
