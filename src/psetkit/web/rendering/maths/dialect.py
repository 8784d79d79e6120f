"""Put what MathJax and KaTeX accept into the stricter LaTeX of math-core.

Without this it would refuse many formulas, and misread a few: it prints the `[6pt]` of `\\\\[6pt]`, and runs lines
together outside an environment.
"""

import re

from psetkit.web.rendering.maths.tokens import TokenReader, UnreadableFormula, as_tex

# In a notebook no equation is numbered unless it has a tag, so the plain environments serve for all.
_ENVIRONMENTS = {
    **dict.fromkeys(("align", "flalign", "split", "alignat", "alignedat"), "aligned"),
    **dict.fromkeys(("gather", "multline"), "gathered"),
    "eqnarray": "darray",
    "smallmatrix": "matrix",
}
_SYNONYMS = {
    **dict.fromkeys((r"\mbox", r"\hbox", r"\textnormal", r"\textup"), r"\text"),
    **dict.fromkeys((r"\mathds", r"\mathbbm"), r"\mathbb"),
    **dict.fromkeys((r"\pmb", r"\mathbfit"), r"\boldsymbol"),
    **dict.fromkeys((r"\dotsb", r"\dotsi", r"\dotsm"), r"\cdots"),
    **dict.fromkeys((r"\dotsc", r"\dotso"), r"\ldots"),
    r"\bold": r"\mathbf",
    r"\centerdot": r"\cdot",
    r"\thickapprox": r"\approx",
    r"\thicksim": r"\sim",
    r"\varpropto": r"\propto",
}
_ANGLES = {"<": r"\langle", ">": r"\rangle", r"\lt": r"\langle", r"\gt": r"\rangle"}
_LITERAL = {"_": r"\_", "&": r"\&", "%": r"\%", "#": r"\#", "^": r"\textasciicircum"}
_COMBINING_ACCENTS = {"\u0302": r"\hat", "\u0303": r"\tilde", "\u0304": r"\bar", "\u0305": r"\bar"}
_LINE_BREAKS = ("\\\\", r"\newline", r"\cr")
_TEXT = re.compile(r"\\(?:text(?:rm|bf|it|sf|tt|up|normal)?|emph|[mhf]box)")
_SIZED_DELIMITER = re.compile(r"\\[bB]igg?[lrm]?")
_ONLY_FOR_LOOKS = re.compile(
    r"\\(?:nonumber|notag|tiny|scriptsize|footnotesize|small|normalsize|[lL]arge|LARGE|[hH]uge|hfill?|strut)"
)
_LENGTH = re.compile(r"\s*[-+]?[\d.,]+\s*(?:pt|em|ex|mm|cm|in|px|mu|pc)\s*")
_LONGEST_LENGTH = 16
_TEXT_OR_COMMENT = re.compile(
    rf"{_TEXT.pattern}\s*\{{(?:[^{{}}]|\{{[^{{}}]*+\}})*+\}}|\\.|(?P<number>\d ?)?(?P<comment>%.*)"
)


def without_comments(tex: str) -> str:
    """The formula without its `%` comments. Within `\\text`, a `%` is no comment."""

    def kept(found: re.Match[str]) -> str:
        if found["number"]:
            raise UnreadableFormula  # "95% of it" is no comment, and the marker should see the rest.
        return "" if found["comment"] else found[0]

    return _TEXT_OR_COMMENT.sub(kept, tex)


def strict_tex(tokens: list[str]) -> str:
    """A formula's tokens as LaTeX that math-core reads as MathJax would."""
    return _group(TokenReader([*tokens, ""]), "")


def _group(reader: TokenReader, closer: str) -> str:
    """Translate up to the `closer`. Several rows become a table."""
    rows = [row for row in _rows(reader, closer) if row.strip()]
    return _table("gathered", rows) if len(rows) > 1 else "".join(rows)


def _table(name: str, rows: list[str], columns: str = "") -> str:
    return rf"\begin{{{name}}}{columns}" + r" \\ ".join(rows) + rf"\end{{{name}}}"


def _rows(reader: TokenReader, closer: str) -> list[str]:
    """Translate up to the `closer`, row by row."""
    rows: list[str] = []
    row = cell = tag = ""
    while (token := reader.take()) != closer:
        if token in _LINE_BREAKS:
            _skip_length(reader)
            rows.append(row + cell + tag)
            row = cell = tag = ""
        elif token == "&":
            row, cell = f"{row}{cell}&", ""
        elif token in (r"\over", r"\choose", r"\atop"):
            cell = f"{{{cell}}}{token} "  # Or the top would reach back only as far as a \color or \displaystyle.
        elif token == r"\tag":
            is_bare, label = reader.take_if("*"), reader.argument()
            tag = r"\qquad" + _text(r"\text", label if is_bare else ["(", *label, ")"])
        else:
            cell += _construct(token, reader)
    return [*rows, row + cell + tag]


def _skip_length(reader: TokenReader) -> None:
    """Pass over the `[6pt]` after a line break. Any other bracket there starts the next line."""
    if reader.take_if("["):
        ahead: list[str] = []
        while reader and len(ahead) < _LONGEST_LENGTH and "]" not in ahead:
            ahead.append(reader.take())
        if not (ahead[-1] == "]" and _LENGTH.fullmatch("".join(ahead[:-1]))):
            reader.put_back(["[", *ahead])


def _construct(token: str, reader: TokenReader) -> str:
    """Translate what starts with this token."""
    if not token:
        raise UnreadableFormula
    if _TEXT.fullmatch(token):
        return _text(_SYNONYMS.get(token, token), reader.argument())
    if _SIZED_DELIMITER.fullmatch(token):
        return token + _delimiter(reader)
    if _ONLY_FOR_LOOKS.fullmatch(token):
        return ""
    match token:
        case "{":
            return "{" + _group(reader, "}") + "}"
        case r"\left":
            return token + _delimiter(reader) + _group(reader, r"\right") + r"\right" + _delimiter(reader)
        case r"\begin":
            return _environment(reader)
        case r"\label" | r"\require" | r"\vspace":
            reader.argument()
            return ""
        case r"\ref" | r"\eqref":
            return _text(r"\text", ["(", *reader.argument(), ")"])
        case r"\substack":
            return "{" + _table("subarray", _rows(TokenReader([*reader.argument(), ""]), ""), "{c}") + "}"
        case r"\cancelto":
            result, cancelled = strict_tex(reader.argument()), strict_tex(reader.argument())
            return rf"{{\cancel{{{cancelled}}}^{{\,\to {result}}}}}"
        case r"\mathop":
            name = strict_tex(reader.argument())
            if reader.take_if(r"\limits") and reader.take_if("_"):
                return rf"\mathop{{\underset{{{strict_tex(reader.argument())}}}{{{name}}}}}"
            return rf"\mathop{{{name}}}"
        case r"\operatorname" | r"\hspace":
            return token + ("*" if reader.take_if("*") and token == r"\operatorname" else " ")
        case r"\not":
            while reader.take_if(r"\!"):
                pass
            return r"\not " + strict_tex(reader.argument())
    symbol = as_tex([_SYNONYMS.get(token, token)])
    accent = next((command for mark, command in _COMBINING_ACCENTS.items() if reader.take_if(mark)), None)
    return f"{{{accent}{{{symbol}}}}}" if accent else symbol


def _delimiter(reader: TokenReader) -> str:
    return " " + as_tex(_ANGLES.get(token, token) for token in reader.argument() if token)


def _environment(reader: TokenReader) -> str:
    """Translate an environment, from its name to its end."""
    typed = reader.argument()
    name, columns = as_tex(typed).removesuffix("*"), ""
    if name in ("aligned", "gathered", "alignedat", "array") and (option := reader.option()) is not None:
        reader.put_back([] if "".join(option) in ("t", "b", "c") else ["[", *option, "]"])
    if name in ("alignat", "alignedat"):
        reader.argument()
    elif name == "eqnarray":
        columns = "{rcl}"
    if name in ("equation", "displaymath"):
        tex = "{" + _group(reader, r"\end") + "}"
    else:
        tex = _table(_ENVIRONMENTS.get(name, name), _rows(reader, r"\end"), columns)
    if reader.argument() != typed:
        raise UnreadableFormula
    return tex


def _text(command: str, tokens: list[str]) -> str:
    """Translate words, in which formulas may stand between dollars, and signs such as `_` mean themselves."""
    if command == r"\fbox":
        return r"{\boxed" + _text(r"\text", tokens) + "}"
    reader, pieces, words = TokenReader(tokens), [], ""
    while reader:
        token = reader.take()
        if token in ("$", r"\("):
            formula = strict_tex(reader.up_to("$" if token == "$" else r"\)"))
            pieces += [f"{command}{{{words}}}", f"{{{formula}}}"]
            words = ""
        else:
            token = _LITERAL.get(token, token)
            words += f"{token}{{}}" if token in _LITERAL.values() else as_tex([token])  # Or the next space is lost.
    return "{" + "".join(pieces) + f"{command}{{{words}}}}}"
