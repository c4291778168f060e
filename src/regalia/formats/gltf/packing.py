"""Smaller files: values in the types that plain glTF allows, and the buffer under EXT_meshopt_compression."""

from typing import Any

import numpy as np

from regalia.formats.extras import load_extra
from regalia.formats.gltf import codes
from regalia.formats.gltf.builder import pruned
from regalia.maths.arrays import Array
from regalia.model.packing import as_integers, on_integer_grid

#: The normalized integers that need no extension, smallest first, for attributes and for tracks.
_INTEGERS: dict[str, tuple[type[np.integer], ...]] = {
    "TEXCOORD": (np.uint16,),
    "COLOR": (np.uint8, np.uint16),
    "WEIGHTS": (np.uint8, np.uint16),
    "rotation": (np.int16,),
}


def packed(name: str, values: Array) -> Array:
    """An attribute's or a track's float32 values as normalized integers, if that loses nothing."""
    for dtype in _INTEGERS.get(name.partition("_")[0], ()):
        if values.shape[1] * np.dtype(dtype).itemsize % 4 == 0 and (on_integer_grid(values, dtype) == values).all():
            return as_integers(values, dtype)
    return values


def load_encoder() -> Any:
    return load_extra("meshopt", "meshopt", None, "the output is to be compressed with meshopt")


def compressed(document: dict[str, Any], binary: bytearray) -> bytearray:
    """The buffer with each view encoded where that makes it smaller. The document is changed to suit.

    Each view must hold elements of one size, with no gaps.
    """
    encoder = load_encoder()
    users: dict[int, list[dict[str, Any]]] = {}
    for accessor in document.get("accessors", ()):
        users.setdefault(accessor.get("bufferView", -1), []).append(accessor)
    primitives = [each for mesh in document.get("meshes", ()) for each in mesh["primitives"]]
    not_triangles = {document["accessors"][each["indices"]]["bufferView"] for each in primitives if "mode" in each}
    result, name, unpacked = bytearray(), codes.MESHOPT[0], 0
    for index, view in enumerate(document.get("bufferViews", ())):
        data = bytes(binary[view["byteOffset"] : view["byteOffset"] + view["byteLength"]])
        rows, options = _rows(data, users.get(index, []))
        if view.get("target") == codes.INDEX_TARGET:
            options["mode"] = "INDICES" if index in not_triangles else "TRIANGLES"
        is_attribute = options["mode"] == "ATTRIBUTES"
        stride = rows.shape[1] * rows.itemsize
        stream = data
        if not is_attribute or stride % 4 == 0:
            stream = encoder.encode_gltf_buffer(rows if is_attribute else rows[:, 0], options["mode"])
        view["byteOffset"] = len(result)
        if len(stream) + 150 < len(data):  # The extension's JSON takes room too.
            extension = view | {"byteLength": len(stream), "byteStride": stride, "count": len(rows), **options}
            extension.pop("target", None)
            view |= {"buffer": 1, "byteOffset": unpacked, "extensions": {name: extension}}
            data, unpacked = stream, unpacked + len(data) + -len(data) % 4
        result += data + bytes(-len(data) % 4)
    if unpacked:
        fallback = {"byteLength": unpacked, "extensions": {name: {"fallback": True}}}
        document["buffers"] = [{"byteLength": len(result)}, fallback]
        document |= {key: sorted([*document.get(key, ()), name]) for key in ("extensionsUsed", "extensionsRequired")}
    return result


def _rows(data: bytes, accessors: list[dict[str, Any]]) -> tuple[Array, dict[str, Any]]:
    """A view's elements as the encoder takes them, and how they are to be decoded. An image is rows of one byte."""
    if not accessors:
        return np.frombuffer(data, np.uint8)[:, None], {"mode": "ATTRIBUTES"}
    dtype, width = codes.COMPONENTS[accessors[0]["componentType"]], codes.WIDTHS[accessors[0]["type"]]
    rows, filtered = np.frombuffer(data, dtype).reshape(-1, width), None
    if all(codes.COMPONENTS[each["componentType"]] == np.float32 for each in accessors):
        starts = [each.get("byteOffset", 0) // (4 * width) for each in accessors]
        parts = [part for each in np.split(rows, starts[1:]) if (part := _with_exponent(each)) is not None]
        filtered = np.concatenate(parts) if len(parts) == len(accessors) else None
    options = pruned(mode="ATTRIBUTES", filter=None if filtered is None else "EXPONENTIAL")
    return rows if filtered is None else filtered, options


def _with_exponent(values: Array) -> Array | None:
    """Floats as 24-bit integers times one power of two, which compress far better; None if they do not fit exactly."""
    exponent = max(int(np.frexp(np.abs(values).max())[1]) - 23, -100)
    whole = np.ldexp(values.astype(float), -exponent)
    if exponent > 70 or (whole != np.rint(whole)).any():
        return None
    bits = int(np.bitwise_or.reduce(whole.astype(np.int32), None))
    unused = max((bits & -bits).bit_length() - 1, 0)
    mantissas = (whole.astype(np.int64) >> unused) & 0xFFFFFF
    return np.asarray(mantissas | ((exponent + unused) & 0xFF) << 24, "<u4")
