import streamlit as st

from hlpl_ui import access, display
from hlpl_ui.frame import SCREENS, screen
from hlpl_ui.views import calculator, saving

DOORS = (
    (
        "For a clinician",
        "From diagnosis to follow-up: one patient's chance of survival, its range, the reasons and the scores.",
        {"patient": "Estimate survival", "scores": "Work out stages and scores"},
    ),
    (
        "For a researcher",
        "Go from the file that you already have to hazard ratios, a tested model and a report.",
        {"cohort": "Upload a cohort", "genes_apply": "Apply a gene signature"},
    ),
    (
        "For a teacher",
        "Short lessons, from censoring to leakage, each with a control to move and a question to discuss.",
        {"learn": "Open the lessons"},
    ),
)

with screen("home", title="Survival in liver cancer") as workspace:
    display.finding("HLPL turns a hospital's spreadsheet into a validated, explained survival model.")
    with st.grid(3, min_column_width=230):
        for title, offer, links in DOORS:
            with st.container(border=True, height="stretch"):
                st.header(title, anchor=False)
                st.write(offer)
                for name, label in links.items():
                    SCREENS[name].link(label)
    with st.container(border=True):
        if workspace.document.file:
            st.header("Your study", anchor=False)
            display.sentence(f"{workspace.document.file.upload.name} is open, as you left it.")
            SCREENS["train" if workspace.study or workspace.busy else "cohort"].link("Carry on")
        else:
            st.header("See a finished study", anchor=False)
            st.write("One click trains and tests a model on 227 real patients, and fills every research screen.")
            if st.button("Run the demo study", type="primary", icon=":material/play_arrow:"):
                from hlpl_ui.needs import open_demo

                open_demo(workspace, "resection", train=True)
                st.switch_page(SCREENS["train"].path)
    with st.container(border=True):
        calculator.offer_bundled()
    with st.container(border=True):
        st.header("Saved studies", anchor=False)
        saving.reopen(workspace)
    kept = (
        "Your work is in this server's memory, hidden from other visitors"
        if access.SERVED
        else "Everything stays on this computer"
    )
    st.caption(f"{kept}. HLPL is for research and teaching, and is not a medical device.")
