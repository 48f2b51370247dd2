"""Replaces the partitions of an Iceberg table that some rows fall into.

pyiceberg's own way takes only identity partitions, and not the usual ``day(ts)``. Here the rows are stored first, and
their files tell which partitions they are in.
"""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa
from pyiceberg.manifest import DataFile
from pyiceberg.table import Table as IcebergTable

from airflow_glue_plus.catalog.formats.iceberg.appends import layout_of, wait_for_turn
from airflow_glue_plus.catalog.formats.iceberg.internals import commit_once, plan_files, write_data_files
from airflow_glue_plus.catalog.formats.iceberg.tables import (
    CONFLICTS,
    ensure_snapshot,
    iceberg_chunks,
    open_table,
    working_on,
)
from airflow_glue_plus.catalog.table import Table, no_partitions_error
from airflow_glue_plus.errors import UnsupportedError

# Enough for the sixteen runs that Airflow lets a backfill have at once.
_RETRIES = 8


def overwrite_partitions(table: Table, data: pa.RecordBatchReader, branch: str) -> None:
    """Replace partitions in one snapshot. If another writer is first, that is done again on top of its commit."""
    with working_on(table):
        iceberg = open_table(table, branch)
        layout = layout_of(iceberg.metadata)
        files = _stored(table, iceberg, data)
        for attempt in range(_RETRIES + 1):
            transaction = iceberg.transaction()
            if files:
                with transaction.update_snapshot().overwrite() as overwrite:
                    for file in _replaced_by(table, iceberg, files):
                        overwrite.delete_data_file(file)
                    for file in files:
                        overwrite.append_data_file(file)
            ensure_snapshot(iceberg, transaction, branch)
            staged = transaction.table_metadata.current_snapshot_id
            try:
                commit_once(iceberg, transaction)
                return
            except CONFLICTS:
                wait_for_turn(attempt)
                iceberg.refresh()
                if staged is not None and iceberg.snapshot_by_id(staged):
                    return  # It went through after all, and only the reply was lost.
                if attempt == _RETRIES or layout_of(iceberg.metadata) != layout:
                    raise


def _stored(table: Table, iceberg: IcebergTable, data: pa.RecordBatchReader) -> list[DataFile]:
    """Store the rows, and return their files."""
    if iceberg.spec().is_unpartitioned():
        raise no_partitions_error(table)
    paths = [str(iceberg.schema().find_column_name(key.source_id)) for key in iceberg.spec().fields]
    sources = [path for path in paths if path in [column.name for column in iceberg.schema().fields]]
    transaction = iceberg.transaction()
    files = []
    for chunk in iceberg_chunks(transaction, table, data, sources):
        files += write_data_files(transaction, iceberg.io, chunk)
    return files


def _replaced_by(table: Table, iceberg: IcebergTable, new_files: Sequence[DataFile]) -> list[DataFile]:
    """Return the table's files that are in the same partitions as the new ones."""
    spec = iceberg.spec()

    def partition_of(file: DataFile) -> tuple[str, ...]:
        return tuple(str(file.partition[index]) for index in range(len(spec.fields)))  # As text, so that NaN matches.

    written = {partition_of(file) for file in new_files}
    replaced = []
    for task in plan_files(iceberg.scan()):
        if task.file.spec_id != spec.spec_id:
            raise UnsupportedError(
                f"{table.name} has files from before its partitioning changed, such as {task.file.file_path}, whose "
                "rows would stay beside the new ones. Compact it with Spark's rewrite_data_files first."
            )
        if partition_of(task.file) in written:
            replaced.append(task.file)
    return replaced
