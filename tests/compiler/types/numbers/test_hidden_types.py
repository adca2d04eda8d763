"""A power may have a type that only the interpreter sees."""

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.helpers import check

TESTS = {
    "float": lambda n: isinstance(2**n, float),
    "complex": lambda n: type(float(n) ** 0.5) is not float,
}


@pytest.mark.parametrize("name", TESTS)
def test_later_rows_see_what_such_a_row_has_changed(name):
    is_odd, state = TESTS[name], {"seen": 0}

    def counting(n):
        if is_odd(n):
            state["seen"] += 1
        return state["seen"]

    with pytest.warns(gu.FallbackWarning, match="type of a power"):
        got = pl.Series([1, -1, 2, -2, 3]).gpu_udf.map(counting, engine="auto")
    assert got.to_list() == [0, 1, 1, 2, 2]


def test_without_state_only_such_rows_run_again():
    check(TESTS["float"], [1, -1, 2], engine="cpu", reruns=1)
