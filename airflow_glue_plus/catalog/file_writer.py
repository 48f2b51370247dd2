"""Brings the rows of a write to a table's schema, in chunks of a size."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa

from airflow_glue_plus.catalog.conform import conform, locate
from airflow_glue_plus.catalog.misfits import Misfits
from airflow_glue_plus.catalog.table import Table, declared_name
from airflow_glue_plus.errors import InputError


def fitted(table: Table, data: pa.RecordBatchReader, schema: pa.Schema) -> pa.RecordBatchReader:
    """Return data in a table's schema. A column that the table lacks is refused; one that the data lacks is null."""
    names = [declared_name(name, schema.names, f"Table {table.name}") for name in data.schema.names]
    if len(set(names)) < len(names):
        raise InputError(f"The data for {table.name} has two columns of the same name: {', '.join(data.schema.names)}.")
    for key, index in zip(table.partition_keys, locate(names, table.partition_keys), strict=True):
        if index is None:
            raise InputError(f"The data for {table.name} lacks its partition column '{key}'.")

    def batches() -> Iterator[pa.RecordBatch]:
        misfits, rows = Misfits(f"The data for {table.name}"), 0
        for batch in data:
            yield conform(batch, schema, misfits, rows)
            rows += batch.num_rows

    return pa.RecordBatchReader.from_batches(schema, batches())


def chunks(data: pa.RecordBatchReader, size: int) -> Iterator[pa.Table]:
    """Gather a stream into tables of about ``size`` bytes."""
    held, total = [], 0
    for batch in data:
        step = max(1, size * batch.num_rows // max(batch.nbytes, 1))
        for start in range(0, batch.num_rows, step):
            held.append(batch.slice(start, step))
            total += held[-1].nbytes
            if total >= size * 0.9:
                yield pa.Table.from_batches(held)
                held, total = [], 0
    if held:
        yield pa.Table.from_batches(held)
