"""Listening on a socket."""

import contextlib
import ipaddress
import logging
import socket
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import uvicorn

from gmmrec.errors import GmmrecError
from gmmrec.web.app import create_app
from gmmrec.web.guard import Guard
from gmmrec.web.service import Service

_UPLOADS_PER_WORKER = 4

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Server:
    """It is warm, and connections queue up until `run` serves them."""

    url: str
    _listener: socket.socket
    _engine: uvicorn.Server

    def run(self) -> None:
        self._engine.run([self._listener])


@contextlib.contextmanager
def open_server(service: Service, host: str, port: int, allowed_hosts: Sequence[str], jobs: int) -> Iterator[Server]:
    """Port 0 takes any free port."""
    with _listen(host, port) as listener, ThreadPoolExecutor(jobs) as workers:
        bound, port = listener.getsockname()[:2]
        address = ipaddress.ip_address(bound)
        if not address.is_loopback:
            logger.warning("listening on %s: anyone who can reach it may use it, without a password", bound)
        workers.submit(service.warm_up).result()
        app = Guard(
            create_app(service, workers, _UPLOADS_PER_WORKER * jobs), [host, *allowed_hosts], address.is_unspecified
        )
        # An access log would record the names of people's files.
        config = uvicorn.Config(app, lifespan="off", ws="none", log_config=None, access_log=False, server_header=False)
        shown = ("::1" if address.version == 6 else "127.0.0.1") if address.is_unspecified else host
        yield Server(f"http://{f'[{shown}]' if ':' in shown else shown}:{port}/", listener, uvicorn.Server(config))


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise GmmrecError(f"cannot listen on {host} port {port}: {reason}. Try another --port or --host") from None
    # Connections inherit this. Without it, an answer's body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
