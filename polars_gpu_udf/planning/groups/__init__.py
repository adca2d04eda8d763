"""Functions of a whole group. Polars gathers each group into a list, which is one row of a job."""
