"""Functions of text, lists and libraries: each with its input, and what a user would write instead.

`rows` is the size that the targets mean. `native` is the same work in Polars expressions, where there is one.
"""

import hashlib
import json
import math
import random
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from typing import Any
from urllib.parse import urlparse

import numpy as np
import polars as pl

x = pl.col("x")


@dataclass(frozen=True)
class Query:
    function: Callable[[Any], Any]
    column: Callable[[int], pl.Series]
    rows: int
    native: pl.Expr | None = None
    dtype: Any = None


def integers(rows, high, seed=0):
    return pl.Series(np.random.default_rng(seed).integers(0, high, rows))


def digits(rows, high, seed=0):
    return integers(rows, high, seed).cast(pl.String)


def pick(rows, values, seed=0):
    return pl.Series(values).gather(integers(rows, len(values), seed))


WORDS = ["alpha", "Bravo", "café", "delta", "Echo", "München", "golf", "Hotel", "señor", "kilo"]
COUNTRIES = {"DE": "Germany", "JP": "Japan", "BR": "Brazil", "CI": "Côte d'Ivoire"}


def phrases(rows):
    return " " + pick(rows, WORDS, 1) + " " + pick(rows, WORDS, 2) + " " + digits(rows, 10**4)


def documents(rows):
    """About 800 bytes and 120 words each."""
    return phrases(rows * 40).reshape((rows, 40)).arr.join("")


def codes(rows):
    return pick(rows, [*COUNTRIES, "FR", "US"])


def numerals(rows):
    return digits(rows, 10**9).scatter(np.arange(0, rows, 20), "n/a")


def urls(rows):
    host = pick(rows, ["www.example.com", "Shop.example.org:8080", "api.example.net"])
    return "https://" + host + "/users/" + digits(rows, 10**6) + "?page=" + digits(rows, 50, 1)


def log_lines(rows):
    who = "192.0.2." + digits(rows, 256) + ' - - [10/Oct/2025:13:55:36 +0000] "GET /users/'
    return who + digits(rows, 10**6, 1) + ' HTTP/1.1" ' + pick(rows, ["200", "404"]) + " 512"


def payloads(rows):
    user = '{"kind": "order", "user": {"id": ' + digits(rows, 10**6) + ', "name": "'
    return user + pick(rows, WORDS) + '"}, "items": [1, 2], "total": ' + digits(rows, 999) + ".5}"


def vectors(rows):
    return pl.Series(np.random.default_rng(0).random((rows, 128), np.float32))


def readings(rows):
    return pl.Series(np.random.default_rng(0).random((rows, 12))).arr.to_list()


def prices(rows):
    return (digits(rows, 10**5) + "." + digits(rows, 10, 1) + "9").cast(pl.Decimal(18, 2))


def parse_int(s):
    try:
        return int(s)
    except ValueError:
        return None


M = 1_000_000
COLUMNS = {
    "length": Query(lambda s: len(s), phrases, 20 * M, x.str.len_chars()),
    "strip_lower": Query(
        lambda s: s.strip().lower(), phrases, 20 * M, x.str.strip_chars().str.to_lowercase()
    ),
    "parse_int": Query(parse_int, numerals, 20 * M, x.cast(pl.Int64, strict=False)),
    "lookup": Query(lambda s: COUNTRIES.get(s, s), codes, 20 * M, x.replace(COUNTRIES)),
    "format_id": Query(
        lambda n: f"ID-{n:010d}",
        lambda n: integers(n, 10**9),
        20 * M,
        "ID-" + x.cast(pl.String).str.zfill(10),
    ),
    "split": Query(lambda s: s.split(" "), phrases, 5 * M, x.str.split(" ")),
    "word_count": Query(
        lambda s: len(s.lower().split(" ")),
        documents,
        M,
        x.str.to_lowercase().str.split(" ").list.len(),
    ),
    "vector_norm": Query(
        lambda v: math.sqrt(sum(a * a for a in v)), vectors, M, (x * x).arr.sum().sqrt()
    ),
}

LOG = re.compile(
    r'(?P<ip>\S+) \S+ \S+ \[[^\]]+\] "(?P<method>\w+) (?P<path>\S+) [^"]*" (?P<status>\d{3})'
)


def first_number(s):
    found = re.search(r"\d+", s)
    return int(found[0]) if found else None


def parse_log(line):
    found = LOG.match(line)
    return found.groupdict() if found else None


def unaccent(s):
    return "".join(c for c in unicodedata.normalize("NFKD", s) if not unicodedata.combining(c))


TEXT = {
    "first_number": Query(
        first_number, phrases, 10 * M, x.str.extract(r"(\d+)").cast(pl.Int64), pl.Int64
    ),
    "mask_ids": Query(
        lambda u: re.sub(r"/\d+", "/:id", u),
        urls,
        10 * M,
        x.str.replace_all(r"/\d+", "/:id"),
        pl.String,
    ),
    "parse_log": Query(
        parse_log,
        log_lines,
        5 * M,
        x.str.extract_groups(LOG.pattern),
        pl.Struct(dict.fromkeys(LOG.groupindex, pl.String)),
    ),
    "unaccent": Query(
        unaccent, phrases, 10 * M, x.str.normalize("NFKD").str.replace_all(r"\p{Mn}", ""), pl.String
    ),
    "json_field": Query(
        lambda p: json.loads(p)["user"]["id"],
        payloads,
        5 * M,
        x.str.json_path_match("$.user.id").cast(pl.Int64),
        pl.Int64,
    ),
    "sha256": Query(
        lambda s: hashlib.sha256(s.encode()).hexdigest(), phrases, 10 * M, None, pl.String
    ),
    "hostname": Query(lambda u: urlparse(u).hostname, urls, 10 * M, None, pl.String),
}

TARGET = np.random.default_rng(1).random(128, np.float32)


def with_tax(price):
    return (price * Decimal("1.19")).quantize(Decimal("0.01"), rounding=ROUND_HALF_UP)


def cosine(v):
    v = np.asarray(v)
    return float(np.dot(v, TARGET) / (np.linalg.norm(v) * np.linalg.norm(TARGET)))


def simulate(seed):
    rng = random.Random(seed)
    return sum(max(math.exp(0.2 * rng.gauss(0, 1)) - 1, 0) for _ in range(200)) / 200


NUMBERS = {
    "with_tax": Query(with_tax, prices, 20 * M, None, pl.Decimal(18, 2)),
    "cosine": Query(cosine, vectors, M, None, pl.Float64),
    "z_of_last": Query(
        lambda xs: (xs[-1] - xs.mean()) / xs.std(), readings, 5 * M, None, pl.Float64
    ),
    "simulate": Query(simulate, lambda n: integers(n, 10**9), M, None, pl.Float64),
    "commonest_word": Query(
        lambda s: Counter(s.split()).most_common(1)[0][0], documents, M, None, pl.String
    ),
}


def drawdown(window):
    """For `rolling_map`, over windows of 50."""
    return (1 - window / window.cum_max()).max()
