"""Queries with functions of whole groups, in the manner of public Polars, pandas and Spark code.

Their windows suit groups of about twenty rows. The right answer is what plain Polars gives.
"""

import math
import random
from collections.abc import Callable

import numpy as np
import pandas as pd
import polars as pl
from scipy import stats

QUERIES: dict[str, Callable[[pl.DataFrame], pl.DataFrame]] = {}
WORDS = (
    *("the", "a", "and", "is", "very", "fast", "slow", "cheap", "broken", "great", "box", "late"),
    *("fits", "small", "loud", "warm", "blue", "again"),
)
CATEGORIES = ["books", "games", "garden", "home", "music", "shoes", "tools", "toys"]


def query(fn):
    QUERIES[fn.__name__] = fn
    return fn


def frame(rows: int, groups: int) -> pl.DataFrame:
    """Events of `groups` keys, interleaved in time order. `id` numbers the rows; only `reading` has nulls."""
    rng = np.random.default_rng(11)
    key = np.sort(rng.integers(0, groups, rows))
    first = np.searchsorted(key, key)

    def walk(steps):
        total = np.cumsum(steps)
        return total - total[first] + steps[first]

    def pick(values, size=rows):
        return pl.Series(values).gather(rng.integers(0, len(values), size))

    gaps = np.where(
        rng.random(rows) < 0.8, rng.integers(20, 600, rows), rng.integers(3_600, 20 * 86_400, rows)
    )
    seconds = walk(gaps) + rng.integers(0, 200 * 86_400, groups)[key]
    price = np.round(rng.uniform(20, 200, groups)[key] * np.exp(walk(rng.normal(0, 0.02, rows))), 2)
    reading = np.where(rng.random(rows) < 0.05, np.nan, 50 + 5 * rng.standard_t(3, rows))
    texts = [" ".join(rng.choice(WORDS, n)).capitalize() for n in rng.integers(2, 8, 2_000)]
    columns = {
        "key": key,
        "symbol": pl.Series([f"S{k:05d}" for k in range(groups)]).gather(key),
        "ts": (np.datetime64("2024-01-01", "s") + seconds).astype("datetime64[us]"),
        "price": price,
        "high": np.round(price * (1 + rng.uniform(0, 0.02, rows)), 2),
        "qty": rng.integers(1, 100, rows),
        "minutes": rng.integers(1, 25, rows),
        "place": rng.integers(1, 13, rows),
        "score": rng.uniform(0.01, 0.99, rows),
        "label": (rng.random(rows) < 0.2).astype(np.int64),
        "reading": pl.Series(reading, nan_to_null=True),
        "speed": np.where(rng.random(rows) < 0.4, 0.0, np.round(rng.uniform(1, 120, rows), 1)),
        "lat": rng.uniform(-60, 60, groups)[key] + walk(rng.normal(0, 0.01, rows)),
        "lon": rng.uniform(-170, 170, groups)[key] + walk(rng.normal(0, 0.01, rows)),
        "postcode": rng.integers(1_000, 99_999, rows),
        "category": pick(CATEGORIES),
        "text": pick(texts),
        "vector": rng.normal(0, 1, (rows, 4)),
    }
    df = pl.DataFrame(columns).with_columns(day=pl.col("ts").dt.date())
    return df.sort("ts", "key").with_row_index("id")


@query
def best_five(df):
    return (
        df.group_by("key", "label")
        .map_groups(lambda g: g.top_k(5, by="score"))
        .sort("key", "label", "score")
    )


@query
def daily_percentile(df):
    def with_percentile(g):
        count = g.height
        if count < 2:
            return g.with_columns(pl.lit(0.5).alias("percentile"))
        position = (pl.col("qty").rank("ordinal") - 1) / (count - 1)
        return g.with_columns(position.alias("percentile"))

    return df.group_by("day", maintain_order=True).map_groups(with_percentile)


def extreme_ahead(values, steps, lowest):
    backwards = (
        pd.Series(values, dtype="float64").shift(-1).iloc[::-1].rolling(window=steps, min_periods=1)
    )
    return (backwards.min() if lowest else backwards.max()).iloc[::-1].to_numpy()


def add_outcomes(g, horizons, target, floor):
    g = g.sort("ts")
    price = g["price"].to_numpy().astype(float)
    added = {}
    for steps in horizons:
        later = np.full(price.shape[0], np.nan)
        if price.shape[0] > steps:
            later[:-steps] = price[steps:]
        fall = extreme_ahead(price, steps, True) / price - 1.0
        rise = extreme_ahead(price, steps, False) / price - 1.0
        added[f"change_{steps}"] = later / price - 1.0
        added[f"fall_{steps}"] = fall
        clean_win = ((rise >= target) & (fall > -floor)).astype(np.int8)
        added[f"clean_win_{steps}"] = np.where(
            np.isfinite(rise) & np.isfinite(fall), clean_win, np.nan
        )
    return g.with_columns([pl.Series(name, values) for name, values in added.items()])


@query
def forward_outcomes(df):
    return df.group_by("symbol", maintain_order=True).map_groups(
        lambda g: add_outcomes(g, [5], 0.04, 0.03)
    )


def start_bounds(hours, lengths):
    opens, closes = [], []
    for hour, length in zip(hours, lengths):
        opens.append(hour)
        closes.append(max(hour, hour + 120 - length))
    for i in range(1, len(opens)):
        opens[i] = max(opens[i], opens[i - 1] + lengths[i - 1])
    for i in range(len(opens) - 2, -1, -1):
        closes[i] = min(closes[i], closes[i + 1] - lengths[i])
    return opens, closes


def plan_visits(g, seed):
    hours, lengths = g["hour_start"].to_list(), g["minutes"].to_list()
    cut = 1
    for _ in range(6):
        opens, closes = start_bounds(hours, lengths)
        clashes = [i for i in range(len(opens)) if opens[i] > closes[i]]
        if not clashes:
            break
        for i in clashes:
            lengths[i] = max(0, lengths[i] - cut)
        cut *= 2
    rng = random.Random(seed)
    starts = [None] * len(opens)
    for i in reversed(range(len(opens))):
        last = closes[i] if i == len(opens) - 1 else min(closes[i], starts[i + 1] - lengths[i])
        starts[i] = rng.randint(min(opens[i], last), max(opens[i], last))
    return g.with_columns(
        start=pl.Series(starts, dtype=pl.Int64),
        end=pl.Series([starts[i] + lengths[i] for i in range(len(starts))], dtype=pl.Int64),
    )


@query
def feasible_schedule(df):
    hourly = df.with_columns(hour_start=pl.col("ts").dt.epoch("s") // 3600 * 60)
    return hourly.group_by("key", maintain_order=True).map_groups(lambda g: plan_visits(g, seed=3))


@query
def recent_history(df):
    keep, shown = 16, 8

    def summarise(g):
        codes = g["postcode"].to_list()[-keep:]
        kinds = g["category"].to_list()[-keep:]
        texts = g["text"].to_list()
        return pl.DataFrame(
            {
                "key": g["key"][0],
                "codes": [";".join(map(str, codes[-shown:]))],
                "kinds": [";".join(map(str, kinds[-shown:]))],
                "length": [len(codes)],
                "latest": [(texts[-1] if texts else "") or "unknown"],
            }
        )

    return df.group_by("key", maintain_order=True).map_groups(summarise)


@query
def log_volatility(df, source="price", window=10):
    def add_volatility(g):
        change = (pl.col(source) / pl.col(source).shift(1)).log()
        spread = change.fill_null(strategy="forward").rolling_std(window, min_samples=4)
        return g.with_columns([spread.alias("volatility")]).drop_nulls(["volatility"])

    return df.sort("key", "ts").group_by("key", maintain_order=True).map_groups(add_volatility)


@query
def signal_grid(df):
    side = 6

    def paint(g):
        grid = np.zeros((2, side, side))
        y, x = np.array(g["y"][0]), np.array(g["x"][0])
        inside = (y >= 0) & (x >= 0) & (y < side) & (x < side)
        grid[0, y[inside], x[inside]] = np.array(g["price"][0])[inside]
        grid[1, y[inside], x[inside]] = np.array(g["score"][0])[inside]
        return pl.DataFrame({"key": g["key"], "grid": grid[np.newaxis, ...]})

    cells = df.group_by("key").agg(
        "price", "score", y=pl.col("place") // 2, x=pl.col("qty") % 8 - 1
    )
    return cells.group_by("key").map_groups(lambda g: paint(g)).sort("key")


def area_under_curve(hits, misses):
    hits, misses = np.asarray(hits), np.asarray(misses)
    order = np.argsort(-(hits / (hits + misses)))
    x = np.flip(np.cumsum(misses[order]) / np.sum(misses), axis=0)
    y = np.flip(np.cumsum(hits[order]) / np.sum(hits), axis=0)
    area = np.sum((x - np.append(x[1:], 0)) * (y + np.append(y[1:], 0)) / 2)
    return 0.5 if np.isnan(area) else 0.5 + np.abs(area - 0.5)


@query
def binned_auc(df):
    auc = pl.map_groups(
        ["minutes", "qty"],
        lambda s: area_under_curve(s[0], s[1]),
        return_dtype=pl.Float64,
        returns_scalar=True,
    )
    return df.select("id", auc=auc.over("key"))


@query
def even_share(df):
    share = pl.map_groups(
        ["price", pl.first("price")], lambda s: s[1] / s[0].shape[0], return_dtype=pl.Float64
    )
    return df.lazy().group_by("key").agg(share.alias("share")).sort("key").collect()


@query
def windowed_dot(df):
    dot = pl.map_groups(
        ["price", "score"],
        lambda s: float((s[0] * s[1]).sum()),
        return_dtype=pl.Float64,
        returns_scalar=True,
    )
    windows = df.group_by_dynamic(
        "ts", every="1mo", period="3mo", group_by="key", closed="left", label="right"
    )
    return windows.agg(dot=dot, count=pl.len()).sort("key", "ts")


def entropy(counts):
    values = counts.to_numpy()
    shares = values[values > 0] / values.sum()
    return float(-np.sum(shares * np.log(shares)))


@query
def category_entropy(df):
    counts = df.group_by("key", "category", maintain_order=True).agg(pl.len().alias("count"))
    spread = pl.col("count").map_batches(entropy, return_dtype=pl.Float64, returns_scalar=True)
    return counts.group_by("key").agg(spread.alias("entropy")).sort("key")


@query
def sample_skew(df):
    def skew(s):
        values = s.drop_nulls().to_numpy()
        if values.size < 2:
            return float("nan")
        return float(stats.skew(values, bias=False))

    skews = pl.col("reading").map_batches(skew, return_dtype=pl.Float64, returns_scalar=True)
    return df.group_by("key").agg(skews).sort("key")


@query
def peak_position(df, window=5, highest=True):
    def locate(s):
        values = s.cast(pl.Float64).to_numpy()
        found = np.full(len(values), np.nan)
        if len(values) >= window:
            views = np.lib.stride_tricks.sliding_window_view(values, window)
            at = views.argmax(axis=1) if highest else views.argmin(axis=1)
            found[window - 1 :] = np.where(np.isfinite(views).all(axis=1), at + 1, np.nan)
        return pl.Series(found, nan_to_null=True)

    return df.select(
        "id", pl.col("reading").map_batches(locate, return_dtype=pl.Float64).over("symbol")
    )


def standardise(values):
    spread = np.nanstd(values)
    if not np.isfinite(spread) or spread == 0:
        return np.zeros_like(values)
    return (values - np.nanmean(values)) / spread


@query
def daily_zscore(df):
    z = (
        pl.col("price")
        .log()
        .map_batches(lambda s: pl.Series(standardise(s.to_numpy())), return_dtype=pl.Float64)
    )
    return df.select("id", z.over("day"))


def exact_total(values):
    return math.fsum(values)


@query
def exact_sum(df):
    total = pl.col("price").implode().map_elements(exact_total, return_dtype=pl.Float64)
    return df.group_by("key").agg(total).sort("key")


@query
def padded_postcodes(df):
    codes = pl.col("postcode").cast(str).implode()
    joined = codes.map_elements(lambda cs: "|".join([c if len(c) == 5 else "0" + c for c in cs]))
    return df.group_by("key").agg(pl.len(), joined).sort("key")


def variance_ratio_trend(window, longest):
    values = np.asarray(window, dtype=float)
    usable = np.isfinite(values)
    start = len(values)
    while start > 0 and usable[start - 1]:
        start -= 1
    values = values[start:]
    if len(values) < max(12, longest + 3):
        return float("nan")
    base = float(np.var(np.diff(values)))
    if base <= 1e-12:
        return float("nan")
    lags, ratios = [], []
    for lag in range(2, longest + 1):
        ratios.append(float(np.var(values[lag:] - values[:-lag])) / (lag * base) - 1.0)
        lags.append(np.log(float(lag)))
    x = np.asarray(lags) - float(np.mean(lags))
    y = np.asarray(ratios) - float(np.mean(ratios))
    return float(np.dot(x, y) / np.dot(x, x))


@query
def rolling_variance_ratio(df):
    trend = pl.col("price").rolling_map(
        lambda s: variance_ratio_trend(s, 4), window_size=16, min_samples=8
    )
    return df.select("id", trend.over("key"))


@query
def channel_index(df):
    typical = (pl.col("high") + pl.col("price")) / 2
    deviation = typical.rolling_map(lambda s: (s - s.mean()).abs().mean(), window_size=10)
    return df.select("id", ((typical - typical.rolling_mean(10)) / (0.015 * deviation)).over("key"))


def hurst(values):
    values = values[~np.isnan(values)]
    if len(values) < 20:
        return float("nan")
    sizes = sorted(
        {int(size) for size in np.unique(np.geomspace(8, len(values) // 2, num=3).astype(int))}
    )
    xs, ys = [], []
    for size in sizes:
        blocks = values[: len(values) // size * size].reshape(-1, size)
        drift = np.cumsum(blocks - blocks.mean(axis=1, keepdims=True), axis=1)
        xs.append(np.log(size))
        ys.append(np.log(np.mean((drift.max(axis=1) - drift.min(axis=1)) / blocks.std(axis=1))))
    return float(np.polyfit(xs, ys, 1)[0])


@query
def rolling_hurst(df, window=40):
    def slide(s):
        values = s.to_numpy()
        out = np.full(len(values), np.nan)
        if len(values) >= window:
            views = np.lib.stride_tricks.sliding_window_view(values, window)
            for i in range(views.shape[0]):
                out[i + window - 1] = hurst(views[i])
        return pl.Series(out, dtype=pl.Float64).fill_nan(None)

    return df.select("id", pl.col("price").log().diff().map_batches(slide, return_dtype=pl.Float64))


@query
def lowest_row(df):
    return df.group_by("key").map_groups(lambda g: g[g["place"].arg_min()]).sort("key")


@query
def hit_in_top_five(df):
    def hit(g):
        return pl.DataFrame({"key": g["key"][0], "hit": g.sort("score").tail(5)["label"].max()})

    return df.group_by("key").map_groups(hit).sort("key")


TRIP = {
    "key": pl.Int64,
    "kind": pl.String,
    "start": pl.Datetime("us"),
    "end": pl.Datetime("us"),
    "top_speed": pl.Float64,
    "mean_speed": pl.Float64,
    "pending": pl.String,
}


def split_trips(g):
    key, trips = g["key"][0], []
    state, kind, began, paused, previous, speeds = "off", "parked", None, None, None, []

    def close(end):
        top = float(np.max(speeds)) if speeds else 0.0
        mean = float(np.mean(speeds)) if speeds else 0.0
        trips.append((key, kind, began, end, top, mean, None))

    for row in g.sort("ts").iter_rows(named=True):
        now, speed, powered = row["ts"], row["speed"], row["place"] > 4
        if state != "off" and (now - previous).total_seconds() > 900:
            close(paused if state == "paused" else previous)
            state = "off"
        elif state == "paused" and (now - paused).total_seconds() > 300:
            close(paused)
            state = "off"
        if powered or speed > 0:
            if state == "off":
                kind, began, speeds = "parked", now, []
            state = "on"
        if state == "on":
            speeds.append(speed)
            if speed > 0:
                kind = "driving"
            if not powered:
                state, paused = "paused", now
        previous = now
    pending = ",".join(map(str, speeds)) if state != "off" and speeds else None
    trips.append((key, state, began, previous, None, None, pending))
    return pl.DataFrame(trips, schema=TRIP, orient="row")


@query
def vehicle_trips(df):
    return df.group_by("key", maintain_order=True).map_groups(split_trips)
