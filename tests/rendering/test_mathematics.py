import re

import pytest
from browser import chromium, watched_page
from building import PROJECT
from formula_reading import formulas, reading

from psetkit.notebooks.delimiters import formulas_and_code
from psetkit.notebooks.reading import SavedCell, cells_in
from psetkit.web.rendering.markup import markdown_html
from psetkit.web.rendering.maths.macros import macros_in
from psetkit.web.rendering.maths.mathml import formula_html
from psetkit.web.rendering.pages import static_page


def found_in(text):
    """How each formula in a text reads, and the words that are left."""
    html = markdown_html(text).replace("</math><wbr><math>", "")
    formula = r'<math.*?</math>|<code class="tex">.*?</code>'
    left = re.sub(r"<[^>]*>", "", re.sub(formula, "@", html, flags=re.DOTALL))
    return [reading(each) for each in re.findall(formula, html, re.DOTALL)], " ".join(left.split())


def test_students_formulas_keep_their_structure():
    expected = formulas()
    assert len(expected) > 150
    assert {tex: reading(markdown_html(f"$${tex}\n$$")) for tex in expected} == expected


def test_a_macro_after_a_roots_index_is_all_under_the_root():
    assert found_in(r"$\def\s{a+b} \sqrt[3]\s \sqrt [\s] \s \s$") == found_in(r"$\sqrt[3]{a+b} \sqrt[a+b]{a+b} a+b$")


def test_the_sanitiser_keeps_all_that_a_formula_needs():
    def marks(html):
        return sorted(re.findall(r'<m\w+| [a-z]+="[^"]*"', re.sub("<span[^>]*>", "", html)))

    for tex in formulas():
        (formula,) = formulas_and_code(text := f"$${tex}\n$$")
        assert marks(markdown_html(text)) == marks(formula_html(formula, {})), tex


@pytest.mark.parametrize(
    ("text", "readings", "words"),
    [
        (
            "So $$\\begin{aligned} a &= b \\\\\n+ c &= d \\end{aligned}$$ follows.",
            ["table{a&=b;+c&=d}"],
            "So @ follows.",
        ),
        ("So\n\\begin{align*}\na &= b \\\\\n\n- c &= d\n\\end{align*}", ["table{a&=b;−c&=d}"], "So @"),
        (r"\begin{matrix} \begin{matrix} a \end{matrix} & b \end{matrix}", ["table{table{a}&b}"], "@"),
        ("> $$a \\\\\n> b$$", ["table{a;b}"], "@"),
        ("$a*b$ and $c*d$", ["a*b", "c*d"], "@ and @"),
        (r"\(a_1\), \\(b_1\\), \[c_1\] and \\[d_1\\]", ["a_{1}", "b_{1}", "c_{1}", "d_{1}"], "@, @, @ and @"),
        ("<p>$a<b$ and $c>d$</p>", ["a<b", "c>d"], "@ and @"),
        ("| $|a|$ | $b$ |\n|-|-|", ["|a|", "b"], "@ @"),
        (r"$\text{a $b$}$ and $c$", ["ab", "c"], "@ and @"),
        ("$a$$b$, $ c $ and $d\ne$", ["a", "b", "c", "de"], "@@, @ and @"),
        (r"$\frac{a$ and then", ["REFUSED"], "@ and then"),
        (
            "From $5 to $10, or $3, so $x$ and $2$ and $2 x $.",
            ["x", "2", "2x"],
            "From $5 to $10, or $3, so @ and @ and @.",
        ),
        ("$2x$5, $3(n)$2 and $2N$1", ["2x", "3(n)", "2N"], "@5, @2 and @1"),
        ("$5-$10, $5k/$7k, US$5 or A$8", [], "$5-$10, $5k/$7k, US$5 or A$8"),
        ("It costs $5.\n\nThat costs $6.", [], "It costs $5. That costs $6."),
        (r"\$a\$ in \[0, 1\]", [], "$a$ in [0, 1]"),
        ("`df$a` and <code>df$b</code> and $c$", ["c"], "df$a and df$b and @"),
        ("- a\n  ```\n  $a$\n\n  $b\n  ```\n$c$", ["c"], "a$a$ $b @"),
        ("Code:\n\n    x = '$a$'", [], "Code: x = '$a$'"),
        ("$a % left out\n+ b$ and $95% of c$", ["a+b", "REFUSED"], "@ and @"),
        (r"$\newcommand{\E}{\mathbb{E}}$ So $\E[x]$", ["double{E}[x]"], "So @"),
        (r"$\def\s{a+b} \frac1\s \sqrt\s \s$", ["frac{1}{a+b}root{a+b}a+b"], "@"),
        (r"$\def\ten{10} x^\ten y_\ten \ten$", ["x^{10}y_{10}10"], "@"),
        ("$x\u0304^2 + θ\u0302$", ["x^{¯}^{2}+θ^{ˆ}"], "@"),
        ("$" + r"(\mu)[x^{2})\big(a\big)\left(b\right)" * 20 + "$", ["(μ)[x^{2})(a)(b)" * 20], "@"),
    ],
)
def test_formulas_are_found_where_a_notebook_finds_them(text, readings, words):
    assert found_in(text) == (readings, words)


@pytest.mark.parametrize(
    "tex",
    [
        r"\left( a",
        "x^",
        r"\E[x]",
        r"\def\a{\a}\a",
        r"\def\a#1{\a{#1#1}}\a x",
        r"\begin{align} a \end{gather}",
        r"\sqrt" * 1500,
        r"\def\a{" + r"\hat" * 50 + "}" + r"\a" * 190 + " " * 500 + "x",  # Would overflow math-core's stack.
        *(
            unclosed * 16 for unclosed in ("(x", r"\langle x", r"\lvert x", "{[}", "(x^)", r"(\frac1)")
        ),  # 40 would take hours.
    ],
    ids=lambda tex: tex[:20],
)
def test_a_formula_that_fails_is_shown_as_typed(tex):
    assert f'<code class="tex">{tex}</code>' in markdown_html(f"${tex}$")


def test_macros_hold_throughout_a_notebook_unless_they_change():
    sources = [r"$\def\a{x} \def\b{y}$", r"$\def\b{z}$ `$\def\c{w}$`"]
    macros = macros_in(SavedCell("markdown", source) for source in sources)
    assert reading(markdown_html(r"$\a$ $\b$ $\c$", macros=macros)) == "xREFUSEDREFUSED"
    assert reading(markdown_html(r"$\a$")) == "REFUSED"


def test_a_browser_draws_what_changes_the_meaning():
    text = r"$$\begin{pmatrix} 1 \\ 2 \\ 3 \end{pmatrix} \overline{xy} \not\propto \cancel{a}$$ $\nonsense$"
    assert "font/woff2" not in static_page("", markdown_html("No formula."))
    with chromium() as browser:
        page = watched_page(browser)
        page.set_content(static_page("", markdown_html(text)))
        assert page.evaluate("document.fonts.ready.then((fonts) => [...fonts].map((font) => font.status))") == [
            "loaded"
        ]

        def style(selector, name, part=None):
            return page.locator(selector).evaluate("(e, [name, part]) => getComputedStyle(e, part)[name]", [name, part])

        assert page.locator("mo").first.bounding_box()["height"] > 0.9 * page.locator("mtable").bounding_box()["height"]
        assert style("mrow.rule-top", "borderTopWidth") == "1px"
        assert all("gradient" in style(f"{tag}.updiagonalstrike", "backgroundImage") for tag in ("mo", "mrow"))
        assert "as typed" in style(".tex", "content", "::before") and page.trouble == []

        page.set_content(static_page("", markdown_html(r"$\bar D \frac12\frac34 \Bigg)^2$")))
        page.evaluate("document.fonts.ready")
        first, second = (fraction.bounding_box() for fraction in page.locator("mfrac").all())
        assert second["x"] - first["x"] - first["width"] > 2
        assert float(style("mover > mo", "paddingBottom").removesuffix("px")) > 1.5
        assert page.locator("msup mo").bounding_box()["height"] > 35


@pytest.mark.parametrize("master", sorted(PROJECT.glob("source/hw*/*.ipynb")), ids=lambda path: path.stem)
def test_every_formula_of_the_course_is_converted(master):
    html = "".join(markdown_html(cell.source) for cell in cells_in(master) if cell.cell_type == "markdown")
    assert "<math" in html and re.findall(r'class="tex">(.*?)</code>', html, re.DOTALL) == []
