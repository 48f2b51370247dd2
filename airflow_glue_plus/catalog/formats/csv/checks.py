"""Looks at the first lines of a CSV file for signs that the whole file is laid out otherwise than its table says.

Such a file may be an error page, have another separator or other columns, or have a header that the table does not
skip. It is refused whatever ``bad_values`` is, as reading on would give nulls, or values in the wrong columns.
"""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus

import pyarrow as pa

from airflow_glue_plus.catalog.file_codec import Source
from airflow_glue_plus.catalog.formats.csv.dialect import Dialect
from airflow_glue_plus.catalog.formats.csv.fields import Record, records
from airflow_glue_plus.catalog.formats.refusals import NAMES_SHOWN, refuse
from airflow_glue_plus.catalog.hive_types import is_number

_LINES_CHECKED = 20
_USUAL_SEPARATORS = ",;\t|\x01"
_NUMBER = re.compile(r"\s*-?[0-9]+(\.[0-9]+)?\s*")
_MARKUP = re.compile(r"<(!doctype|html|head|body|h1|\?xml|error)\b", re.IGNORECASE)
_HTTP_FAILURES = "|".join(re.escape(status.phrase) for status in HTTPStatus if status >= HTTPStatus.BAD_REQUEST)
# Such as "Not Found", "Error: 403 - Access Denied" or "HTTP/1.1 502 Bad Gateway".
_HTTP_ERROR = re.compile(rf"(HTTP\S* |Error:? )?([45]\d\d\W+)?({_HTTP_FAILURES}|Access ?Denied)\W*", re.IGNORECASE)


def check_delimited(source: Source, dialect: Dialect, columns: pa.Schema, lines: Sequence[str]) -> int:
    """Check the first lines of a CSV file, header included. Return how many fields its rows should have."""
    header = lines[: dialect.header_lines]
    body = lines[dialect.header_lines :][:_LINES_CHECKED]
    sample = [line for line in [*header[-1:], *body] if line.strip()]
    if not sample:
        return 0

    # One text column and no header is how people look at raw lines, whatever they hold.
    if header or columns.types != [pa.string()]:
        first = next(line.strip() for line in lines if line.strip())
        if is_error_page(first, dialect.separator):
            start = source.misfits.shown(repr(first[:60]))
            refuse(source, f"it is not CSV, but an error page or another document that starts with {start}")
        _check_separator(source, dialect, columns, sample)
        _check_not_quoted(source, dialect, sample)

    rows = _records(dialect, columns, [line for line in body if line.strip()])
    header_rows = [record for record in _records(dialect, columns, header) if any(record)]
    if header_rows:
        titles = _titles_among(header_rows, columns)
        _check_order(source, columns, titles)
        _check_titles(source, columns, titles, rows)
        _check_numbers_under_other_titles(source, columns, titles, rows)
    _check_no_header_in_body(source, dialect, columns, body, len(header))

    if header_rows and len(header_rows[-1]) > 1:  # One field alone may be a title above the rows.
        return len(header_rows[-1])
    return len(rows[0]) if rows else 0


def is_error_page(first_line: str, separator: str) -> bool:
    """Tell whether a file's first line is a server's answer, which a failed download leaves in the file's place."""
    line = first_line.strip()
    if _MARKUP.match(line):
        return separator not in line or line.endswith(">")
    # 404,Not Found is a row like any other.
    if separator not in line and _HTTP_ERROR.fullmatch(line):
        return True
    return _is_json_object(line)


def _is_json_object(line: str) -> bool:
    try:
        return line == "{" or isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _check_separator(source: Source, dialect: Dialect, columns: pa.Schema, sample: Sequence[str]) -> None:
    """Refuse a file whose first line lacks the declared separator, if it clearly uses one of the usual others."""
    if len(columns) <= 1 or dialect.separator in sample[0]:
        return
    for other in _USUAL_SEPARATORS:
        counts = [line.count(other) for line in sample[:2]]
        is_regular = len(counts) == 2 and counts[0] == counts[1] > 0
        gives_every_column = min(counts) >= len(columns) - 1
        if is_regular or gives_every_column:
            table = source.table.name
            refuse(source, f"its fields are separated by {other!r}, but {table} declares {dialect.separator!r}")


def _check_not_quoted(source: Source, dialect: Dialect, sample: Sequence[str]) -> None:
    """Refuse a file that has every field in quotes, if the table's SerDe would keep those as part of the values."""
    if dialect.quote:
        return
    # A header says how the file is written. Without one, it takes every row to be sure.
    lines = sample[:1] if dialect.header_lines else sample
    fields = [field for line in lines for field in line.rstrip("\r\n").split(dialect.separator)]
    if all(re.fullmatch(r'".*"', field) for field in fields):
        refuse(source, f"its fields are quoted, but the SerDe of {source.table.name} has no quoting: use OpenCSVSerde")


def _check_no_header_in_body(
    source: Source, dialect: Dialect, columns: pa.Schema, body: Sequence[str], lines_skipped: int
) -> None:
    """Refuse a file in which one of the first rows is the names of the columns."""
    if len(columns) <= 1:
        body = body[:1]  # Further down, the only value of a row may well be its column's name.
    names = [name.lower() for name in columns.names]
    for number, line in enumerate(body, lines_skipped + 1):
        fields = [field for record in _records(dialect, columns, [line]) for field in record]
        if [(field or "").strip().lower() for field in fields] == names:
            table = source.table.name
            refuse(source, f"line {number} is a header, but {table} has skip.header.line.count={lines_skipped}")


def _titles_among(header_rows: Sequence[Record], columns: pa.Schema) -> Record:
    """Return the row of a header that has the most of the table's names. Of equals, it is the last."""
    declared = _comparable(columns.names)

    def names_in(row: Record) -> int:
        return sum(title in declared for title in _comparable(row))

    return max(reversed(header_rows), key=names_in)


def _check_order(source: Source, columns: pa.Schema, header: Record) -> None:
    """Refuse a header that has one of the table's names in another place than the table has."""
    declared = _comparable(columns.names)
    titles = _comparable(header)
    for position, title in enumerate(titles):
        is_in_place = position < len(declared) and declared[position] == title
        if title and title in declared and not is_in_place and titles.count(title) == 1:
            name = (header[position] or "").strip().lower()
            refuse(
                source,
                f"its header has '{name}' as column {position + 1}, "
                f"{source.table.name} as column {declared.index(title) + 1}",
            )


def _check_titles(source: Source, columns: pa.Schema, header: Record, rows: Sequence[Record]) -> None:
    """Refuse a header that is of other columns, or that is a row of data.

    Tables may name their columns otherwise than the files do, so an unknown title alone proves nothing.
    """
    table = source.table.name
    declared = _comparable(columns.names)
    titles = _comparable(header)
    if set(titles).isdisjoint(declared):
        if len(titles) < len(declared) and all(len(row) <= len(titles) for row in rows):
            refuse(
                source, f"its header has none of the columns of {table}, but: {source.misfits.shown(_shown(header))}"
            )
        above_numbers = [title for column, title in zip(columns, header, strict=False) if is_number(column.type)]
        if above_numbers and all(_NUMBER.fullmatch(title or "") for title in above_numbers):
            row = source.misfits.shown(_shown(header))
            refuse(source, f"it starts with a row ({row}), which {table} would skip as a header")
    else:
        # The table takes its names from the files. So another title, in a row of another width, is another column.
        has_other_title = any(title != name for title, name in zip(titles, declared, strict=False))
        if has_other_title and len(titles) != len(declared):
            names = ", ".join(columns.names[:NAMES_SHOWN])
            refuse(source, f"its header is {_shown(header)}, but the columns of {table} are {names}")


def _check_numbers_under_other_titles(
    source: Source, columns: pa.Schema, header: Record, rows: Sequence[Record]
) -> None:
    """Refuse a file that has another title, and only text below it, where the table has a column of numbers."""
    declared = _comparable(columns.names)
    for position, (column, title) in enumerate(zip(columns, _comparable(header), strict=False)):
        if title == declared[position] or not is_number(column.type):
            continue
        values = {(row[position] or "").strip() for row in rows if position < len(row)}
        values -= {"", "\\N"}
        # One text that is repeated may be a marker for null, such as n/a.
        if len(values) > 1 and not any(re.search(r"\d", value) for value in values):
            refuse(
                source,
                f"its header is {source.misfits.shown(_shown(header))}, and it has text where {source.table.name} has "
                f"the numbers of '{column.name}'",
            )


def _comparable(titles: Record) -> list[str]:
    """Return titles or names in a form in which ``Order ID`` and ``order_id`` are equal."""
    return [re.sub(r"[\s_-]+", "", (title or "").lower()) for title in titles]


def _shown(header: Record) -> str:
    """Return the start of a header, for a message."""
    return ", ".join(title or "" for title in header[:NAMES_SHOWN])[:200]


def _records(dialect: Dialect, columns: pa.Schema, lines: Sequence[str]) -> list[Record]:
    """Return the records of some lines, as far as they are whole."""
    found: list[Record] = []
    with suppress(csv.Error):  # The sample may end inside quotes. The reader reports one that is never closed.
        found.extend(records(dialect, lines, len(columns)))
    return found
