"""Tables of many time zones, and the word that names one of their `tzinfo` objects.

An atlas begins with a row for each zone, in the order of their words. Rows have the size of a
period's, so that `find_period` searches both. Places count from the start of the atlas.
"""

from polars_gpu_udf.compiler.runtime.arithmetic.calendar import (
    OFFSET,
    PERIOD_SIZE,
    UTC_START,
    find_period,
)
from polars_gpu_udf.compiler.runtime.core.primitives import load
from polars_gpu_udf.compiler.runtime.core.routines import pure

PERIODS, COUNT, SEASONS = 8, 16, 24  # the columns of a zone's row, after its word
# A season is an offset with a name. A row for the zone's own name comes first. The columns:
SAVING, NAME, NAME_SIZE = 0, 8, 16
SEASON_SIZE = 24

# A word has, from its lowest bit: seconds ahead plus `BIAS`, whether there is any saving, the
# number of a season, and that of a zone. All but the last are in a period's `OFFSET` column too.
BIAS, SECONDS, SAVES = 2**18, 2**19 - 1, 2**19
SEASON_SHIFT, ZONE_SHIFT = 20, 28
ZONE = -(2**ZONE_SHIFT)

# What `localise` finds
UNIQUE, SKIPPED, REPEATED = 0, 1, 2
_SECOND, _DAY = 10**6, 86_400 * 10**6


@pure
def offset_in(word: int) -> int:
    return ((word & SECONDS) - BIAS) * _SECOND


@pure
def _shown(periods: int, count: int, wall: int, guess: int) -> int:
    """The season in which clocks show `wall` with the offset that holds at `guess`, or 0."""
    offset = offset_in(load(find_period(periods, count, UTC_START, guess) + OFFSET))
    season = load(find_period(periods, count, UTC_START, wall - offset) + OFFSET)
    return season if offset_in(season) == offset else 0


@pure
def localise(periods: int, count: int, wall: int, prefers_saving: bool) -> tuple[int, int]:
    """The season that pytz gives a time on the wall clock, and how often clocks show that time."""
    period = find_period(periods, count, UTC_START, wall - _DAY)
    is_last = period == periods + (count - 1) * PERIOD_SIZE
    if is_last or load(period + PERIOD_SIZE) > wall + _DAY:
        return load(period + OFFSET), UNIQUE
    found, early, late = UNIQUE, 0, 0
    while early == 0 and late == 0:
        early, late = (
            _shown(periods, count, wall, wall - _DAY),
            _shown(periods, count, wall, wall + _DAY),
        )
        if early == 0 and late == 0:
            found, wall = SKIPPED, wall + (_DAY if prefers_saving else -_DAY) // 4
    if early == 0 or late == 0 or early == late:
        return early | late, found
    if (early ^ late) & SAVES != 0:
        takes_early = (early & SAVES != 0) == prefers_saving
    else:
        takes_early = (offset_in(early) > offset_in(late)) == prefers_saving
    return early if takes_early else late, REPEATED if found == UNIQUE else found
