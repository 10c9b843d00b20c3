"""Which of a score input's levels a word in a file means."""

import re

from hlpl_core.clinical.scores import INPUTS

_NO = "no|0|none|absent|negative"
_YES = "yes|1|present|positive"
# Bare codes count only where they can mean one thing: 1 is no ascites in some files and mild ascites in others.
_PATTERNS = {
    "sex": (r"female|m \(female\)", r"male|h \(male\)"),
    "ecog": tuple(rf"(ecog |ps )?{grade}\b.*" for grade in range(5)),
    "ascites": ("no|none|absent|0", "mild|slight|controlled|slight or controlled", "moderate.*|severe|refractory"),
    "encephalopathy": ("no|none|absent|0", r"grade (1|2|i|ii)([-/ ].*)?", r"grade (3|4|iii|iv)([-/ ].*)?"),
    "child_pugh_class": tuple(rf"((child|pugh|ctp|cp|class|grade)[ -]*)*{letter}[ -]?\(?\d*\)?" for letter in "abc"),
    "albi_grade": tuple(rf"(grade )?{grade}" for grade in "123"),
    "grade": tuple(rf"(g|grade |level )?({grade}|{roman})" for grade, roman in enumerate(("i", "ii", "iii", "iv"), 1)),
    "tace_response": ("cr|complete", "pr|partial", "sd|stable", "pd|progressive|progression"),
    "vascular_invasion": (_NO, f"{_YES}|micro.*|macro.*"),
}


def position(input_key: str, level_key: str, graded: bool = False) -> int | None:
    """`graded` says that the header names a grade, so that bare numbers are the standard grades."""
    entry = INPUTS[input_key]
    shown = [level.casefold() for level in entry.levels]
    if graded and input_key == "encephalopathy" and level_key in "1234":
        level_key = f"grade {level_key}"
    if level_key in shown:
        return shown.index(level_key)
    patterns = _PATTERNS.get(input_key) or ((_NO, _YES) if len(shown) == 2 else tuple(map(re.escape, shown)))
    return next((place for place, pattern in enumerate(patterns) if re.fullmatch(pattern, level_key)), None)
