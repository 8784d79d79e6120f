"""The macros that a student defines.

math-core could expand them, but it limits only how often: `\\def\\a#1{\\a{#1#1}}\\a x` takes all memory.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from psetkit.notebooks.delimiters import formulas_and_code
from psetkit.notebooks.reading import SavedCell
from psetkit.web.rendering.maths.tokens import TokenReader, UnreadableFormula, tokenised

MOST_GROWTH = 20
"""How many tokens a formula's macros may give, for each of its own."""
ALWAYS_ALLOWED_TOKENS = 200
MOST_TOKENS = 10_000

_DEFINITION = re.compile(r"\\(?:(?:new|renew|provide)command|[gex]?def|let|DeclareMathOperator)(?![a-zA-Z])")
# In `\sqrt\total`, all that the macro stands for is under the root, and in `x^\total` it is all raised.
_TAKES_ARGUMENTS = re.compile(
    r"\\(?:(?P<two>[cdt]?frac|[dt]?binom|overset|underset|stackrel)|sqrt|bar|vec|d?dot|(?:wide)?(?:hat|tilde)"
    r"|(?:over|under)(?:line|brace)|boxed|[bx]?cancel|boldsymbol|math(?:bf|rm|bb|cal))|[_^]"
)


@dataclass(frozen=True)
class Macro:
    """A command that a notebook defines, with the tokens that it stands for."""

    name: str
    body: tuple[str, ...]
    arity: int = 0
    default: tuple[str, ...] | None = None
    """Of the first argument, if that is optional."""


@dataclass
class _Brackets:
    closer: str
    awaited: int = 0
    """How many arguments are still to come in it."""


Macros = frozenset[Macro]
NO_MACROS: Macros = frozenset()


def macros_in(cells: Iterable[SavedCell]) -> Macros:
    """The macros that hold throughout a notebook of these cells. A name with two meanings is left out."""
    meanings: dict[str, set[Macro]] = defaultdict(set)
    for text in filter(_DEFINITION.search, (cell.source for cell in cells if cell.cell_type == "markdown")):
        for stretch in formulas_and_code(text):
            reader = TokenReader(tokenised(stretch.content) if stretch.is_formula else [])
            with suppress(UnreadableFormula):
                while reader:
                    if _DEFINITION.match(token := reader.take()):
                        macro = _definition(token, reader)
                        meanings[macro.name].add(macro)
    return frozenset(macro for macros in meanings.values() if len(macros) == 1 for macro in macros)


def expanded(tex: str, macros: dict[str, Macro]) -> list[str]:
    """A formula's tokens, with no macro left. What it defines is added to `macros`."""
    tokens = tokenised(tex)
    reader, result = TokenReader(tokens), []
    allowance = min(ALWAYS_ALLOWED_TOKENS + MOST_GROWTH * len(tokens), MOST_TOKENS)
    groups = [_Brackets("")]
    while reader:
        token = reader.take()
        if _DEFINITION.match(token):
            macro = _definition(token, reader)
            macros[macro.name] = macro
        elif token in macros:
            expansion = _expansion(macros[token], reader, allowance)
            allowance -= max(len(expansion), len(macros[token].body), 1)
            is_one_argument = groups[-1].awaited and not macros[token].arity and len(expansion) > 1
            reader.put_back(["{", *expansion, "}"] if is_one_argument else expansion)
        else:
            result.append(token)
            _count_arguments(token, groups)
            if token == r"\sqrt" and reader.take_if("["):  # The root's index comes before its argument.
                result.append("[")
                groups.append(_Brackets("]"))
    return result


def _count_arguments(token: str, groups: list[_Brackets]) -> None:
    """Note how many arguments are still awaited after this token, and which brackets are open."""
    if token == groups[-1].closer:
        groups.pop()
    elif not token.isspace():
        takes = _TAKES_ARGUMENTS.fullmatch(token)
        groups[-1].awaited = (2 if takes["two"] else 1) if takes else max(0, groups[-1].awaited - 1)
        if token == "{":
            groups.append(_Brackets("}"))


def _definition(command: str, reader: TokenReader) -> Macro:
    """Read the macro that this command goes on to define."""
    star = ["*"] if reader.take_if("*") else []
    name = "".join(reader.argument()).strip()
    if not re.fullmatch(r"\\[a-zA-Z]+|\\.", name):
        raise UnreadableFormula
    if command == r"\DeclareMathOperator":
        return Macro(name, (r"\operatorname", *star, "{", *reader.argument(), "}"))
    if command == r"\let":
        reader.take_if("=")
        return Macro(name, tuple(reader.argument()))
    if command.endswith("def"):
        parameters = "".join(reader.up_to("{")).strip()
        if not "#1#2#3#4#5#6#7#8#9".startswith(parameters):
            raise UnreadableFormula
        return Macro(name, tuple(reader.up_to("}")), parameters.count("#"))
    arity, default = "".join(reader.option() or "0").strip(), reader.option()
    if not re.fullmatch("[0-9]", arity):
        raise UnreadableFormula
    return Macro(name, tuple(reader.argument()), int(arity), None if default is None else tuple(default))


def _expansion(macro: Macro, reader: TokenReader, most_tokens: int) -> list[str]:
    """Read a macro's arguments, and give its body with those filled in."""
    arguments = []
    if macro.default is not None:
        given = reader.option()
        arguments.append(list(macro.default) if given is None else given)
    while len(arguments) < macro.arity:
        arguments.append(reader.argument())
    by_number = {str(number): argument for number, argument in enumerate(arguments, 1)}
    if len(macro.body) > most_tokens:
        raise UnreadableFormula
    body, tokens = TokenReader(macro.body), list[str]()
    while body:
        token = body.take()
        argument = by_number.get(body.take()) if token == "#" else [token]
        if argument is None or len(tokens) + len(argument) > most_tokens:
            raise UnreadableFormula
        tokens += argument
    return tokens
