"""Constants of more than 127 bits."""

import hashlib
import math
import sys

import numpy as np
import pytest

import polars_gpu_udf as gu
from tests.helpers import check, run

LIMITS = 2**127, -(2**127) - 1, 10**255, -(10**255), 2**200, 2**200 - 1, 10**400, -(10**400)


def relations(x):
    bits = 0
    for limit in LIMITS:
        for holds in x < limit, x <= limit, limit < x, x >= limit, x == limit, limit != x:
            bits = 2 * bits + holds
    return bits


def test_comparing():
    check(relations, [0, -1, 2**63 - 1, -(2**63)], engine="cpu")
    near = [x for n in LIMITS[:6] for x in (float(n), *np.nextafter(float(n), [-np.inf, np.inf]))]
    check(relations, [*near, 0.0, math.inf, -math.inf, math.nan, sys.float_info.max], engine="cpu")


def test_a_number_that_outgrows_a_kernel_is_not_taken_to_be_small():
    def digest(text):
        return int(hashlib.sha256(text.encode()).hexdigest(), 16)

    check(lambda x: x * x * x * x < 10**60, [3, 2**62], reruns=1, engine="cpu")
    check(lambda x: x * x * x * x // 10**60 % 99, [3, 2**62], reruns=1, engine="cpu")
    check(lambda s: digest(s) < 2**255, list("abcdef"), reruns=None, engine="cpu")
    check(lambda s: digest(s) % 2**200 % 11, list("abcdef"), reruns=None, engine="cpu")


def test_moduli_masks_and_sentinels():
    def uses(x):
        least = 10**100
        for candidate in range(x % 5):
            least = min(least, x - candidate)
        return [x % 2**128 % 7, (2**256 - 1) & x, -x // 10**40, 0 if least == 10**100 else least]

    check(uses, [0, 12, 2**62], engine="cpu")
    check(lambda x: x % 10**40 % 7, [5, -5], reruns=1, engine="cpu")


def test_numpy_rounds_the_constant():
    with pytest.raises(gu.CompileError):
        run(lambda x: np.float64(x) == 2**200 - 1, [2.0**200], engine="cpu")
