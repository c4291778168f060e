"""Vector, quaternion and transform maths for kernels. Each function compiles for scalars and for lanes.

A `Quat` is a pair (vector part, w). A `Transform` is a tuple of Vecs: the X, Y and Z axes, then the origin.
"""

from typing import Any, TypeAlias

from regalia.simd.jit import inline
from regalia.simd.lanes import (
    Lanes,
    Vec,
    cross,
    dot,
    load_quad,
    load_row,
    load_vec,
    maximum,
    minimum,
    select,
    sqrt,
    store,
    vec,
)

Quat: TypeAlias = tuple[Vec, Lanes]
Transform: TypeAlias = tuple[Vec, Vec, Vec, Vec]
#: Anything indexed like a row of sixteen numbers: a row of an array, or a tuple of columns.
Row: TypeAlias = Any

_TINY = 1e-30


@inline
def length(a: Vec) -> Lanes:
    return sqrt(dot(a, a))


@inline
def length_squared(a: Vec) -> Lanes:
    return dot(a, a)


@inline
def clamp(value: Lanes, low: Lanes, high: Lanes) -> Lanes:
    """The value held between two bounds; NaN gives the lower one."""
    return minimum(maximum(value, low), high)


@inline
def unit(a: Vec, fallback: Vec) -> Vec:
    """`a` at length 1, or the fallback where it has no direction."""
    square = dot(a, a)
    return select(square > _TINY, a * (1.0 / sqrt(maximum(square, _TINY))), fallback)


@inline
def fused_cross(a: Vec, b: Vec) -> Vec:
    """`cross` in fewer instructions. That of equal vectors may be a rounding error, rather than zero."""
    return vec(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


@inline
def reject(a: Vec, axis: Vec) -> Vec:
    """The part of `a` at right angles to a unit axis."""
    return a - axis * dot(a, axis)


@inline
def unit_reject(a: Vec, axis: Vec) -> Vec:
    """The unit vector at right angles to a unit axis that is nearest to `a`.

    Where `a` lies along the axis, to within rounding, the answer is a fixed one.
    """
    fixed = select(abs(axis.x) > 0.9, vec(-axis.z, 0.0, axis.x), vec(0.0, axis.z, -axis.y))
    part = reject(a, axis)
    part = reject(select(dot(part, part) > 1e-10 * dot(a, a) + _TINY, part, fixed), axis)
    return part * (1.0 / length(part))


@inline
def multiply(a: Quat, b: Quat) -> Quat:
    """The rotation by `b` and then by `a`."""
    return b[0] * a[1] + a[0] * b[1] + cross(a[0], b[0]), a[1] * b[1] - dot(a[0], b[0])


@inline
def conjugate(a: Quat) -> Quat:
    return -a[0], a[1]


@inline
def normalised(a: Quat) -> Quat:
    square = dot(a[0], a[0]) + a[1] * a[1]
    scale = 1.0 / sqrt(maximum(square, _TINY))
    return a[0] * scale, select(square > _TINY, a[1] * scale, 1.0)


@inline
def nlerp(a: Quat, b: Quat, alpha: float) -> Quat:
    """The normalised blend of two rotations, the short way round. For scalars only."""
    signed = alpha if dot(a[0], b[0]) + a[1] * b[1] >= 0 else -alpha
    return normalised((a[0] * (1 - alpha) + b[0] * signed, a[1] * (1 - alpha) + b[1] * signed))


@inline
def rotate(rotation: Quat, a: Vec) -> Vec:
    twice = cross(rotation[0], a) * 2.0
    return a + twice * rotation[1] + cross(rotation[0], twice)


@inline
def transform_direction(transform: Transform, a: Vec) -> Vec:
    return transform[0] * a.x + transform[1] * a.y + transform[2] * a.z


@inline
def transform_point(transform: Transform, a: Vec) -> Vec:
    return transform[3] + transform[0] * a.x + transform[1] * a.y + transform[2] * a.z


@inline
def unrotate(transform: Transform, a: Vec) -> Vec:
    """The inverse of `transform_direction`, for orthonormal axes."""
    return vec(dot(transform[0], a), dot(transform[1], a), dot(transform[2], a))


@inline
def to_local(transform: Transform, point: Vec) -> Vec:
    """The inverse of `transform_point`, for orthonormal axes."""
    return unrotate(transform, point - transform[3])


@inline
def rigid(transform: Transform) -> Transform:
    """A transform without scale or shear. Y keeps its direction, as in `transforms.orientation`. For scalars."""
    _, y, z, origin = transform
    x = cross(y, z)
    if dot(x, x) > 1e-10 * dot(y, y) * dot(z, z) + _TINY:  # As usual. Neither root then waits for the other.
        x, y = x * (1.0 / length(x)), y * (1.0 / length(y))
        return x, y, cross(x, y), origin
    y = unit(y, vec(0.0, 1.0, 0.0))
    z = unit_reject(z, y)
    return cross(y, z), y, z, origin


@inline
def untransform_direction(transform: Transform, a: Vec) -> Vec:
    """The inverse of `transform_direction`, for any axes. It is zero where they have collapsed."""
    x, y, z, _ = transform
    across_yz, across_xa = fused_cross(y, z), fused_cross(x, a)  # Cramer's rule.
    volume = dot(x, across_yz)
    scale = select(abs(volume) > _TINY, 1.0 / volume, 0.0)
    return vec(dot(a, across_yz), dot(z, across_xa), -dot(y, across_xa)) * scale


@inline
def rotation_of(transform: Transform) -> Quat:
    """The quaternion of orthonormal axes, from whichever of four formulas is best conditioned. For scalars."""
    x, y, z, _ = transform
    if x.x + y.y + z.z > 0:
        return normalised((vec(y.z - z.y, z.x - x.z, x.y - y.x), 1 + x.x + y.y + z.z))
    if x.x > max(y.y, z.z):
        return normalised((vec(1 + x.x - y.y - z.z, x.y + y.x, x.z + z.x), y.z - z.y))
    if y.y > z.z:
        return normalised((vec(x.y + y.x, 1 - x.x + y.y - z.z, y.z + z.y), z.x - x.z))
    return normalised((vec(x.z + z.x, y.z + z.y, 1 - x.x - y.y + z.z), x.y - y.x))


@inline
def compose_trs(translation: Vec, rotation: Quat, scale: Vec) -> Transform:
    """The transform that scales, then rotates, then translates."""
    v, w = rotation
    twice = v * 2.0
    square, mixed, spin = v * twice, vec(v.y * twice.z, v.z * twice.x, v.x * twice.y), twice * w
    x = vec(1.0 - square.y - square.z, mixed.z + spin.z, mixed.y - spin.y) * scale.x
    y = vec(mixed.z - spin.z, 1.0 - square.x - square.z, mixed.x + spin.x) * scale.y
    z = vec(mixed.y + spin.y, mixed.x - spin.x, 1.0 - square.x - square.y) * scale.z
    return x, y, z, translation


@inline
def concatenate(outer: Transform, inner: Transform) -> Transform:
    x, y, z = (
        transform_direction(outer, inner[0]),
        transform_direction(outer, inner[1]),
        transform_direction(outer, inner[2]),
    )
    return x, y, z, transform_point(outer, inner[3])


@inline
def child_transform(parent: Transform, translation: Vec, rotation: Quat, scale: Vec) -> Transform:
    """A node's transform in the space that its parent's is in."""
    return concatenate(parent, compose_trs(translation, rotation, scale))


@inline
def load_columns(table: Row, rows: Row) -> Row:
    """The first twelve columns of sixteen chosen rows, which hold all of a local transform or a matrix."""
    return load_quad(table, rows, 0) + load_quad(table, rows, 1) + load_quad(table, rows, 2)


@inline
def unpack_matrix(matrix: Row) -> Transform:
    """The transform in a 4x4 matrix that is stored row by row."""
    m = matrix
    return vec(m[0], m[4], m[8]), vec(m[1], m[5], m[9]), vec(m[2], m[6], m[10]), vec(m[3], m[7], m[11])


@inline
def pack_matrix(transform: Transform) -> Row:
    """The sixteen entries, row by row, of a transform's matrix."""
    x, y, z, o = transform
    zero = o.x * 0.0
    return x.x, y.x, z.x, o.x, x.y, y.y, z.y, o.y, x.z, y.z, z.z, o.z, zero, zero, zero, zero + 1.0


@inline
def unpack_trs(row: Row) -> tuple[Vec, Quat, Vec]:
    """Translation, rotation and scale from the row of a local transform."""
    rotation = vec(row[3], row[4], row[5]), row[6] * 1.0
    return vec(row[0], row[1], row[2]), rotation, vec(row[7], row[8], row[9])


@inline
def load_transform(array: Row) -> Transform:
    """A transform from an array of four Vecs."""
    return load_vec(array[0]), load_vec(array[1]), load_vec(array[2]), load_vec(array[3])


@inline
def store_transform(array: Row, transform: Transform) -> None:
    store(array[0], transform[0])
    store(array[1], transform[1])
    store(array[2], transform[2])
    store(array[3], transform[3])


@inline
def store_matrix(row: Row, transform: Transform) -> None:
    """Write a transform of scalars as the sixteen entries of its matrix."""
    for index, entry in enumerate(pack_matrix(transform)):
        row[index] = entry


@inline
def load_quat(array: Row) -> Quat:
    """A quaternion of scalars from the first four entries of an array."""
    return load_vec(array), array[3]


@inline
def store_quat(array: Row, rotation: Quat) -> None:
    store(array, rotation[0])
    array[3] = rotation[1]


@inline
def add_to(row: Row, a: Vec) -> None:
    store(row, load_vec(row) + a)


@inline
def lerp_stored(start: Row, end: Row, alpha: float) -> Vec:
    """The linear blend of the Vecs in two arrays."""
    return load_vec(start) * (1.0 - alpha) + load_vec(end) * alpha


@inline
def copy_rows(source: Row, target: Row) -> None:
    """Fill a float32 table (rows, WIDTH) from the start of another."""
    for row in range(len(target)):
        store(target[row], load_row(source, row))
