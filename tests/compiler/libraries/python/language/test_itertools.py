"""`itertools`, against CPython."""

import itertools
import operator
import random

import pytest

from tests.comparisons.odd_arguments import check_each
from tests.comparisons.tables import check_all
from tests.helpers import check, compare_everywhere
from tests.samples.domains import cases

RNG = random.Random(0)
SHORT = [[RNG.randrange(4) for _ in range(RNG.randrange(5))] for _ in range(40)]
NAMES = {name: value for name, value in vars(itertools).items() if not name.startswith("_")}
NAMES["operator"] = operator
OPERATIONS = {
    "l": [
        *("list(accumulate(a))", "list(accumulate(a, max, initial=1))"),
        "list(starmap(operator.sub, pairwise(a)))",
        "(list(takewhile(bool, a)), list(dropwhile(lambda v: 6 // v > 2, a)))",
        "[(key, len(list(group))) for key, group in groupby(a)]",
        "[sum(group) for _, group in groupby(a, lambda v: 6 // v > 0)]",
        "next((key for key, _ in groupby(6 // v for v in a)), None)",
        *("list(combinations(a, 2))", "sum(x * y - z for x, y, z in combinations(a, 3))"),
        "list(chain.from_iterable([v] * (v % 3) for v in a))",
    ],
    "lk": ["list(islice((6 // v for v in a), b))"],
    "lkk": ["list(islice((6 // v for v in a), b, c))", "list(islice(a, b, None, c))"],
    "ll": ["list(zip_longest(a, b))", "[x * y for x, y in zip_longest(a, b, fillvalue=1)]"],
    "ls": ["[f'{v}{c}' for v, c in product(a, b)]"],
}


@pytest.mark.parametrize(("source", "domains"), cases(OPERATIONS))
def test_agrees_with_cpython(source, domains, engine):
    compare_everywhere(source, domains, NAMES)


def test_choices_and_endless_streams(engine):
    sources = [
        *("[list(p) for p in permutations(a)]", "list(permutations(a, 2))"),
        *("list(combinations_with_replacement(a, 2))", "list(product(a, repeat=2))"),
        *("list(compress('abcde', a))", "list(filterfalse(None, a))", "list(zip(*tee(a)))"),
        *("list(zip('abcde', cycle(a), count(3, -2), repeat(1.5)))", "list(islice(cycle(a), 6))"),
        *("next(n for n in count() if n not in a)", "list(repeat(7, len(a) - 1))"),
        *["[list(b) for b in batched(a, 2)]"] * hasattr(itertools, "batched"),
    ]
    check_all(sources, NAMES, SHORT, errors=())


def test_a_name_that_held_a_group_can_be_used_again(engine):
    def runs(text):
        count = 0
        for _, _ in itertools.groupby(text):
            count += 1
        return [count for _ in text]

    check(runs, ["", "aab"])


def test_counts_must_be_integers_that_fit(engine):
    check_each(
        "w = itertools.permutations(xs, np.int8(n))",
        "w = itertools.permutations(xs, 2**70)",
        "w = itertools.repeat(n, 2**70)",
        "w = itertools.islice(xs, 2**70)",
        "itertools.product(None, repeat=0)",
    )
