"""One call of `rolling_map`, on a column or on one of its groups."""

from __future__ import annotations

import contextlib
import functools
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_gpu_udf.api.accelerate.calls import PROBE_ROWS, Call, Kernel
from polars_gpu_udf.api.accelerate.guards import NoCheck

if TYPE_CHECKING:
    from polars_gpu_udf.api.plan import Planner
    from polars_gpu_udf.api.rolling import Rolling

_WINDOW_SECONDS = 10e-6  # what Polars spends on a window, beside the function


class _Enough(Exception):
    """Windows overlap, so the way to take only the first few is to stop Polars after them."""


class Windows(Call):
    """`method` is Polars' own, and `options` are its arguments by name."""

    def __init__(
        self, method: Any, series: pl.Series, function: Any, dtype: Any, options: dict[str, Any]
    ) -> None:
        lists = [pl.List(dtype)] * (1 if options["weights"] is None else 2)
        super().__init__(function, len(series), [pl.UInt32(), *lists], dtype)
        self._method, self._data, self._options = method, series, options

    def by_polars(self, function: Any, rows: tuple[int, int] | None, dtype: Any) -> pl.Series:
        expr = self._method(pl.nth(0), function, **self._options)
        return self._data.to_frame().select(expr).to_series()

    def probe(self) -> float | None:
        if self._results or self.rows < self._options["window_size"] + 8 * PROBE_ROWS:
            return None
        times: list[float] = []

        def timed(window: pl.Series) -> None:
            start = time.perf_counter()
            result = self.function(window)
            times.append(time.perf_counter() - start)
            self._results.append(result.clone() if isinstance(result, pl.Series) else result)
            if len(times) == PROBE_ROWS:
                raise _Enough

        with contextlib.suppress(_Enough):
            self.by_polars(timed, None, None)
        return sorted(times)[len(times) // 2] + _WINDOW_SECONDS if times else None

    def advance(self) -> bool:
        return False

    def _splits(self) -> bool:
        return False

    @functools.cached_property
    def _rolling(self) -> Rolling:
        from polars_gpu_udf.api.rolling import Rolling

        return Rolling(self.function, **self._options, engine=None)

    def unchecked(self) -> Kernel:
        return Kernel(self._rolling.planner.function, self._rolling.planner.options)

    def kernel(self, from_code: Callable[[], Any]) -> Kernel:
        if not (dtype := from_code()).is_numeric() and dtype != pl.Boolean:
            raise NoCheck(f"results of dtype {dtype}")
        return self.unchecked()

    def compiled(self, planner: Planner) -> pl.Series:
        if self.rows < self._options["window_size"]:
            return self.interpreted()  # type: ignore[no-any-return]
        self._rolling.planner = planner
        return self._data.to_frame().select(self._rolling.expression(pl.nth(0))).to_series()
