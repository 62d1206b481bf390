"""Who may call the endpoint: a token, and a check of the Host header against DNS rebinding."""

import hmac
import ipaddress
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from dm_lib.access.server import is_loopback
from dm_lib.core.errors import UserError

TOKEN_VARIABLE = "DM_SERVE_TOKEN"

_SHORTEST_TOKEN = 16
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d+)?", re.ASCII)
_MAKE_ONE = f"Set {TOKEN_VARIABLE} to a secret of at least {_SHORTEST_TOKEN} characters, with no spaces."


@dataclass(frozen=True)
class Guard:
    token: str | None = field(default=None, repr=False)
    names: frozenset[str] = frozenset()
    """The hosts that may be asked for, besides loopback."""
    any_address: bool = False
    """Whether any IP address may be asked for too. Rebinding needs a name."""

    @classmethod
    def of(cls, host: str, token: str | None, names: Iterable[str] = ()) -> "Guard":
        """The guard for a server on `host`. Refuses one that others could reach without a token."""
        wanted = {_name(name) or name for name in names}
        if token is not None and not re.fullmatch(f"[!-~]{{{_SHORTEST_TOKEN},}}", token):
            raise UserError(f"The token is too short, or has other than plain characters. {_MAKE_ONE}")
        if not token and (outer := [name for name in (host, *sorted(wanted)) if not is_loopback(name)]):
            raise UserError(
                f"Serving at “{outer[0]}” would let anyone on the network score rows. {_MAKE_ONE}"
            )
        return cls(token, frozenset({host.lower(), *wanted}), not is_loopback(host))

    def knows(self, host_header: str) -> bool:
        name = _name(host_header)
        return bool(name) and (is_loopback(name) or name in self.names or (self.any_address and _is_ip(name)))

    def admits(self, authorization: str) -> bool:
        if not self.token:
            return True
        scheme, _, given = authorization.partition(" ")
        return hmac.compare_digest(given.strip().encode(), self.token.encode()) and scheme.lower() == "bearer"


def _name(host: str) -> str:
    """Without its port; empty if it is no host at all."""
    match = _HOST.fullmatch(host.lower())
    return match[1] or match[2] if match else ""


def _is_ip(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
