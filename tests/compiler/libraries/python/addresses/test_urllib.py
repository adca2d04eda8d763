"""`urllib.parse`, against CPython."""

import random
import sys
import unicodedata
import urllib.parse

import pytest

from tests.comparisons.odd_arguments import check_each
from tests.comparisons.tables import assert_builds, check_all, combined, texts
from tests.helpers import check, sweep

pytestmark = pytest.mark.usefixtures("engine")
NAMES = vars(urllib.parse)


def ordinary_urls(seed, count=400):
    rng = random.Random(seed)
    choices = [
        ["https://", "HTTP://", " http://", "ftp://me:secret@"],
        ["www.example.com", "Shop.Example.org:8080", "bücher.example", "例.example", "a.example:x"],
        ["", "/", "/law/Act.PDF", "/a/../b//c/", "/café/1"],
        ["", "", "?q=caf%C3%A9+x&page=2", "?a=1&a=&b"],
        ["", "", "#top", "\n"],
    ]
    return ["".join(map(rng.choice, choices)) for _ in range(count)]


SCRAPS = [*"://?#@;aA1.+é", "//", "http:", "tel:", "//h", ":80", "99999"] * 8 + [*"[] \t\n\0%℀"]


@pytest.mark.parametrize(
    ("rows", "share"), [(ordinary_urls(1), 0), (texts(random.Random(1), SCRAPS, 5000), 0.02)]
)
def test_splitting(rows, share):
    sources = ["list(urlparse(a))", "list(urlsplit(a, 'x', allow_fragments=False))"]
    sources += [f"urlparse(a).{name}" for name in ("hostname", "port", "username", "password")]
    check_all(sources, NAMES, rows, share=share)


def test_only_two_blocks_of_unicode_normalise_to_a_delimiter():
    characters = (chr(code) for code in range(128, sys.maxunicode + 1))
    changed = (c for c in characters if unicodedata.decomposition(c))
    risky = [c for c in changed if set(unicodedata.normalize("NFKC", c)) & set("/?#@:")]
    assert {c.encode()[0] for c in risky} == {0xE2, 0xEF}


@sweep
def test_putting_together():
    rng = random.Random(2)
    sources = ["urlparse(a)._replace(query='', scheme='s').geturl()", "urlunsplit(urlsplit(b))"]
    sources += ["urldefrag(a).url", "urljoin(a, b)"]
    links = texts(
        rng, ["a", "b.c", "/", "/", "..", ".", "?x", "#y"] * 9 + [*"?#;", "https:"], 3000, 6
    )
    bases = [*ordinary_urls(2, 2700), *texts(rng, SCRAPS, 300)]
    check_all(sources, NAMES, bases, links, share=0.3)


def test_quoting_and_queries():
    pieces = [*"ab==&&+ /~%é", "%C3%A9", "%c3", "%2", "%26", "%F0%9F", "%zz"]
    sources = ["unquote(a)", "unquote_plus(a, errors='strict')", "list(unquote_to_bytes(a))"]
    sources += ["quote(a)", "quote_plus(a, safe='&é', encoding='latin-1')"]
    sources += ["[k + '|' + v for k, v in parse_qsl(a, True, max_num_fields=3)]"]
    sources += ["len(parse_qsl(a, strict_parsing=True))", "parse_qs(a).get('a', ['none'])[-1]"]
    sources += ["urlencode({'q': a, a: len(a)})", "urlencode(parse_qs(a), True, quote_via=quote)"]
    check_all(sources, NAMES, texts(random.Random(3), pieces, 2000, 12))


def test_the_kind_of_a_document():
    def document_kind(url):
        if not url:
            return ""
        path = urllib.parse.urlparse(url).path.lower()
        return "pdf" if path.endswith(".pdf") else "page"

    check(document_kind, [*ordinary_urls(10, 20), "", None])


def test_unusual_arguments():
    check_each("parse.unquote_to_bytes(n)", 'parse.urlsplit(s, "", xs).path')


@sweep
def test_builds_for_a_gpu(toolkit):
    assert_builds(combined(["urlparse(a).hostname", "unquote(a)"], NAMES, ()))
