"""Choosing a model at the bedside: the one just trained, a bundled or shelved one, or a file."""

from collections import Counter
from functools import lru_cache, partial
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from hlpl_core.clinical.pathway import SITUATIONS
from hlpl_core.cohort.files.opening import Upload
from hlpl_core.errors import InputError
from hlpl_core.locations import named_models
from hlpl_core.model.file import load_model, parse_model
from hlpl_core.model.model import Model
from hlpl_core.wording import unused_name
from hlpl_ui.bedside import Bedside
from hlpl_ui.controls import bound, named, uploader
from hlpl_ui.text import plain
from hlpl_ui.workspace import Workspace

_TRAINED = ":trained"
_BUNDLED = {name for situation in SITUATIONS.values() for name in situation.models}


@lru_cache(maxsize=32)
def _shelved(path: Path, changed: int) -> Model | InputError:
    """Shared between visitors, which is safe: a model is read-only and holds no patient."""
    try:
        return load_model(path)
    except InputError as error:
        return error


def saved_models(workspace: Workspace) -> tuple[dict[str, Model], list[InputError]]:
    """Those that are bundled, in the library or opened; and why any could not be read."""
    models = dict[str, Model]()
    faults = []
    for name, path in named_models().items():
        found = _shelved(path, path.stat().st_mtime_ns)
        if isinstance(found, InputError):
            faults.append(found)
        else:
            models[name] = found
    return models | {f":{name}": model for name, model in workspace.opened_models.items()}, faults


def open_model(workspace: Workspace, upload: Upload) -> str:
    """Gives its key among the saved models."""
    model = parse_model(upload.content, upload.name)
    # Two files may have one name, and another tab may be using the first.
    name = unused_name(upload.name, [_TRAINED[1:], *workspace.opened_models])
    workspace.opened_models[name] = model
    return f":{name}"


def titles_of(models: dict[str, Model]) -> dict[str, str]:
    uses = Counter(model.card.title for model in models.values())
    return {
        name: model.card.title
        + (f" ({name.lstrip(':')})" if name[0] == ":" or uses[model.card.title] > 1 else "")
        + (", simulated data" if model.card.simulated else "")
        for name, model in models.items()
    }


def pick_model(workspace: Workspace, bedside: Bedside, notices: DeltaGenerator) -> Model | None:
    """None while those of the situation are used. The model just trained opens unless a situation has been chosen."""
    saved, faults = saved_models(workspace)
    own = {_TRAINED: workspace.finished_model()} if workspace.study else {}
    own |= {name: model for name, model in saved.items() if name not in _BUNDLED}
    models = own | saved

    def take(upload: Upload) -> None:
        bedside.chosen = open_model(workspace, upload)

    if bedside.chosen not in (None, *models):  # the answers were about a model that has gone
        bedside.chosen = None
        bedside.answers = {}
        notices.info("The model that was in use is no longer open.", icon=":material/info:")
    if bedside.chosen is None and bedside.situation is None and workspace.study:
        bedside.chosen = _TRAINED
    if own or bedside.chosen:
        save = partial(setattr, bedside, "chosen")
        shown = named(titles_of(models)) | {"placeholder": "Or choose a model"}
        with st.container(key="model_choice"):
            bound(st.selectbox, "Model", bedside.chosen, save, **shown)
    with st.popover("Open a model", icon=":material/folder_open:", type="tertiary"):
        uploader("A .hlpl file", take, type="hlpl")
        for fault in faults:
            st.warning(plain(fault.message))
    if bedside.chosen == _TRAINED:
        from hlpl_ui.needs import warn_if_out_of_date

        with notices:
            warn_if_out_of_date(workspace)
    return models[bedside.chosen] if bedside.chosen else None
