"""Truth, length and identity."""

from __future__ import annotations

import functools
import operator as op
from collections.abc import Callable
from dataclasses import replace
from types import NoneType
from typing import Any

from polars_gpu_udf.compiler.emission import instances
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.stand_ins import origins
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import (
    FALSE,
    NONE,
    Captured,
    Picked,
    Static,
    Union,
    Unknown,
    Value,
    boolean,
    const,
    describe,
    is_known,
    known,
)
from polars_gpu_udf.compiler.values.objects import Internal, Kept, Partial, Test


def truth(t: Translator, value: Value) -> Word:
    return t.materialise(truth_value(t, value)).operand


def truth_value(t: Translator, value: Value, /) -> Value:
    if value.kind == kinds.Bool():
        return value
    if not isinstance(value.kind, Union):
        return boolean(_truth(t, value))
    truths: dict[kinds.Kind, Operand] = {}
    result = t.cases(lambda v: boolean(truths.setdefault(v.kind, _truth(t, v))), value)
    real = tuple(kind for kind in value.kind.variants if kind != NONE.kind)
    may_be_false = tuple(kind for kind in value.kind.variants if truths.get(kind) is not True)
    return replace(result, origin=Test(value, real, may_be_false))


def _truth(t: Translator, value: Value) -> Operand:
    if is_known(value):
        return bool(known(value))
    if isinstance(value.kind, Unknown):
        return t.undecided()
    if found := dispatch.find_special(value, "__bool__"):
        result = dispatch.call_special(t, found, "__bool__", value)
        return t.materialise(result if found.entry else must_be(t, result, bool)).operand
    if shortcut := hooks.truth.get(value.actual):
        return t.materialise(shortcut(t, value)).operand
    return dispatch.find_special(value, "__len__") is None or t.ne(length(t, value), 0)


def must_be(t: Translator, result: Value, cls: type) -> Value:
    """What a user's special method returned. Python raises, or warns, for any other class."""
    return t.cases(lambda value: value if value.actual is cls else t.give_up(), result)


def length(t: Translator, value: Value) -> Word:
    found = dispatch.find_special(value, "__len__")
    result = dispatch.special(t, value, "__len__", "something with a length")
    if found is None or found.entry:
        return t.materialise(result).operand
    count = t.materialise(must_be(t, result, int))
    t.give_up_if(len(count.parts) != 1 or (count.operand < 0) | (count.operand > kinds.SIZE.high))
    return count.operand


def negate(t: Translator, value: Value, /) -> Value:
    value = truth_value(t, value)
    result, test = boolean(t.not_(t.materialise(value).operand)), value.origin
    if isinstance(test, Test):
        return replace(result, origin=Test(test.subject, test.if_false, test.if_true))
    return result


def test_variants(t: Translator, subject: Value, holds: Callable[[Value], bool]) -> Value:
    """A question that the kind alone answers. Branching on it narrows a union."""
    variants = subject.variants
    if foreign := [variant for variant in variants if isinstance(variant.kind, kinds.Foreign)]:
        raise Unsupported(f"using {describe(foreign[0])}", kinds.reason_for(foreign[0]))
    passing = tuple(variant.kind for variant in variants if holds(variant))
    failing = tuple(variant.kind for variant in variants if variant.kind not in passing)
    if not (passing and failing):
        return const(bool(passing))
    operand = functools.reduce(op.or_, (t.is_variant(subject, kind) for kind in passing))
    return replace(boolean(operand), origin=Test(subject, passing, failing))


def is_none(t: Translator, value: Value) -> Value:
    return test_variants(t, value, lambda variant: variant.cls is NoneType)


def _may_be(stand_in: Value, other: Value) -> bool:
    """Whether its class is only a stand-in's, for real objects that could be of the other's."""
    is_ours = origins.of(stand_in.actual) == origins.of(_may_be)
    bases = set(stand_in.actual.__mro__[1:]) - {object, Internal}
    return is_ours and not bases.isdisjoint(other.actual.__mro__)


def _is_same_scalar(a: Any, b: Any) -> Any:
    """CPython has one object for each small integer. Other equal values may be one or two."""
    if a != b:
        return False
    if not (isinstance(a, int) and -5 <= a <= 256):
        kernel.give_up()
    return True


def identical(t: Translator, a: Value, b: Value, /) -> Value:
    if a.is_(NONE) or b.is_(NONE):
        return is_none(t, b if a.is_(NONE) else a)

    def same(x: Value, y: Value) -> Value:
        if isinstance(x.kind, kinds.Foreign) or isinstance(y.kind, kinds.Foreign):
            raise Unsupported(f"`is` between {describe(x)} and {describe(y)}")
        if Kept in (x.cls, y.cls):
            t.give_up()
        if x.actual is not y.actual and not (_may_be(x, y) or _may_be(y, x)):
            return FALSE
        if instances.is_own(t, x) or instances.is_own(t, y):
            return instances.identical(t, x, y)
        if x.cls in (bool, NoneType):
            return boolean(t.not_(truth(t, x) ^ truth(t, y)))
        if isinstance(x.kind, Captured) and isinstance(y.kind, Captured):
            return t.capture(op.is_, x.kind, y.kind)
        if isinstance(x.kind, Picked) and isinstance(y.kind, Picked):
            return boolean(t.eq(x.operand, y.operand))
        for own, other in (x, y), (y, x):
            if isinstance(own.kind, Picked) and isinstance(other.kind, Captured):
                return t.look(op.is_, own, other.kind)
            if isinstance(own.kind, Picked) and isinstance(other.kind, Static):
                return t.look(op.is_, own, known(other))
            if getattr(own.kind, "sites", None) and isinstance(other.kind, Captured):
                return FALSE  # the function made one of them
        if isinstance(x.kind, Static) and isinstance(y.kind, Static) and not is_known(x):
            # Each look at a method makes another object, though they may be of one kind.
            t.give_up_if(x.kind == y.kind and x.cls is Partial and x is not y)
            return const(x.kind == y.kind)
        if x.cls is y.cls is float:  # as for `x is np.nan`
            first, second = t.materialise(x).operand, t.materialise(y).operand
            t.give_up_if(t.eq(first, second) | t.ne(first, first) & t.ne(second, second))
            return FALSE
        if x.actual in (int, str, bytes):
            return dispatch.invoke(t, _is_same_scalar, x, y)
        raise Unsupported(f"`is` between two {describe(x)} objects")

    return t.cases(same, a, b)
