import streamlit as st

from hlpl_core.protocols import get_protocol
from hlpl_core.report.blocks import finding
from hlpl_core.report.sections import groups, treatment
from hlpl_core.report.sections.endpoint import survival_name
from hlpl_core.stats.clusters import MOST_CLUSTERS
from hlpl_core.study.inference.treatment import TreatmentComparison, compare_treatments, landmark_question
from hlpl_ui import ahead, display, needs
from hlpl_ui.controls import bound, guarded, named, pick_variable, setting, tabs
from hlpl_ui.frame import SCREENS, screen
from hlpl_ui.views import describe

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

    of_clusters = {
        "Clusters": lambda: groups.by_cluster(stages),
        "What marks them": lambda: groups.cluster_traits(stages),
        "Number of clusters": lambda: groups.cluster_count(stages),
    }
    without_clusters = {
        "By treatment": lambda: treatment.by_treatment(cohort, stages.timeline, protocol),
        "Treatment, adjusted": lambda: treatment.adjusted_treatment(
            compared(), cohort.outcome.competing is not None, survival_name(cohort, protocol)
        ),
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
            setting(
                workspace,
                "treatment.landmark",
                st.number_input,
                "Landmark, months",
                help="0 if follow-up starts at treatment. Otherwise, a time by which nearly all were treated.",
                min_value=0.0,
                step=1.0,
                format="%g",
                width=200,
            )
            others = {v.name: v.label for v in cohort.variables if v.name != cohort.settings.treatment}
            bound(
                st.multiselect,
                "Adjust for",
                list(protocol.treatment.adjust_for),
                lambda new: workspace.change_protocol(treatment={"adjust_for": new}),
                **named({name: name for name in protocol.treatment.adjust_for} | others),
                placeholder="Every other predictor",
            )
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
            with st.spinner("Comparing the groups"):
                ahead.finish(workspace)
                section = needs.section(workspace, (protocol.treatment, tab, grouping), sections[tab])
            display.blocks(section, cohort.simulated, top)
        if tab == "By any variable":
            describe.reported_curves(workspace, cohort, grouping)
    if cohort.treatment and protocol.treatment.landmark is not None:
        ahead.start(workspace, compared)
