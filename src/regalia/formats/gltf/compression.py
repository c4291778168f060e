"""Draco and meshopt streams, through the optional packages that decode them."""

import numpy as np

from regalia.errors import MAX_BYTES
from regalia.formats.extras import load_extra
from regalia.formats.json_text import Entry
from regalia.maths.arrays import Array


def unpack_meshopt(packed: Entry, data: memoryview) -> memoryview:
    """The plain bytes of a compressed buffer view."""
    decoder = load_extra("meshopt", "meshopt", packed.document.path, "it is compressed with meshopt")
    count, stride = packed.count("count"), packed.count("byteStride")
    mode = packed.choice("mode", ("ATTRIBUTES", "TRIANGLES", "INDICES"))
    transform = packed.choice("filter", ("NONE", "OCTAHEDRAL", "QUATERNION", "EXPONENTIAL", "COLOR"), "NONE")
    if count * stride > MAX_BYTES:
        raise packed.error(f"{count:,} elements are over the limit of 2 GiB a stream.")
    try:
        rows = decoder.decode_gltf_buffer(bytes(data), count, stride, mode, None if transform == "NONE" else transform)
    except Exception as error:  # The binding documents no error type.
        raise packed.error(f"the meshopt data is damaged ({error}). Export the file again.") from None
    return memoryview(rows.tobytes())


def unpack_draco(packed: Entry, data: memoryview) -> tuple[dict[str, Array], Array | None]:
    """The attributes of a compressed primitive by name, and its indices; a point cloud has none."""
    decoder = load_extra("DracoPy", "draco", packed.document.path, "it is compressed with draco")
    names = packed.child("attributes")
    try:
        mesh = decoder.decode(bytes(data))
        decoded = {attribute["unique_id"]: np.asarray(attribute["data"]) for attribute in mesh.attributes}
    except Exception as error:  # The binding documents no error type.
        raise packed.error(f"the Draco data is damaged ({error}). Export the file again.") from None
    attributes = {name: decoded[names.choice(name, decoded or (-1,))] for name in names.values}
    return attributes, np.asarray(mesh.faces).reshape(-1) if hasattr(mesh, "faces") else None
