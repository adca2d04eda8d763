"""`bytes` and encodings, against CPython."""

import base64
import binascii
import codecs
import random

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.comparisons.odd_arguments import check_each
from tests.comparisons.tables import assert_builds, check_all, combined, texts
from tests.helpers import check, sweep
from tests.samples.binaries import ERRORS, binaries

pytestmark = pytest.mark.usefixtures("engine")

NAMES = {"base64": base64, "binascii": binascii, "codecs": codecs, "CODES": {b"a": 1, b"": 2}}
NAMES["MANY"] = {bytes([byte]) * 2: bytes([byte]) for byte in range(256)}
PIECES = [*"aaAB7 ,,\t\r\n\x00\x1c'\"\\-\x85\xa0\xff", "\xc3\xa9", "\r\n"]
BROKEN = [
    *"a\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xe0\xe1\xed\xf0\xf4\xf5",
    "\xe2\x82\xac",
    "\xf0\x9f\x98",
]


def numbers(low, high, count=600):
    return random.Random(0).choices(range(low, high), k=count)


METHODS = {
    "operators": [
        *("a + b + b'!'", "a * c", "[a == b, a != b, a < b, a >= b, b in a, bool(a)]", "c in a"),
        *("a[c]", "a[c:]", "a[1:c]", "a[::c]", "[len(a), sum(a), max(a, default=0)]"),
        *("CODES.get(a, 5)", "MANY.get(a[:2])", "bytes([c + 5, 65])"),
    ],
    "searching": [
        *("[a.find(b), a.rfind(b, c), a.find(97, 1, c), a.count(b), a.count(b, c)]", "a.index(b)"),
        "[a.startswith(b), a.endswith((b, b'a')), a.startswith(b, c), a.endswith(b, 0, c)]",
        *("a.partition(b)", "a.rpartition(b)", "[a.strip(), a.lstrip(b), a.rstrip(b)]"),
        *("[a.removeprefix(b), a.removesuffix(b)]", "a.replace(b, b'<>', c)"),
        "[a.lower(), a.upper(), a.swapcase(), a.capitalize(), a.title(), a.expandtabs(3)]",
        "[a.isalpha(), a.isalnum(), a.isdigit(), a.isspace(), a.isascii(), a.islower(), a.isupper(), a.istitle()]",
        *("a.translate(bytes.maketrans(b'aB', b'xy'), b)", "[a.zfill(c), a.center(c + 3, b'*')]"),
    ],
    "splitting": [
        *("a.split()", "a.split(b, c)", "a.rsplit(None, c)", "b.join(a.rsplit(b',', 1))"),
        *("a.splitlines(c > 0)", "bytes(c)", "repr(a)", "bytes(x ^ 1 for x in a)"),
    ],
}


@pytest.mark.parametrize(
    "group", ["operators", "searching", pytest.param("splitting", marks=sweep)]
)
def test_methods(group):
    columns = binaries(PIECES, 1), binaries(PIECES, 2, most=2), numbers(-6, 7)
    check_all(METHODS[group], NAMES, *columns, errors=("ValueError", "IndexError"))


def test_decoding():
    sources = ["a.decode()", "str(a, 'utf8', 'replace')", "a.decode(errors='ignore')"]
    sources += ["a.decode('ascii')", "a.decode('ascii', 'replace')", "len(a.decode('latin-1'))"]
    check_all(
        [*sources, "codecs.decode(a, 'latin1')"], NAMES, binaries(BROKEN, 3, 5, 3000), errors=ERRORS
    )


def test_encoding():
    sources = ["a.encode()", "a.encode('ascii')", "a.encode('ascii', 'ignore').decode('ascii')"]
    sources += ["bytes(a, 'latin-1')", "a.encode('iso-8859-1', errors='replace')"]
    check_all(sources, NAMES, texts(random.Random(4), "aaz\x7f\x80éÿĀ€😀", 300, 4), errors=ERRORS)


def test_escapes():
    pieces = ["a", "é", r"\n", r"\t", "\\\\", r"\x41", r"\u20ac", r"\U0001F600", r"\'", "0"]
    rows = [*texts(random.Random(5), pieces, 200), r"\101", r"\N{DIGIT ONE}"]
    check(lambda x: codecs.decode(x, "unicode-escape"), rows, reruns=2)


def test_integers():
    sources = ["int.from_bytes(a[:7], 'little')", "int.from_bytes(a[:8], signed=True)"]
    sources += ["int.from_bytes(a, 'big') % 1000003", "int.from_bytes(a, 'little') & 0xFFFFF"]
    sources += ["int.from_bytes(a) % (2**63 - 25)", "b.to_bytes(c, 'little', signed=True)"]
    sources += ["b.to_bytes(c + 1)", "int(a.hex() or '-0x_f', 16) % 97", "int(b' 12' + a[:0])"]
    values = [
        sign * 2**bits + step for sign in (1, -1) for bits in (0, 7, 8, 15, 62) for step in (0, -1)
    ]
    columns = binaries("\x00\x01\x7f\x80\xff", 6, most=24), values * 30, numbers(-1, 10)
    check_all(sources, NAMES, *columns, errors=ERRORS, share=0.05)


def test_a_loop_keeps_only_the_bytes_that_it_carries():
    def stretched(data):
        for turn in range(3000):
            data = data[::-1][:20] + bytes([turn & 255]) * 2
        return data

    check(stretched, [b"", b"\xffabc" * 9])


def test_captured_bytes_may_change_between_queries():
    for salt in b"", b"\xff", b"longer than a word":
        check(lambda data: salt + data[: len(salt)], [b"abc"])  # noqa: B023


def test_binary_columns_nest():
    rows = [{"key": b"\xff" * 20, "parts": [b"", None, b"\x00a"]}, {"key": None, "parts": []}, None]
    result = check(lambda row: [row["key"], *row["parts"]], rows)
    assert result.dtype == pl.List(pl.Binary)


@pytest.mark.parametrize(
    "source", ["a.encode('shift-jis')", "a.encode(errors='mine')", "b'%d' % len(a)"]
)
def test_what_is_not_known_is_refused(source):
    assert not gu.explain(eval(f"lambda a: {source}"), pl.String).compiles


@sweep
def test_it_builds_for_a_gpu(toolkit):
    sources = ["base64.b64decode(a).decode('utf-8', 'replace')", "a.encode('ascii').hex()"]
    assert_builds(combined(sources, NAMES, ()))


def test_unusual_arguments(engine):
    check_each(
        "b.hex(bytes_per_sep=x)",
        'b.replace(b"a", b"", 2**70)',
        "b.splitlines(2**70)",
        "b.zfill(np.uint8(1))",
    )
