"""What a kernel sees of a buffer: each array as a view, and each structured element as a pointer.

They are used as NumPy's are, except that a slice has no step and an index is never negative: see `item_or_last`.
Numba's own arrays allow both, which costs instructions at every use, and their seven fields are slow to compile.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.datamodel import models, register_default
from numba.core.imputils import RefType, iternext_impl, lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic

from regalia.maths.arrays import WIDTH, Array
from regalia.simd.jit import inline
from regalia.simd.lowering import Ir, typed

WORD = ir.IntType(64)
Shape = tuple[int | None, ...]


class RecordType(types.Type):  # type: ignore[misc]
    """A pointer whose attributes are the fields of a structured dtype."""

    def __init__(self, stored: np.dtype[Any]) -> None:
        super().__init__(f"Record({' '.join(stored.names or ())})")
        self.stored = stored

    @property
    def key(self) -> object:
        return self.stored

    @property
    def mangling_args(self) -> tuple[str, tuple[int]]:
        return "Record", (self._code,)


class ViewType(types.IterableType):  # type: ignore[misc]
    """A contiguous array, held as its address and those of its lengths that are None in `shape`."""

    layout = "C"

    def __init__(self, stored: np.dtype[Any], shape: Shape) -> None:
        self.stored, self.shape, self.ndim = stored, shape, len(shape)
        self.dtype, self.item = type_of(stored, ()), type_of(stored, shape[1:])
        super().__init__(f"View({self.dtype}, {shape})")

    @property
    def key(self) -> object:
        return self.stored, self.shape

    @property
    def mangling_args(self) -> tuple[str, tuple[int]]:
        return "View", (self._code,)

    @property
    def iterator_type(self) -> Ir:
        return _IteratorType(self)


class _IteratorType(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self, view: ViewType) -> None:
        super().__init__(f"iter({view})", view.item)
        self.view = view


@functools.cache
def type_of(stored: np.dtype[Any], shape: Shape) -> Ir:
    """The type of an array of this shape, or with no shape that of one element."""
    if shape:
        return ViewType(stored, shape)
    return RecordType(stored) if stored.names else numba.from_dtype(stored)


class _ViewModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Ir, kind: ViewType) -> None:
        super().__init__(manager, kind, ir.LiteralStructType([cgutils.voidptr_t, *[WORD] * kind.shape.count(None)]))


class _IteratorModel(models.PrimitiveModel):  # type: ignore[misc]
    """The view, and the address of the next index."""

    def __init__(self, manager: Ir, kind: _IteratorType) -> None:
        super().__init__(manager, kind, ir.LiteralStructType([manager[kind.view].get_value_type(), WORD.as_pointer()]))


register_default(ViewType)(_ViewModel)
register_default(_IteratorType)(_IteratorModel)
register_default(RecordType)(models.OpaqueModel)


def value_at(context: Ir, builder: Ir, kind: Ir, address: Ir, lengths: Sequence[Ir] = ()) -> Ir:
    """What lies at an address. A view takes those lengths that its type leaves open."""
    if isinstance(kind, ViewType):
        return cgutils.make_anonymous_struct(builder, [address, *lengths])
    if isinstance(kind, RecordType):
        return address
    return builder.load(builder.bitcast(address, context.get_data_type(kind).as_pointer()))


def data_of(context: Ir, builder: Ir, kind: Ir, array: Ir) -> Ir:
    """A pointer to the first number of a view, or of an array that Python has passed."""
    if kind.layout != "C":
        raise TypeError(f"a kernel was given an array whose rows are not contiguous: {kind}")
    if isinstance(kind, ViewType):
        return builder.bitcast(builder.extract_value(array, 0), context.get_data_type(kind.dtype).as_pointer())
    return builder.extract_value(array, context.data_model_manager[kind].get_field_position("data"))


def _lengths(builder: Ir, kind: ViewType, view: Ir) -> list[Ir]:
    held = iter(range(1, kind.ndim + 1))
    return [builder.extract_value(view, next(held)) if size is None else WORD(size) for size in kind.shape]


def _product(builder: Ir, factors: Sequence[Ir]) -> Ir:
    def times(a: Ir, b: Ir) -> Ir:
        are_known = isinstance(a, ir.Constant) and isinstance(b, ir.Constant)
        return WORD(a.constant * b.constant) if are_known else builder.mul(a, b)

    return functools.reduce(times, factors)


def _indexed_type(view: Ir, index: Ir) -> Ir:
    """The type of `view[index]`. The index has a number for each of the first axes, and may end with a slice."""
    parts = list(index) if isinstance(index, types.BaseTuple) else [index]
    is_sliced = isinstance(parts[-1], types.SliceType) and not parts[-1].has_step
    numbers = parts[: len(parts) - is_sliced]
    if not isinstance(view, ViewType) or len(parts) > view.ndim:
        return None
    if not all(isinstance(part, types.Integer) for part in numbers):
        return None
    return type_of(view.stored, (None,) * is_sliced + view.shape[len(parts) :])


def _locate(context: Ir, builder: Ir, kinds: Sequence[Ir], view: Ir, index: Ir) -> tuple[Ir, list[Ir]]:
    """The address of `view[index]`, and the lengths that its type leaves open."""
    kind, is_tuple = kinds[0], isinstance(kinds[1], types.BaseTuple)
    parts = zip(kinds[1], cgutils.unpack_tuple(builder, index), strict=True) if is_tuple else [(kinds[1], index)]
    address, lengths, sliced = builder.extract_value(view, 0), _lengths(builder, kind, view), []
    for own, value in parts:
        length = lengths.pop(0)
        if isinstance(own, types.SliceType):  # A slice with no end has the largest number for it.
            first, end = builder.extract_value(value, 0), builder.extract_value(value, 1)
            sliced = [builder.sub(builder.select(builder.icmp_signed("<", end, length), end, length), first)]
        else:
            first = context.cast(builder, value, own, types.int64)
        stride = _product(builder, [WORD(kind.stored.itemsize), *reversed(lengths)])
        address = builder.gep(address, [builder.mul(first, stride)])
    return address, sliced + [length for length in lengths if not isinstance(length, ir.Constant)]


def _store(context: Ir, builder: Ir, kind: Ir, address: Ir, value: Ir) -> None:
    builder.store(value, builder.bitcast(address, context.get_data_type(kind).as_pointer()))


def _get_item(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
    return value_at(context, builder, signature.return_type, *_locate(context, builder, signature.args, *values))


def _set_item(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
    address, _ = _locate(context, builder, signature.args, *values[:2])
    _store(context, builder, signature.args[2], address, values[2])
    return context.get_dummy_value()


def _len(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
    return _lengths(builder, signature.args[0], values[0])[0]


def _iterate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
    return cgutils.make_anonymous_struct(builder, [values[0], cgutils.alloca_once_value(builder, WORD(0))])


def _next(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir], result: Ir) -> None:
    kind, view, counter = signature.args[0].view, *(builder.extract_value(values[0], part) for part in range(2))
    index = builder.load(counter)
    result.set_valid(has_item := builder.icmp_signed("<", index, _lengths(builder, kind, view)[0]))
    with builder.if_then(has_item):
        result.yield_(
            value_at(context, builder, kind.item, *_locate(context, builder, (kind, types.int64), view, index))
        )
        builder.store(builder.add(index, WORD(1)), counter)


typed(operator.getitem, lambda view, index: (item := _indexed_type(view, index)) and item(view, index))
typed(operator.setitem, lambda view, index, _: (item := _indexed_type(view, index)) and types.none(view, index, item))
typed(len, lambda view: types.intp(view) if isinstance(view, ViewType) else None)
lower_builtin(operator.getitem, ViewType, types.Any)(_get_item)
lower_builtin(operator.setitem, ViewType, types.Any, types.Number)(_set_item)
lower_builtin(len, ViewType)(_len)
lower_builtin("getiter", ViewType)(_iterate)
lower_builtin("iternext", _IteratorType)(iternext_impl(RefType.UNTRACKED)(_next))


def _field(kind: RecordType, name: str) -> tuple[Ir, int]:
    """Its type and its offset."""
    stored, offset = cast(Any, kind.stored.fields)[name]
    return type_of(stored.base, stored.shape), offset


class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = RecordType

    def generic_resolve(self, kind: RecordType, name: str) -> Ir:
        return _field(kind, name)[0] if name in (kind.stored.names or ()) else None


def _get_field(context: Ir, builder: Ir, kind: RecordType, record: Ir, name: str) -> Ir:
    own, offset = _field(kind, name)
    return value_at(context, builder, own, builder.gep(record, [WORD(offset)]))


def _set_field(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir], name: str) -> None:
    own, offset = _field(signature.args[0], name)
    value = context.cast(builder, values[1], signature.args[1], own)
    _store(context, builder, own, builder.gep(values[0], [WORD(offset)]), value)


infer_getattr(_Fields)
lower_getattr_generic(RecordType)(_get_field)
lower_setattr_generic(RecordType)(_set_field)


def _flat(typing: Ir, view: Ir) -> Ir:
    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        size = _product(builder, _lengths(builder, view, values[0]))
        return value_at(context, builder, signature.return_type, builder.extract_value(values[0], 0), [size])

    return type_of(view.stored, (None,))(view), generate


def _rows_of(typing: Ir, table: Ir) -> Ir:
    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        address = builder.bitcast(data_of(context, builder, table, values[0]), cgutils.voidptr_t)
        rows = builder.extract_value(context.make_array(table)(context, builder, values[0]).shape, 0)
        return value_at(context, builder, signature.return_type, address, [rows])

    return type_of(np.dtype(np.float32), (None, WIDTH))(table), generate


#: In a kernel: a view of a float32 array (rows, WIDTH) that Python has passed.
rows_of = cast(Callable[[Array], Array], intrinsic(_rows_of))
#: In a kernel: a view as one row.
flat = cast(Callable[[Array], Array], intrinsic(_flat))


@inline
def item_or_last(view: Array, index: int) -> Any:
    """`view[index]`, for an index that may be -1."""
    return view[index if index >= 0 else len(view) - 1]
