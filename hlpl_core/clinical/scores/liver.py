"""Liver function and fibrosis."""

from dataclasses import replace
from functools import partial

import numpy as np

from hlpl_core.arrays import Floats, looked_up
from hlpl_core.clinical.scores.base import Finding, Score, by_formula
from hlpl_core.clinical.scores.inputs import INPUTS
from hlpl_core.clinical.scores.patients import ScoreInputs
from hlpl_core.clinical.scores.quantities import Quantity, ln, log10, sqrt, squared, tidy
from hlpl_core.clinical.scores.tables import Bands, Item, Working, tally
from hlpl_core.wording import percent

CLASSES = INPUTS["child_pugh_class"].levels
CLASS_POINTS = np.array([(5.0, 6.0), (7.0, 9.0), (10.0, 15.0)])
_CLASS_BANDS = Bands(*(f"≤ {most}" for _, most in CLASS_POINTS[:-1]))
_ALBI_CUTS = ("≤ -2.60", "≤ -1.39")
_ALBI_BANDS = Bands(*_ALBI_CUTS)
MALBI_BANDS = Bands(_ALBI_CUTS[0], "≤ -2.27", _ALBI_CUTS[1])
MALBI_GRADES = ("1", "2a", "2b", "3")
_MELD_RANGE = (6, 40)


def child_pugh_from_findings(p: ScoreInputs) -> tuple[Quantity, Working]:
    """The points that the five findings give, or their bounds, whatever class was entered."""
    return tally(
        Item(p["bilirubin"], (1, 2, 3), Bands("< 34.2", "≤ 51.3")),
        Item(p["albumin"], (3, 2, 1), Bands("< 28", "≤ 35")),
        Item(p["inr"], (1, 2, 3), Bands("< 1.7", "≤ 2.3")),
        Item(p["ascites"], (1, 2, 3)),
        Item(p["encephalopathy"], (1, 2, 3)),
    )


def _child_pugh(p: ScoreInputs) -> Finding:
    points, working = child_pugh_from_findings(p)
    score = p["child_pugh_score"]
    grade = p["child_pugh_class"]
    of_class = replace(
        points, low=looked_up(grade.low, CLASS_POINTS[:, 0]), high=looked_up(grade.high, CLASS_POINTS[:, 1])
    )
    given = ~points.known & (score.known | grade.known)
    if given.all():
        working = tuple(f"{fact}, as entered" for fact in score.facts or grade.facts)
    return Finding(score.where(score.known, of_class).where(given, points), working)


def child_pugh_points(p: ScoreInputs) -> Quantity:
    points = _child_pugh(p).value
    assert points
    return points.named("Child-Pugh score")


def child_pugh_class(p: ScoreInputs) -> Quantity:
    return _CLASS_BANDS.place(child_pugh_points(p)).named("Child-Pugh class", levels=CLASSES)


def albi(p: ScoreInputs) -> Quantity:
    return 0.66 * log10(p["bilirubin"]) - 0.085 * p["albumin"]


def albi_grade(p: ScoreInputs) -> Quantity:
    """From 0 for grade 1."""
    worked = _ALBI_BANDS.place(albi(p))
    given = p["albi_grade"]
    return worked.where(worked.known | ~given.known, given).named("ALBI grade", levels=INPUTS["albi_grade"].levels)


def _palbi(p: ScoreInputs) -> Finding:
    bilirubin = log10(p["bilirubin"])
    platelets = log10(p["platelets"])
    return by_formula(
        2.02 * bilirubin
        - 0.37 * squared(bilirubin)
        - 0.04 * p["albumin"]
        - 3.48 * platelets
        + 1.01 * squared(platelets)
    )


def _apri(p: ScoreInputs) -> Finding:
    index = 100 * (p["ast"] / p["ast_upper_limit"]) / p["platelets"]
    cirrhosis = 2
    return replace(by_formula(index), notes={f"Above {cirrhosis} it suggests cirrhosis.": (index > cirrhosis).yes})


def _meld_tests(p: ScoreInputs, most: float) -> tuple[Quantity, Quantity, Quantity]:
    """The logarithms of creatinine, bilirubin and INR, after their limits."""
    measured = p.in_unit("creatinine", "mg/dL").limited(1, most)
    dialysis = p.has("dialysis")
    # At the upper limit it makes no difference whether the patient is on dialysis.
    value = np.select([dialysis.yes, dialysis.no | (measured.value == most)], [most, measured.value], np.nan)
    facts = (f"On dialysis, so creatinine counts as {most} mg/dL",) if dialysis.yes.all() else measured.facts
    needs = measured.needs + dialysis.needs if np.isnan(value).any() else ()
    creatinine = Quantity(value, value, needs, facts)
    return ln(creatinine), ln(p.in_unit("bilirubin", "mg/dL").limited(1)), ln(p["inr"].limited(1))


def _sodium_deficit(p: ScoreInputs) -> Quantity:
    return 137 - p["sodium"].limited(125, 137)


def _meld_points(exact: Quantity) -> Quantity:
    # Halves round up, which NumPy's own rounding does not do.
    return exact.through(lambda value: np.clip(np.floor(tidy(value) + 0.5), *_MELD_RANGE), "")


def _as_meld(exact: Quantity) -> Finding:
    rounding = "Rounded, and kept between {} and {}".format(*_MELD_RANGE)
    return Finding(_meld_points(exact), (*by_formula(exact).working, rounding))


def _exact_meld(p: ScoreInputs) -> Quantity:
    creatinine, bilirubin, inr = _meld_tests(p, 4)
    return 9.57 * creatinine + 3.78 * bilirubin + 11.2 * inr + 6.43


def _meld_na(p: ScoreInputs) -> Finding:
    meld = _meld_points(_exact_meld(p)).named("MELD")
    deficit = _sodium_deficit(p)
    low = meld <= 11
    finding = _as_meld(meld.where(low.yes, meld + 1.32 * deficit - 0.033 * meld * deficit))
    if low.yes.all():
        return replace(finding, working=tuple(f"{fact}, so sodium is not counted" for fact in low.facts))
    return finding


def meld_3_survival(points: Floats) -> Floats:
    """At 90 days."""
    return 0.946 ** np.exp(0.17698 * points - 3.56)


def _meld_3(p: ScoreInputs) -> Finding:
    (creatinine, bilirubin, inr) = _meld_tests(p, 3)
    sodium = _sodium_deficit(p)
    female = (1 - p["sex"]).plain()
    albumin = 3.5 - p.in_unit("albumin", "g/dL").limited(1.5, 3.5)
    exact = (
        1.33 * female + 4.56 * bilirubin + 0.82 * sodium - 0.24 * sodium * bilirubin
        + 9.09 * inr + 11.14 * creatinine + 1.85 * albumin - 1.83 * albumin * creatinine + 6
    )  # fmt: skip
    survival = meld_3_survival(_meld_points(exact).value)
    child = p["age"] < 18
    notes = {f"The published equation gives {percent(chance)} alive at 90 days.": ~child.yes for chance in survival[:1]}
    return replace(_as_meld(exact), extra={"survival_90d": survival}, notes=notes, outside=child)


_score = partial(Score, section="Liver function")
_graded = partial(_score, applies_to="Liver cancer at any stage", group_wording="grade {}", decimals=2)
_fibrosis = partial(_score, group_names=("low", "indeterminate", "high"), decimals=2)
_FAILURE = "End-stage liver disease"
_MELD = "Higher scores go with more deaths in the short term. This is the laboratory score, without cancer exceptions."

# fmt: off
SCORES = (
    _score("child_pugh", "Child-Pugh", applies_to="Cirrhosis", citation="Pugh, Br J Surg 1973", rule=_child_pugh,
           about="Grades cirrhosis from A (best liver function) to C (worst).",
           group_names=CLASSES, bands=_CLASS_BANDS, group_wording="class {}"),
    _graded("albi", "ALBI", citation="Johnson, J Clin Oncol 2015", rule=lambda p: by_formula(albi(p)),
            about="Grades liver function from two blood tests, from 1 (best) to 3 (worst).",
            group_names=INPUTS["albi_grade"].levels, bands=_ALBI_BANDS),
    _graded("malbi", "Modified ALBI", citation="Hiraoka, Liver Cancer 2017", rule=lambda p: by_formula(albi(p)),
            about="ALBI with its wide middle grade split in two; 2a is the better half.",
            group_names=MALBI_GRADES, bands=MALBI_BANDS),
    _graded("palbi", "PALBI", citation="Liu, J Gastroenterol Hepatol 2017", rule=_palbi,
            about="Grades liver function from 1 (best) to 3 (worst). Over most of their range, more platelets give "
            "a worse score.", group_names=("1", "2", "3"), bands=Bands("≤ -2.53", "≤ -2.09")),
    _score("meld", "MELD", applies_to=_FAILURE, citation="Kamath, Hepatology 2001; Wiesner, Gastroenterology 2003",
           rule=lambda p: _as_meld(_exact_meld(p)), about=_MELD),
    _score("meld_na", "MELD-Na", applies_to=_FAILURE, citation="Kim, N Engl J Med 2008; OPTN policy, 2016",
           rule=_meld_na, about=_MELD),
    _score("meld_3", "MELD 3.0", applies_to="Adults with end-stage liver disease",
           citation="Kim, Gastroenterology 2021", rule=_meld_3, about=_MELD),
    _fibrosis("apri", "APRI", applies_to="Hepatitis C", citation="Wai, Hepatology 2003", rule=_apri,
              about="How likely significant fibrosis is. It was not built for cancer prognosis.",
              bands=Bands("≤ 0.5", "≤ 1.5")),
    _fibrosis("fib4", "FIB-4", applies_to="Viral hepatitis", citation="Sterling, Hepatology 2006",
              rule=lambda p: by_formula(p["age"] * p["ast"] / (p["platelets"] * sqrt(p["alt"]))),
              about="How likely advanced fibrosis is, by the cut-offs for viral hepatitis; fatty liver disease has "
              "lower ones. It was not built for cancer prognosis.", bands=Bands("< 1.45", "≤ 3.25")),
)
# fmt: on
