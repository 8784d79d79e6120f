import numpy as np
import pytest
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from psetkit import evaluate, formula
from psetkit.checks.base import CheckError
from psetkit.checks.formula.spelling import FUNCTIONS
from psetkit.checks.formulas import Formula
from psetkit.checks.probing import take_evidence

NAMES = ["N", "n", "beta", "gamma", "lambda", "E", "I", "xbar", "tau_0"]
CHECK = Formula(expression="answer", over=dict.fromkeys(NAMES, (0.5, 2)), define={"P": "N^2"})


def evidence_of(probes, answer):
    return [take_evidence(probe, {"answer": answer}) for probe in probes]


def workable(answer, reference="P"):
    return CHECK.workable(evidence_of(CHECK.probes(), answer), evidence_of(CHECK.all_probes(), reference))


@pytest.mark.parametrize("name", NAMES)
def test_every_word_is_one_real_symbol(name):
    assert formula(name) == sympy.Symbol(name, real=True)


def test_functions_constants_and_numbers_are_sympy_s_own():
    x = formula("x")
    assert formula("0.1 pi e^x gamma(x)/3") == sympy.pi * sympy.exp(x) * sympy.gamma(x) / 30
    assert sympy.solve(formula("3 ln(x) - 2x").diff(x), x) == [sympy.Rational(3, 2)]
    assert sympy.integrate(formula("x^2"), (x, 0, 1)) == sympy.Rational(1, 3)


def test_meanings_are_put_in_all_at_once():
    assert formula("a - 2b", a="b", b=formula("a"), unused=object()) == formula("b - 2a")
    assert formula("lambda x", lambda_=np.float64(0.1)) == formula("x/10")
    assert formula(sympy.Symbol("x") + sympy.Symbol("y"), y="x") == formula("2x")
    assert formula("e V", e=2) == formula("2V")


def test_values_broadcast_whether_or_not_they_are_used():
    assert evaluate("lambda x^2", lambda_=2, x=[1, 2]).tolist() == [2, 8]
    assert evaluate("3", x=np.zeros((2, 1)), y=np.zeros(3)).tolist() == [[3] * 3] * 2
    assert evaluate(formula("E e"), E=2) == pytest.approx(2 * np.e)
    assert isinstance(evaluate("1/2"), float)


def test_the_author_is_told_what_is_wrong():
    with pytest.raises(CheckError, match=r"value.*\bN, y\b"):
        evaluate("N x y", x=1)
    with pytest.raises(CheckError, match="unclosed bracket"):
        formula("(x")


@pytest.mark.parametrize(
    ("reference", "answer"),
    [
        (formula("E e gamma Gamma(N)"), "exp(1) E gamma (N-1)!"),
        (formula("N ln(lambda) - beta lambda").diff(formula("lambda")), "N/λ - β"),
    ],
    ids=str,
)
def test_what_sympy_makes_can_be_the_reference(reference, answer):
    key = evidence_of(CHECK.all_probes(), reference)
    assert CHECK.judge(evidence_of(CHECK.probes(), answer), key)[0].passed
    assert not CHECK.judge(evidence_of(CHECK.probes(), f"1.01({answer})"), key)[0].passed


def test_workable_gives_constants_plainly_and_nothing_for_the_unreadable():
    assert [workable(answer) for answer in (0, "0.0", "1", 1.0, "N - N", "2/2")] == ["0", "0", "1", "1", "0", "1"]
    assert [workable(answer) for answer in (None, "(N", "q")] == [None] * 3


def test_workable_writes_out_a_shorthand_only_if_the_reference_does():
    assert formula(workable("2P", reference="P")) == formula("2P")
    assert formula(workable("2P", reference="N^2")) == formula("2N^2")


SHAPES = ["({} + {})", "({} - {})", "({})({})", "({})/({})", "(-{})^2 {}", "e^(-{}) {}", "max({}, {})", "Γ({}) {}"]
TEXTS = st.recursive(
    st.sampled_from([*NAMES, "2", "0.25", "1e-7", "pi", "e"]),
    lambda inner: st.builds(str.format, st.sampled_from(SHAPES), inner, inner),
    max_leaves=6,
)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(TEXTS)
def test_workable_text_reads_back_to_the_same_formula(text):
    values = dict(zip(NAMES, np.linspace(0.6, 1.9, len(NAMES)), strict=True))
    explicit = workable(text)
    assume(explicit is not None and abs(expected := evaluate(text, **values)) < 1e9)
    assert evaluate(explicit, **values) == pytest.approx(expected)
    assert evaluate(formula(explicit), **values) == pytest.approx(expected)


@pytest.mark.parametrize("name", sorted(set(FUNCTIONS.values())))
def test_every_function_means_the_same_to_sympy_and_to_the_judge(name):
    several = {"ifpositive": "(x, 2, 3)", "arccosh": "(1 + x)", "polygamma": "(1, x)", "zeta": "(1 + x)"}
    several["Beta"] = "(2, x)"
    try:
        expression = formula(text := name + several.get(name, "(x)"))
    except CheckError:
        expression = formula(text := f"{name}(2.5, x)")
    expected = float(formula(expression, x=0.3))
    assert evaluate(text, x=0.3) == pytest.approx(expected)
    assert evaluate(expression, x=0.3) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("work", "answer"),
    [
        (lambda n: formula("|n - 1| + max(n, 1) + ln(Gamma(n))").diff(n), "sgn(n-1) + Heaviside(n-1) + digamma(n)"),
        (lambda n: sympy.integrate(formula("exp(-beta n)"), (n, 0, sympy.oo)), "1/beta"),
        (lambda n: sympy.integrate(formula("n^N"), (n, 0, 2)), "2^(N+1)/(N+1)"),
        (lambda n: sympy.solve(formula("n exp(n) - N"), n), "LambertW(N)"),
    ],
)
def test_derivatives_integrals_and_solutions_can_be_the_reference(work, answer):
    key = evidence_of(CHECK.all_probes(), work(formula("n")))
    assert CHECK.judge(evidence_of(CHECK.probes(), answer), key)[0].passed
