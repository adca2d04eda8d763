"""Captured containers as tables among a kernel's constants, encoded a column at a time."""

from __future__ import annotations

import dataclasses
import datetime as dt
import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from polars_gpu_udf.compiler.guards import reads
from polars_gpu_udf.compiler.guards.reads import Reads
from polars_gpu_udf.compiler.ir.constants import Constants
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.runtime.hashing.hashed import SPREAD
from polars_gpu_udf.compiler.runtime.strings.text import HASH_STEP
from polars_gpu_udf.compiler.types.collections import containers, hashing
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.inference import Inference, widen
from polars_gpu_udf.compiler.values.kinds import Kind

_MAX_DEPTH, _MAX_FIELDS, _MAX_BYTES = 12, 32, 256 * 2**20
_EPOCH = dt.date(1970, 1, 1).toordinal()


class Column(NamedTuple):
    """Many values of one kind: an array of words for each part, and which parts are addresses."""

    kind: Kind
    words: list[Any]
    pointers: list[bool]
    hashes: Any = None  # of keys, as `types.hashing` has them


def _numbers(values: Any, count: int) -> Any:
    return np.fromiter(values, np.int64, count)


def _starts(sizes: Any) -> Any:
    return np.cumsum(sizes) - sizes


def _transposed(rows: Any, width: int) -> list[list[Any]]:
    flat = list(itertools.chain.from_iterable(rows))
    return [flat[index::width] for index in range(width)]


def _text_hashes(data: bytes, sizes: Any) -> Any:
    """`hashing.of_bytes` for each of the strings that lie end to end in `data`."""
    counts = (sizes + 7) >> 3
    firsts = _starts(counts)
    offsets = 8 * (np.arange(counts.sum()) - np.repeat(firsts, counts))
    anywhere: Any = np.ndarray((len(data) + 1,), "<i8", data + bytes(8), strides=(1,))
    words = anywhere[np.repeat(_starts(sizes), counts) + offsets]
    is_ragged = sizes & 7 != 0
    words[(firsts + counts - 1)[is_ragged]] &= (1 << 8 * (sizes[is_ragged] & 7)) - 1
    mixed = (words + offsets * HASH_STEP) * SPREAD
    totals = np.concatenate([[0], np.cumsum(mixed ^ mixed >> 29)])
    return sizes + totals[firsts + counts] - totals[firsts]


def _chains(hashes: Any, lengths: Any, capacities: Any) -> tuple[Any, Any]:
    """The links of all entries, and the buckets of all containers, as `runtime.hashed` has them."""
    tags = (hashes ^ hashes >> 32 & 0xFFFFFFFF) * SPREAD >> 33 & 0x7FFFFFFF
    buckets = np.repeat(_starts(capacities), lengths) + (
        tags * np.repeat(capacities, lengths) >> 31
    )
    ranked = np.sort(buckets << 32 | np.arange(len(tags)))
    buckets, order = ranked >> 32, ranked & 0xFFFFFFFF
    numbers = order - np.repeat(_starts(lengths), lengths) + 1  # a container's stay together
    continues = np.append(buckets[1:] == buckets[:-1], False)[: len(tags)]
    links, heads = tags << 32, np.zeros(capacities.sum(), np.int32)
    links[order] |= np.roll(numbers, -1) * continues
    is_first = ~np.roll(continues, 1)
    heads[buckets[is_first]] = numbers[is_first]
    return links, heads


def _side_by_side(cls: type, fields: list[Column], names: list[str]) -> Column:
    stand_ins = (kinds.Value(field.kind) for field in fields)
    kind = kinds.unrolled(cls, stand_ins, map(kinds.const, names)).kind
    words = [part for field in fields for part in field.words]
    return Column(kind, words, [flag for field in fields for flag in field.pointers])


def _is_record(cls: type) -> bool:
    """Whether it is a dataclass whose instances are no more than their attributes."""
    return dataclasses.is_dataclass(cls) and all(map(reads.can_change, cls.__mro__[:-1]))


class Encoder:
    def __init__(self, data: Constants, inference: Inference, record: Reads) -> None:
        self.data, self.inference, self.reads = data, inference, record
        self.items = self.depth = 0

    def table(self, container: Any) -> tuple[Kind, int]:
        """The container's kind, and the offset of the cell that has its address."""
        column = self._containers([container])
        return column.kind, self.data.cell([int(column.words[0][0])], is_root=True)

    def _check_room(self, size: int) -> None:
        if self.data.table_size + size > _MAX_BYTES:
            raise Unsupported(f"more than {_MAX_BYTES >> 20} MiB of captured tables", Reason.LIMIT)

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

    def _column(self, values: Sequence[Any], keyed: bool = False) -> Column:
        if self.depth >= _MAX_DEPTH:
            raise Unsupported(f"a captured table nested more than {_MAX_DEPTH} deep", Reason.LIMIT)
        self.depth += 1
        try:
            classes = set(map(type, values))
            uniform = len(classes) == 1 and dt.datetime not in classes
            column = self._uniform(values, keyed) if uniform else self._mixed(values, keyed)
        finally:
            self.depth -= 1
        if keyed and column.hashes is None:
            return column._replace(hashes=_numbers(map(hashing.of_object, values), len(values)))
        return column

    def _mixed(self, values: Sequence[Any], keyed: bool) -> Column:
        groups: dict[Any, list[int]] = defaultdict(list)
        for index, value in enumerate(values):
            kind = kinds.scalar_kind(value) if type(value) is dt.datetime else None
            groups[type(value), kind].append(index)
        variants = {}
        for rows in groups.values():
            column = self._uniform([values[row] for row in rows], keyed and len(groups) == 1)
            variants[self.inference.tag(column.kind)] = rows, column
        if len(variants) < len(groups):
            raise Unsupported("a captured table with this mix of types")
        if len(variants) == 1:
            return column
        words, pointers = [np.zeros(len(values), np.int64)], [False]
        for tag, (rows, column) in sorted(variants.items()):
            words[0][rows] = tag
            for part in column.words:
                words.append(np.zeros(len(values), np.int64))
                words[-1][rows] = part
            pointers += column.pointers
        union = kinds.Union(tuple(variants[tag][1].kind for tag in sorted(variants)))
        return Column(union, words, pointers)

    def _uniform(self, values: Sequence[Any], keyed: bool) -> Column:
        first = values[0]
        self.reads.watch(first)
        cls, kind = type(first), kinds.scalar_kind(first)
        if cls is dt.time and not all(map(kinds.scalar_kind, values)):
            raise Unsupported("a captured table with a `time` that has a `tzinfo` or `fold`")
        if first is None:
            return Column(kinds.NONE.kind, [], [])
        if kind is not None and cls in (str, bytes):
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
        if kind is not None:
            parts = np.array([kind.parts_of(value) for value in values], np.int64)
            return Column(kind.narrowed(parts.T), list(parts.T), [False] * len(kind.layout))
        if _is_record(cls):
            states = list(map(reads.stored_attributes, values))
            names = list(states[0])
            if all(state.keys() == states[0].keys() for state in states):
                return self._records(cls, [[state[n] for state in states] for n in names], names)
        may_hide = issubclass(cls, tuple | dict) and reads.can_change(cls)  # by its own attributes
        if may_hide and any(map(reads.stored_attributes, values)):
            raise Unsupported(f"a captured table that holds `{cls.__name__}` objects")
        if containers.container_class(cls) is tuple and len(first) <= _MAX_FIELDS:
            if set(map(len, values)) == {len(first)}:
                return self._records(cls, _transposed(values, len(first)), [], keyed)
        elif cls is dict and len(first) <= _MAX_FIELDS and all(type(k) is str for k in first):
            names = list(first)
            if names and all(list(value) == names for value in values):
                return self._records(cls, _transposed(map(dict.values, values), len(names)), names)
        return self._containers(values)

    def _strings(self, kind: Kind, values: Sequence[Any], keyed: bool) -> Column:
        lengths = sizes = _numbers(map(len, values), len(values))
        self._check_room(int(lengths.sum()))
        data = strings.utf8("".join(values)) if kind.cls is str else b"".join(values)
        if len(data) != lengths.sum():
            sizes = _numbers(map(len, map(str.encode, values)), len(values))
        words = [self._append(data) + _starts(sizes), sizes, lengths][: len(kind.layout)]
        pointers = [True, False, False][: len(words)]
        return Column(kind, words, pointers, _text_hashes(data, sizes) if keyed else None)

    def _records(
        self, cls: type, columns: list[list[Any]], names: list[str], keyed: bool = False
    ) -> Column:
        fields = [self._column(values, keyed) for values in columns]
        hashes: Any = None
        for field in fields if keyed else ():
            hashes = (1 if hashes is None else hashes) * hashing.COMBINE + field.hashes
        return _side_by_side(cls, fields, names)._replace(hashes=hashes)

    def _containers(self, values: Sequence[Any]) -> Column:
        cls = type(values[0])
        shape = containers.container_class(cls)
        if shape is None or (hasattr(cls, "ndim") and not all(value.ndim for value in values)):
            raise Unsupported(f"a captured table that holds `{cls.__name__}` objects")
        lengths, is_hashed = _numbers(map(len, values), len(values)), shape in (dict, set)
        self.items += int(lengths.sum())
        containers.check_table_size(self.items)
        keys = list(itertools.chain.from_iterable(values))
        items = self._column(keys, is_hashed) if keys else Column(kinds.NEVER, [], [], lengths[:0])
        hashes, rest = items.hashes, []
        if keys and shape is dict:
            contents = list(itertools.chain.from_iterable(value.values() for value in values))
            items = _side_by_side(tuple, [items, self._column(contents)], [])
        words, pointers = items.words, items.pointers
        if is_hashed:
            capacities = 1 << np.ceil(np.log2(lengths + 1)).astype(np.int64)
            links, heads = _chains(hashes, lengths, capacities)
            words, pointers = [links, *words], [False, *pointers]
            rest = [capacities, lengths, self._append(heads.tobytes()) + 4 * _starts(capacities)]
        header = [self._store(words, pointers) + 8 * len(words) * _starts(lengths), lengths, *rest]
        first = self._store(header, [True, False, False, False, True][: len(header)])
        offsets = first + 8 * len(header) * np.arange(len(values))
        return Column(kinds.Heap(cls, items.kind), [offsets], [True])
