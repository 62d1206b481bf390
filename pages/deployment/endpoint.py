"""The Endpoint tab: how to start scoring over HTTP, and a request to try."""

import json
import shlex

import streamlit as st

from dm_lib.core.resources import home
from dm_lib.core.words import count, listing
from dm_lib.project.project import Project
from dm_lib.serve.contract import MOST_ROWS, Contract
from dm_lib.serve.guard import TOKEN_VARIABLE
from dm_lib.ui.messages import md


def render(project: Project) -> None:
    contract = Contract.of(project)
    outputs = listing(column.name for column in contract.outputs)
    st.markdown(
        md(
            f"Other programs can score rows over HTTP with the live model. They send "
            f"{count(len(contract.inputs), 'column')} and get back {outputs}."
        )
    )
    st.subheader("Start it")
    st.code(_command(project, contract), "bash", wrap_lines=True)
    st.caption(
        "It follows promotions and rollbacks without a restart, and its requests become batches on this page. "
        f"Only this machine can call it, unless you set `{TOKEN_VARIABLE}` and add `--host`."
    )
    st.subheader("Try it")
    st.code(_request(contract), "bash", wrap_lines=True)
    st.caption(
        f"The values are placeholders. Send `null` for one that is not known, and a list for up to "
        f"{MOST_ROWS:,} rows at once. `/openapi.json` describes it all, and `/health` says which model is live."
    )


def _command(project: Project, contract: Contract) -> str:
    where = project.name if project.folder.parent == home() else str(project.folder)
    named = ["--deployment", contract.deployment] if contract.deployment else []
    return shlex.join(["dm", "serve", "--project", where, *named])


def _request(contract: Contract) -> str:
    row = shlex.quote(json.dumps(contract.example, ensure_ascii=False))
    return f"curl http://127.0.0.1:8000/score \\\n  -H 'Content-Type: application/json' \\\n  -d {row}"
