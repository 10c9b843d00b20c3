"""The Word report, the main and supplementary parts, and the choices that arrange them."""

import io
import re
import sys
from dataclasses import replace

import docx
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook
from samples import table

import hlpl_core as hlpl
from hlpl_core.cli import main
from hlpl_core.cohort.files.opening import Upload
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.settings_file import parse_settings
from hlpl_core.document.document import Document as StudyDocument
from hlpl_core.document.open_file import OpenFile
from hlpl_core.document.study_file import SavedStudy, parse_study, study_bytes
from hlpl_core.figures import style
from hlpl_core.report import browser
from hlpl_core.report.blocks import Grid, Plot, Text, note, supplementary
from hlpl_core.report.contents import contents
from hlpl_core.report.document import Document
from hlpl_core.report.export import UnusedChoice, render
from hlpl_core.report_options import ReportOptions

AWKWARD = ["<w:b/> & co", "=1+1", "{ PAGE }", "肝癌"]
FRAME = pd.DataFrame({"Level": [*AWKWARD, "a\x07b"], "Patients": [1200, 5, 6, 7, 8]})
LINE = style.figure([{"x": [0, 1], "y": [0, 1]}], 300)
REPORT = Document(
    "A report",
    False,
    {
        "Patients": [*supplementary([Grid("Flow", FRAME)]), Grid("Baseline", FRAME), note("Of the baseline.")],
        "Model": [Text(AWKWARD[0]), Plot("Curve", LINE, half=True), Grid("Behind", FRAME, shown=False)],
        "Checks": supplementary([Grid("Residuals", FRAME), Plot("Trend", LINE)]),
    },
    "seed = 0\n",
)


@pytest.fixture
def no_browser(monkeypatch):
    monkeypatch.setattr(browser, "find_browser", lambda: None)


def captions(file):
    return [paragraph.text for paragraph in file.paragraphs if paragraph.style.name == "Caption"]


def arranged(**options):
    return contents(REPORT.with_options(ReportOptions().changed(**options)))


def test_every_format_has_the_same_numbers(no_browser):
    options = ReportOptions().changed(tables={"Residuals": {"part": "main", "title": "Schoenfeld"}})
    files = render(REPORT, [".docx", ".html", ".xlsx"], options=options)
    expected = ["Table 1. Baseline", "Figure 1. Curve", "Table 2. Schoenfeld", "Table S1. Flow", "Figure S1. Trend"]
    assert captions(docx.Document(io.BytesIO(files[".docx"]))) == expected
    in_html = re.findall(r"caption><b>(.*?)</b>(.*?)<", files[".html"].decode())
    assert list(map("".join, in_html)) == expected
    book = CalamineWorkbook.from_filelike(io.BytesIO(files[".xlsx"]))
    assert book.sheet_names == ["1 Baseline", "2 Schoenfeld", "S1 Flow", "S2 Behind"]


def test_without_a_browser_word_has_its_tables_as_text_and_says_why_it_has_no_figures(no_browser):
    file = docx.Document(io.BytesIO(render(replace(REPORT, simulated=True), [".docx"])[".docx"]))
    assert [cell.text for cell in file.tables[0].columns[0].cells] == ["Level", *AWKWARD, "a b"]
    assert file.tables[0].cell(1, 1).text == "1,200"
    text = [paragraph.text for paragraph in file.paragraphs]
    assert AWKWARD[0] in text
    assert any("figures are absent" in line and "Chromium" in line for line in text)
    assert file.sections[0].header.paragraphs[0].text == "Simulated data"


def test_word_has_each_figure_at_its_width(chromium):
    file = docx.Document(io.BytesIO(render(REPORT, [".docx"])[".docx"]))
    assert [picture.width.mm for picture in file.inline_shapes] == pytest.approx([85, 170], abs=0.3)


def test_sections_are_moved_or_left_out_and_a_note_follows_its_table():
    found = arranged(sections={"Model": "omit", "Checks": "main"}, tables={"Baseline": {"part": "supplement"}})
    assert list(found.main) == ["Checks"]
    assert found.supplement["Patients"][-1] == note("Of the baseline.")
    assert [caption.label for caption in found.tables.values()] == ["Table 1", "Table S1", "Table S2"]
    assert note("Of the baseline.") not in arranged().supplement["Patients"]
    assert "Patients" not in arranged(tables={"Baseline": {"part": "omit"}}).main


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"figure_width": "wide"}, "one-column, two-column, or 70 to 300"),
        ({"figure_width": 5}, "70 to 300"),
        ({"grayscale": True}, "no such setting as 'grayscale'"),
        ({"sections": {"Model": "appendix"}}, "supplement"),
        ({"figures": {"Curve": {"first_month": 12, "last_month": 6}}}, "after the first"),
    ],
)
def test_a_wrong_option_is_explained(options, message, tmp_path):
    with pytest.raises(hlpl.InputError, match=message):
        hlpl.write_report(REPORT, tmp_path / "r.xlsx", **options)


def test_a_misspelt_title_is_not_passed_over_in_silence(tmp_path):
    with pytest.warns(UnusedChoice, match="'Modle'"):
        hlpl.write_report(REPORT, tmp_path / "r.xlsx", sections={"Modle": "omit"})


def test_a_report_replaces_an_earlier_report_but_never_its_cohort(tmp_path):
    source = tmp_path / "cohort.xlsx"
    table().to_excel(source, index=False)
    before = source.read_bytes()
    hlpl.read_cohort(source)
    (tmp_path / "link.xlsx").symlink_to(source)
    for path in (source, tmp_path / "link.xlsx"):
        with pytest.raises(hlpl.InputError, match="read as an input"):
            hlpl.write_report(REPORT, tmp_path / "r.xlsx", path)
    assert source.read_bytes() == before
    (tmp_path / "r.xlsx").write_bytes(b"earlier")
    hlpl.write_report(REPORT, tmp_path / "r.xlsx")
    assert (tmp_path / "r.xlsx").read_bytes().startswith(b"PK")


def test_the_choices_are_saved_with_the_study_and_in_its_settings(tmp_path):
    plain = StudyDocument(OpenFile.read(Upload("a.csv", table().to_csv(index=False).encode()), CohortSettings()))
    chosen = plain.with_report(figure_width=120, tables={"Flow": {"part": "omit"}}, figures={"Curve": {"title": "A"}})
    assert chosen.key == plain.key  # so the model stays up to date
    assert plain.with_settings(parse_settings(chosen.settings_text().encode())).report == chosen.report
    saved = study_bytes(SavedStudy(chosen))
    assert parse_study(saved, "a").document.report == chosen.report
    (tmp_path / "a.hlplstudy").write_bytes(saved)
    hlpl.write_report(REPORT, tmp_path / "r.xlsx", settings=tmp_path / "a.hlplstudy")
    assert CalamineWorkbook.from_path(tmp_path / "r.xlsx").sheet_names == ["1 Baseline", "S1 Residuals", "S2 Behind"]
    undone = chosen.with_report(figure_width=None, tables={"Flow": {"part": None}}, figures={"Curve": {"title": ""}})
    assert undone == plain


def test_the_command_takes_the_choices_and_its_main_part_is_a_papers(no_browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table().to_csv("a.csv", index=False)
    (tmp_path / "a.toml").write_text('[report]\nsections = { Explanation = "omit" }')
    words = "hlpl train a.csv --protocol cox --settings a.toml --greyscale --save-settings b.toml --report r.docx"
    monkeypatch.setattr(sys, "argv", words.split())
    with pytest.raises(SystemExit, match="0"):
        main()
    saved = parse_settings((tmp_path / "b.toml").read_bytes())
    assert saved.report == ReportOptions(sections={"Explanation": "omit"}, greyscale=True)
    found = captions(docx.Document("r.docx"))
    assert any(caption.startswith("Table 1. Characteristics of the patients") for caption in found)
    assert any(re.fullmatch(r"Table S\d+\. Sample size", caption) for caption in found)
    assert not any("SHAP beeswarm" in caption for caption in found)
