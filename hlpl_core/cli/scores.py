"""`hlpl scores`."""

from typing import Annotated

import typer

from hlpl_core.cli import options as opt
from hlpl_core.cli import output
from hlpl_core.errors import InputError


def scores(
    file: opt.File,
    match: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=VARIABLE[:UNIT]", help="Confirm a column, as in Bili=bilirubin:mg/dL. Repeatable."
        ),
    ] = None,
    out: opt.CsvOut = None,
    sheet: opt.Sheet = None,
    id: opt.Id = None,
    settings: opt.Settings = None,
    force: opt.Force = False,
    as_json: opt.Json = False,
) -> None:
    """Compute the published scores for each row of a file."""
    from hlpl_core.clinical.scores import SCORES
    from hlpl_core.cohort.cells import tidy
    from hlpl_core.cohort.columns.score_inputs import find_inputs, scores_table
    from hlpl_core.cohort.files.opening import read_table
    from hlpl_core.cohort.patients.repeats import propose_id
    from hlpl_core.cohort.settings import CohortSettings
    from hlpl_core.cohort.settings_file import load_settings
    from hlpl_core.model.notes import notes
    from hlpl_core.model.record import read_records

    chosen = load_settings(settings).cohort if settings else CohortSettings()
    table = read_table(file, chosen.changed(sheet=sheet or chosen.sheet))
    for text in match or ():
        column, equals, meaning = text.rpartition("=")
        concept, _, unit = meaning.partition(":")
        if not equals:
            raise InputError(f"--match takes COLUMN=VARIABLE or COLUMN=VARIABLE:UNIT, not '{text}'.")
        _check_match(concept, unit)
        chosen = chosen.changed(columns={table.require(column, "--match"): {"concept": concept, "unit": unit or None}})
    sources, doubts = find_inputs(table, chosen)
    records = read_records(table, sources)
    computed = scores_table(records.inputs)
    # Their constants are unconfirmed: they may rank patients in a comparison, but are no figure to give out.
    computed = computed.drop(
        columns=[key for key, score in SCORES.items() if not score.shown_at_bedside], errors="ignore"
    )
    unused = "".join(f"\n- '{name}' {doubt}." for name, doubt in doubts.items())
    advice = "Name a column with its unit, as in bilirubin_mg_dl, or confirm it with --match COLUMN=VARIABLE:UNIT."
    if computed.empty and not records.findings:
        raise InputError(f"No score can be computed from the columns of {table.name}. {advice}{unused}")
    if doubts:
        output.remark(f"Not used:{unused}\n{advice}")
    computed = computed.round(6)  # a size read as just over 5 cm would otherwise show in the last digits
    computed = computed.reindex(range(records.patients)).assign(note=notes(records))
    if name := table.require(id, "--id") if id else propose_id(table):
        computed.insert(0, name, table.frame[name].map(tidy).to_numpy(), allow_duplicates=True)
    output.emit(computed, out, as_json)


def _check_match(key: str, unit: str) -> None:
    from hlpl_core.clinical.dictionary import CONCEPTS
    from hlpl_core.clinical.scores import INPUTS
    from hlpl_core.cohort.settings import NO_CONCEPT
    from hlpl_core.wording import listing

    keys = [*(name for name in INPUTS if name in CONCEPTS), NO_CONCEPT]
    if key not in keys:
        raise InputError(f"No score reads '{key}'. In --match, choose {listing(keys, len(keys), 'or')}.")
    if unit and key in CONCEPTS and not CONCEPTS[key].find_unit(unit):
        offered = listing((choice.name for choice in CONCEPTS[key].units if choice.name), last="or")
        raise InputError(f"'{unit}' is not a unit of {key}. {f'Use {offered}' if offered else 'Leave the unit out'}.")
