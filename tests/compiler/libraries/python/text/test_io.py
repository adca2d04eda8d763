"""`StringIO` and `BytesIO`, against CPython."""

import csv
import io
import random

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.comparisons.tables import assert_builds, texts
from tests.helpers import check, every_other, sweep

RANDOM = random.Random(1)
TEXTS = texts(RANDOM, ["a", "bc", "é", "😀", "\n", "\r", "\r\n", "\0", "z" * 70], 300, 12)
STEPS = [[RANDOM.randrange(900) for _ in range(12)] for _ in TEXTS]


def exercise(stream, data, steps):
    """Everything that it gave, looked at last so that a later write could have spoilt it."""
    parts, numbers = [], []
    for step in steps:
        action, count = step % 9, step // 9
        try:
            if action < 2:
                parts.append(stream.read(count % 7 - 1))
            elif action < 4:
                parts.append(stream.readline(count % 9 - 4))
            elif action == 4:
                numbers.append(stream.seek(count % (len(stream.getvalue()) + 2) - 1))
            elif action == 5:
                numbers.append(stream.seek(0, 2) + stream.write(data[: count % 9]))
            elif action == 6:
                numbers.append(stream.truncate())
            elif action == 7:
                parts.append(next(stream, data))
            elif count < 10:
                stream.close()
            numbers.append(stream.tell())
        except ValueError:
            numbers.append(-1)
            if stream.closed:
                return parts, numbers
    return [*parts, *stream.readlines(), stream.getvalue()], numbers


@pytest.mark.parametrize("newline", every_other(["", "\n", None, "\r\n"], sweep))
def test_any_use_of_text(newline, engine):
    check(lambda s, steps: exercise(io.StringIO(s, newline), s, steps), TEXTS, STEPS)


def test_any_use_of_bytes(engine):
    check(lambda b, steps: exercise(io.BytesIO(b), b, steps), [s.encode() for s in TEXTS], STEPS)


class Lexer:
    def __init__(self, source):
        self.source = io.StringIO(source) if isinstance(source, str) else source

    def word(self):
        word = ""
        while (character := self.source.read(1)).isalpha():
            word += character
        return word


def rewritten(text):
    lexer = Lexer(text)
    with io.StringIO() as out:
        out.writelines([lexer.word(), "|", lexer.word()])
        for number, line in enumerate(lexer.source):
            out.write(f"{number}: {line.upper() * 9}")
            if number == 1:
                break
        for fields in csv.reader(io.StringIO(lexer.source.read(), newline=""), delimiter="a"):
            out.write("+".join(fields))
        return out.getvalue()


def test_streams_in_objects_loops_and_blocks(engine):
    check(rewritten, TEXTS)


def test_overwriting_and_going_past_the_end_are_left_to_the_interpreter():
    def patched(text, position):
        stream = io.StringIO(text)
        stream.seek(position)
        stream.write("é")
        return stream.getvalue()

    check(patched, ["abc"] * 3, [1, 3, 5], reruns=2)


def test_a_stream_from_outside_is_refused():
    log = io.StringIO("a\nb")
    for function in (lambda s: log.write(s), lambda s: log.read(1), lambda s: s in list(log)):
        assert not gu.explain(function, pl.String).compiles


@sweep
def test_it_builds_for_a_gpu(toolkit):
    assert_builds(lambda s: io.StringIO(s).readline() + str(io.BytesIO().write(s.encode())))
