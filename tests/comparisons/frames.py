"""Comparing many functions of a DataFrame with Polars itself, several to a kernel."""

import collections
import datetime as dt
import decimal
import math
import random
import warnings

import numpy as np
import polars as pl

import polars_gpu_udf as gu
from polars_gpu_udf.planning.groups.frames import MapGroups
from polars_gpu_udf.planning.options import Options
from tests.comparisons.vectors import LENGTHS, agrees, lists_of

NAMES = {"pl": pl, "np": np, "math": math, "dt": dt, "c": pl.col, "when": pl.when, "lit": pl.lit}
_NUMBERS = {"x": pl.Float64, "y": pl.Float64, "f": pl.Float32, "i": pl.Int64, "j": pl.Int8}
_OTHERS = {"u": pl.UInt32, "b": pl.Boolean, "s": pl.String}


def groups(seed=0):
    """Interleaved groups. `r`, `n` and `ts` have no nulls, and `r` and `n` no ties."""
    lengths, rng = [n for n in LENGTHS * 2 if n], random.Random(seed)
    lists = {
        name: lists_of(dtype, lengths, seed=seed + index)
        for index, (name, dtype) in enumerate((_NUMBERS | _OTHERS).items())
    }
    df = pl.DataFrame(lists).with_row_index("key").explode(*lists)
    rows, moments = len(df), [rng.randrange(-9, 9) * 10**11 + rng.randrange(3) for _ in df["key"]]
    df = df.with_columns(
        r=pl.Series([rng.uniform(1, 9) for _ in range(rows)]),
        n=pl.Series(rng.sample(range(rows), rows)),
        ts=pl.Series(moments).cast(pl.Datetime("us")),
        zoned=pl.Series(moments).cast(pl.Datetime("ns", "Europe/Berlin")),
        kind=pl.col("s").cast(pl.Categorical),
        pair=pl.concat_arr("x", "y"),
        money=pl.Series([decimal.Decimal(rng.randrange(999)) / 100 for _ in range(rows)]),
        wide=pl.col("i").cast(pl.Int128),
        same=pl.lit(3.0),
    )
    return df.with_columns(day=pl.when(pl.col("j") > 0).then(pl.col("ts").dt.date()))[
        rng.sample(range(rows), rows)
    ]


def choosing(sources, names):
    """A function that works out the source that the column `k` names."""
    lines = [f"    if k == {k}:\n        return {source}" for k, source in enumerate(sources)]
    scope = NAMES | names
    exec("\n".join(["def chosen(g):", "    k = g['k'][0]", *lines, "    raise ValueError"]), scope)
    return scope["chosen"]


def _outcome(function, group):
    try:
        with warnings.catch_warnings(action="ignore"):
            return function(group)
    except (Exception, pl.exceptions.PanicException):
        return None


def _cells(frame):
    temporal = [name for name, dtype in frame.schema.items() if dtype.is_temporal()]
    return [list(row) for row in frame.with_columns(pl.col(temporal).to_physical()).rows()]


def problems(sources, df, *, names=None, compiled=0.5, tolerance=0):
    """The kernel must do the share `compiled` of the groups that have the usual schema."""
    function = choosing(sources, names or {})
    options = Options.parse(function, None, True, None, "raise", "series")
    call = MapGroups(function, options._replace(to_the_bit=True), "key")
    for k, source in enumerate(sources):
        frame = df.with_columns(k=pl.Series([k] * len(df)))
        parts = frame.partition_by("key", maintain_order=True)
        wanted = {part["key"][0]: _outcome(function, part) for part in parts}
        schemas = [repr(want.schema) for want in wanted.values() if want is not None]
        if not schemas:
            yield f"{source}: it always raises"
            continue
        usual = collections.Counter(schemas).most_common(1)[0][0]
        keys = [
            key for key, want in wanted.items() if want is not None and repr(want.schema) == usual
        ]
        before = gu.stats()
        try:
            with warnings.catch_warnings(action="ignore"):
                got = call.eager(frame.filter(pl.col("key").is_in(keys)))
        except gu.CompileError as error:
            yield f"{source} ...: {error}"
            return
        reruns = (gu.stats() - before).rows_python
        want = pl.concat([wanted[key] for key in keys])
        if got.schema != want.schema or got.shape != want.shape:
            yield f"{source}: {got.shape} of {got.schema}, not {want.shape} of {want.schema}"
        elif wrong := [x for x in zip(_cells(got), _cells(want)) if not agrees(*x, tolerance)]:
            yield f"{source}: {[(a, b) for a, b in zip(*wrong[0]) if not agrees(a, b, tolerance)]}"
        if reruns > (1 - compiled) * len(keys):
            yield f"{source}: {reruns} of {len(keys)} groups interpreted"
        for key in sorted(wanted.keys() - set(keys))[:3]:
            alone = _outcome(call.eager, frame.filter(key=key))
            if repr(getattr(alone, "schema", None)) != repr(getattr(wanted[key], "schema", None)):
                yield f"{source}: {alone} for an unusual group, not {wanted[key]}"


def assert_agree(sources, df, size=8, **options):
    batches = (sources[start : start + size] for start in range(0, len(sources), size))
    found = [problem for batch in batches for problem in problems(batch, df, **options)]
    assert not found, "\n".join(problem[:400] for problem in found)
