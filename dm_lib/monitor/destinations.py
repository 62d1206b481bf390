"""Where alerts can go. An address is a secret, so it is kept under DM_HOME and never in a project.

A project that is copied or handed on therefore gives no address away, and one that somebody else made
cannot have this machine send anything, least of all the mail password, to a server of theirs.
"""

import re
import uuid
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

import msgspec

from dm_lib.access.server import is_loopback
from dm_lib.core.errors import UserError
from dm_lib.core.files import replacing
from dm_lib.core.params import Param, Settings
from dm_lib.core.resources import home

PASSWORD_VARIABLE = "DM_SMTP_PASSWORD"

_MAILBOX = re.compile(r"[\w.!#$%&'*+/^`{|}~-]+@[\w-]+(\.[\w-]+)*", re.ASCII)
_PORTS = {"starttls": 587, "tls": 465, "none": 25}


class Webhook(Settings, frozen=True, tag_field="kind", tag="webhook"):
    address: str

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.address)
            sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            sound = False
        if not (sound and re.fullmatch("[!-~]+", self.address)):
            raise UserError("That is not a webhook’s address. Paste all of it, from https:// on.")
        if "@" in parts.netloc:
            raise UserError("A webhook’s address cannot hold a user name. Use one with a token in its path.")


class Email(Settings, frozen=True, tag_field="kind", tag="email"):
    to: Annotated[str, Param("To", "One address, or several with commas between them.")]
    sender: Annotated[str, Param("From", "An address that the mail server will send for.")]
    host: Annotated[str, Param("Mail server", "Such as smtp.example.com.")]
    user: Annotated[
        str, Param("User name", f"If the server asks for one. The password is read from {PASSWORD_VARIABLE}.")
    ] = ""
    security: Annotated[Literal["starttls", "tls", "none"], Param("Encryption", advanced=True)] = "starttls"
    port: Annotated[
        int | None, Param("Port", "If empty, 587, 465 or 25, by the encryption.", 1, 65535, advanced=True)
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for mailbox in (*(self.recipients or [""]), self.sender.strip()):
            if not _MAILBOX.fullmatch(mailbox):
                raise UserError(f"“{mailbox}” is not an e-mail address. Write it like name@example.com.")
        if not re.fullmatch(r"[\w.-]+|[\da-fA-F]*(:[\da-fA-F]*){2,}", self.server[0]):
            raise UserError(
                "Give the mail server’s name alone, such as smtp.example.com, and its port apart."
            )
        if self.user.strip() and self.security == "none" and not is_loopback(self.server[0]):
            raise UserError("The password would cross the network unencrypted. Choose starttls or tls.")

    @property
    def recipients(self) -> list[str]:
        return list(dict.fromkeys(re.findall(r"[^,;\s]+", self.to)))

    @property
    def server(self) -> tuple[str, int]:
        return self.host.strip(), self.port or _PORTS[self.security]


Destination = Webhook | Email


def presets_file() -> Path:
    return home() / "alerts.toml"


def presets() -> dict[str, Destination]:
    """The destinations that whoever runs this machine has named. A shared server allows no others."""
    try:
        return msgspec.toml.decode(presets_file().read_text("utf-8-sig"), type=dict[str, Destination])
    except FileNotFoundError:
        return {}
    except (msgspec.DecodeError, UnicodeDecodeError, OSError, UserError) as error:
        raise UserError(f"“{presets_file()}” cannot be used: {str(error).rstrip('.')}.") from None


def keep(destination: Destination) -> uuid.UUID:
    """Store it for this account's eyes only, and give the key to it."""
    key = uuid.uuid4()
    _file(key).parent.mkdir(parents=True, exist_ok=True)
    with replacing(_file(key)) as draft:
        draft.touch(0o600)
        draft.write_bytes(msgspec.json.encode(destination))
    return key


def kept(key: uuid.UUID) -> Destination:
    try:
        destination: Destination = msgspec.json.decode(_file(key).read_bytes(), type=Destination)
    except (OSError, msgspec.DecodeError):
        raise UserError(
            "Its address is not under this DM_HOME, or this account cannot read it. "
            "Use the DM_HOME and the account that added the channel, or remove it and add it again."
        ) from None
    return destination


def forget(key: uuid.UUID) -> None:
    _file(key).unlink(missing_ok=True)


def _file(key: uuid.UUID) -> Path:
    return home() / ".alerts" / f"{key}.json"
