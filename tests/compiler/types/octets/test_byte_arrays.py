"""`bytearray`, against CPython."""

import base64
import functools
import hashlib
import random

import polars as pl

import polars_gpu_udf as gu
from tests.comparisons.tables import assert_builds, check_all
from tests.helpers import check, sweep

RANDOM = random.Random(1)
DATA = [bytes(RANDOM.choices(b"ab, \0\xff", k=RANDOM.choice([0, 1, 5, 70]))) for _ in range(300)]


def exercise(data, steps):
    """What it held after each step, looked at last so that a later step could have spoilt it."""
    array = alias = bytearray(data)
    seen = []
    for step in steps:
        action, i, j = step % 10, step // 10 % 13 - 6, step // 130 % 13 - 6
        try:
            if action == 0:
                array.append(step % 300)
            elif action == 1:
                array += data[i:]
            elif action == 2:
                array[i] ^= 0x55
            elif action == 3:
                array[i:j] = alias[j:]
            elif action == 4:
                del array[:j]
            elif action == 5:
                array.insert(i, array.pop(j))
            elif action == 6:
                array.extend(byte // 2 for byte in array[:j])
            elif action == 7:
                array.remove(97)
            elif action == 8:
                array.reverse()
            else:
                array *= j % 3
        except (IndexError, ValueError):
            seen.append(b"error")
        seen.append(bytes(alias))
    return [*seen, data]


def test_any_changes(engine):
    check(exercise, DATA, [[RANDOM.randrange(10**4) for _ in range(12)] for _ in DATA])


def test_what_is_made_from_it_does_not_change_with_it(engine):
    def kept(data):
        array = bytearray(b"x") + data
        text, state, parts = array.decode("latin-1"), hashlib.md5(array), array.split(b",")
        joined, stripped, number = b"" + array, array.strip(), int.from_bytes(array)
        for index in range(len(array)):
            array[index] = 48
        parts[0].append(33)
        return f"{text} {state.hexdigest()} {parts} {joined} {stripped} {number % 997} {array}"

    check(kept, DATA)


def test_it_reads_as_bytes_do(engine):
    sources = ["v.find(b', ')", "v == a", "a < v[1:]", "97 in v", "v.hex()", "sum(v)", "bool(v)"]
    sources += ["repr(v.partition(b','))", "base64.b64encode(v)", "isinstance(v * 2, bytes)"]
    sources = [f"(lambda v: {source})(bytearray(a))" for source in sources]
    check_all(sources, {"base64": base64}, DATA, errors=())


def test_one_that_outlives_the_row_is_refused():
    shared, made = bytearray(b"a"), functools.cache(lambda: bytearray(1))
    for function in (lambda n: shared.append(n), lambda n: shared[n], lambda n: made().pop()):
        assert not gu.explain(function, pl.Int64).compiles


@sweep
def test_it_builds_for_a_gpu(toolkit):
    assert_builds(lambda b: bytearray(b).pop(1), pl.Binary)
