"""Functions that are little more than a call of someone else's package.

Nothing here calls a package for a row, so each is as cold as it is in a user's first query.
"""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

import haversine
import humanize
import inflection
import mmh3
import numpy as np
import phonenumbers
import polars as pl
import pytz
import roman
import semver
import snowballstemmer
import textdistance
import tldextract
import unidecode
from dateutil import parser
from stdnum import isbn

import polars_gpu_udf as gu


class Case(NamedTuple):
    function: Callable
    dtype: pl.DataType
    samples: tuple[list, ...]  # for each argument

    def frame(self, rows):
        picks = np.random.default_rng(0).integers(len(self.samples[0]), size=rows)
        return pl.DataFrame(dict(zip("xy", self.samples)))[picks]

    def compiled(self, frame, **options):
        return frame.select(gu.map(self.function, *frame.columns, **options)).to_series()

    def by_polars(self, frame):
        if frame.width == 1:
            return frame.to_series().map_elements(self.function, self.dtype)
        rows = frame.to_struct()
        return rows.map_elements(lambda row: self.function(row["x"], row["y"]), self.dtype)

    def check(self, frame, result):
        answers = {row: self.function(*row) for row in frame.unique().rows()}
        assert result.to_list() == [answers[row] for row in frame.rows()]


CASES: dict[str, Case] = {}


def case(package, dtype, *samples):
    def register(function):
        CASES[package] = Case(function, dtype, samples)
        return function

    return register


@case("roman", pl.String, [1, 4, 9, 14, 40, 1987, 2024])
def volume_label(n):
    return f"Vol. {roman.toRoman(n)}"


@case("haversine", pl.Float64, [51.92, 48.86, -33.87, 40.71], [4.48, 2.35, 151.21, -74.01])
def miles_from_depot(latitude, longitude):
    return haversine.haversine((52.37, 4.90), (latitude, longitude), unit=haversine.Unit.MILES)


@case("inflection", pl.String, ["OrderItem", "Category", "HTTPRequest", "Person", "userID", "Box"])
def table_name(name):
    return inflection.pluralize(inflection.underscore(name))


@case("mmh3", pl.Int64, ["u-1", "u-20417", "", "zoë", "a much longer account name", "abcd"])
def experiment_bucket(user):
    return mmh3.hash(f"checkout:{user}", 7, signed=False) % 100


@case("python-stdnum", pl.String, ["978-1-4028-9462-6", "0-306-40615-2", "080442957X", "n/a", ""])
def isbn13_or_none(code):
    return isbn.to_isbn13(isbn.compact(code)) if isbn.is_valid(code) else None


@case("Unidecode", pl.String, ["São Paulo", "Zürich", "Łódź", "Leeds", "Москва", "北京", ""])
def search_key(city):
    return unidecode.unidecode(city).lower().strip()


@case("humanize", pl.String, [0, 1, 912, 1024, 48_300, 7_340_032, 5_500_000_000])
def size_label(size):
    return f"{humanize.naturalsize(size, binary=True)} ({humanize.intcomma(size)})"


@case("semver", pl.String, ["1.2.3", "0.9.12", "2.0.0-rc.1", "10.4.0+build.7", "1.0", "latest"])
def next_minor(tag):
    try:
        return str(semver.Version.parse(tag).bump_minor())
    except ValueError:
        return None


@case(
    "textdistance",
    pl.Float64,
    ["Jonathan", "Acme Ltd", "Meier", "same", "", "Björk", "north"],
    ["Johnathon", "ACME Limited", "Meyer", "same", "x", "Bjork", "south"],
)
def name_similarity(a, b):
    return textdistance.jaro_winkler.normalized_similarity(a.lower(), b.lower())


@case("pytz", pl.Int64, [datetime(2024, 3, 10, hour, 30) for hour in (3, 7, 8, 18)])
def chicago_hour(moment):
    return pytz.utc.localize(moment).astimezone(pytz.timezone("America/Chicago")).hour


STEMMER = snowballstemmer.stemmer("english")


@case("snowballstemmer", pl.String, ["Running shoes", "generously sized tables", "ponies", ""])
def stem_query(text):
    return " ".join(STEMMER.stemWords(text.lower().split()))


SPLIT_HOST = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)  # its own list: no network
URLS = ["https://www.example.com/a?b=1", "http://shop.example.co.uk", "example.org", "intranet"]


@case("tldextract", pl.String, [*URLS, "https://a.b.example.com.au:8443/", ""])
def site(url):
    parts = SPLIT_HOST(url)
    return f"{parts.domain}.{parts.suffix}" if parts.suffix else None


DATES = ["3 March 2021", "04/05/2019", "Dec 25, 2020 6:30pm", "2022-11-30", "Tue, 7 Jun 2016"]


@case("python-dateutil", pl.Date, [*DATES, "31.01.2018", "unknown"])
def invoice_date(text):
    try:
        return parser.parse(text, dayfirst=True).date()
    except ValueError:
        return None


NUMBERS = ["(202) 555-0143", "+1 415 555 0178", "312.555.0110 ext. 4", "+44 20 7946 0958"]


@case("phonenumbers", pl.String, [*NUMBERS, "555", "call me", ""])
def e164(text):
    try:
        number = phonenumbers.parse(text, "US")
    except phonenumbers.NumberParseException:
        return None
    if not phonenumbers.is_valid_number(number):
        return None
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
