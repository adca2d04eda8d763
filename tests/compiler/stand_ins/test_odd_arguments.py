"""Each stand-in, given arguments of other types than it expects, does as CPython or is refused."""

import random

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.comparisons.odd_arguments import check_each, chooser, variations
from tests.helpers import ROOT

LINES = (ROOT / "tests/samples/valid_calls.txt").read_text().splitlines()
CALLS = [line for line in LINES if line and not line.startswith("#")]
DTYPES = pl.Int64, pl.Int64, pl.String, pl.List(pl.Int64)


def compiles(source):
    found = gu.explain(chooser([source], {}), *DTYPES, lists="list", engine="cpu")
    assert "compiler fails" not in str(found), source
    return found.compiles and "Rows that reach it" not in str(found)


@pytest.mark.parametrize("engine", ["cpu"], indirect=True)
def test_a_sample_of_variations(engine, pytestconfig):
    rng, count = random.Random(0), pytestconfig.getoption("--programs")
    sources = [rng.choice(variations(rng.choice(CALLS))) for _ in range(count)]
    sources = list(filter(compiles, sources))
    assert sources
    for start in range(0, len(sources), 12):
        check_each(*sources[start : start + 12])
