"""`heapq`, `deque`, `defaultdict`, caches and exact statistics, against CPython."""

import calendar
import functools
import heapq
import itertools
import random
import statistics
from collections import Counter, defaultdict, deque

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.helpers import check, run
from tests.tables import assert_builds, check_all

RNG = random.Random(0)
SCRIPTS = [[RNG.randrange(1000) for _ in range(RNG.randrange(120))] for _ in range(80)]
SHORT = [[RNG.randrange(4) for _ in range(RNG.randrange(5))] for _ in range(40)]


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


def use_a_deque(script):
    queue, log = deque(script[:3], 20 if len(script) % 2 else None), []
    for step in script:
        action = step % 9
        if action < 2:
            queue.append(step)
        elif action < 4:
            queue.appendleft(step)
        elif action == 4:
            queue.rotate(step - 500)
        elif action == 5:
            queue.extendleft((step, step + 1))
        elif queue:
            log.append(queue.popleft() if action < 8 else queue.pop())
    return [*log, *queue, queue.maxlen, queue[-1] if queue else None, queue.count(4)]


def group(script):
    groups, nested = defaultdict(list), defaultdict(lambda: defaultdict(int))
    for step in script:
        groups[step % 5].append(step)
        nested[step % 3][str(step % 4)] += 1
        nested[0]["all"] += step
    tally = Counter(step % 3 for step in script)
    tally.subtract([0, 0, 7])
    sizes = [key + len(steps) for key, steps in groups.items()] + groups[9]
    return [*sizes, *(n for inner in nested.values() for n in inner.values()), *tally.elements()]


@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def paths(script):
    @functools.lru_cache(maxsize=None)  # noqa: UP033
    def ways(i, j):
        return 1 if i == 0 or j == 0 else ways(i - 1, j) + ways(i, j - 1)

    return ways(len(script) % 25, 20) + fibonacci(len(script) % 90)


@pytest.mark.parametrize("function", [use_a_heap, use_a_deque, group, paths])
def test_agrees_with_cpython(function, engine):
    check(function, SCRIPTS)


def test_a_cached_function_shares_its_result(engine):
    prices = {"a": 1}
    table = functools.cache(lambda: dict(prices))
    parts = functools.lru_cache(8)(lambda s: s.split())
    table()["b"], prices["a"] = 2, 5
    check(lambda s: table().get(s, 0) + len(parts(s)), ["a", "b", "c d"])
    for function in (lambda s: parts(s).pop()), (lambda s: parts([s])):
        with pytest.raises(gu.CompileError, match="cached function"):
            run(function, ["a b"])


NAMES = {"calendar": calendar, "heapq": heapq}
NAMES |= {name: getattr(statistics, name) for name in statistics.__all__}
NAMES |= {name: value for name, value in vars(itertools).items() if not name.startswith("_")}


def test_itertools(engine):
    sources = [
        *("[list(p) for p in permutations(a)]", "list(permutations(a, 2))"),
        *("list(combinations_with_replacement(a, 2))", "list(product(a, repeat=2))"),
        *("list(compress('abcde', a))", "list(filterfalse(None, a))", "list(zip(*tee(a)))"),
        *("list(zip('abcde', cycle(a), count(3, -2), repeat(1.5)))", "list(islice(cycle(a), 6))"),
        *("next(n for n in count() if n not in a)", "list(repeat(7, len(a) - 1))"),
        "list(heapq.merge(sorted(a), (1, 2)))",
        *["[list(b) for b in batched(a, 2)]"] * hasattr(itertools, "batched"),
    ]
    check_all(sources, NAMES, SHORT, errors=())


def test_calendar(engine):
    sources = [
        *("calendar.monthrange(a, b)[1] + calendar.weekday(a, b, 1)", "calendar.isleap(a)"),
        *("calendar.leapdays(2000, a)", "calendar.timegm((a, b, 3, 4, 5, 6))"),
        "calendar.monthcalendar(a, b)",
    ]
    check_all(sources, NAMES, *map(list, zip(*itertools.product((1900, 2023, 2024), range(1, 13)))))


def samples(make):
    return [[make() for _ in range(RNG.randint(2, 9))] for _ in range(700)]


EXACT = ["mean(a)", "variance(a)", "pvariance(a, a[0])", "stdev(a)", "pstdev(a)"]


def test_statistics_of_floats_are_rounded_once(engine):
    data = samples(lambda: RNG.uniform(-1, 1) * 10 ** RNG.randint(-8, 8))
    data += [*samples(lambda: 1e9 + RNG.randrange(5) / 10), [0.0, -0.0], [0.1] * 7]
    check_all(
        [*EXACT, "harmonic_mean([abs(x) + 1 for x in a])"], NAMES, data, errors=(), share=0.01
    )


def test_statistics_of_integers_are_integers_if_they_can_be(engine):
    sources = [f"str({source})" for source in EXACT[:2]]
    sources += ["mode(a) + median_low(a)", "multimode(a)", "quantiles(a)"]
    data = samples(lambda: RNG.randrange(6)) + samples(lambda: RNG.randrange(10**7))
    check_all(sources, NAMES, pl.Series(data), errors=())


def test_they_build_for_a_gpu(toolkit):
    def summary(xs):
        recent = deque(xs, 3)
        recent.appendleft(statistics.mean(xs))
        return statistics.stdev(recent) + recent.popleft()

    assert_builds(summary, pl.List(pl.Float64))
