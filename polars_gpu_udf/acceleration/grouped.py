"""A call that has many groups, and so can be timed on the first few."""

from __future__ import annotations

import abc
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_gpu_udf.acceleration.calls import PROBE_ROWS, Call

if TYPE_CHECKING:
    from polars_gpu_udf.acceleration.runners import Runner

Span = tuple[int, int]  # the first of some groups, and their number


class GroupedCall(Call):
    """`rows` and `done` count the groups' rows. The span that `by_polars` takes counts groups."""

    _groups_done = 0

    @abc.abstractmethod
    def _ends(self) -> pl.Series:
        """For each group, the rows up to its end."""

    def _run_groups(self, function: Callable[..., Any], count: int) -> None:
        self._parts.append(self.by_polars(function, (self._groups_done, count), self.return_dtype))
        self._groups_done += count
        self.done = self._ends()[self._groups_done - 1]

    def probe(self) -> float | None:
        if self._groups_done or (groups := len(self._ends())) < 2 * PROBE_ROWS:
            return None
        count = min(PROBE_ROWS, 2 + groups // 256)  # a kernel may do all the rest in no more time
        self._run_groups(self.function, 1)  # it may load things
        done, start = self.done, time.perf_counter()
        self._run_groups(self.function, count - 1)
        return (time.perf_counter() - start) / max(self.done - done, 1)

    def advance(self) -> bool:
        groups = len(self._ends())
        count = max(groups // 256, 3 * self._groups_done, 1)
        if 4 * (self._groups_done + count) > groups:
            return False
        self._run_groups(self.function, count)
        return True

    def go_on(self, count: int, runner: Runner | None = None) -> bool:
        """Only in Polars, since a kernel takes all the groups."""
        wanted = (ends := self._ends()).search_sorted(self.done + count) + 1
        if runner is not None or self._results or wanted >= len(ends):
            return False
        self._run_groups(self.function, max(wanted - self._groups_done, 1))
        return True

    def _finish(self) -> list[Any]:
        """All the parts, with one more for the groups that are left."""
        if left := len(self._ends()) - self._groups_done:
            self._run_groups(self.function, left)
        return self._parts


def ends_of(lists: pl.Series) -> pl.Series:
    return lists.list.len().fill_null(0).cast(pl.Int64).cum_sum()
