"""The sign-in page. It is plain HTML, so that nothing of the app is served before somebody has signed in."""

from html import escape

from starlette.responses import HTMLResponse

KEY_FORM = """<form method="post"><label for="key">Access key</label>
<input id="key" name="key" type="password" autocomplete="current-password" required autofocus>
<button>Sign in</button></form><p class="quiet">Whoever runs this server can make you a key.</p>"""
PROVIDER_FORM = """<form method="post"><button autofocus>Sign in</button></form>
<p class="quiet">Your organisation’s own sign-in page opens next.</p>"""

_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Sign in · DM Workbench</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
main { max-width: 22rem; margin: 20vh auto 0; padding: 0 1rem }
input, button { box-sizing: border-box; width: 100%; margin-top: .4rem; padding: .6rem; font: inherit;
  border: 1px solid #8888; border-radius: .5rem }
button { margin-top: 1rem; border: 0; color: #fff; background: #1f6fb2; cursor: pointer }
[role=alert] { padding: .7rem 1rem; border-radius: .5rem; background: #e0404026 }
.quiet { opacity: .7; font-size: .9rem }
</style><main><h1>DM Workbench</h1>"""
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "frame-ancestors 'none'",
}


def sign_in_page(form: str, problem: str = "") -> HTMLResponse:
    """The form posts to the address that was asked for, which is how a link survives signing in."""
    alert = f'<p role="alert">{escape(problem)}</p>' if problem else ""
    return HTMLResponse(f"{_PAGE}{alert}{form}</main></html>", 401, _HEADERS)
