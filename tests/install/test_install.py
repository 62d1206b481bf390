"""The product works when it is installed away from the checkout, and when it is not installed at all."""

import http.client
import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest

from dm_lib.cli.app import PRIVATE
from tests.browser.driver import ROOT, Server, User
from tests.support import customers, need, saved


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def built_wheel(folder):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)  # by way of the sdist
    return str(next(folder.glob("*.whl")))


def git_url(folder):
    need(shutil.which("git") and (ROOT / ".git").exists(), "this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_an_installed_copy_trains_and_opens_the_app(source, tmp_path, home, chromium):
    # The copy borrows this environment's dependencies, but not the link to the checkout that is among them.
    environment, tools = tmp_path / "env", tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    packages = run(tools / "python", "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip()
    Path(packages, "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    flags = ["--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed", "--quiet"]
    run(tools / "python", "-m", "pip", "install", *flags, source(tmp_path / "dist"), cwd=tmp_path)
    assert run(tools / "python", "-c", "import dm_lib; print(dm_lib.__file__)", cwd=tmp_path).startswith(
        packages
    )

    train = [
        "train",
        saved(customers(), tmp_path / "a.csv"),
        "--project=p",
        "--target=bought",
        "--json",
        "--learner=boosting",
    ]
    assert json.loads(run(tools / "dm", *train, cwd=tmp_path))["holdout"] > 0.7
    with Server(home, [tools / "dm", "app", "--no-browser", "--port"], cwd=tmp_path) as server:
        user = User(chromium, server)
        user.visit("deployment")
        user.click("Deploy")  # in a worker process
        user.sees("has been live since")
        user.go("Business understanding")
        user.click("Use a template")
        user.click("Churn", "menuitem")  # from the packaged data
        user.sees("Share of responders reached")
        user.page.context.close()


def test_streamlit_run_serves_this_machine_only(home, chromium):
    command = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.headless=true", "--server.port"]
    with Server(home, command) as server:
        user = User(chromium, server)
        user.visit("modeling")  # a deep link, as the first request after a start
        user.sees("There is no project yet")
        assert user.outside == []
        user.page.context.close()

        with socket.socket() as other_address:
            assert other_address.connect_ex(("127.0.0.2", server.port)) != 0
        upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Host": "elsewhere.example"}
        upgrade |= {"Sec-WebSocket-Version": "13", "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA=="}
        connection = http.client.HTTPConnection("127.0.0.1", server.port)
        connection.request("GET", "/_stcore/stream", headers=upgrade)
        assert connection.getresponse().status == 403


def test_the_launcher_and_the_config_file_agree():
    config = tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text())
    for flag in PRIVATE:
        name, value = flag.removeprefix("--").split("=")
        section, option = name.split(".")
        assert value in json.dumps(config[section][option])
