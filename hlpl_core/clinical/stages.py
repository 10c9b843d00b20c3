"""The natural order of stages, grades and severities."""

import re
from collections.abc import Sequence

_ROMAN = {"i": 1, "ii": 2, "iii": 3, "iv": 4, "v": 5, "vi": 6}
_PREFIX = r"(?:stage|grade|level|class|ecog|ps|[ycp]{0,2}[tnm]|[grf])?\s*"
_NUMBERED = re.compile(_PREFIX + r"(\d+(?:\.\d+)?|iv|vi|v|i{1,3})\s?([a-d]\d?)?(\+.*|\s*[-–~,:/=].*|\s.*)?")
_LETTERED = re.compile(r"(?:stage|grade|class|bclc|child(?:.pugh)?)?\s*([0a-d])(\d*)")
_BAND = re.compile(r"([<>≤≥]=?)\s*(\d+(?:\.\d+)?).*")
_SUBSTAGE = re.compile(r"(?<=[\dIV])\s?[a-dA-D]\d?$|(?<=\b[A-D])\d+$|(?<=\bi|\bv)[a-d]$|(?<=ii|iv)[a-d]$")
_NOT_ASSESSED = re.compile(r"(?:stage |grade |[ycp]{0,2}[tnm]|[gr])x")
_LADDERS = [
    [set(rung.split("|")) for rung in ladder.split(" < ")]
    for ladder in (
        "no|none|absent|negative|neg|-|normal < minimal|slight < mild < moderate < moderate/severe < severe|marked"
        " < refractory < yes|present|positive|pos|+",
        "no|none|absent < micro|microscopic|microvascular < macro|macroscopic|macrovascular",
        "very low < low < normal < medium|intermediate|moderate < high|elevated < very high",
        "well|well differentiated < moderate|moderately|moderately differentiated"
        " < poor|poorly|poorly differentiated < undifferentiated",
        "small < medium < large",
        "-|neg|negative < ±|+/-|+- < + < ++ < +++ < ++++",
        "single|solitary < multiple",
        "very early < early < intermediate < advanced < terminal",
        "active < restricted < ambulatory < selfcare < disabled",
    )
]


def not_assessed(key: str) -> bool:
    """NX, MX, TX, GX and RX record that the stage is unknown."""
    return _NOT_ASSESSED.fullmatch(key) is not None


def natural_order(keys: Sequence[str], is_stage: bool = False) -> list[int] | None:
    """Positions of lower-case `keys` from least to most, or None where they have no evident order.

    Bare letters are ordered only in a column known to be a stage.
    """
    for ladder in _LADDERS:
        rungs = [next((height for height, rung in enumerate(ladder) if key in rung), -1) for key in keys]
        if -1 not in rungs:
            return sorted(range(len(keys)), key=rungs.__getitem__)
    if is_stage:  # the word for a stage, in whatever language, is on every level
        keys = _without_shared_words(keys)
    for rank in (_numbered, _lettered) if is_stage else (_numbered,):
        ranks = [found for key in keys if (found := rank(key))]
        if len(ranks) == len(keys) == len(set(ranks)):
            return sorted(range(len(keys)), key=ranks.__getitem__)
    return None


def _without_shared_words(keys: Sequence[str]) -> Sequence[str]:
    """'stadium ii' and 'stadium iv', or 'ii期' and 'iv期', as 'ii' and 'iv'."""
    for pattern in (r"[^\W\d_]{3,}[ _-]+", r"[^\x00-\x7f]+"):
        shared = set.intersection(*(set(re.findall(pattern, key)) for key in keys)) if len(keys) > 1 else set()
        for word in shared:
            keys = [key.replace(word, "").strip() for key in keys]
    return keys


def _numbered(key: str) -> tuple[float, str] | None:
    if key in ("none", "no"):
        return -1, ""
    if band := _BAND.fullmatch(key):
        return float(band[2]) + (-1e-6 if band[1][0] in "<≤" else 1e-6), ""
    if match := _NUMBERED.fullmatch(key):
        return _ROMAN.get(match[1]) or float(match[1]), (match[2] or "") + (match[3] or "")[:1]
    return None


def _lettered(key: str) -> tuple[float, str] | None:
    match = _LETTERED.fullmatch(key)
    return ("0abcd".index(match[1]), match[2].zfill(2)) if match else None


def main_stage(label: str) -> str:
    """'T2a' as 'T2', 'Stage IIIB' as 'Stage III' and 'A5' as 'A'; any other label unchanged."""
    return _SUBSTAGE.sub("", label)
