"""Formulas as students of statistics and physics type them. The answers and their verdicts are model-written."""

import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from psetkit.checks.formula.ambiguity import readings
from psetkit.checks.formula.parsing import FormulaParser
from psetkit.checks.formula.reading import describe_formula, read_tokens
from psetkit.checks.formula.values import Values, evaluate
from psetkit.checks.formula.writing import explicit_text
from psetkit.checks.formulas import Formula
from psetkit.checks.probing import take_evidence
from psetkit.checks.reading import Unreadable
from psetkit.checks.verdicts import Outcome

SCALE, PLACE, UNIT, COUNT = (0.2, 4), (-3, 3), (0.05, 0.95), range(2, 30)
OUTCOMES = {"right": Outcome.PASSED, "wrong": Outcome.FAILED, "doubt": Outcome.NEEDS_PERSON}

# The reference, its symbols, and answers apart by semicolons. In doubt is what a person must decide.
PROBLEMS = {
    ("exp(-(x - mu)^2/(2 sigma^2))/sqrt(2 pi sigma^2)", ("x", PLACE), ("mu", PLACE), ("sigma", SCALE)): r"""
        right \frac{1}{\sqrt{2\pi\sigma^2}} e^{-\frac{(x-\mu)^2}{2\sigma^2}}
        right $f(x \mid \mu) = \dfrac1{\sigma\sqrt{2\pi}}\exp\left(-\frac12\left(\frac{x-\mu}{\sigma}\right)^2\right)$
        right (2\pi\sigma^2)^{-1/2}\exp\left\{-\tfrac{1}{2\sigma^{2}}\,(x-\mu)^{2}\right\}
        right \frac{\mathrm{e}^{-(x-\mu)^2/(2\sigma^2)}}{\sqrt{2\pi}\,\sigma} ; exp(-½((x−μ)/σ)²)/(σ√(2π))
        right 1/(sigma*np.sqrt(2*np.pi))*np.exp(-0.5*((x-mu)/sigma)**2) ; 0.3989/sigma*EXP(-(x-mu)^2/2/sigma^2)
        wrong \frac{1}{\sqrt{2\pi\sigma}} e^{-\frac{(x-\mu)^2}{2\sigma^2}} ; exp((x-mu)^2/(2 sigma^2))/sqrt(2 pi)/sigma
        wrong exp(-(x-mu)^2/2sigma)/sqrt(2 pi sigma^2)
        doubt exp(-(x-mu)^2/2sigma^2)/sqrt(2 pi sigma^2) ; e^-(x-mu)^2/2sigma^2 / sqrt(2 pi sigma^2)
        doubt N(mu, sigma^2) ; norm.pdf(x, mu, sigma) ; exp(-z^2/2)/(sigma sqrt(2pi))
    """,
    ("binomial(n, k) p^k (1 - p)^(n - k)", ("n", range(6, 30)), ("k", range(7)), ("p", UNIT)): r"""
        right \binom{n}{k}p^k(1-p)^{n-k} ; {n \choose k} p^{k} (1-p)^{n-k} ; (n choose k) p^k (1-p)^(n-k)
        right P(X=k) = C(n,k) p^k (1-p)^(n-k) ; math.comb(n,k)*p**k*(1-p)**(n-k) ; nCr(n,k)pᵏ(1-p)ⁿ⁻ᵏ
        right \frac{n!}{k!\,(n-k)!}p^k(1-p)^{n-k} ; p^k (1-p)^(n-k)/((n+1) B(k+1, n-k+1)) ; \dbinom nk p^k(1-p)^{n-k}
        wrong p^k (1-p)^(n-k) ; \binom{k}{n}p^k(1-p)^{n-k} ; binomial(n,k) p^k (1-p)^n-k ; n!/k!*(n-k)! p^k (1-p)^(n-k)
        doubt nCk p^k (1-p)^(n-k) ; \binom{n}{k}p^k q^{n-k} ; n!/k!(n-k)! p^k (1-p)^(n-k) ; n choose k p^k (1-p)^(n-k)
    """,
    ("n(n - 1)/2", ("n", COUNT)): r"""
        right binomial(n, 2) ; \binom n2 ; \frac{n(n-1)}2 ; {n^2-n \over 2} ; ½n(n−1) ; \frac12n(n-1) ; n(n-1)/2.
        wrong binomial(n+1, 2) ; n^2/2 ; n*n-1/2
        doubt n(n-1)//2 ; N(N-1)/2 ; n!! ; 1+2+...+(n-1) ; \sum_{i=1}^{n-1} i ; n(n-1)*0,5 ; 1\frac12 n
    """,
    ("n log(1 - p_1)/p", ("n", COUNT), ("p", UNIT), ("p_1", UNIT)): r"""
        right n log(1-p[1])/p ; n[log(1-p_1)]/p  # by symmetry ; = n ln(1-p1)/p; ; y := `n log(1-p1)/p`
        right \begin{align} \mathbb{E}[X] &= \frac{n}{p}\ln(1-p_1) \end{align} ; fact(n)/fact(n-1) log(1-p1)/p
        right \frac{\partial L}{\partial p} = \left.n\right./p \ln(1-p_1) ; ∂L/∂p = n Log10(1-p1) ln(10)/p
        wrong n log(1-p)/p ; log(1-p_1)^2/p
        doubt \log(1-p_1)^n/p
    """,
    ("sqrt(n)/N", ("n", COUNT), ("N", COUNT)): r"""
        right \sqrt n/N ; √n/N ; n^.5/N ; N^{-1}\sqrt[2]{n} ; pow(n, 1/2)/N
        wrong sqrt(N)/n ; sqrt(N)/N ; 1/sqrt(n) ; n**1/2/N ; \sqrt[3]{n}/N
        doubt n^1/2/N
    """,
    ("x/(n + 1)", ("x", PLACE), ("n", COUNT)): r"""
        right \frac{x}{n+1} ; \frac x{n+1} ; \(\displaystyle\frac{x}{n + 1}\) ; x \cdot \frac{1}{n+1} ; x\div(n+1)
        right \\frac{x}{n+1} ; \boxed{\frac{x}{n+1}} ; E[X] = 2x/(2n+2) = x/(n+1) ; \[ x \times (n+1)^{-1} \]
        wrong x/n+1 ; \frac{x}{n}+1 ; \frac{n+1}{x}
        doubt \frac{x}{n+1 ; x/m, where m = n+1 ; x/m where m = n+1 ; 1/y = (n+1)/x ; x/(n+1) if n >= 0 ; E(x)/(n+1)
    """,
    ("log(b/a)", ("a", (0.1, 1)), ("b", (2, 9))): r"""
        right ln|b| - ln|a| ; \ln\left|\frac{b}{a}\right| ; \ln b-\ln a ; \ln\frac{b}{a} ; lnb - lna ; log_e(b/a)
        right \ln\lvert b\rvert - \ln\lvert a\rvert ; Ln(b/a) ; log10(b/a)/log10(e) ; 2.3026\log_{10}(b/a) ; -\log{a/b}
        wrong ln|a| - ln|b| ; log10(b/a) ; ln(b)/ln(a) ; ln|b - a|
        doubt ln b/a ; ln|b| - ln|a| + C
    """,
    ("log(x)/log(2)", ("x", SCALE)): r"""
        right log(x, 2) ; log2(x) ; \log_2 x ; \log_{2}(x) ; log₂x ; np.log2(x) ; log x/log2 ; \log_2x ; \ln x/\ln2
        wrong log(2, x) ; log(x) ; \log_x 2 ; log(2x) ; log^2(x)
        doubt log2 x ; log2x ; log10x/log10(2) ; lg(x) ; \lfloor\log_2 x\rceil
    """,
    ("10 log(I/I_0)/log(10)", ("I", SCALE), ("I_0", SCALE)): r"""
        right 10log10(I/I0) ; 10\log_{10}\frac{I}{I_0} ; 10 log₁₀(I/I₀) ; \beta = 10\,\mathrm{log}_{10}(I/I_{0})
        wrong 20 log10(I/I_0) ; 10 ln(I/I_0)
        doubt 10 log10(I/I_0) dB
    """,
    ("I_0 cos(theta)^2", ("I_0", SCALE), ("theta", PLACE)): r"""
        right I_0 cos^2(theta) ; I_0\cos^2\theta ; I₀cos²θ ; I_0\cos^{2}{\theta} ; I0(1+cos2θ)/2 ; I_0/\sec^2\theta
        right I_0 (1 - sin**2(theta)) ; \frac{I_0}{1+\tan^2\theta} ; I_0(\cos\vartheta)^2 ; I0cosθcosθ
        wrong I_0 cos(theta^2) ; I_0\cos\theta^2 ; I_0 cos(2 theta) ; I_0 sin^2(theta) ; I_0 cos(cos(theta))
        doubt I_0 cos2(theta) ; I cos^2(theta) ; I_0 cos^2(30°)
    """,
    ("m g (sin(theta) - mu cos(theta))", ("m", SCALE), ("g", (9, 10)), ("mu", UNIT), ("theta", (0.1, 1.4))): r"""
        right mg\sin\theta - \mu mg\cos\theta ; mgsin(θ) − μmgcos(θ) ; F = mg\cos\theta(\tan\theta-\mu)
        wrong mg\cos\theta - \mu mg\sin\theta ; mg\sin\theta + \mu mg\cos\theta
        doubt mg\sin\theta - \mu N ; mg\sin\theta - \mu_k mg\cos\theta
    """,
    ("a exp(-gamma t) sin(omega t)", ("a", SCALE), ("gamma", UNIT), ("omega", SCALE), ("t", SCALE)): r"""
        right ae^{-\gamma t}\sin\omega t ; asin(ωt)e^(-γt) ; x(t) = a\sin\omega t\,e^{-\gamma t}
        right a exp(-gamma(t)) cos(omega t - pi/2)
        wrong ae^{-\gamma t}\cos\omega t ; a e^(-gamma t) sin(omega) t ; arcsin(omega t) e^(-gamma t)
        doubt a sin(omega t) e^-gamma t ; a e^(-gamma t) sin(wt)
    """,
    ("arcsin(x/a)", ("x", (-1, 1)), ("a", (1, 3))): r"""
        right asin(x/a) ; \sin^{-1}\frac{x}{a} ; sin^-1(x/a) ; sin⁻¹(x/a) ; atan2(x, sqrt(a²-x²)) ; π/2 - \arccos(x/a)
        wrong 1/sin(x/a) ; sin(x/a)^-1 ; arctan(x/a) ; arcsinh(x/a)
    """,
    ("tanh(x)", ("x", PLACE)): r"""
        right sinh x/cosh x ; \frac{e^x-e^{-x}}{e^x+e^{-x}} ; (eˣ-e⁻ˣ)/(eˣ+e⁻ˣ) ; 2expit(2x)-1 ; 1/\coth x
        right \sinh x\operatorname{sech}x ; expm1(2x)/(E^(2x)+1) ; sgn(x)|tanh(x)|
        wrong tan(x) ; tanh|x| ; \tanh^{-1}x
        doubt (e^2x-1)/(e^2x+1) ; (exp^(2x)-1)/(exp^(2x)+1)
    """,
    ("e^2 exp(-r/a_0)/(4 pi epsilon_0 r)", ("e", SCALE), ("r", SCALE), ("a_0", SCALE), ("epsilon_0", SCALE)): r"""
        right \frac{e^2}{4\pi\varepsilon_0 r}e^{-r/a_0} ; e² exp(-r/a₀)/(4πε₀r) ; e*e*np.e**(-r/a0)/(4*pi*epsilon0*r)
        wrong \frac{e}{4\pi\epsilon_0 r}\exp(-r/a_0) ; exp(2 - r/a0)/(4πε₀r)
        doubt e^2 exp(-r/a_0)/4πε₀r ; k e^2 exp(-r/a_0)/r
    """,
    ("hbar/(2 m Delta_x)", ("hbar", SCALE), ("m", SCALE), ("Delta_x", SCALE)): r"""
        right \frac{\hbar}{2m\Delta x} ; ħ/(2mΔx) ; \Delta v = ℏ/(2 m Δ x)
        wrong \frac{\hbar}{m\,\Delta x}
        doubt h/(4 pi m Delta_x) ; \hbar/2m\Delta x
    """,
    ("(nu s_0^2 + n xbar^2)/(nu + n)", ("nu", SCALE), ("s_0", SCALE), ("n", COUNT), ("xbar", PLACE)): r"""
        right \frac{\nu s^2_0 + n\bar{x}^2}{\nu+n} ; \hat\sigma^2 = \frac{\nu s_{0}^{2}+n\bar x^2}{n+\nu}
        right (νs₀²+nx̄²)/(ν+n) ; (\nu s0^2 + n\overline{x}^{2})/(\nu+n) ; (nu*s_0**2+n*x_bar**2)/(nu+n)
        wrong \frac{\nu s_0 + n\bar{x}^2}{\nu+n}
        doubt \frac{\nu s_0^2 + n\overline{x^2}}{\nu+n} ; (v s_0^2 + n xbar^2)/(v + n) ; (nu s_0^2 + n x^2)/(nu + n)
    """,
    ("theta_hat/(y_min v_star)", ("theta_hat", SCALE), ("y_min", SCALE), ("v_star", SCALE)): r"""
        right \frac{\hat\theta}{y_{\min}v_*} ; \widehat{\theta}/(y_{\text{min}} v^{*}) ; θ̂/(ymin v_\star)
        wrong \hat{\theta}y_\min/v_{*}
        doubt theta/(y_min v_star) ; theta_hat/(min(y) v_star)
    """,
    ("Gamma(alpha + beta)/(Gamma(alpha) Gamma(beta))", ("alpha", SCALE), ("beta", SCALE)): r"""
        right 1/B(\alpha,\beta) ; 1/beta(alpha, beta) ; \frac{\Gamma(\alpha+\beta)}{\Gamma(\alpha)\Gamma(\beta)}
        right exp(gammaln(α+β) - lgamma(α) - scipy.special.loggamma(β)) ; \frac{1}{\mathrm{B}(\alpha, \beta)}
        wrong Beta(alpha, beta) ; (alpha+beta)!/(alpha! beta!)
        doubt 1/B ; Γ(α+β)/Γ(α)Γ(β)
    """,
    ("(1 + erf(z/sqrt(2)))/2", ("z", PLACE)): r"""
        right \Phi(z) ; 1 - Φ(-z) ; stats.norm.cdf(z) ; \frac12\operatorname{erfc}(-z/\sqrt2) ; Φ(Φ⁻¹(pnorm(z)))
        wrong erf(z) ; 1 - Phi(z) ; \Phi^{-1}(z)
        doubt \phi(z) ; P(Z < z) ; \int_{-\infty}^z \phi(t) dt
    """,
    ("2 abs(x - y)", ("x", PLACE), ("y", PLACE)): r"""
        right 2|x-y| ; |2x-2y| ; |x-y| + |y-x| ; 2||x-y|| ; |-2||y-x| ; 2(x-y)^2/|x-y| ; 2\max\{x-y,\,y-x\}
        right 2(np.max([x, y]) - min(x, y)) ; 2\big|x-y\big| ; 2(x-y)(2Heaviside(x-y)-1)
        wrong 2|x|-|y| ; 2||x|-|y|| ; 2(x-y)
        doubt 2|x-y ; ±2(x-y)
    """,
    ("2E - 1", ("E", SCALE)): """
        right 2*E-1 ; -1+2E ; 2E - 1e0
        wrong 2e - 1
        doubt 2E-1
    """,
    ("max(0, ceil(s^2 (1/v - 1/t^2)))", ("s", (0.5, 4)), ("v", (0.03, 1.5)), ("t", (0.3, 2))): r"""
        right \max\left(0,\left\lceil \frac{s^2}{v}-\frac{s^2}{t^2}\right\rceil\right) ; -min(0, floor((s/t)^2 - s^2/v))
        right ceil(max(0, s^2 (t^2 - v)/(v t^2))) ; max(0, ceil(s^2/v - s^2/t^2 - 1e-9))
        right ceil((s^2/v - s^2/t^2 + |s^2/v - s^2/t^2|)/2) ; max(1, ceil(exp(2 ln s)/v - s^2/t^2 + 1)) - 1
        wrong max(0, floor(s^2 (1/v - 1/t^2)) + 1) ; \max(0, \lfloor s^2/v - s^2/t^2 + 1\rfloor)
    """,
}
CHECKS = {reference: Formula(expression="answer", over=dict(symbols)) for reference, *symbols in PROBLEMS}
CASES = [
    (reference, answer, OUTCOMES[line.split()[0]])
    for (reference, *_), lines in PROBLEMS.items()
    for line in lines.strip().splitlines()
    for answer in line.split(maxsplit=1)[1].split(" ; ")
]


def judge(check, reference, answer):
    def evidence_of(probes, value):
        return [take_evidence(probe, {"answer": value}) for probe in probes]

    return check.judge(evidence_of(check.probes(), answer), evidence_of(check.all_probes(), reference))[0]


def outside_a_raw_string(text):
    codes = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "\\": "\\"}
    return re.sub(r"\\(.)", lambda escape: codes.get(escape[1], escape[0]), text)


@pytest.mark.parametrize(("reference", "answer", "outcome"), CASES, ids=[ascii(case[1])[:50] for case in CASES])
def test_each_answer_gets_its_verdict_in_a_raw_string_or_not(reference, answer, outcome):
    for typed in {answer, outside_a_raw_string(answer)}:
        verdict = judge(CHECKS[reference], reference, typed)
        assert verdict.outcome is outcome, verdict.reason
        assert verdict.passed or verdict.given


@pytest.mark.parametrize(
    "answer", [None, ..., "", " ", "...", "$$", "?", "TODO", "I don't know", "y = ...", "y =", len]
)
def test_no_attempt_is_a_plain_zero(answer):
    verdict = judge(CHECKS["tanh(x)"], "tanh(x)", answer)
    assert (verdict.outcome, verdict.given) == (Outcome.FAILED, "")


def test_a_long_formula_costs_the_judge_little():
    assert len(list(readings("+".join(["x/2x"] * 20), ["x"]))) > 20
    assert len(list(readings("+".join(["x/2x"] * 399), ["x"]))) == 1
    for costly in ("x!", "besselk(2, x)"):
        verdict = judge(CHECKS["tanh(x)"], "tanh(x)", "+".join([costly] * 51))
        assert verdict.outcome is Outcome.NEEDS_PERSON and "too long" in verdict.reason


def test_like_doubts_share_a_given_and_are_not_followed():
    check = CHECKS["tanh(x)"]
    answers = (r"\frac{q}{x+1}", " \frac{q}{x + 1}", r"\frac{q}{x-1}", "q" * 500, "q" * 501)
    verdicts = [judge(check, "tanh(x)", answer) for answer in answers]
    assert verdicts[0].given == verdicts[1].given == r"typed \frac{q}{x+1}"
    assert len({verdict.given for verdict in verdicts}) == 4
    assert not any(map(check.may_follow, verdicts))
    assert check.may_follow(judge(check, "tanh(x)", "x"))


X = {"x": (0.1, 40), "y": (0.5, 3)}


@pytest.mark.parametrize(
    ("options", "reference", "right", "wrong"),
    [
        ({"over": X}, "ceil(x)", "-floor(-x)", "floor(x) + 1"),
        ({"over": X}, "floor(x/y)", "floor(exp(ln x - ln y))", "ceil(x/y) - 1"),
        ({"over": X}, "ceil(x)/3", "0.3333 ceil(x)", "0.3333 (floor(x) + 1)"),
        ({"over": X}, "ceil(y ln 2)", "ceil(0.69314718 y)", "floor(y ln 2) + 1"),
        ({"over": X}, "y", "y + floor(x + 1) - floor(x) - 1", "y (ceil(x) - floor(x))"),
        ({"over": X, "define": {"k": "ceil(x)"}}, "k y", "ceil(x) y", "floor(x + 1) y"),
        ({"over": X, "also_with": [{"y": 2}]}, "ceil(x/y)", "ceil(x/2)", "floor(x/2) + 1"),
        ({"over": X, "up_to": "factor", "variables": ["x"]}, "ceil(x y)", "y ceil(x y)", "floor(x y) + 1"),
        ({"over": X, "up_to": "constant", "variables": ["x"]}, "ceil(x)", "ceil(x - 1) + y", "floor(x)"),
        ({"over": {"n": range(7, 10**7)}}, "ceil(n/99991)", "floor((n + 99990)/99991)", "floor(n/99991) + 1"),
        ({"over": {"n": range(1, 50, 2)}}, "ceil(n/2)", "floor(n/2) + 1", "floor(n/2)"),
        ({"over": {"x": (0, 1)}}, "max(x, 0.00002)", "(x + 0.00002 + |x - 0.00002|)/2", "x"),
        ({"over": {"x": (0, 1)}}, "x", "min(x, 1)", "min(x, 49999/50000)"),
        ({"over": {"x": (-0.00002, 1)}}, "abs(x)", "x^2/|x|", "x"),
    ],
)
def test_edges_are_tried(options, reference, right, wrong):
    check = Formula(expression="answer", **options)
    assert judge(check, reference, right).passed
    assert judge(check, reference, wrong).outcome is Outcome.FAILED


SYMBOLS = ["a", "x", "Gamma", "E"]
LEAVES = st.sampled_from([*SYMBOLS, "pi", 2, 0.25, 2e-7])
TREES = st.recursive(
    LEAVES,
    lambda inner: (
        st.tuples(st.sampled_from(["neg", "exp", "Gamma", "arcsin", "abs"]), inner).map(list)
        | st.tuples(st.sampled_from(["add", "mul", "div", "pow", "max", "log", "Beta"]), inner, inner).map(list)
    ),
    max_leaves=8,
)
SCRAPS = r"( ) { } | ^ _ , ! / - = . 2 1e ² ₀ ½ e log sin B \frac \sqrt[ ] \bar \over \ floor"
PIECES = [*SYMBOLS, *SCRAPS.split(), " "]


@settings(max_examples=80, phases=[Phase.generate], derandomize=True, deadline=None, database=None)
@given(TREES)
def test_explicit_text_is_read_as_itself(tree):
    text = explicit_text(tree, SYMBOLS)
    parser = FormulaParser(read_tokens(text, SYMBOLS), SYMBOLS)
    scope = {name: Values(np.float64(0.3 + place / 7)) for place, name in enumerate(SYMBOLS)}
    with np.errstate(all="ignore"):
        found, expected = (evaluate(each, scope).numbers for each in (parser.tree(), tree))
    assert np.isclose(found, expected, equal_nan=True)
    assert not [each for each in parser.ambiguities if each.kind != "brackets"]


ANY_TEXT = Formula(expression="answer", over=dict.fromkeys(SYMBOLS, SCALE))


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_what_the_self_check_cannot_read_never_passes(text):
    verdict = judge(ANY_TEXT, "x", text)
    with suppress(Unreadable):
        describe_formula(text, SYMBOLS)
        return
    assert not verdict.passed
