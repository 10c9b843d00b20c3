import streamlit as st

from hlpl_core.protocols import get_protocol
from hlpl_core.report.blocks import finding
from hlpl_core.report.sections import groups, treatment, two_arms
from hlpl_core.report.sections.endpoint import survival_name
from hlpl_core.stats.clusters import MOST_CLUSTERS
from hlpl_core.study.inference.arms import landmark_question
from hlpl_core.study.inference.treatment import TreatmentComparison, compare_treatments
from hlpl_core.study.inference.two_arms import ArmComparison, compare_arms
from hlpl_ui import ahead, display, needs
from hlpl_ui.controls import bound, guarded, pick_variable, tabs
from hlpl_ui.frame import SCREENS, screen
from hlpl_ui.views import describe, treatments

AT_ELBOW = "At the elbow"
ADJUSTED = ("Treatment, adjusted", "Treatment, balance")
OF_TREATMENT = ("By treatment", *ADJUSTED)

with screen("subgroups", then="train") as workspace:
    cohort = needs.cohort(workspace)
    stages = workspace.stages()
    protocol = workspace.protocol
    grouping = None

    def compared() -> TreatmentComparison:
        asked = cohort, protocol.treatment, stages.seed
        return workspace.bulky.remember(asked, lambda: compare_treatments(*asked))

    def paired() -> ArmComparison:
        asked = cohort, protocol.treatment, stages.seed
        return workspace.bulky.remember((*asked, "two arms"), lambda: compare_arms(*asked))

    competing = cohort.outcome.competing is not None
    measure = survival_name(cohort, protocol)
    adjusted = {
        "Weights": lambda: treatment.adjusted_treatment(compared(), competing, measure),
        "Matching": lambda: two_arms.matched(paired(), competing, measure) + two_arms.before_and_after(paired()),
        "In subgroups": lambda: two_arms.subgroups(paired()) if protocol.treatment.subgroups else [],
    }
    method = "Weights"
    of_clusters = {
        "Clusters": lambda: groups.by_cluster(stages),
        "What marks them": lambda: groups.cluster_traits(stages),
        "Number of clusters": lambda: groups.cluster_count(stages),
    }
    without_clusters = {
        "By treatment": lambda: treatment.by_treatment(cohort, stages.timeline, protocol),
        "Treatment, adjusted": lambda: adjusted[method](),
        "Treatment, balance": lambda: [
            finding(treatment.balance_left(compared())),
            *treatment.treatment_balance(compared()),
        ],
        "By any variable": lambda: (
            groups.by_variable(stages.cohort, grouping, stages.timeline, protocol) if grouping else []
        ),
    }
    sections = of_clusters | without_clusters
    if protocol.clusters.k == 1 and get_protocol(protocol.name).clusters.k == 1:
        sections = without_clusters
    tab = tabs(*sections, key=f"subgroups {len(sections)}")
    top = st.container()
    body = st.container()

    with st.expander("Settings"):  # drawn first, so that a setting that fails can be put right
        if tab in ADJUSTED:
            treatments.settings(workspace, cohort)
        else:
            bound(
                st.selectbox,
                "Number of clusters",
                protocol.clusters.k or AT_ELBOW,
                lambda new: workspace.change_protocol(clusters={"k": None if new == AT_ELBOW else new}),
                options=[AT_ELBOW, *range(1, MOST_CLUSTERS + 1)],
                width=200,
            )

    with body:
        if tab == "By any variable":
            ranked = (effect.position for effect in stages.screened.univariable)
            with st.container(horizontal=True, vertical_alignment="bottom"):
                position = pick_variable("Variable", stages.cohort.variables, ranked, "curve variable")
                grouping = describe.pick_cut(workspace, stages.cohort.variables[position])
        if tab in OF_TREATMENT and cohort.treatment is None:
            display.finding("No treatment column has been named.")
            SCREENS["cohort"].link("Name one on the Cohort screen")
        elif tab in ADJUSTED and protocol.treatment.landmark is None:
            question = landmark_question()
            st.warning(question.message, icon=":material/help:")
            with st.container(horizontal=True):
                for answer in question.answers:
                    st.button(answer.label, on_click=guarded(workspace.change_protocol, treatment=answer.change))
        else:
            if tab in ADJUSTED:
                with st.container(horizontal=True, vertical_alignment="bottom"):
                    if tab == "Treatment, adjusted":
                        method = st.segmented_control(
                            "Compare by",
                            list(adjusted),
                            default=method,
                            required=True,
                            key="adjusted by",
                            persist_state="session",
                        )
                    treatments.pick_arms(workspace, cohort)
                if method == "In subgroups":
                    treatments.pick_subgroups(workspace, cohort)
            with st.spinner("Comparing the groups"):
                ahead.finish(workspace)
                section = needs.section(workspace, (protocol.treatment, tab, method, grouping), sections[tab])
            display.blocks(section, cohort.simulated, top)
        if tab == "By any variable":
            describe.reported_curves(workspace, cohort, grouping)
    if cohort.treatment and protocol.treatment.landmark is not None:
        ahead.start(workspace, (lambda: paired().balance) if tab in ADJUSTED else compared)
