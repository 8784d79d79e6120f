"""Code and printed text as HTML."""

import re
from functools import lru_cache
from html import escape

from pygments.lexers.python import PythonLexer  # type: ignore[import-untyped]
from pygments.token import Token  # type: ignore[import-untyped]

LONGEST_COLOURED = 8000
"""Characters. Longer code is shown plain, since some of the lexer's patterns take quadratic time."""
LONGEST_TEXT = 200_000

_LEXER = PythonLexer(stripnl=False, ensurenl=False)
_CLASSES = {Token.Keyword: "keyword", Token.String: "string", Token.Comment: "comment", Token.Number: "number"}
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;]{0,40}[A-Za-z]")


def code_html(source: str) -> str:
    """Python, with its syntax coloured."""
    return f"<pre>{_coloured(source)}</pre>" if len(source) <= LONGEST_COLOURED else plain_html(source)


def plain_html(text: str) -> str:
    """Text as it was printed, without a terminal's colours, and cut short if it is very long."""
    html = f"<pre>{escape(_TERMINAL_CODE.sub('', text[:LONGEST_TEXT]))}</pre>"
    if len(text) > LONGEST_TEXT:
        html += f'<p class="absent">{len(text) - LONGEST_TEXT:,} more characters are left out.</p>'
    return html


@lru_cache(maxsize=2048)
def _coloured(source: str) -> str:
    pieces = []
    for token, text in _LEXER.get_tokens(source):
        name = next((name for kind, name in _CLASSES.items() if token in kind), None)
        pieces.append(f'<span class="{name}">{escape(text)}</span>' if name else escape(text))
    return "".join(pieces)
