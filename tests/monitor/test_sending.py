import socket
import traceback

import pytest
from msgspec.structs import replace

from dm_lib.core.errors import UserError
from dm_lib.monitor import sending
from dm_lib.monitor.destinations import PASSWORD_VARIABLE, Email, Webhook
from dm_lib.monitor.sending import Message, send
from tests.monitor.receivers import PASSWORD, TOKEN, certified, mail_server, webhook

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data")
MESSAGE = Message("1", "Subject", "Body", None, {})
SOUND = {"to": "a@example.com", "sender": "dm@example.com", "host": "127.0.0.1"}


@pytest.fixture(autouse=True)
def hasty(monkeypatch):
    monkeypatch.setattr(sending, "PAUSES", (0, 0))
    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)


def refusal(destination):
    with pytest.raises(UserError) as caught:
        send(destination, MESSAGE)
    told = "".join(traceback.format_exception(caught.value))
    assert TOKEN not in told and PASSWORD not in told
    return str(caught.value)


@pytest.mark.parametrize(("status", "tries"), [(503, 3), (429, 3), (404, 1), (302, 1), (307, 1)])
def test_only_a_passing_failure_is_tried_again_and_no_redirect_is_followed(status, tries):
    with webhook() as hook:
        hook.status = status
        assert f"status {status}" in refusal(Webhook(hook.address))
        assert hook.tries == tries


def test_a_server_that_is_down_or_silent(monkeypatch):
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 0.05)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        port = own.getsockname()[1]
        both = Webhook(f"http://127.0.0.1:{port}/{TOKEN}"), Email(**SOUND, port=port)
        assert all("could not be reached" in refusal(each) for each in both)
        own.listen()
        assert all("did not answer" in refusal(each) for each in both)


def test_https_needs_a_trusted_certificate(tmp_path, monkeypatch):
    with webhook(certified(tmp_path / "own.pem")) as hook:
        assert "not trusted" in refusal(Webhook(hook.address)) and not hook.tries
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "own.pem"))
        send(Webhook(hook.address), MESSAGE)
        assert hook.got == [{"text": "Subject\nBody", "id": "1", "link": None}]


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_the_password_goes_only_to_a_trusted_mail_server(security, tmp_path, monkeypatch):
    with mail_server(security, certified(tmp_path / "own.pem")) as box:
        email = Email(**SOUND, port=box.port, security=security, user="dm")
        assert "not trusted" in refusal(email) and not box.passwords
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "own.pem"))
        assert send(email, MESSAGE) == "" and box.passwords == [PASSWORD]
        for password, cause in (("wrong", "refused the sign-in"), ("é", "only ASCII"), ("", "is not set")):
            monkeypatch.setenv(PASSWORD_VARIABLE, password)
            assert cause in refusal(email)
        assert len(box.got) == 1


def test_a_mail_server_without_starttls_gets_nothing_and_refused_recipients_are_counted():
    with mail_server() as box:
        assert "no STARTTLS" in refusal(Email(**SOUND, port=box.port, user="dm"))
        assert not (box.got or box.passwords)
        plain = Email(**SOUND, port=box.port, security="none")
        assert "every recipient with code 550" in refusal(replace(plain, to="gone@example.com"))
        assert "1 of 2" in send(replace(plain, to="gone@example.com; b@example.com"), MESSAGE)
        assert [recipients for recipients, _ in box.got] == [["b@example.com"]]


def test_names_stay_text_in_headers_and_in_chat():
    name = '<!channel> @all [a](http://b.example) *c* _d_ `e` =?utf-8?q?=0A?= "é\\ net_spend\r\nBcc: x@example.com'
    message = Message("1", name, name, None, {"columns": [name]})
    with webhook() as hook, mail_server() as box:
        send(Webhook(hook.address), message)
        send(Email(**SOUND, port=box.port, security="none"), message)
    ((recipients, letter),), (document,) = box.got, hook.got
    assert recipients == ["a@example.com"] and letter["Bcc"] is None
    assert letter["Subject"].replace("\u2060", "") == name.replace("\r\n", " ")
    assert letter.get_content().splitlines() == name.splitlines()
    assert document["columns"] == [name] and "net_spend" in document["text"]
    marks = ("<", ">", "@all", "](", "://", "b.example", "*", " _", "`")
    assert [mark for mark in marks if mark in document["text"]] == []


@pytest.mark.parametrize(
    "address",
    [
        "",
        "127.0.0.1/{}",
        "ftp://127.0.0.1/{}",
        "http://127.0.0.1:x/{}",
        "http://127.0.0.1/{} a",
        "http://a:{}@127.0.0.1",
    ],
)
def test_a_bad_address_is_refused_and_not_repeated(address):
    with pytest.raises(UserError, match="webhook’s address") as caught:
        Webhook(address.format(TOKEN))
    assert TOKEN not in str(caught.value)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"to": " "}, "not an e-mail address"),
        ({"sender": "a@example.com\nBcc: b@example.com"}, "not an e-mail address"),
        ({"host": "localhost:25"}, "name alone"),
        ({"host": "mail.invalid", "user": "dm", "security": "none"}, "unencrypted"),
    ],
)
def test_bad_mail_settings_are_refused_when_they_are_made(change, cause):
    with pytest.raises(UserError, match=cause):
        Email(**SOUND | change)
