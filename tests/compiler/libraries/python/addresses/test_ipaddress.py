"""`ipaddress`, against CPython."""

import ipaddress
import random

import pytest

from tests.comparisons.odd_arguments import check_each
from tests.comparisons.tables import assert_builds, check_all
from tests.helpers import sweep

pytestmark = pytest.mark.usefixtures("engine")
NAMES = vars(ipaddress) | {"OFFICE": ipaddress.ip_network("192.0.2.0/25")}
NAMES["BLOCKS"] = [ipaddress.ip_network(f"{n}.0.0.0/8") for n in range(9, 20)]
NAMES["BLOCKS"] += [ipaddress.ip_network("2001:db8::/47")]
NAMES["KNOWN"] = {ipaddress.ip_address(n): n for n in (*range(20), 2**100)}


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


def test_unusual_arguments():
    check_each("ipaddress.ip_network((n, 32))", "ipaddress.ip_network((n, n > 0))")


@sweep
def test_builds_for_a_gpu(toolkit):
    assert_builds(lambda text: ipaddress.ip_address(text).is_private)
