"""Collect what a cell prints and displays, cutting a flood as it arrives."""

import base64
import codecs
import io
import json
import os
import select
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress

from psetkit.sandbox.protocol import Output

# The most that is kept of one cell, and of a whole notebook.
CELL_CHARACTERS = 100_000
CELL_OUTPUTS = 500
NOTEBOOK_BYTES = 48 * 2**20
NOTEBOOK_FIGURES = 200
CUT = {"output_type": "stream", "name": "stdout", "text": "\n[The rest of this cell's output was cut.]\n"}
_PIECE_BYTES = 2**20


class Recorder:
    """Holds the running cell's outputs and the descriptions of its figures, until they are taken."""

    def __init__(self) -> None:
        self.describe_figures = False
        self.render_figures = True
        self.wants_traceback = True
        self.in_a_fork = False
        """In a process that the student forked, whose copy of this recorder nobody will read."""
        self._pipes: dict[int, tuple[str, codecs.IncrementalDecoder]] = {}
        self._reading = threading.Lock()
        self.reset()

    def reset(self) -> None:
        """Start a new notebook."""
        self._bytes_left, self.figures_left = NOTEBOOK_BYTES, NOTEBOOK_FIGURES
        self.figures: list[object] = []
        self.clear()

    def wants_figure(self) -> bool:
        """Whether the next figure should be described."""
        return self.describe_figures and self.figures_left > 0

    def add_figure(self, description: object) -> None:
        self.figures_left -= 1
        self.figures.append(description)

    def clear(self) -> None:
        """Forget the cell's outputs so far, as `clear_output` does."""
        self._outputs: list[Output] = []
        self._displays: dict[str, Output] = {}
        self._characters_left, self._cut = CELL_CHARACTERS, False

    def take(self) -> tuple[list[Output], list[object]]:
        """Return the cell's outputs and figures, and start the next cell with none."""
        self.drain()
        outputs = [each | {"text": "".join(each["text"])} if "text" in each else each for each in self._outputs]
        if self._cut:
            outputs.append(CUT)
        figures, self.figures = self.figures, []
        self.clear()
        return outputs, figures

    def write(self, name: str, text: str) -> None:
        """Add text to the stream of this name, stdout or stderr."""
        room = min(self._characters_left, self._bytes_left) if len(self._outputs) < CELL_OUTPUTS else 0
        if len(text) > room:
            self._cut, text = True, text[:room]
        if text:
            self._characters_left -= len(text)
            self._bytes_left -= len(text)
            if self._outputs and self._outputs[-1].get("name") == name:
                self._outputs[-1]["text"].append(text)
            else:
                self._outputs.append({"output_type": "stream", "name": name, "text": [text]})

    def show(self, output: Output, display_id: str | None = None, *, update: bool = False) -> None:
        """Add an output that is not a stream, or `update` the one that has this `display_id`."""
        encoded = json.dumps(output, default=_as_text, skipkeys=True)
        is_error = output["output_type"] == "error"
        if len(encoded) > self._bytes_left or (len(self._outputs) >= CELL_OUTPUTS and not is_error):
            self._cut = True
            return
        self._bytes_left -= len(encoded)
        output = json.loads(encoded)
        if not update:
            self._outputs.append(output)
            self._displays[display_id or ""] = output
        elif display_id in self._displays:
            self._displays[display_id].update(output)

    @contextmanager
    def as_standard_streams(self) -> Iterator[None]:
        """Collect what Python code prints meanwhile."""
        with redirect_stdout(_RecordedOutput(self, "stdout", 1)), redirect_stderr(_RecordedOutput(self, "stderr", 2)):
            yield

    def capture_descriptors(self) -> None:
        """Also collect what subprocesses and compiled code write."""
        for name, descriptor in (("stdout", 1), ("stderr", 2)):
            readable, writable = os.pipe()
            os.dup2(writable, descriptor)
            os.close(writable)
            os.set_blocking(readable, False)
            self._pipes[readable] = name, codecs.getincrementaldecoder("utf-8")("replace")
        os.register_at_fork(after_in_child=lambda: setattr(self, "in_a_fork", True))
        threading.Thread(target=self._keep_draining, daemon=True).start()

    def drain(self) -> None:
        """Take in what is waiting in the pipes."""
        with self._reading:
            for pipe, (name, decoder) in self._pipes.items():
                with suppress(OSError):
                    self.write(name, decoder.decode(os.read(pipe, _PIECE_BYTES)))

    def _keep_draining(self) -> None:
        """Drain the pipes whenever they fill, so that nothing blocks on writing to them."""
        with suppress(OSError, MemoryError):
            while True:
                select.select(list(self._pipes), [], [])
                self.drain()


class _RecordedOutput(io.TextIOBase):
    """Stands in for `sys.stdout` or `sys.stderr`."""

    encoding = "utf-8"

    def __init__(self, recorder: Recorder, name: str, descriptor: int) -> None:
        self._recorder, self.name, self._descriptor = recorder, name, descriptor

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        if self._recorder.in_a_fork:
            os.write(self._descriptor, text.encode(errors="replace"))
        else:
            self._recorder.write(self.name, text)
        return len(text)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        """Do nothing: a cell that closes its output must not silence the later ones."""


def _as_text(value: object) -> str:
    """Turn what JSON cannot hold into text, as a notebook does."""
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)
