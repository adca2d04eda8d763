"""Polars' private aliases, for type checkers only."""

import polars as pl
from polars._typing import IntoExpr, PolarsDataType, PythonDataType

__all__ = ["IntoExpr", "ReturnDtype"]

ReturnDtype = PolarsDataType | PythonDataType | pl.DataTypeExpr | None
