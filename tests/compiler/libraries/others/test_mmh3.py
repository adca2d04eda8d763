"""`mmh3`, against the package itself."""

import random

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.comparisons.tables import assert_builds, check_all, combined
from tests.helpers import check, sweep

mmh3 = pytest.importorskip("mmh3")

RANDOM = random.Random(1)
KEYS = ["".join(RANDOM.choices("abc \0é€", k=size % 50)) for size in range(300)]
SEEDS = [RANDOM.choice([0, 2**32 - 1, RANDOM.getrandbits(32)]) for _ in KEYS]
SOURCES = [
    *("mmh3.hash(a)", "mmh3.hash(a.encode()[1:], seed=b, signed=False)", "mmh3.hash64(a, b)[1]"),
    *("mmh3.hash64(a, signed=False)[0] % 1000003", "mmh3.hash_bytes(a, b)"),
    *("mmh3.hash128(a, b) % 1000003", "mmh3.hash128(a, b, signed=True) >> 70"),
]


def test_keys_of_every_length(engine):
    check_all(SOURCES, {"mmh3": mmh3}, KEYS, SEEDS, errors=())


def test_what_is_out_of_range_is_left_to_the_interpreter():
    def outcome(key, seed):
        try:
            return str(mmh3.hash128(key, seed) >> 70)
        except ValueError:
            return ""

    check(outcome, KEYS[:12], [-1, 2**32, *SEEDS[:10]], reruns=None)


def test_a_version_with_other_answers_is_refused(monkeypatch):
    from polars_gpu_udf.compiler.libraries.others import mmh3 as stand_ins

    monkeypatch.setattr(stand_ins, "_answers_as_usual", stand_ins._answers_as_usual.__wrapped__)
    monkeypatch.setattr(mmh3, "hash_bytes", lambda key, seed: bytes(16))
    assert "this version of `mmh3`" in str(gu.explain(lambda s: mmh3.hash(s) + 1, pl.String))


@sweep
def test_it_builds_for_a_gpu(toolkit):
    assert_builds(combined(SOURCES[1:3], {"mmh3": mmh3}, (), "a, b"), pl.String, pl.Int64)
