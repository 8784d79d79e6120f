"""The marked regions in a master's cells, and what our own hold: rubrics, variants and working."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from rapidfuzz.distance import OSA
from traitlets.config import Config


class RegionError(ValueError):
    """A mistake in one cell of a master. Whoever catches it names the cell."""


@dataclass(frozen=True)
class Region:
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
        return "\n".join(line for line in source.split("\n") if self.begin not in line and self.end not in line)


RUBRIC = Region("BEGIN RUBRIC", "END RUBRIC")
VARIANTS = Region("BEGIN VARIANTS", "END VARIANTS")
WORKING = Region("BEGIN WORKING", "END WORKING")


@dataclass(frozen=True)
class Markers:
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
        return [self.solution, self.hidden_tests, self.mark_scheme, RUBRIC, VARIANTS, WORKING]

    def misspelt(self, line: str) -> str | None:
        """The marker that a line seems meant to be, if it is not exactly one."""
        markers = [marker for region in self.regions for marker in (region.begin, region.end)]
        letters = _letters(line)
        if not letters or len(letters) > 40 or any(marker in line for marker in markers):
            return None
        if not line.isupper():
            # "# Begin working" is an ordinary comment.
            markers = [marker for marker in markers if marker not in (WORKING.begin, WORKING.end)]
        closest = min(markers, key=lambda marker: OSA.distance(_letters(marker), letters))
        distance = OSA.distance(_letters(closest), letters)
        decorated = re.match(r"\s*(#|==|<!--|%)", line)
        if (distance <= 2 and line.isupper()) or (distance <= 1 and decorated):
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
    points: float
    text: str
    """Students read it when it is ticked."""
    extra: bool = False
    """Extra credit: on top of the cell's points."""
    missed: str = ""
    """What a student is told who does not earn it."""
    note: str = ""
    """For markers only."""


_RUBRIC_LABEL = re.compile(
    r"(?:[-*] +)?[*_]*(?:(?P<missed>(?:if )?missed)|notes?(?: for markers)?)[*_]*:[*_]*(?: +|$)", re.I
)
_LABEL_IN_A_LINE = re.compile(rf"(?<=[.;?!]) +(?={_RUBRIC_LABEL.pattern})", re.I)


def read_rubric(source: str) -> tuple[RubricItem, ...]:
    items: list[RubricItem] = []
    part = "text"
    # A note that follows its item on the same line must not reach students as part of it.
    for line in _LABEL_IN_A_LINE.sub("\n", RUBRIC.inside(source)).split("\n"):
        text = line.strip().removeprefix("#").strip()
        if match := re.fullmatch(r"[-*] \((extra )?(\d*\.?\d+)\) +(.+)", text):
            items.append(RubricItem(float(match[2]), match[3], bool(match[1])))
            part = "text"
        elif text and items and ((label := _RUBRIC_LABEL.match(text)) or not text.startswith(("- ", "* "))):
            if label:
                part, text = "missed" if label["missed"] else "note", text[label.end() :]
            longer: dict[str, Any] = {part: f"{getattr(items[-1], part)} {text}".strip()}
            items[-1] = replace(items[-1], **longer)
        elif text:
            raise RegionError(f"the rubric line {text!r} should look like '- (2) What earns two points.'")
    return tuple(items)


@dataclass(frozen=True)
class Variant:
    """Another version of one solution cell: a named slip, or another right way."""

    is_slip: bool
    text: str
    """A slip's hint, or a right way's description."""
    source: str


def read_variants(source: str, solution: Region) -> tuple[Variant, ...]:
    blocks: list[tuple[bool, list[str], list[tuple[list[str], list[str]]]]] = []
    whole_cells: dict[int, list[str]] = {}
    for line in VARIANTS.inside(source).split("\n"):
        text = re.sub(r"^\s*# ?", "", line)
        if heading := re.match(r"(slip|right): *(.+)", text):
            blocks.append((heading[1] == "slip", [heading[2].strip()], []))
        elif blocks and re.match(r"[-+]( |$)", text):
            edits = blocks[-1][2]
            if not edits or (text[0] == "-" and edits[-1][1]):
                edits.append(([], []))
            edits[-1][text[0] == "+"].append(text[2:])
        elif blocks and re.match(r"=( |$)", text):
            # Filling in parameters writes each variant out in full.
            whole_cells.setdefault(len(blocks) - 1, []).append(text[2:])
        elif blocks and text.startswith("  ") and not blocks[-1][2]:
            blocks[-1][1].append(text.strip())
        elif text.strip():
            raise RegionError(f"the variants line {text!r} should start with 'slip:', 'right:', '- ' or '+ '")
    original = WORKING.outside(VARIANTS.outside(source))
    variants = []
    for place, (is_slip, words, edits) in enumerate(blocks):
        edited = "\n".join(whole_cells[place]) if place in whole_cells else original
        for old, new in edits:
            edited = _replace(edited, "\n".join(old), "\n".join(new), solution)
        if edited == original:
            raise RegionError(f"the variant {words[0]!r} changes nothing")
        variants.append(Variant(is_slip, " ".join(words), edited))
    return tuple(variants)


def _replace(source: str, old: str, new: str, solution: Region) -> str:
    if old:
        if old not in source:
            raise RegionError(f"a variant replaces {old!r}, which is not in the solution")
        return source.replace(old, new)
    lines = list(solution.walk(source))
    markers = [place for place, (_, inside) in enumerate(lines) if inside is None]
    if not markers:
        return new
    if len(markers) > 2:
        raise RegionError("this cell has several solutions, so a variant needs '- ' lines to say what it replaces")
    texts = [line for line, _ in lines]
    indent = texts[markers[0]].removesuffix(texts[markers[0]].lstrip())
    return "\n".join([*texts[: markers[0] + 1], textwrap.indent(new, indent), *texts[markers[1] :]])
