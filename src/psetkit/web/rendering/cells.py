"""A notebook's cells and outputs, in the form that its JSON has, as safe HTML."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from psetkit.notebooks.reading import SavedCell
from psetkit.web.rendering.code import code_html, plain_html
from psetkit.web.rendering.markup import markdown_html, safe_html
from psetkit.web.rendering.maths.macros import NO_MACROS, Macros
from psetkit.web.rendering.pictures import Pictures, bundled, joined, name_meant, no_pictures

Node = Mapping[str, Any]
"""A cell or an output, as a notebook's JSON has it."""

# Some editors insert a file's name as it is, though a space or bracket in it ends a Markdown link.
_SPACED_ATTACHMENT = re.compile(r"\]\(attachment:([^\n\"\]]{1,255}?\.(?:png|jpe?g|gif|webp|svg))\)", re.IGNORECASE)


def cell_html(cell: Node, pictures: Pictures = no_pictures, macros: Macros = NO_MACROS) -> str:
    """A cell and its outputs. `macros` are those that the rest of the notebook defines."""
    source = joined(cell.get("source"))
    if cell["cell_type"] == "markdown":
        attachments = {f"attachment:{name}": bundle for name, bundle in cell.get("attachments", {}).items()}

        def picture(path: str) -> str | None:
            name = name_meant(path, attachments)
            return bundled(attachments[name]) if name else pictures(path)

        source = _SPACED_ATTACHMENT.sub(lambda found: f"](attachment:{quote(found[1], safe='%')})", source)
        return f'<div class="cell prose">{markdown_html(source, picture, macros)}</div>'
    outputs = "".join(output_html(output, pictures) for output in cell.get("outputs", ()))
    return f'<div class="cell code">{code_html(source)}{outputs}</div>'


def saved_html(cell: SavedCell, pictures: Pictures = no_pictures, macros: Macros = NO_MACROS) -> str:
    """`cell_html` of a cell that was read from a file."""
    return cell_html(vars(cell), pictures, macros)


def output_html(output: Node, pictures: Pictures = no_pictures) -> str:
    """An output, in the richest of its forms that is safe to show."""
    kind, data = "output", output.get("data", {})
    if output["output_type"] == "stream":
        html = plain_html(joined(output.get("text")))
    elif output["output_type"] == "error":
        lines = output.get("traceback") or [f"{output.get('ename')}: {output.get('evalue')}"]
        kind, html = "output error", plain_html("\n".join(map(joined, lines)))
    elif picture := bundled(data):
        html = f'<img src="{picture}" alt="A figure">'
    elif markup := joined(data.get("text/markdown") or data.get("text/latex")):
        html = markdown_html(markup, pictures)
    else:
        # Of a widget or a script nothing is left, and its plain text says what it was.
        html = safe_html(joined(data.get("text/html")), pictures).strip() or plain_html(joined(data.get("text/plain")))
    return f'<div class="{kind}">{html}</div>'


def figures_in(cell: SavedCell) -> list[str]:
    """The pictures that a cell displayed, as data: URIs."""
    return [picture for output in cell.outputs if (picture := bundled(output.get("data", {})))]
