"""Pages in Chromium, with the network off."""

import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
DESKTOP = {"viewport": {"width": 1180, "height": 760}}
PHONE = {
    "viewport": {"width": 375, "height": 667},
    "has_touch": True,
    "is_mobile": True,
    "device_scale_factor": 2,
}


@contextmanager
def browsing(file, device=DESKTOP):
    """It fails if the page complains, or asks for anything but local pages."""
    complaints, requests = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_context(offline=True, **device).new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(Path(file).resolve().as_uri())
        try:
            yield page
        finally:
            assert complaints == []
        fetched = [url for url in requests if not url.startswith(("data:", "blob:"))]
        assert all(url.startswith("file:") and url.endswith(".html") for url in fetched)
