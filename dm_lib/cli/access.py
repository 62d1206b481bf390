"""`dm access`: the keys with which people sign in to a shared server."""

import click

from dm_lib.access.actor import Role
from dm_lib.cli.terminal import emit, json_option, say


@click.group()
def access() -> None:
    """Make, list and revoke the access keys of a shared server."""


@access.command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(["analyst", "reviewer"]),
    default="reviewer",
    show_default=True,
    help="Analysts edit. Reviewers read summaries, comment and sign off.",
)
@json_option
def add(name: str, role: Role, as_json: bool) -> None:
    """Make a key for the person called NAME, and print it once."""
    from dm_lib.access import keys
    from dm_lib.access.server import settings_file

    key = keys.add(name, role)
    emit(as_json, {"name": name, "role": role, "key": key}, key)
    say(
        f"Give this key to {name}, who will be {'an' if role == 'analyst' else 'a'} {role}. It is not shown again."
    )
    if not settings_file().exists():
        say(f'The app asks for keys once “{settings_file()}” has sign_in = "keys" and its url.')


@access.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show who has a key."""
    from dm_lib.access.keys import keys

    held = [{"name": key.name, "role": key.role, "made": str(key.made)} for key in keys()]
    lines = ["{made}  {role:<8}  {name}".format(**key) for key in held]
    emit(as_json, {"keys": held}, "\n".join(lines) or "Nobody has a key. Make one with “dm access add NAME”.")


@access.command()
@click.argument("name")
@json_option
def revoke(name: str, as_json: bool) -> None:
    """Revoke the key of NAME, which also ends their open sessions."""
    from dm_lib.access import keys

    key = keys.revoke(name)
    emit(as_json, {"name": key.name}, f"The key of {key.name} no longer works.")
