"""Tells the Spark catalogs that lead to another store from those that lead to Glue's.

After ``spark.sql.catalog.live=com.datastax.spark.connector.datasource.CassandraCatalog``, the table
``live.shop.orders`` is ``cassandra:shop.orders``, and not Glue's ``shop.orders``.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from airflow_glue_plus.lineage.datasets.findings import Findings, Gap, Target
from airflow_glue_plus.lineage.datasets.targets import DatabaseServer, NamingOptions, catalog_table, endpoint_in
from airflow_glue_plus.lineage.endpoint import Endpoint
from airflow_glue_plus.lineage.values.holes import hole, is_known_text
from airflow_glue_plus.lineage.values.kinds import Value
from airflow_glue_plus.lineage.values.text import as_text

_PREFIX = "spark.sql.catalog."
#: The classes of the lake formats, whose tables are taken to be in Glue's catalog.
_LAKE_CATALOG = re.compile(r"iceberg|delta|hudi", re.I)
_SETTING = re.compile(r"(spark\.sql\.catalog\.[\w.-]+)=(\S+)")


def catalog_settings(name: str, args: Sequence[Value]) -> dict[str, Value]:
    """Return the settings of catalogs that a call such as ``config(key, value)`` or ``setAll(pairs)`` makes."""
    pairs: list[Value] = []
    if name in ("config", "set") and len(args) == 2:
        pairs = [args]
    elif name == "setAll" and args and isinstance(args[0], list | dict):
        pairs = list(args[0].items()) if isinstance(args[0], dict) else args[0]
    pairs = [pair for pair in pairs if isinstance(pair, list | tuple) and len(pair) == 2]
    return {key: value for key, value in pairs if is_known_text(key) and key.startswith(_PREFIX)}


def catalog_options(session: Mapping[str, Value], arguments: Mapping[str, str] | None) -> dict[str, str]:
    """Return the settings of catalogs as text: those of the job's ``--conf``, and over them the script's own."""
    of_job = dict(_SETTING.findall((arguments or {}).get("conf", "")))
    return of_job | {key: as_text(value) for key, value in session.items() if key.startswith(_PREFIX)}


def database_after_use(findings: Findings, parts: Sequence[str], is_catalog: bool, options: NamingOptions) -> str:
    """Return the current database after Spark's ``USE [catalog.]database`` or ``USE catalog``."""
    implementation = options.get(_PREFIX + parts[0], "")
    if implementation and not _LAKE_CATALOG.search(implementation):
        findings.warn("A USE of another store's catalog is not followed. Name the catalog with each table.")
        return hole("the current catalog")
    if len(parts) == 1 and (is_catalog or implementation):
        return "default"
    return parts[-1]


def spark_table(
    findings: Findings, parts: Sequence[str], current_database: str, options: NamingOptions
) -> Target | None:
    """Return the table ``[catalog.][database.]table``. The options must include the ``catalog_options``."""
    setting = _PREFIX + parts[0]
    implementation = options.get(setting, "") if len(parts) > 1 else ""
    if not implementation or _LAKE_CATALOG.search(implementation):
        return catalog_table(parts, current_database, options)
    if implementation.endswith("CassandraCatalog"):
        return DatabaseServer(findings, Endpoint("cassandra")).table(parts[1:])
    if implementation.endswith("JDBCTableCatalog"):
        return DatabaseServer(findings, endpoint_in(options.get(f"{setting}.url", ""))).table(parts[1:])
    return Gap("the table is in a Spark catalog whose datasets can't be named")
