"""Flat buffers: their layout, their copies and their versions."""

import ctypes
import hashlib
import pickle
import struct

import numpy as np
import pytest

from regalia import RegaliaError
from regalia.kernels.compiled_rig import CompiledRig
from regalia.kernels.hosted import Controls
from regalia.kernels.scratch import Scratch, new_scratch
from regalia.kernels.state import CURRENT, Inputs, InstanceState
from regalia.kernels.step import step
from regalia.runtime.playback import Playback
from regalia.runtime.prototype import prototype_of
from regalia.simd.buffers import Buffer, lane_record, nth, record, section
from regalia.simd.jit import kernel
from regalia.simd.views import flat

#: A digest of the layout of each version. Add a line when VERSION rises, and never change one.
LAYOUTS = {
    1: "89f85ba163d57e63",
    2: "dbc9919faee1db3c",
    3: "a9adbecc64aff33d",
    4: "23ec9c7ed1f6fff4",
    5: "0c659321e76eed01",
    6: "15ae36b487430fad",
}


class Head(Buffer):
    VERSION = 7

    head = section(record(flag=np.int8, time=np.float64, count=np.int32))


class Sample(Head):
    table = section(np.float32, None, 3, None)
    numbers = section(np.int64, None)


@kernel
def fill(first, index):
    own = nth(first, index)
    own.head.time, own.table[1, 2, 3], own.numbers[2] = 0.5, 4.0, len(flat(own.table))


def described(dtype):
    """A type as plain values, which do not depend on how NumPy prints one."""
    if dtype.subdtype:
        return described(dtype.base), dtype.shape
    if not dtype.names:
        return dtype.kind, dtype.itemsize
    return dtype.itemsize, [(name, described(kind), offset) for name, (kind, offset) in dtype.fields.items()]


def test_the_header_gives_the_version_the_size_and_each_sections_offset_and_lengths():
    buffer = Sample.zeros(table=(2, 5), numbers=3)
    buffer.head["time"], buffer.table[1, 2, 3], buffer.numbers[:] = 0.5, 4, (7, 8, 9)
    data = buffer.memory.tobytes()
    assert struct.unpack_from("8q", data) == (7, 320, 64, 128, 2, 5, 256, 3)
    assert struct.unpack_from("d", data, 64 + 8) == (0.5,)
    assert struct.unpack_from("f", data, 128 + 4 * (15 + 10 + 3)) == (4,)
    assert struct.unpack_from("3q", data, 256) == (7, 8, 9)
    assert (len(data), int(buffer) % 64) == (320, 0)


def test_a_record_is_laid_out_as_a_c_struct_is():
    class Struct(ctypes.Structure):
        _fields_ = (("a", ctypes.c_int8), ("b", ctypes.c_double), ("c", ctypes.c_float * 3), ("d", ctypes.c_int16))

    fields = {"a": np.int8, "b": np.float64, "c": (np.float32, (3,)), "d": np.int16}
    for dtype, size in ((record(**fields), ctypes.sizeof(Struct)), (lane_record(**fields), 64)):
        assert [dtype.fields[name][1] for name in fields] == [getattr(Struct, name).offset for name in fields]
        assert dtype.itemsize == size


def test_a_kernel_sees_the_sections_that_python_does_in_each_of_several_buffers():
    buffers, expected = Sample.zeros(3, table=(2, 5), numbers=3), Sample.zeros(3, table=(2, 5), numbers=3)
    fill(buffers, 1)
    expected.head["time"][1], expected.table[1, 1, 2, 3], expected.numbers[1, -1] = 0.5, 4, 30
    assert buffers.memory.tobytes() == expected.memory.tobytes()


def test_a_pickled_buffer_comes_back_aligned_and_on_memory_of_its_own():
    buffer = Sample.of(table=np.arange(30).reshape(2, 3, 5), numbers=np.arange(3))
    copy = pickle.loads(pickle.dumps(buffer))
    buffer.table[:] = 0
    assert (copy.table.ravel().tolist(), int(copy) % 64) == (list(range(30)), 0)


def test_copies_of_the_bytes_of_a_rig_and_a_state_step_as_the_originals_do(knight):
    prototype = prototype_of(knight)
    playback = Playback(prototype, 1)
    playback.play_by_number(knight.clips.index("Run"), True)
    originals = prototype.compiled, playback.states, playback.inputs
    step(*originals, new_scratch(originals[0]), 0.31)
    before = playback.states.matrices[0, CURRENT].copy()
    copies = [type(each).from_memory(np.frombuffer(each.memory.tobytes(), np.uint8)) for each in originals]
    for buffers in (originals, copies):
        scratch = new_scratch(buffers[0])
        for _ in range(20):
            step(*buffers, scratch, 1 / 47)
    assert np.abs(copies[1].matrices[CURRENT] - before).max() > 0.1
    assert [each.memory.tobytes() for each in copies] == [each.memory.tobytes() for each in originals]


@pytest.mark.parametrize("kind", [CompiledRig, InstanceState, Inputs, Scratch])
@pytest.mark.parametrize("change", [-1, 1])
def test_a_buffer_of_another_version_is_refused(kind, change):
    memory = kind.zeros().memory
    memory[:8].view(np.int64)[0] += change
    with pytest.raises(
        RegaliaError, match=f"{kind.__name__} is of version {kind.VERSION + change}, not {kind.VERSION}"
    ):
        kind.from_memory(memory)


def test_the_layout_does_not_change_unless_the_version_rises():
    kinds = CompiledRig, InstanceState, Inputs, Scratch, Controls
    layout = [[(name, described(dtype), shape) for name, (dtype, shape) in kind.sections.items()] for kind in kinds]
    digest = hashlib.sha256(repr(layout).encode()).hexdigest()[:16]
    assert {kind.VERSION for kind in kinds} == {max(LAYOUTS)}
    assert digest == LAYOUTS[CompiledRig.VERSION], "raise CompiledRig.VERSION, and add this digest to LAYOUTS"
