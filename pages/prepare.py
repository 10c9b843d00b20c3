import streamlit as st

from hlpl_ui import ahead, display, needs
from hlpl_ui.controls import tabs
from hlpl_ui.frame import screen
from hlpl_ui.views.prepare_steps import STEPS

with screen("prepare", then="risk_factors") as workspace:
    cohort = needs.cohort(workspace)
    settings, result = STEPS[tabs(*STEPS, key="prepare")]
    top = st.container()
    with st.expander("Settings for this step"):  # drawn first, so that a setting that fails can be put right
        settings(workspace)
    with top:
        stages = workspace.stages()
        with st.spinner("Preparing the cohort"):
            _ = stages.prepared
        result(stages)
    display.note(
        f"Shown on the {len(stages.prepared.rows):,} patients that the final model trains on. "
        "When the model is tested, every step is learnt again without the test patients."
    )
    ahead.start_clusters(workspace)
