"""Integers, floats, random numbers and days."""
