"""The templates of both pages. Whatever they are given is escaped, unless it is marked safe."""

from functools import cache, lru_cache
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup

from psetkit.web.rendering.markup import line_html
from psetkit.web.rendering.pages import static_page

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("psetkit.web.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "line": lru_cache(maxsize=4096)(lambda text: Markup(line_html(text))),
    "points": lambda value: f"{round(value, 2) + 0.0:g}",
    "counted": lambda count, noun: f"{count} {noun}{'' if count == 1 else 's'}",
}


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


def page(title: str, body: str) -> bytes:
    return static_page(title, body, _css()).encode(errors="replace")


@cache
def _css() -> str:
    return resources.files(__package__).joinpath("reports.css").read_text("utf-8")
