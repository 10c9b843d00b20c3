"""A protocol is data: one TOML file in this folder for each."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from hlpl_core.errors import InputError
from hlpl_core.protocols.schema import Protocol
from hlpl_core.wording import quoted

NAMES = ("hlpl", "hlpl-paper", "cox", "early-recurrence", "one-year", "transplant")
__all__ = ["NAMES", "Protocol", "get_protocol", "yes_or_no_protocol"]


def get_protocol(protocol: str | dict[str, Any] | Protocol = "hlpl", **changes: Any) -> Protocol:
    """A protocol by name, or from saved settings, with any `changes`: get_protocol("hlpl", clusters={"k": 4})."""
    if isinstance(protocol, dict):
        protocol = _named(str(protocol.get("name", "hlpl"))).changed(**protocol)
    return (protocol if isinstance(protocol, Protocol) else _named(protocol)).changed(**changes)


def yes_or_no_protocol() -> Protocol:
    """The first protocol that needs no follow-up times."""
    return next(protocol for protocol in map(_named, NAMES) if protocol.classes.yes_or_no)


@cache
def _named(name: str) -> Protocol:
    if name not in NAMES:
        raise InputError(f"There is no protocol '{name}'. Choose {quoted(NAMES, last='or')}.")
    return Protocol.model_validate(tomllib.loads((files(__name__) / f"{name}.toml").read_text("utf-8")))
