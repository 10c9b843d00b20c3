import streamlit as st

from hlpl_core.clinical.scores import SCORES
from hlpl_core.protocols import NAMES, get_protocol
from hlpl_core.report.sections import experiments, extras, transplant
from hlpl_core.report.sections.cohorts_together import cohorts_together
from hlpl_core.report.sections.comparison import comparison
from hlpl_core.study.papers.transplant import criteria_comparisons
from hlpl_core.study.performance.contest import compare_protocols
from hlpl_core.study.performance.experiments import run_experiments
from hlpl_core.wording import listing
from hlpl_ui import display, needs
from hlpl_ui.controls import guarded, named, tabs
from hlpl_ui.frame import SCREENS, screen
from hlpl_ui.views import external, performance, protocol_form
from hlpl_ui.workspace import COMPARISON, EXPERIMENTS, experiment_inputs

with screen("validate", then="explain") as workspace:
    with st.container():
        if workspace.study is None:
            SCREENS["hospitals"].link("Have a model's file already? Test it on your patients")
    study = needs.study(workspace)
    choices = ["This cohort", "Another cohort", "Other protocols", "The paper's figures"]
    if not study.cohort.settings.timed:
        choices.remove("Other protocols")
    if len(workspace.document.outside) > 1:
        choices.insert(2, "Side by side")
    source = st.segmented_control(
        "Test on",
        choices,
        default=choices[0],
        required=True,
        label_visibility="collapsed",
        key="tested on",
        persist_state="session",
    )

    if source == "This cohort":
        performance.show(workspace, study, study.fold_names)
        with st.expander("Test another way"):
            protocol_form.scheme(workspace, width=300)
            st.button("Train and test again", disabled=workspace.busy, on_click=guarded(workspace.train))
            needs.job_outcome(workspace)
    elif source == "Another cohort":
        external.show(workspace)
    elif source == "Side by side":
        found = workspace.validations()
        if found:
            section = workspace.memory.remember(
                (study, *found.values()), lambda: cohorts_together(study, [*found.values()])
            )
            simulated = study.cohort.simulated or any(own.cohort.simulated for own in found.values())
            display.blocks(section, simulated)
        if waiting := [outside.place for outside in workspace.document.outside if outside.place not in found]:
            display.sentence(f"A question about {listing(waiting)} is open. Answer it under Another cohort.")
    elif source == "Other protocols":
        titles = {name: get_protocol(name).title for name in NAMES if name != study.protocol.name}
        # After a reload or a reopening, the comparison that was made is shown, whichever protocols it had.
        key = f"beside {study.protocol.name}"
        if key not in st.session_state:
            st.session_state[key] = list(next(reversed(workspace.contests(study)), list(titles)[:2]))
        others = st.multiselect(f"Set {study.protocol.title} beside", **named(titles), key=key)
        entrants = (study.protocol, *others)
        if comparators := needs.on_request(
            workspace,
            COMPARISON,
            "Compare on the same folds",
            (study.key, tuple(others)),
            compare_protocols,
            study.source,
            entrants,
            study.seed,
        ):
            display.blocks(comparison(comparators, study.protocol.title), study.cohort.simulated)
    elif extras.of(study):
        repeatable = {place: found for place, found in workspace.validations().items() if extras.of(study, found)}
        place = (
            st.selectbox("Patients", list(repeatable), index=None, placeholder="This cohort", width=320)
            if repeatable
            else None
        )
        outside = repeatable.get(place or "")
        own = extras.of(study, outside)
        title = tabs(*own, key=f"paper {list(own)}")
        if title == transplant.AGAINST_CRITERIA:
            with st.container(horizontal=True):
                models = {model.label: model for model in criteria_comparisons(study, outside)}
                model = models[st.selectbox("Model", list(models), width=280)]
                names = {key: SCORES[key].name for key in model.criteria}
                criterion = st.selectbox("Curves beside", **named(names), width=220)
            section = transplant.against_criteria(study, model, criterion or "")
        else:
            section = workspace.memory.remember((study, outside, title), own[title])
        display.blocks(section, study.cohort.simulated or bool(outside and outside.cohort.simulated))
    else:
        st.write(
            "The HLPL paper's comparison of methods, its training-size curves and its SHAP figures, on your "
            "cohort. This trains over thirty models: about half a minute for a few hundred patients."
        )
        inputs = experiment_inputs(study)
        if results := needs.on_request(
            workspace, EXPERIMENTS, "Run the experiments", inputs, run_experiments, study.cohort, study.seed
        ):
            sections = {
                "Methods and phases": experiments.methods,
                "Training size": experiments.training_size,
                "SHAP": experiments.tree_explanations,
            }
            display.blocks(sections[tabs(*sections, key="experiments")](results), results.simulated)
