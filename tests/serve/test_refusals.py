import asyncio
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from dm_lib.cli.serve import serve
from dm_lib.core.errors import UserError
from dm_lib.serve.contract import MOST_BYTES, MOST_ROWS
from dm_lib.serve.guard import Guard
from tests.serve.calling import ROW, caller

JSON = {"Content-Type": "application/json"}
TOKEN = "made-up-for-this-test"


@pytest.fixture(scope="module")
def client(original):
    return caller(original)


@pytest.mark.parametrize(
    ("body", "headers", "status", "words"),
    [
        ({"spend": 1}, JSON, 422, "The row lacks “age”, “region” and “shop”"),
        ([ROW, {**ROW, "AGE": 1}, {"age": 1}], JSON, 422, "Row 3 lacks “spend”"),
        (
            ROW | {"spend": "lots"},
            JSON,
            422,
            "“spend” has 1 value that cannot be read as numbers, such as “lots”",
        ),
        (ROW | {"region": ["a"]}, JSON, 422, "“region” holds a list"),
        (ROW | {"region": "\ud800"}, JSON, 400, "valid Unicode"),
        ([1, 2], JSON, 422, "Send an object"),
        (b'{"spend": ', JSON, 400, "not valid JSON"),
        (b"", JSON, 400, "not valid JSON"),
        (b"\xff\xfe\xfd", JSON, 400, "not valid JSON"),
        (b"[" * 100_000, JSON, 400, "not valid JSON"),
        ([{}] * (MOST_ROWS + 1), JSON, 413, "limit is 10,000"),
        (ROW, {"Content-Type": "text/plain"}, 415, "Content-Type: application/json"),
        (ROW, {}, 415, "not stated"),
        (ROW, JSON | {"Content-Encoding": "gzip"}, 415, "uncompressed"),
        (ROW, JSON | {"Host": "rebound.example"}, 400, "--allow-host"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(client, body, headers, status, words):
    response = client.post(
        "/score", content=body if type(body) is bytes else json.dumps(body), headers=headers
    )
    assert response.status_code == status and words in response.json()["error"]


def test_what_callers_would_guess_works(client):
    def score(body):
        return client.post("/score", content=json.dumps(body), headers=JSON).json()

    gap = score(ROW | {"age": None})
    assert (gap["model"], gap["deployment"], gap["version"]) == ("logistic-1", "main", 1)
    assert score(ROW | {"age": float("nan"), "other": {"a": [1]}}) == gap != score(ROW)
    assert score({"rows": [ROW]}) == score([ROW]) and score([])["results"] == []
    stray = score([ROW | {"age": "old"}, *[ROW] * 30])
    assert stray["results"][0]["score"] == pytest.approx(gap["score"]) and "“old”" in stray["remarks"][0]
    assert "POST /score" in client.get("/").json()["error"]
    preflight = client.options("/score", headers={"Origin": "http://page.example"})
    assert preflight.status_code == 405 and "access-control-allow-origin" not in preflight.headers
    asked = client.get("/openapi.json").json()["paths"]["/score"]["post"]["requestBody"]["content"]
    example = asked["application/json"]["examples"]["row"]["value"]
    assert example == {"spend": 20, "age": 1, "region": "text", "shop": "text"} and score(example)["score"]


@pytest.mark.parametrize(("declared", "pieces"), [([(b"content-length", b"999999999")], 0), ([], 21)])
def test_too_large_a_body_is_refused_before_its_end(client, declared, pieces):
    read, sent = [], []

    async def receive():
        read.append(1)
        return {"type": "http.request", "body": b" " * (MOST_BYTES // 20), "more_body": True}

    async def send(message):
        sent.append(message)

    headers = [(b"host", b"localhost"), (b"content-type", b"application/json"), *declared]
    scope = {"type": "http", "method": "POST", "path": "/score", "headers": headers}
    with ThreadPoolExecutor() as pool:  # the browser tests leave a loop running on the main thread
        pool.submit(asyncio.run, client.app(scope, receive, send)).result()
    assert (sent[0]["status"], len(read)) == (413, pieces)


def test_a_token_is_honoured_on_loopback(original):
    client = caller(original, Guard.of("127.0.0.1", TOKEN))
    for wrong in ("", TOKEN, f"Basic {TOKEN}", f"Bearer {TOKEN}x", "Bearer é".encode()):
        response = client.post("/score", json=ROW, headers={"Authorization": wrong})
        assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert client.get("/openapi.json").status_code == 401 and client.get("/health").json() == {"status": "ok"}
    client.headers["Authorization"] = f"Bearer {TOKEN}"
    assert client.post("/score", json=ROW).status_code == 200
    assert client.get("/health").json()["rows_scored"] == 1


@pytest.mark.parametrize(
    ("arguments", "token"),
    [
        (["--host", "0.0.0.0"], None),
        (["--host", ""], None),
        (["--allow-host", "a.example"], None),
        ([], "short"),
    ],
)
def test_it_does_not_start_unguarded(original, monkeypatch, arguments, token):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("a socket was opened"))
    result = CliRunner().invoke(
        serve, ["--project", str(original.folder), *arguments], env={"DM_SERVE_TOKEN": token}
    )
    assert isinstance(result.exception, UserError) and "DM_SERVE_TOKEN" in str(result.exception)


def test_the_hosts_that_are_known():
    local, wide = Guard.of("127.0.0.1", None), Guard.of("0.0.0.0", TOKEN, ["Scores.example:443"])
    own, outer = (
        ["localhost", "LOCALHOST.:80", "127.0.0.1:8000", "[::1]:8000"],
        ["192.0.2.1:80", "scores.example"],
    )
    hosts = [*own, *outer, "", "localhost.example", "127.0.0.1.example", "a.example@localhost"]
    assert [*filter(local.knows, hosts)] == own and [*filter(wide.knows, hosts)] == own + outer
