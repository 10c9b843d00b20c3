"""Ctrl-C."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

EXIT_CODE = 130  # by the shells' convention


@contextmanager
def stopping_on_ctrl_c() -> Iterator[None]:
    """After Ctrl-C, exit as stopped, whichever error a library has made of the interruption."""
    pressed = False

    def interrupt(*_: object) -> None:
        nonlocal pressed
        pressed = True
        raise KeyboardInterrupt

    earlier = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except BaseException:
        if not pressed:
            raise
        print("Stopped.", file=sys.stderr)
        sys.exit(EXIT_CODE)
    finally:
        signal.signal(signal.SIGINT, earlier)
