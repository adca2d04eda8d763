"""A warp's threads share the scans of a long row."""

import random

import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.core import warps
from polars_gpu_udf.compiler.runtime.strings import shared_scans
from polars_gpu_udf.compiler.runtime.strings.encodings import UTF_8
from polars_gpu_udf.compiler.values import kinds
from tests.helpers import check

RNG = random.Random(0)
PIECES = ["a", "Word", " ", " ", "\n", "é", "€", "😀", "\u2003", "ab"]
TEXTS = [
    "".join(RNG.choices(PIECES, k=RNG.randrange(700, 9000))) + "needle"[:k]
    for k in range(7)
    for _ in range(4)
]
BLOBS = [text.encode()[: -k or None] + bytes([128] * (k % 6)) for k, text in enumerate(TEXTS)]
BLOBS += [TEXTS[0].encode()[:at] + b"\xe2\x82" + TEXTS[0].encode() for at in range(60, 68)]


def is_valid(blob):
    try:
        return len(blob.decode()) >= 0
    except UnicodeDecodeError:
        return False


def scans(text):
    return {
        "found": [text.find("needle"), text.find("😀é a"), text.find("n"), text.find(" ")],
        "counts": [len(text), text.count("a"), text.count("ab"), len(text.split())],
        "texts": [text.lower(), text.upper(), text[3:] + text, text.replace("needle", "é")],
    }


def test_long_rows_get_the_same_answers(engine):
    check(scans, [*TEXTS, None, "", "short"] + ["ab " * 500] * 300)
    check(is_valid, BLOBS)


def test_it_builds_for_a_gpu(toolkit):
    assert "shared" in gu.compile(scans, pl.String, arch="sm_90").ptx


# What all of a warp's helpers come to, one after the other. Only our own functions have stand-ins.
helped = eval("lambda *arguments: None", {"__name__": shared_scans.__name__})


@function(helped, folds=False)
def _helped(t, routine, initial, text, part, first):
    box, (at, size, *_) = t.allocate(64, aligned=True), text.parts
    part_at, part_size, *_ = part.parts
    words = {warps.RESULT: size if kinds.known(initial) else 0, warps.TEXT: at, warps.SIZE: size}
    words |= {warps.FIRST: kinds.known(first) or part_at, warps.SECOND: part_size}
    for offset, word in words.items():
        t.call(p.store, box + offset, word)
    helper = t.variable(warps.HELPERS - 1)
    for _ in range(warps.HELPERS):
        t.call(getattr(shared_scans, kinds.known(routine)), box, helper)
        t.assign(helper, helper - 1)
    return kinds.integer(t.call(p.load, box + warps.RESULT))


@pytest.mark.parametrize(
    ("routine", "initial", "first", "want", "rows"),
    [
        ("help_search", True, 0, lambda s, part: len(s.partition(part)[0].encode()), TEXTS),
        ("help_count_words", False, 0, lambda s, part: len(s.split()), TEXTS),
        ("help_validate", True, UTF_8, lambda blob, part: len(blob) * is_valid(blob), BLOBS),
    ],
)
def test_the_pieces_join_up(routine, initial, first, want, rows):
    frame = pl.DataFrame({"text": rows, "part": [RNG.choice(["needle", "😀é a"]) for _ in rows]})
    function = eval(f"lambda text, part: helped({routine!r}, {initial}, text, part, {first})")
    got = frame.select(gu.map(function, "text", "part", engine="cpu"))
    assert got["text"].to_list() == [want(*row) for row in frame.rows()]
