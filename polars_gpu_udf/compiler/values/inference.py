"""Joining kinds, and the kinds that earlier passes over the function have found.

Translation is optimistic: a loop changes nothing, a list has no items and is never changed. A pass
that sees otherwise widens a kind and goes on, to learn all that it can. Its code is thrown away,
and the first pass that learns nothing gives the kernel.
"""

from __future__ import annotations

import enum
from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import reduce
from typing import Any, NoReturn

from polars_gpu_udf.compiler.refusals import Restart, Unsupported
from polars_gpu_udf.compiler.values import kinds, objects
from polars_gpu_udf.compiler.values.kinds import (
    MAX_VARIANTS,
    NEVER,
    Captured,
    Heap,
    Int,
    Kind,
    Local,
    Picked,
    Sites,
    Union,
    Unrolled,
    runtime_kind,
)

_NESTING = dict, list, tuple
_MOST_APART = 8  # captured instances of one class, as variants
_MOST_CLASSES = 96  # of picked objects, as variants


class Storage(enum.IntEnum):
    """Where the instances of a class have their attributes."""

    VALUE = 0  # they never change after `__init__`, so an instance is copied like a tuple
    VARIABLES = 1  # they change, but each use is of an instance that is known now
    MEMORY = 2


class Inference:
    """The kinds of variables and containers, as far as all passes so far have seen."""

    def __init__(self, *, separates_texts: bool = False) -> None:
        self._separates_texts = separates_texts  # see `Options`
        self.changed = False  # this pass has learnt something, here or in `Choices`
        self.moved = False  # in this pass a container went to memory, so older values may be stale
        self.is_too_wide = False  # this pass has joined kinds that the next will keep apart
        self.carried: dict[Hashable, Kind] = {}  # by a loop's site and a variable
        self.items: dict[Hashable, Kind] = {}  # by the site of a container that lives in memory
        self.parameters: dict[Hashable, list[Kind]] = {}  # of each subroutine
        self.storage: dict[type, Storage] = {}  # for each class that the function instantiates
        self.attributes: dict[type, list[str]] = {}  # the names that it sets on their instances
        # The classes whose captured instances are all rows, and the tables that are tries
        self.pooled: set[Hashable] = set()
        self.levels: dict[Kind, tuple[Hashable, int]] = {}  # the table and depth of nested dicts
        self.tries: dict[Hashable, Kind] = {}  # what the containers of each hold
        self.traces_texts = False  # whether a string's kind tells which it may be; see `Kind.among`
        self._peers: dict[Hashable, Sites] = {}  # the sites whose containers must hold one kind
        # By a dict's site: what each string key holds, or None if its keys are not all known
        self._fields: dict[Hashable, dict[str, Kind] | None] = {}
        self._tags: dict[Hashable, int] = {}
        self._taken: set[Unrolled] = set()

    def begin_pass(self) -> None:
        if self.is_too_wide:
            self._forget_containers()
            self._forget_kinds()
        while self.changed and self.moved:
            self.changed = False
            tables: list[Any] = [self.carried, self.items, *filter(None, self._fields.values())]
            for table in tables:
                for key in list(table):
                    table[key] = self.join(table[key], NEVER)
        self.changed = self.moved = False

    def forget_containers(self) -> NoReturn:
        """Start again with none in memory."""
        self._forget_containers()
        self.forget_kinds()

    def _forget_containers(self) -> None:
        self.items, self._peers, self._taken, self.is_too_wide = {}, {}, set(), False

    def start_over(self, site: Hashable) -> NoReturn:
        """Put something in memory whose old form no kind may mention any more."""
        self.items[site] = NEVER
        self.forget_kinds()

    def forget_kinds(self) -> NoReturn:
        self._forget_kinds()
        raise Restart

    def _forget_kinds(self) -> None:
        self.carried, self._fields, self.parameters = {}, {}, {}
        self.items, self.changed = dict.fromkeys(self.items, NEVER), True

    def store_as(self, cls: type, storage: Storage) -> NoReturn:
        self.storage[cls] = storage
        self.forget_kinds()

    def pool(self, kinds: Iterable[Kind]) -> None:
        """Stop telling captured objects apart in the code, since there are too many."""
        self._pool([kind if issubclass(kind.cls, _NESTING) else kind.cls for kind in kinds])

    def _pool(self, keys: list[Any]) -> None:
        if not self._separates_texts and (new := set(keys) - self.pooled):
            self.pooled |= new
            self.forget_kinds()

    def _watch_for_walks(self, variants: tuple[Kind, ...]) -> None:
        """A variable that walks down a captured graph would have a variant for each step."""
        captured: dict[type, list[Captured]] = {}
        depths: dict[Hashable, int] = {}
        for kind in variants:
            if isinstance(kind, Captured):
                captured.setdefault(kind.cls, []).append(kind)
            if level := self.levels.get(kind):
                self._pool([level[0]] * (depths.setdefault(*level) != level[1]))
        for cls, alike in captured.items():
            is_container = issubclass(cls, _NESTING)
            if len(variants) > MAX_VARIANTS or (len(alike) > _MOST_APART and not is_container):
                self.pool([min(alike, key=lambda kind: kind.index)])

    def _let_escape(self, kind: Kind) -> None:
        """Which instance it is will depend on the row, so its attributes cannot be variables."""
        if isinstance(kind, Local):
            self.store_as(kind.cls, Storage.MEMORY)
        if isinstance(kind, Unrolled):
            for item in kind.items:
                self._let_escape(item)

    def tag(self, kind: Kind) -> int:
        """A number shared by the kinds that can join without a union."""
        if not (self._separates_texts and kind.cls is str):
            kind = runtime_kind(kind)
        family = kind.family
        if isinstance(kind, Int):
            family = Int, kind.lookalike
        elif isinstance(kind, Unrolled) and kind.sites and kind.cls in self.storage:
            family = kind.cls, kind.keys
        elif isinstance(kind, Unrolled) and (kind.keys or not kind.sites):
            family = kind.cls, len(kind.items), kind.keys
        elif isinstance(kind, Unrolled | Heap) and kind.sites:
            family = kind.cls
        return self._tags.setdefault(family, len(self._tags))

    def join(self, a: Kind, b: Kind) -> Kind:
        """The narrowest kind that holds both."""
        return self._join(self.current(a), self.current(b))

    def _join(self, a: Kind, b: Kind) -> Kind:
        if a == b:
            return a
        for kind in (a, b) if self.storage else ():
            self._let_escape(kind)
        by_tag: dict[int, Kind] = {}
        for variant in kinds.variants_of(a) + kinds.variants_of(b):
            tag = self.tag(variant)
            by_tag[tag] = self._join_family(by_tag.get(tag, variant), variant)
        variants = tuple(by_tag[tag] for tag in sorted(by_tag))
        if len(variants) > 1:
            self._watch_for_walks(variants)
            check_variants(variants)
        return variants[0] if len(variants) == 1 else Union(variants)

    def _join_family(self, a: Kind, b: Kind) -> Kind:
        if a == b:
            return a
        a, b = self._at_runtime(a), self._at_runtime(b)
        if isinstance(a, Int) and isinstance(b, Int):
            return replace(a, low=min(a.low, b.low), high=max(a.high, b.high))
        if not isinstance(a, Unrolled | Heap) or not isinstance(b, Unrolled | Heap):
            return a.join(b)
        sites = a.sites | b.sites
        if isinstance(a, Unrolled) and isinstance(b, Unrolled) and len(a.items) == len(b.items):
            return replace(a, items=tuple(map(self.join, a.items, b.items)), sites=sites)
        for kind in a, b:
            if isinstance(kind, Unrolled):
                self.move_to_memory(kind)
        if not sites <= self._peers.get(next(iter(sites)), frozenset()):
            self.hold(sites, NEVER)
        return Heap(a.cls, sites=sites)

    def _at_runtime(self, kind: Kind) -> Kind:
        held = runtime_kind(kind)
        return held.among([kind]) if self.traces_texts and held is not kind else held

    def hold(self, sites: Sites, item: Kind) -> None:
        """See that the containers from `sites` are in memory, with one item kind that fits."""
        sites = sites.union(*(self._peers.get(site, ()) for site in sites))
        self._peers.update(dict.fromkeys(sites, sites))
        for site in sites.difference(self.items):
            self.items[site], self.moved, self.changed = NEVER, True, True
        before: list[Kind] = []
        while before != (before := [self.items[site] for site in sites]):  # a join may add to them
            item = widen(reduce(self.join, dict.fromkeys(before), item))
        if any(kind != item for kind in before):
            self.items.update(dict.fromkeys(sites, item))
            self.changed = True

    def move_to_memory(self, kind: Unrolled) -> Heap:
        items: Iterable[Kind] = map(objects.lasting, kind.items)
        if kind.keys:
            pairs = list(zip(kind.keys, kind.items, strict=True))
            items = (Unrolled(tuple, pair) for pair in pairs)
            for key, item in pairs:
                self.note_field(kind.sites, key.value, item)
        self.hold(kind.sites, reduce(self.join, items, NEVER))
        return Heap(kind.cls, sites=kind.sites)

    def item_of(self, heap: Heap) -> Kind:
        if heap.trie is not None:
            return self.tries[heap.trie]
        return heap.item or self.items[next(iter(heap.sites))]

    def current(self, kind: Kind) -> Kind:
        """A kind with the containers that have moved in this pass in their new form."""
        if self.moved and isinstance(kind, Unrolled):
            if any(site in self.items for site in kind.sites):
                return (
                    self.move_to_memory(kind)
                    if self._take_once(kind)
                    else Heap(kind.cls, sites=kind.sites)
                )
            return replace(kind, items=tuple(map(self.current, kind.items)))
        if self.moved and isinstance(kind, Union):
            return reduce(self._join, map(self.current, kind.variants), NEVER)
        return kind

    def _take_once(self, kind: Unrolled) -> bool:
        """Its items may hold it in turn, so they are added only the first time."""
        is_new = kind not in self._taken
        self._taken.add(kind)
        return is_new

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
            merged[key] = self.join(merged.get(key, NEVER), kind)
        return merged


def check_variants(variants: tuple[Kind, ...]) -> None:
    if len(variants) > MAX_VARIANTS:
        classes = sum(isinstance(kind, Picked) for kind in variants)
        if classes > _MOST_CLASSES or len(variants) - classes > MAX_VARIANTS:
            raise Unsupported("a variable that holds this many different things")


def widen(kind: Kind) -> Kind:
    """Loosen the bounds of integers, so that a loop needs only a few passes."""
    if isinstance(kind, Int):
        steps = (0, kinds.MAX), (kinds.MIN, kinds.MAX), (0, kinds.MAX_UNSIGNED)
        low, high = next((s for s in steps if kind.within(*s)), (kinds.WIDE_MIN, kinds.WIDE_MAX))
        return replace(kind, low=low, high=high)
    if isinstance(kind, Unrolled):
        return replace(kind, items=tuple(map(widen, kind.items)))
    return Union(tuple(map(widen, kind.variants))) if isinstance(kind, Union) else kind
