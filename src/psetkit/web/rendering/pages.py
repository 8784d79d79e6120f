"""A page that is one file, and that a browser lets fetch and run nothing."""

import base64
import hashlib
from functools import cache
from html import escape
from importlib import resources

from psetkit.web.rendering.pictures import data_uri


@cache
def stylesheet(*, with_maths_font: bool = True) -> str:
    """The CSS for what this package renders. Without the maths font, no bracket or root stretches."""
    files = resources.files(__package__)
    css = files.joinpath("notebook.css").read_text("utf-8")
    if not with_maths_font:
        return css
    font = data_uri("font/woff2", files.joinpath("maths/font/psetkit-maths.woff2").read_bytes())
    return f'{css}@font-face {{ font-family: "psetkit maths"; src: url({font}); }}\n'


def static_page(title: str, body: str, css: str = "") -> str:
    """A whole page, from a trusted `body` and `css`.

    Its policy forbids `style` attributes, so use classes or SVG attributes.
    """
    style = stylesheet(with_maths_font="<math" in body) + css
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; img-src data:; font-src data:; style-src 'sha256-{digest}'; "
        "base-uri 'none'; form-action 'none'"
    )
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{style}</style></head>\n<body>{body}</body></html>\n"
    )
