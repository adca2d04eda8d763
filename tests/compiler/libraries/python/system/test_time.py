"""The machine's own time zone, in `datetime` and in `time`, against CPython."""

import calendar
import datetime as dt
import random
import time

import polars as pl
import pytest
from polars.testing import assert_series_equal

import polars_gpu_udf as gu
from tests.comparisons.tables import assert_builds, check_all, combined
from tests.helpers import check, sweep

pytestmark = pytest.mark.filterwarnings("ignore:.*utcfromtimestamp")

RNG = random.Random(0)
CHANGES = [1710054000, 1730613600, 1712415600, 1728142200]  # of New York's and Lord Howe's clocks
SECONDS = [change + step for change in CHANGES for step in (-3601, -1800, -1, 0, 1799, 3600)]
SECONDS += [RNG.uniform(-2e9, 4e9) for _ in range(300)] + [-0.5, 0.9999996, 1e11, 1e13]
NAMES = {"dt": dt, "time": time, "calendar": calendar}
SOURCES = [
    "(dt.datetime.fromtimestamp(a), dt.datetime.fromtimestamp(a).fold, dt.date.fromtimestamp(a))",
    "dt.datetime.fromtimestamp(a).timestamp()",
    "str(dt.datetime.utcfromtimestamp(a).astimezone())",
    "dt.datetime.utcfromtimestamp(a).astimezone(dt.UTC)",
    "(time.gmtime(a)[:], time.localtime(a)[:8], time.ctime(a), calendar.timegm(time.gmtime(a)))",
    "time.strftime('%F %T %j', time.localtime(a))",
    "time.mktime(time.strptime(time.strftime('%F %H', time.gmtime(a)), '%Y-%m-%d %H'))",
]


@pytest.fixture
def move_to(monkeypatch):
    def move(zone):
        monkeypatch.setenv("TZ", zone)
        time.tzset()

    yield move
    monkeypatch.undo()
    time.tzset()


def test_agrees_with_cpython_as_the_zone_changes(move_to, engine):
    for zone in "EST5EDT,M3.2.0,M11.1.0", "LHST-10:30LHDT-11,M10.1.0,M4.1.0", "UTC0":
        move_to(zone)
        check_all(SOURCES, NAMES, pl.Series(SECONDS, dtype=pl.Float64), share=0.05)
    check(lambda n: dt.datetime.fromtimestamp(n).timestamp(), CHANGES)


def test_skipped_and_repeated_times(move_to, engine):
    move_to("EST5EDT,M3.2.0,M11.1.0")
    moments = [dt.datetime(2024, 3, 10, 2, 30), dt.datetime(2024, 11, 3, 1, 30)]
    check(lambda m: (m.timestamp(), m.replace(fold=1).timestamp()), moments, reruns=1)


def test_a_struct_time_is_returned_as_polars_returns_it(engine):
    seconds = pl.Series(CHANGES)
    assert_series_equal(seconds.gpu_udf.map(time.gmtime), seconds.map_elements(time.gmtime))


def test_dateutil_is_refused_where_another_zone_is_called_utc(move_to):
    parse = pytest.importorskip("dateutil.parser").parse
    move_to("UTC-8")
    assert not gu.explain(lambda s: parse(s).timestamp(), pl.String).compiles


def test_leap_seconds_and_errors(engine):
    sources = ["time.strptime(a, '%H:%M:%S').tm_sec"]
    check_all(sources, NAMES, ["23:59:60", "23:59:59", "25:00:00", "noon"], share=0.25)


@pytest.mark.parametrize(
    "function",
    [
        lambda n: time.localtime().tm_year + n,
        lambda n: time.localtime(n).tm_isdst,
        lambda n: time.strftime("%Z", time.gmtime(n)),
        lambda n: str(time.gmtime(n)),
        lambda n: repr(dt.date.fromordinal(n).isocalendar()),
    ],
)
def test_what_falls_back(function):
    assert not gu.explain(function, pl.Int64).compiles


@pytest.mark.parametrize("name", ["_fields", "_asdict", "__slots__", "n_fields", "tm_zone", "week"])
@pytest.mark.parametrize("as_tuple", [dt.date.timetuple, dt.date.isocalendar])
@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
def test_tuples_of_dates_have_cpythons_attributes(as_tuple, name):
    day = dt.date(2020, 1, 1)
    found = pl.Series([day]).gpu_udf.map(lambda d: hasattr(as_tuple(d), name))
    assert found.item() == hasattr(as_tuple(day), name)


@sweep
def test_builds_for_a_gpu(toolkit):
    iso = "str(dt.datetime.fromisoformat(str(a)))"
    assert_builds(combined([*SOURCES[2::3], iso], NAMES, ()), pl.Float64)
