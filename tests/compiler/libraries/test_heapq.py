"""`heapq` takes the arguments that CPython's takes."""

from tests.odd_arguments import check_each


def test_a_float_for_a_count(engine):
    check_each(
        "heapq.nsmallest(1.0, xs)",
        "heapq.nlargest(2.0, xs)",
    )
