"""Markdown with mathematics, and HTML, as safe HTML."""

import re
import secrets
from collections.abc import Callable
from functools import lru_cache
from html import escape

from markdown_it import MarkdownIt

from psetkit.notebooks.delimiters import Stretch, formulas_and_code
from psetkit.web.rendering.code import plain_html
from psetkit.web.rendering.maths.macros import NO_MACROS, Macros
from psetkit.web.rendering.maths.mathml import formula_html
from psetkit.web.rendering.pictures import DATA_URI, Pictures, no_pictures
from psetkit.web.rendering.sanitising import is_too_tangled, sanitised, with_addresses

LONGEST_MARKUP = 50_000
"""Not counting pasted pictures. Anything longer is shown as it was typed."""
MOST_MATHML = 1_000_000
"""Characters, for one cell. Macros can make a short formula long."""
MOST_ADDRESS_CHARACTERS = 10 * LONGEST_MARKUP
"""In one cell's links and pictures. A link that is defined once can be used any number of times."""

_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_SECRET = f"z{secrets.token_hex(8)}"  # Starts the stand-ins for formulas and pictures, so that none can be typed.
_STAND_IN = re.compile(rf"{_SECRET}f(\d+)z")


def markdown_html(text: str, pictures: Pictures = no_pictures, macros: Macros = NO_MACROS) -> str:
    """Markdown and its formulas as safe HTML. `macros` are those that the rest of the notebook defines."""
    return _safely(lambda short: _from_markdown(short, macros), text, pictures)


@lru_cache(maxsize=4096)
def line_html(text: str) -> str:
    """Staff's words, such as a comment, reason, hint or rubric item: as typed, but for `code` and $formulas$."""

    def as_typed(words: str) -> str:
        return re.sub(r"\r?\n", "<br>", escape(words, quote=False).replace(r"\$", "$"))

    text, pieces, copied = text.encode(errors="replace").decode(), [], 0
    for stretch in formulas_and_code(text):
        if stretch.is_formula:
            html = with_addresses(sanitised(formula_html(stretch, {})), no_pictures)
        elif text[stretch.start] == "`":
            html = f"<code>{escape(stretch.content, quote=False)}</code>".replace("\n", "<br>")
        else:
            continue
        pieces += [as_typed(text[copied : stretch.start]), html]
        copied = stretch.end
    return "".join([*pieces, as_typed(text[copied:])])


def safe_html(html: str, pictures: Pictures = no_pictures) -> str:
    """Someone else's HTML, with all that could run or fetch anything taken out."""
    return _safely(_from_html, html, pictures)


def _safely(convert: Callable[[str], str | None], text: str, pictures: Pictures) -> str:
    """Convert a text, with its pasted pictures set aside meanwhile.

    If it is too long, or `convert` gives None, it is shown as typed.
    """
    pasted: dict[str, str] = {}

    def set_aside(found: re.Match[str]) -> str:
        pasted[name := f"{_SECRET}p{len(pasted)}z"] = found[0]
        return name

    def picture(path: str) -> str | None:
        return pasted.get(path) or pictures(path)

    short = DATA_URI.sub(set_aside, text.encode(errors="replace").decode().replace("\r\n", "\n"))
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
def _from_markdown(text: str, macros: Macros) -> str | None:
    # Formulas are taken out before Markdown sees them: a line of one may well start with "+ ".
    formulas = [stretch for stretch in formulas_and_code(text) if stretch.is_formula]
    pieces, copied = [], 0
    for number, formula in enumerate(formulas):
        pieces += [text[copied : formula.start], f"{_SECRET}f{number}z"]
        copied = formula.end
    tokens = _MARKDOWN.parse("".join([*pieces, text[copied:]]))
    attributes = (value for token in tokens for child in token.children or () for value in child.attrs.values())
    if sum(len(str(value)) for value in attributes) > MOST_ADDRESS_CHARACTERS:
        return None
    html = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
    if is_too_tangled(html):
        return None
    return _with_formulas(html, text, formulas, macros)


def _with_formulas(html: str, text: str, formulas: list[Stretch], macros: Macros) -> str | None:
    """The sanitised HTML, with each formula of the `text` in place of its stand-in. None if they come to too much."""
    unused, defined = dict(enumerate(formulas)), {macro.name: macro for macro in macros}
    room = MOST_MATHML

    def as_typed(stand_in: re.Match[str]) -> str:
        formula = unused.pop(int(stand_in[1]), None)
        return escape(text[formula.start : formula.end]) if formula else ""

    def restore(found: re.Match[str]) -> str:
        if found[1] is None:
            return _STAND_IN.sub(as_typed, found[0])
        nonlocal room
        formula = unused.pop(int(found[1]), None)
        drawn = formula_html(formula, defined) if formula and room > 0 else ""
        room -= len(drawn)
        return drawn

    # A stand-in inside a tag, or in code that is only indented, was no formula after all.
    html = re.sub(rf"<code>[^<]*+|<[a-zA-Z][^<>]*>|{_STAND_IN.pattern}", restore, html)
    return sanitised(html) if room > 0 else None
