"""A captured instance of someone's subclass of `dict`, as the methods of `dict` itself see it."""

from __future__ import annotations

from typing import Any

from polars_gpu_udf.compiler.calls import branches
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.stand_ins import origins, registry
from polars_gpu_udf.compiler.values.kinds import Outside, Value


class _Incomplete(dict[Any, Any]):
    """For a class with a `__missing__` of its own."""

    def __missing__(self, key: Any) -> Any:
        raise NotImplementedError


registry.reads_like(_Incomplete, dict)


@special_method(_Incomplete, "__missing__")
def _missing(t: Translator, mapping: Value, key: Value) -> Value:
    if not branches.may_watch(t):
        raise Unsupported("indexing a captured dict whose `__missing__` may change it")
    branches.give_up(t, "a key that is left to `__missing__`")


def _items_of(mapping: Any) -> Any:
    return (_Incomplete if hasattr(type(mapping), "__missing__") else dict)(dict.items(mapping))


def adopted(t: Translator, value: Value) -> Value | None:
    native = next(base for base in value.actual.__mro__ if not origins.can_change(base))
    return t.look(_items_of, value) if isinstance(value.kind, Outside) and native is dict else None
