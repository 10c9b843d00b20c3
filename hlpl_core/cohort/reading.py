"""`read_cohort`: a file and the user's choices in, a checked Cohort out."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from hlpl_core.cohort.cells import tidy, to_number
from hlpl_core.cohort.checks import check
from hlpl_core.cohort.cohort import SIMULATED_COLUMN, Cohort
from hlpl_core.cohort.columns.changing import VisitLeakTest, read_changing
from hlpl_core.cohort.columns.leaks import LeakTest
from hlpl_core.cohort.columns.one_hot import with_proposed_sets, with_sets_combined
from hlpl_core.cohort.columns.predictors import choose_predictors
from hlpl_core.cohort.columns.score_inputs import derived_columns, find_inputs, read_inputs
from hlpl_core.cohort.files.opening import Source, read_table
from hlpl_core.cohort.files.portal import row_per_patient
from hlpl_core.cohort.outcomes.clues import OVERALL
from hlpl_core.cohort.outcomes.endpoints import NoTimeFound
from hlpl_core.cohort.outcomes.names import endpoint_topic
from hlpl_core.cohort.patients import rows
from hlpl_core.cohort.patients.inclusion import enrol
from hlpl_core.cohort.patients.repeats import propose_id
from hlpl_core.cohort.rare_values import with_rare_values_marked
from hlpl_core.cohort.settings import OUTCOME_SETTINGS, CohortSettings, OutcomeSettings
from hlpl_core.cohort.settings_file import load_settings
from hlpl_core.cohort.table import Table
from hlpl_core.errors import Fix, InputError, Question
from hlpl_core.storage import FilePath

_BOUND = re.compile(r"(.*[^=<>])(>=|<=|>|<)\s*(-?[\d.]+|\d{4}-\d\d-\d\d)")
_KINDS_OF_BOUND = {">=": "min", "<=": "max", ">": "above", "<": "below"}


def read_cohort(
    source: Source, *, settings: CohortSettings | FilePath | None = None, join: Source | None = None, **options: Any
) -> Cohort:
    """Read and check a cohort. What is not stated is proposed from the file, or asked.

    Args:
        source: A path (CSV, Excel, ODS, SPSS, Stata, SAS or Parquet) or a DataFrame, with a row for each patient
            or, given `visit`, for each visit.
        settings: Saved choices, or the path of a settings file.
        join: A second table, whose columns are joined on the patient's ID. Either may be the one with the visits.
        **options: Fields of `CohortSettings`, which override `settings`: time, time_unit, event, event_value,
            competing_value, death, id, visit, where, treatment, exclude, include and so on.

    Returns:
        The cohort, with follow-up in months and each predictor in its own unit. Its `notices` list every change.

    Raises:
        InputError: On anything unreadable or ambiguous. The message says how to answer it.
    """
    if not isinstance(settings, CohortSettings):
        settings = CohortSettings() if settings is None else load_settings(settings).cohort
    options = {name: value for name, value in options.items() if value is not None}
    if "where" in options and not isinstance(options["where"], dict):
        options |= _filters(options.pop("where"))
    if options.get("event", settings.event) != settings.event and settings.event:
        settings = settings.changed(**OUTCOME_SETTINGS)
    if options.get("death") and not settings.death and endpoint_topic(settings) == OVERALL:
        settings = settings.changed(**OUTCOME_SETTINGS)  # the saved endpoint is death itself
    # Another clock replaces the saved one.
    if options.keys() & {"time", "start", "end"} or options.get("timed") is False:
        unnamed = ("time", "time_unit") if "time" not in options else ("start", "end")
        settings = settings.changed(**dict.fromkeys(unnamed), timed=True)
    if "event_value" in options:
        options.setdefault("censored_value", ())
    settings = settings.changed(**options)
    if "death_outcome" in options and settings.death_outcome != OutcomeSettings() and not settings.death:
        raise InputError("Death's columns are named, but not its part.", "Give --death competes or --death counts.")
    table, settings = whole_table(read_table(source, settings), settings, join)
    try:
        return _build(table, settings)
    except NoTimeFound:
        # Naming a status, and no time, in a file that has nothing like one is choosing a yes-or-no outcome.
        if "event" not in options:
            raise
        return _build(table, settings.changed(timed=False))


def whole_table(table: Table, settings: CohortSettings, join: Source | None) -> tuple[Table, CohortSettings]:
    """With the columns of any second file; and the settings, with the patient's ID."""
    table = row_per_patient(table)
    if settings.id is None:
        settings = settings.changed(id=SIMULATED_COLUMN if SIMULATED_COLUMN in table.frame else propose_id(table))
    if (second := settings.join if join is None else join) is not None:
        table = rows.joined(table, read_table(second, CohortSettings(sheet=settings.join_sheet)), settings)
    return table, settings


def _filters(where: Any) -> dict[str, Any]:
    """Texts such as 'bclc=A' and 'age>=18' as settings. Values for one column are alternatives."""
    filters: dict[str, Any] = {"where": {}, "between": {}}
    for text in [where] if isinstance(where, str) else where:
        if bound := _BOUND.fullmatch(text.strip()):
            limit = bound[3] if bound[3].count("-") == 2 else to_number(bound[3], ".")
            filters["between"].setdefault(bound[1].strip(), {})[_KINDS_OF_BOUND[bound[2]]] = limit
            continue
        name, equals, value = text.rpartition("=") if text.count("=") > 1 else text.partition("=")
        if not equals:
            raise InputError(f"The filter '{text}' compares nothing. Write it as COLUMN=VALUE or as COLUMN>=NUMBER.")
        filters["where"].setdefault(name.strip(), []).append(value.strip())
    return {key: tests for key, tests in filters.items() if tests}


def _spelt_as_in_file(table: Table, settings: CohortSettings) -> CohortSettings:
    """Refuses, by name, a column that the settings speak of and the file lacks."""
    made = {*settings.derived, *(name for name, columns in settings.one_hot.items() if columns)}

    def found(name: str, role: str, without: dict[str, Any]) -> str:
        try:
            return name if name in made else table.require(name, role)
        except InputError as error:
            raise Question(error.message, "Correct the settings.", [Fix(f"Do without '{name}'", without)]) from None

    spelt: dict[str, Any] = {
        role: found(name, role, {role: ""})
        for role in ("treatment", "centre", "date")
        if (name := getattr(settings, role))
    }
    for key in ("include", "exclude", "known_later", "predictors"):
        if (names := getattr(settings, key)) is not None:
            spelt[key] = tuple(found(name, key, {"forget": name}) for name in names)
    spelt["columns"] = {found(name, "columns", {"forget": name}): column for name, column in settings.columns.items()}
    return settings.model_copy(update=spelt)


def _build(table: Table, settings: CohortSettings) -> Cohort:
    # Proposed sets are found first, so that settings may speak of the variable that a set becomes.
    settings = _spelt_as_in_file(table, with_proposed_sets(table, settings))
    file = table
    enrolment, outcome, settings = enrol(table, settings)
    table, combinations = with_sets_combined(enrolment.table, settings)
    leaks = LeakTest(outcome, settings.timed)
    origins, _ = find_inputs(table, settings)
    inputs = read_inputs(table, origins)
    read = derived_columns(table, settings.derived, origins, inputs)
    visits = None
    if enrolment.visits:
        changing, visits = read_changing(enrolment.table, enrolment.visits, settings, read)
        read |= changing
    choice = choose_predictors(table, settings, leaks, read, None if visits is None else VisitLeakTest(visits, outcome))
    settings = choice.settings
    frame = table.frame
    cohort = Cohort(
        name=table.name,
        outcome=outcome,
        predictor_names=tuple(name for name in choice.columns if name not in choice.left_out),
        rows=frame.index.to_numpy(),
        settings=settings,
        ids=np.array([tidy(cell) for cell in frame[settings.id].tolist()], object) if settings.id else None,
        columns=choice.columns,
        left_out=choice.left_out,
        dropped=enrolment.dropped,
        notices=(*enrolment.notices, *combinations),
        roles=frame[list(dict.fromkeys(filter(None, (settings.centre, settings.date))))],
        score_inputs=inputs,
        score_origins=origins,
        simulated=SIMULATED_COLUMN in frame,
        visits=visits,
    )
    cohort = with_rare_values_marked(cohort, file, enrolment.table)
    return replace(cohort, notices=check(cohort, leaks, choice.leaking))
