"""The forms that students may hold, each with its keys and its earlier releases.

An assignment without forms has only the first. Any other is loaded when work comes in for it, and few are kept.
"""

import hashlib
import json
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

from psetkit.course.folder import Course
from psetkit.course.submissions import digest_of
from psetkit.errors import PsetkitError
from psetkit.grading.earlier_release import EarlierRelease
from psetkit.grading.origins import Origin, Origins
from psetkit.grading.reference import Reference
from psetkit.grading.solution_files import SolutionFinder
from psetkit.notebooks.loading import refilled
from psetkit.notebooks.masters import Assignment, Master
from psetkit.notebooks.reading import SavedNotebook
from psetkit.notebooks.regions import Markers
from psetkit.notebooks.releases import Release, current_versions, each_release, read_release, release_of
from psetkit.sandbox.backend import CannotConfine, GraderFailed
from psetkit.sandbox.runner import Runner

MOST_FORMS_KEPT = 12


class Forms:
    """All the forms of one assignment, and what they share."""

    def __init__(
        self,
        course: Course,
        assignment: Assignment,
        runner: Runner,
        finder: SolutionFinder,
        references: Sequence[Reference],
    ) -> None:
        """Index every release. `assignment` and `references` are the first form's."""
        self.course, self.assignment, self.runner, self.finder = course, assignment, runner, finder
        self._current = current_versions(course, assignment.name)
        self._file_hashes = set(map(_hash, assignment.files.values()))
        self._further: dict[int, list[tuple[str, str]]] = defaultdict(list)
        """The notebook and version of each release, by its form."""
        self._of_first: list[Release] = []
        label = assignment.numbers.draw.label if assignment.numbers else ""
        self.labels = {master.version: label for master in assignment.masters}
        """Every stamp of which there is a record, with the label of its draw."""
        for release in each_release(course, assignment.name):
            self.labels[release.version] = release.label
            self._file_hashes.update(map(_hash, release.files.values()))
            if release.form == 1:
                self._of_first.append(release)
            else:
                self._further[release.form].append((release.notebook, release.version))
        self.first = LoadedForm(self, 1, self._of_first, {}, references)
        self._recently_read, self._lock = lru_cache(MOST_FORMS_KEPT)(self._read), threading.Lock()

    @property
    def are_several(self) -> bool:
        return bool(self._further)

    def __contains__(self, number: int) -> bool:
        return number == 1 or number in self._further

    def numbered(self, number: int) -> "LoadedForm":
        with self._lock:
            return self.first if number == 1 else self._recently_read(number)

    def origin(self, master: Master, notebook: SavedNotebook, given: Sequence[int]) -> Origin:
        """Which form of this master a notebook started from."""
        if not self.are_several:
            return Origin(1)
        with self._lock:
            origins = self._origins[master]
        return origins.of(notebook, given)

    def handed_out_among(self, files: dict[str, bytes]) -> set[bytes]:
        """The contents of those of these files that came with some release."""
        return {content for content in files.values() if _hash(content) in self._file_hashes}

    @cached_property
    def _origins(self) -> dict[Master, Origins]:
        return {master: Origins.index(self._documents(master)) for master in self.assignment.masters}

    def _documents(self, master: Master) -> Iterator[tuple[int, Mapping[str, object]]]:
        """Every student version of a master, as JSON, each with its form's number."""
        yield 1, master.release
        yield from ((1, each.document) for each in self._of_first if each.notebook == master.name)
        for form, releases in self._further.items():
            for version in (version for notebook, version in releases if notebook == master.name):
                yield form, read_release(self.course, self.assignment.name, master.name, version).document

    def _read(self, number: int) -> "LoadedForm":
        """Load a further form from its snapshots."""
        releases = [read_release(self.course, self.assignment.name, *each) for each in self._further.get(number, ())]
        current = self._current.get(number, {})
        latest = {each.notebook: each for each in releases if each.version == current.get(each.notebook)}
        return LoadedForm(self, number, releases, latest)


class LoadedForm:
    """One form. Its methods take the first form's masters, and are safe in several threads."""

    def __init__(
        self,
        forms: Forms,
        number: int,
        releases: list[Release],
        latest: dict[str, Release],
        references: Sequence[Reference] = (),
    ) -> None:
        """A further form's `latest` releases, by notebook, hold its numbers. It has none once it is withdrawn."""
        self._forms, self.number, self._releases, self._latest = forms, number, releases, latest
        self._lock = threading.RLock()
        self._references = {each.master.name: each for each in references}
        self._earlier: dict[Master, list[EarlierRelease]] = {}
        self._refilled: dict[str, Assignment] = {}

    def current(self, master: Master) -> Master | None:
        """Today's master with this form's numbers; None if the form is no longer handed out."""
        with self._lock:
            return _counterpart(master, self._assignment) if self._latest or self.number == 1 else None

    def reference(self, master: Master) -> Reference:
        """Today's solution with this form's numbers. It is run when it is first needed."""
        with self._lock:
            if master.name not in self._references:
                runner = self._forms.runner
                supplied = runner.backend.supply(self._assignment.files)
                try:
                    self._references[master.name] = Reference(_counterpart(master, self._assignment), runner, supplied)
                except (CannotConfine, GraderFailed):
                    raise
                except PsetkitError as error:
                    raise PsetkitError(f"with the numbers of form {self.number}, {error}") from None
            return self._references[master.name]

    def earlier(self, master: Master) -> list[EarlierRelease]:
        """This form's releases of a master, other than the current one."""
        with self._lock:
            if master not in self._earlier:
                current = self.current(master)
                self._earlier[master] = [
                    self.beside(master, release)
                    for release in self._releases
                    if release.notebook == master.name and not (current and release.version == current.version)
                ]
            return self._earlier[master]

    def beside(self, master: Master, release: Release) -> EarlierRelease:
        """One of this form's releases beside today's master."""
        course, runner = self._forms.course, self._forms.runner
        key = json.dumps(release.numbers, sort_keys=True) + digest_of(release.draw.files)
        with self._lock:
            if key not in self._refilled:
                self._refilled[key] = refilled(course, self._assignment, release.draw)
            supplied = runner.backend.supply(self._assignment.files | self._forms.finder.harmless(release.files))
        counterpart = _counterpart(master, self._refilled[key])
        files = release_of(counterpart, self._refilled[key]).files
        return EarlierRelease(master, counterpart, files, release, Markers.of(course.config), runner, supplied)

    def other_numbers(self, master: Master, earlier: EarlierRelease | None = None) -> str:
        """What `Answer.other_numbers` is for its current release, or an earlier one. Equal numbers give equal names."""
        if earlier and earlier.refilled is not self.current(master):
            return earlier.release.version
        latest = self._latest.get(master.name) or next(iter(self._latest.values()), None)
        return latest.version if latest else ""

    @cached_property
    def _assignment(self) -> Assignment:
        """Today's assignment with this form's numbers."""
        first, latest = self._forms.assignment, next(iter(self._latest.values()), None)
        return refilled(self._forms.course, first, latest.draw) if latest else first


def _counterpart(master: Master, assignment: Assignment) -> Master:
    return next(each for each in assignment.masters if each.name == master.name)


def _hash(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
