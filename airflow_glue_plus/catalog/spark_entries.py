"""Entries as Spark, Databricks and Trino make them for a table that Hive cannot read, such as Delta's.

Much of such an entry only stands in for the truth: a location that ends in ``-__PLACEHOLDER__``, the one column
``col array<string>``, and the classes of SequenceFiles.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

Definition = Mapping[str, Any]
CatalogColumn = dict[str, str]

_HIVE_NAMES = {"byte": "tinyint", "short": "smallint", "integer": "int", "long": "bigint", "timestamp_ntz": "timestamp"}


def properties_of(definition: Definition) -> dict[str, str]:
    """Return the parameters of the storage descriptor, the SerDe and the table, with keys in lower case."""
    stored = definition.get("StorageDescriptor") or {}
    holders = (stored, stored.get("SerdeInfo", {}), definition)
    return {key.lower(): value for holder in holders for key, value in (holder.get("Parameters") or {}).items()}


def is_delta(definition: Definition) -> bool:
    properties = properties_of(definition)
    marks = ("table_type", "spark.sql.sources.provider", "classification")
    return any(properties.get(key, "").lower() == "delta" for key in marks)


def is_placeholder(location: str) -> bool:
    return location.rstrip("/").endswith("-__PLACEHOLDER__")


def location_of(definition: Definition) -> str:
    """Return where a table's files are. Behind a placeholder, that is the parameter ``path``."""
    location = str((definition.get("StorageDescriptor") or {}).get("Location", ""))
    if is_placeholder(location) or (not location and is_delta(definition)):
        return properties_of(definition).get("path", location)
    return location


def lacks_columns(definition: Definition) -> bool:
    """Tell whether a Delta table's entry leaves its columns to the log."""
    declared = (definition.get("StorageDescriptor") or {}).get("Columns") or ()
    columns = [(column["Name"], column.get("Type")) for column in declared]
    return columns in ([], [("col", "array<string>")]) and is_delta(definition)


def columns_in_properties(definition: Definition) -> list[CatalogColumn]:
    """Return the columns that Spark kept as JSON, in one property or several. Often it keeps none."""
    try:
        return columns_of(schema_in_properties(definition))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []


def schema_in_properties(definition: Definition) -> str:
    """Return that JSON, or nothing."""
    properties = properties_of(definition)
    parts = [properties.get("spark.sql.sources.schema", "")]
    while f"spark.sql.sources.schema.part.{len(parts) - 1}" in properties:
        parts.append(properties[f"spark.sql.sources.schema.part.{len(parts) - 1}"])
    return "".join(parts)


def columns_of(schema: str) -> list[CatalogColumn]:
    """Return a schema in Spark's JSON, which is also Delta's, as the catalog's columns."""
    return [
        {
            "Name": field["name"],
            "Type": _hive_type(field["type"]),
            "Comment": field.get("metadata", {}).get("comment", ""),
        }
        for field in json.loads(schema)["fields"]
    ]


def _hive_type(spark: Any) -> str:
    if isinstance(spark, str):
        return _HIVE_NAMES.get(spark, spark)
    if spark["type"] == "array":
        return f"array<{_hive_type(spark['elementType'])}>"
    if spark["type"] == "map":
        return f"map<{_hive_type(spark['keyType'])},{_hive_type(spark['valueType'])}>"
    fields = ",".join(f"{_field_name(field['name'])}:{_hive_type(field['type'])}" for field in spark["fields"])
    return f"struct<{fields}>"


def _field_name(name: str) -> str:
    if name.isidentifier():
        return name
    return "`" + name.replace("`", "``") + "`"
