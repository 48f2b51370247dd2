"""``spark.sql``: statements about the catalog are carried out here, and queries go to the engine."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatch
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from sqlglot.errors import TokenError

from airflow_glue_plus.paths.hive import partition_path

from .. import job_setup
from ..data import catalog, frames
from ..data.tables import ScriptTable
from ..hooks import hooked, unhooked
from ..io_requests import FILE_METHODS
from ..run import current, unsupported
from . import branch_statements, definitions, iceberg_metadata, names, queries, saving

if TYPE_CHECKING:
    from mypy_boto3_glue.type_defs import DatabaseInputTypeDef, DatabaseTypeDef, TableTypeDef

Match = re.Match[str]
ResultColumns = dict[str, list[Any]]
NAME = rf"(?P<name>{names.PATTERN})"
DATABASE = r"(?:DATABASE|SCHEMA|NAMESPACE)"
TEXT = r"""(?:'[^']*'|"[^"]*")"""
COLUMNS = r"(?:\s*\((?:[^()]|\([^()]*\))*\))?"
USING = r"USING (?P<format>[\w.]+).*"
LIKE = rf"(?: (?:LIKE )?(?P<like>{TEXT}))?"


def execute(text: str, args: Any = None, **substitutions: Any) -> DataFrame:
    """Do what ``spark.sql`` does."""

    def run_query(query: str) -> DataFrame:
        return queries.run(query, args, **substitutions)

    statement = queries.bare_statement(text)
    with unhooked():
        for pattern, handler in STATEMENTS.items():
            match = re.fullmatch(pattern.replace(" ", r"\s+"), statement, re.IGNORECASE | re.DOTALL)
            if match:
                result = handler(match)
                if result is not NotImplemented:
                    return _frame(result or {})
                break
        head = _head(statement)
        if re.match(r"CREATE\s+(OR\s+REPLACE\s+)?(EXTERNAL\s+)?TABLE\b", head, re.IGNORECASE):
            definitions.create_table(statement, run_query)
        elif re.match(r"INSERT\b", head, re.IGNORECASE):
            definitions.insert(statement, run_query)
        else:
            return run_query(statement)
        return _frame({})


def _head(statement: str) -> str:
    """Return the statement without its query, or empty text if it is broken, which the engine will then explain."""
    if not statement:
        return ""
    try:
        head, _ = definitions.split(statement)
    except TokenError:
        return ""
    return head


def _frame(columns: ResultColumns) -> DataFrame:
    arrays = {}
    for name, values in columns.items():
        arrays[name] = pa.array(values) if values else pa.array([], pa.string())
    return frames.to_frame(pa.table(arrays))


def databases() -> list[DatabaseTypeDef]:
    pages = current().glue.get_paginator("get_databases").paginate()
    return [database for page in pages for database in page["DatabaseList"]]


def database_exists(name: str) -> bool:
    return any(database["Name"] == name for database in databases())


def tables(name: names.DatabaseName) -> list[TableTypeDef]:
    """Return the tables that Spark lists in a database. An Iceberg catalog lists only its own kind."""
    database = catalog.database(name.database)["Name"]
    pages = current().glue.get_paginator("get_tables").paginate(DatabaseName=database)
    found = sorted((table for page in pages for table in page["TableList"]), key=lambda table: table["Name"])
    if name.catalog == job_setup.SESSION_CATALOG:
        return found
    return [table for table in found if ScriptTable(database, dict(table)).lake_format == "iceberg"]


def _matching(entries: Iterable[DatabaseTypeDef | TableTypeDef], match: Match) -> list[str]:
    """Return the sorted names that fit the statement's LIKE, which may list several patterns: ``'raw_*|tmp_*'``."""
    found = sorted(entry["Name"] for entry in entries)
    if not match["like"]:
        return found
    patterns = _unquoted(match["like"]).lower().split("|")
    return [name for name in found if any(fnmatch(name, pattern) for pattern in patterns)]


def _unquoted(text: str) -> str:
    return text[1:-1]


def _create_database(match: Match) -> None:
    name = names.resolve_database(match["name"]).database
    if database_exists(name):
        if match["optional"]:
            return
        raise AnalysisException(f"[SCHEMA_ALREADY_EXISTS] The database {name} already exists.")
    definition: DatabaseInputTypeDef = {"Name": name}
    location = re.search(rf"\bLOCATION\s+({TEXT})", match["rest"], re.IGNORECASE)
    if location:
        definition["LocationUri"] = _unquoted(location[1])
    current().glue.create_database(DatabaseInput=definition)


def _drop_database(match: Match) -> None:
    name = names.resolve_database(match["name"]).database
    if match["optional"] and not database_exists(name):
        return
    held = tables(names.DatabaseName(job_setup.SESSION_CATALOG, name))
    if held and not match["cascade"]:
        raise AnalysisException(f"[SCHEMA_NOT_EMPTY] The database {name} has tables. Use CASCADE.")
    for table in held:
        saving.drop(ScriptTable(name, dict(table)))
    current().glue.delete_database(Name=name)


def _show_databases(match: Match) -> ResultColumns:
    job_setup.require_catalog(match["catalog"] or names.current_database().catalog)
    return {"namespace": _matching(databases(), match)}


def _use(match: Match) -> None:
    """Carry out USE. The name of a catalog leads to its database ``default``."""
    name = names.resolve_database(match["name"])
    if name.database != "default":
        catalog.database(name.database)  # raises if there is none
    names.use(name)


def _show_tables(match: Match) -> ResultColumns:
    name = names.resolve_database(match["name"])
    found = _matching(tables(name), match)
    return {"namespace": [name.database] * len(found), "tableName": found, "isTemporary": [False] * len(found)}


def _show_partitions(match: Match) -> ResultColumns:
    folders = names.resolve(match["name"]).get().locations(quiet=True)
    return {"partition": sorted(partition_path(folder.values).removesuffix("/") for folder in folders)}


def _describe(match: Match) -> Any:
    if names.is_temporary(match["name"]):
        return NotImplemented
    columns = catalog.columns(saving.schema_of(names.resolve(match["name"]).get()))
    return {"col_name": [column["Name"] for column in columns], "data_type": [column["Type"] for column in columns]}


def _drop_table(match: Match) -> Any:
    if names.is_temporary(match["name"]):
        return NotImplemented
    name = names.resolve(match["name"])
    table = name.find() if match["optional"] else name.get()
    if table:
        saving.drop(table, purge=bool(match["purge"] and table.lake_format))
    return None


def _recover_partitions(match: Match) -> None:
    saving.recover_partitions(names.resolve(match["name"]).get())


def _create_view(match: Match) -> None:
    name = names.resolve(match["name"])
    job_setup.require_table(name.catalog, str(name), None)
    schema = execute(match["query"]).schema
    if not (match["optional"] and name.find()):
        saving.make_room(name, "overwrite" if match["replace"] else "error")
        columns = {"Columns": catalog.columns(schema)}
        fields = {"TableType": "VIRTUAL_VIEW", "ViewOriginalText": match["query"], "StorageDescriptor": columns}
        catalog.add_table(name.database, name.table, **fields)


def _view_of_source(match: Match) -> Any:
    """Leave a temporary view of plain files to the engine. With another source, it would pass every check by."""
    if match["format"].lower() not in FILE_METHODS:
        raise unsupported(f"a temporary view USING {match['format']}", "Use spark.read and createOrReplaceTempView.")
    return NotImplemented


def _truncate(match: Match) -> None:
    table = names.resolve_with_selector(match["name"]).get()
    saving.insert(frames.session().createDataFrame([], saving.schema_of(table)), table, "everything", {})


def _pairs(text: str) -> dict[str, str]:
    """Read ``a = 1, 'b' = 'two'``, without the quotes."""
    found = re.findall(rf"({TEXT}|[^\s,=]+)\s*=\s*({TEXT}|[^\s,]+)", text)
    return {name.strip("'\"`"): value.strip("'\"") for name, value in found}


def _alter_partitions(match: Match) -> None:
    table = names.resolve(match["name"]).get()
    pattern = rf"PARTITION\s*\(((?:{TEXT}|[^)])*)\)(?:\s*LOCATION\s*({TEXT}))?"
    for spec, location in re.findall(pattern, match["specs"], re.IGNORECASE):
        given = {key.lower(): value for key, value in _pairs(spec).items()}
        if match["verb"].upper() == "ADD":
            in_table_order = sorted(given, key=[*table.keys, *given].index)  # Keys that it lacks come last.
            catalog.require_same_keys(table, in_table_order)
            catalog.add_partitions(table, [{key: given[key] for key in table.keys}], at=_unquoted(location))
        else:
            for _, values in table.locations(quiet=True):
                if given.items() <= values.items():
                    catalog.drop_partition(table, values)


def _set_properties(match: Match) -> None:
    table = names.resolve(match["name"]).get()
    if table.lake_format == "iceberg":  # It keeps its properties in its own metadata.
        with iceberg_metadata.changing(table) as metadata:
            properties = _pairs(match["pairs"])
            version = str(metadata["format-version"])
            if properties.pop("format-version", version) != version:
                raise unsupported(f"changing the format-version of {table.name}")
            metadata["properties"] |= properties
    else:
        catalog.update(table, Parameters=table.definition.get("Parameters", {}) | _pairs(match["pairs"]))


def _unset_properties(match: Match) -> None:
    table = names.resolve(match["name"]).get()
    if table.lake_format != "iceberg":
        _refuse(match)
    with iceberg_metadata.changing(table) as metadata:
        for key in re.findall(TEXT, match["keys"]):
            metadata["properties"].pop(_unquoted(key), None)


def _set(match: Match) -> ResultColumns:
    frames.session().conf.set(match["key"], match["value"])
    current().note_setting(match["key"], match["value"])
    return {"key": [match["key"]], "value": [match["value"]]}


def _reset(match: Match) -> None:
    with hooked():
        frames.session().conf.unset(match["key"])


def _cache(match: Match) -> None:
    """Only a missing table shows: neither engine is asked to cache anything."""
    if not names.is_temporary(match["name"]):
        names.resolve(match["name"]).get()


def _refuse(match: Match) -> None:
    raise unsupported(f"the statement {' '.join(match.string.split())[:120]}")


# The first pattern that fits a statement decides. A space in it stands for any white space. A handler returns the
# result's columns, None if it has none, or NotImplemented to leave the statement to the engine.
STATEMENTS: dict[str, Callable[[Match], Any]] = {
    rf"CREATE {DATABASE} (?P<optional>IF NOT EXISTS )?{NAME}(?P<rest>.*)": _create_database,
    rf"DROP {DATABASE} (?P<optional>IF EXISTS )?{NAME}(?P<cascade> CASCADE)?": _drop_database,
    rf"USE (?:{DATABASE} )?{NAME}": _use,
    rf"SHOW {DATABASE}S(?: (?:IN|FROM) (?P<catalog>\w+))?{LIKE}": _show_databases,
    rf"SHOW TABLES(?: (?:IN|FROM) {NAME})?{LIKE}": _show_tables,
    rf"SHOW PARTITIONS {NAME}": _show_partitions,
    rf"DESC(?:RIBE)? (?:TABLE )?{NAME}": _describe,
    rf"DROP (?:TABLE|VIEW) (?P<optional>IF EXISTS )?{NAME}(?P<purge> PURGE)?": _drop_table,
    rf"CREATE (?P<replace>OR REPLACE )?VIEW (?P<optional>IF NOT EXISTS )?{NAME} AS\b(?P<query>.*)": _create_view,
    rf"CREATE (?:OR REPLACE )?(?:GLOBAL )?TEMP(?:ORARY)? (?:VIEW|TABLE) {NAME}{COLUMNS} {USING}": _view_of_source,
    rf"TRUNCATE TABLE {NAME}": _truncate,
    rf"(?:MSCK )?REPAIR TABLE {NAME}": _recover_partitions,
    rf"ALTER TABLE {NAME} RECOVER PARTITIONS": _recover_partitions,
    rf"ALTER TABLE {NAME} (?P<verb>ADD|DROP) (?:IF (?:NOT )?EXISTS )?(?P<specs>PARTITION\s*\(.*)": _alter_partitions,
    rf"ALTER TABLE {NAME} SET TBLPROPERTIES\s*\((?P<pairs>.*)\)": _set_properties,
    rf"ALTER TABLE {NAME} UNSET TBLPROPERTIES\s*(?:IF EXISTS\s*)?\((?P<keys>.*)\)": _unset_properties,
    **branch_statements.STATEMENTS,
    rf"REFRESH (?:TABLE )?{NAME}": lambda _: None,  # every query lists the table's files anew
    r"SET (?P<key>[\w.:-]+)\s*=\s*(?P<value>.*)": _set,
    r"RESET (?P<key>[\w.:-]+)": _reset,
    rf"(?:CACHE (?:LAZY )?|UNCACHE )TABLE {NAME}": _cache,
    r"(?:ALTER|ANALYZE|CALL|CONVERT|GENERATE|LOAD|MSCK|OPTIMIZE|REPLACE|RESTORE|TRUNCATE|VACUUM)\b.*": _refuse,
    rf"(?:DESC(?:RIBE)? (?:DETAIL|EXTENDED|FORMATTED|HISTORY|{DATABASE})|SHOW (?:CREATE|TBLPROPERTIES))\b.*": _refuse,
}
