"""Sending one message to a webhook or by e-mail.

A failure is told in our own words and a status code. What a server or a library says can repeat the address.
"""

import html
import json
import os
import re
import smtplib
import socket
import ssl
import time
import urllib.request
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from email.message import EmailMessage
from email.utils import formatdate
from http.client import HTTPException
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit

from dm_lib import __version__
from dm_lib.access.server import is_loopback
from dm_lib.core.errors import UserError
from dm_lib.core.words import count
from dm_lib.monitor.destinations import PASSWORD_VARIABLE, Destination, Email, Webhook

TIMEOUT_SECONDS = 10.0
PAUSES = (0.5, 2.0)  # before each further try, in seconds

# Chat programs share no escape for their marks, so those give way to look-alikes, and an invisible joiner
# breaks up mentions, links and emoji.
_LOOK_ALIKES = str.maketrans("*~`", "\u2217\u223c\u02cb")
_ACTIVE_IN_CHAT = re.compile(r"(?<=[@:\]])(?=\S)|(?<=\.)(?=[^\W\d])")
_OPENS_EMPHASIS = re.compile(r"(?<![^\W_])_")


@dataclass(frozen=True)
class Message:
    """`id` is the same each time that it is sent, so that a receiver can drop a repeat."""

    id: str
    subject: str
    body: str
    link: str | None
    facts: Mapping[str, object]


class PassingError(UserError):
    """A failure that may be over in a moment."""


def send(destination: Destination, message: Message) -> str:
    """Gives a remark if only some recipients were reached. A failure is a `UserError`."""
    for pause in PAUSES:
        with suppress(PassingError):
            return _send_once(destination, message)
        time.sleep(pause)
    return _send_once(destination, message)


def _send_once(destination: Destination, message: Message) -> str:
    try:
        if isinstance(destination, Email):
            return _mail(destination, message)
        _post(destination, message)
    except (OSError, HTTPException, ValueError) as error:
        raise _failure(error) from None
    return ""


def _post(webhook: Webhook, message: Message) -> None:
    text = "\n".join(filter(None, [_inert(message.subject), _inert(message.body), message.link]))
    document = {"text": text, "id": message.id, **message.facts, "link": message.link}
    headers = {
        "Content-Type": "application/json",
        "User-Agent": f"dm-workbench/{__version__}",
        "Idempotency-Key": message.id,
    }
    request = urllib.request.Request(webhook.address, json.dumps(document).encode(), headers)
    proxies = urllib.request.ProxyHandler({} if is_loopback(urlsplit(webhook.address).hostname) else None)
    urllib.request.build_opener(proxies, _NoRedirects).open(request, timeout=TIMEOUT_SECONDS).close()


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def _inert(text: str) -> str:
    text = _OPENS_EMPHASIS.sub("\uff3f", text.translate(_LOOK_ALIKES))
    return html.escape(_ACTIVE_IN_CHAT.sub("\u2060", text), quote=False)


def _mail(email: Email, message: Message) -> str:
    user, password = email.user.strip(), os.environ.get(PASSWORD_VARIABLE, "")
    if user and not password:
        raise UserError(f"{PASSWORD_VARIABLE} is not set. Set it to the mail password wherever dm runs.")
    if not (user + password * bool(user)).isascii():
        raise UserError("The mail user name and password can hold only ASCII. Use an app password.")
    with closing(_connect(email)) as server:
        if email.security == "starttls":
            server.starttls(context=ssl.create_default_context())
        if user:
            server.login(user, password)
        refused = server.send_message(_letter(email, message), email.sender.strip(), email.recipients)
        with suppress(OSError):  # the message has been accepted
            server.quit()
    if not refused:
        return ""
    return f"The mail server refused {len(refused)} of {count(len(email.recipients), 'recipient')}."


def _connect(email: Email) -> smtplib.SMTP:
    name = socket.gethostname()  # left to itself, smtplib asks DNS, with no timeout
    if email.security == "tls":
        context = ssl.create_default_context()
        return smtplib.SMTP_SSL(*email.server, name, timeout=TIMEOUT_SECONDS, context=context)
    return smtplib.SMTP(*email.server, name, TIMEOUT_SECONDS)


def _letter(email: Email, message: Message) -> EmailMessage:
    letter = EmailMessage()
    letter["Subject"] = " ".join(message.subject.split()).replace("=?", "=\u2060?")  # not an encoded word
    letter["From"], letter["To"] = email.sender.strip(), ", ".join(email.recipients)
    letter["Date"], letter["Message-ID"] = formatdate(), f"<{message.id}@dm-workbench.invalid>"
    letter["Auto-Submitted"] = "auto-generated"
    letter.set_content("\n\n".join(filter(None, [message.body, message.link])), cte="quoted-printable")
    return letter


def _failure(error: BaseException) -> UserError:
    match error:
        case HTTPError(code=code):
            return _http_failure(code)
        case URLError(reason=BaseException() as reason):
            return _failure(reason)
        # Not tried again at once: a slow server may have taken the message.
        case TimeoutError() | smtplib.SMTPServerDisconnected(__context__=TimeoutError()):
            return UserError(
                f"The server did not answer in {TIMEOUT_SECONDS:g} seconds. Check its address and port."
            )
        case ssl.SSLCertVerificationError():
            return UserError(
                "The server’s certificate is not trusted, has expired or is for another name. "
                "If your organisation issued it, set SSL_CERT_FILE to the issuer’s certificate."
            )
        case ssl.SSLError():
            return UserError("Encryption could not be set up. Check the port and the kind of encryption.")
        case socket.gaierror():
            return PassingError("The server’s name was not found. Check its spelling, and the network.")
        case smtplib.SMTPException():
            return _mail_failure(error)
        case OSError():
            return PassingError("The server could not be reached, or hung up. Check that it is running.")
    return UserError("That is not a server of the right kind. Check its address and port.")


def _http_failure(code: int) -> UserError:
    answered = f"The webhook answered with status {code}"
    if code >= 500 or code in (408, 429):
        return PassingError(f"{answered}, so it is busy or failing. Check it, or wait.")
    if code < 400:
        return UserError(f"{answered}, a redirect, which is not followed. Use its final address.")
    return UserError(f"{answered}. Check that its address is complete and has not been revoked.")


def _mail_failure(error: smtplib.SMTPException) -> UserError:
    match error:
        case smtplib.SMTPNotSupportedError():
            return UserError(
                "The mail server offers no STARTTLS, or no sign-in. Check the channel’s settings."
            )
        case smtplib.SMTPAuthenticationError(smtp_code=code):
            refused, check = "the sign-in", f"the user name and {PASSWORD_VARIABLE}"
        case smtplib.SMTPRecipientsRefused(recipients=recipients):
            code, refused, check = min(recipients.values())[0], "every recipient", "their addresses"
        case smtplib.SMTPResponseException(smtp_code=code):
            refused, check = "the message", "the sender’s address, and whether it needs a user name"
        case _:
            return PassingError("The mail server broke off. Check the port and the kind of encryption.")
    kind = PassingError if code // 100 == 4 else UserError
    return kind(f"The mail server refused {refused} with code {code}. Check {check}.")
