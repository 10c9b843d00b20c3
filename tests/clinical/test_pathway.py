"""The scores of each situation, and the published figures of a patient's groups."""

import pytest

from hlpl_core.bedside.form import Form
from hlpl_core.clinical.group_figures import CONTEXT, FIGURES
from hlpl_core.clinical.pathway import SITUATIONS, group_figures, scores_for
from hlpl_core.clinical.scores import SCORES, account
from hlpl_core.errors import InputError

GRADE_1 = {"bilirubin": 10, "albumin": 44}


def test_every_figure_belongs_to_a_group_and_names_its_cohort_and_source():
    for figure in FIGURES:
        names = SCORES[figure.score].group_names
        assert set(figure.groups) <= set(names)
        sentence = figure.sentence(next(iter(figure.groups or names)))
        assert figure.cohort in sentence and figure.source in sentence and "None" not in sentence
    assert {figure.only_in for figure in FIGURES} | set(CONTEXT) <= {"", *SITUATIONS}


def test_each_situation_has_a_few_bedside_scores():
    for situation in SITUATIONS:
        scores = scores_for(situation)
        assert 3 <= len(scores) <= 5 and all(score.shown_at_bedside for score in scores)
        assert group_figures(situation, {}) == ([CONTEXT[situation]] if situation == "systemic" else [])
    with pytest.raises(InputError, match="'ablation'"):
        scores_for("surgery")


def test_the_ablation_figure_is_only_for_ablation_within_milan():
    typed = Form({"bilirubin": "10", "albumin": "44"}).record().known()
    (said,) = group_figures("ablation", typed)
    assert said.startswith("ALBI, grade 1. Among 622 patients") and "80% of those with grade 1" in said
    assert group_figures("ablation", GRADE_1 | {"tumour_size": 6}) == []
    assert group_figures("diagnosis", GRADE_1) == []
    assert "622" not in account(SCORES["albi"], GRADE_1).meaning


def test_systemic_therapy_gives_groups_and_then_context():
    crafity, malf, trials = group_figures("systemic", GRADE_1 | {"afp": 500, "crp": 20})
    assert "8.4 months" in crafity and "11.3 months" in crafity
    assert "62%" in malf
    assert "no guide to choosing a drug" in trials


def test_a_group_without_a_confirmed_figure_gets_none():
    explant = {"microvascular_invasion": 0, "viable_tumour_count": 1, "viable_tumour_size": 2}
    assert "this group" not in group_figures("transplant", explant | {"afp": 10})[-1]  # 1 point
    assert "80% of this group" in group_figures("transplant", explant | {"afp": 100})[-1]  # 3 points
    assert group_figures("transplant", explant | {"afp": 100, "macrovascular_invasion": 1}) == []
