"""How long screens take in Chromium, from the click to the last thing drawn: for one user, then for twenty at once."""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import Browser, Page, sync_playwright

from hlpl_core.cohort.demos.simulator import simulation

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from driving import click, downloaded, idle, nav, running_app, see, tab, upload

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
    page.wait_for_function("performance.now() - window.drawn > 400")
    return float(page.evaluate("window.drawn - window.asked")) / 1000


def option(name: str) -> Callable[[Page], None]:
    return lambda page: page.get_by_role("radio", name=name, exact=True).click()


def listed(label: str, place: int = 3) -> Callable[[Page], None]:
    def act(page: Page) -> None:
        box = page.get_by_role("combobox", name=label).first
        box.evaluate("box => box.scrollIntoView({block: 'center'})")
        waited(page)  # any later scrolling would close the list
        box.click()
        page.get_by_role("option").nth(place).click()

    return act


def typed(label: str, value: str) -> Callable[[Page], None]:
    def act(page: Page) -> None:
        page.get_by_label(label, exact=True).fill(value)
        page.keyboard.press("Enter")

    return act


# Where each is, and what the user does. The later ones change the study, so that nothing learnt before can be reused.
SETTINGS = {
    "Cohort/Table 1/columns": listed("Columns by"),
    "Risk factors/Correlations/method": option("Pearson"),
    "Subgroups/By any variable/variable": listed("Variable"),
    "Train/Survival classes/model": listed("Model"),
    "Validate/Calibration/horizon": option("3 years"),
    "Validate/Summary/subgroup": listed("Subgroups of"),
    "Explain/Whole cohort/model": listed("Model"),
    "Explain/One variable/variable": listed("Variable"),
    "Explain/One patient/horizon": option("3 years"),
    "Subgroups/Clusters/k": listed("Number of clusters", 5),
    "Subgroups/Treatment, adjusted/landmark": typed("Landmark, months", "3"),
    "Risk factors/One at a time/level": typed("Significance level", "0.1"),
    "Prepare/1. Outliers/action": option("Leave"),
    "Prepare/2. Missing values/method": option("Mean and mode"),
    "Prepare/3. Scaling/method": option("Quartiles"),
    "Prepare/4. Encoding/pooling": typed("Pool levels with fewer patients than", "20"),
    "Prepare/5. Survival classes/edges": typed("Class edges, in months", "12, 36"),
}


def summarise(title: str, seconds: dict[str, float]) -> None:
    slowest = ", ".join(f"{name} {seconds[name]:.2f}" for name in sorted(seconds, key=seconds.__getitem__)[:-6:-1])
    middle, slow = np.median(list(seconds.values())), sum(own > 0.5 for own in seconds.values())
    print(f"{title}: median {middle:.2f} s, {slow} of {len(seconds)} over 0.5 s. Slowest: {slowest}", flush=True)


def tour(page: Page, visit: str, sent: list[int], stops: tuple[str, ...] = SCREENS) -> None:
    screens, tabs, sizes = {}, {}, []

    def look(go: Callable[[Page, str], None], title: str) -> float:
        sent.clear()
        go(page, title)
        seconds = waited(page)
        sizes.append(sum(sent))
        return seconds

    for screen in stops:
        screens[screen] = look(nav, screen)
        tabs |= {f"{screen}/{title}": look(tab, title) for title in page.get_by_role("tab").all_inner_texts()[1:]}
    summarise(f"Screens, {visit}", screens)
    summarise(f"Tabs, {visit}", tabs)
    print(f"  the heaviest view is {max(sizes) / 1000:.0f} kB")


def change_settings(page: Page) -> None:
    seconds = {}
    for name, act in SETTINGS.items():
        screen, title, _ = name.split("/")
        nav(page, screen)
        tab(page, title)
        for folded in page.locator("details:not([open]) summary").filter(has_text="Settings").all():
            folded.click()
        waited(page)
        act(page)
        seconds[name] = waited(page)
    summarise("Settings", seconds)


def alone(browser: Browser, folder: Path, patients: int, columns: int) -> None:
    start, sent = time.perf_counter(), list[int]()
    with running_app(folder) as (address, server):
        page = visitor(browser, address)
        page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: sent.append(len(frame))))
        page.goto("/")
        page.get_by_text("For a clinician").wait_for()
        print(f"From launch to the first screen: {time.perf_counter() - start:.1f} s")
        simulation(patients, columns, 5).frame.to_csv(folder / "cohort.csv", index=False)
        nav(page, "Cohort")
        upload(page, folder / "cohort.csv")
        see(page, "Checks")
        print(f"Upload and check, {patients:,} x {columns}: {waited(page):.1f} s")
        nav(page, "Train")
        click(page, "Train")
        see(page, "Model trained")
        print(f"Training: {waited(page):.1f} s")
        tour(page, "first visit", sent)
        tour(page, "later", sent)
        click(page, "Show an example")
        field = page.locator(".st-key-patient_form [data-testid=stTextInput] input").first
        field.fill(f"{float(field.input_value()) + 1:g}")
        page.keyboard.press("Enter")
        print(f"A changed value on Patient: {waited(page):.2f} s")
        click(page, "Save the study")
        shutil.copy(downloaded(page, "Download the study"), folder / "saved.hlplstudy")
        page.keyboard.press("Escape")
        nav(page, "Report")
        click(page, "Build the report")
        see(page, "Tables (Excel)")
        print(f"Report, as Word, HTML, PDF and Excel: {waited(page):.1f} s")
        change_settings(page)
        tour(page, "after those changes", sent)
        nav(page, "Discover one")
        click(page, "Use the simulated demo")
        click(page, "Discover a signature")
        see(page, "On unseen patients")
        print(f"Discovering the demo's gene signature: {waited(page):.1f} s")
        tour(page, "scores and genes", sent, ("Scores", "Apply a signature", "Discover one"))
        for visit in ("first visit", "later"):
            tour(page, f"lessons, {visit}", sent, ("Lessons", "Home"))
        print(f"The server holds {psutil.Process(server.pid).memory_info().rss / 10**6:,.0f} MB")
    reopen(browser, folder)


def reopen(browser: Browser, folder: Path) -> None:
    """In a server that has just been started."""
    with running_app(folder) as (address, _):
        page = visitor(browser, address)
        page.goto("/")
        see(page, "Saved studies")
        page.wait_for_timeout(2000)  # while the user finds the file
        upload(page, folder / "saved.hlplstudy")
        see(page, "Model trained")
        print(f"Reopening a saved study: {waited(page):.1f} s")
        nav(page, "Train")
        see(page, "C-index of each learner")
        print(f"Its Train screen: {waited(page):.1f} s")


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
    parser.add_argument("--size", type=int, nargs=2, default=[673, 127], help="Patients and columns, for one visitor.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for visitors in options.visitors:
            if visitors == 1:
                alone(browser, Path(folder), *options.size)
            else:
                together(browser, Path(folder), visitors)


if __name__ == "__main__":
    main()
