"""Numbers as the machine has them: the limits of a dtype, and an array's bytes."""

from __future__ import annotations

import functools
import operator as op
from typing import Any

import numpy as np

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import (
    attribute,
    function,
    method,
    special_method,
)
from polars_gpu_udf.compiler.libraries.numpy import matrices, operands
from polars_gpu_udf.compiler.libraries.numpy.operands import dtype_named
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.strings import text
from polars_gpu_udf.compiler.types.octets import binary
from polars_gpu_udf.compiler.types.vectors import core, elements, values
from polars_gpu_udf.compiler.types.vectors.elements import FLOAT64
from polars_gpu_udf.compiler.values.kinds import NONE, Value, const

_ALL, _ZERO = const(-1), const(0)
_DTYPES = tuple(map(type, values.FROM_POLARS.values()))
_LIMITS: dict[Any, tuple[str, str]] = {
    np.iinfo: ("iu", "min max bits"),
    np.finfo: ("f", "min max bits eps epsneg tiny smallest_normal smallest_subnormal resolution"),
}


def _limits(cls: Any, t: Translator, dtype: Value, /) -> Value:
    named = dtype_named(t, dtype)
    t.give_up_if(named is None or named.kind not in _LIMITS[cls][0])
    assert named is not None
    return t.capture(cls, named.name)


def _limit(name: str, t: Translator, limits: Value) -> Value:
    return t.capture(getattr, limits.kind, name)


for _cls, (_, _names) in _LIMITS.items():
    function(_cls, folds=False)(functools.partial(_limits, _cls))
    for _name in _names.split():
        attribute(_cls, _name, functools.partial(_limit, _name))


def _compare(relation: Any, t: Translator, dtype: Value, other: Value) -> Value:
    t.give_up_if(other.is_(NONE))
    return const(bool(relation(dtype_named(t, dtype), dtype_named(t, other))))


for _relation in op.eq, op.ne:
    special_method(_DTYPES, f"__{_relation.__name__}__")(functools.partial(_compare, _relation))


@function(np.frombuffer, folds=False)
def frombuffer(
    t: Translator, buffer: Value, dtype: Value = NONE, count: Value = _ALL, offset: Value = _ZERO
) -> Value:
    if buffer.actual is not bytes:
        values.refuse(t, buffer, "`bytes`")
    own = dtype_named(t, dtype) or FLOAT64
    if own.kind == "b":
        raise Unsupported("`numpy.frombuffer` of Booleans")
    (at, size), wanted, skipped = (
        binary.span(t, buffer),
        values.whole(t, count),
        values.whole(t, offset),
    )
    t.give_up_if((skipped < 0) | (skipped > size))
    there = t.call(p.divide_unsigned, size - skipped, own.itemsize)
    t.give_up_if((wanted > there) | ((wanted < 0) & t.ne(there * own.itemsize, size - skipped)))
    result = core.allocate(t, np.ndarray, own, t.select(wanted < 0, there, wanted))
    # A GPU loads only aligned numbers.
    t.call(text.copy, core.address_of(result), at + skipped, core.length(result) * own.itemsize)
    return core.noting(result, read_only=True)


@method(np.ndarray, folds=False)
def tobytes(t: Translator, a: Value, /) -> Value:
    a = operands.array_or_matrix(t, a)
    items = operands.numbers_of(t, matrices.flattened(t, a) if matrices.is_matrix(a) else a)
    if (dtype := core.dtype_of(items)).kind == "f":  # the bits of a NaN are not followed
        core.each(t, items, lambda _, x: t.give_up_if(elements.is_nan(t, x.operand, dtype)))
    copy = core.stored(t, items)
    return binary.make(core.address_of(copy), core.length(copy) * dtype.itemsize)
