"""The compiled types `Lanes`, `Mask` and `Vec`, and their operators, as LLVM instructions.

`Lanes` is sixteen float32 values, which LLVM maps to AVX-512, AVX2 or NEON registers. A `Vec` is three
`Lanes`, or three float64 scalars. Operators broadcast scalar -> Lanes -> Vec, so a formula is written
once and compiles for one item or for sixteen. The named operations are in `lanes`.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.datamodel import models, register_default
from numba.core.imputils import lower_builtin, lower_getattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global

from regalia.maths.arrays import WIDTH

#: An LLVM value, a Numba type, or one of the objects that Numba hands to a code generator.
Ir: TypeAlias = Any

INDEX = ir.IntType(32)
VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
INDICES = ir.VectorType(INDEX, WIDTH)
BITS = ir.VectorType(ir.IntType(1), WIDTH)

# Fusing a multiply with an add is the only licence given to LLVM: NaN and signed zero keep their meaning.
FUSED = ("contract",)


class WideType(types.Type):  # type: ignore[misc]
    """A type that lives in registers as one LLVM value. `element` is set for a Vec."""

    def __init__(self, name: str, element: Ir = None) -> None:
        super().__init__(name)
        self.element = element


LANES = WideType("Lanes")
MASK = WideType("Mask")
LANE_VEC = WideType("VecOfLanes", LANES)
SCALAR_VEC = WideType("VecOfScalars", types.float64)


class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Ir, kind: WideType) -> None:
        if kind.element is not None:
            stored = ir.ArrayType(manager.lookup(kind.element).get_value_type(), 3)
        else:
            stored = BITS if kind == MASK else VECTOR
        super().__init__(manager, kind, stored)


register_default(WideType)(_Model)


def is_vec(kind: Ir) -> bool:
    """Whether a type has three components."""
    return bool(kind in (LANE_VEC, SCALAR_VEC))


def element_of(kinds: Sequence[Ir]) -> Ir:
    """What the components of these operands are computed in: Lanes if any has lanes, else float64."""
    return LANES if any(kind in (LANES, LANE_VEC, MASK) for kind in kinds) else types.float64


def vec_of(element: Ir) -> Ir:
    """The Vec type with this element."""
    return LANE_VEC if element == LANES else SCALAR_VEC


def broadcast(kinds: Sequence[Ir]) -> Ir:
    """The type that results from an elementwise operation on these operands."""
    return vec_of(element_of(kinds)) if any(map(is_vec, kinds)) else element_of(kinds)


def shuffle(builder: Ir, a: Ir, b: Ir, order: Sequence[int]) -> Ir:
    """Lanes picked from two vectors, numbered through the first and on into the second."""
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(INDEX, len(order)), list(order)))


def spread(builder: Ir, scalar: Ir) -> Ir:
    """One value in every lane."""
    empty = ir.Constant(ir.VectorType(scalar.type, WIDTH), ir.Undefined)
    return shuffle(builder, builder.insert_element(empty, scalar, INDEX(0)), empty, [0] * WIDTH)


def component(context: Ir, builder: Ir, value: Ir, kind: Ir, element: Ir, axis: int = 0) -> Ir:
    """One component of an operand, converted to `element`. Masks and booleans stay truth values."""
    if is_vec(kind):
        value, kind = builder.extract_value(value, axis), kind.element
    if kind in (LANES, MASK):
        return value
    if not isinstance(kind, types.Boolean):
        value = context.cast(builder, value, kind, types.float32 if element == LANES else types.float64)
    return spread(builder, value) if element == LANES else value


def elementwise(emit: Callable[..., Ir]) -> Callable[..., Ir]:
    """A code generator that broadcasts its operands and applies `emit(builder, *components)` to them."""

    def generate(context: Ir, builder: Ir, signature: Ir, values: Sequence[Ir]) -> Ir:
        element = element_of(signature.args)

        def along(axis: int) -> Ir:
            operands = zip(values, signature.args, strict=True)
            return emit(builder, *(component(context, builder, *pair, element, axis) for pair in operands))

        if is_vec(signature.return_type):
            return cgutils.pack_array(builder, [along(axis) for axis in range(3)])
        return along(0)

    return generate


def call_llvm(builder: Ir, name: str, *values: Ir) -> Ir:
    """Call one of LLVM's floating-point intrinsics, such as sqrt."""
    kind = values[0].type
    suffix = f"v{WIDTH}f32" if kind == VECTOR else "f64"
    prototype = ir.FunctionType(kind, [kind] * len(values))
    function = cgutils.get_or_insert_function(builder.module, prototype, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


def typed(symbol: Ir, signature: Callable[..., Ir]) -> None:
    """Let an operator or a builtin take more types. `signature` is given its arguments', and may answer None."""
    # A template that names its target is asked before Numba's own, which take long to find that they do not match.
    members = {"key": symbol, "generic": lambda _, kinds, __: signature(*kinds), "metadata": {"target": "cpu"}}
    infer_global(symbol, types.Function(type("Operator", (AbstractTemplate,), members)))


def _define(symbols: Sequence[Ir], emit: Callable[..., Ir], result: Ir = None) -> None:
    def signature(*kinds: Ir) -> Ir:
        wide = [isinstance(kind, WideType) for kind in kinds]
        if any(wide) and all(isinstance(kind, WideType | types.Number | types.Boolean) for kind in kinds):
            return (result or broadcast(kinds))(*kinds)
        return None

    for symbol in symbols:
        typed(symbol, signature)
        if emit.__code__.co_argcount == 2:
            lower_builtin(symbol, WideType)(elementwise(emit))
            continue
        lower_builtin(symbol, WideType, WideType)(elementwise(emit))
        for scalar in (types.Number, types.Boolean):
            lower_builtin(symbol, WideType, scalar)(elementwise(emit))
            lower_builtin(symbol, scalar, WideType)(elementwise(emit))


_define([operator.add, operator.iadd], lambda builder, a, b: builder.fadd(a, b, flags=FUSED))
_define([operator.sub, operator.isub], lambda builder, a, b: builder.fsub(a, b, flags=FUSED))
_define([operator.mul, operator.imul], lambda builder, a, b: builder.fmul(a, b, flags=FUSED))
_define([operator.truediv, operator.itruediv], lambda builder, a, b: builder.fdiv(a, b))
_define([operator.neg], lambda builder, a: builder.fneg(a))
_define([abs], lambda builder, a: call_llvm(builder, "fabs", a))
_define([operator.lt], lambda builder, a, b: builder.fcmp_ordered("<", a, b), MASK)
_define([operator.le], lambda builder, a, b: builder.fcmp_ordered("<=", a, b), MASK)
_define([operator.gt], lambda builder, a, b: builder.fcmp_ordered(">", a, b), MASK)
_define([operator.ge], lambda builder, a, b: builder.fcmp_ordered(">=", a, b), MASK)
_define([operator.and_, operator.iand], lambda builder, a, b: builder.and_(a, b), MASK)
_define([operator.or_, operator.ior], lambda builder, a, b: builder.or_(a, b), MASK)
_define([operator.invert], lambda builder, a: builder.not_(a), MASK)


class _Components(AttributeTemplate):  # type: ignore[misc]
    key = WideType

    def generic_resolve(self, kind: WideType, name: str) -> Ir:
        return kind.element if name in ("x", "y", "z") else None


infer_getattr(_Components)
lower_getattr_generic(WideType)(
    lambda context, builder, kind, value, name: builder.extract_value(value, "xyz".index(name))
)
