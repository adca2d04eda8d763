"""`scan` and `fold`, beside a loop in Polars' `map_batches`."""

import collections
import copy
import dataclasses
import math
import pickle

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_gpu_udf as gu
from tests.comparisons.groups import CONTEXTS, assert_everywhere, shapes, x, y

FRAME = shapes()["skewed, with null keys"]


def charge(level, flow):
    return min(max(level + flow - 7, 0.0), 30.0)


def states_of(step, initial, *columns, skip_nulls=True):
    state, states = copy.deepcopy(initial), []
    for row in zip(*columns):
        if skip_nulls and None in row:
            states.append(None)
        else:
            states.append(copy.deepcopy(state := step(state, *row)))
    return states, state


def test_a_scan_everywhere(engine):
    looped = lambda s: pl.Series(states_of(charge, 0, s)[0], dtype=pl.Float64)
    before = gu.stats()
    assert_everywhere(
        lambda column: column.gpu_udf.scan(charge, 0),
        lambda column: column.map_batches(looped, pl.Float64),
    )
    assert (gu.stats() - before).rows_python == 0


def test_a_fold_everywhere(engine):
    looped = lambda s: states_of(charge, 1.5, s)[1]
    assert_everywhere(
        lambda column: column.gpu_udf.fold(charge, 1.5),
        lambda column: column.map_batches(looped, pl.Float64, returns_scalar=True),
    )


def last_three(recent, value):
    recent.append(value)
    if len(recent) > 3:
        del recent[0]
    return recent


@pytest.mark.parametrize(
    ("step", "initial", "as_value"),
    [
        (lambda s, v: (s[0] + v, v > 3, s[2] + "a"), (0.0, False, ""), lambda s: {f"field_{i}": v for i, v in enumerate(s)}),
        (lambda s, v: v if s is None or v > s else s, None, lambda s: s),
        (last_three, [], lambda s: s),
    ],
)  # fmt: skip
@pytest.mark.parametrize("where", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu), "python"])
def test_states_of_many_kinds(step, initial, as_value, where):
    before = gu.stats()
    got = FRAME.group_by("key").agg("x", states=x.gpu_udf.scan(step, initial, engine=where))
    for _, values, states in got.rows():
        want, _ = states_of(step, initial, values)
        assert states == [None if state is None else as_value(state) for state in want]
    assert where == "python" or (gu.stats() - before).rows_python == 0


@dataclasses.dataclass
class Account:
    balance: float
    recent: collections.deque
    totals: dict


def book(account, amount):
    account.recent.append(amount)
    account.totals["in" if amount > 0 else "out"] += amount
    account.balance += account.recent[0] + account.totals["out"]
    return account


def test_each_group_changes_a_copy_of_the_first_state(engine):
    def step(state, value):
        return {"account": book(state["account"], value), "count": state["count"] + 1}

    def opened():
        return Account(0.0, collections.deque([1.0], maxlen=2), {"in": 0.0, "out": 0.0})

    initial, before = {"account": opened(), "count": 0}, gu.stats()
    dtype = pl.Struct({"account": pl.Struct({"balance": pl.Float64}), "count": pl.Int64})
    got = FRAME.group_by("key").agg("x", last=x.gpu_udf.fold(step, initial, dtype))
    for _, values, last in got.rows():
        _, want = states_of(step, initial, values)
        assert last["account"]["balance"] == want["account"].balance
    assert initial["account"] == opened() and (gu.stats() - before).rows_python == 0


def test_a_query_finds_what_was_compiled_ahead(cold):
    assert (
        repr(gu.explain(charge, float, initial=0)) == "charge(state, Float64) -> Float64 compiles."
    )
    (blocker,) = gu.explain(lambda s, v: open(v), str, initial=None).blockers  # noqa: SIM115
    assert blocker.filename == __file__
    gu.compile(charge, float, initial=0, engine="cpu")
    before = gu.stats()
    FRAME.select(x.gpu_udf.scan(charge, 0, engine="cpu"))
    assert (gu.stats() - before).compiles == 0


def test_builds_for_a_gpu(toolkit):
    assert gu.compile(last_three, float, initial=[], arch="sm_90").cubin


def test_several_inputs_and_nulls(engine):
    def step(total, value, weight, fill):
        return total + (fill if value is None else value) * weight

    for skips in True, False:
        got = FRAME.select(gu.scan(step, 0.0, "x", y, 2.5, skip_nulls=skips))
        want, _ = states_of(step, 0.0, FRAME["x"], FRAME["y"], [2.5] * 70, skip_nulls=skips)
        assert got["x"].to_list() == want


def test_a_long_column_never_starts_again():
    rows = 300_000  # Polars streams it in several batches
    df = pl.concat([pl.select(n=pl.int_range(rows // 3))] * 3, rechunk=False)
    query = df.lazy().select(pl.col("n").gpu_udf.scan(lambda total, n: total + n, 0))
    before = gu.stats()
    assert_frame_equal(pickle.loads(pickle.dumps(query)).collect(), df.select(pl.all().cum_sum()))
    assert (gu.stats() - before).rows_cpu == 1


def test_a_few_long_groups_stay_off_the_gpu(fake):
    column, before = pl.Series([0.5] * 100_000), gu.stats()
    assert column.gpu_udf.fold(lambda total, v: total + math.sin(v), 0.0) > 0
    assert ((gu.stats() - before).rows_gpu, (gu.stats() - before).rows_cpu) == (0, 1)


def test_integers_never_wrap():
    assert pl.Series([2**40] * 4).gpu_udf.scan(lambda s, v: s * v % 10**18, 1).to_list() == [
        2 ** (40 * n) % 10**18 for n in range(1, 5)
    ]
    with pytest.raises(TypeError, match="does not fit Int64"):
        pl.Series([2**40] * 2).gpu_udf.scan(lambda s, v: s * v, 1)


@pytest.mark.parametrize("where", ["cpu", "python"])
def test_an_error_says_which_row(where):
    df = pl.DataFrame({"key": [1, 2, 2], "y": [5, 3, 0]})
    message = r"for 0 and the state 3, in row 1 of the group \[3, 0\]\)$"
    with pytest.raises(ZeroDivisionError, match=message):
        df.select(y.gpu_udf.scan(lambda s, v: s // v, 9, engine=where).over("key"))
    with pytest.raises(ZeroDivisionError, match=r"2, 0 and .* \[\(1, 5\), \(2, 3\), \(2, 0\)\]"):
        df.select(gu.fold(lambda s, a, b: a // b, 9, "key", "y", engine=where))


def test_what_does_not_compile_runs_once_for_each_row():
    seen = []

    def step(state, value):
        seen.append(value)
        return state + value

    with pytest.warns(gu.FallbackWarning, match="`.*step` .* changing a `list`"):
        got = CONTEXTS["over"](FRAME, lambda column: column.gpu_udf.scan(step, 0.0, pl.Float64))
    assert_frame_equal(got, FRAME.with_columns(x.cum_sum().over("key")))
    assert sorted(seen) == sorted(FRAME["x"].drop_nulls())
