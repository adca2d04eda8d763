"""The environment, the calendar and the log."""
