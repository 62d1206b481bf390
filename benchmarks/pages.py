"""The time that each page's script takes: python benchmarks/pages.py PROJECT

"First" is a tab's first run after the libraries have loaded, and "again" the median of five more.
"""

import logging
import statistics
import sys
import time
from pathlib import Path

from streamlit.testing.v1 import AppTest

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

TABS = {
    "home": [None],
    "business": [None],
    "data": ["Describe", "Quality", "Target", "Explore", "SQL", "Report", "Load"],
    "preparation": ["Recipe", "Preview", "Build a table", "Versions", "Export"],
    "modeling": ["Leaderboard", "Assess", "Explain", "Model card", "Train more"],
    "evaluation": ["Lift", "Profit", "Compare", "Robustness"],
    "deployment": ["Batch", "Over time", "Outcomes", "Score", "Campaigns", "Versions", "Export", "Alerts"],
}


def script(folder, page, tab):
    """One page with one tab open, as app.py would draw it."""
    import importlib
    import time
    from pathlib import Path
    from unittest.mock import patch

    import streamlit as st

    from dm_lib.project.project import Project
    from dm_lib.ui import navigation

    module, tabs = importlib.import_module(f"pages.{page}"), st.tabs

    def opened(names, **options):
        return tabs(names, **options | ({"default": tab} if tab in names else {}))

    start = time.perf_counter()
    navigation.pages(lambda: None, dict.fromkeys(list(navigation.PAGES)[1:], print))
    project = st.session_state["project"] = Project(Path(folder))
    with patch.object(st, "tabs", opened):
        module.render(*[project] * (page != "home"))
    st.session_state["seconds"] = time.perf_counter() - start


def seconds(app):
    app.run(timeout=300)
    if app.exception:
        raise SystemExit(app.exception[0].value)
    return app.session_state["seconds"]


def main(folder):
    logging.disable(logging.WARNING)  # Streamlit complains of running without a server
    start = time.perf_counter()
    import app  # noqa: F401

    print(f"loading the app {time.perf_counter() - start:.1f} s")
    for page, tabs in TABS.items():
        for tab in tabs:
            test = AppTest.from_function(script, args=(folder, page, tab))
            first, *again = (1000 * seconds(test) for _ in range(6))
            print(
                f"{page:12}{tab or '':20}first {first:6,.0f} ms   again {statistics.median(again):5,.0f} ms"
            )


if __name__ == "__main__":
    main(sys.argv[1])
