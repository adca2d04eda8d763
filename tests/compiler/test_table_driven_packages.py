"""Installed packages whose work is in tables of patterns and objects."""

import polars as pl
import pytest

from tests.helpers import check, sweep

pytestmark = sweep  # each takes several seconds to compile
WORDS = ["OrderItem", "Person", "running", "generously", "ponies", "Box", "it", ""]


def test_inflection(engine):
    inflection = pytest.importorskip("inflection")
    check(lambda s: inflection.pluralize(inflection.underscore(s)), WORDS, engine=engine)


def test_snowballstemmer(engine):
    stemmer = pytest.importorskip("snowballstemmer").stemmer("english")
    check(lambda s: stemmer.stemWord(s.lower()), WORDS, engine=engine)


def test_tldextract(engine):
    split = pytest.importorskip("tldextract").TLDExtract(suffix_list_urls=(), cache_dir=None)
    urls = ["https://www.example.com/a", "shop.example.co.uk", "a.b.ck", "www.ck", "intranet", ""]
    check(lambda s: split(s).suffix, urls, engine=engine, reruns=1)


def test_phonenumbers(engine):
    phonenumbers = pytest.importorskip("phonenumbers")

    def national(text):
        number = phonenumbers.parse(text, "US")
        return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL)

    texts = ["202 555 0143", "+44 20 7946 0958", "+49 30 901820", "+54 9 11 2345 6789"]
    check(national, texts, engine=engine, reruns=1, return_dtype=pl.String)
