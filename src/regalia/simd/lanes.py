"""Named operations on `Lanes`, `Mask` and `Vec`, for use inside kernels.

Each is a Numba intrinsic: its body sees the types of its arguments, and returns their signature with the
code to emit. Nothing here checks bounds, and every array must be contiguous.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from regalia.maths.arrays import WIDTH
from regalia.simd.lowering import (
    FUSED,
    INDEX,
    INDICES,
    LANE_VEC,
    LANES,
    MASK,
    SCALAR_VEC,
    VECTOR,
    Ir,
    broadcast,
    call_llvm,
    component,
    element_of,
    elementwise,
    is_vec,
    shuffle,
    vec_of,
)
from regalia.simd.views import data_of

# Numba checks these types when it compiles a kernel; to mypy they are only names.
Lanes: TypeAlias = Any  #: Sixteen float32 values, or one scalar where a function takes either.
Mask: TypeAlias = Any  #: Sixteen truth values.
Vec: TypeAlias = Any  #: Three Lanes or three scalars, as `.x`, `.y` and `.z`.
Record: TypeAlias = Any  #: One element of a structured array.


def _primitive(typer: Callable[..., Ir]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(typer))


def _each(emit: Callable[..., Ir], *kinds: Ir) -> Ir:
    return broadcast(kinds)(*kinds), elementwise(emit)


def _components(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> list[list[Ir]]:
    element = element_of(signature.args)
    return [
        [component(context, builder, value, kind, element, axis) for axis in range(3)]
        for value, kind in zip(values, signature.args, strict=True)
    ]


@_primitive
def sqrt(typing: Ir, a: Ir) -> Ir:
    """The square root of each value."""
    return _each(lambda builder, a: call_llvm(builder, "sqrt", a), a)


@_primitive
def copysign(typing: Ir, a: Ir, b: Ir) -> Ir:
    """The size of `a` with the sign of `b`."""
    return _each(lambda builder, a, b: call_llvm(builder, "copysign", a, b), a, b)


@_primitive
def minimum(typing: Ir, a: Ir, b: Ir) -> Ir:
    """The smaller of each pair; `b` where `a` is NaN."""
    return _each(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b), a, b)


@_primitive
def maximum(typing: Ir, a: Ir, b: Ir) -> Ir:
    """The larger of each pair; `b` where `a` is NaN."""
    return _each(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b), a, b)


@_primitive
def select(typing: Ir, mask: Ir, a: Ir, b: Ir) -> Ir:
    """`a` where the mask holds, and `b` elsewhere."""
    return _each(lambda builder, mask, a, b: builder.select(mask, a, b), mask, a, b)


@_primitive
def splat(typing: Ir, a: Ir) -> Ir:
    """A scalar, or a Vec of scalars, in every lane."""

    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        parts = [component(context, builder, values[0], a, LANES, axis) for axis in range(3)]
        return cgutils.pack_array(builder, parts) if is_vec(a) else parts[0]

    return broadcast([a, LANES])(a), generate


@_primitive
def vec(typing: Ir, x: Ir, y: Ir, z: Ir) -> Ir:
    """A Vec from its components."""

    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        return cgutils.pack_array(builder, [part[0] for part in _components(context, builder, signature, values)])

    return vec_of(element_of([x, y, z]))(x, y, z), generate


@_primitive
def dot(typing: Ir, a: Ir, b: Ir) -> Ir:
    """The dot product of two Vecs."""

    def generate(context: Ir, builder: Ir, *call: Ir) -> Ir:
        u, v = _components(context, builder, *call)
        x, y, z = (builder.fmul(u[axis], v[axis], flags=FUSED) for axis in range(3))
        return builder.fadd(builder.fadd(x, y, flags=FUSED), z, flags=FUSED)

    return element_of([a, b])(a, b), generate


@_primitive
def cross(typing: Ir, a: Ir, b: Ir) -> Ir:
    """The cross product of two Vecs. It is not fused, so that of equal vectors is exactly zero."""

    def generate(context: Ir, builder: Ir, *call: Ir) -> Ir:
        u, v = _components(context, builder, *call)
        pairs = ((1, 2), (2, 0), (0, 1))
        parts = [builder.fsub(builder.fmul(u[i], v[j]), builder.fmul(u[j], v[i])) for i, j in pairs]
        return cgutils.pack_array(builder, parts)

    return broadcast([a, b])(a, b), generate


@_primitive
def bits(typing: Ir, mask: Ir) -> Ir:
    """A mask as an integer, lane 0 in the lowest bit."""

    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        return builder.zext(builder.bitcast(values[0], ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(mask), generate


@_primitive
def from_bits(typing: Ir, number: Ir) -> Ir:
    """The mask whose lane i is bit i of an integer."""

    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        narrow = context.cast(builder, values[0], number, types.uint16)
        return builder.bitcast(narrow, context.get_value_type(MASK))

    return MASK(number), generate


@_primitive
def first_lane(typing: Ir, number: Ir) -> Ir:
    """The lowest lane that is set in the result of `bits`, which must not be zero."""

    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        return builder.cttz(values[0], ir.IntType(1)(1))

    return types.uint64(types.int64), generate


@_primitive
def any_lane(typing: Ir, mask: Ir) -> Ir:
    """Whether the mask holds in some lane."""

    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        whole = ir.IntType(WIDTH)
        return builder.icmp_unsigned("!=", builder.bitcast(values[0], whole), whole(0))

    return types.boolean(mask), generate


@_primitive
def largest(typing: Ir, a: Ir) -> Ir:
    """The largest value in any lane."""

    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        best = values[0]
        for step in (8, 4, 2, 1):
            other = shuffle(builder, best, best, [lane ^ step for lane in range(WIDTH)])
            best = builder.select(builder.fcmp_ordered(">", best, other), best, other)
        return builder.fpext(builder.extract_element(best, INDEX(0)), ir.DoubleType())

    return types.float64(a), generate


@_primitive
def total(typing: Ir, a: Ir) -> Ir:
    """The sum of all lanes."""

    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        partial = values[0]
        for step in (8, 4, 2, 1):
            partial = builder.fadd(partial, shuffle(builder, partial, partial, [lane ^ step for lane in range(WIDTH)]))
        return builder.fpext(builder.extract_element(partial, INDEX(0)), ir.DoubleType())

    return types.float64(a), generate


@_primitive
def least_lane(typing: Ir, a: Ir) -> Ir:
    """The lane with the least of some values that are not negative. Their last four bits are not looked at."""

    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        rounded = builder.and_(builder.bitcast(values[0], INDICES), ir.Constant(INDICES, [2**31 - WIDTH] * WIDTH))
        tagged = builder.or_(rounded, ir.Constant(INDICES, list(range(WIDTH))))
        name = f"llvm.vector.reduce.umin.v{WIDTH}i32"
        least = builder.call(
            cgutils.get_or_insert_function(builder.module, ir.FunctionType(INDEX, [INDICES]), name), [tagged]
        )
        return builder.zext(builder.and_(least, INDEX(WIDTH - 1)), ir.IntType(64))

    return types.uint64(a), generate


# Memory. Offsets count elements from the start of an array, whatever its shape.


def _vector_at(builder: Ir, data: Ir, offset: Ir) -> Ir:
    return builder.bitcast(builder.gep(data, [offset]), VECTOR.as_pointer())


def _row_pointers(builder: Ir, data: Ir, count: int) -> list[Ir]:
    return [_vector_at(builder, data, INDEX(WIDTH * row)) for row in range(count)]


def _has_lanes(kind: Ir) -> bool:
    """Whether an array that holds one Vec is (3, WIDTH) rather than (3,)."""
    return bool(kind.ndim == 2)


@_primitive
def load(typing: Ir, array: Ir) -> Ir:
    """Lanes from a float32 array of shape (WIDTH,)."""

    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        return builder.load(_row_pointers(builder, data_of(context, builder, array, values[0]), 1)[0], align=4)

    return LANES(array), generate


@_primitive
def load_row(typing: Ir, table: Ir, row: Ir) -> Ir:
    """Lanes from one row of a float32 table of shape (rows, WIDTH)."""

    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        offset = builder.mul(values[1], values[1].type(WIDTH))
        return builder.load(_vector_at(builder, data_of(context, builder, table, values[0]), offset), align=4)

    return LANES(table, types.intp), generate


@_primitive
def prefetch(typing: Ir, array: Ir, offset: Ir) -> Ir:
    """Start to bring the memory that lies `offset` bytes into an array into the cache. Any offset is safe."""

    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        start = builder.bitcast(data_of(context, builder, array, values[0]), cgutils.voidptr_t)
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INDEX, INDEX, INDEX])
        function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        builder.call(function, [builder.gep(start, [values[1]]), INDEX(0), INDEX(2), INDEX(1)])
        return context.get_dummy_value()

    return types.none(array, types.intp), generate


@_primitive
def load_vec(typing: Ir, array: Ir) -> Ir:
    """A Vec of lanes from a float32 array (3, WIDTH), or of scalars from the start of a flat array."""

    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        data = data_of(context, builder, array, values[0])
        if _has_lanes(array):
            parts = [builder.load(pointer, align=4) for pointer in _row_pointers(builder, data, 3)]
        else:
            stored = [builder.load(builder.gep(data, [INDEX(axis)])) for axis in range(3)]
            parts = [context.cast(builder, part, array.dtype, types.float64) for part in stored]
        return cgutils.pack_array(builder, parts)

    return (LANE_VEC if _has_lanes(array) else SCALAR_VEC)(array), generate


@_primitive
def store(typing: Ir, array: Ir, value: Ir) -> Ir:
    """The reverse of `load` and of `load_vec`."""

    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        data = data_of(context, builder, array, values[0])
        if is_vec(value) and not _has_lanes(array):
            for axis in range(3):
                part = builder.extract_value(values[1], axis)
                stored = context.cast(builder, part, types.float64, array.dtype)
                builder.store(stored, builder.gep(data, [INDEX(axis)]))
        else:
            for axis, pointer in enumerate(_row_pointers(builder, data, 3 if is_vec(value) else 1)):
                builder.store(component(context, builder, values[1], value, LANES, axis), pointer, align=4)
        return context.get_dummy_value()

    return types.none(array, value), generate


def _indexed(context: Ir, builder: Ir, kind: Ir, indices: Ir) -> Iterator[Ir]:
    data = data_of(context, builder, kind, indices)
    return (builder.sext(builder.load(builder.gep(data, [INDEX(i)])), ir.IntType(64)) for i in range(WIDTH))


@_primitive
def gather_vec(typing: Ir, array: Ir, offsets: Ir) -> Ir:
    """A Vec whose lane i is the lane that lies `offsets[i]` floats past the start of a (3, WIDTH) array."""

    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        data = data_of(context, builder, array, values[0])
        parts = [ir.Constant(VECTOR, ir.Undefined)] * 3
        for lane, offset in enumerate(_indexed(context, builder, offsets, values[1])):
            for axis in range(3):
                pointer = builder.gep(data, [builder.add(offset, offset.type(axis * WIDTH))])
                parts[axis] = builder.insert_element(parts[axis], builder.load(pointer), INDEX(lane))
        return cgutils.pack_array(builder, parts)

    return LANE_VEC(array, offsets), generate


_QUAD = ir.VectorType(ir.FloatType(), 4)


def _mixed(builder: Ir, pair: Sequence[Ir], order: Sequence[int]) -> Ir:
    """In each quad, lanes from the same quad of two vectors. Staying within 128 bits is cheap on any CPU."""
    lanes = [first + i % 4 + i // 4 * WIDTH for first in range(0, WIDTH, 4) for i in order]
    return shuffle(builder, pair[0], pair[1], lanes)


def _fenced(builder: Ir, vector: Ir) -> Ir:
    """A vector whose making LLVM cannot see. It would else split a few whole shuffles into many narrow ones."""
    prototype = ir.FunctionType(VECTOR, [VECTOR])
    fence = cgutils.get_or_insert_function(builder.module, prototype, "llvm.arithmetic.fence.v16f32")
    return builder.call(fence, [vector])


def _transposed(builder: Ir, four: Sequence[Ir]) -> list[Ir]:
    """Four vectors, with each 4x4 square transposed."""
    halves = [[_mixed(builder, pair, order) for pair in (four[:2], four[2:])] for order in ((0, 4, 1, 5), (2, 6, 3, 7))]
    return [_mixed(builder, pair, order) for pair in halves for order in ((0, 1, 4, 5), (2, 3, 6, 7))]


def _chosen_quads(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Iterator[Ir]:
    """Each address is found only when it is asked for, since sixteen would not fit in the registers."""
    data = builder.gep(
        data_of(context, builder, signature.args[0], values[0]), [builder.mul(values[2], values[2].type(4))]
    )
    for row in _indexed(context, builder, signature.args[1], values[1]):
        yield builder.bitcast(builder.gep(data, [builder.mul(row, row.type(WIDTH))]), _QUAD.as_pointer())


@_primitive
def load_quad(typing: Ir, table: Ir, rows: Ir, quad: Ir) -> Ir:
    """Four columns, from column 4 × `quad` on, of sixteen chosen rows of a (rows, WIDTH) table: a row to a lane."""

    def generate(context: Ir, builder: Ir, *call: Ir) -> Ir:
        parts = [builder.load(pointer, align=4) for pointer in _chosen_quads(context, builder, *call)]
        pairs = [shuffle(builder, parts[i], parts[i + 4], range(8)) for i in (0, 1, 2, 3, 8, 9, 10, 11)]
        four = [shuffle(builder, pairs[i], pairs[i + 4], range(WIDTH)) for i in range(4)]
        return cgutils.pack_array(builder, _transposed(builder, four))

    return types.UniTuple(LANES, 4)(table, rows, types.intp), generate


@_primitive
def store_quad(typing: Ir, table: Ir, rows: Ir, quad: Ir, columns: Ir) -> Ir:
    """The reverse of `load_quad`. Eight or twelve columns fill the following quads too."""

    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        given = cgutils.unpack_tuple(builder, values[3])
        quads = [
            [_fenced(builder, vector) for vector in _transposed(builder, given[first : first + 4])]
            for first in range(0, len(given), 4)
        ]
        for lane, pointer in enumerate(_chosen_quads(context, builder, signature, values)):
            first = lane - lane % 4
            for number, four in enumerate(quads):
                part = shuffle(builder, four[lane % 4], four[lane % 4], range(first, first + 4))
                builder.store(part, builder.gep(pointer, [INDEX(number)]), align=4)
        return context.get_dummy_value()

    return types.none(table, rows, types.intp, columns), generate


@_primitive
def store_points(typing: Ir, points: Ir, first: Ir, value: Ir) -> Ir:
    """Write a Vec's lanes as sixteen consecutive rows of a float32 array of shape (n, 3)."""

    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        data = builder.gep(data_of(context, builder, points, values[0]), [builder.mul(values[1], values[1].type(3))])
        x, y, z = (builder.extract_value(values[2], axis) for axis in range(3))
        xy, yz, zx = (
            _mixed(builder, (x, y), (0, 2, 4, 6)),
            _mixed(builder, (y, z), (1, 3, 5, 7)),
            _mixed(builder, (z, x), (0, 2, 5, 7)),
        )
        # Each four points make three quads: x y z x, y z x y and z x y z.
        quads = [
            _mixed(builder, (xy, zx), (0, 2, 4, 6)),
            _mixed(builder, (yz, xy), (0, 2, 5, 7)),
            _mixed(builder, (zx, yz), (1, 3, 5, 7)),
        ]
        pair, last = (
            shuffle(builder, quads[0], quads[1], range(2 * WIDTH)),
            shuffle(builder, quads[2], x, range(2 * WIDTH)),
        )
        order = [number % 3 * WIDTH + number // 3 * 4 + part for number in range(12) for part in range(4)]
        for first in range(0, 3 * WIDTH, WIDTH):
            pointer = builder.bitcast(builder.gep(data, [INDEX(first)]), VECTOR.as_pointer())
            builder.store(shuffle(builder, pair, last, order[first : first + WIDTH]), pointer, align=4)
        return context.get_dummy_value()

    return types.none(points, types.intp, value), generate
