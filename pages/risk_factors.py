from contextlib import suppress

import streamlit as st

from hlpl_core.errors import InputError
from hlpl_core.report.sections import risk_factors
from hlpl_core.study.inference.published import PublishedTable, published_table
from hlpl_core.study.inference.time_varying import time_varying_table
from hlpl_ui import ahead, display, needs
from hlpl_ui.controls import setting, tabs
from hlpl_ui.frame import screen
from hlpl_ui.views import protocol_form, table_two

with screen("risk_factors", then="subgroups") as workspace:
    cohort = needs.cohort(workspace)
    stages = workspace.stages()
    named = workspace.protocol.named
    with st.spinner("Fitting the Cox models"):
        summary = risk_factors.summary(stages)
    display.blocks(summary, cohort.simulated)
    method = ""

    def published() -> PublishedTable:
        asked = cohort, named.variables, named.splines, workspace.seed, workspace.protocol.ratios
        return workspace.bulky.remember(asked, lambda: published_table(*asked))

    sections = {
        "One at a time": lambda: risk_factors.cox_step(stages, together=False),
        "Together": lambda: risk_factors.cox_step(stages, together=True),
        "Side by side": lambda: risk_factors.both_steps(stages),
        "Current values": lambda: risk_factors.current_values(
            time_varying_table(stages.cohort, named.variables, workspace.seed), cohort.outcome.competing is not None
        ),
        "Proportional hazards": lambda: risk_factors.proportional_hazards(stages.screened.model),
        "SHAP summary": lambda: risk_factors.cox_shap(stages),
        "Correlations": lambda: risk_factors.correlations(stages, method),
        "Selection": lambda: risk_factors.selection(stages),
        "For publication": lambda: risk_factors.published(published()),
    }
    if workspace.protocol.screen.method == "cox" and not workspace.protocol.screen.vif_limit:
        del sections["Selection"]
    if cohort.visits is None:
        del sections["Current values"]
    tab = tabs(*sections, key="risk")
    if tab == "Correlations":
        method = st.segmented_control("Method", ["Spearman", "Pearson"], default="Spearman", required=True) or ""
    if tab == "For publication":
        st.write(
            "Name the variables from what you knew beforehand, not from the p-values here. Their intervals "
            "are then valid."
        )
        protocol_form.named_variables(workspace, cohort)
        if named.variables:
            table_two.strata_and_interactions(workspace, cohort)
            with suppress(InputError):  # the section says why
                table_two.offer_strata(workspace, published().model)
    if tab == "Current values":
        with st.expander("Choose the variables"):
            protocol_form.named_variables(workspace, cohort, with_splines=False)
    if tab != "For publication" or named.variables:
        with st.spinner("Fitting the Cox models"):
            section = needs.section(workspace, (named, workspace.protocol.ratios, tab, method), sections[tab])
        display.blocks(section, cohort.simulated)

    with st.expander("Settings"):
        setting(
            workspace,
            "screen.alpha",
            st.number_input,
            "Significance level",
            min_value=0.0001,
            max_value=1.0,
            step=0.01,
            format="%g",
            width=200,
        )
        setting(workspace, "screen.whole_variables", st.toggle, "Test a variable with several levels as a whole")
    ahead.start_clusters(workspace)
