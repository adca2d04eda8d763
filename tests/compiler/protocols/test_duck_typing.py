"""Code that finds out what it was given by trying."""

import datetime as dt
import math
import numbers
import sys

import numpy as np
import polars as pl

import polars_gpu_udf as gu
from tests.helpers import check, output_of, sweep

ROW = {"n": 1, "x": 2.5, "s": "ab", "day": dt.date(2024, 2, 3), "xs": [1], "gap": None}


def test_missing_attributes_and_protocols():
    def works(attempt, value):
        try:
            attempt(value)
        except AttributeError:
            return "a"
        except TypeError:
            return "t"
        return "+"

    def probe(row):
        found = ""
        for value in row.values():
            if value is not None:
                found += works(len, value) + works(lambda v: v.lower(), value) + works(iter, value)
            found += f"{hasattr(value, 'strftime'):d}{hasattr(value, '__iter__'):d}"
            found += f"{getattr(value, 'year', 0)}{value.__class__.__name__}"
            found += f"{issubclass(type(value), numbers.Number):d} "
        return found + works(float, row["day"]) + works(math.isnan, row["s"])

    check(probe, [ROW], engine="cpu")


def test_a_series_is_no_array():
    def size(xs):
        return len(xs.tolist() if hasattr(xs, "tolist") else xs.to_list())

    assert pl.Series([[1, 2]]).gpu_udf.map(size, engine="cpu").to_list() == [2]


def test_a_mistake_outside_try_is_still_named():
    assert "`lower`" in str(gu.explain(lambda x: x.lower(), float))


def test_is_nan_itself():
    def cleaned(x):
        y = np.nan if x < 0 else x
        return 0.0 if y is np.nan else y

    check(cleaned, [1.0, 2.0, -1.0, math.nan], reruns=2, engine="cpu")


def test_the_version_of_python():
    version = sys.version_info
    check(
        lambda n: n + version[0] + version.minor if version >= (3, 9) else id(n), [1], engine="cpu"
    )


@sweep
def test_eval_of_data():
    check(lambda s: len(eval(s)), ["[1, 2]", "{'a': None}", "'ab' * 2"], reruns=1, engine="cpu")


def test_a_cached_function_of_a_library_that_is_not_loaded():
    source = "from urllib.parse import urlsplit; print(gu.explain(lambda s: urlsplit(s).path, str).compiles)"
    assert output_of(source) == "True"


def test_numpy_with_text_and_durations():
    labels = np.array(["low", "mid", "héé"])

    def convert(text, span):
        days = span / np.timedelta64(1, "D")
        return (
            np.float64(text),
            np.int32(text),
            days,
            labels[len(text)],
            span / np.timedelta64(7, "ms"),
        )

    check(convert, ["1", "-4"], [dt.timedelta(3, 5, 7), dt.timedelta(-(10**6), 0, 1)], engine="cpu")
