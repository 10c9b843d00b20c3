"""The settings of a treatment comparison."""

from functools import partial

import streamlit as st

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.protocols.schema import Grouping
from hlpl_core.study.inference.arms import arm_names
from hlpl_ui.controls import bound, named, setting
from hlpl_ui.text import plain
from hlpl_ui.workspace import Workspace

_ORDERS = {"closest": "The closest pairs", "highest": "The highest scores, as MatchIt"}
_PROPENSITIES = {"flexible": "Flexible: with logs, curves and products", "plain": "Plain logistic regression"}


def settings(workspace: Workspace, cohort: Cohort) -> None:
    chosen = workspace.protocol.treatment
    with st.container(horizontal=True):
        setting(
            workspace,
            "treatment.landmark",
            st.number_input,
            "Landmark, months",
            help="0 if follow-up starts at treatment. Otherwise, a time by which nearly all were treated.",
            min_value=0.0,
            step=1.0,
            format="%g",
            width=170,
        )
        setting(
            workspace, "treatment.propensity", st.selectbox, "Model of treatment", **named(_PROPENSITIES), width=340
        )
        setting(
            workspace,
            "treatment.caliper",
            st.number_input,
            "Caliper",
            help="How far apart a matched pair may be, in standard deviations of the log odds of treatment.",
            min_value=0.001,
            max_value=5.0,
            step=0.05,
            format="%g",
            width=170,
        )
        setting(workspace, "treatment.match_first", st.selectbox, "Match first", **named(_ORDERS), width=260)
    bound(
        st.multiselect,
        "Adjust for",
        list(chosen.adjust_for),
        lambda new: workspace.change_protocol(treatment={"adjust_for": new}),
        **named({name: name for name in chosen.adjust_for} | _others(cohort)),
        placeholder="Every other predictor",
    )


def _others(cohort: Cohort) -> dict[str, str]:
    return {v.name: v.label for v in cohort.variables if v.name != cohort.settings.treatment}


def pick_arms(workspace: Workspace, cohort: Cohort) -> None:
    names = arm_names(cohort)
    chosen = workspace.protocol.treatment.arms
    pairs = [(first, second) for first in names for second in names if first != second]
    titles = {f"{second} against {first}": (first, second) for first, second in [*pairs, *filter(None, [chosen])]}
    bound(
        st.selectbox,
        "Arms",
        next((title for title, pair in titles.items() if pair == chosen), None),
        lambda title: workspace.change_protocol(treatment={"arms": titles.get(title, ())}),
        options=list(titles),
        index=None,
        placeholder="All; for a ratio, the two largest" if len(names) > 2 else next(iter(titles), ""),
        width=380,
    )


def pick_subgroups(workspace: Workspace, cohort: Cohort) -> None:
    chosen = {grouping.variable: grouping for grouping in workspace.protocol.treatment.subgroups}

    def save(names: list[str]) -> None:
        workspace.change_protocol(treatment={"subgroups": [chosen.get(name, name) for name in names]})

    def cut_at(name: str, cut: float | None) -> None:
        groupings = chosen | {name: Grouping(variable=name, cut=cut)}
        workspace.change_protocol(treatment={"subgroups": list(groupings.values())})

    labels = {name: name for name in chosen} | _others(cohort)
    bound(st.multiselect, "Subgroups named beforehand", list(chosen), save, **named(labels), placeholder="None")
    with st.container(horizontal=True):
        for variable in cohort.variables:
            if variable.name in chosen and not variable.levels:
                cut = chosen[variable.name].cut
                bound(
                    st.number_input,
                    f"Cut {plain(variable.title)} at",
                    cut if isinstance(cut, float) else None,
                    partial(cut_at, variable.name),
                    f"subgroup cut:{variable.name}",
                    step=1.0,
                    format="%g",
                    placeholder=cut.capitalize() if isinstance(cut, str) else "Median",
                    width=220,
                )
