"""What crosses Arrow's C interface: names that it cannot carry, streams that fail, and loans."""

import ctypes
import gc

import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal, assert_series_equal

import polars_gpu_udf as gu
from polars_gpu_udf.compiler.ir.layout import fits_arrow
from polars_gpu_udf.execute.native import arrow_streams
from polars_gpu_udf.execute.native.library import runner as native

NUL = "a\0b"
RECORD = {NUL: 1, "c": 2}
NESTED = {
    "struct": pl.Series([RECORD]),
    "struct in a struct": pl.Series([{"unread": RECORD, "c": 3}]),
    "list": pl.Series([[RECORD]]),
    "array": pl.Series([[RECORD]]).list.to_array(1),
    "map": pl.Series([{"k": RECORD}], dtype=pl.Map(pl.String, pl.Series([RECORD]).dtype)),
}
pytestmark = pytest.mark.filterwarnings("ignore::polars.exceptions.PolarsInefficientMapWarning")


def with_reruns(n):
    return n**70 // n**69


def test_a_series_with_a_nul_in_its_name(route):
    series = pl.Series(NUL, [1, 2, None])
    for each in (series, gu.persist(series)):
        assert_series_equal(each.gpu_udf.map(with_reruns), series)


@pytest.mark.parametrize("series", NESTED.values(), ids=NESTED)
def test_an_input_with_a_nul_in_a_field_is_interpreted(series, fake):
    function = lambda value: int(value is not None)
    want, frame = series.map_elements(function), series.to_frame("x")
    with pytest.warns(gu.FallbackWarning, match="a column of dtype"):
        assert_series_equal(series.gpu_udf.map(function), want)
        assert frame.select(pl.col("x").gpu_udf.map(function, pl.Int64)).item() == want.item()
    assert_frame_equal(gu.persist(frame), frame)


def test_a_result_with_a_nul_in_a_field_is_interpreted():
    series, function = pl.Series("n", [1, 2]), lambda n: {"outer": {NUL: n}}
    want = series.map_elements(function)
    with pytest.warns(gu.FallbackWarning, match="a result of dtype"):
        assert_series_equal(series.gpu_udf.map(function), want)
        expr = pl.col("n").gpu_udf.map(function, want.dtype)
        assert_series_equal(series.to_frame().select(expr)["n"], want)


def test_only_the_names_of_fields_matter():
    record = pl.Series([RECORD]).dtype
    assert fits_arrow(pl.Struct({"c": pl.Enum([NUL]), "": pl.List(pl.Int8)}))
    assert not fits_arrow(pl.Extension("record", record))


def test_a_schema_that_polars_cannot_export():
    with pytest.raises(gu.GpuUdfError, match="could not pass a column of dtype"):
        arrow_streams.Schema(NESTED["struct"].dtype)


@pytest.mark.parametrize("callback", [0, 1], ids=["get_schema", "get_next"])
@pytest.mark.parametrize("exports", [1, 2], ids=["of an input", "of a rerun"])
def test_a_stream_that_fails_is_an_error(callback, exports, monkeypatch):
    series = pl.Series([1, 2])
    series.gpu_udf.map(with_reruns, engine="cpu")
    fails, made = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: 5), []

    class Failing(arrow_streams.Exported):
        def __init__(self, series):
            super().__init__(series)
            made.append(self)
            if len(made) == exports:
                callbacks = (ctypes.c_void_p * 2).from_address(self.address)
                callbacks[callback] = ctypes.cast(fails, ctypes.c_void_p)

    monkeypatch.setattr(arrow_streams, "Exported", Failing)
    if (callback, exports) == (0, 2):  # the runner knows that schema, and does not ask
        assert_series_equal(series.gpu_udf.map(with_reruns, engine="cpu"), series)
    else:
        with pytest.raises(gu.GpuUdfError, match="could not pass a column"):
            series.gpu_udf.map(with_reruns, engine="cpu")


class Array(ctypes.Structure):
    """`ArrowArray`"""


Release = ctypes.CFUNCTYPE(None, ctypes.POINTER(Array))
Array._fields_ = [
    *((name, ctypes.c_int64) for name in ("length", "nulls", "offset", "n_buffers", "n_children")),
    ("buffers", ctypes.c_void_p),
    ("children", ctypes.POINTER(ctypes.POINTER(Array))),
    ("dictionary", ctypes.c_void_p),
    ("release", Release),
    ("private_data", ctypes.c_void_p),
]


def test_a_consumer_may_move_a_child_out_and_release_the_rest(monkeypatch):
    def first_field(stream):
        get_next = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.POINTER(Array))
        parent = Array()
        assert get_next.from_address(stream + 8)(stream, parent) == 0
        child = parent.children[0].contents
        moved = Array.from_buffer_copy(child)
        child.release = Release()
        parent.release(parent)
        return pl.Series(pa.Array._import_from_c(ctypes.addressof(moved), pa.int64()))

    numbers = pl.int_range(50_000, eager=True)
    gc.collect()
    gu.reset()
    start = native.gu_held()
    monkeypatch.setattr(arrow_streams, "imported", first_field)
    monkeypatch.setattr("polars_gpu_udf.planning.routes.finish", lambda series, dtype: series)
    field = numbers.gpu_udf.map(lambda n: {"a": n, "b": -n}, engine="cpu")
    gu.reset()
    assert field.equals(numbers)
    del field
    gu.reset()
    assert native.gu_held() == start


def test_expressions_with_a_nul_in_a_name(route):
    frame = pl.DataFrame({NUL: [1, 2], "r": [RECORD, RECORD], "k": [0, 0]})
    for column in (pl.col(NUL), pl.nth(0), pl.col("r").struct.field(NUL), pl.col("k").alias(NUL)):
        assert_frame_equal(frame.select(column.gpu_udf.map(abs)), frame.select(column))
    assert frame.lazy().select(gu.map(max, "k", NUL)).collect()["k"].to_list() == [1, 2]


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
def test_lists_of_such_fields_from_an_expression_that_is_used_twice():
    expr = pl.col("r").gpu_udf.map(lambda record: [record], NESTED["list"].dtype)
    got = pl.LazyFrame({"r": [RECORD]}).select(a=expr, b=expr.list.first()).collect()
    assert got.rows() == [([RECORD], RECORD)]
