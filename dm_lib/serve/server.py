"""Running the endpoint on a socket."""

import gc
import logging
import socket
from contextlib import suppress

import uvicorn

from dm_lib.access.server import is_loopback
from dm_lib.core.errors import UserError
from dm_lib.project.project import Project
from dm_lib.serve.app import Endpoint
from dm_lib.serve.guard import Guard
from dm_lib.serve.live import Follower
from dm_lib.serve.logbook import Batching, Logbook

_log = logging.getLogger(__name__)

_MOST_CONNECTIONS = 1000
_IDLE_SECONDS = 75  # longer than load balancers usually keep a connection, so that they close it first
_DRAIN_SECONDS = 10


def run(project: Project, host: str, port: int, guard: Guard, batching: Batching | None) -> None:
    """Serve until interrupted. Nothing listens before the model is warm."""
    follower = Follower(project)
    endpoint = Endpoint(follower, guard, Logbook(follower, batching) if batching else None)
    config = uvicorn.Config(
        endpoint.app,
        lifespan="on",
        ws="none",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        limit_concurrency=_MOST_CONNECTIONS,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    gc.freeze()  # or each full collection walks every imported library, while requests wait
    with _listen(host, port) as listener, suppress(KeyboardInterrupt):
        address = f"{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        _log.info("Serving %s, at http://%s/score", follower.served.contract.label, address)
        if batching and not follower.served.record:
            _log.info("Requests will be logged for monitoring once a model is deployed.")
        if not is_loopback(host):
            _log.warning(
                "The token and the rows cross the network unencrypted. Put a proxy with HTTPS in front."
            )
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise UserError(
            f"Port {port} of “{host}” cannot be used: {cause}. Choose another --port or --host."
        ) from None
    # Otherwise a response's body can wait 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
