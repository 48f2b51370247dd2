"""A temporary table through which Glue Data Quality reads staged files, as it would read them once published."""

from __future__ import annotations

from typing import Any

from airflow_glue_plus.aws.client.calls import Aws
from airflow_glue_plus.aws.quality.scratch import ScratchTables
from airflow_glue_plus.gates.audit.destination import as_input, storage_at, without_statistics
from airflow_glue_plus.gates.audit.staged_files import StagedFiles

# These would lead Glue to the table's own files, or pass the stand-in off as another's work.
_LEFT_OUT = ("projection.", "storage.location.template", "glue_plus.", "updated_by_crawler")


def create_stand_in(aws: Aws, scratch: ScratchTables, files: StagedFiles) -> None:
    """Create a table with the schema and format of the real one, whose only data is the staged files."""
    table = files.destination.table
    descriptor: Any = {**storage_at(table.storage, files.location), "Location": files.location}
    parameters = without_statistics(table.definition.get("Parameters"))
    table_input = as_input(table, table.definition) | {
        "Name": scratch.files,
        "Description": f"Staged files for {table.name}, while a quality gate judges them.",
        "TableType": "EXTERNAL_TABLE",  # So that no engine which drops it deletes the files.
        "StorageDescriptor": descriptor,
        "Parameters": {key: value for key, value in parameters.items() if not key.lower().startswith(_LEFT_OUT)},
    }
    address = {"DatabaseName": scratch.database, **scratch.scope}
    name = f"temporary table '{scratch.database}.{scratch.files}'"

    def create() -> None:
        scratch.drop(scratch.files)  # An earlier try's, or that of a request whose reply was lost.
        aws.once(lambda: aws.glue.create_table(**address, TableInput=table_input), name)
        if table.partition_keys:
            partition: Any = {"Values": list(files.destination.partition.values()), "StorageDescriptor": descriptor}
            aws.once(
                lambda: aws.glue.create_partition(**address, TableName=scratch.files, PartitionInput=partition), name
            )

    aws.persist(create)
