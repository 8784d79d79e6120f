import json
import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sympy
from building import mentions

from psetkit.checks import reading
from psetkit.checks.base import CheckError
from psetkit.checks.formula import parsing, spelling, writing
from psetkit.checks.formula import reading as formula_reading
from psetkit.checks.formula.reading import describe_formula
from psetkit.checks.formulas import Formula
from psetkit.checks.probing import take_evidence
from psetkit.checks.reading import Unreadable
from psetkit.checks.verdicts import Outcome

SCALE, PLACE = (0.1, 5), (-3, 3)
SENSOR = {"tau_0": SCALE, "sigma": SCALE, "N": range(1, 300)}
MEAN = SENSOR | {"b_0": PLACE, "ybar": PLACE}
VARIANCE = "1/(1/tau_0^2 + N/sigma^2)"
BY_VARIANCE = "v_N (b_0/tau_0^2 + N ybar/sigma^2)"


def formula(**options):
    return Formula(expression="answer", points=2, **options)


def evidence_of(probes, **namespace):
    return json.loads(json.dumps([take_evidence(probe, namespace) for probe in probes]))


def key_of(check, reference):
    return evidence_of(check.probes() + check.key_probes(), answer=reference, variance=VARIANCE)


def judge(check, reference, answer, **earlier):
    [verdict] = check.judge(evidence_of(check.probes(), answer=answer, **earlier), key_of(check, reference))
    return verdict


# Each problem: the check, the reference, right spellings, wrong formulas.
PROBLEMS = {
    "log-uniform": (
        formula(over={"a": (0.1, 1), "b": (3, 50), "l": (1, 1.5)}),
        "log(2)/log(b/a)",
        ["ln 2/ln(b/a)", "ln2/(ln b - ln a)", "0.6931/np.log(b/a)", "(ln(2ℓ) − ln ℓ)/ln[b/a]"],
        ["ln(2)/ln(a/b)", "0.69/ln(b/a)", "ln(2)/ln(b-a)", "ln(2l)/ln(b/a)", 0],
    ),
    "poisson": (
        formula(over={"lambda": SCALE, "y": range(12)}),
        "(2 lambda)^y exp(-2 lambda)/y!",
        ["(2λ)^y e^(-2λ)/factorial(y)", "2^y λ^y e^{-2λ}/Γ(y+1)", "(2lambda)**y/gamma(y+1)/exp(2lambda)"],
        ["λ^y e^-λ/y!", "(2λ)^y e^(-2λ)/Gamma(y)", "2λ^y e^(-2λ)/y!"],
    ),
    "period": (
        formula(
            over={"ys": (-30, 30), "yc": (-30, 30), "N": range(5, 200), "sigma": (0.5, 3)},
            define={"P": "ys^2 + yc^2"},
            up_to="factor",
            variables=["ys", "yc"],
            also_with=[{"sigma": 1}],
        ),
        "exp(P/(N sigma^2))",
        ["p(T|y) ∝ exp(P/N)", "4πσ²/N exp(ys²/(Nσ²)) exp(yc²/(Nσ²))", "e^((ys^2+yc^2)/N)"],
        ["exp(P/(N sigma))", "exp(-P/N)", "exp(P/(2N sigma^2))", "P", "-exp(P/N)", "0", "1", "exp(ys^2/N)"],
    ),
    "normaliser": (
        formula(over={"tau_0": SCALE, "b_0": (-5, 5)}),
        "tau_0 sqrt(2 pi) exp(b_0^2/(2 tau_0^2))",
        [
            "√(2πτ₀²)·e^(b₀²/(2τ₀²))",
            "2.5066 tau0 exp(0.5 (b0/tau0)^2)",
            "tau0/0.3989*2.71828^(b0^2/tau0^2/2)",
        ],
        ["2.5 tau0 exp(0.5 (b0/tau0)^2)", "2.509 tau0 exp(0.5 (b0/tau0)^2)", "tau_0 sqrt(2 pi)"],
    ),
    "likelihood": (
        formula(
            over={"b": PLACE, "ybar": PLACE, "S": (0.1, 40), "sigma": SCALE, "N": range(1, 50)},
            up_to="factor",
            variables=["b"],
        ),
        "(2 pi sigma^2)^(-N/2) exp(-(S + N(b - ybar)^2)/(2 sigma^2))",
        ["exp(-N(ȳ-b)²/(2σ²))", "exp(Nybar b/sigma^2) exp(-N b^2/(2 sigma^2))"],
        ["exp(-(N-1)(ybar-b)^2/(2 sigma^2))", "exp(-N(ybar-b)^2/sigma^2)", "0", "exp(-9999)", "sqrt(-S)"],
    ),
    "variance": (
        formula(over=SENSOR),
        VARIANCE,
        [
            "σ²τ₀²/(σ² + Nτ₀²)",
            "v_N = (tau0**-2 + N*sigma**-2)**-1",
            "$1/[1/tau_{0}^2 + N/sigma^2]$",
            "(τ_0⁻² + N×σ⁻²)⁻¹",
            "1/(1/\tau_0^2 + N/\\sigma^2)",
            "tau_0^2 - tau_0^4/(tau_0^2 + sigma^2/N)",
            1 / (sympy.Symbol("tau_0") ** -2 + sympy.Symbol("N") / sympy.Symbol("sigma") ** 2),
        ],
        ["sigma^2/N", "1/(1/tau_0^2 + (N-1)/sigma^2)", "1/(1/tau_0 + N/sigma)", VARIANCE + " + 1e-7"],
    ),
    "sample size": (
        formula(over={"sigma": SCALE, "tau_0": SCALE, "v_star": (0.01, 2)}),
        "max(0, ceil(sigma^2 (1/v_star - 1/tau_0^2)))",
        ["ceiling(Max(σ²/vstar - σ²/τ0², 0))", "np.maximum(0, ⌈(τ0² - v_star)σ²/(v_star τ0²)⌉)"],
        [
            "ceil(sigma^2 (1/v_star - 1/tau_0^2))",
            "max(0, sigma^2 (1/v_star - 1/tau_0^2))",
            "max(1, ceil(sigma^2 (1/v_star - 1/tau_0^2)))",
            "max(0, floor(sigma^2 (1/v_star - 1/tau_0^2)))",
            "exp(-9999)",
            "exp(-9999) + exp(9999 sigma)",
        ],
    ),
    "whole sample size": (
        formula(over={"sigma": [0.3, 1, 3], "v": [0.01, 0.03, 0.09]}),
        "ceil(sigma^2/v - 1)",
        ["ceil((sigma/sqrt(v))^2) - 1"],
        ["floor(sigma^2/v)"],
    ),
    "half-width": (
        formula(over=SENSOR, where={"v_N": "variance"}),
        "1.96 sqrt(v_N + sigma^2)",
        ["1.959964 (vN + sigma^2)^0.5", f"49/25 math.sqrt({VARIANCE} + sigma^2)"],
        ["2 sqrt(v_N + sigma^2)", "2.0 sqrt(v_N + sigma^2)", "1.96 sigma", "1.96 sqrt(v_N)"],
    ),
    "log likelihood": (
        formula(over={"v": (100, 300), "s": (10, 20), "n": range(2, 700)}, up_to="constant", variables=["v"]),
        "-n/2 log(v) - n s^2/(2v)",
        ["-0.5n(ln(2 pi v) + s^2/v)", "ln L = 1000 - n ln(√v) - ns^2/(2v)"],
        ["-n log(v) - n s^2/v", "-(n-1)/2 log(v) - n s^2/(2v)", "0", "1e30", "1e30 + v", "log(-n) + v"],
    ),
    "pareto variance": (
        formula(over={"alpha": (2.1, 6), "beta": (1, 8), "m": (1, 8), "n": range(1, 300)}),
        "(alpha + n) max(beta, m)^2/((alpha + n - 1)^2 (alpha + n - 2))",
        ["(α+n)max(β²,m²)/(α+n-2) - ((α+n)max(m,β)/(α+n-1))^2"],
        ["(α+n)m²/((α+n-1)²(α+n-2))", "(α+n)max(β,m)²/(α+n-1)³"],
    ),
    "rounded constant": (
        formula(over={"N": range(5000, 9000), "x": PLACE}),
        "N abs(x)/3",
        ["0.3333 N |x|", "N sqrt(x^2)/3.0"],
        ["0.333 N |x|", "0.3333 (N + 1) |x|", "N x/3"],
    ),
    "zero by cancellation": (
        formula(over={"N": range(1, 5), "x": SCALE}),
        "(N - 1) x",
        ["N sqrt(x)^3/x^0.5 - exp(ln x)"],
        ["N x"],
    ),
    "plain number": (
        formula(over={"x": SCALE}),
        "1/3",
        [1 / 3, np.float64(0.3333), sympy.Rational(1, 3)],
        [0.33],
    ),
}


@pytest.mark.parametrize(("name", "answer"), [(name, each) for name in PROBLEMS for each in PROBLEMS[name][2]])
def test_right_spellings_pass(name, answer):
    verdict = judge(*PROBLEMS[name][:2], answer)
    assert (verdict.earned, verdict.followed, verdict.reason) == (2, False, "")


@pytest.mark.parametrize(("name", "answer"), [(name, each) for name in PROBLEMS for each in PROBLEMS[name][3]])
def test_wrong_formulas_fail(name, answer):
    verdict = judge(*PROBLEMS[name][:2], answer)
    assert verdict.outcome is Outcome.FAILED and verdict.can_be_accepted


@pytest.mark.parametrize(
    ("text", "symbols", "read"),
    [
        (VARIANCE, "tau_0 sigma N", "1/(1/tau_0^2 + N/sigma^2)"),
        ("1/2N", "N", "(1/2)*N"),
        ("E I Q S(N+1)", "E I Q S N", "E*I*Q*S*(N + 1)"),
        ("gamma(x) Gamma(x)", "gamma x", "gamma*x*Gamma(x)"),
        ("Asin(2pi t/T)", "A t T", "A*sin(2*pi*t/T)"),
        ("2Ne^-x", "N x", "2*N*exp(-x)"),
        ("1e-3x", "x", "0.001*x"),
        ("2^N!/(N-1)!", "N", "2^factorial(N)/factorial(N - 1)"),
        ("a - (b - c) - -a^-b^c", "a b c", "a - (b - c) - (-a^(-b^c))"),
    ],
)
def test_the_self_check_shows_the_reading(text, symbols, read):
    assert describe_formula(text, symbols.split()) == f"is read as {read}"


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("1/tau", "uses `tau`, which is not one of its symbols: b, N, y, s, ys"),
        ("b_N", "uses `b_N`"),
        ("Nys", "two ways"),
        ("1/(N", "has an unclosed bracket"),
        ("N)", "never opened"),
        (" $$ ", "is empty"),
        ("TODO", "is empty"),
        (r"\sum N", r"uses `\sum`"),
        (r"\frac{1}", "not a complete formula"),
        ("N +", "not a complete formula"),
        ("N, b", "not a complete formula"),
        ("sqrt(N, b)", "comma"),
        ("max(N)", "comma"),
        ("ceil()", "not a complete formula"),
        ("1 000", "nothing between"),
        ("N//2", "`//`"),
        ("1/b = N", "`=`"),
        ("1e999", "too large"),
        ("(" * 900 + "N" + ")" * 900, "too deeply"),
        ("N+" * 1000 + "N", "longer than"),
        ("N^(" * 70 + "N" + ")" * 70, "too deeply"),
        ("__import__('os')", "`_`"),
        (None, "in quotes"),
        (True, "in quotes"),
        (np.ones(3), "in quotes"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_unreadable_formulas_are_explained(value, message):
    with pytest.raises(Unreadable) as raised:
        describe_formula(value, ["b", "N", "y", "s", "ys"])
    assert message in raised.value.detail


@pytest.mark.parametrize(
    ("variance", "answer", "passed", "followed"),
    [
        ("sigma^2/N", BY_VARIANCE, True, False),
        (None, BY_VARIANCE.replace("v_N", f"({VARIANCE})"), True, False),
        ("sigma^2/N", "sigma^2 b_0/(N tau_0^2) + ybar", True, True),
        ("sigma^2/(N-1)", BY_VARIANCE.replace("v_N", "sigma^2/(N-1)"), True, True),
        ("sigma^2/N", "ybar", False, False),
        (VARIANCE, "sigma^2 b_0/(N tau_0^2) + ybar", False, False),
        ("1/(b_0/tau_0^2 + N ybar/sigma^2)", "1", False, False),
        *[
            (degenerate, BY_VARIANCE.replace("v_N", degenerate), False, False)
            for degenerate in ("0", "1", "sigma", "sqrt(sigma^2)", "log(-N)")
        ],
    ],
)
def test_follow_through(variance, answer, passed, followed):
    check = formula(over=MEAN, where={"v_N": "variance"})
    verdict = judge(check, BY_VARIANCE, answer, variance=variance)
    assert (verdict.passed, verdict.followed) == (passed, followed)
    assert mentions(verdict.reason, "follows from", "`variance`") == followed


def test_follow_through_passes_along_a_chain():
    check = formula(over=MEAN, where={"b_N": "mean", "v_N": "variance"})
    key = evidence_of(check.probes(), answer="b_N + sigma", mean=BY_VARIANCE, variance=VARIANCE)
    answer = "sigma^2 b_0/(N tau_0^2) + ybar + sigma"
    [chained] = check.judge(evidence_of(check.probes(), answer=answer, mean=BY_VARIANCE, variance="σ²/N"), key)
    [circular] = check.judge(evidence_of(check.probes(), answer=answer, mean="2v_N", variance="2b_N"), key)
    assert chained.followed
    assert circular.outcome is Outcome.FAILED


def test_equivalent_wrong_answers_resemble_each_other_and_share_a_fingerprint():
    check, reference = PROBLEMS["period"][:2]
    slip, same, other = "exp(P/(2N sigma^2))", "3 sqrt(exp((ys^2 + yc^2)/N/sigma^2))", "exp(-P/N)"

    def resembles(answer, slipped=slip):
        found, known = (evidence_of(check.probes(), answer=each) for each in (answer, slipped))
        return check.resembles(found, known, key_of(check, reference))

    assert resembles(same) and resembles("exp(0.5P/N)") and resembles("0", "0") and resembles("q", "q")
    assert not (resembles(other) or resembles("0") or resembles("q") or resembles(None, "q"))
    first, second, third = (judge(check, reference, each).given for each in (slip, same, other))
    assert first == second != third


@pytest.mark.parametrize(
    "tree",
    [None, True, {}, [], ["add", "N", "N"], float("nan"), 10**400, "0/0", "9^9^9^9", "Gamma(-1)", "sqrt(-1)"],
    ids=lambda tree: str(tree)[:20],
)
@pytest.mark.parametrize("options", [{}, {"up_to": "factor", "variables": ["N"]}])
def test_forged_evidence_fails(tree, options):
    check = formula(over=MEAN, where={"v_N": "variance"}, **options)
    key, forged = key_of(check, BY_VARIANCE), [{"value": tree}] * 2
    assert check.judge(forged, key)[0].outcome is Outcome.FAILED
    assert not check.resembles(forged, key[:2], key)


def test_a_missing_answer_is_named():
    check = formula(over=SENSOR)
    [verdict] = check.judge(evidence_of(check.probes()), key_of(check, VARIANCE))
    assert mentions(verdict.reason, "`answer`", "not defined")


def test_only_symbol_names_reach_the_student():
    check = formula(over={"x": (0.25, 7)}, define={"P": "x^2"}, also_with=[{"x": 3}])
    assert [probe.options for probe in check.probes()] == [{"symbols": ["x", "P"]}]
    assert check.form() == {"answer": {"symbols": ["x", "P"]}}


@pytest.mark.parametrize(
    ("options", "reference", "message"),
    [
        ({"over": {"x": (2, 1)}}, "x", "low, high"),
        ({"over": {"x": []}}, "x", "low, high"),
        ({"over": {"σ": SCALE}}, "σ", "ASCII"),
        ({"up_to": "scale", "variables": ["x"]}, "x", "up_to is"),
        ({"up_to": "factor"}, "x", "go together"),
        ({"up_to": "factor", "variables": ["z"]}, "x", "symbols from over"),
        ({"define": {"x": "y"}}, "x", "only one of"),
        ({"define": {"p": "q", "q": "p"}}, "x", "circle"),
        ({"where": {"v": "answer"}}, "x", "another formula"),
        ({"also_with": {"x": 1}}, "x", "is a list"),
        ({}, "z", "in the reference solution, `answer` uses `z`"),
        ({"over": {"x": SCALE, "a": (6, 9)}}, "asin(x/a)", r"write arcsin or a\*sin"),
        ({}, "log(-x)", "narrow the ranges"),
        ({}, "exp(-99999x)", "narrow the ranges"),
        ({"up_to": "factor", "variables": ["x"]}, "y", "does not vary with x"),
    ],
)
def test_mistakes_in_a_master_are_reported(options, reference, message):
    with pytest.raises(CheckError, match=message):
        judge(formula(**{"over": {"x": SCALE, "y": SCALE}} | options), reference, "x")


def random_formula(generator, depth):
    if not depth:
        return generator.choice(["x", "y", "N", "2", "3"])
    shape = generator.choice(["({} + {})", "({} * {})", "({} / {})", "sqrt({} + {})", "log(1 + {} * {})"])
    return shape.format(random_formula(generator, depth - 1), random_formula(generator, depth - 1))


@pytest.mark.parametrize("seed", range(12))
def test_rearranging_passes_and_a_small_change_fails(seed):
    check = formula(over={"x": SCALE, "y": SCALE, "N": range(1, 50)})
    text = random_formula(random.Random(seed), 3)
    rearranged = sympy.expand(sympy.sympify(text, {"N": sympy.Symbol("N")}))
    assert judge(check, text, rearranged).passed
    assert not judge(check, text, f"{text} * (1 + 0.0001/N)").passed


def test_the_reader_works_when_pasted_into_a_notebook():
    modules = (reading, spelling, parsing, writing, formula_reading)
    source = "".join(Path(module.__file__).read_text("utf-8") for module in modules)
    namespace = {}
    exec(re.sub(r"(?m)^from \..*$", "", source), namespace)
    assert namespace["describe_formula"]("2σ", ["sigma"]) == "is read as 2*sigma"


def test_the_judge_does_not_import_sympy():
    script = "import sys, psetkit.checks.formulas; print('sympy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_the_fingerprint_of_a_key_is_that_of_the_same_formula_where_it_is_wrong():
    check = formula(over={"x": SCALE})
    fingerprint = check.fingerprint_of_key(key_of(check, "2*x"))
    assert judge(check, "x^2", "x + x").given == fingerprint != judge(check, "x^2", "3*x").given


@pytest.mark.parametrize(
    ("reference", "answer", "outcome"),
    [
        ("2 P", "2*P(T)", Outcome.NEEDS_PERSON),
        ("P^2/(1 + P) + N T", "P(T)^2/(1 + P(T)) + N(T)", Outcome.NEEDS_PERSON),
        ("2 P T", "2*P(T)", Outcome.PASSED),
        ("2 P", "3*P(T)", Outcome.FAILED),
        ("N", "N(T + 1)", Outcome.FAILED),
    ],
)
def test_a_symbol_that_is_right_only_as_a_function_goes_to_a_person(reference, answer, outcome):
    assert judge(formula(over={"P": SCALE, "T": SCALE, "N": range(1, 9)}), reference, answer).outcome is outcome


ROOTS = (2, 3, 5, 6, 7, 10, 11, 13, 14)


@pytest.mark.parametrize(
    ("reference", "answer", "outcome"),
    [
        ("ceil((probit(0.975) x)^2)", "ceil((1.96 x)^2)", Outcome.NEEDS_PERSON),
        ("floor(sqrt(2 pi) x^2/log(2))", "floor(2.507 x^2/0.6931)", Outcome.NEEDS_PERSON),
        ("ceil((probit(0.975) x)^2)", "floor((1.96 x)^2)", Outcome.FAILED),
        ("ceil((probit(0.975) x)^2)", "ceil((1.645 x)^2)", Outcome.FAILED),
        ("ceil(1.25 x)", "floor(1.25 x) + 1", Outcome.FAILED),
        ("ceil(N/2)", "floor(0.5 N) + 1", Outcome.FAILED),
        (
            " + ".join(f"sqrt({root}) x^(1/{root})" for root in ROOTS),
            " + ".join(f"{root**0.5:.4f} x^(1/{root})" for root in ROOTS),
            Outcome.NEEDS_PERSON,
        ),
    ],
)
def test_rounding_that_cannot_be_undone_goes_to_a_person(reference, answer, outcome):
    assert judge(formula(over={"x": (1, 50), "N": range(1, 50)}), reference, answer).outcome is outcome
