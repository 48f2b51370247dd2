"""The library calls that make a catalog table over a folder, as ``CREATE TABLE ... LOCATION`` does in SQL.

``wr.catalog.create_parquet_table("marts", "daily", "s3://lake/daily", {"total": "double"})`` makes ``marts.daily`` an
output. If the script also writes a frame to that folder, the table gets the frame's edges.
"""

from __future__ import annotations

import re
from functools import partial

from airflow_glue_plus.lineage.datasets.layouts import TableLayout
from airflow_glue_plus.lineage.datasets.locate import locate
from airflow_glue_plus.lineage.idiom import Idiom, IdiomTable
from airflow_glue_plus.lineage.io.roles import Roles, bind_roles, naming_options
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.values.columns import field_names
from airflow_glue_plus.lineage.values.holes import is_known_text
from airflow_glue_plus.lineage.values.kinds import AWS_CLIENT, Unknown, Value
from airflow_glue_plus.lineage.values.operations import elements, entries_of, subscript
from airflow_glue_plus.lineage.values.text import as_text

_CALLS = IdiomTable(
    [
        Idiom(
            "awswrangler.catalog.create_parquet_table|create_csv_table|create_json_table|create_orc_table",
            "write",
            "database table path columns_types",
        ),
        Idiom("catalog.createTable|createExternalTable", "write", "tableName=name path source=_format schema=columns"),
    ]
)
_FORMAT_WITH_NAMES = re.compile(r"parquet|orc|avro|json|iceberg|delta|hudi", re.I)


def record_new_table(machine: Machine, callee: Unknown, args: list[Value], kwargs: dict[str, Value]) -> None:
    """Record the table that a call makes, if it is such a call."""
    if callee.origin == (AWS_CLIENT, "glue", "create_table"):
        record = partial(_record_table_input, machine, kwargs.get("DatabaseName"), kwargs.get("CatalogId"))
        machine.map_choices(record, kwargs.get("TableInput"))
    elif idiom := _CALLS.match(callee.path):
        roles = bind_roles(idiom, args, kwargs)
        columns = field_names(roles.get("columns")) or field_names(elements(roles.get("columns_types", ())))
        keys = field_names(elements(roles.get("partitions_types", ())))
        is_text = "csv" in callee.name or roles.get("_format") == "csv"
        _record(machine, roles, TableLayout(columns, keys, is_text))


def _record_table_input(machine: Machine, database: Value, account: Value, table: Value) -> None:
    def entry(*keys: str) -> Value:
        value = table
        for key in keys:
            if isinstance(value, dict) and key not in value and all(map(is_known_text, value)):
                return None
            value = machine.map_choices(subscript, value, key)
        return value

    def names(*keys: str) -> list[str]:
        columns = elements(entry(*keys) or ())
        return [] if columns.loose else field_names([entries_of(column).get("Name") for column in columns])

    serde = entry("StorageDescriptor", "SerdeInfo", "SerializationLibrary")
    is_text = not _FORMAT_WITH_NAMES.search(as_text(serde))
    roles = {"database": database, "table": entry("Name"), "path": entry("StorageDescriptor", "Location")}
    layout = TableLayout(names("StorageDescriptor", "Columns"), names("PartitionKeys"), is_text)
    _record(machine, roles | {"account": account}, layout)


def _record(machine: Machine, roles: Roles, layout: TableLayout) -> None:
    for options in naming_options(machine, roles | {"platform": "glue"}, writing=True):
        for table in locate(machine.findings, options)[:1]:  # Its folder comes second, and is not written here.
            machine.findings.layouts[table] = layout
            machine.findings.write(table)
