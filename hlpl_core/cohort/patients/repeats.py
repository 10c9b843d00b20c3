"""How many patients there are: rows that share an ID, under any header, or that are too alike to be two people."""

import numpy as np
import pandas as pd

from hlpl_core.arrays import Bools, Ints
from hlpl_core.clinical.vocabulary import meanings, terms
from hlpl_core.cohort.cells import is_missing, tidy
from hlpl_core.cohort.columns.ranks import association
from hlpl_core.cohort.notice import Notice, without_rows
from hlpl_core.cohort.outcomes.clues import STATUS_WORDS, TIME_WORDS, Clues, clues_of
from hlpl_core.cohort.outcomes.dates import looks_like_dates
from hlpl_core.cohort.patients.visit_columns import visit_answers, visit_columns
from hlpl_core.cohort.settings import CohortSettings
from hlpl_core.cohort.table import Table
from hlpl_core.errors import Fix, Question
from hlpl_core.outcome import Outcome
from hlpl_core.wording import count, listing, quoted

_MOST_ROWS = 4000  # that are looked at
_MOST_COLUMNS = 40
_FALSE_ALARMS = 0.001  # at most this share of files of distinct patients have a column that seems stable
_KEEP = (Fix("Keep each patient's first row", {"repeated": "first"}), Fix("Keep the last row", {"repeated": "last"}))


def propose_id(table: Table) -> str | None:
    """The column whose header names the patient, preferring 'patient_id' to a bare 'id'."""
    named = [name for name in table.frame if names_the_patient(name)]
    many = [name for name in named if table.frame[name].head(2000).nunique() > min(len(table.frame), 2000) / 60]
    # A row's number and a UUID identify no one to a reader.
    return min(
        many,
        key=lambda name: ("patient" not in meanings(name), name == "row_name", _is_long(table, name)),
        default=None,
    )


def _is_long(table: Table, name: str) -> bool:
    return len(tidy(table.frame[name].iloc[0])) > 30 if len(table.frame) else False


def names_the_patient(header: str) -> bool:
    said = terms(header)
    if header == "row_name":
        return True
    if not any(term.means("header.identifier") for term in said):
        return len(said) == 1 and said[0].means("header.patient") and said[0].text != "pt"
    others = [term for term in said if not term.means("header.identifier", "header.patient", "header.filler")]
    return not others or (len(others) == 1 and not others[0].meanings and "patient" in meanings(header))


def patient_keys(column: pd.Series) -> pd.Series:
    """Patient IDs for comparison; a blank matches nothing."""
    if column.dtype.kind in "fiu":
        column = column.map({cell: tidy(cell) for cell in column.unique()})
    keys = column.astype(str).str.strip().str.upper().mask(column.isna())
    return keys.mask(
        keys.isin([key for key in keys[keys.duplicated() | (keys == "")].dropna().unique() if is_missing(key)])
    )


def surplus_rows(keys: pd.Series, name: str, table: Table, settings: CohortSettings) -> Bools:
    """The rows to drop so that each key has one. The user says which."""
    surplus: Bools = (keys.duplicated("last" if settings.repeated == "last" else "first") & keys.notna()).to_numpy()
    if surplus.any() and settings.repeated == "refuse":
        rows = keys.index[keys == keys[surplus].iloc[0]]
        patients = keys[surplus].nunique()
        timing = visit_columns(table, keys)
        raise Question(
            f"{count(patients, 'patient')} in '{name}' of {table.name} {'has' if patients == 1 else 'have'} more than "
            f"one row (for one, rows {listing(rows, 4)}). Each patient must count once. "
            "Are these visits, or should one row be kept?",
            f"If they are visits, name their time or date with --visit{f' {timing[0]!r}' if timing else ''}. If not, "
            'give --repeated first or --repeated last, or choose rows with --where. If it is no ID, give --id "".',
            [*visit_answers(timing, name), *_KEEP, Fix("It is not the patient ID", {"id": "", "accept": "alike-rows"})],
            [name, *timing, *table.frame.columns[:8]],
            rows,
        )
    return surplus


def ask_if_visits(table: Table, settings: CohortSettings) -> None:
    """Before the outcome is read: were it on each patient's last row, the others would be dropped for lacking one."""
    if settings.id and settings.repeated == "refuse" and not table.frame[settings.id].is_unique:
        keys = patient_keys(table.frame[settings.id])
        if visit_columns(table, keys):
            surplus_rows(keys, settings.id, table, settings)


def repeated_rows(
    table: Table, outcome: Outcome, settings: CohortSettings
) -> tuple[Bools, CohortSettings, list[Notice]]:
    """Rows to drop so that each patient has one; the settings, with any ID that was found; and what is worth a look."""
    surplus = np.zeros(len(table.frame), bool)
    if settings.id and not (table.frame[settings.id].dtype.kind in "fiu" and table.frame[settings.id].is_unique):
        surplus = surplus_rows(patient_keys(table.frame[settings.id]), settings.id, table, settings)
    if surplus.any() or "alike-rows" in settings.accept:
        return surplus, settings, []
    taken = {settings.time, settings.end, settings.last_contact, settings.event, settings.id}
    clues = [column for name, column in clues_of(table).items() if name not in taken][: 10 * _MOST_COLUMNS]
    outcomes = _joint(pd.factorize(outcome.months)[0], outcome.event.astype(int))
    if name := _unnamed_id(table, clues, outcomes, settings.timed):
        surplus = surplus_rows(patient_keys(table.frame[name]), name, table, settings)
        return surplus, settings.changed(id=name), []
    keys, columns = _alike(table, clues, outcome, outcomes)
    surplus = pd.Series(keys).duplicated("last" if settings.repeated == "last" else "first").to_numpy()
    if not surplus.any() or settings.repeated != "refuse":
        return surplus, settings, []
    rows = table.frame.index[keys == keys[surplus][0]]
    said = (
        f"{count(surplus.sum(), 'row')} {'has' if surplus.sum() == 1 else 'have'} the same outcome as an earlier row, "
        f"and the same {quoted(columns, 4)} (for one, rows {listing(rows, 4)})."
    )
    if surplus.sum() < max(3, 0.01 * len(surplus)):
        cells = pd.Series("like an earlier row", table.frame.index[surplus])
        fixes = (without_rows(cells.index),)
        notice = Notice("ask", "Repeated patients", f"{said} They may be the same patients.", None, fixes, cells)
        return np.zeros(len(surplus), bool), settings, [notice]
    raise Question(
        f"{said} Are they the same patients?",
        "If so, give --repeated first or --repeated last; if not, --accept alike-rows.",
        [*_KEEP, Fix("They are different patients", {"accept": "alike-rows"})],
        [settings.id, *columns[:5], settings.time or settings.end, settings.event],
        rows,
    )


def _joint(first: Ints, second: Ints) -> Ints:
    """A code for each pair of codes, which run from -1."""
    return np.asarray(pd.factorize((first + 1).astype(np.int64) * (second.max() + 2) + second + 1)[0])


def _repeats(codes: Ints) -> int:
    return len(codes) - len(pd.unique(codes))


def _share_the_same(groups: Ints, codes: Ints) -> tuple[float, float]:
    """Of the rows that repeat a group: the share that also repeat its value, and the share that chance would give."""
    shuffled = np.random.default_rng(0).permutation(codes)
    return _repeats(_joint(groups, codes)) / _repeats(groups), _repeats(_joint(groups, shuffled)) / _repeats(groups)


def _unnamed_id(table: Table, clues: list[Clues], outcomes: Ints, timed: bool) -> str | None:
    """A column of many whole numbers or codes, whose repeats come with the same outcome or the same age."""
    ages = [
        column.name for column in clues if "variable.age" in {m for term in terms(column.header) for m in term.meanings}
    ]
    stable = [pd.factorize(table.frame[name])[0] for name in ages[:1]]
    if timed:
        stable.append(outcomes)
    for column in clues:
        if column.distinct < max(20, len(column.cells) / 30) or column.is_known_variable or column.name in ages:
            continue
        if (
            column.said & {*TIME_WORDS, *STATUS_WORDS, "follow_up", "birth"}
            or column.holds_dates
            or (column.present % 1).any()
        ):
            continue
        codes = pd.factorize(table.frame[column.name])[0]
        known = codes >= 0
        if known.mean() < 0.9 or _repeats(codes[known]) < 3:
            continue
        for values in stable:
            seen, by_chance = _share_the_same(codes[known], values[known])
            # A copy of that column, under another name, repeats with it both ways.
            is_copy = _repeats(values[known]) and _share_the_same(values[known], codes[known])[0] > 0.9
            if seen > 0.8 and by_chance < 0.4 and not (is_copy and _follows(column, table)):
                return column.name
        if _heads_blocks(column.name, table):
            return column.name
    return None


def _heads_blocks(name: str, table: Table) -> bool:
    """Whether its values come in short runs of rows, within which an unrelated column of many values stays the same."""
    head = table.frame.iloc[:_MOST_ROWS, :_MOST_COLUMNS]
    codes = pd.factorize(table.frame[name].iloc[:_MOST_ROWS])[0]
    continues = codes[1:] == codes[:-1]
    if not 0.2 < continues.mean() < 0.9 or continues.sum() < 0.95 * _repeats(codes):
        return False
    for other, cells in head.select_dtypes("number").items():
        values = cells.to_numpy(float)
        if other == name or cells.nunique() < 15 or abs(association(values, codes)[0]) > 0.6:
            continue
        if np.mean((values[1:] == values[:-1])[continues]) > 0.9:
            return True
    return False


def _follows(column: Clues, table: Table) -> bool:
    """Whether the column's numbers rise or fall in step with another's."""
    numbers = table.frame.select_dtypes("number").iloc[:_MOST_ROWS, : 10 * _MOST_COLUMNS]
    if column.name not in numbers:
        return False
    values = numbers[column.name].to_numpy(float)
    others = (numbers[name].rank().to_numpy() for name in numbers if name != column.name)
    return any(abs(association(values, other)[0]) > 0.95 for other in others)


def _alike(table: Table, clues: list[Clues], outcome: Outcome, outcomes: Ints) -> tuple[Ints, list[str]]:
    """A key for each row, shared by rows that agree in their outcome and in the columns named, beyond chance."""
    nobody = np.arange(len(outcomes))
    tied = np.flatnonzero(pd.Series(outcomes).duplicated(keep=False))
    if not len(tied):
        return nobody, []
    # Whole sets of tied outcomes are kept together, however the file is sorted.
    tied = tied[np.argsort(outcomes[tied], kind="stable")[:_MOST_ROWS]]
    varied = [
        column
        for column in clues
        if column.distinct > 1 and not column.said & {*TIME_WORDS, *STATUS_WORDS, "follow_up"}
    ]
    varied = [column for column in varied if not _is_serial(column)]
    varied = sorted(varied, key=lambda column: (not column.is_known_variable, -column.distinct))[:_MOST_COLUMNS]
    sample = table.frame[[column.name for column in varied]].iloc[tied]
    codes = {name: pd.factorize(cells)[0] for name, cells in sample.items()}
    stable = _stable_columns(sample, codes, outcome.months[tied], outcomes[tied])
    key = outcomes[tied]
    for name in stable or codes:
        key = _joint(key, codes[name])
    # The chance that two patients agree on all of these, times the pairs that could.
    pairs = (np.bincount(outcomes[tied]) ** 2).sum() / 2
    by_chance = pairs * np.prod([((np.bincount(codes[name] + 1) / len(tied)) ** 2).sum() for name in stable or codes])
    if not codes or not _repeats(key) or (not stable and _repeats(key) < 30 * by_chance):
        return nobody, []
    key = outcomes
    for name in stable or codes:
        key = _joint(key, pd.factorize(table.frame[name])[0])
    return key, stable or list(codes)


def _is_serial(column: Clues) -> bool:
    """An ID or a row's number differs between any two rows, and so tells nothing."""
    return column.distinct > 0.9 * len(column.cells) and not (column.present % 1).any()


def _expected_repeats(groups: Ints, codes: Ints) -> float:
    """The mean number of rows that repeat both a group and a code, when the codes are shuffled.

    One shuffle of a small file may give none where three are usual, so the fewer the rows, the more shuffles.
    """
    random = np.random.default_rng(0)
    shuffles = int(np.clip(2 * _MOST_ROWS // len(codes), 2, 50))
    found = sum(_repeats(_joint(groups, random.permutation(codes))) for _ in range(shuffles))
    return max(found, 1) / shuffles


def _poisson_tail(seen: int, expected: float) -> float:
    """Chernoff's upper bound on the chance of a count of `seen` or more, where that is above its mean."""
    return float(np.exp(seen - expected - seen * np.log(seen / expected)))


def _stable_columns(sample: pd.DataFrame, codes: dict[str, Ints], months: np.ndarray, outcomes: Ints) -> list[str]:
    """Those that rows with one outcome share far more often than chance would have it, as a patient's visits do."""
    excess = {}
    for name, column_codes in codes.items():
        follows_time = (
            sample[name].dtype.kind in "fiu" and abs(association(sample[name].to_numpy(float), months)[0]) > 0.6
        )
        if column_codes.max() >= 7 and not follows_time and not looks_like_dates(sample[name]):
            recorded = column_codes >= 0
            seen = _repeats(_joint(outcomes[recorded], column_codes[recorded]))
            by_chance = _expected_repeats(outcomes[recorded], column_codes[recorded]) if seen else 0
            is_large = seen - by_chance >= max(5, 0.02 * len(column_codes), by_chance / 2)
            # Every column is a fresh chance of a coincidence.
            if is_large and len(codes) * _poisson_tail(seen, by_chance) < _FALSE_ALARMS:
                excess[name] = seen - by_chance
    if not excess:
        return []
    # To these are added the columns that never differ among such rows, so that two patients are seldom made one.
    leading = max(excess, key=excess.__getitem__)
    key = _joint(outcomes, codes[leading])
    return [
        name for name, column_codes in codes.items() if _repeats(_joint(key, column_codes)) >= 0.9 * excess[leading]
    ]
