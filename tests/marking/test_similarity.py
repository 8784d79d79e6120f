"""The one measure of how alike two answers are."""

import random
import re
from itertools import combinations, groupby

import pytest

from psetkit.notebooks.phrases import Passage, phrases, words
from psetkit.notebooks.similarity import ALIKE, NEARLY_IDENTICAL, Similarity

SHRINKS = "The posterior mean lies between the prior mean and the sample mean, and moves to the data as $N$ grows."
WIDER = "A new reading has noise of its own, so the predictive interval is wider than the one for the bias."
CODE = """\
def update(alpha, beta, counts):
    total = np.sum(counts)  # events seen
    years = len(counts)
    return alpha + total, beta + years
for k, shape in enumerate(prior_shape):
    plt.plot(grid, stats.gamma.pdf(grid, shape), label=prior_names[k])
"""
DISGUISED = """\
def f(a, b, data):
    T = len( data )
    s = np.sum(data)  # add them all up
    return a+s, b+T
for i, sh in enumerate(prior_shape):
    plt.plot(grid, stats.gamma.pdf(grid, sh), label=prior_names[i])
"""


def prose(*texts):
    return {place: [Passage(text)] for place, text in enumerate(texts)}


def code(*texts):
    return {place: [Passage(text, is_code=True)] for place, text in enumerate(texts)}


def simulated_class(seed, size=120):
    """Answers that each change a few words of one of five originals, by the original's number and their own."""
    rng = random.Random(seed)
    vocabulary = ["".join(rng.choices("abcdefgh", k=5)) for _ in range(80)]
    originals = [rng.choices(vocabulary, k=30) for _ in range(5)]
    answers = {}
    for number in range(size):
        kind = rng.randrange(5)
        said = [rng.choice(vocabulary) if rng.random() < 0.08 else word for word in originals[kind]]
        answers[kind, number] = [Passage(" ".join(said))]
    return answers


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (r"**So** $\left(\sigma^2\right) \propto \dfrac{1}{N}$.", r"so \(σ^{2}\,∝ \frac 1 N\)"),
        ("a well-known rate of −2", "A well known rate of -2 ![scan](attachment:a.png)"),
        ("- one\n- two", "one, two"),
    ],
)
def test_layout_and_spelling_of_signs_do_not_count(one, other):
    assert words(one) == words(other)


@pytest.mark.parametrize(("one", "other"), [("0.5", "5.0"), ("-2", "2"), ("a < b", "a > b"), ("$a - b$", "$a + b$")])
def test_numbers_and_signs_count(one, other):
    assert words(one) != words(other)


def test_a_typo_leaves_answers_nearly_identical_and_another_idea_does_not():
    similarity = Similarity(prose(SHRINKS, SHRINKS.replace("between", "betwen"), WIDER, SHRINKS.upper()))
    assert similarity.between(0, 3) == 1
    assert NEARLY_IDENTICAL <= similarity.between(0, 1) < 1
    assert similarity.between(0, 2) < ALIKE
    assert similarity.nearest(0, [2, 1, 0]) == (1, similarity.between(0, 1))


def test_renaming_and_reordering_do_not_disguise_code():
    other = "def update(alpha, beta, counts):\n    return alpha + counts.sum(), beta + counts.size"
    similarity = Similarity(code(*(re.sub("#.*", "", each) for each in (CODE, DISGUISED, other))))
    assert similarity.between(0, 1) == 1
    assert similarity.between(0, 2) < 0.5
    assert Similarity(code(CODE, DISGUISED, other)).between(0, 1) < 1


def test_names_that_the_student_did_not_choose_count():
    assert Similarity(code("x = prior_mean + 1", "x = posterior_mean + 1")).between(0, 1) < NEARLY_IDENTICAL
    asked = [Passage("low = ...\nhigh = ...", is_code=True)]
    assert Similarity(code("low = q[0]", "high = q[0]"), asked).between(0, 1) < 1


def test_what_was_supplied_is_left_out():
    answers = prose(f"{SHRINKS} Yes.", f"{SHRINKS} No.", SHRINKS, WIDER, WIDER)
    assert Similarity(answers).between(0, 1) > NEARLY_IDENTICAL
    assert Similarity(answers, [Passage(SHRINKS)]).between(0, 1) == 0


@pytest.mark.parametrize("texts", [(), ("",), ("", "", "![a](attachment:image.png)", "![a](attachment:image.png)")])
def test_blanks_and_pictures_are_like_nothing(texts):
    similarity = Similarity(prose(*texts))
    assert similarity.order() == list(range(len(texts)))
    assert all(similarity.nearest(each, range(len(texts))) is None for each in range(len(texts)))


@pytest.mark.parametrize("seed", range(3))
def test_like_answers_come_one_after_another(seed):
    answers = simulated_class(seed)
    order = Similarity(answers).order()
    assert sorted(order) == sorted(answers)
    assert len(list(groupby(kind for kind, _ in order))) == 5


def test_every_way_of_asking_agrees(monkeypatch):
    monkeypatch.setattr("psetkit.notebooks.similarity._MOST_SIMILARITIES_HELD", 100)
    monkeypatch.setattr("psetkit.notebooks.similarity._COMMON_SHARE", 0.2)
    answers = simulated_class(0, size=24)
    similarity, backwards = Similarity(answers), Similarity(dict(reversed(answers.items())))
    neighbours = dict(similarity.neighbours(0.75))
    for one, other in combinations(answers, 2):
        value = similarity.between(one, other)
        assert 0 <= value == backwards.between(other, one) <= 1
        assert (other in neighbours[one]) == (value >= 0.75)
        assert (value > 0) == bool(phrases(answers[one]) & phrases(answers[other]))
