"""Joining kinds, and what earlier passes over the function have learnt.

Translation is optimistic: a loop changes nothing, a list has no items and is never changed. A pass
that sees otherwise widens a hint, and translation starts again until one pass changes no hint.
"""

from collections.abc import Hashable
from dataclasses import replace
from functools import reduce

from polars_gpu_udf.frontend import kinds
from polars_gpu_udf.frontend.kinds import NEVER, Fixed, Heap, Int, Kind, Sites, Union, runtime_kind
from polars_gpu_udf.frontend.stops import Restart, Unsupported

_MAX_VARIANTS = 24


class Hints:
    def __init__(self) -> None:
        self.changed = False
        self.carried: dict[Hashable, Kind] = {}  # by a loop's site and a variable
        self.items: dict[Hashable, Kind] = {}  # by the site of a container that lives in memory
        # By a dict's site: what each string key holds, or None if its keys are not all known
        self._fields: dict[Hashable, dict[str, Kind] | None] = {}
        self._tags: dict[Hashable, int] = {}

    def tag(self, kind: Kind) -> int:
        """A number shared by the kinds that can join without a union."""
        kind = runtime_kind(kind)
        family: Hashable = kind
        if isinstance(kind, Int):
            family = Int, kind.numpy
        elif isinstance(kind, Fixed) and (kind.keys or not kind.sites):
            family = kind.cls, len(kind.items), kind.keys
        elif isinstance(kind, Fixed | Heap) and kind.sites:
            family = kind.cls
        return self._tags.setdefault(family, len(self._tags))

    def join(self, a: Kind, b: Kind) -> Kind:
        """The narrowest kind that holds both."""
        if a == b:
            return a
        by_tag: dict[int, Kind] = {}
        for variant in kinds.variants_of(a) + kinds.variants_of(b):
            tag = self.tag(variant)
            by_tag[tag] = self._join_family(by_tag.get(tag, variant), variant)
        if len(by_tag) > _MAX_VARIANTS:
            raise Unsupported("a variable that holds this many different things")
        variants = tuple(by_tag[tag] for tag in sorted(by_tag))
        return variants[0] if len(variants) == 1 else Union(variants)

    def _join_family(self, a: Kind, b: Kind) -> Kind:
        if a == b:
            return a
        a, b = runtime_kind(a), runtime_kind(b)
        if isinstance(a, Int) and isinstance(b, Int):
            return replace(a, low=min(a.low, b.low), high=max(a.high, b.high))
        if not isinstance(a, Fixed | Heap) or not isinstance(b, Fixed | Heap):
            return a
        sites = a.sites | b.sites
        if isinstance(a, Heap) and isinstance(b, Heap):
            return Heap(a.cls, self.hold(sites, self.join(a.item, b.item)), sites)
        if isinstance(a, Fixed) and isinstance(b, Fixed) and len(a.items) == len(b.items):
            return replace(a, items=tuple(map(self.join, a.items, b.items)), sites=sites)
        self.hold(sites, NEVER)
        raise Restart

    def hold(self, sites: Sites, item: Kind) -> Kind:
        """See that the containers from `sites` are in memory, with one item kind that fits."""
        before = [self.items.get(site) for site in sites]
        item = widen(reduce(self.join, (kind for kind in before if kind is not None), item))
        if None in before:
            self._move_to_memory(frozenset(site for site in sites if site not in self.items))
            raise Restart
        if any(kind != item for kind in before):
            self.items.update(dict.fromkeys(sites, item))
            raise Restart
        return item

    def _move_to_memory(self, sites: Sites) -> None:
        """Whatever was learnt about these containers in their old form no longer holds."""
        fields = (kind for known in self._fields.values() if known for kind in known.values())
        learnt = *self.carried.values(), *self.items.values(), *fields
        if any(_mentions(kind, sites) for kind in learnt):
            self.carried, self.items, self._fields = {}, dict.fromkeys(self.items, NEVER), {}
        self.items.update(dict.fromkeys(sites, NEVER))

    def note_field(self, sites: Sites, key: object, kind: Kind) -> None:
        """Record a store into a dict in memory. A `key` that is no string is not known."""
        for site in sites:
            before = self._fields.setdefault(site, {})
            after = None
            if before is not None and isinstance(key, str):
                after = before | {key: widen(self.join(before.get(key, NEVER), kind))}
            self._fields[site], self.changed = after, self.changed or after != before

    def fields(self, sites: Sites) -> dict[str, Kind] | None:
        """What the dicts from `sites` hold, if they are used as records."""
        known = [fields for site, fields in self._fields.items() if site in sites]
        if not known or None in known:
            return None
        merged: dict[str, Kind] = {}
        for key, kind in (item for fields in known if fields for item in fields.items()):
            merged[key] = self.join(merged.get(key, NEVER), self.current(kind))
        return merged

    def current(self, kind: Kind) -> Kind:
        """A kind from an earlier pass, with what has been learnt about its containers since."""
        if isinstance(kind, Heap) and kind.sites:
            return replace(kind, item=self.items[next(iter(kind.sites))])
        if isinstance(kind, Fixed):
            return replace(kind, items=tuple(map(self.current, kind.items)))
        return Union(tuple(map(self.current, kind.variants))) if isinstance(kind, Union) else kind


def _mentions(kind: Kind, sites: Sites) -> bool:
    if isinstance(kind, Fixed):
        return bool(kind.sites & sites) or any(_mentions(item, sites) for item in kind.items)
    if isinstance(kind, kinds.Run):
        return kind.node in sites
    if isinstance(kind, Heap):
        return _mentions(kind.item, sites)
    return isinstance(kind, Union) and any(_mentions(variant, sites) for variant in kind.variants)


def widen(kind: Kind) -> Kind:
    """Loosen the bounds of integers, so that a loop needs only a few passes."""
    if isinstance(kind, Int):
        steps = (0, kinds.MAX), (kinds.MIN, kinds.MAX), (0, kinds.MAX_UNSIGNED)
        low, high = next((s for s in steps if kind.within(*s)), (kinds.WIDE_MIN, kinds.WIDE_MAX))
        return replace(kind, low=low, high=high)
    if isinstance(kind, Fixed):
        return replace(kind, items=tuple(map(widen, kind.items)))
    return Union(tuple(map(widen, kind.variants))) if isinstance(kind, Union) else kind
