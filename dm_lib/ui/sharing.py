"""Who is at this browser tab, and the link that shows somebody else the same thing."""

from urllib.parse import urlencode, urlsplit

import streamlit as st

from dm_lib.access.actor import Actor, local
from dm_lib.core.errors import UserError
from dm_lib.project.project import Project
from dm_lib.ui import navigation
from dm_lib.ui.gate.doors import Door
from dm_lib.ui.messages import md
from dm_lib.ui.viewing import viewed


def visitor(door: Door | None) -> Actor:
    if not door:
        return local()
    if not (actor := door.identify(st.context.cookies)):
        raise UserError("Your session has ended. Reload the page to sign in again.")
    return actor


def link(project: Project, page: st.Page, door: Door | None) -> None:
    """The link names the model even when it is the selected one, so that it keeps its meaning."""
    here, model = urlsplit(st.context.url or ""), viewed(project)
    wanted = {
        "project": st.query_params.get("project"),
        "model": model.name if model else None,
        "tab": navigation.open_tab(),
    }
    origin = door.server.origin if door else f"{here.scheme}://{here.netloc}"
    query = urlencode({name: value for name, value in wanted.items() if value})
    with st.popover("Link to this page", icon=":material/link:", width="stretch"):
        st.code(f"{origin}/{page.url_path}?{query}", language=None, wrap_lines=True)
        st.caption(
            "Point at the link to copy it. It opens the same project, page and model"
            + (", after signing in." if door else ", on this machine only, since the app is not shared.")
        )


def account(actor: Actor) -> None:
    st.caption(md(f"Signed in as {actor.name}, {actor.role}."))
    st.button("Sign out", icon=":material/logout:", type="tertiary", on_click=st.logout)
