"""`dm app` and `dm demo`."""

import os
import sys

import click

from dm_lib.cli.terminal import emit, json_option, project_option, say, show_progress
from dm_lib.core.resources import APP_ROOT

# Streamlit's own defaults would listen on every interface and send usage statistics. These repeat
# `.streamlit/config.toml`, because flags also outrank any such file in the user's folders.
PRIVATE = (
    "--server.allowedHosts=localhost",
    "--server.allowedHosts=127.0.0.1",
    "--browser.gatherUsageStats=false",
    "--client.showErrorDetails=none",
)


@click.command()
@click.option("--project", metavar="P", help="The project to open first: a path, or a name under DM_HOME.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback requires sign-in.")
@click.option("--port", type=click.IntRange(1, 65535), help="The default is the first free port from 8501.")
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
def app(project: str | None, host: str, port: int | None, no_browser: bool) -> None:
    """Open the app, for this machine only unless server.toml sets up sign-in."""
    from dm_lib.access.server import is_loopback, server_for
    from dm_lib.project.project import Project

    server = server_for(host)
    if project:
        os.environ["DM_PROJECT"] = str(Project.open(project).folder)
    flags = [*PRIVATE, f"--server.address={host}", f"--server.allowedHosts={server.host if server else host}"]
    flags += [f"--server.port={port}"] * bool(port) + ["--server.headless=true"] * no_browser
    if server:
        flags.append(f"--browser.serverAddress={server.host}")  # or it looks up its public address
        say(f"People sign in at {server.origin}")
        if server.origin.startswith("http:") and not is_loopback(server.host):
            say("Keys and data cross the network unencrypted. Put a proxy with HTTPS in front of the app.")
    command = [sys.executable, "-P", "-m", "streamlit", "run", str(APP_ROOT / "app.py"), *flags]
    if os.name == "posix":
        os.execv(sys.executable, command)  # so that a signal to this process stops the server
    import subprocess

    sys.exit(subprocess.call(command))


@click.command()
@project_option
@json_option
def demo(project: str, as_json: bool) -> None:
    """Build the finished demo project, from generated data."""
    from dm_lib.project.demo import build_demo
    from dm_lib.project.project import Project

    opened = Project.open(project, create=True)
    build_demo(opened, show_progress)
    document = {
        "project": opened.folder,
        "model": opened.deployments.scorer.name,
        "tables": list(opened.tables.sources),
    }
    emit(as_json, document, f'The demo is in {opened.folder}. Open it with: dm app --project "{project}"')
