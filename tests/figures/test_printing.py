"""Figures on paper: their size, their type, their labels, and their counts at the user's steps."""

import io
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from lifelines.utils import survival_table_from_events
from PIL import Image
from plotly.offline import get_plotlyjs
from samples import tied_outcome

from hlpl_core.figures import forest, lettering, steps, style, survival
from hlpl_core.figures.printing import Size, for_print
from hlpl_core.report.blocks import Plot
from hlpl_core.report.document import Document
from hlpl_core.report.export import figure_archive
from hlpl_core.report_options import FigureOptions, ReportOptions
from hlpl_core.stats.kaplan_meier import curves_by

LONG = "Entropy of the Gabor filter at 225° & the fourth scale, in the arterial phase <b>"
OUTCOME = tied_outcome(300, 0)
GROUPS = np.arange(300) % 3
CURVES = survival.kaplan_meier(curves_by(OUTCOME, GROUPS, ["A", "B", LONG]), None, 12)
BARS = steps.ranked_bars({LONG: 2, "Age": 1, f"Second {LONG}": 0.5}, LONG.replace("<b>", ""), ["Age"])
RATIOS = pd.DataFrame({"variable": [LONG, "Age"], "reference": ["No", ""], "contrast": ["Yes", "per 10 years"]})
FOREST = forest.hazard_ratios(RATIOS.assign(hazard_ratio=1.4, low=0.9, high=2.1, p=0.1, shrunk=False))
ONE_COLUMN = Size.of(85)


def printed(figure, own=None, **options):
    return for_print(figure, ONE_COLUMN, ReportOptions(**options), FigureOptions(**own or {}), "A title: " + LONG)


def counts(figure):
    return [trace for trace in figure.data if trace.mode == "text"]


@pytest.mark.parametrize("raw", [LONG, "x" * 120, "肝细胞癌" * 20])
def test_wrapping_loses_no_letter(raw):
    for wrapped in (style.text(raw, 20), lettering.wrap(style.text(raw), 90, 10)):
        assert "<br>" in wrapped
        assert lettering.plain(wrapped).replace(" ", "") == raw.replace(" ", "")
    assert lettering.width(wrapped, 10) <= 90


def test_the_counts_follow_the_users_steps_and_agree_with_lifelines():
    figure = printed(CURVES, {"first_month": 1, "last_month": 10, "month_step": 3}, cumulative_events=True)
    at_risk, events = counts(figure)[1::3]
    assert list(at_risk.x) == list(events.x) == [1, 4, 7, 10]
    table = survival_table_from_events(OUTCOME.months[GROUPS == 1], OUTCOME.event[GROUPS == 1])
    assert list(map(int, at_risk.text)) == [table["removed"][table.index >= month].sum() for month in at_risk.x]
    assert list(map(int, events.text)) == [table["observed"][table.index <= month].sum() for month in at_risk.x]
    assert all(trace.meta is None for trace in figure.data)


def test_no_range_goes_past_the_curves_and_a_tiny_group_has_no_events_shown():
    tiny = survival.kaplan_meier(curves_by(OUTCOME, (np.arange(300) < 3).astype(int), ["Most", "Few"]), None, 12)
    figure = printed(tiny, {"last_month": 500}, cumulative_events=True)
    assert figure.layout.xaxis.range[1] < 12.5
    assert set(counts(figure)[-1].text) == {"–"}


def test_new_labels_stay_text_and_reach_the_numbers_at_risk():
    figure = printed(CURVES, {"x_label": "<i>Months", "y_label": "Alive", "legend": {"A": "<u>", LONG: "C"}})
    assert [trace.name for trace in figure.data if trace.name] == ["&lt;u&gt;", "B", "C"]
    assert [lettering.plain(label) for label in figure.layout.yaxis2.ticktext] == ["■ <u>", "■ B", "■ C"]
    assert [figure.layout.xaxis.title.text, figure.layout.yaxis.title.text] == ["&lt;i&gt;Months", "Alive"]
    assert CURVES.layout.xaxis.title.text == "Months"


def test_in_greyscale_no_colour_is_left_and_series_differ_in_another_way():
    lines = printed(CURVES, greyscale=True)
    bars = printed(steps.grouped_bars(dict.fromkeys("ABC", np.ones(2)), ["x", "y"], "Share"), greyscale=True)
    assert len({trace.line.dash for trace in lines.data if trace.name}) == 3
    assert len({trace.marker.pattern.shape for trace in bars.data}) == 3
    by_bar = style.figure([{"type": "bar", "y": [1, 2], "marker": {"color": np.array([style.RED, style.BLUE])}}], 200)
    for figure in (lines, bars, printed(by_bar, greyscale=True)):
        content = figure.update_layout(template=None).to_json(remove_uids=True).partition('"template"')[0]
        assert not re.search("#[0-9a-f]{6}", content)
        assert all(len(set(colour)) == 1 for colour in re.findall(r"rgba\((\d+),(\d+),(\d+)", content))


def test_at_one_column_all_type_is_7_points_or_more_whole_and_inside_the_figure(visit):
    page = visit("about:blank")
    page.set_content(f"<body style='margin: 0'><div id=plot></div><script>{get_plotlyjs()}</script>")
    for figure in (CURVES, BARS, FOREST):
        figure = printed(figure, cumulative_events=True).update_layout(width=ONE_COLUMN.width)
        page.evaluate("figure => Plotly.react('plot', JSON.parse(figure)).then(() => true)", figure.to_json())
        texts = page.locator("#plot text").evaluate_all(
            "all => all.filter(own => own.textContent).map(own => ({text: own.textContent,"
            " size: parseFloat(getComputedStyle(own).fontSize), ...own.getBoundingClientRect().toJSON()}))"
        )
        assert sum("arterialphase<b>" in text["text"].replace(" ", "") for text in texts) >= 2
        for place, text in enumerate(texts):
            assert text["size"] * 72 / 96 >= 7
            assert -1 <= text["left"] < text["right"] <= ONE_COLUMN.width + 1, text
            assert -1 <= text["top"] < text["bottom"] <= figure.layout.height + 1, text
            for other in texts[:place]:
                across = min(text["right"], other["right"]) - max(text["left"], other["left"])
                down = min(text["bottom"], other["bottom"]) - max(text["top"], other["top"])
                assert min(across, down) < 2, (text, other)


def test_files_have_the_chosen_width_and_a_tiff(chromium):
    options = ReportOptions(figure_width=120, greyscale=True)
    report = Document("A report", False, {"Part": [Plot("Curves", CURVES)]}, "", options)
    with zipfile.ZipFile(io.BytesIO(figure_archive(report))) as archive:
        tiff = Image.open(io.BytesIO(archive.read("tiff/figure_01_curves.tiff")))
        page = re.search(rb"/MediaBox \[0 0 ([\d.]+)", archive.read("pdf/figure_01_curves.pdf"))
    assert (tiff.format, tiff.mode, tiff.info["dpi"]) == ("TIFF", "L", (300, 300))
    assert tiff.width / 300 * 25.4 == pytest.approx(120, abs=0.3)
    assert float(page[1]) / 72 * 25.4 == pytest.approx(120, abs=0.5)
