"""pandas' `Timestamp` and `Timedelta`, against pandas itself."""

import datetime as dt
import random
import warnings

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.compiler.libraries.others.written import NO_DATES, garbled, written
from tests.helpers import check, sweep

pd = pytest.importorskip("pandas", minversion="3")
pytestmark = pytest.mark.filterwarnings("ignore")
CUTOFF, GRACE = pd.Timestamp("2020-06-01"), pd.Timedelta("36h")

EXPRESSIONS = {
    "fields": """
        a.year, a.microsecond, a.dayofweek, a.day_of_year, a.week, a.quarter, a.days_in_month, a.value,
        a.is_leap_year, a.is_month_start, a.is_month_end, a.is_quarter_start, a.is_quarter_end,
        a.is_year_start, a.is_year_end, a.date(), a.time(), a.day_name(), a.month_name(), a.timestamp(),
        str(a), f"{a:%b %Y}", a.isocalendar()[0], a.to_pydatetime(), pd.notna(a), isinstance(a, dt.date),
        a.normalize(), a.floor("h"), a.ceil("15min"), a.round("2s"), a.replace(day=1, hour=n % 24),
        pd.Timestamp(b.date()), pd.Timestamp(2000, n % 12 + 1, 1), pd.Timestamp(year=2000 + n, month=2, day=3),
        pd.Timestamp(n * 10**7, unit="s"), pd.to_datetime(float(n * 10**9), unit="ms"), pd.Timestamp(n * 10**12)
    """,
    "arithmetic": """
        a - b, b - a, (a - CUTOFF).days, (a - b).seconds, (a - b).total_seconds(), a + GRACE, b - GRACE,
        a - dt.timedelta(n), pd.Timedelta(days=n, minutes=5.0) + b, b.date() + pd.Timedelta(hours=n),
        a < b, b <= a, a == CUTOFF, a != None, a > pd.Timestamp("2020-01-01"), max(a, CUTOFF),
        abs(a - b) > GRACE, dt.timedelta(n) < GRACE, n * GRACE, -GRACE - dt.timedelta(n), bool(n * GRACE),
        (a.floor("s") - CUTOFF) / pd.Timedelta(1, "D"), (a - b) // GRACE, (a - b) % GRACE, str(a - b),
        pd.to_timedelta(n, unit="h"), pd.to_timedelta(f"{n % 3} days 0{n % 9}:10:59"),
        pd.to_datetime(20200100 + n % 28 + 1, format="%Y%m%d"), b.date() + pd.DateOffset(weeks=n),
        a + pd.DateOffset(months=n), b - pd.DateOffset(years=1, days=n)
    """,
    "zones": """
        z := a.tz_localize("UTC").tz_convert("America/Chicago"), z.hour, z.isoformat(), z.timestamp(),
        z + pd.Timedelta(days=n), z.normalize(), z.tz_localize(None), z.tz_convert(None), z.tzname(),
        z.replace(hour=12), z + pd.DateOffset(months=1, days=n) if z.hour > 3 else z,
        z - pd.Timestamp(b, tz="Asia/Kolkata"), z < b.replace(tzinfo=dt.UTC), z == a,
        pd.Timestamp(n * n * 10**6, unit="s", tz="Europe/Oslo"), pd.to_datetime(b, utc=True),
        z.tz_convert(("Asia/Tokyo", "Europe/Dublin")[n % 2]).hour
    """,
}


@pytest.mark.parametrize("group", EXPRESSIONS)
def test_expressions(group, engine):
    rng = random.Random(0)
    days = [dt.datetime(2019, 1, 1) + dt.timedelta(rng.randrange(900)) for _ in range(1500)]
    moments = [
        day + dt.timedelta(0, rng.choice([0, rng.randrange(86_400), rng.uniform(0, 86_400)]))
        for day in days
    ]
    names = {"pd": pd, "dt": dt, "CUTOFF": CUTOFF, "GRACE": GRACE}
    body = eval(f"lambda a, b, n: ({EXPRESSIONS[group]})", names)
    numbers = [rng.randint(-40, 40) for _ in moments]
    rows = list(zip(moments, reversed(moments), numbers))
    frame = pl.DataFrame(rows, schema=list("abn"), orient="row")
    before = gu.stats()
    got = frame.select(gu.map(lambda a, b, n: body(pd.Timestamp(a), b, n), *"abn")).to_series()
    assert (gu.stats() - before).rows_python == 0
    for (a, b, n), fields in zip(rows, got):
        assert tuple(fields.values()) == body(pd.Timestamp(a), b, n)


def described(stamp):
    if pd.isna(stamp):
        return None
    return {"wall": stamp.tz_localize(None), "offset": stamp.utcoffset()}


PARSERS = {
    "guess": lambda s, n: described(pd.to_datetime(s, errors="coerce", dayfirst=n == 0)),
    "mixed": lambda s, n: described(
        pd.to_datetime(s, format="mixed", errors="coerce", dayfirst=n == 0)
    ),
    "iso": lambda s, n: described(pd.to_datetime(s, format="ISO8601", errors="coerce")),
    "class": lambda s, n: described(pd.Timestamp(s)),
    "format": lambda s, n: described(
        pd.to_datetime(s, format="%d/%m/%Y %H:%M", errors="coerce", utc=True)
    ),
}


@pytest.mark.parametrize("name", ["guess", *(pytest.param(n, marks=sweep) for n in [*PARSERS][1:])])
def test_parsing(name, engine, request):
    """A row that pandas would raise for, or warn about, is left to it."""
    parse, rng = PARSERS[name], random.Random(0)
    count = 10 * request.config.getoption("--programs")
    texts = [make(rng) for make in (written, garbled) for _ in range(count)]
    texts += [f"{rng.randrange(33)}/{rng.randrange(14)}/2021 {n}:30" for n in range(25)] + NO_DATES
    quiet, loud = [], []
    for row in ((text, rng.randrange(3)) for text in texts):
        with warnings.catch_warnings(action="error"):
            try:
                found = parse(*row)
                fits = found is None or (
                    1700 < found["wall"].year < 2200 and not found["wall"].nanosecond
                )
                quiet += [row] * fits
            except Exception:
                loud.append(row)
    dtype = pl.Struct({"wall": pl.Datetime("us"), "offset": pl.Duration("us")})
    before = gu.stats()
    frame = pl.DataFrame(quiet, orient="row")
    got = frame.select(gu.map(parse, *frame.columns, return_dtype=dtype)).to_series()
    assert [(row, g) for row, g in zip(quiet, got) if g != parse(*row)] == []
    assert (gu.stats() - before).rows_python <= len(quiet) - (
        10 if name in ("format", "iso") else count // 4
    )
    if loud:
        before, frame = gu.stats(), pl.DataFrame(loud, orient="row")
        frame.select(gu.map(parse, *frame.columns, return_dtype=dtype, on_error="null"))
        assert (gu.stats() - before).rows_python == len(loud)


def test_missing_values_and_errors():
    def month(row):
        try:
            stamp = pd.to_datetime(row["text"])
        except ValueError:
            return -1
        return 0 if stamp is pd.NaT or stamp is None else stamp.month

    check(month, [{"text": text} for text in ("2024-03-01", None, "", "soon")], engine="cpu")


def test_what_a_unit_could_change_runs_again():
    def nanoseconds(text):
        return pd.Timestamp(text).nanosecond + pd.Timestamp(text).year

    check(nanoseconds, ["2024-03-01 10:00:00.000000007", "1500-01-01"], reruns=2, engine="cpu")


def test_the_clock_is_never_frozen():
    assert not gu.explain(lambda n: pd.Timestamp.now().year + n, int).compiles
    for text in "now", "10:30":
        before = gu.stats()
        check(lambda n: pd.Timestamp(text).year + n, [1], reruns=1, return_dtype=pl.Int64)  # noqa: B023
        assert (gu.stats() - before).rows_python == 1
