"""The methods' account of hazard ratios and treatment comparisons, read from their results."""

import numpy as np

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.protocols.schema import Describe
from hlpl_core.report.blocks import Text, those_that_apply
from hlpl_core.report.sections.methods_data import CHAINED_EQUATIONS
from hlpl_core.report.sections.two_arms import MATCH_ORDERS
from hlpl_core.stats.hazard_ratios import CoxModel
from hlpl_core.stats.interactions import Interaction
from hlpl_core.stats.kaplan_meier import GRAY
from hlpl_core.study.inference.published import PublishedTable
from hlpl_core.study.inference.time_varying import TimeVaryingTable
from hlpl_core.study.inference.treatment import TreatmentComparison
from hlpl_core.study.inference.two_arms import MATCHED, ArmComparison
from hlpl_core.study.stages import Stages
from hlpl_core.wording import count, duration, listing


def _pooling(model: CoxModel) -> str:
    """The end of a sentence about a multivariable model."""
    if not model.imputations:
        return "."
    cohort = "" if model.outcome.stratum is None else " and the cohort"
    return f", pooled by Rubin's rules over {model.imputations} imputations {CHAINED_EQUATIONS}{cohort}."


def description(cohort: Cohort, settings: Describe) -> Text:
    """Table 1's own tests are in its note."""
    competing = cohort.outcome.competing is not None
    said = {
        (
            "Survival was estimated by Kaplan-Meier, with log-log intervals, and the interval of a median by "
            "Brookmeyer and Crowley's method."
        ): not competing,
        "The cumulative incidence of each event was estimated by Aalen-Johansen, with log-log intervals.": competing,
        (
            f"Curves were compared by {GRAY if competing else 'the log-rank test'}, and pairs among three or more "
            "with Holm's correction."
        ): settings.curves or cohort.treatment,
        (
            "A searched cut maximised the standardised log-rank statistic between the 10th and 90th percentiles, and "
            "its p-value is Lausen and Schumacher's (1992)."
        ): any(grouping.cut == "searched" for grouping in settings.curves),
    }
    return Text(" ".join(those_that_apply(said)), lead="Description.")


def cox_steps(stages: Stages) -> Text:
    """The exploratory hazard ratios."""
    screened = stages.screened
    settings = stages.protocol.screen
    prepared = stages.prepared
    tested = [effect.position for effect in screened.univariable]
    entered = len(screened.model.effects)
    together = f"The multivariable model took {count(entered, 'variable')}"
    if not screened.passed:
        together = f"None had p < {settings.alpha:g}, so the multivariable model describes the strongest {entered}"
    elif settings.univariable:
        level = "" if settings.whole_variables else " for any level"
        together += f" with p < {settings.alpha:g}{level}"
    pooled = [
        effect.terms.variable.label
        for effect in screened.univariable
        if any(len(group) > 1 for group in effect.terms.groups)
    ]
    repeated = [terms.variable.label for terms in screened.model.redundant]
    said = {
        f"We fitted {count(len(tested), 'univariable Cox model')} (Efron's ties, Wald test).": True,
        "They used the re-timed follow-up, and their intervals do not allow for estimating it.": stages.has_baselines,
        "Each used only the patients who had that variable recorded.": np.isnan(prepared.raw[:, tested]).any(),
        together + _pooling(screened.model): True,
        f"It left out {listing(repeated, 8)}, as largely repeating other variables.": repeated,
        "These models saw outliers capped.": (
            settings.capped and stages.protocol.prepare.outliers == "cap" and prepared.outliers[:, tested].any()
        ),
        f"For these ratios, rare levels of {listing(pooled, 8)} were pooled.": pooled,
        "Proportional hazards were checked on Schoenfeld residuals.": True,
        (
            "These ratios are cause-specific, and the variables were chosen by them. Each model was fitted again for "
            "the subdistribution hazard (Fine and Gray's model, with Breslow's ties and robust errors), which was not "
            "checked for proportionality. Groups were described by the cumulative incidence of each event "
            "(Aalen-Johansen, with log-log intervals), and compared by Gray's test."
        ): prepared.outcome.competing is not None,
    }
    return Text(" ".join(those_that_apply(said)), lead="Exploratory hazard ratios.")


def adjusted_ratios(table: PublishedTable, named: bool) -> Text:
    """`named` says that the user chose the variables; otherwise every predictor was offered."""
    interactions = [e.terms.variable.label for e in table.model.effects if isinstance(e.terms, Interaction)]
    variables = count(len(table.model.effects) - len(interactions), "variable")
    chosen = f"{variables} named beforehand" if named else f"{variables}, with no selection by outcome"
    said = {
        f"We fitted one Cox model of {chosen}{_pooling(table.model)}": True,
        "Its ratios are cause-specific; Fine and Gray's model was fitted to the same data, with robust errors.": (
            table.model.outcome.competing is not None
        ),
        f"Restricted cubic splines were used for {listing(table.curves, 20)}.": table.curves,
        f"It was stratified by {listing(variable.label for variable in table.model.strata)}.": table.model.strata,
        f"It held the interaction{'s' if len(interactions) > 1 else ''} {listing(interactions)}.": interactions,
        "Each variable was also fitted alone, on the patients who had it recorded.": True,
        "All these models were stratified by cohort, so patients were compared only within their own.": (
            table.model.outcome.stratum is not None
        ),
        "The multivariable model was repeated on complete cases.": table.complete is not None,
    }
    return Text(" ".join(those_that_apply(said)), lead="Adjusted hazard ratios.")


def current_values(table: TimeVaryingTable) -> Text:
    said = {
        (
            f"We fitted a Cox model with time-varying covariates (lifelines, Efron's ties) to "
            f"{count(table.patients, 'patient')}, carrying each value forward until it was next recorded."
        ): True,
        "It was stratified by cohort.": table.stratified,
        f"They were sampled at random from {table.sampled_from or 0:,}.": table.sampled_from,
        (
            f"Gaps at baseline were filled in {table.imputations} imputations {CHAINED_EQUATIONS}, and the fits were "
            "pooled by Rubin's rules."
        ): table.imputations,
    }
    return Text(" ".join(those_that_apply(said)), lead="Current values.")


def treatment(comparison: TreatmentComparison) -> Text:
    variables = count(len(comparison.balance), "variable")
    model = (
        f"a penalised logistic model of treatment on {variables}, with such splines and products as the data supported"
    )
    if comparison.plain:
        model = f"a logistic regression of treatment on {variables}, as they were recorded"
    start = "the start of follow-up, which was declared to be the day of treatment"
    if comparison.landmark:
        start = f"a landmark at {duration(comparison.landmark)}, among those still followed then"
    said = {
        (
            f"We compared {len(comparison.adjusted)} treatment groups by restricted mean survival over "
            f"{duration(comparison.horizon)} from {start}. Overlap weights came from {model}. "
            "Intervals are from each patient's influence, and allow for fitting the weights."
        ): True,
        (
            f"The weights were fitted in each of {comparison.imputations} imputations {CHAINED_EQUATIONS} and the "
            "treatment, and the results were pooled by Rubin's rules."
        ): comparison.imputations,
    }
    return Text(" ".join(those_that_apply(said)), lead="Treatment groups.")


def two_arms(comparison: ArmComparison) -> Text:
    reference, other = comparison.treated.names
    order = MATCH_ORDERS[comparison.settings.match_first]
    said = {
        (
            f"We estimated the hazard ratio of '{other}' against '{reference}' by Cox regression with overlap weights "
            "and robust errors, from such a model of treatment fitted to those two arms."
        ): True,
        (
            f"We also matched patients one to one on its log odds, {order} first and without replacement, "
            f"within {comparison.settings.caliper:g} standard deviations, and clustered the errors by pair."
        ): MATCHED in set(comparison.ratios["method"]),
        (
            "In subgroups the weights were fitted again, by penalised logistic regression on the same variables and "
            "those log odds. Interaction was judged by a Wald test of the subgroups' ratios."
        ): len(comparison.subgroups),
        f"All this was done in each of {comparison.imputations} imputations, and pooled.": comparison.imputations,
    }
    return Text(" ".join(those_that_apply(said)), lead="Two arms.")
