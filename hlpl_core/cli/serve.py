"""`hlpl app`."""

import os
import socket
import sys
import tomllib
from pathlib import Path
from typing import Annotated

import typer

from hlpl_core.errors import InputError
from hlpl_core.locations import LOOPBACK, site_folder
from hlpl_core.storage import read_bytes

_SIGN_IN_KEYS = ("redirect_uri", "cookie_secret", "client_id", "client_secret", "server_metadata_url")


def app(
    port: Annotated[int | None, typer.Option(metavar="N", help="By default 8501, or the next that is free.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the app in a browser.")] = True,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Serve several people, listening on this address.")
    ] = None,
    name: Annotated[
        list[str] | None, typer.Option(metavar="HOSTNAME", help="What visitors type to reach it. Repeatable.")
    ] = None,
    sign_in: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Make visitors sign in, with these OIDC settings.")
    ] = None,
    no_sign_in: Annotated[bool, typer.Option("--no-sign-in", help="Let in anyone who can reach the address.")] = False,
    idle_minutes: Annotated[
        float, typer.Option(metavar="N", min=0, help="With --host: forget a visit this long after its last tab closes.")
    ] = 30,
) -> None:
    """Start the web app: for this machine only, unless --host is given."""
    import runpy

    flags = [] if port is None else [f"--server.port={port}"]
    if host or not browser:
        flags.append("--server.headless=true")
    if host is None and (name or sign_in or no_sign_in):
        raise InputError("--name, --sign-in and --no-sign-in are for serving several people. Add --host ADDRESS.")
    if host is not None:
        if sign_in and no_sign_in:
            raise InputError("Give --sign-in FILE or --no-sign-in, not both.")
        if host not in LOOPBACK and not (sign_in or no_sign_in):
            raise InputError(
                f"Anyone who can reach {host} could use the app. Add --sign-in FILE, or --no-sign-in to accept that."
            )
        names = name or [socket.gethostname() if host in ("0.0.0.0", "::") else host]
        # Unless it is told its own name, Streamlit asks a service on the internet for it.
        flags += [f"--server.address={host}", f"--browser.serverAddress={names[0]}"]
        flags += [f"--server.allowedHosts={allowed}" for allowed in (*names, *LOOPBACK)]
        flags += [f"--secrets.files={_checked(sign_in)}"] if sign_in else []
        os.environ |= {"HLPL_SERVED": "sign-in" if sign_in else "open", "HLPL_IDLE_MINUTES": str(idle_minutes)}
    sys.argv = ["streamlit", "run", str(site_folder() / "app.py"), *flags]
    runpy.run_module("streamlit", run_name="__main__")


def _checked(path: Path) -> Path:
    try:
        settings = tomllib.loads(read_bytes(path, 10**6).decode(errors="replace"))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"'{path}' is not TOML: {error}. Correct it.") from None
    if missing := [key for key in _SIGN_IN_KEYS if key not in settings.get("auth", {})]:
        raise InputError(f"'{path}' lacks {', '.join(missing)}. Add them under [auth].")
    rules = {key: settings.get("hlpl", {}).get(key, []) for key in ("allow", "subjects")}
    for key, entries in rules.items():
        if not isinstance(entries, list) or not all(isinstance(entry, str) for entry in entries):
            raise InputError(f"""In '{path}', write {key} as a list of quoted text: {key} = ["...", "..."]""")
    if not any(rules.values()):
        raise InputError(f"""'{path}' does not say who may sign in. Under [hlpl], add: allow = ["*@example.org"]""")
    if path.suffix != ".toml":
        raise InputError(f"Rename '{path}' to end in .toml.")
    return path.resolve()
