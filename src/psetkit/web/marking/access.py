"""Who may use the server: a browser on this machine, or at the end of a tunnel, that was given the token."""

import re
import secrets

from flask import Flask, Response, abort, redirect, request, session, url_for
from werkzeug.wrappers import Response as BaseResponse

_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "font-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_TOKEN_BYTES = 24


class Tokens:
    """The secrets that admit a browser: one that all markers share, and some that work once."""

    def __init__(self) -> None:
        self.shared = secrets.token_urlsafe(_TOKEN_BYTES)
        self._single_use: set[str] = set()

    def single_use(self) -> str:
        """A new token that works once.

        It is for a browser's command line, which other users of the machine can read.
        """
        self._single_use.add(token := secrets.token_urlsafe(_TOKEN_BYTES))
        return token

    def admit(self, token: str) -> bool:
        """Whether a token is good. One for a single use is then spent."""
        if token in self._single_use:
            self._single_use.discard(token)
            return True
        return secrets.compare_digest(token.encode(), self.shared.encode())


def guard(app: Flask, tokens: Tokens) -> None:
    """Make the app refuse other hosts, other sites and browsers without a token, and ask each marker's name."""
    app.secret_key = secrets.token_bytes(32)
    # Cookies take no account of ports, and one browser may have two assignments open.
    app.config.update(SESSION_COOKIE_NAME=f"psetkit-{secrets.token_hex(4)}", SESSION_COOKIE_SAMESITE="Lax")

    @app.before_request
    def check() -> BaseResponse | None:
        # Any port will do, since a tunnel has its own.
        if not _LOOPBACK.fullmatch(host := request.headers.get("Host", "")):
            abort(403, "This page answers only at localhost or 127.0.0.1.")
        reads = request.method in ("GET", "HEAD")
        if request.headers.get("Origin", f"http://{host}" if reads else "") != f"http://{host}":
            abort(403, "This request came from another site.")
        if request.endpoint in ("static", "stylesheet"):
            return None
        if request.path == "/" and tokens.admit(request.args.get("token", "")):
            session["admitted"] = True
            return redirect("/")
        if not session.get("admitted"):
            abort(403, "Open the address that `psetkit mark` printed, with its token. Each start has a new one.")
        if not session.get("who") and request.endpoint != "pages.name":
            return redirect(url_for("pages.name"))
        return None

    @app.after_request
    def protect(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response
