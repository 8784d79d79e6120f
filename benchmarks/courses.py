"""The courses and simulated classes that are timed. The plain ones hold nothing of psetkit's."""

import json
import random
import shutil
from pathlib import Path

import nbgrader
from building import PROJECT, Scratch, answer, judged, plain_test, supplied, text, write, written
from varied_answers import SKILL, Work, answer_sets

from psetkit.course.folder import Course
from psetkit.demo.students import simulated_notebook
from psetkit.notebooks.loading import load_assignment
from psetkit.notebooks.masters import Master
from psetkit.notebooks.regions import Markers
from psetkit.workflows.authoring.reference_outputs import Outputs, reference_outputs
from psetkit.workflows.shipped_course import new_course

CATALOG = "southern-california-baja-earthquakes-1900-2025.csv"
PLOT = "\nplt.xlabel('x')\nplt.ylabel('y')\nplt.legend()\nplt.show()"
DENSITIES = "for a, b in {}:\n    plt.plot(grid, stats.gamma.pdf(grid, a, scale=1 / b), label=f'Gamma({{a}}, {{b}})')"

# Each question: the expression that is tested, its solution, and the edit that makes it wrong.
LIGHT = [
    (f"f{number}(0.3)", f"def f{number}(x):\n    return stats.{law}.{method}(x)", ("(x)\n", "(x) + 1\n"))
    for number, (law, method) in enumerate(
        (law, method)
        for law in ("norm(1, 2)", "beta(2, 5)", "gamma(3)", "expon(0, 2)", "t(4)")
        for method in ("cdf", "ppf")
    )
]
FIGURES = [
    (
        "counts.sum()",
        "years = np.arange(1900, 2026)\n"
        "counts = pd.to_datetime(catalog.time).dt.year.value_counts().reindex(years, fill_value=0).to_numpy()\n"
        f"plt.bar(years, counts, label='events'){PLOT}",
        ("1900, ", "1920, "),
    ),
    (
        "prior_mean",
        "grid = np.linspace(0, 0.5, 400)\n"
        f"prior_mean = priors[0][0] / priors[0][1]\n{DENSITIES.format('priors')}{PLOT}",
        ("] / priors", "] * priors"),
    ),
    (
        "upper",
        "posteriors = [(a + counts.sum(), b + len(counts)) for a, b in priors]\n"
        f"upper = stats.gamma.ppf(0.975, posteriors[0][0]) / posteriors[0][1]\n{DENSITIES.format('posteriors')}{PLOT}",
        ("0.975", "0.95"),
    ),
    (
        "index.mean()",
        "rng = np.random.default_rng(1)\n"
        "fake = rng.poisson(rng.gamma(19, 1 / 134, (50_000, 1)), (50_000, 126))\nfake = fake[fake.any(axis=1)]\n"
        f"index = fake.var(axis=1, ddof=1) / fake.mean(axis=1)\nplt.hist(index, bins=40, label='replicated'){PLOT}",
        ("ddof=1", "ddof=0"),
    ),
]
TABLES = [
    ("len(strong)", "strong = catalog[catalog.mag >= 7]\nstrong", (">= 7", "> 7.1")),
    ("by_decade.max()", "by_decade = catalog.groupby(catalog.time.str[:3]).mag.mean()\nby_decade", ("mean", "sum")),
    (
        "slope",
        "sns.regplot(catalog, x='latitude', y='mag', seed=1)\nslope = catalog.mag.cov(catalog.latitude)",
        ("cov", "corr"),
    ),
    (
        "primes",
        "primes = sum(all(n % d for d in range(2, int(n**0.5) + 1)) for n in range(2, 20_000))",
        ("2, 20", "3, 20"),
    ),
]
SCIENCE = "import numpy as np\nfrom scipy import stats"
READ = f"import pandas as pd\ncatalog = pd.read_csv({CATALOG!r})"
PLAIN = {
    "light": (SCIENCE, LIGHT),
    "figures": (f"{SCIENCE}\nimport matplotlib.pyplot as plt\n{READ}\npriors = [(1, 8), (4, 32), (2, 40)]", FIGURES),
    "tables": (f"import seaborn as sns\n{READ}", TABLES),
}


def plain_course(root: Path, name: str, *, digits: int | None = None) -> Scratch:
    """With `digits`, its twin whose tests are judged checks."""
    if name == "nbgrader-example":
        example = Path(nbgrader.__file__).parent / "docs/source/user_guide/source"
        shutil.copytree(example / "ps1", root / "source/ps1")
        return Scratch(root, plain=True, assignment="ps1")
    setup, questions = PLAIN[name]
    write(root / "source/ps" / CATALOG, (PROJECT / "data" / CATALOG).read_bytes())
    cells, namespace = [supplied("setup", setup)], {}
    exec(
        f"import matplotlib\nmatplotlib.use('agg')\n{setup}".replace(
            repr(CATALOG), repr(str(PROJECT / "data" / CATALOG))
        ),
        namespace,
    )
    for number, (expression, solution, (right, wrong)) in enumerate(questions):
        exec(solution.replace("plt.show()", "plt.close()"), namespace)
        variant = "".join(f"\n# + {line}" for line in f"{solution}\n".replace(right, wrong).strip().split("\n"))
        cells += [text(f"## Question {number}"), answer(f"a{number}", solution, f"# slip: Look again.{variant}")]
        test = f"assert abs({expression} - {float(eval(expression, namespace))!r}) < 1e-6"
        check = f"check.value({expression!r}, label='it', digits={digits})"
        cells.append(
            judged(f"t{number}", 1, check)
            if digits
            else plain_test(f"t{number}", 1, f"### BEGIN HIDDEN TESTS\n{test}\n### END HIDDEN TESTS")
        )
    return Scratch(root, [*cells, written("why", 1, "Because $x > 0$.")], plain=not digits)


def shipped_course(root: Path, assignment: str) -> Scratch:
    new_course(root)
    return Scratch(root, assignment=assignment)


def write_class(course: Scratch, folder: Path, size: int) -> None:
    """A folder for each student. No two have the same code, and about one answer in seven is wrong or blank."""
    opened, rng = Course.open(course.root), random.Random(size)
    assignment, solution = load_assignment(opened, course.assignment), Markers.of(opened.config).solution
    for master in assignment.masters:
        outputs, sets = reference_outputs(opened, assignment, master), answer_sets(master)
        for number in range(size):
            name = f"Simulated Student {number}"
            notebook = simulated_notebook(master, solution, name, rng, SKILL, outputs)
            if sets:
                _put_in(notebook, master, rng.choice(sets).work(rng), name, outputs)
            write(folder / f"simulated{number:04}" / f"{master.name}.ipynb", json.dumps(notebook))


def _put_in(notebook: dict, master: Master, work: Work, name: str, outputs: Outputs) -> None:
    """Replace a notebook's code. Each cell is signed, since no two real students' cells are the same text."""
    for cell, node in zip(master.cells, notebook["cells"], strict=True):
        if (source := work.sources.get(cell.name)) is not None:
            node["source"] = source if source == cell.released else f"{source.rstrip()}\n# {name}"
            node["outputs"] = outputs.get(cell.id, []) if cell.name in work.right else []
