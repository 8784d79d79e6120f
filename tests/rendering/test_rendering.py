import base64
import io
import random
import re
from html import escape
from html.parser import HTMLParser

import pytest
from browser import HOSTILE, HOSTILE_SVG, chromium, watched_page
from PIL import Image

from psetkit.errors import PsetkitError
from psetkit.web.rendering.cells import cell_html, output_html
from psetkit.web.rendering.markup import LONGEST_MARKUP, line_html, markdown_html, safe_html
from psetkit.web.rendering.pages import static_page
from psetkit.web.rendering.pdf import pdf_pages
from psetkit.web.rendering.pictures import data_uri, inlined


def picture(kind="PNG", **options):
    Image.new("RGB", (30, 20), "red").save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def words(html):
    return re.sub(r"<[^>]*>", "", html)


class Inert(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag not in {"script", "style", "svg", "iframe", "object", "embed", "link", "meta", "base", "form", "a"}
        for name, value in attributes:
            assert not name.startswith(("on", "data-")) and name not in {"style", "href", "srcset", "id", "name"}
            assert name != "src" or (tag == "img" and value.startswith("data:image/"))


@pytest.mark.parametrize(
    "text",
    ["2*A*B*sc", "x**2 + y**2", "__init__ and _a_", "[0, 1](open)", "a\\*b &amp; <i>", "$5 or $6", "~~a~~", "# 1. - a"],
)
def test_staff_words_are_shown_as_typed(text):
    assert line_html(text) == escape(text)


def test_staff_words_have_code_formulas_and_lines():
    assert line_html("a<b\n`c*$d$` \\$") == "a&lt;b<br><code>c*$d$</code> $"
    assert re.fullmatch(r"2\*<math>.*</math>\*3", line_html("2*$x_1$*3"))


def test_pictures_come_from_the_cell_or_the_files_beside_it():
    uri = data_uri("image/png", picture())
    large = data_uri("image/png", bytes(LONGEST_MARKUP))
    source = f'![$x$ "y"]({large}) ![](attachment:my%20scan.png) <img src="./b c.png"> ![](../other.png) **bold**'
    attachments = {"my scan.png": {"image/png": base64.b64encode(picture()).decode()}}
    html = cell_html(
        {"cell_type": "markdown", "source": source, "attachments": attachments}, inlined({"b c.png": picture()})
    )
    assert re.findall(r'src="([^"]*)"', html) == [large, uri, uri]
    assert "not in the submission: ../other.png" in html and "<strong>bold" in html


@pytest.mark.parametrize(
    ("name", "link"),
    [
        ("Screen%20Shot.png", "Screen%20Shot.png"),
        ("Screen%20Shot.png", "Screen%2520Shot.png"),
        ("Screen Shot (2).png", "Screen Shot (2).png"),
        ("50% (a).PNG", "50% (a).PNG"),
        ("9.41\u202fAM.png", "9.41%E2%80%AFAM.png"),
        ("9.41%E2%80%AFAM.png", "9.41 AM.png"),
        ("Zoe\u0308.png", "Zo\u00eb.png"),
        ("a+b&c#1.png", "a+b&c#1.png"),
    ],
)
def test_an_attachment_is_found_however_its_name_is_spelt(name, link):
    attachments = {name: {"image/png": "AAAA"}, "other.png": {"image/png": "BBBB"}}
    for source in (f"![a](attachment:{link})", f'<img src="attachment:{link}" width=300>'):
        html = cell_html({"cell_type": "markdown", "source": source, "attachments": attachments})
        assert re.findall(r'src="([^"]*)"', html) == ["data:image/png;base64,AAAA"]


def test_a_link_is_shown_with_its_address():
    assert words(markdown_html("[my scan](https://example.invalid/a)")).strip() == "my scan (https://example.invalid/a)"


def test_outputs():
    table = {"text/html": "<style>x</style><table><tr><td>3</td></tr></table>", "text/plain": "no"}
    assert words(output_html({"output_type": "execute_result", "data": table})) == "3"
    script = {"text/html": "<script>1</script>", "text/plain": "<a widget>"}
    assert words(output_html({"output_type": "display_data", "data": script})) == "&lt;a widget&gt;"
    assert words(output_html({"output_type": "error", "traceback": ["\x1b[0;31mBad\x1b[0m <"]})) == "Bad &lt;"


GROWING = {
    "reopened tags": lambda n: "<p>" + "".join(f"<b x={i}>" for i in range(n)) + "<p>x" * n,
    "a reused link": lambda n: "[a] " * n + "\n\n[a]: http://x/" + "y" * n * 5,
    "a reused picture": lambda n: "![][a] " * (n // 30) + "\n\n[a]: data:image/png;base64," + "A" * n * 50,
    "a doubling macro": lambda n: r"$\def\a#1{\a{#1#1}}\a x$",
    "a reused macro": lambda n: r"$\def\a{" + "x+" * n + "}$" + r" $\a$" * (n // 10),
    "nested sidesets": lambda n: "$" + r"\sideset{}{}{" * (n // 150) + "x" + "}" * (n // 150) + "$",
}


@pytest.mark.parametrize("make", GROWING.values(), ids=GROWING)
def test_a_page_is_never_much_larger_than_its_source(make):
    text = make(3000)
    assert len(markdown_html(text)) < 20 * len(text)


def test_any_mixture_of_hostile_pieces_is_inert():
    generator = random.Random(1)
    pieces = [
        *HOSTILE,
        "$",
        "$$",
        "`",
        '"',
        "<",
        ">",
        "<math>",
        "<mtext>",
        "<table>",
        "<!--",
        "\n\n",
        "![",
        "](",
        "\ud800",
    ]
    for _ in range(400):
        chosen = generator.choices(pieces, k=6)
        text = "".join(piece[generator.choice([0, 0, len(piece) // 2]) :] for piece in chosen)
        for render in (markdown_html, safe_html, line_html):
            Inert().feed(render(text))


def test_a_static_page_is_inert_even_without_its_policy(tmp_path):
    bundles = [{kind: text} for text in HOSTILE for kind in ("text/html", "text/latex", "image/png")]
    outputs = [{"output_type": "display_data", "data": data} for data in (*bundles, {"image/svg+xml": HOSTILE_SVG})]
    cells = [{"cell_type": "markdown", "source": text} for text in HOSTILE]
    html = static_page(
        "</title>", "".join(map(cell_html, [*cells, {"cell_type": "code", "source": "", "outputs": outputs}]))
    )
    with chromium() as browser:
        for version in (html, re.sub(r"<meta http-equiv[^>]*>", "", html, count=1)):
            (path := tmp_path / "page.html").write_text(version, "utf-8")
            page = watched_page(browser)
            page.goto(path.as_uri(), wait_until="networkidle")
            assert [url for url in page.requested if not url.startswith("data:")] == [path.as_uri()]
            assert page.trouble == [] and page.locator("a, script, svg, iframe").count() == 0
            assert page.evaluate("getComputedStyle(document.body).margin") == "0px"
            assert page.locator("img").last.evaluate("picture => picture.naturalWidth") == 40


def test_a_pdf_becomes_pictures(tmp_path):
    (path := tmp_path / "scan.pdf").write_bytes(picture("PDF", save_all=True, append_images=[Image.new("RGB", (9, 9))]))
    pages, count = pdf_pages(path)
    red, green, _ = Image.open(io.BytesIO(base64.b64decode(pages[0].partition(",")[2]))).getpixel((99, 99))
    assert len(pages) == count == 2 and red > 200 > 50 > green
    path.write_bytes(b"%PDF-1.4 cut short")
    with pytest.raises(PsetkitError, match="Download it"):
        pdf_pages(path)
