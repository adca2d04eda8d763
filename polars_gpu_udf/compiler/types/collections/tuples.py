"""Tuples and named tuples."""

from __future__ import annotations

import collections
import operator as op
import types
from collections.abc import Sequence
from typing import Any, cast

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import readers
from polars_gpu_udf.compiler.interface import hooks, registration
from polars_gpu_udf.compiler.interface.hooks import Keywords, Writer
from polars_gpu_udf.compiler.interface.registration import function, special_method
from polars_gpu_udf.compiler.ir import dtypes
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.ir.layout import Node, Shape
from polars_gpu_udf.compiler.protocols import dispatch, iteration, results, unpacking
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.stand_ins import origins
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.collections import containers, indices, sequences
from polars_gpu_udf.compiler.types.collections.sequences import concatenated
from polars_gpu_udf.compiler.types.objects import making
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Captured, Heap, Unrolled, Value, const, describe

_SAMPLE = cast(Any, collections.namedtuple("Sample", "field"))
_FIELD: Any = type(vars(_SAMPLE)["field"])

sequences.register(tuple)
hooks.display.register(tuple)(lambda t, items: kinds.pack(*items))
hooks.snapshot.register(tuple)(lambda value: tuple(tuple.__iter__(value)))
hooks.adopt.register(tuple)(
    lambda t, value: value if containers.container_class(value.cls) else None
)


@function(tuple)
def tuple_(t: Translator, iterable: Value = kinds.pack(), /) -> Value:  # noqa: B008
    items = iteration.try_unroll(t, iterable)
    if items is None:
        return dispatch.invoke(t, concatenated, kinds.const(tuple), iterable)
    return kinds.pack(*items)


def _repeated(items: Any, count: Any) -> Any:
    return tuple(list(items) * count)


@registration.binary(tuple, op.add, op.mul)
def _binary(t: Translator, operator: Operator, a: Value, b: Value) -> Value | None:
    if operands := indices.repetition(operator, tuple, a, b):
        return dispatch.invoke(t, _repeated, *operands)
    if operator is op.mul or containers.builtin_class(a) is not containers.builtin_class(b):
        return None
    if isinstance(a.kind, Unrolled) and isinstance(b.kind, Unrolled):
        return kinds.pack(*a.items, *b.items)
    return dispatch.invoke(t, concatenated, const(tuple), a, b)


# Named tuples


@special_method(_FIELD, "__get__")
def _field(t: Translator, field: Value, instance: Value, cls: Value) -> Value:
    index = t.reads.get(readers.position_of, field.kind)
    if isinstance(instance.kind, Captured) and issubclass(instance.cls, tuple):
        return t.capture(tuple.__getitem__, instance.kind, index)
    if not containers.is_sequence(instance):
        raise Unsupported(f"a field of {describe(instance)}")
    return sequences.item(t, instance, const(index))


def _is_generated(constructor: Any) -> bool:
    """Whether it is the `__new__` that `namedtuple` wrote, which only packs its arguments."""
    return type(constructor) is types.FunctionType and origins.of(constructor).startswith(
        "namedtuple_"
    )


def _defaults(constructor: Any) -> tuple[Any, ...]:
    return constructor.__defaults__ or ()


@hooks.construct.register(tuple)
def _construct(t: Translator, cls: Any, args: list[Value], keywords: Keywords) -> Value | None:
    constructor = t.capture(getattr, cls, "__new__")
    if containers.field_names(cls) is None:
        return None
    if not t.reads.get(_is_generated, constructor.kind):
        return making.by_own_new(t, cls, args, keywords)
    code = t.object_of(constructor).__code__
    names, defaults = code.co_varnames[1 : code.co_argcount], t.capture(_defaults, constructor.kind)
    values = dict(zip(names, args, strict=False))
    for index, name in enumerate(names[len(args) :], len(args) - len(names)):
        has_default = name not in keywords and -index <= t.reads.get(len, defaults.kind)
        if (
            value := t.capture(op.getitem, defaults.kind, index)
            if has_default
            else keywords.get(name)
        ):
            values[name] = value
    if set(keywords).difference(names[len(args) :]) or not len(args) <= len(values) == len(names):
        raise Unsupported(
            f"calling `{cls.__name__}` with arguments that do not match it",
            Reason.MISMATCHED_ARGUMENTS,
        )
    return kinds.unrolled(cls, values.values())


def _named_items(t: Translator, value: Value) -> dict[str, Value]:
    is_stand_in = origins.of(value.actual) == origins.of(_named_items)  # as for `struct_time`
    if is_stand_in or (names := containers.field_names(value.actual)) is None:
        raise Unsupported(f"using {describe(value)} as a named tuple")
    return dict(zip(names, iteration.unroll(t, value), strict=False))


@registration.generated(_SAMPLE._asdict)
def _as_dict(t: Translator, _: Value, args: list[Value], keywords: Keywords) -> Value | None:
    if len(args) != 1 or keywords:
        return None
    items = _named_items(t, *args)
    return dispatch.dict_display(t, list(map(const, items)), list(items.values()))


@registration.generated(_SAMPLE._replace)
def _replace(t: Translator, _: Value, args: list[Value], keywords: Keywords) -> Value | None:
    if len(args) != 1 or not set(keywords) <= set(items := _named_items(t, *args)):
        return None
    maker = dispatch.class_attribute(args[0].actual, "_make")
    is_plain = type(maker) is classmethod and _is_same_code(maker.__func__, _SAMPLE._make)
    return kinds.unrolled(args[0].actual, (items | keywords).values()) if is_plain else None


def _is_same_code(a: Any, b: Any) -> bool:
    return type(a) is types.FunctionType and a.__code__ is b.__code__


@registration.generated(_SAMPLE._make)
def _make(t: Translator, _: Value, args: list[Value], keywords: Keywords) -> Value | None:
    if len(args) != 2 or keywords or not (names := containers.field_names(kinds.known(args[0]))):
        return None
    with t.errors_give_up():  # a wrong length is a `TypeError` here
        return kinds.unrolled(kinds.known(args[0]), unpacking.unpack(t, args[1], len(names), None))


@registration.generated(_SAMPLE.__repr__)
def _repr(t: Translator, _: Value, args: list[Value], keywords: Keywords) -> Value | None:
    if len(args) != 1 or keywords:
        return None
    pieces = [t.capture(getattr, args[0].actual, "__name__"), const("(")]
    for index, (name, item) in enumerate(_named_items(t, *args).items()):
        pieces += const(f"{', ' * bool(index)}{name}="), dispatch.invoke(t, repr, item)
    return dispatch.display(t, str, [*pieces, const(")")])


# Columns


@hooks.dtype.register(tuple)
def _dtype(t: Translator, value: Value) -> Any:
    kind = containers.as_result(t, value).kind
    if isinstance(kind, Heap):
        return pl.List(results.dtype_of(t, t.inference.item_of(kind)))
    assert isinstance(kind, Unrolled)
    items = [results.dtype_of(t, item) for item in kind.items]
    names = containers.field_names(kind.cls)
    return (
        dtypes.of_tuple(items, names or None) if names is None or len(names) == len(items) else None
    )


@hooks.write.register(tuple)
def _write(t: Translator, value: Value, writer: Writer, node: Node) -> Sequence[Operand]:
    if node.shape is not Shape.STRUCT:
        return sequences.write_list(t, value, writer, node)
    value = containers.as_result(t, value)
    t.give_up_if(not isinstance(value.kind, Unrolled))
    names = containers.field_names(value.cls) or [child.name for child in node.children]
    return writer.fields(names, value.items, node)
