"""How a signature was found, and how well that way of finding one does on unseen patients."""

import pandas as pd

from hlpl_core.figures import genes as plots
from hlpl_core.figures import heat_maps, validation
from hlpl_core.genes.application import MAIN
from hlpl_core.genes.diagnosis import MEASURES
from hlpl_core.genes.discovery import Discovery, Found
from hlpl_core.genes.symbols import FAMILIAR
from hlpl_core.report.blocks import Block, Grid, Plot, Text, finding, interval, note, those_that_apply
from hlpl_core.report.sections.genes_apply import formula
from hlpl_core.wording import count, in_sentence, listing, number, p_value

_MOST_CORRELATED = 30


def methods(discovery: Discovery) -> Text:
    data = discovery.data
    limits = discovery.settings
    followed = discovery.survival
    unusable = len(data.genes) - len(discovery.screening.table)
    tests = [
        f"a moderated t-test (Benjamini-Hochberg p < {limits.alpha:g}, |log2 fold change| > {limits.fold_change:g})",
        f"an AUC above {limits.auc:g} in either direction",
    ]
    if followed:
        tests.append(
            f"a log-rank test of {in_sentence(followed.label)} at the gene's median ({limits.log_rank} p < "
            f"{limits.alpha:g}; {count(len(followed.outcome), 'tumour')}, {count(followed.outcome.events, 'event')})"
        )
    sentences = {
        f"Genes had to pass {listing(tests)}.": True,
        f"Left out as constant or for a missing value: {count(unusable, 'gene')}.": unusable,
        "A LASSO logistic regression of their z-scores was tuned on AUC, and its threshold set by Youden's index. All "
        f"of this was repeated inside each of {len(discovery.found.folds) if discovery.found else 0} outer folds, with "
        "each patient's samples in one fold.": discovery.found,
    }
    return Text(" ".join(those_that_apply(sentences)))


def warnings(discovery: Discovery) -> list[Text]:
    data = discovery.data
    found = discovery.found
    empty = int((found.folds["genes"] == 0).sum()) if found else 0
    sentences = {
        "No two samples share a patient in the sample sheet. If some do come from one patient, name the patient "
        "column: otherwise they fall into different folds, which can flatter the result.": found
        and data.patients.max() + 1 == len(data),
        "The rows look like probes, not genes. Add the platform file, or the signature will fit this platform "
        "alone.": data.platform and FAMILIAR.isdisjoint(data.genes),
        f"In {count(empty, 'fold')}, no gene passed every screen. Such a fold counts as guessing.": empty,
    }
    return [Text(sentence, "warning") for sentence in those_that_apply(sentences)]


def screens(discovery: Discovery) -> list[Block]:
    screening = discovery.screening
    table = screening.table
    passing = screening.table[screening.candidates].sort_values("p")
    shown = pd.DataFrame(
        {
            "Gene": passing.index,
            "log2 fold change": passing["log2_fold_change"].round(2),
            "Moderated t": passing["t"].round(1),
            "Adjusted p": passing["adjusted_p"].map(p_value),
            "AUC": passing["auc"].round(3),
        }
        | ({"Log-rank p": passing["log_rank_p"].map(p_value)} if discovery.survival else {})
    )
    every = table.assign(**{f"passes {name}": own for name, own in screening.passed.items()}).reset_index()
    tally = listing(f"{own.sum():,} the {name} screen" for name, own in screening.passed.items())
    return [
        finding(
            f"No signature was found. {screening.emptied}"
            if screening.emptied
            else f"Of {count(len(table), 'gene')}, {len(passing):,} passed every screen: {tally}."
        ),
        Plot("Volcano plot", plots.volcano(screening), half=True),
        Plot("Overlap of the screens", plots.venn(screening), half=True),
        *([Grid("Candidate genes", shown)] if len(shown) else []),
        Grid("Screens of every gene", every, shown=False),
    ]


def correlations(found: Found) -> list[Block]:
    matrix = found.correlations
    if len(matrix) < 2:
        return [finding(f"{matrix.index[0]} is the only candidate, so there is nothing to correlate.")]
    strengths = matrix.abs().stack().loc[lambda pairs: [first != second for first, second in pairs.index]]
    leading = (-abs(found.lasso.weights)).argsort(kind="stable")[:_MOST_CORRELATED]
    order = matrix.iloc[leading, leading[0]].sort_values(ascending=False).index
    return [
        finding(
            f"The candidates' median absolute correlation is {strengths.median():.2f}; the closest are "
            f"{listing(strengths.idxmax())} ({strengths.max():.2f})."
        ),
        Plot("Correlations between the candidates", heat_maps.correlations(matrix.loc[order, order])),
        note(
            "Pearson's correlation over tumour and non-tumour samples together. Of genes that move together, the "
            "LASSO may keep any one."
            + (f" The {len(order)} with most weight are drawn." if len(order) < len(matrix) else "")
        ),
    ]


def lasso(found: Found) -> list[Block]:
    fit = found.lasso
    return [
        finding(
            f"At the best penalty (λ = {number(fit.penalties[fit.best], 2)}), the LASSO keeps "
            f"{len(found.signature.genes):,} of {count(len(found.correlations), 'candidate')}."
        ),
        Plot("LASSO path", plots.lasso_path(fit, list(found.correlations.index)), half=True),
        Plot("Choice of the penalty", plots.lasso_tuning(fit), half=True),
        note("The tuning AUC only chooses the penalty. It flatters the result, since the screens saw these samples."),
    ]


def nested(found: Found) -> list[Block]:
    held = found.held_out
    folds = found.folds
    result = held.diagnoses[MAIN]
    rows = [
        (label, interval(own, 3), f"{folds[name].mean():.3f} ± {folds[name].std():.3f}", f"{own.n:,}")
        for name, label in MEASURES.items()
        if (own := result.metrics.get(name))
    ]
    return [
        finding(
            f"A signature of {count(len(found.signature.genes), 'gene')} was found. On unseen patients, this way of "
            f"finding one has an AUC of {interval(result.metrics['auc'], 3)}, from "
            f"{count(result.cases + result.controls, 'simulated sample' if held.simulated else 'sample')}."
        ),
        Plot("ROC curve of the held-out scores", validation.roc({MAIN: result.roc}), half=True),
        Plot("Held-out score by group", plots.violins(held.by_group), half=True),
        Grid(
            "Nested cross-validation",
            pd.DataFrame(rows, columns=["Measure", "Estimate (95% CI)", "Mean ± SD of the folds", "Patients"]),
        ),
        Grid("Results by fold", folds.round(4), shown=False),
    ]


def signature(found: Found) -> list[Block]:
    chosen = {gene: f"{times} of {len(found.folds)} folds" for gene, times in found.chosen_in.items()}
    steady = sum(times > len(found.folds) / 2 for times in found.chosen_in.values())
    return [
        finding(f"The signature has {count(len(chosen), 'gene')}; most folds also chose {steady:,} of them."),
        *formula(found.signature, chosen),
    ]
