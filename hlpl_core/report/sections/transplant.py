"""The tables and figures of the transplant paper."""

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Floats
from hlpl_core.clinical.scores import SCORES, Result
from hlpl_core.cohort.cells import read_levels
from hlpl_core.figures import steps, survival, validation
from hlpl_core.metrics.decisions import roc_curve
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.report.blocks import Block, Grid, Plot, Text, finding, interval, note
from hlpl_core.report.sections.endpoint import survival_name
from hlpl_core.report.sections.validation import held_out_log_rank
from hlpl_core.stats.cox import fit_each_column
from hlpl_core.stats.kaplan_meier import Curve, curves_by
from hlpl_core.study.engine import Study
from hlpl_core.study.performance.evaluation import Evaluation
from hlpl_core.wording import duration, listing, percent

_CRITERIA = ("milan", "ucsf", "up_to_seven", "fudan", "hangzhou", "afp_french", "metroticket2_criteria")
_FOUR_WAYS = ("Within, low risk", "Within, high risk", "Beyond, low risk", "Beyond, high risk")
_SURVEILLANCE = (
    "For its post-operative high-risk group, the transplant paper suggests checks at least every 2 months "
    "for two years, "
    "every 3 months in the third, and every 6 months after that. That is the paper's suggestion, not HLPL's."
)


def moments(study: Study) -> dict[str, str]:
    """The models to set against the criteria, by label: the saved one, and its twin at the other moment."""
    twins = [
        name
        for name, change in study.protocol.rivals.items()
        if set(change) == {"patients"} and name in study.evaluation.labels
    ]
    moment = (study.model.card.moment or "").replace("surgery", "transplant")
    ours = f"{study.evaluation.labels[ENSEMBLE]} {moment}".strip()
    return {ours: ENSEMBLE} | {name: name for name in twins if not study.source.settings.moment}


def _computed(study: Study, keys: tuple[str, ...]) -> dict[str, Result]:
    inputs = {key: values[study.evaluation.once.held.rows] for key, values in study.cohort.score_inputs.items()}
    found = {key: SCORES[key].compute(inputs) for key in keys if inputs}
    return {key: result for key, result in found.items() if np.mean(~np.isnan(result.group)) >= 0.5}


def _incidence(evaluation: Evaluation, members: Bools, months: float) -> str:
    if not members.any():
        return "0"
    value, low, high = (1 - float(share[0]) for share in Curve("", evaluation.outcome[members]).at([months]))
    return f"{members.sum():,}: {percent(value)} ({100 * high:.0f} to {100 * low:.0f})"


def _curves(study: Study, groups: Floats, names: list[str], title: str) -> Plot:
    evaluation = study.evaluation.once
    curves = curves_by(evaluation.outcome, groups, names, ordered=True)
    test, measure = held_out_log_rank(evaluation, curves), survival_name(study.cohort, study.protocol)
    plot = survival.kaplan_meier(curves, test, evaluation.outcome.reach, measure)
    if evaluation.outcome.competing is not None:
        measure = "Cumulative incidence"
    return Plot(f"{measure} {title[0].lower()}{title[1:]}", plot, half=True)


def against_criteria(study: Study, label: str, criterion: str = "milan") -> list[Block]:
    evaluation, model, after = study.evaluation.once, moments(study)[label], "after" in label
    months, criteria = evaluation.main_horizon, _computed(study, _CRITERIA)
    if not criteria or months is None:
        return [
            finding("The criteria need the number and size of tumours, invasion, spread and AFP, with confirmed units.")
        ]
    retreat = _computed(study, ("retreat",)) if after else {}
    risk, high = evaluation.held.risk[model], evaluation.held.risk_groups[model] == len(evaluation.group_names) - 1
    risks = {label: risk} | {SCORES[key].name: result.group for key, result in (criteria | retreat).items()}
    rows, lines = [], {}
    for name, own in risks.items():
        known = ~np.isnan(own)
        part = evaluation.within(known)
        draws, ours = part.auc_draws(own[known], months), part.auc_draws(risk[known], months)
        aic = 2 - 2 * fit_each_column(own[known, None], part.outcome).log_likelihoods[0] if known.all() else np.nan
        gain = None if name == label else part.estimate(ours - draws, (-1, 1))
        rows.append(
            (
                name,
                int(known.sum()),
                interval(part.estimate(draws)),
                interval(gain, 2, True),
                "–" if np.isnan(aic) else f"{aic:.1f}",
            )
        )
        lines[name] = roc_curve(part.outcome, own[known], months)[:2]

    moved = []
    for key, result in criteria.items():
        ways = 2 * result.group + high
        gained = int((ways == 2).sum() - (ways == 1).sum())
        moved.append(
            (SCORES[key].name, *(_incidence(evaluation, ways == way, months) for way in range(4)), f"{gained:+d}")
        )
    key = criterion if criterion in criteria else next(iter(criteria))
    name, shown = SCORES[key].name, moved[list(criteria).index(key)]
    blocks: list[Block] = [
        finding(
            f"At {duration(months)}, {label} has an AUC of {rows[0][2]}, against "
            f"{rows[1 + list(criteria).index(key)][2]} for {name}. Its low-risk group changes the number of "
            f"candidates by {shown[-1]}."
        ),
        Plot(f"ROC of {label} and the criteria", validation.roc(lines)),
        Grid(
            f"{label} against the criteria",
            pd.DataFrame(rows, columns=["Model", "Patients", "AUC", "Gain in AUC", "AIC"]),
        ),
        note("AIC is that of a Cox model of each score or criterion alone, in unseen patients; lower is better."),
        _curves(study, high.astype(float), ["Low risk", "High risk"], f"By {label}"),
        _curves(
            study,
            criteria[key].group,
            [group.capitalize() for group in SCORES[key].group_names],
            f"By {name}, beside {label}",
        ),
        # Low risk first, so that both high-risk groups are drawn in warm colours.
        _curves(study, 2 * high + criteria[key].group, [*_FOUR_WAYS[::2], *_FOUR_WAYS[1::2]], f"By {name} and {label}"),
        *(
            _curves(
                study,
                own.group,
                [f"RETREAT {group}" for group in SCORES["retreat"].group_names],
                "By RETREAT score",
            )
            for own in retreat.values()
        ),
        Text("Reclassification", "heading"),
        Grid(
            f"Reclassification by {label}", pd.DataFrame(moved, columns=["Criteria", *_FOUR_WAYS, "Candidates gained"])
        ),
        note(
            f"Each cell gives the patients, then their risk of the event within {duration(months)} with its 95% "
            "interval. Cut-offs were set without them."
        ),
    ]
    if absent := [SCORES[key].name for key in _CRITERIA if key not in criteria]:
        blocks.append(note(f"The cohort lacks confirmed inputs for {listing(absent, 8)}."))
    return blocks + [Text(_SURVEILLANCE)] * after


def criteria_of(study: Study) -> dict[str, str]:
    return {key: SCORES[key].name for key in _computed(study, _CRITERIA)}


def criteria(study: Study) -> list[Block]:
    return [block for label in moments(study) for block in against_criteria(study, label)]


def centres(study: Study) -> list[Block]:
    evaluation, column = study.evaluation.once, study.cohort.settings.centre
    if not column or evaluation.main_horizon is None:
        return [finding("Name a centre column on the Cohort screen to see the scores by centre.")]
    levels = read_levels(study.cohort.roles[column].iloc[evaluation.held.rows])
    risk, groups = evaluation.risk_at(evaluation.main_horizon), evaluation.held.risk_group
    scores = {
        f"{centre}, {name} risk": risk[members]
        for code, centre in sorted(enumerate(levels.labels[:10]), key=lambda pair: pair[1])
        for group, name in enumerate(evaluation.group_names)
        if (members := (levels.codes == code) & (groups == group)).sum() >= 5
    }
    title = f"Predicted risk within {duration(evaluation.main_horizon)}"
    return [
        finding("The model's scores in each centre's risk groups."),
        *([Plot("Scores by centre", steps.scores_by_group(scores, title))] if scores else []),
        note(
            "Boxes span the quartiles, and whiskers the 5th to 95th percentile. Groups of under five patients "
            "are left out."
        ),
    ]
