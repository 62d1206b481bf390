import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from dm_lib.access import keys
from dm_lib.access.server import Provider, server_for
from dm_lib.cli.main import dm
from dm_lib.core.errors import UserError
from dm_lib.core.resources import APP_ROOT

KEYS = 'sign_in = "keys"\nurl = "https://DM.example:443/"\n'


def configure(home, text, encoding="utf-8"):
    home.mkdir(exist_ok=True)
    (home / "server.toml").write_text(text, encoding)


def test_only_loopback_goes_without_sign_in(home):
    assert [server_for(address) for address in ("127.0.0.1", "localhost", "::1")] == [None] * 3
    for address in ("0.0.0.0", "::", "", None, "192.0.2.7", "dm.example"):
        with pytest.raises(UserError, match="Switch sign-in on"):
            server_for(address)
    configure(home, KEYS, "utf-8-sig")
    assert server_for("0.0.0.0").origin == server_for("127.0.0.1").origin == "https://dm.example"


def test_the_launcher_refuses_an_open_address_and_keeps_the_host_check(home, monkeypatch):
    started = []
    monkeypatch.setattr(os, "execv", lambda _, command: started.append(command) or sys.exit())
    assert "Switch sign-in on" in str(CliRunner().invoke(dm, ["app", "--host", "0.0.0.0"]).exception)
    assert not started
    configure(home, KEYS)
    CliRunner().invoke(dm, ["app", "--host", "0.0.0.0"])
    allowed = {flag.split("=")[1] for flag in started[0] if "allowedHosts" in flag}
    assert allowed == {"localhost", "127.0.0.1", "dm.example"}


def test_the_app_itself_refuses_an_open_address():
    """As `streamlit run` loads it, but with no socket."""
    load = "from streamlit import config; config.set_option('server.address', '0.0.0.0'); import app"
    done = subprocess.run([sys.executable, "-c", load], cwd=APP_ROOT, capture_output=True, text=True)
    assert done.returncode == 1 and "Switch sign-in on" in done.stderr and "Traceback" not in done.stderr


def test_a_private_app_under_another_server_answers_only_on_loopback():
    from starlette.responses import Response

    from dm_lib.ui.gate.middleware import Gate

    def status(address):
        sent = []

        async def send(message):
            sent.append(message)

        scope = {"type": "http", "path": "/", "server": (address, 80), "headers": [(b"host", b"localhost")]}
        # Nothing here waits, and a browser test may have left its own event loop running.
        list(Gate(Response(), None)(scope, None, send).__await__())
        return sent[0]["status"]

    assert (status("127.0.0.1"), status("192.0.2.7")) == (200, 403)


def test_only_a_real_download_counts_as_offered_to_a_reviewer():
    from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

    from dm_lib.ui.gate.middleware import _addresses

    message = ForwardMsg()
    button = message.delta.new_element.download_button
    button.url, button.label, button.id = "/media/offered.csv", "/media/typed.csv", "/media/typed.csv"
    assert list(_addresses(message)) == ["/media/offered.csv"]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "sign_in"),
        ("sign_in = keys", "line 1"),
        ('sign_in = "keys"\nurl = "dm.example"', "an address with no path"),
        ('sign_in = "oidc"\nurl = "http://dm.example"', r"\[oidc\] section"),
        (KEYS + 'import_foldr = "x"', "import_foldr"),
        (KEYS + 'import_folder = "absent"', "does not exist"),
    ],
)
def test_faulty_settings_stop_the_server_and_name_the_cause(home, text, cause):
    configure(home, text)
    with pytest.raises(UserError, match=cause):
        server_for("127.0.0.1")


def test_a_full_address_outranks_a_pattern_and_the_lesser_role_wins_a_tie():
    provider = Provider(
        "", "", "", ("Lead@a.example", "*@b.example", "x@c.example"), ("*@[ab].example", "x@c.example")
    )
    emails = ["lead@A.example", "other@a.example", "any@b.example", "x@c.example", "x@a.example.org"]
    assert [provider.role(email) for email in emails] == ["analyst", *["reviewer"] * 3, None]


def test_keys_are_stored_hashed_listed_and_revoked(home):
    def run(*words):
        return json.loads(CliRunner().invoke(dm, ["access", *words, "--json"], catch_exceptions=False).stdout)

    key = run("add", "Head of sales")["key"]
    assert key[3:] not in (home / "access-keys.json").read_text()
    assert keys.holder(keys.digest(f" {key}\n")).role == "reviewer"
    assert [held["name"] for held in run("list")["keys"]] == ["Head of sales"]
    with pytest.raises(UserError, match="already has a key"):
        run("add", "head  of SALES", "--role", "analyst")
    run("revoke", "head of sales")
    assert keys.holder(keys.digest(key)) is None
    with pytest.raises(UserError, match="no key for"):
        run("revoke", "Head of sales")
