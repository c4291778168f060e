"""`regalia.wasm`, which is the same for every character. It is made on first use, and kept in the cache."""

import contextlib
import functools
import hashlib
import json
import logging
from importlib import metadata
from pathlib import Path

from regalia.errors import RegaliaError
from regalia.formats.files import write_bytes
from regalia.kernels.compiled_rig import CompiledRig
from regalia.kernels.hosted import Controls, update
from regalia.kernels.scratch import Scratch
from regalia.kernels.state import Inputs, InstanceState
from regalia.simd import wasm
from regalia.simd.jit import cache_folder, source_hash

_BUFFERS = CompiledRig, InstanceState, Inputs, Scratch, Controls
_CHECKSUM = hashlib.sha256().digest_size


@functools.cache
def version() -> dict[str, str | int]:
    """A rig and a module work together if their `layout` is the same. The release is for messages."""
    return {"layout": CompiledRig.VERSION, "release": metadata.version("regalia")}


def module() -> bytes:
    kept = cache_folder() / source_hash(Path(__file__)) / "regalia.wasm"
    try:
        data = kept.read_bytes()
    except OSError:
        data = b""
    code = data[_CHECKSUM:]
    if data[:_CHECKSUM] != hashlib.sha256(code).digest():
        log = logging.getLogger("regalia.compile")
        log.info("compiling regalia.wasm")
        code = wasm.compiled(update, *_BUFFERS, float)
        log.debug("compiled")
        with contextlib.suppress(RegaliaError):  # A cache that cannot be written costs only time.
            write_bytes(kept, hashlib.sha256(code).digest() + code)
    return wasm.with_note(code, "regalia", json.dumps(version()))
