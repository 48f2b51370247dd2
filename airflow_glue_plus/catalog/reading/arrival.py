"""Tells whether a table has any data where a filter holds, as cheaply as its format allows."""

from __future__ import annotations

from airflow_glue_plus.aws import storage
from airflow_glue_plus.catalog.reading import unfinished
from airflow_glue_plus.catalog.reading.partition_search import matching_partitions
from airflow_glue_plus.catalog.spark_entries import is_delta, is_marked_as
from airflow_glue_plus.catalog.table import Table
from airflow_glue_plus.paths.s3 import is_s3_uri


def has_data(table: Table, partition_filter: str) -> bool:
    """Look for a file in a partition that passes the filter or, in Iceberg and Delta, for a row that does."""
    if is_delta(table.definition) or is_marked_as(table.definition, "iceberg") or not table.partition_keys:
        # Statistics only rule files out, and the rows of a file that is left may have been deleted.
        scan = table.clients.format_of(table).scan(table, partition_filter, "null")
        return any(batch.num_rows for batch in scan.reader([]))
    # No file is opened, so this serves formats that cannot be read here, such as Avro.
    for partition in matching_partitions(table, partition_filter):
        location = table.as_stored(partition).location
        if not is_s3_uri(location):
            continue
        files = [file for file in storage.list_data_files(table.clients.s3, location) if file.size]
        # Asked after the listing, so that every write with a file in it is either over or known.
        writes = unfinished.unfinished_writes(table) if files else []
        if any(not any(write.hides(file) for write in writes) for file in files):
            return True
    return False
