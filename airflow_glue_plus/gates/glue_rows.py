"""Failed rows on the Glue engine. Glue writes them only to an Iceberg table, from which they are copied to the file."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from airflow_glue_plus.aws import storage
from airflow_glue_plus.aws.client.calls import Aws
from airflow_glue_plus.aws.quality.scratch import ScratchTables
from airflow_glue_plus.catalog.table import TableNotFoundError
from airflow_glue_plus.errors import needs_extra
from airflow_glue_plus.gates.rows_file import RowsFile
from airflow_glue_plus.quality.report import FailedRows

if TYPE_CHECKING:
    from airflow_glue_plus.catalog.catalog import Catalog
    from airflow_glue_plus.catalog.table import Scan

log = logging.getLogger(__name__)

RULES_COLUMN = "data_quality_rules_fail"


class GlueRows:
    """Asks Glue for the rows that fail, and takes them from it."""

    def __init__(self, aws: Aws, catalog: Catalog, scratch: ScratchTables, file: RowsFile, limit: int) -> None:
        with needs_extra("iceberg", "failed_rows= on the Glue engine"):
            import pyiceberg  # noqa: F401
        self._aws = aws
        self._catalog = catalog
        self._scratch = scratch
        self._file = file
        self._limit = limit

    def run_option(self) -> dict[str, Any]:
        """Return the ``RowLevelResults`` of a request."""
        scratch = self._scratch
        table = {"DatabaseName": scratch.database, "TableName": scratch.rows, "S3Location": self._file.scratch_folder}
        return {"ResultType": "FAILED_ONLY", "MaxRowsToWrite": self._limit, "CatalogTableConfig": table | scratch.scope}

    def collect(self, table: str, total: int | None) -> FailedRows:
        """Copy the rows that a run wrote to the file, and count them.

        :param table: The table that was judged. Only its columns are kept, and not Glue's notes on the run.
        :param total: How many rows failed, if Glue's result says.
        """
        try:
            scan = self._catalog.scan(f"{self._scratch.database}.{self._scratch.rows}")
        except TableNotFoundError:
            scan = None
        found = FailedRows()
        if scan is not None and scan.files:
            found = self._copy(scan, {name.lower() for name in self._catalog.table(table).schema.names})
        if total is None and found.kept < self._limit:
            total = found.kept
        if total and not found.kept:
            log.warning("Glue counted %d failed rows, but wrote none. Check the role's rights on failed_rows.", total)
        by_rule = found.by_rule if total == found.kept else {}
        return found.model_copy(update={"rows": total, "by_rule": by_rule})

    def discard(self) -> None:
        """Delete Glue's table and its files."""
        self._scratch.drop(self._scratch.rows)
        storage.delete(
            self._aws.s3, [file.uri for file in storage.list_objects(self._aws.s3, self._file.scratch_folder)]
        )

    def _copy(self, scan: Scan, own_columns: set[str]) -> FailedRows:
        import pyarrow as pa

        from airflow_glue_plus.quality.sources import rules_field

        names = [name for name in scan.schema.names if name.lower() in own_columns - {RULES_COLUMN}]
        own = scan.select(names)
        schema = own.append(rules_field(own))
        by_rule: Counter[str] = Counter()
        kept = 0

        def batches() -> Iterator[pa.RecordBatch]:
            nonlocal kept
            for batch in scan.reader([*names, RULES_COLUMN]):
                kept += batch.num_rows
                by_rule.update(batch[RULES_COLUMN].flatten().to_pylist())
                yield pa.record_batch(batch.columns, schema=schema)

        location = self._file.write(pa.RecordBatchReader.from_batches(schema, batches()))
        return FailedRows(kept=kept, location=location, by_rule=by_rule)
