"""Training patients are recognised in another export of them."""

import numpy as np
import pandas as pd
import pytest

import hlpl_core as hlpl
from hlpl_core.errors import InputError
from hlpl_core.study.external.validation import validate


def patients(seed, n=300):
    random = np.random.default_rng(seed)
    size = random.uniform(10, 150, n).round()
    return pd.DataFrame(
        {
            "months": (random.exponential(2000 / size) + 0.1).round(2),
            "death": random.binomial(1, 0.7, n),
            "age": random.integers(30, 85, n),
            "largest_tumour_mm": size,
            "afp_ng_ml": (np.exp(random.normal(4, 2, n)) + 1).round(2),
        }
    )


@pytest.fixture(scope="module")
def training():
    return hlpl.read_cohort(patients(0))


@pytest.fixture(scope="module")
def model(training):
    return hlpl.fit(training, protocol="cox")


@pytest.mark.parametrize("change", [{"afp_ng_ml": lambda own: own.afp_ng_ml.round()}, {"age": lambda own: own.age + 1}])
def test_patients_are_found_though_one_variable_was_exported_another_way(model, training, change):
    mixed = pd.concat([patients(0).head(100).assign(**change), patients(1)], ignore_index=True)
    tested = validate(model, hlpl.read_cohort(mixed), training=training)
    assert tested.cohort.dropped["being among the training patients"] == 100


def test_other_patients_are_all_kept(model, training):
    for seed in range(1, 6):
        assert len(validate(model, hlpl.read_cohort(patients(seed)), training=training).cohort) == 300


def test_a_model_without_a_sketch_knows_its_cohort_though_some_values_are_refused(model):
    older = model.model_copy(update={"card": model.card.model_copy(update={"sketch": ()})})
    resorted = patients(0).sort_values("afp_ng_ml", ignore_index=True)
    resorted.loc[:19, "afp_ng_ml"] = 0
    with pytest.raises(InputError, match="this very cohort"):
        validate(older, hlpl.read_cohort(resorted))
