"""Values as Godot's text files spell them. All that users have named goes through `literal`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

_ESCAPES = {ord("\\"): "\\\\", ord('"'): '\\"', **{code: f"\\u{code:04x}" for code in (*range(32), 127)}}


class Typed(NamedTuple):
    """Such as `Vector3(0, 1, 0)`."""

    kind: str
    arguments: Any


def literal(value: Any) -> str:
    match value:
        case Typed(kind, arguments):
            return f"{kind}({', '.join(map(literal, arguments))})"
        case bool():
            return str(value).lower()
        case str():
            return f'"{value.translate(_ESCAPES)}"'
        case int():
            return str(value)
        case list():
            return f"[{', '.join(map(literal, value))}]"
        case Mapping():
            return "{\n" + ",\n".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "\n}"
        case _:
            return np.format_float_positional(np.float32(value) + 0, trim="0")


def section(kind: str, attributes: Mapping[str, Any], properties: Mapping[str, Any]) -> str:
    """A heading such as `[node name="a"]`, and the lines below it."""
    heading = " ".join([kind, *(f"{key}={literal(value)}" for key, value in attributes.items())])
    return "".join([f"[{heading}]\n", *(f"{key} = {literal(value)}\n" for key, value in properties.items())])


def joined(*sections: str) -> bytes:
    return "\n".join(sections).encode(errors="replace")
