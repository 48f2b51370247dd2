"""CSV and JSON tables as Spark's ``saveAsTable`` and ``USING`` register them.

Hive has no SerDe for these, so Spark fills the entry with placeholders: a SerDe, one column ``col`` and at times a
location. The real schema is JSON in the table's parameters, and Spark's options are the SerDe's parameters.
"""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

from airflow_glue_plus.catalog.formats.settings import is_spark_text, line_count
from airflow_glue_plus.catalog.table import Table
from airflow_glue_plus.errors import InputError

_SCHEMA = "spark.sql.sources.schema"


def with_spark_schema(table: Table) -> Table:
    """Return such a table with its real columns and location, and any other table as it is."""
    if not is_spark_text(table):
        return table
    properties = table.properties
    storage = {**table.storage, "Location": properties.get("path", table.location)}
    parts = (properties.get(f"{_SCHEMA}.part.{n}", "") for n in range(line_count(table, f"{_SCHEMA}.numparts")))
    schema = properties.get(_SCHEMA) or "".join(parts)
    if schema:
        try:
            fields = json.loads(schema)["fields"]
            storage["Columns"] = [{"Name": field["name"].lower(), "Type": _hive(field["type"])} for field in fields]
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"Table {table.name}: {_SCHEMA} is not a schema of Spark's ({error!r}).") from None
    return replace(table, definition={**table.definition, "StorageDescriptor": storage})


def _hive(kind: str | dict[str, Any]) -> str:
    if isinstance(kind, str):
        return kind
    if kind["type"] == "array":
        return f"array<{_hive(kind['elementType'])}>"
    if kind["type"] == "map":
        return f"map<{_hive(kind['keyType'])},{_hive(kind['valueType'])}>"
    members = (f"`{field['name'].replace('`', '``')}`:{_hive(field['type'])}" for field in kind["fields"])
    return f"struct<{','.join(members)}>"
