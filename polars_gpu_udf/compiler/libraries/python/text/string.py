"""`string`, which needs no stand-ins."""

import string

_ = string.Template.pattern  # Python 3.15 makes it on first use

FROM_BYTECODE = ("string",)
