"""`unicodedata`, from tables that the running interpreter fills when they are first needed."""

from polars_gpu_udf.compiler.libraries.python.text.unicodedata import normal_forms, properties

__all__ = ["normal_forms", "properties"]
