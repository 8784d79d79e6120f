"""Reduce prose and code to sets of short phrases, which ignore what does not change the meaning."""

import re
import unicodedata
from collections.abc import Iterable, Set
from dataclasses import dataclass
from itertools import pairwise

LONGEST_PASSAGE = 20_000
"""How many characters of a passage are read."""
OWN_NAME = "?"
"""Stands for any name that the student chose."""

FILLED_NUMBER = re.compile(r"[-−]?\d+(?:(?:[.,_/]|\{,\})\d+)*")
"""A number as a parameter is filled in. One text reads the same on every form but for these."""
PICTURE = re.compile(r"!\[[^\[\]]*+\]\([^()]*+\)|<img\b[^<>]*+>")
_LAYOUT = re.compile(
    r"\\(?:begin|end)\{[a-zA-Z*]++\}|\\[,;:! \\()\[\]]"
    r"|\\(?:left|right|[bB]igg?[lr]?|q?quad|displaystyle|text(?:bf|it|rm)?|math(?:rm|bf|it|cal|bb)|operatorname)\b"
)
_WORD = re.compile(r"\d*\.\d+|\d+|[^\W\d_]+|[=<>+/^%|∝≈≤≥]|-(?![^\W\d_]{3}| )|(?<=\S )-")
_SIGNS = {"propto": "∝", "approx": "≈", "le": "≤", "leq": "≤", "ge": "≥", "geq": "≥", "mid": "|"}
_SYNONYMS = (
    _SIGNS
    | {"dfrac": "frac", "tfrac": "frac", "lambda": "λ"}
    | {unicodedata.name(letter).split()[-1].lower(): letter for letter in "αβγδεζηθικμνξπρστφχψω"}
)

STRING_OR_COMMENT = re.compile(r"""#(.*)|"{3}([\s\S]*?)"{3}|'{3}([\s\S]*?)'{3}|"([^"\n]*+)"|'([^'\n]*+)'""")
_NAME = re.compile(r"[^\W\d]\w*")
_STRING_OR_VARIABLE = re.compile(STRING_OR_COMMENT.pattern + r"|(?<![\w.])[^\W\d]\w*")
_TOKEN = re.compile(r"\.[^\W\d]\w*|\d*\.\d+|\w+|\*\*|[=!<>]=|[^\s\w;]")
_BINDING = re.compile(
    r"(?:^|;)([\w \t,()]{1,200}+)=(?!=)|\bfor\b([\w \t,()]{1,200}?)\bin\b"
    r"|\b(?:def|class|lambda)\b([^:]{0,400}+)|\bas +(\w+)",
    re.MULTILINE,
)
_PLAIN_TARGETS = re.compile(r"[\w \t,]*+|[ \t]*+\([\w \t,]*+\)[ \t]*+")


@dataclass(frozen=True, slots=True)
class Passage:
    """A cell's text: Markdown with LaTeX, or Python."""

    text: str
    is_code: bool = False


def is_comment(found: re.Match[str]) -> bool:
    """Whether a match of `STRING_OR_COMMENT` is a comment."""
    return found[0].startswith("#")


def content_of(found: re.Match[str]) -> str:
    """The text of a match of `STRING_OR_COMMENT`, without its quotes or its #."""
    return found[found.lastindex or 0]


def words(prose: str) -> list[str]:
    """The words, numbers and signs of some prose, without its case, punctuation, pictures or layout."""
    plain = unicodedata.normalize("NFKC", PICTURE.sub(" ", prose)[:LONGEST_PASSAGE]).replace("−", "-")
    return [_SYNONYMS.get(word, word) for word in _WORD.findall(_LAYOUT.sub(" ", plain).casefold())]


def possible_names(passages: Iterable[Passage]) -> set[str]:
    """Every word in the passages of code that could be a name."""
    return {name for each in passages if each.is_code for name in _NAME.findall(each.text[:LONGEST_PASSAGE])}


def phrases(passages: Iterable[Passage], given_names: Set[str] = frozenset()) -> set[str]:
    """Each word and pair of words of the prose, and each line and run of three tokens within a line of the code.

    Strings and comments are prose. A name that the code itself binds is left blank, unless it is in `given_names`.
    """
    prose: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        prose.append(content_of(found))
        return "" if is_comment(found) else '"'

    code = []
    for passage in passages:
        if passage.is_code:
            code.append(STRING_OR_COMMENT.sub(set_aside, passage.text[:LONGEST_PASSAGE]))
        else:
            prose.append(passage.text)
    found = _code_phrases("\n".join(code), given_names) if code else set()
    said = words("\n".join(prose))
    found.update(said, map(" ".join, pairwise(said)))
    return found


def without_names(code: str, own_names: Set[str]) -> str:
    """The code with those names left blank, for one cell of a notebook whose other cells may bind them."""
    return _STRING_OR_VARIABLE.sub(lambda found: OWN_NAME if found[0] in own_names else found[0], code)


def _code_phrases(code: str, given_names: Set[str]) -> set[str]:
    """Each line of the code, and each run of three tokens in it, with the student's own names left blank."""
    own = dict.fromkeys(bound_names(code) - given_names, OWN_NAME)
    found = set()
    for line in code.replace(";", "\n").split("\n"):
        if tokens := [own.get(token, token) for token in _TOKEN.findall(line)]:
            found.add("\t".join(tokens))
            found.update(map("\t".join, zip(tokens, tokens[1:], tokens[2:], strict=False)))
    return found


def bound_names(code: str) -> set[str]:
    """The names that some code sets. They are found without parsing, since broken code must be compared too."""
    names = set()
    for assigned, *others in _BINDING.findall(code):
        # What is left of `plot(x, label=` binds nothing.
        targets = assigned if _PLAIN_TARGETS.fullmatch(assigned) else ""
        names.update(_NAME.findall(" ".join([targets, *others])))
    return names
