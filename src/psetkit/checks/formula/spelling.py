"""Turn plain text, Unicode or LaTeX into a formula's tokens. This file is copied into each release."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby

from ..reading import Unreadable

_TRIGONOMETRIC = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_SPELLINGS = [
    *_TRIGONOMETRIC,
    *(f"arc{name} a{name} ar{name}" for name in _TRIGONOMETRIC),
    *("sec", "csc cosec", "cot", "sech", "csch", "coth", "arctan2 atan2", "hypot"),
    *("exp", "expm1", "log ln", "log1p", "sqrt", "cbrt", "pow power", "div Rational", "logit", "expit sigmoid"),
    *("abs fabs", "sign sgn", "Heaviside heaviside", "ifpositive"),
    *("ceil ceiling", "floor", "max maximum", "min minimum"),
    *("factorial fact", "binomial binom comb choose nCr C", "Gamma gamma tgamma", "Beta beta B"),
    *("loggamma gammaln lgamma", "digamma", "polygamma", "lowergamma", "uppergamma", "zeta riemannzeta"),
    *("erf", "erfc", "erfi", "erfinv", "Phi normcdf pnorm", "probit normppf qnorm", "Ei", "LambertW lambertw"),
    *("besselj jv", "bessely yv", "besseli iv", "besselk kv"),
]
FUNCTIONS = {spelling: names.split()[0] for names in _SPELLINGS for spelling in names.split()}
"""Each spelling of a function, and the name that it has in a tree."""
ALSO_LETTERS = {"Gamma", "gamma", "Beta", "beta", "B", "C", "Phi", "zeta"}
"""These are functions only before a bracket."""
_JOINABLE = {*_TRIGONOMETRIC, "exp", "log", "ln", "sqrt", "abs", "max", "min", "ceil", "floor", "Gamma", "gamma"}
"""The functions that may be run together with symbols, as in `mgsin`."""
STRUCTURES = {r"\frac", r"\binom", r"\root", r"\logbase", r"\over", r"\choose"}
"""The LaTeX commands that the parser reads itself."""
_SYNONYMS = {"lam": "lambda", "lamda": "lambda", "ell": "l"}
TOKEN = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|\\?[A-Za-z]\w*|\*\*|//|!!|\S"

_SIGNS = dict(zip("−–×·⋅∙∗÷⁄∕∣∝⌉⌋", "--*****///|=))", strict=True))
_SIGNS |= {"√": " sqrt ", "∛": " cbrt ", "⌈": " ceil(", "⌊": " floor(", "ħ": "hbar", "…": "...", "$": " "}
_SIGNS |= {"\u0304": "bar", "\u0305": "bar", "\u0302": "hat", "\u0303": "tilde", "\u200b": ""}
_END = r"(?![A-Za-z])"
_REWRITES = [
    # LaTeX that only sets the look.
    (r"\\(begin|end)\{(align|aligned|equation|gather)\*?\}|\\(left|right)\.|`", " "),
    (r"\\\\|\\[()\[\],;:! ]|[~&]", " "),
    (r"\\left\s*(\||\\[lr]?vert)|\\lvert", " abs("),
    (r"\\right\s*(\||\\[lr]?vert)|\\rvert", ")"),
    (rf"\\(left|right|[bB]igg?[lr]?|displaystyle|textstyle|q?quad|rm|boxed){_END}", " "),
    (r"\\(?:math(?:rm|it|bf|bb|cal)|text(?:rm|it)?|operatorname)\s*\{([\w\s]*)\}", r" \1 "),
    (r"\\([{}])", r"\1"),
    (r"\\var(?=epsilon|phi|theta|rho)", r"\\"),
    (r"\\[dtc](frac|binom)", r"\\\1"),
    # LaTeX for signs.
    (r"\\cdot(?!s)|\\times", "*"),
    (rf"\\(ast|star){_END}", "*"),
    (rf"\\div{_END}", "/"),
    (r"\\propto|:=", "="),
    (rf"\\(vert|mid){_END}", "|"),
    (r"\\l(ceil|floor)", r" \1("),
    (r"\\r(ceil|floor)", ")"),
    (r"\\sqrt\s*\[([^\]]*)\]", r"\\root{\1}"),
    (r"\\(frac|binom)(?:\s+|(?=[0-9]))(\w)", r"\\\1{\2}"),
    (r"(\\(?:frac|binom)\{\w\})\s*([0-9])", r"\1{\2}"),
    # Libraries.
    (r"\b(np|numpy|math|sp|sympy)\.[eE]\b", "exp(1)"),
    (r"(np|numpy|math|sp|sym|sympy|scipy|special|stats)\.(?=[A-Za-z])", " "),
    (r"norm\.(?=cdf|ppf)", "norm"),
    (r"(max|min)\(\[([^\[\]]*)\]\)", r"\1(\2)"),
    (r"\(([^()]+) choose ([^()]+)\)", r" binomial(\1, \2)"),
    # A number that touches a function: a base, or what it applies to.
    (r"\\?[Ll]og\s*_|\\?[Ll]og(?=(2|10)\s*[(\[{|])", r" \\logbase "),
    (r"(ln|sqrt|\\pi|\\log(?!1p))(?=[0-9])|(sin|cos|tan|log(?!1p|(?:2|10)\s*[A-Za-z]))(?=[0-9]+(?![0-9(]))", r"\1\2 "),
    # Accents and subscripts become part of a name.
    (r"\\overline", r"\\bar"),
    (r"\\wide(?=hat|tilde)", r"\\"),
    (r"\\(bar|hat|tilde)\s*\{\s*\\?([A-Za-z]+)(\w*)\s*\}", r" \2\1\3"),
    (r"\\(bar|hat|tilde)\s*(?:\\([A-Za-z]+)|([A-Za-z]))", r" \2\3\1"),
    (r"[_^](\*|\{\s*\*\s*\})", "_star"),
    (r"(\^(?:[0-9]|\{[^{}]*\}))(_(?:\w|\{[^{}]*\}))", r"\2\1"),
    (r"_\s*(?:\{\s*\\?(\w+)\s*\}|\\([A-Za-z]+)|\s(\w+))", r"_\1\2\3 "),
    (r"lambda_(?!\w)", "lambda"),
    (r"[\[{]", "("),
    (r"[\]}]", ")"),
]


def plain_text(text: str, symbols: Sequence[str]) -> str:
    """The right-hand side of a formula, in ASCII and with round brackets."""
    # Outside a raw string, Python has already turned the start of \alpha, \beta or \frac into a control code.
    damaged = "[\a\b\f\v]|\r(?=[a-z])|\t(?=au|heta|imes|an|ext|frac|binom|ilde)"
    if any("nu" in name for name in symbols):
        damaged += f"|\n(?=u{_END})"
    text = re.sub(damaged, lambda code: "\\" + "abtnvfr"[ord(code[0]) - ord("\a")], text)
    if len(re.findall(r"⌊|\\lfloor", text)) != len(re.findall(r"⌋|\\rfloor", text)):
        raise Unreadable("has an unclosed bracket")
    text = re.sub(r"\\\\(?=[A-Za-z]{2})", r"\\", _without_unicode(text))
    text = re.sub(r"(?m)\s#\s.*$", "", text)
    text = re.sub(r"([A-Za-z]+)\[(\w+)\]", lambda found: _indexed(found, symbols), text)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    for name in symbols:
        if change := re.fullmatch(r"([Dd]elta)_?(\w+)", name):
            text = re.sub(rf"\\?{change[1]}\s+\\?{change[2]}", f" {name}", text)
    # A long run of spaces would take the patterns there seconds.
    text = _right_hand_side(" ".join(text.split()))
    return text.strip().removesuffix(";").removesuffix(",").removesuffix(".")


def _indexed(found: re.Match[str], symbols: Sequence[str]) -> str:
    """Read x[1] as x_1 where that is a symbol. Other square brackets only group."""
    return f" {found[1]}_{found[2]} " if f"{found[1]}_{found[2]}" in symbols and found[2].isdigit() else found[0]


def _without_unicode(text: str) -> str:
    """Write superscripts, subscripts, fractions, Greek letters and signs in ASCII."""
    forms = {"<super>": "^({})", "<sub>": "_{} ", "<fraction>": r"\frac{{{}}}"}
    pieces = []
    for kind, letters in groupby(text, lambda letter: unicodedata.decomposition(letter).partition(" ")[0]):
        piece = forms.get(kind, "{}").format(unicodedata.normalize("NFKD", "".join(letters)))
        pieces.append(piece.replace("⁄", "}{") if kind == "<fraction>" else piece)
    text = re.sub("[α-ω]", lambda letter: unicodedata.name(letter[0]).split()[-1].lower(), "".join(pieces))
    text = re.sub("[Α-ΡΣ-Ω]", lambda letter: unicodedata.name(letter[0]).split()[-1].title(), text)
    return text.replace("amda", "ambda").translate(str.maketrans(_SIGNS))


def _right_hand_side(text: str) -> str:
    """What follows the last equals sign, if what comes before the first only names the answer."""
    name = r"(?!\\frac)\\?[A-Za-z][\w\\ ']*(\^2|\^\(2\))?\s*(\(([^()]|\([^()]*\))*\))?"
    change = r"(d|∂|\\partial)[\w\\ ]+"
    derivative = rf"{change}/{change}|\\frac\({change}\)\({change}\)"
    start = re.match(rf"\s*({name}|{derivative})?\s*=", text)
    *steps, last = text[start.end() :].split("=") if start else [text]
    # A comma or an inequality before a later equals sign starts a remark, which is not the answer.
    has_remark = any(re.search(r"[,;<>!]\s*[\w\\ ]*$|\b(where|with|for|if)\b", step) for step in steps)
    return text if has_remark else last


def formula_tokens(text: str, symbols: Sequence[str]) -> list[str]:
    """Plain text as known names, numbers and signs."""
    tokens = []
    for token in re.findall(TOKEN, text, re.ASCII):
        if token in STRUCTURES or re.fullmatch(r"\.?[0-9].*|[-+*/^(),!|]|\*\*", token):
            tokens.append(token)
        elif re.match(r"\\?[A-Za-z]", token):
            tokens += _names_within(token, symbols)
        else:
            raise Unreadable(
                "contains a sign that cannot be part of a formula",
                f"contains `{token}`, which cannot be part of a formula",
            )
    if unclosed := tokens.count("(") - tokens.count(")"):
        raise Unreadable("has an unclosed bracket" if unclosed > 0 else "closes a bracket that it never opened")
    return tokens


def unknown_name(word: str, symbols: Sequence[str]) -> Unreadable:
    """The error for a word that is not a symbol. Only its detail quotes the word."""
    return Unreadable(
        "uses a name that is not one of its symbols",
        f"uses `{word}`, which is not one of its symbols: {', '.join(symbols)}",
    )


def _names_within(word: str, symbols: Sequence[str]) -> list[str]:
    """The symbols, constants and functions that a word stands for, such as m, g and sin for `mgsin`."""
    letters = word.lstrip("\\")
    if letters in (*symbols, "pi", "e", "E"):
        return [letters]
    readings = _splittings(letters, symbols)
    if word != letters:
        # A command is one name: \mu is never m times u.
        command = re.split("[_0-9]", letters)[0]
        readings = [names for names in readings if len(names) == 1 or names[0].startswith(command)]
    # With the symbols i and v, or E and i, a word is more likely their product than a rare function.
    if letters in FUNCTIONS and not (readings and len(letters) == 2 and letters != "ln"):
        return [letters]
    if len(readings) == 1:
        return readings[0]
    if readings:
        raise Unreadable(
            "has a word that can be read in two ways: put * between symbols",
            f"has `{letters}`, which can be read in two ways: put * between symbols",
        )
    if letters.lower() in (*FUNCTIONS, "pi") and len(letters) > 1:
        return [letters.lower()]
    raise unknown_name(word, symbols)


def _splittings(letters: str, symbols: Sequence[str]) -> list[list[str]]:
    """Up to two ways to split a word into names. A symbol may gain or lose an underscore within it."""
    exact = {name: name for name in (*_JOINABLE, "pi", *symbols)}
    joined = {_SYNONYMS.get(name, name.replace("_", "")): name for name in symbols}
    joined |= {short: name for short, name in _SYNONYMS.items() if name in symbols}
    longest = 2 * max(map(len, exact))
    readings: list[list[list[str]]] = [[[]]]
    for end in range(1, len(letters) + 1):
        found = []
        for start in range(max(0, end - longest), end):
            part = letters[start:end]
            name = exact.get(part) or (part == part.strip("_") and joined.get(part.replace("_", "")))
            # Euler's e counts only at the end, as in Ne^x, or `beta` could be b*e*t*a.
            if not name and part == "e" and end == len(letters):
                name = "e"
            found += [[*before, name] for before in readings[start] if name]
        readings.append(found[:2])
    return readings[-1]
