"""A catalog served on loopback, and a real Chromium to look at it."""

import contextlib
import os
import shutil
import threading

from scenetag_apps.web import server
from scenetag_apps.web.app import create_app

_QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
_QUIET += ["--disable-component-update", "--disable-sync"]


@contextlib.contextmanager
def serving(catalog, token=None):
    """Yields the page's address."""
    with server.listen("127.0.0.1", 0) as listener:
        running = server.server_for(create_app(catalog, token))
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        try:
            yield server.address_of(listener)
        finally:
            running.should_exit = True
            thread.join()


def chromium_path():
    names = (os.environ.get("SCENETAG_TEST_CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, filter(None, names))), None)


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=_QUIET)
        yield browser
        browser.close()
