"""The published scores of one patient."""

from collections.abc import Sequence

import streamlit as st

from hlpl_core.clinical.scores import INPUTS, SCORES, Account, Score, account
from hlpl_core.model.record import Records
from hlpl_core.wording import in_sentence, listing
from hlpl_ui.text import plain

WITHOUT_CANCER = "Surveillance"
WITH_CANCER = [score for score in SCORES.values() if score.shown_at_bedside and score.section != WITHOUT_CANCER]


def accounts(record: Records, scores: Sequence[Score]) -> list[tuple[Score, Account]]:
    values = record.known()
    return [(score, account(score, values)) for score in scores]


def ready(found: list[tuple[Score, Account]]) -> list[tuple[Score, Account]]:
    return [(score, own) for score, own in found if own.is_given]


def show(found: list[tuple[Score, Account]], by_section: bool = False) -> None:
    section = None
    for score, own in ready(found):
        if by_section and score.section != section:
            st.caption(f"**{(section := score.section)}**")
        with st.expander(f"**{plain(score.name)}** &nbsp; {plain(own.headline or '')}"):
            st.markdown(plain(own.meaning))
            st.markdown("".join(f"- {plain(line)}\n" for line in own.working))
            st.caption(plain(f"{score.applies_to.rstrip('.')}. {score.citation}"))


def published(figures: list[str]) -> None:
    if figures:
        st.caption("**What happened to published groups**, which is no estimate for this patient")
        st.markdown("\n\n".join(map(plain, figures)))


def still_needed(found: list[tuple[Score, Account]], heading: str) -> None:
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
        if not own.is_given
    ]
    if rows:
        st.caption(f"**{heading}**")
        st.markdown("\n".join(rows))
