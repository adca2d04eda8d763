"""A List value is a Series, as in `map_elements`, unless `lists="list"` asks for a plain list."""

import heapq
import json
import random
import statistics

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_series_equal

import polars_gpu_udf as gu
from tests.helpers import check

pytestmark = pytest.mark.filterwarnings(
    "ignore::polars_gpu_udf.FallbackWarning",
    "ignore::polars.exceptions.PolarsInefficientMapWarning",
)

READINGS = pl.Series("x", [[3.0, 1.0, 2.0], None, [2.0, 5.0, 0.5]])
TIMES = pl.Series([[1001, 1002, 5007]]).cast(pl.List(pl.Datetime("ns")))


def spread(values):
    return values.max() - values.min()


def sorts_in_place(xs):
    xs.sort()
    return xs[0]


@pytest.mark.parametrize("engine", ["auto", "python"])
@pytest.mark.parametrize(
    ("column", "function"),
    [
        (READINGS, lambda xs: xs[:2] * 2),
        (READINGS, lambda xs: xs + 1 + xs * 2),
        (READINGS, lambda xs: xs[1:] > xs[:-1]),
        (READINGS, lambda xs: isinstance(xs, pl.Series)),
        (READINGS, sorts_in_place),
        (READINGS, str),
        (READINGS.cast(pl.List(pl.Int8)), lambda xs: xs[1:]),
        (pl.Series([[0.1, 0.2]], dtype=pl.List(pl.Float32)), lambda xs: float(np.array(xs).sum())),
        (TIMES, lambda xs: xs.reverse()),
    ],
)
def test_it_gives_the_answer_of_map_elements(column, function, engine):
    assert_series_equal(
        column.gpu_udf.map(function, engine=engine), column.map_elements(function), check_exact=True
    )


NEED_A_LIST = [
    *(lambda xs: xs[0] if xs else 0.0, lambda xs: xs.index(2.0), lambda xs: xs.pop()),
    *(lambda xs: float(np.mean(xs)), lambda xs: xs.count(2.0), json.dumps),
    *(lambda xs: xs.sort(reverse=True) or xs[0], lambda xs: heapq.heapify(xs) or xs[0]),
    lambda xs: xs.append(1.0) or len(xs),
]


@pytest.mark.parametrize("function", NEED_A_LIST)
def test_what_needs_a_list_gets_an_error_that_says_how(function):
    with pytest.raises((TypeError, AttributeError)) as theirs:
        READINGS.map_elements(function)
    for options in {}, {"on_error": "null"}, {"engine": "python"}:
        with pytest.raises(theirs.type, match='lists="list"'):
            READINGS.gpu_udf.map(function, **options)
    with pytest.raises((theirs.type, gu.CompileError), match='lists="list"'):
        READINGS.to_frame().select(pl.col("x").gpu_udf.map(function, engine="cpu"))
    assert 'lists="list"' in repr(gu.explain(function, READINGS.dtype))
    want = [xs and function(xs) for xs in READINGS.to_list()]
    assert READINGS.gpu_udf.map(function, lists="list", engine="python").to_list() == want


@pytest.mark.parametrize("function", [lambda xs: xs[7], lambda xs: xs[0] + None, statistics.fmean])
def test_other_errors_say_nothing_of_lists(function):
    column = pl.Series([[1.0], []])
    with pytest.raises((IndexError, TypeError, ValueError)) as caught:
        column.gpu_udf.map(function, engine="python")
    assert "lists=" not in str(caught.value)
    assert column.gpu_udf.map(function, pl.Float64, on_error="null", engine="python")[1] is None


def test_a_function_is_called_once_for_each_row():
    calls, steps = [], [spread]

    def function(xs):
        calls.append(len(xs))
        return random.choice(steps)(xs)

    assert READINGS.gpu_udf.map(function).to_list() == [2.0, None, 4.5]
    assert calls == [3, 3]


def test_the_setting_gives_plain_lists(engine):
    with gu.Config(lists="list"):
        assert READINGS.gpu_udf.map(lambda xs: xs[:1] * 2)[0].to_list() == [3.0, 3.0]


def test_compiled_and_rerun_rows_get_the_same(engine):
    check(lambda xs: (xs or [0])[0] ** 5 % 7 + len(xs[:1] * 2), [[2], [10**9], []], reruns=None)


def test_inner_lists_and_arrays_are_series_too():
    nested = pl.Series([[[1, 2], [3]]])
    assert nested.gpu_udf.map(lambda xss: [xs.sum() for xs in xss]).to_list() == [[3, 3]]
    arrays = READINGS.cast(pl.Array(pl.Float64, 3))
    assert arrays.gpu_udf.map(spread).to_list() == [2.0, None, 4.5]
    frame = pl.DataFrame({"k": [1, 2, None], "xs": READINGS})
    scaled = frame.select(gu.map(lambda k, xs: xs.max() * k, "k", "xs"))
    assert scaled["k"].to_list() == [3.0, None, None]


def test_pass_name():
    frame = pl.DataFrame({"a": [[1]], "b": [[2]], "n": [3]})
    named = pl.col("a", "b").gpu_udf.map(lambda s: f"{s.name}{s[0]}", pass_name=True)
    plain = pl.col("n").gpu_udf.map(abs, pass_name=True, strategy="threading", engine="cpu")
    assert frame.select(named, plain).row(0) == ("a1", "b2", 3)
