"""The learners, under the names that protocols use."""

from hlpl_core.learners.base import Learner
from hlpl_core.loading import load

# Each learner's label, and the module that defines it under its name in capitals. Importing one loads its library.
_LEARNERS = {
    "cox": ("Cox model", "cox"),
    "ridge_cox": ("Penalised Cox", "cox"),
    "survival_svm": ("Survival SVM", "survival_svm"),
    "survival_forest": ("Survival forest", "forests"),
    "survival_boosting": ("Survival boosting", "survival_boosting"),
    "survival_network": ("Survival network", "networks"),
    "svm": ("Linear SVM", "sklearn_classifiers"),
    "random_forest": ("Random forest", "forests"),
    "gradient_boosting": ("Gradient boosting", "sklearn_classifiers"),
    "network": ("Neural network", "networks"),
    "deepsurv": ("DeepSurv", "networks"),
    "logistic": ("Logistic regression", "sklearn_classifiers"),
    "penalised_logistic": ("Penalised logistic", "sklearn_classifiers"),
    "decision_tree": ("Decision tree", "sklearn_classifiers"),
    "nearest_neighbours": ("Nearest neighbours", "sklearn_classifiers"),
}
LABELS = {name: label for name, (label, _) in _LEARNERS.items()}


def get_learner(name: str) -> Learner:
    _, module = _LEARNERS[name]
    return getattr(load(f"{__name__}.{module}"), name.upper())
