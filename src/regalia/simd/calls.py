"""Calling a kernel without Numba's dispatch: quickly from Python, or by its address from another kernel."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, cast

import numba
from numba import types
from numba.extending import intrinsic

from regalia.simd.buffers import Buffer
from regalia.simd.lowering import Ir


def bound(
    compiled: Callable[..., None], *arguments: Buffer | int, free: Sequence[object] = (0.0,)
) -> Callable[..., None]:
    """A kernel with all of its arguments fixed but the last ones, which must have the types of those in `free`.

    Dispatch looks at the type of every argument in every call, which would add a tenth to a character's step.
    """
    entry = cast(Any, compiled).compile(tuple(map(numba.typeof, (*arguments, *free))))
    call = functools.partial(entry, *map(int, arguments))
    call.__dict__["keeps_alive"] = arguments
    return call


@functools.cache
def address_of(compiled: Callable[..., None], *parameters: type[Buffer] | type[float]) -> int:
    """The machine address of a kernel with these parameters, for `call_at`.

    A kernel that names another gets its own copy of that, which for `step` takes many seconds to compile.
    """
    signature = tuple(each._numba_type_ if issubclass(each, Buffer) else types.float64 for each in parameters)
    cast(Any, compiled).compile(signature)
    result = cast(Any, compiled).overloads[signature]
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


def _call_at(typing: Ir, address: Ir, arguments: Ir) -> Ir:
    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        prototype = context.call_conv.get_function_type(types.none, tuple(arguments))
        given = [builder.extract_value(values[1], index) for index in range(len(arguments))]
        function = builder.inttoptr(values[0], prototype.as_pointer())
        context.call_conv.call_function(builder, function, types.none, tuple(arguments), given)
        return context.get_dummy_value()

    return types.none(types.int64, arguments), generate


#: In a kernel: call the one at an address with a tuple of arguments. Their types are not checked.
call_at = cast(Callable[[int, tuple[Any, ...]], None], intrinsic(_call_at))
