"""The codecs `punycode` and `idna`, against CPython's."""

import random

import polars as pl

from tests.comparisons.tables import assert_builds, check_all, texts
from tests.helpers import sweep

RANDOM = random.Random(1)
ERRORS = ("UnicodeError",)


def test_punycode(engine):
    words = texts(
        RANDOM, ["a", "Z", "-", "9", "\x7f", "\x80", "ü", "例", "😀", "\U0010ffff"], 300, 30
    )
    encoded = [word.encode("punycode").swapcase() for word in words]
    check_all(["a.encode('punycode')", "b.decode('punycode')"], {}, words, encoded, errors=())


def test_names(engine):
    letters = [*map(chr, range(0x3B1, 0x3CA)), *"aZ-9_ßÜǅЖあー例한"]
    labels = ["".join(RANDOM.choices(letters, k=RANDOM.randint(1, 8))) for _ in range(99)]
    names = [".".join(RANDOM.choices([*labels, *["WWW"] * 30], k=i % 4)) for i in range(300)]
    names += ["example.org.", "bücher.example."]
    encoded = [name.encode("idna") for name in names]
    check_all(["a.encode('idna')", "b.decode('idna')"], {}, names, encoded, errors=())


@sweep
def test_what_is_malformed_or_rare_is_left_to_the_interpreter():
    pieces = [
        "xn--",
        "xn--",
        "XN--",
        ".",
        "-",
        "a",
        "99",
        "z",
        "tda",
        "@",
        "a" * 60,
        "é",
        "\u0301",
        "。",
    ]
    rows = texts(RANDOM, pieces, 400, 4)
    for source in "a.encode('idna')", "a.encode().decode('idna').encode('utf-8', 'replace')":
        check_all([source], {}, rows, errors=ERRORS, share=0.7)


@sweep
def test_it_builds_for_a_gpu(toolkit):
    assert_builds(lambda b: b.decode("idna"), pl.Binary)
