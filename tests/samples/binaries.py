"""Seeded `bytes`, and the errors that reading them may raise."""

import random

from tests.comparisons.tables import texts

ERRORS = ("UnicodeDecodeError", "UnicodeEncodeError", "binascii.Error", "ValueError")
ERRORS += ("IndexError", "OverflowError")


def binaries(pieces, seed, most=8, count=600):
    return [text.encode("latin-1") for text in texts(random.Random(seed), pieces, count, most)]
