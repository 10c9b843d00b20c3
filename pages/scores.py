import streamlit as st

from hlpl_core.bedside.outlook import DISCLAIMER
from hlpl_core.clinical.pathway import SITUATIONS, group_figures, scores_for, usual_inputs
from hlpl_core.clinical.scores import INPUTS, SCORES
from hlpl_core.model.entries import FAULTS
from hlpl_core.wording import count
from hlpl_ui import display
from hlpl_ui.bedside import this_tab
from hlpl_ui.controls import bound, named
from hlpl_ui.frame import screen
from hlpl_ui.text import plain
from hlpl_ui.views import patient_form, score_cards
from hlpl_ui.views.score_cards import WITHOUT_CANCER

PLACES = {key: situation.label for key, situation in SITUATIONS.items()} | {WITHOUT_CANCER: "Without cancer"}

with screen("scores") as workspace:
    bedside = this_tab(workspace)
    form = bedside.form
    record = form.record()
    top = st.container()
    has_cancer = not bedside.without_cancer

    def move(place: str) -> None:
        bedside.without_cancer = place == WITHOUT_CANCER
        bedside.situation = None if bedside.without_cancer else place

    situation = bedside.situation or next(iter(SITUATIONS))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        place = situation if has_cancer else WITHOUT_CANCER
        bound(st.selectbox, "Where is this patient?", place, move, **named(PLACES), width=280)
        with st.container(width="content"):
            patient_form.new_patient(bedside)
    first = (
        scores_for(situation) if has_cancer else [score for score in SCORES.values() if score.section == WITHOUT_CANCER]
    )
    rest = [score for score in score_cards.WITH_CANCER if score not in first]
    found = score_cards.accounts(record, first)
    others = score_cards.accounts(record, rest)
    with top:
        ready = score_cards.ready(found)
        display.finding(
            f"{len(ready)} of the {count(len(found), 'score')} that matter here can be given from these values."
            if ready
            else "Enter what you know. Each score appears as soon as it has its values."
        )
        if form.unused_visits:
            st.warning(form.unused_visits, icon=":material/history:")
        for fault in record.said(0, *FAULTS):
            st.error(plain(f"{fault} It is left out of the scores."), icon=":material/error:")
        for doubt in record.said(0, "remark"):
            st.warning(plain(doubt), icon=":material/warning:")
        # The style sheet shows this only where the cards come after the whole form.
        with st.container(key="scores_at_a_glance"):
            st.markdown("  \n".join(f"**{plain(score.name)}** {plain(own.headline or '')}" for score, own in ready))
    with st.container():
        if not has_cancer:
            st.info(
                "For people with liver disease and no known cancer. These give no prognosis.", icon=":material/info:"
            )
        elif situation == "later_visit":
            st.info(
                "Post-TACE-Predict takes the tumours, AFP and bilirubin from before the first TACE, not today's.",
                icon=":material/info:",
            )
    left, results = patient_form.beside(6, 5)
    with left:
        asked = usual_inputs(first)
        more = {key for score in (*first, *rest) for key in score.inputs} - asked
        patient_form.grouped([entry for key, entry in INPUTS.items() if key in asked], form, record)
        with st.expander("Values for the other scores"):
            patient_form.grouped([entry for key, entry in INPUTS.items() if key in more], form, record)
    with results:
        with st.container():
            patient_form.example_mark(form)
            score_cards.show(found)
            score_cards.still_needed(found, "Not yet given")
            score_cards.published(group_figures(situation, record.known()) if has_cancer else [])
        with st.expander("Other scores", key="other scores"):
            score_cards.show(others, by_section=True)
            score_cards.still_needed(others, "What the rest need")
    st.caption(f"Outcome figures describe the published cohorts, not this patient. {DISCLAIMER}")
