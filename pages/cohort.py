import streamlit as st

from hlpl_core.cohort.template import blank_template
from hlpl_core.figures import heat_maps
from hlpl_core.wording import count
from hlpl_ui import display, needs
from hlpl_ui.controls import tabs
from hlpl_ui.file_editor import FileEditor
from hlpl_ui.frame import screen
from hlpl_ui.views import cohort_file, cohort_question, cohort_review, cohort_shaping, describe, pooled, protocol_form

with screen("cohort", then="prepare") as workspace:
    file = workspace.document.file
    cohort = workspace.document.first_cohort
    whole = workspace.cohort  # with any further cohorts
    if file is None:
        display.finding("Upload your file as it is. HLPL proposes how to read it, and asks where it cannot be sure.")
        cohort_file.cohort_uploader(workspace)
        display.download_table(blank_template(), "hlpl_template", "Blank template")
        needs.offer_demos(workspace)
        st.stop()

    editor = FileEditor(workspace, file)
    needs.warm_up(workspace)
    with st.container():
        pooled.status(workspace)
        if cohort and not workspace.document.pooled:
            display.finding(f"{cohort.summary}.")
            display.note(
                f"{cohort.credit} Check that these counts are what you expect; if not, correct the columns below."
            )
            if cohort.visits:
                changing = len(cohort.visits.values.keys() & set(cohort.predictor_names))
                display.note(
                    f"Predictors that change between visits: {changing} of {len(cohort.variables)}. "
                    "Table 1 and Missing data describe baseline."
                )
        elif file.problem:
            cohort_question.problem(editor, file.problem)

    tab = tabs(
        "Outcome and checks",
        "Predictors",
        "Shape",
        "Table 1",
        "Survival and flow",
        "Missing data",
        "File and rows",
        pooled.TAB,
        "Save",
        "Open another",
        key="cohort",
    )
    if tab == "File and rows":
        cohort_file.file_form(editor, file)
    elif tab == "Open another":
        cohort_file.cohort_uploader(workspace)
        needs.offer_demos(workspace)
    elif tab == "Outcome and checks" or cohort is None:
        cohort_file.outcome_form(editor, file)
        if cohort:
            protocol_form.choice(workspace, whole or cohort)
            display.heading("Checks")
            cohort_review.checks(editor, cohort)
    elif tab == "Predictors":
        cohort_review.predictors(editor, cohort)
    elif tab == "Shape":
        cohort_shaping.show(editor, file, cohort)
    elif tab == pooled.TAB or whole is None:
        pooled.show(workspace, cohort)
    elif tab == "Table 1":
        describe.table_one(workspace, whole)
    elif tab == "Survival and flow":
        describe.survival_and_flow(workspace, whole)
    elif tab == "Missing data":
        if gappy := int(whole.predictors().isna().any().sum()):
            display.note(f"{count(gappy, 'predictor')} with gaps; up to {heat_maps.MOST_ROWS} are shown.")
            display.figure(heat_maps.missing_map(whole), "Missing data", whole.simulated)
        else:
            st.success("No predictor has a missing value.", icon=":material/check:")
    else:
        cohort_review.downloads(workspace, whole)
    if workspace.earlier:
        st.button("Undo the last change", on_click=workspace.undo, type="tertiary", icon=":material/undo:")
