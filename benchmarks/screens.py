"""How long screens take in Chromium, from the click to the last thing drawn: for one user, then for twenty at once."""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

from hlpl_core.cohort.simulator import simulation

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from driving import click, idle, nav, running_app, see, tab, upload

STOPWATCH = """
for (const kind of ["click", "change", "keydown"]) addEventListener(kind, () => window.asked = performance.now(), true);
new MutationObserver(changes => {
    // What is inside a canvas is never drawn: a table writes its copy for screen readers there, on a timer.
    if (changes.every(change => change.target.closest?.("canvas"))) return;
    requestAnimationFrame(() => setTimeout(() => window.drawn = performance.now()));  // once it is painted
}).observe(document, {subtree: true, childList: true, characterData: true});
"""
# In a crowd, the clock stops when the expected words appear.
AWAIT_WORDS = """words => {
    window.shown = null;
    new MutationObserver((_, observer) => {
        if (document.body.textContent.includes(words)) window.shown = performance.now(), observer.disconnect();
    }).observe(document, {subtree: true, childList: true, characterData: true});
}"""
SCREENS = ("Cohort", "Prepare", "Risk factors", "Subgroups", "Train", "Validate", "Explain", "Report", "Patient")


def visitor(browser: Browser, address: str) -> Page:
    page = browser.new_context(base_url=address, viewport={"width": 1400, "height": 1000}).new_page()
    page.set_default_timeout(100_000)
    page.add_init_script(STOPWATCH)
    return page


def waited(page: Page) -> float:
    idle(page)
    return float(page.evaluate("window.drawn - window.asked")) / 1000


def alone(browser: Browser, folder: Path) -> None:
    start = time.perf_counter()
    with running_app(folder) as (address, _):
        page = visitor(browser, address)
        page.goto("/")
        page.get_by_text("For a clinician").wait_for()
        print(f"From launch to the first screen: {time.perf_counter() - start:.1f} s")
        simulation(673, 127, 5).frame.to_csv(folder / "cohort.csv", index=False)
        nav(page, "Cohort")
        upload(page, folder / "cohort.csv")
        nav(page, "Train")
        start = time.perf_counter()
        page.get_by_role("button", name="Train").click()
        see(page, "Model trained")
        print(f"Training 673 x 127: {time.perf_counter() - start:.1f} s")
        for visit in ("First", "Later"):
            screens, tabs = {}, {}
            for screen in SCREENS:
                nav(page, screen)
                screens[screen] = waited(page)
                for title in page.get_by_role("tab").all_inner_texts()[1:]:
                    tab(page, title)
                    tabs[f"{screen}/{title}"] = waited(page)
            print(f"{visit} visit:", ", ".join(f"{name} {seconds:.2f}" for name, seconds in screens.items()))
            slow = ", ".join(f"{name} {seconds:.2f}" for name, seconds in tabs.items() if seconds > 0.5)
            print(f"  {len(tabs)} tabs: median {np.median(list(tabs.values())):.2f} s; over 0.5 s: {slow or 'none'}")
        click(page, "Show an example")
        tab(page, "Outlook")
        field = page.locator(".st-key-patient_form input[type=number]").first
        field.fill(f"{float(field.input_value()) + 1:g}")
        page.keyboard.press("Enter")
        print(f"A changed value on Patient: {waited(page):.2f} s")


def together(browser: Browser, folder: Path, visitors: int) -> None:
    with running_app(folder, "--host", "127.0.0.1") as (address, _):
        pages = {200 + number: visitor(browser, address) for number in range(visitors)}
        for size, page in pages.items():
            simulation(size, 20, size).frame.to_csv(folder / f"ward_{size}.csv", index=False)
            page.goto("/cohort")
            page.get_by_text("Upload your file").wait_for()

        def all_at_once(step: str, act: Callable[[int, Page], None], expected: str) -> None:
            for size, page in pages.items():
                page.evaluate(AWAIT_WORDS, expected)
                act(size, page)
            seconds = []
            for size, page in pages.items():
                see(page, expected)
                seconds.append(page.evaluate("window.shown - window.asked") / 1000)
                shown = page.inner_text("body")
                assert [other for other in pages if f"ward_{other}" in shown] == [size]
            print(f"{visitors} visitors, {step}: median {np.median(seconds):.1f} s, slowest {max(seconds):.1f} s")

        def go_to(screen: str) -> Callable[[int, Page], None]:
            return lambda _, page: page.get_by_test_id("stSidebar").get_by_role("link", name=screen).click()

        files = "input[type=file]"
        all_at_once("upload", lambda size, page: page.set_input_files(files, folder / f"ward_{size}.csv"), "Checks")
        all_at_once("Risk factors", go_to("Risk factors"), "Download table")
        all_at_once("Train screen", go_to("Train"), "Train a model")
        all_at_once("training", lambda _, page: page.get_by_role("button", name="Train").click(), "Model trained")
        all_at_once("Patient", go_to("Patient"), "Show an example")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, nargs="+", default=[1, 20])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for visitors in options.visitors:
            if visitors == 1:
                alone(browser, Path(folder))
            else:
                together(browser, Path(folder), visitors)


if __name__ == "__main__":
    main()
