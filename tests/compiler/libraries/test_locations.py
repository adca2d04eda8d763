"""`urllib.parse`, `ipaddress`, `os.path` and `pathlib`, against CPython. They only read text."""

import ipaddress
import os
import random
import sys
import unicodedata
import urllib.parse
from pathlib import Path, PurePosixPath
from types import SimpleNamespace

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.helpers import check, sweep
from tests.odd_arguments import check_each
from tests.tables import assert_builds, check_all, combined, texts

pytestmark = pytest.mark.usefixtures("engine")

NAMES = vars(urllib.parse) | vars(ipaddress) | {"os": os, "Path": Path, "Pure": PurePosixPath}
NAMES["OFFICE"] = ipaddress.ip_network("192.0.2.0/25")
NAMES["BLOCKS"] = [ipaddress.ip_network(f"{n}.0.0.0/8") for n in range(9, 20)]
NAMES["BLOCKS"] += [ipaddress.ip_network("2001:db8::/47")]
NAMES["KNOWN"] = {ipaddress.ip_address(n): n for n in (*range(20), 2**100)}
NAMES["HOME"] = Path("/a")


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


def addresses(seed):
    rng = random.Random(seed)
    octets = ["0", "0", "2", "10", "100", "64", "127", "168", "172", "192", "224", "255", "9"]
    groups = ["0", "0", "0", "1", "db8", "2001", "FE80", "fc00", "ff02", "00a", "64"]
    rows = [".".join(rng.choices(octets, k=4)) for _ in range(1500)] + ["192.0.2.9"]
    for _ in range(1500):
        parts = rng.choices(groups, k=rng.choice([8, 8, 7, 6, 3, 1, 0]))
        at = rng.randint(0, len(parts))
        gap = ":" if len(parts) == 8 else "::"
        rows.append(":".join(parts[:at]) + gap + ":".join(parts[at:]))
    for row in rng.sample(rows, 1500):
        at = rng.randint(0, len(row))
        rows.append(
            row[:at] + rng.choice([*"0.:: g/٣", "::", ":1.2.3.4"]) + row[at + rng.randrange(2) :]
        )
    return [*rows, "", ":", ":::", "::ffff:10.0.0.1", "::ffff:198.51.100.1", "fe80::1%eth0"]


def test_addresses():
    questions = (
        "private",
        "global",
        "loopback",
        "multicast",
        "link_local",
        "reserved",
        "unspecified",
    )
    answers = ", ".join(f"ip.is_{question}" for question in questions)
    sources = [f"[(ip := ip_address(a)) in OFFICE, {answers}]", "str(ip_address(a))"]
    sources += ["IPv6Address(a).exploded", "int(IPv4Address(a))", "ip_address(a).packed.hex()"]
    sources += ["sum(ip_address(a) in block for block in BLOCKS)", "KNOWN.get(ip_address(a))"]
    sources += ["IPv4Address(a) < ip_address('100.0.0.0')", "f'{ip_address(len(a) ** 9 - 2)}'"]
    check_all(sources, NAMES, addresses(4), errors=("AddressValueError", "ValueError"), share=0.002)


@sweep
def test_networks():
    rng = random.Random(5)
    rows = [
        row + rng.choice(["", "/0", "/8", "/24", "/032", "/70" * (":" in row)])
        for row in addresses(5)
    ]
    sources = ["str(ip_network(a, strict=False))", "ip_network(a).prefixlen"]
    sources += ["str(ip_network(a, False).broadcast_address)", "str(IPv4Network(a, False).netmask)"]
    sources += ["IPv4Network(a, False).num_addresses", "OFFICE.overlaps(ip_network(a, False))"]
    sources += ["IPv4Network((a, 25), False).subnet_of(OFFICE)", "str(IPv4Address(a) - 2**28)"]
    check_all(sources, NAMES, rows, errors=("AddressValueError", "ValueError"), share=0.06)


def paths(seed):
    pieces = ["a", "a", "é", "b.txt", ".tar.gz", "/", "/", "/", "/./", "/../"] * 6 + [".", "/.."]
    return texts(random.Random(seed), pieces, 2000, 5)


def test_os_path():
    names = "basename", "dirname", "split", "splitext", "normpath", "isabs"
    sources = [f"os.path.{name}(a)" for name in names] + ["os.path.join(a, b, 'c', HOME.name)"]
    check_all([*sources, "os.path.normpath('../' + a)"], NAMES, paths(6), paths(7), errors=())


def test_pathlib():
    names = (
        "name",
        "stem",
        "suffix",
        "suffixes",
        "parts",
        "root",
        "is_absolute()",
        "parent.as_posix()",
    )
    sources = [f"Path(a).{name}" for name in names] + [
        "str(HOME / a / Pure(b))",
        "Path(a) == Pure(b)",
    ]
    sources += ["f'{a / Pure().joinpath(b)}'", "str(Path(a).with_stem('x').with_suffix('.csv'))"]
    sources += ["os.fspath(Path(a).relative_to(b[:2]))"]
    check_all(sources, NAMES, paths(8), paths(9), share=0.08)


def test_jobs():
    def document_kind(url):
        if not url:
            return ""
        path = urllib.parse.urlparse(url).path.lower()
        return "pdf" if path.endswith(".pdf") else "page"

    settings = SimpleNamespace(SCAN_DIR="/data/scans")
    check(document_kind, [*ordinary_urls(10, 20), "", None])
    check(lambda uid: str(Path(settings.SCAN_DIR) / uid), ["6897fa9d", "c0f3", None])


@pytest.mark.parametrize(
    "source", ["Path(a).exists()", "os.path.abspath(a)", "Path(a).resolve().name"]
)
def test_what_looks_at_the_machine_is_refused(source):
    assert not gu.explain(eval(f"lambda a: {source}", NAMES), pl.String).compiles


def test_it_builds_for_a_gpu(toolkit):
    sources = ["urlparse(a).hostname", "unquote(a)", "ip_address(a).is_private"]
    assert_builds(combined(sources, NAMES, ()))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_common_prefixes():
    rng = random.Random(0)
    paths = [texts(rng, ["/a", "/a", "/é", "/è"], rng.randrange(4), 4) for _ in range(100)]
    check(os.path.commonprefix, paths)


def test_unusual_arguments(engine):
    check_each(
        "parse.unquote_to_bytes(n)",
        'parse.urlsplit(s, "", xs).path',
        "ipaddress.ip_network((n, 32))",
        "ipaddress.ip_network((n, n > 0))",
    )
