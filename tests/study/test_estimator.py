"""SurvivalEnsemble among scikit-learn's tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
import shap
from lifelines.utils import concordance_index
from samples import table
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hlpl_core as hlpl

FRAME = table(240)
X, NUMBERS = FRAME[["marker", "age", "colour"]], FRAME[["marker", "age"]]
Y = FRAME[["event", "months"]].astype({"event": bool}).to_records(index=False)


@pytest.fixture(scope="module")
def fitted():
    return hlpl.SurvivalEnsemble("cox").fit(X, Y)


def test_its_score_is_harrells_c_and_its_model_predicts_the_same(fitted):
    risk = fitted.predict(X)
    assert fitted.score(X, Y) == pytest.approx(concordance_index(Y["months"], -risk, Y["event"])) and risk.std() > 0.05
    through_model = fitted.model_.predict(X, [12, 24])
    np.testing.assert_allclose(risk, through_model["risk_score"])
    survival = fitted.predict_survival_function(X, [24, 0, 12])
    np.testing.assert_allclose(survival, through_model.assign(start=1)[["survival_24", "start", "survival_12"]])


def test_it_works_in_a_pipeline_cross_validation_and_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), hlpl.SurvivalEnsemble("cox"))
    assert (cross_val_score(pipeline, NUMBERS, Y, cv=3, error_score="raise") > 0.58).all()
    search = GridSearchCV(hlpl.SurvivalEnsemble(), {"protocol": ["cox", "hlpl"]}, cv=2, error_score="raise").fit(X, Y)
    assert search.best_score_ > 0.6 and search.predict(X).shape == (240,)


def test_a_clone_is_unfitted_and_a_pickle_predicts_the_same(fitted):
    with pytest.raises(NotFittedError):
        clone(fitted).predict(X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(X), fitted.predict(X))


def test_shap_finds_the_planted_marker():
    estimator = hlpl.SurvivalEnsemble("cox").fit(NUMBERS, Y)
    explained = shap.Explainer(estimator, NUMBERS[:30])(NUMBERS[:10])
    np.testing.assert_allclose(explained.base_values + explained.values.sum(axis=1), estimator.predict(NUMBERS[:10]))
    assert np.abs(explained.values).mean(axis=0).argmax() == 0


def test_no_name_or_value_is_second_guessed():
    """The reader would drop an ID or a second endpoint, and blank an impossible age."""
    renamed = NUMBERS.set_axis(["recurrence_months", "patient_id"], axis=1).assign(age=FRAME["age"] * 100, same=1)
    by_name, by_place = (hlpl.SurvivalEnsemble("cox").fit(own, Y) for own in (renamed, renamed.to_numpy()))
    np.testing.assert_allclose(by_name.predict(renamed.iloc[:, ::-1]), by_place.predict(renamed.to_numpy()))


def test_gaps_and_unseen_levels_get_an_estimate(fitted):
    odd = pd.DataFrame({"marker": [None, 1, 1], "age": [None, 60, 60], "colour": [None, "mauve", None]})
    blank, unseen, unknown = fitted.predict(odd)
    assert 0 < blank < unseen == unknown


@pytest.mark.parametrize(
    ("predictors", "outcome", "message"),
    [
        (X, FRAME["months"].to_numpy(), "structured array"),
        (X, FRAME[["months", "event"]].to_records(index=False), "true or false"),
        (X.assign(age=np.inf), Y, "finite numbers"),
        (X["age"].to_numpy(), Y, "a row for each patient"),
    ],
)
def test_bad_input_is_named(predictors, outcome, message):
    with pytest.raises(hlpl.InputError, match=message):
        hlpl.SurvivalEnsemble("cox").fit(predictors, outcome)
