"""Markdown with mathematics, and HTML, as safe HTML."""

import re
import secrets
from collections.abc import Callable
from functools import lru_cache
from html import escape

from markdown_it import MarkdownIt

from psetkit.web.rendering.code import plain_html
from psetkit.web.rendering.delimiters import formulas_and_code
from psetkit.web.rendering.mathml import mathml
from psetkit.web.rendering.pictures import DATA_URI, Pictures, no_pictures
from psetkit.web.rendering.sanitising import is_too_tangled, sanitised, with_addresses

LONGEST_MARKUP = 50_000
"""Not counting pasted pictures. Anything longer is shown as it was typed."""

_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_SECRET = f"z{secrets.token_hex(8)}"  # Starts the stand-ins for formulas and pictures, so that none can be typed.
_STAND_IN = re.compile(rf"{_SECRET}f(\d+)z")


def markdown_html(text: str, pictures: Pictures = no_pictures) -> str:
    return _safely(_from_markdown, text, pictures)


@lru_cache(maxsize=4096)
def line_html(text: str) -> str:
    """Staff's words, such as a comment, reason, hint or rubric item: as typed, but for `code` and $formulas$."""

    def as_typed(words: str) -> str:
        return re.sub(r"\r?\n", "<br>", escape(words, quote=False).replace(r"\$", "$"))

    text, pieces, copied = text.encode(errors="replace").decode(), [], 0
    for stretch in formulas_and_code(text):
        if stretch.is_formula:
            html = sanitised(mathml(stretch.content.strip(), display=stretch.is_displayed))
        elif text[stretch.start] == "`":
            html = f"<code>{escape(stretch.content, quote=False)}</code>".replace("\n", "<br>")
        else:
            continue
        pieces += [as_typed(text[copied : stretch.start]), html]
        copied = stretch.end
    return "".join([*pieces, as_typed(text[copied:])])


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
    text, formulas = _without_formulas(text)
    tokens = _MARKDOWN.parse(text)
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
    """Take formulas out before Markdown sees them: a line of one may well start with "+ "."""
    pieces: list[str] = []
    formulas: list[tuple[str, bool]] = []
    copied = 0
    for stretch in formulas_and_code(text):
        if stretch.is_formula:
            pieces += [text[copied : stretch.start], f"{_SECRET}f{len(formulas)}z"]
            formulas.append((stretch.content.strip(), stretch.is_displayed))
            copied = stretch.end
    return "".join([*pieces, text[copied:]]), formulas
