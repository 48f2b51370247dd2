"""The read of a Delta table."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING
from urllib.parse import unquote

import pyarrow as pa

from airflow_glue_plus.catalog.conform import conform
from airflow_glue_plus.catalog.formats.delta_log import location_of, open_table, working_on
from airflow_glue_plus.catalog.hive_types import plain
from airflow_glue_plus.catalog.misfits import Misfits
from airflow_glue_plus.catalog.storage import DataFile
from airflow_glue_plus.catalog.table import Scan, Table

if TYPE_CHECKING:
    from deltalake import DeltaTable


class DeltaScan(Scan):
    """The filter may name any column. Deletion vectors and column mapping are applied."""

    def __init__(self, table: Table, row_filter: str | None) -> None:
        from airflow_glue_plus.catalog.filters import with_declared_names  # Glue jobs have no sqlglot.

        with working_on(table):
            delta = open_table(table)
            schema = plain(pa.schema(delta.schema().to_arrow()))
            self._version = delta.version()
            self._filter = row_filter and with_declared_names(
                row_filter, schema.names, f"Table {table.name}", quote='"'
            )
            super().__init__(table, schema, _files(delta, location_of(table), self._filter))

    def batches(self, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        with working_on(self.table):
            # Opened anew, so that each read starts with fresh credentials.
            stream = open_table(self.table, self._version).scan(schema.names or self.schema.names[:1], self._filter)
            for batch in pa.RecordBatchReader.from_stream(stream):
                yield conform(batch, schema, Misfits(self.table.name))


def _files(delta: DeltaTable, root: str, row_filter: str | None) -> list[DataFile]:
    from deltalake.exceptions import DeltaError

    try:
        matching = set(delta.file_uris(file_pruning_predicate=row_filter)) if row_filter else None
    except (DeltaError, ValueError):
        matching = None  # Files are pruned by fewer kinds of condition than rows are filtered by.
    names = matching and {uri.rpartition("/")[2] for uri in matching}
    return [
        DataFile(
            added["path"] if "://" in added["path"] else root + unquote(added["path"]),
            added["size_bytes"],
            datetime.fromtimestamp(added["modification_time"] / 1000, UTC),
        )
        for added in pa.table(delta.get_add_actions()).select(["path", "size_bytes", "modification_time"]).to_pylist()
        if names is None or added["path"].rpartition("/")[2] in names
    ]
