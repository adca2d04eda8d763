"""`html`, against CPython."""

import html
import html.entities
import random

from tests.comparisons.tables import texts
from tests.helpers import check


def test_escaping_and_unescaping(engine):
    pieces = [*"&&&#x;;<>\"' é019aF", "&#", "&#x", "amp", "not", "in", "lt", "128", "D800", "FFFE"]
    entities = [f"a&{name}b" for name in html.entities.html5]
    check(
        lambda s: (html.unescape(s), html.escape(s), html.escape(s, quote=False)),
        [*texts(random.Random(0), pieces, 3000), *entities, "&#1114112;", "&#0;"],
    )
