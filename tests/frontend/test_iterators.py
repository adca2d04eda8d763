"""Iterators that are made at one time and used at another."""

import collections
import itertools
import textwrap

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.helpers import check, run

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
    names = vars(collections) | vars(itertools)
    exec("def f(n):\n" + textwrap.indent(textwrap.dedent(body), "    "), names)
    return names["f"]


def assert_refused(function):
    (blocker,) = gu.explain(function, pl.Int64).blockers
    assert "an iterator depends on it" in blocker.construct


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
@pytest.mark.parametrize("iterator", ITERATORS)
def test_a_change_before_the_first_item_raises(iterator):
    for container, change in CONTAINERS.items():
        function = function_of(f"c = {container}; g = {iterator}; {change}; return len([*g])")
        with pytest.raises(RuntimeError):
            function(5)
        assert_refused(function)
        assert run(function, [5], return_dtype=pl.Int64, on_error="null").item() is None, container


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
