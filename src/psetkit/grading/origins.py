"""Which form of an assignment a notebook started from. This is pure, so that an autograder can carry it.

There are three witnesses: the stamps, the text, and the supplied code. Each names the releases that hold most of the
lines that it finds. A paragraph of text counts as a line too, since editors wrap it anew. docs/forms.md says how the
witnesses are weighed.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import chain
from typing import Any, Self

from pydantic import BaseModel

from psetkit.notebooks.code import squeezed
from psetkit.notebooks.generated_cells import DATA_CELL, FORM_CELL, SELF_CHECK_CELL, STAMP_CELL
from psetkit.notebooks.reading import SavedNotebook

MOST_RIVALS = 2
"""Each costs a run of the notebook."""
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")


class Witness(StrEnum):
    """A part of a notebook that can tell its form."""

    STAMP = "stamp"
    TEXT = "text"
    """Prose, and the cell that holds the data."""
    CODE = "code"
    """Supplied code, which students change as they try things out."""


@dataclass(frozen=True)
class Origin:
    """The form that a notebook started from, and how sure that is."""

    form: int
    """The likeliest."""
    rivals: tuple[int, ...] = ()
    """Other forms to which something points."""
    is_outweighed: bool = True
    """Whether what points to the rivals is clearly the weaker evidence."""
    is_open: bool = False
    """Whether it may be of yet other forms, with other numbers."""

    @property
    def is_certain(self) -> bool:
        return not (self.rivals or self.is_open)

    def leaves_in_doubt(self, gain: float) -> bool:
        """Whether a person must decide a question on which a rival would give so many more points."""
        return gain > 0 or (gain < 0 and not self.is_outweighed)


class IndexedRelease(BaseModel, frozen=True):
    """One release, with the digests of the lines that some other release lacks."""

    form: int
    lines: dict[Witness, frozenset[str]]
    code_cells: frozenset[str]
    """The digests of its whole cells of supplied code, likewise."""

    def shows_the_same_as(self, other: "IndexedRelease") -> bool:
        return all(self.lines[each] == other.lines[each] for each in (Witness.TEXT, Witness.CODE))


class Origins(BaseModel, frozen=True):
    """What tells the releases of one notebook apart, as plain data."""

    releases: list[IndexedRelease]

    @classmethod
    def index(cls, documents: Iterable[tuple[int, Mapping[str, Any]]]) -> Self:
        """Index the student versions, each as JSON with its form's number. Only one is held at a time."""
        forms: list[int] = []
        cells: list[set[str]] = []
        holders: dict[tuple[Witness, str], int] = defaultdict(int)  # A bit for each release.
        for place, (form, document) in enumerate(documents):
            forms.append(form)
            cells.append(
                {_cell_digest(source) for witness, _, source in _cells_by_witness(document) if witness is Witness.CODE}
            )
            for heard in _released_lines(document):
                holders[heard] |= 1 << place
        lines: list[dict[Witness, set[str]]] = [{each: set() for each in Witness} for _ in forms]
        everyone = (1 << len(forms)) - 1
        for (witness, line), bits in holders.items():
            if bits != everyone:
                for place in _set_bits(bits):
                    lines[place][witness].add(_digest(line))
        frozen = ({witness: frozenset(own[witness]) for witness in Witness} for own in lines)
        common = set.intersection(*cells)
        parts = zip(forms, frozen, cells, strict=True)
        return cls(
            releases=[
                IndexedRelease(form=form, lines=own, code_cells=frozenset(code - common)) for form, own, code in parts
            ]
        )

    def of(self, notebook: SavedNotebook, given: Sequence[int] = ()) -> Origin:
        """Which form a notebook started from.

        `given` are the forms that its owners were sent to, the likeliest first. They settle what it leaves open.
        """
        saved = set(map(_digest, _saved_lines(notebook)))
        telling = saved & self._holders.keys()
        # Most notebooks have one release's stamp, and no line of another. That spares going through every form.
        for line in (each for each in telling if len(self._holders[each]) == 1):
            [release] = self._holders[line]
            if line in release.lines[Witness.STAMP] and not telling.difference(*release.lines.values()):
                return Origin(release.form)
        return self._weighed(saved, {_cell_digest(cell.source) for cell in notebook.cells}, given)

    @cached_property
    def _holders(self) -> dict[str, list[IndexedRelease]]:
        """The releases that have each line."""
        holders = defaultdict(list)
        for release in self.releases:
            for line in chain.from_iterable(release.lines.values()):
                holders[line].append(release)
        return dict(holders)

    def _weighed(self, saved: set[str], saved_cells: set[str], given: Sequence[int]) -> Origin:
        """Weigh the witnesses, from the digests of a notebook's lines and of its whole cells."""
        found = {witness: [each.lines[witness] & saved for each in self.releases] for witness in Witness}
        named = {witness: self._forms_with_most(found[witness]) for witness in Witness}
        votes = Counter(chain.from_iterable(named.values()))

        def support(place: int) -> tuple[int, ...]:
            return votes[self.releases[place].form], *(len(found[each][place]) for each in Witness)

        def rank(place: int) -> tuple[int, ...]:
            form = self.releases[place].form
            own = -given.index(form) if form in given else -len(given)
            return votes[form], own, *support(place), -form

        best = max(range(len(self.releases)), key=rank)
        release = self.releases[best]
        heard = dict(found)
        if found[Witness.CODE][best] == release.lines[Witness.CODE]:
            # Lines that a student adds beside all of their own supplied code are their own work. Whole cells are not.
            heard[Witness.CODE] = [each.code_cells & saved_cells for each in self.releases]
        foreign = self._foreign(release.form, heard)
        rivals = self._accounting_for(foreign, given)
        is_backed = release.form in named[Witness.STAMP] | named[Witness.TEXT]
        if not is_backed and release.form not in given:
            rivals += [form for form in given[:1] if form not in rivals and self._has(form)]
        is_outweighed = release.form in given or (
            is_backed
            and all(votes[release.form] > votes[form] for form in rivals)
            and not any(witness is Witness.TEXT for own in foreign.values() for witness, _ in own)
        )
        is_open = len(rivals) > MOST_RIVALS or any(
            each.form not in (release.form, *rivals)
            and support(place) == support(best)
            and not each.shows_the_same_as(release)
            for place, each in enumerate(self.releases)
        )
        return Origin(release.form, tuple(rivals[:MOST_RIVALS]), is_outweighed, is_open)

    def _has(self, form: int) -> bool:
        return any(each.form == form for each in self.releases)

    def _forms_with_most(self, found: list[frozenset[str]]) -> set[int]:
        """The forms of the releases that have the most of the lines found. Empty if that is every form.

        Lines that only tell one release from the next say nothing of the form.
        """
        most = max(map(len, found))
        forms = {each.form for each, lines in zip(self.releases, found, strict=True) if len(lines) == most}
        return forms if any(each.form not in forms for each in self.releases) else set()

    def _foreign(self, form: int, found: dict[Witness, list[frozenset[str]]]) -> dict[int, set[tuple[Witness, str]]]:
        """By each other form, those of the notebook's lines that it has, and that no release of this one has."""
        by_form: dict[int, set[tuple[Witness, str]]] = defaultdict(set)
        for witness, by_release in found.items():
            for each, lines in zip(self.releases, by_release, strict=True):
                by_form[each.form].update((witness, line) for line in lines)
        return {other: rest for other, lines in by_form.items() if (rest := lines - by_form[form])}

    @staticmethod
    def _accounting_for(foreign: dict[int, set[tuple[Witness, str]]], given: Sequence[int]) -> list[int]:
        """The few forms that have all of these lines between them. It stops at one more than can be tried."""
        left, forms = set().union(*foreign.values()), list[int]()
        while left and len(forms) <= MOST_RIVALS:
            forms.append(max(foreign, key=lambda form: (len(foreign[form] & left), form in given, -form)))
            left.difference_update(foreign[forms[-1]])
        return forms


def _released_lines(document: Mapping[str, Any]) -> Iterator[tuple[Witness, str]]:
    """The lines of a student version, each with its witness."""
    yield Witness.STAMP, _in_metadata(document["metadata"]["psetkit"]["version"])
    for witness, is_code, source in _cells_by_witness(document):
        yield from ((witness, line) for line in _lines(source, is_code=is_code))


def _cells_by_witness(document: Mapping[str, Any]) -> Iterator[tuple[Witness, bool, str]]:
    """Of each cell of a release: its witness, whether it is code, and its source."""
    for cell in (each for each in document["cells"] if each["id"] != SELF_CHECK_CELL):
        is_code = cell["cell_type"] == "code"
        if cell["id"] in (STAMP_CELL, FORM_CELL):
            witness = Witness.STAMP
        else:
            witness = Witness.CODE if is_code and cell["id"] != DATA_CELL else Witness.TEXT
        yield witness, is_code, "".join(cell["source"])


def _saved_lines(notebook: SavedNotebook) -> Iterator[str]:
    yield _in_metadata(notebook.version)
    for cell in (each for each in notebook.cells if each.id != SELF_CHECK_CELL):
        yield from _lines(cell.source, is_code=cell.cell_type == "code")


def _in_metadata(version: str) -> str:
    """The stamp as a line that no cell can hold."""
    return f"\n{version}"


def _lines(source: str, *, is_code: bool) -> Iterator[str]:
    """A cell's lines, and those of prose also as whole paragraphs, with their spacing evened out."""
    paragraphs = [] if is_code else _BLANK_LINE.split(source)
    return filter(None, map(squeezed, (*source.split("\n"), *paragraphs)))


def _cell_digest(source: str) -> str:
    return _digest(squeezed(source))


def _digest(line: str) -> str:
    return hashlib.sha256(line.encode()).hexdigest()[:16]


def _set_bits(bits: int) -> Iterator[int]:
    """The places of the ones in a binary number."""
    while bits:
        yield (place := bits.bit_length() - 1)
        bits ^= 1 << place
