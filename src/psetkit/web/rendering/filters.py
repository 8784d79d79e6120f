"""The filters that the templates of the marking page and of the reports share."""

from functools import lru_cache

from markupsafe import Markup

from psetkit.errors import quantity
from psetkit.web.rendering.markup import line_html


@lru_cache(maxsize=4096)
def _line(text: str) -> Markup:
    return Markup(line_html(text))


def _points(value: float) -> str:
    """To two decimals at most. Adding zero turns -0 into 0."""
    return f"{round(value, 2) + 0.0:g}"


FILTERS = {"line": _line, "points": _points, "quantity": quantity}
