"""An equation's terms, from the table in which the app takes them."""

from typing import Any

import pandas as pd

from hlpl_core.clinical.dictionary import CONCEPTS
from hlpl_core.cohort.cells import to_number
from hlpl_core.errors import InputError
from hlpl_core.model.transforms import THRESHOLDS

KEYS = {concept.label: key for key, concept in CONCEPTS.items()}
LEVEL = "Level"
TRANSFORMS = {
    "Linear": "linear",
    "log10": "log10",
    "ln": "ln",
    "Square root": "sqrt",
    "Above": ">",
    "At least": ">=",
    "Below": "<",
    "At most": "<=",
}


def empty_table() -> pd.DataFrame:
    words = {name: pd.Series([None], dtype="string") for name in ("variable", "own", "unit", "transform", "at")}
    return pd.DataFrame(words | {"coefficient": pd.Series([None], dtype=float)})


def terms_of(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A term for each row that is not blank. The rows of one variable's levels make one term."""
    terms: list[dict[str, Any]] = []
    levels: dict[str, dict[str, float]] = {}
    for number, row in enumerate(table.to_dict("records"), 1):
        said = {name: "" if pd.isna(cell) else str(cell).strip() for name, cell in row.items()}
        if not any(said.values()):
            continue
        if bool(said["variable"]) == bool(said["own"]):
            raise InputError(f"Row {number} needs one variable: from the list, or your own.")
        if not said["coefficient"]:
            raise InputError(f"Row {number} needs a coefficient. A reference level has 0.")
        variable = said["own"] or KEYS[said["variable"]]
        coefficient = float(said["coefficient"])
        if said["transform"] == LEVEL:
            if variable not in levels:
                terms.append({"variable": variable, "levels": levels.setdefault(variable, {})})
            if not said["at"] or said["at"] in levels[variable]:
                raise InputError(f"Row {number} needs the name of a level that no other row has.")
            levels[variable][said["at"]] = coefficient
            continue
        transform = TRANSFORMS[said["transform"] or "Linear"]
        term = {"variable": variable, "unit": said["unit"], "transform": transform, "coefficient": coefficient}
        if transform in THRESHOLDS:
            term["cut"] = numbers_in(said["at"], f"Row {number}'s threshold", exactly=1)[0]
        elif said["at"]:
            raise InputError(f"Row {number} has a threshold or level, which its transform does not use. Change either.")
        terms.append(term)
    return terms


def numbers_in(text: str, name: str, exactly: int | None = None) -> list[float]:
    """From a list such as "12, 24, 36"."""
    numbers = [to_number(part, ".") for part in text.replace(",", " ").split()]
    if pd.isna(numbers).any() or exactly not in (None, len(numbers)):
        wanted = "one number" if exactly == 1 else "numbers, separated by commas"
        raise InputError(f"{name} takes {wanted}, with a point for decimals.")
    return numbers
