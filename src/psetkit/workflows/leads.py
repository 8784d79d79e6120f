"""Gather the work that leads compare: this term's as it was graded, and earlier terms' from their archives."""

import io
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from zipfile import ZipFile

from psetkit.checks.verdicts import Outcome
from psetkit.course.folder import Course
from psetkit.course.notebook_json import NotebookJson
from psetkit.course.submissions import Refused, is_notebook
from psetkit.errors import PsetkitError
from psetkit.notebooks.loading import load_assignment
from psetkit.notebooks.own_work import BEFORE_ANSWERS, Answers, Supplied, own_answers
from psetkit.notebooks.packed_snapshots import SHARED, unpacked
from psetkit.notebooks.reading import SavedCell, cells_in, read_notebook
from psetkit.notebooks.releases import each_release
from psetkit.records.book import ClassGrades
from psetkit.records.form_leads import FormKeys, is_telling
from psetkit.records.forms import given_forms
from psetkit.records.gradebook import Gradebook
from psetkit.records.grades import Score
from psetkit.records.key_alerts import up_to_date
from psetkit.records.leads import Leads, Work, WrongValue, find_leads
from psetkit.records.teams import teams_for
from psetkit.workflows.term.archiving import Manifest, opened, read_member


@dataclass(frozen=True)
class ClassLeads:
    """The leads, with what the report needs to show them."""

    leads: Leads
    supplied: Supplied
    titles: dict[str, str]
    """Of each answer cell, by its name, in the masters' order."""
    not_compared: Sequence[str] = ()
    """A sentence or two on each notebook or archive that could not be read."""


def class_leads(course: Course, grades: ClassGrades, earlier: Sequence[str | Path] = ()) -> ClassLeads:
    """Compare the work that is graded and up to date, with itself and with that in the `earlier` archives."""
    assignment = load_assignment(course, grades.assignment)
    releases = [each.release for each in assignment.masters]
    modules = [content.decode(errors="replace") for name, content in assignment.files.items() if name.endswith(".py")]
    not_compared: list[str] = []
    terms = []
    for path in dict.fromkeys(Path(at).resolve() for at in earlier):
        with _noting_failure(not_compared):
            releases += (term := _EarlierTerm(course, assignment.name, path)).releases()
            terms.append(term)
    supplied = Supplied.of(chain(releases, (each.document for each in each_release(course, assignment.name))), modules)
    works = list(_this_term(course, grades, supplied, not_compared))
    for term in terms:
        with _noting_failure(not_compared):
            works += term.works(supplied)
    titles = {BEFORE_ANSWERS: "Before the first answer"}
    titles |= {cell.name: cell.title for master in assignment.masters for cell in master.cells if cell.is_answer}
    return ClassLeads(find_leads(works, supplied), supplied, titles, not_compared)


def wrong_values(scores: Iterable[Score]) -> dict[str, WrongValue]:
    """Each question's first wrong value, unless a named slip, an earlier mistake or chance explains it."""
    found = {}
    for score in scores:
        failed = next((each for each in score.verdicts if each.outcome is Outcome.FAILED and each.given), None)
        is_explained = any(each.hint or each.earlier for each in score.verdicts)
        if failed and is_telling(failed.given) and not is_explained and not score.answer.is_blank:
            shown = (failed.miss and failed.miss.answer) or failed.given
            found[score.question.title] = WrongValue(f"{failed.label}: {failed.given}", shown)
    return found


@contextmanager
def _noting_failure(not_compared: list[str]) -> Iterator[None]:
    try:
        yield
    except PsetkitError as problem:
        not_compared.append(str(problem))


def _this_term(course: Course, grades: ClassGrades, supplied: Supplied, not_compared: list[str]) -> Iterator[Work]:
    """The graded work of each student or team. What cannot be read is added to `not_compared`."""
    with Gradebook(course) as gradebook, gradebook.reading() as connection:
        teams, given = teams_for(connection, grades.assignment), given_forms(connection, grades.assignment)
    by_team = {tuple(grades.ledger.team(each.student.id)): each for each in up_to_date(grades)}
    keys = FormKeys(score for grade in by_team.values() for score in grade.scores)
    for students, grade in by_team.items():
        folder = course.folder("autograded", grades.assignment, grade.student.id)
        names = dict.fromkeys(score.question.notebook for score in grade.scores)
        notebooks = {path: cells_in(path) for path in (folder / f"{name}.ipynb" for name in names)}
        # A notebook that was not handed in has no graded copy. Stock nbgrader's results do not say which were.
        with_work = {each.question.notebook for each in grade.scores if each.answer.cells or not each.answer.digest}
        not_compared += [
            f"{os.path.relpath(path, course.root)} is missing or damaged. Run `psetkit grade {grades.assignment}`."
            for path, cells in notebooks.items()
            if not cells and path.stem in with_work
        ]
        if not any(notebooks.values()):
            continue
        answers = _answers(notebooks.values(), supplied)
        team = {other for each in students for other in (*teams.with_student(each), *grades.ledger.teams.get(each, ()))}
        teammates = sorted(team.difference(students))
        own_forms = given.ever([*students, *teammates])
        judged_by = {score.answer.form for score in grade.scores} - {0}
        anothers = [form for form in sorted(judged_by) if form not in own_forms and given.is_anothers(form, students)]
        foreign = keys.foreign_numbers(grade.scores)
        yield Work(
            students,
            answers,
            wrong_values(grade.scores),
            frozenset(teammates),
            form=anothers[0] if anothers else max(judged_by, default=0),
            given_forms=own_forms,
            is_anothers_form=bool(anothers),
            foreign_numbers=foreign if foreign and {*own_forms, *judged_by}.isdisjoint(foreign.forms) else None,
        )


def _answers(notebooks: Iterable[list[SavedCell]], supplied: Supplied) -> Answers:
    answers: Answers = {}
    for cells in notebooks:
        for place, passages in own_answers(cells, supplied).items():
            answers.setdefault(place, []).extend(passages)
    return answers


@dataclass(frozen=True)
class _EarlierTerm:
    """One assignment in an archive, which is read where it is: nothing is unpacked, and its settings are not run."""

    course: Course
    assignment: str
    path: Path

    def releases(self) -> Iterator[NotebookJson]:
        """Each student version that the archive holds, as a notebook."""
        if not self.path.is_file():
            raise PsetkitError(f"{self.path} is not a file. Name a zip that `psetkit archive` wrote.")
        released = self._inside(self.course.folder("release", self.assignment))
        snapshots = self._inside(self.course.versions_folder(self.assignment))
        with opened(self.path) as (archive, manifest):

            def shared(snapshot: str, sha256: str) -> bytes:
                return _read(archive, manifest, f"{snapshot.rpartition('/')[0]}/{SHARED}/{sha256}")

            for name in manifest.files:
                if re.fullmatch(rf"{released}/[^/]+\.ipynb", name):
                    yield json.loads(_read(archive, manifest, name))
                elif re.fullmatch(rf"{snapshots}/[^/]+\.json", name):
                    yield unpacked(_read(archive, manifest, name), partial(shared, name))["document"]

    def works(self, supplied: Supplied) -> list[Work]:
        """Each student's work as graded, or else as handed in. Equal work, such as a team's, comes once."""
        students_of, answers_of = defaultdict(list), {}
        with opened(self.path) as (archive, manifest):
            notebooks = self._notebooks(manifest, "submitted") | self._notebooks(manifest, "autograded")
            for student, names in sorted(notebooks.items()):
                answers = _answers((_cells(name, _read(archive, manifest, name)) for name in names), supplied)
                key = tuple((place, *passages) for place, passages in answers.items())
                students_of[key].append(student)
                answers_of[key] = answers
        if not students_of:
            raise PsetkitError(
                f"{self.path.name} holds no work on {self.assignment}. Name the archive of a term that had it."
            )
        return [Work(tuple(each), answers_of[key], archive=self.path.name) for key, each in students_of.items()]

    def _notebooks(self, manifest: Manifest, step: str) -> dict[str, list[str]]:
        """The names of the archive's notebooks in one of nbgrader's folders, by student."""
        folder = self._inside(self.course.folder(step, self.assignment, "\0"))
        pattern = re.compile(folder.replace("\0", "([^/.][^/]*)") + "/[^/]+")
        found = defaultdict(list)
        for name in manifest.files:
            if (match := pattern.fullmatch(name)) and is_notebook(name):
                found[match[1]].append(name)
        return found

    def _inside(self, folder: Path) -> str:
        """A pattern for the folder's path in an archive of this course."""
        return re.escape(Path(os.path.relpath(folder, self.course.root)).as_posix())


def _read(archive: ZipFile, manifest: Manifest, name: str) -> bytes:
    read_member(archive, manifest, name, content := io.BytesIO())
    return content.getvalue()


def _cells(name: str, content: bytes) -> list[SavedCell]:
    try:
        return read_notebook(name, content).cells
    except Refused:
        return []
