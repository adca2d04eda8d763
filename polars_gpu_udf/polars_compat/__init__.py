"""All that touches Polars' private or unstable parts. No other package may."""
