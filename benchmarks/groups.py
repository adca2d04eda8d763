"""Functions of a whole group, and state that passes from row to row: the work of the speed targets.

`plain` is what a Polars user writes today. `floor` only gathers the same groups, which any way has to do.
`ours` is the same with `gpu_udf`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

ROWS = 20_000_000
price, second = pl.col("price"), pl.col("second")


def frame(rows, groups, skewed=False):
    rng = np.random.default_rng(0)
    draws = rng.random(rows)
    return pl.DataFrame({
        "key": ((draws**3 if skewed else draws) * groups).astype(np.int64),
        "second": np.sort(rng.integers(0, 30 * 86_400, rows)),
        "price": 100 + rng.normal(0, 1, rows),
    })  # fmt: skip


def drawdown(prices):
    peak, worst = 0.0, 0.0
    for p in prices:
        peak = max(peak, p)
        worst = max(worst, 1 - p / peak)
    return worst


def trimmed_mean(prices):
    values = np.sort(prices.to_numpy())
    cut = len(values) // 10
    return float(values[cut : len(values) - cut].mean())


def visits(seconds):
    """A new visit starts after half an hour of silence, or two hours after the last one began."""
    ids, number, began, last = [], 0, None, None
    for now in seconds:
        if began is None or now - last > 1800 or now - began > 7200:
            number, began = number + 1, now
        last = now
        ids.append(number)
    return pl.Series(ids)


def trade(state, p):
    average, held, cash = state
    average = 0.9 * average + 0.1 * p
    if not held and p < average - 1:
        return average, True, cash - p
    if held and p > average + 1:
        return average, False, cash + p
    return average, held, cash


def charge(level, p):
    return min(max(level + p - 100, 0.0), 10.0)


START = (100.0, False, 0.0)


def looped(step, state, pick):
    def run(values):
        now, out = state, []
        for value in values:
            now = step(now, value)
            out.append(pick(now))
        return pl.Series(out)

    return run


@dataclass(frozen=True)
class Grouped:
    rows_for_a_group: int
    context: Callable  # (lazy frame, expression) -> lazy frame
    plain: Callable  # each of these three makes the expression
    floor: Callable
    ours: Callable
    skewed: bool = False

    def frame(self, rows):
        return frame(rows, max(rows // self.rows_for_a_group, 1), self.skewed)


def agg(lf, e):
    return lf.group_by("key").agg(y=e)


def over(lf, e):
    return lf.select(y=e.over("key"))


def whole(lf, e):
    return lf.select(y=e)


def reduction(f, rows_for_a_group):
    options = {"return_dtype": pl.Float64, "returns_scalar": True}
    return Grouped(
        rows_for_a_group,
        agg,
        lambda: price.map_batches(f, **options),
        lambda: price,
        lambda: price.gpu_udf.map_batches(f, **options),
    )


GROUPS = {
    "drawdown": reduction(drawdown, 20),
    "trimmed_mean": reduction(trimmed_mean, 100),
    "visits": Grouped(40, over, lambda: second.map_batches(visits, pl.Int64), second.reverse, lambda: second.gpu_udf.map_batches(visits), skewed=True),
    "trade": Grouped(40_000, over, lambda: price.map_batches(looped(trade, START, lambda s: s[2]), pl.Float64), price.reverse, lambda: price.gpu_udf.scan(trade, START).struct.field("field_2")),
    "charge": Grouped(ROWS, whole, lambda: price.map_batches(looped(charge, 0.0, float), pl.Float64), price.cum_sum, lambda: price.gpu_udf.scan(charge, 0.0)),
}  # fmt: skip
