"""Time the marking page in Chromium, on a simulated class that has done hw3.

python benchmarks/marking.py [--students 600] [--answers 60]
"""

import argparse
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from browser import chromium, marking_server, press, sign_in, watched_page
from building import PROJECT, Scratch

from psetkit.course.folder import Course
from psetkit.notebooks.loading import load_assignment
from psetkit.notebooks.masters import Role

ASSIGNMENT = "hw3"
QUESTION = "q2_3_why"
"""A derivation with displayed mathematics, shown with the student's figures."""

# From the key going down until the frame that holds the next answer has been drawn.
STOPWATCH = """() => {
  let pressed;
  addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
  window.lap = () => new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - pressed)));
    });
    observer.observe(document.getElementById("answer"), { childList: true });
  });
}"""


def simulate_class(root: Path, students: int) -> None:
    """Really graded. Every written answer differs, so that none is marked along with another."""
    for name in ("data", f"source/{ASSIGNMENT}", f"release/{ASSIGNMENT}"):
        shutil.copytree(PROJECT / name, root / name)
    for name in ("course_config.py", "nbgrader_config.py"):
        shutil.copy(PROJECT / name, root)
    course = Scratch(root, assignment=ASSIGNMENT)
    cells = [cell for cell in load_assignment(Course.open(root), ASSIGNMENT).masters[0].cells if cell.is_answer]
    for number in range(students):
        ending = f"\n\nSimulated student {number} adds that $\\lambda_{{{number}}} > 0$."
        answers = {
            cell.name: cell.model_answer + (ending if cell.role is Role.WRITTEN and not cell.is_code else "")
            for cell in cells
        }
        course.submit(f"simulated-{number:04}", course.filled(**answers))
    course.run("grade", ASSIGNMENT)


def time_marking(root: Path, answers: int) -> dict[str, float]:
    laps = []
    with marking_server(root, ASSIGNMENT) as address, chromium() as browser:
        page = sign_in(watched_page(browser, viewport={"width": 1440, "height": 900}), address, "Benchmark")
        page.get_by_role("link", name=QUESTION, exact=True).click()
        press(page)
        before = int(page.inner_text("#count").split()[0])
        page.evaluate(STOPWATCH)
        for _ in range(answers):
            press(page, "f")
            page.evaluate("() => { window.running = lap(); }")
            page.keyboard.press("ArrowRight")
            laps.append(page.evaluate("() => running"))
        marked = int(page.inner_text("#count").split()[0]) - before
    return {
        "median_ms": statistics.median(laps),
        "slowest_twentieth_ms": statistics.quantiles(laps, n=20, method="inclusive")[-1],
        "slowest_ms": max(laps),
        "keystrokes_per_answer": 2 * answers / marked,
    }


def measure(students: int = 600, answers: int = 60) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        simulate_class(Path(folder), students)
        return {"students": students} | time_marking(Path(folder), min(answers, students))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=600)
    parser.add_argument("--answers", type=int, default=60)
    for name, value in measure(**vars(parser.parse_args())).items():
        print(f"{name}: {value:.0f}")


if __name__ == "__main__":
    main()
