"""The Parquet file in which one task instance keeps its failed rows. Both engines write it."""

from __future__ import annotations

import tempfile
from typing import TYPE_CHECKING

from airflow_glue_plus.aws import storage
from airflow_glue_plus.aws.client.failures import explained
from airflow_glue_plus.aws.quality.scratch import task_hash
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.paths.hive import is_seen_from
from airflow_glue_plus.paths.s3 import S3Uri, is_s3_uri, s3_folder

if TYPE_CHECKING:
    import pyarrow as pa
    from mypy_boto3_s3 import S3Client

_ROW_GROUP_BYTES = 16 * 2**20


class RowsFile:
    """Its name follows from the task instance. So a retry or a clear replaces it, and no other gate or run does."""

    def __init__(self, s3: S3Client, folder: str, table: str, task_instance: str) -> None:
        self._s3 = s3
        self.uri = f"{s3_folder(folder)}{table.lower()}-{task_hash(task_instance)}.parquet"
        #: Where Glue stores its own table of the rows, until they are copied. Engines skip a folder of such a name.
        self.scratch_folder = f"{s3_folder(folder)}_glue_plus_{task_hash(task_instance)}/"

    def check_outside(self, location: str | None) -> None:
        """Refuse a file that would become part of the data at a location."""
        if location and is_s3_uri(location) and is_seen_from(s3_folder(location), self.uri):
            raise InputError(f"failed_rows lies within {location}, so bad rows would join that data. Choose another.")

    def write(self, rows: pa.RecordBatchReader) -> str:
        """Store the rows, through a temporary file, and return the file's URI."""
        import pyarrow.parquet
        from boto3.s3.transfer import TransferConfig

        from airflow_glue_plus.catalog.file_writer import chunks

        with tempfile.TemporaryFile() as spool:
            with pyarrow.parquet.ParquetWriter(spool, rows.schema) as writer:
                for chunk in chunks(rows, _ROW_GROUP_BYTES):
                    writer.write_table(chunk)
            spool.seek(0)
            one_part_at_a_time = TransferConfig(use_threads=False)
            with explained(self.uri, "s3"):
                self._s3.upload_fileobj(spool, *S3Uri.parse(self.uri), Config=one_part_at_a_time)
        return self.uri

    def remove(self) -> None:
        """Delete the file of an earlier try, whose rows no longer fail."""
        if storage.has_objects(self._s3, self.uri):
            storage.delete(self._s3, [self.uri])
