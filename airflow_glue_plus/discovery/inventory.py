"""Listing the jobs, databases, tables and partitions of an account."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from airflow_glue_plus.aws.client.calls import Aws
from airflow_glue_plus.discovery.table_facts import TableFacts
from airflow_glue_plus.lineage import Dataset, Lineage
from airflow_glue_plus.paths.s3 import without_scheme

if TYPE_CHECKING:
    from mypy_boto3_glue.type_defs import CrawlerTypeDef, DatabaseTypeDef


def job_names(aws: Aws) -> Iterator[str]:
    """Yield the name of each job."""
    return aws.listed("list_jobs", "JobNames", "the jobs", MaxResults=1000)


def databases(aws: Aws) -> Iterator[DatabaseTypeDef]:
    """Yield each database of the catalog."""
    return aws.listed("get_databases", "DatabaseList", "the databases")


def tables(aws: Aws, database: str, expression: str | None = None) -> Iterator[TableFacts]:
    """Yield each table and view of a database, or those whose names Glue finds to match an expression."""
    request = {"DatabaseName": database}
    if expression:
        request["Expression"] = expression
    for table in aws.listed("get_tables", "TableList", f"database {database!r}", **request):
        yield TableFacts.of({**table, "DatabaseName": database})


def partition_locations(aws: Aws, table: TableFacts) -> Iterator[str]:
    """Yield the location of each partition of a table, which is empty if the catalog gives none."""
    request: dict[str, Any] = {"DatabaseName": table.database, "TableName": table.name, "ExcludeColumnSchema": True}
    if table.account:
        request["CatalogId"] = table.account
    for partition in aws.listed("get_partitions", "Partitions", f"table {table.dataset.name!r}", **request):
        yield partition.get("StorageDescriptor", {}).get("Location", "")


def has_database(aws: Aws, name: str) -> bool:
    """Tell whether the catalog has a database of this name."""
    return aws.find(lambda: aws.glue.get_database(Name=name), f"database {name!r}") is not None


def crawler(aws: Aws, name: str) -> CrawlerTypeDef:
    """Return a crawler's definition."""
    return aws.call(lambda: aws.glue.get_crawler(Name=name), f"crawler {name!r}")["Crawler"]


def crawled_tables(aws: Aws, database: str, crawler_name: str) -> dict[Dataset, TableFacts]:
    """Return the tables of a database that a crawler was the last to update."""
    listed = tables(aws, database)
    return {table.dataset: table for table in listed if table.properties.get("UPDATED_BY_CRAWLER") == crawler_name}


def crawler_lineage(aws: Aws, name: str) -> tuple[Lineage, dict[Dataset, TableFacts]]:
    """Return the stores that a crawler reads, and the tables that it was the last to update."""
    found = crawler(aws, name)
    targets = found.get("Targets", {})
    paths = [without_scheme(target["Path"]).strip("/") for target in targets.get("S3Targets", [])]
    inputs = {Dataset("s3", path) for path in paths}
    inputs |= {Dataset("dynamodb", target["Path"]) for target in targets.get("DynamoDBTargets", [])}
    kept = crawled_tables(aws, found["DatabaseName"], name) if found.get("DatabaseName") else {}
    return Lineage(tuple(sorted(inputs)), tuple(sorted(kept))), kept
