"""What a protocol may say."""

from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from hlpl_core.errors import invalid_settings

LearnerName = Literal[
    "cox",
    "ridge_cox",
    "survival_svm",
    "survival_forest",
    "survival_boosting",
    "survival_network",
    "svm",
    "random_forest",
    "gradient_boosting",
    "network",
    "deepsurv",
    "logistic",
    "penalised_logistic",
    "decision_tree",
    "nearest_neighbours",
]
Imputation = Literal["neighbours", "mean", "trees"]
MOST_STRATA = 3
Cut = float | Literal["thirds", "median", "searched"]
Selector = Literal["cox", "lasso", "ridge", "rfe_boosting", "rfe_forest", "vote", "none"]


class _Step(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Named(_Step):
    """Variables named beforehand, for the hazard-ratio table that can be published."""

    variables: tuple[str, ...] = ()
    splines: tuple[str, ...] = ()  # those that may have a curved effect
    only: bool = False  # the model, too, uses just these (or, with none named, all)


class Prepare(_Step):
    log_skewed: bool = True
    outliers: Literal["cap", "remove", "keep"] = "cap"
    z_limit: float = Field(3.0, ge=1, le=10)
    # Variables, and then patients, with a larger share missing than this are left out of training.
    variable_missing: float = Field(1.0, ge=0, le=1)
    patient_missing: float = Field(1.0, ge=0, le=1)
    imputation: Imputation = "neighbours"
    neighbours: int = Field(5, ge=1, le=50)
    scaling: Literal["standard", "robust", "rank"] = "standard"
    keep_order: bool = True  # an ordered variable is one score, not one column for each level
    imputations: int = Field(0, ge=0, le=100)  # by chained equations, for the Cox learner to pool
    rare_level: int = Field(10, ge=0, le=1000)  # levels with fewer patients are pooled
    searched_cuts: tuple[str, ...] = ()  # numbers to split in two, at a cut that each set of training rows finds anew


class Classes(_Step):
    edges: tuple[PositiveFloat, ...] = Field((6, 12, 18, 24, 36, 48, 60), min_length=1, max_length=19)

    horizons: tuple[PositiveFloat, ...] = ()  # if given, only these are shown, and nothing later is predicted

    yes_or_no: bool = False  # predict only whether the event happens by the first edge, with no time axis

    @field_validator("edges", "horizons")
    @classmethod
    def _ascending(cls, edges: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(set(edges)))


class Population(_Step):
    """Who and what a protocol is about. The cohort's own moment of prediction, if stated, comes first."""

    moment: Literal["at diagnosis", "before surgery", "after surgery"] | None = None
    derive: tuple[str, ...] = ()  # published scores to add as predictors, where the cohort has their inputs
    without_events_before: float = Field(0, ge=0)  # months
    without_competing_before: float = Field(0, ge=0)


class Screen(_Step):
    method: Selector = "cox"
    vif_limit: float | None = Field(None, gt=1)
    vote_counts: tuple[PositiveInt, PositiveInt, PositiveInt] = (20, 20, 20)  # of the SVM, logistic model and forest
    alpha: float = Field(0.05, gt=0, le=1)
    univariable: bool = True  # either Cox step can be switched off, and then lets everything through
    multivariable: bool = True
    capped: bool = False  # the Cox steps see outliers capped, as the learners do, in place of the values recorded
    whole_variables: bool = True  # else a categorical variable passes on its best level
    # What the learners see. "shrunk": every variable, unless cross-validation favours the selected ones.
    inputs: Literal["shrunk", "selected", "all"] = "shrunk"


class Clusters(_Step):
    k: int | None = Field(None, ge=1, le=8)  # None: at the elbow
    by_survival: bool = True  # numbered from best to worst
    as_feature: bool = True


class Fusion(_Step):
    # "mean": of the learners' curves. "scores": of their scores, each scaled to its range. "stack": a logistic model.
    combine: Literal["mean", "scores", "stack"] = "mean"
    groups: Literal["thirds", "quartiles", "youden"] = "thirds"
    objective: Literal["likelihood", "f1"] = "likelihood"
    pull_to_equal: float = Field(0.8, ge=0, le=1)
    alpha: float | None = Field(None, ge=0, le=1)  # the machine learners' share; None: by cross-validation


class Evaluation(_Step):
    scheme: Literal["cross-validation", "thorough", "split", "holdout", "date", "centre"] = "cross-validation"
    repeats: int = Field(5, ge=1, le=100)  # of a thorough run
    folds: int = Field(5, ge=3, le=20)


class Grouping(_Step):
    """A variable that divides the patients. A name alone stands for one with no cut."""

    variable: str
    cut: Cut | None = None  # of a number

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"variable": given} if isinstance(given, str) else given

    @field_validator("cut", mode="wrap")
    @classmethod
    def _one_message(cls, cut: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(cut)
        except ValidationError:
            raise ValueError("give a number, 'thirds', 'median' or 'searched'") from None


class Describe(_Step):
    """How the patients are described. It has no bearing on the model."""

    table_one_by: str = "event"  # or a variable's name, or "cohort"; empty for one column
    curves: tuple[Grouping, ...] = ()  # survival by each of these goes into the report


class Ratios(_Step):
    """What the table of the variables named beforehand allows for. It has no bearing on the model."""

    strata: tuple[str, ...] = Field(
        (), max_length=MOST_STRATA
    )  # each level, or third of a number, gets its own baseline hazard
    interactions: tuple[tuple[str, str], ...] = ()


class Treatment(_Step):
    """How treatment groups are compared. It has no bearing on the model."""

    landmark: float | None = Field(None, ge=0)  # months; 0 where follow-up starts at treatment, None until that is said
    adjust_for: tuple[str, ...] = ()  # none means every other predictor
    arms: tuple[str, ...] = ()  # two to compare, the reference first; none means all, or the two largest for a ratio
    propensity: Literal["flexible", "plain"] = "flexible"  # "plain": no penalty, logs, curves or products
    caliper: float = Field(0.2, gt=0, le=5)  # of matching, in standard deviations of the log odds of treatment
    match_first: Literal["closest", "highest"] = "closest"  # "highest" scores is MatchIt's default order
    subgroups: tuple[Grouping, ...] = ()  # a number with no cut is cut at its median

    @field_validator("arms")
    @classmethod
    def _two(cls, arms: tuple[str, ...]) -> tuple[str, ...]:
        if arms and (len(arms) != 2 or arms[0] == arms[1]):
            raise ValueError("name two different treatments, or none")
        return arms


class Visits(_Step):
    """How a cohort with visits is modelled."""

    landmarks: tuple[NonNegativeFloat, ...] = Field((0, 3, 6, 12, 18, 24, 36, 48, 60), min_length=2, max_length=20)
    window: PositiveFloat = 24  # months ahead, unless the protocol has horizons of its own
    changes: bool = True  # as variables of their own; in one linear equation they would repeat the other two
    first_only: bool = False  # ignore every later visit, as the model to compare with does


class Search(_Step):
    """Every combination is cross-validated, and the best becomes the model. Each list's first entry is the default."""

    imputations: tuple[Imputation, ...] = ()
    selectors: tuple[Selector, ...] = ()
    folds: int = Field(10, ge=3, le=20)
    inner_folds: int = Field(3, ge=3, le=20)  # when the choice is itself being tested


_ANALYSES = (
    "describe",
    "ratios",
    "treatment",
)  # the steps that training never reads


class Protocol(_Step):
    name: str
    title: str
    summary: str
    question: str  # what it predicts
    patients: Population = Population()
    named: Named = Named()
    prepare: Prepare = Prepare()
    classes: Classes = Classes()
    screen: Screen = Screen()
    clusters: Clusters = Clusters()
    learners: tuple[LearnerName, ...] = Field(min_length=1)
    competing_learner: Literal["ridge_cox", "cox"] = "ridge_cox"  # of the hazard of a competing event
    knowledge: bool = True  # start from the dictionary's directions of risk
    tune: bool = False  # try each learner's candidate settings in the folds
    class_weights: bool = False
    resample: Literal["none", "over", "under"] = "none"
    search: Search = Search()
    fusion: Fusion = Fusion()
    evaluation: Evaluation = Evaluation()
    describe: Describe = Describe()
    ratios: Ratios = Ratios()
    treatment: Treatment = Treatment()
    visits: Visits = Visits()
    rivals: dict[
        str, dict[str, Any]
    ] = {}  # other models to train on the same rows: a label, and changes to this protocol
    shows: tuple[str, ...] = ()  # the paper's own tables and figures

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    @property
    def searches(self) -> bool:
        return bool(self.search.imputations or self.search.selectors)

    @property
    def splines(self) -> tuple[str, ...]:
        """The variables whose effect in the model may be curved."""
        return self.named.splines if self.named.only else ()

    @property
    def for_model(self) -> Self:
        """With every setting that has no bearing on the model at its default."""
        return self.model_copy(update={step: type(getattr(self, step))() for step in self._analyses})

    def with_analyses_of(self, other: "Protocol") -> Self:
        """The same model, with the tables and comparisons that `other` asks for."""
        steps = set(self._analyses) & set(other._analyses)
        return self.model_copy(update={step: getattr(other, step) for step in steps})

    @property
    def _analyses(self) -> tuple[str, ...]:
        names_predictors = self.named.only or any("named" in changes for changes in self.rivals.values())
        return _ANALYSES if names_predictors else (*_ANALYSES, "named")

    @model_validator(mode="after")
    def _can_be_saved(self) -> Self:
        if "nearest_neighbours" in self.learners and (not self.searches or len(self.learners) == 1):
            raise ValueError(
                "nearest neighbours must keep patients' rows, so it can be compared in a search but never saved"
            )
        return self

    @field_validator("learners")
    @classmethod
    def _once_each(cls, learners: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(learners))

    def changed(self, **changes: Any) -> Self:
        """A validated copy; a step's changes merge into that step."""
        values = self.model_dump()
        for key, change in changes.items():
            merges = key != "rivals" and isinstance(change, dict) and isinstance(values.get(key), dict)
            values[key] = values[key] | change if merges else change
        try:
            return self.model_validate(values)
        except ValidationError as error:
            raise invalid_settings(error) from None

    def differences(self, other: "Protocol") -> dict[str, Any]:
        """The changes that turn `other` into this protocol."""
        theirs = other.model_dump()
        return {
            key: {name: own for name, own in value.items() if own != theirs[key][name]}
            if isinstance(value, dict) and key != "rivals"
            else value
            for key, value in self.model_dump().items()
            if value != theirs[key]
        }

    def settings(self) -> dict[str, Any]:
        """Every setting, so that a saved study reruns the same if a later release changes a default."""
        return self.model_dump(mode="json", exclude_none=True, exclude={"title", "summary", "question"})
