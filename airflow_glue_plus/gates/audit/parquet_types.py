"""Finds staged Parquet files that would make a table unreadable. Rules read only the columns that they name."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from airflow_glue_plus.aws.storage import REQUESTS_AT_ONCE, DataFile, ObjectReader
from airflow_glue_plus.catalog.formats.parquet import ParquetByPosition, open_parquet
from airflow_glue_plus.catalog.table import Table
from airflow_glue_plus.gates.audit.base import AuditError

# Within a kind, engines widen types, each in its own way. Between kinds, none converts.
_KINDS = {
    "number": (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal),
    "time": (pa.types.is_temporal,),
    "boolean": (pa.types.is_boolean,),
    "nested": (pa.types.is_nested,),
    "null": (pa.types.is_null,),
}


def check_types(table: Table, files: Sequence[DataFile]) -> None:
    """Refuse a file that is not Parquet, or whose footer has another kind of type for one of the table's columns."""
    declared = [field for field in table.schema if field.name not in table.partition_keys]
    is_by_position = ParquetByPosition().matches(table)

    def check(file: DataFile) -> None:
        try:
            stored = open_parquet(ObjectReader(table.clients.s3, file), file.size).schema_arrow
        except (pa.ArrowException, OSError):
            raise AuditError(f"{file.uri} is not a whole Parquet file, so {table.name} could not be read.") from None
        by_name = {field.name.lower(): field for field in stored}
        for position, column in enumerate(declared):
            found = by_name.get(column.name.lower())
            if is_by_position:
                found = stored.field(position) if position < len(stored) else None
            if found is not None and not _fits(found.type, column.type):
                raise AuditError(
                    f"{file.uri} has the column {column.name!r} as {found.type}, and {table.name} as {column.type}, "
                    "so the table could not be read. Cast the column in the job."
                )

    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        list(pool.map(check, [file for file in files if file.size]))


def _fits(stored: pa.DataType, declared: pa.DataType) -> bool:
    is_bare_time = pa.types.is_integer(stored) and _kind(declared) == "time"  # Some writers leave the unit out.
    return is_bare_time or _kind(stored) in ("null", _kind(declared))


def _kind(data_type: pa.DataType) -> str:
    if isinstance(data_type, pa.DictionaryType):
        data_type = data_type.value_type
    for kind, tests in _KINDS.items():
        if any(test(data_type) for test in tests):
            return kind
    return "text"
