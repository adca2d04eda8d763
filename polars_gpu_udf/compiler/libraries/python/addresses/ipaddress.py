"""`ipaddress`: addresses and networks of both versions, without scopes."""

from __future__ import annotations

import functools
import ipaddress
import operator as op
import struct
from dataclasses import dataclass
from ipaddress import AddressValueError, IPv4Address, IPv4Network, IPv6Address, IPv6Network
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel, registration
from polars_gpu_udf.compiler.interface.registration import (
    attribute,
    function,
    method,
    operation,
    special_method,
)
from polars_gpu_udf.compiler.ir.code import Word, wrap
from polars_gpu_udf.compiler.protocols import dispatch, logic, operators
from polars_gpu_udf.compiler.protocols.dispatch import wrong_type
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.formatting import ip_addresses as rt
from polars_gpu_udf.compiler.runtime.strings import binary as rt_binary
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.octets import binary
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, TRUE, Kind, Value, boolean, const

_ADDRESSES: list[type] = [IPv4Address, IPv6Address]
_NETWORKS: list[type] = [IPv4Network, IPv6Network]
_ADDRESS_OF: dict[type, Any] = dict(zip(_ADDRESSES + _NETWORKS, _ADDRESSES * 2, strict=True))
_BITS = {IPv4Address: 32, IPv6Address: 128}
_MAPPED = 0xFFFF << 32  # where IPv6 has the addresses of IPv4
_QUESTIONS = ("private", "global", "loopback", "multicast", "link_local", "reserved", "unspecified")


@dataclass(frozen=True)
class Block(Kind):
    """The two words of an address, and for a network then the length of its prefix."""

    cls: type

    @property
    def layout(self) -> kinds.Layout:
        return (int,) * (3 if self.cls in _NETWORKS else 2)

    def parts_of(self, scalar: Any) -> tuple[Any, ...]:
        if _kind_of(scalar) is None:
            raise Unsupported("an IP address with a scope")
        if self.cls in _NETWORKS:
            return *_words(int(scalar.network_address)), scalar.prefixlen
        return _words(int(scalar))


def _words(number: int) -> tuple[int, int]:
    return wrap(number >> 64), wrap(number)


def _kind_of(scalar: Any) -> Block | None:
    address = getattr(scalar, "network_address", scalar)
    return None if getattr(address, "scope_id", None) else Block(type(scalar))


kinds.SCALARS.update(dict.fromkeys(_ADDRESS_OF, _kind_of))


def _parts(t: Translator, value: Value) -> tuple[Word, ...]:
    return t.materialise(value).parts


def _bits(value: Value) -> int:
    return _BITS[_ADDRESS_OF[value.cls]]


# Addresses


def _address(classes: list[Any], error: type[Exception], t: Translator, /, address: Value) -> Value:
    """As the first of the classes that takes it."""
    if not classes or address.is_(NONE):
        t.throw(error)
    cls, *others = classes
    if address.cls is cls:
        return address
    if address.actual is int:
        low, high = integers.halves(integers.exact(t, integers.of(t, address)))
        fits = high >= 0 if cls is IPv6Address else t.eq(high | low >> 32, 0)
    elif address.cls is not str:
        t.give_up_if(address.cls in _ADDRESSES)
        wrong_type(t, address, "an address as text or an integer")
    elif cls is IPv4Address:
        high, low = 0, t.call(rt.parse_4, *strings.text(t, address).span)
        fits = low >= 0
    else:
        high, low, verdict = t.call(rt.parse_6, *strings.text(t, address).span)
        t.give_up_if(t.eq(verdict, rt.UNSURE))
        fits = t.eq(verdict, rt.PARSED)
    found = Value(Block(cls), (high, low))
    return t.choose(fits, lambda: found, lambda: _address(others, error, t, address))


function(ipaddress.ip_address)(functools.partial(_address, _ADDRESSES, ValueError))
for _cls in _ADDRESSES:
    function(_cls)(functools.partial(_address, [_cls], AddressValueError))


def _text(t: Translator, value: Value, *, shortens: bool = True) -> Value:
    (high, low), out = _parts(t, value), t.allocate(40)
    if value.cls is IPv4Address:
        end = t.call(rt.write_4, out, low)
    else:
        t.give_up_if(t.eq(high, 0) & t.eq(low >> 32, 0xFFFF))  # versions differ
        end = t.call(rt.write_6, out, high, low, shortens)
    return binary.as_ascii(t, binary.written(t, out, end))


@special_method(_ADDRESSES, "__int__")
def _number(t: Translator, value: Value) -> Value:
    high, low = _parts(t, value)
    t.give_up_if(high < 0)
    return integers.make(low, high, 0, min(2 ** _bits(value) - 1, kinds.WIDE_MAX))


def _packed(t: Translator, value: Value) -> Value:
    (high, low), size = _parts(t, value), _bits(value) // 8
    out = t.allocate(size)
    t.call(rt_binary.write_integer, out + size - 1, -1, size, low, high, False)
    return binary.make(out, size)


def _edges(cls: Any) -> set[int]:
    """Every address at which an answer may change: the ends of the library's special blocks."""
    edges = {0, 1, 2}
    for constant in vars(cls._constants).values():
        for block in constant if isinstance(constant, list) else [constant]:
            if isinstance(block, IPv4Network | IPv6Network):
                edges |= {int(block.network_address), int(block.broadcast_address) + 1}
            elif isinstance(block, cls):
                edges |= {int(block), int(block) + 1}
    return edges | {_MAPPED + edge for edge in _edges(IPv4Address)} if cls is IPv6Address else edges


@functools.cache
def _flips(cls: Any, name: str) -> bytes:
    """The addresses at which a property changes. This Python is asked, as versions differ."""
    flips: list[int] = []
    for edge in sorted(_edges(cls) - {2 ** _BITS[cls]}):
        if getattr(cls(edge), name) != len(flips) % 2:
            flips.append(edge)
    return b"".join(struct.pack("<2q", *_words(edge)) for edge in flips)


def _has_property(name: str, t: Translator, value: Value) -> Value:
    table = _flips(value.cls, name)
    return boolean(t.call(rt.is_flipped, *value.parts, t.address_of(table), len(table) // 16))


def _mapped(t: Translator, value: Value) -> Value:
    high, low = value.parts
    inner = Value(Block(IPv4Address), (0, low & 0xFFFFFFFF))
    return t.choose(t.eq(high, 0) & t.eq(low >> 32, 0xFFFF), lambda: inner, lambda: NONE)


special_method(_ADDRESSES, "__str__")(_text)
attribute(_ADDRESSES, "compressed", _text)
attribute(_ADDRESSES, "exploded", functools.partial(_text, shortens=False))
attribute(_ADDRESSES, "packed", _packed)
attribute(IPv6Address, "ipv4_mapped", _mapped)
for _name in _QUESTIONS:
    attribute(_ADDRESSES, f"is_{_name}", functools.partial(_has_property, f"is_{_name}"))


@special_method(_ADDRESSES, "__format__")
def _format(t: Translator, value: Value, specification: Value) -> Value:
    if not specification.is_(const("")):
        raise Unsupported("a format for an IP address")
    return _text(t, value)


@special_method(IPv4Address, "__add__")
def _add(t: Translator, value: Value, step: Value, operator: Operator = op.add) -> Value:
    number = operators.binary(t, operator, _number(t, value), integers.of(t, step))
    return _address([IPv4Address], AddressValueError, t, number)


special_method(IPv4Address, "__sub__")(functools.partial(_add, operator=op.sub))


# Networks


def _host_mask(t: Translator, network: Value) -> tuple[Word, Word]:
    return t.call(rt.host_mask, _bits(network) - _parts(t, network)[2])  # type: ignore[no-any-return]


@operation()
def ip_block(t: Translator, address: Value, prefix: Value, strict: Value, /) -> Value:
    """The network that an address is in. A `prefix` of None is the longest."""
    (high, low), bits = _parts(t, address), _bits(address)
    length = bits if prefix.is_(NONE) else integers.word(t, prefix)
    t.give_up_if((length < 0) | (length > bits))
    high_mask, low_mask = t.call(rt.host_mask, bits - length)
    spare_high, spare_low = high & high_mask, low & low_mask
    t.throw_if(logic.truth(t, strict) & t.ne(spare_high | spare_low, 0), ValueError)
    kind = Block(_NETWORKS[_ADDRESSES.index(address.cls)])
    return Value(kind, (high ^ spare_high, low ^ spare_low, length))


def _parse_network(parse: Any, text: Any, strict: Any) -> Any:
    """A prefix that is no small number may be a mask, and its error depends on the caller."""
    address, slash, prefix = text.partition("/")
    if slash and not (len(prefix) < 4 and prefix.encode().isdigit()):
        kernel.give_up()
    return ip_block(parse(address), int(prefix) if slash else None, strict)


def _network(parse: Any, t: Translator, /, address: Value, strict: Value = TRUE) -> Value:
    t.give_up_if(address.is_(NONE))
    if address.cls is tuple and isinstance(address.kind, kinds.Unrolled):
        first, prefix = address.items if len(address.items) == 2 else t.give_up()
        length = integers.narrow(t, prefix)
        t.give_up_if(prefix.actual is not int)
        return dispatch.invoke(t, ip_block, dispatch.invoke(t, parse, first), length, strict)
    strings.text(t, address)
    return dispatch.invoke(t, _parse_network, const(parse), address, strict)


function(ipaddress.ip_network)(functools.partial(_network, ipaddress.ip_address))
for _cls in _NETWORKS:
    function(_cls)(functools.partial(_network, _ADDRESS_OF[_cls]))


@special_method(_NETWORKS, "__contains__")
def _contains(t: Translator, network: Value, item: Value) -> Value:
    def holds(address: Value) -> Value:
        t.give_up_if(address.cls not in _ADDRESS_OF)
        if address.cls is not _ADDRESS_OF[network.cls]:
            return kinds.FALSE
        words = zip(_parts(t, address), _parts(t, network), _host_mask(t, network), strict=False)
        high, low = ((word ^ first) & (mask ^ -1) for word, first, mask in words)
        return boolean(t.eq(high | low, 0))

    return t.cases(holds, item)


def _derived(combine: Any, t: Translator, network: Value) -> Value:
    """An address, from each word of the network's and of its mask of hosts."""
    high, low = map(combine, network.parts[:2], _host_mask(t, network))
    cls = _ADDRESS_OF[network.cls]
    return Value(Block(cls), (high, low) if cls is IPv6Address else (0, low & 0xFFFFFFFF))


for _name, _combine in {
    "network_address": lambda first, mask: first,
    "broadcast_address": op.or_,
    "hostmask": lambda first, mask: mask,
    "netmask": lambda first, mask: mask ^ -1,
}.items():
    attribute(_NETWORKS, _name, functools.partial(_derived, _combine))


@special_method(_NETWORKS, "__str__", inlined=True)
def _network_text(network: Any) -> Any:
    return f"{network.network_address}/{network.prefixlen}"


@method(_NETWORKS, inlined=True)
def overlaps(network: Any, /, other: Any) -> Any:
    return other.network_address in network or network.network_address in other


@method(_NETWORKS, inlined=True)
def subnet_of(network: Any, /, other: Any) -> Any:
    if network.version != other.version:
        raise TypeError
    return network.prefixlen >= other.prefixlen and network.network_address in other


@method(_NETWORKS, inlined=True)
def supernet_of(network: Any, /, other: Any) -> Any:
    return subnet_of(other, network)


def _size(network: Any) -> Any:
    return 1 << network.max_prefixlen - network.prefixlen


attribute(_NETWORKS, "prefixlen", lambda t, network: kinds.integer(network.parts[2], 0, 128))
attribute(_NETWORKS, "num_addresses", lambda t, network: dispatch.invoke(t, _size, network))


# Both

_BOTH = list(_ADDRESS_OF)
attribute(_BOTH, "version", lambda t, value: const(4 if _bits(value) == 32 else 6))
attribute(_BOTH, "max_prefixlen", lambda t, value: const(_bits(value)))
special_method(_BOTH, "__hash__")(lambda t, value: kinds.integer(op.xor(*_parts(t, value)[:2])))
hooks.host_hash.register(_BOTH)(lambda key: op.xor(*Block(type(key)).parts_of(key)[:2]))


@registration.comparisons(_BOTH)
def _compare(t: Translator, relation: Operator, a: Value, b: Value) -> Value | None:
    if b.cls is not a.cls:
        return None
    these, those = _parts(t, a), _parts(t, b)
    order = t.call(rt.order, *these[:2], *those[:2])
    if a.cls in _NETWORKS:
        order = t.select(t.eq(order, 0), these[2] - those[2], order)
    return boolean({op.eq: t.eq, op.ne: t.ne}.get(relation, relation)(order, 0))
