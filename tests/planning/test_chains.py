"""Chained calls are one kernel, with the answer of separate ones."""

import datetime as dt
import itertools
import pickle
import zoneinfo

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_gpu_udf as gu

pytestmark = pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")

n = pl.col("n")
FRAME = pl.DataFrame({"n": [0, 1, None, 7, 300, -5], "s": ["a b", None, "", "é", "c d e", "7"]})
START, PARIS = dt.datetime(2024, 3, 31), zoneinfo.ZoneInfo("Europe/Paris")


def outcome(call):
    before = gu.stats()
    try:
        result = call()
    except Exception as error:
        return (type(error).__name__, str(error)), None
    spent = gu.stats() - before
    return result, spent


def assert_as_separate(build, *, fuses=True):
    """`build` takes what to do with each inner call. An alias keeps it apart from the next."""
    want, apart = outcome(lambda: FRAME.select(build(lambda call: call.alias("n"))))
    got, spent = outcome(lambda: FRAME.select(build(lambda call: call)))
    if isinstance(want, tuple):
        assert got == want
        return
    assert_frame_equal(got, want, check_exact=True)
    assert spent.rows_failed == apart.rows_failed
    assert (spent.rows_cpu + spent.rows_gpu == FRAME.height) == fuses


@pytest.mark.parametrize(
    ("first", "dtype", "second"),
    [
        (lambda v: v / 3, pl.Float32, lambda x: x * 3),
        (lambda v: v if v > 0 else 0.5, None, str),
        (lambda v: np.int32(v), None, lambda x: x * 2**40),
        (lambda v: v, pl.UInt8, abs),
        (lambda v: v**30, None, abs),
        (lambda v: v**30 % 11, None, lambda x: 1 // (x - 1)),
        (lambda v: 1 // v, None, str),
        (lambda v: f"{v} x" if v else None, None, str.split),
        (lambda v: [v, None, 2], None, lambda xs: (xs * 2).sum()),
        (lambda v: {"a": v, "b": v if v > 1 else 0.5}, None, lambda r: f"{r['a']} {r['b']}"),
        (lambda v: (v, "x"), None, lambda r: r["field_1"] * r["field_0"]),
        (lambda v: START.replace(hour=2 + v % 2, tzinfo=PARIS), None, lambda t: t.hour),
    ],
)
def test_the_column_between_them_converts(first, dtype, second, engine):
    assert_as_separate(lambda inner: inner(n.gpu_udf.map(first, dtype)).gpu_udf.map(second))


@pytest.mark.parametrize(("skips", "on_error"), [(False, "null"), (True, "null"), (False, "raise")])
def test_each_call_keeps_its_options(skips, on_error, engine):
    def build(inner):
        first = n.gpu_udf.map(lambda v: 7 // (v or 0), skip_nulls=skips, on_error=on_error)
        second = inner(first).gpu_udf.map(lambda v: 3 if v is None else v, skip_nulls=False)
        return inner(second).gpu_udf.map(lambda v: 9 // (v - 1), on_error="null")

    assert_as_separate(build)


def test_calls_that_feed_a_call_of_several(engine):
    def build(inner):
        words = pl.col("s").gpu_udf.map(lambda s: s.split())
        both = inner(n.gpu_udf.map(abs)), inner(words), 2
        return gu.map(lambda a, xs, k: a * k + len(xs + xs), *both, lists="list")

    assert_as_separate(build)


def test_a_null_elsewhere_hides_no_error(engine):
    failing = n.gpu_udf.map(lambda v: 1 // (v - 1))
    assert_as_separate(lambda inner: gu.map(lambda a, s: s * a, inner(failing), "s"))


@pytest.mark.parametrize(
    "first",
    [
        lambda: n.gpu_udf.map(abs, engine="python"),
        lambda: n.gpu_udf.map(lambda v: str(v), pl.Enum(["0", "1", "7", "300", "-5"])),
        lambda: n.gpu_udf.map(lambda v: len(dir(v)), int),
    ],
)
def test_what_cannot_be_one_kernel_runs_as_before(first):
    got = FRAME.select(first().gpu_udf.map(str))
    assert_frame_equal(got, FRAME.select(first()).select(n.gpu_udf.map(str)))


def test_a_function_with_effects_runs_once_for_each_row():
    counter = itertools.count()
    chained = n.gpu_udf.map(lambda v: next(counter), int).gpu_udf.map(lambda v: v**30 % 7)
    assert FRAME.drop_nulls("n").select(chained)["n"].to_list() == [v**30 % 7 for v in range(5)]


def test_an_aggregate_is_still_mapped_once():
    before = gu.stats()
    FRAME.select(gu.map(max, n, n.sum().gpu_udf.map(abs)))
    spent = gu.stats() - before
    assert spent.rows_cpu + spent.rows_gpu == FRAME.height + 1


def test_one_upload_and_one_download(fake):
    frame = pl.select(n=pl.int_range(100_000) / 1)
    chained = n.gpu_udf.map(lambda x: x + 1).gpu_udf.map(lambda x: x * 2).gpu_udf.map(abs)
    query, before = frame.lazy().select(pickle.loads(pickle.dumps(chained))), gu.stats()
    assert query.collect_schema() == frame.schema
    with gu.Config(engine="gpu"):
        assert query.collect().equals(frame.select((n + 1) * 2))
    spent = gu.stats() - before
    assert (spent.bytes_to_device, spent.bytes_from_device) == (800_000, 800_000)
