"""What operators return to Airflow's OpenLineage provider. Nothing is imported or looked up until it asks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from airflow_glue_plus.hooks.base import GlueBaseHook
from airflow_glue_plus.jobs.crawler import targets
from airflow_glue_plus.paths.s3 import has_s3_scheme, without_scheme

if TYPE_CHECKING:
    from airflow.providers.openlineage.extractors import OperatorLineage

    from airflow_glue_plus.aws.client.calls import Aws
    from airflow_glue_plus.discovery.table_facts import TableFacts
    from airflow_glue_plus.dynamodb.options import ExportOptions, ImportOptions
    from airflow_glue_plus.jobs.crawler import Crawler
    from airflow_glue_plus.lineage import Dataset, Lineage
    from airflow_glue_plus.quality.report import Report

    Facets = OperatorLineage[Any, Any]

# The provider gives an event ten seconds.
PATIENCE = 3


def impatient_aws(access: Mapping[str, Any]) -> Aws:
    """Return new clients. The provider calls from a forked process, which must not share the task's sockets."""
    aws = GlueBaseHook(**access).aws
    aws.patience = PATIENCE
    return aws


def lineage_facets(aws: Aws, lineage: Lineage, tables: Mapping[Dataset, TableFacts]) -> Facets:
    """Report a lineage's inputs and outputs, and what it lacks."""
    from airflow.providers.openlineage.extractors import OperatorLineage

    from airflow_glue_plus.publish import facets
    from airflow_glue_plus.publish.names import Home

    home = Home.of(aws)
    inputs: Any = facets.inputs(lineage, tables, home)
    return OperatorLineage(inputs, facets.outputs(lineage, tables, home), run_facets=facets.gap_facets(lineage))


def dataset_facets(
    access: Mapping[str, Any], inputs: Iterable[Dataset | str] = (), outputs: Iterable[Dataset | str] = ()
) -> Facets:
    """Report datasets written as ``glue:db.table``, ``s3://bucket/key`` or ``dynamodb:table``, with catalog schemas."""
    from airflow_glue_plus.discovery.lookups import Lookups
    from airflow_glue_plus.lineage import Lineage

    lookups = Lookups(impatient_aws(access))
    lineage = Lineage(_datasets(inputs), _datasets(outputs))
    return lineage_facets(lookups.aws, lineage, lookups.tables_among(lineage.inputs + lineage.outputs))


def _datasets(given: Iterable[Dataset | str]) -> tuple[Dataset, ...]:
    from airflow_glue_plus.lineage import Dataset

    parsed = [Dataset.parse(item) if isinstance(item, str) else item for item in given]
    return tuple(dict.fromkeys(parsed))


def gate_facets(
    access: Mapping[str, Any],
    table: str,
    report: Report | None = None,
    references: Iterable[str] = (),
    catalog_id: str | None = None,
    staged: Sequence[object] = (),
) -> Facets:
    """Report what a gate reads and, once there is a report, its assertions and what it wrote.

    :param staged: The folder that is judged in place of the table, and so has the assertions. After it may come the
        folder above, which is what a job reports that names the folder after its run.
    """
    from airflow_glue_plus.lineage import Dataset
    from airflow_glue_plus.publish.assertions import assertion_facets

    gated, *others = [Dataset("glue", name, account=catalog_id or None) for name in (table, *references)]
    outputs: list[Dataset | str] = []
    if report and report.published:
        outputs.append(gated)
    if report and report.failed_rows and report.failed_rows.location:
        outputs.append(report.failed_rows.location.rpartition("/")[0])
    folders: list[Dataset | str] = [each for each in staged if isinstance(each, str) and has_s3_scheme(each)]
    found = dataset_facets(access, [*(folders or [gated]), *others], outputs)
    found.inputs[0].inputFacets = {}
    # The results for a branch say nothing of the table that its readers see, until it is published.
    if report and (report.published or not report.branch):
        found.inputs[0].inputFacets = assertion_facets(report)
    return found


def crawler_facets(access: Mapping[str, Any], name: str) -> Facets:
    """Report the stores that a crawler reads, and the tables that it keeps."""
    from airflow_glue_plus.discovery.inventory import crawler_lineage

    aws = impatient_aws(access)
    return lineage_facets(aws, *crawler_lineage(aws, name))


def described_crawler_facets(access: Mapping[str, Any], crawler: Crawler) -> Facets:
    """Report the same from a description. Glue may not have the crawler yet, or have it with another run's targets."""
    from airflow_glue_plus.discovery import inventory
    from airflow_glue_plus.discovery.lookups import Lookups
    from airflow_glue_plus.discovery.table_facts import in_arn
    from airflow_glue_plus.lineage import Dataset, Lineage

    aws = impatient_aws(access)
    inputs = set()
    outputs = set()
    for target in crawler.typed_targets():
        if isinstance(target, targets.S3Target | targets.IcebergTarget | targets.DeltaTarget):
            inputs.add(Dataset("s3", without_scheme(target.name).strip("/")))
        elif isinstance(target, targets.DynamoDBTarget):
            inputs.add(in_arn(target.name) or Dataset("dynamodb", target.name))
        elif isinstance(target, targets.CatalogTarget):
            outputs.add(Dataset("glue", target.name.lower()))
    tables = Lookups(aws).tables_among(tuple(outputs))
    database = (crawler.database or "").lower()
    if database and inventory.has_database(aws, database):
        tables |= inventory.crawled_tables(aws, database, crawler.name)
    return lineage_facets(aws, Lineage(tuple(sorted(inputs)), tuple(sorted({*outputs, *tables}))), tables)


def transfer_facets(access: Mapping[str, Any], options: ExportOptions | ImportOptions) -> Facets:
    """Report a DynamoDB table, and the files and the catalog table on the other side of a transfer."""
    from airflow_glue_plus.discovery.table_facts import in_arn
    from airflow_glue_plus.dynamodb.options import ExportOptions
    from airflow_glue_plus.lineage import Dataset

    table = [in_arn(options.table) or Dataset("dynamodb", options.table)]
    files = []
    if options.location:
        files.append(options.location)
    if options.catalog_table:
        files.append(f"glue:{options.catalog_table}")
    if isinstance(options, ExportOptions):
        return dataset_facets(access, inputs=table, outputs=files)
    return dataset_facets(access, inputs=files, outputs=table)
