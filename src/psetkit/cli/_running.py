"""What the commands that run students' code share."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import click


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Show a progress bar. The function that it gives takes how many are done, and of how many."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=4) as progress:
        task = progress.add_task(title, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)


def stop_as_on_ctrl_c() -> None:
    """Let `kill` and a closed terminal end the sandboxes and delete their files. `nohup` is respected."""
    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
            click.get_current_context().call_on_close(partial(signal.signal, number, signal.SIG_DFL))
