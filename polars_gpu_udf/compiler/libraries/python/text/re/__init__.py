"""`re`. A pattern is known when the query is planned, and becomes code.

`tree` takes it from Python's own parser, `pruning` removes choices that cannot matter, and
`matcher` emits the rest, or for a large pattern `assembler` makes a table of it. The modules below
are the library's interface.
"""

from polars_gpu_udf.compiler.libraries.python.text.re import functions, matches, patterns, templates

__all__ = ["functions", "matches", "patterns", "templates"]
