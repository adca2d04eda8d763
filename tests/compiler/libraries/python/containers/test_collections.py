"""`deque`, `defaultdict`, `OrderedDict` and `Counter`, against CPython."""

import random
from collections import Counter, OrderedDict, defaultdict, deque

import pytest

from tests.comparisons.odd_arguments import check_each
from tests.helpers import check, compare_everywhere
from tests.samples.domains import cases

RNG = random.Random(0)
SCRIPTS = [[RNG.randrange(1000) for _ in range(RNG.randrange(120))] for _ in range(80)]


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


def recently_used(script):
    cache, log = OrderedDict.fromkeys(script[:2], 0), []
    for step in script:
        if step % 9 in cache:
            cache.move_to_end(step % 9)
        cache[step % 9] = step
        if len(cache) > 4:
            log.append(cache.popitem(last=step % 3 == 0)[0])
    return [*log, *cache, *cache.values()]


@pytest.mark.parametrize("function", [use_a_deque, group, recently_used])
def test_random_steps(function, engine):
    check(function, SCRIPTS)


OPERATIONS = {
    "l": ["list(dict.fromkeys(a))", "Counter(a).most_common()", "Counter(a)[2] + len(Counter(a))"],
    "f": ["len(Counter(a))"],
    "s": ["Counter(a).total()", "TALLY.copy()[a]"],
    "lk": ["Counter(a).most_common(b)"],
}


@pytest.mark.parametrize(("source", "domains"), cases(OPERATIONS))
def test_agrees_with_cpython(source, domains, engine):
    compare_everywhere(source, domains, {"Counter": Counter, "TALLY": Counter("aab")})


def test_a_counter_is_changed_as_a_counter(engine):
    def tally(text):
        counts = Counter()
        counts.update({"a": 2})
        counts.update(text)
        counts.update(counts.copy())
        counts["z"] += 1
        del counts["b"]
        return [f"{key}{count}" for key, count in counts.most_common(3)]

    check(tally, ["", "abba", "ccc"])


def test_unusual_arguments(engine):
    check_each(
        "c.subtract(None)",
        "c.most_common(1.0)",
        "collections.deque(xs, np.int64(1))",
        "q.insert(2**70, n)",
        "q.rotate(2**70)",
    )
