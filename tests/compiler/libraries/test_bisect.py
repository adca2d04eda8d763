"""`bisect` takes the arguments that CPython's takes."""

from tests.odd_arguments import check_each


def test_it_takes_a_sequence_and_integers(engine):
    check_each(
        "bisect.bisect(xs, 1, x)",
        "bisect.bisect_left(xs, 1, 0, 0.0)",
        "bisect.bisect(xs, 0, n > 0, 1)",
        "bisect.bisect(xs, 1, Size.TWO)",
        "bisect.bisect({0: n}, 1)",
    )
