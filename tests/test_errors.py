"""Exceptions from the function, results that do not fit, and bad arguments."""

import json
import pickle
import traceback
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.helpers import check, run

ENGINES = ["cpu", "python"]


class TwoPart(Exception):
    def __init__(self, code, detail):
        super().__init__(f"{code}: {detail}")
        self.code = code


def throw(error):
    raise error


def test_message_has_the_column_values_and_the_users_line(route):
    def ratio(a, b):
        return a / b

    with pytest.raises(ZeroDivisionError) as caught:
        run(ratio, [1.5, 2.5, 3.5], [1, 0, 0])
    assert type(caught.value) is ZeroDivisionError
    assert "division by zero" in str(caught.value)
    assert "column 'c0' = 2.5, column 'c1' = 0" in str(caught.value)
    assert "return a / b" in "".join(traceback.format_exception(caught.value))


def test_a_decimal_that_no_column_holds(engine):
    with pytest.raises(gu.GpuUdfError, match=r"Decimal\('NaN'\).*does not fit"):
        run(lambda x: Decimal(str(x)).quantize(Decimal("0.01")), [1.5, float("nan")])


def test_a_dtype_that_drops_keys_needs_no_interpreter(engine):
    def built(n):
        row = {"b": "dropped"}
        row["a"] = n
        return row

    before, dtype = gu.stats(), pl.Struct({"a": pl.Int64, "c": pl.String})
    for function in (lambda n: {"b": [n], "a": n}), built:
        want = pl.Series([1, 2]).map_elements(function, dtype).to_list()
        assert run(function, [1, 2], return_dtype=dtype).to_list() == want
    assert (gu.stats() - before).rows_python == 0


def test_the_first_failing_row_wins(route):
    column = pl.Series(range(600_000))
    with pytest.raises(IndexError, match="= 200000"):
        run(lambda n: (1, 2)[n // 100_000], column)


@pytest.mark.parametrize(
    ("function", "cls", "text"),
    [
        (lambda s: len(json.loads(s)), json.JSONDecodeError, "Expecting value"),
        (lambda s: throw(TwoPart(7, s)), TwoPart, "7: é"),
        (lambda s: throw(TypeError()), TypeError, "column"),
        (lambda s: next(iter([])), StopIteration, "column"),
        (lambda s: len(s.encode("ascii")), UnicodeEncodeError, "ascii"),
        (lambda s: throw(FileNotFoundError(2, "gone", s)), FileNotFoundError, "gone"),
    ],
)
def test_awkward_exceptions_keep_their_type(function, cls, text):
    expr = pl.col("s").gpu_udf.map(function, pl.Int64, engine="python")
    with pytest.raises(cls, match=text):
        pl.LazyFrame({"s": ["é"]}).select(expr).collect()


def test_rebuilt_exceptions_keep_attributes_and_pickle():
    with pytest.raises(json.JSONDecodeError) as caught:
        run(json.loads, ["[1,"], return_dtype=pl.Int64, engine="python")
    assert caught.value.pos == pickle.loads(pickle.dumps(caught.value)).pos == 3


def test_on_error_null_needs_no_interpreter(route):
    before = gu.stats()
    assert run(lambda s: 10 // int(s), ["5", "0", "x", None], on_error="null").to_list() == [
        2,
        *[None] * 3,
    ]
    assert (gu.stats() - before).rows_python == 0


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("on_error", ["raise", "null"])
@pytest.mark.parametrize(
    ("function", "value", "dtype"),
    [
        (lambda x: x + 1, 2**63 - 1, None),
        (lambda x: x, 300, pl.UInt8),
        (lambda x: -x, 1, pl.UInt64),
        (lambda x: x / 1, 2, pl.Int64),
        (lambda x: x if x > 0 else 0.5, 2**53 + 1, None),
        (lambda x: 10**x, -1, None),
        (lambda x: x**0.5, -1.0, None),
        (lambda x: x * 1e300, 2.0, pl.Float32),
        (lambda x: x, 1, pl.String),
        (lambda x: x, 1, pl.Boolean),
        (lambda x: [x, x * x], 2**40, None),
        (lambda x: {"a": "text"}, 1, pl.Struct({"a": pl.Int64})),
        (lambda x: [x], 1, pl.Array(pl.Int64, 2)),
        (lambda x: x, "c", pl.Enum(["a"])),
    ],
)
def test_a_value_that_does_not_fit_raises(function, value, dtype, engine, on_error):
    with pytest.raises(gu.GpuUdfError, match="return_dtype"):
        run(function, [value], return_dtype=dtype, engine=engine, on_error=on_error)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_given_dtype_may_widen_ints_and_narrow_floats(engine):
    assert run(lambda x: x, [2**53 + 1], return_dtype=pl.Float64, engine=engine).item() == 2.0**53
    assert run(lambda x: x / 4, [1], return_dtype=pl.Float32, engine=engine).item() == 0.25


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (lambda x: x if x > 0 else 0.5, pl.Float64),
        (lambda x: x > 0 or None, pl.Boolean),
        (lambda x: x**-1, pl.Float64),
        (lambda x: (x, None, 2), pl.List(pl.Int64)),
        (lambda x: (x, 0.5), pl.Struct({"field_0": pl.Int64, "field_1": pl.Float64})),
        (lambda x: {"a": x} if x else None, pl.Struct({"a": pl.Int64})),
    ],
)
def test_the_dtype_depends_on_the_function_alone(function, dtype, engine):
    assert (
        check(function, pl.Series([1], dtype=pl.UInt8), engine=engine, reruns=None).dtype == dtype
    )


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
@pytest.mark.parametrize("form", ["series", "expression"])
@pytest.mark.parametrize(
    ("function", "cls"),
    [
        (lambda r: mth.sqrt(r["a"]), NameError),  # noqa: F821
        (lambda r: json.lods(r["s"]), AttributeError),
        (lambda r: json.dumps(r["typo"], cls=TwoPart), KeyError),
        (lambda r, extra: r, TypeError),
    ],
)
def test_a_mistake_gives_pythons_own_error(function, cls, form):
    rows = pl.Series([{"a": 1, "s": "x"}])
    with pytest.raises(cls) as caught:
        rows.gpu_udf.map(function) if form == "series" else run(function, rows)
    assert "return_dtype" not in str(caught.value)
    assert "\\" not in str(caught.value)


def test_a_function_that_can_only_raise_gets_a_warning(engine):
    function, rows = lambda r: r["typo"] + 1, pl.Series([{"a": 1}, None])
    with pytest.warns(UserWarning, match="can only raise.*typo"):
        gu.compile(function, rows.dtype)
    before = gu.stats()
    with pytest.warns(UserWarning, match="can only raise.*typo"):
        assert run(function, rows, return_dtype=int, on_error="null").to_list() == [None, None]
    assert (gu.stats() - before).rows_failed == 1
    assert "typo" in str(gu.explain(function, rows.dtype))


def test_nulls_do_not_hide_a_mistake_in_the_interpreter():
    options = {"return_dtype": pl.Int64, "engine": "python", "on_error": "null"}
    with pytest.warns(UserWarning, match="can only raise: KeyError: 'typo'"):
        assert run(lambda r: r["typo"], [{"a": 1}], **options).to_list() == [None]
    before = gu.stats()
    assert run(int, ["x", None], **options).to_list() == [None, None]
    assert (gu.stats() - before).rows_failed == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gu.map("x", abs), "must be callable"),
        (lambda: gu.map(abs), "at least one input"),
        (lambda: gu.map(abs, "x", engine="cuda"), "'auto', 'gpu', 'cpu', 'python'"),
        (lambda: gu.map(abs, "x", on_error="skip"), "'raise', 'null'"),
        (lambda: gu.map(abs, "x", skip_nulls="no"), "True or False"),
        (lambda: gu.map(abs, "x", return_dtype="int"), "Polars dtype"),
        (lambda: gu.map(abs, "x", return_dtype=pl.List), "complete"),
        (lambda: gu.map(abs, "x", lists="auto"), "'series', 'list', not 'auto'"),
        (lambda: gu.map(len, "x", pl.Int64), "`return_dtype=`"),
        (lambda: gu.map(len, "x", int), "`return_dtype=`"),
        (lambda: gu.map(abs, "x", return_dtype=pl.List(pl.Struct)), "complete Polars dtype"),
        (lambda: gu.map(abs, "x", return_dtype=pl.Struct({"a": pl.List})), "complete Polars dtype"),
        (lambda: pl.col("x").gpu_udf.map(abs, strategy="fast"), "strategy 'fast'"),
        (lambda: gu.compile(abs), "a dtype for each"),
        (lambda: gu.explain(abs, pl.Series([1])), "a dtype for each argument, not Series"),
        (lambda: gu.explain(abs, {"x": pl.Int64}), "`pl.Schema`"),
        (lambda: gu.verify(len, "abc"), "not a single value"),
        (lambda: gu.verify(abs, 1), "not a single value"),
        (lambda: np.asarray(gu.map_to_device(abs, pl.Series([1]), engine="python")), "from_dlpack"),
        (lambda: gu.compile(abs, pl.Int64, arch="90"), "sm_90"),
        (lambda: gu.Config(device=-1), "whole number"),
        (lambda: gu.Config(colour=1), "no setting `colour`"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(gu.GpuUdfError, match=message):
        call()


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
@pytest.mark.parametrize("engine", ["cpu", "python", "auto"])
def test_a_message_shows_no_expression_of_ours(engine, runner):
    seen = []
    function = (lambda v: seen.append(v) or 1 // v) if engine == "auto" else (lambda v: 1 // v)
    query = pl.LazyFrame({"x": [1, 0]}).select(gu.map(function, pl.col("x") * 2, engine=engine))
    with pytest.raises(ZeroDivisionError, match=r"for column 'x' = 0\)$"):
        query.collect()
