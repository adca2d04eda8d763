"""Giving a function all its rows at once and in order, where Polars would give it batches.

A callback that is not elementwise would get one group at a time, on any thread. So the batches are
set aside, and a ticket for each row goes on in their place. Imploding brings the tickets together,
and a last step makes the one call and exchanges them for the results. No value is ever put in a
list, which could not hold an Object.
"""

from __future__ import annotations

import itertools
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import polars as pl

from polars_gpu_udf.polars_compat.callbacks import Batch

_ROWS = 2**32  # a ticket is the number of a batch times this, plus a row


@dataclass
class _Gathered:
    """All the rows, until each ticket has been exchanged."""

    columns: Batch
    unclaimed: int
    outcome: pl.Series | BaseException | None = None


class InOrder:
    """`run` gets the columns and the result's dtype."""

    _living: ClassVar[weakref.WeakValueDictionary[bytes, InOrder]] = weakref.WeakValueDictionary()

    def __init__(self, run: Callable[..., pl.Series], identity: bytes = b"") -> None:
        self._run, self._identity = run, identity or os.urandom(16)
        self._numbers, self._lock = itertools.count(), threading.RLock()
        self._batches: dict[int, Batch] = {}
        self._gathered: dict[int, _Gathered] = {}
        self._outcomes: dict[int | None, pl.Series | BaseException] = {}  # by a witness' number
        self.started, self._uses = False, 0
        self._living[self._identity] = self

    def __reduce__(self) -> Any:
        """Polars pickles each step by itself, and they must meet again."""
        return self._restored, (self._run, self._identity)

    @classmethod
    def _restored(cls, run: Callable[..., pl.Series], identity: bytes) -> InOrder:
        return cls._living.get(identity) or cls(run, identity)

    def expression(self, args: Sequence[pl.Expr], dtype: Any, *witness: pl.Expr) -> pl.Expr:
        """With a `witness`, as `frame_witness` makes it, the uses on one frame share their call."""
        self._uses += 1
        tickets = pl.map_batches(args, self._set_aside, pl.UInt64, is_elementwise=True).implode()
        gathered = pl.map_batches([tickets], self._gather, pl.List(pl.UInt64), is_elementwise=True)
        inputs = [gathered.explode(empty_as_null=False), *witness]
        return pl.map_batches(inputs, self._claim, dtype, is_elementwise=True)

    def _set_aside(self, batch: Batch, **_: Any) -> pl.Series:
        self.started = True
        number, rows = next(self._numbers), next((len(s) for s in batch if len(s) != 1), 1)
        if rows:
            self._batches[number] = [
                s if len(s) == rows else s.new_from_index(0, rows) for s in batch
            ]
        return pl.int_range(number * _ROWS, number * _ROWS + rows, dtype=pl.UInt64, eager=True)

    def _gather(self, batch: Batch, **_: Any) -> pl.Series:
        (groups,) = batch
        tickets = groups.explode(empty_as_null=False, keep_nulls=False)
        if tickets.is_empty():
            return groups
        # Batches go in the order of their tickets, and the rows of each stay as they came.
        numbers = (tickets // _ROWS).unique(maintain_order=True)
        batches = [self._batches.pop(number) for number in numbers]
        starts = itertools.accumulate((len(each[0]) for each in batches[:-1]), initial=0)
        firsts = (tickets // _ROWS).replace_strict(numbers, pl.Series(starts, dtype=pl.UInt64))
        columns = [pl.concat(parts) for parts in zip(*batches, strict=True)]
        self._gathered[number := next(self._numbers)] = _Gathered(columns, len(tickets))
        return regrouped(tickets % _ROWS + firsts + number * _ROWS, groups)

    def _claim(self, batch: Batch, *, return_dtype: Any = None) -> pl.Series:
        tickets, *witness = batch
        if tickets.is_empty():
            return pl.Series(dtype=return_dtype)
        with self._lock:
            rows = self._gathered[number := tickets[0] // _ROWS]
            serial = witness[0][0] if witness else None
            if rows.outcome is None:
                rows.outcome = self._outcomes.get(serial)
            if rows.outcome is None:
                try:
                    rows.outcome = self._run(rows.columns, return_dtype)
                except BaseException as error:
                    rows.outcome = error
            if witness:
                self._outcomes[serial] = rows.outcome
            rows.columns, rows.unclaimed = (), rows.unclaimed - len(tickets)
            if not rows.unclaimed:
                del self._gathered[number]
            if not self._gathered and self._uses <= 1:  # else they go with the query's plan
                self._outcomes.clear()
        if isinstance(rows.outcome, BaseException):
            raise rows.outcome
        return rows.outcome.gather(tickets % _ROWS)


def frame_witness(args: Sequence[pl.Expr], serial: Callable[[pl.Expr], pl.Expr]) -> list[pl.Expr]:
    """An input, if there can be one, that tells a frame from another with equal values.

    `serial` gives a new number each time that it is computed, which Polars does once for a batch
    of a frame, however many expressions ask.
    """
    rowwise = (arg for arg in args if arg.meta.is_length_preserving())
    name = next((name for arg in rowwise for name in arg.meta.root_names() if name), None)
    return [] if name is None else [serial(pl.col(name).is_null().alias("witness"))]


def regrouped(values: pl.Series, like: pl.Series) -> pl.Series:
    """`values` in lists of the lengths that `like` has."""
    if len(like) == 1 and not like.has_nulls():
        return values.implode()
    lengths = like.list.len()
    groups = pl.DataFrame({"start": lengths.fill_null(0).cum_sum() - lengths, "length": lengths})
    lists = groups.select(pl.lit(values.implode()).first().list.slice("start", "length"))
    return lists.to_series()
