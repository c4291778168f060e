"""Named arrays in one flat block of memory, which a kernel takes as a single pointer.

A buffer starts with a header of int64 words: its version, its size in bytes, and then for each section its offset
and its variable lengths. It holds no pointer, so its bytes can be copied, saved, or handed to another language.
Python and kernels both reach a section as an attribute.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, cast

import numpy as np
from numba import types
from numba.core.datamodel import models, register_default
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, intrinsic, unbox
from numpy.typing import DTypeLike

from regalia.errors import RegaliaError
from regalia.maths.arrays import Array, aligned
from regalia.simd.lowering import Ir
from regalia.simd.views import WORD, Shape, type_of, value_at

#: Sections start on cache lines, so that no vector load straddles two.
_ALIGNMENT = 64
_VERSION, _SIZE, _FIRST_SECTION = range(3)

AnyBuffer = TypeVar("AnyBuffer", bound="Buffer")


class _Section(NamedTuple):
    dtype: np.dtype[Any]
    shape: Shape


def section(dtype: DTypeLike, *shape: int | None) -> Any:
    """Declare a section of a `Buffer`. A length of None is chosen at allocation. With no shape, it is one record."""
    return _Section(np.dtype(dtype), shape)


def record(**fields: object) -> np.dtype[np.void]:
    """A structured type whose fields are aligned as a C compiler would."""
    return np.dtype(list(fields.items()), align=True)


def lane_record(**fields: object) -> np.dtype[np.void]:
    """A `record` that is padded to whole cache lines, so that the vectors of every record in an array are aligned."""
    size = _rounded_up(record(**fields).itemsize)
    return np.dtype({"names": list(fields), "formats": list(fields.values()), "itemsize": size}, align=True)


def _rounded_up(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


class Buffer:
    """A subclass declares its sections with `section`, after those that it inherits.

    `memory` is uint8: (size,) for one buffer, or (count, size) for that many back to back. In Python every section
    then has a leading axis too, while a kernel sees the first buffer and reaches the others through `nth`.
    """

    #: Rises whenever the layout of a buffer that leaves this process changes.
    VERSION: ClassVar[int] = 0
    sections: ClassVar[dict[str, _Section]] = {}
    _numba_type_: ClassVar[Ir]

    def __init_subclass__(cls) -> None:
        cls.sections = cls.sections | {name: each for name, each in vars(cls).items() if isinstance(each, _Section)}
        cls._numba_type_ = _BufferType(cls.__name__, cls.sections)

    def __init__(self, memory: Array) -> None:
        self.memory, self._address = memory, memory.ctypes.data
        header = iter(memory.reshape(-1)[: 8 * self._header_words()].view(np.int64)[_FIRST_SECTION:].tolist())
        for name, (dtype, declared) in self.sections.items():
            offset, shape = next(header), [next(header) if length is None else length for length in declared]
            own = memory[..., offset : offset + math.prod(shape) * dtype.itemsize]
            setattr(self, name, own.view(dtype).reshape((*memory.shape[:-1], *shape)))

    @classmethod
    def _header_words(cls) -> int:
        return _FIRST_SECTION + sum(1 + each.shape.count(None) for each in cls.sections.values())

    @classmethod
    def zeros(cls, count: int | None = None, **lengths: int | tuple[int, ...]) -> Self:
        """One buffer, or `count` of them. A section's variable lengths are given under its name, or else are 0."""
        header, size = [cls.VERSION, 0], _rounded_up(8 * cls._header_words())
        for name, (dtype, shape) in cls.sections.items():
            given = lengths.get(name, (0,) * shape.count(None))
            variable = given if isinstance(given, tuple) else (given,)
            header += [size, *variable]
            size += _rounded_up(math.prod((*variable, *filter(None, shape), dtype.itemsize)))
        header[_SIZE] = size
        memory = aligned((size,) if count is None else (count, size), np.uint8)
        memory[..., : 8 * len(header)] = np.array(header, np.int64).view(np.uint8)
        return cls(memory)

    @classmethod
    def of(cls, **arrays: Array) -> Self:
        """One buffer with copies of these arrays as its sections."""
        is_variable = {name: [length is None for length in cls.sections[name].shape] for name in arrays}
        buffer = cls.zeros(None, **{n: tuple(itertools.compress(arrays[n].shape, is_variable[n])) for n in arrays})
        for name, values in arrays.items():
            getattr(buffer, name)[...] = values
        return buffer

    @classmethod
    def from_memory(cls, memory: Array) -> Self:
        """A buffer on an aligned copy of the `memory` of another."""
        if (version := int(memory.reshape(-1)[:8].view(np.int64)[_VERSION])) != cls.VERSION:
            raise RegaliaError(f"this {cls.__name__} is of version {version}, not {cls.VERSION}. Make it again.")
        copied = aligned(memory.shape, np.uint8, zeros=False)
        copied[...] = memory
        return cls(copied)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_memory, (self.memory,)

    def __int__(self) -> int:
        """The address that a kernel is given."""
        return int(self._address)


class _BufferType(types.Type):  # type: ignore[misc]
    """To Numba, a buffer is a pointer with attributes."""

    def __init__(self, name: str, sections: dict[str, _Section]) -> None:
        super().__init__(name)
        #: For each section: its first word in the header, its type and its shape.
        self.sections: dict[str, tuple[int, Ir, Shape]] = {}
        word = _FIRST_SECTION
        for key, (dtype, shape) in sections.items():
            self.sections[key] = word, type_of(dtype, shape), shape
            word += 1 + shape.count(None)

    @property
    def key(self) -> object:
        return self.name, tuple(self.sections.items())


class _Sections(AttributeTemplate):  # type: ignore[misc]
    key = _BufferType

    def generic_resolve(self, kind: _BufferType, name: str) -> Ir:
        return kind.sections[name][1] if name in kind.sections else None


def _header_word(builder: Ir, buffer: Ir, word: int) -> Ir:
    value = builder.load(builder.gep(builder.bitcast(buffer, WORD.as_pointer()), [WORD(word)]))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))  # No kernel writes to a header.
    return value


def _get_section(context: Ir, builder: Ir, kind: _BufferType, buffer: Ir, name: str) -> Ir:
    first, own, declared = kind.sections[name]
    words = (_header_word(builder, buffer, word) for word in itertools.count(first))
    data = builder.gep(buffer, [next(words)])
    return value_at(context, builder, own, data, [next(words) for size in declared if size is None])


def _unbox(kind: Ir, given: Ir, boxer: Ir) -> Ir:
    address = boxer.pyapi.number_long(given)
    pointer = boxer.pyapi.long_as_voidptr(address)
    boxer.pyapi.decref(address)
    return NativeValue(pointer)


register_default(_BufferType)(models.OpaqueModel)
infer_getattr(_Sections)
lower_getattr_generic(_BufferType)(_get_section)
unbox(_BufferType)(_unbox)


def _nth(typing: Ir, first: Ir, index: Ir) -> Ir:
    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        return builder.gep(values[0], [builder.mul(_header_word(builder, values[0], _SIZE), values[1])])

    return first(first, types.int64), generate


def _bytes_of(typing: Ir, buffer: Ir) -> Ir:
    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        return value_at(context, builder, signature.return_type, values[0], [_header_word(builder, values[0], _SIZE)])

    return type_of(np.dtype(np.uint8), (None,))(buffer), generate


def _typed_as_buffer(function: Any) -> Callable[[AnyBuffer, int], AnyBuffer]:
    return cast(Callable[[AnyBuffer, int], AnyBuffer], function)


#: In a kernel: the buffer that lies `index` places after this one, among those that were allocated together.
nth = _typed_as_buffer(intrinsic(_nth))
#: In a kernel: all of a buffer's memory.
bytes_of = cast(Callable[[Buffer], Array], intrinsic(_bytes_of))
