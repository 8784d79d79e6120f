"""The marked regions in a master's cells, and what our own hold: rubrics, variants and working."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from rapidfuzz.distance import OSA
from traitlets.config import Config

_LONGEST_MARKER = 40
"""A line with more letters is no attempt at a marker."""
_MOST_TYPOS_IN_CAPITALS = 2
_MOST_TYPOS_IN_A_COMMENT = 1


class RegionError(ValueError):
    """A mistake in one cell of a master. Whoever catches it names the cell."""


@dataclass(frozen=True)
class Region:
    """The lines between two markers."""

    begin: str
    end: str

    def walk(self, source: str) -> Iterator[tuple[str, bool | None]]:
        """Each line, with whether it is inside the region; None for a marker."""
        inside = False
        for line in source.split("\n"):
            if self.begin in line or self.end in line:
                if inside == (self.begin in line):
                    fault = f"a second {self.begin} comes before" if inside else f"no {self.begin} comes before"
                    raise RegionError(f"{fault} {self.end}")
                inside = not inside
                yield line, None
            else:
                yield line, inside
        if inside:
            raise RegionError(f"{self.begin} is never closed by {self.end}")

    def inside(self, source: str) -> str:
        return "\n".join(line for line, inside in self.walk(source) if inside)

    def outside(self, source: str) -> str:
        return "\n".join(line for line, inside in self.walk(source) if inside is False)

    def unmarked(self, source: str) -> str:
        """The source without the lines that hold the markers."""
        return "\n".join(line for line in source.split("\n") if self.begin not in line and self.end not in line)


RUBRIC = Region("BEGIN RUBRIC", "END RUBRIC")
VARIANTS = Region("BEGIN VARIANTS", "END VARIANTS")
WORKING = Region("BEGIN WORKING", "END WORKING")


def without_own_regions(source: str) -> str:
    """A cell's text without its rubric, variants and working."""
    return WORKING.outside(VARIANTS.outside(RUBRIC.outside(source)))


@dataclass(frozen=True)
class Markers:
    """nbgrader's regions, with the markers that a course has set for them."""

    solution: Region
    hidden_tests: Region
    mark_scheme: Region

    @classmethod
    def of(cls, config: Config) -> "Markers":
        def region(section: str, option: str, default: str) -> Region:
            return Region(
                config[section].get(f"begin_{option}_delimeter", f"BEGIN {default}"),
                config[section].get(f"end_{option}_delimeter", f"END {default}"),
            )

        return cls(
            region("ClearSolutions", "solution", "SOLUTION"),
            region("ClearHiddenTests", "test", "HIDDEN TESTS"),
            region("ClearMarkScheme", "mark_scheme", "MARK SCHEME"),
        )

    @property
    def regions(self) -> list[Region]:
        """nbgrader's regions and ours."""
        return [self.solution, self.hidden_tests, self.mark_scheme, RUBRIC, VARIANTS, WORKING]

    def misspelt(self, line: str) -> str | None:
        """The marker that a line seems meant to be, if it is not exactly one."""
        markers = [marker for region in self.regions for marker in (region.begin, region.end)]
        letters = _letters(line)
        if not letters or len(letters) > _LONGEST_MARKER or any(marker in line for marker in markers):
            return None
        if not line.isupper():
            # "# Begin working" is an ordinary comment.
            markers = [marker for marker in markers if marker not in (WORKING.begin, WORKING.end)]
        closest = min(markers, key=lambda marker: OSA.distance(_letters(marker), letters))
        distance = OSA.distance(_letters(closest), letters)
        decorated = re.match(r"\s*(#|==|<!--|%)", line)
        if line.isupper() and distance <= _MOST_TYPOS_IN_CAPITALS:
            return closest
        if decorated and distance <= _MOST_TYPOS_IN_A_COMMENT:
            return closest
        reworded = (
            re.match(r"\s*(##|==)", line)
            and re.search(r"\b(BEGIN|START|END|STOP)", line)
            and re.search(r"SOLUTION|HIDDEN|TEST|SCHEME|RUBRIC|VARIANT|ANSWER", line)
        )
        return closest if reworded else None


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text)).upper()


@dataclass(frozen=True)
class RubricItem:
    """One thing for which a marker awards points."""

    points: float
    text: str
    """Students read it when it is ticked."""
    extra: bool = False
    """Extra credit: on top of the cell's points."""
    missed: str = ""
    """What a student is told who does not earn it."""
    note: str = ""
    """For markers only."""


_RUBRIC_ITEM = re.compile(r"[-*] \((?P<extra>extra )?(?P<points>\d*\.?\d+)\) +(?P<text>.+)")
_RUBRIC_LABEL = re.compile(
    r"(?:[-*] +)?[*_]*(?:(?P<missed>(?:if )?missed)|notes?(?: for markers)?)[*_]*:[*_]*(?: +|$)", re.I
)
_LABEL_IN_A_LINE = re.compile(rf"(?<=[.;?!]) +(?={_RUBRIC_LABEL.pattern})", re.I)


def read_rubric(source: str) -> tuple[RubricItem, ...]:
    """The items of a cell's rubric. A line that starts no item, and has no label, goes on with the line above."""
    items: list[tuple[re.Match[str], dict[str, str]]] = []
    part = "text"
    # A note that follows its item on the same line must not reach students as part of it.
    for line in _LABEL_IN_A_LINE.sub("\n", RUBRIC.inside(source)).split("\n"):
        text = line.strip().removeprefix("#").strip()
        label = _RUBRIC_LABEL.match(text)
        if item := _RUBRIC_ITEM.fullmatch(text):
            items.append((item, {"text": item["text"], "missed": "", "note": ""}))
            part = "text"
        elif text and items and (label or not text.startswith(("- ", "* "))):
            if label:
                part = "missed" if label["missed"] else "note"
                text = text[label.end() :]
            _, words = items[-1]
            words[part] = f"{words[part]} {text}".strip()
        elif text:
            raise RegionError(f"the rubric line {text!r} should look like '- (2) What earns two points.'")
    return tuple(
        RubricItem(float(item["points"]), words["text"], bool(item["extra"]), words["missed"], words["note"])
        for item, words in items
    )


@dataclass(frozen=True)
class Variant:
    """Another version of one solution cell: a named slip, or another right way."""

    is_slip: bool
    text: str
    """A slip's hint, or a right way's description."""
    source: str


@dataclass
class _Edit:
    """A run of a variant's `-` lines, and the `+` lines that take their place."""

    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)


@dataclass
class _WrittenVariant:
    """A variant as its lines give it, before its edits are made."""

    is_slip: bool
    description: list[str]
    edits: list[_Edit] = field(default_factory=list)
    whole_cell: list[str] = field(default_factory=list)
    """Its `=` lines. Filling in parameters writes each variant out in full."""


def read_variants(source: str, solution: Region) -> tuple[Variant, ...]:
    """Each variant that a cell declares, with its edits made to the cell's solution."""
    written = _written_variants(source)
    original = WORKING.outside(VARIANTS.outside(source))
    variants = []
    for each in written:
        edited = "\n".join(each.whole_cell) if each.whole_cell else original
        for edit in each.edits:
            edited = _edited(edited, "\n".join(edit.old), "\n".join(edit.new), solution)
        if edited == original:
            raise RegionError(f"the variant {each.description[0]!r} changes nothing")
        variants.append(Variant(each.is_slip, " ".join(each.description), edited))
    return tuple(variants)


def variant_lines(source: str) -> list[str]:
    """The lines that declare a cell's variants, without the # that makes each a comment."""
    return [re.sub(r"^\s*# ?", "", line) for line in VARIANTS.inside(source).split("\n")]


def _written_variants(source: str) -> list[_WrittenVariant]:
    variants: list[_WrittenVariant] = []
    for text in variant_lines(source):
        variant = variants[-1] if variants else None
        if heading := re.match(r"(slip|right): *(.+)", text):
            variants.append(_WrittenVariant(heading[1] == "slip", [heading[2].strip()]))
        elif variant and re.match(r"[-+]( |$)", text):
            is_old = text.startswith("-")
            if not variant.edits or (is_old and variant.edits[-1].new):
                variant.edits.append(_Edit())
            edit = variant.edits[-1]
            (edit.old if is_old else edit.new).append(text[2:])
        elif variant and re.match(r"=( |$)", text):
            variant.whole_cell.append(text[2:])
        elif variant and text.startswith("  ") and not variant.edits:
            variant.description.append(text.strip())
        elif text.strip():
            raise RegionError(f"the variants line {text!r} should start with 'slip:', 'right:', '- ' or '+ '")
    return variants


def _edited(source: str, old: str, new: str, solution: Region) -> str:
    """The source with `new` in place of `old`, or in place of the whole solution if `old` is empty."""
    if old:
        if old not in source:
            raise RegionError(f"a variant replaces {old!r}, which is not in the solution")
        return source.replace(old, new)
    markers = [place for place, (_, inside) in enumerate(solution.walk(source)) if inside is None]
    if not markers:
        return new
    if len(markers) > 2:
        raise RegionError("this cell has several solutions, so a variant needs '- ' lines to say what it replaces")
    begin, end = markers
    lines = source.split("\n")
    indent = lines[begin].removesuffix(lines[begin].lstrip())
    return "\n".join([*lines[: begin + 1], textwrap.indent(new, indent), *lines[end:]])
