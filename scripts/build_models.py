"""Trains the bundled models on the public cohorts, and writes them to assets/. Run it with `make model`.

The cards' words and eligibility rules are in assets/cards.toml.
"""

import sys
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hlpl_core as hlpl
from hlpl_core.clinical.scores import SCORES
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.model.model import Model
from hlpl_core.model.uncertainty import MEASURED_SPREAD

ASSETS = Path(__file__).parents[1] / "assets"
CARDS = tomllib.loads((ASSETS / "cards.toml").read_text("utf-8"))
# With so few inputs, the five-learner ensemble ranked no better than this, in a file over ten times the size.
RIDGE_COX = hlpl.get_protocol("hlpl", learners=["ridge_cox"], screen={"inputs": "all"}, clusters={"as_feature": False})
YES_OR_NO = {0: "No", 1: "Yes"}
AFP_CUT = 300  # ng/mL; GSE14520 says only which side of this a patient is on


def cohort_of(frame: pd.DataFrame, **options: Any) -> Cohort:
    return hlpl.read_cohort(frame, time="months", time_unit="months", event="event", event_value=1, **options)


def trained(name: str, cohort: Cohort, horizons: list[int]) -> Model:
    text = dict(CARDS[name])
    place = text.pop("place")
    model = hlpl.train(cohort, RIDGE_COX.changed(classes={"horizons": horizons})).model
    inside, *left_out = model.card.evidence
    evidence = (inside.model_copy(update={"name": place}), *left_out)
    return model.with_card(cohort=place, evidence=evidence).described(**text)


def spellings(levels: dict[str, tuple[str, ...]]) -> dict[str, str]:
    """Labels by which a model reads each way of writing a stage."""
    return {prefix + written: level for level, ways in levels.items() for written in ways for prefix in ("", "Stage ")}


def diagnosis(data: Path) -> Model:
    patients = pd.read_csv(data / "raw/newcastle.csv").query("Cancer == 'Y'")
    newcastle = pd.DataFrame(
        {
            "months": patients["Survival_fromMDM"],
            "event": patients["Alive_Dead"].map({"Alive": 0, "Dead": 1}),
            "age": patients["Age"],
            "largest_tumour_mm": patients["Size"],
            "bclc": patients["HCC_BCLC_Stage"],
            "ecog": patients["PS"],
        }
    )
    # Only two patients were in stage 0.
    merged = spellings({"0 or A": ("0", "A"), "B": ("B",), "C": ("C",), "D": ("D",)})
    stages = {"bclc": {"labels": merged, "levels": ["0 or A", "B", "C", "D"], "kind": "ordered"}}
    model = trained("diagnosis", cohort_of(newcastle, columns=stages), [6, 12, 24])
    return hlpl.validate(model, coimbra(data)).recorded("Coimbra")


def coimbra(data: Path) -> Cohort:
    """It says only who was alive at one year, which is all that a test at one year needs."""
    patients = pd.read_csv(data / "raw/uci_hcc.csv", na_values="?").query("Age >= 18")
    findings = {
        "ecog": patients["PS"],
        "tumour_count": patients["Nodule"].replace(0, np.nan),
        "tumour_size": patients["Major_Dim"],
        "macrovascular_invasion": patients["PVT"],
        "extrahepatic_spread": patients["Metastasis"],
        "ascites": patients["Ascites"] - 1,
        "encephalopathy": patients["Encephalopathy"] - 1,
        "inr": patients["INR"],
        "albumin": patients["Albumin"] * 10,
        "bilirubin": patients["Total_Bil"] * 17.1,
    }
    bclc = SCORES["bclc_2022"]
    stage = bclc.compute({key: values.to_numpy(float) for key, values in findings.items()}).group
    frame = pd.DataFrame(
        {
            # Any times on the right side of the year give the same ranking, and the same share alive at one year.
            "months": patients["Class"].map({0: 11.9, 1: 12.1}),
            "event": 1 - patients["Class"],
            "age": patients["Age"],
            "largest_tumour_mm": patients["Major_Dim"] * 10,
            "bclc": pd.Series(stage, patients.index).map(dict(enumerate(bclc.group_names))),
            "ecog": patients["PS"],
        }
    )
    return cohort_of(frame.dropna(subset="bclc"))


def resection(data: Path) -> Model:
    tcga = pd.read_csv(data / "tidy/tcga_os.csv").query("AGE >= 18")
    tcga = tcga[tcga["DEFINITIVE_SURGICAL_PROCEDURE"] != "Total Hepatectomy with Transplant"]
    shanghai = pd.read_csv(data / "tidy/gse14520_os.csv")
    side_of_cut = shanghai["AFP (>/<=300ng/ml)"].map({"low": AFP_CUT / 2, "high": AFP_CUT * 2})
    cohorts = {
        "TCGA": resected(tcga, tcga["AGE"], tcga["AJCC_PATHOLOGIC_TUMOR_STAGE"], tcga["AFP_AT_PROCUREMENT"]),
        "Shanghai": resected(shanghai, shanghai["Age"], shanghai["TNM staging"], side_of_cut),
    }
    model = trained("resection", hlpl.pool_cohorts(cohorts), [12, 24, 36, 60])

    visits = pd.read_csv(data / "tidy/sysucc_os.csv").query("first_treatment == 'resection'")
    visits = visits.query("vascular_invasion + nodal_metastasis + distant_metastasis == 0")
    stage = tnm_stage(visits["tumour_count"] > 1, visits["largest_tumour_mm"] > 50, visits["vascular_invasion"] == 1)
    guangzhou = resected(visits, visits["age"], stage, visits["afp_ng_ml"])
    model = hlpl.validate(model, guangzhou).recorded("Guangzhou")

    series = pd.read_csv(data / "tidy/asaur_os.csv").query("Age >= 18")
    stage = tnm_stage(series["Tumormultiplicity"] == 2, series["Tumorsize"] == 2, series["Vascularinvasion"] == 1)
    without_afp = cohort_of(series[["months", "event"]].assign(age=series["Age"], tnm_stage=stage))
    return hlpl.validate(model, without_afp, constants={"afp_ng_ml": None}).recorded("another Chinese series")


def resected(patients: pd.DataFrame, age: pd.Series, stage: pd.Series, afp: pd.Series) -> Cohort:
    """Those known to be in stages I to III. The substages changed between editions, so they are merged."""
    main_stage = stage.str.extract("(IV|I+)", expand=False)
    frame = patients[["months", "event"]].assign(age=age, tnm_stage=main_stage, afp_ng_ml=afp)
    merged = spellings({"I": ("I", "IA", "IB"), "II": ("II",), "III": ("III", "IIIA", "IIIB", "IIIC")})
    columns = {"afp_ng_ml": {"cuts": [AFP_CUT]}, "tnm_stage": {"labels": merged}}
    return cohort_of(frame[main_stage.isin(["I", "II", "III"])], columns=columns)


def tnm_stage(multiple: pd.Series, over_5_cm: pd.Series, invasion: pd.Series) -> pd.Series:
    """By the seventh edition, where no major vein or other organ is involved."""
    return pd.Series(np.select([multiple & over_5_cm, multiple | invasion], ["III", "II"], "I"), multiple.index)


def tace(data: Path) -> Model:
    guangzhou = pd.read_csv(data / "tidy/sysucc_os.csv").query(
        "first_treatment == 'embolisation' and child_pugh_score <= 7 "
        "and vascular_invasion + nodal_metastasis + distant_metastasis == 0"
    )
    guangzhou = guangzhou.assign(child_pugh_class=np.where(guangzhou["child_pugh_score"] < 7, "A", "B"))
    inputs = ["age", "tumour_count", "largest_tumour_mm", "afp_ng_ml", "child_pugh_class"]
    cohorts = {
        "Guangzhou": cohort_of(guangzhou, predictors=inputs),
        "Warsaw": cohort_of(pd.read_csv(data / "tidy/waw_os.csv"), predictors=inputs),
    }
    return trained("tace", hlpl.pool_cohorts(cohorts), [12, 24, 36])


def follow_up(data: Path) -> Model:
    """Age and new lesions added under 0.01 to the C-index in the first three years. No treatment is an input."""
    visits = pd.read_csv(data / "visits/sysucc_visits.csv")
    findings = {
        "vascular_invasion": visits["vascular_invasion"].map(YES_OR_NO),
        "extrahepatic_spread": visits[["nodal_metastasis", "distant_metastasis"]].max(axis=1).map(YES_OR_NO),
    }
    cohort = hlpl.read_cohort(
        visits.assign(**findings),
        id="patient",
        visit="visit_day",
        time="follow_up_days",
        time_unit="days",
        event="death",
        predictors=["tumour_count", "largest_tumour_mm", "afp_ng_ml", "child_pugh_score", *findings],
        columns={"vascular_invasion": {"concept": "macrovascular_invasion"}},  # it was seen on imaging
    )
    return trained("follow-up", cohort, [6, 12, 24])


if __name__ == "__main__":
    for name, build in {"diagnosis": diagnosis, "resection": resection, "tace": tace, "follow-up": follow_up}.items():
        model = build(Path(sys.argv[1]))
        # A few public cohorts that happen to agree, some read only roughly, are no reason to promise a narrower range
        # than was measured between such cohorts at large.
        model = model.model_copy(update={"elsewhere": max(model.elsewhere or 0, MEASURED_SPREAD)})
        model.save(ASSETS / f"{name}.hlpl", overwrite=True)
        for tested in model.card.evidence:
            print(f"{name}, in {tested.name}: C-index {tested.c_index}, {tested.c_index.n:,} patients")
