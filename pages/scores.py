import streamlit as st

from hlpl_core.bedside.outlook import DISCLAIMER
from hlpl_core.clinical.scores import INPUTS, SCORES, SECTIONS
from hlpl_core.model.entries import FAULTS
from hlpl_core.wording import count
from hlpl_ui import display
from hlpl_ui.bedside import this_tab
from hlpl_ui.controls import tabs
from hlpl_ui.frame import screen
from hlpl_ui.text import plain
from hlpl_ui.views import patient_form, score_cards
from hlpl_ui.views.score_cards import WITHOUT_CANCER

CHOICES = {"All": [section for section in SECTIONS if section != WITHOUT_CANCER]}
CHOICES |= {section: [section] for section in CHOICES["All"]} | {"Without cancer": [WITHOUT_CANCER]}
# Asked for only where the usual inputs are unknown, or by one score.
SELDOM = {
    "child_pugh_score",
    "albi_grade",
    "vascular_invasion",
    "ast_upper_limit",
    "viable_tumour_count",
    "viable_tumour_size",
}

with screen("scores") as workspace:
    bedside = this_tab(workspace)
    top = st.container()
    form = bedside.form
    record = bedside.form.record()
    tab = tabs(*CHOICES, key="scores")
    found = score_cards.accounts(record, CHOICES[tab])
    with top:
        ready = score_cards.ready(found)
        display.finding(
            f"{count(len(ready), 'score')} of {len(found)} can be given from these values."
            if ready
            else "Enter what you know. Each score appears as soon as it has its values."
        )
        for fault in record.said(0, *FAULTS):
            st.error(plain(f"{fault} It is left out of the scores."), icon=":material/error:")
        for doubt in record.said(0, "remark"):
            st.warning(plain(doubt), icon=":material/warning:")
        # The style sheet shows this only where the cards come after the whole form.
        with st.container(key="scores_at_a_glance"):
            st.markdown("  \n".join(f"**{plain(score.name)}** {plain(own.headline or '')}" for score, own in ready))
    if tab == "Without cancer":
        st.info(
            "For people with liver disease and no known cancer. These do not give a prognosis.", icon=":material/info:"
        )
    left, results = patient_form.beside(6, 5)
    with left:
        wanted = {key for score in SCORES.values() if score.section in CHOICES[tab] for key in score.inputs}
        patient_form.actions(bedside)
        patient_form.grouped([one for key, one in INPUTS.items() if key in wanted - SELDOM], form, record)
        if wanted & SELDOM:
            with st.expander("Seldom needed"):
                patient_form.grouped([one for key, one in INPUTS.items() if key in wanted & SELDOM], form, record)
    with results:
        patient_form.example_mark(form)
        score_cards.show(found)
        score_cards.still_needed(found)
    st.caption(f"Outcome figures describe the published cohorts, not this patient. {DISCLAIMER}")
