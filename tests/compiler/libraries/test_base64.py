"""`base64` and `binascii` take the arguments that CPython's take."""

from tests.odd_arguments import check_each


def test_options_that_are_no_booleans(engine):
    check_each(
        "base64.b64decode(b + b, validate=x)",
        "binascii.a2b_base64(b + b, strict_mode=None)",
        "binascii.b2a_base64(b, newline=None)",
    )
