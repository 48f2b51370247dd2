"""Recognises, creates and writes Delta Lake tables. ``scan`` reads them."""

from __future__ import annotations

import logging
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from airflow_glue_plus.aws import storage
from airflow_glue_plus.aws.client.failures import UnknownOutcomeError
from airflow_glue_plus.catalog import entries, spark_entries
from airflow_glue_plus.catalog.file_writer import fitted
from airflow_glue_plus.catalog.formats.delta.log import (
    NEWER_DELTALAKE,
    WRITE_ID,
    has_commit,
    is_recent,
    location_of,
    open_table,
    schema_of,
    storage_options,
    working_on,
    writing,
)
from airflow_glue_plus.catalog.formats.delta.scan import DeltaScan
from airflow_glue_plus.catalog.formats.delta.written_partitions import WrittenPartitions
from airflow_glue_plus.catalog.hive_types import plain
from airflow_glue_plus.catalog.misfits import BadValueError, BadValues
from airflow_glue_plus.catalog.table import AnyWriteMode, Scan, Table, TableFormat, WriteMode
from airflow_glue_plus.catalog.writing import creation
from airflow_glue_plus.catalog.writing.journal import CREATED_BY
from airflow_glue_plus.errors import AwsError, GluePlusError, UnsupportedError

log = logging.getLogger(__name__)


class DeltaFormat(TableFormat):
    """Delta tables. A read gives the latest version, in the schema that Delta's own log has."""

    name = "delta"

    def matches(self, table: Table) -> bool:
        return spark_entries.is_delta(table.definition)

    def scan(self, table: Table, partition_filter: str | None, bad_values: BadValues) -> Scan:
        return DeltaScan(table, partition_filter)

    def create(self, table: Table) -> None:
        """Add the Delta table that is at the location to the catalog. If there is none, make an empty one."""
        if storage.has_objects(table.clients.s3, location_of(table) + "_delta_log/"):
            with working_on(table):
                open_table(table)  # To refuse a log that cannot be read.
            _add_entry(table, {})
            return
        creation.check_empty(table)
        self.create_with_rows(table, pa.RecordBatchReader.from_batches(table.schema, []))

    def create_with_rows(self, table: Table, data: pa.RecordBatchReader) -> None:
        schema = _with_zoned_timestamps(table.schema)
        with _spooled(table, data, schema, table.partition_keys) as rows, creation.claimed(table) as claim_id:
            with working_on(table), writing():
                from deltalake import CommitProperties, write_deltalake

                write_deltalake(
                    location_of(table),
                    rows,
                    partition_by=table.partition_keys,
                    storage_options=storage_options(table),
                    # A retry would commit the rows again, as the next version.
                    commit_properties=CommitProperties(max_commit_retries=0),
                )
            _add_entry(table, {CREATED_BY: claim_id})

    def write(self, table: Table, data: pa.RecordBatchReader, mode: WriteMode) -> None:
        self._write(table, data, mode)

    def overwrite_partitions(self, table: Table, data: pa.RecordBatchReader) -> None:
        self._write(table, data, "overwrite_partitions")

    def _write(self, table: Table, data: pa.RecordBatchReader, mode: AnyWriteMode) -> None:
        """Write in one commit. The commit carries an id, by which the log tells whether it went through."""
        # Inside the block, a missing deltalake is reported with the extra to install.
        with working_on(table):
            from deltalake import CommitProperties, write_deltalake

            delta = open_table(table)
            schema = schema_of(delta)
        keys = delta.metadata().partition_columns
        written = WrittenPartitions(table, keys)
        if mode == "overwrite_partitions":
            data = written.noting(fitted(table, data, plain(schema), keys))
        with _spooled(table, data, schema, keys) as rows:
            predicate = None
            if mode == "overwrite_partitions":
                predicate = written.predicate()
                if not predicate:
                    return
            with working_on(table):
                delta = open_table(table)  # Anew, for fresh credentials.
            write_id = uuid.uuid4().hex
            first_version = delta.version() + 1  # The earliest that this write can get.
            try:
                with working_on(table), writing():
                    marked = CommitProperties(custom_metadata={WRITE_ID: write_id})
                    if mode == "append":
                        write_deltalake(delta, rows, mode="append", commit_properties=marked)
                    else:
                        write_deltalake(delta, rows, mode="overwrite", predicate=predicate, commit_properties=marked)
            except GluePlusError as error:
                # Only the reply may have been lost, or a step after the commit may have failed.
                try:
                    is_committed = has_commit(table, write_id, first_version)
                except AwsError:
                    raise UnknownOutcomeError(table.name, error) from None
                if not is_committed:
                    raise
            else:
                _check_survived(table, write_id, first_version)


def _with_zoned_timestamps(schema: pa.Schema) -> pa.Schema:
    """Return a schema with timestamps in UTC. One without a zone is a feature that Athena and older Sparks lack."""
    fields = []
    for field in schema:
        if pa.types.is_timestamp(field.type):
            fields.append(field.with_type(pa.timestamp("us", "UTC")))
        else:
            fields.append(field)
    return pa.schema(fields)


def _check_partition_values(table: Table, batch: pa.RecordBatch, partition_keys: list[str]) -> None:
    """Refuse what an older deltalake would log as ``-1.-50``, after which nothing could open the table."""
    for key in partition_keys:
        values = batch[key]
        if not pa.types.is_decimal(values.type):
            continue
        with working_on(table):
            if not is_recent() and any(value < 0 and value % 1 for value in values.unique().drop_null().to_pylist()):
                raise UnsupportedError(
                    f"The data for {table.name} has a negative fraction in the partition column '{key}'. To write that "
                    f"takes {NEWER_DELTALAKE}."
                )


def _check_survived(table: Table, write_id: str, first_version: int) -> None:
    """Raise if a commit that S3 took is not in the log.

    Spark's default log store for S3 replaces a commit that another writer made at the same moment.
    """
    try:
        survived = has_commit(table, write_id, first_version)
    except AwsError as error:
        # S3 took the commit. An error now would have the write retried, and its rows added twice.
        log.warning("The commit to %s could not be read back. %s", table.name, error)
        return
    if not survived:
        raise AwsError(
            f"Another writer replaced the commit to {table.name}, so nothing was written. Try again, and don't let "
            "a Spark job write to the table at the same time."
        )


def _add_entry(table: Table, properties: dict[str, str]) -> None:
    """Add a table to the catalog with the marks of a Delta table, and some more properties."""
    stored = {**table.storage, "SerdeInfo": {"Parameters": {"path": location_of(table)}}}
    marks = {"table_type": "DELTA", "spark.sql.sources.provider": "delta", "EXTERNAL": "TRUE", **properties}
    entries.add(table.with_entry(StorageDescriptor=stored, Parameters=table.definition["Parameters"] | marks))


@contextmanager
def _spooled(
    table: Table, data: pa.RecordBatchReader, schema: pa.Schema, partition_keys: list[str]
) -> Iterator[pa.RecordBatchReader]:
    """Give the rows in ``schema``, from a temporary file.

    deltalake asks for rows from inside its runtime, where reading another Delta table would fail or hang.
    """
    with tempfile.TemporaryFile() as spool:
        with pa.ipc.new_stream(spool, schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as stream:
            for batch in fitted(table, data, plain(schema)):
                _check_partition_values(table, batch, partition_keys)
                try:
                    stream.write_batch(batch.cast(schema))
                except ValueError as error:
                    raise BadValueError(f"The data for {table.name}: {error}") from None
        spool.seek(0)
        yield pa.ipc.open_stream(spool)
