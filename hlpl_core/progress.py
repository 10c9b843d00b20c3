"""Telling a caller how far long work has come."""

from collections.abc import Callable

Progress = Callable[[float, str], None]  # the share done, from 0 to 1, and what is happening


def silent(share: float, message: str) -> None:
    """Progress that no one watches."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """Progress for a step that takes the whole from `start` to `end`."""
    return lambda share, message: progress(start + share * (end - start), message)
