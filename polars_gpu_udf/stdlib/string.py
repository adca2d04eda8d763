"""`string`, which needs no stand-ins."""

FROM_BYTECODE = ("string",)
