"""Delta Lake tables, through the deltalake package."""

from __future__ import annotations

import tempfile
from typing import TYPE_CHECKING

import pyarrow as pa

from airflow_glue_plus.catalog.file_format import add_to_catalog
from airflow_glue_plus.catalog.file_writer import fitted
from airflow_glue_plus.catalog.formats.delta_log import location_of, open_table, storage_options, working_on
from airflow_glue_plus.catalog.formats.delta_scan import DeltaScan
from airflow_glue_plus.catalog.hive_types import plain
from airflow_glue_plus.catalog.misfits import BadValueError, BadValues
from airflow_glue_plus.catalog.table import Scan, Table, TableFormat, WriteMode

if TYPE_CHECKING:
    pass


class Delta(TableFormat):
    """The latest version, with the schema that Delta's own log gives."""

    name = "delta"

    def matches(self, table: Table) -> bool:
        return any(table.has(key, self.name) for key in ("table_type", "spark.sql.sources.provider", "classification"))

    def scan(self, table: Table, partition_filter: str | None, bad_values: BadValues) -> Scan:
        return DeltaScan(table, partition_filter)

    def create(self, table: Table) -> None:
        # A timestamp without a zone is a table feature that Athena and older Sparks cannot read.
        zoned = [f.with_type(pa.timestamp("us", "UTC")) if pa.types.is_timestamp(f.type) else f for f in table.schema]
        with working_on(table):
            from deltalake import DeltaTable, Schema

            DeltaTable.create(
                location_of(table),
                Schema.from_arrow(pa.schema(zoned)),
                mode="ignore",
                partition_by=table.partition_keys,
                storage_options=storage_options(table),
            )
        storage = {**table.storage, "SerdeInfo": {"Parameters": {"path": location_of(table)}}}
        marks = {"table_type": "DELTA", "spark.sql.sources.provider": "delta", "EXTERNAL": "TRUE"}
        add_to_catalog(table, StorageDescriptor=storage, Parameters=table.definition["Parameters"] | marks)

    def write(self, table: Table, data: pa.RecordBatchReader, mode: WriteMode) -> None:
        with working_on(table):
            schema = pa.schema(open_table(table).schema().to_arrow())
        # deltalake asks for rows from inside its runtime, where reading another Delta table would fail or hang.
        with tempfile.TemporaryFile() as spool:
            with pa.ipc.new_stream(spool, schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as stream:
                for batch in fitted(table, data, plain(schema)):
                    try:
                        stream.write_batch(batch.cast(schema))
                    except ValueError as error:
                        raise BadValueError(f"The data for {table.name}: {error}") from None
            spool.seek(0)
            with working_on(table):
                from deltalake import write_deltalake

                write_deltalake(open_table(table), pa.ipc.open_stream(spool), mode=mode)
