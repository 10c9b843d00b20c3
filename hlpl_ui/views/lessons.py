"""One lesson, laid out for a projector."""

from contextlib import nullcontext

import streamlit as st

from hlpl_core.lessons.lesson import Lesson
from hlpl_ui import display
from hlpl_ui.controls import named
from hlpl_ui.text import plain

# Large type, packed so that the point, the control and the whole figure fit a projector's 1280 x 720.
# The finding keeps room for three lines, so that the figure stays still as the sentence changes.
# On a phone, a figure in such type scrolls sideways.
_PROJECTOR_STYLE = """<style>
[data-testid="stMainBlockContainer"] h1 { font-size: 1.25rem; padding: 0 0 0.75rem; }
[data-testid="stMainBlockContainer"] > [data-testid="stVerticalBlock"] { gap: 0; }
.st-key-lesson h2 { font-size: 1.35rem; padding: 0.75rem 0 0.5rem; }
.st-key-lesson :is(p, [data-testid="stSliderThumbValue"]) { font-size: 1.2rem; }
.st-key-lesson p.finding { font-size: 1.3rem; line-height: 1.35; min-height: 4.05em; }
.st-key-lesson :is([data-testid="stCaptionContainer"], [data-testid="stSliderTickBar"]) p { font-size: 1.05rem; }
.st-key-lesson [data-testid="stSliderTickBar"] { opacity: 1; }
.st-key-lesson [data-testid="stWidgetLabel"] { margin-bottom: 0.6rem; }
.st-key-lesson_figure { overflow-x: auto; }
.st-key-lesson_figure > [class*="st-key-figure"] { min-width: 52rem; }
</style>"""


def teach(lesson: Lesson) -> None:
    st.html(_PROJECTOR_STYLE)
    with st.container(key="lesson"):
        display.heading(lesson.point)
        control = lesson.control
        (left, right) = st.columns([1, 2], gap="large")
        value = left.select_slider(
            control.label,
            **named(control.stops),
            value=control.start,
            key=f"lesson:{lesson.title}",
            persist_state="session",
        )
        # On opening, the last lesson's result is wiped before any wait. After that, wiping would only flicker.
        opening = st.session_state.get("open lesson") != lesson.title
        st.session_state["open lesson"] = lesson.title
        said, shown = (right.empty(), st.empty()) if opening else (right.container(), st.container())
        with st.container(border=True):
            display.sentence(lesson.question, lead="Discuss.")
            with st.expander("Show an answer", key=f"answer:{lesson.title}"):
                display.sentence(lesson.answer)
        with shown, st.spinner(plain(lesson.waiting)) if opening else nullcontext():
            blocks = lesson.show(value)
        if opening:
            said = said.container()
            shown = shown.container()
        with shown, st.container(key="lesson_figure", gap=None):
            display.blocks(blocks, simulated=True, top=said)
