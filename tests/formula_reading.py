"""What a piece of MathML says, as one line that is the same whichever renderer wrote it. Spacing is left out."""

import re
import unicodedata
from pathlib import Path
from xml.etree.ElementTree import fromstring

FORMULAS = Path(__file__).parent / "rendering" / "formulas.txt"

# Signs for which renderers choose different characters of the same look.
_ALIKE = str.maketrans("∣∥⟂∗⋅‾―^~⃗̂─–’⋯∖◼◻△", "|‖⊥*·¯¯ˆ˜→ˆ¯−'…\\■□▵", "\u2061\u2062\u2063\ufe00\ufe01\u200b")
_LAYOUTS = {
    "msub": "{0}_{{{1}}}",
    "munder": "{0}_{{{1}}}",
    "msup": "{0}^{{{1}}}",
    "mover": "{0}^{{{1}}}",
    "msubsup": "{0}_{{{1}}}^{{{2}}}",
    "munderover": "{0}_{{{1}}}^{{{2}}}",
    "mroot": "root{{{1}}}{{{0}}}",
}
_ALPHABETS = {"BOLD": "bold", "SCRIPT": "script", "DOUBLE-STRUCK": "double", "FRAKTUR": "fraktur"}
_STRIKE = "\N{COMBINING LONG SOLIDUS OVERLAY}"


def formulas():
    """Each formula, with how it must read."""
    blocks = FORMULAS.read_text("utf-8").strip().split("\n\n")[1:]
    return dict(block.split("\n") for block in blocks)


def reading(html):
    return _read(fromstring(f"<div>{html.replace('<wbr>', '').replace('&nbsp;', ' ')}</div>"))


def _read(element):
    tag, classes = element.tag.rpartition("}")[2], (element.get("class") or element.get("notation") or "").split()
    if "tex" in classes or tag == "merror":
        return "REFUSED"
    if tag in ("mi", "mn", "mo", "mtext"):
        variant = element.get("mathvariant", "") if tag != "mtext" else ""
        text = "".join(_letter(each, variant) for each in "".join(element.itertext()).translate(_ALIKE))
        return text + (_STRIKE if "updiagonalstrike" in classes else "")
    parts = [_read(child) for child in element]
    if tag in _LAYOUTS:
        is_accent_on_several = (
            tag in ("mover", "munder") and len(parts[0]) > 1 and not parts[1].isalnum() and len(parts[1]) == 1
        )
        return _LAYOUTS[tag].format(f"{{{parts[0]}}}" if is_accent_on_several else parts[0], *parts[1:])
    if tag == "mfrac":
        return f"{'atop' if element.get('linethickness') == '0' else 'frac'}{{{parts[0]}}}{{{parts[1]}}}"
    if tag == "mtable":
        return f"table{{{';'.join(filter(None, parts))}}}"
    if tag == "mtr":
        return "&".join(parts).rstrip("&")
    if tag == "mlabeledtr":
        return "&".join(parts[1:]) + parts[0]
    text = "".join(parts)
    if tag == "mrow" and {"rule-top", "rule-bottom"} & {*classes}:
        return (f"{{{text}}}" if len(text) > 1 else text) + ("^{¯}" if "rule-top" in classes else "_{¯}")
    names = [name for name in classes if re.search("box|strike", name)] + {
        "msqrt": ["root"],
        "mphantom": ["unseen"],
    }.get(tag, [])
    return f"{'+'.join(names)}{{{text}}}" if names else text


def _letter(letter, variant):
    """A letter with its alphabet, which is either in the character or in a `mathvariant`."""
    style = f"{unicodedata.name(letter, '')} {variant.upper()}" if letter != "ℓ" else ""
    alphabets = [name for word, name in _ALPHABETS.items() if re.search(rf"\b{word}\b", style)]
    if letter.isspace() or not (alphabets and letter.isalnum()):
        is_plain_alphabet = "MATHEMATICAL" in style and letter.isalpha()
        return unicodedata.normalize("NFKD" if is_plain_alphabet or letter in "″ℎ" else "NFD", letter).strip()
    return f"{'+'.join(alphabets)}{{{unicodedata.normalize('NFKC', letter)}}}"
