"""Put the marking page together, and serve it on loopback."""

import gc
import logging
import os
import socket
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from flask import Flask, Response, render_template, request
from pydantic import ValidationError
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from psetkit.errors import PsetkitError
from psetkit.web.marking.access import Tokens, guard
from psetkit.web.marking.api import api
from psetkit.web.marking.pages import pages
from psetkit.web.marking.session import MarkingSession
from psetkit.web.marking.sharing import sharing
from psetkit.web.marking.unequal import unequal
from psetkit.web.rendering import pages as rendered
from psetkit.web.rendering.filters import FILTERS
from psetkit.workflows.deciding.marking import OutOfDate, version

LARGEST_REQUEST_BYTES = 2**21
THREADS = 8
MOST_FAULTS_NAMED = 3
USUAL_PORTS = range(20_000, 30_000)
"""Below those that the system hands out by itself."""


def create_app(marking: MarkingSession, tokens: Tokens) -> Flask:
    app = Flask(__name__)
    app.extensions["marking"] = marking
    app.jinja_env.globals.update(marking=marking, version=version)
    app.jinja_env.filters |= FILTERS
    guard(app, tokens)
    app.register_blueprint(pages)
    app.register_blueprint(api)
    app.register_blueprint(sharing)
    app.register_blueprint(unequal)

    @app.get("/notebook.css")
    def stylesheet() -> Response:
        return Response(rendered.stylesheet(), mimetype="text/css")

    for kind in (PsetkitError, ValidationError, HTTPException):
        app.register_error_handler(kind, _refusal)
    return app


def _refusal(error: Exception) -> tuple[str | dict[str, str | None], int]:
    """The reply to a request that failed: JSON for the page's script, and otherwise a page."""
    if isinstance(error, HTTPException):
        message, status = error.description, error.code or 500
    elif isinstance(error, ValidationError):
        faults = error.errors()[:MOST_FAULTS_NAMED]
        message, status = " ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}." for each in faults), 400
    else:
        message, status = str(error), 409 if isinstance(error, OutOfDate) else 400
    if request.accept_mimetypes.best == "application/json":
        return {"error": message}, status
    return render_template("refusal.html", message=message), status


def serve(marking: MarkingSession, port: int | None, announce: Callable[[int, Tokens], None]) -> None:
    """Serve the marking page until the process is interrupted. `announce` is given the port and the tokens."""
    tokens = Tokens()
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server: Any = create_server(
        create_app(marking, tokens),
        sockets=[_listen(marking, port)],
        threads=THREADS,
        max_request_body_size=LARGEST_REQUEST_BYTES,
    )
    gc.freeze()  # Or each full collection, through all that nbgrader imported, holds up a keystroke.
    announce(int(server.effective_port), tokens)
    server.run()


def _listen(marking: MarkingSession, port: int | None) -> socket.socket:
    """Listen on this port. With none, the assignment has the same one at each start, unless that is taken.

    A browser keeps unsaved text by port, and a tab that is still open can go on only with its own.
    """
    if port is None:
        place = zlib.crc32(bytes(marking.course.root / marking.assignment.name)) % len(USUAL_PORTS)
        with suppress(OSError):
            return socket.create_server(("127.0.0.1", USUAL_PORTS[place]))
    try:
        return socket.create_server(("127.0.0.1", port or 0))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise PsetkitError(f"Port {port} cannot be used: {reason}. Choose another with --port.") from None
