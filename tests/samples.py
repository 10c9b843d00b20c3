"""Small invented tables."""

from pathlib import Path

import numpy as np
import pandas as pd

from hlpl_core.outcome import Outcome

# The bundled model of the first release, whose numbers no rebuilding changes.
RELEASED_TACE = Path(__file__).parent / "stored" / "format_1" / "released_tace.hlpl"


def table(patients=120, seed=0, **columns):
    """Survival depends on `marker` alone."""
    random = np.random.default_rng(seed)
    marker = random.normal(size=patients).round(2)
    death, last_seen = random.exponential(30 * np.exp(-0.7 * marker)), random.uniform(5, 80, patients)
    frame = pd.DataFrame(
        {
            "months": np.minimum(death, last_seen).round(1),
            "event": (death <= last_seen).astype(int),
            "marker": marker,
            "age": random.integers(35, 85, patients),
            "colour": random.choice(["red", "green", "blue"], patients),
        }
    )
    return frame.assign(
        **{name: np.resize(np.array(v, object), patients) if isinstance(v, list) else v for name, v in columns.items()}
    )


def noise(patients, columns, seed):
    """Survival depends on nothing."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(patients, columns))).add_prefix("x")
    return pd.concat([table(patients, seed + 1000)[["months", "event"]], frame], axis=1)


def tied_outcome(patients, seed):
    random = np.random.default_rng(seed)
    return Outcome(random.integers(0, 12, patients).astype(float), random.random(patients) < 0.6)


def variable(cohort, name):
    """A predictor and its values."""
    position = [v.name for v in cohort.variables].index(name)
    return cohort.variables[position], cohort.values[:, position]


def notices(cohort, topic):
    return [notice for notice in cohort.notices if notice.topic == topic]


def hospital(seed, level, patients=500):
    """The marker is harmless, but runs high where the hazard does."""
    random = np.random.default_rng(seed)
    size = random.lognormal(1.5, 0.5, patients).round(1)
    male = random.random(patients) < 0.7
    death = random.exponential(40 * np.exp(-level - 0.8 * (np.log(size) - 1.5)))
    last_seen = random.uniform(30, 90, patients)
    columns = {"largest_tumour_cm": size, "marker": (random.normal(size=patients) + 2 * level).round(2)}
    columns |= {"sex": np.where(male, "Male", "Female"), "tnm_stage": random.choice(["I", "II", "III"], patients)}
    return pd.DataFrame({"months": np.minimum(death, last_seen).round(2), "death": (death <= last_seen) * 1} | columns)
