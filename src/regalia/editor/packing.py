"""Answers that hold arrays."""

import json
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from regalia.maths.arrays import Array


def packed(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> bytes:
    """A count of bytes, that many of JSON, and then the float32 arrays whose lengths the JSON lists."""
    floats = {name: np.asarray(each, "<f4") for name, each in arrays.items()}
    text = json.dumps({**header, "arrays": {name: each.size for name, each in floats.items()}}).encode()
    text += b" " * (-len(text) % 4)
    return b"".join([struct.pack("<I", len(text)), text, *(each.tobytes() for each in floats.values())])
