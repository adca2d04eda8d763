"""Zones that the data names, and those of other libraries, against each library itself."""

import datetime as dt
import random
import zoneinfo
from unittest import mock

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.helpers import check, output_of, sweep

pytz = pytest.importorskip("pytz")
pytest.importorskip("dateutil", minversion="4")
tz = pytest.importorskip("dateutil.tz")

HOUR = dt.timedelta(hours=1)
# They save half an hour, save in winter, skip a whole day, or never change.
ODD = [
    "Australia/Lord_Howe",
    "Europe/Dublin",
    "Pacific/Apia",
    "Africa/Casablanca",
    "Etc/GMT+5",
    "UTC",
]


@pytest.fixture(scope="module")
def rows(request):
    """Names and naive times, most of them within hours of a change."""
    rng, count = random.Random(0), 100 * request.config.getoption("--programs")
    names = sorted(zoneinfo.available_timezones() & set(pytz.all_timezones))
    chosen = [rng.choice(rng.choice([ODD, names])) for _ in range(count)]

    def near_a_change(name):
        zone = pytz.timezone(name)
        changes = getattr(zone, "_utc_transition_times", [])[1:]
        if not changes or rng.random() < 0.2:
            return dt.datetime(1850, 1, 1) + dt.timedelta(rng.uniform(0, 90_000))
        change = rng.choice(changes)
        return (
            zone.fromutc(change).replace(tzinfo=None) + rng.randint(-6, 6) * HOUR / 4
            if rng.random() < 0.7
            else change
        )

    return chosen, list(map(near_a_change, chosen))


def facts(moment):
    clock = {"wall": moment.replace(tzinfo=None), "fold": moment.fold}
    return {**clock, "offset": moment.utcoffset(), "dst": moment.dst(), "name": moment.tzname()}


@pytest.mark.parametrize(
    "find", [zoneinfo.ZoneInfo, pytest.param(tz.gettz, marks=sweep)], ids=["zoneinfo", "dateutil"]
)
def test_zones_that_go_by_the_wall_clock(find, rows, engine):
    dublin = find("Europe/Dublin")

    def convert(name, naive):
        zone = find(name)
        first, second = naive.replace(tzinfo=zone), naive.replace(tzinfo=zone, fold=1)
        seen = naive.replace(tzinfo=dt.UTC).astimezone(zone)
        there = first.astimezone(dublin if naive.year > 1900 else zone)
        spans = second + 3 * HOUR - first, there.replace(fold=0) + 3 * HOUR - first
        return (
            [facts(m) for m in (first, second, seen, there)],
            *spans,
            zone.dst(naive),
            first < second,
        )

    check(convert, *rows)


def test_pytz_by_name(rows, engine):
    def convert(name, naive):
        zone = pytz.timezone(name.upper())
        try:
            certain = zone.localize(naive, is_dst=None).tzname()
        except pytz.NonExistentTimeError:
            certain = "skipped"
        except pytz.AmbiguousTimeError:
            certain = "repeated"
        usual, saving = zone.localize(naive), zone.localize(naive, is_dst=True)
        moments = (
            usual,
            saving,
            zone.normalize(usual + HOUR),
            naive.replace(tzinfo=zone).astimezone(zone),
        )
        seen = pytz.utc.localize(naive).astimezone(zone)
        return (
            [facts(m) for m in (*moments, seen)],
            certain,
            zone.zone,
            usual == saving,
            seen - usual,
        )

    check(convert, *rows)


def test_pytz_constants(rows, engine):
    chicago, offices = pytz.timezone("America/Chicago"), {n: pytz.timezone(n) for n in ODD}
    opening = chicago.localize(dt.datetime(2020, 7, 1))

    def convert(name, naive):
        local = chicago.localize(naive)
        office = offices.get(name, pytz.timezone("Asia/Kolkata"))
        offset = pytz.FixedOffset(naive.minute - 30).localize(naive)
        answers = name in pytz.common_timezones_set, local < opening, office == pytz.utc
        moments = local.astimezone(office), opening + HOUR, chicago.fromutc(naive), offset
        return (
            local,
            [facts(m) for m in moments],
            *answers,
            chicago.utcoffset(naive, False),
            str(office),
        )

    assert check(convert, *rows).dtype.fields[0].dtype.time_zone == "America/Chicago"


def test_tables_of_zones():
    names = pytz.common_timezones[::12]
    finders = pytz.timezone, zoneinfo.ZoneInfo, tz.gettz
    zones = {name: tuple(find(name) for find in finders) for name in names}
    noons = {name: dt.datetime(2021, 7, 1, 12, tzinfo=tz.gettz(name)) for name in names}
    start = dt.datetime(2021, 1, 1, tzinfo=dt.UTC)

    def clocks(name):
        return [start.astimezone(zone).hour for zone in zones[name]], noons[name] - start

    check(clocks, names, engine="cpu")


def test_missing_fields():
    def hour(row):
        try:
            return pytz.timezone(row["tz"]).localize(row["at"]).hour
        except (AttributeError, KeyError):
            return -1

    moment = dt.datetime(2024, 7, 1, 9)
    rows = [{"tz": name, "at": at} for name in ("CET", None) for at in (moment, None)]
    check(hour, rows, reruns=3, engine="cpu")


def test_names_of_no_zone():
    def known(name):
        try:
            pytz.timezone(name)
        except pytz.UnknownTimeZoneError:
            try:
                return zoneinfo.ZoneInfo(name).key
            except zoneinfo.ZoneInfoNotFoundError:
                return "neither"
        return "pytz"

    check(known, ["Mars/Base", "Nowhere", "utc", "Europe/Oslo"], engine="cpu")
    check(known, ["Etc/GMT_plus_5", "posix/UTC", "Europe/Zürich"], reruns=3, engine="cpu")


def test_the_data_cannot_give_a_column_its_zone():
    def local(name):
        return dt.datetime(2024, 7, 1, tzinfo=zoneinfo.ZoneInfo(name))

    assert not gu.explain(local, pl.String).compiles
    check(local, ODD, return_dtype=pl.Datetime("us", "UTC"), engine="cpu")


def test_a_pytz_that_behaves_otherwise_is_refused():
    def hour(moment):
        return pytz.timezone("Europe/Oslo").localize(moment).hour

    with mock.patch.object(pytz.tzinfo.DstTzInfo, "localize", lambda self, moment: moment):
        assert not gu.explain(hour, pl.Datetime("us")).compiles
    assert gu.explain(hour, pl.Datetime("us")).compiles


@sweep
def test_pytz_in_a_first_query():
    source = """
        import datetime as dt, pytz
        hour = lambda at: pytz.utc.localize(at).astimezone(pytz.timezone("America/Chicago")).hour
        moments = pl.Series([dt.datetime(2024, 3, 10, 7, 59), dt.datetime(2024, 3, 10, 8)])
        print(*moments.gpu_udf.map(hour, engine="cpu"), gu.stats().rows_python)
    """
    assert output_of(source) == "1 3 0"
