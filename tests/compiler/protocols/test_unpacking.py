"""What may follow `**`."""

from tests.comparisons.odd_arguments import check_each


def test_only_a_mapping_can_be_spread(engine):
    check_each(
        "{**[(s, n)]}",
        "{s: n, **()}",
        "{**s}",
        "{**(m if n else xs)}",
        "{**zip(s, xs)}",
        "dict(**xs)",
        "{**c}",
        compiled=True,
    )
