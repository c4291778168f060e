"""What a kernel sees of a buffer, against NumPy: the same function runs compiled and as plain Python."""

from types import SimpleNamespace

import numpy as np
import pytest
from numba.core.errors import TypingError

from regalia.simd.buffers import Buffer, record, section
from regalia.simd.jit import kernel
from regalia.simd.views import item_or_last

ITEM = record(flag=np.int8, count=np.uint16, corners=(np.float32, (2, 3)), time=np.float64)


class Sample(Buffer):
    table = section(np.int32, None, 3, None)
    items = section(ITEM, None)
    results = section(np.float64, 8)


def sample():
    buffer = Sample.zeros(table=(4, 5), items=3)
    buffer.table[:] = np.arange(60).reshape(4, 3, 5) - 20
    buffer.items["flag"], buffer.items["count"] = -3, [7, 40_000, 9]
    buffer.items["corners"] = np.arange(18).reshape(3, 2, 3)
    return buffer


def indexing(own):
    own.results[0], own.results[1] = own.table[2, 1, 3], own.table[3][2][4]
    own.results[2], own.results[3] = len(own.table), len(own.table[0, 0])
    own.table[1, 2][0], own.table[0, 1, 4] = 99, -99


def slicing(own):
    own.results[0], own.results[1] = len(own.table[1:]), len(own.table[1:30])
    own.results[2], own.results[3] = len(own.table[2:2]), own.table[1:3][1, 2, 3]
    own.results[4], own.results[5] = own.table[2, 1, 2:4][1], len(own.table[2, :2])
    own.table[2:][0, 1:][1, 0] = 99


def iterating(own):
    for plane in own.table[1:]:
        for row in plane:
            for number in row[1:4]:
                own.results[0] = own.results[0] * 0.5 + number
    for _ in own.table[3:1]:
        own.results[1] = 1


def fields(own):
    for item in own.items:
        own.results[0] += item.flag * item.corners[1, 2] + item.count
        item.time, item.flag = item.corners[0][1] + 0.25, 5
    own.items[1].corners[1, 0] = 99


@pytest.mark.parametrize("function", [indexing, slicing, iterating, fields])
def test_a_kernel_reads_and_writes_what_numpy_does(function):
    buffer, expected = sample(), sample()
    kernel(function)(buffer)
    function(SimpleNamespace(table=expected.table, items=expected.items.view(np.recarray), results=expected.results))
    assert expected.results.any()
    assert buffer.memory.tobytes() == expected.memory.tobytes()


@kernel
def time_of(own, index):
    return item_or_last(own.items, index).time


def test_minus_one_stands_for_the_last_item():
    buffer = sample()
    buffer.items["time"] = 4, 5, 6
    assert [time_of(buffer, index) for index in (-1, 0, 1, 2)] == [6, 4, 5, 6]


def with_a_step(own):
    return len(own.results[::2])


def with_too_many_axes(own):
    return own.results[0, 0]


def a_column(own):
    return len(own.table[:, 0])


@pytest.mark.parametrize("function", [with_a_step, with_too_many_axes, a_column])
def test_an_index_that_a_view_cannot_serve_does_not_compile(function):
    with pytest.raises(TypingError):
        kernel(function)(sample())
