"""Choosing a protocol, and its training settings."""

from dataclasses import replace
from functools import partial
from typing import Any, get_args

import streamlit as st

from hlpl_core.cohort.cohort import Cohort
from hlpl_core.cohort.outcomes.clues import topic_of
from hlpl_core.cohort.settings import Moment
from hlpl_core.document.document import Document
from hlpl_core.learners import LABELS
from hlpl_core.protocols import NAMES, get_protocol
from hlpl_core.protocols.proposal import propose_protocol
from hlpl_core.select.selection import METHODS
from hlpl_ui.controls import bound, named, setting
from hlpl_ui.workspace import Workspace


def choice(workspace: Workspace, cohort: Cohort) -> None:
    protocols = {name: get_protocol(name) for name in NAMES}
    topic = topic_of(f"{cohort.settings.event} {cohort.settings.time}")
    proposed = propose_protocol(cohort.settings.timed, topic, list(cohort.columns))
    current = workspace.protocol.name
    offered = {
        name: f"{own.question} · {own.title}"
        for name, own in protocols.items()
        if cohort.settings.timed or own.classes.yes_or_no
    }
    switch = partial(workspace.revise, Document.with_protocol_named)
    left, right = st.columns(2, vertical_alignment="bottom")
    with left:
        bound(
            st.selectbox,
            "**What do you want to predict?**",
            current,
            switch,
            **named({current: current} | offered),
        )
    with right, st.container(horizontal=True, vertical_alignment="center"):
        if workspace.protocol.classes.yes_or_no:
            bound(
                st.number_input,
                "At how many months?",
                workspace.protocol.classes.edges[0],
                lambda new: workspace.change_protocol(classes={"edges": [new]}),
                min_value=0.5,
                step=6.0,
                format="%g",
                width=170,
            )
        if current != proposed and current == NAMES[0]:
            st.button(
                f"Suits this outcome: {protocols[proposed].title}",
                on_click=switch,
                args=(proposed,),
                icon=":material/lightbulb:",
            )
    st.caption(protocols[current].summary)


def scheme(workspace: Workspace, **options: Any) -> None:
    schemes = {
        "cross-validation": "Cross-validation (quick)",
        "thorough": "Nested and repeated (thorough)",
        "split": "70/15/15 split",
        "holdout": "7:3 split, within stages",
        "date": "Split by date",
        "centre": "Leave one centre out",
    }
    if workspace.cohort and workspace.cohort.members:
        chosen = workspace.protocol.evaluation.scheme
        # Both names mean this for a pooled cohort, and it has no column of dates.
        by_cohort = "centre" if chosen == "centre" else "cross-validation"
        others = [name for name in schemes if name in (chosen, "thorough", "split", "holdout") and name != by_cohort]
        schemes = {by_cohort: "Leave one cohort out"} | {name: schemes[name] for name in others}
    setting(workspace, "evaluation.scheme", st.selectbox, "Test by", **named(schemes), **options)


def named_variables(workspace: Workspace, cohort: Cohort, with_splines: bool = True) -> None:
    labels = {variable.name: variable.label for variable in cohort.variables}
    chosen = workspace.protocol.named

    def save(names: list[str]) -> None:
        workspace.change_protocol(
            named={"variables": names, "splines": [name for name in chosen.splines if name in names]}
        )

    left, right = st.columns([3, 2])
    with left:
        bound(
            st.multiselect,
            "Variables named beforehand",
            list(chosen.variables),
            save,
            **named({n: n for n in chosen.variables} | labels),
        )
    if not with_splines:
        return
    with right:
        numbers = {
            v.name: v.label
            for v in cohort.variables
            if not v.levels and (v.name in chosen.variables or not chosen.variables)
        }
        curved = [name for name in chosen.splines if name in numbers]
        bound(
            st.multiselect,
            "Let these curve (splines)",
            curved,
            lambda new: workspace.change_protocol(named={"splines": new}),
            **named(numbers),
            placeholder="None",
        )


def settings(workspace: Workspace) -> None:
    protocol = workspace.protocol
    bound(
        st.multiselect,
        "Learners",
        list(protocol.learners),
        lambda new: workspace.change_protocol(learners=new),
        **named(LABELS),
    )
    with st.grid(4, min_column_width=200):
        inputs = {"shrunk": "All, unless fewer do better", "selected": "The selected ones", "all": "All"}
        setting(workspace, "screen.inputs", st.selectbox, "Variables for the learners", **named(inputs))
        setting(workspace, "screen.method", st.selectbox, "Select by", **named(METHODS))
        setting(
            workspace,
            "screen.vif_limit",
            st.number_input,
            "Largest VIF",
            min_value=1.5,
            step=1.0,
            format="%g",
            placeholder="No limit",
        )
        resampling = named({"none": "None", "over": "Oversample", "under": "Undersample"})
        bound(
            st.selectbox,
            "Resampling of classes",
            protocol.resample,
            lambda new: workspace.change_protocol(resample=new),
            **resampling,
        )
        combiners = named({"mean": "Mean of curves", "scores": "Mean of scaled scores", "stack": "Logistic stack"})
        setting(workspace, "fusion.combine", st.selectbox, "Combine learners by", **combiners)
        cuts = named({"thirds": "Thirds", "quartiles": "Quartiles", "youden": "Youden's index"})
        setting(workspace, "fusion.groups", st.selectbox, "Cut risk groups at", **cuts)
        moments = named({moment: moment.capitalize() for moment in get_args(Moment)})
        setting(
            workspace,
            "patients.moment",
            st.selectbox,
            "Use only what is known",
            **moments,
            index=None,
            placeholder="As the cohort says",
        )
        setting(
            workspace,
            "patients.without_events_before",
            st.number_input,
            "Leave out events before, months",
            min_value=0.0,
            step=1.0,
            format="%g",
        )
        scheme(workspace)
        setting(
            workspace,
            "fusion.alpha",
            st.number_input,
            "Machine learners' share (α)",
            min_value=0.0,
            max_value=1.0,
            step=0.1,
            placeholder="By cross-validation",
        )
        bound(
            st.number_input,
            "Seed",
            workspace.seed,
            lambda new: workspace.revise(replace, seed=new),
            min_value=0,
            max_value=2**31 - 1,
        )
    with st.container(horizontal=True):
        bound(st.toggle, "Tune each learner", protocol.tune, lambda new: workspace.change_protocol(tune=new))
        bound(
            st.toggle,
            "Start from known directions of risk",
            protocol.knowledge,
            lambda new: workspace.change_protocol(knowledge=new),
        )
        setting(workspace, "clusters.as_feature", st.toggle, "Give the learners the clusters")
    st.button(
        "Reset every step to this protocol's defaults",
        type="tertiary",
        on_click=lambda: workspace.revise(replace, chosen=get_protocol(protocol.name)),
    )
