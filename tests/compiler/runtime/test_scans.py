"""The routines that go through text by blocks: as a CPU runs them, and as a GPU's thread does."""

import contextlib
import ctypes
import json
import mmap
import random
import re
import unicodedata

import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.cache import routines
from polars_gpu_udf.cache.memory import Memo
from polars_gpu_udf.compiler.backend import intrinsics, vector_intrinsics
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.runtime.core import octets
from polars_gpu_udf.compiler.types.text import strings
from tests.comparisons.tables import assert_builds, texts
from tests.helpers import assert_rows, check, run

RNG = random.Random(0)
PIECES = [*'aAZz@[`{7  \0\x1f\x7f\n\x85\xa0©éÉßİ\u0301\u1680\u2003\u2028“ﬁ\u3000あ日🙂"\\', "\r\n"]
PIECES += ["a" * 9, "Hello World", "the quick brown fox jumps over a dog", "needle"]
WHOLES = [text for most in (3, 12, 80) for text in texts(RNG, PIECES, 300, most)]
PARTS = [
    RNG.choice([text[5:45], text[-3:], text[:-1] + "a", RNG.choice(PIECES)]) for text in WHOLES
]
NUMBER, MAILBOX = re.compile(r"[7é日]+"), re.compile(r"\w+@")


def scans(text, part):
    words, quoted = (
        text.split(),
        json.dumps(text) if len(part) > 1 else json.dumps(text, ensure_ascii=False),
    )
    return {
        "found": [text.find(part), text.rfind(part), text.count(part), text.count("a")],
        "counts": [len(text), len(text.split()), len(set(words)), words.count(part)],
        "words": [f"{len(word)}{word}" for word in words[1:]],
        "parts": [*text.splitlines(), *NUMBER.findall(text), MAILBOX.sub("", text)],
        "cases": [text.lower(), text.upper(), unicodedata.normalize("NFKC", text)],
        "built": [part[:2].join(words), text[len(part) :: -2], text[2::3], part * 5],
        "coded": [quoted, str(json.loads(quoted)), text.encode("ascii", "ignore").decode()],
    }


@pytest.fixture(params=["vectors", "words"])
def way(request, monkeypatch):
    """With `words`, the CPU engine runs the code that is meant for a GPU."""
    if request.param == "words":
        real = routines.fingerprint
        monkeypatch.setitem(intrinsics._CPU, "has_vectors", vector_intrinsics.GPU["has_vectors"])
        monkeypatch.setattr(routines, "_modules", Memo(4096))
        monkeypatch.setattr(
            routines, "fingerprint", lambda r: real(r) + "words" * ("has_vectors" in r.scope())
        )
    gu.clear_cache()
    with gu.Config(engine="cpu"):
        yield
    gu.clear_cache()


# The string at an address. Only our own functions have stand-ins.
text_at = eval("lambda address, size: None", {"__name__": octets.__name__})
function(text_at, folds=False)(lambda t, at, size: strings.make(t, at.operand, size.operand))


@contextlib.contextmanager
def between_guards(items):
    """Addresses and sizes. Each text starts or ends a page, between two that cannot be read."""
    page, protect = mmap.PAGESIZE, ctypes.CDLL(None).mprotect
    with mmap.mmap(-1, (2 * len(items) + 1) * page) as memory:
        base, places = ctypes.addressof(ctypes.c_char.from_buffer(memory)), []
        for index, data in enumerate(item.encode() for item in items):
            offset = (2 * index + 1) * page + (page - len(data)) * (index % 3 > 0)
            memory[offset : offset + len(data)] = data
            places.append((base + offset, len(data)))
        for index in range(len(items) + 1):
            assert protect(ctypes.c_void_p(base + 2 * index * page), ctypes.c_size_t(page), 0) == 0
        yield zip(*places)


def test_scans_agree_and_stay_on_their_pages(way):
    rows, before = list(zip(WHOLES, PARTS)), gu.stats()
    with between_guards(WHOLES) as wholes, between_guards(PARTS) as parts:
        got = run(lambda a, b, c, d: scans(text_at(a, b), text_at(c, d)), *wholes, *parts)
    assert_rows(got.to_list(), [scans(*row) for row in rows], rows)
    assert (gu.stats() - before).rows_python == 0


def decoded(blob):
    try:
        return blob.decode()
    except UnicodeDecodeError:
        return "?" + blob.decode(errors="replace")


def test_broken_utf8_is_found_anywhere(way):
    odd = [0x41, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0, 0xC1, 0xC2, 0xE0, 0xED, 0xF0, 0xF4, 0xF5]
    pieces, blobs = [*"aé日\u0800\ud7ff\U00010000\U0010ffff", "a" * 20], []
    for data in map(str.encode, texts(RNG, pieces, 6000, 20)):
        at = RNG.randrange(len(data) + 1)
        blobs.append(data[:at] + bytes(RNG.choices(odd, k=at % 3)) + data[at + RNG.randrange(3) :])
    check(decoded, blobs)


def test_a_part_that_nearly_matches_everywhere(way):
    """Comparing at each place would take minutes, as Python's own `rfind` does."""
    part, text = "a" * 10**5 + "b" + "a" * 10**5, "a" * 10**6
    got = run(lambda s, p: [s.find(p), s.rfind(p)], [text, text + part + text], [part, part])
    assert got.to_list() == [[-1, -1], [len(text), len(text)]]


@pytest.mark.gpu
def test_scans_on_a_gpu():
    check(scans, WHOLES, PARTS, engine="gpu")


def test_scans_build_for_a_gpu(toolkit):
    assert_builds(lambda s: " ".join(NUMBER.sub("", s).lower().split())[::-1], pl.String)
