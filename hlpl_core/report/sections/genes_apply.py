"""What a signature's scores show in a cohort."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.cohort.outcomes.clues import RELAPSES, topic_of
from hlpl_core.figures import forest, style, validation
from hlpl_core.figures import genes as plots
from hlpl_core.genes.application import MAIN, Application
from hlpl_core.genes.clinical import AddedValue
from hlpl_core.genes.diagnosis import LEAST_IN_GROUP, MEASURES, Diagnosis
from hlpl_core.genes.expression import Expression
from hlpl_core.genes.prognosis import SHUFFLES
from hlpl_core.genes.signature import PUBLISHED, Signature
from hlpl_core.prepare.timeline import fit_timeline
from hlpl_core.protocols.schema import Classes
from hlpl_core.report.blocks import Block, Grid, Plot, Text, finding, interval, note
from hlpl_core.report.sections.groups import curve_blocks
from hlpl_core.wording import count, in_sentence, listing, p_statement, percent, ratio_with_interval

_MOST_BARS = 20


def signed(value: float, digits: int = 2) -> str:
    return f"{value:z.{digits}f}".replace("-", "−")


def _spread(groups: dict[str, Floats], title: str) -> Grid:
    rows = [(name, f"{len(own):,}", *map(signed, np.quantile(own, [0.5, 0.25, 0.75]))) for name, own in groups.items()]
    return Grid(
        title, pd.DataFrame(rows, columns=["Group", "Samples", "Median score", "Lower quartile", "Upper quartile"])
    )


def _measures(result: Diagnosis) -> dict[str, str]:
    shown = {"Samples": f"{result.cases:,} and {result.controls:,}"}
    for name, label in MEASURES.items():
        own = result.metrics.get(name)
        shown[label] = interval(own, 3 if name == "auc" else 2)
        if own and name not in ("auc", "f1"):
            shown[label] = f"{own.value:.0%} ({100 * own.low:.0f} to {100 * own.high:.0f})"
    return shown


def _short(comparison: str) -> str:
    return (
        "All tumours" if comparison == MAIN else comparison.removesuffix(" against non-tumour").replace("Tumour a", "A")
    )


def reading(data: Expression) -> list[Block]:
    """What was done to the files."""
    blocks: list[Block] = [*(Text(warning, "warning") for warning in data.warnings), Text(" ".join(data.notes))]
    sides = {"the matrix": data.sheet.only_in_matrix, "the sheet": data.sheet.only_in_sheet}
    if unmatched := [(sample, side) for side, samples in sides.items() for sample in samples]:
        blocks.append(Grid("Unmatched samples", pd.DataFrame(unmatched, columns=["Sample", "Found only in"])))
    return blocks


def formula(signature: Signature, folds: dict[str, str] | None = None) -> list[Block]:
    weights = pd.Series(signature.weights).sort_values(key=abs, ascending=False)
    table = pd.DataFrame({"Gene": weights.index, "Weight": [signed(weight, 4) for weight in weights]})
    if folds:
        table["Also chosen in"] = table["Gene"].map(folds)
    return [
        Text(
            f"The score is {signed(signature.intercept, 4)} plus each gene's z-score times its weight. Above "
            f"{signed(signature.threshold)}, a sample is called a tumour."
        ),
        Plot("The signature's weights", plots.signed_bars(weights[:_MOST_BARS], "Weight for each standard deviation")),
        Grid("The signature", table),
    ]


def scores(result: Application) -> list[Block]:
    """Needs no groups. For the screen only: a report holds no sample's row."""
    shown = result.analysed_scores
    missing = np.isnan(shown)
    scored = shown[~missing]
    called = result.called & ~missing
    heading = "Score" if result.folds is None else "Held-out score"
    table = pd.DataFrame({"Sample": result.data.samples, heading: shown.round(3)})
    table["Call"] = pd.Series(np.where(called, "Tumour", "Not tumour")).mask(missing)
    return [
        finding(
            f"{count(len(scored), 'sample')} scored; the signature calls {called.sum():,} of them tumour."
            if len(result.data) > 1 or not len(scored) or result.folds is not None
            else f"The sample scores {signed(scored[0])}, against a threshold of {signed(result.signature.threshold)}."
        ),
        Grid("Scores", table),
        _basis(result),
    ]


def _basis(result: Application) -> Text:
    signature = result.signature
    reference = result.signature.reference
    if result.folds is not None:
        return note(
            "Each sample is scored and called by a signature and threshold that were found without its patient."
        )
    basis = (
        f"Z-scores are against the saved reference: {reference.samples:,} samples of {reference.cohort}."
        if result.same_platform and reference
        else "Z-scores are taken within this cohort, so its mix of tissues shifts the scores against the threshold."
    )
    ours = (
        " The paper gives no threshold; 0, an even chance, is our choice."
        if signature.weights == PUBLISHED.weights
        else ""
    )
    return note(f"{basis}{ours}")


def _unchecked(result: Application) -> list[Text]:
    """A signature alone recognises its samples only in bulk, so finding none does not prove that there are none."""
    signature = result.signature
    if result.compared or result.seen.any() or signature.sample_filter is None:
        return []
    return [
        note(
            f"There is no sign of samples from {signature.cohort}, where the signature was discovered. A small share "
            "of them, or samples processed anew, would go unnoticed and flatter these figures."
        )
    ]


def diagnosis(result: Application) -> list[Block]:
    if not (found := result.diagnoses):
        return [
            finding(
                f"There is nothing to tell apart: that needs {LEAST_IN_GROUP} scored tumours, and {LEAST_IN_GROUP} "
                "non-tumour or cirrhosis samples."
            )
        ]
    name, first = next(iter(found.items()))
    metrics = first.metrics
    threshold = result.signature.threshold if result.folds is None else None
    curves = {_short(title): own.roc for title, own in found.items()}
    table = pd.DataFrame({_short(title): _measures(own) for title, own in found.items()}).reset_index(names="Measure")
    return [
        finding(
            f"For {in_sentence(name)}, the AUC is {interval(metrics.get('auc'), 3)} in "
            f"{count(first.cases + first.controls, 'simulated sample' if result.data.simulated else 'sample')}; at its "
            f"threshold it finds {round(metrics['sensitivity'].value * first.cases):,} of {first.cases:,} tumours and "
            f"clears {round(metrics['specificity'].value * first.controls):,} of the {first.controls:,} others."
        ),
        Plot("ROC curves of the score", validation.roc(curves), half=True),
        Plot("Score by group", plots.violins(result.by_group, threshold), half=True),
        Grid("Telling tumours apart", table),
        _basis(result),
        *_unchecked(result),
        note(
            "Tumours are set against non-tumour tissue unless cirrhosis is named. Intervals are 95%, from resampling "
            "patients; for a faultless result, from the binomial distribution."
        ),
    ]


def stages(result: Application) -> list[Block]:
    found = {own.label: by for own in result.data.stagings if np.isfinite((by := result.by_stage(own)).p)}
    blocks: list[Block] = []
    verdicts: dict[str, list[str]] = {}
    groups: dict[str, Floats] = {}
    for label, own in found.items():
        if np.isfinite(own.tumours_p):
            verdict = "differs" if own.tumours_p < 0.05 else "does not clearly differ"
            verdicts.setdefault(verdict, []).append(f"{in_sentence(label)} ({p_statement(own.tumours_p)})")
        plot = plots.violins(own.scores, colours=style.ordered_colours(len(own.scores))).update_xaxes(
            title=style.text(label)
        )
        blocks.append(Plot(f"Score by {in_sentence(label)}", plot, half=len(found) > 1))
        groups |= {name if name == "Non-tumour" else f"{label} {name}": scores for name, scores in own.scores.items()}
    if "Non-tumour" in groups:
        overall = listing(f"{p_statement(own.p)} for {in_sentence(label)}" for label, own in found.items())
        tests = f"Kruskal-Wallis tests. With non-tumour tissue as one more group, as in the paper, {overall}."
    else:
        tests = "Kruskal-Wallis tests."
    if found:
        blocks += [_spread(groups, "Score by stage"), note(tests)]
    told = listing((f"{verdict} by {listing(labels)}" for verdict, labels in verdicts.items()), last="but")
    return [
        finding(f"Among tumours, the score {told}." if told else "The scored tumours do not span two stages."),
        *blocks,
    ]


def pairs(result: Application) -> list[Block]:
    if (own := result.pairs) is None:
        return []
    higher = own.tumour > own.non_tumour
    return [
        finding(
            f"The tumour scores above the same patient's non-tumour tissue in {higher.sum():,} of "
            f"{count(len(higher), 'pair')} (paired Wilcoxon {p_statement(own.p)})."
        ),
        Plot("Paired samples", plots.paired(own.non_tumour, own.tumour)),
        _spread(
            {"Non-tumour": own.non_tumour, "Tumour": own.tumour, "Difference": own.tumour - own.non_tumour},
            "Paired scores",
        ),
    ]


def survival(result: Application, endpoint: str, cut: str = "median") -> list[Block]:
    own = result.prognosis(endpoint, cut)
    ratio = own.hazard_ratio
    timeline = fit_timeline(own.outcome, Classes())
    measure = f"Freedom from {in_sentence(endpoint)}" if topic_of(endpoint) in RELAPSES else endpoint
    verdict = "differs" if own.test and own.test.p < 0.05 else "does not clearly differ"
    test = f" (log-rank {p_statement(own.test.p)})" if own.test else ""
    how = (
        f"The cut, {signed(own.cut)}, is the one that separates survival best. Its p allows for that search, by "
        f"repeating it on {SHUFFLES:,} shuffles; the gap between the curves is still overstated."
        if own.searched
        else f"The tumours are split at their median score, {signed(own.cut)}."
    )
    return [
        finding(
            f"{endpoint} {verdict} between high and low scores{test}; the hazard ratio is "
            f"{ratio_with_interval(ratio.value, ratio.low, ratio.high)} for each standard deviation of the score."
        ),
        *curve_blocks(measure, "score", own.curves, own.test, timeline),
        note(
            f"{how} The score's C-index is {interval(own.c_index)} in {count(ratio.n, 'patient')} with "
            f"{count(own.outcome.events, 'event')}."
        ),
        *_unchecked(result),
    ]


def response(result: Application) -> list[Block]:
    own = result.response()
    auc = own.diagnosis.metrics["auc"]
    groups = {"Responders": own.responders, "Non-responders": own.others}
    verdict = (
        "Responders do not clearly score differently"
        if own.p >= 0.05
        else f"Responders score {own.expected}, as expected"
        if auc.value > 0.5
        else f"Responders were expected to score {own.expected}, but do the opposite"
    )
    return [
        finding(f"{verdict} (Wilcoxon {p_statement(own.p)}): AUC {interval(auc)} in {count(auc.n, 'patient')}."),
        Plot("Score by response", plots.violins(groups, colours=[style.BLUE, style.GREY]), half=True),
        Plot(
            "ROC curve for response",
            validation.roc({f"A {own.expected} score as response": own.diagnosis.roc}),
            half=True,
        ),
        _spread(groups, "Score by response"),
        note("With no untreated group, this cannot tell benefit from the treatment from a better outlook in any case."),
    ]


def one_sample(result: Application, sample: str) -> list[Block]:
    table = result.explain(sample)
    signature = result.signature
    parts = table.set_index("gene")["contribution"]
    score = signature.intercept + parts.sum()
    bars = parts[:_MOST_BARS].copy()
    if len(parts) > len(bars):
        bars[count(len(parts) - len(bars), "other gene")] = parts[_MOST_BARS:].sum()
    return [
        finding(
            f"{sample} scores {signed(score)}, {'above' if score > signature.threshold else 'not above'} the threshold "
            f"of {signed(signature.threshold)}; {listing(parts.index[:2])} moved it most."
        ),
        Plot(
            "Each gene's contribution",
            plots.signed_bars(bars, f"Added to the intercept of {signed(signature.intercept)}"),
        ),
        Grid("Contributions", table.round(3).set_axis(["Gene", "Z-score", "Weight", "Contribution"], axis=1)),
    ]


def cohorts(results: Sequence[Application]) -> list[Block]:
    rows = []
    aucs = {}
    # A signature's own source is listed, but is not pooled with fair tests of it.
    only_sources = all(result.own_source for result in results)
    for place, result in enumerate(results, 1):
        name = result.data.label + " (simulated)" * (result.simulated and "simulated" not in result.data.label)
        name += (" (held out)" if result.folds is not None else "") + (f" ({place})" if name in aucs else "")
        name += " (its own source)" * result.own_source
        if result.left_out.any():
            name += f" ({result.left_out.sum():,} left out)"
        rows += [
            {"Cohort": name, "Comparison": _short(title)} | _measures(own) for title, own in result.diagnoses.items()
        ]
        main = result.diagnoses.get(MAIN)
        if main and "auc" in main.metrics and (only_sources or not result.own_source):
            aucs[name] = main.metrics["auc"]
    if not aucs:
        return [finding("No independent cohort has both tumours and non-tumour samples to compare.")]
    low, high = (f"{pick(auc.value for auc in aucs.values()):.3f}" for pick in (min, max))
    span = f"is {low}" if low == high else f"runs from {low} to {high}"
    return [
        finding(f"In {count(len(aucs), 'cohort')}, the AUC for {in_sentence(MAIN)} {span}."),
        Plot("AUC by cohort", forest.estimates(aucs, "AUC", 0.5, lead=False)),
        Grid("Performance by cohort", pd.DataFrame(rows).drop(columns="Accuracy")),
    ]


def added(value: AddedValue) -> list[Block]:
    studies = {"With the gene score": value.combined, "Clinical alone": value.clinical}
    gain = value.c_index_gain
    cohort = value.clinical.cohort
    verdict = (
        "improves" if gain and gain.low > 0 else "worsens" if gain and gain.high < 0 else "does not clearly improve"
    )
    rows = [
        (name, *(interval(own.metrics.get(m), 3) for m in ("c_index", "integrated_brier")))
        for name, own in studies.items()
    ]
    rows.append(("Gain from the score", interval(gain, 3, True), interval(value.brier_gain, 3, True)))
    share = value.unscored / (value.unscored + len(cohort))
    return [
        finding(
            f"The score {verdict} the clinical model: the C-index changes by {interval(gain, 3, True)} in "
            f"{count(len(cohort), 'patient')}."
        ),
        Plot(
            "With and without the score",
            forest.estimates({n: s.metrics["c_index"] for n, s in studies.items()}, "C-index", 0.5),
        ),
        Grid("What the score adds", pd.DataFrame(rows, columns=["Model", "C-index", "Integrated Brier score"])),
        note(
            f"Both models use the protocol '{value.clinical.protocol.name}' and the same folds. Clinical predictors: "
            f"{listing((variable.label for variable in cohort.variables), 12)}. {cohort.outcome_account}"
            + (
                f" Left out for having no score: {count(value.unscored, 'patient')} ({percent(share)})."
                if share
                else ""
            )
        ),
    ]
