"""Containers and text cost what they cost in CPython.

Nothing is timed. The inputs are so large that the quadratic way would pass `loop_limit`, run out of
scratch space and so reach the interpreter, or not finish.
"""

import datetime as dt
import json
import random
import subprocess
import zoneinfo
from collections import Counter, OrderedDict, deque

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.helpers import check, run, script, sweep

RNG = random.Random(0)
SCRIPTS = [[RNG.randrange(1000) for _ in range(RNG.randrange(400))] for _ in range(60)]


@pytest.fixture
def cpu():
    """A GPU has too little scratch space for these inputs."""
    with gu.Config(engine="cpu", loop_limit=3_000_000):
        yield


def change_a_dict(steps):
    table, log = {}, []
    for step in steps:
        action, key = step % 11, f"k{step // 11 % 40}"
        if action < 4:
            table[key] = step
        elif action < 7:
            log.append(table.pop(key, -1))
        elif action == 7:
            log.append(table.setdefault(key, -step))
        elif action == 8 and table:
            log.append(table.popitem()[1])
        elif step % 70 == 0:
            table.clear()
    return [*log, len(table), *(int(key[1:]) + value for key, value in table.items())]


def change_a_set(steps):
    seen, count = set(), 0
    for step in steps:
        key = step % 37 if step % 5 else step % 37 + 0.5 * (step % 2)
        if step % 3:
            seen.add((key, None))
        else:
            seen.discard((key, None))
        count += len(seen) + ((key + 1, None) in seen)
    return count


def change_a_list(steps):
    items, other = [], []
    for step in steps:
        action, place = step % 8, step // 8 % 9 - 4
        if action < 2:
            items.append(step)
        elif action < 5:
            items.insert(place, step)
        elif action < 7 and len(items) > 4:
            other.append(items.pop(place))
        elif step % 3 == 0:
            del items[place:3]
        else:
            items[place : step % 5] = other[-(step % 4) :][:3]
    return items + other[:2] * 2


@pytest.mark.parametrize("function", [change_a_dict, change_a_set, change_a_list])
def test_random_changes(function, engine):
    check(function, SCRIPTS, reruns=2 * (engine == "gpu"))  # two outgrow its scratch space


KEYS = [0, -1, 2**53, 2**63, 2**64 - 2048, -(2**63), -(2**63) - 2048, 2**100, -(2**90)]
PARIS = zoneinfo.ZoneInfo("Europe/Paris")


def test_equal_keys_of_other_types_find_each_other(engine):
    table = {key: index for index, key in enumerate([*KEYS, 0.5, 2**64 - 1, (1, 2), "é" * 9, None])}
    check(lambda x: table.get(x), [*map(float, KEYS), 0.5, 0.25, 1e300], reruns=5)
    check(lambda n: table.get(n), pl.Series([0, 2**63, 2**64 - 1, 2**64 - 2], dtype=pl.UInt64))
    check(lambda xs: (table.get(tuple(xs)), tuple(xs) in {(xs[0], 2.0)}), [[1, 2], [1], [2, 2]])
    noon = dt.datetime(2024, 7, 1, 12, tzinfo=dt.UTC)
    check(lambda d: len({d, d.astimezone(PARIS), noon}), [noon, noon.replace(day=2)])


def test_dicts_and_counters_as_operands(engine):
    def combine(a, b):
        x, y = Counter(a), Counter(b)
        y["z"] -= 1
        counts = [f"{k}{n}" for each in (x + y, x - y, x & y, x | y) for k, n in each.items()]
        return counts, x == Counter(b), dict(x) == dict(x) | {"a": 1}

    check(combine, ["", "abca", "ab", "aab"], ["a", "cbaa", "bbd", ""])


VOWELS = frozenset("aeiou")


def frozen_sets(text):
    before = letters = frozenset(text)
    letters |= {"?"}
    return len(before), len(letters), len(VOWELS - letters)


def sets_in_place(text):
    alias = letters = set(text)
    letters -= VOWELS
    letters ^= {"b", "é"}
    letters &= set(text[1:] + "é")
    return sorted(alias)


def counters_in_place(text):
    alias = counts = Counter(text)
    counts += counts
    counts -= Counter("aab")
    counts |= Counter("zc")
    counts &= Counter(text * 3 + "z")
    return [letter * count for letter, count in alias.items()]


def others_in_place(text):
    table = same_table = {"a": 0}
    table |= [(text[:1], 1)]
    table.update(z=2)
    last = same_last = deque("xy", 3)
    last += text
    return f"{dict(same_table, a=3)} {same_table} {list(same_last)}"


@pytest.mark.parametrize(
    "function", [frozen_sets, sets_in_place, counters_in_place, others_in_place]
)
def test_augmented_assignment_changes_only_what_can_change(function, engine):
    check(function, ["", "a", "banana", "zébu", "cabbage?"])


def test_keys_as_sets(engine):
    def common(xs):
        keys, floats = dict.fromkeys(xs).keys(), {x / 2 for x in xs}
        return f"{sorted(floats & keys)} {sorted(keys ^ {1, 7})}"

    def missing(text):
        return sorted(VOWELS - json.loads(text).keys())

    check(common, [[], [0], [1, 2, 4], [2, 4, 4, 8, 7]])
    check(missing, ["{}", '{"a": 1, "\\u0065": 2, "z": 3}'])


def test_large_tables_of_each_kind_of_key(cpu):
    words = ["".join(RNG.choices("aé\0", k=RNG.randrange(30))) for _ in range(3000)]
    texts = {(word, len(word)): index for index, word in enumerate(words[:2000])}
    check(lambda s: texts.get((s, len(s))), words)
    wide = pl.int_range(100_000, eager=True).hash()
    table = dict.fromkeys(wide.to_list(), 1)
    with gu.Config(loop_limit=10):
        check(lambda k: table[k], wide)


def drain(n):
    queue, total = list(range(n)), 0
    while queue:
        total += queue.pop(0)
        if total % 3 == 0 and len(queue) % 2:
            queue.insert(0, 1)
    return total


def forget(n):
    table = {i * 0.5: i for i in range(n // 4)}
    return sum(table.pop(i * 0.5) for i in range(n // 4)) + len({i << 40 for i in range(n // 4)})


def two_texts(n):
    left = right = ""
    for i in range(n):
        left += str(i)
        right = right + "é" + str(-i)
    return len(left) + len(right), left[-30:] + right[n : n + 30]


def evict(n):
    recent, total = OrderedDict(), 0
    for i in range(20 * n):
        recent[i] = i
        if i % 7 == 3 and i - 2 in recent:
            recent.move_to_end(i - 2)
        if len(recent) > n // 2:
            total += recent.popitem(last=i % 1000 == 0)[1] * (i % 5)
    return total, list(recent)[:3]


def keep_in_order(n):
    items = list(range(n))
    for i in range(n // 5000 + 3):
        items.append(i * 7919 % (n + 1))
        items.sort()
    return items[:9] + items[-9:]


@pytest.mark.parametrize("function", [drain, forget, pytest.param(two_texts, marks=sweep)])
def test_work_is_linear(function, cpu):
    check(function, [0, 7, 100_000])


def test_a_dict_as_a_queue(cpu):
    check(evict, [0, 7, 100_000])


def test_sorting_again_costs_little(cpu):
    with gu.Config(loop_limit=10_000_000):
        check(keep_in_order, [0, 7, 64, 100_000])


def by_columns(text):
    lines = text.split("|")
    return sum(line[i] == "é" for i in range(len(lines[0])) for line in lines)


def by_recursion(text):
    def at(i):
        return at(-i) if i < 0 else text[i]

    return sum(at(-i) == "é" for i in range(len(text)))


def by_a_long_key(text):
    table = {text: 1}
    return sum(table[text] for _ in text)


def by_new_iterators(text):
    total = 0
    for _ in range(len(text) // 20):
        codes = (ord(c) for c in text)
        total += next(codes) * next(codes)
    return total


@pytest.mark.parametrize("function", [by_columns, by_recursion, by_a_long_key, by_new_iterators])
def test_a_row_that_repeats_what_cpython_is_spared_goes_there(function, engine):
    before = gu.stats()
    check(function, ["|".join(["éa" * size] * 3) for size in (0, 9, 40, 9000)], reruns=None)
    assert (gu.stats() - before).rows_python == 1


def test_copies_do_not_count_towards_the_loop_limit(cpu):
    def shuffle(n):
        items, text = [0, 1] * n, "ab" * n
        for _ in range(200):
            items = items[1:] + items[:1]
            items.reverse()
            text = text[::-1]
        return items[:3], text[:3]

    with gu.Config(loop_limit=1000):
        check(shuffle, [20_000])
        with pytest.raises(gu.GpuUdfError, match="loop iterations"):
            run(lambda n: sum(len(list((n, i))) for i in range(n)), [2000])  # noqa: C410


def test_ctrl_c_reaches_a_loop_of_long_searches(engine):
    """By its turns alone, the loop would look for one after a terabyte."""
    source = f"""
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def search(s):
            turns = 0
            while len(s) > 9 and s.find("b", turns & 1) < 0:
                turns += 1
            return turns
        pl.Series(["a"]).gpu_udf.map(search, engine={engine!r})
        long = pl.Series(["a" * 2**24])
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            long.gpu_udf.map(search, engine={engine!r})
        except KeyboardInterrupt:
            print("interrupted")
    """
    done = subprocess.run(**script(source), capture_output=True, timeout=60)
    assert done.stdout == "interrupted\n"


def test_many_distinct_words(cpu):
    text = " ".join(map(str, range(50_000)))
    check(lambda s: (len(set(s.split())), Counter(s.split()).most_common(1)[0][0]), [text + " 7"])


def test_searching_for_what_nearly_matches_everywhere(cpu):
    def search(s, k):
        part = "a" * k + "b" + "a" * k
        last = s.rfind(part) if k < 100 else 0  # CPython's own is quadratic
        return s.find(part), last, s.count(part), len(s.replace(part, "é").split(part))

    long = "a" * 2_000_000
    check(
        search,
        [long, f"{long}b{long}", f"é{long[:9999]}ba{long[:99]}b{long[:9999]}"],
        [500_000, 500_000, 99],
    )


def test_any_index_into_long_accented_text(cpu):
    def sample(s):
        n = len(s)
        return sum(
            ord(s[i * 7919 % n]) + s[i : i + 3].count("é") + s.find("a", i) for i in range(n)
        )

    check(sample, ["".join(RNG.choices("aé日🙂", k=size)) for size in (1, 130, 200, 500_000)])


def scramble(n):
    text, kept, total = "é" * 70 + "abc" * 30, [], 0
    for i in range(n):
        text = text[1:] + text[:1].swapcase()
        total += sum(ord(text[j]) for j in (i % 160, 80)) + len(f"{i}-{text}".split("a"))
        if i % 9973 == 0:
            kept.append(text[i % 50 :].upper())
    return total, text, kept


def distance(n):
    a, b = "kitten" * (n // 2000 + 1), "sitting" * (n // 100)
    previous = current = list(range(len(a) + 1))
    for i, y in enumerate(b):
        current = [i + 1]
        for j, x in enumerate(a):
            current.append(min(previous[j + 1] + 1, current[j] + 1, previous[j] + (x != y)))
        previous = current
    previous.append(0)
    return current[-2:]


def temporaries(n):
    return sum(len(str(i) * 50) + len({i, i % 7}) for i in range(n))


@pytest.mark.parametrize("function", [scramble, distance, temporaries])
def test_a_loop_reclaims_its_scratch_space(function, engine):
    check(function, [0, 700, 100_000 if engine == "cpu" else 8000])


def test_parts_that_are_only_counted_or_walked_take_no_space(cpu):
    check(lambda s: len(s.split(" ")) + sum(map(len, s.split())), ["a " * 1_400_000])


@sweep
def test_hashing_and_reclaiming_build_for_a_gpu(toolkit):
    assert gu.compile(lambda s: Counter(s.split()).most_common(1)[0][0], str, arch="sm_90").cubin
    assert gu.compile(scramble, int, arch="sm_90").cubin
