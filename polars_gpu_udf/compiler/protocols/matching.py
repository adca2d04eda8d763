"""Asking for a value's class: `isinstance`, and the instructions of `match`."""

from __future__ import annotations

import abc
import types
from typing import Any

from polars_gpu_udf.compiler.emission import hidden_types
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import reads
from polars_gpu_udf.compiler.protocols import attributes, dispatch, iteration, logic
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.stand_ins import origins
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Foreign, Value, describe, known
from polars_gpu_udf.compiler.values.objects import Generator, Raised, class_raised

_MATCH_THEMSELVES = (bool, int, float, str, list, tuple, dict, set, frozenset)
_CHECKS = "__instancecheck__", "__subclasscheck__"
_PLAIN_CHECKS = [[vars(meta)[name] for name in _CHECKS] for meta in (type, abc.ABCMeta)]


def class_of(value: Value) -> type:
    if value.kind.stands_for:
        return value.kind.stands_for
    if value.cls is Generator:  # `type` refuses it, since it may be a `map` or a `zip` as well
        return types.GeneratorType
    if value.cls is Raised:
        return class_raised(value)
    if isinstance(value.kind, Foreign) or origins.of(value.actual) == origins.of(class_of):
        raise Unsupported(f"asking for the type of {describe(value)}")
    return value.actual


def is_instance(t: Translator, value: Value, wanted: type) -> bool:
    """For a value that is not a union."""
    hidden_types.note_test(t, value)
    cls, meta = class_of(value), type(wanted)
    if [dispatch.class_attribute(meta, name) for name in _CHECKS] not in _PLAIN_CHECKS:
        raise Unsupported(f"`isinstance` with `{wanted.__name__}`, which has a test of its own,")
    if wanted in cls.__mro__ and (meta is type or cls is wanted):
        return True
    hooks = {"__class__", "__getattribute__"}
    if any(hooks & set(vars(base)) for base in cls.__mro__ if reads.can_change(base)):
        raise Unsupported(f"asking for the type of {describe(value)}")
    return meta is not type and bool(t.reads.get(issubclass, cls, wanted))  # an ABC gains members


def _has_flag(t: Translator, value: Value, flag: int) -> Value:
    return logic.test_variants(t, value, lambda variant: bool(class_of(variant).__flags__ & flag))


def is_sequence(t: Translator, value: Value) -> Value:
    return _has_flag(t, value, 1 << 5)


def is_mapping(t: Translator, value: Value) -> Value:
    return _has_flag(t, value, 1 << 6)


def _values_at(mapping: Any, keys: Any) -> Any:
    """The compiler inlines it."""
    return tuple(mapping[key] for key in keys) if all(key in mapping for key in keys) else None


def match_keys(t: Translator, subject: Value, keys: Value) -> Value:
    if kinds.is_known(keys):  # named constants may repeat, and then Python raises
        t.give_up_if(len(set(known(keys))) < len(keys.items))
    return dispatch.invoke(t, _values_at, subject, keys)


def match_class(t: Translator, count: int, subject: Value, wanted: Value, names: Value) -> Value:
    cls = kinds.known(wanted, "a class pattern")
    t.give_up_if(not isinstance(cls, type))

    def match(value: Value) -> Value:
        if not is_instance(t, value, cls):
            return NONE
        if cls in _MATCH_THEMSELVES and count == 1:
            return kinds.pack(value, *(attributes.get(t, value, name) for name in known(names)))
        declared = attributes.get(t, wanted, "__match_args__") if count else kinds.pack()
        order = iteration.unroll(t, declared) if declared.actual is tuple else []
        fields = [*map(known, order[:count]), *known(names)]
        if count > len(order) or len(set(fields)) < len(fields):
            raise Unsupported(f"these patterns for `{cls.__name__}`")
        with t.errors_give_up():  # an AttributeError is a mismatch
            return kinds.pack(*(attributes.get(t, value, name) for name in fields))

    return t.cases(match, subject)
