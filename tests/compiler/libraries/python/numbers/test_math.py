"""`math` where it is hard to follow. The table of `types/numbers` has each of its functions."""

import math

import pytest

from tests.comparisons.vectors import assert_rejected
from tests.helpers import check

pytestmark = pytest.mark.optimised


def test_powers_and_logarithms_that_must_be_exact(engine):
    check(lambda n: int(n**0.5), [k * k for k in range(3000)])
    powers = [10**k for k in range(19)]
    check(lambda n: (int(math.log10(n)), int(math.log(n, 10))), powers, reruns=None)
    check(lambda n: math.log2(n), [2**k for k in range(63)])
    check(math.gamma, [float(n) for n in range(1, 15)])


def test_hypot_at_the_top_of_the_range(engine):
    check(math.hypot, [1.7976931348623157e308], [3e16], reruns=1)


def test_gamma_functions(engine):
    check(lambda x: (math.gamma(x), math.lgamma(x)), [0.3, 3.7, 25.5, 100.1, -4.5], ulps=64)


def test_functions_whose_ptx_holds_several_functions(engine):
    values = [0.5, 2.0, 1e6, 1e22]
    for function in (math.sin, math.cos, lambda x: pow(x, 1.7), lambda x: 2 ** (x % 9)):
        check(function, values, ulps=4)


def test_a_float32_cannot_be_truncated():
    assert_rejected("math.trunc(np.float32(A[0]))", math=math)
