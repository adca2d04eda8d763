"""Where `defaultdict` and `OrderedDict` differ from a plain dict."""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from collections.abc import Hashable
from typing import Any

from polars_gpu_udf.compiler.calls import branches
from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel, registration
from polars_gpu_udf.compiler.interface.registration import function, method, special_method
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.types.collections import containers, dicts
from polars_gpu_udf.compiler.types.collections.dicts import popitem as last_item
from polars_gpu_udf.compiler.values.kinds import NONE, Heap, Value, describe
from polars_gpu_udf.compiler.values.objects import Function, Internal

registry.reads_like(defaultdict, dict, apart_from=vars(defaultdict))
_ALIKE = {"keys", "values", "items", "__iter__", "__setitem__", "__delitem__", "clear", "pop"}
_ALIKE |= {"setdefault", "update"}
registry.reads_like(OrderedDict, dict, apart_from=set(vars(OrderedDict)) - _ALIKE)
hooks.snapshot.register(OrderedDict)(lambda value: list(OrderedDict.items(value)))
registration.comparisons(OrderedDict)(dicts.compare)


@function(OrderedDict, inlined=True, folds=False)
def ordered(source: Any = (), /, **named: Any) -> Any:
    result = kernel.empty(OrderedDict)
    result.update(source, **named)
    return result


@function(OrderedDict.fromkeys, inlined=True, folds=False)
def fromkeys(iterable: Any, value: Any = None) -> Any:
    return OrderedDict((key, value) for key in iterable)


@method(OrderedDict, inlined=True)
def popitem(mapping: Any, /, last: Any = True) -> Any:
    if last or not mapping:
        return last_item(mapping)
    key = next(iter(mapping))
    return key, mapping.pop(key)


@method(OrderedDict, inlined=True)
def move_to_end(mapping: Any, /, key: Any) -> None:
    if (index := kernel.position_of(mapping, key)) < 0:
        raise KeyError
    key, value = kernel.entry_at(mapping, index)  # the key that it holds, and not an equal one
    del mapping[key]
    mapping[key] = value


def _identity(t: Translator, factory: Value) -> Hashable:
    """The same in every pass, and for two factories only if either can stand for the other."""
    own: Function | None = static(factory, Function)
    if own is not None and not (own.cells or own.code.co_argcount or own.code.co_kwonlyargcount):
        return own.code
    if factory.parts or (static(factory, Internal) and t.scratch.loops):
        raise Unsupported("a `defaultdict` whose factory differs from one turn or row to the next")
    return t.site("factory") if static(factory, Internal) else factory.kind


@function(defaultdict, splits=False, folds=False)
def defaultdict_(t: Translator, factory: Value = NONE, source: Value | None = None, /) -> Value:
    is_callable = static(factory, Function) or registry.defines(factory.actual, "__call__")
    if not (is_callable or factory.is_(NONE)):
        raise Unsupported(f"a `defaultdict` with {describe(factory)} for its factory")
    site, identity = t.site("defaultdict"), _identity(t, factory)
    t.outputs.tables[defaultdict, site] = identity
    t.helpers[defaultdict, identity] = factory
    result = containers.new(t, defaultdict, site)
    if source is not None:
        dispatch.method(t, result, "update", source)
    return result


@special_method(defaultdict, "__missing__")
def _missing(t: Translator, mapping: Value, key: Value) -> Value:
    sites = mapping.kind.sites if isinstance(mapping.kind, Heap) else ()
    if not sites:
        branches.give_up(t, f"a key that a captured {describe(mapping)} has yet to add")
    identity, *others = {t.outputs.tables[defaultdict, site] for site in sites}
    factory = t.helpers.get((defaultdict, identity))
    if others or factory is None:
        raise Unsupported("a variable that holds `defaultdict`s with different factories")
    if factory.is_(NONE):
        t.throw(KeyError)
    value = dispatch.invoke(t, factory)
    dispatch.method(t, mapping, "__setitem__", key, value)
    return value
