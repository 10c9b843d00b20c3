"""Assembling sections into a report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import NamedTuple, TypeVar

import tomli_w

from hlpl_core.cohort.settings_file import StudySettings, settings_text
from hlpl_core.errors import InputError
from hlpl_core.model.ensemble import ENSEMBLE
from hlpl_core.model.equation import Equation
from hlpl_core.report.blocks import Block, Text, about, note, supplementary
from hlpl_core.report.sections import (
    cohort,
    cohorts_together,
    early_recurrence,
    experiments,
    explanation,
    extras,
    groups,
    landmarks,
    methods,
    methods_inference,
    risk_factors,
    several_cohorts,
    training,
    treatment,
    tripod,
    two_arms,
    validation,
)
from hlpl_core.report.sections import external as second
from hlpl_core.report.sections.case_mix import case_mix
from hlpl_core.report.sections.comparison import comparison
from hlpl_core.report.sections.endpoint import event_names, survival_name
from hlpl_core.report.sections.groups import by_risk_group
from hlpl_core.report.sections.model_card import card_facts
from hlpl_core.report.sections.points import points_tables
from hlpl_core.report_options import ReportOptions
from hlpl_core.study.engine import Study
from hlpl_core.study.external.validation import Validation
from hlpl_core.study.inference.published import published_table
from hlpl_core.study.inference.time_varying import time_varying_table
from hlpl_core.study.inference.treatment import compare_treatments
from hlpl_core.study.inference.two_arms import compare_arms
from hlpl_core.study.performance.comparison import rankings, within_groups
from hlpl_core.study.performance.experiments import Experiments
from hlpl_core.threads import one_thread
from hlpl_core.wording import duration

Kind = TypeVar("Kind")

Validations = Validation | Sequence[Validation] | None

PREAMBLE = (
    "Made with HLPL, which is for research and teaching and is not a medical device. So that no figure singles out a "
    "patient, drawn times are rounded up to the month (to a quarter month in curves under a year), dots are rounded, "
    "and the four outermost dots on each side are drawn with the fifth. Estimates and tests use the exact values."
)
SIMULATED = "Simulated data: these patients do not exist."
_TREATMENT = "Treatment groups"
_CONFOUNDING = (
    "Unless treatment was randomised, the groups may differ in ways that were not recorded, which neither weights nor "
    "matching can remove."
)
# The chapters that a paper would keep out of its main text. Parts of others are marked where they are assembled.
_SUPPLEMENTARY = (
    "Selection of variables",
    "Clusters",
    "The HLPL paper's experiments",
    "Model card",
    "Data handling",
    "TRIPOD+AI",
    "Rerunning",
)


@dataclass(frozen=True, eq=False)
class Document:
    title: str
    simulated: bool
    chapters: dict[str, list[Block]]
    settings: str
    options: ReportOptions = field(default_factory=ReportOptions)

    def every(self, kind: type[Kind]) -> Iterator[Kind]:
        return (block for blocks in self.chapters.values() for block in blocks if isinstance(block, kind))

    def with_options(self, options: ReportOptions) -> "Document":
        """The settings that it prints then have them too, unless they are left out with the section on rerunning."""
        if options.sections.get("Rerunning") == "omit":
            return replace(self, options=options, settings="")
        chosen = options.settings()
        added = "\n" + tomli_w.dumps({"report": chosen}) if chosen and self.settings else ""
        return replace(self, options=options, settings=self.settings + added)


def _finished(chapters: dict[str, list[Block]]) -> dict[str, list[Block]]:
    return {
        title: supplementary(blocks) if title in _SUPPLEMENTARY else blocks
        for title, blocks in chapters.items()
        if blocks
    }


def study_document(study: Study, external: Validations = None, trials: Experiments | None = None) -> Document:
    """A study's whole report, with any outside validations and the paper's experiments."""
    outside = [external] if isinstance(external, Validation) else list(external or ())
    with one_thread():
        chapters = _study_chapters(study, outside, trials)
    read_as = StudySettings().with_outside([own.settings for own in outside])
    card = study.model.card.text.model_dump(mode="json", exclude_defaults=True)
    settings = settings_text(study.source, study.protocol.settings(), study.seed, card, read_as, shared=True)
    simulated = study.cohort.simulated or any(tested.cohort.simulated for tested in outside)
    return Document(
        study.model.card.text.title
        or f"A model of {survival_name(study.cohort, study.protocol).lower()} in {study.cohort.name}",
        simulated,
        _finished(chapters),
        settings,
    )


def _study_chapters(study: Study, outside: list[Validation], trials: Experiments | None) -> dict[str, list[Block]]:
    patients = study.cohort
    model = study.model
    evaluation = study.evaluation
    named = study.protocol.named
    stages = study.stages
    timed = patients.settings.timed
    selects = study.protocol.screen.vif_limit or study.protocol.screen.method not in ("cox", "none")
    months = evaluation.main_horizon
    equation = Equation.of(model)
    combined = "combined_shap" in study.protocol.shows and len(model.ensemble.members) > 1
    explained = study.explained[ENSEMBLE, model.timeline.main_horizon]
    measure = survival_name(patients, study.protocol)
    performance = _performance(study, measure)
    left_out = several_cohorts.left_out(study.left_out) if study.left_out else []
    for variable, values in validation.demographics(patients):
        within = within_groups(evaluation, variable, values)
        performance += supplementary(validation.by_group(f"Performance by {variable.label.lower()}", within, months))

    second_files = {}
    validations = {}
    for place, external in enumerate(outside, 1):
        which = f" {place}" if len(outside) > 1 else ""
        second_files[f"External file{which}"] = external.cohort.name
        second_files[f"External data fingerprint{which}"] = external.cohort.fingerprint
        chapter = [
            *([Text(f"In {external.name}.")] if which else []),
            *supplementary([cohort.flow_table(external.cohort)]),
            *_external(external, survival_name(external.cohort, study.protocol)),
            *extras.in_outside_cohort(study, external),
        ]
        validations[f"External validation{which}"] = _set_apart(supplementary(chapter) if which else chapter, which)

    ratios, ratios_method = _adjusted_ratios(study)

    def hazard_ratios() -> list[Block]:
        blocks = [
            *risk_factors.summary(stages),
            *supplementary(risk_factors.cox_step(stages, together=False)),
            *risk_factors.cox_step(stages, together=True),
            *risk_factors.both_steps(stages),
            *supplementary(risk_factors.proportional_hazards(stages.screened.model)),
            *supplementary(risk_factors.cox_shap(stages) + risk_factors.correlations(stages)),
        ]
        # These are exploratory, so they give way to the ratios of variables that were named beforehand.
        return supplementary(blocks) if ratios_method else blocks

    current, current_method = _current_values(study)
    treatments = _treatment_groups(study, measure)
    of_protocol = {title: section() for title, section in extras.of(study).items()}
    model_sections = [
        *("Model", "Validation", "From each landmark", "Explanation", "Model card", cohorts_together.TITLE),
        *of_protocol,
        *validations,
    ]
    return {
        "Summary": [
            *(Text(warning, "warning") for warning in model.card.warnings),
            Text(" ".join([f"{patients.summary}.", *cohort.survival_sentences(patients)])),
            *about(model_sections, [Text(training.how_tested(study)), *_verdicts(performance), *_verdicts(left_out)]),
            *about(model_sections, (block for external in outside for block in _external_summary(external))),
            *about([_TREATMENT], treatments.verdicts),
        ],
        "Methods": [
            *methods.methods(study, model_sections),
            *([methods_inference.description(study.cohort, study.protocol.describe)] if timed else []),
            *ratios_method,
            *current_method,
            *about([_TREATMENT], treatments.methods),
            *about(model_sections, map(second.method, outside)),
        ],
        "Patients": [
            *cohort.patient_flow(patients, study.protocol.describe.table_one_by, outside),
            *several_cohorts.each_cohort(patients),
            *supplementary(cohort.sample_size(stages)),
        ],
        "Variables named beforehand" if named.variables else "All predictors together": ratios,
        "Risk factors": hazard_ratios() if timed else [],
        "Current values": current,
        "Selection of variables": risk_factors.selection(stages) if selects else [],
        "Survival by chosen variables": _chosen_curves(study) if timed else [],
        "Clusters": groups.by_cluster(stages) + groups.cluster_traits(stages) + groups.cluster_count(stages)
        if stages.has_clusters
        else [],
        _TREATMENT: treatments.chapter,
        "Model": supplementary(training.learners(study) + training.classes(study))
        + (training.equation(equation, measure) if equation else supplementary(training.fusion(study)))
        + (points_tables(equation, measure) if equation else []),
        "Validation": performance + left_out,
        "From each landmark": landmarks.by_landmark(study.by_landmark) if study.by_landmark else [],
        **of_protocol,
        **validations,
        cohorts_together.TITLE: cohorts_together.cohorts_together(study, outside) if len(outside) > 1 else [],
        "Explanation": [
            Text(
                f"The risk within {duration(model.timeline.main_horizon)} depends most on "
                f"{explanation.leaders(explained)}.",
                "finding",
            ),
            *explanation.overall(explained),
            *(early_recurrence.explanations(study) if combined else []),
            explanation.caveat(explained),
        ],
        "The HLPL paper's experiments": experiments.methods(trials)
        + experiments.training_size(trials)
        + experiments.tree_explanations(trials)
        if trials
        else [],
        "Limitations": methods.limitations(study, bool(outside), model_sections)
        + about([_TREATMENT], [Text(_CONFOUNDING)] if treatments.methods else [])
        + about(model_sections, (block for external in outside for block in _external_limitations(external))),
        "Model card": card_facts(model),
        "Data handling": cohort.data_handling(patients, model.card.moment),
        "TRIPOD+AI": tripod.checklist(study, bool(outside)),
        "Rerunning": methods.provenance(patients, study.seed, {"Protocol": study.protocol.name} | second_files),
    }


def _chosen_curves(study: Study) -> list[Block]:
    blocks: list[Block] = []
    for grouping in study.protocol.describe.curves:
        try:
            blocks += groups.by_variable(study.cohort, grouping, study.stages.timeline, study.protocol)
        except InputError as refusal:
            blocks.append(note(f"Not done. {refusal.message}"))
    return blocks


def _adjusted_ratios(study: Study) -> tuple[list[Block], list[Block]]:
    """The chapter, and its paragraph of the methods if the table could be made."""
    named = study.protocol.named
    if not study.cohort.settings.timed or not (named.variables or named.only):
        return [], []
    try:
        table = published_table(study.cohort, named.variables, named.splines, study.seed, study.protocol.ratios)
    except InputError as refusal:
        return [note(f"Not done. {refusal.message}")], []
    return risk_factors.published(table), [methods_inference.adjusted_ratios(table, bool(named.variables))]


def _current_values(study: Study) -> tuple[list[Block], list[Block]]:
    """With visits: the chapter, and its paragraph of the methods if the table could be made."""
    patients = study.cohort
    if patients.visits is None:
        return [], []
    try:
        table = time_varying_table(patients, study.protocol.named.variables, study.seed)
    except InputError as refusal:
        return [note(f"Not done. {refusal.message}")], []
    competing = patients.outcome.competing is not None
    return risk_factors.current_values(table, competing), [methods_inference.current_values(table)]


class _Treatments(NamedTuple):
    chapter: list[Block]
    methods: Sequence[Block] = ()  # if the adjusted comparison could be made
    verdicts: Sequence[Block] = ()  # for the summary


def _treatment_groups(study: Study, measure: str) -> _Treatments:
    # The cohort as given, as on the screen. A protocol's own has lost confounders that it does not predict from, and
    # perhaps the early events, which count against a treatment.
    patients = study.source
    settings = study.protocol.treatment
    if not patients.settings.timed or not patients.treatment:
        return _Treatments([])
    crude = treatment.by_treatment(patients, study.model.timeline, study.protocol)
    if len(patients) > len(study.cohort):
        crude.append(note("These comparisons include the patients whom the protocol leaves out of the model."))
    if settings.landmark is None:
        return _Treatments([*crude, treatment.landmark_unanswered()])
    try:
        comparison = compare_treatments(patients, settings, study.seed)
    except InputError as refusal:
        return _Treatments([*crude, note(f"The adjusted comparison was not made. {refusal.message}")])
    competing = patients.outcome.competing is not None
    chapter = (
        crude
        + treatment.adjusted_treatment(comparison, competing, measure)
        + supplementary(treatment.treatment_balance(comparison))
    )
    paragraphs: list[Block] = [methods_inference.treatment(comparison)]
    try:
        pair = compare_arms(patients, settings, study.seed)
    except InputError as refusal:
        return _Treatments([*chapter, note(f"No hazard ratio was estimated. {refusal.message}")], paragraphs)
    matched = two_arms.matched(pair, competing, measure)
    chapter += matched + two_arms.before_and_after(pair) + two_arms.subgroups(pair)
    return _Treatments(chapter, [*paragraphs, methods_inference.two_arms(pair)], _verdicts(matched))


def validation_document(external: Validation) -> Document:
    """The report of a saved model's validation on an outside cohort."""
    patients = external.cohort
    card = external.model.card
    limitations = second.limitations(external) + _data_limitations(external)
    with one_thread():
        chapters: dict[str, list[Block]] = {
            "Summary": [*(Text(warning, "warning") for warning in card.warnings), *_external_summary(external)],
            "Methods": [second.method_alone(external)],
            "Patients": cohort.patient_flow(patients),
            "External validation": _external(external, survival_name(patients)),
            "Limitations": list(map(Text, limitations)),
            "Data handling": cohort.data_handling(patients, card.moment),
            "Rerunning": methods.provenance(
                patients, external.evaluation.seed, {"The model's data fingerprint": card.fingerprint}
            ),
        }
    settings = settings_text(patients, {}, external.evaluation.seed, shared=True)
    return Document(
        f"External validation on {patients.name}", patients.simulated or card.simulated, _finished(chapters), settings
    )


def _verdicts(performance: list[Block]) -> list[Block]:
    """The sentences that come before the first table."""
    return list(takewhile(lambda block: isinstance(block, Text), performance))


def _external_summary(external: Validation) -> list[Block]:
    patients = external.cohort
    return [
        Text(f"{external.name}: {patients.summary}.", lead="External validation."),
        *_verdicts(
            validation.summary(external.evaluation, external.comparators, patients.simulated, survival_name(patients))
        ),
    ]


def _external(external: Validation, measure: str) -> list[Block]:
    performance = _performance(external, measure)
    from_landmarks = landmarks.by_landmark(external.by_landmark) if len(external.by_landmark) > 1 else []
    return case_mix(external) + performance + from_landmarks


def _set_apart(blocks: list[Block], which: str) -> list[Block]:
    """Once exported, a figure or table has only its title to say which cohort it shows."""
    return [b if isinstance(b, Text) else replace(b, title=f"External validation{which}: {b.title}") for b in blocks]


def _data_limitations(external: Validation) -> list[str]:
    return methods.data_limitations(external.cohort, external.evaluation, external.model, external.values)


def _external_limitations(external: Validation) -> list[Block]:
    limitations = _data_limitations(external)
    return [
        *map(Text, second.limitations(external)),
        *([Text(" ".join(limitations), lead=f"In {external.name}.")] if limitations else []),
    ]


def _performance(tested: Study | Validation, measure: str) -> list[Block]:
    evaluation = tested.evaluation
    comparators = tested.comparators
    cohort = tested.cohort
    scores = rankings(cohort, tested.model.card.moment)
    blocks = validation.summary(evaluation, comparators, cohort.simulated, measure)
    if months := evaluation.main_horizon:
        blocks += validation.discrimination(evaluation, months, scores)
        calibration = validation.calibration(evaluation, months, measure=measure)
        if (last := max(set(evaluation.horizons) & set(evaluation.timeline.landmarks), default=months)) > months:
            calibration += validation.calibration(evaluation, last, over_time=False, measure=measure)
        panel = validation.at_several_horizons(evaluation)[1:]
        blocks += supplementary(calibration) + panel if panel else calibration
        blocks += validation.decisions(evaluation, months, scores)
    return blocks + by_risk_group(evaluation, measure, event_names(cohort)) + comparison(comparators)
