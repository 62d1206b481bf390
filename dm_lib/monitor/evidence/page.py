"""A snapshot as one web page that works offline."""

import html
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

# Nothing in the page may fetch anything, whatever a later release of Evidently does with a value.
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; "
    "img-src data: blob:; font-src data:"
)
_GAP = "<!-- viewer -->"


def bare_page(snapshot: Any, title: str) -> str:
    """Evidently's page without its viewer, which is nearly all of its size and the same every time."""
    page: str = snapshot.get_html_str(as_iframe=False).replace(_viewer(), _GAP)
    # The first script holds the data as two lines of JSON, in which Evidently leaves `</script>` as it is.
    head, _, rest = page.partition("<script>")
    data, end, body = rest.partition("\n</script>")
    policy = f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    script = data.replace("<", "\\u003c")
    return f"{head.strip()}\n{policy}\n<title>{html.escape(title)}</title>\n<script>{script}{end}{body}"


def whole_page(bare: str) -> str:
    """This does not import Evidently, so a stored page opens at once."""
    return bare.replace(_GAP, _viewer())


@cache
def _viewer() -> str:
    package = find_spec("evidently")
    assert package and package.origin
    script = Path(package.origin).parent / "nbextension" / "static" / "index.js"
    return f"<script>{script.read_text('utf-8')}</script>"
