"""List or Series: what a List value is, and that no difference is silent."""

import bisect
import dataclasses
import functools
import heapq
import json
import statistics
from collections.abc import Sequence

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_series_equal

import polars_gpu_udf as gu
from polars_gpu_udf.api import lists
from tests.helpers import check, run

pytestmark = pytest.mark.filterwarnings(
    "ignore::polars_gpu_udf.FallbackWarning",
    "ignore::polars.exceptions.PolarsInefficientMapWarning",
)

READINGS = pl.Series("x", [[3.0, 1.0, 2.0], None, [2.0, 5.0, 0.5]])
WEIGHTS, USE_SERIES = np.array([1.0, 2.0, 3.0]), False


def spread(values, scale=1):
    return (values.max() - values.min()) * scale


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


class Model:
    def __call__(self, xs):
        return self.score(values=xs[1:])

    def score(self, values):
        return values.mean()


@dataclasses.dataclass(frozen=True)
class Window:
    values: object

    @property
    def spread(self):
        return spread(self.values)

    def doubled(self):
        return self.values[1:] * 2


class Matcher:
    def __init__(self, values):
        self.kept = values

    def matches(self, wanted):
        return self.kept == wanted


class Copier(Matcher):
    def __init__(self, values):
        self.kept = values
        self.kept = list(self.kept)


def either(xs):
    if isinstance(xs, pl.Series):
        xs = xs.to_list()
    return xs[0] if xs else None


def in_a_handler(xs):
    try:
        return float("x")
    except ValueError:
        return xs.std()


def renamed(xs):
    total = 0.0
    for _ in range(2):
        ys = xs
        total += ys.sum()
    return total


def no_longer_the_argument(xs):
    xs = list(xs)
    return xs + [1.0] * 2


def sorts_in_place(xs):
    xs.sort()
    return xs[0]


def appends(xs):
    xs.append(9.0)
    return xs[:2] * 2


def as_a_heap(xs):
    heapq.heapify(xs)
    return str(xs)


def halved(value):
    return value / 2 if isinstance(value, (int, float)) else [halved(item) for item in value]


def doubled(value):
    return [doubled(item) for item in value] if isinstance(value, list) else value * 2


def by_pattern(xs):
    match xs:
        case [first, *_]:
            return first
    return -1.0


FOR_SERIES = [
    *(lambda xs: Window(xs).spread, lambda xs: Matcher(xs).matches(2), lambda xs: Model()(xs)),
    *(lambda xs: {"v": xs}["v"] == 2, lambda xs: {"n": 1, "v": xs}["v"] == 2),
    *(lambda xs: xs[[0, 2]], lambda xs: xs == xs[0], lambda xs: xs * xs[0]),
    lambda xs: xs > statistics.mean(xs),
    *(lambda xs: xs.sum(), lambda xs: (xs > 1).sum(), lambda xs: xs[1:] - xs[:-1]),
    *(lambda xs: xs.count(), lambda xs: xs.sort(), lambda xs: xs.reverse()[0], lambda xs: xs == 2),
    *(lambda xs: xs.sort(descending=True)[0], lambda xs: {"s": xs.sort()}, lambda xs: -xs),
    *(lambda xs: xs + 1, lambda xs: 0.5 * xs, lambda xs: xs * xs, lambda xs: xs * WEIGHTS),
    *(lambda xs: xs / sum(xs), lambda xs: (xs * 2).max(), lambda xs: sum(xs >= xs[0])),
    *(
        lambda xs: abs(xs),
        lambda xs: np.log(xs).drop_nulls(),
        lambda xs: [xs.max() - x for x in xs],
    ),
    *(lambda xs: isinstance(xs, pl.Series), lambda xs: hasattr(xs, "to_list")),
    *(spread, functools.partial(spread, scale=2), logged(spread), Model(), Model().score),
    *(lambda xs: spread(scale=3, values=xs), either, in_a_handler, renamed, pl.Series.mean),
]
FOR_LISTS = [
    *(lambda xs: (xs / np.linalg.norm(xs)).tolist(), lambda xs: float(np.max(xs - np.mean(xs)))),
    *(lambda xs: float(np.sum(abs(xs - np.array([1, 2, 3])))), lambda xs: (xs > WEIGHTS).tolist()),
    *(lambda xs: float(np.sum((xs - WEIGHTS) ** 2)), lambda xs: float(np.mean(xs * WEIGHTS))),
    lambda xs: bool(np.any(xs / WEIGHTS > 2.5)),
    *(lambda xs: 0 if xs == "" else len(xs), lambda xs: (xs - WEIGHTS).tolist()),
    lambda xs: len(Copier(xs).kept * 2),
    *(lambda xs: xs[0] if xs else 0.0, lambda xs: float(np.mean(xs)), lambda xs: xs.count(2.0)),
    *(lambda xs: xs.index(2.0), lambda xs: (xs or [0.0]) + [0.0], json.dumps),
    *(lambda xs: xs.sort() or xs[0], lambda xs: xs.sort(reverse=True) or xs[0], appends, as_a_heap),
    *(lambda xs: 1 if xs == [3.0, 1.0, 2.0] else 0, lambda xs: xs.sum() if USE_SERIES else not xs),
]
FOR_EITHER = [
    *(halved, lambda xs: float((WEIGHTS * xs).sum())),
    *(len, sum, sorted, statistics.median, no_longer_the_argument, lambda xs: xs[::-1][0]),
    *(lambda xs: [x * 2 for x in xs], lambda xs: 2.0 in xs, lambda xs: sorted(xs)[:2] * 2),
    *(lambda xs: isinstance(xs, (list, pl.Series)), lambda xs: print(xs) or 1),
]
AMBIGUOUS = [
    *(lambda xs: xs < sorted(xs), lambda xs: float((xs - WEIGHTS).std())),
    lambda xs: Window(xs).doubled(),
    *(lambda xs: xs[:2] * 2, lambda xs: xs[1:] + xs[:-1], str, lambda xs: f"{xs}", sorts_in_place),
    *(lambda xs: xs == [3.0, 1.0, 2.0], lambda xs: isinstance(xs, Sequence), by_pattern),
    lambda xs: float(np.log(xs).std()),
]


@pytest.mark.parametrize("function", FOR_SERIES + FOR_EITHER)
def test_what_works_in_map_elements_gives_its_answer(function):
    got = READINGS.gpu_udf.map(function, engine="python")
    assert_series_equal(got, READINGS.map_elements(function))


@pytest.mark.parametrize("function", FOR_LISTS + FOR_EITHER)
def test_what_needs_a_list_gets_one(function):
    want = [xs and function(xs) for xs in READINGS.to_list()]
    assert READINGS.gpu_udf.map(function, engine="python").to_list() == want


@pytest.mark.parametrize("engine", ["cpu", "python"])
@pytest.mark.parametrize(
    ("function", "odd", "dtype"),
    [
        (lambda xs: np.array(xs).sum(), [], pl.Int64),
        (lambda xs: np.abs(np.asarray(xs)).prod(), [], pl.Int64),
        (lambda xs: {"n": len(xs), "sum": np.dot(xs, xs)}, [], None),
        (lambda xs: len(np.bincount(np.array(xs))), [], pl.Int64),
        (lambda xs: int((np.array(xs) & 1).sum()), [], pl.Int64),
        (lambda xs: np.nanmean(np.sqrt(xs)), [1, None, 4], pl.Float64),
        (lambda xs: np.nanmean(xs), [1, None, 4], pl.Float64),
        (lambda xs: np.array(xs).mean(), [1, None, 4], pl.Float64),
        (lambda xs: int(np.isnan(np.array(xs)).sum()), [None, None, 4], pl.Int64),
    ],
)
def test_a_row_that_numpy_cannot_take_as_a_list_gets_a_series(function, odd, dtype, engine):
    column = pl.Series([[1, 2], odd, None, [3]])
    want = column.map_elements(function, dtype)
    for given, on_error in (dtype, "raise"), (None, "null"):
        expr = pl.col("x").gpu_udf.map(function, given, engine=engine, on_error=on_error)
        assert_series_equal(column.to_frame("x").select(expr)["x"], want, check_names=False)


def test_a_list_that_serves_numpy_is_not_replaced():
    column = pl.Series([[1.5, None], []])
    same = column.gpu_udf.map(lambda xs: np.array(xs).tolist())
    assert same.to_list() == column.to_list()
    with pytest.raises(TypeError, match="NoneType"):
        column.gpu_udf.map(lambda xs: np.array(xs).sum(), lists="list")


@pytest.mark.parametrize(
    "function",
    [lambda xs: np.cumsum(xs).tolist(), lambda xs: np.array(xs, dtype=int).tolist()],
)
def test_a_second_try_that_gives_nothing_right_leaves_the_error(function):
    column = pl.Series([[1, 0], [1, None]])
    assert column.gpu_udf.map(function, on_error="null").to_list() == [function([1, 0]), None]
    with pytest.raises(TypeError, match="NoneType"):
        column.gpu_udf.map(function)


def test_a_functions_own_error_gets_no_second_try():
    calls = []

    def largest(xs):
        calls.append(len(xs))
        if not len(xs):
            raise ValueError("empty")
        return float(np.array(xs).max())

    with pytest.raises(ValueError, match="empty"):
        pl.Series([[1.0], []]).gpu_udf.map(largest, engine="python")
    assert calls == [1, 0]


@pytest.mark.parametrize("function", AMBIGUOUS)
def test_two_meanings_keep_the_list_and_warn_once(function):
    expr = pl.col("x").gpu_udf.map(function, engine="python")
    with pytest.warns(gu.AmbiguityWarning, match='two meanings.*lists="series"') as caught:
        got = [READINGS.to_frame().select(expr)["x"].to_list() for _ in range(2)]
    assert len(caught) == 1
    assert function is str or f"{__file__}:" in str(caught[0].message)
    as_list = READINGS.gpu_udf.map(function, engine="python", lists="list").to_list()
    assert got[0] == as_list == [xs and function(xs) for xs in READINGS.to_list()]
    with gu.Config(lists="series"):
        as_series = READINGS.gpu_udf.map(function, engine="python").to_list()
    assert as_series == READINGS.map_elements(function).to_list() != as_list


@pytest.mark.parametrize("engine", ["auto", "python"])
@pytest.mark.parametrize("function", [lambda xs: xs + [1], lambda xs: 2 * xs])  # noqa: RUF005
def test_plus_and_times_on_the_argument_name_both_meanings(function, engine):
    with pytest.raises(gu.GpuUdfError, match=r"concatenate or repeat.*each element.*lists="):
        run(function, [[1, 2]], engine=engine, on_error="null")
    check(function, [[1, 2]], engine=engine, lists="list", reruns=None)


def test_a_branch_that_no_list_takes_says_nothing():
    with pytest.warns(gu.AmbiguityWarning, match="isinstance"):
        assert pl.Series([[[1], [2]]]).gpu_udf.map(doubled, engine="python").to_list() == [
            [[2], [4]]
        ]


def test_code_that_planning_cannot_see_is_watched():
    def run_steps(steps):
        return READINGS.gpu_udf.map(lambda xs: next(iter(steps))(xs), pl.Float64, engine="python")

    assert run_steps([spread]).to_list() == [2.0, None, 4.5]
    assert run_steps([np.mean]).to_list() == [2.0, None, 2.5]
    with pytest.raises(gu.GpuUdfError, match="lists="):
        run_steps([lambda xs: sum(xs * 2)])


def test_a_helper_that_changes_changes_the_choice():
    helper = lambda xs: xs.index(2.0)
    function = lambda xs: helper(xs)
    assert READINGS.gpu_udf.map(function, engine="python").to_list() == [2, None, 0]
    helper = pl.Series.arg_max
    assert READINGS.gpu_udf.map(function, engine="python").to_list() == [0, None, 1]


def test_compiled_and_rerun_rows_get_the_same(engine):
    check(lambda xs: (xs or [0])[0] ** 5 % 7 + len(xs[:1] * 2), [[2], [10**9], []], reruns=None)


@pytest.mark.parametrize(
    ("function", "choice"),
    [(spread, "auto"), (lambda xs: xs[:2] * 2, "series"), (lambda xs: xs[:2] * 2, "list")],
)
def test_both_meanings_compile(function, choice, engine):
    want = READINGS.gpu_udf.map(function, lists=choice, engine="python")
    assert_series_equal(READINGS.gpu_udf.map(function, lists=choice), want)


def test_inner_lists_and_arrays_are_series_too():
    nested = pl.Series([[[1, 2], [3]]])
    assert nested.gpu_udf.map(lambda xss: [xs.sum() for xs in xss]).to_list() == [[3, 3]]
    arrays = READINGS.cast(pl.Array(pl.Float64, 3))
    assert arrays.gpu_udf.map(spread).to_list() == [2.0, None, 4.5]
    assert run(lambda k, xs: xs.max() * k, [1, 2, None], READINGS).to_list() == [3.0, None, None]


@pytest.mark.parametrize(
    ("function", "peeks"),
    [
        (lambda xs: len(xs) + (xs[-1] or 0), True),
        *((lambda xs: xs, True), (lambda xs: xs[-3::-2] if len(xs) > 3 else [], True)),
        *(
            (lambda xs: (xs, 1), False),
            (lambda xs: sum(xs[:1]), False),
            (lambda xs: xs[True], False),
        ),
        *((lambda xs: 1 in xs, False), (sum, False), (lambda xs: [x for x in xs if x], False)),
    ],
)
def test_long_lists_are_not_built_for_a_glance(function, peeks):
    column = pl.Series([range(100)] * 100, dtype=pl.List(pl.Int64))
    assert (lists.choose(function, [column.dtype], "auto")[0].name == "PEEKED") == peeks
    check(function, column, engine="python", reruns=None)


def test_a_long_list_that_is_returned_is_as_if_it_had_been_built():
    column = pl.Series([range(200)] * 3, dtype=pl.List(pl.Int32))
    assert column.gpu_udf.map(lambda xs: xs, engine="python").dtype == pl.List(pl.Int64)
    wide = column.cast(pl.List(pl.Int64))
    objects = wide.gpu_udf.map(lambda xs: xs, return_dtype=pl.Object, engine="python")
    assert type(objects[0]) is list


def test_pass_name():
    frame = pl.DataFrame({"a": [[1]], "b": [[2]], "n": [3]})
    named = pl.col("a", "b").gpu_udf.map(lambda s: f"{s.name}{s[0]}", pass_name=True)
    plain = pl.col("n").gpu_udf.map(abs, pass_name=True, strategy="threading", engine="cpu")
    assert frame.select(named, plain).row(0) == ("a1", "b2", 3)


@pytest.mark.parametrize(
    ("function", "changes"),
    [
        (lambda r: r["xs"][r["n"]] + len(r["xs"]), False),
        (lambda r: bisect.bisect(r["xs"], 1) + sum(x for x in r["xs"][1:]), False),
        (lambda r: 1 in r["xs"] and r["xs"].index(1), False),
        (lambda r: r["xs"].pop(), True),
        (lambda r: r.get("xs").pop(), True),
        (lambda r: dict(r)["xs"].pop(), True),
        (lambda r: [r][0].clear(), True),
        (lambda r: heapq.heappop(r["xs"]), True),
        (lambda r: sorts_in_place(r["xs"]), True),
        (lambda r: list(map(lambda _: r.popitem(), "a")), True),  # noqa: C417
    ],
)
def test_which_functions_may_change_their_argument(function, changes):
    dtype = pl.Struct({"n": pl.Int64, "xs": pl.List(pl.Int64)})
    assert lists.may_change(function, [dtype], 0) == changes
