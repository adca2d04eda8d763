"""What a document's lists and dicts can do. A cursor can only be read."""

from __future__ import annotations

import operator as op
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, registration
from polars_gpu_udf.compiler.interface.hooks import Writer
from polars_gpu_udf.compiler.interface.registration import method, special_method
from polars_gpu_udf.compiler.ir import columns
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.ir.layout import Node, Shape
from polars_gpu_udf.compiler.libraries.python.formats.json import cursors
from polars_gpu_udf.compiler.libraries.python.formats.json.cursors import (
    JsonCursor,
    JsonDict,
    JsonList,
    string_at,
    value_at,
)
from polars_gpu_udf.compiler.protocols import dispatch, iteration, operators
from polars_gpu_udf.compiler.refusals import Restart, Unsupported, needs_dtype
from polars_gpu_udf.compiler.runtime.formatting import json_items
from polars_gpu_udf.compiler.runtime.formatting import json_reading as rt
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.collections import indices, sets
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Value, boolean, const, describe
from polars_gpu_udf.compiler.values.objects import Body, Internal

_SCALARS = (type(None), bool, int, float, str)


class JsonKeys(Internal):
    """The views of a dict."""


class JsonValues(Internal):
    pass


class JsonItems(Internal):
    pass


def _pair_at(t: Translator, entry: Operand, text: Operand) -> Value:
    return kinds.pack(string_at(t, entry, text), value_at(t, entry + 8, text))


def _register(cls: type, item_at: Callable[[Translator, Operand, Operand], Value]) -> None:
    def iterate(t: Translator, cursor: Value, body: Body) -> None:
        cursors.count(t, cursor)
        following, end = t.variable(cursor.operand + 8), t.call(rt.end_of_items, cursor.operand)

        def step() -> None:
            entry = t.variable(following)
            t.assign(following, t.call(rt.after, entry if cls is JsonList else entry + 8))
            body(item_at(t, entry, cursor.parts[1]))

        t.loop_while(lambda: following < end, step)

    special_method(cls, "__iter__")(iterate)
    special_method(cls, "__len__")(lambda t, cursor: kinds.size(cursors.count(t, cursor)))
    special_method(cls, "__bool__")(lambda t, cursor: boolean(cursors.stored_count(t, cursor) > 0))


_register(JsonList, value_at)
_register(JsonDict, string_at)
_register(JsonKeys, string_at)
_register(JsonValues, lambda t, entry, text: value_at(t, entry + 8, text))
_register(JsonItems, _pair_at)
for _name, _view in ("keys", JsonKeys), ("values", JsonValues), ("items", JsonItems):
    _kind = JsonCursor(type(getattr({}, _name)()), _view)
    method(JsonDict, _name)(lambda t, cursor, /, kind=_kind: Value(kind, cursor.parts))


registration.binary(JsonKeys, op.and_, op.or_, op.sub, op.xor)(sets.combine_keys)


@hooks.dtype.register([JsonList, JsonDict])
def _dtype(t: Translator, cursor: Value) -> None:
    raise needs_dtype()


@registration.comparisons([JsonList, JsonDict])
def _compare(t: Translator, relation: Operator, cursor: Value, other: Value) -> Value | None:
    if other.actual in _SCALARS:
        return None
    if other.actual is not cursor.kind.stands_for:
        raise Unsupported(f"comparing {describe(cursor)} with {describe(other)}")
    return operators.compare(t, relation, dispatch.invoke(t, other.cls, cursor), other)


def _change(t: Translator, cursor: Value, /, *args: Value, **keywords: Value) -> Value:
    """Try again with `loads` building the outermost container, in case that is the one."""
    if cursor.kind in t.choices.built:
        raise Unsupported(
            "a change inside a JSON document", advice="change a copy, as from `dict(...)`"
        )
    t.choices.built.add(cursor.kind)
    t.choices.refused.clear()
    raise Restart


_DICT_CHANGES = "__setitem__", "__delitem__", "pop", "setdefault", "update"
method(JsonDict, *_DICT_CHANGES, splits=False)(_change)
method(JsonList, "append", "extend", "insert", "remove", "reverse", "sort", splits=False)(_change)


# Lists


def _item(t: Translator, cursor: Value, index: Value) -> Value:
    t.throw_if(index.actual in (str, float), TypeError)
    position = indices.checked_index(t, index, cursors.count(t, cursor))
    find = json_items.item_again if t.may_repeat else json_items.item
    return value_at(t, t.call(find, cursor.operand, position), cursor.parts[1])


def _items_at(items: Any, positions: Any) -> Any:
    return [items[position] for position in positions]


def _slice(t: Translator, cursor: Value, *bounds: Value) -> Value:
    positions = indices.select(t, cursors.count(t, cursor), *bounds).as_range()
    return dispatch.invoke(t, _items_at, cursor, positions)


special_method(JsonList, "__getitem__")(indices.subscript(_item, _slice))
hooks.is_sequence.register(JsonList)(lambda t, cursor: True)
special_method([JsonList, JsonValues], "__contains__", inlined=True)(operators.search_items)
method(JsonList, "copy")(lambda t, cursor, /: dispatch.invoke(t, list, cursor))
method(JsonList, "count", inlined=True)(lambda items, wanted, /: list(items).count(wanted))
method(JsonList, "index", inlined=True)(lambda items, wanted, /: list(items).index(wanted))


@registration.binary(JsonList, op.add)
def _add(t: Translator, operator: Operator, a: Value, b: Value) -> Value:
    if {a.actual, b.actual} != {list, JsonList}:
        raise Unsupported(f"`+` between {describe(a)} and {describe(b)}")
    return operators.binary(t, op.add, *(dispatch.invoke(t, list, side) for side in (a, b)))


@hooks.write.register(JsonList)
def _write_list(t: Translator, cursor: Value, writer: Writer, node: Node) -> Sequence[Operand]:
    t.give_up_if(node.shape is not Shape.LIST)
    count = cursors.count(t, cursor)
    if isinstance(node.dtype, pl.Array):
        t.give_up_if(t.ne(count, node.dtype.size))
    items = columns.ListWriter(t, node, count, t.give_up_if)
    iteration.iterate(t, cursor, lambda item: items.append(writer.words(item, node.children[0])))
    return items.words


# Dicts


def _find(t: Translator, cursor: Value, key: Value) -> Operand:
    """The entry of a key's value, or 0."""
    if key.actual not in _SCALARS:
        raise Unsupported(f"{describe(key)} as a key")
    if key.cls is not str:
        return 0
    find = json_items.member_again if t.may_repeat else json_items.member
    entry = t.call(find, *cursor.parts, *strings.text(t, key).span)
    t.give_up_if(entry < 0)
    return entry


def _look_up(t: Translator, cursor: Value, key: Value, missing: Callable[[], Value]) -> Value:
    def look_up(variant: Value) -> Value:
        entry = _find(t, cursor, variant)
        return t.choose(entry > 0, lambda: value_at(t, entry, cursor.parts[1]), missing)

    return t.cases(look_up, key)


special_method(JsonDict, "__getitem__")(
    lambda t, cursor, key: _look_up(t, cursor, key, lambda: t.throw(KeyError))
)
method(JsonDict, "copy", inlined=True)(lambda mapping, /: dict(mapping.items()))


@method(JsonDict, splits=False)
def get(t: Translator, cursor: Value, key: Value, default: Value = NONE, /) -> Value:
    return _look_up(t, cursor, key, lambda: default)


@special_method([JsonDict, JsonKeys], "__contains__")
def _has(t: Translator, cursor: Value, key: Value) -> Value:
    return t.cases(lambda variant: boolean(_find(t, cursor, variant) > 0), key)


@registration.binary(JsonDict, op.or_)
def _merge(t: Translator, operator: Operator, a: Value, b: Value) -> Value:
    if not {a.actual, b.actual} <= {dict, JsonDict}:
        raise Unsupported(f"`|` between {describe(a)} and {describe(b)}")
    result = dispatch.invoke(t, dict, a)
    dispatch.method(t, result, "update", b)
    return result


@hooks.write.register(JsonDict)
def _write_struct(t: Translator, cursor: Value, writer: Writer, node: Node) -> Sequence[Operand]:
    """As in Polars, a struct that was asked for drops the keys that are not its fields."""
    t.give_up_if(node.shape is not Shape.STRUCT)
    names = [child.name for child in node.children]
    if writer.exact:
        present = sum(t.widen(_find(t, cursor, const(name)) > 0) for name in names)
        t.give_up_if(t.ne(present, cursors.stored_count(t, cursor)))
    return writer.fields(names, [get(t, cursor, const(name)) for name in names], node)
