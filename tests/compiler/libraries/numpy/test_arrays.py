"""NumPy's arrays, against NumPy itself."""

import itertools

import numpy as np
import polars as pl
import pytest

from tests.comparisons.vectors import (
    LENGTHS,
    LONG,
    assert_agree,
    halves,
    lists_of,
    sources,
)
from tests.helpers import check, sweep

RANDOM = np.random.default_rng(0)
NAMES = {
    "EDGES": np.array([-1.0, 0.0, 2.0, 2.0, 5.5]),
    "LEVELS": np.array([3, 1, 4, 1, 5], np.int16),
    "GRID": RANDOM.normal(size=(4, 3)),
    "WORDS": {1: np.array([0.5, 1.5], np.float32), 2: np.array([2.5, -1.0], np.float32)},
    "LISTED": [0, 0.5, *range(1, 12)],
}

SEQUENCE = """A[0]; A[-2]; A[1:]; A[::-2]; A[1::2][::-1]; A[A > 1]; A[[0, -1]]; A.size; A.shape[0]
A.tolist(); [x + x for x in A]; A.item(); 2 in A; 1 if A else 0; A.copy(); A.astype(np.float32)
np.flip(A); np.roll(A, -2); np.concatenate([A, B[:2]]); np.append(A, 1); np.take(A, [1, 0])
np.sort(A); np.argsort(A, kind="stable"); A.argsort(); np.unique(A); np.isin(A, [1, 2])
np.unique(A, return_counts=True)[1]; np.unique(A, return_index=True)[1]; np.nonzero(A)[0]
np.tile(A, 2); A.repeat(3); A.ravel(); A.reshape(-1); np.histogram(A, 4)[0]; np.histogram(A, 3, (0, 5))[1]
np.histogram(A, [0, 1, 3])[0]; np.divide(A, B, out=np.zeros(len(A)), where=B > 0); np.gradient(A)"""
UFUNCS = """A + B; A - B; A * B; A / B; A // B; A % B; A + 1; 2.5 - A; A * np.float64(0.1); A ** 2; -A
np.int16(3) * A; abs(A); A < B; A == 2; 1.5 >= A; (A > 0) & ~(B > 0); (A > 0) + (B > 0); np.sign(A)
np.maximum(A, B); np.fmin(A, 2); np.where(A > B, A, 0); np.clip(A, 0, 5); A.clip(max=2); A.round(1)
np.floor(A); np.isnan(A); np.nan_to_num(A); np.logical_or(A, B); np.isclose(A, B, atol=2); np.diff(A)
np.diff(A, 2, prepend=0); np.cumsum(A); A.cumprod(); np.maximum.accumulate(A); np.array_equal(A, B)"""
REDUCTIONS = """A.sum(); np.prod(A); A.mean(); np.std(A); A.var(ddof=1); A.min(); np.max(A, initial=2)
A.sum(dtype=np.float32); A / A.sum(axis=-1, keepdims=True); np.argmax(A); A.argmin(); np.ptp(A)
(A > 0).sum(); (A > 0).mean(); A.any(); np.all(A > -2); np.count_nonzero(A); np.median(A)
np.percentile(A, 90); np.percentile(A, [25, 50.5]); np.quantile(A, 0.3, method="nearest")
np.quantile(A, 0.6, method="midpoint"); np.nansum(A); np.nanmean(A); np.nanstd(A); np.nanmax(A)
np.nanargmin(A); np.nanmedian(A); np.nanpercentile(A, 20); np.average(A, weights=B)
np.linalg.norm(A, 1); np.linalg.norm(A, np.inf); np.polyval([1, -2, 3], A); np.trapezoid(A)
np.interp(A, EDGES, LEVELS); np.interp(A[0], [0, 1.5, 4], [2, 0, 9], right=-1); np.digitize(A, EDGES)
np.searchsorted(EDGES, A[0]); np.sort(A).searchsorted(B, side="right"); np.searchsorted(LISTED, A)"""
ROUNDED = """np.exp(A / 50); np.log1p(abs(A * 1.0)); np.tanh(A * 1.0); (A * 1.0) ** 1.5; np.hypot(A, B * 1.0)
np.dot(A, B); A @ B; np.linalg.norm(A); GRID @ A[:3]; A[:4] @ GRID; np.exp(a); np.add(a, b)
np.float64(2) * a; np.linalg.norm(GRID - A[:3], axis=1); GRID[len(a) % 4].dot(A[:3])
np.logaddexp(A, B * 1.0); np.convolve(A, [0.5, 0.25, 2]); np.convolve(B[:4] % 9, A % 9, "same")
np.convolve(A % 9, np.ones(3), mode="valid"); np.corrcoef(A % 97, B % 97)[0, 1]"""
MAKING = """np.array(a); np.asarray(a, dtype=float); np.array(a, np.int8); np.array([len(a), 2.5])
np.array([x // 2 for x in a]); np.array([x % 9 if x > 0 else 0.5 for x in a]); np.zeros(len(a)); np.mean(a)
np.ones_like(a); np.full((len(a),), 7); np.arange(len(a)); np.arange(1, len(a), 2, dtype="f4")
np.arange(len(a)).tolist(); [a[i] for i in np.arange(len(a))]
np.arange(0.1, len(a), 0.7); np.linspace(0, a[0], len(a)); np.linspace(-1, 1, len(a), endpoint=False)
np.array(range(len(a))); np.fromiter((x + 1 for x in a), float); np.bincount(np.abs(a[:3]) % 5)
np.unique([str(x) for x in a]).tolist(); np.cross(a[:3], [1, 2, 3]); a + LEVELS; LEVELS[1 : len(a)]
WORDS[len(a)] * 2; GRID[:, len(a)]; GRID[len(a), 1:]; GRID.mean(axis=0) * len(a)
int(np.argmin(((GRID - a[:3]) ** 2).sum(axis=1))); [row.max() for row in GRID * len(a)]"""


def on_arrays(table, *dtypes, half=slice(None), lengths=LENGTHS * 3, **options):
    """`A` and `B` are the arrays of the Series `a` and `b`, which hold NaN in place of null."""
    columns = [
        lists_of(dtype, lengths, nulls=dtype.is_float(), seed=i) for i, dtype in enumerate(dtypes)
    ]
    wrapped = [f"(lambda A, B: {source})(a.to_numpy(), np.asarray(b))" for source in sources(table)]
    assert_agree(wrapped[half], *columns, names=NAMES, **options)


def pairs(*rare):
    return [(pl.Float64, pl.Float64), *(pytest.param(*pair, marks=sweep) for pair in rare)]


OTHERS = [(pl.Int64, pl.Int32), (pl.Float32, pl.Float32), (pl.Int16, pl.UInt8)]


@pytest.mark.parametrize(("left", "right"), pairs(*OTHERS[:1]))
@halves
def test_as_a_sequence(engine, left, right, half):
    on_arrays(SEQUENCE, left, right, half=half)


@pytest.mark.parametrize(("left", "right"), pairs(*OTHERS))
@halves
def test_ufuncs(engine, left, right, half):
    on_arrays(UFUNCS, left, right, half=half)


@pytest.mark.parametrize(("left", "right"), pairs(*OTHERS))
@halves
def test_reductions(engine, left, right, half):
    on_arrays(REDUCTIONS, left, right, half=half)


@pytest.mark.parametrize(("left", "right"), pairs(*OTHERS[:2]))
@halves
def test_what_may_differ_in_the_last_bits(engine, left, right, half):
    on_arrays(ROUNDED, left, right, half=half, tolerance=1e-5 if left == pl.Float32 else 1e-13)


# NumPy 2.4's own `select` crashes if it has to convert an empty array.
EDITING = """np.pad(A, (1, 2)); np.pad(A, 1, "edge"); np.pad(A, (0, 5 - len(A) % 6), constant_values=(1, 7))
np.insert(A, -1, 3); np.insert(A, len(A), 1); np.delete(A, 1); np.delete(A, [0, -1]); np.delete(A, A > 1)
np.trim_zeros(A); np.trim_zeros(A, "b"); np.select([A > 2], [1])
np.select([A > 2, A < 0], [B, 1], -0.5) if len(A) else None
np.union1d(A, B); np.intersect1d(A, B); np.setdiff1d(A, B); np.ediff1d(A); np.nancumsum(A); np.isneginf(A)
np.isposinf(A); np.signbit(A); (np.ndim(A), np.ndim(1), np.shape(A)); np.unique(A, return_inverse=True)[1]"""


@pytest.mark.parametrize(("left", "right"), pairs(*OTHERS))
@halves
def test_editing(engine, left, right, half):
    on_arrays(EDITING, left, right, half=half)


@pytest.mark.parametrize("dtype", [pytest.param(pl.Float64, marks=sweep), pl.Float32])
def test_long_sums_agree_to_the_bit(engine, dtype):
    on_arrays("A.sum(); A[::-1].mean(); np.nanvar(A)", dtype, dtype, lengths=LONG * 4)


@halves
def test_making_arrays_of_lists(engine, half):
    assert_agree(sources(MAKING)[half], lists_of(pl.Int64), lists="list", names=NAMES)


@halves
def test_matrices_of_lists(engine, half):
    points = pl.Series([[[1.0, 2.5], [0.1, -4.0], [3.0, 0.3]], [[0.5, 0.2]], [[1.0], [2.0, 3.0]]])
    table = """np.array(a)[:, 1]; np.mean(a, axis=0); np.array(a).sum(); np.argmax(a); np.array(a).shape
    np.linalg.norm(np.array(a) - a[0], axis=1); np.ones(len(a)) @ np.array(a); np.array(a).T[0]
    np.array([np.array(a[0]), np.ones(2)]).min(axis=1); np.array(f"{a[0][0]} 7".split(), dtype=float)"""
    assert_agree(sources(table)[half], points, lists="list", tolerance=1e-15, compiled=0.9)


@pytest.mark.filterwarnings("ignore:.*interpreter")
@pytest.mark.parametrize(
    "statement",
    ["x[:3] = y[:3]", "x[:4][np.arange(4) != 1] = y[:3]", "x[:3][y[:3]] = True"],
)
def test_assigning_an_array_to_itself(engine, statement):
    names = {"np": np}
    exec(
        f"""def f(i, step, j, other_step):
        a = np.arange(30) % 3 == 0
        x, y = a[i::step], a[j::other_step]
        {statement}
        return a.tolist()""",
        names,
    )
    rows = list(itertools.product(range(9, 21), [-3, -1, 1, 2], repeat=2))
    check(names["f"], *zip(*rows), reruns=len(rows) * 3 // 5)


def test_short_and_odd_samples_stay_in_the_kernel(engine):
    table = """np.histogram(a, 5, (0, 8))[0]; np.histogram(a, [0, 1, math.inf])[0]
    np.corrcoef(a[:-1], a[1:]).ravel()"""
    column = lists_of(pl.Float64, nulls=False)
    assert_agree(sources(table), column, lists="list", tolerance=1e-13, compiled=1)
