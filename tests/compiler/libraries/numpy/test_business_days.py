"""NumPy's business days, against NumPy itself."""

import datetime as dt
import itertools

import numpy as np
import polars as pl

from tests.comparisons.tables import assert_builds
from tests.helpers import check, sweep

DAYS_OFF = [dt.date(2024, 1, 1), "2024-01-06", dt.date(2024, 2, 14), dt.date(2024, 1, 1)]


def working_days(start, end):
    return (
        np.busday_count(start, end),
        np.busday_count("2024-02-03", end, "0111011", holidays=DAYS_OFF),
        np.is_busday(start, holidays=DAYS_OFF),
    )


def test_business_days(engine):
    days = [dt.date(2023, 12, 28) + dt.timedelta(n) for n in (*range(12), 37, 48, 49)]
    check(working_days, *zip(*itertools.product([*days, dt.date.min, dt.date.max], repeat=2)))


@sweep
def test_builds_for_a_gpu(toolkit):
    assert_builds(working_days, pl.Date, pl.Date)
