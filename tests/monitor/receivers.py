"""A webhook and a mail server on loopback, which keep what they are sent."""

import email
import email.policy
import ipaddress
import json
import socket
import ssl
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

TOKEN, PASSWORD = "T0KEN-of-the-hook", "pa55word-of-the-mail"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        hook = self.server
        document = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        status = hook.statuses.pop(0) if hook.statuses else hook.status
        hook.tries += 1
        hook.got += [document] * (status == 200)
        hook.before_answer()
        self.send_response(status, f"About {self.path}")
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    do_GET = do_POST  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def webhook(tls=None):
    """It answers with each of `statuses`, and then with `status`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as hook:
        hook.got, hook.tries, hook.statuses, hook.status, hook.before_answer = [], 0, [], 200, lambda: None
        hook.address = f"{'https' if tls else 'http'}://127.0.0.1:{hook.server_port}/{TOKEN}"
        if tls:
            hook.socket = tls.wrap_socket(hook.socket, server_side=True)
        threading.Thread(target=hook.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield hook
        finally:
            hook.shutdown()


class _Mailbox:
    def __init__(self):
        self.got, self.passwords = [], []

    def sign_in(self, server, session, envelope, mechanism, given):
        self.passwords.append(given.password.decode())
        return AuthResult(success=self.passwords[-1] == PASSWORD, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if address.startswith("gone@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.got.append(
            (envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default))
        )
        return "250 OK"


@contextmanager
def mail_server(security="none", tls=None):
    box = _Mailbox()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        box.port = probe.getsockname()[1]
    options = {"starttls": {"tls_context": tls}, "tls": {"ssl_context": tls}, "none": {}}[security]
    options |= {"authenticator": box.sign_in, "auth_require_tls": security == "starttls"}
    controller = Controller(
        box, "127.0.0.1", box.port, server_hostname="localhost", ready_timeout=60, **options
    )
    controller.start()
    try:
        yield box
    finally:
        controller.stop()


def certified(path):
    """A server's context, with a certificate for 127.0.0.1 that it signed itself and wrote to `path`."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=Test")
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    days = now - timedelta(days=1), now + timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *days).add_extension(address, False)
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(secret + builder.sign(key, hashes.SHA256()).public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context
