"""What needs Chrome or Chromium: printing to PDF, and figures as files. One browser serves a whole batch."""

import asyncio
import base64
import io
from collections.abc import Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import plotly.graph_objects as go

from hlpl_core.errors import InputError

Result = TypeVar("Result")
DOTS_PER_INCH = 300
_BITMAPS: dict[str, dict[str, Any]] = {"png": {"compress_level": 3}, "tiff": {"compression": "tiff_lzw"}}
# No connection can be made to port 0, so the browser's own background requests go nowhere.
_OFFLINE: dict[str, Any] = {"proxy_server": "127.0.0.1:0"}


def find_browser() -> str | None:
    from choreographer.browsers import Chromium

    path: str | None = Chromium.find_browser(skip_local=False)
    return path


def require_browser() -> None:
    if not find_browser():
        raise InputError(
            "PDF and figure export need Chrome or Chromium, and neither was found. Install one (on Debian or Ubuntu: "
            "apt install chromium), or set BROWSER_PATH to it. The HTML report and the workbook need no browser."
        )


def _run(work: Coroutine[Any, Any, Result]) -> Result:
    from choreographer.errors import BrowserFailedError

    with ThreadPoolExecutor(1) as thread:  # a notebook already has an event loop in this one
        try:
            return thread.submit(asyncio.run, asyncio.wait_for(work, 600)).result()
        except BrowserFailedError:
            raise InputError(
                "Chrome would not start. Check that the folder for temporary files has room and a short path, or set "
                "BROWSER_PATH to another Chrome or Chromium."
            ) from None


def print_pdf(html: str) -> bytes:
    """The page goes to the browser through a pipe, never through a file. It may set `window.drawn` to a promise."""
    import choreographer

    async def work() -> bytes:
        async with choreographer.Browser(**_OFFLINE) as browser:
            tab = await browser.create_tab("about:blank")
            frame = (await tab.send_command("Page.getFrameTree"))["result"]["frameTree"]["frame"]["id"]
            await tab.send_command("Page.setDocumentContent", {"frameId": frame, "html": html})
            loaded = "new Promise(done => document.readyState == 'complete' ? done() : addEventListener('load', done))"
            await tab.send_command(
                "Runtime.evaluate", {"expression": f"{loaded}.then(() => window.drawn)", "awaitPromise": True}
            )
            printed = await tab.send_command("Page.printToPDF", {"preferCSSPageSize": True, "printBackground": True})
            return base64.b64decode(printed["result"]["data"])

    require_browser()
    return _run(work())


def render_figures(figures: Sequence[go.Figure], formats: Sequence[str], grey: bool = False) -> list[dict[str, bytes]]:
    """Each figure, at the size that its layout gives, in each format: svg, pdf, png or tiff."""
    import kaleido

    drawn_as = {form: "png" if form in _BITMAPS else form for form in formats}

    async def work() -> list[dict[str, bytes]]:
        async with kaleido.Kaleido(n=2, mathjax=False, **_OFFLINE) as renderer:

            async def render(figure: go.Figure) -> dict[str, bytes]:
                size = {"width": figure.layout.width, "height": figure.layout.height}
                scales = {form: DOTS_PER_INCH / 96 if form == "png" else 1 for form in drawn_as.values()}
                return {
                    form: await renderer.calc_fig(figure, size | {"format": form, "scale": scale})
                    for form, scale in scales.items()
                }

            return await asyncio.gather(*map(render, figures))

    require_browser()
    return [
        {form: _bitmap(drawn["png"], form, grey) if form in _BITMAPS else drawn[form] for form in formats}
        for drawn in _run(work())
    ]


def _bitmap(png: bytes, form: str, grey: bool) -> bytes:
    """With no transparency, and with the resolution stated: journals' checks read both from the file."""
    from PIL import Image

    saved = io.BytesIO()
    image = Image.open(io.BytesIO(png)).convert("L" if grey else "RGB")
    image.save(saved, form, dpi=(DOTS_PER_INCH, DOTS_PER_INCH), **_BITMAPS[form])
    return saved.getvalue()
