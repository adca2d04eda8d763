"""Whole functions on Series and arrays: changing them, carrying them, and what is refused."""

import numpy as np
import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.comparisons.vectors import assert_agree, lists_of
from tests.helpers import cpu_sweep, run

RANDOM = np.random.default_rng(1)
TARGET, CENTRES = RANDOM.random(128, np.float32), RANDOM.normal(size=(8, 4))
TRIALS = {1: {6: 0.81, 12: 0.74}, 4: {6: 0.9, 12: 0.7, 24: 0.55}}
SPECIES, PRESENT = pl.Series(["cat", "dog", "rat"]), np.array([True, True, False])
WEIGHTS = pl.Series([0.5, 0.25, 0.25])


def sees_the_old_items(xs):
    a = np.array(xs)
    doubled, view = a * 2, a[1:]
    a[1] = 7
    view[-1] += 1
    return np.concatenate([a, doubled, view])


def overlaps(xs):
    a = np.array(xs)
    a[1:] += a[:-1]
    a[:] = a[::-1]
    a[a < 0] = 0.5
    a[[0, -1]] = [1, 2]
    a.sort()
    return a


def descends(xs):
    a, w = np.array(xs), np.zeros(len(xs))
    for step in range(len(xs)):
        w = w - 0.1 * (w - a)
        w *= 0.5 if step % 2 else 1.5
    return w


def normalises(xs):
    a = np.asarray(xs)
    if (size := np.abs(a).sum()) > 4:
        a = a / size
    while len(a) > 3:
        a = a[1:]
    return a


def keeps_each_turn(xs):
    a, seen = np.array(xs), []
    for index in range(len(xs)):
        seen.append(a + index)
        a[index] = 0
    return [each.sum() for each in seen]


def sorts_again_and_again(xs):
    a, lowest = np.array(xs), np.zeros(2)
    for step in range(4000):
        lowest[step % 2] += np.sort(np.append(a, step))[0]
    return lowest


def centred(v):
    v = v - v.mean()
    if (spread := v.std()) > 0:
        v /= spread
    v[v > 1] = 1
    return np.cumsum(v)


def shares_a_helper(xs):
    a = np.array(xs)
    b, c = centred(a), centred(a * 2)
    d = centred(b)
    b[0] = 9
    return np.concatenate([a, b, c, d])


def tallies(xs):
    counts = np.zeros(3, int)
    for x in xs:
        counts[int(x > 0) + int(x > 5)] += 1
    low, middle, high = counts
    return [low * 2, middle, high]


def commonest(xs):
    seen = [name[len(xs) % 3] for name, keep in zip(SPECIES.to_list(), PRESENT) if keep]
    values, counts = np.unique([*seen, seen[0]], return_counts=True)
    return " ".join(f"{values[i]} {counts[i] / len(seen):.0%}" for i in np.argsort(-counts)[:2])


def trial_mean(xs):
    return float(np.mean(list(TRIALS[len(xs)].values()))) if len(xs) in TRIALS else None


def softmax(xs):
    with np.errstate(all="ignore"):
        z = np.exp(np.asarray(xs) - np.max(np.asarray(xs)))
    return (z / z.sum()).tolist()


def nearest_centre(xs):
    best, distance = -1, np.inf
    for index, centre in enumerate(CENTRES):
        if (found := np.linalg.norm(centre - xs[:4])) < distance:
            best, distance = index, found
    return best


def smooths(s):
    for _ in range(s.len() // 3):
        s = (s + s.shift(1).fill_null(0)) / 2
    return s


def drawdown(window):
    return (1 - window / window.cum_max()).max()


def cosine(v):
    v = np.asarray(v)
    return float(np.dot(v, TARGET) / (np.linalg.norm(v) * np.linalg.norm(TARGET)))


def calls(*functions):
    return [f"{f.__name__}(a)" for f in functions], {"names": {f.__name__: f for f in functions}}


@cpu_sweep
def test_arrays_that_change_or_are_carried(engine):
    expressions, names = calls(
        *(sees_the_old_items, overlaps, descends, normalises, keeps_each_turn, tallies),
        *(sorts_again_and_again, shares_a_helper),
    )
    assert_agree(expressions, lists_of(pl.Float64, nulls=False), lists="list", **names)


def test_everyday_functions_of_lists(engine):
    expressions, names = calls(commonest, trial_mean, softmax, nearest_centre)
    column = lists_of(pl.Float64, nulls=False)
    assert_agree(expressions, column, lists="list", tolerance=1e-14, **names)


def test_everyday_functions_of_series(engine):
    expressions = [
        "smooths(a)",
        "a / sum(a)",
        "np.max(a.to_numpy()).item()",
        "np.percentile(a, 90)",
    ]
    expressions += ["', '.join(map(str, a.is_null()))", "(a.head(3) * WEIGHTS).sum()", "sorted(a)"]
    assert_agree(expressions, lists_of(pl.Float64), names=globals())


def test_series_of_other_things(engine):
    words = lists_of(pl.String)
    assert_agree(
        [
            "a.filter(a != 'a').sort()",
            "a.n_unique()",
            "a.is_in(['a', 'é'])",
            "a.rank()",
            "','.join(a[1:])",
        ],
        words,
    )
    nested = pl.Series([[[1, 2], None, [3]], [], [[4]], [[]]])
    assert_agree(["[s.sum() for s in a.drop_nulls()]", "a[::-1]", "a.to_list()"], nested)


def test_cosine_of_an_array_column(engine):
    column = pl.Series(RANDOM.random((50, 128), np.float32))
    assert_agree(["cosine(a)"], column, names=globals(), tolerance=1e-6, compiled=1)


def test_a_changed_array_is_seen(engine):
    table = np.array([1.0, 2.0])

    def scaled(x):
        return (table * x).sum() + table.max()

    assert run(scaled, [1.0]).item() == 5
    table[1] = 3
    assert run(scaled, [1.0]).item() == 7


@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (drawdown, pl.List(pl.Float64)),
        (cosine, pl.Array(pl.Float32, 128)),
        (lambda s: np.percentile(s.filter(s > 0), 90), pl.List(pl.Int32)),
    ],
)
def test_cubins_build(function, dtype, toolkit):
    assert gu.compile(function, dtype, arch="sm_90", lists="series").cubin


def changes_its_argument(s):
    s.to_numpy()[0] = 1


def changes_a_captured_array(s):
    TARGET[0] = len(s)


def squares_a_matrix_for_ever(s):
    m = CENTRES * s[0]
    while m.max() < 9:
        m = m * m
    return m.sum()


def adds_an_array_to_a_list(s):
    items = [1.0]
    items += s.to_numpy()
    return items


@pytest.mark.parametrize(
    "function",
    [
        *(changes_its_argument, changes_a_captured_array, adds_an_array_to_a_list),
        squares_a_matrix_for_ever,
        *(lambda s: np.mean(s), lambda s: s.sort(in_place=True), lambda s: s[np.int64(0)]),
        *(lambda s: np.zeros((len(s), 2)), lambda s: s.to_numpy().sum(where=False)),
        *(lambda s: np.exp(s.to_numpy().astype(np.int8)), lambda s: CENTRES * s[0]),
    ],
)
def test_what_is_not_handled_is_refused(function):
    assert not gu.explain(function, pl.List(pl.Float64), lists="series").compiles
