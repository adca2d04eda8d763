"""Functions with state or other effects: each row once, in order, on one thread."""

import collections
import contextlib
import dataclasses
import itertools
import pickle
import threading
import time
import uuid

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal, assert_series_equal

import polars_gpu_udf as gu

pytestmark = pytest.mark.filterwarnings(
    "ignore::polars_gpu_udf.FallbackWarning",
    "ignore::polars.exceptions.PolarsInefficientMapWarning",
)

n = pl.col("n")
CHUNKS = [pl.DataFrame({"n": range(k, k + 3000)}) for k in range(0, 24_000, 3000)]
FRAME = pl.concat(CHUNKS, rechunk=False).with_columns(g=n % 7)
QUERIES = {
    "eager": lambda frame, build: build(frame),
    "in-memory": lambda frame, build: build(frame.lazy()).collect(engine="in-memory"),
    "streaming": lambda frame, build: build(frame.lazy()).collect(engine="streaming"),
}


@pytest.fixture(params=QUERIES)
def query(request):
    return QUERIES[request.param]


@pytest.fixture(params=["gpu_udf", "accelerate"])
def mapped(request):
    """What maps a function over an expression."""
    if request.param == "gpu_udf":
        yield lambda expr, *args: expr.gpu_udf.map(*args)
    else:
        with gu.accelerate():
            yield lambda expr, *args: expr.map_elements(*args)


def running_total(threads=None):
    total = 0

    def add(value):
        nonlocal total
        total += value
        if threads is not None and value % 500 == 0:
            threads.add(threading.get_ident())
            time.sleep(1e-4)
        return total

    return add


def test_a_running_total_over_many_chunks(mapped, query):
    add = mapped(n, running_total(threads := set()), pl.Int64)
    assert_frame_equal(query(FRAME, lambda f: f.select(add)), FRAME.select(n.cum_sum()))
    assert len(threads) == 1


@pytest.mark.parametrize(
    "build",
    [
        lambda f, e: f.sort("g", n).select(e(n).over("g")),
        lambda f, e: f.group_by("g", maintain_order=True).agg(e(n)),
        lambda f, e: f.group_by("g", maintain_order=True).agg(e(n.sum())).select(n.max()),
        lambda f, e: f.select(pl.concat_list(n, n).list.eval(e(pl.element()))),
        lambda f, e: f.with_columns(e(n)).filter(n > 99),
        lambda f, e: f.clear().select(e(n)),
        lambda f, e: f.select(e(n.filter(n > 5))),
    ],
)
def test_it_is_what_polars_gives_on_one_chunk(build, mapped, query):
    frame = FRAME.head(50).rechunk()
    want = build(
        frame, lambda x: x.map_batches(lambda s: s.cum_sum(), pl.Int64, is_elementwise=True)
    )
    got = query(frame, lambda f: build(f, lambda x: mapped(x, running_total(), pl.Int64)))
    assert_frame_equal(got, want)


def test_objects_several_columns_and_inferred_dtypes(mapped):
    frame = pl.DataFrame({"o": pl.Series([{1}, {2, 3}], dtype=pl.Object), "a": [1, 2], "b": 1.5})
    seen = []
    same = lambda value: seen.append(value) or value
    got = frame.select(mapped(pl.col("o"), same, pl.Object), mapped(pl.col("a", "b"), same))
    assert got.rows() == frame.rows() and got.schema == frame.schema


def test_several_inputs_and_a_branch_that_compiles(query):
    odd = []

    def note(value, step):
        if value % 1000 == 1:
            odd.append(value)
        return value + step

    got = query(FRAME, lambda f: f.select(gu.map(note, n, 2)))
    assert got["n"].equals(FRAME["n"] + 2) and odd == list(range(1, 24_000, 1000))


def test_an_error_comes_once_from_the_first_row_to_fail(mapped, query):
    seen = []
    failing = mapped(n, lambda value: seen.append(value) or 1 // (value % 5000 - 4999), pl.Int64)
    with pytest.raises(ZeroDivisionError):
        query(FRAME, lambda f: f.select(failing))
    assert seen == list(range(5000))


def test_it_pickles_and_joins_under_accelerate():
    with gu.accelerate():
        copy = pickle.loads(pickle.dumps(n.map_elements(running_total(), pl.Int64)))
        assert FRAME.select(copy).equals(FRAME.select(n.cum_sum()))
        key = n.map_elements(running_total(), pl.Int64)
        assert FRAME[:4].join(FRAME, left_on=key, right_on="n")["n_right"].sort().to_list() == [
            0,
            1,
            3,
            6,
        ]


@pytest.mark.parametrize("hidden", [False, True], ids=["a counter", "a library"])
def test_uses_share_answers_on_one_frame_only(hidden, query):
    ids = itertools.count()
    function = (lambda _: uuid.uuid4().hex) if hidden else (lambda _: str(next(ids)))
    new_id, base = n.gpu_udf.map(function, pl.String), pl.DataFrame({"n": [1, 2]})
    twice = query(base, lambda f: f.select(a=new_id, b=new_id + ""))
    assert twice["a"].equals(twice["b"], check_names=False)
    shops = lambda f: [f.with_columns(shop=pl.lit(s)).with_columns(id=new_id) for s in "ab"]
    assert query(base, lambda f: pl.concat(shops(f)))["id"].n_unique() == 4
    both = pl.collect_all(shops(base.lazy()))
    assert pl.concat(both)["id"].n_unique() == 4


Tally = dataclasses.make_dataclass("Tally", ["a"])
Boxed = collections.namedtuple("Boxed", "a")


class Items(list):
    pass


def grow(thing):
    thing["a"] = thing.get("a", 0) + 1


@pytest.mark.parametrize("accelerated", [False, True])
@pytest.mark.parametrize(
    ("make", "change", "wrap"),
    [
        *((cls, grow, None) for cls in (collections.Counter, collections.OrderedDict)),
        (collections.UserDict, grow, None),
        (collections.Counter, grow, lambda counts: [counts]),
        (collections.Counter, grow, lambda counts: {"all": counts}),
        (Items, lambda items: items.append(1), None),
        (list, lambda items: items.append(1), Boxed),
    ],
)
def test_an_object_that_is_returned_again_is_read_each_time(make, change, wrap, accelerated):
    def function():
        thing = make()
        return lambda _: (change(thing), wrap(thing) if wrap else thing)[1]

    column = pl.Series(range(40))
    want = column.map_elements(function())
    for dtype in None, want.dtype:
        with gu.accelerate() if accelerated else contextlib.nullcontext():
            got = (column.map_elements if accelerated else column.gpu_udf.map)(function(), dtype)
        assert_series_equal(got, want)


def test_a_dataclass_that_is_returned_again():
    tally = Tally(0)
    got = pl.Series([1, 2]).gpu_udf.map(lambda k: setattr(tally, "a", k) or tally)
    assert got.to_list() == [{"a": 1}, {"a": 2}]


def test_an_array_that_is_returned_again():
    array = np.zeros(1)
    got = pl.Series([1, 2]).gpu_udf.map(lambda k: np.add(array, k, out=array))
    assert got.to_list() == [[1.0], [3.0]]


def test_accelerated_it_runs_as_often_as_in_polars(query):
    def calls(build):
        seen = []
        used = n.map_elements(lambda value: seen.append(value) or value, pl.Int64)
        query(FRAME[:2], lambda frame: build(frame, used))
        return len(seen)

    for build in (
        lambda frame, used: frame.select(a=used, b=used + 1),
        lambda frame, used: (both := frame.with_columns(id=used)).join(both, on="n"),
    ):
        want = calls(build)
        with gu.accelerate():
            assert calls(build) == want
