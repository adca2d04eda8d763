"""dateutil, against dateutil itself."""

import datetime as dt
import random

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.compiler.libraries.others.written import NO_DATES, garbled, written
from tests.helpers import check, mostly_swept

rd = pytest.importorskip("dateutil.relativedelta")
pytestmark = pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
QUARTER = rd.relativedelta(months=3, day=31)
DELTAS = [
    "a + delta(months=n), a - delta(years=1, weeks=n), a + QUARTER, a + QUARTER * 2 - delta(days=n)",
    "a + delta(day=1, weekday=FR(-1)), a + delta(weekday=n % 7), a + delta(month=3, leapdays=-1)",
    "b + delta(hours=n * 5, minutes=-n, days=1.5), b + delta(hour=0, second=0), a + delta(hour=9)",
    "delta(a, b.date()).years, delta(b.date(), a).months, delta(dt1=a, dt2=b.date()).days",
    "delta(b, a).months, delta(a, b).hours, delta(a, b).microseconds, int(not delta(months=n))",
    "a + delta(second=0) + delta(b, a), b + (-delta(months=n) + abs(delta(days=n)))",
]


@pytest.mark.parametrize("source", mostly_swept(DELTAS, 0, 1, 4))
def test_relativedelta(source, engine):
    names = {"delta": rd.relativedelta, "FR": rd.FR, "QUARTER": QUARTER}
    rng, start = random.Random(0), dt.datetime(2019, 12, 1)
    moments = [start + dt.timedelta(rng.uniform(0, 1600)) for _ in range(1000)]
    days = [moment.date() for moment in reversed(moments)]
    steps = [rng.randint(-40, 40) for _ in moments]
    check(eval(f"lambda a, b, n: [{source}]", names), days, moments, steps)


def test_parsing_iso_text_with_dateutil(engine):
    parse = pytest.importorskip("dateutil.parser").parse
    rng = random.Random(0)
    tails = ["", ":59", ":07.5", ":07.123456789"], ["", "Z", "+00:00", "-0330", "+14:00"]
    stamps = [
        f"{dt.datetime(1000, 1, 1) + dt.timedelta(rng.uniform(0, 3e6)):%F{rng.choice('T ')}%R}"
        + "".join(map(rng.choice, tails))
        for _ in range(200)
    ]
    others = ["2024-02-03", "20240203", "3 May 2021", "0031-01-02"]
    check(lambda s: parse(s).isoformat(), stamps + others, reruns=3)
    assert not gu.explain(parse, pl.String).compiles  # the rows would decide its dtype


@pytest.mark.filterwarnings("ignore")
def test_parsing_written_dates(engine, request):
    parser = pytest.importorskip("dateutil.parser")

    def parsed(text, options):
        try:
            moment = parser.parse(text, dayfirst=options & 1 > 0, yearfirst=options & 2 > 0)
            return {"wall": moment.replace(tzinfo=None), "offset": moment.utcoffset()}
        except parser.ParserError:
            return None
        except (ValueError, OverflowError):
            return {"wall": None, "offset": None}

    rng, count = random.Random(0), 50 * request.config.getoption("--programs")
    for make, reruns in (written, count // 6), (garbled, None):
        texts = [make(rng) for _ in range(count)]
        check(parsed, texts, [rng.randrange(4) for _ in texts], reruns=reruns)
    check(parsed, NO_DATES, [0] * len(NO_DATES))


def test_isoparse():
    isoparse = pytest.importorskip("dateutil.parser").isoparse
    texts = ["2024-02-03", "2024-02-03T04:05:06.1234567Z", "0031-01-02 23:59-03:30", "2024-W05"]
    check(lambda s: isoparse(s).isoformat(), texts, reruns=1, engine="cpu")
