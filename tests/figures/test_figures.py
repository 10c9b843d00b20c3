"""What figures show, and how they are coloured and named."""

import colorsys
import io
import zipfile
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from driving import click, idle, nav, tab
from plotly.colors import hex_to_rgb
from python_calamine import CalamineWorkbook
from samples import tied_outcome

from hlpl_core.figures import forest, style, survival
from hlpl_core.report.blocks import Grid, Plot
from hlpl_core.report.document import Document
from hlpl_core.report.export import figure_archive, workbook
from hlpl_core.report.html import render_html
from hlpl_core.stats.kaplan_meier import curves_by
from hlpl_core.study.inference.group_survival import risk_group_curves

RATIOS = pd.DataFrame(
    {
        "variable": ["Stage", "Stage", "Age"],
        "reference": ["I", "I", ""],
        "contrast": ["II", "III", "per 10 years"],
        "hazard_ratio": [1.4, 2.5, 1.1],
        "low": [0.9, 1.7, 1.0],
        "high": [2.1, 3.7, 1.2],
        "p": [0.1, 0.001, 0.04],
        "shrunk": False,
    }
)
COUNTED = RATIOS.assign(
    patients=[80, 70, 1250], events=[30, 45, 415], reference_patients=[1100, 1100, 0], reference_events=[340, 340, 0]
)


def column(plot, title):
    return {note.y: note.text for note in plot.layout.annotations if note.name == title and note.y >= 0}


def test_a_forest_plot_counts_each_level_and_the_reference_on_its_heading():
    counts = column(forest.hazard_ratios(COUNTED), "Events / patients")
    assert counts == {0: "340 / 1,100", 1: "30 / 80", 2: "45 / 70", 3: "415 / 1,250"}
    assert not column(forest.hazard_ratios(RATIOS), "Events / patients")


def report_of(*blocks):
    return Document("A report", False, {"Part": list(blocks)}, "")


def curves_of(names):
    curves = curves_by(tied_outcome(80, 0), np.arange(80) % len(names), names, ordered=True)
    return survival.kaplan_meier(curves, None, 12)


def svg_text(content):
    return " ".join(ElementTree.fromstring(content).itertext())


@pytest.mark.parametrize("count", range(2, 9))
def test_ordered_groups_run_from_blue_to_red_and_no_group_is_green(count):
    colours = [trace.line.color for trace in curves_of(list("ABCDEFGH"[:count])).data if trace.name]
    assert len(set(colours)) == count
    assert [colours[0], colours[-1]] == style.ordered_colours(2)
    for colour in (*colours, *style.PALETTE):
        hue, saturation, _ = colorsys.rgb_to_hsv(*hex_to_rgb(colour))
        assert saturation < 0.15 or not 55 < 360 * hue < 185


def test_risk_groups_are_ordered(study):
    curves, test = risk_group_curves(study.evaluation.once)
    colours = {trace.name: trace.line.color for trace in survival.kaplan_meier(curves, test, 36).data if trace.name}
    assert [colours["Low risk"], colours["High risk"]] == style.ordered_colours(2)


def test_sheets_have_the_numbers_of_the_reports_tables():
    frame = pd.DataFrame({"a": [1]})
    report = report_of(Grid("First", frame), Grid("Behind", frame, shown=False), Grid("Second", frame))
    book = CalamineWorkbook.from_filelike(io.BytesIO(workbook(report)))
    assert book.sheet_names == ["1 First", "2 Second", "S1 Behind"]
    assert book.get_sheet_by_name("2 Second", load_merged_cells=False).to_python()[0] == ["Table 2. Second"]
    assert "<b>Table 2.</b> Second" in render_html(report)


def test_a_figure_that_leaves_a_report_takes_its_title(visit):
    report = report_of(Plot("Survival by stage", curves_of(["I", "II"])))
    with zipfile.ZipFile(io.BytesIO(figure_archive(report))) as archive:
        assert "Survival by stage" in svg_text(archive.read("svg/figure_01_survival_by_stage.svg"))
    page = visit("about:blank")
    page.set_content(render_html(report))
    with page.expect_download() as download:
        page.locator(".modebar-btn").click()
    assert download.value.suggested_filename == "figure_01_survival_by_stage.svg"
    assert "Survival by stage" in svg_text(download.value.path().read_bytes())


def test_a_legend_that_wraps_stays_clear_of_the_title(visit):
    names = ["Within, low risk", "Within, high risk", "Beyond, low risk", "Beyond, high risk"]
    plot = style.titled(curves_of(names), "Recurrence-free survival by the Milan criteria and the model")
    page = visit("about:blank")
    page.set_content(render_html(report_of(Plot("Half a page", plot, half=True))))
    page.evaluate("window.drawn.then(() => true)")
    title, legend, axes = (page.locator(part).first.bounding_box() for part in (".gtitle", ".legend", ".nsewdrag"))
    assert title["y"] + title["height"] < legend["y"]
    assert legend["y"] + legend["height"] <= axes["y"] + 1


def test_on_screen_a_download_names_its_variable_and_a_forest_plot_fits_a_phone(page):
    page.goto("/cohort")
    click(page, "Use the resection demo")
    nav(page, "Subgroups")
    tab(page, "By any variable")
    variable = page.get_by_role("combobox", name="Variable").input_value()
    page.locator(".gtitle", has_text=variable).wait_for()
    with page.expect_download() as download:
        page.locator(".modebar-btn").first.click()
    assert f"by {variable}" in svg_text(download.value.path().read_bytes())

    nav(page, "Risk factors")
    page.set_viewport_size({"width": 390, "height": 800})
    idle(page)
    page.locator("[class*=st-key-forest_stacked] .point").first.wait_for()
    for part in page.locator(".point, .annotation-text").filter(visible=True).all()[::5]:
        box = part.bounding_box()
        assert 0 <= box["x"] <= 390 - box["width"]
