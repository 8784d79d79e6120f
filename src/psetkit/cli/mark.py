from typing import TYPE_CHECKING

import click

from psetkit.cli import open_course, say

if TYPE_CHECKING:
    from psetkit.web.marking.access import Tokens


@click.command()
@click.argument("assignment")
@click.option(
    "--port", type=click.IntRange(0, 65535), help="Listen on this port. By default, the same free one at each start."
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def mark(assignment: str, port: int | None, no_browser: bool) -> None:
    """Mark written answers and doubtful results in your browser.

    The page is served on this machine only. Every change goes into the gradebook at once.
    """
    import threading
    import webbrowser

    from psetkit.cli._grading import leftover_lines
    from psetkit.cli._storage import storage_warnings
    from psetkit.notebooks.loading import load_assignment
    from psetkit.records.gradebook import Gradebook
    from psetkit.web.marking.server import serve
    from psetkit.web.marking.session import MarkingSession

    def announce(port: int, tokens: "Tokens") -> None:
        address = f"http://127.0.0.1:{port}/?token="
        click.echo(f"Mark {assignment} at\n\n    {address}{tokens.shared}\n\nPress Ctrl+C to stop. Nothing is lost.")
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=[address + tokens.single_use()], daemon=True).start()

    course = open_course()
    with Gradebook(course) as gradebook:
        session = MarkingSession(gradebook, load_assignment(course, assignment))
        say(*storage_warnings(course), *leftover_lines(session.leftovers))
        serve(session, port, announce)
