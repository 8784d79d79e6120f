"""Read a formula as a student types it. This file is copied into each release, so it knows no answers."""

import numbers
import re
import unicodedata
from collections.abc import Collection
from typing import Any

from .reading import Unreadable

LONGEST_FORMULA, DEEPEST_FORMULA = 1000, 40
FUNCTION_SPELLINGS = {name: name for name in ("exp", "log", "sqrt", "sin", "cos", "abs", "max", "min")}
FUNCTION_SPELLINGS |= {"ceil": "ceil", "floor": "floor", "factorial": "factorial", "gamma": "Gamma"}
FUNCTION_SPELLINGS |= {"ln": "log", "ceiling": "ceil", "maximum": "max", "minimum": "min"}
_SIGNS = dict(zip("−–×·⋅∙∗÷[]{}⌉⌋", "--*****/()()))", strict=True))
_SIGNS |= {"√": " sqrt ", "⌈": " ceil(", "⌊": " floor(", "\u0304": "bar", "\u0302": "hat"}
# Outside a raw string, Python has already turned the start of \alpha, \beta or \frac into a control code.
_SIGNS |= {"\a": r"\a", "\b": r"\b", "\f": r"\f"}
_TOKEN = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|\\?[A-Za-z]\w*|\*\*|//|\S"


def formula_tree(value: Any, symbols: list[str]) -> Any:
    """A number, a name, or [operation, operand, ...]. Only a decimal that was typed becomes a float."""
    return _tree_of(_parse_formula(value, symbols))


def describe_formula(value: Any, symbols: list[str]) -> str:
    formula = _parse_formula(value, symbols)
    _tree_of(formula)
    return "is read as " + re.sub(r"(?<![^ (])(\w+)\*\*\(-([0-9]+)\)", r"1/\1**\2", str(formula))


def explicit_text(tree: Any) -> str:
    """A tree as text with every product and bracket written out."""
    if not isinstance(tree, list):
        return str(tree)
    if tree[0] not in (signs := {"add": " + ", "mul": "*", "div": "/", "pow": "^"}):
        return f"{FUNCTION_SPELLINGS[tree[0]]}({', '.join(map(explicit_text, tree[1:]))})"
    texts = map(explicit_text, tree[1:])
    return signs[tree[0]].join(text if re.fullmatch(r"[\w.]+", text) else f"({text})" for text in texts)


def symbols_in(value: Any, named: Collection[str]) -> list[str]:
    """Every word of a formula that is neither a function nor a constant. A constant that is `named` is a symbol."""
    symbols = []
    tokens = re.findall(_TOKEN, _formula_text(value), re.ASCII)
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        word = token.lstrip("\\")
        called = word.lower() in FUNCTION_SPELLINGS and (following == "(" or word.lower() != "gamma")
        if word.isidentifier() and (word in named or not (called or word in ("pi", "e"))):
            symbols.append(word)
    return list(dict.fromkeys(symbols))


def _formula_text(value: Any) -> str:
    """The right-hand side, in ASCII and with round brackets."""
    if type(value).__module__.startswith("sympy"):
        from sympy import E, Symbol

        value = re.sub(r"\bgamma\(", "Gamma(", str(value.xreplace({E: Symbol("exp(1)")})))
    if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
        raise Unreadable("should be a formula in quotes")
    if len(text := str(value)) > LONGEST_FORMULA:
        raise Unreadable("is too long", f"is longer than {LONGEST_FORMULA} characters")
    text = re.sub("[⁻⁺]?[⁰¹²³⁴-⁹ⁿ]+", r"^(\g<0>)", text.replace("½", "(1/2)"))
    text = re.sub(r"_\{\s*(\w+)\s*\}", r"_\1", unicodedata.normalize("NFKD", text))
    text = re.sub("[α-ω]", lambda letter: unicodedata.name(letter[0]).split()[-1].lower(), text)
    text = re.sub("[Α-ΡΣ-Ω]", lambda letter: unicodedata.name(letter[0]).split()[-1].title(), text)
    text = re.sub("\t(?=au|heta|imes)", r"\\t", text.replace("amda", "ambda")).translate(str.maketrans(_SIGNS))
    text = re.sub(r"\\left\b|\\right\b|\right\b|(np|numpy|math|sp|sympy)\.(?=[A-Za-z])", " ", text)
    text = re.sub(r"^\\?[A-Za-z][\w\\ ]*(\([^=]*\))?\s*[=∝]", "", text.strip().strip("$ "))
    text = re.sub(r"\\cdot|\\times", "*", re.sub(r"\bln(?=[0-9])", "ln ", text))
    return re.sub(r"\|([^|]*[^|\s(*/^+-])\s*\|", r" abs(\1)", text).replace("^", "**")


def _names_within(word: str, symbols: list[str]) -> list[str]:
    """The symbols, constants and functions that a word stands for, such as N and ybar for `Nybar`."""
    exact = FUNCTION_SPELLINGS | {name.title(): meant for name, meant in FUNCTION_SPELLINGS.items()}
    exact |= {"pi": "pi", "e": "e"} | ({} if "e" in symbols else {"E": "e"}) | {name: name for name in symbols}
    if (letters := word.lstrip("\\")) in exact:
        return [exact[letters]]
    known = {}
    for name in symbols:
        joined = {"lam": "lambda", "lamda": "lambda", "ell": "l"}.get(name, name.replace("_", ""))
        known[joined] = known[re.sub(r"(?<=[A-Za-z])([0-9]+|bar|hat|star)$", r"_\1", joined)] = name
    known |= exact
    readings: list[list[list[str]]] = [[[]]]
    for end in range(1, len(letters) + 1):
        # Euler's e counts only at the end, as in Ne^x, or `beta` could be b*e*t*a.
        parts = [part for part in known if part in symbols or known[part] != "e" or end == len(letters)]
        ending = [part for part in parts if letters.endswith(part, 0, end)]
        readings.append([[*start, known[part]] for part in ending for start in readings[end - len(part)]][:2])
    if len(readings[-1]) == 1:
        return readings[-1][0]
    if readings[-1]:
        raise Unreadable(
            "has a word that can be read in two ways: put * between symbols",
            f"has `{letters}`, which can be read in two ways: put * between symbols",
        )
    if word != letters:
        raise Unreadable(
            "uses a LaTeX command: type plain text, such as (a + b)/sqrt(c)",
            f"uses the LaTeX command `{word}`: type plain text, such as (a + b)/sqrt(c)",
        )
    raise Unreadable(
        "uses a name that is not one of its symbols",
        f"uses `{word}`, which is not one of its symbols: {', '.join(symbols)}",
    )


def _formula_tokens(text: str, symbols: list[str]) -> list[str]:
    """Known names, numbers and signs, with every product and every function's brackets written out."""
    functions, tokens = set(FUNCTION_SPELLINGS.values()) - set(symbols), []
    for token in re.findall(_TOKEN, text, re.ASCII):
        if re.match(r"\\?[A-Za-z]", token):
            tokens += _names_within(token, symbols)
        elif re.match(r"\.?[0-9]|[-+*/(),!]$|\*\*", token):
            tokens.append(token)
        else:
            raise Unreadable(
                "contains a sign that cannot be part of a formula",
                f"contains `{token}`, which cannot be part of a formula",
            )
    if not tokens:
        raise Unreadable("is empty")
    if unclosed := tokens.count("(") - tokens.count(")"):
        raise Unreadable("has an unclosed bracket" if unclosed > 0 else "closes a bracket that it never opened")
    operators, place = {"+", "-", "*", "/", "**", ",", ""}, 0
    while place < len(tokens):
        token, second, third = [*tokens, "", ""][place : place + 3]
        if token in functions:
            # `ln 2` is clear, but `ln 2x` and `ln x^2` are not.
            if second != "(" and (second in operators | functions or third not in operators - {"**"} | {")"}):
                raise Unreadable(
                    "needs brackets around what a function applies to",
                    f"needs brackets around what `{token}` applies to: {token}(...)",
                )
            if second != "(":
                tokens[place + 1 : place + 2] = ["(", second, ")"]
        elif token not in operators | {"("} and second not in operators | {")", "!"}:
            if re.match(r"[0-9.]", token) and re.match(r"[0-9.]", second):
                raise Unreadable(
                    "has nothing between two numbers", f"has nothing between the numbers {token} and {second}"
                )
            tokens.insert(place + 1, "*")
        place += 1
    return tokens


def _parse_formula(value: Any, symbols: list[str]) -> Any:
    import sympy
    from sympy.parsing.sympy_parser import factorial_notation, parse_expr

    # SymPy gets only placeholders, so that it computes nothing huge and leaves each decimal as typed.
    names: dict[str, Any] = {"factorial": sympy.Function("factorial")}
    integers, tokens = {}, _formula_tokens(_formula_text(value), symbols)
    for place, token in enumerate(tokens):
        if token[0] in "+-*/(),!":
            continue
        tokens[place] = name = f"_{place}"
        if token in FUNCTION_SPELLINGS.values() and token not in symbols:
            names[name] = (lambda operand: sympy.sqrt(operand)) if token == "sqrt" else sympy.Function(token)
        elif token.isidentifier():
            names[name] = sympy.Symbol(token)
        elif float(token) > 1e100:
            raise Unreadable("holds a number that is too large")
        elif float(token).is_integer():
            names[name] = sympy.Symbol(name)
            integers[names[name]] = sympy.Integer(int(token if token.isdigit() else float(token)))
        else:
            names[name] = sympy.Symbol(repr(float(token)))
    try:
        formula = parse_expr("".join(tokens), names, (factorial_notation,), {"__builtins__": {}})
        return _with_integers(formula, integers)
    except Unreadable:
        raise
    except Exception:
        raise Unreadable("is not a complete formula: look for a stray or missing sign or bracket") from None


def _with_integers(formula: Any, integers: dict[Any, Any]) -> Any:
    """Put the integers back from the inside out, stopping before 9^9^9 is worked out."""
    if not formula.args:
        return integers.get(formula, formula)
    operands = [_with_integers(operand, integers) for operand in formula.args]
    if formula.is_Pow and operands[1].is_number and abs(complex(operands[1])) > 1000:
        raise Unreadable("holds a power that is too large")
    formula = formula.func(*operands)
    if any(atom.is_Rational and max(abs(atom.p), atom.q) > 10**300 for atom in formula.atoms()):
        raise Unreadable("holds a number that is too large")
    if not all(atom.is_Rational or atom.is_Symbol for atom in formula.atoms()):
        raise Unreadable("divides by zero, or is not a real number")
    return formula


def _tree_of(formula: Any, depth: int = 0) -> Any:
    if depth >= DEEPEST_FORMULA:
        raise Unreadable("is nested too deeply")
    if formula.is_Symbol:
        return formula.name if formula.name.isidentifier() else float(formula.name)
    if formula.is_Rational:
        return int(formula.p) if formula.q == 1 else ["div", int(formula.p), int(formula.q)]
    operation = type(formula).__name__.lower()
    if not formula.args:
        raise Unreadable("has empty brackets")
    if operation == "tuple" or (len(formula.args) > 1) != (operation in ("add", "mul", "pow", "max", "min")):
        raise Unreadable("has a stray or missing comma: only max and min take several values")
    return [operation, *(_tree_of(operand, depth + 1) for operand in formula.args)]
