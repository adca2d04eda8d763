"""The size that zlib would compress bytes to."""
