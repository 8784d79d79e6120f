"""Fill in the templates of the reports. Whatever they are given is escaped, unless it is marked safe."""

from functools import cache
from importlib import resources

import jinja2

from psetkit.web.rendering.filters import FILTERS
from psetkit.web.rendering.pages import static_page

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("psetkit.web.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= FILTERS


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)


def page(title: str, body: str) -> bytes:
    """The whole file of a page that has this trusted `body`."""
    return static_page(title, body, _css()).encode(errors="replace")


@cache
def _css() -> str:
    return resources.files(__package__).joinpath("reports.css").read_text("utf-8")
