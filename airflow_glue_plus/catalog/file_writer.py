"""Prepares the rows of a write, whatever the table's format: fits them to its schema, and cuts them into chunks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pyarrow as pa

from airflow_glue_plus.catalog.conform import conform, locate
from airflow_glue_plus.catalog.misfits import Misfits
from airflow_glue_plus.catalog.table import Table, declared_name
from airflow_glue_plus.errors import InputError

# A chunk that has reached this share of its size is full: the next slice might nearly double it.
_FULL = 0.9


def fitted(
    table: Table, data: pa.RecordBatchReader, schema: pa.Schema, partition_columns: Sequence[str] = ()
) -> pa.RecordBatchReader:
    """Return data in a table's schema. A column that the table lacks is refused; one that the data lacks is null.

    :param partition_columns: Those that the data must have besides the catalog's partition keys.
    """
    names = [declared_name(name, schema.names, f"Table {table.name}") for name in data.schema.names]
    if len(set(names)) < len(names):
        raise InputError(f"The data for {table.name} has two columns of the same name: {', '.join(data.schema.names)}.")
    keys = [*table.partition_keys, *partition_columns]
    for key, index in zip(keys, locate(names, keys), strict=True):
        if index is None:
            raise InputError(f"The data for {table.name} lacks its partition column '{key}'.")

    def batches() -> Iterator[pa.RecordBatch]:
        misfits = Misfits(f"The data for {table.name}")
        rows_before = 0
        for batch in data:
            yield conform(batch, schema, misfits, rows_before)
            rows_before += batch.num_rows

    return pa.RecordBatchReader.from_batches(schema, batches())


def chunks(data: pa.RecordBatchReader, size: int) -> Iterator[pa.Table]:
    """Gather a stream into tables of about ``size`` bytes."""
    pending: list[pa.RecordBatch] = []
    pending_bytes = 0
    for batch in data:
        # One batch may be larger than a chunk.
        rows_per_slice = max(1, size * batch.num_rows // max(batch.nbytes, 1))
        for start in range(0, batch.num_rows, rows_per_slice):
            piece = batch.slice(start, rows_per_slice)
            pending.append(piece)
            pending_bytes += piece.nbytes
            if pending_bytes >= size * _FULL:
                yield pa.Table.from_batches(pending)
                pending = []
                pending_bytes = 0
    if pending:
        yield pa.Table.from_batches(pending)
