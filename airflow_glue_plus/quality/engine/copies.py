"""A copy on disk of a table that should be read only once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from airflow_glue_plus.quality.sources import DataSource


class DiskCopy(DataSource):
    """Add to ``wanted`` the columns that any query will read, then ``fill`` it.

    It is an Arrow file and no table of DuckDB's, which would hold half a megabyte of memory for each column.
    """

    def __init__(self, source: DataSource, path: Path) -> None:
        self.schema = source.schema
        self.wanted: set[str] = set()
        self._source = source
        self._path = path
        self._columns: list[str] | None = None
        self._batch_sizes: list[int] = []
        # Only Arrow's stream format lets each batch have its own dictionary, and only its file format skips columns.
        self._is_stream = any("dictionary<" in str(field.type) for field in source.schema)

    def fill(self) -> None:
        """Read the source, unless that has been done."""
        if self._columns is not None:
            return
        self._columns = [name for name in self.schema.names if name in self.wanted]
        schema = pa.schema([self.schema.field(name) for name in self._columns])
        new_writer = pa.ipc.new_stream if self._is_stream else pa.ipc.new_file
        with new_writer(str(self._path), schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
            for batch in self._source.batches(self._columns):
                self._batch_sizes.append(batch.num_rows)
                if self._columns:
                    writer.write_batch(pa.record_batch(batch.columns, schema=schema))
                # DuckDB may still hold its share of the memory, so Arrow must not keep what it has done with.
                pa.default_memory_pool().release_unused()

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        if not columns:  # only the number of rows is asked for, and that is not in the file
            yield from (pa.record_batch({"": pa.nulls(size)}).select([]) for size in self._batch_sizes)
            return
        copied = self._columns or []
        options = pa.ipc.IpcReadOptions(included_fields=[copied.index(name) for name in columns])
        with pa.OSFile(str(self._path)) as file:
            if self._is_stream:
                stored = pa.ipc.open_stream(file, options=options)
            else:
                reader = pa.ipc.open_file(file, options=options)
                stored = map(reader.get_batch, range(reader.num_record_batches))
            yield from (batch.select(columns) for batch in stored)
