"""The command that makes a model of a published equation."""

from pathlib import Path
from typing import Annotated

import typer

from hlpl_core.cli import options as opt
from hlpl_core.cli import output
from hlpl_core.cli.cohorts import answered_in_settings
from hlpl_core.cli.files import OUTPUT
from hlpl_core.cli.models import recount
from hlpl_core.cli.outside import matching
from hlpl_core.errors import InputError


def equation(
    file: Annotated[Path, typer.Argument(metavar="EQUATION", help="A TOML file of terms and coefficients.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Save the model here (.hlpl)."), OUTPUT],
    baseline_from: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Estimate the baseline on this cohort.")
    ] = None,
    match: opt.Match = None,
    constant: opt.Constant = None,
    force: opt.Force = False,
) -> None:
    """Make a model of a published equation."""
    from hlpl_core.cohort.reading import read_cohort
    from hlpl_core.report.sections.model_card import card_blocks
    from hlpl_core.study.equations.building import equation_model
    from hlpl_core.study.equations.schema import read_equation

    columns, constants = matching(match, constant)
    if (columns or constants) and not baseline_from:
        raise InputError("--match and --constant describe a cohort. Add --baseline-from FILE.")
    written = read_equation(file)
    cohort = None
    if baseline_from:
        with answered_in_settings("under [cohort] in the equation's file"):
            cohort = read_cohort(baseline_from, settings=written.cohort)
        recount(cohort)
    model = equation_model(written, cohort, columns, constants)
    if cohort and (left_out := len(cohort) - model.card.patients):
        output.remark(f"{left_out:,} were left out, as ineligible or for an input that is unknown or impossible.")
    model.save(out, force)
    output.remark(f"Saved the model as {out}")
    output.print_blocks(card_blocks(model))
