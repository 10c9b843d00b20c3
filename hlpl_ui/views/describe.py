"""Table 1, the whole cohort's survival, and survival by any variable."""

from typing import Any

import streamlit as st

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.variable import Variable
from hlpl_core.protocols.schema import Cut, Grouping
from hlpl_core.report.blocks import Grid
from hlpl_core.report.sections import cohort as sections
from hlpl_core.study.inference.table_one import BY_COHORT, BY_EVENT
from hlpl_ui import display
from hlpl_ui.controls import bound, guarded, named, setting
from hlpl_ui.workspace import Workspace

_CHOSEN = "chosen"
_CUTS = {"thirds": "Thirds", "median": "Median", _CHOSEN: "My value", "searched": "Search"}


def dividing_variables(cohort: Cohort) -> dict[str, Variable]:
    """By name: the treatment, then the predictors."""
    treatment = [cohort.treatment[0]] if cohort.treatment else []
    return {variable.name: variable for variable in (*treatment, *cohort.variables)}


def table_one(workspace: Workspace, cohort: Cohort) -> None:
    by = workspace.protocol.describe.table_one_by
    choices = {BY_EVENT: "Status", "": "Nothing"}
    if workspace.document.outside or cohort.members:
        choices[BY_COHORT] = "Cohort"
    choices |= {name: variable.label for name, variable in dividing_variables(cohort).items()}
    choices.setdefault(by, by)
    setting(workspace, "describe.table_one_by", st.selectbox, "Columns by", **named(choices), width=380)
    outside = tuple(workspace.validations().values()) if by == BY_COHORT and workspace.study else ()
    # Outside cohorts are matched to the variables as the model has them.
    described = workspace.study.cohort if outside and workspace.study else cohort
    section = workspace.bulky.remember(
        ("Table 1", described, by, outside), lambda: sections.characteristics(described, by, outside)
    )
    for block in section:
        if isinstance(block, Grid):
            display.table(block.frame, "Table 1", cohort.simulated, most_rows=18)
        else:
            display.blocks([block], cohort.simulated)


def survival_and_flow(workspace: Workspace, cohort: Cohort) -> None:
    section = workspace.bulky.remember(
        ("Survival and flow", cohort), lambda: [*sections.whole_cohort(cohort), sections.flow_diagram(cohort)]
    )
    display.blocks(section, cohort.simulated)


def pick_cut(workspace: Workspace, variable: Variable) -> Grouping | None:
    """How to divide the patients by this variable; None until a value that is asked for is given."""
    if variable.levels:
        return Grouping(variable=variable.name)
    kept = [own.cut for own in workspace.protocol.describe.curves if own.variable == variable.name]
    last = kept[-1] if kept else None
    value = last if isinstance(last, float) else None
    default = _CHOSEN if value is not None else last or "thirds"
    options: dict[str, Any] = named(_CUTS) | {"key": f"cut:{variable.name}", "persist_state": "session"}
    cut: Any = st.segmented_control("Cut at", default=default, required=True, **options)
    if cut == _CHOSEN:
        label = f"Value, {variable.unit}" if variable.unit else "Value"
        key = f"cut value:{variable.name}"
        cut = st.number_input(label, value=value, step=1.0, format="%g", width=170, key=key, persist_state="session")
        if cut is None:
            return None
    return Grouping(variable=variable.name, cut=None if cut == "thirds" else cut)


def reported_curves(workspace: Workspace, cohort: Cohort, shown: Grouping | None) -> None:
    """Adds the curves on the screen to the report, and lists those that are in it."""
    kept = workspace.protocol.describe.curves

    def save(curves: list[Grouping]) -> None:
        workspace.change_protocol(describe={"curves": curves})

    if shown and shown not in kept:
        st.button("Add these curves to the report", on_click=guarded(save, [*kept, shown]), icon=":material/add:")
    if kept:
        labels = {name: variable.label for name, variable in dividing_variables(cohort).items()}
        titles = {labels.get(own.variable, own.variable) + _cut_in_words(own.cut): own for own in kept}
        bound(
            st.multiselect,
            "Curves in the report",
            list(titles),
            lambda left: save([titles[title] for title in left]),
            options=list(titles),
        )


def _cut_in_words(cut: Cut | None) -> str:
    return "" if cut is None else f", {cut}" if isinstance(cut, str) else f", at {cut:g}"
