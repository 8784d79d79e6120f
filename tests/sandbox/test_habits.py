"""Right habits from a student's own computer keep their points, confined or not."""

import pytest
from building import Scratch, answer, code, doubts, judged, named, notebook, plain_test, scores, supplied, write
from tiers import backend_of, cells

DRAW = "plt.plot(x, x**2)\nplt.xlabel('x')\nplt.ylabel('y')\n"
PYPLOT = "import matplotlib.pyplot as plt\n"
AGG = f"import matplotlib\nmatplotlib.use('Agg')\n{PYPLOT}"
READ = "n = int(open('n.txt').read())"
OWN = "import os, glob, pathlib\nd = '/Users/me/hw'\n"
JOINED = "n = int(open(os.path.join(d, 'n.txt')).read())"
ON_DRIVE = "n = int(open('/content/drive/MyDrive/hw/n.txt').read())"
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
    "window_after_another": {
        "number": f"{READ}\n{AGG.replace('Agg', 'TkAgg')}plt.hist([1, 900])\nplt.xlim(100, 900)\nplt.show()",
        "figure": f"{DRAW}plt.show()",
    },
    "shown_then_saved": {"figure": f"{AGG}f = plt.figure()\n{DRAW}plt.show()\nplt.savefig('a')\nf.savefig('b')"},
    "shown_without_blocking": {"figure": f"{AGG}plt.figure().gca()\nplt.show(block=False)\n{DRAW}"},
    "canvas": {"figure": f"{AGG}{DRAW}plt.gcf().canvas.print_figure('f.pdf')\nplt.close()"},
    "canvas_png": {"figure": f"{AGG}{DRAW}plt.gcf().canvas.print_png('f.png')\nplt.close()"},
    "joined": {"number": f"{OWN}os.chdir(d)\n{JOINED}"},
    "joined_on_windows": {"number": f"import os\nd = r'C:\\Users\\me'\nos.chdir(d)\n{JOINED}"},
    "joined_for_libraries": {
        "number": f"{OWN}os.chdir(d)\n(f,) = glob.glob(d + '/n.*')\npathlib.Path(f).read_text()\n"
        "n = int(np.loadtxt(f))",
        "figure": f"{PYPLOT}{DRAW}os.mkdir(d + '/out')\nplt.savefig(d + '/out/f.png')\nos.stat('out/f.png');",
    },
    "made_first": {"number": f"{OWN}os.makedirs(d, exist_ok=True)\nos.chdir(d)\n{READ}"},
    "made_by_pathlib": {"number": f"{OWN}pathlib.Path(d).mkdir(parents=True)\n{JOINED}"},
    "made_for_output": {"number": f"{OWN}os.makedirs(d)\nopen(d + '/n.txt', 'w').close()\n{READ}"},
    "up_and_down": {"number": f"%cd ..\n%cd hw1\n{READ}"},
    "from_the_root": {"number": f"import os\nos.chdir('/')\nos.chdir('Users/me/hw')\n{READ}"},
    "named_like_a_folder_here": {"number": f"import os\nos.chdir('/Users/me/more')\nopen('more/m.txt')\n{READ}"},
    "mac": {"number": f"import os\nos.chdir('/Users/me/Stats 101')\n{READ}"},
    "windows": {"number": "import os\nos.chdir(r'C:\\Users\\me\\hw\\more')\nn = int(open('m.txt').read())"},
    "home": {"number": f"import os, pathlib\nos.chdir(pathlib.Path.home())\nos.chdir('Desktop/hw')\n{READ}"},
    "folder_that_exists_here": {"number": f"import os\nos.chdir('/usr/lib')\n{READ}"},
    "magic": {"number": f"%cd more\n%cd ~/Documents/hw\n{READ}"},
    "own_folder": {"number": "import os\nos.mkdir('out')\nos.chdir('out')\nn = int(open('../n.txt').read())"},
    "helper": {"number": "%run helper.ipynb"},
    "helper_by_own_path": {"number": "%run /Users/me/hw/helper.ipynb"},
    "helper_on_drive": {"number": "%run /content/drive/MyDrive/My\\ work/helper.ipynb"},
    "helper_on_windows": {"number": "%run C:\\Users\\me\\helper.ipynb"},
    "helper_in_another_case": {"number": "%run Helper.ipynb"},
    "helper_in_a_variable": {"number": "name = 'helper.ipynb'\n%run $name"},
    "helper_reads_drive": {"number": "%run helper.ipynb"},
    "helper_renamed_by_canvas": {"number": "%run helper.ipynb"},
    "helper_renamed_by_browser": {"number": "%run helper.ipynb"},
    "renamed_module_reads_drive": {"number": "from mine import n"},
}
HELPER = notebook([code("%time pass"), code(READ)])
HANDED_IN = {
    "helper_reads_drive": {"helper.ipynb": notebook([code(ON_DRIVE)])},
    "helper_renamed_by_canvas": {"helper-1.ipynb": HELPER},
    "helper_renamed_by_browser": {"helper (1).ipynb": HELPER},
    "renamed_module_reads_drive": {"mine-9.py": "n = 0", "mine-10.py": ON_DRIVE},
}
DOUBTFUL = {
    "own_path": {"number": f"{OWN}{JOINED}"},
    "own_path_by_numpy": {"number": "n = np.loadtxt('/data/hw/n.txt')"},
    "lost_after_a_change": {"number": f"{OWN}os.chdir(d)\nn = int(open('inputs/n.txt').read())"},
    "script_left_at_home": {"number": "%run ~/hw/mine.py"},
}
WRONG = {
    "never_seen": {"figure": f"{PYPLOT}{DRAW}plt.close()"},
    "only_measured": {"figure": f"{PYPLOT}{DRAW}plt.gcf().draw_without_rendering()\nplt.close()"},
    "drawn_for_another_question": {"number": f"{READ}\n{AGG}{DRAW}", "figure": "y = 1"},
}
# An ordinary kernel takes seconds to start, so one notebook has a habit of each kind.
ALL_AT_ONCE = {
    "number": f"{OWN}os.chdir(d)\n%run helper.ipynb\n{JOINED}",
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
    others = {"all": ALL_AT_ONCE, "misspelt": {"number": "n = int(open('nn.txt').read())"}}
    for student, sources in (HABITS | WRONG | DOUBTFUL | others).items():
        course.submit(student, course.filled(**RIGHT | sources))
        usual = {"helper.ipynb": HELPER} if ".ipynb" in sources.get("number", "") else {}
        for name, content in HANDED_IN.get(student, usual).items():
            course.submit(student, content, name)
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


@pytest.mark.parametrize("student", DOUBTFUL)
def test_a_file_error_on_the_students_own_machine_waits_for_a_person(grades, student):
    ((kind, questions),) = doubts(grades[student])
    assert kind == "fails-here" and "t1" in questions


def test_a_misspelt_file_is_only_wrong(grades):
    assert (grades["misspelt"].score, doubts(grades["misspelt"])) == (2, [])


@pytest.mark.parametrize("tier", ["namespaces", "Landlock"])
def test_folders_of_their_own_work_in_both_tiers(tier):
    with backend_of(tier) as backend:
        supplied = backend.supply({"n.txt": b"5", "more/m.txt": b"5"})
        for name in ("joined", "made_first", "up_and_down", "from_the_root", "named_like_a_folder_here"):
            (result,) = backend.run(cells(HABITS[name]["number"] + "\nn", supplied=supplied)).steps
            assert (result.value, result.error, result.tampered) == (5, None, False), name


def test_they_keep_their_points_unconfined(course, grades):
    assert course.grade("--unconfined", "--student", "all")["all"].score == 3


def test_a_plain_test_still_finds_a_figure_that_was_shown_with_agg(tmp_path):
    test = plain_test("t", 1, "assert plt.gca().get_xlabel() == 'x'")
    cells = [answer("a", f"{AGG}plt.plot([1, 2])\nplt.xlabel('x')\nplt.show()"), test]
    plain = Scratch(tmp_path, cells, plain=True)
    plain.submit("s", notebook(cells))
    assert plain.grade()["s"].score == 1
