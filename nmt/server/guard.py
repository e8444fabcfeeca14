"""Checks Host and Origin, since a browser lets any page send requests to the user's own machine."""

import ipaddress
import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nmt.errors import ConfigError
from nmt.server.parameters import Refusal

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]
_FORWARDED = ("forwarded", "x-forwarded-for", "x-forwarded-proto", "x-real-ip", "via")
_USUAL_PORTS = {"http": ":80", "https": ":443"}


def checked_origin(url: str) -> str:
    """A URL from --allow-origin, as a browser writes it in the Origin header."""
    scheme, _, rest = url.strip().lower().partition("://")
    host, _, path = rest.partition("/")
    if not (scheme and host) or path or {"*", "@", "?", "#"} & set(host):
        raise ConfigError(
            f"--allow-origin {url} is not one site. Give a scheme and a host, as in "
            "https://tools.example.org."
        )
    return f"{scheme}://{host.removesuffix(_USUAL_PORTS.get(scheme, ''))}"


class Guard:
    def __init__(self, app: ASGIApp, origins: Sequence[str], on_loopback: bool) -> None:
        self._origins, self._on_loopback = origins, on_loopback
        self._app = CORSMiddleware(app, origins, ("GET", "POST"), ["*"]) if origins else app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        cause = self._cause_to_refuse(Headers(scope=scope))
        await (Refusal(403, cause).response() if cause else self._app)(scope, receive, with_headers)

    def _cause_to_refuse(self, headers: Headers) -> str | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        # Another name that leads here is a stranger's site, which has pointed it at this machine.
        if self._on_loopback and not (_names_loopback(host) or _named(host, self._origins)):
            return "The Host header must be localhost, a loopback address, or of --allow-origin."
        if origin is None or origin in self._origins or origin.partition("://")[2] == host != "":
            return None
        return (
            "Pages from this origin are not allowed. The server's --allow-origin would admit them."
        )


def _named(host: str, origins: Sequence[str]) -> str | None:
    """The origin that has this host. A proxy may pass it on without its port."""
    own = {origin.partition("://")[2]: origin for origin in origins}
    bare = {re.sub(r":\d+$", "", name): origin for name, origin in own.items()}
    return own.get(host) or bare.get(re.sub(r":(80|443)$", "", host))


def public_address(request: Request, origins: Sequence[str]) -> str:
    """The address by which a request's sender reaches this server. A proxy's must be allowed."""
    headers, direct = request.headers, str(request.base_url).rstrip("/")
    hosts = (headers.get(name, "").lower() for name in ("x-forwarded-host", "host"))
    if named := next(filter(None, (_named(host, origins) for host in hosts)), None):
        return named
    # A page at an allowed origin is ours behind a proxy, unless its browser says otherwise.
    origin, site = headers.get("origin"), headers.get("sec-fetch-site", "same-origin")
    if origin in origins and site == "same-origin" and _names_loopback(headers.get("host", "")):
        return str(origin)
    # nginx adds no header by default, but it speaks HTTP/1.0.
    is_proxied = request.scope["http_version"] == "1.0" or any(x in headers for x in _FORWARDED)
    return origins[0] if origins and is_proxied else direct


def _names_loopback(host: str) -> bool:
    try:
        name = None if {"@", "/", "?", "#"} & set(host) else urlsplit(f"//{host}").hostname
        return name == "localhost" or ipaddress.ip_address(name or "").is_loopback
    except ValueError:
        return False
