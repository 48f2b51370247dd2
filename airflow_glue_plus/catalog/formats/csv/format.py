"""Tables of CSV files, under either of Hive's SerDes. Columns go by position, as they do in Hive and Athena.

Lines are split by Arrow's fast parser as long as that gives what the SerDe would, and otherwise by ``fields``.
"""

from __future__ import annotations

import csv
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from itertools import chain, islice
from typing import Any, ClassVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from airflow_glue_plus.catalog.conform import from_values, make_batch
from airflow_glue_plus.catalog.file_codec import Source
from airflow_glue_plus.catalog.formats.columns import stored_names
from airflow_glue_plus.catalog.formats.csv.checks import check_delimited
from airflow_glue_plus.catalog.formats.csv.dialect import LAZY_SIMPLE, NEW_TABLE_SETTINGS, OPEN_CSV, Dialect, Syntax
from airflow_glue_plus.catalog.formats.csv.fields import Record, records, unescape, unnest, well_formed_field
from airflow_glue_plus.catalog.formats.csv.writer import encode_csv
from airflow_glue_plus.catalog.formats.refusals import refuse
from airflow_glue_plus.catalog.formats.serde import SerDeFormat
from airflow_glue_plus.catalog.formats.text import BATCH_ROWS, BYTE_ORDER_MARK, TEXT_STORAGE, blocks, first_block
from airflow_glue_plus.catalog.formats.time_formats import TimeFormats
from airflow_glue_plus.catalog.misfits import BadValueError
from airflow_glue_plus.catalog.table import Table

_SPREADSHEET_DAYS = 36_526  # The year 2070 to Athena, but far more likely a spreadsheet's number for 2000.
_MILLISECOND_DIGITS = range(12, 15)  # Of the times from 1973 to 5138.


class CsvFormat(SerDeFormat):
    """Delimited text. With a ``dialect``, files are read by that and not by their table's settings."""

    name = "csv"
    serdes = (OPEN_CSV, LAZY_SIMPLE)
    storage: ClassVar[Mapping[str, Any]] = {**TEXT_STORAGE, "SerdeInfo": {"Parameters": NEW_TABLE_SETTINGS}}

    def __init__(self, dialect: Dialect | None = None) -> None:
        self._dialect = dialect

    def decode(self, source: Source, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        remaining = blocks(source)
        dialect = self._dialect or Dialect.of(source.table)
        first = first_block(remaining, dialect.header_lines)
        if self._dialect is None:
            dialect = Dialect.of_file(source.table, source.file.uri, first)
        yield from _CsvReader(source, schema, dialect, first).batches(remaining)

    def encode(self, table: Table, rows: pa.Table) -> bytes:
        return encode_csv(table, rows)


class _CsvReader:
    """Reads one file. Arrow parses blocks of regular lines. From the first irregular one on, slower Python does.

    :param schema: The wanted columns.
    :param first: The file's first block, which includes the header.
    """

    def __init__(self, source: Source, schema: pa.Schema, dialect: Dialect, first: list[str]) -> None:
        self._source = source
        self._schema = schema
        self._dialect = dialect
        self._parse_time = TimeFormats(source.table).parser
        self._names = stored_names(source.table)
        self._wanted_positions = [self._names.index(name) for name in schema.names]
        declared = source.table.schema
        columns = pa.schema([declared.field(name) for name in self._names])
        # How many fields the file's rows have, which may be more or fewer than the table has columns.
        self._width = check_delimited(source, dialect, columns, first)
        self._header = first[: dialect.header_lines]
        self._first_rows = first[dialect.header_lines :]
        self._rows_read = 0

    def batches(self, remaining: Iterator[list[str]]) -> Iterator[pa.RecordBatch]:
        """Yield the rows of the first block, and of those that follow it."""
        body = map(self._checked, chain([self._first_rows], remaining))
        positions = self._wanted_within(self._width)
        for lines in body:
            parsed = self._parse_with_arrow(lines)
            if parsed is None:
                # A quoted value may run on into the next block, so there is no going back to Arrow.
                yield from self._parse_with_python(chain(lines, chain.from_iterable(body)))
                return
            texts = {position: parsed[str(position)].combine_chunks() for position in positions}
            yield self._batch_of(texts, parsed.num_rows)

    def _wanted_within(self, width: int) -> list[int]:
        """Return the positions of those wanted columns that a row of so many fields has."""
        return [position for position in self._wanted_positions if position < width]

    def _checked(self, lines: list[str]) -> list[str]:
        """Return a block, unless it shows that several files were joined, each with its header."""
        titles = self._header[-1] if self._header else ""
        if self._width > 1 and self._names[0].lower() in titles.lower() and titles in lines:
            refuse(self._source, "its header comes again further down, as if several files had been joined")
        return lines

    def _parse_with_arrow(self, lines: Sequence[str]) -> pa.Table | None:
        """Return the wanted fields as text, in columns named by position, or ``None`` if the lines are irregular."""
        dialect = self._dialect
        text = "".join(lines)
        if not self._width or not _arrow_splits_alike(dialect, text):
            return None
        content = text.encode()
        # To Arrow, an empty list means every column.
        wanted = [str(position) for position in self._wanted_within(self._width)] or ["0"]
        # Without quotes this is LazySimpleSerDe, whose fields keep their escapes until they are unnested.
        escape = dialect.escape if dialect.quote else None
        try:
            parsed = pyarrow.csv.read_csv(
                pa.BufferReader(content),
                pyarrow.csv.ReadOptions(
                    column_names=[str(position) for position in range(self._width)],
                    use_threads=False,
                    block_size=len(content) + 1,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=dialect.separator, quote_char=dialect.quote or False, escape_char=escape or False
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(wanted, pa.string()),
                    include_columns=wanted,
                    null_values=[""],
                    strings_can_be_null=dialect.only_bare_empty_is_null,
                    quoted_strings_can_be_null=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if parsed.num_rows != len(lines):  # Arrow skips blank lines, which may be rows.
            return None
        return parsed

    def _parse_with_python(self, lines: Iterator[str]) -> Iterator[pa.RecordBatch]:
        remaining = records(self._dialect, lines, len(self._names))
        while rows := self._next_rows(remaining):
            self._check_widths(rows)
            texts = {}
            for position in self._wanted_within(max(map(len, rows))):
                fields = [row[position] if position < len(row) else None for row in rows]
                texts[position] = pa.array(fields, pa.string())
            yield self._batch_of(texts, len(rows))

    def _next_rows(self, remaining: Iterator[Record]) -> list[Record]:
        rows: list[Record] = []
        try:
            rows.extend(islice(remaining, BATCH_ROWS))  # After an error, this still holds the rows before it.
        except csv.Error as error:
            raise BadValueError(
                f"{self._source.file.uri}: row {self._rows_read + len(rows) + 1} has a quote that is not closed or not "
                f"escaped ({error}). Correct the file, or a table's quoteChar and escapeChar."
            ) from None
        return rows

    def _check_widths(self, rows: Sequence[Record]) -> None:
        """Report rows that have values beyond the last field and, if the dialect forbids it, rows that are short."""
        same_width = self._dialect.same_width
        report = self._source.misfits.report
        width = len(self._names)
        if not same_width:
            width = max(width, self._width)
        for number, row in enumerate(rows, self._rows_read + 1):
            if len(row) > width and any(row[width:]):
                hint = ", as if a separator were not quoted"
            elif same_width and len(row) < width:
                hint = ": each row needs as many fields as the header"
            else:
                continue
            report(
                f"row {number} has {len(row)} fields, not {width}{hint}", f"row {number}, which has {len(row)} fields"
            )

    def _batch_of(self, texts: Mapping[int, pa.Array], rows: int) -> pa.RecordBatch:
        """Make a batch of the text that the file has at some positions."""
        arrays = {}
        for position, text in texts.items():
            name = self._names[position]
            arrays[name] = self._column(text, self._schema.field(name))
        self._rows_read += rows
        schema = pa.schema([(name, array.type) for name, array in arrays.items()])
        return make_batch(list(arrays.values()), schema, rows)

    def _column(self, text: pa.Array, field: pa.Field) -> pa.Array:
        """Apply to a column what only CSV has: null markers, nesting, escapes and the table's spellings of times.

        What is still text after that gets its type later, from ``conform``.
        """
        dialect = self._dialect
        misfits = self._source.misfits
        text = _with_nulls(dialect, text, field.type)
        if pa.types.is_nested(field.type):
            values = (unnest(dialect, value, field.type) for value in text.to_pylist())
            return from_values(values, field, misfits, self._rows_read, self._parse_time)
        if dialect.syntax is Syntax.LAZY_SIMPLE and dialect.escape:
            text = _unescaped(text, dialect.escape)
        if self._parse_time and pa.types.is_timestamp(field.type):
            return from_values(text.to_pylist(), field, misfits, self._rows_read, self._parse_time)
        if dialect.numeric_times and pa.types.is_temporal(field.type) and pc.any(pc.ascii_is_decimal(text)).as_py():
            values = (_since_epoch(value, field.type) for value in text.to_pylist())
            return from_values(values, field, misfits, self._rows_read)
        return text


def _arrow_splits_alike(dialect: Dialect, text: str) -> bool:
    """Tell whether Arrow would split some lines just as their SerDe does."""
    quote_and_escape = (dialect.quote or "") + (dialect.escape or "")
    special = dialect.separator + quote_and_escape
    if not special.isascii() or "\0" in special or text.startswith(BYTE_ORDER_MARK):
        return False
    if dialect.syntax is Syntax.LAZY_SIMPLE:
        return not dialect.escape or dialect.escape + dialect.separator not in text
    if not any(character in text for character in quote_and_escape):
        return True
    if not dialect.quote:
        return False
    field = well_formed_field(dialect)
    between_fields = rf"[\x{ord(dialect.separator):02x}\r\n]"
    return bool(pc.match_substring_regex(text, rf"^{field}(?:{between_fields}{field})*$").as_py())


def _with_nulls(dialect: Dialect, text: pa.Array, target: pa.DataType) -> pa.Array:
    """Return a column with null in place of the dialect's markers and, for a number or the like, of empty text."""
    markers: list[str] = []
    if not dialect.only_bare_empty_is_null:  # Those are null as they come from the parser.
        markers += dialect.nulls
    if pa.types.is_primitive(target) or pa.types.is_decimal(target):
        markers.append("")
    if not markers:
        return text
    return pc.if_else(pc.is_in(text, pa.array(markers)), None, text)


def _unescaped(text: pa.Array, escape: str) -> pa.Array:
    if not pc.any(pc.match_substring(text, escape)).as_py():
        return text
    values = [None if value is None else unescape(value, escape) for value in text.to_pylist()]
    return pa.array(values, pa.string())


def _since_epoch(value: str | None, target: pa.DataType) -> object:
    """Read a whole number as Athena does for OpenCSVSerde: a date as days since 1970, a timestamp as milliseconds.

    A number that is unlikely to be meant so stays text, as does anything else.
    """
    if value is None or not (value.isascii() and value.isdecimal()):
        return value
    if pa.types.is_date(target):
        if len(value) <= len(str(_SPREADSHEET_DAYS)) and int(value) < _SPREADSHEET_DAYS:
            return date(1970, 1, 1) + timedelta(days=int(value))
    elif len(value) in _MILLISECOND_DIGITS:
        return int(value)
    return value
