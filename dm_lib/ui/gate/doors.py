"""The two ways to sign in. A session lasts for a day, or until the server stops."""

import json
import secrets
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any
from urllib.parse import parse_qs, quote, unquote

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from streamlit import get_option
from streamlit.auth_util import get_cookie_with_chunks
from streamlit.user_info import AUTH_LOGIN_ENDPOINT, AUTH_LOGOUT_ENDPOINT, generate_login_redirect_url
from streamlit.web.server.starlette.starlette_app_utils import decode_signed_value
from streamlit.web.server.starlette.starlette_server_config import USER_COOKIE_NAME

from dm_lib.access import keys
from dm_lib.access.actor import Actor
from dm_lib.access.server import SESSION_SECONDS, Provider, Server, server_for
from dm_lib.core.errors import UserError
from dm_lib.ui.gate.page import KEY_FORM, PROVIDER_FORM, sign_in_page

_SESSION, _RETURN = "dm_session", "dm_return"
_CALLBACK = "/oauth2callback"
_LONGEST_FORM = 2000


class Door(ABC):
    open_paths: tuple[str, ...] = ()
    """Streamlit's routes that must answer somebody who has not signed in."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.secrets: dict[str, Any] = {}

    @abstractmethod
    def identify(self, cookies: Mapping[str, str]) -> Actor | None:
        """Who holds these cookies, if they may come in at this moment."""

    @abstractmethod
    async def admit(self, request: Request) -> Response:
        """The answer to somebody who has not signed in: the form, or what follows from it."""

    @abstractmethod
    def intercept(self, request: Request) -> Response | None:
        """The door's own answer to somebody who has signed in, if it has one."""

    def _redirect(self, address: str, cookie: str, value: str = "", seconds: int = 0) -> Response:
        """Go to an address on this server, and set a cookie; by default, delete it."""
        # A browser would take a path that starts with two slashes, of either kind, for another host.
        response = RedirectResponse("/" + address.lstrip("/\\"), 303)
        secure = self.server.origin.startswith("https:")
        response.set_cookie(cookie, value, seconds, secure=secure, httponly=True, samesite="lax")
        return response


class KeyDoor(Door):
    """The cookie holds a random token, so a key is never kept in the browser."""

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self._sessions: dict[str, tuple[str, float]] = {}
        if not keys.keys():
            print("Nobody has an access key yet. Make one with “dm access add NAME”.", file=sys.stderr)

    def identify(self, cookies: Mapping[str, str]) -> Actor | None:
        digest, ends = self._sessions.get(cookies.get(_SESSION, ""), ("", 0))
        key = keys.holder(digest) if time.time() < ends else None
        return Actor(key.name, key.role, self.server.reach) if key else None

    async def admit(self, request: Request) -> Response:
        if request.method != "POST":
            return sign_in_page(KEY_FORM)
        short = int(request.headers.get("content-length", _LONGEST_FORM)) < _LONGEST_FORM
        form = parse_qs((await request.body()).decode(errors="replace")) if short else {}
        if not (key := keys.holder(keys.digest(form.get("key", [""])[0]))):
            return sign_in_page(
                KEY_FORM, "That key is not known, or has been revoked. Check it, or ask for one."
            )
        token, now = secrets.token_urlsafe(), time.time()
        self._sessions = {held: session for held, session in self._sessions.items() if session[1] > now}
        self._sessions[token] = (key.digest, now + SESSION_SECONDS)
        return self._redirect(_asked(request), _SESSION, token, SESSION_SECONDS)

    def intercept(self, request: Request) -> Response | None:
        if request.url.path != AUTH_LOGOUT_ENDPOINT:
            return None
        del self._sessions[request.cookies[_SESSION]]
        return self._redirect("/", _SESSION)


class ProviderDoor(Door):
    """Streamlit's OpenID Connect login. Its cookie is read here, since Streamlit itself guards no route."""

    open_paths = (AUTH_LOGIN_ENDPOINT, AUTH_LOGOUT_ENDPOINT, _CALLBACK)

    def __init__(self, server: Server, provider: Provider) -> None:
        if not (find_spec("authlib") and find_spec("httpx")):
            raise UserError(
                'Signing in through a provider needs more packages: pip install "streamlit[auth]"'
            )
        super().__init__(server)
        self._provider, self._secret = provider, secrets.token_hex()
        self.secrets["auth"] = {
            "redirect_uri": server.origin + _CALLBACK,
            "cookie_secret": self._secret,
            "client_id": provider.client_id,
            "client_secret": provider.client_secret,
            "server_metadata_url": provider.server_metadata_url,
        }

    def identify(self, cookies: Mapping[str, str]) -> Actor | None:
        claims = self._claims(cookies)
        email = str(claims.get("email") or "").lower()
        verified = email and claims.get("email_verified", True) in (True, "true")
        role = self._provider.role(email) if verified else None
        return Actor(email, role, self.server.reach) if role else None

    async def admit(self, request: Request) -> Response:
        if request.method == "POST":
            return self._redirect(
                generate_login_redirect_url("default"), _RETURN, quote(_asked(request)), 900
            )
        if not (claims := self._claims(request.cookies)):
            return sign_in_page(PROVIDER_FORM)
        return sign_in_page(
            PROVIDER_FORM,
            f"“{claims.get('email') or 'That account'}” has no role here, or no verified email address. "
            "Ask whoever runs this server, or sign in as somebody else.",
        )

    def intercept(self, request: Request) -> Response | None:
        """Streamlit comes back from the provider to the front page, and not to the link that was followed."""
        asked = request.cookies.get(_RETURN)
        return self._redirect(unquote(asked), _RETURN) if asked and request.url.path == "/" else None

    def _claims(self, cookies: Mapping[str, str]) -> dict[str, Any]:
        def signed(name: str) -> bytes | None:
            return decode_signed_value(self._secret, name, cookies.get(name, ""), SESSION_SECONDS / 86400)

        claims: dict[str, Any] = json.loads(get_cookie_with_chunks(signed, USER_COOKIE_NAME) or "{}")
        return claims


def door_for(address: str | None) -> Door | None:
    """The door of a server that listens on this address, or None for a private one."""
    if not (server := server_for(address)):
        return None
    if get_option("server.baseUrlPath"):
        raise UserError("Sign-in needs the app at the root of its address. Leave server.baseUrlPath empty.")
    return ProviderDoor(server, server.oidc) if server.oidc else KeyDoor(server)


def _asked(request: Request) -> str:
    path = "/" if request.url.path == AUTH_LOGOUT_ENDPOINT else request.url.path
    return f"{path}?{request.url.query}".removesuffix("?")
