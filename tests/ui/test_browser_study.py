"""A researcher's work, in Chromium."""

import tempfile
import zipfile
from pathlib import Path

import pandas as pd
import psutil
import pytest
from axe_playwright_python.sync_playwright import Axe
from driving import choose, click, downloaded, every_tab, idle, nav, running_app, see, tab, upload
from samples import table

import hlpl_core as hlpl

RESEARCH = ("Cohort", "Prepare", "Risk factors", "Subgroups", "Train", "Validate", "Explain", "Report")


def train(page):
    nav(page, "Train")
    page.get_by_role("button", name="Train").click()
    see(page, "Model trained")


def test_from_the_raw_tcga_file_to_an_explained_prediction(page, public):
    page.goto("/cohort")
    upload(page, public / "raw/tcga_lihc_cbioportal.txt")
    see(page, "376 patients, 132 deaths")
    for screen, expected in (("Prepare", "final model"), ("Risk factors", "Download"), ("Subgroups", "cluster")):
        page.get_by_role("link", name=f"Next: {screen}").click()
        see(page, expected)
    train(page)
    see(page, "C-index")
    assert hlpl.load_model(downloaded(page, "Save the model")).card.patients == 376
    nav(page, "Explain")
    see(page, "depends most on")
    tab(page, "One patient")
    see(page, "for a typical patient")
    nav(page, "Patient")
    click(page, "example")
    page.locator("p.estimate").wait_for()


@pytest.mark.parametrize(
    ("demo", "question", "result"),
    [
        ("resection", "Early recurrence", "Training and test sets"),
        ("resection", "One-year", "The comparison grid"),
        ("transplant", None, "Milan"),
    ],
)
def test_each_companion_protocol_runs_to_a_patient(page, demo, question, result):
    page.goto("/cohort")
    click(page, f"Use the {demo} demo")
    if question:
        choose(page, "predict", question)
    train(page)
    nav(page, "Validate")
    page.get_by_text("The paper's figures").click()
    see(page, result)
    every_tab(page)
    nav(page, "Patient")
    click(page, "example")
    page.locator("p.estimate").wait_for()


def test_one_click_gives_a_finished_study_whose_screens_pass_axe(visit, app):
    page = visit(app, color_scheme="dark")
    page.goto("/")
    page.get_by_role("button", name="Run the demo study").click()
    see(page, "Model trained")
    click(page, "Make a calculator")
    assert "Content-Security-Policy" in downloaded(page, "Download the calculator").read_text("utf-8")
    page.get_by_role("dialog").get_by_role("button", name="Close").click()
    for screen in ("Home", "Patient", "Scores", *RESEARCH, "Lessons"):
        nav(page, screen)
        page.wait_for_timeout(400)  # text fades in
        faults = [fault["id"] for fault in Axe().run(page).response["violations"] if fault["impact"] != "minor"]
        assert not faults, screen


def test_a_job_outlives_a_reload_and_can_be_cancelled(page):
    page.goto("/cohort")
    click(page, "Use the resection demo")
    choose(page, "predict", "One-year")
    nav(page, "Train")
    page.get_by_role("button", name="Train").click()
    page.get_by_role("button", name="Cancel").wait_for()
    reopened = page.context.new_page()
    page.close()
    reopened.goto("/train")
    reopened.get_by_role("button", name="Cancel").click()
    see(reopened, "was cancelled")
    see(reopened, "227 patients")
    click(reopened, "Clear my work")
    click(reopened, "Clear everything")
    see(reopened, "needs a cohort")


def test_a_damaged_file_leaves_the_cohort_in_place(page, tmp_path):
    (tmp_path / "broken.xlsx").write_bytes(b"PK\x03\x04" + bytes(200))
    page.goto("/cohort")
    click(page, "Use the resection demo")
    tab(page, "Open another")
    upload(page, tmp_path / "broken.xlsx")
    see(page, "broken.xlsx")
    see(page, "227 patients")


WATCH_CONNECTIONS = """
import sys

def note(event, details):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        with open({record!r}, "a") as record:
            print(details[0] if "get" in event else details[1], file=record)

sys.addaudithook(note)
"""
MARKUP = {
    "<b id=injected>bold</b> **x** [link](http://127.0.0.1:1/a)": [
        "=1+1",
        "<img src=injected.png>",
        "![i](injected.png)",
    ]
}


@pytest.fixture
def short_folder():
    """Chromium will not start if the path to its temporary files is long."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def test_a_whole_study_stays_on_this_machine_and_users_text_stays_text(visit, short_folder):
    folders = {name: short_folder / name for name in ("run", "home", "temporary", "hook")}
    for folder in folders.values():
        folder.mkdir()
    (record := short_folder / "connections").touch()
    (folders["hook"] / "sitecustomize.py").write_text(WATCH_CONNECTIONS.format(record=str(record)))
    frame = table(150, patient_id=[f"SECRET{n}" for n in range(150)]).rename(columns={"marker": "=SUM(A1) <i>m</i>"})
    for name, levels in MARKUP.items():
        frame[name] = pd.qcut(frame["months"].rank(method="first") + frame.index * 2, 3, labels=levels)
    frame.to_csv(short_folder / "c.csv", index=False)
    places = {"HOME": "home", "HLPL_HOME": "home", "TMPDIR": "temporary", "PYTHONPATH": "hook"}
    with running_app(folders["run"], **{name: str(folders[own]) for name, own in places.items()}) as (address, server):
        page, asked = visit(address), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto("/cohort")
        upload(page, short_folder / "c.csv")
        train(page)

        def no_markup_ran():
            assert not page.locator("#injected, [src*=injected], a[href*='127.0.0.1:1/']").count()

        for screen in (*RESEARCH, "Patient"):
            nav(page, screen)
            every_tab(page, no_markup_ran)
        nav(page, "Report")
        page.get_by_role("button", name="Build the report").click()
        assert downloaded(page, "PDF").read_bytes().startswith(b"%PDF")
        idle(page)
        with zipfile.ZipFile(downloaded(page, "Tables (Excel)")) as workbook:
            assert not any(b"<f>" in workbook.read(name) for name in workbook.namelist())
        assert not [path for path in folders["temporary"].rglob("*") if path.is_file()]
        family = [psutil.Process(server.pid), *psutil.Process(server.pid).children(recursive=True)]
        assert {link.raddr.ip for own in family for link in own.net_connections() if link.raddr} <= {"127.0.0.1"}

    assert all(url.removeprefix("blob:").startswith((address, "data:")) and "SECRET" not in url for url in asked)
    assert not any("injected" in url for url in asked)
    assert all("127.0.0.1" in line or "localhost" in line for line in record.read_text().splitlines())
    written = [path for name in ("run", "home", "temporary") for path in folders[name].rglob("*") if path.is_file()]
    assert not [path for path in written if b"SECRET" in path.read_bytes() or b"SUM(A1)" in path.read_bytes()]
    assert "Traceback" not in (folders["run"] / "server.log").read_text()
