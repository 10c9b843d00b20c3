"""The transplant paper's comparison of a model with the selection criteria, in unseen patients."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats
from hlpl_core.clinical.scores import SCORES
from hlpl_core.cohort.cells import read_levels
from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.rare_levels import FEWEST_SHOWN
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.outcome import Outcome
from hlpl_core.stats.cox import fit_each_column
from hlpl_core.stats.kaplan_meier import Curve
from hlpl_core.study.engine import Study
from hlpl_core.study.external.validation import Validation
from hlpl_core.study.inference.group_survival import risk_group_curves
from hlpl_core.study.papers.columns import estimate_columns
from hlpl_core.study.performance.evaluation import LEAST_EVENTS, Evaluation
from hlpl_core.study.stages import Stages

CRITERIA = ("milan", "ucsf", "up_to_seven", "fudan", "hangzhou", "afp_french", "metroticket2_criteria")


@dataclass(frozen=True, eq=False)
class CriteriaComparison:
    """One of a study's models beside the criteria. Arrays have a value for each unseen patient."""

    evaluation: Evaluation  # with one prediction a patient
    cohort: Cohort
    model: str
    label: str
    after_transplant: bool

    @cached_property
    def criteria(self) -> dict[str, Floats]:
        """By key, those that most patients have the inputs for: 0 within, 1 beyond, and NaN unknown."""
        return self._groups(CRITERIA)

    @cached_property
    def explant_scores(self) -> dict[str, Floats]:
        """RETREAT's groups, which are known only after transplant."""
        return self._groups(("retreat",)) if self.after_transplant else {}

    @property
    def high_risk(self) -> Bools:
        """Who is in the model's highest risk group."""
        return self.evaluation.held.risk_groups[self.model] == len(self.evaluation.group_names) - 1

    @property
    def risks(self) -> dict[str, Floats]:
        """The model's risk scores, then the groups of each criterion or score, by label."""
        published = {SCORES[key].name: groups for key, groups in (self.criteria | self.explant_scores).items()}
        return {self.label: self.evaluation.held.risk[self.model]} | published

    def discrimination(self, months: float) -> pd.DataFrame:
        """A row for each of `risks`: `patients`, `auc` by `months`, the model's `auc_gain` on those patients, `aic`.

        AICs compare only on the same patients, so a criterion that some lack has none.
        """
        model_risk = self.risks[self.label]
        rows = []
        for label, risk in self.risks.items():
            known = ~np.isnan(risk)
            part = self.evaluation.within(known)
            draws = part.auc_draws(risk[known], months)
            gain = None
            if label != self.label:
                gain = part.estimate(part.auc_draws(model_risk[known], months) - draws, (-1, 1))
            rows.append(
                {"model": label, "patients": known.sum()}
                | estimate_columns("auc", part.estimate(draws))
                | estimate_columns("auc_gain", gain)
                | {"aic": cox_aic(risk, part.outcome) if known.all() else np.nan}
            )
        return pd.DataFrame(rows)

    def reclassification(self, months: float) -> pd.DataFrame:
        """`reclassification` for each criterion, whose name is in the column `criteria`."""
        tables = {
            SCORES[key].name: reclassification(self.evaluation.outcome, groups, self.high_risk, months)
            for key, groups in self.criteria.items()
        }
        return pd.concat(tables, names=["criteria"]).reset_index("criteria").reset_index(drop=True)

    def _groups(self, keys: tuple[str, ...]) -> dict[str, Floats]:
        inputs = {key: values[self.evaluation.held.rows] for key, values in self.cohort.score_inputs.items()}
        groups = {key: SCORES[key].compute(inputs).group for key in keys if inputs}
        return {key: group for key, group in groups.items() if np.mean(~np.isnan(group)) >= 0.5}


def criteria_comparisons(study: Study, outside: Validation | None = None) -> list[CriteriaComparison]:
    """Of the saved model, then of each rival that differs from it only in its patients or moment of prediction.

    Rivals are not kept, so an `outside` cohort has only the first.
    """
    tested = outside or study
    evaluation = tested.evaluation.once
    moment = study.model.card.moment or ""
    label = f"{evaluation.labels[ENSEMBLE]} {moment.replace('surgery', 'transplant')}".strip()
    comparisons = [CriteriaComparison(evaluation, tested.cohort, ENSEMBLE, label, moment == "after surgery")]
    if not study.source.settings.moment:  # a cohort's own moment overrules every protocol's
        for name, changes in study.protocol.rivals.items():
            if set(changes) == {"patients"} and name in evaluation.labels:
                after = changes["patients"].get("moment", moment) == "after surgery"
                comparisons.append(CriteriaComparison(evaluation, study.cohort, name, name, after))
    return comparisons


def at_other_moment(study: Study) -> Stages | None:
    """The study's steps with the variables known after transplant, or before; None if the cohort fixes the moment."""
    if study.source.settings.moment:
        return None
    other = "before surgery" if study.model.card.moment == "after surgery" else "after surgery"
    return study.stages.changed(patients={"moment": other})


def scores_by_centre(study: Study, months: float) -> pd.DataFrame:
    """A row for each `centre` and `risk_group` with five or more unseen `patients`.

    `predicted` holds their risks by `months`, and `risk` is that observed, with 95% limits. `p` tests the centre's
    groups on the outcome. A test of their scores, which the paper gives, is significant by construction.
    """
    evaluation = study.evaluation.once
    centres = read_levels(study.cohort.roles[study.cohort.settings.centre].iloc[evaluation.held.rows])
    rows = []
    for code, centre in sorted(enumerate(centres.labels), key=lambda pair: pair[1]):
        if np.sum(centres.codes == code) < FEWEST_SHOWN:
            continue
        part = evaluation.within(centres.codes == code)
        test = risk_group_curves(part)[1] if part.outcome.events >= LEAST_EVENTS else None
        for group, name in enumerate(evaluation.group_names):
            members = part.held.risk_group == group
            if members.sum() >= FEWEST_SHOWN:
                observed = _observed_risk(part.outcome[members], months)
                rows.append(
                    (centre, name, members.sum(), part.risk_at(months)[members], *observed, test.p if test else np.nan)
                )
    return pd.DataFrame(
        rows, columns=["centre", "risk_group", "patients", "predicted", "risk", "risk_low", "risk_high", "p"]
    )


def _observed_risk(outcome: Outcome, months: float) -> tuple[float, float, float]:
    """The cumulative incidence and its 95% limits; NaN for no patients."""
    if not len(outcome):
        return np.nan, np.nan, np.nan
    risk, high, low = 1 - np.ravel(Curve("", outcome).at([months]))
    return risk, low, high


def cox_aic(risk: Floats, outcome: Outcome) -> float:
    """Akaike's criterion of a Cox model of `risk` alone: 2 - 2 log partial likelihood, with Efron's ties."""
    return float(2 - 2 * fit_each_column(risk[:, None], outcome).log_likelihoods[0])


def reclassification(outcome: Outcome, criterion: Floats, high_risk: Bools, months: float) -> pd.DataFrame:
    """Four rows, by `beyond` the criterion and `high_risk`: `patients`, and their `risk` by `months` with 95% limits.

    The risk is the cumulative incidence. `candidates_gained`, the same in each row, is how many more patients are at
    low risk than are within the criterion. Patients whose criterion is unknown are left out.
    """
    rows = []
    for beyond, high in product((False, True), repeat=2):
        members = (criterion == beyond) & (high_risk == high)
        rows.append((beyond, high, members.sum(), *_observed_risk(outcome[members], months)))
    table = pd.DataFrame(rows, columns=["beyond", "high_risk", "patients", "risk", "risk_low", "risk_high"])
    gained = np.sum((criterion == 1) & ~high_risk) - np.sum((criterion == 0) & high_risk)
    return table.assign(candidates_gained=gained)
