"""The results that Glue Data Quality keeps, and the way that its API names tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from airflow_glue_plus.aws.client.calls import Aws
from airflow_glue_plus.aws.client.console import console_url
from airflow_glue_plus.aws.quality.newer_fields import with_newer_fields
from airflow_glue_plus.dqdl import Ruleset
from airflow_glue_plus.quality.glue_results import from_glue
from airflow_glue_plus.quality.options import split_table
from airflow_glue_plus.quality.policy import judge_together
from airflow_glue_plus.quality.report import Report, Status

if TYPE_CHECKING:
    from mypy_boto3_glue.type_defs import (
        DataQualityResultTypeDef,
        DataQualityTargetTableTypeDef,
        DataSourceTypeDef,
        GlueTableTypeDef,
    )

Json = Mapping[str, Any]
# The most that BatchGetDataQualityResult takes.
_RESULTS_PER_CALL = 100


def catalog_table(table: str, catalog_id: str | None = None) -> DataQualityTargetTableTypeDef:
    """Return ``database.table`` as the API names a table."""
    database, name = split_table(table.lower())
    target: DataQualityTargetTableTypeDef = {"DatabaseName": database, "TableName": name}
    if catalog_id:
        target["CatalogId"] = catalog_id
    return target


def data_source(table: str, catalog_id: str | None = None, partition_filter: str | None = None) -> DataSourceTypeDef:
    """Return a table, or some of its partitions, as the API names the data of a run."""
    database, name = split_table(table.lower())
    source: GlueTableTypeDef = {"DatabaseName": database, "TableName": name}
    if catalog_id:
        source["CatalogId"] = catalog_id
    if partition_filter:
        source["AdditionalOptions"] = {"pushDownPredicate": partition_filter}
    return {"GlueTable": source}


def table_url(aws: Aws, table: str, catalog_id: str | None = None) -> str:
    """Return the table's page in the Glue console, which has its Data quality tab."""
    database, name = split_table(table.lower())
    query = {"database": database}
    if catalog_id:
        query["catalogId"] = catalog_id
    page = console_url(aws, "glue", "v2", "data-catalog", "tables", "view", name)
    return f"{page}?{urlencode(query)}"


def reports_of(
    aws: Aws, result_ids: Sequence[str], ruleset: Ruleset | None = None, context: str | None = None
) -> list[Report]:
    """A report for each of these results, or for those of one evaluation context.

    If there is none, or one is missing, the only report is an ERROR that has no results and says why.
    """
    results = _fetch_results(aws, result_ids)
    missing = set(result_ids) - results.keys()
    if missing:
        return [Report(engine="glue", status=Status.ERROR, reason=f"Glue no longer has the result {min(missing)}.")]
    chosen = [results[result_id] for result_id in result_ids]
    if context is not None:
        chosen = [result for result in chosen if result.get("EvaluationContext") == context]
    if not chosen:
        return [Report(engine="glue", status=Status.ERROR, reason="Glue has no results.")]
    return [from_glue(result, ruleset) for result in chosen]


def _fetch_results(aws: Aws, result_ids: Sequence[str]) -> dict[str, DataQualityResultTypeDef]:
    def fetch(ids: Sequence[str]) -> list[DataQualityResultTypeDef]:
        return with_newer_fields(aws.glue).batch_get_data_quality_result(ResultIds=list(ids))["Results"]

    results = {}
    for start in range(0, len(result_ids), _RESULTS_PER_CALL):
        batch = result_ids[start : start + _RESULTS_PER_CALL]
        for result in aws.call(partial(fetch, batch), "quality results"):
            results[result.get("ResultId", "")] = result
    return results


def failed_row_count(aws: Aws, result_ids: Sequence[str]) -> int | None:
    """Return how many rows broke a rule in the one result of a run, if Glue says."""
    for result in _fetch_results(aws, result_ids).values():
        count = result.get("AggregatedMetrics", {}).get("TotalRowsFailed")
        if count is not None:
            return int(count)
    return None


def report_of(
    aws: Aws,
    result_ids: Sequence[str],
    ruleset: Ruleset | None = None,
    context: str | None = None,
    min_score: float | None = None,
) -> Report:
    """One judged report for all that :func:`reports_of` finds, or the first of those that has no results."""
    reports = reports_of(aws, result_ids, ruleset, context)
    for report in reports:
        if not report.results:
            return report
    return judge_together(reports, min_score)


def result_ids(aws: Aws, resource: str, **conditions: Any) -> list[str]:
    """The results that meet the conditions of ListDataQualityResults, oldest first."""
    found = aws.listed("list_data_quality_results", "Results", resource, Filter=conditions)
    return [result["ResultId"] for result in sorted(found, key=_start_time)]


def _start_time(result: Json) -> float:
    return result["StartedOn"].timestamp() if "StartedOn" in result else 0
