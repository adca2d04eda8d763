"""URLs, IP addresses and paths, as text."""
