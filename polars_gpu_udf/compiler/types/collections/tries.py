"""Captured containers that hold their like to any depth, as the dicts of a trie do.

A table has a kind for each level, which suits one whose levels mean different things. Where a
variable walks down it, or it is very deep, all its nodes have one kind instead.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import census
from polars_gpu_udf.compiler.types.collections import containers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Heap, Kind, Value


class Nodes(NamedTuple):
    cls: type
    nodes: list[Any]
    numbers: dict[int, int]  # their places, by identity
    held: dict[Any, set[type]]  # the classes of what they hold under a key, once that is asked

    def has_all(self, values: Sequence[Any]) -> bool:
        return all(map(self.numbers.__contains__, map(id, values)))


def _shape_of(cls: type) -> type | None:
    shape = None if census.is_opaque(cls) else containers.container_class(cls)
    return shape if shape in (dict, list, tuple) else None


def nodes_in(values: Sequence[Any]) -> Nodes | None:
    """All containers within, of the outermost class that there are several of. Dicts come first."""
    pending, seen, shapes = list(values), set(), dict[type, type | None]()
    found: dict[type, list[Any]] = {}
    for value in pending:
        if (cls := type(value)) not in shapes:
            shapes[cls] = _shape_of(cls)
        if shapes[cls] and id(value) not in seen:
            seen.add(id(value))
            found.setdefault(cls, []).append(value)
            pending += value.values() if shapes[cls] is dict else value
    if not found:
        return None
    nesting = [cls for cls in found if len(found[cls]) > 1] or list(found)
    cls = next((cls for cls in nesting if shapes[cls] is dict), nesting[0])
    return Nodes(cls, found[cls], {id(node): at for at, node in enumerate(found[cls])}, {})


def register(t: Translator, trie: Hashable, nodes: Nodes, item: Kind) -> None:
    before = t.outputs.tables.get((Nodes, trie), nodes)
    t.inference.changed |= len(before.nodes) != len(nodes.nodes)
    t.inference.changed |= t.inference.tries.get(trie, item) != item
    t.outputs.tables[Nodes, trie], t.inference.tries[trie] = nodes, item
    if containers.container_class(nodes.cls) is not dict:
        _expect_any(t, item)


def _expect_any(t: Translator, kind: Kind) -> None:
    """The code is seldom meant for every variant, though nothing in it says so."""
    if isinstance(kind, kinds.Union) and not t.choices.is_dynamic:
        t.choices.is_dynamic = t.inference.changed = True


def as_stored(t: Translator, node: Heap, key: Value, found: Value) -> Value:
    """Of all that the nodes hold, only what one of them has under that key."""
    if not kinds.is_known(key):
        _expect_any(t, found.kind)
        return found
    nodes, name = t.outputs.tables[Nodes, node.trie], kinds.known(key)
    if name not in nodes.held:
        nodes.held[name] = {type(each[name]) for each in nodes.nodes if name in each}
    return t.cases(lambda v: v if v.actual in nodes.held[name] else t.give_up(raises=True), found)
