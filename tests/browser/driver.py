"""A running app, and a user's hands on it."""

import os
import re
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]
PATIENCE = 180_000
# With no graphics card, drawing spinners and fades takes much of a core.
STILL = """{
    const still = new CSSStyleSheet();
    still.replaceSync('*, ::before, ::after { animation-duration: 0s !important; transition-duration: 0s !important }');
    document.adoptedStyleSheets = [still] }"""
expect.set_options(timeout=60_000)


class Server:
    def __init__(self, home, command=None, cwd=ROOT):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.home, self.cwd, self.url = home, cwd, f"http://127.0.0.1:{self.port}"
        self.command = command or [sys.executable, "-m", "dm_lib.cli.main", "app", "--no-browser", "--port"]
        self.log = home.parent / f"app-{self.port}.log"
        # Streamlit's full garbage collection after each run takes longer than most of the runs.
        self.settings = {"DM_HOME": str(home), "STREAMLIT_RUNNER_POST_SCRIPT_GC": "false"}

    def __enter__(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*self.command, str(self.port)],
                cwd=self.cwd,
                env=os.environ | self.settings,
                stdout=log,
                stderr=log,
            )
        for _ in range(600):
            assert self.process.poll() is None, self.log.read_text()
            with suppress(OSError), urllib.request.urlopen(f"{self.url}/_stcore/health"):
                return self
            time.sleep(0.1)
        raise TimeoutError(self.log.read_text())

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
        self.check_log()

    def check_log(self):
        """Of what it has logged since the last check."""
        logged = self.log.read_text()
        self.log.write_text("")
        assert "Traceback" not in logged, logged

    def restart(self):
        self.__exit__()
        self.__enter__()


class User:
    """Acts by what is written on the page, and waits for the app after each act."""

    def __init__(self, browser, server):
        self.server, self.outside = server, []
        self.page = browser.new_context(viewport={"width": 1280, "height": 900}).new_page()
        self.page.add_init_script(STILL)
        self.page.set_default_timeout(60_000)
        self.page.route(re.compile(rf"^https?://(?!127\.0\.0\.1:{server.port}/)"), self._refuse)
        self.main = self.page.get_by_test_id("stMain")

    def _refuse(self, route):
        self.outside.append(route.request.url)
        route.abort()

    def wait(self):
        """Until the page has been still for a moment, with no script and no job running."""
        settled = """() => {
            const busy = !document.querySelector('h1')
                || !document.querySelector('[data-test-script-state=notRunning]')
                || document.querySelector('[data-testid=stProgress], [data-testid=stSkeleton], [data-stale=true]');
            if (busy || !window.calmSince) window.calmSince = busy ? 0 : Date.now();
            return !busy && Date.now() - window.calmSince > 600 }"""
        self.page.evaluate("window.calmSince = 0")
        self.page.wait_for_function(settled, polling=50, timeout=PATIENCE)
        expect(self.page.get_by_text("a fault of its own")).to_have_count(0, timeout=1)
        if folder := os.environ.get("DM_TEST_SHOTS"):
            self.shot(Path(folder, f"{time.time():.1f}.png"))

    def shot(self, path):
        height = self.page.get_by_test_id("stMainBlockContainer").evaluate("block => block.scrollHeight")
        self.page.set_viewport_size({"width": 1280, "height": min(max(height, 640), 2400)})
        self.page.wait_for_timeout(800)
        self.page.screenshot(path=path)
        self.page.set_viewport_size({"width": 1280, "height": 900})

    def visit(self, path=""):
        self.page.goto(f"{self.server.url}/{path}")
        self.wait()

    def reload(self):
        self.page.reload()
        self.wait()

    def go(self, title):
        self.page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click()
        self.wait()

    def click(self, name, role="button", wait=True):
        self.page.get_by_role(role, name=name).first.click()
        if wait:
            self.wait()

    def tab(self, name):
        self.click(re.compile(f"^{name}$"), "tab")

    def open(self, expander):
        self.main.locator("summary", has_text=expander).first.click()
        self.wait()

    def field(self, label):
        return self.page.locator(f'input[aria-label$="{label}"], textarea[aria-label="{label}"]').last

    def fill(self, label, text):
        self.field(label).fill(str(text))
        self.field(label).press("Tab")

    def choose(self, label, option):
        self.field(label).click()
        self.field(label).fill(option)  # a long list draws only the options in view
        self.page.get_by_role("option", name=option, exact=True).click()
        self.wait()

    def enter(self, label, text):
        """Add a typed entry to a list."""
        self.field(label).fill(text)
        self.page.wait_for_timeout(300)
        self.field(label).press("Enter")
        self.wait()
        self.field(label).press("Tab")

    def fill_date(self, label, day):
        self.main.get_by_test_id("stDateInput").filter(has_text=label).get_by_role("spinbutton").first.click()
        self.page.keyboard.type(day.replace("-", ""))
        self.page.locator("h1").click()
        self.wait()

    def upload(self, path):
        self.main.locator("input[type=file]").set_input_files(path)
        self.wait()

    def download(self, name):
        with self.page.expect_download() as pending:
            self.click(name, wait=False)
        return pending.value.path()

    def sees(self, *texts):
        for text in texts:
            expect(self.main.get_by_text(text).first).to_be_attached()

    def text(self):
        return self.main.inner_text().replace("\u2060", "")

    def figure(self, label):
        metric = self.main.get_by_test_id("stMetric").filter(has_text=label).first
        return metric.get_by_test_id("stMetricValue").inner_text()

    def sees_charts(self, count):
        """Vega draws an empty frame, with no error, for a field that it cannot find."""
        charts = self.main.get_by_test_id("stVegaLiteChart")
        expect(charts).to_have_count(count)
        for chart in charts.all():
            expect(chart.locator(".role-mark :is(path, line, rect)").first).to_be_attached()
