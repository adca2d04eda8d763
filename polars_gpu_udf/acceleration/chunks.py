"""One call for a frame of many small chunks, for which eager Polars would make one each.

It is done only where nothing could tell: every expression is a `map_elements` of plain columns, so
all rows reach it either way. The result is cut into Polars' chunks, on which a sum's bits depend.
"""

from __future__ import annotations

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import polars as pl

from polars_gpu_udf.polars_compat import methods

_MANY_CHUNKS, _SMALL_ROWS = 16, 8192

_recent: collections.deque[pl.Expr] = collections.deque(maxlen=64)
forget = _recent.clear


def noted(expr: pl.Expr) -> pl.Expr:
    """It is elementwise, and the order of its calls does not matter."""
    _recent.append(expr)
    return expr


def _flat(given: Iterable[Any]) -> Iterator[Any]:
    for each in given:
        yield from each if type(each) in (list, tuple) else [each]


def _is_columns(expr: pl.Expr) -> bool:
    if expr.meta.is_column_selection(allow_aliasing=True):
        return True
    inputs = expr.meta.pop()
    is_struct = bool(inputs) and any(expr.meta.eq(pl.struct(x)) for x in (inputs, inputs[::-1]))
    return is_struct and all(map(_is_columns, inputs))


def _is_a_call(expr: Any) -> bool:
    if not isinstance(expr, pl.Expr):
        return False
    call = expr.meta.undo_aliases()
    return any(map(call.meta.eq, tuple(_recent))) and all(map(_is_columns, call.meta.pop()))


def _small_chunks(frame: pl.DataFrame) -> list[int] | None:
    """Their lengths, if all columns have the same."""
    if not frame.width or not frame.height / _SMALL_ROWS < frame.n_chunks() >= _MANY_CHUNKS:
        return None
    first, *others = (column.chunk_lengths() for column in frame)
    return first if all(first) and all(lengths == first for lengths in others) else None


def _in_one_piece(name: str) -> Callable[..., Any]:
    def stand_in(self: pl.DataFrame, *exprs: Any, **named: Any) -> Any:
        original = methods.original(pl.DataFrame, name)
        if _recent and type(self) is pl.DataFrame and (lengths := _small_chunks(self)):
            given = [*_flat(exprs), *named.values()]
            calls = [each for each in given if not isinstance(each, str)]
            if calls and all(map(_is_a_call, calls)):
                whole = original(self.rechunk(), *exprs, **named)
                starts = itertools.accumulate(lengths, initial=0)
                return pl.concat(map(whole.slice, starts, lengths), rechunk=False)
        return original(self, *exprs, **named)

    return stand_in


STAND_INS: dict[methods.Method, Any] = {
    (pl.DataFrame, name): _in_one_piece(name) for name in ("select", "with_columns")
}
