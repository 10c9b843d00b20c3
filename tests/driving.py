"""Running the app, and working it as a person would."""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress

from playwright.sync_api import TimeoutError as BrowserTimeout

HLPL = (sys.executable, "-c", "from hlpl_core.cli import main; main()")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running_app(folder, *options, port=None, program=HLPL, **environment):
    """Gives the app's address and process. It runs in `folder`, and logs to server.log there."""
    port = port or free_port()
    command = [*program, "app", "--no-browser", "--port", str(port)]
    with (folder / "server.log").open("w") as log:
        server = subprocess.Popen(
            [*command, *options], cwd=folder, stdout=log, stderr=log, env=os.environ | environment
        )
    try:
        for _ in range(600):
            with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/_stcore/health"):
                break
            assert server.poll() is None, (folder / "server.log").read_text()
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}", server
    finally:
        server.terminate()
        server.wait(30)


def idle(page):
    """Wait for the screen to finish, and fail if it met a fault."""
    page.wait_for_timeout(200)
    page.wait_for_selector("[data-testid=stApp][data-test-script-state=notRunning]")
    page.wait_for_timeout(100)
    assert not page.get_by_test_id("stException").count()
    assert not page.get_by_text("fault of its own").count()


def see(page, text):
    page.get_by_text(text).filter(visible=True).first.wait_for()
    idle(page)


def nav(page, screen):
    page.get_by_test_id("stSidebar").get_by_role("link", name=screen).click()
    idle(page)


def tab(page, title):
    page.get_by_role("tab", name=title).first.click()
    idle(page)


def click(page, label):
    page.get_by_role("button", name=label).filter(visible=True).first.click()
    idle(page)


def choose(page, label, option):
    """From a list, or from a row of buttons."""
    button = page.get_by_role("radiogroup", name=label).get_by_role("radio", name=option, exact=True)
    field = page.get_by_role("combobox", name=label).or_(button).first
    options = page.get_by_role("option", name=option)
    exact = page.get_by_role("option", name=option, exact=True)
    for last_try in (False, False, True):
        is_list = field.get_attribute("role") == "combobox"
        field.click()
        try:
            if is_list:
                options.first.wait_for(timeout=None if last_try else 4000)
                (exact if exact.count() else options).first.click(timeout=None if last_try else 4000)
            break
        except BrowserTimeout:  # a rerun that ends late closes an open list
            if last_try:
                raise
            page.keyboard.press("Escape")
    idle(page)


def upload(page, path):
    page.locator("input[type=file]").first.set_input_files(path)
    idle(page)


def downloaded(page, label):
    with page.expect_download() as download:
        page.get_by_role("button", name=label).filter(visible=True).first.click()
    return download.value.path()


def every_tab(page, check=lambda: None):
    check()
    for title in page.get_by_role("tab").all_inner_texts()[1:]:
        page.get_by_role("tab", name=title, exact=True).click()
        idle(page)
        check()
