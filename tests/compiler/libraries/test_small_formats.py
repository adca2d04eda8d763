"""`struct`, `csv`, `ast`, `fnmatch`, `difflib` and code pages on seeded input, against CPython."""

import ast
import csv
import difflib
import fnmatch
import json
import random
import socket
import struct

import polars as pl
import pytest

from tests.helpers import check
from tests.tables import assert_builds, check_all, combined, texts

RNG = random.Random(0)
NAMES = {module.__name__: module for module in (ast, csv, difflib, fnmatch, json, socket, struct)}
LAYOUTS = ["!bHiQ", "<2h x ?3s q", "@b i h d", "=f B", ">d 0s L"]


def test_struct(engine):
    data = [RNG.randbytes(32) for _ in range(200)]
    sources = [f"repr(struct.unpack({f!r}, a[:{struct.calcsize(f)}]))" for f in LAYOUTS]
    check_all(sources, NAMES, data, share=0.05)
    values = [
        f"struct.pack({f!r}, *struct.unpack({f!r}, a[:{struct.calcsize(f)}]))" for f in LAYOUTS
    ]
    check_all(values, NAMES, data, share=0.05)
    sources = [
        "struct.pack('>hf2s', a, a / 3, b'abc'[: a % 4])",
        "struct.unpack('B', bytes(a % 3))",
    ]
    check_all(sources, NAMES, [0, 1, -2, 2**15 - 1, 2**15], errors=["struct.error"], share=0.2)


def test_addresses_as_numbers(engine):
    def following(text):
        (number,) = struct.unpack("!I", socket.inet_aton(text))
        return socket.inet_ntoa(struct.pack("!I", number + 1))

    check(following, ["10.0.0.255", "0.0.0.0", "010.1.1.1", "1.2"], reruns=2)


def test_csv(engine):
    lines = [*texts(RNG, ['"', '""', ",", ",", ";", " ", "a", "é", '"a,b"', "'"], 600), "a,b\r\n"]
    for dialect in "", ", skipinitialspace=True", ", delimiter=';', quotechar=\"'\"":
        check_all([f"list(csv.reader([a]{dialect}))"], NAMES, lines, share=0.25)


def literal(depth):
    scalars = [
        None,
        True,
        False,
        RNG.randint(-99, 99),
        RNG.uniform(-1, 1) * 10 ** RNG.randint(-9, 20),
    ]
    options = [*scalars, *texts(RNG, ["'", '"', "\\", "\n", "é", "True", "a"], 3, most=4)]
    if depth:
        items = [literal(depth - 1) for _ in range(RNG.randrange(4))]
        options = [items, {f"k'{index}": item for index, item in enumerate(items)}]
    return RNG.choice(options)


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
def test_literal_eval(engine):
    sources, errors = (
        ["json.dumps(ast.literal_eval(a))"],
        ("ValueError", "SyntaxError", "TypeError"),
    )
    literals = [repr(literal(RNG.randrange(3))) for _ in range(300)]
    check_all(sources, NAMES, literals, errors=errors)
    pieces = [*"[]{},:'\"\\ -+.e01", "'a'", "True", "None", "null", "true", "NaN", "\n", "/", "()"]
    check_all(sources, NAMES, texts(RNG, pieces, 3000, most=4), errors=errors, share=1)


def test_fnmatch(engine):
    patterns = ["*.c?v", "[!a]*a*", "a[.]", "[", "*"]
    sources = [f"[fnmatch.fnmatch(a, pattern) for pattern in {patterns}]"]
    check_all(sources, NAMES, texts(RNG, ["a", ".csv", ".", "[", "\n"], 200, most=4))


def test_difflib(engine):
    words = [*texts(RNG, ["a", "b", "ab", "é", " ", "c"], 120), "abc " * 60, "cab " * 55]
    names = NAMES | {"CHOICES": [*words[:12], "abc"]}
    sources = [
        "difflib.SequenceMatcher(None, a, b).ratio()",
        "difflib.get_close_matches(a, CHOICES)",
    ]
    check_all(sources, names, words, words[1:] + words[:1])


def test_code_pages(engine):
    handlers = "strict", "ignore", "replace"
    sources = [f"a.encode({e!r}, {h!r})" for e in ("cp1252", "mac-roman") for h in handlers]
    sources += ["a.encode('cp037', 'replace') + a.encode('utf-16') + a.encode('utf-16-be')"]
    check_all(sources, NAMES, texts(RNG, [*"a?é€Ω\x81😀\ufffe"], 200, most=3))
    sources = [f"a.decode({e!r}, {h!r})" for e in ("cp1252", "utf-8-sig") for h in handlers]
    data = [
        RNG.choice([b"", b"\xef\xbb\xbf", b"\xef\xbb"]) + RNG.randbytes(n % 9) for n in range(300)
    ]
    check_all(sources, NAMES, data)


def test_they_build_for_a_gpu(toolkit):
    sources = ["struct.pack('f', len(a))", "next(csv.reader([a]))", "len(ast.literal_eval(a))"]
    sources += ["difflib.SequenceMatcher(None, a, 'b').ratio()", "a.encode('cp1252')"]
    assert_builds(combined(sources, NAMES, ()), pl.String)
