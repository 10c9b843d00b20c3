"""A signature's scores in one cohort, and the paper's analyses of them."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats

from hlpl_core.arrays import Bools, Floats, Ints
from hlpl_core.errors import InputError
from hlpl_core.genes.diagnosis import LEAST_IN_GROUP, Diagnosis, diagnose
from hlpl_core.genes.expression import Expression
from hlpl_core.genes.groups import ROLES
from hlpl_core.genes.overlap import find_samples
from hlpl_core.genes.prognosis import Prognosis, prognose
from hlpl_core.genes.signature import PUBLISHED, Signature
from hlpl_core.genes.traits import Staging, read_response
from hlpl_core.wording import count, listing, quoted

MAIN = "Tumour against non-tumour"
CIRRHOSIS = "Tumour against cirrhosis"
_STEADY_COHORT = 20
_FAR_OFF = 4


@dataclass(frozen=True, eq=False)
class ByStage:
    scores: dict[str, Floats]  # non-tumour tissue first, if there is any
    p: float  # Kruskal-Wallis, over all the groups
    tumours_p: float  # over the stages alone


@dataclass(frozen=True, eq=False)
class Pairs:
    tumour: Floats
    non_tumour: Floats
    p: float  # Wilcoxon's signed-rank test


@dataclass(frozen=True, eq=False)
class Response:
    responders: Floats
    others: Floats
    expected: str  # responders score "higher" or "lower"
    p: float  # Wilcoxon's rank-sum test, two-sided
    diagnosis: Diagnosis


@dataclass(frozen=True, eq=False, repr=False)
class Application:
    """A signature's scores in one cohort. They are all held-out scores, or all from the signature's formula."""

    signature: Signature
    data: Expression
    scores: Floats  # NaN where a sample has none
    called: Bools  # as tumour
    seen: Bools  # the discovery used the sample, or another from its patient
    compared: bool = False  # `seen` comes from the discovery's own samples; otherwise it holds suspects
    same_platform: bool = False
    folds: Ints | None = None  # where each score comes from a signature found without that fold
    seed: int = 0

    def __repr__(self) -> str:
        return f"<Application of '{self.signature.name}' to {self.data.name}>"

    @property
    def simulated(self) -> bool:
        return self.data.simulated or self.signature.simulated

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"sample": self.data.samples, "score": self.scores})

    @property
    def in_sample(self) -> bool:
        """Whether the formula was applied to nothing but samples that helped to make it."""
        return self.folds is None and bool(self.seen.all())

    @property
    def left_out(self) -> Bools:
        """The samples that no analysis uses, because they would flatter the signature among unseen ones."""
        if self.folds is not None or self.in_sample:
            return np.zeros(len(self.data), bool)
        return self.seen

    @property
    def analysed_scores(self) -> Floats:
        """`scores`, with NaN for the samples left out."""
        return np.where(self.left_out, np.nan, self.scores)

    @property
    def own_source(self) -> bool:
        """Whether these scores may have helped to make the signature."""
        source = self.signature.cohort
        same_series = re.fullmatch(r"GSE\d+", source) and re.search(rf"{source}(?!\d)", self.data.name.upper())
        return self.in_sample or (self.folds is None and bool(same_series))

    @property
    def _overlap_warning(self) -> str:
        """What is known of samples shared with the discovery, and what was done about them."""
        signature = self.signature
        source = signature.cohort
        shared = count(self.seen.sum(), "sample")
        if self.folds is not None:
            used = f"The signature was discovered in {shared} of this cohort, so their held-out scores are shown."
            others = (~self.seen).sum()
            return f"{used} Left out for having none: {count(others, 'sample')}." if others else used
        if self.in_sample:
            return "The signature was discovered in these very samples, so every figure here flatters it."
        if self.seen.any() and self.compared:
            return f"Left out of every analysis: {shared} from patients of {source}, where the signature was found."
        if self.seen.any():
            return (
                f"This cohort shares samples with {source}, where the signature was discovered. A signature does not "
                f"say exactly which, so every analysis leaves out the {shared} that may be among them."
            )
        if self.own_source:
            return f"The signature was discovered in {source}, so this is no independent test of it."
        if signature.fingerprint and not signature.sample_filter and not self.compared:
            return (
                f"This signature's file is too old to recognise samples of {source}, where it was discovered. If any "
                "are here, every figure flatters it."
            )
        return ""

    @cached_property
    def warnings(self) -> list[str]:
        data = self.data
        signature = self.signature
        found = [self._overlap_warning] if self._overlap_warning else []
        if self.folds is not None:
            return found
        if signature.simulated and not data.simulated:
            found.append("This signature, or its reference, comes from simulated data. It says nothing of real tissue.")
        if unscored := [sample for sample, score in zip(data.samples, self.scores, strict=True) if np.isnan(score)]:
            gaps = signature.contributions(data, self.same_platform).isna().any()
            found.append(
                f"No score for {quoted(unscored)}: a value of {listing(gaps.index[gaps], last='or')} is missing."
            )
        if self.same_platform:
            if (far := np.median(np.abs(signature.z_scores(data, True)), axis=1) > _FAR_OFF).any():
                found.append(
                    f"Most genes of {count(far.sum(), 'sample')} lie over {_FAR_OFF} standard deviations from the "
                    "reference. Check that the platform and processing really are the same."
                )
        elif len(data) < _STEADY_COHORT:
            found.append(f"Z-scores among only {len(data)} samples are unsteady, and so are the scores.")
        return found

    def members(self, role: str) -> Bools:
        return self.data.groups[role] & ~np.isnan(self.analysed_scores)

    @property
    def by_group(self) -> dict[str, Floats]:
        return {name: self.scores[members] for role, name in ROLES.items() if (members := self.members(role)).any()}

    @cached_property
    def diagnoses(self) -> dict[str, Diagnosis]:
        """Each comparison that the cohort has the samples for."""
        tumour = self.members("tumour")
        non_tumour = self.members("non_tumour")
        sides = {MAIN: (tumour, non_tumour), CIRRHOSIS: (tumour, self.members("cirrhosis"))}
        for staging in self.data.stagings:
            name = f"{staging.label} {listing(staging.early_names, last='or')} against non-tumour"
            sides[name] = tumour & staging.early, non_tumour
        found = {}
        for name, (cases, controls) in sides.items():
            if min(cases.sum(), controls.sum()) >= LEAST_IN_GROUP:
                rows = cases | controls
                folds = None if self.folds is None else self.folds[rows]
                patients = self.data.patients[rows]
                found[name] = diagnose(self.scores[rows], cases[rows], patients, self.called[rows], folds, self.seed)
        return found

    def by_stage(self, staging: Staging) -> ByStage:
        one_each = self.data.one_each
        tumour = self.members("tumour")
        stages = {name: self.scores[one_each(tumour & (staging.codes == k))] for k, name in enumerate(staging.names)}
        groups = {ROLES["non_tumour"]: self.scores[one_each(self.members("non_tumour"))]} | stages
        return ByStage(
            {name: group_scores for name, group_scores in groups.items() if len(group_scores)},
            _kruskal(groups),
            _kruskal(stages),
        )

    @cached_property
    def pairs(self) -> Pairs | None:
        """Of patients with both kinds of sample."""
        first, second = (self.data.one_each(self.members(role)) for role in ("tumour", "non_tumour"))
        _, left, right = np.intersect1d(self.data.patients[first], self.data.patients[second], return_indices=True)
        tumour = self.scores[first[left]]
        non_tumour = self.scores[second[right]]
        if (tumour != non_tumour).sum() < LEAST_IN_GROUP:
            return None
        return Pairs(tumour, non_tumour, float(stats.wilcoxon(tumour, non_tumour).pvalue))

    def refuse_own_survival(self) -> None:
        if self.in_sample:
            raise InputError(
                "The signature's genes were screened on these patients' survival, so a test of it here would mislead. "
                "Use the discovery's held-out scores, or another cohort."
            )

    def prognosis(self, endpoint: str | None = None, cut: str = "median") -> Prognosis:
        """`endpoint` is one of `data.endpoints`; the first by default."""
        endpoints = self.data.endpoints
        if (endpoint := endpoint or next(iter(endpoints), "")) not in endpoints:
            raise InputError(
                f"The sample sheet has {quoted(endpoints) or 'no follow-up'}. Choose from those, or name the time "
                "and status columns.",
                "Use --time and --event.",
            )
        self.refuse_own_survival()
        survival = self.data.survival(endpoint)
        scores = self.analysed_scores[survival.rows]
        return prognose(scores[~np.isnan(scores)], survival.outcome[~np.isnan(scores)], cut, self.seed)

    def response(self) -> Response:
        data = self.data
        if not data.response_column:
            raise InputError("The sample sheet has no column of treatment response. Name one.", "Use --response.")
        responded, failed = read_response(data.sheet.table, data.response_column, data.settings)
        rows = data.one_each(self.members("tumour") & (responded | failed))
        scores = self.scores[rows]
        case = responded[rows]
        expected = str(data.settings.responders_score)
        if min(case.sum(), (~case).sum()) < LEAST_IN_GROUP:
            raise InputError(
                f"Of the scored tumours, {case.sum()} responded and {(~case).sum()} did not; each side needs "
                f"{LEAST_IN_GROUP}. Check which values mean a response."
            )
        diagnosis = diagnose(scores if expected == "higher" else -scores, case, rows, seed=self.seed)
        p = float(stats.mannwhitneyu(scores[case], scores[~case]).pvalue)
        return Response(scores[case], scores[~case], expected, p, diagnosis)

    def explain(self, sample: str) -> pd.DataFrame:
        """Each gene's part in the signature's score for one sample, the largest first."""
        if sample not in self.data.samples:
            raise InputError(f"There is no sample '{sample}'. Choose from {quoted(self.data.samples)}.")
        z = self.signature.z_scores(self.data, self.same_platform)[self.data.samples.index(sample)]
        table = pd.DataFrame({"gene": self.signature.genes, "z_score": z, "weight": self.signature.weights.values()})
        if np.isnan(z).any():
            raise InputError(
                f"'{sample}' has no value for {listing(table['gene'][np.isnan(z)])}. Choose another sample."
            )
        table["contribution"] = z * table["weight"]
        return table.sort_values("contribution", key=abs, ascending=False, ignore_index=True)


def _kruskal(groups: dict[str, Floats]) -> float:
    filled = [group_scores for group_scores in groups.values() if len(group_scores)]
    return float(stats.kruskal(*filled).pvalue) if len(filled) > 1 and np.ptp(np.concatenate(filled)) else np.nan


def apply(
    data: Expression,
    signature: Signature = PUBLISHED,
    *,
    same_platform: bool = False,
    held_out: Application | None = None,
) -> Application:
    """Score a cohort, keeping the samples that the signature was discovered in apart from the others.

    Z-scores are taken within `data`; with `same_platform`, against the signature's saved reference. Given the
    discovery's `held_out` scores, shared samples are found one by one, and a cohort made of them gets those scores.
    """
    if not isinstance(data, Expression) or not isinstance(signature, Signature):
        raise InputError("Give a cohort from read_expression(), then a signature from load_signature() or discover().")
    if held_out is None:
        seen = signature.suspects(data)
    else:
        if not isinstance(held_out, Application) or held_out.folds is None:
            raise InputError("These are not held-out scores. Give the `held_out` of the signature's discovery.")
        if held_out.signature.weights != signature.weights:
            raise InputError("These held-out scores are of another signature. Give those of its own discovery.")
        rows = find_samples(data, held_out.data)
        seen = (rows >= 0) & held_out.seen[rows]
        folds = np.where(seen, held_out.folds[rows], -1)
        if _suits_held_out_scores(data, folds, new=(rows < 0).sum()):
            scores = np.where(seen, held_out.scores[rows], np.nan)
            called = seen & held_out.called[rows]
            return Application(signature, data, scores, called, seen, compared=True, folds=folds, seed=held_out.seed)
        # The discovery cohort may also hold samples that the search did not use, from patients that it did.
        seen = (rows >= 0) & _whole_patients(held_out.data, held_out.seen)[rows]
    if seen.any():
        seen = _whole_patients(data, seen)
    scores = signature.score(data, same_platform)["score"].to_numpy()
    called = scores > signature.threshold
    return Application(signature, data, scores, called, seen, held_out is not None, same_platform)


def _whole_patients(data: Expression, samples: Bools) -> Bools:
    """These samples, and all others of their patients."""
    return np.isin(data.patients, data.patients[samples])


def _suits_held_out_scores(data: Expression, folds: Ints, new: int) -> bool:
    """Held-out scores are on a scale of their own, so either the shared samples are analysed or the `new` ones."""
    shared = folds >= 0
    if new >= min(shared.sum(), _STEADY_COHORT):
        return False
    # If the search did not know who the patients were, it trained on a held-out sample's partner.
    folds_per_patient = pd.Series(folds[shared]).groupby(data.patients[shared]).nunique()
    return bool(folds_per_patient.max() == 1)
