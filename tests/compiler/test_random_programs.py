"""`--programs N` sets how many are tried."""

import warnings

import polars as pl
import pytest

from tests.helpers import compare, mostly_swept
from tests.samples import random_programs

pytestmark = pytest.mark.optimised


def pytest_generate_tests(metafunc):
    seeds = range(metafunc.config.getoption("--programs"))
    metafunc.parametrize("seed", mostly_swept(seeds, *seeds[::3]))


def test_agrees_with_cpython(seed, engine):
    source, names = random_programs.source(seed), {}
    print(source)
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        exec(source, names)
    dtypes = pl.Int64, pl.Float64, pl.String, pl.List(pl.Int64)
    assert compare(names["program"], dtypes, random_programs.rows(seed)) > 0
