"""`struct` on seeded input, against CPython."""

import random
import struct

from tests.comparisons.tables import assert_builds, check_all
from tests.helpers import sweep

RNG = random.Random(0)
NAMES = {"struct": struct}
LAYOUTS = ["!bHiQ", "<2h x ?3s q", "@b i h d", "=f B", ">d 0s L"]


def test_packing_and_unpacking(engine):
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


@sweep
def test_builds_for_a_gpu(toolkit):
    assert_builds(lambda text: struct.pack("f", len(text)))
