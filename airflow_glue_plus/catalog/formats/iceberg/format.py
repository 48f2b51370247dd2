"""Recognises Iceberg tables. ``scan`` and ``tables``, which need pyiceberg, are imported only when one is met."""

from __future__ import annotations

from typing import TYPE_CHECKING

from airflow_glue_plus.catalog.misfits import BadValues
from airflow_glue_plus.catalog.spark_entries import is_marked_as
from airflow_glue_plus.catalog.table import Scan, Table, TableFormat, WriteMode
from airflow_glue_plus.catalog.writing import creation
from airflow_glue_plus.errors import needs_extra

if TYPE_CHECKING:
    import pyarrow as pa


class IcebergFormat(TableFormat):
    """Iceberg tables. A read gives the current snapshot, in the schema that Iceberg's own metadata has."""

    name = "iceberg"

    def __init__(self, branch: str = "main") -> None:
        self._branch = branch

    def on_branch(self, table: Table, branch: str) -> IcebergFormat:
        return IcebergFormat(branch)

    def matches(self, table: Table) -> bool:
        return is_marked_as(table.definition, self.name) or "metadata_location" in table.properties

    def scan(self, table: Table, partition_filter: str | None, bad_values: BadValues) -> Scan:
        with needs_extra("iceberg", f"The Iceberg table {table.name}"):
            from airflow_glue_plus.catalog.formats.iceberg.scan import scan_of_branch
        return scan_of_branch(table, self._branch, partition_filter)

    def create(self, table: Table) -> None:
        with needs_extra("iceberg", f"The Iceberg table {table.name}"):
            from airflow_glue_plus.catalog.formats.iceberg.tables import create
        creation.check_empty(table)
        create(table, None)

    def create_with_rows(self, table: Table, data: pa.RecordBatchReader) -> None:
        with needs_extra("iceberg", f"The Iceberg table {table.name}"):
            from airflow_glue_plus.catalog.formats.iceberg.tables import create
        create(table, data)

    def write(self, table: Table, data: pa.RecordBatchReader, mode: WriteMode) -> None:
        with needs_extra("iceberg", f"The Iceberg table {table.name}"):
            from airflow_glue_plus.catalog.formats.iceberg.tables import write
        write(table, data, mode, self._branch)

    def overwrite_partitions(self, table: Table, data: pa.RecordBatchReader) -> None:
        with needs_extra("iceberg", f"The Iceberg table {table.name}"):
            from airflow_glue_plus.catalog.formats.iceberg.partition_overwrite import overwrite_partitions
        overwrite_partitions(table, data, self._branch)
