"""Compare our rendering of tests/rendering/formulas.txt with MathJax's, which Jupyter uses.

npm install --prefix FOLDER mathjax-full@3
python benchmarks/formulas.py FOLDER

It prints each formula that reads differently. In FOLDER it leaves pages that show the two side by side, and their
screenshots in Chromium and Firefox.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from html import escape
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from browser import chromium
from formula_reading import formulas, reading

from psetkit.web.rendering.markup import markdown_html
from psetkit.web.rendering.pages import static_page
from psetkit.web.rendering.pictures import data_uri

ROWS_PER_PAGE = 44
WIDTH, HEIGHT = 1700, 1750
CSS = """body { background: var(--card); font-size: 18px; } main { display: grid; grid-template-columns: 1fr 1fr; }
section { display: grid; grid-template-columns: 1fr 1fr; align-items: center; border: 1px solid var(--line); }
section > code { grid-column: span 2; font-size: 10px; } section .cell { margin: 0; } section img { margin: auto; }"""

TABLE_RULES = "<style>[data-line], [data-frame] { stroke-width: 70px; fill: none; }</style>"
MATHJAX = """
const load = (name) => require("mathjax-full/js/" + name + ".js");
const adaptor = load("adaptors/liteAdaptor").liteAdaptor();
load("handlers/html").RegisterHTMLHandler(adaptor);
const packages = load("input/tex/AllPackages").AllPackages.filter((name) => !/^(no|bussproofs|textmacros)/.test(name));
const serialiser = new (load("core/MmlTree/SerializedMmlVisitor").SerializedMmlVisitor)();
function convert(tex, options) {
  const InputJax = new (load("input/tex").TeX)({ packages, macros: { require: ["", 1] } });
  const OutputJax = new (load("output/svg").SVG)();
  return load("mathjax").mathjax.document("", { InputJax, OutputJax }).convert(tex, options);
}
console.log(JSON.stringify(JSON.parse(require("fs").readFileSync(0, "utf8")).map((tex) => ({
  mathml: serialiser.visitTree(convert(tex, { end: load("core/MathItem").STATE.CONVERT })),
  svg: adaptor.innerHTML(convert(tex, {})),
}))));
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where mathjax-full is installed")
    folder, typed = parser.parse_args().folder.resolve(), list(formulas())
    output = subprocess.check_output(["node", "-e", MATHJAX], input=json.dumps(typed), text=True, cwd=folder)
    rows, same, refused = [], 0, 0
    for tex, theirs in zip(typed, json.loads(output), strict=True):
        html = markdown_html(f"$${tex}\n$$")
        our_reading, their_reading = reading(html), reading(theirs["mathml"])
        same += our_reading == their_reading
        refused += "REFUSED" in our_reading
        if our_reading != their_reading:
            print(f"{tex}\n  psetkit: {our_reading}\n  MathJax: {their_reading}")
        picture = data_uri("image/svg+xml", theirs["svg"].replace("<defs>", TABLE_RULES + "<defs>", 1).encode())
        rows.append(f'<section><code>{escape(tex)}</code><div class="cell">{html}</div><img src="{picture}"></section>')
    print(f"{len(typed)} formulas: {same} read as in MathJax. {refused} are shown as typed.")
    for first in range(0, len(rows), ROWS_PER_PAGE):
        page = folder / f"formulas-{first // ROWS_PER_PAGE + 1}.html"
        body = "".join(rows[first : first + ROWS_PER_PAGE])
        page.write_text(static_page("psetkit on the left, MathJax on the right", f"<main>{body}</main>", CSS), "utf-8")
        photograph(page)


def photograph(page: Path) -> None:
    with chromium() as browser:
        tab = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        tab.goto(page.as_uri())
        tab.screenshot(path=page.with_suffix(".chromium.png"), full_page=True)
    with tempfile.TemporaryDirectory() as profile:
        options = ["--headless", "--profile", profile, f"--window-size={WIDTH}"]
        screenshot = ["--screenshot", str(page.with_suffix(".firefox.png"))]
        subprocess.run(["firefox-esr", *options, *screenshot, page.as_uri()], check=True, capture_output=True)


if __name__ == "__main__":
    main()
