"""Dates, times and durations against CPython, over their whole range."""

import datetime as dt
import random
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import strategies as st

import polars_gpu_udf as gu
from tests.comparisons.odd_arguments import check_each
from tests.comparisons.tables import assert_builds
from tests.helpers import check, compare_everywhere, cpu_sweep, run, with_outcome

DATES = [date.min, date.max, date(1970, 1, 1), date(1969, 12, 31), date(2024, 2, 29)]
DATES += [date(1900, 2, 28), date(2021, 1, 3), date(2020, 12, 31), date(999, 5, 6)]
MOMENTS = [
    datetime.min,
    datetime.max,
    datetime(1969, 12, 31, 23, 59, 59, 1),
    datetime(2024, 2, 29, 12),
]
CHANGES = [datetime(2024, 3, 31, 1, tzinfo=UTC), datetime(2024, 10, 27, 1, tzinfo=UTC)]
AROUND = [change + timedelta(minutes=m) for change in CHANGES for m in (-61, -30, -1, 0, 30, 60)]
SPANS = [
    timedelta(0),
    timedelta(microseconds=-1),
    timedelta(hours=1),
    timedelta(days=-1, seconds=5),
]
SPANS += [timedelta(days=365), timedelta(days=4_000_000), timedelta(microseconds=3)]
STAMPS = [
    "2024-02-29 13:05:09.5",
    "2023-02-29 00:00:00.0",
    "2024-1-2 3:4:5.000006",
    "2024-02-29",
    "",
]
STAMPS += ["20240229", "2024111", "0000-01-01", "2024-02- 9", "٢٠٢٤-02-29", "2024-02-29t13:05:61"]
STAMPS += [
    "2024-02-29T13:05:09",
    "2024-02-29 13:05:09.000001",
    "29/02/24",
    "1/13/69",
    "é",
    "2024-W09-4",
]
WORDY = ["29 Feb 2024", "1 MAY 1999", "31 sep 2020", "1 ſep 2020", "1 Sept 2020", "1 Ma", "2024366"]
WORDY += ["2023366", "9999366", "2024000", "Monday, March 5, 24", "Friday, Marc 5, 24", ""]
WORDY += ["12:05 AM", "12:05 pm", "1:5  PM", "13:05 PM", "0:05 AM", "11:59 P", " 1:05 AM"]
OFFSETS = ["Z", "z", "+0000", "-00:30", "+0545", "+23:59", "-2400", "+0260", "+02", "+02:00:30", ""]
OFFSETS += ["+020030", "+02:0030", "0200", "+2:00", "+٠٢00", "+02:00 ", "Z0"]
WITH_OFFSETS = [f"2024-03-31T01:30{offset}" for offset in OFFSETS]
WITH_OFFSETS += ["0001-01-01T00:00+0100", "9999-12-31T23:30-0100", "2024-03-31T03:30+0200"]
WEEKS = ["2024-00-0", "2024-0-1", "2023-00-6", "2024-53-1", "2020-53-7", "2021-53-1", "2024-54-1"]
WEEKS += ["0001-00-0", "9999-53-6", "2024-1-7", "2018-01-0", "2017-1-1", "2024-10"]
ISO = [f"2024-02-29{rest}" for rest in ("", "T", "T13", "T13:05", "T13:5", "T24:00", "x13:05", "Z")]
ISO += [f"2024-02-29 13:05:09{rest}" for rest in (".", ".5", ".123", ",5", ".1234567891", "0")]
ISO += [f"2024-02-29T13:05{part}{offset}" for offset in OFFSETS for part in ("", ":09.123456789")]
ISO += ["2023-02-29T00:00Z", "2024-02-29T13:60", "2024-02-29+01:00", "not a date", "2024-02", ""]
FORMATS = "%d %b %Y", "%Y%j", "%A, %B %d, %y", "%I:%M %p"
PARSED = "datetime.strptime(a, '%Y-%m-%dT%H:%M%z')"
ZONES = st.integers(-1439, 1439).map(lambda minutes: dt.timezone(timedelta(minutes=minutes)))
ZONED = st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1), timezones=st.just(UTC))
ZONED |= st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC))

DOMAINS = {
    "d": (pl.Date, DATES, st.dates()),
    "m": (pl.Datetime("us"), MOMENTS, st.datetimes()),
    "z": (pl.Datetime("us", "Europe/Berlin"), AROUND, ZONED),
    "y": (pl.Datetime("us", "America/New_York"), AROUND, ZONED),
    "t": (pl.Time, [time.min, time.max, time(12, 30)], st.times()),
    "g": (pl.Duration("us"), SPANS, st.timedeltas(timedelta(-(10**6)), timedelta(10**6))),
    "k": (pl.Int64, [0, 1, -1, 2, 12, 13, 29, 31, 60, 2024, 2**40], st.integers(-40, 70)),
    "f": (pl.Float64, [0.0, 0.5, -1.5, 0.1, 2.5e-6, 1e9, 1e30, float("nan")], st.floats(-1e4, 1e4)),
    "s": (pl.String, STAMPS, st.datetimes().map(str) | st.text("0123-/ ", max_size=10)),
    "w": (pl.String, WORDY, st.builds(format, st.datetimes(), st.sampled_from(FORMATS))),
    "e": (pl.String, WEEKS, st.dates(date(1000, 1, 1)).map("{:%Y-%W-%w}".format)),
    "i": (pl.String, ISO, st.datetimes(timezones=st.none() | ZONES).map(datetime.isoformat)),
    "o": (pl.String, WITH_OFFSETS, st.datetimes(timezones=ZONES).map("{:%FT%R%z}".format)),
}
FIELDS = "(a.year, a.month, a.day, a.weekday(), a.isoweekday(), a.toordinal(), *a.isocalendar())"
CLOCK = "(a.hour, a.minute, a.second, a.microsecond)"
ORDER = "(a < b, a <= b, a == b, a != b, a > b, a >= b)"
OPERATIONS = {
    "d": [
        *(FIELDS, "str(a)", "a.strftime('%Y/%m/%d %a %B %j %y')", "a.isocalendar().week"),
        *("a.strftime('%U %W %V %G %u %w')", "a.strftime('%e|%D|%z')", "a.timetuple()[:8]"),
    ],
    "m": [
        FIELDS,
        CLOCK,
        "(a.date(), a.time())",
        "a.isoformat()",
        "f'{a:%F %T.%f}'",
        "a.strftime('%I %p %R %-d/%-m %-I %-H %-M %-S %-j')",
        "a.timetuple().tm_yday + a.timetuple().tm_sec",
        "[a.isoformat(timespec=s) for s in ('hours', 'minutes', 'milliseconds', 'microseconds')]",
        "a.replace(tzinfo=BERLIN)",
        "(a.ctime(), f'{a:%x %X%Z} {a.replace(tzinfo=UTC):%Z}', a.utctimetuple()[:])",
    ],
    "z": [
        *(FIELDS, CLOCK, "(a.fold, a.utcoffset(), a.timestamp())", "str(a)", "a.astimezone(TOKYO)"),
        *(
            "a.replace(hour=2, minute=30)",
            "a.replace(tzinfo=None)",
            "f'{a:%H%z}'",
            "a > datetime(2024, 6, 1, tzinfo=UTC)",
        ),
    ],
    "t": [CLOCK, "str(a)", "a.replace(hour=3)"],
    "g": [
        "(a.days, a.seconds, a.microseconds)",
        "a.total_seconds()",
        "(-a, abs(a), bool(a))",
        "str(a)",
    ],
    "dd": [ORDER, "a - b", "max(a, b)"],
    "mm": [ORDER, "a - b"],
    "zz": [ORDER, "a - b"],
    "zy": [ORDER, "a - b"],
    "zm": ["a == b", "a < b"],
    "tt": [ORDER],
    "gg": [ORDER, "(a + b, a - b)", "a / b", "divmod(a, b)"],
    "dg": ["a + b", "a - b"],
    "mg": ["b + a", "a - b"],
    "zg": ["a + b"],
    "dt": ["datetime.combine(a, b)"],
    "gk": ["a * b", "a // b", "a / b"],
    "gf": ["a * b", "a / b"],
    "dk": ["a.replace(day=b)", "a.replace(year=b)", "a + timedelta(weeks=b)"],
    "zk": ["str(a.astimezone(timezone(timedelta(hours=b))))"],
    "k": ["date.fromordinal(a)", "datetime.fromtimestamp(a, UTC)"],
    "e": [
        f"datetime.strptime(a, {form!r})" for form in ("%Y-%W-%w", "%Y-%U-%u", "%G-%V-%u", "%Y-%W")
    ],
    "i": [
        "str(datetime.fromisoformat(a))",
        "(lambda d: d.replace(tzinfo=d.tzinfo or UTC).timestamp())(datetime.fromisoformat(a))",
        "time.fromisoformat(a[11:].partition('+')[0].partition('-')[0].rstrip('Z'))",
    ],
    "kk": ["date(2024, a, b)", "time(a, b)", "datetime(2023, 2, a, b)", "timedelta(a, minutes=b)"],
    "kkk": ["date.fromisocalendar(a, b, c)"],
    "w": [f"datetime.strptime(a, {form!r})" for form in (*FORMATS, "%I:%M", "%H:%M %p")],
    "o": [
        f"{PARSED}.astimezone(TOKYO)",
        f"str({PARSED}.replace(minute=5) + timedelta(hours=9))",
        f"({PARSED}.timestamp(), {PARSED}.replace(tzinfo=None), {PARSED}.utcoffset())",
        f"str(datetime(2024, 1, 1, tzinfo={PARSED}.tzinfo))",
    ],
    "oo": [f"(lambda a, b: ({ORDER}, a - b))({PARSED}, {PARSED.replace('(a', '(b')})"],
    "oz": [f"(lambda a: ({ORDER}, a - b))({PARSED})"],
    "ff": ["timedelta(hours=a, seconds=b)", "datetime.fromtimestamp(a + b, tz=BERLIN)"],
    "s": [
        *(
            f"datetime.strptime(a, {form!r})"
            for form in ("%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%d", "%Y%m%d")
        ),
        *("datetime.strptime(a, '%d/%m/%y')", "datetime.strptime(a, '%Y-%m-%dT%H:%M:%S')"),
        *("date.fromisoformat(a[:10])", "datetime.fromisoformat(a[:19])"),
    ],
}
CASES = [
    pytest.param(source, letters, marks=[cpu_sweep] * (i % 2))
    for letters, sources in OPERATIONS.items()
    for i, source in enumerate(sources)
]
NAMES = vars(dt) | {"BERLIN": ZoneInfo("Europe/Berlin"), "TOKYO": ZoneInfo("Asia/Tokyo")}
NAMES["__name__"] = __name__


@pytest.mark.parametrize(("source", "letters"), CASES)
def test_agrees_with_cpython(source, letters, engine):
    compare_everywhere(source, [DOMAINS[letter] for letter in letters], NAMES)


def test_ordinary_timestamps_parse_in_the_kernel(engine):
    check(lambda s: datetime.strptime(s, "%d.%m.%Y %H:%M"), ["29.02.2024 7:05", "1.1.1999  23:59"])
    logged = ["05/Mar/2024:1:05 pm +0530", "31/DEC/1999:12:59 AM -08:00", "1/may/2020:3:04 PM Z"]
    parsed = check(lambda s: datetime.strptime(s, "%d/%b/%Y:%I:%M %p %z"), logged)
    assert parsed.dtype == pl.Datetime("us", "UTC")
    check(
        datetime.fromisoformat, ["2024-02-29", "2024-02-29T01:02:03", "2024-02-29 01:02:03.000004"]
    )


def test_iso_text_may_have_an_offset_in_some_rows(engine):
    stamps = ["2024-02-29T01:02Z", "2024-02-29 01:02:03.123", "2024-02-29T23:02:03.123456789-0530"]
    check(lambda s: datetime.fromisoformat(s).isoformat(), stamps)
    check(datetime.fromisoformat, stamps[::2], return_dtype=pl.Datetime("us", "UTC"))
    check(lambda s: datetime.fromisoformat(s).tzinfo is UTC, stamps, reruns=2)


def test_a_series_of_iso_text_with_offsets_needs_no_dtype():
    stamps = pl.Series(["2024-02-29T01:02Z"])
    with pytest.warns(gu.FallbackWarning, match="does not fit"):
        parsed = stamps.gpu_udf.map(datetime.fromisoformat, engine="auto")
    assert parsed.to_list() == [datetime(2024, 2, 29, 1, 2, tzinfo=UTC)]


@pytest.mark.skipif("sys.version_info >= (3, 15)", reason="a day needs a year there")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_day_without_a_year_and_a_zone_by_name(engine):
    parse = with_outcome(lambda s: datetime.strptime(s, "%b %d %H:%M %Z"))
    check(parse, ["Mar 5 13:05 UTC", "Feb 29 00:00 gmt", "Dec 31 23:59 XYZ"])


def test_every_day_of_the_calendar(engine):
    days = pl.date_range(date.min, date.max, eager=True)
    fields = days.gpu_udf.map(lambda d: (d.year * 100 + d.month) * 100 + d.day)
    assert fields.equals(days.dt.strftime("%Y%m%d").cast(pl.Int64))
    assert fields.gpu_udf.map(lambda n: date(n // 10_000, n // 100 % 100, n % 100)).equals(days)


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_every_unit_in_and_out(unit, route):
    ticks = pl.Series([0, -1, -1001, 1999, 10**12, None])
    for dtype in (pl.Datetime(unit), pl.Duration(unit), pl.Datetime(unit, "Asia/Kolkata")):
        assert (
            check(lambda v: v + timedelta(days=1), ticks.cast(dtype), return_dtype=dtype).dtype
            == dtype
        )


def test_results_keep_their_time_zone(engine):
    moments = pl.Series(AROUND).dt.convert_time_zone("Europe/Berlin")
    assert check(lambda m: m + timedelta(hours=1), moments).dtype == moments.dtype


def test_a_result_finer_than_its_unit_is_cut_as_polars_cuts_it(engine):
    span, numbers, dtype = lambda n: timedelta(microseconds=n), [1500, -1500], pl.Duration("ms")
    want = pl.Series(numbers).map_elements(span, dtype)
    assert run(span, numbers, return_dtype=dtype).to_list() == want.to_list()


def seasons(moment):
    folded = (moment - timedelta(minutes=45)).replace(fold=1)  # perhaps a time that is skipped
    return [f"{each:%Z} {each.tzname()} {each.dst()}" for each in (moment, folded)]


@pytest.mark.parametrize("zone", ["Europe/Dublin", "Europe/Lisbon", "Etc/GMT+5"])
def test_the_names_and_daylight_saving_of_a_zone(zone, engine):
    rng = random.Random(0)
    moments = [CHANGES[0] + timedelta(hours=rng.randrange(-450_000, 100_000)) for _ in range(200)]
    same_offset = datetime(1996, 3, 31, 1, tzinfo=UTC)  # Lisbon went from CET to WEST
    moments += [*AROUND, same_offset, same_offset - timedelta(microseconds=1)]
    check(seasons, pl.Series(moments).dt.convert_time_zone(zone))


def test_zones_with_one_offset_keep_their_names(engine):
    first, second = (dt.timezone(timedelta(hours=1), name) for name in "AB")

    def names(moment):
        aware = moment.replace(tzinfo=first) if moment.hour else moment.replace(tzinfo=second)
        return f"{aware:%Z} {aware.dst()} {moment:%Z}"

    check(names, MOMENTS)
    table = {n: datetime(2020, 1, 1, tzinfo=zone) for n, zone in enumerate([first, second] * 9)}
    check(lambda n: table[n].tzname(), range(18))


def test_the_name_of_a_parsed_offset():
    texts = pl.Series(["2020-01-01T00:00:00+02:00", "2020-01-01"])
    with pytest.warns(gu.FallbackWarning):
        names = texts.gpu_udf.map(lambda s: datetime.fromisoformat(s).tzname())
    assert names.to_list() == ["UTC+02:00", None]


def test_seasons_build(toolkit):
    assert_builds(
        lambda moment: (moment.tzname(), moment.dst()), pl.Datetime("us", "Europe/Dublin")
    )


def test_unusual_arguments(engine):
    check_each(
        'd.isoformat(b"T")',
        "d.strftime(None)",
        "dt.datetime.strptime(s, None)",
        "dt.datetime.fromtimestamp(np.bool_(n), dt.UTC)",
        "time.asctime(None)",
    )
