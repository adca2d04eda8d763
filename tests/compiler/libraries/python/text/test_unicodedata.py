"""`unicodedata`, against CPython."""

import random
import sys
import unicodedata as ud

import polars as pl
import pytest

from tests.helpers import check, compare
from tests.samples.messages import MESSAGES

FORMS = "NFC", "NFD", "NFKC", "NFKD"
ASSIGNED = [
    c for c in map(chr, range(sys.maxunicode + 1)) if ud.category(c) not in ("Cn", "Cs", "Co")
]


def all_forms(text):
    return [ud.normalize(form, text) for form in FORMS], ud.is_normalized("NFC", text)


def test_normal_forms(engine):
    rng = random.Random(0)
    composites = [c for c in ASSIGNED if ud.normalize("NFKD", c) != c]
    composites = [c for c in composites if not "가" <= c <= "힣" or ord(c) % 11 == 0]
    marks = [c for c in ASSIGNED if ud.combining(c)]
    common = "aeouAαῳ\u0300\u0301\u0302\u0304\u0308\u0313\u0323\u0327\u0338\u1100\u1161\u11a8가\u09c7\u09be"

    def shuffled(character):
        pieces = [*ud.normalize("NFD", character), *rng.choices(marks, k=rng.randrange(3))]
        return pieces[0] + "".join(rng.sample(pieces[1:], len(pieces) - 1))

    texts = ["", "plain", *composites, *map(shuffled, composites)]
    for letters in common, [*common, *rng.sample(composites, 20), *rng.sample(marks, 20)]:
        texts += ["".join(rng.choices(letters, k=rng.randrange(8))) for _ in range(1500)]
    check(all_forms, texts)
    check(all_forms, ["a" + "\u0301\u0323" * 200, "é" * 2000], reruns=1)


def test_properties(engine):
    def properties(c):
        return {
            "texts": [ud.category(c), ud.bidirectional(c), ud.east_asian_width(c)],
            "names": [ud.name(c, None), ud.decomposition(c)],
            "numbers": [ud.combining(c), ud.mirrored(c), ud.decimal(c, -1), ud.digit(c, None)],
            "numeric": ud.numeric(c, None),
        }

    numbers = [c for c in ASSIGNED if c.isnumeric()]
    check(
        properties, [*ASSIGNED[:900], *ASSIGNED[::97], *numbers, "\u0378", "\ue000", "\U0010ffff"]
    )


def test_errors(engine):
    def function(s):
        return ud.digit(s), ud.numeric(s), ud.name(s) + ud.lookup("EURO SIGN")

    rows = [(text,) for text in ("", "ab", "a", "٣", "²", "½", "\0")]
    assert compare(function, [pl.String], rows) == len(rows)


def unaccent(text):
    return "".join(c for c in ud.normalize("NFKD", text) if not ud.combining(c))


def has_foreign_script(text):
    for character in filter(str.isalpha, text):
        try:
            if "LATIN" not in ud.name(character):
                return True
        except ValueError:
            continue
    return False


@pytest.mark.parametrize("function", [unaccent, has_foreign_script])
def test_functions_as_people_write_them(function, engine):
    check(function, MESSAGES)
