"""A call that changes engines, or leaves some rows to Polars, is still Polars' own call."""

import decimal
import itertools
import math
import random
import signal
import time
import urllib.parse
from decimal import Decimal

import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.acceleration import policy
from polars_gpu_udf.acceleration.runners import Runner
from polars_gpu_udf.cache import programs, stored, translating
from tests.acceleration.test_accelerate import engines_of_the_same, outcome
from tests.planning.test_first_use import install  # noqa: F401

pytestmark = [
    pytest.mark.filterwarnings("ignore::polars.exceptions.PolarsInefficientMapWarning"),
    pytest.mark.usefixtures("eager", "on_the_cpu"),
]

COLUMN = pl.Series("n", [None if n % 97 == 5 else n for n in range(700)])


@pytest.fixture
def on_the_cpu():
    with gu.Config(engine="cpu"):
        yield


def ways(function, dtype):
    yield lambda: COLUMN.map_elements(function)
    yield lambda: COLUMN.head(300).map_elements(function, dtype)
    yield lambda: COLUMN.to_frame().select(pl.col("n").map_elements(function, dtype))


@pytest.mark.parametrize(
    ("wrap", "dtype"), [(lambda n: n * 2, pl.Int64), (lambda n: [n], pl.List(pl.Int64))]
)
def test_a_branch_with_effects_has_them_once_and_in_order(wrap, dtype, capsys):
    odd = {-1.0: 0}  # a table, so that one kernel serves every case

    def function(n):
        if n % 100 in (1, 50):
            print(n)
            if odd.get(float(n)) == 1:
                return "text"
        return wrap(n if odd.get(float(n)) != 2 else n // 0)

    for trouble in {}, {250.0: 1}, {260.0: 2}, {250.0: 1, 280.0: 2}:
        odd = {-1.0: 0} | trouble
        for call in ways(function, dtype):
            want = outcome(call), capsys.readouterr().out
            with gu.accelerate() as report:
                assert (outcome(call), capsys.readouterr().out) == want
            site = report.to_frame(details=True).row(0, named=True)
            assert trouble or (site["engine"] == "cpu" and site["rows_python"] <= 30)
            assert "print" in site["blockers"][0] or trouble


def test_rows_of_a_frame_with_effects(capsys):
    def function(row):
        if row[0] % 100 == 50:
            print(row)
        return row[0] / 2, row[1]

    frame = pl.DataFrame({"n": range(300), "s": pl.Series(["a", "b"] * 150, dtype=pl.Categorical)})
    assert engines_of_the_same(lambda: frame.map_rows(function)) == {"cpu"}
    assert capsys.readouterr().out == "(50, 'a')\n(150, 'a')\n(250, 'a')\n" * 2


def test_polars_converts_only_the_results_that_a_kernel_cannot():
    function = lambda n: {"a": n} if n % 100 == 99 else {"a": n, "b": "x"}
    dtype = pl.Struct({"a": pl.Int64, "b": pl.Enum(["x"])})
    assert engines_of_the_same(lambda: COLUMN.map_elements(function, dtype)) == {"cpu"}


def test_a_refused_result_does_not_spare_the_later_rows_their_call():
    column, seen = pl.Series(range(5000)), []
    with gu.accelerate(), pytest.raises(ZeroDivisionError):
        column.map_elements(lambda n: seen.append(n) or (0.5 if n == 20 else 1 // (n - 4990)))
    assert seen == list(range(4991))


def test_a_refused_result_spares_no_row_of_a_function_that_reads_its_own_state(monkeypatch):
    monkeypatch.setattr(policy, "_MOST_LOSS", 1e6)
    seen = []

    def function(n):
        if n % 200 == 100:
            seen.append(n)
            if n == 300:
                return "text"
        return n + len(seen)

    with gu.accelerate(), pytest.raises(pl.exceptions.SchemaError):
        before = gu.stats()
        COLUMN.map_elements(function, pl.Int64)
    assert seen == [100, 300, 500] and (gu.stats() - before).rows_cpu


def test_decimals_go_by_polars_rules():
    texts = ["1.5", "2.25", "-0.00", "1E+2", "9999.99", "99999", "1.500", "1.255", "0E+50", "7"]
    choose = random.Random(0)
    cents = pl.Decimal(6, 2)
    shapes = [
        (lambda s: Decimal(s), cents),
        (lambda s: Decimal(s), None),
        (lambda s: {"d": Decimal(s), "all": [Decimal(s)]}, pl.Struct({"d": cents, "all": pl.List(cents)})),
    ]  # fmt: skip
    for function, dtype in shapes:
        for rare in texts:
            column = pl.Series([*choose.choices(texts[:5], k=200), rare, None])
            engines = engines_of_the_same(lambda: column.map_elements(function, dtype))  # noqa: B023
            assert engines == {"cpu"} or rare in texts[5:]
    rounded = lambda n: (Decimal(n) / 7).quantize(Decimal("0.01"), decimal.ROUND_HALF_UP)
    assert engines_of_the_same(
        lambda: COLUMN.to_frame().select(pl.all().map_elements(rounded))
    ) == {"cpu"}


def test_the_first_rows_are_not_run_again_in_the_state_that_they_left():
    def numbered():
        is_first = True

        def function(n):
            nonlocal is_first
            if is_first:
                is_first = False
                return -1
            return n

        return function

    assert engines_of_the_same(lambda: COLUMN.map_elements(numbered())) == {"cpu"}


def test_a_refusal_is_not_final(monkeypatch):
    monkeypatch.setattr(policy, "_SHARE", 1e6)
    monkeypatch.setattr(policy, "_STAGE", 0.0004)
    factor = None

    def function(n):
        nonlocal factor
        if factor is None:
            factor = 3 if n >= 40 else None
            return 0
        return n * factor

    with gu.accelerate() as report:
        got = pl.Series(range(100_000)).map_elements(function, pl.Int64)
    assert got.to_list() == [0] * 41 + [3 * n for n in range(41, 100_000)]
    assert report.to_frame().select("engine", "blockers").row(0) == ("cpu", [])


def test_small_chunks_share_a_plan_but_each_sees_changes(monkeypatch):
    monkeypatch.setattr(policy, "_MOST_LOSS", 1e6)
    rates = {"a": 2}
    function = lambda n: n * rates["a"]
    frame = pl.concat([pl.DataFrame({"n": range(50)})] * 200, rechunk=False)
    with gu.accelerate() as report:
        for rates["a"] in 2, 2, 5:
            got = frame.select(pl.col("n").map_elements(function, pl.Int64))
            assert got.equals(frame * rates["a"])
        before = gu.stats()
        frame.select(pl.col("n").map_elements(function, pl.Int64))
    assert (gu.stats() - before).memory_hits < 50  # each job that is opened is one
    assert set(report.to_frame()["engine"]) == {"cpu"}


def test_a_site_that_is_slower_compiled_goes_back(monkeypatch):
    monkeypatch.setattr(policy, "_MOST_LOSS", 0.0)
    function = lambda n: n + 1
    with gu.accelerate() as report:
        for _ in range(20):
            COLUMN.head(20).map_elements(function, pl.Int64)
    assert "no faster" in report.to_frame()["blockers"][0][0]


def test_an_inexact_gpu_answers_for_the_whole_column(fake):
    with gu.Config(engine="gpu"), gu.accelerate() as report:
        COLUMN.map_elements(lambda n: math.sin(n))
    assert report.to_frame(details=True).select("engine", "rows_python").row(0) == ("gpu", 0)


def test_the_report_adds_up_and_says_what_to_fix(monkeypatch):
    def inner(n):
        time.sleep(0.001)
        return n

    outer = lambda n: pl.Series(range(10)).map_elements(inner).sum()
    start = time.perf_counter()
    with gu.accelerate() as report:
        pl.Series(range(5)).map_elements(outer)
        COLUMN.map_elements(lambda n: n + 1)
    took = time.perf_counter() - start
    monkeypatch.setattr(programs, "program_for", None)  # all is known by now
    frame = report.to_frame(details=True)
    assert frame["function"][0].endswith("inner") and frame["seconds"][0] >= 0.05
    assert frame["seconds"].sum() + frame["compile_seconds"].sum() <= took
    assert all(itertools.starmap(int.__ge__, frame.select("rows", "rows_python").rows()))
    assert "inner` at test_switching.py" in str(report) and "rest of the program" in str(report)


def test_a_frame_of_many_chunks_is_one_call_where_nothing_could_tell():
    frame = pl.concat(
        [pl.DataFrame({"x": [0.1 * k, 0.7], "y": k}) for k in range(40)], rechunk=False
    )
    inverse = lambda: pl.struct("x", "y").map_elements(lambda p: p["x"] / (p["y"] - 50), pl.Float64)
    queries = {
        lambda: frame.with_columns(inverse().alias("a"), b=inverse()): 2,
        lambda: frame.select("y", z=inverse()): 1,
        lambda: frame.select(pl.when(pl.col("y") >= 0).then(inverse())): 40,
    }
    for query, calls in queries.items():
        want = query()
        with gu.accelerate() as report:
            got = query()
        assert got.equals(want) and got.n_chunks("all") == want.n_chunks("all")
        assert report.to_frame()["calls"].sum() == calls or pl.thread_pool_size() == 1


PACKAGE = """
    import os
    _pages, loaded = {}, []

    def page_of(n):
        if n < 0:
            return os.getcwd()
        if (number := n // 3000) not in _pages:
            loaded.append(n)
            _pages[number] = 10 * len(loaded)
        return _pages[number] + n
"""


def test_a_package_that_loads_on_demand_compiles_and_is_never_frozen(install, monkeypatch):  # noqa: F811
    ours, theirs = install(PACKAGE)
    monkeypatch.setattr(policy, "_LEAST_PATIENCE", 1e6)
    monkeypatch.setattr(policy, "_MOST_LOSS", 1e6)
    column = pl.Series([*range(7000), *range(5000)])
    with gu.accelerate() as report:
        got = column.map_elements(lambda n: ours.page_of(n), pl.Int64)
    assert got.to_list() == list(map(theirs.page_of, column)) and ours.loaded == [0, 3000, 6000]
    assert report.to_frame()["engine"].item() == "cpu"


def test_a_brief_call_of_a_large_package_is_not_translated(install, monkeypatch):  # noqa: F811
    ours, theirs = install("def f(n):\n" + "    n = n * 3 % 1001\n" * 300 + "    return n")
    monkeypatch.setattr(policy, "_SLOW_ROW", 0)
    monkeypatch.setattr(translating, "run", None)
    with gu.accelerate() as report:
        got = pl.Series(range(1000)).map_elements(lambda n: ours.f(n), pl.Int64)
    assert got.to_list() == list(map(theirs.f, range(1000)))
    assert "takes longer" in report.to_frame()["blockers"][0][0]


def test_a_translation_that_cannot_pay_is_stopped_and_not_tried_again(cold, monkeypatch):
    monkeypatch.setattr(policy, "_LEAST_PATIENCE", 0.004)
    monkeypatch.setattr(policy, "RECALL", 0)
    function = lambda n: len(urllib.parse.urljoin("http://a/b", f"{n:05}").title().split("/"))
    for is_first in True, False:
        monkeypatch.setattr(translating, "run", translating.run if is_first else None)
        with gu.accelerate() as report:
            COLUMN.head(20).map_elements(function, pl.Int64)
        assert "takes longer" in report.to_frame()["blockers"][0][0]


@pytest.mark.skipif(not hasattr(signal, "SIGUSR1"), reason="needs POSIX signals")
@pytest.mark.parametrize("step", [(stored, "_unpacked"), (translating, "run"), (Runner, "run")])
def test_a_timeout_from_a_signal_handler_is_never_swallowed(step, cold, monkeypatch):
    def time_out(*_):
        raise TimeoutError

    function = lambda n: n - 1
    calls = [lambda: COLUMN.map_elements(function, pl.Int64), lambda: COLUMN.gpu_udf.map(function)]
    for call in calls[: 1 if step[0] is Runner else 2]:
        with gu.accelerate(), monkeypatch.context() as patch:
            if step[0] is stored:
                call()
                programs.clear()
            patch.setattr(*step, lambda *_, **__: signal.raise_signal(signal.SIGUSR1))
            before = signal.signal(signal.SIGUSR1, time_out)
            try:
                with pytest.raises(TimeoutError):
                    call()
            finally:
                assert signal.signal(signal.SIGUSR1, before) is time_out
