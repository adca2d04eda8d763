"""Code pages on seeded input, against CPython."""

import random

from tests.comparisons.tables import assert_builds, check_all, texts
from tests.helpers import check, sweep

RNG = random.Random(0)


def test_encoding_and_decoding(engine):
    handlers = "strict", "ignore", "replace"
    sources = [f"a.encode({e!r}, {h!r})" for e in ("cp1252", "mac-roman") for h in handlers]
    sources += ["a.encode('cp037', 'replace') + a.encode('utf-16') + a.encode('utf-16-be')"]
    check_all(sources, {}, texts(RNG, [*"a?é€Ω\x81😀\ufffe"], 200, most=3))
    sources = [f"a.decode({e!r}, {h!r})" for e in ("cp1252", "utf-8-sig") for h in handlers]
    data = [
        RNG.choice([b"", b"\xef\xbb\xbf", b"\xef\xbb"]) + RNG.randbytes(n % 9) for n in range(300)
    ]
    check_all(sources, {}, data)


@sweep
def test_builds_for_a_gpu(toolkit):
    assert_builds(lambda text: text.encode("cp1252"))


def test_another_handler_of_errors_takes_only_the_rows_that_need_it():
    def converts(s):
        text = s.encode("latin-1").decode("utf-8", "surrogateescape")
        return text.encode("ascii", "backslashreplace") + s.encode("cp1251", "xmlcharrefreplace")

    check(converts, ["", "plain", "café", "Ã©"], reruns=2, engine="cpu")
