"""Real headless Chromium, and a real `psetkit mark` for it to visit."""

import re
import shutil
import subprocess
from contextlib import contextmanager

from building import BIN
from playwright.sync_api import sync_playwright

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

# Markup that tries to run script or to fetch "fetched". The address is relative, so it could only reach the test's own
# server or folder.
HOSTILE_SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40" onload="alert(1)">'
    '<script>alert(1)</script><image href="fetched"/></svg>'
)
HOSTILE = [
    HOSTILE_SVG,
    "<script>alert(1)</script><script src=fetched></script>",
    "<img src=fetched onerror=alert(1)><img srcset=fetched><video poster=fetched src=fetched></video>",
    "![a](fetched) [b](javascript:alert(1)) [c](fetched) <a href=fetched ping=fetched>d</a>",
    "<style>@import 'fetched';</style><p style='background:url(fetched)'>a</p><table background=fetched><td>b</table>",
    "<iframe src=fetched></iframe><object data=fetched></object><embed src=fetched><link rel=stylesheet href=fetched>",
    "<meta http-equiv=refresh content='0;url=fetched'><base href=fetched><form action=fetched><input autofocus></form>",
    r"$\href{javascript:alert(1)}{a} \style{background:url(fetched)}{b} \text{<img src=fetched onerror=alert(1)>}$",
    "<math><mtext><table><mglyph><style><!--</style><img title='--><img src=fetched onerror=alert(1)>'>",
    '"><img alt="$" onerror="alert(1)$" src="data:image/png;base64,AAAA"></div></article><b id=rubric data-key=f>a',
]


@contextmanager
def chromium():
    """Playwright allows one of these at a time, so a fixture that holds it should have module scope."""
    program = shutil.which("chromium")
    assert program, "These tests need `chromium` on PATH."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


def watched_page(browser, **options):
    """A page with cookies of its own. It lists its `requested` addresses, and as `trouble` its errors and dialogs."""
    page = browser.new_context(**options).new_page()
    page.set_default_timeout(20_000)
    page.requested, page.trouble = [], []
    page.on("request", lambda request: page.requested.append(request.url))
    page.on("pageerror", lambda error: page.trouble.append(str(error)))
    page.on("console", lambda line: "Content Security Policy" in line.text and page.trouble.append(line.text))
    page.on("dialog", lambda dialog: (page.trouble.append(f"{dialog.type}: {dialog.message}"), dialog.accept()))
    return page


@contextmanager
def marking_server(root, *arguments):
    """Yields the address with its token. The server is killed, not asked to stop, since that must lose nothing."""
    command = [BIN / "psetkit", "mark", *arguments, "--no-browser"]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next((found[0] for line in server.stdout if (found := re.search(r"http://\S+", line))), None)
            assert address, "psetkit mark did not start."
            yield address
        finally:
            server.kill()


def sign_in(page, address, name):
    page.goto(address)
    page.get_by_label("Your name").fill(name)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    return page


def press(page, *keys):
    """On the marking page: press keys without a pause, then wait until all that they started is done."""
    for key in keys:
        page.keyboard.press(key)
    page.wait_for_selector('#desk[aria-busy="false"]')
