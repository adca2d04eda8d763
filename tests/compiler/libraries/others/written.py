"""Dates and times as people write them."""

import datetime as dt

DATES = [
    *(
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%m/%d/%Y",
        "%d/%m/%Y",
        "%d.%m.%Y",
        "%-m-%-d-%Y",
        "%Y%m%d",
        "%Y.%m.%d",
    ),
    *(
        "%d %B %Y",
        "%-d %b, %Y",
        "%b %-d, %Y",
        "%B %d %Y",
        "%b. %-dth, %Y",
        "%-dth %B %Y",
        "%d-%b-%Y",
    ),
    *("%a, %-d %b %Y", "%A %B %-d, %Y", "%Y-%b-%d", "%Y %b %d", "%Y-%d-%m"),
    *("%m/%d/%y", "%d-%m-%y", "%y.%m.%d", "%d/%b/%y", "%b %d %y", "%y %b %d", "%B %y, %d"),
]
TIMES = ["", " %H:%M", "T%T", " %T.%f", ", %-I:%M%p", " at %I:%M:%S %p", " %T.5", "T%T.%f000"]
ZONES = ["", "", "", "Z", "+00:00", " -0330", "+14:00", "-05", " UTC", " GMT"]
NO_DATES = ["unknown", "n/a", "", " ", "not a date", "mayhem", "-", "NaN"]


def written(rng):
    moment = dt.datetime(1900, 1, 1) + dt.timedelta(rng.uniform(0, 70_000))
    clock = rng.choice(["", *TIMES])
    text = moment.strftime(rng.choice(DATES) + clock + (clock and rng.choice(ZONES)))
    return rng.choice([str, str, str, str.upper, str.title])(text)


def garbled(rng):
    """With one character changed, added or dropped."""
    text = written(rng)
    at = rng.randrange(len(text))
    return text[:at] + rng.choice([*"0123456789 ,.-/:Tm", ""]) + text[at + rng.randrange(2) :]
