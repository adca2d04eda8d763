"""Whole functions that clean and pick apart text with regular expressions."""

import re
import string
import unicodedata

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.helpers import check
from tests.samples.messages import MESSAGES

LOG = re.compile(r'(?P<ip>\S+) \S+ \S+ \[[^\]]+\] "(?P<method>\w+) (?P<path>\S+) [^"]*" (?P<status>\d{3})')  # fmt: skip
LINK, GAPS = re.compile(r"https?://\S+|www\.\S+"), re.compile(r"\s+")
ACCOUNT, MOBILE = re.compile(r"\b\d{11}\b"), re.compile(r"(?:\+\d{2}\s?)?\d{3}[ -]\d{3}[ -]\d{3}")
MAILBOX = re.compile(r"\b[\w.+-]+@[\w.-]+\.[A-Za-z]{2,}\b")


def first_number(text):
    found = re.search(r"\d+", text)
    return int(found[0]) if found else None


def parse_log(line):
    found = LOG.match(line)
    return found.groupdict() if found else None


def tidy_review(text):
    return GAPS.sub(" ", LINK.sub(" ", unicodedata.normalize("NFC", text))).strip()


def mask(text):
    for pattern, label in (ACCOUNT, "<account>"), (MOBILE, "<mobile>"), (MAILBOX, "<mail>"):
        text = pattern.sub(label, text)
    return text


def ascii_key(text):
    key = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode("ascii")
    return re.sub(f"[{re.escape(string.punctuation)} ]+", " ", key.lower()).strip()


@pytest.mark.parametrize("function", [first_number, parse_log, tidy_review, mask, ascii_key])
def test_functions_as_people_write_them(function, engine):
    check(function, MESSAGES)


def test_builds_for_a_gpu(toolkit):
    assert gu.compile(tidy_review, pl.String, arch="sm_90").cubin.startswith(b"\x7fELF")
