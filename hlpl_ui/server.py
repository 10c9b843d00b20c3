"""What surrounds the screens in the web server: the visit cookie, the origin check, downloads, and tidying up."""

import asyncio
import os
import secrets
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from pathlib import PurePosixPath
from threading import Thread
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hlpl_core.locations import LOOPBACK
from hlpl_ui import access
from hlpl_ui.jobs import RUNNER
from hlpl_ui.visits import COOKIE, VISITS, is_token

_COOKIE_SECONDS = 30 * 24 * 3600


class VisitCookie:
    """Gives each browser an unguessable token that scripts cannot read. Its workspace is kept under that token."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("content-type", "").startswith("text/html"):
                    sent = HTTPConnection(scope).cookies.get(COOKIE, "")
                    token = sent if is_token(sent) else secrets.token_hex(32)
                    secure = "; Secure" if scope["scheme"] == "https" else ""
                    cookie = f"{COOKIE}={token}; Max-Age={_COOKIE_SECONDS}; Path=/; HttpOnly; SameSite=Lax{secure}"
                    headers.append("set-cookie", cookie)
                    headers["cache-control"] = "no-store"
            await send(message)

        if scope["type"] != "websocket":
            return await self.app(scope, receive, send_with_cookie)
        with VISITS.open_tab(HTTPConnection(scope).cookies.get(COOKIE, "")):
            return await self.app(scope, receive, send)


class SameOrigin:
    """Streamlit trusts any page on localhost, and looks up its public address on the internet to judge other pages."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(raw=scope.get("headers", []))
        if "origin" not in headers or urlsplit(headers["origin"]).netloc == headers.get("host"):
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await PlainTextResponse("HLPL answers only its own pages.", 403)(scope, receive, send)


class OwnDownloads:
    """Exchanges a ticket that Streamlit serves under /media for its file, given the cookie of the file's visitor."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        media = PurePosixPath("/", st.get_option("server.baseUrlPath"), "media")
        if scope["type"] != "http" or not scope["path"].startswith(f"{media}/"):
            return await self.app(scope, receive, send)
        messages: list[Message] = []

        async def hold_back(message: Message) -> None:
            messages.append(message)

        await self.app(scope, receive, hold_back)
        start, *body = messages
        ticket = b"".join(message["body"] for message in body)
        token = HTTPConnection(scope).cookies.get(COOKIE, "")
        content = VISITS.downloads(token).get(ticket)
        if content is None:
            refusal = "This download has expired, or is not yours. Allow cookies, and press its button again."
            return await PlainTextResponse(refusal, 404)(scope, receive, send)
        served = Headers(raw=start["headers"])
        headers = {name: served[name] for name in ("content-type", "content-disposition")}
        return await Response(content, headers=headers | {"cache-control": "no-store"})(scope, receive, send)


MIDDLEWARE = [Middleware(SameOrigin), Middleware(VisitCookie), Middleware(OwnDownloads)]


async def _expire_visits() -> None:
    while True:
        await asyncio.sleep(2)
        VISITS.expire()


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    if st.get_option("server.address") not in LOOPBACK and not access.SERVED:
        print("To serve other machines, use `hlpl app --host ADDRESS`, which keeps visitors apart.", file=sys.stderr)
        os._exit(2)  # an exception here would print a traceback
    # Screens compute side by side, so none could safely lift the limit that makes sums repeatable.
    os.environ["OMP_NUM_THREADS"] = "1"
    # The browser takes a moment to load its scripts; the first screen's imports fit in that time.
    Thread(target=import_module, args=("hlpl_ui.frame",), daemon=True).start()
    expiry = asyncio.create_task(_expire_visits())
    yield
    expiry.cancel()
    RUNNER.close()
