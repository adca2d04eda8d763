"""The length of what `zlib` and `gzip` compress, against the installed zlib."""

import gzip
import random
import zlib

import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.compiler.libraries.python.hashes import zlib as stand_ins
from tests.comparisons.tables import assert_builds, check_all
from tests.helpers import sweep

IS_FORK = not stand_ins._answers_as_usual()
needs_zlib = pytest.mark.skipif(IS_FORK, reason="this Python has a fork of zlib")


def sample(rng, size):
    """Stretches of noise, of words, of repeats, and of bytes so uneven that codes get too long."""
    data = bytearray()
    while len(data) < size:
        count, kind = rng.randint(1, max(size // rng.choice([1, 3, 30]), 1)), rng.randrange(5)
        if kind == 0:
            data += rng.randbytes(count)
        elif kind == 1:
            words = [rng.randbytes(rng.randint(1, 5)).hex().encode() for _ in range(99)]
            data += b" ".join(rng.choices(words, k=count // 6 + 1))
        elif kind == 2:
            data += rng.randbytes(rng.randint(1, 3)) * (count // 9 + 1)
        elif kind == 3:
            data += data[-rng.choice([1, 4096, 32505, 32506, 32507, count]) :][:count]
        else:
            ratio = rng.choice([0.6, 0.9, 0.97])
            data += bytes(rng.choices(range(256), [ratio**n for n in range(256)], k=count))
    return bytes(data[:size])


@needs_zlib
def test_every_level(engine, pytestconfig):
    rng, count = random.Random(1), pytestconfig.getoption("--programs")
    sizes = [*range(40), *(int(2 ** rng.uniform(5, 13)) for _ in range(2 * count))]
    sizes += [rng.choice([rng.randint(65270, 65540), 150_000, 33_000]) for _ in range(count // 6)]
    sources = [f"len(zlib.compress(a, {level}))" for level in range(1, 10)]
    sources += ["len(zlib.compress(a, wbits=-15))", "len(gzip.compress(a, mtime=0))"]
    data = [sample(rng, size) for size in sizes]
    check_all(sources, {"zlib": zlib, "gzip": gzip}, data, errors=())


@needs_zlib
@pytest.mark.parametrize(
    "use",
    [
        "packed",
        "packed[0]",
        "packed.hex()",
        "packed == b",
        "b + packed",
        "f'{packed}'",
        "hash(packed)",
    ],
)
def test_any_other_use_is_refused(use):
    function = eval(f"lambda b: (lambda packed: {use})(zlib.compress(b))")
    assert not gu.explain(function, pl.Binary).compiles


def test_a_fork_of_zlib_is_refused(monkeypatch):
    monkeypatch.setattr(stand_ins, "_answers_as_usual", lambda: False)
    found = gu.explain(lambda b: len(gzip.compress(b)) / len(b), pl.Binary)
    assert "this version of `zlib`" in str(found)


@sweep
@needs_zlib
def test_it_builds_for_a_gpu(toolkit):
    assert_builds(lambda s: len(zlib.compress(s.encode())) / len(s))
