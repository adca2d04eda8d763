"""Captured containers as tables among a kernel's constants, encoded a column at a time."""

from __future__ import annotations

import datetime as dt
import functools
import itertools
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import census, reads, watch
from polars_gpu_udf.compiler.ir.constants import Constants
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.runtime.hashing.hashed import SPARSENESS
from polars_gpu_udf.compiler.types.collections import containers, hashing, tries
from polars_gpu_udf.compiler.types.collections.table_hashes import chains, starts_of, text_hashes
from polars_gpu_udf.compiler.types.objects import population
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.inference import widen
from polars_gpu_udf.compiler.values.kinds import Captured, Kind, Picked

_MAX_DEPTH, _MAX_FIELDS = 12, 32
_ZONED = dt.datetime, dt.tzinfo  # their kinds differ by the zone
_EPOCH = dt.date(1970, 1, 1).toordinal()


class Column(NamedTuple):
    """Many values of one kind: an array of words for each part, and which parts are addresses."""

    kind: Kind
    words: list[Any]
    pointers: list[bool]
    hashes: Any = None  # of keys, as `types.hashing` has them


def _numbers(values: Any, count: int) -> Any:
    return np.fromiter(values, np.int64, count)


def _transposed(rows: Any, width: int) -> list[list[Any]]:
    flat = list(itertools.chain.from_iterable(rows))
    return [flat[index::width] for index in range(width)]


def _side_by_side(cls: type, fields: list[Column], names: list[str]) -> Column:
    stand_ins = (kinds.Value(field.kind) for field in fields)
    kind = kinds.unrolled(cls, stand_ins, map(kinds.const, names)).kind
    words = [part for field in fields for part in field.words]
    return Column(kind, words, [flag for field in fields for flag in field.pointers])


class _TooDeep(Exception):
    pass


class Encoder:
    """Lays out one table in `data`. One that `is_late` has objects of any table."""

    def __init__(
        self, t: Translator, data: Constants, source: Hashable, *, is_late: bool = False
    ) -> None:
        self.t, self.data, self.source, self.is_late = t, data, source, is_late
        self.items = 0
        self._path: list[Hashable] = []  # to the values that it is at
        self._trie: tries.Nodes | None = None
        self._headers = 0  # the offset of those of the trie

    def table(self, container: Any, read: int) -> tuple[Kind, int]:
        """The container's kind, and the offset of the cell that has its address."""
        if getattr(outline := self.t.reads.objects[read], "has_objects", False):
            self.t.outputs.could_unroll |= len(container) <= containers.MAX_UNROLLED
            if self.t.options.separates_texts and len(container) <= kinds.MAX_VARIANTS:
                raise Unsupported("a captured table of objects, each of which needs its own code,")
            population.of(self.t).enter(Captured(read, type(outline)))
        kind, offset = self.container(container)
        self.t.inference.levels[self.source] = self.source, 0  # type: ignore[index]
        return kind, self.data.cell([offset], is_root=True)

    def container(self, container: Any) -> tuple[Kind, int]:
        column = self._whole([container], self._containers)
        return column.kind, int(column.words[0][0])

    def by_row(self, found: dict[int, Any]) -> tuple[Kind, int]:
        """The kind of the values, and the offset at which row 0 would have its own."""
        column, numbers = self._whole(list(found.values()), self._any), _numbers(found, len(found))
        first = int(numbers.min())
        words = [np.zeros(numbers.max() + 1 - first, np.int64) for _ in column.words]
        for spread, part in zip(words, column.words, strict=True):
            spread[numbers - first] = part
        return column.kind, self._store(words, column.pointers) - 8 * len(words) * first

    def _whole(self, values: Sequence[Any], encode: Any) -> Column:
        try:
            if self.source not in self.t.inference.pooled:
                return encode(values)  # type: ignore[no-any-return]
        except _TooDeep:
            self._path, self.items = [], 0
        try:
            self._lay_out_trie(values)
            return self._any(values)
        except _TooDeep:
            limit = f"a captured table nested more than {_MAX_DEPTH} deep"
            raise Unsupported(limit, Reason.LIMIT) from None

    def _lay_out_trie(self, values: Sequence[Any]) -> None:
        """All its nodes are one column, and a reference to one is the address of its header."""
        if (trie := tries.nodes_in(values)) is None:
            return
        words = 5 if containers.container_class(trie.cls) is dict else 2
        headers = bytearray(8 * words * len(trie.nodes))
        self._trie, self._headers = trie, self.data.append_table(headers)
        item, header = self._contents(trie.nodes)
        headers[:] = np.stack(header, axis=1, dtype=np.int64).tobytes()
        starts = self._headers // 8 + words * np.arange(len(trie.nodes))
        self.data.pointers += [starts, starts + 4][: 1 + (words == 5)]
        tries.register(self.t, self.source, trie, item)

    def _nodes(self, trie: tries.Nodes, values: Sequence[Any]) -> Column:
        size = 8 * (5 if containers.container_class(trie.cls) is dict else 2)
        numbers = _numbers(map(trie.numbers.__getitem__, map(id, values)), len(values))
        kind = kinds.Heap(trie.cls, trie=self.source)
        return Column(kind, [self._headers + size * numbers], [True])

    def _check_room(self, size: int) -> None:
        containers.check_room(self.data.table_size + size)

    def _append(self, data: bytes) -> int:
        self._check_room(len(data))
        return self.data.append_table(data)

    def _store(self, words: list[Any], pointers: list[bool]) -> int:
        """Lay columns out row by row, and return the offset of the first row."""
        if not words:
            return 0
        self._check_room(8 * len(words) * len(words[0]))
        offset = self._append(np.stack(words, axis=1, dtype=np.int64).tobytes())
        rows = offset // 8 + len(words) * np.arange(len(words[0]))
        self.data.pointers += [rows + index for index, is_one in enumerate(pointers) if is_one]
        return offset

    def _column(self, values: Sequence[Any], place: Hashable, keyed: bool = False) -> Column:
        if len(self._path) >= _MAX_DEPTH:
            raise _TooDeep
        self._path.append(place)
        column = self._any(values, keyed)
        self._path.pop()
        if keyed and column.hashes is None:
            return column._replace(hashes=_numbers(map(self._hash, values), len(values)))
        return column

    def _hash(self, key: Any) -> int:
        if hashing.is_by_identity(type(key)):
            return population.of(self.t).numbers([key])[0]
        return hashing.of_object(key)

    def _any(self, values: Sequence[Any], keyed: bool = False) -> Column:
        classes = set(map(type, values))
        cls = next(iter(classes))
        is_zoned = issubclass(cls, _ZONED)
        groups: dict[Any, list[int]] = defaultdict(list)
        for index, value in enumerate(values) if len(classes) > 1 or is_zoned else ():
            kind = kinds.scalar_kind(value) if issubclass(type(value), _ZONED) else None
            groups[kind.family if kind else type(value)].append(index)
        parts: list[tuple[Any, Column]] = []
        for places in groups.values() or [range(len(values))]:
            alike = [values[place] for place in places] if groups else values
            is_opaque = census.is_opaque(type(alike[0]))
            if found := self._objects(alike) if is_opaque else not keyed and self._choices(alike):
                parts += [(np.array(places)[at], each) for at, each in found]
            else:
                parts.append((places, self._uniform(alike, keyed and len(groups) < 2)))
        return parts[0][1] if len(parts) == 1 else self._union(parts, len(values))

    def _union(self, parts: list[tuple[Any, Column]], count: int) -> Column:
        variants = {self.t.inference.tag(column.kind): (at, column) for at, column in parts}
        if len(variants) < len(parts):
            raise Unsupported("a captured table with this mix of types")
        classes = {column.kind.cls for _, column in parts} - {type(None)}
        self.t.outputs.has_mixed_tables |= len(classes) > 1
        words, pointers = [np.zeros(count, np.int64)], [False]
        for tag, (places, column) in sorted(variants.items()):
            words[0][places] = tag
            for part in column.words:
                words.append(np.zeros(count, np.int64))
                words[-1][places] = part
            pointers += column.pointers
        union = kinds.Union(tuple(variants[tag][1].kind for tag in sorted(variants)))
        return Column(union, words, pointers)

    def _objects(self, values: Sequence[Any]) -> list[tuple[Any, Column]]:
        """Of one class: the places of those that are rows, and those of each other one."""
        t, cls = self.t, type(values[0])
        places = population.places_for(cls, self.source, self._path, is_late=self.is_late)
        t.reads.watch(values[0])
        numbers = np.array(population.of(t).numbers(values))
        apart = population.apart(t, cls, np.unique(numbers).tolist(), is_late=self.is_late)
        parts = [(numbers == row, Column(kind, [], [])) for row, kind in apart.items()]
        if (rest := ~np.isin(numbers, list(apart))).any():
            population.of(t).note(cls, places, numbers[rest].tolist())
            parts.append((rest, Column(Picked(cls, places), [numbers[rest]], [False])))
        return parts

    def _uniform(self, values: Sequence[Any], keyed: bool) -> Column:
        first = values[0]
        self.t.reads.watch(first)
        cls, kind = type(first), kinds.scalar_kind(first)
        if cls is dt.time and not all(map(kinds.scalar_kind, values)):
            raise Unsupported("a captured table with a `time` that has a `tzinfo` or `fold`")
        if first is None:
            return Column(kinds.NONE.kind, [], [])
        if kind is not None and kind.cls in (str, bytes):
            return self._strings(kind, values, keyed)
        if isinstance(kind, kinds.Float):
            return Column(kind, [np.array(values, np.float64).view(np.int64)], [False])
        if isinstance(kind, kinds.Int):
            low, high = int(min(values)), int(max(values))
            kind = widen(kinds.Int(min(low, -1), high, lookalike=kind.lookalike))
            if not kinds.WIDE_MIN <= low <= high <= kinds.WIDE_MAX:
                raise Unsupported("a captured integer of more than 127 bits")
            if len(kind.layout) == 1:
                words = _numbers(values, len(values))
                return Column(kind, [words], [False], words)
            lows = _numbers((((int(n) + 2**63) & 2**64 - 1) - 2**63 for n in values), len(values))
            highs = _numbers((int(n) >> 64 for n in values), len(values))
            return Column(kind, [lows, highs], [False, False], hashing.of_halves(lows, highs))
        if kind is not None and cls is dt.date:
            days = _numbers(map(dt.date.toordinal, values), len(values)) - _EPOCH
            return Column(kind, [days], [False], days)
        if kind is not None and issubclass(cls, _ZONED):
            kind = functools.reduce(
                self.t.inference.join, {kinds.scalar_kind(v) or kind for v in values}
            )
        if kind is not None:
            parts = np.array([kind.parts_of(value) for value in values], np.int64)
            return Column(kind.narrowed(parts.T), list(parts.T), [False] * len(kind.layout))
        self.t.outputs.nested_growing.update(watch.growing_among(values))
        if self._trie and cls is self._trie.cls and self._trie.has_all(values):
            return self._nodes(self._trie, values)
        may_hide = issubclass(cls, tuple | dict) and reads.can_change(cls)  # by its own attributes
        if may_hide and any(map(reads.stored_attributes, values)):
            raise Unsupported(f"a captured table that holds `{cls.__name__}` objects")
        if containers.container_class(cls) is tuple and len(first) <= _MAX_FIELDS:
            if set(map(len, values)) == {len(first)}:
                return self._records(cls, _transposed(values, len(first)), [], keyed)
        elif cls is dict and len(first) <= _MAX_FIELDS and all(type(k) is str for k in first):
            names = list(first)
            if (names or self.is_late) and all(list(value) == names for value in values):
                columns = _transposed(map(dict.values, values), len(names))
                return self._level(self._records(cls, columns, names))
        return self._level(self._containers(values))

    def _choices(self, values: Sequence[Any]) -> list[tuple[Any, Column]]:
        """Where code needs constants, each of the few strings in a column is a variant."""
        if not (self.is_late and self.t.options.separates_texts and type(values[0]) is str):
            return []
        texts, every = dict.fromkeys(values), np.array(values, object)
        chosen = texts if len(texts) <= containers.MAX_CHOICES else ()
        return [(every == np.array(s, object), Column(kinds.const(s).kind, [], [])) for s in chosen]

    def _level(self, column: Column) -> Column:
        if issubclass(column.kind.cls, dict):
            self.t.inference.levels[column.kind] = self.source, len(self._path)
        return column

    def _strings(self, kind: Kind, values: Sequence[Any], keyed: bool) -> Column:
        lengths = sizes = _numbers(map(len, values), len(values))
        self._check_room(int(lengths.sum()))
        data = strings.utf8("".join(values)) if kind.cls is str else b"".join(values)
        if len(data) != lengths.sum():
            sizes = _numbers(map(len, map(str.encode, values)), len(values))
        words = [self._append(data) + starts_of(sizes), sizes, lengths][: len(kind.layout)]
        pointers = [True, False, False][: len(words)]
        if self.t.inference.traces_texts and kind.cls is str:
            population.of(self.t).texts[place := (self.source, *self._path)] = values
            kind = kind.among([place])
        return Column(kind, words, pointers, text_hashes(data, sizes) if keyed else None)

    def _records(
        self, cls: type, columns: list[list[Any]], names: list[str], keyed: bool = False
    ) -> Column:
        fields = [self._column(values, place, keyed) for place, values in enumerate(columns)]
        hashes: Any = None
        for field in fields if keyed else ():
            hashes = (1 if hashes is None else hashes) * hashing.COMBINE + field.hashes
        return _side_by_side(cls, fields, names)._replace(hashes=hashes)

    def _containers(self, values: Sequence[Any]) -> Column:
        distinct, places = values, np.arange(len(values))
        if census.are_long(values):  # many may share one
            identities = _numbers(map(id, values), len(values))
            _, firsts, places = np.unique(identities, return_index=True, return_inverse=True)
            distinct, places = (
                [values[at] for at in np.sort(firsts)],
                firsts.argsort().argsort()[places],
            )
        item, header = self._contents(distinct)
        first = self._store(header, [True, False, False, False, True][: len(header)])
        return Column(kinds.Heap(type(values[0]), item), [first + 8 * len(header) * places], [True])

    def _contents(self, values: Sequence[Any]) -> tuple[Kind, list[Any]]:
        """The kind of the items of containers, and the words of their headers."""
        cls = type(values[0])
        shape = containers.container_class(cls)
        if shape is None or (hasattr(cls, "ndim") and not all(value.ndim for value in values)):
            raise Unsupported(f"a captured table that holds `{cls.__name__}` objects")
        lengths, is_hashed = _numbers(map(len, values), len(values)), shape in (dict, set)
        self.items += int(lengths.sum())
        containers.check_table_size(self.items)
        keys = list(itertools.chain.from_iterable(values))
        items = Column(kinds.NEVER, [], [], lengths[:0])
        items = self._column(keys, "keys", is_hashed) if keys else items
        hashes, rest = items.hashes, []
        if keys and shape is dict:
            contents = list(itertools.chain.from_iterable(value.values() for value in values))
            items = _side_by_side(tuple, [items, self._column(contents, "values")], [])
        words, pointers = items.words, items.pointers
        if is_hashed:
            spare = 1 + np.minimum((SPARSENESS - 1) * lengths, 1024)  # buckets
            capacities = 1 << np.ceil(np.log2(lengths + spare)).astype(np.int64)
            links, heads = chains(hashes, lengths, capacities)
            words, pointers = [links, *words], [False, *pointers]
            rest = [capacities, lengths, self._append(heads.tobytes()) + 4 * starts_of(capacities)]
        starts = self._store(words, pointers) + 8 * len(words) * starts_of(lengths)
        return items.kind, [starts, lengths, *rest]
