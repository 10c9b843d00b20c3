"""Commands that bring a saved model to another hospital, and that hospital's results back to it."""

from pathlib import Path
from typing import Annotated

import typer

from hlpl_core.cli import options as opt
from hlpl_core.cli import output
from hlpl_core.cli.files import OUTPUT
from hlpl_core.errors import InputError

Out = Annotated[Path, typer.Option(metavar="FILE", help="Save the new model here (.hlpl)."), OUTPUT]


def recalibrate(
    model: opt.ModelFile,
    out: Out,
    survival: Annotated[
        float | None, typer.Option(metavar="SHARE", help="1 less the risk of the event here, such as 0.47.")
    ] = None,
    months: Annotated[float | None, typer.Option(metavar="N", help="The time of that share.")] = None,
    patients: Annotated[int | None, typer.Option(metavar="N", help="How many patients it is of.")] = None,
    place: Annotated[str | None, typer.Option(metavar="NAME", help="Where they were, for the card.")] = None,
    cohort: Annotated[
        str | None, typer.Option(metavar="NAME", help="Instead, take the level of one of the model's own cohorts.")
    ] = None,
    force: opt.Force = False,
) -> None:
    """Adjust a model to one local survival figure. With a file of patients, use validate --recalibrate."""
    from hlpl_core.model.file import load_model
    from hlpl_core.model.local import effect_of

    loaded = load_model(model)
    if cohort is not None:
        if (survival, months, patients, place) != (None, None, None, None):
            raise InputError("Give either --cohort or a local figure, not both.")
        local = loaded.at_cohort(cohort)
    elif survival is None or months is None or patients is None:
        raise InputError("Give the local figure as --survival, --months and --patients; or give --cohort.")
    else:
        local = loaded.recalibrated_to(survival, months, patients, place or "this hospital")
    local.save(out, force)
    for warning in local.card.warnings:
        output.remark(warning)
    print(local.card.local_figure, effect_of(loaded, local, months))
    output.remark(f"Saved the adjusted model as {out}")


def add_results(
    model: opt.ModelFile,
    results: Annotated[list[Path], typer.Argument(metavar="RESULTS...", help="Files from validate --results.")],
    out: Out,
    place: Annotated[str, typer.Option(metavar="NAME", help="What the card calls the cohort of one file.")] = "",
    force: opt.Force = False,
) -> None:
    """Add collaborators' validations to a model's card."""
    from hlpl_core.model.file import load_model
    from hlpl_core.report.sections.model_card import card_tests
    from hlpl_core.study.external import results_file

    if place and len(results) > 1:
        raise InputError("--place names one cohort. Add the files one at a time.")
    tested = load_model(model)
    for path in results:
        tested = results_file.add_results(tested, path, place)
    tested.save(out, force)
    output.print_blocks(card_tests(tested))
    output.remark(f"Saved the model as {out}")
