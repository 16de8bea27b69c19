"""Admit only this user's browser, and only from fairgap's own pages."""

import secrets
import time

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fairgap.web.pages import MOST_BYTES, TOO_LARGE, message

LOOPBACK = "127.0.0.1"
HEADERS = {
    # The reports' charts carry their own styles.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'unsafe-inline'; img-src data:; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# For the lines around a file in a form.
_ALLOWANCE = 1 << 16


class Guard:
    """Wraps the application. Whoever shows a token gets a cookie, and is sent to `first_page`."""

    def __init__(self, app: ASGIApp, port: int, first_page: str) -> None:
        self.app, self.port, self.first_page = app, port, first_page
        self.last_use = time.time()
        self._token, self._cookie = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
        self._single_use: set[str] = set()
        # A browser shares its cookies among the ports of a host.
        self._cookie_name = f"fairgap-{port}"

    def address(self, once: bool = False) -> str:
        token = secrets.token_urlsafe(32) if once else self._token
        self._single_use |= {token} - {self._token}
        return f"http://{LOOPBACK}:{self.port}/?token={token}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(event: Message) -> None:
            if event["type"] == "http.response.start":
                MutableHeaders(scope=event).update(HEADERS)
            await send(event)

        await (self._in_its_place(Request(scope)) or self.app)(scope, receive, with_headers)

    def _in_its_place(self, request: Request) -> Response | None:
        """The answer to a request that must not reach the application."""
        headers, is_reading = request.headers, request.method in ("GET", "HEAD")
        host = headers.get("host")
        if host not in (f"{LOOPBACK}:{self.port}", f"localhost:{self.port}"):
            return message("Wrong address", "fairgap answers only at its own address.", 421)
        own = f"http://{host}"
        if headers.get("origin", own if is_reading else None) != own:
            return message("Refused", "That request came from another site.", 403)
        has_cookie = _same(request.cookies.get(self._cookie_name, ""), self._cookie)
        token = request.query_params.get("token")
        if is_reading and token and (self._accepts(token) or has_cookie):
            # After a redirect, a browser that came from another site would withhold the cookie.
            response = message("Opening fairgap", "", onward=self.first_page)
            response.set_cookie(self._cookie_name, self._cookie, httponly=True, samesite="strict")
            return response
        if not has_cookie:
            text = "Open the whole address that fairgap printed when it started, or start it again."
            return message("This page is locked", text, 403)
        if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return message("Refused", "That request came from another site.", 403)
        if "transfer-encoding" in headers:
            return message("Refused", "An upload must state its size.", 411)
        if int(headers.get("content-length", 0)) > MOST_BYTES + _ALLOWANCE:
            return message("That file is too large", TOO_LARGE, 413, back="/")
        self.last_use = time.time()
        return None

    def _accepts(self, token: str) -> bool:
        used = {each for each in self._single_use if _same(token, each)}
        self._single_use -= used
        return bool(used) or _same(token, self._token)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
