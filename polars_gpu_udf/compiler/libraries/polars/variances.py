"""A Series' variance for the CPU, which is Polars' to the bit for up to 128 items.

Polars takes so many at a time, and leaves the order of each sum to its compiler. For the last
chunk, its builds for x86 keep four vectors of four lanes, and join the vectors in one of two ways.
Which ways this build has is found by trying them on samples. Other chunks follow no such rule.
"""

from __future__ import annotations

import functools
import itertools
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Operand, Var, Word
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.vectors import core, elements, folds, values
from polars_gpu_udf.compiler.types.vectors.elements import FLOAT64, Item
from polars_gpu_udf.compiler.values.kinds import Value, const

Join = Callable[..., Operand]
Deal = Callable[[Operand, Operand, list[Operand]], Sequence[Operand]]  # as `folds.Sum.lanes` does
_JOINS: tuple[Join, ...] = lambda a, b, c, d: a + b + c + d, lambda a, b, c, d: (a + b) + (c + d)
_CHUNK = 128
_ONE = const(1)


def _total(deal: Deal, count: Word, join: Join) -> Any:
    """It serves floats and a kernel's variables alike."""
    wide, narrow = count & -16, count & -4
    lanes = deal(0, wide, [0.0] * 16)
    a, b, c, d = (join(*lanes[lane::4]) for lane in range(4))
    a, b, c, d = deal(wide, narrow, [(a + c) + (b + d), 0.0, 0.0, 0.0])
    return deal(narrow, count, [(a + c) + (b + d)])[0]


def _merged(
    so_far: Sequence[Operand], weight: Operand, mean: Operand, squares: Operand
) -> list[Operand]:
    """The weight, the mean and the sum of squared deviations, after one more chunk."""
    whole, shift = so_far[0] + weight, mean - so_far[1]
    centre = so_far[1] + shift * (weight / whole)
    return [whole, centre, so_far[2] + (squares + weight * (mean - centre) * shift)]


def _dealt(items: list[float], start: int, stop: int, lanes: list[float]) -> list[float]:
    for index in range(start, stop):
        lanes[index % len(lanes)] += items[index]
    return lanes


def _predicts(joins: Sequence[Join], sample: pl.Series) -> bool:
    items = [float(x) for x in sample.drop_nulls()]
    mean = _total(functools.partial(_dealt, items), len(items), joins[0]) / len(items)
    squares = [(x - mean) * (x - mean) for x in items]
    variance = _total(functools.partial(_dealt, squares), len(items), joins[1]) / (len(items) - 1)
    return sample.var() == (float(np.float32(variance)) if sample.dtype == pl.Float32 else variance)


@functools.cache
def _joins(dtype: Any) -> Sequence[Join] | None:
    """Those for the mean and for the squares. The mean's last bit shows far from zero."""
    draw, samples = random.Random(0).uniform, list[pl.Series]()
    far = {pl.Float64: 1e13, pl.Int64: 1e15, pl.UInt64: 1e15}.get(dtype.base_type(), 0.0)
    for count in [*range(16, 112, 2), *range(17, 113, 2)] * 2:
        offset, has_null = far * (len(samples) // 48 % 2), len(samples) >= 96
        items = [offset + draw(0, 2 if dtype == pl.Boolean else 127) for _ in range(count)]
        sample = pl.Series(items + [None] * has_null)
        samples.append(sample > 1 if dtype == pl.Boolean else sample.cast(dtype))
    pairs = itertools.product(_JOINS, repeat=2)
    return next((joins for joins in pairs if all(_predicts(joins, s) for s in samples)), None)


def deviations(t: Translator, s: Value) -> tuple[Operand, Operand] | None:
    """The number of items and the sum of their squared deviations, if Polars' order is known."""
    joins = _joins(values.polars_dtype(t, core.dtype_of(s)))
    if joins is None or core.kind_of(s).adding is core.Adding.UNKNOWN:
        return None
    top, count = t.variable(t.top), t.variable(0)
    present = core.allocate(t, np.ndarray, FLOAT64, core.length(s))

    def keep(_: Operand, item: Item) -> None:
        core.put(t, present, count, item)
        t.assign(count, count + t.widen(item.valid))

    core.each(t, core.converted(t, s, FLOAT64), keep)
    t.inexact_if(count > _CHUNK, "the variance of a long Series")
    state, start = [t.variable(0.0) for _ in range(3)], t.variable(0)

    def add_chunk() -> None:
        size = t.select(count - start < _CHUNK, count - start, _CHUNK)
        chunk, weight = core.view(present, start, size), t.call(p.to_float, size)
        mean = _total(folds.Sum(t, chunk).lanes, size, joins[0]) / weight

        def square(index: Operand, item: Item) -> None:
            core.put(t, chunk, index, Item((item.operand - mean) * (item.operand - mean)))

        core.each(t, chunk, square)
        squares = _total(folds.Sum(t, chunk).lanes, size, joins[1])
        for variable, operand in zip(state, _merged(state, weight, mean, squares), strict=True):
            t.assign(variable, operand)
        t.assign(start, start + size)

    core.repeat_while(t, lambda: start < count, add_chunk)
    t.assign(t.top, top)
    weight, mean, squares = state
    # If the items barely differ, the last bit of their mean decides the answer.
    t.give_up_if((count > _CHUNK) & (squares < weight * mean * mean * 1e-14))
    return weight, squares


# Windows. Polars keeps the older items' moments in a stack, and the newer ones' in one state.


def _inserted(state: Sequence[Operand], x: Operand) -> Sequence[Operand]:
    weight, shift = state[0] + 1.0, x - state[1]
    mean = state[1] + shift / weight
    return [weight, mean, state[2] + (x - mean) * shift]


def _rolled(items: list[float], size: int) -> list[float]:
    """What `rolling` does, in Python."""
    empty: Sequence[Operand] = [0.0] * 3
    older, newer, results = list[Any](), list[float](), []
    for index, x in enumerate(items):
        if index >= size:
            if not older:
                _, *older = itertools.accumulate(newer[::-1], _inserted, initial=empty)
                newer.clear()
            older.pop()
        newer.append(x)
        state: Any = functools.reduce(_inserted, newer, empty)
        state = _merged(state, *older[-1]) if older else state
        results += [state[2] / (size - 1.0)] * (index >= size - 1)
    return results


@functools.cache
def _rolls_alike() -> bool:
    """Polars has had other algorithms."""
    draw = random.Random(0).random
    items = [draw() for _ in range(40)]
    return pl.Series(items).rolling_var(5).to_list()[4:] == _rolled(items, 5)


def rolling(t: Translator, s: Value, ddof: Value = _ONE) -> Callable[..., tuple[Operand, Operand]]:
    if not _rolls_alike():
        t.outputs.inexact.add("the rolling variance of a Series")
    lost, read = t.call(p.to_float, values.whole(t, ddof)), core.reader(t, s)
    t.give_up_if((lost < 0.0) | (lost > 255.0))
    core.each(t, s, lambda _, x: t.give_up_if(x.valid & t.not_(t.call(p.fabs, x.operand) < 1e150)))
    stack = [core.allocate(t, np.ndarray, FLOAT64, core.length(s)) for _ in range(3)]
    first, split, last, depth, present = (t.variable(0) for _ in range(5))
    newer = [t.variable(0.0) for _ in range(3)]

    def add(state: list[Var], item: Item) -> None:
        after = [t.variable(x) for x in _inserted(state, item.operand)]
        for variable, operand in zip(state, after, strict=True):
            t.assign(variable, t.select(item.valid, operand, variable))

    def flip() -> None:
        state = [t.variable(0.0) for _ in range(3)]

        def push(back: Operand) -> None:
            add(state, item := read(last - back))
            for column, operand in zip(stack, state, strict=True):
                core.put(t, column, depth, Item(operand))
            t.assign(depth, depth + t.widen(item.valid))

        core.repeat(t, 1, last - split + 1, push)
        for variable in newer:
            t.assign(variable, 0.0)
        t.assign(split, last)

    def leave(index: Operand) -> None:
        valid = t.variable(read(index).valid)
        t.when(valid & t.eq(depth, 0), flip)
        for counter in depth, present:
            t.assign(counter, counter - t.widen(valid))

    def enter(index: Operand) -> None:
        add(newer, item := read(index))
        t.assign(present, present + t.widen(item.valid))

    def slide(start: Operand, stop: Operand) -> tuple[Operand, Operand]:
        core.repeat(t, first, start, leave)
        core.repeat(t, last, stop, enter)
        t.assign(first, start)
        t.assign(last, stop)
        older = [core.item_at(t, x, t.select(depth > 0, depth - 1, 0)).operand for x in stack]
        squares = t.select(depth > 0, _merged(newer, *older)[2], newer[2])
        weight = t.call(p.to_float, present)
        variance = t.select(squares < 0.0, 0.0, squares / (weight - lost))
        return elements.fitted(t, variance, core.dtype_of(s)), t.select(weight > lost, present, 0)

    return slide


def rolling_deviations(t: Translator, s: Value, ddof: Value = _ONE) -> Callable[..., Any]:
    variances = rolling(t, s, ddof)

    def slide(start: Operand, stop: Operand) -> tuple[Operand, Operand]:
        variance, present = variances(start, stop)
        return elements.fitted(t, t.call(p.sqrt, variance), core.dtype_of(s)), present

    return slide
