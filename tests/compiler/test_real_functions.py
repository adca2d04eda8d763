"""Real functions give `map_elements`' answer under `auto`, and nearly all of them compile."""

import warnings

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.helpers import assert_rows, run, sweep
from tests.samples import jobs, wild

CASES = wild.CASES | jobs.CASES
FALL_BACK = {
    *("lost_senses", "fixture_object"),  # they return objects
    *("day_this_year", "age_days"),  # they read the clock
    "mc_numpy",  # NumPy's generators
    "list_as_text",  # `str` of a Series
}


def options(case):
    return {"return_dtype": case.return_dtype, "skip_nulls": case.skip_nulls}


def compiles(case, engine):
    dtypes = [column.dtype for column in case.columns]
    return gu.explain(case.function, *dtypes, engine=engine, **options(case)).compiles


def by_us(function, column, *others, **options):
    if others:
        return run(function, column, *others, **options)
    return column.gpu_udf.map(function, **options)


def by_polars(case):
    function, (column, *others) = case.function, case.columns
    if others:
        column = pl.DataFrame(case.columns).to_struct()
        function = lambda row: case.function(*row.values())
    if column.dtype == pl.Array:  # Polars would pass an object of its own insides
        column = column.arr.to_list()
    return column.map_elements(function, case.return_dtype, skip_nulls=case.skip_nulls)


def marked(index, name):
    """An ordinary run has about half. `close_match` alone would take as long as all of those."""
    if name == "close_match" or (index % 2 and name not in {*FALL_BACK, "maker_of"}):
        return pytest.param(name, marks=sweep)
    return pytest.param(name, marks=[pytest.mark.optimised] * (index % 4 == 0))


@pytest.mark.parametrize("name", [marked(*each) for each in enumerate(CASES)])
def test_gives_the_answer_of_map_elements(name):
    case = CASES[name]
    with warnings.catch_warnings(record=True, action="always") as caught:
        got = by_us(case.function, *case.columns, engine="auto", **options(case))
    with warnings.catch_warnings(action="ignore"):  # Polars suggests expressions
        want = by_polars(case)
    assert_rows(got.to_list(), want.to_list(), case.columns[0], ulps=64)
    expected = [gu.FallbackWarning] * (name in FALL_BACK)
    assert [warning.category for warning in caught] == expected, [str(w.message) for w in caught]
    assert compiles(case, "cpu") == (name not in FALL_BACK)


@sweep
@pytest.mark.parametrize("name", CASES)
def test_the_same_ones_compile_for_a_gpu(name):
    assert compiles(CASES[name], "gpu") == (name not in FALL_BACK)
