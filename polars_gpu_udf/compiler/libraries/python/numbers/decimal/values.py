"""How kernels hold a Decimal, and its columns.

A constant is never left known, since Python would then work with it during translation, under
whatever context that thread has.
"""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.interface.hooks import ColumnPosition, Writer
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.ir import columns
from polars_gpu_udf.compiler.ir.code import Operand, Var, Word, wrap
from polars_gpu_udf.compiler.ir.layout import Node
from polars_gpu_udf.compiler.protocols.dispatch import wrong_type
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.decimal import decimals
from polars_gpu_udf.compiler.runtime.decimal.decimals import DIGITS
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Kind, Value

_LARGEST = 10**DIGITS - 1
_MAX_JOINED_SCALE = 12  # a loop that adds to the scale must settle soon


class Parts(NamedTuple):
    """As `runtime.decimals` has them."""

    low: Word
    high: Word
    exponent: Word
    sign: Word


def _parts_of(number: Decimal) -> Parts | None:
    sign, digits, exponent = number.as_tuple()
    if not isinstance(exponent, int):
        return Parts(1, 0, decimals.INFINITE, sign) if number.is_infinite() else None
    if len(digits) > DIGITS or abs(exponent) > decimals.MAX_EXPONENT:
        return None
    coefficient = int(Decimal((0, digits, 0)))
    return Parts(wrap(coefficient), coefficient >> 64, exponent, sign)


@dataclass(frozen=True)
class Dec(Kind):
    """`scale` is the most digits after the point, if that is known. Only the dtype needs it."""

    scale: int | None = None
    cls = Decimal
    layout = (int, int, int, int)
    family = Decimal

    def join(self, other: Dec) -> Dec:
        scale = widest(self.scale, other.scale)
        return Dec(scale if scale is not None and scale <= _MAX_JOINED_SCALE else None)

    def narrowed(self, parts: Any) -> Dec:
        return Dec(0).join(Dec(-int(parts[Parts._fields.index("exponent")].min())))

    def parts_of(self, scalar: Any) -> tuple[Any, ...]:
        if (parts := _parts_of(scalar)) is None:
            raise Unsupported(f"the constant {scalar!r}")
        return parts


kinds.SCALARS[Decimal] = lambda number: Dec() if _parts_of(number) else None


def widest(a: int | None, b: int | None) -> int | None:
    return None if a is None or b is None else max(a, b)


def scale_of(value: Value) -> int | None:
    return value.kind.scale if isinstance(value.kind, Dec) else 0 if value.cls is int else None


def make(parts: tuple[Word, ...], scale: int | None = None) -> Value:
    exponent = Parts(*parts).exponent
    return Value(Dec(scale if isinstance(exponent, Var) else max(-exponent, 0)), tuple(parts))


def checked(t: Translator, parts: tuple[Word, ...], scale: int | None = None) -> Value:
    """What a routine gave."""
    t.give_up_if(Parts(*parts).high < 0)
    return make(parts, scale)


def constant(number: Decimal) -> Value | None:
    parts = _parts_of(number)
    return parts and make(parts)


def _from_signed(t: Translator, low: Operand, high: Operand, exponent: int) -> Parts:
    sign = t.widen(high < 0)
    return Parts(*t.call(decimals.signed, low, high, sign), exponent, sign)  # type: ignore[call-arg]


def of(t: Translator, value: Value) -> Parts:
    """A Decimal, or an integer as one."""
    if value.actual is Decimal:
        return Parts(*t.materialise(value).parts)
    if value.actual not in (int, bool):
        wrong_type(t, value, "a `Decimal`")
    number = integers.of(t, value)
    t.give_up_if(integers.outside(t, number, -_LARGEST, _LARGEST))
    if (fixed := integers.constant(number)) is not None:
        return Parts(*Dec().parts_of(Decimal(fixed)))
    return _from_signed(t, *integers.halves(number), 0)


def is_zero(t: Translator, number: Parts) -> Word:
    return t.eq(number.low | number.high, 0)


def is_infinite(number: Parts) -> Word:
    return number.exponent > decimals.MAX_EXPONENT


hooks.captured.register(Decimal)(lambda t, value: value if value.parts else make(of(t, value)))
hooks.parameter.register(Decimal)(lambda number: make(Dec().parts_of(number)).kind)
special_method(Decimal, "__bool__")(
    lambda t, value: kinds.boolean(t.not_(is_zero(t, of(t, value))))
)


@hooks.read.register(Decimal)
def _read(t: Translator, position: ColumnPosition) -> Value:
    low, high = columns.load_scalar(t, position.node, position.row)
    return make(_from_signed(t, low, high, -position.node.dtype.scale))


@hooks.dtype.register(Decimal)
def _dtype(t: Translator, value: Value) -> Any:
    scale = scale_of(value)
    if scale is None or scale > DIGITS:
        raise Unsupported(
            "a `Decimal` result whose scale depends on the rows",
            advice="`quantize` it, or give a `return_dtype`",
        )
    return pl.Decimal(DIGITS, scale)


@hooks.write.register(Decimal)
def _write(t: Translator, value: Value, writer: Writer, node: Node) -> list[Operand]:
    t.give_up_if(not isinstance(node.dtype, pl.Decimal))
    number, dtype = of(t, value), node.dtype
    exactly = dtype.precision or DIGITS, decimals.ANY_ROUNDING
    low, high = t.call(decimals.rescale, *number, -dtype.scale, *exactly)
    t.give_up_if(high < 0)
    return list(t.call(decimals.signed, low, high, number.sign))
