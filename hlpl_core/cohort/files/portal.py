"""The Genomic Data Commons portal's clinical.tsv, which has a row for each treatment of each diagnosis."""

from dataclasses import replace

from hlpl_core.cohort.cells import read_levels
from hlpl_core.cohort.table import Table
from hlpl_core.wording import count, quoted


def row_per_patient(table: Table) -> Table:
    """Any other table is returned as it is. A column that differs among a patient's rows is left out."""
    frame = table.frame
    fields = {name.rpartition(".")[2]: name for name in frame}
    patient = next((name for name in ("cases.submitter_id", "case_submitter_id") if name in frame), None)
    if patient is None or "vital_status" not in fields or frame[patient].is_unique:
        return table
    if primary := fields.get("diagnosis_is_primary_disease"):
        # The other diagnoses are recurrences and earlier cancers, with stages and times of their own.
        is_primary = frame[primary].notna() & read_levels(frame[primary]).among(["true"])
        frame = frame[is_primary | ~is_primary.groupby(frame[patient]).transform("any")]
    by_patient = frame.groupby(patient, sort=False)
    differing = [name for name, most in by_patient.nunique().max().items() if most > 1]
    if fields["vital_status"] in differing:
        return table
    reduced = by_patient.first().reset_index()[[name for name in frame if name not in differing]]
    note = (
        f"This is the layout of the GDC portal: its {len(table.frame):,} rows are reduced to "
        f"{count(len(reduced), 'patient')}, each with their primary diagnosis."
    )
    if differing:
        note += f" Left out, as they differ among a patient's rows: {quoted(differing, 12)}."
    return replace(table, frame=reduced.set_axis(frame.index[~frame[patient].duplicated()]), notes=(*table.notes, note))
