"""`collections` takes the arguments that CPython's takes."""

from tests.odd_arguments import check_each


def test_unusual_arguments(engine):
    check_each(
        "c.subtract(None)",
        "c.most_common(1.0)",
        "collections.deque(xs, np.int64(1))",
        "q.insert(2**70, n)",
        "q.rotate(2**70)",
    )
