"""A value given only as a limit stays on its side of it, and the patient's note says how it was read."""

import pytest
from samples import RELEASED_TACE

import hlpl_core as hlpl
from hlpl_core.bedside.form import Form
from hlpl_core.cohort.columns.score_inputs import scores_table

PATIENT = {"age": 60, "tumour_count": 4, "largest_tumour_mm": 60, "afp_ng_ml": 400, "child_pugh_class": "A"}


def predicted(**changes):
    return hlpl.load_model(RELEASED_TACE).predict(PATIENT | changes).iloc[0]


def milan(size):
    typed = {"tumour_count": "1", "tumour_size": size, "macrovascular_invasion": "No", "extrahepatic_spread": "No"}
    return scores_table(Form(typed).record().inputs)["milan_group"][0]


def test_a_tumour_over_the_limit_is_beyond_milan():
    assert milan(">5 cm") == milan("6 cm") != milan("5 cm") == milan("≤5 cm")


def test_a_tumour_over_the_limit_meets_a_rule_that_asks_for_one():
    assert predicted(tumour_count=2, largest_tumour_mm="3 cm").note.startswith("No estimate")
    over = predicted(tumour_count=2, largest_tumour_mm=">3 cm")
    assert over.survival_36 == pytest.approx(predicted(tumour_count=2, largest_tumour_mm=30.001).survival_36, abs=1e-3)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"tumour_count": ">1"}, "'>1' is only a limit, and is read as 2."),
        ({"tumour_count": "2+"}, "'2+' is only a limit, and is read as 2."),
        ({"largest_tumour_mm": ">5 cm"}, "is read as just over 50 mm."),
        ({"afp_ng_ml": "<2"}, "is read as just under 2 ng/mL."),
        ({"ecog": "1-2"}, "spans two grades"),
    ],
)
def test_the_note_says_how_a_limit_was_read(changes, words):
    assert words in predicted(**changes).note


def test_ecog_over_one_is_not_ecog_one():
    assert "do not meet this condition: ECOG" in predicted(ecog=">1").note
    assert not predicted(ecog="<2").note.startswith("No estimate")
