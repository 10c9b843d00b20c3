"""`hlpl genes`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from hlpl_core.cli import options as opt
from hlpl_core.cli import output
from hlpl_core.cli.cohorts import answered_in_settings
from hlpl_core.cli.command import add_commands
from hlpl_core.cli.files import OUTPUT, check_outputs
from hlpl_core.errors import InputError
from hlpl_core.storage import with_byte_order_mark, write_whole

if TYPE_CHECKING:
    from hlpl_core.genes import Application, Expression, Signature

app = typer.Typer(help="Apply and discover gene signatures.", no_args_is_help=True, rich_markup_mode=None)

_MATRIX = "Genes by samples or the reverse, a GEO series matrix or a cBioPortal expression file."
Matrix = Annotated[Path, Argument(metavar="MATRIX", help=_MATRIX)]
Platform = Annotated[Path | None, Option(metavar="FILE", help="GEO's platform file, or a table of probes and symbols.")]
GenesIn = Annotated[str | None, Option(metavar="SIDE", help="rows or columns.")]
Scale = Annotated[str | None, Option(metavar="KIND", help="counts, linear, log2 or centred.")]
Quantile = Annotated[bool, Option("--quantile", help="Quantile normalise the samples.")]
SignatureFile = Annotated[Path | None, Option(metavar="FILE", help="A saved signature; the published one by default.")]
SamePlatform = Annotated[
    bool, Option("--same-platform", help="Score against the signature's saved reference, as single samples need.")
]
Group = Annotated[str | None, Option(metavar="COLUMN", help="The kind of tissue.")]
Values = Annotated[list[str] | None, Option(metavar="VALUE", help="A value of the group column. Repeatable.")]
AcceptGroups = Annotated[bool, Option("--accept-groups", help="Confirm the proposed groups.")]
Patient = Annotated[str | None, Option(metavar="COLUMN", help="Whose sample it is.")]
Stage = Annotated[str | None, Option(metavar="COLUMN", help="Tumour stage.")]
Early = Annotated[list[str] | None, Option(metavar="VALUE", help="A stage that is early. Repeatable.")]


def _given(context: typer.Context, names: Any) -> dict[str, Any]:
    return {name: value for name in names if (value := context.params.get(name)) not in (None, (), [])}


def _read(context: typer.Context, matrix: Path, samples: Path | None, platform: Path | None) -> "Expression":
    from hlpl_core.genes.reading import read_expression
    from hlpl_core.genes.settings import ExpressionSettings

    data = read_expression(matrix, samples, platform, **_given(context, ExpressionSettings.model_fields))
    output.remark("\n".join([f"{data.name}: {data.summary}", *data.notes, *(f"Warning: {w}" for w in data.warnings)]))
    return data


def _signature(path: Path | None) -> "Signature":
    from hlpl_core.genes import PUBLISHED, load_signature

    return load_signature(path) if path else PUBLISHED


def _apply(data: "Expression", signature: "Signature", same_platform: bool) -> "Application":
    from hlpl_core.genes import apply

    result = apply(data, signature, same_platform=same_platform)
    for warning in result.warnings:
        output.remark(f"Warning: {warning}")
    return result


def score(
    context: typer.Context,
    matrix: Matrix,
    out: opt.CsvOut = None,
    signature: SignatureFile = None,
    platform: Platform = None,
    genes_in: GenesIn = None,
    scale: Scale = None,
    quantile: Quantile = False,
    same_platform: SamePlatform = False,
    explain: Annotated[
        str | None, Option(metavar="SAMPLE", help="Give each gene's part in this sample's score.")
    ] = None,
    save_signature: Annotated[
        Path | None, Option(metavar="FILE", help="Save the signature with this cohort as its reference."), OUTPUT
    ] = None,
    force: opt.Force = False,
    as_json: opt.Json = False,
) -> None:
    """Score each sample. Writes the columns sample and score."""
    chosen = _signature(signature)
    result = _apply(_read(context, matrix, None, platform), chosen, same_platform)
    table = result.explain(explain) if explain else result.table
    if save_signature:
        chosen.with_reference(result.data).save(save_signature)
        output.remark(f"Saved the signature as {save_signature}")
    output.emit(table, out, as_json)


def validate(
    context: typer.Context,
    matrices: Annotated[list[Path], Argument(metavar="MATRIX...", help=_MATRIX)],
    samples: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="The sample sheet: one for all, or one for each matrix in order."),
    ] = None,
    signature: SignatureFile = None,
    report: opt.Report = None,
    platform: Platform = None,
    genes_in: GenesIn = None,
    scale: Scale = None,
    quantile: Quantile = False,
    same_platform: SamePlatform = False,
    group: Group = None,
    tumour: Values = None,
    non_tumour: Values = None,
    cirrhosis: Values = None,
    accept_groups: AcceptGroups = False,
    patient: Patient = None,
    stage: Stage = None,
    early: Early = None,
    time: opt.Time = None,
    event: opt.Event = None,
    event_value: opt.EventValue = None,
    time_unit: opt.TimeUnit = None,
    cut: Annotated[str, Option(metavar="RULE", help="Split survival at the median or the best score.")] = "median",
    response: Annotated[str | None, Option(metavar="COLUMN", help="Response to treatment.")] = None,
    responder: Annotated[
        list[str] | None, Option(metavar="VALUE", help="A value that is a response. Repeatable.")
    ] = None,
    responders_score: Annotated[str | None, Option(metavar="SIDE", help="higher or lower: what you expect.")] = None,
    added_value: Annotated[
        bool, Option("--added-value", help="Measure what the score adds to the sample sheet's clinical model.")
    ] = False,
    clinical: Annotated[Path | None, Option(metavar="FILE", help="Measure that on this cohort file instead.")] = None,
    clinical_settings: Annotated[Path | None, Option(metavar="FILE", help="A settings file for --clinical.")] = None,
    protocol: Annotated[str, Option(metavar="NAME", help="For the clinical model.")] = "hlpl",
    force: opt.Force = False,
    as_json: opt.Json = False,
) -> None:
    """Measure a signature in one cohort or several: diagnosis, stage, pairs, survival and response."""
    from hlpl_core import genes
    from hlpl_core.cohort.reading import read_cohort
    from hlpl_core.genes.prognosis import CUTS
    from hlpl_core.report.blocks import Text
    from hlpl_core.report.export import write_report
    from hlpl_core.report.genes_document import analysed, application_document
    from hlpl_core.report.sections import genes_apply

    sheets: list[Path | None] = [*samples] if samples else [None]
    if len(sheets) not in (1, len(matrices)):
        raise InputError(f"There are {len(matrices)} matrices and {len(sheets)} sample sheets. Give one, or one each.")
    if (added_value or clinical) and len(matrices) > 1:
        raise InputError("What a score adds is measured in one cohort at a time. Give one matrix.")
    if cut not in CUTS:
        raise InputError(f"--cut is median or best, not '{cut}'.")
    chosen = _signature(signature)
    results = []
    added = None
    for matrix, sheet in zip(matrices, sheets * len(matrices), strict=False):
        results.append(result := _apply(_read(context, matrix, sheet, platform), chosen, same_platform))
        output.remark(f"Groups: {result.data.groups.account}.")
        if response or responder or responders_score:  # what was asked for by name is not skipped with a remark
            result.response()
        if time or event:
            result.prognosis()
    if added_value or clinical:
        with answered_in_settings("in the file given to --clinical-settings"):
            cohort = read_cohort(clinical, settings=clinical_settings) if clinical else None
        with output.progress_bar() as progress:
            added = genes.added_value(results[0], cohort, protocol, progress=progress)
    if report:
        write_report(application_document(results, cut, added), *report)
    if as_json:
        gains = added and {"c_index_gain": added.c_index_gain, "brier_gain": added.brier_gain}
        document = {"signature": chosen.name, "cohorts": [_figures(result, cut) for result in results]}
        output.print_json(document | ({"added_value": output.metrics_json(gains)} if gains else {}))
        return
    for result in results:
        sections = analysed(result, cut).values() or [genes_apply.diagnosis(result)]
        output.print_blocks(
            [Text(f"{result.data.name}: {result.data.summary}"), *(b for section in sections for b in section)]
        )
        # The sections are worded for screens too, so they do not name the option that a skipped analysis needs.
        for title, reason in _figures(result, cut)["not_done"].items():
            output.remark(f"{title}: not done. {reason}")
    output.print_blocks(genes_apply.cohorts(results) if len(results) > 1 else genes_apply.added(added) if added else [])


def _figures(result: "Application", cut: str) -> dict[str, Any]:
    data = result.data
    stages = {staging.label: result.by_stage(staging) for staging in data.stagings}
    figures: dict[str, Any] = {
        "cohort": data.name,
        "simulated": result.simulated,
        "warnings": [*data.warnings, *result.warnings],
        "diagnosis": {name: output.metrics_json(analysis.metrics) for name, analysis in result.diagnoses.items()},
        "stage_p": {label: analysis.tumours_p for label, analysis in stages.items() if analysis.tumours_p >= 0},
        "pairs": result.pairs and {"n": len(result.pairs.tumour), "p": result.pairs.p},
        "survival": {},
        "response": None,
        "not_done": {},
    }
    for endpoint in data.endpoints:
        try:
            analysis = result.prognosis(endpoint, cut)
            estimates = output.metrics_json({"hazard_ratio_per_sd": analysis.hazard_ratio, "c_index": analysis.c_index})
            figures["survival"][endpoint] = {"cut": analysis.cut, "p": analysis.test and analysis.test.p} | estimates
        except InputError as refusal:
            figures["not_done"][endpoint] = str(refusal)
    if data.response_column:
        try:
            response = result.response()
            figures["response"] = {"p": response.p} | output.metrics_json(response.diagnosis.metrics)
        except InputError as refusal:
            figures["not_done"]["Response"] = str(refusal)
    return figures


def discover(
    context: typer.Context,
    matrix: Matrix,
    samples: Annotated[Path | None, Option(metavar="FILE", help="The sample sheet.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save the signature here (.json)."), OUTPUT] = None,
    report: opt.Report = None,
    screens: Annotated[
        Path | None, Option(metavar="FILE", help="Write every gene's statistics as CSV."), OUTPUT
    ] = None,
    platform: Platform = None,
    genes_in: GenesIn = None,
    scale: Scale = None,
    quantile: Quantile = False,
    group: Group = None,
    tumour: Values = None,
    non_tumour: Values = None,
    cirrhosis: Values = None,
    accept_groups: AcceptGroups = False,
    patient: Patient = None,
    time: opt.Time = None,
    event: opt.Event = None,
    event_value: opt.EventValue = None,
    time_unit: opt.TimeUnit = None,
    alpha: Annotated[float | None, Option(metavar="P", help="The screens' p limit; 0.05 by default.")] = None,
    fold_change: Annotated[float | None, Option(metavar="LOG2", help="1 by default.")] = None,
    auc: Annotated[float | None, Option(metavar="LIMIT", help="0.9 by default.")] = None,
    log_rank: Annotated[str | None, Option(metavar="P", help="unadjusted (the default), adjusted or off.")] = None,
    folds: Annotated[int | None, Option(metavar="N", help="10 by default.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="0 by default.")] = None,
    force: opt.Force = False,
    as_json: opt.Json = False,
) -> None:
    """Find a signature, and measure it by nested cross-validation."""
    from hlpl_core import genes
    from hlpl_core.genes.settings import DiscoverySettings
    from hlpl_core.report.export import write_report
    from hlpl_core.report.genes_document import discovery_document
    from hlpl_core.report.sections import genes_discover as sections

    settings = DiscoverySettings().changed(**_given(context, DiscoverySettings.model_fields))
    data = _read(context, matrix, samples, platform)
    output.remark(f"Groups: {data.groups.account}.")
    with output.progress_bar() as progress:
        discovery = genes.discover(data, settings, progress=progress)
    if screens:
        table = discovery.screening.table.reset_index()
        output.emit(table.assign(data="simulated") if data.simulated else table, screens)
    if report:
        write_report(discovery_document(discovery), *report)
    signature = discovery.signature  # raises, naming the screen, if there is none
    found = discovery.found
    assert found
    if out:
        signature.save(out)
        output.remark(f"Saved the signature as {out}")
    for warning in sections.warnings(discovery):
        output.remark(f"Warning: {warning.text}")
    if as_json:
        formula = signature.model_dump(include={"weights", "intercept", "threshold", "simulated"})
        output.print_json(
            output.metrics_json(signature.metrics) | formula | {"candidates": list(found.correlations.index)}
        )
    else:
        output.print_blocks([*sections.nested(found), *sections.screens(discovery)[:1], *sections.signature(found)])


def demo(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Where to write the two files.")] = Path(),
    seed: Annotated[int, Option(metavar="N", help="Another seed gives other patients.")] = 0,
    force: opt.Force = False,
) -> None:
    """Write a simulated matrix and its sample sheet."""
    from hlpl_core.genes.simulator import simulation

    files = {folder / file.name: file.content for file in simulation(seed=seed).files()}
    check_outputs(list(files), inputs=[], force=force)  # their names are not among the arguments
    for path, content in files.items():
        write_whole(path, with_byte_order_mark(content))
        output.remark(f"Wrote {path} (simulated data)")


add_commands(app, score, validate, discover, demo)
