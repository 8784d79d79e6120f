"""Grade a set of model-written answers, and compare with the fair verdicts that were fixed beforehand.

python benchmarks/fairness.py benchmarks/answers/fresh [hw2 ...] [--only WORD] [--keep FOLDER]
"""

import copy
import json
import shutil
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

import click

from psetkit import Course, workflows
from psetkit.notebooks.loading import load_assignment

PROJECT = Path(__file__).parents[1]
MISTAKES = ("wrong", "carried", "two")


def graded(folder, name, answers, cases):
    """Each case's scores on the automatic questions, from a course that is made in the folder."""
    origin = PROJECT if (PROJECT / "source" / name).exists() else PROJECT / "example"
    for part in ("source", "data"):
        shutil.copytree(origin / part, folder / part, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".versions"))
    shutil.copy(origin / "course_config.py", folder)
    shutil.copy(PROJECT / "nbgrader_config.py", folder)
    for stale in (folder / "submitted", folder / "autograded", folder / "gradebook-backups"):
        shutil.rmtree(stale, ignore_errors=True)
    for stale in folder.glob("gradebook.db*"):
        stale.unlink()
    course = Course.open(folder)
    release = load_assignment(course, name).masters[0].release
    for number, case in cases.items():
        path = folder / "submitted" / f"case{number}" / name / f"{name}.ipynb"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(filled(release, answers["base"] | case.get("cells", {}))))
    grades = workflows.grade(course, name).grades.grades
    return {number: [each for each in grades[f"case{number}"].scores if each.question.automatic] for number in cases}


def filled(release, sources):
    document = copy.deepcopy(release)
    for cell in document["cells"]:
        cell["source"] = sources.get(cell["metadata"].get("nbgrader", {}).get("grade_id"), cell["source"])
    return document


def findings(case, scores):
    """What went against the fair verdict, or to a person, with the questions concerned."""
    is_right, found = case["kind"] == "right", {}
    for score in scores:
        is_charged = any(not each.passed and not each.undecided and each.points for each in score.verdicts)
        if score.question.name in case["loses"]:
            kind = None if is_charged else "wrong, to a person" if score.pending else "passed though wrong"
        elif score.doubts or not is_charged:
            kind = ("right, to a person" if is_right else "later step to a person") if score.pending else None
        else:
            kind = "rejected though right" if is_right else "charged twice"
        if kind:
            found.setdefault(kind, []).append(score)
    return found


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.argument("names", nargs=-1)
@click.option("--only", help="Case numbers, such as 3,17; or a word in the cases' kind, description or cell ids.")
@click.option("--keep", type=Path, help="Make the course here, so that its stored runs serve the next measurement.")
def main(folder, names, only, keep):
    """Print each case that was not graded fairly or went to a person, and then the rates."""
    counts = Counter()
    for name in names or sorted(path.stem for path in folder.glob("*.toml")):
        answers = tomllib.loads((folder / f"{name}.toml").read_text("utf-8"))
        cases = {number: case for number, case in enumerate(answers["case"], start=1) if is_wanted(number, case, only)}
        with tempfile.TemporaryDirectory() as scratch:
            results = graded(keep or Path(scratch), name, answers, cases)
        for number, case in cases.items():
            counts[case["kind"]] += 1
            for kind, scores in findings(case, results[number]).items():
                counts[kind] += 1
                counts[kind, case["kind"]] += 1
                print(f"{name} case {number} ({case['kind']}): {kind}. {case['about']}")
                for score in scores:
                    reason = next((each.reason for each in score.verdicts if not each.passed), "")
                    print(f"    {score.question.name}: {reason} {' '.join(doubt.text for doubt in score.doubts)}")
    mistakes = sum(counts[kind] for kind in MISTAKES)
    for kind in ("rejected though right", "right, to a person"):
        print(f"{kind}: {counts[kind]} of {counts['right']}")
    for kind in ("passed though wrong", "wrong, to a person", "charged twice", "later step to a person"):
        print(f"{kind}: {counts[kind]} of {mistakes}, and {counts[kind, 'carried']} of the {counts['carried']} carried")


def is_wanted(number, case, only):
    if only is None or only.replace(",", "").isdigit():
        return only is None or str(number) in only.split(",")
    return only in " ".join([case["kind"], case["about"], *case["loses"], *case.get("cells", {})])


if __name__ == "__main__":
    main()
