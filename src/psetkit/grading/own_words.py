"""What a student wrote for a question that a person marks, as it is kept for comparing answers."""

from collections.abc import Sequence

from psetkit.grading.cells import Cell
from psetkit.notebooks.phrases import LONGEST_PASSAGE, PICTURE, Passage


def own_words(cells: Sequence[Cell]) -> tuple[Passage, ...]:
    """Each cell's text, without its pictures and the lines that it was handed out with."""
    passages = []
    for cell in cells:
        given = {line.strip() for line in cell.master.released.splitlines()} - {""} if cell.master else set()
        source = cell.source if cell.is_code else PICTURE.sub(" ", cell.source)
        text = "\n".join(line for line in source.splitlines() if line.strip() not in given).strip("\n")
        passages.append(Passage(text[:LONGEST_PASSAGE].encode(errors="replace").decode(), cell.is_code))
    return tuple(passages)


def shows_pictures(cells: Sequence[Cell]) -> bool:
    return any(cell.attachments or (not cell.is_code and PICTURE.search(cell.source)) for cell in cells)
