"""Whole functions that clean and pick apart text, as people write them."""

import re
import string
import unicodedata

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.helpers import check

LOG = re.compile(r'(?P<ip>\S+) \S+ \S+ \[[^\]]+\] "(?P<method>\w+) (?P<path>\S+) [^"]*" (?P<status>\d{3})')  # fmt: skip
LINK, GAPS = re.compile(r"https?://\S+|www\.\S+"), re.compile(r"\s+")
ACCOUNT, MOBILE = re.compile(r"\b\d{11}\b"), re.compile(r"(?:\+\d{2}\s?)?\d{3}[ -]\d{3}[ -]\d{3}")
MAILBOX = re.compile(r"\b[\w.+-]+@[\w.-]+\.[A-Za-z]{2,}\b")
TEXTS = [
    '192.0.2.7 - - [10/Oct/2025:13:55:36 +0000] "GET /users/42 HTTP/1.1" 200 512',
    *("van 7 seats diesel", "see  https://a.example/x now", "güzel 👍", "e\u0301 ", "", None),
    *("id 00000000000.", "call 000-000-000 or a@b.example", "Crème Brûlée Jr.", "λόγος שָׁלוֹם 日本"),
]


def first_number(text):
    found = re.search(r"\d+", text)
    return int(found[0]) if found else None


def parse_log(line):
    found = LOG.match(line)
    return found.groupdict() if found else None


def unaccent(text):
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def tidy_review(text):
    return GAPS.sub(" ", LINK.sub(" ", unicodedata.normalize("NFC", text))).strip()


def mask(text):
    for pattern, label in (ACCOUNT, "<account>"), (MOBILE, "<mobile>"), (MAILBOX, "<mail>"):
        text = pattern.sub(label, text)
    return text


def ascii_key(text):
    key = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode("ascii")
    return re.sub(f"[{re.escape(string.punctuation)} ]+", " ", key.lower()).strip()


def has_foreign_script(text):
    for character in filter(str.isalpha, text):
        try:
            if "LATIN" not in unicodedata.name(character):
                return True
        except ValueError:
            continue
    return False


JOBS = [first_number, parse_log, unaccent, tidy_review, mask, ascii_key, has_foreign_script]


@pytest.mark.parametrize("function", JOBS)
def test_agrees_with_cpython(function, engine):
    check(function, TEXTS)


def test_builds_for_a_gpu(toolkit):
    assert gu.compile(tidy_review, pl.String, arch="sm_90").cubin.startswith(b"\x7fELF")
