"""Comparing many expressions on Series or arrays with the real library, in one kernel."""

import math
import random
import warnings

import numpy as np
import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.helpers import sweep

ODD_FLOATS = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1e30, 0.1, 2.5]
LENGTHS = [0, 1, 1, 2, 2, 3, 3, 4, 5, 5, 6, 7, 8, 9, 12, 17, 33]
LONG = [127, 128, 129, 136, 255, 256, 300, 640, 1001, 4099]

# Compiling is what takes the time, so an ordinary run tries every other expression of a large table.
halves = pytest.mark.parametrize(
    "half", [slice(0, None, 2), pytest.param(slice(1, None, 2), marks=sweep)], ids=["even", "odd"]
)


def dtypes(*usual, rare):
    """Parameters, of which the `rare` ones are for a sweep."""
    return [*usual, *(pytest.param(dtype, marks=sweep) for dtype in rare)]


def lists_of(dtype, lengths=LENGTHS * 3, *, nulls=True, seed=0):
    """Seeded lists. Some are tame, some have repeats, and some have nulls or extreme values."""
    rng = random.Random(seed)

    def item(style):
        if style == "nulls" and rng.random() < 0.3:
            return None
        if dtype == pl.Boolean:
            return rng.random() < 0.6
        if dtype == pl.String:
            return rng.choice(["", "a", "b", "ab", "é", "a rather long string", "Z"])
        if dtype.is_float():
            if style == "odd" and rng.random() < 0.4:
                return rng.choice(ODD_FLOATS)
            return float(rng.randint(-3, 3)) if style == "repeats" else rng.uniform(-3, 9)
        limits = np.iinfo(str(dtype).lower())
        if style == "odd" and rng.random() < 0.4:
            return rng.choice([limits.min, limits.max, limits.max - 1])
        return rng.randint(max(limits.min, -3), 3 if style == "repeats" else 100)

    styles = ["tame", "tame", "repeats", "odd", *["nulls"] * nulls]
    chosen = [rng.choice(styles) for _ in lengths]
    rows = [[item(style) for _ in range(n)] for n, style in zip(lengths, chosen)]
    return pl.Series(rows, dtype=pl.List(dtype))


def sources(*tables):
    return [s.strip() for table in tables for s in table.replace("\n", ";").split(";")]


def plain(value):
    if isinstance(value, pl.Series):
        return value.to_list()
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return list(map(plain, value)) if isinstance(value, tuple | list) else value


def agrees(got, want, tolerance):
    if isinstance(got, dict) and isinstance(want, list):
        got = list(got.values())
    if isinstance(got, list) and isinstance(want, list):
        return len(got) == len(want) and all(agrees(*pair, tolerance) for pair in zip(got, want))
    inexact = tolerance and isinstance(got, float) and isinstance(want, float)
    if inexact and math.isclose(got, want, rel_tol=tolerance, abs_tol=tolerance):
        return True
    return repr(got) == repr(want) or (type(want) is int and type(got) is float and got == want)


def selecting(sources, arity, names):
    """A function with a field for each expression, of which it works out the one that it is told."""
    fields = ", ".join(
        f"'{k}': ({source}) if k == {k} else None" for k, source in enumerate(sources)
    )
    return eval(f"lambda {', '.join('abc'[:arity])}, k: {{{fields}}}", names)


def assert_agree(sources, *columns, **options):
    """Assert the values and dtypes that the library gives for expressions of `a`, `b` and `c`."""
    groups = [sources[start : start + 10] for start in range(0, len(sources), 10)]
    problems = [found for group in groups for found in _problems(group, *columns, **options)]
    assert not problems, "\n".join(problem[:400] for problem in problems)


def _problems(sources, *columns, lists="series", tolerance=0, names=None, compiled=0.4):
    """The kernel must do the share `compiled` of the rows that have a result."""
    names = {"np": np, "pl": pl, "math": math} | (names or {})
    function = selecting(sources, len(columns), names)
    frame = pl.DataFrame(dict(zip("abc", columns)))
    as_series = lists == "series"
    rows = list(zip(*(column if as_series else column.to_list() for column in columns)))
    query = gu.map(function, *frame.columns, "k", lists=lists, on_error="null")
    try:
        frame.with_columns(k=-1).select(query)
    except gu.CompileError as error:
        return [f"{sources[0]} ...: {error}"]
    problems = []
    for k, source in enumerate(sources):
        with warnings.catch_warnings(action="ignore"):
            wanted = [_outcome(function, row, k) for row in rows]
            before = gu.stats()
            result = frame.with_columns(k=k).select(query).to_series().struct.field(str(k))
            reruns = (gu.stats() - before).rows_python
        answers = [want for want in wanted if want is not _RAISES]
        for row, got, want in zip(rows, result.to_list(), wanted):
            if not agrees(got, None if want is _RAISES else plain(want), tolerance):
                problems.append(f"{source} on {plain(row)}: {got}, not {plain(want)}")
                break
        vectors = [x for x in answers if isinstance(x, pl.Series | np.ndarray) and len(x)]
        dtypes = {pl.List(pl.Series(vector).dtype) for vector in vectors}
        if dtypes and result.dtype not in dtypes:
            problems.append(f"{source}: {result.dtype}, not {dtypes}")
        if len(rows) - reruns < compiled * len(answers) or not answers:
            problems.append(f"{source}: {reruns} rows interpreted, {len(answers)} with a result")
    return problems


_RAISES = object()


def _outcome(function, row, k):
    try:
        return function(*row, k)[str(k)]
    except Exception:
        return _RAISES


def assert_rejected(source, **names):
    """Assert the library's error for an expression of a Series `a` and its array `A`."""
    function = eval(f"lambda a: (lambda A: ({source}, 1)[1])(a.to_numpy())", {"np": np} | names)
    column = pl.Series([[1.0, 2.0]])
    with pytest.raises((TypeError, ValueError, AttributeError)) as real:
        function(column[0])
    quietly = warnings.catch_warnings(action="ignore", category=gu.FallbackWarning)
    with quietly, pytest.raises(real.type):
        column.gpu_udf.map(function, pl.Int64, engine="auto")
