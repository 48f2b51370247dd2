"""A GlueContext's reads and writes of Iceberg and Delta tables, which go through Spark's own, with their options."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pyspark.sql import DataFrame

from airflow_glue_plus.local.runtime import job_setup
from airflow_glue_plus.local.runtime.data import frames
from airflow_glue_plus.local.runtime.data.tables import ScriptTable
from airflow_glue_plus.local.runtime.hooks import unhooked
from airflow_glue_plus.local.runtime.run import unsupported

# Glue's own options, which mean nothing for a table that keeps its schema and partitions itself.
GLUE_OPTIONS = ("enableupdatecatalog", "partitionkeys", "updatebehavior", "usecatalogschema", "usesparkdatasource")


def read(table: ScriptTable, options: Mapping[str, Any]) -> DataFrame:
    from airflow_glue_plus.local.runtime.sql import lakes  # loads a SQL parser, which most jobs never need

    if table.lake_format == "iceberg":
        job_setup.require_table(_catalog_of(table), table.name, "iceberg")
    with unhooked():
        return lakes.read(table, _for_spark(options))


def write(frame: DataFrame, table: ScriptTable, options: Mapping[str, Any]) -> None:
    job_setup.require_catalog(job_setup.SESSION_CATALOG)  # The guide asks for this in a write of either format.
    options = _for_spark(options)
    mode = str(options.pop("savemode", "append")).lower()
    if mode == "append":
        frame.write.options(**options).saveAsTable(_spark_name(table), mode="append")
    elif mode == "overwrite" and table.lake_format == "delta":
        frame.write.options(**options).saveAsTable(_spark_name(table), format="delta", mode="overwrite")
    else:
        raise unsupported(f"the saveMode {mode} for {table.name}")


def _catalog_of(table: ScriptTable) -> str:
    if table.lake_format == "iceberg":
        return job_setup.iceberg_catalog()
    return job_setup.SESSION_CATALOG


def _spark_name(table: ScriptTable) -> str:
    return f"{frames.quoted(_catalog_of(table))}.{table.sql_name}"


def _for_spark(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name.lower(): value for name, value in options.items() if name.lower() not in GLUE_OPTIONS}
