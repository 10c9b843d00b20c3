import streamlit as st

from hlpl_core.bedside.consultation import Consultation
from hlpl_core.bedside.outlook import DISCLAIMER
from hlpl_core.model.fields import Fields
from hlpl_core.model.model import Model
from hlpl_ui.bedside import this_tab
from hlpl_ui.controls import named
from hlpl_ui.frame import screen
from hlpl_ui.views import batch, local_level, patient_entry, patient_form, patient_result, patient_situation

with screen("patient") as workspace:
    bedside = this_tab(workspace)
    models = patient_situation.choose(workspace, bedside)
    situation = None if bedside.chosen else bedside.situation

    def fields_of(model: Model) -> Fields:
        return workspace.memory.remember((model, "fields"), lambda: Fields(model))

    if models or situation:
        consultation = Consultation(situation, list(map(fields_of, models)), bedside.form, bedside.answers)
        with st.container():
            for warning in consultation.fields.model.card.warnings if consultation.fields else ():
                st.warning(warning, icon=":material/warning:")
        left, right = patient_form.beside(4, 7)
        with left:
            patient_entry.show(bedside, consultation)
        with right:
            patient_result.show(workspace, bedside, consultation)

    if (models or situation) and consultation.fields:
        local_level.at_bedside(workspace, bedside, consultation.fields.model)
    if models:
        with st.expander("Many patients, from a file", expanded=bedside.batch is not None):
            titles = {place: model.card.title for place, model in reversed(list(enumerate(models)))}
            place = st.radio("Model for the file", **named(titles)) if len(models) > 1 else 0
            batch.show(workspace, bedside, models[place])
    st.caption(DISCLAIMER)
