"""`heapq`, against CPython."""

import heapq
import random

from tests.comparisons.odd_arguments import check_each
from tests.helpers import check

RNG = random.Random(0)
SCRIPTS = [[RNG.randrange(1000) for _ in range(RNG.randrange(120))] for _ in range(80)]


def use_a_heap(script):
    heap, log = [(step % 7, step) for step in script[:9]], []
    heapq.heapify(heap)
    for step in script:
        if step % 4 < 2 or not heap:
            heapq.heappush(heap, (step % 9, step))
        elif step % 4 == 2:
            log.append(heapq.heappop(heap)[1])
        else:
            log.append(heapq.heappushpop(heap, (step % 5, 0))[1])
    return log + [step for _, step in heap] + heapq.nlargest(3, script, key=lambda step: step % 10)


def test_random_steps(engine):
    check(use_a_heap, SCRIPTS)


def test_merge(engine):
    check(
        lambda xs: list(heapq.merge(sorted(xs), (1, 2))),
        [[x % 4 for x in xs[:4]] for xs in [*SCRIPTS, []]],
    )


def test_a_float_for_a_count(engine):
    check_each(
        "heapq.nsmallest(1.0, xs)",
        "heapq.nlargest(2.0, xs)",
    )
