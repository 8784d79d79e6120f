"""Cut the text of a label into words and numbers, whether it is typed in plain text, Unicode or LaTeX."""

import re
import unicodedata

FILLER = frozenset({"the", "a", "an", "of", "x", "times", "and", "s"})
"""Words that say nothing, unless a label has no other."""
COARSEST_ROUNDING = 0.05
"""How far rounding may move a number in a label, as a share of its size."""
_DATA = re.compile(r"(data|obs[a-z]*|samples?|counts?|[dknxyz])(_?(\d+|[ijn]|obs))?")
_GREEK = frozenset({"alpha", "beta", "gamma", "delta", "theta", "kappa", "lambda", "sigma", "omega"})
_SIGNS = {"mid": "|", "vert": "|", "times": " x ", "cdot": " x ", "propto": "=", "sim": "=", "ell": "l"}
_STYLES = (
    r"\\(math[a-z]+|text[a-z]*|operatorname|boldsymbol|left|right|[bB]ig+[lr]?|rm|bf|it|vec|hat|bar|tilde)(?![a-zA-Z])"
)
_NUMBER = r"\d*\.?\d+(?:e[-+]?\d{1,2}(?!\d))?"
_NOTATION = r"(?<![a-z])(?:pr|pi|[a-z])\([^()]*\)"
_ASIDE = re.compile(
    r"""\s\( | (?<=[a-z]{3})\( | \[      # a bracket, but not that of p(theta)
    | [:=∝~\n] | \s[-–—]\s | [,;](?![^(]*\))
    | \b(?:with|under|from|given|using|for|as|based|assuming|combining)\b
    | \s(?:after|(?:of|to)\s(?:the|an?))\s | \bw/""",
    re.VERBOSE,
)


def spelled_out(label: str) -> str:
    """A label in lower case, without markup or accents, and with Greek letters by name."""
    text = re.sub(r"</?[a-z]+>", " ", label)
    text = re.sub(_STYLES, "", text)
    text = re.sub(r"\\([a-zA-Z]+)", lambda found: _SIGNS.get(found[1], found[1]), text)
    text = re.sub(r"\\[,;:! ]", " ", text)
    text = re.sub(r"(?<=[a-z]{3})(?=[A-Z][a-z])", " ", text)
    text = unicodedata.normalize("NFKD", re.sub(r"[$\\{}]", "", text)).lower().replace("∣", "|")
    text = "".join(map(_by_name, text))
    text = re.sub(r"(?<![a-z])(pi|p)_?0\(", r"\1(", text)
    return re.sub(r"(?<![a-z])(pr|pi|[a-z])\s+\((?=[^()]*\|)", r"\1(", text)


def _by_name(character: str) -> str:
    name = unicodedata.name(character, "")
    if name.startswith("GREEK SMALL LETTER"):
        return name.split()[-1].lower().replace("lamda", "lambda")
    return "" if unicodedata.combining(character) else character


def main_part(text: str) -> str:
    """What comes before any aside: "posterior" in "posterior (flat prior)"."""
    return _ASIDE.split(text, maxsplit=1)[0]


def words_in(text: str) -> tuple[str, ...]:
    """A text's words and numbers. Notation such as p(theta|y) is one word, and so is "not scaled"."""
    text = re.sub(r"\b(?:no|not|non|without)[-_ ]+(?=[a-z])", "non", text)
    text = re.sub(r"(?<![\w)])[-−](?=\.?\d)", " minus ", text)
    found = [word.replace(" ", "") for word in re.findall(rf"{_NOTATION}|{_NUMBER}|[^\W\d_]+", text)]
    # A single letter can be a name, as in "model A".
    telling = [word for word in found[:-1] if word not in FILLER] + found[-1:]
    return tuple(telling)


def numbers_in_label(text: str) -> tuple[str, ...]:
    """The values that a label gives, without the subscripts and powers in their names."""
    return tuple(re.findall(_NUMBER, re.sub(r"(?<=[a-z])(?<!\de)[_^]*\d(?![\d.])(?:[_^]+\d)?", "", text)))


def is_number(word: str) -> bool:
    return re.fullmatch(_NUMBER, word) is not None


def same_number(written: str, exact: str) -> bool:
    """Whether one number is the other, rounded."""
    if not (is_number(written) and is_number(exact)):
        return False
    half_a_unit = 0.5 * 10.0 ** -len(written.partition(".")[2]) if "e" not in written else float("inf")
    return abs(float(written) - float(exact)) <= min(half_a_unit * 1.001, COARSEST_ROUNDING * float(exact))


def in_words(word: str) -> str:
    """The word for a piece of Bayesian notation, such as "posterior" for p(theta|y). Any other word is unchanged."""
    found = re.fullmatch(r"(pr|pi|[pfgl])\((.*)\)", word)
    if not found:
        return word
    left, _, right = found[2].partition("|")
    data_first = bool(_DATA.fullmatch(left.split(",")[0]))
    data_given = any(_DATA.match(each) and _DATA.fullmatch(each.split("=")[0]) for each in right.split(","))
    if found[1] == "l" or (data_first and right and not data_given):
        return "likelihood"
    if data_first or is_number(left):
        return word
    # What is given may be the data under any name, but Greek letters and numbers are a prior's own parameters.
    if data_given or (re.fullmatch("[a-z]{4,}", right) and right not in _GREEK):
        return "posterior"
    return "prior" if right in ("", "i") and found[1] != "f" else word
