"""Fill the `{{name}}` placeholders of text and mathematics."""

import ast
import math
import re
from collections.abc import Iterator

from psetkit.errors import did_you_mean
from psetkit.notebooks.delimiters import formulas_and_code
from psetkit.notebooks.parameters.declarations import Given
from psetkit.notebooks.parameters.declaring import SETTINGS
from psetkit.notebooks.parameters.formats import written
from psetkit.notebooks.parameters.values import ParameterError, ParameterValue, literal, plain

PLACEHOLDER = re.compile(r"\{\{ *(?P<expression>(?:[^{}:\[\n]|\[[^{}\]\n]*\])+?) *(?:: *(?P<form>[^{}\n]*?) *)?\}\}")
_FUNCTIONS = {each.__name__: each for each in (len, sum, min, max, abs, round, sorted, math.sqrt, math.exp, math.log)}

# What may stand before a number in mathematics, and leave it in no need of brackets.
_OPENING = re.compile(
    r"(^|[=<>(\[{,;:&|^_]|\\(\\|[lg]eq?|[lg]t|neq?|approx|sim|simeq|propto|equiv|to|in|mid|q?quad|[dt]?frac|sqrt))$"
)
_SPACING = re.compile(r"(\s|\\[,;! ]|~)+$")
_POWER = re.compile(r"\s*(\^|\*\*|[²³])")


def placeholder_names(text: str) -> set[str]:
    """The names that a text's placeholders use."""
    return {name for found in PLACEHOLDER.finditer(text) for name in _names(found["expression"])}


def fill_prose(text: str, given: Given) -> str:
    """The text with each placeholder filled in as suits its place: a sentence, a formula or quoted code."""
    stretches = list(formulas_and_code(text)) if "{{" in text else []

    def fill(found: re.Match[str]) -> str:
        around = next((each for each in stretches if each.start <= found.start() < each.end), None)
        before, after, form = text[: found.start()], text[found.end() :], found["form"] or ""
        try:
            if not _is_placeholder(found["expression"], given):
                return found[0]
            value = _value(found["expression"], given)
            if around and not around.is_formula and not form:
                return value if isinstance(value, str) else as_operand(value, before.rpartition("`")[2], after)
            # A number that students work from must be the very one that the key is made with.
            is_exact = found["expression"] in given.values.keys() - given.hidden
            shown = written(value, form, in_mathematics=bool(around and around.is_formula), is_exact=is_exact)
        except ValueError as error:
            raise ParameterError(f"in {found[0]}, {error}") from None
        if around and not around.is_formula:
            return shown.replace("\N{MINUS SIGN}", "-")
        is_number = isinstance(value, int | float) and "|" not in form
        if around:
            formula = re.sub(r"^(\$\$?|\\+[(\[]|\\begin\{\w+\*?\})", "", before[around.start :])
            return _in_mathematics(shown, formula, after, is_number=is_number)
        is_operand = re.search(r"(\S [-+*/]|[−×·]) *$", before.rpartition("\n")[2].lstrip("# ")) or _POWER.match(after)
        return f"({shown})" if is_number and is_operand and shown.startswith("\N{MINUS SIGN}") else shown

    return PLACEHOLDER.sub(fill, text)


def as_operand(value: ParameterValue, before: str, after: str) -> str:
    """A literal for this place in code: in brackets where its sign or its point could be read another way."""
    text = literal(value)
    line = before.rpartition("\n")[2]
    ends_assignment = re.fullmatch(r"\?? *\w[\w, ]* = [^(\[{]*", line) and re.match(r" *(\n|`|$)", after)
    stands_alone = re.search(r"(^|[=(\[{,:]) *$", line) and (re.match(r" *[,)\]}`]", after) or ends_assignment)
    is_number = isinstance(value, int | float)
    return f"({text})" if is_number and (after.startswith(".") or (text[0] == "-" and not stands_alone)) else text


def _in_mathematics(shown: str, before: str, after: str, *, is_number: bool) -> str:
    """A written value with the brackets or braces that it needs at this place in a formula."""
    before = _SPACING.sub("", before)
    is_raised = bool(re.match(r"\s*[\^!]", after))
    if is_number and shown.startswith("-"):
        needs_brackets = is_raised or not _OPENING.search(before)
    elif is_number and "/" in shown:
        is_factor = re.match(r"\s*(\\[,; ])?\s*([a-zA-Z(]|\\(?!right|\\|cdot|times))", after)
        needs_brackets = (
            is_raised or before.endswith("/") or bool(is_factor and not _OPENING.match(_first_token(after)))
        )
    else:
        needs_brackets = is_number and "times" in shown and (is_raised or before.endswith("/"))
    shown = f"({shown})" if needs_brackets else shown
    # Where LaTeX reads one argument, as in x^{{n}} and \frac{{a}}{{b}}, the placeholder's braces were its braces.
    is_argument = re.search(r"([\^_}\]\d]|\\[a-zA-Z]+)$", before) and not _takes_no_argument(before)
    return f"{{{shown}}}" if is_argument and (is_number or not re.search("[&,]", shown)) else shown


def _first_token(text: str) -> str:
    """The LaTeX command or the character that a text starts with."""
    return "".join(re.findall(r"^\s*(\\[a-zA-Z]+|.)", text))


def _takes_no_argument(before: str) -> bool:
    """Whether LaTeX ends in an operator or the start of an environment."""
    operator = r"\\([lg]eq?|neq?|approx|sim|propto|to|in|mid|cdot|times|pm|q?quad)"
    return bool(re.search(rf"({operator}|\\begin\{{(\w*cases|\w?matrix|aligned)\}})$", before))


def _is_placeholder(expression: str, given: Given) -> bool:
    """Whether what is in double braces is ours to fill.

    A setting is not, being filled in later. Nor is LaTeX such as {{\\rm d}} and {{2}}.
    """
    if expression in SETTINGS:
        return False
    if not (names := set(_names(expression))) and re.split(r"\W", expression)[0] in given.values:
        raise ParameterError("that is not a Python expression")
    return bool(names)


def _names(expression: str) -> Iterator[str]:
    try:
        tree = ast.parse(expression, mode="eval")
    except SyntaxError:
        return
    yield from (node.id for node in ast.walk(tree) if isinstance(node, ast.Name))


def _value(expression: str, given: Given) -> ParameterValue:
    """Work out a placeholder's expression."""
    for name in _names(expression):
        if name not in given.values and (name not in _FUNCTIONS or name == expression):
            offer = did_you_mean(name, [*given.values, *SETTINGS]) or " If the braces are LaTeX's, write { {x} }"
            if name == given.variable:
                offer = f" In text, leave out `{name}.`"
            raise ParameterError(f"no parameter is called `{name}`.{offer}")
    if "^" in expression:
        raise ParameterError("write a power as Python does, with **")
    try:
        return plain(eval(expression, {"__builtins__": _FUNCTIONS}, dict(given.values)))
    except Exception as error:
        raise ParameterError(f"{type(error).__name__}: {error}") from None
