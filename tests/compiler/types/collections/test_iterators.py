"""Iterators that are made at one time and used at another."""

import collections
import heapq
import itertools
import math
import re
import textwrap

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.comparisons.tables import assert_builds
from tests.helpers import check, compare, cpu_sweep, every_other, mostly_swept, run, sweep

# How each is made, and a change that its iterators notice
CONTAINERS = {
    "{n}": "c.add(99)",
    "{n: 1}": "c[99] = 1",
    "{1: n, 2: n}": "del c[1]",
    "deque([n], 1)": "c.append(99)",
    "OrderedDict({n: 1, 99: 1})": "c.move_to_end(n)",
}
ITERATORS = [
    "iter(c)",
    "(v for v in c)",
    "enumerate(c)",
    "map(abs, c)",
    "filter(None, c)",
    "zip(range(9), c)",
    "enumerate(v for v in c)",
    "islice(c, 9)",
    "accumulate(c)",
    "zip_longest(c, range(9))",
]


def function_of(body):
    names = vars(collections) | vars(itertools) | {"re": re, "math": math, "heapq": heapq}
    exec("def f(n):\n" + textwrap.indent(textwrap.dedent(body), "    "), names)
    return names["f"]


def assert_refused(function, **options):
    (blocker,) = gu.explain(function, pl.Int64, engine="cpu", **options).blockers
    assert "an iterator depends on it" in blocker.construct


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
@pytest.mark.parametrize("iterator", mostly_swept(ITERATORS, 0, 1, 3, 7))
def test_a_change_before_the_first_item_raises(iterator):
    options = {"return_dtype": pl.Int64, "on_error": "null", "lists": "list"}
    for container, change in CONTAINERS.items():
        function = function_of(f"c = {container}; g = {iterator}; {change}; return len([*g])")
        with pytest.raises(RuntimeError):
            function(5)
        assert_refused(function, **options)
        assert run(function, [5], **options).item() is None, container


def test_a_change_in_an_earlier_turn_of_a_loop_is_refused():
    function = function_of("""
        c = {n}
        g = (v for v in c)
        for turn in range(n):
            if turn == 3:
                return sum(g)
            c.add(turn)
    """)
    assert_refused(function)


@pytest.mark.parametrize(
    "body",
    [
        "c = [n]; g = enumerate(c); c.append(9); return sum(i * v for i, v in g)",
        "c = {n}; first = next(iter(c)); c.add(99); return first + len(c)",
        "c = {n}; g = (v for v in list(c)); c.add(99); return sum(g)",
        "c = {n: 1, 9: 2}; c.update((k, v + k) for k, v in c.items()); return c[n]",
        "c = {n}\nfor i in range(n): c = set(v + i for v in c)\nreturn sum(c)",
        "def each(c): yield from c\nc = {n}; g = each(c); c.add(99); return sum(g)",
    ],
)
def test_changes_that_python_allows_compile(body, engine):
    check(function_of(body), [0, 5, 99])


SOURCES = [
    "iter(xs)",
    "iter(range(len(xs)))",
    "iter(dict.fromkeys(xs))",
    "(x * 2 for x in xs if x != 1)",
    "map(abs, reversed(xs))",
    "(i + x for i, x in enumerate(xs))",
    "(int(m[0]) for m in re.finditer(r'\\d', ' '.join(map(str, xs))))",
]
RESUMED = [
    "first = next(g); return [first, *g]",
    "return [next(g, -1), next(g, -2), sum(g), sum(g)]",
    "return [x + next(g, 100) for x in g]",
    "return [a * 10 + b for a, b in zip(g, g)] + list(g)",
    "return [a * 10 + b for a, b in zip(g, g, strict=True)]",
    "return [a + b for a, b in zip([10, 20], g)] + list(g)",
    "return [sum(row) for row in zip(*[g] * 3)]",
    "return [sum(row) for row in zip_longest(*[g] * 3, fillvalue=100)]",
    "return [int(all(x in g for x in (1, 2))), *iter(g)]",
    "return [*takewhile(bool, g), -1, *g]",
    "out = []\nwhile chunk := list(islice(g, 2)): out.append(sum(chunk))\nreturn out",
    "out = []\ntry:\n while True: out.append(next(g) - next(g))\nexcept StopIteration: return out",
    "def tree():\n n = next(g, 0)\n return n and n + tree() * 2\nreturn [tree(), tree()]",
]
LISTS = [[], [1], [1, 2], [2, 1, 0, 5], [3, 0, 300, 1, 2, 7], [1, 2, 3, 4, 5]]


@pytest.mark.parametrize("body", every_other(RESUMED, cpu_sweep))
def test_an_iterator_goes_on_where_it_stopped(body, engine):
    function = function_of(f"xs = n; g = iter(xs)\n{body}")
    rows = [(xs,) for xs in LISTS[1:]]
    assert compare(function, [pl.List(pl.Int64)], rows) == len(rows)


@pytest.mark.parametrize("source", SOURCES)
def test_iterators_that_can_be_resumed(source, engine):
    check(
        function_of(f"xs = n; g = {source}; return next(g, -1), [a - b for a, b in zip(g, g)]"),
        LISTS,
    )


@pytest.mark.parametrize("source", ["count(n, 2)", "cycle([n, 1, 2])", "repeat(n)"])
def test_endless_iterators_can_be_resumed(source, engine):
    check(function_of(f"g = {source}; return [next(g) * i for i in range(n)] + [next(g)]"), [0, 7])


def test_a_resumed_iterator_follows_its_list_until_it_has_ended(engine):
    function = function_of("""
        queue, seen = [n], []
        g = iter(queue)
        while (item := next(g, None)) is not None:
            seen.append(item)
            queue += [item // 2] * (item > 1)
        queue.append(99)
        return seen + list(g)
    """)
    check(function, [0, 9, 100])


@pytest.mark.parametrize(
    "body",
    [
        "c = {n, 1}; g = iter(c); next(g); c.add(7); return next(g)",
        "c = [n, 1]; g = (v for v in c); next(g); c[1] = 7; return next(g)",
        "g = (v + n for v in (1, 2)); next(g); n += 1; return next(g)",
        "c = []; g = (c.append(v) for v in (n, 1, 2)); next(g); next(g); return len(c)",
        "c = [n, 1]\nfor _ in range(n):\n g = (v for v in c); next(g); break\n"
        "else: return 0\nc[1] = 7; return next(g)",
    ],
)
def test_working_the_items_out_early_must_not_show(body):
    assert_refused(function_of(body))


@pytest.mark.parametrize("source", ["(i for i in range(10**12) if i > n)", "map(abs, count(n))"])
def test_items_that_may_never_be_needed_are_not_worked_out(source):
    (blocker,) = gu.explain(function_of(f"g = {source}; return next(g) + next(g)"), int).blockers
    assert blocker.construct == "using this iterator twice"


USES = """any(g); all(g); 2 in g; list(zip(g, 'ab')); {1, 2}.isdisjoint(g); {1, 2}.issuperset(g)
{1, 2}.intersection(g); {1}.intersection_update(g); {1}.difference_update(g); {1}.difference(g)
''.join(g); math.dist(g, (1, 2)); list(islice(g, 0, 4, 3)); next(pairwise(g)); combinations(g, 2)
heapq.nsmallest(0, g); heapq.nsmallest(2, g, key=lambda v: 1 // v); a, b = g"""


@pytest.mark.parametrize("use", USES.replace("\n", "; ").split("; "))
def test_built_ins_take_as_many_items_as_in_python(use):
    function = function_of(f"""
        taken = []
        g = (taken.append(x) or x for x in n)
        try:
            {use}
        except (TypeError, ValueError, ZeroDivisionError, StopIteration):
            return -1 - len(taken)
        return len(taken)
    """)
    check(function, LISTS, engine="cpu", lists="list", reruns=None)


@sweep
def test_builds_for_a_gpu(toolkit):
    assert_builds(function_of(f"g = iter(n)\n{RESUMED[7]}"), pl.List(pl.Int64))
