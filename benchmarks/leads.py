"""Plant disguised copies in simulated classes, and see where the leads rank them. Nothing is graded.

python benchmarks/leads.py                  # ranks, and honest pairs that are listed
python benchmarks/leads.py --students 3000  # time and memory

A language model wrote every solution, so they are closer to each other than different people's may be.
"""

import ast
import copy
import json
import random
import re
import resource
import tempfile
import time
import tomllib
from collections import defaultdict
from itertools import combinations
from math import comb
from pathlib import Path

import click

from psetkit import Course
from psetkit.notebooks.loading import load_assignment
from psetkit.notebooks.own_work import Supplied, own_answers
from psetkit.notebooks.reading import cells_in, read_notebook
from psetkit.records.leads import Work, find_leads
from psetkit.web.reports.leads_section import leads_section
from psetkit.workflows.leads import ClassLeads

PROJECT = Path(__file__).parents[1]
ANSWERS = PROJECT / "benchmarks" / "answers"
COMMENTS = ["work it out", "as asked", "this is the main step", "now the result", "see the notes", "done here"]
FILLERS = ["basically", "then", "really", "indeed", "also", "simply", "here", "now"]


class Homework:
    def __init__(self, name):
        self.master = load_assignment(Course.open(PROJECT), name).masters[0]
        self.supplied = Supplied.of([self.master.release])
        self.cells = {cell.name: cell for cell in self.master.cells if cell.is_answer}
        self.asked_for = set(re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", self._text()))))
        lines = json.loads((PROJECT / "tests/homework/independent" / f"{name}.json").read_bytes())
        self.honest = {
            "model": {name: cell.model_answer for name, cell in self.cells.items()},
            "independent": {cell: "\n".join(each) for cell, each in lines.items()},
        } | {each: _toml(ANSWERS / each / f"{name}.toml")["base"] for each in ("first", "fresh")}
        if (whole := ANSWERS / "whole" / f"{name}.toml").exists():
            self.honest |= {who: self.honest.get(who, {}) | answers for who, answers in _toml(whole).items()}

    def _text(self):
        return "\n".join(cell.released for cell in self.master.cells if not cell.is_code)

    def notebook(self, answers):
        document = copy.deepcopy(self.master.release)
        for cell, node in zip(self.master.cells, document["cells"], strict=True):
            node["source"] = answers.get(cell.name, node["source"])
        return json.dumps(document).encode()

    def leads(self, solutions):
        cells = {who: read_notebook(who, self.notebook(answers)).cells for who, answers in solutions.items()}
        works = [Work((who,), own_answers(each, self.supplied)) for who, each in cells.items()]
        return [{work.students[0] for work in lead.works} for lead in find_leads(works, self.supplied).ranked]

    def disguised(self, answers, rng, reworded=0.1):
        """With new names and comments, lines that do not depend on each other swapped, and some words changed."""
        trees = {name: ast.parse(text) for name, text in answers.items() if self.cells[name].is_code}
        nodes = [node for tree in trees.values() for node in ast.walk(tree)]
        own = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        new = {name: f"v{rng.randrange(10**6)}" for name in sorted(own - self.asked_for - self.supplied.names)}
        for node in nodes:
            if isinstance(node, ast.Name):
                node.id = new.get(node.id, node.id)
            elif isinstance(node, ast.arg):
                node.arg = new.get(node.arg, node.arg)
        for node in nodes:
            if isinstance(node, ast.Module | ast.FunctionDef):
                _reorder(node.body, rng)
        code = {name: f"# {rng.choice(COMMENTS)}\n{ast.unparse(tree)}" for name, tree in trees.items()}
        return {name: code.get(name) or _reworded(text, rng, reworded) for name, text in answers.items()}


def _toml(path):
    return tomllib.loads(path.read_text("utf-8"))


def _reorder(statements, rng):
    def names(statement):
        return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}

    for at in range(len(statements) - 1):
        one, other = statements[at : at + 2]
        if isinstance(one, ast.Assign) and isinstance(other, ast.Assign) and rng.random() < 0.8:
            is_free = not names(one.targets[0]) & names(other) and not names(other.targets[0]) & names(one)
            statements[at : at + 2] = [other, one] if is_free else [one, other]


def _reworded(text, rng, share):
    return re.sub(r"(?<= )[a-z]{2,}(?= )", lambda word: rng.choice(FILLERS) if rng.random() < share else word[0], text)


def plantings(homework):
    """For each kind of copy: how many make it, which answers they take, and the share of words that they change."""
    names = list(homework.cells)
    code = [name for name in names if homework.cells[name].is_code]
    prose = [name for name in names if name not in code]
    return {
        "whole": (1, lambda rng: names, 0.1),
        "whole, a third of the words changed": (1, lambda rng: names, 0.33),
        "all the code": (1, lambda rng: code, 0.1),
        "half of the answers": (1, lambda rng: rng.sample(names, len(names) // 2), 0.1),
        "half of the code": (1, lambda rng: rng.sample(code, len(code) // 2), 0.1),
        "two written answers": (1, lambda rng: rng.sample(prose, 2), 0.1),
        "one written answer": (1, lambda rng: rng.sample(prose, 1), 0.1),
        "a ring of eight, whole": (7, lambda rng: names, 0.1),
        "a ring of eight, half of the answers": (7, lambda rng: rng.sample(names, len(names) // 2), 0.1),
    }


def ranks(homework):
    """Each student in turn is copied from. The first copier takes the place, and the other answers, of the next."""
    honest = homework.honest
    for kind, (copiers, taken, reworded) in plantings(homework).items():
        found, others = defaultdict(int), 0
        for source, own in zip(honest, [*list(honest)[1:], next(iter(honest))], strict=True):
            for seed in range(2):
                rng = random.Random(f"{kind} {source} {seed}")
                solutions = {who: answers for who, answers in honest.items() if who != own}
                copied = {name: honest[source][name] for name in taken(rng)}
                for number in range(copiers):
                    rest = {} if number else honest[own]
                    solutions[f"copy{number}"] = rest | homework.disguised(copied, rng, reworded)
                planted = {source} | {f"copy{number}" for number in range(copiers)}
                leads = homework.leads(solutions)
                found[next((f"rank {at}" for at, lead in enumerate(leads, 1) if planted <= lead), "not listed")] += 1
                others += sum(len(lead) - max(len(lead & planted), 1) for lead in leads)
        print(f"  {kind} (class of {len(solutions)}): {dict(sorted(found.items()))}; {others} honest pairs listed")


def honest_pairs(homework, sizes):
    for size in sizes:
        classes = list(combinations(homework.honest, size))
        leads = [lead for each in classes for lead in homework.leads({who: homework.honest[who] for who in each})]
        listed, pairs = sum(comb(len(lead), 2) for lead in leads), len(classes) * comb(size, 2)
        who = sorted({" and ".join(sorted(lead)) for lead in leads})
        print(f"  {len(classes)} classes of {size}: {listed} of {pairs} honest pairs listed", *who, sep="; ")


def large_class(homework, students):
    """Each answer is a random solution's, with new names and half of its words from elsewhere. Ten are copies."""
    rng, solutions = random.Random(0), []
    honest = list(homework.honest.values())
    vocabulary = re.findall(r"(?<= )[a-z]{2,}(?= )", " ".join(text for each in honest for text in each.values()))
    pool = [homework.disguised(each, rng, 0) for each in honest for _ in range(20)]

    def scrambled(text):
        return re.sub(r"\b[a-z]{2,}\b", lambda word: rng.choice(vocabulary) if rng.random() < 0.5 else word[0], text)

    for _ in range(students - 10):
        answers = {name: rng.choice(pool)[name] for name in homework.cells}
        solutions.append(
            {name: text if homework.cells[name].is_code else scrambled(text) for name, text in answers.items()}
        )
    solutions += [homework.disguised(each, rng) for each in solutions[:10]]
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"simulated-{number:04}") for number in range(students)]
        for path, answers in zip(paths, solutions, strict=True):
            path.write_bytes(homework.notebook(answers))
        start = time.process_time()
        works = [Work((path.name,), own_answers(cells_in(path), homework.supplied)) for path in paths]
        leads = find_leads(works, homework.supplied)
        page = leads_section(ClassLeads(leads, homework.supplied, {}), {})
        seconds = time.process_time() - start
    planted = [{one.name, other.name} for one, other in zip(paths, paths[-10:], strict=False)]
    listed = [{work.students[0] for work in lead.works} for lead in leads.ranked]
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{students} simulated students: {seconds:.1f} s of CPU, {megabytes:.0f} MB, {len(page):,} bytes of HTML")
    print(f"The 10 copies rank {[at for at, lead in enumerate(listed, 1) if lead in planted]} of {len(listed)} leads.")


@click.command()
@click.option("--students", type=click.IntRange(20), help="Time a class of this size instead.")
def main(students):
    """Measure the leads on simulated classes."""
    if students:
        return large_class(Homework("hw4"), students)
    for name in ("hw1", "hw2", "hw3", "hw5"):
        print(f"{name}, four simulated students, of whom three wrote code alone")
        honest_pairs(Homework(name), [4])
    print("hw4, seven simulated students, with code and prose")
    honest_pairs(homework := Homework("hw4"), [5, 6, 7])
    return ranks(homework)


if __name__ == "__main__":
    main()
