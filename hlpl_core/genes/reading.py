"""`read_expression`: a matrix, perhaps a sample sheet and a platform file, and the user's choices."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from hlpl_core.arrays import Floats
from hlpl_core.cohort.cells import tidy
from hlpl_core.cohort.files.opening import Source
from hlpl_core.errors import InputError
from hlpl_core.genes.expression import Expression
from hlpl_core.genes.geo import Platform, is_symbol, read_platform
from hlpl_core.genes.matrix import Matrix, genes_are_rows, read_matrix, without_copy_number
from hlpl_core.genes.scale import SCALES, UNCHANGED, median_spread, tell_scale, to_log2
from hlpl_core.genes.settings import ExpressionSettings
from hlpl_core.genes.sheet import line_up, read_sheet
from hlpl_core.genes.symbols import FAMILIAR, current_symbols
from hlpl_core.wording import count, number, quoted

_WHOLE_GENOME = 500  # with fewer rows, a sample's total and distribution say little about its handling
_UNEVEN = 1.0


def read_expression(
    matrix: Source | Matrix,
    samples: Source | None = None,
    platform: Source | Platform | None = None,
    *,
    settings: ExpressionSettings | None = None,
    **options: Any,
) -> Expression:
    """Read expression data, as (samples, genes) on a log2 scale. Each source is a path or a DataFrame.

    Args:
        matrix: Genes by samples, or samples by genes; or a GEO series matrix.
        samples: A row for each sample, with its group and any patient, stage and follow-up.
        platform: The gene symbol of each probe, where the matrix names probes.
        settings: Saved choices.
        **options: Fields of `ExpressionSettings`, which override `settings`.
    """
    settings = (settings or ExpressionSettings()).changed(**{k: v for k, v in options.items() if v is not None})
    raw = read_matrix(matrix)
    sheet = None if samples is None else read_sheet(samples)
    probes = None if platform is None else read_platform(platform)
    in_rows = settings.genes_in == "rows"
    if settings.genes_in is None:
        cells = () if sheet is None else sheet.frame.select_dtypes(exclude="float").to_numpy().ravel()
        known = FAMILIAR.union(map(str.upper, probes.symbols if probes else ()))
        in_rows = genes_are_rows(raw, known, {tidy(cell).upper() for cell in cells})
    columns = list(map(without_copy_number, raw.columns))
    names, labels, values = (columns, raw.rows, raw.values.T) if in_rows else (raw.rows, columns, raw.values)
    if twice := [name for name, times in Counter(names).items() if times > 1 or not name]:
        raise InputError(f"In {raw.name}, sample names are blank or repeated ({quoted(twice)}). Give each its own.")
    annotations = raw.annotations.reindex(names) if in_rows else raw.beside
    notes = [
        *raw.notes,
        f"Genes are in {'rows' if in_rows else 'columns'}, samples in {'columns' if in_rows else 'rows'}.",
    ]

    scale = settings.scale or tell_scale(values)
    values, transform = to_log2(values, scale)
    done = "used as they are" if transform == UNCHANGED else f"turned into {transform}"
    notes.append(f"The values {'were declared' if settings.scale else 'look like'} {SCALES[scale]}, and were {done}.")
    if empty := [name for name, own_values in zip(names, values, strict=True) if np.isnan(own_values).all()]:
        raise InputError(f"{raw.name} has no values for {quoted(empty)}. Remove that from the file.")
    if probes:
        labels = _probes_to_genes(labels, probes, raw.name, notes)
    symbols = current_symbols(labels)
    genes, values = _averaged(symbols.names, values, raw.name, notes)
    notes += symbols.notes

    warnings = []
    if settings.quantile:
        if len(genes) < _WHOLE_GENOME:
            raise InputError(f"Quantile normalisation needs {_WHOLE_GENOME} genes, not {len(genes)}. Turn it off.")
        notes.append("The samples were quantile normalised.")
    elif len(genes) >= _WHOLE_GENOME and scale != "counts" and (spread := median_spread(values)) > _UNEVEN:
        warnings.append(
            f"The samples' medians differ by {number(spread, 2)} on the log2 scale, so they may not have been "
            "normalised. Consider quantile normalisation."
        )
    if scale == "counts" and len(genes) < _WHOLE_GENOME:
        warnings.append(
            f"Counts per million were worked out from only {count(len(genes), 'gene')}. Give the whole matrix if "
            "there is one."
        )
    lined = line_up(names, annotations, sheet, raw.name)
    for unmatched, where in ((lined.only_in_matrix, "no row in the sheet"), (lined.only_in_sheet, "no expression")):
        if unmatched:
            warnings.append(f"{count(len(unmatched), 'sample')} with {where}: {quoted(unmatched)}.")
    return Expression(
        raw.name, names, genes, values, scale, transform, raw.platform, lined, settings, tuple(notes), tuple(warnings)
    )


def _probes_to_genes(labels: list[str], platform: Platform, name: str, notes: list[str]) -> list[str]:
    listed = sum(label in platform.symbols for label in labels)
    if listed >= len(labels) / 2:
        notes.append(f"{platform.name} lists {listed:,} of the {count(len(labels), 'probe')}.")
        return [platform.symbols.get(label, "") for label in labels]
    if FAMILIAR.isdisjoint(map(str.upper, labels)):
        raise InputError(
            f"{platform.name} lists only {listed:,} of the {count(len(labels), 'probe')} in {name} "
            f"({quoted(labels, 2)}). Give the file of the platform that measured them."
        )
    notes.append(f"{platform.name} was not needed: the matrix already names its genes.")
    return labels


def _averaged(labels: list[str], values: Floats, name: str, notes: list[str]) -> tuple[list[str], Floats]:
    named = np.array([is_symbol(label) for label in labels])
    if not named.any():
        raise InputError(f"{name} names no gene. Put the gene symbols in its first column.")
    if not named.all():
        notes.append(f"Left out {count((~named).sum(), 'row')} with no gene symbol.")
    frame = pd.DataFrame(values.T, labels)[named]
    spelling = dict(zip(frame.index.str.upper(), frame.index, strict=True))
    if len(spelling) < len(frame):
        notes.append(f"Averaged {count(len(frame), 'row')} to {count(len(spelling), 'gene')}, on the log2 scale.")
        frame = frame.groupby(frame.index.str.upper(), sort=False).mean()
    return list(spelling.values()), frame.to_numpy().T
