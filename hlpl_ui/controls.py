"""Widgets that edit the workspace. The workspace is the truth: each is set from it on every run."""

import logging
import traceback
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import streamlit as st

from hlpl_core.cohort.files.opening import Upload
from hlpl_core.cohort.variable import Variable
from hlpl_core.errors import InputError
from hlpl_ui.workspace import Workspace


def explain_error(error: Exception) -> str:
    if isinstance(error, InputError):
        return error.message
    # The message is left out of the log, since it may quote a patient's values.
    logging.getLogger("hlpl").error("%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return f"HLPL met a fault of its own here ({type(error).__name__}). Your work is kept; try another setting."


def guarded(action: Callable[..., object], *arguments: Any, **options: Any) -> Callable[[], None]:
    """A callback whose refusal shows at the top of the screen, with everything left as it was."""

    def callback() -> None:
        try:
            action(*arguments, **options)
        except Exception as error:
            st.session_state["refusal"] = explain_error(error)

    return callback


def bound(
    widget: Callable[..., Any], label: str, value: Any, save: Callable[[Any], object], key: str = "", **options: Any
) -> None:
    key = key or f"bound:{label}"
    st.session_state[key] = value
    widget(label, key=key, on_change=guarded(lambda: save(st.session_state[key])), **options)


def setting(workspace: Workspace, path: str, widget: Callable[..., Any], label: str, **options: Any) -> None:
    """A widget for one protocol setting, named as in a settings file: "prepare.z_limit"."""
    step, name = path.split(".")
    value = getattr(getattr(workspace.protocol, step), name)
    bound(widget, label, value, lambda new: workspace.change_protocol(**{step: {name: new}}), path, **options)


def named(names: dict[Any, str]) -> dict[str, Any]:
    """Arguments for a choice widget that shows names and returns values."""
    return {"options": list(names), "format_func": names.__getitem__}


def tabs(*titles: str, key: str) -> str:
    """Draws a row of tabs and returns the open one's title, so that only its content is computed."""
    row = st.tabs(titles, key=f"tabs:{key}", on_change="rerun")
    return next((title for title, tab in zip(titles, row, strict=True) if tab.open), titles[0])


def pick_variable(label: str, variables: Sequence[Variable], positions: Iterable[int], key: str) -> int:
    by_name = {variables[position].name: position for position in positions}
    labels = {name: variables[position].label for name, position in by_name.items()}
    return by_name[st.selectbox(label, **named(labels), key=key, width=380, persist_state="session")]


def uploader(label: str, take: Callable[[Upload], object], **options: Any) -> None:
    """Hands over each file once, then empties itself."""
    turn = f"turn:{label}"
    key = f"upload:{label}:{st.session_state.setdefault(turn, 0)}"

    def on_upload() -> None:
        if file := st.session_state[key]:
            st.session_state[turn] += 1
            take(Upload(file.name, file.getvalue()))

    st.file_uploader(label, key=key, on_change=guarded(on_upload), **options)
