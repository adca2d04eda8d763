"""Decimal numbers."""
