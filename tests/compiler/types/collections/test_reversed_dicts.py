"""Dicts in reverse, against CPython."""

import random
from collections import OrderedDict

from tests.helpers import check, run

RNG = random.Random(0)
LISTS = [[RNG.randrange(30) for _ in range(RNG.randrange(12))] for _ in range(60)]
SQUARES = {n: n * n for n in range(300)}


def backwards(xs):
    own, fixed = OrderedDict((x, x % 7) for x in xs), {"a": len(xs), "b": 0}
    for x in xs[::3]:
        own.pop(x, None)
    for key in reversed(own):
        own[key] += 1
    found = [next(reversed(own), -1), *reversed(own.values()), *reversed(fixed.values())]
    found += [next(key for key in reversed(SQUARES) if key < len(xs) + 1)]
    return found + [key * value for key, value in reversed(own.items())]


def test_dicts_in_reverse(engine):
    def grows(xs):
        own = dict.fromkeys(xs)
        for key in reversed(own):
            own[key + 1] = None
        return len(own)

    check(backwards, LISTS)
    assert run(grows, [[1], []], on_error="null").to_list() == [None, 0]
