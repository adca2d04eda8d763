"""Keys are the same if they are equal and hash alike, while a list asks only for equality."""

import dataclasses
import enum

import numpy as np
import pytest

import polars_gpu_udf as gu
from tests.comparisons.odd_arguments import check_each
from tests.comparisons.tables import check_all
from tests.helpers import check, run


@dataclasses.dataclass(frozen=True)
class Reading:
    value: float


class Rate(enum.Enum):
    LOW = 0.1
    HIGH = 0.5


NAMES = {
    **{"np": np, "Reading": Reading, "Rate": Rate},
    "TENTHS": [n / 10 for n in range(20)],
    "SINGLES": [np.float32(n / 10) for n in range(20)],
    "PAIRS": [(n / 10, n) for n in range(20)],
    "BY_SINGLE": {np.float32(0.1): 1, np.float32(0.5): 2},
    "LARGE": [float(2**53 + 2 * n) for n in range(20)],
    "WHOLE": list(range(2**24 + 1, 2**24 + 21)),
}


def test_a_float32_as_a_key(engine):
    sources = [
        "{0.1: 1, 0.5: 2}.get(np.float32(a), 0)",
        "{16777217: 1}.get(np.float32(a), 0)",
        "np.float32(a) in {0.1, 0.5}",
        "(np.float32(a), 1) in {(0.1, 1), (0.5, 1)}",
        "len({a, np.float32(a), np.float64(a)})",
        "len({Reading(a), Reading(np.float32(a))})",
        "BY_SINGLE.get(a, 0)",
        "Rate(np.float32(a)).name",
    ]
    check_all(sources, NAMES, [0.1, 0.5, 2.0**24])


def test_a_float32_in_a_sequence(engine):
    sources = [
        "np.float32(a) in TENTHS",
        "np.float32(a) in WHOLE",
        "a in SINGLES",
        "(np.float32(a), 1) in PAIRS",
        "[0.1, 0.5].index(np.float32(a))",
        "(a, 0.1).count(np.float32(a))",
        "[a] == [np.float32(a)]",
        "{'k': a} == {'k': np.float32(a)}",
    ]
    check_all(sources, NAMES, [0.1, 0.5, 2.0**24])


def test_numpys_integers_and_booleans(engine):
    sources = [
        "{2.0**53: 1, 1.0: 2}.get(np.int64(a), 0)",
        "{2**53 + 1: 1}.get(np.float64(a), 0)",
        "np.uint64(a) in {2.0**53, 1.0}",
        "{1: 1, 0.0: 2}[np.bool_(a)]",
        "len({a, np.int64(a), np.bool_(a)})",
    ]
    check_all(sources, NAMES, [0, 1, 2**53 + 1])
    check(lambda n: np.int64(n) in NAMES["LARGE"], [1, 2**53 + 1], reruns=1)


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
def test_a_float16_is_left_to_the_interpreter():
    halves = [np.float16(n / 10) for n in range(20)]
    check(lambda x: (x in halves, x in set(halves)), [0.1, 0.5], engine="auto", reruns=2)


def test_a_tuple_of_lists_is_no_key():
    with pytest.raises(gu.CompileError, match="`list` as a key"):
        run(lambda xs: tuple([[x] for x in xs]) in {"a": 1}, [[1]], engine="cpu")


def test_pop_takes_one_default(engine):
    check_each("m.pop(s, 0, 1)", "m.pop(s, SENTINEL) is SENTINEL", SENTINEL=object())
