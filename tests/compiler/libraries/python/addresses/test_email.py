import datetime as dt
from email.utils import parsedate_to_datetime

from tests.helpers import check


def test_dates_of_messages():
    def read(text):
        try:
            sent = parsedate_to_datetime(text)
        except ValueError:
            return None
        named = dt.timezone(dt.timedelta(hours=sent.day % 5), text)
        return f"{sent.isoformat()} {sent.replace(tzinfo=named)}"

    texts = ["Tue, 7 Jun 2016 08:01:02 +0230", "1 jan 99 23:59 EST", "3 Mar 2021 1:2:3 -0000"]
    check(read, [*texts, "Sunday, 06-Nov-94 08:49:37 GMT", "31 Feb 2020 10:00", ""], engine="cpu")
