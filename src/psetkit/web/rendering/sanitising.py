"""Make markup that someone else wrote harmless. All such markup passes through here."""

import posixpath
import re
from html import escape
from urllib.parse import quote, unquote

import nh3

from psetkit.web.rendering.maths.styling import CLASSES
from psetkit.web.rendering.pictures import Pictures

MOST_TAGS = 5000
MOST_REOPENED_TAGS = 200_000
LONGEST_ADDRESS_SHOWN = 300

_HTML_TAGS = """a abbr b blockquote br caption center cite code dd del div dl dt em h1 h2 h3 h4 h5 h6 hr i img ins kbd
    li mark ol p pre q s samp small span strike strong sub sup table tbody td tfoot th thead tr tt u ul var wbr"""
_MATH_TAGS = """math mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot mrow ms mspace msqrt
    mstyle msub msubsup msup mtable mtd mtext mtr munder munderover"""
_MATH_ATTRIBUTES = """accent accentunder display displaystyle fence form largeop linethickness
    lspace mathvariant maxsize minsize movablelimits rspace scriptlevel separator stretchy symmetric width"""
_ATTRIBUTES = {tag: set(_MATH_ATTRIBUTES.split()) for tag in _MATH_TAGS.split()} | {
    "a": {"href"},
    "img": {"src", "alt"},
    "ol": {"start"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan"},
}
_FORMATTING = re.compile(r"<(?:a|b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)[\s/]", re.IGNORECASE)
_ADDRESSED = re.compile(r'<(img|a)((?: \w+="[\w%.~-]*")*)>|</a>')


def _attribute(tag: str, name: str, value: str) -> str | None:
    """The value that an allowed attribute keeps, or None to drop it."""
    if name in ("href", "src", "alt"):
        return quote(value, safe="")  # Harmless, and easy for `with_addresses` to find.
    return value if name == "class" or re.fullmatch(r"[\w .-]{0,40}", value) else None


_CLEANER = nh3.Cleaner(
    tags={*_HTML_TAGS.split(), *_MATH_TAGS.split()},
    clean_content_tags={"script", "style"},
    attributes=_ATTRIBUTES | {"*": set()},
    attribute_filter=_attribute,
    allowed_classes={"span": {"formula", "keyword", "string", "comment", "number"}, "code": {"tex"}}
    | dict.fromkeys(_MATH_TAGS.split(), CLASSES),
    link_rel=None,
    url_schemes={"http", "https", "mailto", "attachment", "file"},
)


def is_too_tangled(html: str) -> bool:
    """Whether parsing would be slow: it grows with the square of the nesting, and of the formatting tags to reopen."""
    tags = html.count("<") - html.count("</")
    return (
        tags > MOST_TAGS
        or html.count("</") > 2 * MOST_TAGS
        or tags * len(_FORMATTING.findall(html)) > MOST_REOPENED_TAGS
    )


def sanitised(html: str) -> str:
    """Keep only harmless markup. `with_addresses` must follow: the two are apart so that this one can be cached."""
    return _CLEANER.clean(html)


def with_addresses(html: str, pictures: Pictures) -> str:
    """Give each picture its source, and turn each link into text."""
    shown: set[str] = set()
    link = ""

    def rewrite(found: re.Match[str]) -> str:
        nonlocal link
        attributes = {name: unquote(value) for name, value in re.findall(r'(\w+)="([^"]*)"', found[2] or "")}
        if found[1] == "a":
            link = attributes.get("href", "")
            return '<span class="link">'
        if found[1] is None:
            address = escape(link[:LONGEST_ADDRESS_SHOWN])
            return f'</span> <span class="address">({address})</span>' if link else "</span>"
        path, description = posixpath.normpath(unquote(attributes.get("src", ""))), attributes.get("alt", "")
        # A large picture that was shown any number of times would make a page of any size.
        if path in shown:
            return '<span class="absent">The same picture again.</span>'
        if source := pictures(path):
            shown.add(path)
            return f'<img src="{escape(source)}" alt="{escape(description or "A picture")}">'
        address = escape(attributes.get("src", description)[:LONGEST_ADDRESS_SHOWN])
        return f'<span class="absent">A picture that is not in the submission: {address}</span>'

    return _ADDRESSED.sub(rewrite, html)
