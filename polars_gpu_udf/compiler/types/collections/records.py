"""Dicts whose fields change by constant names. Each field is a variable, with a kind of its own.

Such a *record* is also a dict in memory, so that every alias and every stand-in can use it. But it
is filled only if some code looks there, and any change that is made only there ends the record.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial

from polars_gpu_udf.compiler.emission.fields import STATE
from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards.reads import MISSING
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.protocols import logic
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import (
    FALSE,
    NONE,
    TRUE,
    UNBOUND,
    Heap,
    Unrolled,
    Value,
    const,
)
from polars_gpu_udf.compiler.values.objects import Body

ABSENT = const(MISSING)
_MOST_OPTIONAL = 4  # each field that may be missing doubles the code that takes them all at once


@dataclass(frozen=True)
class Record:
    t: Translator
    site: Hashable

    @property
    def names(self) -> list[str]:
        """All that it ever has. Those that it has now are in this order."""
        return self.t.choices.fields[self.site]

    def get(self, name: str) -> Value:
        """What a field holds, of which one variant may be `ABSENT`."""
        self.t.effects.read([self.site, key := (self.site, name)])
        held = self.t.refresh(self.t.env.get(key, ABSENT))
        return _without(held, UNBOUND) or ABSENT  # it is unbound only where there is no such dict

    def present(self, name: str) -> Value | None:
        """What a field holds in the rows that have it, if any does."""
        return _without(self.get(name), ABSENT)

    def has(self, name: str) -> Value:
        held, present = self.get(name), self.present(name)
        if present is None or present.kind == held.kind:
            return const(present is not None)
        return kinds.boolean(self.t.not_(self.t.is_variant(held, ABSENT.kind)))

    def can_take(self, name: str) -> bool:
        """Whether setting this field keeps the order."""
        later = self.names[self.names.index(name) + 1 :] if name in self.names else []
        return self.has(name).is_(TRUE) or not any(map(self.present, later))

    def put(self, name: str, value: Value) -> None:
        if name not in self.names:
            self.names.append(name)
            self.t.inference.changed = True
        self.t.effects.write([key := (self.site, name)])
        self.t.env[key] = value

    @property
    def state(self) -> Value:
        return self.t.env.get((self.site, STATE), FALSE)

    def resume(self, state: Value) -> None:
        """After a change that was made to the variables too."""
        self.t.env[self.site, STATE] = state


def _without(value: Value, marker: Value) -> Value | None:
    left = [variant for variant in value.variants if variant.kind != marker.kind]
    if len(left) == len(value.variants):
        return value  # itself, so that a test of it narrows the field
    return kinds.narrowed(value, left) if left else None


def start(t: Translator, site: Hashable, empty: Value) -> None:
    if not t.may_repeat and site not in t.choices.made_once:
        t.choices.made_once.add(site)
        t.inference.changed = True
    t.choices.deferred.setdefault(site, True)
    t.env[site, STATE] = empty if t.may_repeat else TRUE
    for name in t.choices.fields[site]:
        t.effects.make((site, name))
        t.env[site, name] = ABSENT


def of(t: Translator, value: Value) -> Record | None:
    """The record that a dict, or a view of one, is certain to be."""
    if not isinstance(value.kind, Heap) or len(value.kind.sites) != 1:
        return None
    record = Record(t, *value.kind.sites)
    if record.site not in t.choices.fields:
        return None
    t.effects.read([(record.site, STATE)])
    state = record.state
    is_newest = isinstance(state.kind, Heap) and state.parts[:1] == value.parts[:1]
    return record if is_newest or state.is_(TRUE) else None


def _name_in(key: Value) -> str | None:
    return static(key, str) if key.actual is str else None


def field_of(t: Translator, mapping: Value, key: Value) -> tuple[Record, str] | None:
    name = _name_in(key)
    record = None if name is None else of(t, mapping)
    return None if record is None or name is None else (record, name)


def read(
    record: Record,
    name: str,
    missing: Callable[[], Value],
    found: Callable[[Value], Value] = lambda value: value,
) -> Value:
    """Each of the two paths knows whether the field is there."""
    t, has, present = record.t, logic.truth(record.t, record.has(name)), record.present(name)

    def follow(held: Value) -> Value:
        if not isinstance(has, bool):
            t.env[record.site, name] = held
        return missing() if held is ABSENT else found(held)

    return t.choose(has, lambda: follow(present or ABSENT), lambda: follow(ABSENT))


def change(
    t: Translator, mapping: Value, key: Value, value: Value, in_memory: Callable[[], object]
) -> None:
    """Set a field, or remove it with `ABSENT`. `in_memory` does the same to any dict."""
    found = field_of(t, mapping, key) if is_field(t, mapping, key) else None
    if found is None or not (value is ABSENT or found[0].can_take(found[1])):
        in_memory()
        return
    record, name = found
    state = record.state
    if t.choices.deferred[record.site]:
        t.effects.write([record.site, *[("shrinking", record.site)] * (value is ABSENT)])
        t.scratch.watched.update([record.site, ("shrinking", record.site)])
    else:
        in_memory()
    record.put(name, value)
    record.resume(state)


def is_field(t: Translator, mapping: Value, key: Value) -> bool:
    """For a change. A dict that is first changed so is a record from the next pass on."""
    kind = mapping.kind
    if isinstance(kind, Unrolled) and kind.cls is dict and _name_in(key) is not None:
        for site in kind.sites - t.choices.fields.keys():
            t.choices.fields[site] = []
            t.inference.is_too_wide = t.inference.changed = True
    return field_of(t, mapping, key) is not None


def length(record: Record) -> Operand:
    t = record.t
    return sum(t.widen(logic.truth(t, record.has(name))) for name in record.names)


def for_each(t: Translator, mapping: Value, body: Body, part: int | None) -> bool:
    """Iterate with a constant for each key. Returns whether it could."""
    record = of(t, mapping)
    if record is None or (site := t.site("fields")) in t.choices.rolled:
        return False
    count = length(record)

    def visit(name: str, value: Value) -> Value:
        pair = kinds.pack(const(name), value)
        body(pair if part is None else pair.items[part])
        if of(t, mapping) is None:
            t.choices.rolled.add(site)
            t.inference.is_too_wide = t.inference.changed = True
        t.give_up_if(t.ne(length(record), count))
        return NONE

    with t.effects.scope([("shrinking", record.site)]):  # as for a dict in memory
        for name in list(record.names):
            with t.inside(name):
                read(record, name, lambda: NONE, partial(visit, name))
    return True


def unrolled(t: Translator, mapping: Value) -> Value | None:
    """A copy with known keys, which has a variant for each set of fields that it may have."""
    if mapping.cls is not dict or (record := of(t, mapping)) is None:
        return None
    fields = {name: value for name in record.names if (value := record.present(name))}
    optional = [name for name in fields if not record.has(name).is_(TRUE)]

    def among(held: dict[str, Value], undecided: list[str]) -> Value:
        if not undecided:
            return kinds.unrolled(dict, held.values(), map(const, held))
        name, *rest = undecided
        others = {key: value for key, value in held.items() if key != name}
        has = logic.truth(t, record.has(name))
        return t.choose(has, lambda: among(held, rest), lambda: among(others, rest))

    return among(fields, optional) if len(optional) <= _MOST_OPTIONAL else None
