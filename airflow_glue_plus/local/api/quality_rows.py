"""An evaluation's ``RowLevelResults``: an Iceberg table of rows and their outcomes, under the names in AWS's guide."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from airflow_glue_plus.local.protocol.replies import Json, unsupported

if TYPE_CHECKING:
    import pyarrow as pa

    from airflow_glue_plus.catalog.catalog import Catalog

_VERDICT = "data_quality_evaluation_result"
# From the names that a job's transform gives these columns to those that the table has.
_NAMES = {
    "DataQualityRulesPass": "data_quality_rules_pass",
    "DataQualityRulesFail": "data_quality_rules_fail",
    "DataQualityRulesSkip": "data_quality_rules_skip",
    "DataQualityEvaluationResult": _VERDICT,
}
_WANTED = {"ALL": ["Passed", "Failed"], "PASSED_ONLY": ["Passed"], "FAILED_ONLY": ["Failed"]}


def check_option(option: Json) -> None:
    """Refuse a request that leaves something to AWS's defaults, which the guide does not give."""
    named = option.get("CatalogTableConfig", {}).keys() | option.keys()
    for field in ("DatabaseName", "TableName", "S3Location", "ResultType"):
        if field not in named:
            raise unsupported(f"RowLevelResults without its {field}")


def write_rows(catalog: Catalog, option: Json, outcomes: pa.Table, about: Json, now: float) -> Json:
    """Add rows to the table that an option names, and return the result's ``AggregatedMetrics`` on them.

    :param outcomes: The rows with the four columns of a job's transform, which come last.
    :param about: The values of the columns that describe the run.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    from airflow_glue_plus.catalog.catalog import TableNotFoundError

    outcomes = outcomes.rename_columns([*outcomes.schema.names[: -len(_NAMES)], *_NAMES.values()])
    failed = pc.sum(pc.equal(outcomes[_VERDICT], "Failed")).as_py() or 0
    rows = outcomes.filter(pc.is_in(outcomes[_VERDICT], pa.array(_WANTED[option["ResultType"]])))
    rows = rows.slice(0, option.get("MaxRowsToWrite"))
    moment = datetime.fromtimestamp(now, UTC)
    for name, value in (about | dict.fromkeys(("started_on", "completed_on", "stored_on"), moment)).items():
        if name not in map(str.lower, rows.schema.names):
            rows = rows.append_column(name, pa.repeat(value, rows.num_rows))
    table = option["CatalogTableConfig"]
    name = f"{table['DatabaseName']}.{table['TableName']}"
    try:
        catalog.write(name, rows)
    except TableNotFoundError:
        catalog.create_table(name, rows, location=table["S3Location"], format="iceberg")
    total = outcomes.num_rows
    return {"TotalRowsProcessed": total, "TotalRowsFailed": failed, "TotalRowsPassed": total - failed}
