"""The offline calculator in Chromium, against Python. benchmarks/calculator.py is the full check, with timing."""

import re

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from calculator_agreement import against_bedside, against_predict, bedside_words, differences
from conftest import ROOT
from driving import downloaded, see

import hlpl_core as hlpl
from hlpl_core.bedside.form import Form
from hlpl_core.calculator import contents, page
from hlpl_core.calculator.tracing import Trace
from hlpl_core.clinical.scores import INPUTS, SCORES
from hlpl_core.locations import bundled_models
from hlpl_core.model.fields import Fields

STORED = ROOT / "tests/stored"
MARKUP = "</script><img src=x onerror=alert(1)>{value}$&"
PHONE = {"width": 390, "height": 844}
RULES = (
    "child_pugh_class = A or child_pugh_score <= 7 and child_pugh_class != C",
    "tumour_count != 3 and age > 40",
    "tumour_size <= 12.5 or tumour_count = 1",
    "",
)


@pytest.fixture(scope="module")
def models():
    strict = hlpl.load_model("tace").described(
        title=MARKUP, eligibility=[{"statement": f"{MARKUP} {n}", "test": test} for n, test in enumerate(RULES)]
    )
    relabelled = tuple(variable.model_copy(update={"label": MARKUP}) for variable in strict.variables)
    return {
        "tace": hlpl.load_model("tace"),
        "equation": hlpl.load_model("tace-predict"),
        "recalibrated": hlpl.load_model(STORED / "format_2/simulated_recalibrated.hlpl"),
        "visits with competing events": hlpl.load_model(STORED / "format_2/simulated_visits_competing.hlpl"),
        "strict": strict.model_copy(update={"variables": relabelled}),
    }


@pytest.fixture(scope="module")
def file(models, tmp_path_factory):
    path = tmp_path_factory.mktemp("calculator") / "calculator.html"
    hlpl.write_calculator(list(models.values()), path)
    return path


@pytest.fixture(scope="module")
def opened(browser, file):
    tab = browser.new_page()
    tab.goto(file.as_uri())
    tab.wait_for_selector("#form input")
    yield tab
    tab.close()


@pytest.mark.parametrize("place", range(5))
def test_it_predicts_refuses_and_words_as_python_does(opened, models, place):
    model = list(models.values())[place]
    agreement = against_predict(opened, place, model, 100)
    assert not agreement.disagreements
    assert agreement.largest_gap < 1e-6
    assert 5 < agreement.refused < 90
    assert not against_bedside(opened, place, model, 6, reasons=int(place in (0, 3)))


def test_numbers_are_read_as_the_app_reads_them(opened, models):
    fields = Fields(models["tace"])
    form = Form()
    form.fill_example(fields)
    for text in ("1,5", "1,210", "1.210", "12 000", "1,210.5", "１２", "<2", "≥400", "?", "1e3", "0b10", "Infinity"):
        form.values["afp"] = text
        assert not differences(opened, 0, form, bedside_words(fields, form))


def test_a_typed_unit_is_read_as_the_app_reads_it(opened, models):
    fields = Fields(models["equation"])
    typed = {
        "tumour_size": ("5 cm", "5,5CM", ">50 mm", "500 cm", "5 kg", "cm"),
        "bilirubin": ("20 µmol/L", "20 umol/l", "1.2 mg/dL"),
        "albumin": ("4 g/L", "4 g/dL"),
    }
    for key, text in ((key, text) for key, texts in typed.items() for text in texts):
        form = Form()
        form.fill_example(fields)
        form.values[key] = text
        assert not differences(opened, 1, form, bedside_words(fields, form))
    fields = Fields(models["visits with competing events"])
    form = Form()
    form.fill_example(fields)
    for form.today in ("1 year", "0,5Y", "6 weeks", "year", "5 cm", "1e1"):
        assert not differences(opened, 3, form, bedside_words(fields, form))


def test_a_number_entered_for_one_model_settles_the_band_of_another(visit, tmp_path):
    path = tmp_path / "two.html"
    hlpl.write_calculator(["tace", "resection"], path)
    tab = visit(path.as_uri())
    tab.goto(path.as_uri())
    tab.get_by_role("button", name="Show an example").click()
    tab.get_by_role("textbox", name="AFP").fill("301")
    tab.get_by_role("textbox", name="Age").fill("60")
    tab.get_by_label("Which estimate?").select_option(index=1)
    tab.get_by_label("TNM stage").select_option("II")
    for answer in tab.get_by_role("radio", name="True").all():
        answer.check()
    alive = hlpl.load_model("resection").predict({"Age": 60, "TNM": "II", "AFP (ng/mL)": 301}, 24)["survival_24"][0]
    assert f"about {round(100 * alive)} are alive" in tab.inner_text(".estimate")
    tab.get_by_role("combobox", name="AFP", exact=True).select_option("≤300 ng/mL")
    assert "not in the band chosen" in tab.inner_text("#result")


def test_every_score_replays_as_it_computes(opened):
    trace = Trace()
    traced = {key: trace.input(key, "value") for key in INPUTS}
    positions = [trace.position(score.compute(traced).value) for score in SCORES.values()]
    random = np.random.default_rng(0)
    values = {key: random.uniform(*field.usual, 60).round(0 if field.whole else 1) for key, field in INPUTS.items()}
    values = {key: np.where(random.random(60) < 0.1, np.nan, column) for key, column in values.items()}
    patients = [{key: {"value": float(column[row])} for key, column in values.items()} for row in range(60)]
    found = opened.evaluate(
        """([steps, positions, patients]) =>
            patients.map((inputs) => replay(steps, inputs)).map((results) => positions.map((step) => results[step]))""",
        [list(map(list, trace.steps)), positions, patients],
    )
    expected = np.column_stack([score.compute(values).value for score in SCORES.values()])
    assert np.isfinite(expected).mean() > 0.4
    np.testing.assert_allclose(np.array(found, float), expected, atol=1e-8)


def serious_faults(tab):
    return [fault["id"] for fault in Axe().run(tab).response["violations"] if fault["impact"] != "minor"]


def test_a_clinician_gets_a_printed_estimate_on_a_phone_with_no_network(visit, file, models):
    tab = visit(file.as_uri(), viewport=PHONE, offline=True)
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(file.as_uri())
    tab.get_by_label("Unit of Largest tumour").select_option("cm")
    for label, text in {"Age": "61", "Largest tumour": "6,5", "Number of tumours": "2", "AFP": "90"}.items():
        tab.get_by_role("textbox", name=label).fill(text)
    tab.get_by_label("Child-Pugh class", exact=True).select_option("A")
    assert tab.get_by_role("textbox", name="AFP").get_attribute("inputmode") == "decimal"
    assert not tab.locator(".estimate").count()  # until the conditions are confirmed
    for answer in tab.get_by_role("radio", name="True").all():
        answer.check()
    patient = {"age": 61, "largest_tumour_mm": 65, "tumour_count": 2, "afp_ng_ml": 90, "child_pugh_class": "A"}
    alive = round(100 * models["tace"].predict(patient, 24)["survival_24"][0])
    assert re.search(rf"about {alive} are alive .* depending on the hospital", tab.inner_text(".estimate"))
    assert tab.locator(".people .well").count() == alive
    assert len(re.findall(rb"/Type /Page\b", tab.pdf(format="Letter"))) == 1
    assert "the risk by about" in tab.inner_text("#reasons")
    assert not serious_faults(tab)

    tab.get_by_role("textbox", name="Age").fill("610")
    assert "Age 610 years is impossible" in tab.inner_text("#result")
    assert not tab.locator(".estimate").count()
    tab.get_by_role("textbox", name="Age").fill("61")
    tab.get_by_role("radio", name="False").first.check()
    assert "only for patients with" in tab.inner_text("#result")
    tab.get_by_label("Which estimate?").select_option(index=1)
    assert tab.get_by_role("textbox", name="Largest tumour").input_value() == "6,5"
    assert requests == [file.as_uri()]
    policy = tab.get_attribute("meta[http-equiv]", "content")
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy


def test_visits_simulated_data_and_markup_in_the_dark(visit, file):
    tab = visit(file.as_uri(), viewport=PHONE, color_scheme="dark")
    tab.goto(file.as_uri())
    tab.get_by_label("Which estimate?").select_option(index=3)
    tab.get_by_role("button", name="Show an example").click()
    tab.get_by_role("button", name="Add a visit").click()
    tab.locator(".visit input").nth(1).fill("3")
    assert "Enter the time of each visit" in tab.inner_text("#result")
    tab.locator(".visit input").first.fill("6")
    assert "6 months after" in tab.inner_text(".estimate")
    assert "trained on simulated data" in tab.inner_text("#title")
    assert tab.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert not serious_faults(tab)

    tab.get_by_label("Which estimate?").select_option(index=4)
    tab.get_by_role("button", name="Show an example").click()
    tab.wait_for_selector("#reasons[aria-busy=false]")
    assert all(MARKUP in tab.inner_text(part) for part in ("h1", "#form", "#reasons"))
    assert not tab.locator("img").count()


def test_a_page_that_misses_its_known_answers_gives_no_estimate(visit, models, tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "Z_OF_HOSPITALS", 1.29)
    path = tmp_path / "drifted.html"
    hlpl.write_calculator(models["strict"], path)
    tab = visit(path.as_uri())
    tab.goto(path.as_uri())
    tab.get_by_text("cannot be trusted").wait_for()
    assert not tab.locator("input").count()
    assert tab.title() == MARKUP


def test_what_cannot_be_written_is_refused(file, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MOST_BYTES", 100_000)
    cases = {
        "already exists": ("tace", file),
        "ends in .html": ("tace", tmp_path / "model.hlpl"),
        "one or more models": ([], tmp_path / "c.html"),
        "Cannot open 'absent'": ("absent", tmp_path / "c.html"),
        "Even when packed.*fewer models": (["tace", "tace-predict"], tmp_path / "c.html"),
    }
    for message, arguments in cases.items():
        with pytest.raises(hlpl.InputError, match=message):
            hlpl.write_calculator(*arguments)
    assert not list(tmp_path.iterdir())


def test_home_offers_the_bundled_models(visit, app, tmp_path):
    tab = visit(app)
    tab.goto("/")
    see(tab, "An offline calculator")
    path = tmp_path / "bundled.html"
    path.write_bytes(downloaded(tab, "Download the calculator").read_bytes())
    tab.goto(path.as_uri())
    tab.wait_for_selector("#form input")
    titles = [hlpl.load_model(name).card.title for name in bundled_models()]
    assert sorted(tab.locator(".menu option").all_inner_texts()) == sorted(titles)
