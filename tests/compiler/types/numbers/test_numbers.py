"""Operators, built-ins, `math` and NumPy's scalars against CPython, at the edges."""

import math
import random

import numpy as np
import polars as pl
import pytest
from hypothesis import strategies as st

from tests.comparisons.tables import assert_builds, check_all, texts
from tests.helpers import check, compare_everywhere, cpu_sweep, mostly_swept, run

pytestmark = pytest.mark.optimised

INF, NAN = math.inf, math.nan
INTS = [0, 1, -1, 2, -2, 3, 7, -7, 10, 63, 64, 2**31, 2**53, 2**53 + 1, -(2**53) - 1, 2**62]
INTS += [2**63 - 1, -(2**63), -(2**63) + 1]
FLOATS = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 0.1, 1e-320, 2.0**53, 2.0**63, -(2.0**63), 1e308]
FLOATS += [INF, -INF, NAN]

# For each letter: the dtype, its edge values, and a strategy for others
DOMAINS = {
    "i": (pl.Int64, INTS, st.integers(-(2**63), 2**63 - 1) | st.integers(-1000, 1000)),
    "u": (pl.UInt64, [0, 1, 2**53 + 1, 2**63, 2**64 - 1], st.integers(0, 2**64 - 1)),
    "s": (pl.Int8, [0, 1, -1, 2, 63, 64, 127, -128], st.integers(-20, 70)),
    "f": (pl.Float64, FLOATS, st.floats() | st.floats(-100, 100)),
    "b": (pl.Boolean, [False, True], st.booleans()),
}


def table(cases, ulps=0):
    """An ordinary run has each source once, and the sources of a row take its signatures in turn."""
    return [
        pytest.param(
            *(source, letters, ulps),
            id=f"{source}:{letters}",
            marks=[cpu_sweep] * (j != i % len(signatures.split())),
        )
        for sources, signatures in cases
        for i, source in enumerate(sources.split("; "))
        for j, letters in enumerate(signatures.split())
    ]


EXACT = [
    ("a + b; a - b; a * b; a / b; a // b; a % b", "ii ff if ui uu bb"),
    ("divmod(a, b); min(a, b); max(a, b)", "ii ff fi"),
    ("(a < b, a <= b, a == b, a != b, a > b, a >= b)", "ii ff if fi ui uf bi"),
    ("(a & b, a | b, a ^ b)", "ii ui bb"),
    ("a << b; a >> b; a ** b; round(a, b)", "is us"),
    ("round(a, b); math.ldexp(a, b)", "fs"),
    ("-a; abs(a); int(a); float(a); round(a); (bool(a), not a, +a)", "i u f b"),
    ("~a; (a.bit_length(), a.bit_count()); math.isqrt(a)", "i u"),
    ("(a // 8, a % 8, a // 7, a % 7, a // -3, a % -3, a / 1000, a >> 5)", "i u"),
    ("a * 3 + 1; 2 * a + -2; a * 2**62 + 2**62; a if a % 2 else a * 4", "i"),
    ("a ** 2; a ** 3; round(a, -2); a in (1, 2.5, 2**53)", "i"),
    ("a > 2**63 - 1; a == 2**53 + 1; a < 1e19; a in (0, 0.5, None); -2**64 < a < 2**63", "f u"),
    ("round(a, 2); round(a, -1); a.is_integer(); math.sqrt(a); math.modf(a); math.frexp(a)", "f"),
    ("(math.floor(a), math.ceil(a), math.trunc(a)); (math.fabs(a), math.degrees(a))", "f i"),
    ("(math.isnan(a), math.isinf(a), math.isfinite(a), math.radians(a))", "f"),
    ("math.fmod(a, b); math.remainder(a, b); math.nextafter(a, b); math.isclose(a, b)", "ff"),
    ("math.copysign(a, b); a * b + a; math.fsum([a, b, 0.1]); sum([a, b, 0.1, 3])", "ff"),
    ("max(0.5, max(a, 0.5)); min(b, min(a, b)); max(min(a, 1.0), 0.0); a if a > 0.0 else -a", "ff"),
    ("math.fmod(0.0, a); math.remainder(0.0, a); np.fmod(0.0, a); np.remainder(0.0, a)", "f"),
    ("math.gcd(a, b); math.lcm(a, b)", "ii"),
    ("math.comb(a, b); math.perm(a, b); math.factorial(b) + a", "ss"),
    ("pow(a, b, c); (a * b + c) % 1000003; a * b % c; a * b // c", "iii uiu"),
    ("(a * b ^ c) & 0xFFFFFFFF; ((a * b) & 2**64 - 1) >> 7; a * b >> 64; a * b % 2**20", "iii uui"),
    ("np.abs(a); np.sign(a); np.square(a); np.floor(a); np.sqrt(a); np.round(a, 2)", "f i"),
    ("np.maximum(a, b); np.fmin(a, b); np.clip(a, -2, b); np.remainder(a, b)", "ff ii"),
    ("np.float64(a) / b; np.float32(a) * b; np.float32(a) == b; np.isnan(a) + np.isinf(b)", "ff"),
    ("np.int64(a) * b; np.int64(a) // b; np.int8(a) + b; np.int64(a) / b", "ii ss"),
    ("round(np.float64(a), 1); ~np.isnan(a)", "f"),
]
UNARY = "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 expm1 log log2 log10"
CLOSE = [
    ("; ".join(f"math.{name}(a)" for name in f"{UNARY} log1p cbrt erf erfc".split()), "f"),
    ("a ** b; math.pow(a, b); math.atan2(a, b); math.hypot(a, b); math.log(a, b)", "ff"),
    ("a ** 2; a ** 0.5; a ** -1; a ** 1.5; 2.0 ** a; math.log(a)", "f i"),
    ("np.exp(a); np.log(a); np.tanh(a); np.arcsin(a); np.power(a, 2.5); np.power(a, 0.5)", "f"),
]


@pytest.mark.parametrize(("source", "letters", "ulps"), table(EXACT) + table(CLOSE, ulps=6))
def test_agrees_with_cpython(source, letters, ulps, engine):
    compare_everywhere(
        source, [DOMAINS[letter] for letter in letters], {"math": math, "np": np}, ulps
    )


@pytest.mark.parametrize("source", [f"x {sign} y" for sign in ("+", "-", "*", "/", "//", "%")])
@pytest.mark.parametrize("constant", mostly_swept(["0.0", "-1.0", "1e999", "0"], 0, 2))
def test_a_constant_operand(source, constant, engine):
    """Optimisers fold these, and have been known to forget NaN."""
    both = (
        f"(lambda x, y: {source})({constant}, a) if b else (lambda x, y: {source})(a, {constant})"
    )
    compare_everywhere(both, [DOMAINS["f"], DOMAINS["b"]], {})


def fnv1a(text):
    state = 0xCBF29CE484222325
    for character in text:
        state ^= ord(character)
        state *= 0x100000001B3
        state &= 0xFFFFFFFFFFFFFFFF
    return state


def splitmix(x):
    mask = (1 << 64) - 1
    x = (x + 0x9E3779B97F4A7C15) & mask
    x = ((x ^ (x >> 30)) * 0xBF58476D1CE4E5B9) & mask
    x = ((x ^ (x >> 27)) * 0x94D049BB133111EB) % 2**64
    return x ^ (x >> 31)


def rotate(x):
    return ((x << 13) | (x >> 51)) & 0xFFFFFFFFFFFFFFFF


def lehmer(x):
    for _ in range(5):
        x = (x * 6364136223846793005 + 1442695040888963407) % (2**61 - 1)
    return x


@pytest.mark.parametrize("function", [splitmix, rotate, lehmer])
def test_wide_hashes_stay_in_the_kernel(function, engine):
    check(function, INTS, return_dtype=pl.UInt64)
    check(function, pl.Series(DOMAINS["u"][1], dtype=pl.UInt64), return_dtype=pl.UInt64)


def test_string_hash_stays_in_the_kernel(engine):
    check(fnv1a, ["", "a", "héllo wörld " * 9], return_dtype=pl.UInt64)


def test_ordinary_numbers_never_need_the_interpreter(engine):
    rng = random.Random(0)
    floats = [rng.uniform(-1, 1) * 10 ** rng.randint(-3, 12) for _ in range(20_000)]
    floats += [rng.randint(0, 10**6) / 1000 for _ in range(20_000)]
    check(lambda x: (round(x, 2), round(x, 7), round(x, -1), x // 0.1, x % 7), floats)
    stamps = [rng.randrange(2**63) for _ in range(20_000)]
    check(lambda x, y: x / y, stamps, [rng.randrange(1, 2 ** rng.randint(1, 63)) for _ in stamps])


def test_an_overflow_is_not_hidden_by_its_range(engine):
    check(lambda x: x * x <= 2**63 - 1, [3, 2**40], reruns=1)
    check(lambda x: x * x * 0 + x * 4 // 4, [3, 2**62], reruns=1)


def test_constant_result(engine):
    assert check(lambda x: 42, [1.0, None]).dtype == pl.Int64
    assert run(lambda x: None, [1, 2]).dtype == pl.Null


def test_remainders_of_long_numerals(engine):
    rng = random.Random(0)
    pieces = ["0", "7", "9_9", "922337203685477580", "12345678901234567890123"]
    numerals = [rng.choice(["", " -", "+", "x"]) + text for text in texts(rng, pieces, 300, 5)]
    moduli = [rng.choice([1, 97, 2**32, 922337203685477580]) for _ in numerals]
    check_all(["int(a) % 97", "int(a) % 8", "int(a) % b"], {}, numerals, moduli)
    edges = ["1" * 30, "1" * 30, "1" * 700, "-5"]
    check(lambda a, b: int(a) % b, edges, [-7, 2**62, 7, -3], reruns=3)
    check(lambda a: int(a) % 7 + (int(a) > 5), edges[1::2], reruns=1)


def test_a_long_remainder_builds(toolkit):
    assert_builds(lambda text: int(text) % 97)
