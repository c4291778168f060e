"""`regalia.wasm`, which is the same for every character. It is made on first use, and kept in the cache."""

import contextlib
import functools
import hashlib
import json
import logging
import os
import subprocess
import sys
import tempfile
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
        code = _compiled_apart()
        with contextlib.suppress(RegaliaError):  # A cache that cannot be written costs only time.
            write_bytes(kept, hashlib.sha256(code).digest() + code)
    return wasm.with_note(code, "regalia", json.dumps(version()))


def _compiled_apart() -> bytes:
    """In a process of its own, since Numba has to be told from its start not to optimise."""
    logging.getLogger("regalia.compile").info("compiling %s", "WebAssembly")
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "regalia.wasm")
        settings = {"NUMBA_OPT": "0", "REGALIA_CACHE": folder, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        command = [sys.executable, "-P", "-m", __name__, str(output)]
        done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=False)
        if done.returncode:
            reason = done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"
            raise RegaliaError(f"the solver could not be compiled to WebAssembly: {reason}")
        return output.read_bytes()


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(wasm.compiled(update, *_BUFFERS, float))
