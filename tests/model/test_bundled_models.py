"""The models that come with HLPL."""

import pandas as pd
import pytest
from samples import RELEASED_TACE

import hlpl_core as hlpl

TUMOURS = {"Number of tumours": 4, "Largest tumour (cm)": 7, "AFP (ng/mL)": 250}
NO_INVASION = {"Macrovascular invasion": "No"}
# A patient in a user's own headers, and a change for the worse.
PATIENTS = {
    "diagnosis": ({"Age": 70, "Largest tumour (cm)": 4, "BCLC": "A", "ECOG": 0}, {"BCLC": "Stage C"}),
    "resection": ({"Age": 60, "TNM stage": "IB", "AFP (ng/mL)": 20}, {"TNM stage": "Stage IIIA"}),
    "tace": (TUMOURS | {"Age": 60, "Number of tumours": 1, "Child-Pugh class": "A"}, {"Number of tumours": 3}),
    "tace-predict": (
        TUMOURS | NO_INVASION | {"Albumin (g/L)": 40, "Bilirubin (mg/dL)": 1, "Aetiology": "HCV"},
        {"Albumin (g/L)": 30},
    ),
    "follow-up": (
        TUMOURS | NO_INVASION | {"Child-Pugh score": 5, "Extrahepatic spread": "No"},
        {"Child-Pugh score": 8},
    ),
}


@pytest.mark.parametrize("name", PATIENTS)
def test_a_bundled_model_reads_usual_headers_and_gives_a_range_for_other_hospitals(name):
    patient, worse = PATIENTS[name]
    model = hlpl.load_model(name)
    first, second = (model.predict(row, 24).iloc[0] for row in (patient, patient | worse))
    assert first["survival_24"] > second["survival_24"] + 0.02
    ends = [first[f"survival_24{end}"] for end in ("_elsewhere_low", "_low", "", "_high", "_elsewhere_high")]
    assert ends == sorted(ends)
    text = model.card.text
    assert text.credit and text.limits and model.card.evidence and all(rule.test for rule in text.eligibility)


def test_the_released_model_predicts_as_it_did():
    patient = {"age": 60, "tumour_count": 4, "largest_tumour_mm": 70, "afp_ng_ml": 250, "child_pugh_class": "A"}
    assert hlpl.load_model(RELEASED_TACE).predict(patient)["survival_24"].item() == pytest.approx(0.428065, abs=1e-6)


def test_the_diagnosis_model_gives_each_stage_about_what_newcastle_saw(public):
    from lifelines import KaplanMeierFitter

    patients = pd.read_csv(public / "raw" / "newcastle.csv").query("Cancer == 'Y' and Survival_fromMDM >= 0")
    names = {"Age": "age", "Size": "largest_tumour_mm", "HCC_BCLC_Stage": "bclc", "PS": "ecog"}
    patients["predicted"] = hlpl.load_model("diagnosis").predict(patients[[*names]].rename(columns=names))[
        "survival_12"
    ]
    for _, stage in patients.groupby(patients["HCC_BCLC_Stage"].replace("0", "A")):
        seen = KaplanMeierFitter().fit(stage["Survival_fromMDM"], stage["Alive_Dead"] == "Dead").predict(12)
        assert stage["predicted"].mean() == pytest.approx(seen, abs=0.1)
