"""Truth, comparison, identity and membership."""

from __future__ import annotations

import datetime as dt
import enum
import functools
import inspect
import operator as op
from collections.abc import Callable
from dataclasses import replace
from types import NoneType

from polars_gpu_udf.frontend import calls, kinds
from polars_gpu_udf.frontend.kinds import (
    FALSE,
    NONE,
    Captured,
    Fixed,
    Static,
    Union,
    Value,
    boolean,
    const,
    describe,
    is_known,
)
from polars_gpu_udf.frontend.library import (
    containers,
    floats,
    integers,
    mappings,
    numeric,
    prelude,
    registry,
    strings,
    temporal,
)
from polars_gpu_udf.frontend.library.integers import Operator
from polars_gpu_udf.frontend.objects import Function, Partial, Test
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.ir.code import Atom

RELATIONS: dict[str, Operator] = {
    **{"<": op.lt, "<=": op.le, ">": op.gt, ">=": op.ge, "==": op.eq, "!=": op.ne},
}
SCALAR_CLASSES = (NoneType, bool, int, float, str, dt.date, dt.datetime, dt.time, dt.timedelta)


def truth(t: Translator, value: Value) -> Atom:
    return t.materialise(truth_value(t, value)).atom


@registry.function(bool, op.truth, splits=False)
def truth_value(t: Translator, value: Value, /) -> Value:
    if value.kind == kinds.Bool():
        return value
    if not isinstance(value.kind, Union):
        return boolean(_truth(t, value))
    result = t.cases(lambda variant: boolean(_truth(t, variant)), value)
    real = tuple(kind for kind in value.kind.variants if kind != NONE.kind)
    return replace(result, origin=Test(value, real, value.kind.variants))


def _truth(t: Translator, value: Value) -> Atom:
    cls = containers.builtin_class(value)
    if isinstance(value.kind, Static) and (is_known(value) or cls in (Function, Partial, type)):
        return bool(value.kind.value)
    if value.cls is bool:
        return value.atom
    if cls is int:
        return integers.compare(t, op.ne, integers.of(t, value), integers.of(t, const(0)))
    if cls in (float, dt.timedelta):
        return t.ne(value.atom, value.kind.layout[0]())
    if cls is str:
        return t.ne(value.parts[1], 0)
    if cls in containers.SIZED:
        return t.ne(containers.length(t, value), 0)
    always = not any(t.reads.get(hasattr, cls, name) for name in ("__bool__", "__len__"))
    if always and not isinstance(value.kind, kinds.Foreign):
        return True
    raise Unsupported(f"the truth of {describe(value)}")


@registry.function(op.not_, splits=False)
def negate(t: Translator, value: Value, /) -> Value:
    value = truth_value(t, value)
    result, test = boolean(t.not_(t.materialise(value).atom)), value.origin
    if isinstance(test, Test):
        return replace(result, origin=Test(test.subject, test.if_false, test.if_true))
    return result


def test_variants(t: Translator, subject: Value, holds: Callable[[Value], bool]) -> Value:
    """A question that the kind alone answers. Branching on it narrows a union."""
    variants = subject.variants
    if foreign := [variant for variant in variants if isinstance(variant.kind, kinds.Foreign)]:
        raise Unsupported(f"using {describe(foreign[0])}")
    passing = tuple(variant.kind for variant in variants if holds(variant))
    failing = tuple(variant.kind for variant in variants if variant.kind not in passing)
    if not (passing and failing):
        return const(bool(passing))
    atom = functools.reduce(op.or_, (t.is_variant(subject, kind) for kind in passing))
    return replace(boolean(atom), origin=Test(subject, passing, failing))


def is_none(t: Translator, value: Value) -> Value:
    return test_variants(t, value, lambda variant: variant.cls is NoneType)


@registry.function(op.is_, splits=False, folds=False)
def identical(t: Translator, a: Value, b: Value, /) -> Value:
    if a.is_(NONE) or b.is_(NONE):
        return is_none(t, b if a.is_(NONE) else a)

    def same(x: Value, y: Value) -> Value:
        if isinstance(x.kind, kinds.Foreign) or isinstance(y.kind, kinds.Foreign):
            raise Unsupported(f"`is` between {describe(x)} and {describe(y)}")
        if x.cls is not y.cls or kinds.numpy_name(x) != kinds.numpy_name(y):
            return FALSE
        if x.cls in (bool, NoneType):
            return truth_value(t, compare(t, op.eq, x, y))
        if isinstance(x.kind, Captured) and isinstance(y.kind, Captured):
            return t.capture(op.is_, x.kind, y.kind)
        if isinstance(x.kind, Static) and isinstance(y.kind, Static) and not is_known(x):
            return const(x.kind == y.kind)
        raise Unsupported(f"`is` between two {describe(x)} objects")

    return t.cases(same, a, b)


def compare(t: Translator, relation: Operator, a: Value, b: Value, /) -> Value:
    return t.cases(lambda x, y: _compare(t, relation, _plain(t, x), _plain(t, y)), a, b)


def _plain(t: Translator, value: Value) -> Value:
    """An Enum member that is an integer or a string compares as one."""
    if issubclass(value.cls, enum.Enum) and value.cls.__eq__ in (int.__eq__, str.__eq__):
        return t.capture(getattr, value.kind, "value")
    return value


def _compare(t: Translator, relation: Operator, a: Value, b: Value) -> Value:
    if is_known(a) and is_known(b):
        return registry.fold(t, relation, [a, b], {}) or t.give_up()
    classes = left, right = containers.builtin_class(a), containers.builtin_class(b)
    equality = relation in (op.eq, op.ne)
    if left in numeric.CLASSES and right in numeric.CLASSES:
        return numeric.compare(t, relation, a, b)
    if left is right is str:
        return boolean(strings.compare(t, relation, a, b))
    if left is right and left in temporal.CLASSES:
        return boolean(temporal.compare(t, relation, a, b))
    if left is right and left in (list, tuple):
        return _compare_sequences(t, relation, a, b)
    if left is right is set:
        return calls.invoke(t, prelude.compare_sets, const(relation), a, b)
    unrelated = set(SCALAR_CLASSES)
    if not (kinds.numpy_name(a) or kinds.numpy_name(b)) and left is not right:
        unrelated |= {list, tuple, set, dict}
    if set(classes) <= unrelated:
        return const(relation is op.ne) if equality else t.throw(TypeError)
    if equality and all(_compares_by_identity(value) for value in (a, b)):
        same = identical(t, a, b)
        return same if relation is op.eq else negate(t, same)
    raise Unsupported(f"comparing {describe(a)} with {describe(b)}")


def _compares_by_identity(value: Value) -> bool:
    inherited = inspect.getattr_static(value.cls, "__eq__") is object.__eq__
    plain = isinstance(value.kind, Captured | Static) and inherited
    return plain or value.cls in SCALAR_CLASSES


def _compare_sequences(t: Translator, relation: Operator, a: Value, b: Value) -> Value:
    if isinstance(b.kind, Fixed) and not isinstance(a.kind, Fixed):  # so that the loop unrolls
        mirrored = {op.lt: op.gt, op.gt: op.lt, op.le: op.ge, op.ge: op.le}
        relation, a, b = mirrored.get(relation, relation), b, a
    return calls.invoke(t, prelude.compare_sequences, const(relation), a, b)


@registry.function(splits=False)
def same_item(t: Translator, a: Value, b: Value, /) -> Value:
    """Equality as containers see it: a NaN equals itself, if it is the same object."""

    def same(x: Value, y: Value) -> Value:
        if x.cls is y.cls is float:
            t.give_up_if(floats.is_nan(t, floats.of(t, x)) & floats.is_nan(t, floats.of(t, y)))
        return truth_value(t, compare(t, op.eq, x, y))

    return t.cases(same, a, b)


@registry.function(op.contains, splits=False)
def contains(t: Translator, container: Value, item: Value, /) -> Value:
    def search(within: Value) -> Value:
        cls = containers.builtin_class(within)
        if cls is str:
            return t.cases(lambda part: boolean(strings.contains(t, within, part)), item)
        if cls is range and all(variant.cls is int for variant in item.variants):
            return calls.invoke(t, prelude.range_contains, within, item)
        if cls in mappings.KEYED or mappings.is_long_captured_list(t, within):
            return t.cases(lambda key: mappings.has_key(t, within, key), item)
        return calls.invoke(t, prelude.contains, within, item)

    return t.cases(search, container)


def _call_relation(relation: Operator, t: Translator, a: Value, b: Value, /) -> Value:
    return compare(t, relation, a, b)


for _relation in RELATIONS.values():
    registry.function(_relation, splits=False)(functools.partial(_call_relation, _relation))
