"""The base class of formats whose tables are plain files in Hive's layout.

A subclass says how one file is read and written. This class joins that to ``reading`` and ``writing``, which it imports
on first use because they need pyarrow.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from airflow_glue_plus.catalog import entries
from airflow_glue_plus.catalog.file_codec import FileCodec
from airflow_glue_plus.catalog.misfits import BadValues
from airflow_glue_plus.catalog.table import Scan, Table, TableFormat, WriteMode, no_partitions_error

if TYPE_CHECKING:
    import pyarrow as pa


class FileFormat(FileCodec, TableFormat):
    """Extend this and write ``read``. Partitions, listing, letter case and types are then taken care of."""

    #: The SerDe classes that mark a table of this format. The first is given to new tables.
    serdes: ClassVar[tuple[str, ...]] = ()
    #: Further fields for the storage descriptor of a new table, such as ``InputFormat``.
    storage: ClassVar[Mapping[str, Any]] = {}

    def matches(self, table: Table) -> bool:
        """Go by the SerDe or, if the table has none, by its classification."""
        if table.serde and self.serdes:
            return table.serde.lower() in (serde.lower() for serde in self.serdes)
        return table.has("classification", self.name)

    def scan(self, table: Table, partition_filter: str | None, bad_values: BadValues) -> Scan:
        from airflow_glue_plus.catalog.reading.committed_scan import committed_scan

        return committed_scan(table, partition_filter, bad_values)

    def create(self, table: Table) -> None:
        entries.add(self.with_format_marks(table))

    def create_with_rows(self, table: Table, data: pa.RecordBatchReader) -> None:
        from airflow_glue_plus.catalog.writing.files import write_files

        write_files(self.with_format_marks(table), data, "create", add_entry=self.create)

    def write(self, table: Table, data: pa.RecordBatchReader, mode: WriteMode) -> None:
        from airflow_glue_plus.catalog.writing.files import write_files

        write_files(table, data, mode)

    def overwrite_partitions(self, table: Table, data: pa.RecordBatchReader) -> None:
        from airflow_glue_plus.catalog.writing.files import write_files

        if not table.partition_keys:
            raise no_partitions_error(table)
        write_files(table, data, "overwrite_partitions")

    def with_format_marks(self, table: Table) -> Table:
        """Return a new table with the SerDe and the properties that mark it as one of this format."""
        serde = {}
        if self.serdes:
            serde["SerializationLibrary"] = self.serdes[0]
        serde |= self.storage.get("SerdeInfo", {})
        return table.with_entry(
            StorageDescriptor={**table.storage, **self.storage, "SerdeInfo": serde},
            Parameters=table.definition["Parameters"] | {"classification": self.name, "EXTERNAL": "TRUE"},
        )
