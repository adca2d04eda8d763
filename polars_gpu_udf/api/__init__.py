"""The public calls: their options, and planning a query once its dtypes are known."""
