"""Starting and stopping the server."""

import errno
import ipaddress
import signal
import socket
import sys
from collections.abc import Sequence

import uvicorn

from nmt.errors import ConfigError
from nmt.events import Listener, Note
from nmt.files import PathLike
from nmt.machine import Machine
from nmt.server.application import application
from nmt.server.guard import Guard, checked_origin
from nmt.server.http_protocol import Protocol
from nmt.server.registry import Registry
from nmt.server.service import Service
from nmt.settings import check_number

# After SIGTERM, requests get so long to end. A client may never read its answer.
_SECONDS_TO_FINISH = 10
# How long a thread may keep Python to itself. At the usual 5 ms, a short request would wait that
# long, again and again, for the thread that reads a document.
_TURN_SECONDS = 0.0003


def serve(
    models: Sequence[PathLike],
    *,
    host: str = "127.0.0.1",
    port: int = 5000,
    learn: bool = False,
    glossary: PathLike | None = None,
    origins: Sequence[str] = (),
    threads: int | None = None,
    key: str | None,
    listener: Listener,
) -> None:
    """Serve until SIGTERM, and then finish the requests that are in progress."""
    threads = Machine(threads=threads).cores
    allowed = list(map(checked_origin, origins))
    with _bound(host, port, bool(key)) as listening:
        address, port = listening.getsockname()[:2]
        # Two batches are searched at once, and a document leaves cores to short requests.
        registry = Registry(models, glossary, (threads + 1) // 2, listener)
        service = Service(registry, key, learn, allowed, listener)
        config = uvicorn.Config(
            Guard(application(service), allowed, _is_loopback(address)),
            http=Protocol,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="critical",
            access_log=False,  # A query string holds users' text and the key.
            server_header=False,
        )
        shown = f"[{address}]" if ":" in address else address
        server = _Server(config, service, Note(f"Serving on http://{shown}:{port}"), listener)
        sys.setswitchinterval(_TURN_SECONDS)
        # uvicorn sends itself the signal again when it has finished.
        signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
        server.run([listening])


class _Server(uvicorn.Server):
    def __init__(
        self, config: uvicorn.Config, service: Service, ready: Note, listener: Listener
    ) -> None:
        super().__init__(config)
        self._service, self._ready, self._listener = service, ready, listener

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._listener(self._ready)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """A document is finished only when it has been fetched, which takes another request."""
        await self._service.documents.drain(lambda: self.force_exit)
        await super().shutdown(sockets)


def _is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address).is_loopback


def _bound(host: str, port: int, has_key: bool) -> socket.socket:
    """A listening socket. An address that other machines can reach is refused without a key."""
    check_number("--port", port, int, 0, 65535)
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP)
    except (OSError, UnicodeError):
        raise ConfigError(f"--host {host} is not an address. Give one such as 127.0.0.1.") from None
    family, *_, address = min(found, key=lambda one: one[0] != socket.AF_INET)
    if not has_key and not _is_loopback(str(address[0])):
        raise ConfigError(
            f"Other machines could reach --host {host}, so it needs a key. Put a long random one "
            "in the environment variable NMT_API_KEY."
        )
    try:
        listening = socket.create_server(address, family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ConfigError(f"Port {port} is in use. Choose another with --port.") from None
        raise ConfigError(
            f"{host}, port {port}, cannot be listened on: {error.strerror}. Choose another --host "
            "or --port."
        ) from None
    # Otherwise an answer's body would wait 40 ms behind its headers.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening
