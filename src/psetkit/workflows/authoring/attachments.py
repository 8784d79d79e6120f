"""Warn of pictures that students on Colab will not see."""

from collections.abc import Iterator

from psetkit.notebooks.code import squeezed
from psetkit.notebooks.masters import Master


def unshown_attachments(master: Master) -> Iterator[str]:
    """A warning for each cell that has a pasted picture."""
    for cell in master.cells:
        if names := sorted(cell.node.get("attachments", ())):
            where = f"cell {cell.name}" if cell.name else f"the cell that starts `{squeezed(cell.released)[:30]}`"
            yield (
                f"{master.name}.ipynb, {where}: Colab does not show attachments, such as {', '.join(names)}. "
                "Link to the picture on the web, or draw it with code."
            )
