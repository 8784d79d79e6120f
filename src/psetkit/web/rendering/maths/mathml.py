"""A formula as the MathML that browsers draw by themselves. The result still has to be sanitised."""

from functools import lru_cache
from html import escape
from xml.etree.ElementTree import Element, ParseError, SubElement, fromstring, tostring

from math_core import LatexError

from psetkit.notebooks.delimiters import Stretch
from psetkit.web.rendering.maths.converter import converted
from psetkit.web.rendering.maths.dialect import strict_tex, without_comments
from psetkit.web.rendering.maths.macros import Macro, expanded
from psetkit.web.rendering.maths.styling import restyle
from psetkit.web.rendering.maths.tokens import UnreadableFormula

LONGEST_FORMULA = 10_000
SHORTEST_TO_WRAP = 12
"""In signs and symbols, at the top level."""

_RELATIONS = frozenset("=≈∝∼≡≤≥⇒⟹⟺")


def formula_html(formula: Stretch, macros: dict[str, Macro]) -> str:
    """Convert a formula, or else show it as it was typed, and marked so. What it defines is added to `macros`."""
    tex = formula.content.strip()
    try:
        if len(tex) > LONGEST_FORMULA:
            raise UnreadableFormula
        html = _mathml(tuple(expanded(without_comments(tex), macros)), formula.is_displayed)
    except (UnreadableFormula, LatexError, ParseError, RecursionError):
        html = f'<code class="tex">{escape(tex)}</code>'
    return f'<span class="formula">{html}</span>' if formula.is_displayed and html else html


@lru_cache(maxsize=4096)
def _mathml(tokens: tuple[str, ...], is_displayed: bool) -> str:
    markup = converted(strict_tex(list(tokens)), is_displayed)
    root = fromstring(markup.replace("&ApplyFunction;", "\N{FUNCTION APPLICATION}"))
    restyle(root)
    return "<wbr>".join(tostring(piece, "unicode", short_empty_elements=False) for piece in _pieces(root) if len(piece))


def _pieces(root: Element) -> list[Element]:
    """Cut a long formula before each relation that is outside brackets: a browser never wraps one."""
    attributes = {"displaystyle": "true"} if root.get("display") == "block" else {}
    pieces, depth = [Element("math", attributes)], 0
    for child in root:
        if child.text in _RELATIONS and depth == 0 and len(pieces[-1]) and len(root) >= SHORTEST_TO_WRAP:
            pieces.append(Element("math", attributes))
            SubElement(pieces[-1], "mi")  # So that the sign keeps its spaces.
        signs = "".join(child.itertext())
        depth += sum(map(signs.count, "([{")) - sum(map(signs.count, ")]}"))
        pieces[-1].append(child)
    return pieces
