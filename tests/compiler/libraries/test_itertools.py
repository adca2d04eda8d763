"""`itertools` checks its arguments as CPython does, before the first item."""

from tests.odd_arguments import check_each


def test_counts_must_be_integers_that_fit(engine):
    check_each(
        "w = itertools.permutations(xs, np.int8(n))",
        "w = itertools.permutations(xs, 2**70)",
        "w = itertools.repeat(n, 2**70)",
        "w = itertools.islice(xs, 2**70)",
        "itertools.product(None, repeat=0)",
    )
