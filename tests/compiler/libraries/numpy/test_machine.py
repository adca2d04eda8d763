"""The limits and the bytes of NumPy's numbers, against NumPy itself."""

import random

import polars as pl

from tests.comparisons.vectors import assert_agree, lists_of, sources

BUFFERS = """np.frombuffer(a, dtype=np.uint32); np.frombuffer(a, np.int8)[::-1]; np.frombuffer(a, "<f8")
np.frombuffer(a, np.uint16, count=2, offset=1); np.frombuffer(a, np.uint8).astype("i2").tobytes()
np.minimum(np.frombuffer(a, "u4"), np.iinfo(np.uint32).max // 2)"""
LIMITS = """np.iinfo(a.to_numpy().dtype).min + len(a); np.finfo(np.float32).eps * len(a)
np.finfo(float).tiny * len(a); np.iinfo("u1").bits + len(a); np.finfo(np.float64).max / (1 + len(a))"""


def test_buffers(engine):
    rng = random.Random(0)
    column = pl.Series([rng.randbytes(n) for n in [*range(20), *range(0, 200, 8)]])
    assert_agree(sources(BUFFERS), column, compiled=0.9)


def test_limits(engine):
    assert_agree(sources(LIMITS), lists_of(pl.Int16, nulls=False), compiled=1)
