"""Gene symbols that have been replaced, and those that a spreadsheet has turned into dates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hlpl_core.wording import count, listing, quoted

# The published signature's genes, others common in liver-cancer signatures, and the families renamed to escape Excel.
_PAIRS = (
    "CDC2=CDK1 TOP2=TOP2A ADH2=ADH1B CYP4A2=CYP4A11 CYP3A3=CYP3A4 GOX1=HAO1 MGCRACGAP=RACGAP1 STK6=AURKA STK15=AURKA "
    "STK12=AURKB KIAA0101=PCLAF DLG7=DLGAP5 KNTC2=NDC80 CDCA1=NUF2 SPBC25=SPC25 BRRN1=NCAPH C10ORF3=CEP55 "
    "MLF1IP=CENPU SGOL1=SGO1 SGOL2=SGO2 FAM64A=PIMREG H2AFZ=H2AZ1 H2AFX=H2AX IL8=CXCL8 CTGF=CCN2 CYR61=CCN1 "
    "G6PC=G6PC1 TACSTD1=EPCAM PBEF1=NAMPT AGXT2L1=ETNPPL FRAP1=MTOR MOSC1=MTARC1 MOSC2=MTARC2 MARC1=MTARC1 "
    "MARC2=MTARC2 SEP15=SELENOF SEPP1=SELENOP"
)
RENAMED = dict(pair.split("=") for pair in _PAIRS.split())
RENAMED |= {f"MARCH{n}": f"MARCHF{n}" for n in range(1, 12)} | {f"SEPT{n}": f"SEPTIN{n}" for n in (*range(1, 13), 14)}
# Enough to tell an axis of genes from an axis of samples.
FAMILIAR = frozenset({*RENAMED, *RENAMED.values(), "ACTB", "AFP", "ALB", "GAPDH", "GPC3", "TP53", "MKI67", "CTNNB1"})

_MONTHS = {"MAR": 3, "SEP": 9, "SEPT": 9, "DEC": 12, "OCT": 10, "NOV": 11, "FEB": 2, "APR": 4}
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})"
_DATES = [
    re.compile(pattern)
    for pattern in (
        rf"(?P<day>\d\d?)[-. /]+{_MONTH}(?:[-. /]\d{{2,4}})?",
        rf"{_MONTH}[-. /](?P<day>\d\d)",
        r"\d{4}-(?P<month>\d\d)-(?P<day>\d\d)(?: 00:00:00)?",
    )
]
_SLASHED = re.compile(r"\d\d?/\d\d?/\d{2,4}")  # which part is the day cannot be told


@dataclass(frozen=True)
class Symbols:
    names: list[str]  # empty where the gene cannot be known
    notes: list[str]


def _from_date(label: str) -> str | None:
    """None if `label` is no date; empty if it could have been either of two genes, as 1-Mar could."""
    found = next(filter(None, (pattern.fullmatch(label) for pattern in _DATES)), None)
    if found is None:
        return "" if _SLASHED.fullmatch(label) else None
    month = _MONTHS.get(found["month"]) or int(found["month"])
    day = int(found["day"])
    if month == 9:
        return RENAMED.get("SEP15" if day == 15 else f"SEPT{day}", "")
    return RENAMED.get(f"MARCH{day}", "") if month == 3 and day > 2 else ""


def current_symbols(labels: Sequence[str]) -> Symbols:
    """An old symbol is left alone where the file also has the new one, since it then means something else."""
    present = {label.upper() for label in labels}
    renamed = {label: new for label in labels if (new := RENAMED.get(label.upper())) is not None and new not in present}
    dated = {label: gene for label in labels if (gene := _from_date(label.upper())) is not None}
    notes = []
    if renamed:
        first = sorted(renamed, key=lambda old: list(RENAMED).index(old.upper()))
        examples = listing((f"{old} as {renamed[old]}" for old in first), 4)
        notes.append(f"Read {count(len(renamed), 'old symbol')} by the current name: {examples}.")
    if mended := [f"{label} as {gene}" for label, gene in dated.items() if gene]:
        notes.append(f"Restored {count(len(mended), 'symbol')} that Excel had turned into dates: {listing(mended, 4)}.")
    if lost := [label for label, gene in dated.items() if not gene]:
        notes.append(f"Left out {quoted(lost)}: Excel turned the symbol into a date, and the gene cannot be told.")
    changes = renamed | dated
    return Symbols([changes.get(label, label) for label in labels], notes)
