"""`bisect`, against CPython."""

import bisect
import random

from tests.comparisons.odd_arguments import check_each
from tests.helpers import check


def test_insort_with_a_key(engine):
    def ranked(steps):
        result = []
        for step in steps:
            (bisect.insort if step % 2 else bisect.insort_left)(result, step, key=lambda n: n % 7)
        return result

    rng = random.Random(0)
    check(ranked, [[rng.randrange(1000) for _ in range(rng.randrange(40))] for _ in range(60)])


def test_it_takes_a_sequence_and_integers(engine):
    check_each(
        "bisect.bisect(xs, 1, x)",
        "bisect.bisect_left(xs, 1, 0, 0.0)",
        "bisect.bisect(xs, 0, n > 0, 1)",
        "bisect.bisect(xs, 1, Size.TWO)",
        "bisect.bisect({0: n}, 1)",
    )
