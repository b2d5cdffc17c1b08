"""Headless Chromium, which can reach only loopback. Import the `browser` fixture to use it."""

import atexit
import contextlib
import functools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect

from .serving import PATIENCE
from .tether import tether

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-extensions",
    # Each window would load pages for its address bar, which doubles the cost of opening one.
    "--disable-features=SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup,"
    "InitialWebUI,PreloadTopChromeWebUI,Translate,OptimizationHints,MediaRouter",
    "--disable-dev-shm-usage",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--hide-scrollbars",
    "--remote-debugging-port=0",
]
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation",
    (event) => console.error(`CSP: ${event.violatedDirective} ${event.blockedURI}`))"""


@functools.cache
def _chromium():
    """Started once for the process, as each test has an event loop of its own."""
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert program, "These tests need `chromium` on PATH, or a browser's path in CHROMIUM."
    profile = Path(tempfile.mkdtemp(prefix="chromium-"))
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    command = [program, *FLAGS, *as_root, f"--user-data-dir={profile}", "about:blank"]
    with (profile / "output.log").open("wb") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
    tether(process, folder=profile)

    @atexit.register
    def end():
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        shutil.rmtree(profile, ignore_errors=True)

    announced, deadline = profile / "DevToolsActivePort", time.monotonic() + 90
    while not (announced.exists() and "\n" in announced.read_text()):
        alive = process.poll() is None and time.monotonic() < deadline
        assert alive, f"Chromium did not start:\n{(profile / 'output.log').read_text()}"
        time.sleep(0.02)
    return f"http://127.0.0.1:{announced.read_text().split()[0]}"


class Browser:
    def __init__(self, chromium):
        self._chromium, self._contexts = chromium, []
        self._errors, self._expected = [], []

    async def open(self, url, **options):
        """A page with cookies of its own. Options are Playwright's: locale, color_scheme, PHONE."""
        usual = {"viewport": {"width": 1280, "height": 800}, "locale": "en-US"}
        context = await self._chromium.new_context(**usual | {"timezone_id": "UTC"} | options)
        self._contexts.append(context)
        context.set_default_timeout(PATIENCE * 1000)
        origin = "/".join(url.split("/")[:3]) + "/"

        def logged(message):
            if message.type == "error":
                self._errors.append(f"{message.text} at {message.location['url']}")

        def requested(request):
            if not request.url.removeprefix("blob:").startswith((origin, "data:")):
                self._errors.append(f"A request to another origin: {request.url}")

        context.on("console", logged)
        context.on("request", requested)
        context.on("weberror", lambda thrown: self._errors.append(f"Uncaught: {thrown.error}"))
        await context.add_init_script(REPORT_VIOLATIONS)
        page = await context.new_page()
        await page.goto(url)
        return page

    def expect_error(self, *parts):
        """Chromium logs each refused request: say so, as in `expect_error("status of 401")`."""
        self._expected += parts

    def problems(self):
        return [text for text in self._errors if not any(part in text for part in self._expected)]

    async def close(self):
        while self._contexts:
            await self._contexts.pop().close()


@contextlib.asynccontextmanager
async def browsing():
    expect.set_options(timeout=PATIENCE * 1000)
    async with async_playwright() as playwright:
        opened = Browser(await playwright.chromium.connect_over_cdp(_chromium()))
        try:
            yield opened
        finally:
            await opened.close()


@pytest.fixture
async def browser(gateway):
    """Fails the test on a console error, a CSP violation or a request to another origin.

    It asks for the gateway so as to be closed first: a page would report the gateway's end.
    """
    async with browsing() as opened:
        yield opened
    if problems := opened.problems():
        pytest.fail("\n".join(problems), pytrace=False)
