"""Markdown with mathematics, and HTML, as safe HTML."""

import re
import secrets
from collections.abc import Callable
from functools import lru_cache
from html import escape

from markdown_it import MarkdownIt
from markdown_it.token import Token

from psetkit.web.rendering.code import plain_html
from psetkit.web.rendering.mathml import mathml
from psetkit.web.rendering.pictures import DATA_URI, Pictures, no_pictures
from psetkit.web.rendering.sanitising import is_too_tangled, sanitised, with_addresses

LONGEST_MARKUP = 50_000
"""Not counting pasted pictures. Anything longer is shown as it was typed."""

_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_LINE = MarkdownIt("commonmark", {"html": False})
_SECRET = f"z{secrets.token_hex(8)}"  # Starts the stand-ins for formulas and pictures, so that none can be typed.
_STAND_IN = re.compile(rf"{_SECRET}f(\d+)z")
_ENVIRONMENTS = (
    "equation|displaymath|(?:fl)?align(?:ed)?(?:at)?|eqnarray|gather(?:ed)?|multline|split|cases|array|[pbBvV]?matrix"
)
_OPENER = re.compile(
    r"^ {0,3}(?P<fence>```|~~~)(?![^\n]*`)|(?P<code>`+)"
    rf"|(?P<math>\$\$?|\\\\?[(\[]|\\begin\{{(?:{_ENVIRONMENTS})\*?\}})|\\.",
    re.MULTILINE,
)


def markdown_html(text: str, pictures: Pictures = no_pictures) -> str:
    return _safely(_from_markdown, text, pictures)


def line_html(text: str) -> str:
    """A rubric item, hint or comment: Markdown without a paragraph round it, in which `<` is only a sign."""
    return _safely(_from_line, text, no_pictures)


def safe_html(html: str, pictures: Pictures = no_pictures) -> str:
    return _safely(_from_html, html, pictures)


def _safely(convert: Callable[[str], str | None], text: str, pictures: Pictures) -> str:
    pasted: dict[str, str] = {}

    def set_aside(found: re.Match[str]) -> str:
        pasted[name := f"{_SECRET}p{len(pasted)}z"] = found[0]
        return name

    def picture(path: str) -> str | None:
        return pasted.get(path) or pictures(path)

    short = DATA_URI.sub(set_aside, text.encode(errors="replace").decode())
    html = convert(short) if len(short) <= LONGEST_MARKUP else None
    if html is None:
        html = '<p class="absent">This is too long or tangled to format, so it is shown as typed.</p>'
        html += plain_html(short) + "".join(f'<img src="{uri}" alt="A picture">' for uri in pasted.values())
    else:
        html = with_addresses(html, picture)
    return re.sub(rf"{_SECRET}p\d+z", "(a pasted picture)", html) if pasted else html


@lru_cache(maxsize=256)
def _from_html(html: str) -> str | None:
    return None if is_too_tangled(html) else sanitised(html)


@lru_cache(maxsize=2048)
def _from_markdown(text: str) -> str | None:
    return _formatted(text, _MARKDOWN.parse)


@lru_cache(maxsize=4096)
def _from_line(text: str) -> str | None:
    return _formatted(text, _LINE.parseInline)


def _formatted(text: str, parse: Callable[[str], list[Token]]) -> str | None:
    text, formulas = _without_formulas(text)
    tokens = parse(text)
    # A link that is defined once can be used any number of times.
    attributes = (value for token in tokens for child in token.children or () for value in child.attrs.values())
    if sum(len(str(value)) for value in attributes) > 10 * LONGEST_MARKUP:
        return None
    html = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
    if is_too_tangled(html):
        return None
    unused = dict(enumerate(formulas))

    def restore(found: re.Match[str]) -> str:
        if found[1] is None:
            return _STAND_IN.sub(lambda inner: escape(unused.pop(int(inner[1]), ("", False))[0]), found[0])
        tex, display = unused.pop(int(found[1]), ("", False))
        return mathml(tex, display=display)

    return sanitised(re.sub(rf"<[a-zA-Z][^<>]*>|{_STAND_IN.pattern}", restore, html))


def _without_formulas(text: str) -> tuple[str, list[tuple[str, bool]]]:
    """Take formulas out before Markdown sees them, as Jupyter does: a line of one may well start with "+ "."""
    pieces: list[str] = []
    formulas: list[tuple[str, bool]] = []
    unclosed_until: dict[str, int] = {}  # So that no stretch is searched twice for the same thing.
    copied = position = 0
    while opener := _OPENER.search(text, position):
        position, mark = opener.end(), opener[opener.lastgroup or 0]
        if not opener.lastgroup or position < unclosed_until.get(mark, 0) or (opener["code"] and len(mark) > 3):
            continue
        ends = _ending(opener.lastgroup, mark).finditer(text, position)
        end = next((found for found in ends if found.lastgroup), None)
        if end is None or end.lastgroup == "blank":
            unclosed_until[mark] = end.start() if end else len(text)
            continue
        position = end.end()
        if opener["math"]:
            tex = text[opener.start() : position] if "begin" in mark else text[opener.end() : end.start()]
            if "\n>" in tex and text.startswith(">", text.rfind("\n", 0, opener.start()) + 1):
                tex = tex.replace("\n>", "\n")
            pieces += [text[copied : opener.start()], f"{_SECRET}f{len(formulas)}z"]
            formulas.append((tex.strip(), mark != "$" and not mark.endswith("(")))
            copied = position
    return "".join([*pieces, text[copied:]]), formulas


@lru_cache
def _ending(kind: str, opener: str) -> re.Pattern[str]:
    if kind == "fence":
        return re.compile(rf"(?P<end>^ {{0,3}}{opener}+|\Z)", re.MULTILINE)
    if "begin" in opener:
        return re.compile(f"(?P<end>{re.escape(opener.replace('begin', 'end'))})")
    blank = r"(?P<blank>\n[ \t]*\n)"
    if kind == "code":
        return re.compile(f"(?P<end>(?<!`){opener}(?!`))|{blank}")
    return re.compile(rf"(?P<end>{re.escape(opener.replace('(', ')').replace('[', ']'))})|{blank}|\\.")
