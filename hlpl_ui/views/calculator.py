"""Offering the offline calculator."""

import streamlit as st

from hlpl_core.errors import InputError
from hlpl_core.locations import bundled_models
from hlpl_core.model.model import Model
from hlpl_ui import display
from hlpl_ui.text import plain


def offer(model: Model) -> None:
    if st.button("Make a calculator", icon=":material/calculate:"):
        _make(model)


@st.dialog("A calculator for this model")
def _make(model: Model) -> None:
    from hlpl_core.calculator.page import calculator_bytes

    try:
        page = calculator_bytes([model])
    except InputError as problem:
        st.error(plain(problem.message))
        return
    st.write(
        "One page that opens in a browser, on a phone too, with nothing to install and no network. It holds no "
        "patient, so you can send it to a colleague or put it on a website."
    )
    if not model.card.text.title:
        st.caption("Its title, its wording and whom it is for come from the Model card tab.")
    name = "simulated_calculator.html" if model.card.simulated else "calculator.html"
    display.download("Download the calculator", lambda: page, name, "text/html", "primary")


def offer_bundled() -> None:
    st.header("An offline calculator", anchor=False)
    st.write("The models that come with HLPL, in one page that works on a phone, with nothing to install.")
    display.download("Download the calculator", _bundled_page, "hlpl_calculator.html", "text/html")


def _bundled_page() -> bytes:
    from hlpl_core.calculator.page import calculator_bytes
    from hlpl_core.model.file import load_model

    models = map(load_model, bundled_models().values())
    return calculator_bytes(sorted(models, key=lambda model: model.landmarks is not None))  # later visits come last
