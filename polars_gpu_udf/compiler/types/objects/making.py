"""Classes with a `__new__` of their own."""

from __future__ import annotations

import inspect
import types

from polars_gpu_udf.compiler.emission import instances
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.protocols import attributes, dispatch, iteration, matching
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.collections import containers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.inference import Storage
from polars_gpu_udf.compiler.values.kinds import NONE, Value, const


def initialise(t: Translator, instance: Value, args: list[Value], keywords: Keywords) -> None:
    initialiser = t.capture(dispatch.class_attribute, instance.actual, "__init__")
    if not initialiser.is_(const(object.__init__)):
        method = attributes.bound(t, initialiser, instance, instance.actual)
        result = dispatch.apply(t, method, args, keywords)
        t.cases(lambda value: value if value.is_(NONE) else t.throw(TypeError), result)


def by_own_new(t: Translator, cls: type, args: list[Value], keywords: Keywords) -> Value | None:
    """None unless its `__new__` is written in Python."""
    if (new := t.capture(getattr, cls, "__new__")).actual is not types.FunctionType:
        return None

    def finished(made: Value) -> Value:
        if cls in matching.class_of(made).__mro__:
            initialise(t, made, args, keywords)
        return made

    return t.cases(finished, dispatch.apply(t, new, [const(cls), *args], keywords))


@function(object.__new__, folds=False)
def _new_object(t: Translator, wanted: Value, /) -> Value:
    cls = kinds.known(wanted, "a class")
    is_class = isinstance(cls, type) and cls is not object and not inspect.isabstract(cls)
    if not (is_class and instances.is_plain_class(cls, but_for_new=True)):
        raise Unsupported(f"`object.__new__` of {kinds.describe(wanted)}")
    if t.inference.storage.setdefault(cls, Storage.VARIABLES) is Storage.VALUE:
        t.inference.store_as(cls, Storage.VARIABLES)
    return instances.make(t, cls, lambda instance: None)


@function(tuple.__new__, folds=False)
def _new_tuple(t: Translator, wanted: Value, items: Value, /) -> Value:
    cls = kinds.known(wanted, "a class")
    if not isinstance(cls, type) or containers.field_names(cls) is None:
        raise Unsupported("`tuple.__new__` of anything but a named tuple")
    return kinds.unrolled(cls, iteration.unroll(t, items))
