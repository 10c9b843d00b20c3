"""Strata and interactions for the table of the variables named beforehand."""

import streamlit as st

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.protocols.schema import MOST_STRATA
from hlpl_core.report.sections.risk_factors import drifting
from hlpl_core.stats.hazard_ratios import CoxModel
from hlpl_ui.controls import bound, guarded, named
from hlpl_ui.text import plain
from hlpl_ui.views.describe import dividing_variables
from hlpl_ui.workspace import Workspace


def strata_and_interactions(workspace: Workspace, cohort: Cohort) -> None:
    chosen = workspace.protocol.ratios
    labels = {name: variable.label for name, variable in dividing_variables(cohort).items()}
    labels |= {name: name for name in chosen.strata if name not in labels}
    names = workspace.protocol.named.variables
    pairs = [*chosen.interactions, *((a, b) for place, a in enumerate(names) for b in names[place + 1 :])]
    titles = {" × ".join(labels.get(name, name) for name in pair): pair for pair in pairs}
    in_use = bool(chosen.strata or chosen.interactions)
    with st.expander("Strata and interactions", expanded=in_use), st.grid(2, min_column_width=280):
        bound(
            st.multiselect,
            "Stratify by",
            list(chosen.strata),
            lambda new: workspace.change_protocol(ratios={"strata": new}),
            **named(labels),
            max_selections=MOST_STRATA,
            placeholder="Nothing",
        )
        bound(
            st.multiselect,
            "Interactions",
            [title for title, pair in titles.items() if pair in chosen.interactions],
            lambda new: workspace.change_protocol(ratios={"interactions": [titles[title] for title in new]}),
            options=list(titles),
            placeholder="None",
        )


def offer_strata(workspace: Workspace, model: CoxModel) -> None:
    """A button for each variable whose hazards are not proportional."""
    strata = workspace.protocol.ratios.strata
    changing = drifting(model)
    variables = [effect.terms.variable for effect in model.effects if effect.terms.variable.label in changing]
    mendable = [variable for variable in variables if variable.name in workspace.protocol.named.variables]
    if not mendable or len(model.effects) < 2 or len(strata) >= MOST_STRATA:
        return
    st.info(
        "Some hazards may not be proportional. Stratifying by such a variable still adjusts the other ratios for it, "
        "but gives it none of its own.",
        icon=":material/lightbulb:",
    )
    with st.container(horizontal=True):
        for variable in mendable:
            stratify = guarded(workspace.change_protocol, ratios={"strata": [*strata, variable.name]})
            st.button(f"Stratify by {plain(variable.label)}", f"stratify:{variable.name}", on_click=stratify)
