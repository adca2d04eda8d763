"""Comparing with CPython, and running programs in processes of their own."""

import datetime as dt
import functools
import itertools
import math
import os
import re
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path
from types import NoneType

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import polars_gpu_udf as gu

ROOT = Path(__file__).parents[1]
ERRORS = (ZeroDivisionError, OverflowError, ValueError, TypeError, IndexError, KeyError)
_PLAIN = {int, str, bool, bytes, NoneType}
sweep = pytest.mark.skipif("config.getoption('--programs') <= 30", reason="needs more `--programs`")
cpu_sweep = pytest.mark.cpu_sweep  # the same, but a test's `gpu` variant is in every run


def every_other(values, mark):
    """The values as parameters, half of them with the mark."""
    return [pytest.param(value, marks=[mark] * (i % 2)) for i, value in enumerate(values)]


def mostly_swept(values, *usual):
    """The values as parameters. Without a GPU, an ordinary run has those at the `usual` places."""
    return [v if i in usual else pytest.param(v, marks=cpu_sweep) for i, v in enumerate(values)]


def same(got, want, ulps=0):
    """Equal to the bit, or within `ulps`, once `want` has taken the form that a column gives it."""
    if (kind := type(got)) is type(want):  # a run compares millions of these
        if kind in _PLAIN:
            return got == want
        if kind is float and got == want != 0:
            return True
        if kind is list and len(got) == len(want):
            return all(map(same, got, want, itertools.repeat(ulps)))
        if kind is dict and want.keys() <= got.keys():
            return all(map(same, got.values(), map(want.get, got), itertools.repeat(ulps)))
    if isinstance(want, np.generic | np.ndarray):
        want = want.tolist()
    if isinstance(got, dict) and isinstance(want, dict):
        return set(want) <= set(got) and all(same(got[k], want.get(k), ulps) for k in got)
    if isinstance(got, dict | list) and isinstance(want, tuple | list):
        items = list(got.values()) if isinstance(got, dict) else got
        return len(items) == len(want) and all(same(g, w, ulps) for g, w in zip(items, want))
    if isinstance(got, float) and isinstance(want, float):
        close = ulps and math.isfinite(want) and abs(got - want) <= ulps * math.ulp(want)
        return bool(close) or repr(got) == repr(want)
    if isinstance(got, dt.datetime) and isinstance(want, dt.datetime) and want.tzinfo:
        return got.tzinfo is not None and got - got.utcoffset() == (
            want.replace(tzinfo=got.tzinfo) - want.utcoffset()
        )
    widened = type(got) in (int, float) and type(want) in (bool, int)
    return got == want and (widened or type(got) is type(want))


def assert_rows(got, want, rows, ulps=0):
    assert len(got) == len(want)
    wrong = [(r, g, w) for r, g, w in zip(rows, got, want) if not same(g, w, ulps)]
    assert not wrong, f"(arguments, got, want): {wrong[:5]}"


def as_series(column):
    return column if isinstance(column, pl.Series) else pl.Series(column)


def run(function, *columns, lists="list", **options):
    """List values are plain lists, as they are in the rows that the answers come from."""
    frame = pl.DataFrame({f"c{i}": as_series(column) for i, column in enumerate(columns)})
    return frame.select(gu.map(function, *frame.columns, lists=lists, **options)).to_series()


def check(function, *columns, ulps=0, reruns=0, **options):
    """Assert CPython's answer, with at most `reruns` rows left to the interpreter."""
    rows = list(zip(*(as_series(column).to_list() for column in columns)))
    skips = options.get("skip_nulls", True)
    want = [None if skips and None in row else function(*row) for row in rows]
    before = gu.stats()
    result = run(function, *columns, **options)
    assert_rows(result.to_list(), want, rows, ulps)
    assert reruns is None or (gu.stats() - before).rows_python <= reruns
    return result


def with_outcome(function):
    """A function that returns the result, or which exception took its place."""

    def outcome(*args):
        try:
            return {"error": "", "value": function(*args)}
        except ZeroDivisionError:
            return {"error": "zero", "value": None}
        except OverflowError:
            return {"error": "overflow", "value": None}
        except ValueError:
            return {"error": "value", "value": None}
        except TypeError:
            return {"error": "type", "value": None}
        except (LookupError, AttributeError):
            return {"error": "missing", "value": None}

    return outcome


def _fits(value, dtype):
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(dtype, pl.Struct) and value is not None:
        fields = value.values() if isinstance(value, dict) else value
        return all(_fits(item, field.dtype) for item, field in zip(fields, dtype.fields))
    if isinstance(value, tuple | list):
        return all(_fits(item, dtype.inner) for item in value)
    if isinstance(value, dt.timedelta):
        return abs(value.days) < 10**8
    if isinstance(value, dt.datetime) and value.tzinfo:
        return 1 < value.year < 9999
    if isinstance(value, str):
        return not any("\ud800" <= c <= "\udfff" for c in value)
    if isinstance(value, int) and dtype == pl.Float64:
        return abs(value) < 2**1000 and float(value) == value
    if isinstance(value, int):
        return -(2**63) <= value < 2**63
    return not isinstance(value, complex) and (dtype == pl.Float64 or not isinstance(value, float))


def compare(function, dtypes, rows, ulps=0):
    """Assert CPython's results and exception types, on the rows whose results fit a column.

    Returns how many rows the kernel dealt with by itself.
    """
    outcome = with_outcome(function)
    columns = [pl.Series([row[i] for row in rows], dtype=dtype) for i, dtype in enumerate(dtypes)]
    with warnings.catch_warnings(action="ignore"):  # NumPy's, and the one about many reruns
        dtype = run(outcome, *(column.clear() for column in columns)).dtype
        rows = list(zip(*(column.to_list() for column in columns)))
        keep = [None in row or _fits(outcome(*row), dtype) for row in rows]
        before = gu.stats()
        check(outcome, *(c.filter(pl.Series(keep)) for c in columns), ulps=ulps, reruns=None)
    return sum(keep) - (gu.stats() - before).rows_python


@functools.cache
def _seeded_rows(strategies):
    """Drawing rows takes longer than checking them, so the expressions of a table share theirs."""
    drawn = []

    @given(st.lists(st.tuples(*strategies), min_size=20, max_size=40))
    def draw(rows):
        drawn.extend(rows)

    draw()
    return drawn


def compare_everywhere(source, domains, names, ulps=0):
    """Compare an expression of `a`, `b` and `c` on all edge values, and then on seeded others.

    A domain is a dtype, its edge values, and a hypothesis strategy.
    """
    function = eval(f"lambda {', '.join('abc'[: len(domains)])}: {source}", names)
    dtypes, edges, strategies = zip(*domains)
    assert compare(function, dtypes, list(itertools.product(*edges)), ulps) > 0
    compare(function, dtypes, _seeded_rows(strategies), ulps)


def python_path():
    """The `PYTHONPATH` on which another process finds this checkout, and all that this one does."""
    return os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))


def script(source, *args, **environment):
    """The command and environment for a program that has `pl` and `gu` imported."""
    program = "import polars as pl, polars_gpu_udf as gu\n" + textwrap.dedent(source)
    env = os.environ | {"PYTHONPATH": python_path()} | environment
    return {"args": [sys.executable, "-c", program, *args], "env": env, "text": True}


def output_of(source, *args, **environment):
    done = subprocess.run(**script(source, *args, **environment), capture_output=True, timeout=240)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def examples_in(page, *, gpu=False):
    """The Python of a page of the docs, as one program."""
    blocks = re.findall(
        r"(<!-- needs a GPU -->\n)?```python\n(.*?)```", page.read_text(), re.DOTALL
    )
    return "\n".join(code for needs_gpu, code in blocks if gpu or not needs_gpu)
