"""The named zones of a library, as a table that a row can pick from.

A library only says when each zone may change. What holds in between is asked of its own objects.
"""

from __future__ import annotations

import datetime as dt
import functools
import itertools
import zlib
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import readers
from polars_gpu_udf.compiler.ir.code import Operand, Part, Word
from polars_gpu_udf.compiler.refusals import Unsupported, needs_dtype
from polars_gpu_udf.compiler.runtime.arithmetic import atlases as rt
from polars_gpu_udf.compiler.runtime.arithmetic import calendar
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.types.times.rules import Rules
from polars_gpu_udf.compiler.types.times.zones import EPOCH, MICROSECOND, SECOND
from polars_gpu_udf.compiler.values.kinds import Value

LAST_YEAR = 2100  # up to which a rule that never ends is written out
END_SECOND = (dt.datetime(LAST_YEAR, 1, 1) - EPOCH).days * 86_400
_BEGINNING = -(2**62)
_UTC_EPOCH, _ONE_SECOND = EPOCH.replace(tzinfo=dt.UTC), dt.timedelta(seconds=1)
_SAMPLES = "America/New_York", "Australia/Lord_Howe", "Europe/Dublin"

Season = tuple[dt.timedelta, dt.timedelta, str]  # what `utcoffset`, `dst` and `tzname` give


class Library:
    """A source of named zones."""

    name: str
    cls: type  # as in `Rules`
    is_pinned = False  # each season has a `tzinfo` of its own, whatever the clock says

    def names(self) -> Iterable[str]:
        raise NotImplementedError

    def load(self, name: str) -> dt.tzinfo:
        raise NotImplementedError

    def name_of(self, zone: Any) -> str:
        raise NotImplementedError

    def changes(self, name: str) -> list[int]:
        """Seconds since 1970, in order."""
        raise NotImplementedError

    def facts(self) -> str:
        """Where it gets its zones from."""
        return ""

    def column_zone(self, name: str) -> str:
        return name

    def atlas(self, *names: str) -> Atlas:
        return Atlas(self.cls, library=self, names=frozenset(names) or None)

    def atlas_of(self, zone: Any) -> Atlas | None:
        """None unless it is the object that the library gives for its name, or one of that's."""
        try:
            atlas = self.atlas(name := self.name_of(zone))
            is_usual = (
                type(zone) is type(self.load(name)) if self.is_pinned else zone is self.load(name)
            )
            return atlas if is_usual and atlas.word_of(zone) else None
        except Exception:
            return None

    def unlike(self) -> Unsupported:
        return Unsupported(f"this version of `{self.name}`", advice="use `zoneinfo` instead")


class History(NamedTuple):
    periods: bytes
    seasons: list[Season]


def season_of(moment: Any) -> Season:
    return moment.utcoffset(), moment.dst(), moment.tzname()


def _season_word(seasons: list[Season], season: Season) -> int:
    seconds, saves = season[0] // _ONE_SECOND + rt.BIAS, rt.SAVES * bool(season[1])
    return seconds | saves | seasons.index(season) << rt.SEASON_SHIFT


def zone_word(name: str) -> int:
    """The same in every process, and in every atlas."""
    return (1 + zlib.crc32(name.encode())) << rt.ZONE_SHIFT


def _seen_in(zone: dt.tzinfo, second: int) -> dt.datetime:
    return (_UTC_EPOCH + dt.timedelta(0, second)).astimezone(zone)


@functools.cache
def _history(library: Library, name: str, facts: str) -> History:
    zone, starts = library.load(name), library.changes(name)
    found = [season_of(_seen_in(zone, s)) for s in [min(starts, default=1) - 1, *starts]]
    seasons = list(dict.fromkeys(found))
    words = {
        season: (_season_word(seasons, season), season[0] // _ONE_SECOND) for season in seasons
    }
    word, before = words[found[0]]
    rows = [*[_BEGINNING] * 3, word]
    for start, season in zip(starts, found[1:], strict=True):
        word, after = words[season]
        later, earlier = (before, after) if before > after else (after, before)
        rows += start * SECOND, (start + later) * SECOND, (start + earlier) * SECOND, word
        before = after
    return History(array("q", rows).tobytes(), seasons)


def _agrees(library: Library, name: str, history: History) -> bool:
    """Whether the library does as the table says, on each side of each change."""
    zone, words = library.load(name), array("q", history.periods)
    seasons = [history.seasons[word >> rt.SEASON_SHIFT] for word in words[3::4]]
    for index, (before, after) in enumerate(itertools.pairwise(seasons), 1):
        start, *edges = (word // SECOND for word in words[4 * index : 4 * index + 3])
        seen = [_seen_in(zone, start - 1), _seen_in(zone, start)]
        if seen[1].fold != (not library.is_pinned and after[0] < before[0]):
            return False
        for fold, edge in enumerate(() if library.is_pinned else edges):
            walls = (EPOCH + dt.timedelta(0, second) for second in (edge - 1, edge))
            seen += [wall.replace(tzinfo=zone, fold=fold) for wall in walls]
        if list(map(season_of, seen)) != [before, after] * (len(seen) // 2):
            return False
    return season_of(_seen_in(zone, END_SECOND + 86_400)) == seasons[-1]


@functools.lru_cache(maxsize=64)
def _table(library: Library, chosen: frozenset[str] | None, facts: str) -> tuple[bytes, int] | None:
    """As `runtime.atlases` lays it out, and the number of zones. None if the library differs."""
    try:
        names = sorted(chosen or library.names(), key=zone_word)
        histories = {name: _history(library, name, facts) for name in names}
        checked = chosen or histories.keys() & _SAMPLES
        if not all(_agrees(library, name, histories[name]) for name in checked):
            return None
    except Exception:  # a part of the library that is not public has changed
        return None
    rows, parts, size = list[int](), dict[bytes, int](), len(names) * calendar.PERIOD_SIZE

    def place(data: bytes) -> int:
        nonlocal size
        if (data := data + bytes(-len(data) % 8)) not in parts:
            parts[data], size = size, size + len(data)
        return parts[data]

    for name, (periods, seasons) in histories.items():
        labels = [(0, name), *((saving // MICROSECOND, label) for _, saving, label in seasons)]
        words = [w for saving, text in labels for w in (saving, place(text.encode()), len(text))]
        first = place(array("q", words).tobytes()) + rt.SEASON_SIZE
        rows += zone_word(name), place(periods), len(periods) // calendar.PERIOD_SIZE, first
    is_distinct = len(set(rows[::4])) == len(names) and "".join(names).isascii()
    return (b"".join([array("q", rows).tobytes(), *parts]), len(names)) if is_distinct else None


@dataclass(frozen=True, kw_only=True)
class Atlas(Rules):
    """The word is as `runtime.atlases` says. It has a season only if the library `is_pinned`."""

    library: Library
    names: frozenset[str] | None = None  # the zones that it may be, or None for any

    def join(self, other: Atlas) -> Atlas:
        return replace(self, names=self.names and other.names and self.names | other.names)

    def word_of(self, zone: Any) -> int:
        library, name = self.library, self.library.name_of(zone)
        if not library.is_pinned:
            return zone_word(name)
        seasons = _history(library, name, library.facts()).seasons
        return zone_word(name) | _season_word(seasons, season_of(EPOCH.replace(tzinfo=zone)))

    def _row(self, t: Translator, word: Part) -> tuple[Operand, Operand]:
        """The addresses of the atlas, and of the zone's row."""
        t.reads.read(readers.zone_files)
        table = _table(self.library, self.names, t.reads.get(self.library.facts))
        if table is None:
            raise self.library.unlike()
        start = t.address_of(table[0])
        is_alone = table[1] == 1
        return start, start if is_alone else t.call(calendar.find_period, start, table[1], 0, word)

    def periods(self, t: Translator, word: Part) -> tuple[Operand, Operand]:
        start, row = self._row(t, word)
        return start + t.call(p.load, row + rt.PERIODS), t.call(p.load, row + rt.COUNT)

    def _period(self, t: Translator, word: Part, column: Operand, moment: Operand) -> Operand:
        periods, count = self.periods(t, word)
        period: Operand = t.call(calendar.find_period, periods, count, column, moment)
        if not self.library.is_pinned:
            t.give_up_if((moment >= END_SECOND * SECOND) & (count > 1), protects=[period])
        return period

    def _season_at_wall(self, t: Translator, wall: Operand, fold: Operand, word: Part) -> Part:
        if self.library.is_pinned:
            return word
        column = t.select(fold, calendar.FOLDED_START, calendar.WALL_START)
        return t.call(p.load, self._period(t, word, column, wall) + calendar.OFFSET)

    def offset_at_wall(self, t: Translator, wall: Operand, fold: Operand, word: Part) -> Operand:
        return t.call(rt.offset_in, self._season_at_wall(t, wall, fold, word))

    def from_utc(self, t: Translator, utc: Operand, word: Part) -> tuple[Operand, Word, Word]:
        period = self._period(t, word, calendar.UTC_START, utc)
        season = t.call(p.load, period + calendar.OFFSET)
        wall = utc + t.call(rt.offset_in, season)
        if self.library.is_pinned:
            return wall, False, word & rt.ZONE | season
        return wall, wall < t.call(p.load, period + calendar.WALL_START), word

    def _label(self, t: Translator, word: Part, number: Operand) -> tuple[Operand, Value]:
        start, row = self._row(t, word)
        season = start + t.call(p.load, row + rt.SEASONS) + number * rt.SEASON_SIZE
        saving, at, size = (t.call(p.load, season + c) for c in (rt.SAVING, rt.NAME, rt.NAME_SIZE))
        return saving, strings.make(t, start + at, size, size)

    def season(
        self, t: Translator, wall: Operand, fold: Operand, word: Part
    ) -> tuple[Operand, Value]:
        season = self._season_at_wall(t, wall, fold, word)
        return self._label(t, word, (season & ~rt.ZONE) >> rt.SEASON_SHIFT)

    def name(self, t: Translator, word: Part) -> Value:
        return self._label(t, word, -1)[1]

    def column_zone(self) -> str:
        if self.names is None or len(self.names) > 1:
            raise needs_dtype()
        return self.library.column_zone(*self.names)
