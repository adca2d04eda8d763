"""The interpreter: its dtypes beside those of `map_elements`, its memory and its literals."""

import collections
import dataclasses
import datetime as dt
import enum
import fractions
import json
import time
import tracemalloc
import zoneinfo
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from polars.testing import assert_series_equal
from polars.testing.parametric import series as any_series

import polars_gpu_udf as gu
from tests.helpers import run

pytestmark = pytest.mark.filterwarnings("ignore::polars.exceptions.PolarsInefficientMapWarning")

PARIS = zoneinfo.ZoneInfo("Europe/Paris")
Pair = collections.namedtuple("Pair", "low high")


@dataclasses.dataclass
class Span:
    low: int
    names: list[str]


def giving(results):
    """A function that cannot compile, with the column that makes it give `results`."""
    stream = dict(enumerate(results))
    return pl.Series("n", range(len(results))), lambda n: stream.setdefault(n, None)


@pytest.fixture(autouse=True)
def _interpreted():
    with gu.Config(engine="python"):
        yield


@pytest.mark.parametrize(
    "results",
    [
        *([None, 1], [None, None], [b"a"], [2**70, 1], [fractions.Fraction(1, 2)], [True, None]),
        *([{"a": 1}, {"b": "x"}, None], [{"a": None}, {"a": [1.5]}], [{}], [Pair(1, "x")]),
        *([[], [None], ["a"]], [range(2)], [(1, 2), (3,)], [[{"a": 1}], []]),
        *([Decimal("1.5"), Decimal("1E+3"), Decimal("2E-7")], [np.float32(1)], [np.int8(1)]),
        *([np.arange(2, dtype="f4")], [pl.Series([1], dtype=pl.UInt8), None]),
        *(
            [dt.date.min, None],
            [dt.time(0), dt.time.max],
            [dt.timedelta(0), -dt.timedelta(0, 0, 1)],
        ),
        *([dt.datetime(2021, 10, 31, 2, 30, tzinfo=PARIS, fold=1)], [dt.datetime(1, 1, 1)]),
        *([None] * 5000 + ["late"], [{"a": 1}] * 5000 + [{"b": 2}], [[]] * 5000 + [[1.5]]),
    ],
)
def test_on_a_series_the_results_give_the_dtype_as_in_polars(results):
    column, function = giving(results)
    assert_series_equal(column.gpu_udf.map(function), column.map_elements(function))


@pytest.mark.parametrize(
    ("results", "want"),
    [
        ([1] * 5000 + [0.5], pl.Float64),
        ([[1], [2.5]], pl.List(pl.Float64)),
        ([{1}, 2], pl.Object),
    ],
)
def test_mixed_results_are_widened_and_never_cut(results, want):
    column, function = giving(results)
    result = column.gpu_udf.map(function)
    assert (result.dtype, result.to_list()) == (want, results)


@pytest.mark.parametrize("results", [[1, "a"], [2**53 + 1] * 2000 + [0.5], [{1: 2}]])
def test_results_that_share_no_column_raise(results):
    column, function = giving(results)
    with pytest.raises(gu.GpuUdfError):
        column.gpu_udf.map(function)


@pytest.mark.parametrize("shape", [lambda xs: xs, lambda xs: {"all": xs}, lambda xs: (xs, xs)])
def test_a_result_is_read_before_the_next_row_changes_it(shape):
    def running(n):
        seen.append(n)
        return shape(seen)

    seen, column = [], pl.Series(range(600))
    want = column.map_elements(running)
    for dtype in (None, want.dtype):
        seen.clear()
        assert_series_equal(column.gpu_udf.map(running, dtype), want)


def test_a_trial_that_one_item_cannot_settle_gets_more():
    assert run(lambda xs: xs.kurtosis() and xs.std(), [[1, 2, 3]], lists="series").to_list() == [
        1.0
    ]
    steps = lambda r: json.loads(str(np.diff(r["xs"]).tolist()))
    assert run(steps, [{"xs": [1, 5]}]).to_list() == [[4]]


def test_a_series_makes_no_trial_call():
    seen = {}
    codes = pl.Series(["b", "a", "b"]).gpu_udf.map(lambda key: seen.setdefault(key, len(seen)))
    assert codes.to_list() == [0, 1, 0]
    assert pl.Series(['{"a": 1}']).gpu_udf.map(json.loads).to_list() == [{"a": 1}]


@pytest.mark.parametrize(
    ("result", "dtype"),
    [
        ({"a": 1, "extra": 0}, pl.Struct({"a": pl.Int64})),
        ([2, 4], pl.Struct({"side": pl.Int64, "area": pl.Int64})),
        *((range(2), pl.List(pl.Int8)), ([1], pl.List(pl.String)), ([1], list), ([1], list[int])),
        ([{"a": [1]}], pl.Array(pl.Struct({"a": pl.Array(pl.Int64, 1)}), 1)),
        (pl.Series([1]), pl.List(pl.Float64)),
        ([2**100], pl.List(pl.Int128)),
        (["a"], pl.List(pl.Enum(["a"]))),
        (dt.datetime(2020, 1, 1), pl.Datetime("us", "Europe/Paris")),
        *((1, int | None), (1, pl.Null), (Decimal("1.5"), pl.Decimal(5, 2))),
    ],
)
def test_a_return_dtype_takes_what_polars_takes(result, dtype):
    column, function = giving([result, None])
    assert_series_equal(column.gpu_udf.map(function, dtype), column.map_elements(function, dtype))


@given(any_series(excluded_dtypes=[pl.Object, pl.Null, pl.Float16], max_size=5))
def test_any_column_survives_the_round_trip(column):
    back = column.gpu_udf.map(lambda value: value, column.dtype, lists="list")
    assert back.dtype == column.dtype
    assert repr(back.to_list()) == repr(column.to_list())


def test_a_dataclass_is_a_struct():
    def annotated(n) -> Span:
        return Span(int(json.loads(n)), [])

    want = {"low": 3, "names": ["a"]}
    assert pl.Series([3]).gpu_udf.map(lambda n: Span(n, ["a"])).to_list() == [want]
    assert run(lambda n: [Span(n, ["a"])], [3]).to_list() == [[want]]
    assert run(annotated, ["3"]).dtype == pl.Struct({"low": pl.Int64, "names": pl.List(pl.String)})


@pytest.mark.parametrize(
    "value",
    [
        pl.Series(["a" * 100_000]),
        pl.Series(["a" * 100_000], dtype=pl.Categorical(pl.Categories.random())),
        pl.Series([{"text": "a" * 100_000}]),
        pl.Series([[0.5] * 2000]),
    ],
    ids=lambda value: type(value.dtype).__name__,
)
def test_working_memory_is_bounded_in_bytes(value):
    column = pl.concat([value.clear(3), value.gather([0] * 400)])
    tracemalloc.start()
    try:
        assert column.gpu_udf.map(len, pl.Int64).count() == 400
        assert tracemalloc.get_traced_memory()[1] < 10 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("literal", "change"),
    [
        (pl.struct(k=pl.lit(0)), lambda row: row.pop("k")),
        (pl.struct(xs=pl.lit([[0]])), lambda row: row["xs"][0].pop()),
        (pl.struct(xs=pl.lit([0])), lambda row: row["xs"].pop()),
        (pl.lit([0]), lambda xs: xs.append(pl.Series([1])).len() - 2),
    ],
)
def test_rows_do_not_share_a_literal_that_they_change(literal, change):
    expr = gu.map(lambda n, value: n + change(value), "n", literal, return_dtype=pl.Int64)
    assert pl.DataFrame({"n": [1, 2, 3]}).select(expr)["n"].to_list() == [1, 2, 3]


def test_a_large_literal_that_is_only_read_is_not_copied():
    expr = gu.map(lambda i, xs: xs[i], "i", pl.int_range(200_000).implode(), return_dtype=int)
    frame, start = pl.DataFrame({"i": range(20_000)}), time.process_time()
    assert frame.select(expr).equals(frame)
    assert time.process_time() - start < 2  # a copy for each row takes ten times that


def test_a_given_dtype_needs_no_translation():
    before = gu.stats()
    assert pl.Series([1]).gpu_udf.map(lambda n: n + 1, pl.Int64).item() == 2
    assert (gu.stats() - before).translate_seconds == 0


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
class TestResultsOfOtherClasses:
    Grade = enum.Enum("Grade", {"A": "a"})

    @pytest.mark.parametrize("value", [Grade.A, enum.IntEnum("Level", "LOW").LOW, [1], (1, 2), {}])
    def test_an_object_column_holds_them_as_they_are(self, value):
        result = run(lambda n: value, [1, None], return_dtype=pl.Object, engine="python")
        assert result[0] is value
        assert result.is_null().to_list() == [False, True]

    def test_an_enum_member_is_an_object_but_not_inside_a_value(self):
        member, numbers = self.Grade.A, pl.Series([1])
        assert numbers.gpu_udf.map(lambda n: member).item() is member
        for nested in (lambda n: [member], lambda n: {"grade": member}):
            with pytest.raises(gu.GpuUdfError, match="cannot hold an object"):
                numbers.gpu_udf.map(nested)

    def test_a_fraction_is_a_float(self):
        assert run(lambda n: fractions.Fraction(n, 2), [1], engine="python").to_list() == [0.5]
