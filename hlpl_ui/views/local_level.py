"""Adjusting a model to one hospital, from one figure or from one of its own cohorts."""

from collections.abc import Callable

import streamlit as st

from hlpl_core.errors import InputError
from hlpl_core.model.file import model_bytes
from hlpl_core.model.local import LEAST_PATIENTS, effect_of
from hlpl_core.model.model import Model
from hlpl_core.wording import duration, file_stem, unused_name
from hlpl_ui import display
from hlpl_ui.bedside import Bedside
from hlpl_ui.controls import guarded, named
from hlpl_ui.text import plain
from hlpl_ui.workspace import Workspace

_FIGURE = "\0figure"


def at_bedside(workspace: Workspace, bedside: Bedside, model: Model) -> None:
    """The form, folded away. The model that it gives joins the list, and is the one in use."""

    def use(local: Model) -> None:
        name = unused_name("adjusted", workspace.opened_models)
        workspace.opened_models[name] = local
        if bedside.chosen:
            bedside.chosen = f":{name}"
        else:  # the situation stays, with its scores
            bedside.adjusted[model] = local

    panel = st.expander("Adjust to my hospital", key="adjusting", on_change="rerun")
    if panel.open:
        with panel:
            original = next((bundled for bundled, local in bedside.adjusted.items() if local is model), None)
            if original is None or bedside.chosen:
                form(workspace, model, use)
                return
            display.sentence("The estimate above is from the adjusted model.")
            with st.container(horizontal=True):
                st.button("Stop adjusting", on_click=guarded(bedside.adjusted.pop, original, None))
                _save(model)


def form(workspace: Workspace, model: Model, use: Callable[[Model], object] | None = None) -> None:
    """Offers the adjusted model to save and, given `use`, to be handed to that."""
    if model.card.local_figure:
        display.sentence(f"{model.card.local_figure} To adjust it otherwise, choose the model that it was made from.")
        _save(model)
        return
    sources = {_FIGURE: "A figure from my hospital"} if model.landmarks is None else {}
    sources |= {member.name: member.name for member in model.card.members if model.elsewhere}
    if not sources:
        st.write("One figure cannot adjust a model of visits. Test it on a file of your patients' visits instead.")
        return
    source = next(iter(sources))
    if len(sources) > 1:
        source = st.selectbox("Take the level of risk from", **named(sources), width=360)
    months = None
    try:
        if source != _FIGURE:
            local = workspace.memory.remember((model, source), lambda: model.at_cohort(source))
        elif figure := _figure(model):
            months = figure[1]
            local = workspace.memory.remember((model, figure), lambda: model.recalibrated_to(*figure))
        else:
            return
    except InputError as refusal:
        st.warning(plain(refusal.message), icon=":material/block:")
        return
    display.sentence(effect_of(model, local, months))
    with st.container(horizontal=True):
        if use:
            st.button("Use the adjusted model", type="primary", on_click=guarded(use, local))
        _save(local)


def _figure(model: Model) -> tuple[float, float, int, str] | None:
    """The arguments of `Model.recalibrated_to`, once all are given."""
    horizons = list(model.timeline.horizons)
    st.write("Give your hospital's own figure, for patients like those that the model is meant for.")
    if model.ensemble.competing:
        display.note(
            f"Give 100 less the cumulative incidence of {model.card.event_phrase}. Those who had "
            f"{model.card.competing_name or 'a competing event'} count as {model.card.state}."
        )
    with st.grid(4, min_column_width=150):
        percent = st.number_input(plain(f"Out of 100, {model.card.state}"), 1.0, 99.0, None, 1.0, "%g")
        spans = named({months: duration(months) for months in horizons})
        months = st.selectbox("At", **spans, index=horizons.index(model.timeline.main_horizon))
        patients = st.number_input("Patients in that figure", LEAST_PATIENTS, None, None)
        place = st.text_input("Hospital", placeholder="Optional")
    if percent is None or patients is None:
        return None
    return percent / 100, months, patients, place.strip() or "this hospital"


def _save(model: Model) -> None:
    name = f"{'simulated_' if model.card.simulated else ''}{file_stem(model.card.title)}.hlpl"
    display.download("Save the adjusted model", lambda: model_bytes(model), name, "application/zip", place="local")
