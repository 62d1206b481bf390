"""The endpoint's routes. Every answer is JSON, and a refusal is `{"error": its cause and remedy}`."""

import logging
import re
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager

import msgspec
import numpy as np
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from dm_lib.core.errors import UserError, explain
from dm_lib.serve import openapi
from dm_lib.serve.contract import MOST_BYTES
from dm_lib.serve.guard import TOKEN_VARIABLE, Guard
from dm_lib.serve.live import Follower
from dm_lib.serve.logbook import Logbook
from dm_lib.serve.reading import RequestError, parse

_log = logging.getLogger(__name__)

_JSON = re.compile(r"application/([\w.-]+\+)?json\s*(;.*)?", re.IGNORECASE)
_ROUTES = "Use POST /score, GET /health or GET /openapi.json."


class Endpoint:
    def __init__(self, follower: Follower, guard: Guard, logbook: Logbook | None) -> None:
        self._follower, self._guard, self._logbook = follower, guard, logbook
        self._scored = self._refused = 0
        self.app = Starlette(
            routes=[
                Route("/score", self._guarded(self._score), methods=["POST"]),
                Route("/health", self._guarded(self._health, needs_token=False)),
                Route("/openapi.json", self._guarded(self._schema)),
            ],
            exception_handlers={404: _no_route, 405: _no_route},
            lifespan=self._lifespan,
        )
        self.app.router.redirect_slashes = False

    @asynccontextmanager
    async def _lifespan(self, app: Starlette) -> AsyncIterator[None]:
        stop = threading.Event()
        following = threading.Thread(target=self._follower.follow, args=[stop], daemon=True)
        keeping = threading.Thread(
            target=self._logbook.keep if self._logbook else None, args=[stop], daemon=True
        )
        following.start()
        keeping.start()
        yield
        stop.set()
        await run_in_threadpool(keeping.join)
        await run_in_threadpool(following.join)

    def _guarded(
        self, route: Callable[[Request], Awaitable[Response]], needs_token: bool = True
    ) -> Callable[[Request], Awaitable[Response]]:
        async def guarded(request: Request) -> Response:
            try:
                self._check(request, needs_token)
                return await route(request)
            except UserError as refusal:
                self._refused += 1
                status = refusal.status if isinstance(refusal, RequestError) else 422
                return _json(
                    {"error": str(refusal)}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else {}
                )
            except Exception as error:
                _log.exception("A request failed")
                fault = "DM Workbench has met a fault of its own. The server’s log has the details."
                return _json({"error": explain(error) or fault}, 500)

        return guarded

    def _check(self, request: Request, needs_token: bool) -> None:
        if not self._guard.knows(host := request.headers.get("host", "")):
            raise RequestError(
                400, f"This server does not go by “{host}”. Use its address, or start it with --allow-host."
            )
        if needs_token and not self._admits(request):
            raise RequestError(
                401,
                f"The token is absent or wrong. Send the server’s {TOKEN_VARIABLE} as “Authorization: Bearer …”.",
            )

    def _admits(self, request: Request) -> bool:
        return self._guard.admits(request.headers.get("authorization", ""))

    async def _score(self, request: Request) -> Response:
        rows, response = await run_in_threadpool(self._answer, await _body(request))
        self._scored += rows
        return response

    def _answer(self, body: bytes) -> tuple[int, Response]:
        """One model reads, scores and signs a request, whatever is promoted meanwhile."""
        items, is_batch = parse(body)
        served = self._follower.served
        contract, read, results = served.contract, served.reader.read(items), []
        if read.rows:
            scores = served.engine.score(read.rows)
            results = contract.results(read.rows, scores)
            if self._logbook:
                self._logbook.note(served, read, int(np.isfinite(contract.model.task.ranked(scores)).sum()))
        answer = contract.identity | ({"results": results} if is_batch else results[0])
        return len(results), _json(answer | ({"remarks": read.remarks} if read.remarks else {}))

    async def _health(self, request: Request) -> Response:
        """200 even when degraded, since it still scores and a restart might leave nothing that does."""
        served, logbook = self._follower.served, self._logbook
        problems = list(filter(None, [self._follower.problem, logbook.problem if logbook else None]))
        status = {"status": "degraded" if problems else "ok"}
        if not self._admits(request):
            return _json(status)
        detail = {
            "problems": problems,
            "logging": bool(logbook and served.record),
            "rows_scored": self._scored,
            "requests_refused": self._refused,
            "rows_not_logged": logbook.dropped if logbook else 0,
        }
        return _json({**status, **served.contract.identity, **detail})

    async def _schema(self, request: Request) -> Response:
        return _json(openapi.document(self._follower.served.contract, bool(self._guard.token)))


async def _body(request: Request) -> bytes:
    """Insisting on JSON's type also keeps out the forms that any web page may post to loopback."""
    headers = request.headers
    if not _JSON.fullmatch(kind := headers.get("content-type", "")):
        has = f"is “{kind}”" if kind else "is not stated"
        raise RequestError(415, f"The content type {has}. Send JSON, with “Content-Type: application/json”.")
    if (packing := headers.get("content-encoding", "identity")).lower() != "identity":
        raise RequestError(415, f"The body is encoded as “{packing}”. Send it uncompressed.")
    _check_size(int(headers.get("content-length", 0)))
    body = bytearray()
    try:
        async for piece in request.stream():
            body += piece
            _check_size(len(body))
    except ClientDisconnect:
        raise RequestError(400, "The body broke off. Send it again.") from None
    return bytes(body)


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise RequestError(
            413, f"The body is over the limit of {MOST_BYTES // 10**6} MB. Send fewer rows at once."
        )


async def _no_route(request: Request, error: Exception) -> Response:
    message = f"There is no {request.method} {request.scope['path']}. {_ROUTES}"
    return _json({"error": message}, getattr(error, "status_code", 404), getattr(error, "headers", None))


def _json(document: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(document), status, headers, "application/json")
