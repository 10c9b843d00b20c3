"""Each visitor's workspace, in memory only, until it is cleared or abandoned."""

import gc
import re
import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import RLock
from typing import TYPE_CHECKING

import streamlit as st

from hlpl_ui.access import IDLE_SECONDS
from hlpl_ui.downloads import Downloads

if TYPE_CHECKING:
    from hlpl_ui.workspace import Workspace

COOKIE = "hlpl_visit"


def is_token(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch(r"[0-9a-f]{64}", text) is not None


def current_token() -> str:
    """The token of the visitor whose screen is being drawn."""
    cookie = st.context.cookies.get(COOKIE)
    # With cookies blocked, the work lasts as long as the tab.
    return str(cookie if is_token(cookie) else st.session_state.setdefault("visit", secrets.token_hex(32)))


@dataclass
class _Visit:
    workspace: "Workspace"
    account: str
    seen: float
    downloads: Downloads = field(default_factory=Downloads)


class Visits:
    def __init__(self, idle_seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.idle_seconds = idle_seconds
        self._clock = clock
        self._visits: dict[str, _Visit] = {}
        self._sign_outs: dict[str, float] = {}
        self._tabs = Counter[str]()
        self._lock = RLock()
        self._untidy = False

    def workspace(self, token: str, account: str = "", opened: float = 0) -> "Workspace | None":
        """None for a tab that was `opened` before a sign-out. Someone else at the same browser starts afresh."""
        from hlpl_ui.workspace import Workspace

        with self._lock:
            if self.signed_out(token, opened):
                return None
            if token in self._visits and self._visits[token].account != account:
                self.sign_out(token, opened)
            if token not in self._visits:
                self._visits[token] = _Visit(Workspace(), account, 0)
            self._visits[token].seen = self._clock()
            return self._visits[token].workspace

    def sign_out(self, token: str, moment: float) -> None:
        """A tab keeps the identity that it was opened with, so every tab opened before `moment` is shut out."""
        with self._lock:
            self._sign_outs[token] = moment
            self.clear(token)

    def signed_out(self, token: str, opened: float) -> bool:
        return opened < self._sign_outs.get(token, opened)

    def downloads(self, token: str) -> Downloads:
        """A visit's downloads. A token that has no visit has none."""
        visit = self._visits.get(token)
        return visit.downloads if visit else Downloads()

    @contextmanager
    def open_tab(self, token: str) -> Iterator[None]:
        """A visit is not abandoned while a tab shows it."""
        with self._lock:
            self._tabs += Counter([token])
        try:
            yield
        finally:
            with self._lock:
                self._tabs -= Counter([token])
                if token in self._visits:
                    self._visits[token].seen = self._clock()

    def clear(self, token: str) -> None:
        with self._lock:
            visit = self._visits.pop(token, None)
        if visit and visit.workspace.job:
            visit.workspace.job.cancel()
        self._untidy |= visit is not None

    def expire(self) -> None:
        if self._untidy:  # by now, no screen is still using what was forgotten
            self._untidy = False
            gc.collect()  # a workspace refers to itself, so its patients would otherwise linger in memory
        with self._lock:
            for token, visit in list(self._visits.items()):
                if token not in self._tabs and self._clock() - visit.seen > self.idle_seconds:
                    self.clear(token)


VISITS = Visits(IDLE_SECONDS)
