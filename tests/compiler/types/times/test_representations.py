"""Dates and times as text, and as results of another zone than their column's."""

import datetime as dt
import sys
import zoneinfo

import polars as pl
import pytest

from tests.helpers import check, run

MOMENTS = [
    dt.datetime(2024, 1, 2),
    dt.datetime(2021, 1, 3, 13, 0, 5),
    dt.datetime(1999, 9, 9, 0, 1, 0, 20),
]


def test_repr():
    def shown(moment):
        oslo = moment.replace(tzinfo=zoneinfo.ZoneInfo("Europe/Oslo"), fold=moment.day % 2)
        return str([moment.date(), moment.time(), moment - MOMENTS[0]]) + repr(moment) + repr(oslo)

    check(shown, MOMENTS, engine="cpu")


@pytest.mark.skipif(sys.platform != "linux", reason="the directives are glibc's")
def test_rarer_directives_and_constructors():
    def shown(moment):
        same_day = dt.datetime.fromordinal(moment.toordinal())
        monday = dt.datetime.fromisocalendar(moment.year, 2, 1)
        return f"{moment:%s %k %l %g %h %-y %-e %-l %-V}", same_day, monday

    check(shown, MOMENTS, engine="cpu")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("column", [None, "UTC", "Asia/Tokyo"])
def test_a_return_dtype_converts_as_polars_does(column):
    def either(moment):
        return moment.replace(tzinfo=zoneinfo.ZoneInfo("Europe/Oslo")) if moment.hour else moment

    dtype = pl.Datetime("us", column)
    want = [pl.Series([moment]).map_elements(either, dtype).item() for moment in MOMENTS]
    assert run(either, MOMENTS, return_dtype=dtype, engine="cpu").to_list() == want
