"""The read of an Iceberg table."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import pyarrow as pa
from pyiceberg.io.pyarrow import ArrowScan
from pyiceberg.table import FileScanTask

from airflow_glue_plus.catalog.conform import conform
from airflow_glue_plus.catalog.filters import with_declared_names
from airflow_glue_plus.catalog.formats.iceberg_tables import IcebergCatalog, identifier, working_on
from airflow_glue_plus.catalog.hive_types import plain
from airflow_glue_plus.catalog.misfits import Misfits
from airflow_glue_plus.catalog.read_ahead import read_ahead
from airflow_glue_plus.catalog.storage import DataFile
from airflow_glue_plus.catalog.table import Scan, Table
from airflow_glue_plus.catalog.values import MISFIT, converter
from airflow_glue_plus.errors import InputError


def _as_iceberg_reads(schema: pa.Schema, column: str, value: str) -> str:
    """pyiceberg takes a time only in full ISO 8601, with an offset just when the column has a zone."""
    kind = schema.field(column).type
    if not pa.types.is_timestamp(kind):
        return value
    try:
        return f"{converter(pa.timestamp('us'))(value).isoformat()}{'+00:00' if kind.tz else ''}"
    except (*MISFIT, AttributeError):
        raise InputError(f"The filter compares '{column}' with {value!r}, which is not yyyy-mm-dd hh:mm:ss.") from None


class IcebergScan(Scan):
    """The filter may name any column, since Iceberg hides its partitions."""

    def __init__(self, table: Table, row_filter: str | None) -> None:
        with working_on(table):
            self._scan = (iceberg := IcebergCatalog(table).load_table(identifier(table))).scan()
            schema = plain(iceberg.schema().as_arrow())
            if row_filter:
                respell = partial(_as_iceberg_reads, iceberg.schema().as_arrow())
                text = with_declared_names(row_filter, schema.names, f"Table {table.name}", quote='"', respell=respell)
                try:
                    self._scan = self._scan.filter(text)
                except Exception as error:  # pyiceberg lets its parser's errors through.
                    raise InputError(f"Iceberg cannot apply the filter {row_filter!r}: {error}") from None
            self._tasks = sorted(self._scan.plan_files(), key=lambda task: task.file.file_path)
        super().__init__(table, schema, [DataFile(t.file.file_path, t.file.file_size_in_bytes) for t in self._tasks])

    def batches(self, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        return read_ahead((self._read(task, schema) for task in self._tasks), workers=2)

    def _read(self, task: FileScanTask, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        # Given all of the tasks, pyiceberg would read every file into memory at once.
        scan = self._scan
        wanted = scan.projection().select(*(schema.names or self.schema.names[:1]))
        with working_on(self.table):
            for batch in ArrowScan(scan.table_metadata, scan.io, wanted, scan.row_filter).to_record_batches([task]):
                yield conform(batch, schema, Misfits(task.file.file_path))
