"""Arrays that a function makes of a frame's columns, against NumPy itself."""

import re
import warnings

import numpy as np
import pytest
from scipy import stats

import polars_gpu_udf as gu
from tests.comparisons.frames import assert_agree, choosing, groups
from tests.comparisons.vectors import sources
from tests.helpers import sweep

ARRAYS = {
    "A": 'g["r"].to_numpy()',
    "K": 'g["n"].to_numpy()',
    "T": 'g["ts"].to_numpy()',
    "D": 'g["ts"].dt.date().to_numpy()',
    "S": 'g["s"].fill_null("b").to_numpy()',
    "M": 'np.column_stack([g["r"], g["r"].log()])',
    "F": 'g.select("r", z=c("r").sqrt()).to_numpy()',  # it lies by columns
}
MOMENTS = """T; np.diff(T); np.diff(T) / np.timedelta64(1, "s"); (T - T[0]).astype("timedelta64[m]").astype(int)
T.astype("datetime64[D]"); D.astype("int64"); (T[-1] - T.min()) / np.timedelta64(len(g), "h"); T > T[0]
T + np.timedelta64(3, "D"); D - np.timedelta64(2, "ms")
np.searchsorted(np.sort(T), T - np.timedelta64(1, "D"), side="right"); np.argsort(T, kind="stable"); np.unique(D)
T[A > 3]; np.abs(T - T[0]) <= np.timedelta64(2, "D"); (T - D) // np.timedelta64(7, "h"); T.argmax()
(T[0] - T[-1]).astype(float); g["zoned"].to_numpy(); g["ts"].diff().drop_nulls().to_numpy()
[x - T[0] > np.timedelta64(0, "s") for x in T]; isinstance(T[0], np.datetime64); -np.diff(T); np.lexsort((T, K % 2))
np.lexsort([A, S]); np.diff(T).astype("m8[s]").astype(np.float64); (g["ts"][0] - g["ts"][-1]) / np.timedelta64(1, "D")"""
TEXTS = """S; S == "a"; S[1:] != S[:-1]; np.isin(S, ["a", "b"]); np.unique(S); np.where(A > 4, "x", S); np.where(A > 4, "x", "y")
S[np.argsort(A)]; S[0] + "!"; "a" == S; np.unique(S, return_counts=True)[1]"""
MATRICES = """np.r_[0, A, K]; np.r_[True, K > 5]; np.r_[0.5, K]; np.c_[A, K].ravel()
np.column_stack([np.ones(len(A)), M]).sum(axis=0); np.column_stack([A, F]).sum(axis=0); np.hstack([M, M * 2]).ravel()
np.vstack([M, M[0]]).mean(axis=0); np.concatenate([F, F], axis=0).sum(axis=0); np.append(A, 1)
np.concatenate((M, F), 1).ravel(); np.stack(M).ravel(); np.diff(M, axis=0).ravel(); np.diff(M).ravel()
np.diff(M > 4, axis=0).ravel(); np.where(M > 4, M, 0).ravel(); np.where(M > 4, M[0], np.nan).ravel()
np.clip(M, 2, None).ravel(); M.round(1).ravel(); np.nan_to_num(F).ravel(); np.subtract.outer(A, K).ravel()
added(A, K, A); np.argwhere(A > 3).ravel(); np.expand_dims(A, 1).shape[0]; gram(M).ravel(); gram(F).ravel()
gram(M - M.mean(axis=0)).ravel(); gram(M[A > 2]).ravel(); pairs(M / 3).ravel(); pairs(F).ravel()
(M.T @ (M * 2)).ravel(); np.dot(F.T, M + 1).ravel(); (M @ np.array([[1.5, 2], [3, 0.1]])).ravel()
gram(np.c_[K, K * K]).ravel(); gram(np.column_stack([A * 0 + 1, F])).ravel(); np.linalg.solve(gram(M), M.T @ A ** 2)
np.linalg.inv(gram(M) + np.eye(2)).ravel(); np.linalg.solve(gram(M) * 0 + (len(A) > 4) * np.eye(2), [1, 2])
np.diag(pairs(M)); np.diag(A).ravel(); np.trace(pairs(M)); pairs(M)[np.triu_indices(len(A), k=1)]
M[K % len(A), K % 2 - 1]"""
OTHERS = """np.convolve(A, np.ones(3) / 3, "same"); np.convolve(A, A[:14]); np.convolve(A[:2], A, "valid")
np.convolve(A[:4], A, "same"); np.convolve(K, [1, -1]); np.convolve(A, A[:4], mode="same"); np.correlate(A, A, "full")
np.correlate(A, K[:2]); np.correlate(A, A[:4], "same"); np.convolve(g["f"].to_numpy(), A[:3].astype(np.float32))
quiet(g["x"].to_numpy()); np.isscalar(A[0]) and not np.isscalar(A); np.array(A, copy=True)
stats.percentileofscore(g["j"].drop_nulls().cast(int), 2); stats.percentileofscore(A, A[-1], kind="weak")
stats.percentileofscore(K, 9, "mean"); stats.median_abs_deviation(A)
A.dtype == np.float64 and K.dtype != "int32"; quiet(A[:0]); one_hot(K); stats.iqr(A); M[:, [1, 0, 1]].ravel()
np.linalg.lstsq(M, (A * A)[:, None])[0].flatten()"""
_LETTER = re.compile(r'(?<![."])\b[A-Z]\b(?!\]?")')
FUNCTIONS = [
    f"pl.DataFrame({{'z': {_LETTER.sub(lambda x: ARRAYS[x[0]], source)}}})"
    for source in sources(MOMENTS, TEXTS, MATRICES, OTHERS)
]
PARTS = 16  # compiling is what takes the time, so an ordinary run tries only one of them


def quiet(a):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", category=RuntimeWarning)
        for _ in a:
            warnings.filterwarnings("ignore", message="Mean of")
        return np.nanmean(a) if len(a) else 0.0


def added(a, places, b):
    totals = np.zeros(3)
    np.add.at(totals, places % 3, b)
    np.maximum.at(totals, [0, 0], a[0])
    return totals


def one_hot(places):
    matrix = np.zeros((len(places), 3))
    matrix[np.arange(len(places)), places % 3] = places
    matrix.T[[0, -1], [0, 0]] = 9
    return matrix.sum(axis=0)


NAMES = {"quiet": quiet, "one_hot": one_hot, "added": added, "stats": stats}
NAMES |= {"gram": lambda m: m.T @ m, "pairs": lambda m: np.dot(m, m.T)}


@pytest.mark.parametrize("part", [0, *(pytest.param(n, marks=sweep) for n in range(1, PARTS))])
def test_they_agree_with_numpy(engine, part):
    # A GPU adds `float32` in 64 bits, and leaves an ill-conditioned system to LAPACK.
    options = {"tolerance": 1e-5, "compiled": 0} if engine == "gpu" else {}
    assert_agree(FUNCTIONS[part::PARTS], groups(part), names=NAMES, **options)


def test_a_filter_that_would_outlast_the_call_falls_back():
    def lasting(x):
        with warnings.catch_warnings():
            x += 1
        warnings.simplefilter("ignore")
        return x

    assert "outside `catch_warnings`" in repr(gu.explain(lasting, int))


@sweep
def test_builds_for_a_gpu(toolkit):
    chosen = [x for x in FUNCTIONS if re.search("linalg|timedelta64\\(1|correlate", x)]
    assert gu.compile(
        choosing(chosen, NAMES), groups().with_columns(k=0).schema, arch="sm_90"
    ).cubin
