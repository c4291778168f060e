"""`NAME.rig`: what the WebAssembly module needs to simulate one character, and `regalia.js` to bind it to its bones.

It is `MAGIC`, the size of a description as a little-endian uint32, that description in JSON, and then two blocks of
memory: the compiled rig with its scratch, which all copies of the character share, and what each copy starts as.
"""

import hashlib
import json
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from regalia.exporting.three.bindings import Bindings
from regalia.exporting.three.solver import version
from regalia.kernels.compiled_rig import CompiledRig
from regalia.kernels.hosted import CONTROLS, Controls
from regalia.kernels.scratch import new_scratch
from regalia.kernels.state import GIVEN, LAST, NEXT, Inputs, new_states
from regalia.maths.arrays import WIDTH, Array
from regalia.runtime.playback import LONGEST_SETTLE
from regalia.runtime.prototype import Prototype
from regalia.simd.buffers import Buffer

MAGIC = b"RGLA"


class RigFile:
    def __init__(self, prototype: Prototype, bindings: Bindings) -> None:
        self._prototype, self._bindings = prototype, bindings
        self._rig = _without_tracks(prototype.compiled)
        #: Tells the nodes of this character from those of any other, or of another export with other joints.
        self.id = hashlib.sha256(repr(bindings).encode() + self._rig.parents.tobytes()).hexdigest()[:12]

    def encoded(self, described: Mapping[str, Any]) -> bytes:
        """`described` goes into the description as it is."""
        rig, bindings = self._rig, self._bindings
        scratch, state, controls = new_scratch(rig, writes_pose=True), new_states(rig, 1), Controls.zeros()
        inputs = Inputs.zeros(masks=(1, len(rig.rest)), poses=(1, len(rig.rest)))
        inputs.masks[:], inputs.poses[0, [NEXT, LAST]] = 1, rig.rest
        inputs.poses[0, GIVEN, [node for node, _ in bindings.reads], :10] = 1
        morphs = [(mesh, target, int(rig.morph_offsets[mesh]) + target) for mesh, target in bindings.morphs]
        inputs.poses[0, GIVEN].reshape(-1)[[entry for *_, entry in morphs]] = 1
        scratch.options["skips_matrices"] = True
        state.clock["is_puppet"] = state.root["is_steered"] = True
        controls.values["clips"], controls.values["blends"] = -1, 1

        shared, own = _Block(rig=rig, scratch=scratch), _Block(state=state, inputs=inputs, controls=controls)
        first_control = own.starts["controls"] + _offset(controls, controls.values)
        description = {
            **version(),
            **described,
            "id": self.id,
            "settle": LONGEST_SETTLE,
            "hasWeights": bool(len(rig.weights)),
            "reads": bindings.reads,
            "writes": bindings.writes,
            "morphs": morphs,
            "rowSize": WIDTH,
            "shared": shared.starts | {"pose": shared.starts["scratch"] + _offset(scratch, scratch.pose)},
            "own": own.starts | {"pose": own.starts["inputs"] + _offset(inputs, inputs.poses[0, NEXT])},
            "controls": {name: first_control + field[1] for name, field in (CONTROLS.fields or {}).items()},
            "sizes": [len(shared.data), len(own.data)],
        }
        text = json.dumps(description, allow_nan=False).encode()
        return MAGIC + struct.pack("<I", len(text)) + text + shared.data + own.data


class _Block:
    """Buffers back to back. Each is a whole number of cache lines, so all stay aligned."""

    def __init__(self, **buffers: Buffer) -> None:
        starts = np.cumsum([0, *(buffer.memory.size for buffer in buffers.values())]).tolist()
        self.starts: dict[str, int] = dict(zip(buffers, starts, strict=False))
        self.data = b"".join(buffer.memory.tobytes() for buffer in buffers.values())


def _offset(buffer: Buffer, part: Array) -> int:
    return int(part.ctypes.data) - int(buffer)


def _without_tracks(rig: CompiledRig) -> CompiledRig:
    """The game plays the clips. They keep their numbers, by which the rig has its `weights`."""
    sections = {name: getattr(rig, name) for name in CompiledRig.sections}
    empty = {"first_tracks": 0 * rig.first_tracks, "tracks": rig.tracks[:0], "keyframes": rig.keyframes[:0]}
    return CompiledRig.of(**sections | empty)
