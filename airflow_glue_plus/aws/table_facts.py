"""What lineage and policies need to know of a catalog table, read from GetTable's answer."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from airflow_glue_plus.aws.calls import Aws
from airflow_glue_plus.lineage import Dataset
from airflow_glue_plus.sensitive import is_secret

_ARN = re.compile(r"arn:[\w-]+:(?P<platform>dynamodb|kinesis):(?P<region>[\w-]+):(?P<account>\d+):\w+/(?P<name>[^/]+)")


@dataclass(frozen=True)
class Column:
    name: str
    type: str | None = None
    comment: str | None = None
    partition: bool = False


@dataclass(frozen=True)
class TableFacts:
    """A table or view. ``properties`` leaves out whatever looks like a credential."""

    database: str
    name: str
    account: str | None = None
    columns: tuple[Column, ...] = ()
    location: str = ""
    description: str | None = None
    view_text: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Mapping[str, Any], account: str | None = None) -> TableFacts:
        stored = table.get("StorageDescriptor", {})
        columns = {
            column["Name"]: Column(column["Name"], column.get("Type"), column.get("Comment") or None, partition)
            for listed, partition in ((stored.get("Columns", []), False), (table.get("PartitionKeys", []), True))
            for column in listed
            if column.get("Parameters", {}).get("iceberg.field.current") != "false"
        }
        properties = stored.get("Parameters", {}) | table.get("Parameters", {})
        is_view = table.get("TableType") == "VIRTUAL_VIEW"
        return cls(
            database=table["DatabaseName"],
            name=table["Name"],
            account=account,
            columns=tuple(columns.values()),
            location=re.sub(r"^s3[an]:", "s3:", stored.get("Location", "")).rstrip("/"),
            description=table.get("Description") or None,
            view_text=(table.get("ViewOriginalText") or table.get("ViewExpandedText") or "") if is_view else None,
            properties={key: value for key, value in properties.items() if not is_secret(key, value)},
        )

    @property
    def dataset(self) -> Dataset:
        return Dataset("glue", f"{self.database}.{self.name}", account=self.account)

    @property
    def storage(self) -> Dataset | None:
        """The S3 folder that holds the table."""
        return Dataset.parse(self.location) if self.location.startswith("s3://") else None


def in_arn(text: str) -> Dataset | None:
    """Return the DynamoDB table or the Kinesis stream that an ARN names."""
    if not (found := _ARN.fullmatch(text)):
        return None
    return Dataset(found["platform"], found["name"], region=found["region"], account=found["account"])


def find_table(aws: Aws, dataset: Dataset) -> TableFacts | None:
    """Return the table that a ``glue`` dataset names, if the catalog has it."""
    database, _, name = dataset.name.lower().rpartition(".")
    request: Any = {"DatabaseName": database, "Name": name} | (
        {"CatalogId": dataset.account} if dataset.account else {}
    )
    reply = aws.find(lambda: aws.glue.get_table(**request), f"table {dataset.name!r}")
    return TableFacts.of({"DatabaseName": database, **reply["Table"]}, dataset.account) if reply else None
