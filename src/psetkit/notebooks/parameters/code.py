"""Put literals in place of `given.name` in code, so that it runs without the declaration and does the same."""

import re
from collections.abc import Callable
from contextlib import suppress

from psetkit.errors import did_you_mean
from psetkit.notebooks.parameters.declarations import Given
from psetkit.notebooks.parameters.declaring import Parameters
from psetkit.notebooks.parameters.prose import PLACEHOLDER, as_operand, fill_prose, placeholder_names
from psetkit.notebooks.parameters.values import ParameterError, ParameterValue, in_f_string, is_negative

# Not Python's tokenizer, which stops at IPython's own lines, and reads an f-string in one way before 3.12 and in
# another since.
COMMENT_OR_STRING = re.compile(
    r"""(?P<comment>\#[^\n]*)|(?P<prefix>(?<!\w)[rRbBuUfF]{1,2})?"""
    r"""(?:(?P<long>\"{3}|'{3})(?P<lines>(?:\\.|[^\\])*?)(?P=long)|(?P<quote>["'])(?P<line>(?:\\.|[^\\\n])*?)(?P=quote))""",
    re.DOTALL,
)
_FIELD = re.compile(r"\{\{|\}\}|\{(?P<field>(?:[^{}]|\{[^{}]*\})*)\}")
_RAISED = re.compile(r" *(\^|\*\*)")


def reference_to(given: Given) -> re.Pattern[str]:
    """A pattern for `given.name` in code."""
    return re.compile(rf"(?<![\w.]){given.variable}\.(?P<name>[^\W\d]\w*)")


def names_used(source: str, given: Given) -> set[str]:
    """The parameters that code uses, in its comments and docstrings too."""
    prose = [found["comment"] or found["lines"] or "" for found in COMMENT_OR_STRING.finditer(source)]
    return set(reference_to(given).findall(source)) | placeholder_names("\n".join(prose))


def fill_code(source: str, given: Given) -> str:
    """The code with the parameters' values in it, in its comments and strings too."""
    return _between_and_within(
        source, COMMENT_OR_STRING, lambda code: _fill_bare(code, given), lambda found: _fill_quoted(found, given)
    )


def _between_and_within(
    text: str, pattern: re.Pattern[str], between: Callable[[str], str], within: Callable[[re.Match[str]], str]
) -> str:
    """The text with `within` applied to each match of the pattern, and `between` to all the rest."""
    pieces, position = [], 0
    for found in pattern.finditer(text):
        pieces += [between(text[position : found.start()]), within(found)]
        position = found.end()
    return "".join([*pieces, between(text[position:])])


def _fill_bare(code: str, given: Given, *, quote: str = "") -> str:
    """Fill code that has no comments or strings. It may itself stand in a `quote`, as a check's expression does."""
    for found in PLACEHOLDER.finditer(code):
        if (name := found["expression"]) in given.values:
            use = f'f"...{{{given.variable}.{name}}}..."' if quote else f"{given.variable}.{name}"
            raise ParameterError(f"{found[0]} is for text and comments. In code, write {use}")

    def fill(found: re.Match[str]) -> str:
        before = code[: found.start()]
        if re.match(r"\s*[-+*/]?=(?!=)", code[found.end() :]) and not quote:
            raise ParameterError(f"set {found[0]} in the cell that declares the parameters")
        # What stands before the start of this piece is not known.
        text = as_operand(_value(found["name"], given), f"?{before}", code[found.end() :])
        return text.replace("'", '"') if quote == "'" else text

    return reference_to(given).sub(fill, code)


def _fill_quoted(found: re.Match[str], given: Given) -> str:
    """Fill one comment or string."""
    if found["comment"]:
        return fill_prose(found[0], given)
    prefix, quote = found["prefix"] or "", found["long"] or found["quote"]
    body = found["lines"] if found["long"] else found["line"]
    if "f" not in prefix.lower():
        body = _fill_bare(fill_prose(body, given) if found["long"] else body, given, quote=quote)
    elif reference_to(given).search(body):
        body = _FIELD.sub(lambda field: _fill_field(field, given, quote), body)
        if not any(field["field"] for field in _FIELD.finditer(body)):
            # No field is left, so it becomes a plain string, whose braces are not doubled.
            prefix = re.sub("[fF]", "", prefix)
            body = _FIELD.sub(lambda braces: braces[0][0], body)
    return f"{prefix}{quote}{body}{quote}"


def _fill_field(found: re.Match[str], given: Given, quote: str) -> str:
    """Fill one field of an f-string.

    A field that is just a parameter becomes text, so that a formula reads as if it were typed.
    """
    if not found["field"]:
        return found[0]
    expression, _, spec = found["field"].partition(":")
    is_raised = bool(_RAISED.match(found.string, found.end()))
    if (alone := reference_to(given).fullmatch(expression.strip())) and "{" not in spec:
        value = _value(alone["name"], given)
        try:
            text = in_f_string(value, spec)
        except (TypeError, ValueError):
            raise ParameterError(f"in {found[0]}, `{spec}` is not a format for {value!r}") from None
        if not re.search(r"[\\{}'\"\n]", text):
            return f"({text})" if is_raised and is_negative(value) and spec else text
    filled = _fill_bare(found["field"], given, quote=quote)
    field = f"{{ {filled}}}" if filled.startswith("{") else f"{{{filled}}}"
    return f"({field})" if is_raised and filled != found["field"] and _may_be_negative(filled) else field


def _may_be_negative(field: str) -> bool:
    """Whether a field that has been filled in is negative, or uses names whose values are not known here."""
    with suppress(Exception):
        return is_negative(eval(field.partition(":")[0].strip(), {"__builtins__": {}}))
    return True


def _value(name: str, given: Given) -> ParameterValue:
    if name in vars(Parameters):
        raise ParameterError(f"{given.variable}.{name} belongs in the cell that declares the parameters")
    if name not in given.values:
        raise ParameterError(f"no parameter is called `{name}`.{did_you_mean(name, given.values)}")
    return given.values[name]
