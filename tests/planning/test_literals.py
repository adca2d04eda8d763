"""Dicts and sets among the inputs of `gu.map`."""

import collections
import datetime as dt

import polars as pl
import pytest

import polars_gpu_udf as gu

KEYS = pl.DataFrame({"k": ["a", "b"]})


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
@pytest.mark.parametrize("engine", ["auto", "python"])
@pytest.mark.parametrize(
    ("function", "table"),
    [
        (lambda k, t: str(t[k]), {"a": (1, 2), "b": (3, 4)}),
        (lambda k, t: str(t[k]), {"a": 2**70, "b": [1, 2.5]}),
        (lambda k, t: str(t[k]), {"a": dt.UTC, "b": None}),
        (lambda k, t: str(t[k]), collections.Counter(a=2)),
        (lambda k, t: str(t[k]), collections.defaultdict(list, a=[1])),
        (lambda k, t: type(t).__name__, collections.OrderedDict(a=1)),
        (lambda k, t: str(1 in t[k]), {"a": {1}, "b": {2}}),
        (lambda k, t: str(len(t)), {}),
    ],
)
def test_a_dict_keeps_its_class_and_its_values(function, table, engine):
    got = KEYS.select(gu.map(function, "k", table, return_dtype=pl.String, engine=engine))
    assert got["k"].to_list() == [function(k, table) for k in "ab"]
