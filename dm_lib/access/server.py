"""A shared server's settings: `server.toml` under DM_HOME. Without that file, the app is private."""

import ipaddress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct, field

from dm_lib.access.actor import Reach, Role
from dm_lib.core.errors import UserError
from dm_lib.core.resources import home

SESSION_SECONDS = 24 * 3600


class Provider(Struct, frozen=True, forbid_unknown_fields=True):
    """An OpenID Connect provider, and its users' roles by email address. `*` stands for any text."""

    server_metadata_url: Annotated[str, Meta(pattern="^https?://")]
    client_id: str
    client_secret: str
    analysts: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()

    def role(self, email: str) -> Role | None:
        """An address that is written out in full outranks a pattern; otherwise the lesser role wins."""
        lists: tuple[tuple[Role, tuple[str, ...]], ...] = (
            ("reviewer", self.reviewers),
            ("analyst", self.analysts),
        )
        matches = [
            ("*" in pattern, role)
            for role, patterns in lists
            for pattern in patterns
            if fnmatchcase(email.lower(), pattern.strip().lower())
        ]
        return min(matches, key=lambda match: match[0])[1] if matches else None


class Server(Struct, frozen=True, forbid_unknown_fields=True):
    sign_in: Literal["keys", "oidc"]
    url: str
    """What people type to reach the app."""
    import_folder: str | None = None
    databases: dict[str, str] = field(default_factory=dict)
    oidc: Provider | None = None

    def __post_init__(self) -> None:
        parts = urlsplit(self.url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/"):
            raise ValueError("“url” must be an address with no path, such as https://dm.example.com")
        if (self.sign_in == "oidc") != bool(self.oidc):
            raise ValueError('An [oidc] section goes with sign_in = "oidc", and only with that')

    @property
    def origin(self) -> str:
        parts = urlsplit(self.url.lower())
        usual = {"http": ":80", "https": ":443"}[parts.scheme]
        return f"{parts.scheme}://{parts.netloc.removesuffix(usual)}"

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def reach(self) -> Reach:
        folder = str(home() / Path(self.import_folder).expanduser()) if self.import_folder else None
        return Reach(folder, self.databases)


def settings_file() -> Path:
    return home() / "server.toml"


def server_for(address: str | None) -> Server | None:
    """The settings under which the app may listen on this address. None means private, with no sign-in."""
    if server := _read(settings_file()):
        return server
    if not is_loopback(address):
        raise UserError(
            f"Listening on “{address or 'every address'}” would open the projects to anyone on the network. "
            f'Switch sign-in on first: write sign_in = "keys" and url = "http://this-machine:8501" on two '
            f"lines of “{settings_file()}”, then make a key with “dm access add NAME --role analyst”."
        )
    return None


def is_loopback(address: str | None) -> bool:
    try:
        return ipaddress.ip_address(address or "").is_loopback
    except ValueError:
        return address == "localhost"


def _read(path: Path) -> Server | None:
    try:
        server = msgspec.toml.decode(path.read_text("utf-8-sig"), type=Server)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UserError(f"“{path}” cannot be used: {error}. Correct it.") from None
    if (folder := server.reach.folder) and not Path(folder).is_dir():
        raise UserError(f"The import folder “{folder}” does not exist. Create it, or correct “{path}”.")
    return server
