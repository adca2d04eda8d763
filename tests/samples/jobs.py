# ruff: noqa: RUF007
"""Functions for logs, finance, text, models and pipelines, written as a new user would.

Those that a library's own tests run are left out.
"""

import calendar
import difflib
import html
import math
import random
import re
import string
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from tests.samples.wild import Case

CASES: dict[str, Case] = {}
ROWS = 40


def case(values):
    return lambda function: CASES.update({function.__name__: Case(function, [values])})


RANDOM = random.Random(1)

NUMPY = np.random.default_rng(1)


def column(make, dtype=None):
    return pl.Series("x", [None if i == 5 else make() for i in range(ROWS)], dtype=dtype)


def struct(**fields):
    return pl.DataFrame(fields).to_struct("x")


UAS = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/120.0.1 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 17_1) Version/17.1 Mobile Safari/604.1",
    "Googlebot/2.1 (+http://www.example.com/bot.html)",
    "curl/8.1.2",
    "Mozilla/5.0 (X11; Linux) Gecko Firefox/121.0",
]


def some_address():
    return ".".join(
        str(x)
        for x in (
            RANDOM.choice([10, 192, 8, 172, 52]),
            RANDOM.choice([168, 16, 8]),
            RANDOM.randrange(256),
            RANDOM.randrange(256),
        )
    )


def some_path():
    return RANDOM.choice(
        [
            "/",
            f"/api/v1/users/{RANDOM.randrange(9999)}",
            f"/search?q=caf%C3%A9+x&utm_source={RANDOM.choice(['ads', 'mail'])}",
            "/static/app.js",
        ]
    )


def some_time():
    return datetime(2024, 1, 1) + timedelta(seconds=RANDOM.randrange(366 * 86400))


ips = column(some_address)

uas = column(lambda: RANDOM.choice(UAS))

urls = column(
    lambda: f"https://{RANDOM.choice(['www.example.com', 'shop.Example.org:8080'])}{some_path()}"
)

ids = column(lambda: f"user-{RANDOM.randrange(10**6)}")

dts = column(some_time)


@case(urls)
def query_param(u):
    params = dict(p.split("=", 1) for p in u.partition("?")[2].split("&") if "=" in p)
    return params.get("utm_source", "direct")


@case(uas)
def chrome_version(ua):
    m = re.search("Chrome/(\\d+)", ua)
    return int(m.group(1)) if m else None


@case(ips)
def ip_to_int(ip):
    a, b, c, d = map(int, ip.split("."))
    return a << 24 | b << 16 | c << 8 | d


@case(column(lambda: f"{some_time():%d/%b/%Y:%H:%M:%S} +0100"))
def parse_ts(s):
    return datetime.strptime(s, "%d/%b/%Y:%H:%M:%S %z")


@case(dts.dt.replace_time_zone("UTC"))
def local_hour(t):
    return t.astimezone(ZoneInfo("America/New_York")).hour


money = column(lambda: Decimal(RANDOM.randrange(1, 10**6)) / 100, pl.Decimal(18, 2))

opts = struct(
    S=NUMPY.uniform(50, 150, ROWS),
    K=NUMPY.uniform(50, 150, ROWS),
    T=NUMPY.uniform(0.1, 2, ROWS),
    r=np.full(ROWS, 0.03),
    v=NUMPY.uniform(0.1, 0.6, ROWS),
)

dates = column(lambda: some_time().date())


@case(money)
def dec_to_float(p):
    return float(p) * 1.1


def _bs(S, K, T, r, v, cdf):
    d1 = (math.log(S / K) + (r + v * v / 2) * T) / (v * math.sqrt(T))
    return S * cdf(d1) - K * math.exp(-r * T) * cdf(d1 - v * math.sqrt(T))


@case(opts)
def bs_erf(o):
    return _bs(**o, cdf=lambda x: 0.5 * (1 + math.erf(x / math.sqrt(2))))


@case(column(lambda: RANDOM.randrange(10**6)))
def mc_numpy(seed):
    z = np.random.default_rng(seed).standard_normal(50)
    return float(np.maximum(100 * np.exp(0.2 * z) - 100, 0).mean())


HOLIDAYS = {date(2024, 1, 1), date(2024, 7, 4), date(2024, 12, 25)}


@case(dates)
def settle(d, n=2):
    while n:
        d += timedelta(days=1)
        if d.weekday() < 5 and d not in HOLIDAYS:
            n -= 1
    return d


@case(dates)
def month_end(d):
    return d.replace(day=calendar.monthrange(d.year, d.month)[1])


@case(dates)
def age_days(d):
    return (date.today() - d).days


flows = column(lambda: [-100.0] + [RANDOM.uniform(20, 50) for _ in range(5)])


@case(flows)
def npv(cf):
    return sum((c / 1.05**t for t, c in enumerate(cf)))


@case(column(lambda: f"${RANDOM.uniform(0, 1000000.0):,.2f}"))
def parse_money(s):
    return float(s.replace("$", "").replace(",", ""))


@case(column(lambda: "".join(RANDOM.choices("0123456789", k=16))))
def luhn(card):
    digits = [int(c) for c in card][::-1]
    return (sum(digits[0::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])) % 10 == 0


WORDS = [
    "the",
    "a",
    "Café",
    "naïve",
    "running",
    "quickly",
    "data",
    "Polars",
    "GPU,",
    "is",
    "great!",
    "terrible",
    "of",
    "and",
    "Straße",
    "<b>bold</b>",
    "&amp;",
    "info@example.com",
    "#tag",
    "42",
]

texts = column(lambda: " ".join(RANDOM.choices(WORDS, k=RANDOM.randrange(1, 20))))

words = column(lambda: RANDOM.choice(["Londn", "paris", "Berln", "Madrid", "Zürich", "new york"]))

CITIES = ["London", "Paris", "Berlin", "Madrid", "Zurich"]


@case(texts)
def no_punct(s):
    return s.translate(str.maketrans("", "", string.punctuation))


@case(texts)
def type_token(s):
    w = s.lower().split()
    return len(set(w)) / len(w)


@case(texts)
def entropy(s):
    counts = {}
    for c in s:
        counts[c] = counts.get(c, 0) + 1
    return -sum(n / len(s) * math.log2(n / len(s)) for n in counts.values())


@case(texts)
def bigrams(s):
    w = s.split()
    return [f"{a} {b}" for a, b in zip(w, w[1:])]


@case(texts)
def unescape(s):
    return html.unescape(s)


@case(texts)
def dedupe(s):
    return " ".join(dict.fromkeys(s.split()))


@case(words)
def close_match(s):
    m = difflib.get_close_matches(s, CITIES, n=1)
    return m[0] if m else None


@case(struct(a=words.fill_null("x"), b=words.reverse().fill_null("y")))
def edit_distance(r):
    a, b = (r["a"], r["b"])
    dp = [[0] * (len(b) + 1) for _ in range(len(a) + 1)]
    for i in range(len(a) + 1):
        for j in range(len(b) + 1):
            dp[i][j] = (
                i + j
                if not i or not j
                else min(
                    dp[i - 1][j] + 1, dp[i][j - 1] + 1, dp[i - 1][j - 1] + (a[i - 1] != b[j - 1])
                )
            )
    return dp[-1][-1]


pts = struct(lat=NUMPY.uniform(-60, 60, ROWS), lon=NUMPY.uniform(-170, 170, ROWS))

series = column(lambda: [RANDOM.uniform(1, 9) for _ in range(RANDOM.randrange(2, 12))])

unit = column(lambda: RANDOM.uniform(0, 10))


@case(pts)
def geohash(p, precision=7):
    lat, lon, out, ch, bit, even = ([-90.0, 90.0], [-180.0, 180.0], [], 0, 0, True)
    while len(out) < precision:
        rng, v = (lon, p["lon"]) if even else (lat, p["lat"])
        mid = (rng[0] + rng[1]) / 2
        if v > mid:
            ch = ch * 2 + 1
            rng[0] = mid
        else:
            ch *= 2
            rng[1] = mid
        even = not even
        bit += 1
        if bit == 5:
            out.append("0123456789bcdefghjkmnpqrstuvwxyz"[ch])
            bit = ch = 0
    return "".join(out)


@case(series)
def series_mean(xs):
    return xs.mean()


@case(series)
def zscores(xs):
    return (xs - xs.mean()) / xs.std()


@case(series)
def shares(xs):
    return xs / sum(xs)


@case(series)
def p90(xs):
    return np.percentile(xs, 90)


XP, FP = (np.array([0, 2, 5, 10.0]), np.array([0, 0.3, 0.9, 1]))


@case(unit)
def calibrate(x):
    return np.interp(x, XP, FP)


@case(unit)
def digitize(x):
    return int(np.searchsorted(XP, x))


LEFT, RIGHT, FEAT, THR, VAL = (
    np.array([1, 3, -1, -1, -1]),
    np.array([2, 4, -1, -1, -1]),
    np.array([0, 1, 0, 0, 0]),
    np.array([0, 10.0, 0, 0, 0]),
    np.array([0, 0, 0.9, 0.1, 0.4]),
)


@case(pts)
def array_tree(r):
    x, n = ([r["lat"], r["lon"]], 0)
    while LEFT[n] != -1:
        n = LEFT[n] if x[FEAT[n]] <= THR[n] else RIGHT[n]
    return VAL[n]


@dataclass
class Logit:
    w: dict
    b: float

    def predict(self, row):
        return 1 / (1 + math.exp(-(self.b + sum((w * row[k] for k, w in self.w.items())))))


case(pts)(Logit({"lat": 0.02, "lon": -0.01}, 0.3).predict)

orders = struct(
    qty=NUMPY.integers(1, 9, ROWS),
    price=NUMPY.uniform(1, 99, ROWS),
    country=[RANDOM.choice(["DE", "US", "FR", None]) for _ in range(ROWS)],
)

CONFIG = {"threshold": 200, "rates": {"DE": 0.19, "FR": 0.2}, "name": "prod"}


@case(orders)
def total(r):
    return r["qty"] * r["price"] * (1 + CONFIG["rates"].get(r["country"], 0))


@case(orders)
def validate(r):
    errors = []
    if r["country"] is None:
        errors.append("no country")
    if r["qty"] > 7:
        errors.append(f"qty {r['qty']} too high")
    return "; ".join(errors) or None


@case(orders)
def matcher(r):
    match r["country"]:
        case "DE" | "FR":
            return "EU"
        case None:
            return "?"
        case _:
            return "ROW"


@case(series)
def ewma(xs, a=0.3):
    out = []
    for x in xs:
        out.append(x if not out else a * x + (1 - a) * out[-1])
    return out


@case(ids.cast(pl.Categorical))
def cat_suffix(s):
    return int(s.removeprefix("user-"))
