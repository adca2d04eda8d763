"""`html.escape` and `html.unescape`, which need no stand-ins."""

FROM_BYTECODE = ("html",)
