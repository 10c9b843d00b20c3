"""The files that one visitor has asked to download.

Streamlit serves a download to anyone who has its link, and confuses large files that differ only slightly. So it is
never given a file: it gets a random ticket, which `server.OwnDownloads` exchanges for the file on its way out.
"""

import secrets
from collections import deque

KEPT = 4  # a browser fetches a file as soon as it is made, so older ones need not fill the memory


class Downloads:
    """The latest files of one visit, each under its ticket."""

    def __init__(self) -> None:
        self._files: deque[tuple[bytes, bytes]] = deque(maxlen=KEPT)

    def add(self, content: bytes) -> bytes:
        """Keep a file, and return its ticket."""
        ticket = secrets.token_bytes(32)
        self._files.append((ticket, content))
        return ticket

    def get(self, ticket: bytes) -> bytes | None:
        """The file of a ticket, or None if the ticket is too old or belongs to another visit."""
        return dict(self._files.copy()).get(ticket)
