"""The published scores of one patient."""

from collections.abc import Sequence

import numpy as np
import streamlit as st

from hlpl_core.clinical.scores import INPUTS, SCORES, Account, Score, account
from hlpl_core.model.record import Records
from hlpl_core.wording import in_sentence, listing
from hlpl_ui.text import plain

WITHOUT_CANCER = "Surveillance"


def accounts(record: Records, sections: Sequence[str]) -> list[tuple[Score, Account]]:
    values = {key: known[0] for key, known in record.inputs.items() if not np.isnan(known[0])}
    return [
        (score, account(score, values))
        for score in SCORES.values()
        if score.shown_at_bedside and score.section in sections
    ]


def ready(found: list[tuple[Score, Account]]) -> list[tuple[Score, Account]]:
    return [(score, own) for score, own in found if own.headline and not own.not_applicable]


def show(found: list[tuple[Score, Account]]) -> None:
    section = None
    for score, own in ready(found):
        if score.section != section:
            st.caption(f"**{(section := score.section)}**")
        with st.expander(f"**{plain(score.name)}** &nbsp; {plain(own.headline or '')}"):
            st.markdown(plain(own.meaning))
            st.markdown("".join(f"- {plain(line)}\n" for line in own.working))
            st.caption(plain(f"{score.applies_to.rstrip('.')}. {score.citation}"))


def still_needed(found: list[tuple[Score, Account]]) -> None:
    rows = [
        f"- **{plain(score.name)}**: "
        + plain(
            f"does not apply. {own.not_applicable}"
            if own.not_applicable
            else f"needs {listing((in_sentence(INPUTS[key].label) for key in own.needs), 8)}"
            if own.needs
            else " ".join(own.working)
        )
        for score, own in sorted(found, key=lambda pair: (bool(pair[1].not_applicable), len(pair[1].needs)))
        if own.not_applicable or not own.headline
    ]
    if rows:
        st.caption("**What the others need**")
        st.markdown("\n".join(rows))
