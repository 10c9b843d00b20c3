import streamlit as st

from hlpl_core.report.browser import find_browser
from hlpl_core.report.document import study_document
from hlpl_core.report.export import render
from hlpl_core.report.sections import methods, tripod
from hlpl_core.wording import listing
from hlpl_ui import display, needs
from hlpl_ui.controls import tabs
from hlpl_ui.frame import screen
from hlpl_ui.views import report_options
from hlpl_ui.workspace import EXPERIMENTS, experiment_inputs

FILES = {
    ".html": ("Web page", "report.html", "text/html"),
    ".docx": ("Word", "report.docx", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"),
    ".pdf": ("PDF", "report.pdf", "application/pdf"),
    ".xlsx": ("Tables (Excel)", "tables.xlsx", "application/vnd.ms-excel"),
    ".zip": ("Figures (SVG, PDF, PNG, TIFF)", "figures.zip", "application/zip"),
}

with screen("report", then="patient") as workspace:
    study = needs.study(workspace)
    second = tuple(workspace.validations().values())
    simulated = study.cohort.simulated or any(own.cohort.simulated for own in second)
    trials = workspace.made.get((EXPERIMENTS, experiment_inputs(study)))
    options = workspace.document.report
    extras = [f"the validation on {own.name}" for own in second] + (["the paper's experiments"] if trials else [])
    held = listing(["the methods", "every table and figure", *extras, "a TRIPOD+AI checklist"])
    display.finding(f"The report holds {'what you have chosen' if options.omits else held}, and no patient's row.")

    jobs = {
        "Report": ("Build the report", [".docx", ".html", ".pdf", ".xlsx"]),
        "Figures": ("Export the figures", [".zip"]),
    }
    if not find_browser():
        jobs = {"Report": ("Build the report", [".docx", ".html", ".xlsx"])}
        st.info(
            "For the PDF, the figure files and the figures in Word, install Chrome or Chromium and reload this page.",
            icon=":material/info:",
        )
    for column, (title, (label, formats)) in zip(st.columns(len(jobs), border=True), jobs.items(), strict=True):
        with column:
            st.markdown(f"**{title}**")
            made = needs.on_request(
                workspace,
                title,
                label,
                (study, second, trials, repr(options)),
                render,
                study,
                formats,
                second,
                trials,
                options,
            )
            with st.container(horizontal=True):
                for suffix, content in (made or {}).items():
                    label, name, mime = FILES[suffix]
                    display.download(label, lambda content=content: content, "simulated_" * simulated + name, mime)

    report_options.show(
        workspace,
        lambda: workspace.memory.remember(
            ("report", study, second, trials), lambda: study_document(study, second, trials)
        ),
    )

    sections = {
        "Methods": lambda: methods.methods(study),
        "Limitations": lambda: methods.limitations(study, bool(second)),
        "TRIPOD+AI": lambda: tripod.checklist(study, bool(second)),
    }
    display.blocks(sections[tabs(*sections, key="report")](), simulated)
