import streamlit as st

from hlpl_core.model.equation import Equation
from hlpl_core.model.file import model_bytes
from hlpl_core.report.sections import training
from hlpl_core.report.sections.cohort import sample_size
from hlpl_core.report.sections.endpoint import survival_name
from hlpl_core.report.sections.model_card import card_blocks
from hlpl_core.report.sections.points import points_tables
from hlpl_ui import display, needs
from hlpl_ui.controls import guarded, named, tabs
from hlpl_ui.frame import screen
from hlpl_ui.views import calculator, model_card, protocol_form

with screen("train", then="validate") as workspace:
    ways = ["From this cohort", "A published equation"]
    way = st.segmented_control(
        "Make a model",
        ways,
        default=ways[0],
        required=True,
        label_visibility="collapsed",
        key="way",
        persist_state="session",
    )
    if way == ways[1]:
        from hlpl_ui.views import equation_form

        equation_form.show(workspace)
        st.stop()
    cohort = needs.cohort(workspace, train=True)
    study = workspace.study
    display.finding(
        training.headline(study.metrics["c_index"], study.cohort.simulated)
        if study
        else "Train a model, and see how it does on patients whom it has not seen."
    )
    needs.warn_if_out_of_date(workspace)
    with st.container(border=True):
        protocol_form.choice(workspace, cohort)
        with st.container():
            if workspace.protocol.named.only:
                protocol_form.named_variables(workspace, cohort)
        with st.container(horizontal=True):
            st.button(
                "Train again" if study else "Train",
                type="primary" if study is None or workspace.out_of_date else "secondary",
                icon=":material/play_arrow:",
                disabled=workspace.busy,
                on_click=guarded(workspace.train),
            )
            if study:
                name = f"{'simulated_' * study.cohort.simulated}model.hlpl"
                model = workspace.finished_model()
                display.download("Save the model", lambda: model_bytes(model), name, "application/zip")
                calculator.offer(model)
        needs.job_outcome(workspace, with_progress=True)
        with st.expander("Settings", type="compact"):
            protocol_form.settings(workspace)

    equation = study and Equation.of(study.model)
    written = ["Equation", "Points"] if equation else ["Fusion"]
    results = ["Learners", "Survival classes", *written, "Model card"] if study else []
    tab = tabs(*results, "Sample size", key=f"train {results}")
    if study is None or tab == "Sample size":
        body = st.container()
        expected = st.number_input(
            "Expected Cox-Snell R², if an earlier study gives one", 0.001, 0.89, None, 0.01, "%g", width=380
        )
        with body:
            display.blocks(sample_size(workspace.stages(), expected), cohort.simulated)
        st.stop()
    if tab == "Model card":
        model_card.editor(workspace, model)
        section = card_blocks(model)
    elif tab == "Learners":
        section = training.learners(study)
    elif tab == "Survival classes":
        section = training.classes(study, st.selectbox("Model", **named(study.model.ensemble.labels), width=260))
    elif tab == "Points" and equation:
        section = points_tables(equation, survival_name(study.cohort, study.protocol))
    else:
        section = (
            training.equation(equation, survival_name(study.cohort, study.protocol))
            if equation
            else training.fusion(study)
        )
    display.blocks(section, study.cohort.simulated)
