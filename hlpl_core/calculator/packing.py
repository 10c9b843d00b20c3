"""Nested data and its arrays as compact text, which `web/unpacking.js` reads back."""

import base64
import json
import zlib
from typing import Any

import numpy as np

_ALIGNMENT = 8  # bytes; a browser reads numbers in place only from such offsets


def packed(data: object) -> str:
    """Base 64 of the deflated bytes: the length of a JSON document, that document, and then its arrays.

    Base 64 has no '<', so nothing in the data can end the element that holds it.
    """
    arrays = bytearray()

    def set_apart(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        is_whole = value.dtype.kind in "iub"
        reference = {"$array": "int32" if is_whole else "float64", "offset": len(arrays), "shape": value.shape}
        arrays.extend(_padded(value.astype("<i4" if is_whole else "<f8").tobytes()))
        return reference

    document = _padded(json.dumps(data, default=set_apart, allow_nan=False, separators=(",", ":")).encode())
    content = len(document).to_bytes(_ALIGNMENT, "little") + document + arrays
    return base64.b64encode(zlib.compress(content, 9)).decode()


def _padded(content: bytes) -> bytes:
    return content + b" " * (-len(content) % _ALIGNMENT)
