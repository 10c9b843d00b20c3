"""Commands that make and use models."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hlpl_core.cli import options as opt
from hlpl_core.cli import output, outside, pooled
from hlpl_core.cli.cohort_options import open_cohort, with_cohort_options
from hlpl_core.cli.files import OUTPUT
from hlpl_core.cli.outside import matching
from hlpl_core.errors import InputError
from hlpl_core.storage import write_whole
from hlpl_core.wording import unused_name

if TYPE_CHECKING:
    from hlpl_core.cohort.cohort import Cohort
    from hlpl_core.cohort.settings_file import StudySettings
    from hlpl_core.report.blocks import Block
    from hlpl_core.study.external.validation import Validation
    from hlpl_core.study.performance.comparison import Comparator


@with_cohort_options
def train(
    context: typer.Context,
    file: opt.File,
    further: pooled.Files = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the model here (.hlpl)."), OUTPUT] = None,
    protocol: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="hlpl (the default), hlpl-paper, cox, early-recurrence, one-year or transplant."
        ),
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="0 by default.")] = None,
    test_by: Annotated[
        str | None, typer.Option(metavar="SCHEME", help="cross-validation, thorough, split, holdout, date or centre.")
    ] = None,
    variable: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Name a variable beforehand, for the Cox table. Repeatable."),
    ] = None,
    spline: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Let a named variable's effect curve. Repeatable.")
    ] = None,
    external: outside.Files = None,
    external_sheet: outside.Sheets = None,
    external_setting: outside.Reading = None,
    match: opt.Match = None,
    constant: opt.Constant = None,
    compare: opt.Compare = None,
    horizon: Annotated[
        float | None, typer.Option(metavar="MONTHS", help="Of the protocol one-year; 12 by default.")
    ] = None,
    moment: Annotated[
        str | None, typer.Option(metavar="WHEN", help="'at diagnosis', 'before surgery' or 'after surgery'.")
    ] = None,
    landmark: Annotated[
        float | None,
        typer.Option(metavar="MONTHS", help="Compare treatments from this time; 0 if follow-up starts at treatment."),
    ] = None,
    report: opt.Report = None,
    figure_width: opt.FigureWidth = None,
    greyscale: opt.Greyscale = None,
    cumulative_events: opt.CumulativeEvents = None,
    experiments: Annotated[
        bool, typer.Option("--experiments", help="Add the HLPL paper's experiments to the report.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Share the fits among the workers of this Dask scheduler.")
    ] = None,
    settings: opt.Settings = None,
    save_settings: opt.SaveSettings = None,
    force: opt.Force = False,
    as_json: opt.Json = False,
) -> None:
    """Train a model, and measure it on unseen patients."""
    from hlpl_core.cohort.reading import read_cohort
    from hlpl_core.cohort.settings_file import StudySettings, load_settings, settings_text
    from hlpl_core.model.file import load_model
    from hlpl_core.protocols import get_protocol

    if experiments and not report:
        raise InputError("The experiments go into a report. Add --report FILE.")
    others = [load_model(path) for path in compare or ()]
    saved = load_settings(settings) if settings else StudySettings()
    saved = saved.with_outside(outside.outside_settings(context, saved.outside))
    saved = _with_figure_options(saved, figure_width, greyscale, cumulative_events)
    chosen = get_protocol(saved.protocol if protocol in (None, saved.protocol.get("name")) else protocol or "")
    named = {key: names for key, names in (("variables", variable), ("splines", spline)) if names}
    chosen = chosen.changed(named=named, evaluation={"scheme": test_by} if test_by else {})
    chosen = chosen.changed(
        patients={"moment": moment} if moment else {}, classes={"edges": [horizon]} if horizon else {}
    )
    if landmark is not None:
        chosen = chosen.changed(treatment={"landmark": landmark})
    cohort = open_cohort(file, settings, context)
    recount(cohort)
    cohort = pooled.pooled_with(cohort, [file, *(further or ())], saved, recount)
    if landmark is not None and not cohort.treatment:
        raise InputError("--landmark is for comparing treatments. Add --treatment COLUMN.")
    cohort.with_variables(chosen.named.variables).with_variables(chosen.named.splines)  # refuses a misspelt name

    external_cohorts = []
    for position, path in enumerate(external or ()):
        output.remark(f"External cohort {position + 1}, {path.name}:")
        with outside.about_outside(position):
            external_cohorts.append(read_cohort(path, settings=saved.outside[position].cohort))
        recount(external_cohorts[-1])

    from hlpl_core.study import engine
    from hlpl_core.study.cluster import on_cluster
    from hlpl_core.study.external.saved_models import compare_with
    from hlpl_core.study.external.validation import validate as validate_model

    with on_cluster(scheduler) if scheduler else nullcontext(), output.progress_bar() as progress:
        study = engine.train(cohort, chosen, saved.seed if seed is None else seed, progress=progress)
    study = replace(study, model=study.model.described(**saved.card))
    study = compare_with(study, *others) if others else study
    model = study.model
    tested: dict[str, Validation] = {}
    for position, (second, own) in enumerate(zip(external_cohorts, saved.outside, strict=False)):
        with outside.about_outside(position):
            result = validate_model(
                study.model, second, own.columns, own.constants, training=study.cohort, place=own.place
            )
        name = unused_name(result.name, tested)
        tested[name] = compare_with(result, *others, columns=own.columns, constants=own.constants)
        model = tested[name].recorded_on(model, name)
    validations = list(tested.values())
    if out:
        model.save(out, force)
        output.remark(f"Saved the model as {out}")
    if save_settings:
        write_whole(save_settings, settings_text(cohort, chosen.settings(), study.seed, saved.card, saved).encode())
    if report:
        from hlpl_core.report.export import write_report
        from hlpl_core.study.performance.experiments import run_experiments

        with output.progress_bar() as progress:
            trials = run_experiments(cohort, study.seed, progress=progress) if experiments else None
            progress(1, "Writing the report")
            write_report(study, *report, external=validations, experiments=trials, settings=saved.report)
    if as_json:
        document = output.metrics_json(study.metrics) | _compared_json(study.comparators)
        if study.left_out:
            document["left_out"] = output.left_out_json(study.left_out)
        if study.by_landmark:
            document["landmarks"] = {
                f"{at:g}": output.metrics_json(part.metrics) for at, part in study.by_landmark.items()
            }
        if tested:
            found = {
                name: output.metrics_json(own.metrics) | _compared_json(own.comparators) for name, own in tested.items()
            }
            document |= {"external": next(iter(found.values())), "external_cohorts": found}
        return output.print_json(document)

    from hlpl_core.report.blocks import Grid, Text
    from hlpl_core.report.sections import landmarks, several_cohorts, training, validation
    from hlpl_core.report.sections.cohorts_together import cohorts_together
    from hlpl_core.report.sections.endpoint import survival_name

    summary = validation.summary(study.evaluation, study.comparators, cohort.simulated, survival_name(cohort, chosen))
    blocks = [*summary, Grid(training.how_tested(study), training.learner_scores(study)), *_compared(study.comparators)]
    if study.left_out:
        blocks += several_cohorts.left_out(study.left_out)
    if study.by_landmark:
        blocks += landmarks.by_landmark(study.by_landmark)
    if tested:
        blocks.insert(0, Text(f"Internal validation, in {cohort.name}"))
    for name, result in tested.items():
        blocks += [Text(f"External validation, in {name}"), *_validation_blocks(result)]
    if len(tested) > 1:
        blocks += cohorts_together(study, validations)
    return output.print_blocks(blocks)


@with_cohort_options
def validate(
    context: typer.Context,
    model: opt.ModelFile,
    file: opt.File,
    match: opt.Match = None,
    constant: opt.Constant = None,
    compare: opt.Compare = None,
    recalibrate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a model recalibrated to this cohort."), OUTPUT
    ] = None,
    results: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save the results, with no patient in them, to send to the model's owner."),
        OUTPUT,
    ] = None,
    place: Annotated[str, typer.Option(metavar="NAME", help="What the results call this cohort.")] = "",
    report: opt.Report = None,
    figure_width: opt.FigureWidth = None,
    greyscale: opt.Greyscale = None,
    cumulative_events: opt.CumulativeEvents = None,
    settings: opt.Settings = None,
    force: opt.Force = False,
    as_json: opt.Json = False,
) -> None:
    """Test a model on another cohort."""
    from hlpl_core.cohort.settings_file import StudySettings, load_settings
    from hlpl_core.model.file import load_model
    from hlpl_core.study.external import validation as external

    columns, constants = matching(match, constant)
    saved = load_settings(settings) if settings else StudySettings()
    saved = _with_figure_options(saved, figure_width, greyscale, cumulative_events)
    loaded = load_model(model)
    cohort = open_cohort(file, settings, context)
    recount(cohort)
    result = external.validate(loaded, cohort, columns, constants, place=place)
    if compare:
        from hlpl_core.study.external.saved_models import compare_with

        result = compare_with(result, *compare, columns=columns, constants=constants)
    for warning in loaded.card.warnings:
        output.remark(warning)
    if results:
        from hlpl_core.study.external.results_file import save_results

        save_results(result, results, overwrite=force)
        output.remark(f"Saved the results as {results}")
    if recalibrate:
        result.recalibrated().save(recalibrate, force)
        output.remark(f"Saved the recalibrated model as {recalibrate}")
    if report:
        from hlpl_core.report.export import write_report

        write_report(result, *report, settings=saved.report)
    if as_json:
        return output.print_json(output.metrics_json(result.metrics) | _compared_json(result.saved_comparators))
    return output.print_blocks(_validation_blocks(result))


def _with_figure_options(
    saved: "StudySettings", width: str | None, greyscale: bool | None, cumulative_events: bool | None
) -> "StudySettings":
    options = {"figure_width": width, "greyscale": greyscale, "cumulative_events": cumulative_events}
    given = {name: value for name, value in options.items() if value is not None}
    return saved.model_copy(update={"report": saved.report.changed(**given)})


def _validation_blocks(result: "Validation") -> "list[Block]":
    from hlpl_core.report.sections import validation
    from hlpl_core.report.sections.case_mix import case_mix
    from hlpl_core.report.sections.endpoint import survival_name

    cohort = result.cohort
    summary = validation.summary(result.evaluation, result.comparators, cohort.simulated, survival_name(cohort))
    return summary + _compared(result.comparators) + case_mix(result)


def _compared(comparators: "list[Comparator]") -> "list[Block]":
    """The model beside the saved ones that were asked for, if any were."""
    from hlpl_core.report.sections.comparison import comparison

    saved = [other for other in comparators if other.kind == "saved"]
    return comparison([comparators[0], *saved]) if saved else []


def _compared_json(comparators: "Sequence[Comparator]") -> dict[str, Any]:
    compared = {
        other.label: output.metrics_json({"c_index": other.c_index, "c_index_gain": other.c_index_gain})
        for other in comparators
        if other.kind == "saved" and other.c_index_gain
    }
    return {"compared": compared} if compared else {}


def recount(cohort: "Cohort") -> None:
    output.remark(f"{cohort.summary}\n{cohort.outcome_account}")
    for notice in cohort.notices:
        if notice.severity in ("ask", "changed"):
            output.remark(f"- {notice.message}")


def predict(
    model: opt.ModelFile,
    file: opt.File,
    months: Annotated[str | None, typer.Option(metavar="12,24", help="Horizons; by default, those supported.")] = None,
    at: Annotated[
        float | None,
        typer.Option(metavar="MONTHS", help="With visits: predict from this month; by default, from the last visit."),
    ] = None,
    visit: Annotated[str | None, typer.Option(metavar="COLUMN", help="With visits: the time or date of each.")] = None,
    visit_unit: Annotated[str | None, typer.Option(metavar="UNIT", help="days, weeks, months or years.")] = None,
    id: Annotated[str | None, typer.Option(metavar="COLUMN", help="With visits: whose each is.")] = None,
    join: Annotated[Path | None, typer.Option(metavar="FILE", help="A second file, joined on the ID.")] = None,
    out: opt.CsvOut = None,
    match: Annotated[
        list[str] | None, typer.Option(metavar="VARIABLE=COLUMN", help="Where a variable is in the file. Repeatable.")
    ] = None,
    sheet: opt.Sheet = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Of a text file, such as cp1252.")] = None,
    accept: Annotated[
        list[str] | None, typer.Option(metavar="DOUBT", help="other-scale: the values are right, though unusual.")
    ] = None,
    force: opt.Force = False,
    as_json: opt.Json = False,
) -> None:
    """Predict survival for each patient of a file."""
    from hlpl_core.cohort.settings import CohortSettings
    from hlpl_core.model.file import load_model
    from hlpl_core.model.prediction import batch, supported_horizons

    loaded = load_model(model)
    try:
        horizons = None if months is None else [float(part) for part in months.split(",")]
    except ValueError:
        raise InputError(f"--months takes numbers separated by commas, such as 12,24, not '{months}'.") from None
    for warning in loaded.card.warnings:
        output.remark(warning)
    reading = CohortSettings().changed(
        sheet=sheet,
        encoding=encoding,
        accept=accept or (),
        id=id,
        visit=visit,
        visit_unit=visit_unit,
        join=join and str(join),
    )
    supported = supported_horizons(loaded, horizons, at)
    output.emit_parts(batch(loaded, file, supported, reading, matching(match, None)[0], at), out, as_json)
