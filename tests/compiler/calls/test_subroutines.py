"""Helpers that are called rather than inlined, and recursion."""

import math
import sys

import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.compiler.ir import passes
from tests.compiler.translating import defined, refusal, translate
from tests.helpers import check, compare, run

TEXTS = ["b,a", "", "7,x,é", "12", "3,1,2", " 5", None]
HELPER = """
def helper(s, mark="-"):
    parts = sorted(s.split(","))
    return mark.join(part.strip().upper() for part in parts)
def number(s, base):
    if s.strip().lower().replace("_", "").title() == "X":
        raise KeyError(s)
    return int(s.strip().split(",")[0].upper().zfill(4)) % base if s else None
def words(s):
    return [word.strip().lower() for word in sorted(s.split(","))]
def either(s, flag):
    count = len(sorted(s.strip().upper().split(",")))
    return count if flag < 100 else count / 2
"""


def calling(template, count, joint=" + "):
    calls = joint.join(template.format(i=i) for i in range(count))
    return defined(f"{HELPER}def f(s):\n    return {calls}")


@pytest.mark.parametrize("call", ["helper(s[{i}:])", "helper(s, '{i}')"])
def test_a_large_helper_is_in_the_kernel_once(call, engine):
    one, many = (translate(calling(call, count), pl.String()).kernel for count in (1, 16))
    assert many.functions
    assert not one.functions
    assert passes.listing(many).count("\n") < 3 * passes.listing(one).count("\n")
    check(calling(call, 16), TEXTS, engine=engine)


def test_a_called_helper_raises_and_gives_up_as_an_inlined_one(engine):
    function = calling("(number(s[{i}:], {i} + 2) or 0)", 8)
    assert translate(function, pl.String()).kernel.functions
    rows = [(text,) for text in [*TEXTS, "x", "9" * 700]]
    with gu.Config(engine=engine):
        assert compare(function, [pl.String], rows) == len(rows) - 1
        assert run(function, ["x", "12"], on_error="null").to_list() == [None, 2]


def test_sharing_a_helper_changes_no_dtype():
    assert translate(calling("either(s, {i})", 12), pl.String()).output.dtype == pl.Int64
    lists = ", ".join(["words(s)"] * 4)
    source = f"{HELPER}def f(s):\n    a, b, c, d = {lists}\n    a.append(1)\n    return b"
    assert translate(defined(source), pl.String()).output.dtype == pl.List(pl.String)


def test_a_called_closure_sees_its_variables_as_they_are(engine):
    def tagged(s):
        mark, count = s[:1], 0

        def tag(text):
            return mark.join(sorted(text.upper().split(","))).strip()

        def counted(text):
            nonlocal count
            count += 1
            return tag(text) + "-".join(sorted(text.split())) + str(count)

        first = tag(s) + tag(s[1:]) + tag(s[2:]) + tag(s[3:]) + tag(s[4:])
        mark = "+"
        return first + tag(s) + counted(s) + counted(s) + counted(s)

    assert translate(tagged, pl.String()).kernel.functions
    check(tagged, TEXTS, engine=engine)


def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def is_even(n):
    return n == 0 or is_odd(n - 1)


def is_odd(n):
    if n > 6:
        return is_odd(n - 2)
    return n != 0 and is_even(n - 1)


def binary(n):
    return str(n) if n < 2 else binary(n // 2) + str(n % 2)


def merge_sorted(xs):
    if len(xs) < 2:
        return xs
    left, right = merge_sorted(xs[: len(xs) // 2]), merge_sorted(xs[len(xs) // 2 :])
    merged = []
    while left and right:
        merged.append((left if left[0] <= right[0] else right).pop(0))
    return merged + left + right


def partitions(n, largest=None):
    largest = n if largest is None else largest
    return 1 if n == 0 else sum(partitions(n - k, k) for k in range(1, min(n, largest) + 1))


def queens(n):
    size, found, placed = n % 7, 0, []

    def place(row):
        nonlocal found
        if row == size:
            found += 1
        for column in range(size if row < size else 0):
            if all(column != c and abs(column - c) != row - r for r, c in enumerate(placed)):
                placed.append(column)
                place(row + 1)
                placed.pop()

    place(0)
    return found


def rescued(n):
    if n % 5 == 0:
        raise ValueError(n)
    try:
        return 1 / (n - 7) + rescued(n - 1)
    except ValueError:
        return 0.5


class Walker:
    step = 3

    def halvings(self, x, done=0):
        return (done, x) if x < self.step else self.halvings(x / 2, done + 1)


RECURSIVE = {
    "numbers": lambda n: (factorial(n), fibonacci(n), is_even(n), partitions(n)),
    "text_and_lists": lambda n: (binary(n), merge_sorted([k * 7 % 5 for k in range(n)])),
    "closure": queens,
    "method": Walker().halvings,
}


@pytest.mark.parametrize("name", RECURSIVE)
def test_recursion(name, engine):
    check(RECURSIVE[name], list(range(16)), engine=engine)


def test_an_exception_unwinds_a_recursion(engine):
    with gu.Config(engine=engine):
        assert compare(rescued, [pl.Int64], [(n,) for n in range(16)]) == 16


@pytest.mark.filterwarnings("ignore")
def test_a_deep_recursion_is_the_interpreters(engine):
    def depth(n):
        return 0 if n == 0 else 1 + depth(n - 1)

    check(depth, [0, 450, 600], engine=engine, reruns=1)
    with pytest.raises(RecursionError):
        run(depth, [sys.getrecursionlimit()], engine=engine)


def test_a_captured_tree_is_walked_to_its_leaves(engine):
    tree = 0.5
    for cut in range(7):
        tree = {"cut": cut, "low": tree, "high": math.sqrt(cut)}

    def walk(node, x):
        if not isinstance(node, dict):
            return node
        return walk(node["low"], x) if x < node["cut"] else walk(node["high"], x)

    check(lambda x: walk(tree, x), list(range(-1, 8)), engine=engine)


def test_recursion_that_cannot_be_a_loop_is_refused():
    def down(n):
        if n:
            for item in down(n - 1):  # noqa: UP028
                yield item
        yield n

    def chained(n, then=abs):
        return then(n) if n < 1 else chained(n - 1, lambda v: then(v) + 1)

    assert "recursion in `down`" in str(refusal(lambda n: sum(down(n))))
    assert "recursion in `chained`" in str(refusal(chained))


def test_calls_and_recursion_build_a_cubin(toolkit):
    for function, dtype in (calling("helper(s[{i}:])", 16), pl.String), (queens, pl.Int64):
        assert gu.compile(function, dtype, arch="sm_90").cubin.startswith(b"\x7fELF")
