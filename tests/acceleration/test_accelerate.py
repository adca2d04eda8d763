"""`accelerate`: Polars' own outcome, whether or not a call is compiled."""

import collections
import datetime as dt
import json
import pickle
import subprocess
import sys
import time

import polars as pl
import pytest
from polars.testing import assert_frame_equal, assert_series_equal

import polars_gpu_udf as gu
from polars_gpu_udf.acceleration import policy
from tests.helpers import script

pytestmark = pytest.mark.filterwarnings("ignore::polars.exceptions.PolarsInefficientMapWarning")

Pair = collections.namedtuple("Pair", "whole half")
FRAME = pl.DataFrame({"n": [None, *range(199)], "s": ["a b", "c"] * 100})
FRAME = FRAME.with_columns(xs=pl.concat_list("n", 2))


def outcome(call):
    try:
        result = call()
    except Exception as error:
        return type(error)
    frame = result.to_frame() if isinstance(result, pl.Series) else result
    return type(result), frame.schema, repr(frame.rows())


def engines_of_the_same(call):
    want = outcome(call)
    with gu.accelerate() as report:
        assert outcome(call) == want
    return set(report.to_frame()["engine"])


def forms(column, function, dtype=None, **options):
    expr = lambda: pl.col(column).map_elements(function, dtype, **options)
    yield lambda: FRAME[column].map_elements(function, dtype, **options)
    yield lambda: FRAME.select(expr())
    yield lambda: FRAME.lazy().select(expr()).collect(engine="in-memory")


@pytest.mark.parametrize(
    ("column", "function", "dtype"),
    [
        ("n", lambda n: n / 2 if n > 20 or n == 1 else None, None),
        ("n", lambda n: n + 1, pl.UInt8),
        ("n", lambda n: {"day": dt.date(2020, 1, 1 + n % 9), "items": [n, None]}, None),
        ("n", lambda n: Pair(n, n / 2), None),
        ("xs", lambda xs: xs * 2 - xs.max(), None),
        ("s", lambda s: (s + " z").split(), None),
    ],
)
def test_compiled_results_are_polars_own(column, function, dtype, eager, engine):
    for call in forms(column, function, dtype):
        assert engines_of_the_same(call) == {engine}


@pytest.mark.parametrize(
    ("column", "function", "dtype"),
    [
        ("n", lambda n: n if n < 150 else 0.5, None),
        ("n", lambda n: n, pl.Float64),
        ("n", lambda n: n / 2, pl.Float32),
        ("n", lambda n: 1 // (n - 150), None),
        ("n", lambda n: 2**n, None),
        ("n", lambda n: None if n >= 0 else 1, None),
        ("n", lambda n: (n, 0.5), None),
        ("n", lambda n: [n] if n < 150 else [n + 0.5], None),
        ("n", lambda n: {"a": n} if n < 150 else {"b": n}, None),
        ("n", lambda n: {n}, None),
        ("n", lambda n: next(iter(())), pl.Int64),
        ("xs", lambda xs: xs.estimated_size(), None),
        ("s", json.loads, None),
    ],
)
def test_where_a_kernel_would_differ_polars_decides(column, function, dtype, eager):
    for call in forms(column, function, dtype):
        engines_of_the_same(call)


@pytest.mark.parametrize(
    ("function", "dtype", "compiles"),
    [
        (lambda row: (row[0] or 0) + len(row[1]) + len(row[2]), None, True),
        (lambda row: row[0] and (row[0] / 2, row[1]), None, False),
        (lambda row: None if row[0] is None else (row[0] / 2, row[1]), None, True),
        (lambda row: row[0], pl.Float64, False),
    ],
)
def test_map_rows(function, dtype, compiles, eager):
    with gu.Config(engine="cpu"):
        assert engines_of_the_same(lambda: FRAME.map_rows(function, dtype)) == {
            "cpu" if compiles else "python"
        }


@pytest.mark.parametrize(
    ("function", "options", "compiles"),
    [
        (lambda w: w.sum() / 2, {"min_samples": 2, "center": True}, True),
        (lambda w: w.sum() / 2, {"weights": [1, 0.5, 2]}, True),
        (lambda w: w.sum() / 2, {"min_samples": 4}, False),
        (lambda w: w.head(1), {}, True),
        (lambda w: 1 // (w[0] // 2 - 75), {}, False),
    ],
)
def test_rolling_map(function, options, compiles, eager):
    expr = lambda: pl.col("n").rolling_map(function, 3, **options)
    with gu.Config(engine="cpu"):
        for call in (
            lambda: FRAME["n"].rolling_map(function, 3, **options),
            lambda: FRAME.lazy().select(expr().over("s")).collect(),
        ):
            assert engines_of_the_same(call) == {"cpu" if compiles else "python"}
    engines_of_the_same(lambda: FRAME["s"].rolling_map(function, 3))


def test_each_window_is_seen_once():
    seen = []
    with gu.accelerate():
        counts = FRAME["n"].rolling_map(lambda w: seen.append(w[0]) or len(seen), 2)
    assert (counts.to_list(), seen) == ([None, None, *range(1, 199)], list(range(198)))


@pytest.mark.parametrize("wrap", [int, lambda n: [n]])
@pytest.mark.parametrize("free", [False, True])
def test_effects_happen_once_for_each_row_in_order(wrap, free, request):
    if free:
        request.getfixturevalue("eager")
    seen = []
    function = lambda value: seen.append(value) or wrap(len(seen))
    with gu.accelerate():
        assert FRAME["n"].map_elements(function).to_list() == [None, *map(wrap, range(1, 200))]
        assert seen == list(range(199))
        FRAME.map_rows(function)
    assert seen[199:] == FRAME.rows()


def test_a_branch_with_effects_is_never_repeated(eager, capsys):
    def function(n):
        if n in (1, 150):
            print(n)
        return n if n < 190 else 0.5

    with gu.accelerate() as report, pytest.raises(pl.exceptions.SchemaError):
        FRAME["n"].map_elements(function)
    assert capsys.readouterr().out == "1\n150\n"
    assert "print" in report.to_frame()["blockers"][0][0]


def test_on_a_pretend_gpu(eager, fake):
    with gu.Config(engine="gpu"):
        for call in forms("n", lambda n: n * 3):
            assert engines_of_the_same(call) == {"gpu"}


def test_other_options_and_pickling():
    named = lambda: pl.col("xs").map_elements(lambda s: s.name, pl.String, pass_name=True)
    engines_of_the_same(lambda: FRAME.select(named()))
    for call in forms("n", lambda n: n is None, skip_nulls=False):
        engines_of_the_same(call)
    with gu.accelerate():
        pickled = pickle.dumps(pl.col("n").map_elements(lambda n: n + 1))
    assert_frame_equal(FRAME.select(pickle.loads(pickled)), FRAME.select(pl.col("n") + 1))


def test_a_site_is_compiled_once_it_has_paid_or_its_kernel_is_cached(cold, monkeypatch):
    monkeypatch.setattr(policy, "FIRST_COMPILE", 0.2)
    monkeypatch.setattr(policy, "FIRST_TRANSLATE", 0.1)
    column, function = pl.Series(range(2000)), lambda n: sum(range(n % 50))
    with gu.Config(engine="cpu"):
        with gu.accelerate():
            column.map_elements(function)
            assert gu.stats().translate_seconds == 0
            for _ in range(1000):
                column.map_elements(function)
                if gu.stats().compiles:
                    break
        assert 10 * len(column) < gu.stats().rows_python < 1000 * len(column)
        with gu.accelerate() as report:
            column.map_elements(function)
    assert (report.to_frame()["engine"].item(), gu.stats().compiles) == ("cpu", 1)


@pytest.mark.parametrize("lazy", [False, True])
def test_cheap_first_rows_do_not_hide_the_cost_of_the_rest(lazy, monkeypatch):
    for name in ("FIRST_TRANSLATE", "TRANSLATE", "COMPILE", "FIRST_COMPILE"):
        monkeypatch.setattr(policy, name, 0.2)
    frame = pl.DataFrame({"n": [0] * 100 + [4000] * 20_000})
    with gu.Config(engine="cpu"), gu.accelerate() as report:
        expr = pl.col("n").map_elements(lambda n: sum(range(n)), pl.Int64)
        result = frame.lazy().select(expr).collect() if lazy else frame.select(expr)
    assert_frame_equal(result, frame.select(pl.col("n") * (pl.col("n") - 1) // 2))
    assert report.to_frame()["engine"].item() == "cpu"


@pytest.mark.parametrize("wrap", [int, lambda n: {"n": n}, lambda n: n if n > 3000 else None])
def test_a_large_call_in_stages_is_the_same_call(wrap):
    column, seen = pl.Series("n", [None, *range(5000)]), []
    with gu.accelerate():
        got = column.map_elements(lambda n: seen.append(n) or wrap(n))
    assert_series_equal(got, column.map_elements(wrap))
    assert seen == list(range(5000))


def test_blocks_nest_and_restore_polars():
    methods = lambda: [dict(vars(cls)) for cls in (pl.Expr, pl.Series, pl.DataFrame)]
    before = methods()
    with gu.accelerate() as outer:
        with pytest.raises(ZeroDivisionError), gu.accelerate() as inner:
            FRAME["n"].map_elements(lambda n: 1 // n)
        assert methods() != before
        late = FRAME.lazy().select(pl.col("n").map_elements(abs))
        FRAME["n"].map_elements(abs)
    assert methods() == before
    assert_frame_equal(late.collect(), FRAME.select("n"))
    assert (outer.to_frame().height, inner.to_frame().height) == (2, 1)


def test_the_report_has_each_site_and_its_blockers():
    with gu.accelerate() as report:
        for _ in range(2):
            line = sys._getframe().f_lineno + 1
            FRAME.select(pl.col("s").map_elements(lambda s: print(end="") or "<i>" + s))
    site, _, calls, rows, seconds, engine, blockers = report.to_frame().row(0)
    assert (site, calls, rows, engine) == (f"{__file__}:{line}", 2, 400, "python")
    assert seconds > 0
    assert "print" in blockers[0] and "print" in str(report)
    assert "&lt;i&gt;" in report._repr_html_()


def test_running_a_script(tmp_path):
    (tmp_path / "beside.py").write_text("STEP = 2")
    (tmp_path / "job.py").write_text(
        "import sys, beside, polars as pl\n"
        "print(__name__, sys.argv[1:], pl.Series([1]).map_elements(lambda n: n + beside.STEP)[0])\n"
        "sys.exit(3)"
    )
    command = [sys.executable, "-m", "polars_gpu_udf", "run", "--report", tmp_path / "job.py"]
    options = script("") | {"args": [*command, "--report", "-h", "x"]}
    done = subprocess.run(**options, capture_output=True)
    assert (done.returncode, done.stdout) == (3, "__main__ ['--report', '-h', 'x'] 3\n")
    assert "job.py:2" in done.stderr


def test_the_ipython_extension():
    original = pl.Series.map_elements
    gu.load_ipython_extension(None)
    replaced = pl.Series.map_elements
    gu.unload_ipython_extension(None)
    assert replaced is not original is pl.Series.map_elements


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
@pytest.mark.parametrize("buffer", [[[0]], ([0], [1]), pl.Series([0])])
def test_a_result_that_is_used_again_is_read_at_once(buffer):
    def refill(n):
        (buffer if isinstance(buffer, pl.Series) else buffer[0])[0] = n
        return buffer

    want = FRAME["n"].map_elements(refill)
    assert_series_equal(FRAME["n"].gpu_udf.map(refill), want)
    assert engines_of_the_same(lambda: FRAME["n"].map_elements(refill)) == {"python"}


def test_object_results():
    column = pl.Series(range(5000))
    with gu.accelerate():
        got = column.map_elements(lambda n: n + 1, pl.Object)
    assert (got.dtype, got.to_list()) == (pl.Object, list(range(1, 5001)))


def test_seconds_do_not_overlap():
    frame, start = pl.concat([pl.DataFrame({"n": [1, 2]})] * 8, rechunk=False), time.perf_counter()
    with gu.accelerate() as report:
        slow = lambda: pl.col("n").map_elements(lambda n: time.sleep(0.005) or n, pl.Int64)
        frame.select(a=slow(), b=slow())
    assert report.to_frame()["seconds"].sum() <= time.perf_counter() - start


def test_all_groups_of_windows_are_one_call():
    frame = pl.DataFrame({"g": [i // 4 for i in range(2000)], "x": range(2000)})
    query = lambda: frame.select(pl.col("x").rolling_map(lambda w: w.sum(), 2).over("g"))
    want = query()
    with gu.accelerate() as report:
        assert_frame_equal(query(), want)
    assert report.to_frame().select("calls", "rows").rows() == [(1, 2000)]


def test_the_report_does_not_ask_for_what_was_given():
    with gu.accelerate() as report:
        pl.Series(["[1, 2]"]).map_elements(json.loads, pl.List(pl.Int64))
    assert "return_dtype" not in str(report)


def test_without_a_gpu_what_is_not_exact_stays_in_python(eager):
    rows = pl.Series([[0.1, 0.7, 0.2, 1.3]] * 200)
    with gu.Config(engine="cpu"):
        assert engines_of_the_same(lambda: rows.map_elements(lambda xs: xs.std())) == {"cpu"}
        assert engines_of_the_same(lambda: rows.map_elements(lambda xs: xs.skew())) == {"python"}
