"""Captured containers as tables among a kernel's constants, encoded a column at a time."""

from __future__ import annotations

import dataclasses
import datetime as dt
import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from polars_gpu_udf.frontend import kinds, reads
from polars_gpu_udf.frontend.hints import Hints, widen
from polars_gpu_udf.frontend.kinds import Kind
from polars_gpu_udf.frontend.reads import Reads
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.ir.constants import Constants
from polars_gpu_udf.types import binary, containers, hashing, strings

_MAX_DEPTH, _MAX_FIELDS, _MAX_BYTES = 12, 32, 256 * 2**20


class Column(NamedTuple):
    """Many values of one kind: an array of words for each part, and which parts are addresses."""

    kind: Kind
    words: list[Any]
    pointers: list[bool]


def _is_record(cls: type) -> bool:
    """Whether it is a dataclass whose instances are no more than their attributes."""
    return dataclasses.is_dataclass(cls) and all(map(reads.can_change, cls.__mro__[:-1]))


class Encoder:
    def __init__(self, data: Constants, hints: Hints, record: Reads) -> None:
        self.data, self.hints, self.reads = data, hints, record
        self.items = self.depth = 0

    def table(self, container: Any) -> tuple[Kind, int]:
        """The container's kind, and the offset of its header."""
        column = self._containers([container])
        return column.kind, int(column.words[0][0])

    def _append(self, data: bytes) -> int:
        if len(self.data.data) + len(data) > _MAX_BYTES:
            raise Unsupported(f"more than {_MAX_BYTES >> 20} MiB of captured tables")
        return self.data.append(data)

    def _store(self, words: list[Any], pointers: list[bool]) -> int:
        """Lay columns out row by row, and return the offset of the first row."""
        if not words:
            return 0
        offset = self._append(np.stack(words, axis=1).astype(np.int64).tobytes())
        rows = offset // 8 + len(words) * np.arange(len(words[0]))
        self.data.pointers += [rows + index for index, is_one in enumerate(pointers) if is_one]
        return offset

    def _column(self, values: Sequence[Any]) -> Column:
        if self.depth >= _MAX_DEPTH:
            raise Unsupported(f"a captured table nested more than {_MAX_DEPTH} deep")
        self.depth += 1
        try:
            classes = set(map(type, values))
            uniform = len(classes) == 1 and dt.datetime not in classes
            return self._uniform(values) if uniform else self._mixed(values)
        finally:
            self.depth -= 1

    def _mixed(self, values: Sequence[Any]) -> Column:
        groups: dict[Any, list[int]] = defaultdict(list)
        for index, value in enumerate(values):
            groups[type(value), value.tzinfo if type(value) is dt.datetime else None].append(index)
        variants = {}
        for rows in groups.values():
            column = self._uniform([values[row] for row in rows])
            variants[self.hints.tag(column.kind)] = rows, column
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

    def _uniform(self, values: Sequence[Any]) -> Column:
        first = values[0]
        self.reads.watch(first)
        cls, kind = type(first), kinds.scalar_kind(first)
        if cls is dt.time and not all(map(kinds.scalar_kind, values)):
            raise Unsupported("a captured table with a `time` that has a `tzinfo` or `fold`")
        if first is None:
            return Column(kinds.NONE.kind, [], [])
        if isinstance(kind, strings.Str | binary.Bytes):
            return self._strings(values)
        if isinstance(kind, kinds.Float):
            return Column(kind, [np.array(values, np.float64).view(np.int64)], [False])
        if isinstance(kind, kinds.Int):
            low, high = int(min(values)), int(max(values))
            kind = widen(kinds.Int(min(low, -1), high, lookalike=kind.lookalike))
            if not kinds.WIDE_MIN <= low <= high <= kinds.WIDE_MAX:
                raise Unsupported("a captured integer of more than 127 bits")
            if len(kind.layout) == 1:
                return Column(kind, [np.array(values, np.int64)], [False])
        if kind is not None:
            parts = np.array([kind.parts_of(value) for value in values], np.int64)
            return Column(kind, list(parts.T), [False] * len(kind.layout))
        if _is_record(cls):
            states = list(map(reads.stored_attributes, values))
            names = list(states[0])
            if all(state.keys() == states[0].keys() for state in states):
                return self._records(cls, [[state[n] for n in names] for state in states], names)
        may_hide = issubclass(cls, tuple | dict) and reads.can_change(cls)  # by its own attributes
        if may_hide and any(map(reads.stored_attributes, values)):
            raise Unsupported(f"a captured table that holds `{cls.__name__}` objects")
        if containers.container_class(cls) is tuple and len(first) <= _MAX_FIELDS:
            if all(len(value) == len(first) for value in values):
                return self._records(cls, values, [])
        elif cls is dict and len(first) <= _MAX_FIELDS and all(type(k) is str for k in first):
            names = list(first)
            if names and all(list(value) == names for value in values):
                return self._records(cls, [list(value.values()) for value in values], names)
        return self._containers(values)

    def _strings(self, values: Sequence[Any]) -> Column:
        is_text = isinstance(values[0], str)
        encoded = list(map(strings.utf8, values)) if is_text else values
        sizes = np.array(list(map(len, encoded)))
        starts = self._append(b"".join(encoded)) + np.cumsum(sizes) - sizes
        if not is_text:
            return Column(binary.Bytes(), [starts, sizes], [True, False])
        lengths = np.array(list(map(len, values)))
        return Column(strings.Str(), [starts, sizes, lengths], [True, False, False])

    def _records(self, cls: type, rows: Sequence[Sequence[Any]], names: list[str]) -> Column:
        fields = [self._column(values) for values in zip(*rows, strict=True)]
        stand_ins = (kinds.Value(field.kind) for field in fields)
        kind = kinds.unrolled(cls, stand_ins, map(kinds.const, names)).kind
        words = [part for field in fields for part in field.words]
        return Column(kind, words, [flag for field in fields for flag in field.pointers])

    def _containers(self, values: Sequence[Any]) -> Column:
        cls = type(values[0])
        shape = containers.container_class(cls)
        if shape is None or any(getattr(value, "ndim", 1) == 0 for value in values):
            raise Unsupported(f"a captured table that holds `{cls.__name__}` objects")
        lengths = np.array(list(map(len, values)))
        self.items += int(lengths.sum())
        containers.check_table_size(self.items)
        starts = np.cumsum(lengths) - lengths
        keys = list(itertools.chain.from_iterable(values))
        if not keys:
            items = Column(kinds.NEVER, [], [])
        elif shape is dict:
            contents = itertools.chain.from_iterable(value.values() for value in values)
            items = self._records(tuple, list(zip(keys, contents, strict=True)), [])
        else:
            items = self._column(keys)
        first = self._store(items.words, items.pointers) + 8 * len(items.words) * starts
        header, pointers = [first, lengths], [True, False]
        if shape in (dict, set):
            header += self._index(keys, lengths, starts)
            pointers += [True, False, True]
        offsets = self._store(header, pointers) + 8 * len(header) * np.arange(len(values))
        return Column(kinds.Heap(cls, items.kind), [offsets], [True])

    def _index(self, keys: list[Any], lengths: Any, starts: Any) -> list[Any]:
        """For each container: where its buckets' bounds are, its mask, and the items by bucket."""
        buckets = 1 << np.ceil(np.log2(lengths + 1)).astype(np.int64)
        bases, owner = np.cumsum(buckets) - buckets, np.repeat(np.arange(len(lengths)), lengths)
        hashes = np.array(list(map(hashing.of_object, keys)), np.int64)
        bucket = bases[owner] + (hashes * hashing.SPREAD >> 32 & buckets[owner] - 1)
        bounds = np.concatenate([[0], np.cumsum(np.bincount(bucket, minlength=buckets.sum()))])
        order = (np.arange(len(keys)) - starts[owner])[np.argsort(bucket, kind="stable")]
        return [
            self._store([bounds], [False]) + 8 * bases,
            buckets - 1,
            np.full(len(lengths), self._store([order], [False])),
        ]
