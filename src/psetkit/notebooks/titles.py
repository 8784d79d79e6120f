"""What a notebook calls each of its questions, read from its headings and prompts."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from psetkit.notebooks.masters import Master, MasterCell, Role

LONGEST_LABEL = 50
"""A longer run of bold text is a sentence, not a name."""

_MARKDOWN = MarkdownIt("commonmark")
_AMOUNT = r"(?:\d*[.,]?\d+\s*(?:points?|pts?|marks?|%)|(?:points?|marks?):\s*[\d.]+)"
_POINTS = re.compile(rf"\s*(?:[(\[][^()\[\]]*?{_AMOUNT}[^()\[\]]*[)\]]|[-\u2013—:,]\s*{_AMOUNT}\.?$)", re.IGNORECASE)
_KIND = r"(?i:problem|question|exercise|task|part|section|step|q|ex\.?)"
_LETTER = r"(?:[a-z]|[ivx]{2,4})"
_FIGURES = rf"\d{{1,3}}(?:\.\d+)*(?:\.?[a-z])?(?: ?\({_LETTER}\))*"
_NUMBER = re.compile(
    rf"({_KIND} ?#?{_FIGURES}|{_KIND} (?:[A-Z]|[IVX]+|\(?{_LETTER}\)?)"
    rf"|{_FIGURES}\)?|\(\d+\)|\(?{_LETTER}\)|[A-Za-z](?=\.))"
    r"[.:]?(?:$|\s+(?:[-\u2013—:]\s+)?)"
)
_SIGNPOST = re.compile(r"(your |my |model )?(solution|answer|response|code|test|test case|hint|note)s?( here)?", re.I)
_MADE_UP_ID = re.compile(r"cell-[0-9a-f]{8,}")


@dataclass(frozen=True)
class Title:
    """What people are told that a question is called."""

    text: str
    """Such as "2.3 (c) Update the rate". No two in an assignment are the same."""
    problem: str
    """The outermost heading above the question, other than the notebook's own. It may be empty."""


@dataclass(frozen=True)
class _Label:
    """A heading, or the lead of a prompt, without its points."""

    number: str
    words: str
    text: str
    level: int = 0
    """A heading's level; 0 for a prompt."""
    has_points: bool = False


@dataclass(frozen=True)
class _Surroundings:
    """A question, with the headings and the prompt above it."""

    master: Master
    cell: MasterCell
    headings: tuple[_Label, ...]
    """The outermost first."""
    prompt: _Label | None
    notebook_heading: _Label | None


def titles(masters: Sequence[Master]) -> dict[str, Title]:
    """The titles of an assignment's questions, by path."""
    places = [place for master in masters for place in _places(master)]
    texts = [_text(place, places) for place in places]
    if len(set(texts)) < len({(place.master, text) for place, text in zip(places, texts, strict=True)}):
        texts = [f"{place.master.name}: {text}" for place, text in zip(places, texts, strict=True)]
    for told_apart in (_with_outer_heading, _with_words_of_id, _with_count):
        texts = _where_alike(told_apart, texts, places)
    return {
        place.master.path_of(place.cell): Title(text, _problem(place, several_notebooks=len(masters) > 1))
        for place, text in zip(places, texts, strict=True)
    }


def with_titles(master: Master) -> Master:
    """The master, with each cell knowing the title of its question."""
    called, cells = titles([master]), []
    question = test = ""
    for cell in reversed(master.cells):
        if cell.is_question:
            text = called[master.path_of(cell)].text
            question = "" if text == cell.name else text
            if cell.role is Role.TEST:
                test = question
        is_tested = cell.role is Role.ANSWER and cell.is_code
        cells.append(replace(cell, question_title=test if is_tested else question))
    return replace(master, cells=tuple(reversed(cells)))


def _places(master: Master) -> Iterator[_Surroundings]:
    """The surroundings of each question. Only released text is read, so a title gives nothing away."""
    prose = [cell for cell in master.cells if cell.role in (Role.TEXT, Role.TASK) and cell.cell_type == "markdown"]
    labels = {cell: list(_labels(cell.released)) for cell in prose if not cell.is_generated}
    own = _notebook_heading([label for found in labels.values() for label in found if label.level])
    headings: list[_Label] = []
    leads: list[_Label] = []
    prompt, is_used = None, False
    for cell in master.cells:
        for label in labels.get(cell, ()):
            if not label.level:
                leads.append(label)
            elif label is not own:
                headings = [*(each for each in headings if each.level < label.level), label]
                leads, prompt = [], None
        if cell.is_answer or cell.is_question:
            # A prompt covers further questions until other text asks for another answer.
            if leads or (is_used and cell.role is not Role.TEST and _follows_prose(cell, master)):
                prompt, leads = _prompt(leads), []
            is_used = cell.is_question
        if cell.is_question:
            yield _Surroundings(master, cell, tuple(headings), prompt, own)


def _follows_prose(cell: MasterCell, master: Master) -> bool:
    return cell.role is Role.TASK or master.cells[master.position_by_id[cell.id] - 1].role is Role.TEXT


def _notebook_heading(headings: Sequence[_Label]) -> _Label | None:
    """The heading of the whole notebook: the first, if no other is as large and it does not number a problem."""
    if headings and not headings[0].number and all(each.level > headings[0].level for each in headings[1:]):
        return headings[0]
    return None


def _prompt(leads: Sequence[_Label]) -> _Label | None:
    """Which of the leads above an answer asks for it. Several that state no points are only a list."""
    with_points = [lead for lead in leads if lead.has_points]
    if with_points:
        return with_points[-1]
    return leads[0] if len(leads) == 1 else None


def _labels(markdown: str) -> Iterator[_Label]:
    """The headings and leads in a cell's Markdown, in order."""
    tokens = _MARKDOWN.parse(markdown)
    for opening, inline in pairwise(tokens):
        if opening.type == "heading_open":
            label = _label(_plain(inline.children or []))
            # A formula with a line of `=` in it reads as an underlined heading.
            if label.text and not _SIGNPOST.fullmatch(label.text) and not inline.content.startswith(("$$", "\\")):
                yield replace(label, level=int(opening.tag[1]))
        elif opening.type == "paragraph_open" and not opening.level and (lead := _lead(inline.children or [])):
            yield lead


def _lead(paragraph: Sequence[Token]) -> _Label | None:
    """What a paragraph starts with, if that numbers a question or states its points."""
    parts = [token for token in paragraph if token.type != "text" or token.content]
    bold_end = next((place for place, token in enumerate(parts) if token.type == "strong_close"), 0)
    if parts and parts[0].type == "strong_open":
        bold, rest = _plain(parts[:bold_end]), _plain(parts[bold_end:])
        points = _POINTS.match(rest)
        lead = _label(f"{bold} {points[0]}" if points else bold)
        if len(lead.words) > LONGEST_LABEL:
            return replace(lead, words="", text=lead.number) if lead.number else None
        return lead if lead.number or (lead.has_points and lead.words) else None
    text = _plain(parts)
    number = _NUMBER.match(text)
    # "3 coins are tossed" and "Question 2 showed that" number nothing.
    if number and (number[0].strip()[-1] in ".:)" or _POINTS.match(text, number.end())):
        return _Label(number[1], "", number[1], has_points=bool(_POINTS.match(text, number.end())))
    return None


def _label(text: str) -> _Label:
    """Split the text of a heading or lead into its number and its words."""
    bare = _POINTS.sub("", text).strip().rstrip(".:")
    number = _NUMBER.match(f"{bare}." if len(bare) == 1 else bare)
    words = bare[number.end() :] if number else bare
    return _Label(number[1] if number else "", words, bare, has_points=bool(_POINTS.search(text)))


def _plain(tokens: Sequence[Token]) -> str:
    """The text that Markdown's tokens show, on one line."""
    shown = (" " if each.type == "softbreak" else each.content for each in tokens if each.type != "html_inline")
    return " ".join("".join(shown).split())


def _text(place: _Surroundings, places: Sequence[_Surroundings]) -> str:
    """A question's title, before it is told apart from any that are the same."""
    heading, prompt = place.headings[-1] if place.headings else None, place.prompt
    if prompt and prompt.number:
        around = heading or place.notebook_heading
        number = prompt.number
        if heading and heading.number and not _includes(number, heading.number):
            number = f"{heading.number} {number}"
        words = prompt.words or (around.words if around else "")
        return f"{number}{'.' if words and number.isdigit() else ''} {words}".strip()
    if heading is None:
        if prompt:
            return prompt.text
        if not _MADE_UP_ID.fullmatch(place.cell.name):
            return place.cell.name
        return f"Question {place.master.questions.index(place.cell) + 1}"
    is_alone = not any(each is not place and each.headings and each.headings[-1] is heading for each in places)
    if prompt is None or is_alone:
        return heading.text
    needs_colon = heading.words and heading.words[-1] not in "?!"
    return f"{heading.text}{':' if needs_colon else ''} {prompt.text}"


def _includes(number: str, outer: str) -> bool:
    """Whether a prompt's number stands by itself, as "2.1" and "Question 4" do under "Problem 2"."""
    figures = re.search(r"\d[\d.]*", outer)
    return bool(re.match(r"(?i)q|problem|exercise", number) or (figures and re.match(rf"{figures[0]}[.(a-z]", number)))


def _problem(place: _Surroundings, *, several_notebooks: bool) -> str:
    """What `Title.problem` holds."""
    outermost = place.headings[0].text if place.headings else ""
    return ": ".join(filter(None, [place.master.name if several_notebooks else "", outermost]))


def _where_alike(
    told_apart: Callable[[str, list[_Surroundings]], list[str]], texts: list[str], places: Sequence[_Surroundings]
) -> list[str]:
    """The titles, with each group of equal ones replaced by what `told_apart` makes of it."""
    alike = defaultdict(list)
    for position, text in enumerate(texts):
        alike[text].append(position)
    changed: dict[int, str] = {}
    for text, positions in alike.items():
        if len(positions) > 1:
            changed |= dict(zip(positions, told_apart(text, [places[each] for each in positions]), strict=True))
    return [changed.get(position, text) for position, text in enumerate(texts)]


def _with_outer_heading(text: str, alike: list[_Surroundings]) -> list[str]:
    """Put the outer headings before each title, if they differ."""
    outer = [", ".join(each.number or each.text for each in place.headings[:-1]) for place in alike]
    return [f"{each}, {text}" if each and len(set(outer)) > 1 else text for each in outer]


def _with_words_of_id(text: str, alike: list[_Surroundings]) -> list[str]:
    """Add what each id has that the others lack: `q2_memo_length`, beside `q2_memo`, adds "(length)"."""
    if any(_MADE_UP_ID.fullmatch(place.cell.name) for place in alike):
        return [text] * len(alike)
    words = [re.split(r"[_-]+", place.cell.name) for place in alike]
    for word in words[0].copy():
        if all(word in each for each in words):
            for each in words:
                each.remove(word)
    return [f"{text} ({' '.join(each)})" if each else text for each in words]


def _with_count(text: str, alike: list[_Surroundings]) -> list[str]:
    """Number the titles, as in "(1 of 2)"."""
    return [f"{text} ({count} of {len(alike)})" for count in range(1, len(alike) + 1)]
