"""Find the formulas and the code in a text, before Markdown sees it, as Jupyter and Colab do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

_ENVIRONMENTS = (
    "equation|displaymath|(?:fl)?align(?:ed)?(?:at)?|eqnarray|gather(?:ed)?|multline|split|[dr]?cases|array"
    "|(?:[pbBvV]|small)?matrix"
)
_OPENER = re.compile(
    r"^(?:[ \t>]|[-*+] |\d{1,9}[.)] )*+(?P<fence>```++|~~~++)(?![^\n]*`)|(?P<ticks>`+)|<(?P<tag>code|pre)(?=[ >])"
    rf"|(?P<math>\$\$?|\\\\?[(\[]|\\begin\{{(?:{_ENVIRONMENTS})\*?\}})|\\.",
    re.MULTILINE,
)
_PARAGRAPH_END = r"(?P<blank>\n[ \t]*\n)"
_NOT_A_FORMULA = re.compile(
    # A price, with no LaTeX before the next dollar, which does not follow a term as it does in "$2x$5".
    r"\$\d[^$\\^_{]*+(?:(?<![\w)\]])\$\d|(?<=\s)\$[\w\\$])"  # "$5-$10", "$5 to $10"
    r"|\$\d[^$\\^_{]*[\s/–-][A-Z]{1,3}\$\d"  # "US$5 or A$8"
    r"|\\\[[^\\^_{=<>+/]*+\\\]"  # Brackets that are escaped for Markdown's sake: "\[0, 1\]".
)


@dataclass(frozen=True)
class Stretch:
    """A formula or a piece of code. `start` and `end` take in its delimiters."""

    start: int
    end: int
    content: str
    is_formula: bool = False
    is_displayed: bool = False


def formulas_and_code(text: str) -> Iterator[Stretch]:
    """Each formula and piece of code in a Markdown text, in order."""
    unclosed_until: dict[str, int] = {}  # So that no part of the text is searched twice for the same thing.
    position = 0
    while opener := _OPENER.search(text, position):
        position, kind = opener.end(), opener.lastgroup
        if not kind or position < unclosed_until.get(opener[kind], 0) or _NOT_A_FORMULA.match(text, opener.start()):
            continue
        mark = opener[kind]
        if kind == "math":
            closer, searched_to = _end_of_formula(text, position, mark)
        else:
            closer = _code_ending(kind, mark).search(text, position)
            searched_to = closer.start() if closer else len(text)
        if closer is None or closer.lastgroup == "blank":
            unclosed_until[mark] = searched_to
            continue
        if kind != "math":
            yield Stretch(opener.start(kind), closer.end(), text[position : closer.start()])
        else:
            tex = text[opener.start() : closer.end()] if "begin" in mark else text[position : closer.start()]
            if "\n>" in tex and text.startswith(">", text.rfind("\n", 0, opener.start()) + 1):
                tex = re.sub(r"\n(?:> ?)+", "\n", tex)
            is_displayed = mark != "$" and not mark.endswith("(")
            yield Stretch(opener.start(), closer.end(), tex, is_formula=True, is_displayed=is_displayed)
        position = closer.end()


def _end_of_formula(text: str, start: int, opener: str) -> tuple[re.Match[str] | None, int]:
    """Find the closing delimiter that is outside all braces, and say how far the search went."""
    depth, in_braces = 0, None
    for found in _formula_ending(opener).finditer(text, start):
        if found.lastgroup == "blank":
            return in_braces, found.start()
        if found.lastgroup == "end" and depth == 0:
            return found, found.start()
        if found.lastgroup == "end":
            in_braces = found  # If a brace is never closed, the formula is taken to end here, and will be refused.
        if found.lastgroup == "deeper":
            depth += 1
        elif found[0] == "}" or found[0].startswith(r"\end"):
            depth = max(0, depth - 1)
    return in_braces, len(text)


@lru_cache
def _formula_ending(opener: str) -> re.Pattern[str]:
    """A pattern for what matters inside a formula: its closer, braces, escapes and a blank line."""
    if "begin" in opener:
        closer = re.escape(opener.replace("begin", "end", 1))
        return re.compile(rf"(?P<end>{closer})|(?P<deeper>{{|{re.escape(opener)})|}}|\\.")
    closer = re.escape(opener.replace("(", ")").replace("[", "]"))
    return re.compile(rf"(?P<end>{closer})|{_PARAGRAPH_END}|(?P<deeper>{{)|}}|\\.")


@lru_cache
def _code_ending(kind: str, opener: str) -> re.Pattern[str]:
    """A pattern for the end of a piece of code, or for a blank line if that leaves it unclosed."""
    if kind == "fence":
        return re.compile(rf"^[ \t>]*+{opener}+[ \t]*$|\Z", re.MULTILINE)
    if kind == "tag":
        return re.compile(f"</{opener}>")
    return re.compile(f"(?<!`){opener}(?!`)|{_PARAGRAPH_END}")
