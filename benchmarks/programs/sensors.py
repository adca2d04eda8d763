"""Anomalies and outages of temperature sensors, reported by local day and shift."""

import math
import statistics
from collections import deque
from datetime import timedelta

import harness
import numpy as np
import polars as pl
import pytz

ZONES = [
    "Europe/Berlin",
    "America/Chicago",
    "Asia/Kolkata",
    "Australia/Sydney",
    "America/Sao_Paulo",
]
MAX_GAP = timedelta(minutes=45)
OUTAGES = pl.Struct({"outages": pl.Int64, "minutes_down": pl.Float64, "longest_began": pl.String})


def make_data(scale):
    rng, devices = np.random.default_rng(6), max(1, int(800 * scale))
    device = np.repeat(np.arange(devices), rng.integers(200, 1600, devices))
    n = len(device)
    step = np.where(rng.random(n) < 0.01, rng.integers(3000, 40_000, n), rng.integers(590, 611, n))
    value = (
        20
        + device % 7
        + 3 * np.sin(np.arange(n) / 23)
        + rng.normal(0, 0.4, n)
        + (rng.random(n) < 0.004) * 15
    )
    return (
        pl.DataFrame(
            {
                "device": device,
                "zone": pl.Series(ZONES).gather(device % len(ZONES)),
                "step": step,
                "value": pl.Series(
                    np.where(rng.random(n) < 0.01, np.nan, value.round(2)), nan_to_null=True
                ),
            }
        )
        .with_columns(
            ts=pl.from_epoch(
                1_709_800_000
                + pl.col("device") % 2 * 1_800_000
                + pl.col("step").cum_sum().over("device")
            ).dt.replace_time_zone("UTC")
        )
        .drop("step")
    )


def local_shift(reading):
    local = reading["ts"].astimezone(pytz.timezone(reading["zone"]))
    shift = "early" if 6 <= local.hour < 14 else "late" if 14 <= local.hour < 22 else "night"
    day = (
        local - timedelta(hours=6)
    ).date()  # the night shift belongs to the day on which it began
    return {"day": day, "shift": shift, "summer_time": bool(local.dst())}


class Ewma:
    def __init__(self, half_life):
        self.half_life = half_life
        self.reset()

    def reset(self):
        self.mean, self.variance, self.count = None, 0.0, 0

    def update(self, value, seconds):
        """Take in a reading, and return its z-score against the ones before."""
        self.count += 1
        if self.mean is None:
            self.mean = value
            return 0.0
        alpha, error = 1 - math.exp(-math.log(2) * seconds / self.half_life), value - self.mean
        z = error / math.sqrt(self.variance) if self.count > 10 and self.variance > 0 else 0.0
        self.mean += alpha * error
        self.variance = (1 - alpha) * (self.variance + alpha * error**2)
        return z


def score_device(readings):
    ewma, previous, scores = Ewma(half_life=3600), None, []
    for ts, value in zip(readings["ts"], readings["value"]):
        if value is None:
            scores.append(None)
            continue
        gap = ts - previous if previous else timedelta(0)
        if gap > MAX_GAP:
            ewma.reset()
        scores.append(ewma.update(value, gap.total_seconds()))
        previous = ts
    return readings.with_columns(pl.Series("z", scores, dtype=pl.Float64))


def hampel(values, window=12, threshold=4.0):
    recent, flags = deque(maxlen=window), []
    for value in values:
        outlier = False
        if value is not None:
            if len(recent) == window:
                centre = statistics.median(recent)
                spread = 1.4826 * statistics.median(abs(v - centre) for v in recent)
                outlier = abs(value - centre) > threshold * max(spread, 0.05)
            recent.append(value)
        flags.append(outlier)
    return pl.Series(flags)


def outages(times):
    times = times.to_list()
    gaps = [(b - a, a) for a, b in zip(times, times[1:]) if b - a > MAX_GAP]  # noqa: RUF007
    return {
        "outages": len(gaps),
        "minutes_down": sum((gap for gap, _ in gaps), timedelta()) / timedelta(minutes=1),
        "longest_began": max(gaps)[1].isoformat() if gaps else None,
    }


def pipeline(readings):
    local = pl.Struct({"day": pl.Date, "shift": pl.String, "summer_time": pl.Boolean})
    scored = (
        readings.group_by("device")
        .map_groups(score_device)
        .with_columns(
            local=pl.struct("ts", "zone").map_elements(local_shift, return_dtype=local),
            spike=pl.col("value").map_batches(hampel, return_dtype=pl.Boolean).over("device"),
        )
        .unnest("local")
    )
    shifts = scored.group_by("device", "day", "shift", "summer_time").agg(
        readings=pl.len(),
        spikes=pl.col("spike").sum(),
        alarms=(pl.col("z").abs() > 4).sum(),
        worst=pl.col("z").abs().max(),
    )
    health = readings.group_by("device").agg(
        pl.col("ts").map_batches(outages, return_dtype=OUTAGES, returns_scalar=True)
    )
    return shifts, health


if __name__ == "__main__":
    harness.main(make_data, pipeline)
