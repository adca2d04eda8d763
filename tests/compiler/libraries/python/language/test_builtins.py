"""The built-in functions take the arguments that CPython's take."""

from tests.comparisons.odd_arguments import check_each


def test_enumerate_starts_at_an_integer(engine):
    check_each(
        "enumerate(s, 1.0)",
        "w = enumerate(s, None)",
        "enumerate(s, start=s)",
        "enumerate(s, n > 0)",
        "list(enumerate(s, np.int8(127)))",
        "enumerate(s, Size.TWO)",
        compiled=True,
    )


def test_other_arguments_that_are_rejected(engine):
    check_each(
        "sum(xs, s.encode())",
        "sorted(xs, reverse=2**70)",
        "sorted(xs, reverse=np.bool_(n))",
        "divmod(span, n)",
    )
