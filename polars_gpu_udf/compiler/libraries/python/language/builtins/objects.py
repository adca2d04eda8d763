"""The built-in functions that ask one object, of any type, by its protocols."""

from __future__ import annotations

import abc
import ast
from typing import Any

from polars_gpu_udf.compiler.emission import hidden_types
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.protocols import (
    attributes,
    conversions,
    dispatch,
    exceptions,
    logic,
    matching,
    operators,
)
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Value, const
from polars_gpu_udf.compiler.values.objects import Function, Generator, Method, Partial

function(bool, splits=False)(logic.truth_value)
function(repr)(conversions.to_repr)
function(format, splits=False)(conversions.format_value)
function(abs)(lambda t, value, /: operators.unary(t, abs, value))


@function(str)
def str_(t: Translator, /, *args: Value, **options: Value) -> Value:
    if len(args) < 2 and not options:
        return conversions.to_str(t, *args)
    if not args or args[0].cls not in (bytes, bytearray):
        raise Unsupported("calling `str` with these arguments", Reason.CALL_OPTIONS)
    return dispatch.apply(t, const(Method("decode")), args, options)


@function(len)
def len_(t: Translator, value: Value, /) -> Value:
    operand = logic.length(t, value)
    return kinds.integer(operand, 0) if value.cls is range else kinds.size(operand)


@function(type, folds=False)
def type_(t: Translator, value: Value, /) -> Value:
    if value.cls is Generator:
        raise Unsupported("asking for the type of an iterator", Reason.ITERATOR)
    hidden_types.note_test(t, value)
    return const(matching.class_of(value))


@function(isinstance, splits=False, folds=False)
def isinstance_(t: Translator, value: Value, wanted: Value, /) -> Value:
    classes = exceptions.classes_in(t, wanted, unions=True)
    if not all(isinstance(cls, type) for cls in classes):
        raise Unsupported("`isinstance` with something other than classes")
    return logic.test_variants(
        t, value, lambda variant: any(matching.is_instance(t, variant, cls) for cls in classes)
    )


@function(eval, inlined=True, folds=False)
def eval_(source: Any, /) -> Any:
    """People read lists and dicts with it. The interpreter runs all other text."""
    return ast.literal_eval(source)


@function(callable, folds=False)
def callable_(t: Translator, value: Value, /) -> Value:
    if issubclass(value.cls, Function | Partial):
        return kinds.TRUE
    return const(registry.defines(matching.class_of(value), "__call__"))


@function(slice, splits=False, folds=False)
def slice_(t: Translator, first: Value, stop: Value | None = None, step: Value = NONE, /) -> Value:
    return kinds.unrolled(slice, [NONE, first, NONE] if stop is None else [first, stop, step])


def _attribute_or(owner: Any, name: Any, default: Any) -> Any:
    try:
        return getattr(owner, name)
    except AttributeError:
        return default


@function(getattr, splits=False, folds=False)
def getattr_(t: Translator, owner: Value, name: Value, default: Value | None = None, /) -> Value:
    if default is None:
        return attributes.get(t, owner, attributes.name_in(t, name))
    return dispatch.invoke(t, _attribute_or, owner, name, default)


@function(issubclass, folds=False)
def issubclass_(t: Translator, cls: Value, wanted: Value, /) -> Value:
    classes = kinds.known(cls, "a class"), *exceptions.classes_in(t, wanted, unions=True)
    if not all(type(each) in (type, abc.ABCMeta) for each in classes):
        raise Unsupported("`issubclass` with something other than plain classes")
    return const(any(t.reads.get(issubclass, classes[0], base) for base in classes[1:]))


@function(hasattr, splits=False)
def hasattr_(t: Translator, owner: Value, name: Value, /) -> Value:
    if (
        name.cls is str
        and kinds.is_known(name)
        and all(map(attributes.closed_class, owner.variants))
    ):
        text = kinds.known(name)
        return logic.test_variants(t, owner, lambda v: registry.defines(matching.class_of(v), text))
    return dispatch.invoke(t, _has_attribute, owner, name)


def _has_attribute(owner: Any, name: Any, /) -> bool:
    try:
        getattr(owner, name)
    except AttributeError:
        return False
    return True
