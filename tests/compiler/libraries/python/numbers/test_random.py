"""Generators that a function seeds itself give CPython's stream."""

import math
import random
from random import Random

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.comparisons.odd_arguments import check_each
from tests.helpers import check, compare

SEEDS = [0, 1, -1, 2**32 - 1, 2**32, 2**63 - 1, -(2**63), *Random(0).sample(range(10**9), 200)]
SHARED = Random(1)


def drawing(source):
    """The last draw shows that the others took as much of the stream as Python's do."""
    draws = eval(f"lambda r, n: {source}", {"shuffled": shuffled})

    def function(seed):
        generator = Random(seed)
        return {"draws": draws(generator, seed % 40), "next": generator.random()}

    return function


def shuffled(generator, items):
    generator.shuffle(items)
    return items


EXACT = [
    "[r.random() for _ in range(700)][::99] + [r.uniform(-1, n), r.triangular(0, 9, 2)]",
    "[r.randrange(n + 1), r.randrange(-9, n), r.randrange(n, -50, -7), r.randint(1, 6)]",
    "[r.getrandbits(n), r.getrandbits(64) >> 1, r.getrandbits(99) % 997, r.randint(0, 2**63 - 1)]",
    "[r.choice('abc'), r.choice(['x', 'yz']), *r.choices('pqr', k=3), *r.choices('st', [1, n], k=n)]",
    "shuffled(r, list(range(n))) + r.choices([4, 5], cum_weights=[0.5, 2.0])",
    "r.sample(range(90), n) + r.sample([1, 2, 3], k=2) + r.sample([7, 8], 3, counts=[n, 30])",
    "[r.random(), r.seed(n) or r.random(), r.seed(n * 2**70) or r.random()]",
]
CLOSE = [
    "[r.gauss(20, 1), r.gauss() + 9, r.gauss(mu=9), r.normalvariate(20, 2), r.lognormvariate(0, 1)]",
    "[r.expovariate(2), r.paretovariate(3), r.weibullvariate(1, 2), r.vonmisesvariate(4, n) + 9]",
    "[r.gammavariate(n / 8 + 0.5, 2), r.betavariate(2, 3)]",
]


@pytest.mark.parametrize("source", EXACT + CLOSE)
def test_the_stream_is_cpythons(source, engine):
    check(drawing(source), SEEDS, ulps=64 * (source in CLOSE))


def test_text_as_a_seed(engine):
    texts = ["", "a", "ab", "abc", "\0\0\0\0\0b", "user-é", "long " * 700]
    check(lambda s: Random(s).random() + Random(s.encode()).random(), texts)


def test_a_float_as_a_seed(engine):
    check(
        lambda x: Random(x).random(),
        [0.0, -0.0, 1.0, -1.0, -2.0, 0.1, -7.25, 1e300, 3e-300, 2.0**61],
    )


def simulate(seed):
    rng = random.Random(seed)
    return sum(max(math.exp(0.2 * rng.gauss(0, 1)) - 1, 0) for _ in range(200)) / 200


def test_a_simulation(engine, toolkit):
    check(simulate, SEEDS, ulps=64)
    assert gu.compile(simulate, pl.Int64, arch="sm_90")


def test_a_generator_is_shared_with_helpers(engine):
    def step(generator):
        return generator.choice([-1, 1]) * generator.sample(range(9), 2)[0]

    def walks(seed):
        first, second = Random(seed), Random(seed + 1)
        total = step(first) + step(second) + step(first) + step(first)
        for turn in range(seed % 9):
            total += len(str(step(Random(turn) if turn % 3 else second)))
        return total + step(second)

    check(walks, SEEDS)


def test_errors_are_cpythons(engine):
    def draws(a, b):
        r = Random(7)
        return r.randrange(a, 3, b) + r.choice(range(a)) + len(r.sample("ab", b))

    rows = [(a, b) for a in range(-1, 5) for b in range(-1, 4)]
    assert compare(draws, [pl.Int64, pl.Int64], rows) == len(rows)


def test_a_missing_seed_is_left_to_the_interpreter(engine):
    rows = pl.Series([{"seed": 1}, {"seed": None}])
    check(lambda row: Random(row["seed"]).randint(5, 5), rows, reruns=1)


@pytest.mark.parametrize(
    "function",
    [
        *(lambda n: random.random(), lambda n: random.gauss(0, 1), lambda n: random.seed(n)),
        *(lambda n: Random().random(), lambda n: SHARED.randint(0, n), lambda n: SHARED.seed(n)),
        lambda n: random.SystemRandom(n).random(),
    ],
)
def test_other_generators_are_impure(function):
    assert not gu.explain(function, pl.Int64).compiles


def test_a_patched_method_is_not_passed_over(monkeypatch):
    draw = lambda n: Random(n).uniform(0, 1)
    assert gu.explain(draw, pl.Int64).compiles
    monkeypatch.setattr(Random, "random", lambda self: 0.5)
    assert not gu.explain(draw, pl.Int64).compiles


def test_unusual_arguments(engine):
    check_each("random.Random(n).randrange(np.float32(n))", "random.Random(n).randint(b, 5)")
