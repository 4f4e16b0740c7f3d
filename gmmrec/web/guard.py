"""Keeping other web sites out. Any page that the user has open can make the browser send requests to this machine."""

import ipaddress
import re
from collections.abc import Iterable

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:\[\]]+))(?::\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src blob:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """Middleware. A site that points its own name at this machine is told by Host; any other by Origin.

    `any_address` admits every numeric Host, for a server on all interfaces: no site can make a number its own.
    """

    def __init__(self, app: ASGIApp, names: Iterable[str] = (), any_address: bool = False) -> None:
        self._app, self._any_address = app, any_address
        self._names = {host_name(name) or name.lower() for name in (*LOOPBACK_NAMES, *names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        reason = self._objection(scope) if scope["type"] == "http" else None
        app = JSONResponse({"status": "error", "message": reason}, 403) if reason else self._app
        await app(scope, receive, send_with_headers)

    def _objection(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        name = host_name(host)
        if not (name in self._names or (self._any_address and _is_address(name))):
            return f"this server does not answer to the name {host!r}; start it with --allow-host NAME if it should"
        foreign = "origin" in headers and headers["origin"].lower() not in (f"http://{host}", f"https://{host}")
        follows_link = (scope["method"], scope["path"], headers.get("sec-fetch-dest")) == ("GET", "/", "document")
        if foreign or (headers.get("sec-fetch-site") in ("cross-site", "same-site") and not follows_link):
            return "requests from other sites are refused"
        return None


def host_name(host: str) -> str:
    """The name or address in a Host header, without its port; empty if it is malformed."""
    match = _HOST.fullmatch(host.lower())
    return (match[1] or match[2]) if match else ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
