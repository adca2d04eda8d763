"""`map_batches` under `accelerate`: Polars' own values, dtypes, errors and calls."""

import pickle

import numpy as np
import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.acceleration import batch_expressions
from tests.acceleration.test_accelerate import engines_of_the_same, outcome
from tests.comparisons.groups import CONTEXTS, frame, shapes, x, y

FRAME = frame([n % 67 for n in range(400)])


@pytest.fixture(autouse=True)
def _no_line_has_a_past():
    batch_expressions._has_groups.clear()


def peak(values):
    best = 0
    for value in values:
        best = value if value is not None and value > best else best
    return best


def running(columns):
    total, totals = 0.0, []
    for value in columns[0].fill_null(0):
        total = total / 2 + value + columns[1][0]
        totals.append(total)
    return np.array(totals)


CALLS = {
    "scalar": lambda column: column.map_batches(peak, pl.Float64, returns_scalar=True),
    "several": lambda column: pl.map_groups([column, column.count()], running),
}


@pytest.mark.parametrize("call", CALLS)
def test_compiled_in_every_context(call, eager):
    for name, context in CONTEXTS.items():
        for df in shapes().values():
            batch_expressions._has_groups.clear()
            engines = engines_of_the_same(lambda: context(df, CALLS[call]))  # noqa: B023
            assert df.is_empty() or engines <= {"cpu", "gpu"}, name


@pytest.mark.parametrize("call", CALLS)
def test_interpreted_in_every_context(call):
    for context in CONTEXTS.values():
        for df in FRAME, *shapes().values():
            with gu.Config(engine="python"):
                engines_of_the_same(lambda: context(df, CALLS[call]))  # noqa: B023


def test_a_function_sees_the_name_that_polars_gives():
    named = lambda column: column.map_batches(lambda s: s.name, pl.String, returns_scalar=True)
    for name in "select", "lazy", "agg", "over", "rolling", "list.eval":
        batch_expressions._has_groups.clear()
        engines_of_the_same(lambda: CONTEXTS[name](FRAME, named))  # noqa: B023


@pytest.mark.parametrize(
    ("function", "dtype", "is_scalar"),
    [
        (lambda s: s.head(1), pl.Int64, False),
        (lambda s: s, pl.Float64, False),
        (lambda s: s, pl.Int64, True),
        (lambda s: s.head(len(s) % 2), pl.Int64, True),
        (lambda s: s.to_list(), pl.Int64, False),
        (lambda s: s.mean(), pl.Int64, True),
        (lambda s: s.sum() * 9, pl.UInt8, True),
        (lambda s: 1 // (s[0] - 3), pl.Int64, True),
        (lambda s: pl.Series([None] * len(s)), pl.Int64, False),
        (lambda s: None, None, True),
        (lambda s: s[5], None, True),
        (lambda s: pl.Series([{v} for v in s], dtype=pl.Object).len(), None, True),
        (lambda s, return_dtype=None: return_dtype == pl.Boolean, pl.Boolean, True),
    ],
)
def test_odd_results(function, dtype, is_scalar, eager):
    call = lambda: FRAME.select(
        y.map_batches(function, dtype, returns_scalar=is_scalar).over("key")
    )
    engines_of_the_same(call)


def test_objects(eager):
    df = FRAME.with_columns(x=pl.Series([{n} for n in range(400)], dtype=pl.Object))
    sizes = lambda: x.map_batches(lambda s: len(s[0]), pl.Int64, returns_scalar=True)
    assert engines_of_the_same(lambda: df.select(sizes().over("key"))) == {"python"}
    sets = lambda s: pl.Series([{v} for v in s], dtype=pl.Object)
    assert engines_of_the_same(lambda: FRAME.select(y.map_batches(sets))) == {"python"}


def test_as_many_calls_as_polars_makes(eager, capsys):
    lengths = []

    def counted(values):
        lengths.append(len(values))
        return values

    def printed(values):
        print("called")
        return values

    def queries(function):
        shared = FRAME.lazy().select(y.map_batches(function))
        pl.concat([shared, shared]).collect()
        shared = FRAME.lazy().select(y.map_batches(function, pl.Int64).over("key"))
        pl.concat([shared, shared]).collect()
        for name in "agg", "over", "rolling", "list.eval":
            CONTEXTS[name](FRAME, lambda column: column.map_batches(function, pl.Float64))

    def calls():
        queries(counted), queries(printed)
        found = sorted(lengths), capsys.readouterr().out.count("called")
        lengths.clear()
        return found

    want = calls()
    with gu.accelerate():
        assert calls() == want


def test_vectorised_functions_are_reported_and_left_alone(eager):
    with gu.accelerate() as report:
        FRAME.select(y.map_batches(lambda s: np.sqrt(s.to_numpy()) * 2))
        FRAME.select(y.map_batches(np.sqrt, is_elementwise=True))
        FRAME.select(np.sqrt(y))  # Polars' own use of `map_batches`
    sites = report.to_frame()
    assert sites["engine"].to_list() == ["python"] * 2 and sites["rows"].to_list() == [400] * 2
    assert all("whole columns" in blocker for (blocker,) in sites["blockers"])


def test_a_loop_over_an_elementwise_batch_compiles(eager):
    doubled = lambda s: pl.Series([2 * v for v in s])
    call = lambda: FRAME.select(y.map_batches(doubled, pl.Int64, is_elementwise=True))
    assert engines_of_the_same(call) <= {"cpu", "gpu"}


def test_an_expression_outlives_its_block_and_its_process():
    with gu.accelerate():
        expr = CALLS["scalar"](x).over("key")
    want = outcome(lambda: FRAME.select(CALLS["scalar"](x).over("key")))
    assert outcome(lambda: FRAME.select(expr)) == want
    assert outcome(lambda: FRAME.select(pickle.loads(pickle.dumps(expr)))) == want
