"""The statistics of one sample or two.

SciPy's formulas change from version to version, in their last bits. Each one here is plain NumPy,
so it can be tried beside the installed SciPy, and counts as exact only if the two agree.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import special, stats

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import operation
from polars_gpu_udf.compiler.libraries.numpy import fitting
from polars_gpu_udf.compiler.libraries.numpy.calls import doubles, in_python, one_of
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value

_TRIED_LENGTHS = [*range(4, 36), 130, 301]
_KINDS = "rank", "mean", "weak", "strict"


def _skew(a: Any, bias: Any) -> Any:
    gaps, n = a - a.mean(), len(a)
    second, third = (gaps**2).mean(), (gaps**2 * gaps).mean()
    if bias or n < 3:
        return third / second**1.5
    return ((n - 1.0) * n) ** 0.5 / (n - 2.0) * third / second**1.5


def _kurtosis(a: Any, fisher: Any, bias: Any) -> Any:
    squares, n = (a - a.mean()) ** 2, len(a)
    second, fourth = squares.mean(), (squares**2).mean()
    result = fourth / second**2.0
    if not bias and n > 3:
        excess = (n**2 - 1.0) * fourth / second**2.0 - 3 * (n - 1) ** 2.0
        result = 1.0 / (n - 2) / (n - 3) * excess + 3.0
    return result - 3 if fisher else result


def _zscore(a: Any, ddof: Any) -> Any:
    gaps = a - a.mean()
    return gaps / np.sqrt((gaps * gaps).mean() * (len(a) / (len(a) - ddof)))


def _sem(a: Any, ddof: Any) -> Any:
    return a.std(ddof=ddof) / len(a) ** 0.5


def _entropy(weights: Any, base: Any) -> Any:
    total = special.entr(weights / weights.sum()).sum()
    return total if base is None else total / math.log(base)


def _line(x: Any, y: Any) -> Any:
    """The slope, the intercept, the correlation, and the slope's standard error."""
    spreads = np.cov(x, y, bias=True)
    xx, xy, yy = spreads[0, 0], spreads[0, 1], spreads[1, 1]
    slope, r = xy / xx, np.clip(xy / np.sqrt(xx * yy), -1.0, 1.0)
    error = np.sqrt((1 - r**2) * yy / xx / (len(x) - 2)) if len(x) > 2 else np.float64(0.0)
    return slope, y.mean() - slope * x.mean(), r, error


def _unit(a: Any) -> Any:
    gaps = a - a.mean()
    largest = np.abs(gaps).max()
    return gaps / (largest * np.sqrt(((gaps / largest) ** 2).sum()))


def _pearson(x: Any, y: Any) -> Any:
    r = np.clip(np.dot(_unit(x), _unit(y)), -1.0, 1.0)
    return np.round(r) if len(x) == 2 else r


def _ranks(a: Any, method: Any) -> Any:
    return pl.Series(a).rank(method).to_numpy()


def _spearman(x: Any, y: Any) -> Any:
    return np.corrcoef(_ranks(x, "average"), _ranks(y, "average"))[1, 0]


def _percentile_of(a: Any, score: Any, kind: Any) -> Any:
    below, upto, scale = (a < score).sum(), (a <= score).sum(), 100.0 / len(a)
    if kind in ("rank", "mean"):
        return (below + upto + (kind == "rank" and below < upto)) * (50.0 / len(a))
    return (below if kind == "strict" else upto) * scale


def _deviation(a: Any) -> Any:
    return np.median(np.abs(a - np.median(a)))


def _quartile_gap(a: Any) -> Any:
    ranked = np.sort(a)

    def quantile(share: Any) -> Any:
        index, part = divmod(share * (len(a) - 1), 1.0)
        return (1 - part) * ranked[int(index)] + part * ranked[int(index) + 1]

    return quantile(0.75) - quantile(0.25)


def _theirs(x: Any, y: Any) -> Any:
    line = stats.linregress(x, y)
    return line.slope, line.intercept, line.rvalue, line.stderr


_Pair = tuple[Any, Any]
_TRIALS: dict[str, Callable[[Any, Any], list[_Pair]]] = {
    "skew": lambda a, b: [(_skew(a, x), stats.skew(a, bias=x)) for x in (False, True)],
    "kurtosis": lambda a, b: [
        (_kurtosis(a, x, y), stats.kurtosis(a, fisher=x, bias=y))
        for x, y in ((True, False), (False, True))
    ],
    "zscore": lambda a, b: [(_zscore(a, n), stats.zscore(a, ddof=n)) for n in (0, 1)],
    "sem": lambda a, b: [(_sem(a, 1), stats.sem(a))],
    "entropy": lambda a, b: [(_entropy(a, x), stats.entropy(a, base=x)) for x in (None, 2)],
    "percentileofscore": lambda a, b: [
        (_percentile_of(a, x, kind), stats.percentileofscore(a, x, kind))
        for x, kind in zip((a[0], b[0], a[1], a[2]), _KINDS, strict=True)
    ],
    "median_abs_deviation": lambda a, b: [(_deviation(a), stats.median_abs_deviation(a))],
    "iqr": lambda a, b: [(_quartile_gap(a), stats.iqr(a))],
    "linregress": lambda a, b: [(_line(a, b), _theirs(a, b))],
    "pearsonr": lambda a, b: [(_pearson(a, b), stats.pearsonr(a, b)[0])],
    "spearmanr": lambda a, b: [(_spearman(a, b), stats.spearmanr(a, b)[0])],
}


@functools.cache
def _is_exact(name: str) -> bool:
    draw = np.random.default_rng(0).random
    trials = (pair for n in _TRIED_LENGTHS for pair in _TRIALS[name](draw(n), draw(n)))
    return all(np.array_equal(ours, theirs) for ours, theirs in trials)


@operation()
def note_exactness(t: Translator, name: Value, /) -> Value:
    """Whether it gives SciPy's own bits."""
    if not (is_exact := not t.options.gpu and _is_exact(kinds.known(name))):
        t.outputs.inexact.add(f"`scipy.stats.{kinds.known(name)}`")
    return kinds.const(is_exact)


def _sample(items: Any) -> Any:
    """SciPy has rules of its own, and warnings, for the samples that are left to it."""
    a = doubles(items)
    if len(a) < 2 or not (np.abs(a) < 1e50).all():
        kernel.give_up()
    return a


def _varying(items: Any) -> Any:
    a = _sample(items)
    mean = a.mean()
    return a if np.abs(a - mean).max() > 1e-9 * abs(mean) + 1e-50 else kernel.give_up()


@in_python(stats.zscore)
def zscore(a: Any, *, ddof: Any = 0) -> Any:
    note_exactness("zscore")
    return _zscore(_varying(a), one_of(ddof, "ddof", 0, 1))


@in_python(stats.sem)
def sem(a: Any, *, ddof: Any = 1) -> Any:
    note_exactness("sem")
    return _sem(_sample(a), ddof)


@in_python(stats.skew)
def skew(a: Any, *, bias: Any = True) -> Any:
    note_exactness("skew")
    return _skew(_varying(a), bias)


@in_python(stats.kurtosis)
def kurtosis(a: Any, *, fisher: Any = True, bias: Any = True) -> Any:
    note_exactness("kurtosis")
    return _kurtosis(_varying(a), fisher, bias)


@in_python(stats.entropy)
def entropy(pk: Any, *, base: Any = None) -> Any:
    note_exactness("entropy")
    if base is not None and not base > 1:
        kernel.give_up()
    return _entropy(_sample(pk), base)


@in_python(stats.percentileofscore)
def percentileofscore(a: Any, score: Any, kind: Any = "rank") -> Any:
    note_exactness("percentileofscore")
    if not abs(kernel.as_float(score)) < 2.0**53:
        kernel.give_up()
    return _percentile_of(_sample(a), score, one_of(kind, "kind", *_KINDS))


@in_python(stats.median_abs_deviation)
def median_abs_deviation(x: Any) -> Any:
    note_exactness("median_abs_deviation")
    return _deviation(_sample(x))


@in_python(stats.iqr)
def iqr(x: Any) -> Any:
    note_exactness("iqr")
    return _quartile_gap(_sample(x))


@operation()
def rank_dtype(t: Translator, method: Value, /) -> Value:
    return kinds.const(stats.rankdata([1.0], kinds.known(method)).dtype)


@in_python(stats.rankdata)
def rankdata(a: Any, method: Any = "average") -> Any:
    how, items = one_of(method, "method", "average", "min", "max", "dense", "ordinal"), doubles(a)
    if not len(items) or np.isnan(items).any():
        kernel.give_up()
    return _ranks(items, how).astype(rank_dtype(how))


# Of two samples. A probability can be unpacked, but not looked at.


class Regression(NamedTuple):
    slope: Any
    intercept: Any
    rvalue: Any
    pvalue: Any
    stderr: Any


class Correlation(NamedTuple):
    statistic: Any
    pvalue: Any

    @property
    def correlation(self) -> Any:
        return self.statistic


@operation()
def probability(t: Translator, /) -> Value:
    return Value(kinds.Foreign("a `pvalue` of `scipy.stats`"))


def _paired(x: Any, y: Any) -> Any:
    a, b = _varying(x), _varying(y)
    return (a, b) if len(a) == len(b) else kernel.give_up()


@in_python(stats.linregress)
def linregress(x: Any, y: Any) -> Any:
    a, b = _paired(x, y)
    slope, intercept, r, error = _line(a, b)
    if not note_exactness("linregress"):
        fitting.line(a, b)  # it gives up where a sum's last bits would grow into the result
    if len(x) == 2:  # then the error is a plain float
        return Regression(slope, intercept, r, probability(), 0.0)
    return Regression(slope, intercept, r, probability(), error)


@in_python(stats.pearsonr)
def pearsonr(x: Any, y: Any) -> Any:
    note_exactness("pearsonr")
    return Correlation(_pearson(*_paired(x, y)), probability())


@in_python(stats.spearmanr)
def spearmanr(a: Any, b: Any) -> Any:
    note_exactness("spearmanr")
    return Correlation(_spearman(*_paired(a, b)), probability())
