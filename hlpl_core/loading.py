"""Importing the large libraries."""

import gc
from importlib import import_module
from types import ModuleType


def load(module: str) -> ModuleType:
    """With the garbage collector paused. Imports make no garbage, and its passes were a sixth of a first study."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        return import_module(module)
    finally:
        if collecting:
            gc.enable()
