"""The proleptic Gregorian calendar, in days since 1970, and time zone tables."""

from polars_gpu_udf.compiler.runtime.core.primitives import load
from polars_gpu_udf.compiler.runtime.core.routines import pure

# Years start on 1 March here, so that the leap day comes last.
_MARCH_OF_YEAR_0 = -719_468
_DAYS_IN_400_YEARS = 146_097

# A zone's table has a row for each period with one offset. The columns, in microseconds:
UTC_START, WALL_START, FOLDED_START, OFFSET = 0, 8, 16, 24
PERIOD_SIZE = 32


@pure
def days_from_fields(year: int, month: int, day: int) -> int:
    if month <= 2:
        year -= 1
        month += 12
    leap_days = year // 4 - year // 100 + year // 400
    return _MARCH_OF_YEAR_0 + year * 365 + leap_days + (153 * (month - 3) + 2) // 5 + day - 1


@pure
def fields_from_days(days: int) -> tuple[int, int, int]:
    quarters = 4 * (days - _MARCH_OF_YEAR_0) + 3
    century = quarters // _DAYS_IN_400_YEARS
    quarters = quarters % _DAYS_IN_400_YEARS | 3
    year = 100 * century + quarters // 1461
    fifths = quarters % 1461 // 4 * 5 + 2
    month, day = fifths // 153 + 3, fifths % 153 // 5 + 1
    return (year + 1, month - 12, day) if month > 12 else (year, month, day)


@pure
def days_in_month(year: int, month: int) -> int:
    if month != 2:
        return 30 + ((month + (month >> 3)) & 1)
    return 29 if year % 4 == 0 and (year % 100 != 0 or year % 400 == 0) else 28


@pure
def find_period(table: int, periods: int, column: int, moment: int) -> int:
    """The address of the last period that has started by `moment`, going by `column`."""
    low, high = 0, periods
    while high - low > 1:
        middle = (low + high) >> 1
        if load(table + middle * PERIOD_SIZE + column) <= moment:
            low = middle
        else:
            high = middle
    return table + low * PERIOD_SIZE
