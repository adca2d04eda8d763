"""The stand-ins for those operations of `kernel` that belong to no one type."""

from __future__ import annotations

import operator as op
from types import NoneType

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel
from polars_gpu_udf.compiler.interface.registration import operation
from polars_gpu_udf.compiler.protocols import dispatch, logic, matching, operators
from polars_gpu_udf.compiler.protocols.dispatch import wrong_type
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.numbers import floats, integers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value


@operation(kernel.give_up)
def give_up(t: Translator, /) -> Value:
    t.give_up()


@operation(kernel.refuse)
def refuse(t: Translator, construct: Value, /) -> Value:
    raise Unsupported(kinds.known(construct))


def _plain(t: Translator, value: Value) -> Value:
    """An argument whose class can be judged. Of a foreign one, nothing says that it is wrong."""
    if isinstance(value.kind, kinds.Foreign):
        raise Unsupported(f"using {kinds.describe(value)}", kinds.reason_for(value))
    return dispatch.plain(t, value)


@operation(kernel.inexact)
def inexact(t: Translator, operation: Value, /) -> Value:
    t.outputs.inexact.add(kinds.known(operation))
    return kinds.NONE


@operation(kernel.whole)
def whole(t: Translator, value: Value, /) -> Value:
    value = _plain(t, value)
    if value.cls in (float, str, bytes):
        t.throw(TypeError)
    if value.cls is int and kinds.is_known(value):
        return kinds.const(int(kinds.known(value)))
    return integers.narrow(t, integers.of_index(t, value))


def _within(t: Translator, value: Value, bits: int) -> Value:
    number, limits = whole(t, value), (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    if not integers.within(held := integers.of(t, number), *limits):
        t.give_up_if(integers.outside(t, held, *limits))  # most raise, but not all the same error
    return number


@operation(kernel.as_index)
def as_index(t: Translator, value: Value, /) -> Value:
    return _within(t, value, 64)


@operation(kernel.as_optional_index)
def as_optional_index(t: Translator, value: Value, /) -> Value:
    return value if value.is_(kinds.NONE) else as_index(t, value)


@operation(kernel.as_optional_int)
def as_optional_int(t: Translator, value: Value, /) -> Value:
    t.give_up_if(not issubclass(_plain(t, value).actual, int | NoneType))
    return as_optional_index(t, value)


@operation(kernel.as_small_index)
def as_small_index(t: Translator, value: Value, /) -> Value:
    return _within(t, value, 32)


@operation(kernel.as_flag)
def as_flag(t: Translator, value: Value, /) -> Value:
    if value.actual is bool:
        return value
    t.give_up_if(_plain(t, value).cls is not int)
    return as_small_index(t, value)


@operation(kernel.constant)
def constant(t: Translator, value: Value, /) -> Value:
    kinds.known(value)
    return whole(t, value)


@operation(kernel.as_float)
def as_float(t: Translator, value: Value, /) -> Value:
    return kinds.real(floats.of(t, value))


@operation(kernel.either, splits=False)
def either(t: Translator, condition: Value, a: Value, b: Value, /) -> Value:
    test = logic.truth(t, condition)
    return (a if test else b) if isinstance(test, bool) else integers.pick(t, test, a, b)


@operation(kernel.as_text)
def as_text(t: Translator, value: Value, /) -> Value:
    value = _plain(t, value)
    return value if value.cls is str else t.throw(TypeError)


@operation(kernel.is_exactly, splits=False)
def is_exactly(t: Translator, value: Value, cls: Value, /) -> Value:
    return logic.test_variants(
        t, value, lambda variant: matching.class_of(variant) is kinds.known(cls)
    )


@operation(kernel.reversible)
def reversible(t: Translator, value: Value, /) -> Value:
    if not dispatch.ask(t, value, hooks.is_sequence):
        wrong_type(t, value, "a sequence")
    return value


@operation(kernel.precedes)
def precedes(t: Translator, a: Value, b: Value, /) -> Value:
    with t.errors_give_up():
        less = logic.truth(t, operators.compare(t, op.lt, a, b))
        if a.cls not in (int, str) or b.cls not in (int, str):
            t.give_up_if(t.not_(less | logic.truth(t, operators.compare(t, op.ge, a, b))))
    return kinds.boolean(less)
