"""Parses a JSON file into Python objects: line by line as Hive reads it, or by a crawler's ``jsonPath``."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from airflow_glue_plus.catalog.file_codec import Source
from airflow_glue_plus.catalog.formats.refusals import refuse
from airflow_glue_plus.catalog.formats.settings import flag, is_spark_text, line_count
from airflow_glue_plus.catalog.formats.text import BATCH_ROWS, MAX_LINE, blocks, first_block
from airflow_glue_plus.catalog.table import Table
from airflow_glue_plus.errors import UnsupportedError

JsonObject = dict[str, Any]

#: The path for a document that is an array of rows.
EACH_ELEMENT = "$[*]"

_SPACE = re.compile(r"\s*")
# One step of a path: .key, ['key'] or [*].
_STEP = re.compile(r"\.(?P<bare>\w+)|\['(?P<quoted>[^']+)'\]|\[\*\]")
# A first line that opens an array of objects, is an empty array, or is only a bracket.
_ARRAY_START = re.compile(r"\[\s*($|[{\]])")


class _FloatWithText(float):
    """A number that remembers its digits, for decimal and string columns."""

    text: str

    def __new__(cls, text: str) -> _FloatWithText:
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __str__(self) -> str:
        return self.text

    __repr__ = __str__


_DECODER = json.JSONDecoder(parse_float=_FloatWithText, strict=False)


def json_path(table: Table) -> str:
    """Return the path to the rows in a table's documents, or an empty string if each line is a row."""
    array_setting = "multiline" if is_spark_text(table) else "strip.outer.array"
    if flag(table, array_setting):
        return EACH_ELEMENT
    path = table.properties.get("jsonpath", "").strip()
    if path and not re.fullmatch(rf"\$(?:{_STEP.pattern})*", path):
        raise UnsupportedError(f"Table {table.name}: the jsonPath {path!r} is not supported. It may have .key and [*].")
    return path


def numbered_blocks(source: Source) -> Iterator[tuple[int, list[str]]]:
    """Yield the blocks of lines below a file's header, each with the number of its first line."""
    header_lines = line_count(source.table, "skip.header.line.count")
    remaining = blocks(source)
    first = first_block(remaining, header_lines)[header_lines:]
    _check_layout(source, first)
    number = header_lines + 1
    for lines in chain([first], remaining):
        yield number, lines
        number += len(lines)


def objects_of_lines(source: Source, lines: Sequence[str], first_number: int) -> Iterator[JsonObject]:
    """Yield each object, and an empty one for a broken line. Firehose writes many on a line, with nothing between."""
    ignore_malformed = flag(source.table, "ignore.malformed.json")
    for number, raw_line in enumerate(lines, first_number):
        line = raw_line.strip()
        position = 0
        while position < len(line):
            fault = None
            try:
                value, position = _DECODER.raw_decode(line, position)
            except (ValueError, RecursionError) as error:
                fault = f"is not valid JSON ({_reason(error)})"
                position = len(line)
            else:
                if not isinstance(value, dict):
                    fault = "is not a JSON object"
            if fault is None:
                yield value
            else:
                if not ignore_malformed:
                    source.misfits.report(f"line {number} {fault}", f"line {number}")
                yield {}
            position = _past_space(line, position)


def objects_at_path(source: Source, path: str) -> Iterator[list[JsonObject]]:
    """Yield batches of the objects that a path such as ``$.records[*]`` picks from a file's documents."""
    steps = [step["bare"] or step["quoted"] for step in _STEP.finditer(path)]
    # An array at the top is read element by element, so that the whole file is never in memory.
    open_arrays = path.startswith(EACH_ELEMENT)
    if open_arrays:
        del steps[0]
    values = _Documents(source).values(open_arrays)
    objects = (row for value in values for row in _follow(source, path, value, steps))
    while batch := list(islice(objects, BATCH_ROWS)):
        yield batch


def _follow(source: Source, path: str, value: object, steps: Sequence[str | None]) -> Iterator[JsonObject]:
    """Yield the objects that some steps of a path lead to. A step is a key, or ``None`` for each element."""
    if not steps and isinstance(value, dict):
        yield value
    elif steps and steps[0] is None and isinstance(value, list):
        for element in value:
            yield from _follow(source, path, element, steps[1:])
    elif steps and isinstance(value, dict) and steps[0] in value:
        yield from _follow(source, path, value[steps[0]], steps[1:])
    else:
        refuse(source, f"it has something else than JSON objects at {path}")


class _Documents:
    """JSON values that may span lines. Only the one that is being read is held in memory."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._blocks = blocks(source)
        self._text = ""
        self._position = 0
        self._lines_dropped = 0

    def values(self, open_arrays: bool) -> Iterator[object]:
        """Yield each document or, with ``open_arrays``, each element of one that is an array."""
        while self._peek():
            if open_arrays and self._skip("["):
                yield from self._elements()
            else:
                yield self._value()

    def _elements(self) -> Iterator[object]:
        """Yield the elements of the array whose opening bracket was just read."""
        if self._skip("]"):
            return
        yield self._value()
        while self._skip(","):
            yield self._value()
        if not self._skip("]"):
            refuse(self._source, "it is not valid JSON (an array lacks a comma or its end)")

    def _value(self) -> object:
        """Parse the next value, reading more of the file for as long as it is not whole."""
        self._peek()  # The decoder does not skip leading space.
        while True:
            try:
                value, self._position = _DECODER.raw_decode(self._text, self._position)
            except (ValueError, RecursionError) as error:
                if len(self._text) - self._position > MAX_LINE:
                    refuse(self._source, f"it is not valid JSON, or has a value of more than {MAX_LINE:,} characters")
                if not self._read_more():
                    refuse(self._source, f"line {self._line_of(error)} is not valid JSON ({_reason(error)})")
            else:
                return value

    def _line_of(self, error: Exception) -> int:
        """Return the line of the file that a parser's error is about."""
        return self._lines_dropped + int(getattr(error, "lineno", 1))

    def _skip(self, symbol: str) -> bool:
        """Move past a symbol if it comes next, and tell whether it did."""
        if self._peek() != symbol:
            return False
        self._position += 1
        return True

    def _peek(self) -> str:
        """Return the next character that is not space, or nothing at the end of the file."""
        self._position = _past_space(self._text, self._position)
        while self._position == len(self._text) and self._read_more():
            self._position = _past_space(self._text, self._position)
        return self._text[self._position : self._position + 1]

    def _read_more(self) -> bool:
        """Drop the text that has been parsed, and add more from the file. Return false at the end of the file.

        The unparsed text is at least doubled, so that a long value is not parsed anew for every block.
        """
        unparsed = self._text[self._position :]
        new_blocks = []
        added = 0
        for lines in self._blocks:
            block = "".join(lines)
            new_blocks.append(block)
            added += len(block)
            if added >= len(unparsed):
                break
        if not added:
            return False
        self._lines_dropped += self._text.count("\n", 0, self._position)
        self._text = "".join([unparsed, *new_blocks])
        self._position = 0
        return True


def _check_layout(source: Source, lines: Sequence[str]) -> None:
    """Refuse a file whose first block shows that it is not lines of objects. Some broken lines are no such sign."""
    first = next((line.strip() for line in lines if line.strip()), None)
    if first is None:
        return
    if first == "{" or _ARRAY_START.match(first):
        refuse(source, "it is a JSON array or is indented, but a JSON table needs each object on one line")
    if first.startswith("{") and flag(source.table, "ignore.malformed.json"):
        return
    fault = "it is an error page, or something else than JSON"
    for line in lines:
        if line.lstrip().startswith("{"):
            try:
                _DECODER.raw_decode(line.strip())
            except (ValueError, RecursionError) as error:
                fault = f"it is not valid JSON ({_reason(error)})"
            else:
                return
    refuse(source, f"{fault}. No line holds an object, and it starts with {source.misfits.shown(repr(first[:60]))}")


def _past_space(text: str, position: int) -> int:
    return _SPACE.match(text, position).end()  # type: ignore[union-attr]  # It matches anywhere.


def _reason(error: Exception) -> str:
    """Return why parsing failed. Only errors of syntax have a short message of their own."""
    return str(getattr(error, "msg", "nested too deeply, or a number is too long"))
