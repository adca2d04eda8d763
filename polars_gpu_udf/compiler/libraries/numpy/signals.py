"""NumPy's floating-point errors, where `seterr`, `errstate` or a filter of warnings acts on them.

By default they only warn, and a kernel looks for none. Otherwise it leaves to NumPy each row that
may have one: an overflow, a division by zero and an invalid operation all show in their result.
"""

from __future__ import annotations

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import readers
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.libraries.numpy import matrices
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.numbers import floats
from polars_gpu_udf.compiler.types.vectors import core
from polars_gpu_udf.compiler.values.kinds import Value


def are_watched(t: Translator) -> bool:
    if (found := t.reads.get(readers.numpy_strictness)) == "underflow":
        advice = 'set `under="ignore"` in `numpy.seterr` or `numpy.errstate`'
        raise Unsupported("computing with NumPy while an underflow is an error", advice=advice)
    return bool(found == "visible")


def of_operation(t: Translator, result: Operand, *operands: Operand) -> Operand:
    """The result of one operation on floats, unless that made a NaN or an infinity."""
    if are_watched(t):
        is_new_nan, is_new_infinity = floats.is_nan(t, result), floats.is_infinite(t, result)
        for x in operands:
            is_new_nan &= t.eq(x, x)
            is_new_infinity &= floats.is_finite(t, x)
        t.give_up_if(is_new_nan | is_new_infinity)
    return result


def _items(t: Translator, array: Value) -> Value:
    return matrices.flattened(t, array) if matrices.is_matrix(array) else array


def computed_now(t: Translator, array: Value) -> Value:
    """An array whose rule looks for errors, which count even in items that nobody reads."""
    if are_watched(t):
        core.each(t, _items(t, array), lambda index, item: None)
    return array


def of_result(t: Translator, value: Value) -> Value:
    """The result of several operations, unless it has a NaN or an infinity."""

    def check(x: Operand) -> None:
        t.give_up_if(t.not_(floats.is_finite(t, x)))

    if value.cls is float and are_watched(t):
        check(floats.of(t, value))
    is_array = core.is_vector(value) or matrices.is_matrix(value)
    if is_array and are_watched(t) and core.dtype_of(items := _items(t, value)).kind == "f":
        core.each(t, items, lambda index, item: check(item.operand))
    return value
