"""A study's results as numeric tables and Plotly figures, for a notebook or a script."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hlpl_core.errors import InputError
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.model.equation import Equation
from hlpl_core.model.points import Points
from hlpl_core.protocols.schema import Cut
from hlpl_core.stats.cut_offs import SearchedCut
from hlpl_core.stats.description import group_differences, numeric_table_one
from hlpl_core.stats.kaplan_meier import Curve, pairwise_tests
from hlpl_core.study.engine import Study
from hlpl_core.study.external.side_by_side import side_by_side
from hlpl_core.study.external.validation import Validation
from hlpl_core.study.inference.group_survival import (
    YEARS,
    TestedCurves,
    held_out_survival,
    survival_of,
    survival_summary,
)
from hlpl_core.study.inference.groupings import divided
from hlpl_core.study.inference.published import published_table
from hlpl_core.study.inference.subgroups import cluster_survival
from hlpl_core.study.inference.table_one import columns_by
from hlpl_core.study.inference.time_varying import time_varying_table
from hlpl_core.study.inference.two_arms import ArmComparison, compare_arms
from hlpl_core.study.papers.combined_shap import combined_importance
from hlpl_core.study.papers.early_recurrence import auc_over_time
from hlpl_core.study.papers.one_year import class_balance, selected_variables, selector_tests
from hlpl_core.study.papers.sensitivity import sensitivity_analysis
from hlpl_core.study.papers.sets import complete_records, missing_by_set
from hlpl_core.study.papers.transplant import CriteriaComparison, criteria_comparisons, scores_by_centre
from hlpl_core.study.papers.tuning import tuned_settings
from hlpl_core.study.performance.comparison import Ranking, rankings
from hlpl_core.study.performance.staging import auc_beside, decisions_beside
from hlpl_core.study.visits import landmark_scores
from hlpl_core.training.search import SearchResults
from hlpl_core.wording import listing, unused_name

if TYPE_CHECKING:
    import plotly.graph_objects as go


@dataclass(frozen=True)
class Results:
    """The numbers behind a study's screens. Times are in months. Unlike a report, some tables have a row a patient."""

    study: Study

    def __post_init__(self) -> None:
        if not isinstance(self.study, Study):
            raise InputError(f"Give a study from train() or load_study(), not a {type(self.study).__name__}.")

    def table_one(self, by: str | None = None, external: Sequence[Validation] = ()) -> pd.DataFrame:
        """A row for each group and each number or level. `by` is a variable's name, "event" or "cohort".

        "cohort" sets the `external` validations' patients beside the study's. Except by "event", which ignores
        censoring, each variable has the `p` and the standardised difference (`smd`) of the groups.
        """
        columns = columns_by(self.study.cohort, by or "", external)
        table = numeric_table_one(columns.patients, columns.groups)
        return table.merge(group_differences(columns.patients, columns.groups), "left") if columns.label else table

    @property
    def univariable(self) -> pd.DataFrame:
        """Hazard ratios, one variable at a time, on the patients who have it recorded."""
        return self.study.univariable

    @property
    def multivariable(self) -> pd.DataFrame:
        """Adjusted hazard ratios of the variables that passed the screen, and so exploratory."""
        return self.study.multivariable

    def hazard_ratios(
        self,
        variables: Sequence[str],
        strata: Sequence[str] | None = None,
        interactions: Sequence[tuple[str, str]] | None = None,
    ) -> pd.DataFrame:
        """Adjusted ratios of variables named beforehand, pooled over multiple imputations: the table to publish.

        `univariable_hazard_ratio`, `_low`, `_high` and `_p` stand beside them. `strata`, and pairs of variables as
        `interactions`, are the protocol's unless they are given. One that cannot be fitted is left out, with a warning.
        """
        self._need_times()
        names = [variables] if isinstance(variables, str) else variables
        given = {"strata": strata, "interactions": interactions}
        protocol = self.study.protocol.changed(ratios={name: own for name, own in given.items() if own is not None})
        splines = [name for name in protocol.named.splines if name in names]
        table = published_table(self.study.cohort, names, splines, self.study.seed, protocol.ratios)
        for refusal in table.not_done:
            warnings.warn(refusal, stacklevel=2)
        alone = table.alone.set_index(["variable", "contrast"])[["hazard_ratio", "low", "high", "p"]]
        return table.pooled.join(alone.add_prefix("univariable_"), ["variable", "contrast"])

    def two_arms(self, **settings: Any) -> ArmComparison:
        """Two treatments compared: `ratios` (crude, weighted and matched), `balance` and `subgroups`.

        `settings` change the protocol's `treatment`, as in `landmark=0, arms=["TACE", "resection"]`.
        """
        self._need_times()
        return compare_arms(
            self.study.source, self.study.protocol.changed(treatment=settings).treatment, self.study.seed
        )

    def time_varying(self, variables: Sequence[str] = ()) -> pd.DataFrame:
        """With visits: adjusted ratios of the last recorded values. By default, of the variables named, or else all."""
        names = [variables] if isinstance(variables, str) else variables or self.study.protocol.named.variables
        return time_varying_table(self.study.cohort, names, self.study.seed).ratios

    def kaplan_meier(self, by: str | None = None, cut: Cut | None = None) -> pd.DataFrame:
        """A row for each group and time, with a log-log 95% interval. Where events compete, of having had neither.

        `by` is a predictor's name, "cluster" or "risk_group". Those two are formed without each patient's own outcome.
        A number is divided into thirds, or at `cut`: a value, "median" or "searched".
        """
        curves = [replace(curve, outcome=curve.outcome.of_either) for curve in self._curves(by, cut)]
        return pd.concat(map(_life_table, curves), ignore_index=True)

    def survival_summary(
        self, by: str | None = None, cut: Cut | None = None, months: Sequence[float] = YEARS
    ) -> pd.DataFrame:
        """For the groups of `kaplan_meier`: the median, and survival at each of `months`, with 95% limits."""
        return survival_summary(self._curves(by, cut), months)

    def cumulative_incidence(self, by: str | None = None, cut: Cut | None = None) -> pd.DataFrame:
        """As `kaplan_meier`, with the `incidence` of each `cause`: "event" and, if there is one, "competing"."""
        causes = {"event": self._curves(by, cut)}
        if self.study.cohort.outcome.competing is not None:
            causes["competing"] = [curve.of_competing for curve in causes["event"]]
        tables = [_life_table(curve).assign(cause=cause) for cause, curves in causes.items() for curve in curves]
        table = pd.concat(tables, ignore_index=True)
        table = table.assign(incidence=1 - table["survival"], low=1 - table["high"], high=1 - table["low"])
        return table[["cause", "group", "months", "at_risk", "events", "incidence", "low", "high"]]

    def group_test(self, by: str, cut: Cut | None = None) -> pd.DataFrame:
        """The log-rank test of the groups of `kaplan_meier`; where events compete, Gray's test of each cause.

        The p of a searched cut allows for the search.
        """
        test = self._tested_curves(by, cut)[1]
        tests = {"event": test, "competing": test and test.of_competing}
        rows = [(cause, one.name, one.chi_square, one.df, one.p) for cause, one in tests.items() if one]
        return pd.DataFrame(rows, columns=["cause", "test", "chi_square", "df", "p"])

    def pairwise_tests(self, by: str) -> pd.DataFrame:
        """That test for each pair of a variable's groups, with `corrected_p` by Holm's method."""
        self._need_times()
        return pairwise_tests(survival_of(self.study.cohort.outcome, divided(self.study.cohort, by))[0])

    def searched_cut(self, variable: str) -> SearchedCut:
        """The `cut` of a number that best divides survival, its `statistic`, and a `p` that allows for the search."""
        self._need_times()
        search = divided(self.study.cohort, variable, "searched").search
        assert search
        return search

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """Each patient's cluster in the final model, from 1. These saw the outcome: do not test survival by them."""
        stages = self.study.stages
        everyone = np.arange(len(stages.cohort))
        return self._patients(everyone).assign(cluster=stages.clustering(stages.design_of(everyone)) + 1)

    @cached_property
    def landmarks(self) -> pd.DataFrame:
        """With visits: from each landmark, the C-index of the model and of one of baseline values, with intervals."""
        rows = []
        for score in landmark_scores(self.study.by_landmark):
            row = {"landmark": score.landmark, "patients": score.c_index.n, "events": score.events}
            for name in ("c_index", "baseline_c_index", "gain"):
                found = getattr(score, name)
                row |= {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}
            rows.append(row)
        return pd.DataFrame(rows)

    @cached_property
    def left_out(self) -> pd.DataFrame:
        """The C-index and observed / expected, with 95% limits, of each cohort or centre when it was left out.

        `kind` is "each", "pooled" (by random effects) or, from three on, "prediction" (for a new one).
        """
        tests = self.study.left_out
        if tests is None:
            raise InputError("Nothing was left out in turn. Train on several cohorts, or test by centre.")
        rows = []
        for measure, found in (("c_index", tests.c_index), ("observed_expected", tests.observed_expected)):
            named = (measure, np.nan if measure == "c_index" else tests.months)
            rows += [(*named, "each", name, own.n, own.value, own.low, own.high) for name, own in found.each.items()]
            if pooled := found.pooled:
                rows.append((*named, "pooled", "", pooled.n, pooled.value, pooled.low, pooled.high))
            if pooled and found.prediction:
                rows.append((*named, "prediction", "", pooled.n, pooled.value, *found.prediction))
        return pd.DataFrame(rows, columns=["measure", "months", "kind", "cohort", "patients", "value", "low", "high"])

    @cached_property
    def out_of_fold(self) -> pd.DataFrame:
        """Predictions from models that never saw the patient. Repeated cross-validation gives a row for each repeat."""
        evaluation = self.study.evaluation
        held = evaluation.held
        risks = {f"{months:g}": evaluation.risk_at(months) for months in evaluation.timeline.horizons}
        chances = {f"survival_{months}": 1 - risk for months, risk in risks.items()}
        if evaluation.outcome.competing is not None:
            chances = {f"risk_{months}": risk for months, risk in risks.items()}
        if evaluation.landmark is not None:
            chances = {"at": np.full(len(held.rows), evaluation.landmark)} | chances
        return self._patients(held.rows).assign(
            fold=held.fold + 1,
            risk_score=held.risk[ENSEMBLE],
            risk_group=np.array(evaluation.group_names)[held.risk_group],
            **chances,
        )

    def calibration(self, months: float | None = None) -> pd.DataFrame:
        """Predicted against observed risk by `months`, in groups of unseen patients. By default, the main horizon."""
        return self.study.evaluation.calibration(self._horizon(months, "calibration"))

    def side_by_side(self, validations: Validation | Sequence[Validation]) -> pd.DataFrame:
        """The main measures in the study's own cohort and in each outside one, from `validate`: a row a measure."""
        outside = list(validations) if isinstance(validations, Sequence) else [validations]
        if not all(isinstance(validation, Validation) for validation in outside):
            raise InputError("Give the results of validate(), one for each outside cohort.")
        if any(validation.model.card.fingerprint != self.study.model.card.fingerprint for validation in outside):
            raise InputError("One of these validations is of another study's model. Validate study.model.")
        return side_by_side(self.study, outside)

    @cached_property
    def auc_beside_staging(self) -> pd.DataFrame:
        """At each horizon: the AUC of the model and of each stage and score, and the model's paired gain."""
        evaluation = self.study.evaluation
        return auc_beside(evaluation, self._rankings, evaluation.horizons)

    def net_benefit_beside_staging(self, months: float | None = None) -> pd.DataFrame:
        """By `threshold`: the net benefit of the model, the strongest stages and scores, and acting on all or none."""
        curves = decisions_beside(self.study.evaluation, self._rankings, self._horizon(months, "a decision curve"))
        if curves is None:
            raise InputError("This needs a stage or a published score that is known at the moment of prediction.")
        return pd.DataFrame({"threshold": curves.thresholds, "patients": curves.patients} | curves.benefits)

    @property
    def points(self) -> pd.DataFrame:
        """Of a Cox model: the points for each variable's levels, or for values to interpolate between."""
        return self._points.table()

    @property
    def cut_offs_in_points(self) -> pd.DataFrame:
        """Of a Cox model: the highest total of each risk group but the last, and the survival predicted there."""
        model = self.study.model
        cuts = self._points.cuts()
        horizons = model.timeline.horizons
        names = [f"survival_{months:g}" for months in horizons]
        survival = dict(zip(names, self._points.survival(cuts, horizons).T, strict=True))
        return pd.DataFrame({"risk_group": model.grouping.names[:-1], "points": cuts} | survival)

    @cached_property
    def auc_over_time(self) -> pd.DataFrame:
        """The AUC of the model and each staging system every two months to 24, and its median, with 95% limits."""
        self._need_times()
        return auc_over_time(self.study.evaluation, self.study.cohort)

    def outside_auc_over_time(self, validation: Validation) -> pd.DataFrame:
        """The same in an outside cohort."""
        self._need_times()
        return auc_over_time(validation.evaluation, validation.cohort)

    def against_criteria(self, months: float | None = None, outside: Validation | None = None) -> pd.DataFrame:
        """The AUC by `months` of the model and each transplant criterion, the model's gain, and each one's AIC."""
        return self._criteria(outside).discrimination(self._horizon(months, "an AUC", outside))

    def reclassification(self, months: float | None = None, outside: Validation | None = None) -> pd.DataFrame:
        """Patients within or beyond each transplant criterion, at low or high risk, and their risk by `months`."""
        return self._criteria(outside).reclassification(self._horizon(months, "reclassification", outside))

    def sensitivity_analysis(self, months: float | None = None, outside: Validation | None = None) -> pd.DataFrame:
        """The C-index, and the AUC, sensitivity and specificity by `months`, as patients and endpoint are varied."""
        self._need_times()
        comparison = criteria_comparisons(self.study, outside)[0]
        complete = complete_records(outside or self.study)
        return sensitivity_analysis(comparison, complete, self._horizon(months, "an AUC", outside))

    def scores_by_centre(self, months: float | None = None) -> pd.DataFrame:
        """In each centre's risk groups: the median predicted and observed risk by `months`, and the groups' test."""
        self._need_times()
        if not self.study.cohort.settings.centre:
            raise InputError("This needs a centre column. Name it as centre in read_cohort().")
        table = scores_by_centre(self.study, self._horizon(months, "a risk"))
        return table.assign(predicted=table["predicted"].map(np.median))

    @property
    def missing_by_set(self) -> pd.DataFrame:
        """The share missing of each variable, in the training and the test set where there are two."""
        return missing_by_set(self.study)

    @property
    def tuned_settings(self) -> pd.DataFrame:
        """For each learner, the settings chosen and those tried. Empty unless the protocol tunes."""
        return tuned_settings(self.study)

    @property
    def class_balance(self) -> pd.DataFrame:
        """The training patients in each survival class, before and after any resampling."""
        return class_balance(self.study.stages)

    @property
    def selected_variables(self) -> pd.DataFrame:
        """After a search: the variables that each selector keeps under each imputation."""
        return selected_variables(self._search, [variable.name for variable in self.study.cohort.variables])

    @cached_property
    def combined_shap(self) -> pd.DataFrame:
        """Each variable's importance at the main horizon, from -1 to 1, over the learners. Negative is protective."""
        model = self.study.model
        names = [name for name in model.ensemble.labels if name != ENSEMBLE] or [ENSEMBLE]
        learners = [self.study.explained[name, model.timeline.main_horizon] for name in names]
        variables = [variable.name for variable in learners[0].variables]
        return pd.DataFrame({"variable": variables, "importance": combined_importance(learners)})

    @property
    def selector_tests(self) -> pd.DataFrame:
        """Wilcoxon tests of recursive elimination with boosting against each other selector of a search."""
        return selector_tests(self._search.fold_accuracy)

    @property
    def _search(self) -> SearchResults:
        if self.study.search is None:
            raise InputError(
                "No search was run for this model. Train with a protocol that has one, such as 'one-year'."
            )
        return self.study.search

    @cached_property
    def figures(self) -> dict[str, "go.Figure"]:
        """Every figure of the report, by its title."""
        from hlpl_core.figures import style
        from hlpl_core.report.blocks import Plot
        from hlpl_core.report.document import study_document

        document = study_document(self.study)
        figures: dict[str, go.Figure] = {}
        for plot in document.every(Plot):
            figure = style.titled(plot.figure, plot.title)
            if document.simulated:
                style.mark_simulated(figure)
            figures[unused_name(plot.title, figures)] = figure
        return figures

    @cached_property
    def _rankings(self) -> list[Ranking]:
        return rankings(self.study.cohort, self.study.model.card.moment)

    @cached_property
    def _points(self) -> Points:
        model = self.study.model
        equation = Equation.of(model)
        if equation is None or model.ensemble.competing or model.landmarks:
            raise InputError("Points need the protocol 'cox', and a cohort with no competing event and no visits.")
        return Points(equation)

    def _criteria(self, outside: Validation | None) -> CriteriaComparison:
        self._need_times()
        comparison = criteria_comparisons(self.study, outside)[0]
        if not comparison.criteria:
            raise InputError(
                "The criteria need the number and size of tumours, invasion, spread and AFP, with confirmed units."
            )
        return comparison

    def _curves(self, by: str | None, cut: Cut | None) -> list[Curve]:
        self._need_times()
        return [Curve("All", self.study.cohort.outcome)] if by is None else self._tested_curves(by, cut)[0]

    def _tested_curves(self, by: str, cut: Cut | None) -> TestedCurves:
        self._need_times()
        study = self.study
        if by == "cluster" and study.stages.has_clusters:
            clusters = cluster_survival(study.stages)
            return clusters.curves, clusters.test
        if by == "risk_group":
            once = study.evaluation.once
            return held_out_survival(once, once.held.risk_group.astype(float), list(once.group_names))
        checked = study.protocol.changed(describe={"curves": [{"variable": by, "cut": cut}]}).describe.curves[0]
        return survival_of(study.cohort.outcome, divided(study.cohort, by, checked.cut))

    def _horizon(self, months: float | None, purpose: str, outside: Validation | None = None) -> float:
        evaluation = (outside or self.study).evaluation
        months = evaluation.main_horizon if months is None else months
        if months is None or months not in evaluation.horizons:
            offered = listing((f"{horizon:g}" for horizon in evaluation.horizons), last="or") or "no time"
            raise InputError(f"The unseen patients' follow-up supports {purpose} at {offered} (months).")
        return months

    def _need_times(self) -> None:
        if not self.study.cohort.settings.timed:
            raise InputError("This needs follow-up times, and the cohort has only a yes-or-no outcome.")

    def _patients(self, rows: np.ndarray) -> pd.DataFrame:
        cohort = self.study.cohort
        ids = {} if cohort.ids is None else {"id": cohort.ids[rows]}
        months = {"months": cohort.outcome.months[rows]} if cohort.settings.timed else {}
        ended = {"event": cohort.outcome.event[rows]}
        if cohort.outcome.competing is not None:
            ended["competing"] = cohort.outcome.competing[rows]
        return pd.DataFrame(ids | {"row": cohort.rows[rows]} | months | ended)


def _life_table(curve: Curve) -> pd.DataFrame:
    table = curve.outcome.table
    survival, low, high = curve.at(table.times)
    counts = {"at_risk": table.at_risk.astype(int), "events": table.events.astype(int)}
    return pd.DataFrame(
        {"group": curve.name, "months": table.times, **counts, "survival": survival, "low": low, "high": high}
    )
