"""From a call and its input dtypes to the work that Polars runs."""
