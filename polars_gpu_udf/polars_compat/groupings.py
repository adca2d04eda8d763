"""A way to group a frame's rows, kept so that they can be grouped again for another purpose."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from polars_gpu_udf.polars_compat import methods

METHODS = "group_by", "rolling", "group_by_dynamic"  # of a LazyFrame
_MOST_WINDOW_ROWS = 2**25  # in all, where windows overlap and each is copied
_GROUPS_AT_A_TIME = 1024
_SOURCE = "_gpu_udf_source"


def listed(args: Sequence[Any]) -> list[Any]:
    """Expressions, which Polars takes either one by one or in one collection."""
    is_collection = len(args) == 1 and isinstance(args[0], Iterable)
    is_collection = is_collection and not isinstance(args[0], str | bytes | pl.Series)
    return list(args[0] if is_collection else args)


@dataclass(frozen=True)
class Grouping:
    """A method of LazyFrame, and its arguments."""

    method: str
    args: tuple[Any, ...]
    named: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of_call(cls, method: str, args: Sequence[Any], named: Mapping[str, Any]) -> Grouping:
        def kept(given: Any) -> Any:
            return list(given) if isinstance(given, Iterator | list) else given

        return cls(method, tuple(map(kept, args)), {name: kept(x) for name, x in named.items()})

    def apply(self, frame: pl.LazyFrame) -> Any:
        return methods.original(pl.LazyFrame, self.method)(frame, *self.args, **self.named)

    @property
    def overlaps(self) -> bool:
        """Whether a row may be in several groups."""
        if self.method == "group_by_dynamic":
            return self.named.get("period") not in (None, self.named.get("every"))
        return self.method == "rolling"

    def has_room(self, frame: pl.LazyFrame) -> bool:
        """Whether there is memory for a copy of each group. Polars is odd with no windows."""
        if not self.overlaps:
            return True
        lengths = self.apply(frame).agg(pl.len().cast(pl.Int64).alias(_SOURCE))
        return bool(0 < lengths.select(pl.sum(_SOURCE)).collect().item() <= _MOST_WINDOW_ROWS)

    def map_groups(
        self, frame: pl.DataFrame, function: Callable[..., Any], *, schema: Any = None
    ) -> pl.DataFrame:
        """Polars' own lazy call, which keeps the type of the function's exceptions."""
        lazy = methods.original(methods.LazyGroupBy, "map_groups")
        result: pl.DataFrame = lazy(self.apply(frame.lazy()), function, schema).collect()
        return result

    def gather(self, frame: pl.DataFrame, names: Sequence[str] = ()) -> list[pl.Series]:
        """A list for each group: of its rows' numbers, and then of each of these columns."""
        rows = pl.int_range(frame.height, dtype=pl.get_index_type(), eager=True)
        wanted = [rows, *map(frame.get_column, names)]
        wanted = [column.alias(f"column_{index}") for index, column in enumerate(wanted)]
        grouping, keys = self._on_keys(frame)
        lists = pl.col([column.name for column in wanted])
        query = grouping.apply(pl.LazyFrame([*wanted, *keys])).agg(lists).select(lists)
        return list(query.collect(engine="in-memory").get_columns())

    def _on_keys(self, frame: pl.DataFrame) -> tuple[Grouping, list[pl.Series]]:
        """The same groups, from the keys alone and under names that no other column has."""

        def columns(prefix: str, exprs: Iterable[Any]) -> list[pl.Series]:
            found = [column for expr in exprs for column in frame.select(expr)]
            return [
                (x.new_from_index(0, frame.height) if len(x) == 1 else x).alias(f"{prefix}_{index}")
                for index, x in enumerate(found)
            ]

        named = dict(self.named)
        if self.method == "group_by":
            order = {"maintain_order": named.pop("maintain_order", False)}
            keys = columns("key", [*listed(self.args), *named.values()])
            return Grouping(self.method, tuple(key.name for key in keys), order), keys
        (index,) = columns("index", self.args or [named.pop("index_column")])
        keys = [] if named.get("group_by") is None else columns("key", listed([named["group_by"]]))
        named["group_by"] = [key.name for key in keys] or None
        return Grouping(self.method, (index.name,), named), [index, *keys]


class Source(NamedTuple):
    frame: pl.LazyFrame
    grouping: Grouping


def remember(groups: Any, frame: pl.LazyFrame, grouping: Grouping) -> Any:
    vars(groups)[_SOURCE] = groups.lgb, Source(frame, grouping)
    return groups


def source_of(groups: Any, *, whole: bool = False) -> Source | None:
    """What a LazyGroupBy came from. With `whole`, only if `having` has left out no groups."""
    core, source = vars(groups).get(_SOURCE, (None, None))
    return None if whole and core is not groups.lgb else source


def of_eager(groups: Any) -> tuple[pl.DataFrame, Grouping] | None:
    """What a GroupBy came from, if its `map_groups` takes that."""
    keys = listed(groups.by) if not any(isinstance(key, Iterator) for key in groups.by) else []
    is_plain = type(groups.df) is pl.DataFrame and not groups.predicates and not groups.named_by
    # There a name is only ever a name, where elsewhere it could be a pattern.
    if not (is_plain and keys and all(type(key) is str and key[:1] not in "*^" for key in keys)):
        return None
    return groups.df, Grouping("group_by", tuple(keys), {"maintain_order": groups.maintain_order})


def stacked(count: int, part: Callable[[], Any], *, is_lazy: bool) -> pl.DataFrame:
    """The frames that so many calls give, joined and checked as `map_groups` does it."""
    numbers = pl.select(number=pl.int_range(count))
    if is_lazy:
        in_order = Grouping("group_by", ("number",), {"maintain_order": True})
        return in_order.map_groups(numbers, lambda _: part())
    eager = methods.original(methods.GroupBy, "map_groups")
    result: pl.DataFrame = eager(numbers.group_by("number", maintain_order=True), lambda _: part())
    return result


def frames_of(frame: pl.DataFrame, groups: pl.Series) -> Iterator[pl.DataFrame]:
    """A frame for each list of row numbers. Slicing is much cheaper than gathering."""
    for start in range(0, len(groups), _GROUPS_AT_A_TIME):
        some = groups.slice(start, _GROUPS_AT_A_TIME)
        rows, offset = frame[some.explode(empty_as_null=False)], 0
        for length in some.list.len():
            yield rows.slice(offset, length)
            offset += length
