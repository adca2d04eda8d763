"""`fractions` is plain Python, which compiles as it is, with the classes that it builds on."""

FROM_BYTECODE = ("fractions", "numbers")
