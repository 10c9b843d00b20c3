"""Saving the study, and opening a saved one."""

from datetime import datetime
from pathlib import Path

import streamlit as st

from hlpl_core.cohort.files.opening import Upload
from hlpl_core.wording import file_stem
from hlpl_ui import access, ahead, display
from hlpl_ui.controls import bound, guarded, uploader
from hlpl_ui.keeping import SUFFIX, recent_studies, title_of
from hlpl_ui.text import plain
from hlpl_ui.workspace import Workspace

_MOST_OPEN = 5


def save(workspace: Workspace, key: str) -> None:
    document = workspace.document
    keeper = workspace.keeper
    assert document.file

    def content() -> bytes:
        from hlpl_core.document.study_file import study_bytes

        return study_bytes(workspace.saved())

    def keep(wanted: bool) -> None:
        if wanted:
            keeper.start(workspace.document)
            workspace.keep_saved()
            keeper.wait()
        else:
            keeper.stop(keeper.path_of(workspace.document))

    st.write(
        "One file with the data, settings, model and results. **It holds patient data**, so keep it as you keep the "
        "cohort's own file."
    )
    simulated = "simulated_" if document.cohort and document.cohort.simulated else ""
    name = simulated + file_stem(Path(document.file.upload.name).stem).removeprefix(simulated) + SUFFIX
    display.download("Download the study", content, name, "application/zip", "primary", place=key)
    if not access.SERVED:
        kept = keeper.path_of(document)
        bound(st.toggle, "Keep it saved on this computer", bool(kept), keep, f"keep:{key}")
        display.note(f"Every change is saved to {kept}." if kept else "It will then be listed on Home after a restart.")


def open_upload(workspace: Workspace, upload: Upload) -> None:
    from hlpl_core.document.study_file import parse_study

    workspace.reopen(parse_study(upload.content, upload.name))


def _open_kept(workspace: Workspace, path: Path) -> None:
    from hlpl_core.document.study_file import read_study

    workspace.keeper.wait()
    workspace.reopen(read_study(path))
    workspace.keeper.start(workspace.document, path)


def reopen(workspace: Workspace) -> None:
    kept = recent_studies()
    now = workspace.keeper.path_of(workspace.document)
    if kept:
        ahead.load("hlpl_core.document.study_file")
    for path in kept[:_MOST_OPEN]:
        _kept_study(workspace, path, path == now)
    if older := kept[_MOST_OPEN:]:
        with st.expander(f"{len(older)} older"):
            for path in older:
                _kept_study(workspace, path, path == now)
    uploader(f"Open a saved study ({SUFFIX})", lambda upload: open_upload(workspace, upload))


def _kept_study(workspace: Workspace, path: Path, is_open: bool) -> None:
    saved_at = datetime.fromtimestamp(path.stat().st_mtime).astimezone()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{plain(title_of(path))}** · {saved_at:%d %b %Y, %H:%M}", width="stretch")
        label = "Open now" if is_open else "Reopen"
        st.button(label, key=f"reopen:{path.name}", disabled=is_open, on_click=guarded(_open_kept, workspace, path))
        with st.popover("Delete", type="tertiary", key=f"ask:{path.name}"):
            st.write("This deletes the saved study from this computer. It cannot be undone.")
            st.button("Delete it", key=f"delete:{path.name}", on_click=guarded(workspace.keeper.delete, path))
