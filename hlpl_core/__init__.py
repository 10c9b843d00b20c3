"""HLPL: validated, explained survival models for liver cancer."""

from typing import TYPE_CHECKING, Any

from hlpl_core.errors import InputError
from hlpl_core.loading import load

if TYPE_CHECKING:
    from hlpl_core.calculator.page import write_calculator
    from hlpl_core.cohort.demos.catalogue import demo_cohort
    from hlpl_core.cohort.demos.simulator import simulate
    from hlpl_core.cohort.pooling import pool_cohorts
    from hlpl_core.cohort.reading import read_cohort
    from hlpl_core.document.study_file import load_study
    from hlpl_core.model.file import load_model
    from hlpl_core.protocols import get_protocol
    from hlpl_core.report.export import write_report
    from hlpl_core.report.results import Results
    from hlpl_core.study.engine import fit, train
    from hlpl_core.study.equations.building import equation_model
    from hlpl_core.study.estimator import SurvivalEnsemble
    from hlpl_core.study.external.results_file import add_results, save_results
    from hlpl_core.study.external.saved_models import compare_with
    from hlpl_core.study.external.validation import validate

# Loaded on first use: the training libraries take seconds to import, and prediction needs none of them.
_HOMES = {
    "Results": "report.results",
    "SurvivalEnsemble": "study.estimator",
    "add_results": "study.external.results_file",
    "compare_with": "study.external.saved_models",
    "demo_cohort": "cohort.demos.catalogue",
    "equation_model": "study.equations.building",
    "fit": "study.engine",
    "get_protocol": "protocols",
    "load_model": "model.file",
    "load_study": "document.study_file",
    "pool_cohorts": "cohort.pooling",
    "read_cohort": "cohort.reading",
    "save_results": "study.external.results_file",
    "simulate": "cohort.demos.simulator",
    "train": "study.engine",
    "write_calculator": "calculator.page",
    "write_report": "report.export",
    "validate": "study.external.validation",
}
__all__ = [
    "InputError",
    "Results",
    "SurvivalEnsemble",
    "add_results",
    "compare_with",
    "demo_cohort",
    "equation_model",
    "fit",
    "get_protocol",
    "load_model",
    "load_study",
    "pool_cohorts",
    "read_cohort",
    "save_results",
    "simulate",
    "train",
    "validate",
    "write_calculator",
    "write_report",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hlpl_core' has no attribute {name!r}")
    return getattr(load(f"hlpl_core.{_HOMES[name]}"), name)
