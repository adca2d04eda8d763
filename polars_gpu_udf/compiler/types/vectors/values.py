"""Between vectors and the rest: Python's values, columns, and arrays from outside."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission import parameters
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards.contents import Content
from polars_gpu_udf.compiler.ir import columns
from polars_gpu_udf.compiler.ir.code import Operand, Var, Word
from polars_gpu_udf.compiler.ir.layout import Node
from polars_gpu_udf.compiler.protocols import arguments, iteration, logic, results
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.collections import containers
from polars_gpu_udf.compiler.types.numbers import integers, numeric
from polars_gpu_udf.compiler.types.times import temporal
from polars_gpu_udf.compiler.types.vectors import core, elements
from polars_gpu_udf.compiler.types.vectors.elements import Dtype, Item, Objects, Temporal
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Captured, Heap, Value, describe
from polars_gpu_udf.compiler.values.objects import Body, Statements

_NAMES = [f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
FROM_POLARS: dict[Any, Dtype] = {
    **{getattr(pl, name): np.dtype(name.lower()) for name in (*_NAMES, "Float32", "Float64")},
    pl.Boolean: elements.BOOL,
}
_TO_POLARS = {dtype: theirs() for theirs, dtype in FROM_POLARS.items()}
Classes = tuple[type, ...]
_ALIKE = [pl.String(), pl.Binary(), pl.Date()]
_ALIKE += [cls(unit) for cls in (pl.Datetime, pl.Duration) for unit in ("ms", "us")]
_FAR = 2**48
_FEW = 16  # up to this many items are kept in variables


def _plain_holder(dtype: Objects) -> Any:
    if isinstance(dtype.holder, elements.Ticks):
        raise Unsupported(f"this use of an array of `{dtype.holder.dtype}`")
    return dtype.holder


def polars_dtype(t: Translator, dtype: Dtype) -> Any:
    if not isinstance(dtype, Objects):
        return _TO_POLARS[dtype]
    if dtype.declared is not None:
        return dtype.declared
    holder = _plain_holder(dtype)
    return holder.dtype if isinstance(holder, Node | Temporal) else results.dtype_of(t, holder)


def is_as_in_python(dtype: Any) -> bool:
    """Other dtypes' values are ordered, or even equal, by other rules in Python than in Polars."""
    return dtype in _ALIKE


def require_order(dtype: Objects) -> None:
    if dtype.declared is not None:
        raise Unsupported(f"comparing the items of a Series of {dtype.declared}")
    if isinstance(dtype.holder, Node) and not is_as_in_python(dtype.holder.dtype):
        raise Unsupported(f"comparing the items of a Series of {dtype.holder.dtype}")


def refuse(t: Translator, value: Value, wanted: str) -> NoReturn:
    """An argument is of another class. A None is likely to be in a few rows only."""
    t.give_up_if(value.is_(NONE))
    raise Unsupported(f"{describe(value)} in place of {wanted}")


def whole(t: Translator, value: Value) -> Word:
    """A count or an offset."""
    if value.actual is not int:
        refuse(t, value, "an integer")
    number = integers.word(t, value)
    t.give_up_if((number > _FAR) | (number < -_FAR))
    return number


def option(value: Value, name: str, *choices: Any) -> Any:
    """A constant that is one of the choices, or else a Boolean."""
    given = kinds.known(value, f"`{name}`")
    if not any(type(given) is type(c) and given == c for c in choices or (False, True)):
        raise Unsupported(f"`{name}={given!r}`")
    return given


def require_valid(t: Translator, vector: Value) -> None:
    core.each(t, vector, lambda _, x: t.give_up_if(t.not_(x.valid)))


def require_within(t: Translator, vector: Value, target: Dtype) -> None:
    """Give up on a row with an item that does not fit a dtype of integers."""
    source = core.dtype_of(vector)

    def check(_: Operand, x: Item) -> None:
        operand = t.select(x.valid, x.operand, elements.zero(source))
        elements.of_number(t, elements.number(t, operand, source), target)

    if not np.can_cast(source, target):
        core.each(t, vector, check)


def optional(t: Translator, valid: Operand, value: Callable[[], Value]) -> Value:
    return t.choose(valid, value, lambda: NONE)


def python(t: Translator, item: Item, dtype: Dtype) -> Value:
    """An item as `tolist` gives it."""
    if not isinstance(dtype, Objects):
        number = elements.number(t, item.operand, dtype)
        if isinstance(item.valid, Var):
            return arguments.or_none(t, item.valid, number)
        return number if item.valid else NONE
    if isinstance(holder := _plain_holder(dtype), Temporal):
        return optional(t, item.valid, lambda: temporal.of_physical(t, holder.dtype, item.operand))
    if isinstance(holder, Node):
        return optional(t, item.valid, lambda: arguments.read(t, holder, item.operand, nested=True))
    return optional(t, item.valid, lambda: containers.load(t, item.operand, holder))


def iterate(t: Translator, vector: Value, convert: Callable[[Item], Value], body: Body) -> None:
    """A loop of the user's, whose body may change variables."""
    index, read = t.variable(0), core.reader(t, vector, in_order=True)

    def step() -> None:
        item = convert(read(t.variable(index)))  # a copy, since an item may be its own index
        t.assign(index, index + 1)
        body(item)

    t.loop_while(lambda: index < core.length(vector), step, reclaims=isinstance(body, Statements))


def to_list(t: Translator, vector: Value) -> Value:
    result, dtype = containers.new(t, list), core.dtype_of(vector)
    iterate(t, vector, lambda x: python(t, x, dtype), lambda x: containers.push(t, result, x))
    return result


def dtype_in(node: Node) -> Dtype:
    holder = Temporal(node.dtype) if node.dtype.is_temporal() else node
    return FROM_POLARS.get(node.dtype.base_type(), Objects(holder))


def in_column(t: Translator, cls: type, node: Node, at: Operand) -> Item:
    operand = (
        at if elements.physical(dtype_in(node)).kind == "O" else columns.load_scalar(t, node, at)
    )
    return Item(operand, cls is not pl.Series or columns.is_valid(t, node, at))


def of_column(t: Translator, cls: type, node: Node, first: Operand, count: Operand) -> Value:
    """The items of a List or Array value, where they lie. An array's nulls must be ruled out."""

    def item(t: Translator, index: Operand, first: Operand) -> Item:
        return in_column(t, cls, node, first + index)

    return core.free(core.indexed(t, cls, dtype_in(node), count, item, first))


def array_of_series(t: Translator, s: Value, *, writable: bool = False) -> Value:
    """A null float becomes NaN. Other nulls would change the dtype, so their rows are given up."""
    dtype = core.dtype_of(s)
    if dtype.kind == "O":
        raise Unsupported(f"an array of a Series of {polars_dtype(t, dtype)}")
    if dtype.kind != "f":
        require_valid(t, s)

    def item(t: Translator, x: Item) -> Item:
        return Item(t.select(dtype.kind != "f" or x.valid, x.operand, math.nan))

    array = core.free(core.combined(t, dtype, item, s, cls=np.ndarray))
    return core.noting(array, read_only=not writable)


def _item(t: Translator, cls: type, dtype: Dtype, value: Value, only: Classes) -> Item:
    def convert(variant: Value) -> Value:
        if variant.is_(NONE) and cls is pl.Series:
            operands = elements.zero(dtype), False
        elif variant.cls in only:
            operands = elements.of_number(t, variant, dtype), True
        else:
            t.give_up()
        return Value(kinds.Words((type(elements.zero(dtype)), bool)), operands)

    operand, valid = t.cases(convert, value).parts
    return Item(operand, cls is not pl.Series or valid)


def _chosen(t: Translator, index: Operand, *operands: Word) -> Item:
    """From an operand and its validity for each item."""
    result = Item(*operands[:2])
    for position in range(1, len(operands) // 2):
        here, (operand, valid) = t.eq(index, position), operands[2 * position : 2 * position + 2]
        result = Item(t.select(here, operand, result.operand), t.select(here, valid, result.valid))
    return result


def item_classes(t: Translator, sequence: Value) -> list[set[type]]:
    """What each item may be, if their number is known, or else what any may be."""
    kind = sequence.kind
    items = [t.inference.item_of(kind)] if isinstance(kind, Heap) else getattr(kind, "items", ())
    return [
        {variant.actual for variant in kinds.variants_of(item)} - {type(None)} for item in items
    ]


def of_iterable(
    t: Translator, cls: type, dtype: Dtype, sequence: Value, only: Classes = numeric.CLASSES
) -> Value:
    """The numbers that a sequence has now. A row with any of another class is given up."""
    if isinstance(sequence.kind, Heap) and not sequence.kind.sites:  # a table cannot change

        def item(t: Translator, index: Word, table: Value) -> Item:
            return _item(t, cls, dtype, containers.item_at(t, table, index), only)

        return core.free(core.indexed(t, cls, dtype, logic.length(t, sequence), item, sequence))
    return of_items(t, cls, dtype, sequence, lambda t, x, dtype: _item(t, cls, dtype, x, only))


def of_items(
    t: Translator, cls: type, dtype: Dtype, sequence: Value, convert: Callable[..., Item]
) -> Value:
    """`convert(t, value, dtype)` of each of the values that a sequence has now."""
    count = logic.length(t, sequence)
    is_short = not isinstance(count, Var) and count <= _FEW
    if is_short and (items := iteration.try_unroll(t, sequence)):
        operands = [operand for item in items for operand in convert(t, item, dtype)]
        return core.free(core.indexed(t, cls, dtype, count, _chosen, *operands))
    result, index = core.allocate(t, cls, dtype, count), t.variable(0)

    def add(value: Value) -> None:
        core.put(t, result, index, convert(t, value, dtype))
        t.assign(index, index + 1)

    iteration.iterate(t, sequence, add)
    return result


def _dtype_code(array: Any) -> str:
    return str(array.dtype.str)


def of_captured(t: Translator, array: Value) -> Value:
    """All the numbers of a NumPy array from outside, row after row, among the constants."""
    assert isinstance(array.kind, Captured)
    dtype = elements.checked(np.dtype(t.reads.get(_dtype_code, array.kind)))
    count = t.reads.get(getattr, array.kind, "size")
    containers.check_table_size(count)
    t.reads.get(Content, array.kind)
    data = t.object_of(array).tobytes()
    if t.reads.changes(size := t.reads.read(getattr, array.kind, "size")):
        address, count = parameters.run_of(t, size, data, count)
    else:
        address = t.address_of(data)
    return Value(core.Vector(np.ndarray, dtype, read_only=True), (count, 0, 1, address, 0))
