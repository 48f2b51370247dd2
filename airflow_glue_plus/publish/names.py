"""A dataset's name in OpenLineage, and as an Airflow asset."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import quote

from airflow_glue_plus.lineage.endpoint import DEFAULT_PORTS

if TYPE_CHECKING:
    from airflow_glue_plus.aws.client.calls import Aws
    from airflow_glue_plus.lineage import Dataset

# Stores that are named by an ARN, and the word for their resources in it.
ARN_RESOURCES = {"glue": "table", "dynamodb": "table", "kinesis": "stream"}
# The part of a host name that OpenLineage's convention keeps.
_SHORT_HOSTS = {
    "redshift": (r"([^.]+)\.[^.]+\.([^.]+)\.redshift(-serverless)?\.amazonaws\..+", r"\1.\2"),
    "snowflake": (r"(.+?)(\.privatelink)?\.snowflakecomputing\..+", r"\1"),
}


@dataclass(frozen=True)
class Home:
    """Where a job runs, and so where its datasets are unless they say otherwise."""

    partition: str
    region: str
    account: str

    @classmethod
    def of(cls, aws: Aws) -> Home:
        return cls(aws.partition, aws.region, aws.account_id)

    def arn(self, service: str, region: str | None = None, account: str | None = None) -> str:
        """Return what precedes the resource in an ARN."""
        return f"arn:{self.partition}:{service}:{region or self.region}:{account or self.account}"


def openlineage_name(dataset: Dataset, home: Home) -> tuple[str, str]:
    """Return the namespace and the name. A server that is not known leaves the platform as the whole namespace."""
    platform = dataset.platform
    name = dataset.name
    if platform == "s3":
        bucket, _, key = name.partition("/")
        return f"s3://{bucket}", key or "/"
    if platform in ARN_RESOURCES:
        if platform == "glue":
            name = "/".join(name.lower().rsplit(".", 1))  # database/table
        return home.arn(platform, dataset.region, dataset.account), f"{ARN_RESOURCES[platform]}/{name}"
    if dataset.host:
        return f"{platform}://{_server(dataset)}", name
    return platform, name


def asset_uri(dataset: Dataset) -> str:
    """Return the name and URI of the dataset's Airflow asset."""
    if dataset.platform == "glue":
        from airflow_glue_plus.quality.history import table_asset

        # The table's own asset is its gate's, and means that the data passed.
        return f"{table_asset(dataset.name)}/written"
    path = quote(dataset.name, safe="/=:@+,$&!*'() ")
    if not dataset.host:
        return f"{dataset.platform}://{path}"
    if dataset.platform != "kafka":  # the dots of a topic's name separate nothing
        path = path.replace(".", "/")
    return f"{dataset.platform}://{_server(dataset)}/{path}"


def column_name(dataset: Dataset, column: str) -> str:
    """Return a column's name as its dataset's schema has it: the Glue catalog keeps names in lower case."""
    return column.lower() if dataset.platform == "glue" else column


def _server(dataset: Dataset) -> str:
    """Return ``host:port`` by OpenLineage's naming convention."""
    host = str(dataset.host).lower()
    if dataset.platform in _SHORT_HOSTS:
        pattern, kept = _SHORT_HOSTS[dataset.platform]
        host = re.sub(pattern, kept, host)
    port = dataset.port or DEFAULT_PORTS.get(dataset.platform)
    if not port or dataset.platform == "snowflake":
        return host
    return f"{host}:{port}"
