"""`base64`, `binascii` and hexadecimal digits, against CPython."""

import base64
import binascii
import random

import pytest

from tests.comparisons.odd_arguments import check_each
from tests.comparisons.tables import check_all, texts
from tests.samples.binaries import ERRORS, binaries

pytestmark = pytest.mark.usefixtures("engine")
NAMES = {"base64": base64, "binascii": binascii}


def test_spelling_bytes_in_digits():
    encoders = "b64encode", "urlsafe_b64encode", "b32encode", "b16encode"
    sources = [f"base64.{name}(a)" for name in encoders]
    sources += [f"base64.{name.replace('enc', 'dec')}(base64.{name}(a))" for name in encoders]
    sources += [
        "a.hex()",
        "a.hex(':')",
        "a.hex(' ', -2)",
        "a[1:].hex('-', 3)",
        "binascii.hexlify(a)",
    ]
    sources += ["binascii.b2a_base64(a)", "base64.b64encode(a, b'.~').decode()"]
    check_all(sources, NAMES, binaries([*map(chr, range(256))], 7, most=14), errors=())


def test_reading_digits_that_may_be_malformed():
    rng = random.Random(8)
    bodies = texts(rng, ["QUJD", "AB", "A", "7", "4a", "a", "F2"] * 6 + [*" \n!é/"], 3000, 6)
    rows = [body + "=" * rng.choice([0, 0, 0, 0, 1, 2, -len(body) % 8]) for body in bodies]
    sources = ["base64.b64decode(a)", "base64.b64decode(a.rstrip('=') + '===')", "bytes.fromhex(a)"]
    sources += ["binascii.unhexlify(a)", "base64.b16decode(a)", "binascii.a2b_base64(a.encode())"]
    check_all(sources, NAMES, [*rows, "QQ==QQ==", "=QQ=", "Q=Q="], errors=ERRORS, share=0.001)
    sources = ["base64.b64decode(a, validate=True)", "base64.b32decode(a, casefold=True)"]
    check_all(sources, NAMES, rows, errors=ERRORS, share=0.3)


def test_options_that_are_no_booleans(engine):
    check_each(
        "base64.b64decode(b + b, validate=x)",
        "binascii.a2b_base64(b + b, strict_mode=None)",
        "binascii.b2a_base64(b, newline=None)",
    )
