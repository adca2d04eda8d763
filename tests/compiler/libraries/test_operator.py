"""`operator` takes the arguments that CPython's takes."""

from tests.odd_arguments import check_each


def test_names_are_checked_when_a_getter_is_made(engine):
    check_each(
        "w = operator.attrgetter(n)",
        'w = operator.attrgetter("real", n)',
        "w = operator.methodcaller(n)",
        compiled=True,
    )
