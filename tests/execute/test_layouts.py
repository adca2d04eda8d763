"""Seeded random columns, cut and sliced at random, through the runner and back."""

import random

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.helpers import mostly_swept

RECORD = pl.Struct({"n": pl.Int16, "s": pl.String, "on": pl.Boolean, "x": pl.Float32})
DTYPES = [
    pl.String(),
    RECORD,
    pl.List(pl.String),
    pl.List(RECORD),
    pl.List(pl.List(pl.Boolean)),
    pl.Struct({"words": pl.List(pl.String), "pair": pl.Array(pl.UInt8, 2), "none": pl.Null}),
]


def value_of(dtype, rng):
    if rng.random() < 0.15 or dtype == pl.Null:
        return None
    if isinstance(dtype, pl.Struct):
        return {field.name: value_of(field.dtype, rng) for field in dtype.fields}
    if isinstance(dtype, pl.List | pl.Array):
        return [value_of(dtype.inner, rng) for _ in range(getattr(dtype, "size", rng.randrange(4)))]
    if dtype == pl.String:
        return f"é{rng.random()}"[: rng.randrange(20)] * (5000 if rng.random() < 0.002 else 1)
    return rng.random() < 0.5 if dtype == pl.Boolean else dtype.to_python()(rng.randrange(200))


def untidy(series, rows, rng):
    """So many rows, in slices of many sizes. Some are gathered, so that they share strings."""
    parts = []
    while rows:
        size = min(rows, rng.choice([0, 1, 7, 100, 3000, 9000]))
        start = rng.randrange(len(series) - size)
        gathered = rng.random() < 0.3
        parts.append(series.sample(size, seed=start) if gathered else series.slice(start, size))
        rows -= size
    return pl.concat(parts, rechunk=False)


def same(value, key):
    return value if key**5 >= 0 else None  # a large key sends the row to the interpreter


@pytest.mark.filterwarnings("ignore:.*run again in the interpreter")
@pytest.mark.parametrize("dtype", mostly_swept(DTYPES, 0, 3, 5), ids=range(len(DTYPES)))
def test_columns_come_back_as_they_went(dtype, route, request):
    rng = random.Random(str(dtype))
    values = pl.Series([value_of(dtype, rng) for _ in range(1000)], dtype=dtype)
    values = values.sample(10_000, with_replacement=True, seed=0)
    keys = pl.Series([2**40 if rng.random() < 0.01 else 1 for _ in range(10_000)])
    for rows in [
        1,
        50,
        40_000,
        *(rng.randrange(10**5) + 1 for _ in range(request.config.option.programs // 100)),
    ]:
        column, before = untidy(values, rows, rng), gu.stats()
        large = untidy(keys, rows, rng)
        expr = gu.map(same, column, large, return_dtype=dtype, skip_nulls=False, lists="list")
        got = pl.select(expr).to_series()
        assert got.dtype == dtype
        assert got.to_list() == column.to_list()
        assert (gu.stats() - before).rows_python == (large > 1).sum()


def test_many_small_chunks_make_few_launches(fake):
    column = pl.concat([pl.Series([n] * 10) for n in range(3000)], rechunk=False)
    assert column.gpu_udf.map(str, engine="gpu").equals(column.cast(pl.String))
    assert fake.calls["cuLaunchKernel"] <= 4


def test_categories_in_chunks_give_lists(route):
    parts = [pl.Series(words * 40, dtype=pl.Categorical) for words in (["a b", None], ["c", "a b"])]
    column = pl.concat(parts, rechunk=False)[3:]
    assert column.gpu_udf.map(str.split).equals(column.cast(pl.String).str.split(" "))
