"""One check for every request. Streamlit checks the Host of its socket alone, and guards no download."""

import asyncio
from collections.abc import Iterator
from typing import Any

from starlette.requests import HTTPConnection, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.proto.AuthRedirect_pb2 import AuthRedirect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.web.server.starlette.starlette_websocket import is_host_allowed

from dm_lib.access.actor import Actor
from dm_lib.access.server import is_loopback
from dm_lib.ui.gate.doors import Door

_HEALTH = "/_stcore/health"
_MEDIA = "/media/"
_RECHECK_SECONDS = 2


class Gate:
    def __init__(self, app: ASGIApp, door: Door | None) -> None:
        self._app, self._door = app, door
        self._offered_to_reviewers: set[str] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        connection, door = HTTPConnection(scope), self._door
        actor = door.identify(connection.cookies) if door else None
        refusal = self._refusal(connection, actor)
        if scope["type"] == "http":
            answer = refusal or (await _answer(Request(scope, receive), door, actor) if door else None)
            return await (answer or self._app)(scope, receive, send)
        if refusal or (door and not actor):
            return await send({"type": "websocket.close", "code": 1008})
        if door and actor:
            receive = _while_admitted(door, connection, receive, send)
            send = send if actor.may_edit else self._noting_downloads(send)
        return await self._app(scope, receive, send)

    def _refusal(self, connection: HTTPConnection, actor: Actor | None) -> Response | None:
        path, (local_address, _) = connection.scope["path"], connection.scope.get("server") or (None, None)
        if not (self._door or is_loopback(local_address)):
            reason = "This app has no sign-in, so it answers only on its own machine."
        elif path != _HEALTH and not is_host_allowed(connection.headers.get("host")):
            reason = "The app does not answer under this name. Use the “url” in its server.toml."
        elif self._door and _from_elsewhere(connection, self._door):
            reason = "The app answers only its own pages."
        elif actor and not actor.may_edit and not self._for_reviewers(path):
            reason = "A reviewer can neither upload files nor fetch an analyst’s download."
        else:
            return None
        return PlainTextResponse(reason, 403)

    def _for_reviewers(self, path: str) -> bool:
        """A download's address works for anyone who has it, so reviewers get only those shown to one."""
        if path.startswith(_MEDIA):
            return path in self._offered_to_reviewers
        return not path.startswith("/_stcore/upload_file")

    def _noting_downloads(self, send: Send) -> Send:
        async def noting(message: Message) -> None:
            if _MEDIA.encode() in (sent := message.get("bytes") or b""):
                self._offered_to_reviewers.update(_addresses(ForwardMsg.FromString(sent)))
            await send(message)

        return noting


def _addresses(message: Any) -> Iterator[str]:
    """The URL fields of one of Streamlit's messages. Its other text may be whatever a reviewer typed."""
    for field, value in message.ListFields():
        if field.name == "url":
            yield value
        elif field.message_type and not field.message_type.GetOptions().map_entry:
            for each in [value] if hasattr(value, "ListFields") else value:
                yield from _addresses(each)


def _from_elsewhere(connection: HTTPConnection, door: Door) -> bool:
    """Whether another site's page made the request. One on another port of this host would send the cookie."""
    origin, host = connection.headers.get("origin"), connection.headers.get("host")
    return origin not in (None, door.server.origin, f"http://{host}", f"https://{host}")


async def _answer(request: Request, door: Door, actor: Actor | None) -> Response | None:
    """What the door says in the app's place, if anything."""
    if request.scope["path"] in (_HEALTH, *door.open_paths):
        return None
    return door.intercept(request) if actor else await door.admit(request)


def _while_admitted(door: Door, connection: HTTPConnection, receive: Receive, send: Send) -> Receive:
    """Pass no click on once a session has ended, and send even an idle page back to the sign-in form."""

    async def checked() -> Message:
        pending = asyncio.ensure_future(receive())
        try:
            while True:
                await asyncio.wait([pending], timeout=_RECHECK_SECONDS)
                if pending.done() and pending.result()["type"] != "websocket.receive":
                    return pending.result()
                if not door.identify(connection.cookies):
                    leave = ForwardMsg(auth_redirect=AuthRedirect(url="/"))
                    await send({"type": "websocket.send", "bytes": leave.SerializeToString()})
                    await send({"type": "websocket.close", "code": 1008})
                    return {"type": "websocket.disconnect", "code": 1008}
                if pending.done():
                    return pending.result()
        finally:
            pending.cancel()

    return checked
