"""LaTeX as the MathML that browsers draw by themselves. The result still has to be sanitised."""

import re
import unicodedata
from functools import lru_cache
from html import escape, unescape
from xml.etree.ElementTree import Element, SubElement, tostring

from latex2mathml.converter import convert_to_element

LONGEST_FORMULA = 10_000

# Each of these can double the size of a formula at every level of nesting.
_EXPANDING = re.compile(r"\\(?:(?:re)?newcommand|newenvironment|def|DeclareMathOperator|sideset)(?![a-zA-Z])")
_ALIGNED = re.compile(
    r"\\(begin|end)\{(?:align|aligned|flalign|eqnarray|split|align(?:ed)?at)\*?\}(?:(?<=at\})\{\d\})?"
)
_CENTRED = re.compile(r"\\(begin|end)\{(?:equation|displaymath|gather|gathered|multline)\*?\}")
_UNSEEN = re.compile(r"\\label\{[^{}]*\}|\\(?:nonumber|notag)(?![a-zA-Z])")
_ONE_UPRIGHT = re.compile(r"\\mathrm(?:\{([a-zA-Z])\}| ([a-zA-Z]))")  # The converter leaves it in italics.
_ENTITY = re.compile(r"&#x[0-9a-fA-F]{1,6};")
_ARITY = dict.fromkeys(("mfrac", "mroot", "msub", "msup", "munder", "mover"), 2) | {"msubsup": 3, "munderover": 3}
_RELATIONS = frozenset("=≈∝∼≡≤≥⇒⟹⟺")
_SCRIPTED = ("msub", "msup", "msubsup")


@lru_cache(maxsize=20_000)
def mathml(tex: str, *, display: bool) -> str:
    """Convert a formula, or show it as it was typed if that fails."""
    if len(tex) <= LONGEST_FORMULA and not _EXPANDING.search(tex):
        plain = _CENTRED.sub(lambda found: "{" if found[1] == "begin" else "}", _UNSEEN.sub("", tex))
        plain = _ONE_UPRIGHT.sub(r"\\text{\1\2}", plain).replace(r"\tag{", r"\qquad\tag{")
        try:
            root = convert_to_element(_ALIGNED.sub(r"\\\1{align*}", plain), display="block" if display else "inline")
            for element in list(root.iter()):
                _adapt(element)
            for element in list(root.iter("mrow")):
                _space_functions(element)
                _break_lines(element)
            for element in list(root.iter("mtd")):
                _space_functions(element)
            formula = "<wbr>".join(tostring(each, "unicode", short_empty_elements=False) for each in _pieces(root))
            return f'<span class="formula">{formula}</span>' if display else formula
        except Exception:  # The converter reports bad input by whatever exception it runs into.
            pass
    return f'<code class="tex">{escape(tex)}</code>'


def _pieces(root: Element) -> list[Element]:
    """Cut a formula before each relation and after each wide space, outside brackets: a browser never wraps one."""
    attributes = {"displaystyle": "true"} if root.get("display") == "block" else {}
    pieces, depth = [Element("math", attributes)], 0
    for child in root[0]:
        sign = child.text if child.tag == "mo" else ""
        if sign in _RELATIONS and depth == 0 and len(pieces[-1]):
            pieces.append(Element("math", attributes))
            SubElement(pieces[-1], "mi")  # So that the sign keeps its spaces.
        pieces[-1].append(child)
        closer = child[0].text if child.tag in _SCRIPTED else sign
        depth += (sign in ("(", "[", "{")) - (closer in (")", "]", "}"))
        if child.get("width") in ("1em", "2em") and depth == 0:
            pieces.append(Element("math", attributes))
    return pieces


def _adapt(element: Element) -> None:
    """Rewrite an element for MathML Core, which is all that browsers have, and takes its alphabets from Unicode."""
    if len(element) != _ARITY.get(element.tag, len(element)):
        raise ValueError("a part is missing")
    element.text = text = _ENTITY.sub(lambda found: unescape(found[0]), element.text or "")
    variant = element.get("mathvariant", "normal")
    if variant != "normal" and element.tag in ("mi", "mn"):
        element.text = "".join(_styled(letter, variant) for letter in text)
    if element.tag == "mi" and text == "~":
        element.tag, element.text = "mo", "∼"
    if element.tag == "mi" and variant == "normal" and "Α" <= text <= "Ω":
        element.set("mathvariant", "normal")
    if element.tag == "mo" and text in ("/", "|", "‖"):
        element.attrib |= {"lspace": "0", "rspace": "0"}
    if element.tag == "mover" and element[1].text in ("^", "~", "&#x0005E;", "&#x000AF;", "&#x0007E;"):
        element.set("accent", "true")


def _styled(letter: str, variant: str) -> str:
    name = re.sub(r"^(LATIN|GREEK) |LETTER ", "", unicodedata.name(letter, ""))
    for prefix in ("MATHEMATICAL ", ""):  # The commonest, such as the R of the reals, have no prefix.
        try:
            return unicodedata.lookup(f"{prefix}{variant.upper().replace('BOLD-', 'BOLD ')} {name}")
        except KeyError:
            continue
    return letter


def _space_functions(row: Element) -> None:
    """Put thin spaces round the names of functions, or "n log x" would read as one word."""
    children = list(row)
    spaced = []
    for place, child in enumerate(children):
        name = child[0] if child.tag in _SCRIPTED else child
        is_word = name.tag in ("mi", "mo") and len(name.text or "") > 1 and (name.text or "").isalpha()
        if is_word:
            name.tag = "mi"
        if is_word and place and (children[place - 1].tag != "mo" or children[place - 1].text == ")"):
            spaced.append(Element("mspace", width="0.167em"))
        spaced.append(child)
        if is_word and place + 1 < len(children) and children[place + 1].tag != "mo":
            spaced.append(Element("mspace", width="0.167em"))
    row[:] = spaced


def _break_lines(row: Element) -> None:
    """Turn a row with line breaks into a table, since browsers ignore them anywhere else."""
    if any(child.get("linebreak") == "newline" for child in row):
        table = Element("mtable", displaystyle="true")
        line = SubElement(SubElement(table, "mtr"), "mtd")
        for child in row:
            if child.get("linebreak") == "newline":
                line = SubElement(SubElement(table, "mtr"), "mtd")
            else:
                line.append(child)
        row[:] = [table]
