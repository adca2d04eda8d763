"""`xxhash`, against the package itself."""

import random

import polars as pl
import pytest

from tests.comparisons.tables import assert_builds
from tests.helpers import check, sweep

xxhash = pytest.importorskip("xxhash")

RANDOM = random.Random(1)


def hashes(data, seed):
    short, long = xxhash.xxh32(data[:5], seed=seed % 2**32), xxhash.xxh64(seed=seed)
    short.update(data[5:])
    long.update(data[1:])
    numbers = xxhash.xxh32_intdigest(data), long.intdigest(), short.copy().intdigest()
    digests = short.hexdigest(), xxhash.xxh64_hexdigest(data, seed), xxhash.xxh32_digest(data).hex()
    return f"{numbers} {digests} {long.name} {long.digest_size} {short.block_size}"


def test_data_of_every_length(engine):
    seeds = pl.Series([RANDOM.getrandbits(64) for _ in range(140)], dtype=pl.UInt64)
    check(hashes, [RANDOM.randbytes(size) for size in range(140)], seeds)


@sweep
def test_it_builds_for_a_gpu(toolkit):
    assert_builds(lambda b: xxhash.xxh32_digest(b) + xxhash.xxh64_digest(b), pl.Binary)
