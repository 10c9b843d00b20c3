"""What a report holds, what it must not, and its four formats."""

import io
import re
import shutil
import subprocess
import tomllib
import zipfile
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image
from python_calamine import CalamineWorkbook
from samples import table, tied_outcome

import hlpl_core as hlpl
from hlpl_core.figures import survival, validation
from hlpl_core.protocols import NAMES
from hlpl_core.report import browser as report_browser
from hlpl_core.report.blocks import Grid, Plot, Text
from hlpl_core.report.document import study_document
from hlpl_core.report.export import figure_archive, workbook
from hlpl_core.report.html import render_html
from hlpl_core.report.printed import at_chosen_width
from hlpl_core.report.sections.endpoint import survival_name
from hlpl_core.stats.kaplan_meier import curves_by

NAME, FORMULA = "<u>size</u> **mm**", "=1+1"
LEVELS = ["</script><u>a", "[b](c) ![d](e)", "=2+2", "{=3+3}", "<r>f & g</r>"]
SHORTER = {"search": {"imputations": ["mean"], "selectors": ["none", "lasso"], "folds": 3}}


def patients(seed):
    frame = table(200, seed, patient_id=[f"MRN{seed}X{n:04d}" for n in range(200)], treatment=LEVELS[:2], kind=LEVELS)
    frame["marker"] += 0.000137  # so that any one patient's value can be told from a summary
    return frame.rename(columns={"marker": NAME, "colour": FORMULA})


@pytest.fixture(scope="module")
def document():
    first, second = (hlpl.read_cohort(patients(seed), treatment="treatment") for seed in (0, 1))
    study = hlpl.train(first, hlpl.get_protocol("cox", named={"splines": [NAME]}), workers=1)
    return study_document(study, hlpl.validate(study.model, replace(second, name="second.csv")))


@pytest.fixture(scope="module")
def html(document):
    return render_html(document)


@pytest.fixture(scope="module")
def excerpt(document):
    ratios = next(plot for plot in document.every(Plot) if "hazard ratios" in plot.title)
    return replace(document, simulated=True, chapters={"Part": [ratios, next(document.every(Grid))]})


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data * (self.lasttag not in ("script", "style"))


def cells(content):
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return [
        cell
        for name in book.sheet_names
        for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for cell in row
    ]


def words(blocks):
    return " ".join(f"{block.lead} {block.text}" for block in blocks if isinstance(block, Text))


def test_the_html_links_to_nothing_outside_itself(html):
    assert all(link.startswith("#") for link in Parsed(html).links)
    assert "default-src 'none'" in html


def test_the_html_draws_every_figure_offline_with_names_as_text(browser, document, html):
    context = browser.new_context(offline=True)
    page, trouble = context.new_page(), []
    page.on("request", lambda request: trouble.append(request.url))
    page.on("pageerror", trouble.append)
    page.set_content(html)
    page.evaluate("window.drawn.then(() => true)")
    drawn, shown = page.locator(".js-plotly-plot").count(), " ".join(page.locator("svg text").all_text_contents())
    context.close()
    assert not trouble and drawn == len(list(document.every(Plot)))
    assert NAME in shown and LEVELS[0] in shown and "&lt;" not in shown


def test_names_and_levels_stay_text_in_the_html(html):
    parsed = Parsed(html)
    assert "u" not in parsed.tags and parsed.tags.count("script") == 2
    assert all(text in parsed.text for text in (NAME, FORMULA, *LEVELS))


def test_names_and_levels_stay_text_in_the_figures(document):
    for plot in document.every(Plot):
        assert not re.search("<(u|r|/script)>", str(plot.figure.to_dict())), plot.title


def test_names_and_levels_stay_text_in_the_workbook(document):
    content = workbook(document)
    assert {NAME, FORMULA, *LEVELS} <= {str(cell).strip() for cell in cells(content)}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        sheets = [archive.read(name) for name in archive.namelist() if name.startswith("xl/worksheets/sheet")]
    assert len(sheets) == len(list(document.every(Grid)))
    assert not any(re.search(rb"<f[ >]|<hyperlink", sheet) for sheet in sheets)


def test_no_id_and_no_patients_row_is_in_the_report(document, html):
    assert "MRN" not in html[html.index("window.drawn") :] + Parsed(html).text + str(cells(workbook(document)))
    for plot in document.every(Plot):
        for trace in at_chosen_width(document, plot).data:
            assert getattr(trace, "hovertext", None) is None
            for values in (np.asarray(getattr(trace, axis)) for axis in "xy"):
                assert values.dtype.kind != "f" or not np.isin(values, patients(0)[NAME]).any(), plot.title
    assert max(len(grid.frame) for grid in document.every(Grid)) < 100


def test_external_validation_reaches_the_summary_methods_and_provenance(document):
    assert all("second.csv" in words(document.chapters[title]) for title in ("Summary", "Methods"))
    assert "second.csv" in document.chapters["Rerunning"][0].frame["Value"].tolist()
    assert "not been validated" not in words(document.chapters["Limitations"])


@pytest.mark.parametrize("kind", [Plot, Grid])
def test_no_two_figures_or_tables_share_a_title(document, kind):
    titles = [block.title for block in document.every(kind)]
    assert len(set(titles)) == len(titles)


def test_the_methods_claim_no_imputation_where_nothing_was_missing(document):
    assert "imputed" not in words(document.chapters["Methods"])


def test_only_simulated_data_is_labelled_so_on_the_page_and_every_figure_and_sheet(study, html):
    simulated = study_document(study)
    page = render_html(simulated)
    assert "Simulated data: these patients do not exist" in page and "Simulated data" not in html
    assert page[page.index("window.drawn") :].count("Simulated data") == len(list(simulated.every(Plot)))
    assert str(cells(workbook(simulated))).count("(simulated data)") == len(list(simulated.every(Grid)))


def test_the_pdf_is_a4_with_its_figure_drawn(chromium, excerpt, tmp_path):
    hlpl.write_report(excerpt, tmp_path / "r.pdf")
    content = (tmp_path / "r.pdf").read_bytes()
    size = re.search(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)\]", content)
    assert content.startswith(b"%PDF") and list(map(float, size.groups())) == pytest.approx([595, 842], abs=1)
    if not shutil.which("pdftotext"):
        pytest.skip("reading the PDF's text needs pdftotext")
    assert "Hazard ratio (log scale)" in subprocess.check_output(["pdftotext", tmp_path / "r.pdf", "-"], text=True)


def test_figures_export_as_svg_pdf_and_300_dpi_png(chromium, excerpt):
    with zipfile.ZipFile(io.BytesIO(figure_archive(excerpt))) as archive:
        files = {name.rpartition(".")[2]: archive.read(name) for name in archive.namelist()}
    assert files["pdf"].startswith(b"%PDF") and files["svg"].startswith(b"<svg") and b"Simulated data" in files["svg"]
    image = Image.open(io.BytesIO(files["png"]))
    assert image.info["dpi"] == pytest.approx((300, 300), abs=0.1)
    assert image.width == pytest.approx(170 / 25.4 * 300, abs=2)


@pytest.mark.parametrize("name", ["r.pdf", "r.zip"])
def test_without_a_browser_only_static_export_is_refused(excerpt, monkeypatch, tmp_path, name):
    monkeypatch.setattr(report_browser, "find_browser", lambda: None)
    with pytest.raises(hlpl.InputError, match="apt install chromium"):
        hlpl.write_report(excerpt, tmp_path / name)
    hlpl.write_report(excerpt, tmp_path / "r.html", tmp_path / "r.xlsx")
    assert {path.name for path in tmp_path.iterdir()} == {"r.html", "r.xlsx"}


@pytest.mark.parametrize("name", NAMES)
def test_every_protocol_has_a_whole_report(name):
    cohort = hlpl.demo_cohort("transplant")
    cohort = cohort.with_variables([variable.name for variable in cohort.variables[6:12]] + ["microvascular_invasion"])
    protocol = hlpl.get_protocol(name, tune=False, evaluation={"folds": 3})
    protocol = protocol.changed(rivals=dict(list(protocol.rivals.items())[:2]), **SHORTER if protocol.searches else {})
    study = hlpl.train(cohort.subset(np.arange(300)), protocol, workers=1)
    found = study_document(study)
    assert {"Summary", "Methods", "Patients", "Validation", "Limitations", "TRIPOD+AI"} <= found.chapters.keys()
    assert f"C-index {study.metrics['c_index'].value:.2f}" in words(found.chapters["Summary"])
    assert not re.search(r"\b(nan|inf)\b", Parsed(render_html(found)).text)
    assert hlpl.get_protocol(tomllib.loads(found.settings)["protocol"]) == study.protocol
    curves = [
        plot.figure.layout for plot in found.every(Plot) if "Number at risk" in str(plot.figure.layout.annotations)
    ]
    assert {layout.yaxis.title.text for layout in curves} <= {"Freedom from recurrence"}
    assert curves or name == "one-year"


@pytest.mark.parametrize(
    ("time", "event", "protocol", "expected"),
    [
        ("os_months", "death", "transplant", "Survival"),
        ("months", "event", "hlpl", "Survival"),
        ("months", "event", "early-recurrence", "Event-free survival"),
        ("rfs_months", "status", "hlpl", "Recurrence-free survival"),
        ("months", "recurrence", "hlpl", "Freedom from recurrence"),
        ("months", "recurrence_or_death", "hlpl", "Recurrence-free survival"),
        ("ttp_months", "status", "hlpl", "Freedom from progression"),
        ("pfs_months", "progression", "hlpl", "Progression-free survival"),
    ],
)
def test_curves_are_named_after_the_endpoint(time, event, protocol, expected):
    cohort = hlpl.read_cohort(table().rename(columns={"months": time, "event": event}), time=time, event=event)
    assert survival_name(cohort, hlpl.get_protocol(protocol)) == expected


def test_a_risk_group_keeps_its_colour_when_another_is_empty():
    def colours(groups):
        plot = survival.kaplan_meier(curves_by(tied_outcome(60, 0), groups, ["Low", "Middle", "High"]), None, 12)
        return {trace.name: trace.line.color for trace in plot.data if trace.name}

    assert colours(1 + np.arange(60) % 2).items() < colours(np.arange(60) % 3).items()


@pytest.mark.parametrize("draw", [validation.roc, validation.banded_lines])
def test_many_lines_are_all_drawn_and_none_takes_the_models_colour(draw):
    plot = draw({f"Score {number}": (np.arange(2.0), np.arange(2.0)) for number in range(12)})
    ours, *others = [(trace.line.color, trace.line.dash) for trace in plot.data if trace.name]
    assert len(set(others)) == 11 and ours[0] not in {colour for colour, _ in others}
