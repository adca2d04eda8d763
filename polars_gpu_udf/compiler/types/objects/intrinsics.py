"""Operations that inlined stand-ins need and Python lacks. They reach them as `kernel.<name>`."""

from __future__ import annotations

import operator as op
from types import NoneType

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.protocols import dispatch, logic, matching, operators
from polars_gpu_udf.compiler.protocols.dispatch import wrong_type
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.stand_ins.registry import function
from polars_gpu_udf.compiler.types.numbers import floats, integers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value


@function()
def give_up(t: Translator, /) -> Value:
    t.give_up()


@function()
def refuse(t: Translator, construct: Value, /) -> Value:
    raise Unsupported(kinds.known(construct))


def _plain(t: Translator, value: Value) -> Value:
    """An argument whose class can be judged. Of a foreign one, nothing says that it is wrong."""
    if isinstance(value.kind, kinds.Foreign):
        raise Unsupported(f"using {kinds.describe(value)}", kinds.reason_for(value))
    return dispatch.plain(t, value)


@function()
def inexact(t: Translator, operation: Value, /) -> Value:
    """Say that the last bits of an operation may differ from its library's, even on the CPU."""
    t.outputs.inexact.add(kinds.known(operation))
    return kinds.NONE


@function()
def whole(t: Translator, value: Value, /) -> Value:
    """An argument that must be an integer."""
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


@function()
def as_index(t: Translator, value: Value, /) -> Value:
    return _within(t, value, 64)


@function()
def as_optional_index(t: Translator, value: Value, /) -> Value:
    return value if value.is_(kinds.NONE) else as_index(t, value)


@function()
def as_optional_int(t: Translator, value: Value, /) -> Value:
    t.give_up_if(not issubclass(_plain(t, value).actual, int | NoneType))
    return as_optional_index(t, value)


@function()
def as_small_index(t: Translator, value: Value, /) -> Value:
    return _within(t, value, 32)


@function()
def as_flag(t: Translator, value: Value, /) -> Value:
    """Python 3.11 takes a C `int` for many options, of which later versions take the truth."""
    if value.actual is bool:
        return value
    t.give_up_if(_plain(t, value).cls is not int)
    return as_small_index(t, value)


@function()
def constant(t: Translator, value: Value, /) -> Value:
    """An integer argument that must be the same in every row."""
    kinds.known(value)
    return whole(t, value)


@function()
def as_float(t: Translator, value: Value, /) -> Value:
    """An argument that must be a number."""
    return kinds.real(floats.of(t, value))


@function(splits=False)
def either(t: Translator, condition: Value, a: Value, b: Value, /) -> Value:
    """`a if condition else b`, without a branch."""
    test = logic.truth(t, condition)
    return (a if test else b) if isinstance(test, bool) else integers.pick(t, test, a, b)


@function()
def as_text(t: Translator, value: Value, /) -> Value:
    """An argument that must be a string."""
    value = _plain(t, value)
    return value if value.cls is str else t.throw(TypeError)


@function(splits=False)
def is_exactly(t: Translator, value: Value, cls: Value, /) -> Value:
    return logic.test_variants(
        t, value, lambda variant: matching.class_of(variant) is kinds.known(cls)
    )


@function()
def reversible(t: Translator, value: Value, /) -> Value:
    if not dispatch.ask(t, value, "is_sequence"):
        wrong_type(t, value, "a sequence")
    return value


@function()
def precedes(t: Translator, a: Value, b: Value, /) -> Value:
    """`a < b` within a sort. Only a total order makes every sorting algorithm agree."""
    with t.errors_give_up():
        less = logic.truth(t, operators.compare(t, op.lt, a, b))
        if a.cls not in (int, str) or b.cls not in (int, str):
            t.give_up_if(t.not_(less | logic.truth(t, operators.compare(t, op.ge, a, b))))
    return kinds.boolean(less)
