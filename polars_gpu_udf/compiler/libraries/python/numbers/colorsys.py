"""`colorsys`, which needs no stand-ins."""

FROM_BYTECODE = ("colorsys",)
