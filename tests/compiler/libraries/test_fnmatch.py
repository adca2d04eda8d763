"""`fnmatch` takes the arguments that CPython's takes."""

from tests.odd_arguments import check_each


def test_patterns_that_are_no_strings(engine):
    check_each(
        "fnmatch.fnmatch(s, ())",
        'fnmatch.fnmatch(b, b"a*")',
    )
