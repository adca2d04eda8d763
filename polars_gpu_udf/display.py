"""Small tables, as text and as HTML."""

import html
import re
from collections.abc import Sequence

Rows = Sequence[Sequence[str]]


def printable(text: str) -> str:
    """Users' text with escapes for the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", r"\n").replace("\t", r"\t")


def paragraph(text: str) -> str:
    return f"<p>{html.escape(text)}</p>"


def as_text(rows: Rows, *, align: str = "<") -> str:
    """The first column is aligned left, and the others as `align` says."""
    rows = [list(map(one_line, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligns = ["<", *[align] * (len(widths) - 1)]
    lines = (
        "  ".join(f"{cell:{a}{w}}" for cell, a, w in zip(row, aligns, widths, strict=True))
        for row in rows
    )
    return "\n".join(line.rstrip() for line in lines)


def as_html(rows: Rows, *, align: str = "left") -> str:
    """The first row is the heading. Every cell is escaped."""

    def line(row: Sequence[str], tag: str) -> str:
        cells = (
            f'<{tag} style="text-align:{align if index else "left"}">{html.escape(cell)}</{tag}>'
            for index, cell in enumerate(row)
        )
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(line(row, "td") for row in rows[1:])
    return f"<table><thead>{line(rows[0], 'th')}</thead><tbody>{body}</tbody></table>"
