"""The expression within Polars queries."""

import gc
import math
import pickle
import traceback
import weakref

import polars as pl
import polars.selectors as cs
import pytest
from polars.testing import assert_frame_equal

import polars_gpu_udf as gu
from tests.helpers import output_of

x = pl.col("x")
FRAME = pl.DataFrame({"g": list("aabbc"), "x": [4, 0, 2, None, 1], "y": [1, 2, 3, 4, 5]})


def invert(value):
    return 8 // value


@pytest.fixture(params=["eager", "streaming", "in-memory"])
def query(request):
    def run(build, frame=FRAME):
        if "eager" in request.param:
            return build(frame)
        return build(frame.lazy()).collect(engine=request.param)

    return run


@pytest.mark.parametrize(
    "build",
    [
        lambda f, udf: f.select(udf(x)),
        lambda f, udf: f.with_columns(udf(x), z=udf(udf(x) + pl.col("y"))),
        lambda f, udf: f.filter(udf(x) > 2),
        lambda f, udf: f.select(udf(cs.numeric()).name.suffix("!")),
        lambda f, udf: (
            f.group_by("g").agg(udf(x), s=udf(x.sum()), t=udf(x.filter(x > 0))).sort("g")
        ),
        lambda f, udf: f.group_by(udf(x) % 2).len().sort("x"),
        lambda f, udf: f.select(udf(x - x.min()).sum().over("g")),
        lambda f, udf: f.select(pl.concat_list("x", "y").list.eval(udf(pl.element()))),
        lambda f, udf: (
            f.join(f, left_on=udf(x), right_on="y").select("g", "g_right").sort(pl.all())
        ),
        lambda f, udf: f.sort(udf(x), nulls_last=True).select("y", udf(pl.lit(2, pl.Int64))),
    ],
)
def test_works_wherever_polars_takes_an_expression(build, query, route):
    got = query(lambda frame: build(frame, lambda e: e.gpu_udf.map(lambda v: v * 2 + 1)))
    assert_frame_equal(got, query(lambda frame: build(frame, lambda e: e * 2 + 1)))


@pytest.mark.parametrize("engine", ["cpu", "python"])
def test_excluded_rows_do_not_raise(engine, query, runner, tmp_path):
    frame = pl.DataFrame({"x": [0, 1, 2, 4] * 50})
    udf, want = x.gpu_udf.map(invert, engine=engine), [None, 8, 4, 2] * 50
    twice = query(
        lambda f: f.select(a=pl.when(x != 0).then(udf), b=pl.when(x > 0).then(udf)), frame
    )
    assert twice["a"].to_list() == twice["b"].to_list() == want
    assert query(lambda f: f.filter(x != 0).filter(udf > 2), frame).height == 100
    keys = pl.LazyFrame({"x": [1, 2]})
    assert frame.lazy().join(keys, on="x").filter(udf > 4).collect().height == 50
    frame.write_parquet(tmp_path / "x.parquet")
    assert (
        pl.scan_parquet(tmp_path / "x.parquet").filter(x != 0).filter(udf > 2).collect().height
        == 100
    )
    hidden = pl.DataFrame({"l": [[0], [2]]}).select(pl.when(pl.col("l").list.first() > 0).then("l"))
    inside = pl.col("l").list.eval(pl.element().gpu_udf.map(invert, engine=engine))
    assert query(lambda f: f.select(inside), hidden)["l"].to_list() == [None, [4]]


def test_masking_the_input_protects_inside_agg(query, runner):
    masked = pl.when(x != 0).then(x).gpu_udf.map(invert)
    assert query(lambda f: f.group_by("g").agg(masked.sum()).sort("g"))["x"].to_list() == [2, 4, 8]


def test_errors_keep_their_type_in_every_kind_of_query(query, route):
    udf = x.gpu_udf.map(invert)
    for build in (
        lambda f: f.select(udf),
        lambda f: f.filter(udf > 1),
        lambda f: f.group_by("g").agg(udf),
    ):
        with pytest.raises(ZeroDivisionError, match="column 'x' = 0") as caught:
            query(build)
        assert type(caught.value) is ZeroDivisionError
        assert "_runner" not in "".join(traceback.format_exception(caught.value))


def test_schema_and_sink(route, tmp_path):
    plan = FRAME.lazy().select(x.gpu_udf.map(lambda v: v / 2), s=x.gpu_udf.map(str))
    assert plan.collect_schema() == {"x": pl.Float64, "s": pl.String}
    plan.sink_parquet(tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").row(0) == (2.0, "4")


def test_one_expression_serves_many_dtypes():
    expr = x.gpu_udf.map(lambda v: v * 2)
    assert [pl.select(x=pl.lit(v)).select(expr).item() for v in (2, 1.5, "a")] == [4, 3.0, "aa"]


def test_the_forms_of_map():
    assert FRAME.select(gu.map(math.hypot, "y", x * 2, 3)).to_series().name == "y"
    row = pl.struct("x", "y").gpu_udf.map(lambda r: r["y"] if r["x"] is None else r["x"])
    assert FRAME.select(row)["x"].to_list() == [4, 0, 2, 4, 1]
    assert FRAME.select(gu.map(max, pl.col("x", "y"), 3)).row(0, named=True) == {"x": 4, "y": 3}
    series = pl.Series("^odd.*$", [1.5]).gpu_udf.map(math.ceil, pl.Int8)
    assert (series.name, series.dtype, series.item()) == ("^odd.*$", pl.Int8, 2)


@pytest.mark.parametrize(
    ("given", "dtype"),
    [
        (float, pl.Float64),
        (pl.UInt8, pl.UInt8),
        (pl.self_dtype(), pl.Int16),
        (pl.dtype_of("y"), pl.Float32),
    ],
)
def test_return_dtype_takes_what_polars_takes(given, dtype):
    frame = FRAME.cast({"x": pl.Int16, "y": pl.Float32})
    assert frame.select(x.gpu_udf.map(lambda v: v + 1, given)).schema == {"x": dtype}


def test_inputs_of_different_lengths(runner):
    with pytest.raises(pl.exceptions.ShapeError):
        FRAME.select(gu.map(max, x, x.head(2)))


def test_a_series_is_not_kept_alive():
    series = pl.Series([1])
    gc.disable()
    try:
        series.gpu_udf.map(abs)
        reference = weakref.ref(series)
        del series
        assert reference() is None
    finally:
        gc.enable()


def test_expressions_pickle_without_device_state(route):
    factor = 3
    expr = x.gpu_udf.map(lambda v: v * factor)
    plan = FRAME.lazy().select(expr)
    want = plan.collect()
    plan.collect_schema()
    assert_frame_equal(pickle.loads(pickle.dumps(plan)).collect(), want)
    source = """
        import io, sys
        expr = pl.Expr.deserialize(io.BytesIO(bytes.fromhex(sys.argv[1])))
        print(pl.DataFrame({"x": [2]}).select(expr).item())
    """
    assert output_of(source, expr.meta.serialize().hex()) == "6"


def test_import_loads_no_compiler_or_driver():
    source = """
        import sys
        print([name for name in ("numba", "llvmlite", "cuda", "pyarrow", "numpy") if name in sys.modules])
    """
    assert output_of(source) == "[]"
