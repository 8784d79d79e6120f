"""Call math-core, but not with a formula that would stop the process. Native code cannot be interrupted."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from math_core import LatexError, LatexToMathML

from psetkit.web.rendering.maths.tokens import UnreadableFormula, tokenised

MOST_COMMANDS = 2000
"""Each may nest in the one before, and somewhere past 5,000 math-core overflows the stack."""
MOST_OPEN_BRACKETS = 12
"""Its time doubles with each bracket that is left open."""

_CONVERTER = LatexToMathML(allow_unreliable_rendering=True, fancy_error=False)
_SIZES_A_BRACKET = re.compile(r"\\(?:left|[bB]igg?[lrm]?)")


@dataclass
class _Braces:
    """What has been read so far within one pair of braces."""

    open_brackets: int = 0
    awaited_arguments: int = 0


def converted(tex: str, is_displayed: bool) -> str:
    """Strict LaTeX as MathML. Raises `UnreadableFormula` if math-core might crash or hang on it."""
    tokens = [token for token in tokenised(tex) if not token.isspace()]
    if sum(token.startswith("\\") for token in tokens) > MOST_COMMANDS or _has_too_many_open_brackets(tokens):
        raise UnreadableFormula
    return _CONVERTER.convert_with_local_state(tex, displaystyle=is_displayed)


def _has_too_many_open_brackets(tokens: list[str]) -> bool:
    """Whether more than MOST_OPEN_BRACKETS are ever open at once.

    A bracket is closed only from within the same braces, and not by a command's argument.
    """
    levels = [_Braces()]
    for before, token in zip(["", *tokens], tokens, strict=False):
        level = levels[-1]
        is_argument = level.awaited_arguments > 0
        level.awaited_arguments -= is_argument
        if token == "{":
            levels.append(_Braces())
        elif token == "}" and len(levels) > 1:
            levels.pop()
            levels[-1].open_brackets += level.open_brackets
        elif _opens(token) and not _SIZES_A_BRACKET.fullmatch(before):
            level.open_brackets += 1
            if is_argument and token == "[":
                level.open_brackets += 1  # After `\sqrt[3]` the argument is still to come, and may be a bracket.
            if sum(each.open_brackets for each in levels) > MOST_OPEN_BRACKETS:
                return True
        elif _closes(token) and not is_argument:
            level.open_brackets = max(0, level.open_brackets - 1)
        else:
            level.awaited_arguments += _arity(token)
    return False


def _opens(token: str) -> bool:
    sign = _sign(token)
    return unicodedata.category(sign) == "Ps" or sign in "⌜⌞⎰" or token in (r"\lvert", r"\lVert")


def _closes(token: str) -> bool:
    sign = _sign(token)
    return sign in ")]}⟩⌋⌉" or token in (r"\rvert", r"\rVert")


@lru_cache(maxsize=4096)
def _sign(token: str) -> str:
    """The character that math-core makes of a token, or a space. So its many names for brackets need no list."""
    with suppress(LatexError):
        return re.sub("<[^>]*>", "", _CONVERTER.convert_with_local_state(token, displaystyle=False))[:1] or " "
    return " "


@lru_cache(maxsize=4096)
def _arity(token: str) -> int:
    """How many arguments a command takes, found by trying it on math-core."""
    for arguments in range(3):
        with suppress(LatexError):
            _CONVERTER.convert_with_local_state(token + " x" * arguments, displaystyle=False)
            return arguments
    return 1  # It takes something other than a letter, as `\right` does.
