"""pandas on single values, against pandas itself."""

import datetime as dt
import itertools
import math
from decimal import Decimal

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.helpers import check

pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")


def test_missing_values(engine):
    rows = pl.DataFrame(
        {
            "x": [1.5, math.nan, None, math.inf],
            "s": ["", None, "nan", "DE"],
            "d": [dt.date(2024, 1, 1), None, None, None],
            "p": [None, Decimal("1.5"), None, None],
        }
    ).to_struct()
    check(lambda r: [pd.isna(r[name]) for name in "xsdp"] + [pd.isnull(pd.NA), pd.isna(r)], rows)
    check(lambda r: r["s"].lower() if pd.notnull(r["s"]) and pd.notna(r["x"]) else "?", rows)
    assert not gu.explain(lambda xs: pd.isna(xs), pl.List(pl.Int64), lists="list").compiles


def test_to_numeric(engine):
    pieces = ["", "-", "+", " ", "0", ".", "50", "e", "inf", "é", "1234567890123"]
    texts = ["".join(parts) for parts in itertools.product(pieces, repeat=3)] + ["nan", "True"]
    coerced = lambda value: str(pd.to_numeric(value, errors="coerce"))
    check(coerced, texts, reruns=None)
    check(coerced, ["12", "-7", "0.50", "-.5", "n/a", "", "-", "1,000"])
    check(coerced, [1.5, None], skip_nulls=False)
    check(lambda s: pd.to_numeric(s) / 2, ["12", "-0.25", ""])


def test_a_captured_series_or_frame_is_a_table(engine):
    frame = pd.DataFrame({"rate": [0.5, 2.0], "name": ["Oslo", "Bonn"]}, index=["no", "de"])
    counts = pd.Series([3, 3, 9]).value_counts()

    def look_up(code, n):
        name = frame.loc[code, "name"] if code in frame.index else None
        try:
            rate = frame.at[code, "rate"] * counts[n]
        except KeyError:
            rate = frame["rate"].get(code, -1.0)
        return name, rate, n in counts, counts.get(n), counts.loc[3]

    columns = ["no", "de", "fr"], [3, 0, 9]
    check(look_up, *columns)
    frame.loc["de", "rate"], counts[0] = 7.0, 5
    check(look_up, *columns)


def test_a_label_that_repeats_falls_back():
    twice = pd.Series([1, 2], index=["a", "a"])
    assert not gu.explain(lambda s: twice[s] + 1, str).compiles
