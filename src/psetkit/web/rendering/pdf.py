"""A PDF as pictures of its pages. A browser's own viewer would run its scripts and follow its links."""

import io
import subprocess
import sys
from pathlib import Path

from psetkit.errors import PsetkitError
from psetkit.web.rendering.pictures import data_uri

MOST_PAGES = 40
LONGEST_SIDE_PIXELS = 1600
MOST_SECONDS = 30
MOST_MEMORY_BYTES = 2**31


def pdf_pages(path: Path) -> tuple[list[str], int]:
    """The first pages as data: URIs, and how many there are in all. A process of its own draws them."""
    try:
        with path.open("rb") as file:
            command = [sys.executable, "-P", "-m", __name__]
            done = subprocess.run(command, stdin=file, capture_output=True, timeout=MOST_SECONDS, check=True)
    except subprocess.SubprocessError as error:
        raise PsetkitError("This PDF could not be drawn. Download it to read it.") from error
    count, *pages = done.stdout.decode().split()
    return pages, int(count)


def _draw() -> None:
    """Read a PDF from standard input, and print its number of pages and then a data: URI of each."""
    import pypdfium2  # type: ignore[import-untyped]

    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY_BYTES, MOST_MEMORY_BYTES))
    document = pypdfium2.PdfDocument(sys.stdin.buffer.read())
    print(len(document))
    for number in range(min(len(document), MOST_PAGES)):
        page, picture = document[number], io.BytesIO()
        page.render(scale=LONGEST_SIDE_PIXELS / max(page.get_size())).to_pil().convert("RGB").save(picture, "JPEG")
        print(data_uri("image/jpeg", picture.getvalue()))


if __name__ == "__main__":
    _draw()
