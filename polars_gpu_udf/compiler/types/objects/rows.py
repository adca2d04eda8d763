"""Objects that the data picks from captured tables. One is a row number among those of its class.

Whatever the function reads from such an object is a column, with a value for each object that could
be picked. A column may lead to more objects, and so make columns longer. So they are laid out only
when translation ends, and it starts again if that shows one to be of another kind than was assumed.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from polars_gpu_udf.compiler.emission import captures
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import census
from polars_gpu_udf.compiler.ir.abi import Slot
from polars_gpu_udf.compiler.ir.code import Word
from polars_gpu_udf.compiler.ir.constants import Constants
from polars_gpu_udf.compiler.refusals import Restart, Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.collections import containers, dicts
from polars_gpu_udf.compiler.types.objects import population
from polars_gpu_udf.compiler.values import texts
from polars_gpu_udf.compiler.values.kinds import Captured, Kind, Picked, Static, Value

if TYPE_CHECKING:
    from polars_gpu_udf.compiler.types.collections.tables import Encoder

Reader = Callable[..., Any]


@dataclass
class _Column:
    """`reader(member, *args)`, by the member's row."""

    kind: Picked
    reader: Reader
    args: tuple[Any, ...]
    found: dict[int, Any] = field(default_factory=dict)
    seen: int = 0  # of the kind's rows, which are only ever added to


@dataclass
class _Late:
    """Something that depends on which objects there are."""

    state: Callable[[], Hashable]  # it differs whenever `build` could give anything else
    build: Callable[[Encoder], tuple[Any, int]]  # what the code relies on, and an offset
    cell: int
    built_for: Hashable = None
    result: Any = None
    data: tuple[Constants, int] | None = None


class Rows:
    """The columns of one attempt."""

    def __init__(self, t: Translator) -> None:
        self.population = population.of(t)
        self._columns: dict[Hashable, _Column] = {}
        self._late: dict[Hashable, _Late] = {}

    # Columns

    def column(self, kind: Picked, reader: Reader, args: tuple[Any, ...]) -> _Column:
        key = kind, reader, args
        if key not in self._columns:
            self._columns[key] = _Column(kind, reader, args)
        try:
            self._catch_up()
        except Unsupported:
            del self._columns[key]
            raise
        return self._columns[key]

    def _catch_up(self) -> None:
        """Read on until no column leads to an object that another lacks."""
        is_behind = True
        while is_behind:
            is_behind = False
            for column in self._columns.values():
                while self._extend(column):  # the others can then take a long chain at once
                    is_behind = True

    def _extend(self, column: _Column) -> bool:
        cls, rows = column.kind.cls, self.population.of(column.kind)[column.seen :]
        if not rows:
            return False
        if cls is re.Pattern:  # which cannot change
            members = self.population.members(cls)
            found = [column.reader(members[row], *column.args) for row in rows]
        else:
            packed = array("q", rows).tobytes()
            args = self.population.census, cls, packed, column.reader, *column.args
            if (look := self.population.reads.get(census.Look, *args)).facts is None:
                raise Unsupported(f"a captured table of `{cls.__name__}` objects that hold this")
            found = look.found
        column.found.update(zip(rows, found, strict=True))
        column.seen += len(rows)
        return True

    # Laying out

    def late(
        self,
        t: Translator,
        key: Hashable,
        state: Callable[[], Hashable],
        build: Callable[[Encoder], tuple[Any, int]],
    ) -> tuple[Any, Word]:
        """What `build` gives, with the address for its offset. See `_Late`."""
        if key not in self._late:
            self._late[key] = _Late(state, build, t.constants.cell([0], is_root=True))
        if self._refresh(t, key):
            t.inference.forget_kinds()
        late = self._late[key]
        return late.result, t.call(p.load, t.slot(Slot.CONSTANTS) + late.cell)

    def _refresh(self, t: Translator, key: Hashable) -> bool:
        """Returns whether code has relied on something that is no longer so."""
        from polars_gpu_udf.compiler.types.collections.tables import Encoder

        late = self._late[key]
        state = late.state(), t.inference.traces_texts, key in t.inference.pooled
        if state == late.built_for:
            return False
        is_first, before, data = late.data is None, late.result, Constants()
        try:
            late.result, offset = late.build(Encoder(t, data, key, is_late=True))
        except Unsupported:
            del self._late[key]
            raise
        late.built_for, late.data = state, (data, offset)
        return not is_first and late.result != before

    def __call__(self, t: Translator) -> None:
        """The final check."""
        states = None
        while states != (states := [late.built_for for late in self._late.values()]):
            self._catch_up()
            if any([self._refresh(t, key) for key in list(self._late)]):  # noqa: C419
                t.inference.forget_kinds()
        if t.inference.changed:
            raise Restart
        for late in self._late.values():
            assert late.data is not None
            t.constants.fill(late.cell, t.constants.take_tables(late.data[0]) + late.data[1])
        containers.check_room(t.constants.table_size)


def of(t: Translator) -> Rows:
    checks = t.outputs.final_checks
    if Rows not in checks:  # it comes first, since it may start translation again
        t.outputs.final_checks = {Rows: Rows(t), **checks}
    return t.outputs.final_checks[Rows]  # type: ignore[return-value]


def summary(t: Translator, kind: Picked, summarise: Callable[[list[Any]], Any]) -> Any:
    """What a function makes of all the objects that a value may be. It must only look at facts."""
    known = population.of(t)

    def build(_: Encoder) -> tuple[Any, int]:
        members = known.members(kind.cls)
        return summarise([members[row] for row in known.of(kind)]), 0

    return of(t).late(t, (kind, summarise), lambda: len(known.of(kind)), build)[0]


def load(
    t: Translator,
    value: Value,
    key: Hashable,
    count: Callable[[], int],
    found: Callable[[], dict[int, Any]],
) -> Value:
    """The value's own item, of those that `found` gives by row. `count` gives their number."""
    item, address = of(t).late(t, (value.kind, key), count, lambda encoder: encoder.by_row(found()))
    if not value.parts:  # only its kind is asked for, as for a result's dtype
        return Value(item)
    return containers.load(t, address + 8 * len(item.layout) * value.operand, item)


def for_text(t: Translator, text: Value, reader: Reader, *args: Any) -> Value | None:
    """`reader(text, *args)`, which is worked out now for each string that it may be.

    None if that is not known. The reader must depend on nothing else.
    """
    if not t.inference.traces_texts:
        t.inference.traces_texts = True
        t.inference.forget_containers()
    if not (sources := texts.sources_of(text.kind)):
        return None
    held = population.of(t).texts
    places: list[Any] = [source for source in sources if not isinstance(source, Static)]

    def count() -> int:
        return sum(len(held[place]) for place in places)

    def build(encoder: Encoder) -> tuple[Kind, int]:
        encoder.is_late = not all(isinstance(place[0], Captured) for place in places)
        candidates = sorted(texts.candidates(text.kind, held))
        return encoder.container({each: reader(each, *args) for each in candidates})

    kind, address = of(t).late(t, (text.kind, reader, args), count, build)
    return dicts.look_up(t, Value(kind, (address,)), text, t.give_up)


@captures.column.register(object)
def _look(t: Translator, value: Value, reader: Reader, args: tuple[Any, ...]) -> Value:
    assert isinstance(value.kind, Picked)
    column = of(t).column(value.kind, reader, args)
    return load(t, value, (reader, args), lambda: column.seen, lambda: column.found)


@captures.pooled.register(object)
def _pooled(t: Translator, value: Value) -> Value:
    """A captured object that is one of too many to be told apart in the code."""
    if not isinstance(source := value.kind, Captured):
        return value
    if containers.container_class(value.cls):
        return containers.resolve(t, value)
    if not population.is_plain(value.cls):
        return value
    places = frozenset([source])
    if (_pooled, source) not in t.outputs.tables:
        population.of(t).enter(source)
        rows = population.of(t).numbers([t.object_of(value)])
        population.of(t).note(value.cls, places, rows)
        t.outputs.tables[_pooled, source] = t.constants.cell(rows)
    row = t.call(p.load, t.slot(Slot.CONSTANTS) + t.outputs.tables[_pooled, source])
    return Value(Picked(value.cls, places), (row,))
