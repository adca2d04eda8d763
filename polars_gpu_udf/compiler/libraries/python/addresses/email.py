"""The dates of `email.utils`, which are those of HTTP and RSS too."""

FROM_BYTECODE = (
    "email.utils:parsedate_to_datetime",
    *(f"email._parseaddr:{name}" for name in ("parsedate", "parsedate_tz", "_parsedate_tz")),
)
