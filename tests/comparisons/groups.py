"""Frames with groups of many shapes, and the contexts in which Polars makes groups."""

import random

import polars as pl
from polars.testing import assert_frame_equal

x, y = pl.col("x"), pl.col("y")


def frame(keys, seed=0):
    """`x` has nulls, and `t` counts the rows."""
    rng = random.Random(seed)
    columns = {
        "key": pl.Series(keys, dtype=pl.Int64),
        "t": pl.Series(range(len(keys)), dtype=pl.Int64),
        "x": [rng.randrange(-40, 99) / 4 if rng.random() < 0.85 else None for _ in keys],
        "y": [rng.randrange(1, 9) for _ in keys],
    }
    return pl.DataFrame(columns, schema_overrides={"x": pl.Float64, "y": pl.Int64})


def shapes(seed=0):
    rng = random.Random(seed)
    skewed = frame([rng.choice([None, *[0] * 9, *range(6)]) for _ in range(70)], seed)
    return {
        "skewed, with null keys": pl.concat([skewed[:30], skewed[30:]], rechunk=False),
        "tiny": frame([rng.randrange(40) for _ in range(50)], seed),
        "one": frame([3] * 20, seed),
        "empty": frame([]),
    }


def _in_lists(df, make):
    """With a null list and an empty one."""
    lists = df.group_by("key", maintain_order=True).agg("x")["x"]
    lists = pl.concat([lists, pl.Series([None, []], dtype=lists.dtype)])
    return lists.to_frame().select(x.list.eval(make(pl.element())))


# Each takes a frame, and what makes the expression from that for the column.
CONTEXTS = {
    "select": lambda df, make: df.select(make(x)),
    "lazy": lambda df, make: df.lazy().select(make(x)).collect(),
    "agg": lambda df, make: df.group_by("key", maintain_order=True).agg(make(x)),
    "lazy agg": lambda df, make: df.lazy().group_by("key").agg(make(x)).sort("key").collect(),
    "emptied": lambda df, make: df.group_by("key").agg(make(x.filter(y > 5))).sort("key"),
    "over": lambda df, make: df.with_columns(make(x).over("key")),
    "ordered": lambda df, make: (
        df.lazy().select(make(x).over("key", order_by=-pl.col("t"))).collect()
    ),
    "rolling": lambda df, make: df.rolling("t", period="4i").agg(make(x)),
    "dynamic": lambda df, make: (
        df.group_by_dynamic("t", every="5i", period="8i", group_by="key").agg(make(x))
    ).sort("key", "t"),
    "list.eval": _in_lists,
}


def assert_everywhere(got, want, *, contexts=CONTEXTS, seed=0):
    """Two makers of expressions give the same, in each context and for each shape."""
    for shape, df in shapes(seed).items():
        for name in contexts:
            ours, theirs = CONTEXTS[name](df, got), CONTEXTS[name](df, want)
            if shape == "empty":  # Polars' own call may lose its dtype
                theirs = theirs.cast(dict(ours.schema))
            try:
                assert_frame_equal(ours, theirs, check_exact=True)
            except AssertionError as error:
                raise AssertionError(f"{name}, {shape}: {error}") from None
