"""Two students' answers side by side, with the passages that they share marked."""

import re
from collections.abc import Sequence, Set

from markupsafe import Markup, escape

from psetkit.notebooks.phrases import STRING_OR_COMMENT, Passage, without_names, words

RUN_OF_WORDS = 3
"""Prose is marked where so many words in a row are in both answers."""

_SPAN = re.compile(r"\S+")
_LINE = re.compile(r"\S(?:.*\S)?")

Span = tuple[int, int]
Piece = tuple[tuple[str, ...], Span]
"""What a line of code or a run of words comes to, and where it stands."""


def marked_sides(sides: Sequence[tuple[Sequence[Passage], Set[str]]]) -> list[list[tuple[Markup, bool]]]:
    """From each side's passages and own names, the HTML of each passage and whether it is code."""
    pieces = [[_pieces(each, names) for each in passages] for passages, names in sides]
    shared = set.intersection(*({key for found in side for key, _ in found} for side in pieces))
    return [
        [
            (_marked(passage.text, [span for key, span in found if key in shared]), passage.is_code)
            for passage, found in zip(passages, side, strict=True)
        ]
        for (passages, _), side in zip(sides, pieces, strict=True)
    ]


def _pieces(passage: Passage, names: Set[str]) -> list[Piece]:
    """What a passage may share with another.

    These are its lines of code, and the runs of words in its prose, strings and comments.
    """
    text = passage.text
    if not passage.is_code:
        return _runs(text, 0, len(text))
    quoted = list(STRING_OR_COMMENT.finditer(text))
    prose = [found for found in quoted if found[0].startswith(("#", '"""', "'''"))]
    pieces = [piece for found in quoted for piece in _runs(text, *found.span())]
    code = list(text)
    for found in prose:
        code[found.start() : found.end()] = re.sub(r"[^\n]", " ", found[0])
    lines = _LINE.finditer("".join(code))
    return pieces + [((_plain(line[0], names),), line.span()) for line in lines]


def _plain(line: str, names: Set[str]) -> str:
    """A line of code without its spacing, its kind of quotes, or the names that its writer chose."""
    return "".join(without_names(line, names).replace("'", '"').split())


def _runs(text: str, start: int, end: int) -> list[Piece]:
    """Each run of RUN_OF_WORDS words in this part of the text."""
    said = [(word, found) for found in _SPAN.finditer(text, start, end) for word in words(found[0])]
    pieces = []
    for at in range(len(said) - RUN_OF_WORDS + 1):
        run, places = zip(*said[at : at + RUN_OF_WORDS], strict=True)
        pieces.append((run, (places[0].start(), places[-1].end())))
    return pieces


def _marked(text: str, spans: list[Span]) -> Markup:
    """The text as HTML, with these spans marked. Those that overlap are joined."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            last_start, last_end = joined.pop()
            joined.append((last_start, max(end, last_end)))
        else:
            joined.append((start, end))
    parts, done = [], 0
    for start, end in joined:
        parts += [escape(text[done:start]), Markup("<mark>{}</mark>").format(text[start:end])]
        done = end
    return Markup().join([*parts, text[done:]])
