"""Code that finds out what it was given by trying."""

import collections
import datetime as dt
import math
import numbers
import sys
import typing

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


def test_what_packages_ask_of_functions_mappings_and_aliases():
    def tagged():
        pass

    class Upper(collections.abc.Mapping):
        __len__ = __iter__ = None

        def __getitem__(self, key):
            return {"A": 1}[key.upper()]

    tagged.factor, upper = 3, Upper()
    chain, wrapped = collections.ChainMap({"a": 1}, {"a": 2, "b": 3}), collections.UserDict(b=5)

    has, size_of, is_in = (
        {"a"}.__contains__,
        {"a": 1, "b": 2, "c": 3}.__getitem__,
        "ab".__contains__,
    )

    def asks(s):
        s = sys.intern(s)
        return [
            *(tagged.factor, getattr(tagged, "other", 4), upper.get(s, 0), int(s in upper)),
            *(chain.get(s, 0), wrapped.get(s, 0), int(has(s)), size_of(s), int(is_in(s))),
            *(getattr(Upper, "other", 8), getattr(math, "other", 9)),
            *(int(isinstance(s, typing.Sequence)), int(isinstance(s, (typing.List, typing.Dict)))),  # noqa: UP006
        ]

    check(asks, ["a", "b", "c"], engine="cpu")
    tagged.factor = tagged.other = Upper.other = 7
    check(asks, ["a"], engine="cpu")


def test_a_range_is_a_list_of_integers_to_polars():
    column, counts = pl.Series([-1, 0, 3]), lambda n: range(1, 2 * n, 2)
    got = column.gpu_udf.map(counts, engine="cpu")
    assert got.equals(column.map_elements(counts), check_dtypes=True)


def test_identity_of_integers_and_strings():
    def same(a, b, s):
        other = s.lower()
        return [a is b, s is other, hasattr(dt.datetime, "total_seconds")]

    check(same, [0, 256, 7, 300], [0, 256, 8, 301], list("ABCD"), engine="cpu")
    check(same, [257, 1], [257, 2], ["A", "ab"], reruns=2, engine="cpu")
