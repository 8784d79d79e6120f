import pytest

from psetkit.notebooks.phrases import LONGEST_PASSAGE
from psetkit.web.rendering.differences import differences, differences_html


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("It is wider.", "It is not wider.", [("", "not ")]),
        ("$a + b$", "$a - b$", [("+ ", "- ")]),
        (r"$\sigma^2$ is 0.25", r"$\Sigma^2$ is 0.025", [(r"\sigma", r"\Sigma"), ("0.25", "0.025")]),
        ("$(a + b) / n$", "$a + b / n$", [("(", ""), (") ", "")]),
        ("a+b,  and\nso on", "a + b, and so on", []),
    ],
)
def test_every_word_and_sign_counts_but_spacing_does_not(old, new, changes):
    assert [(run.old, run.new) for run in differences(old, new) if run.differs] == changes


def test_indentation_and_the_end_of_a_long_text_are_not_passed_over():
    assert any(run.differs for run in differences("if a:\n  b\n  c", "if a:\n  b\nc", is_code=True))
    start = "word " * LONGEST_PASSAGE
    assert differences(start + "yes", start + "no")[-1].differs


def test_the_text_stays_text():
    assert differences_html(differences("<b> x", "<b> <")) == "&lt;b&gt; <del>x</del><ins>&lt;</ins>"
