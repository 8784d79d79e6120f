"""Work out which of a submission's cells is which of the master's, in passes of falling strictness."""

from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from itertools import pairwise

from rapidfuzz import fuzz

from psetkit.notebooks.code import analyse, squeezed
from psetkit.notebooks.masters import Master, MasterCell, Role
from psetkit.notebooks.reading import SavedCell

LOCKED = (Role.TEXT, Role.SUPPLIED, Role.TEST, Role.TASK)
COMPARED_CHARACTERS = 50_000
"""How much of a cell's text is compared with another's. The self-checks' setup cell can be longer."""
ANALYSED_CHARACTERS = 200_000
SHORTEST_MERGED = 8
"""A shorter locked cell's text may stand inside another cell by chance."""
FEWEST_CELLS_OF_PROSE = 3
"""Prose alone ties a submission to a master only if this many of its cells are there."""
SAME = 101.0
"""The score of a cell with the very same text, which beats any likeness."""
SIMILAR = 75
"""How alike, out of 100, an edited cell and its original must be."""


@dataclass
class Matching:
    """Which of a submission's cells is which of the master's, as far as that is known."""

    cells: list[SavedCell]
    """The submission's cells, with merged ones taken apart."""
    places: dict[int, int] = field(default_factory=dict)
    """For each master cell that was found, by its position, the position of the submission's cell."""
    by_content: set[int] = field(default_factory=set)
    """Master cells that were found without the help of an id."""
    unmerged: set[int] = field(default_factory=set)
    """Master cells that were found inside a longer cell."""
    recognised: bool = False
    """Something other than position ties the submission to this master."""

    def unclaimed(self) -> list[int]:
        """The places of the submission's cells that are none of the master's."""
        taken = set(self.places.values())
        return [place for place in range(len(self.cells)) if place not in taken]

    def in_order(self) -> list[tuple[int, int]]:
        """The most matches that are in the same order in both notebooks. The others were moved."""
        # A longest increasing subsequence. `chains[n]` is the run of n + 1 matches that ends soonest.
        chains: list[list[tuple[int, int]]] = []
        for pair in sorted(self.places.items()):
            length = bisect_left(chains, pair[1], key=lambda chain: chain[-1][1])
            shorter = chains[length - 1] if length else []
            chains[length : length + 1] = [[*shorter, pair]]
        return chains[-1] if chains else []


def match(master: Master, submitted: list[SavedCell]) -> Matching:
    """Match a submission's cells to the master's: by id, then text, then the names they define, then position."""
    matching = Matching(list(submitted))
    _unmerge(master, matching)
    _by_id(master, matching)
    by_id = set(matching.places)
    _by_text(master, matching)
    found = [master.cells[position] for position in matching.places if not master.cells[position].is_generated]
    matching.recognised = any(cell.role is not Role.TEXT for cell in found) or len(found) >= FEWEST_CELLS_OF_PROSE
    for missing, candidates in _gaps(master, matching):
        _by_names(master, matching, missing, candidates)
    for missing, candidates in _gaps(master, matching):
        _by_position(master, matching, missing, candidates)
    _by_names(master, matching, _missing(master, matching), matching.unclaimed())
    matching.by_content = matching.places.keys() - by_id
    return matching


def _unmerge(master: Master, matching: Matching) -> None:
    """Where a locked cell's text stands whole inside a longer cell, give it a cell of its own again."""
    present = {cell.source.strip() for cell in matching.cells}
    for position, locked in enumerate(master.cells):
        text = locked.released.strip()
        if locked.role not in LOCKED or text in present or len(text) < SHORTEST_MERGED:
            continue
        holders = [place for place, cell in enumerate(matching.cells) if f"\n{text}\n" in f"\n{cell.source}\n"]
        holders = [place for place in holders if _may_hold(master, matching.cells[place], position)]
        if not holders:
            continue
        whole = matching.cells[holders[0]]
        before, _, after = f"\n{whole.source}\n".partition(f"\n{text}\n")
        owner = _identified(master, whole)
        pieces = [SavedCell(locked.cell_type, text, locked.id, locked.name, ran_cleanly=whole.ran_cleanly)]
        for source, is_before in ((before, True), (after, False)):
            if source.strip():
                keeps_id = owner is not None and owner != position and (owner < position) == is_before
                piece = replace(whole if keeps_id else replace(whole, id="", grade_id=""), source=source.strip("\n"))
                pieces.insert(0 if is_before else len(pieces), piece)
        matching.cells[holders[0] : holders[0] + 1] = pieces
        matching.unmerged.add(position)


def _may_hold(master: Master, cell: SavedCell, position: int) -> bool:
    """Whether a locked cell's text may have been merged into this cell. Not if it was released with that in it."""
    owner = _identified(master, cell)
    return owner in (None, position) or master.cells[position].released.strip() not in master.cells[owner].released


def _identified(master: Master, cell: SavedCell) -> int | None:
    """The position of the master's cell whose name or id a saved cell has."""
    by_name = master.position_by_name.get(cell.grade_id)
    return master.position_by_id.get(cell.id) if by_name is None else by_name


def _by_id(master: Master, matching: Matching) -> None:
    """Match cells by their names and ids. Of several that claim one locked cell, the one most like it wins."""
    claims = defaultdict(list)
    for place, cell in enumerate(matching.cells):
        if (position := _identified(master, cell)) is not None:
            claims[position].append(place)
    for position, places in claims.items():
        original = master.cells[position]

        def likeness(place: int, original: MasterCell = original) -> tuple[float, bool]:
            cell = matching.cells[place]
            text = fuzz.ratio(cell.source[:COMPARED_CHARACTERS], original.released) if original.role in LOCKED else 0
            return text, cell.id == original.id

        matching.places[position] = max(places, key=likeness) if len(places) > 1 else places[0]


def _by_text(master: Master, matching: Matching) -> None:
    """Match cells whose text is the master's, or nearly so if they are no answers. The closest go first."""
    if len(matching.places) in (len(master.cells), len(matching.cells)):
        return
    copies = Counter(squeezed(cell.released[:COMPARED_CHARACTERS]) for cell in master.cells)
    free = {place: squeezed(matching.cells[place].source[:COMPARED_CHARACTERS]) for place in matching.unclaimed()}
    scored = []
    for position, original in enumerate(master.cells):
        text = squeezed(original.released[:COMPARED_CHARACTERS])
        if position in matching.places or copies[text] > 1:
            continue
        for place, candidate in free.items():
            if candidate == text:
                scored.append((-SAME, position, place))
            elif not original.is_answer and matching.cells[place].cell_type == original.cell_type:
                score = fuzz.ratio(candidate, text, score_cutoff=SIMILAR)
                if score and candidate not in copies and not _is_an_answer(master, matching.cells[place], original):
                    scored.append((-score, position, place))
    for _, position, place in sorted(scored):
        if position not in matching.places and free.pop(place, None) is not None:
            matching.places[position] = place


def _is_an_answer(master: Master, candidate: SavedCell, lookalike: MasterCell) -> bool:
    """Whether code that looks like a supplied cell is really an answer modelled on it."""
    if not lookalike.is_code:
        return False
    binds, supplied = analyse(candidate.source).binds, analyse(lookalike.released).binds
    asked = {name for cell in master.cells if cell.role is Role.ANSWER for name in analyse(cell.model_answer).binds}
    return bool((binds - supplied) & asked)


def _missing(master: Master, matching: Matching) -> list[int]:
    """The positions of the master's cells that are the student's to change, and are not yet found."""
    return [
        position
        for position, cell in enumerate(master.cells)
        if cell.role not in LOCKED and position not in matching.places
    ]


def _gaps(master: Master, matching: Matching) -> list[tuple[list[int], list[int]]]:
    """Between each two cells that are in place: the master's missing cells, and the submission's spare ones."""
    missing, spare = _missing(master, matching), matching.unclaimed()
    if not missing:
        return []
    anchors = [(-1, -1), *matching.in_order(), (len(master.cells), len(matching.cells))]
    return [
        ([each for each in missing if start < each < end], [each for each in spare if first < each < last])
        for (start, first), (end, last) in pairwise(anchors)
    ]


def _by_names(master: Master, matching: Matching, missing: list[int], candidates: list[int]) -> None:
    """Match each missing cell to the candidate that defines the most of what the reference's cell does."""
    scored = []
    for position in missing:
        original = master.cells[position]
        if original.is_code:
            wanted = analyse(original.model_answer or original.released).binds
            for place in candidates:
                if shared := wanted & analyse(matching.cells[place].source[:ANALYSED_CHARACTERS]).binds:
                    scored.append((-len(shared) / len(wanted), position, place))
    for _, position, place in sorted(scored):
        if position not in matching.places and place not in matching.places.values():
            matching.places[position] = place
            matching.recognised = True


def _by_position(master: Master, matching: Matching, missing: list[int], candidates: list[int]) -> None:
    """Match the missing answers in a gap to its spare cells in order, if there is one answer or as many as cells."""
    for is_code in (True, False):
        positions = [each for each in missing if master.cells[each].is_answer and master.cells[each].is_code == is_code]
        cells = {place: matching.cells[place] for place in candidates}
        places = [
            place for place, cell in cells.items() if (cell.cell_type == "code") == is_code and cell.source.strip()
        ]
        if len(positions) in (1, len(places)):
            matching.places.update(zip(positions, places, strict=False))
