"""The methods of Spark's interface that name a table, sent to the Glue catalog.

``session_hooks`` finds the public functions here by their names, and makes them the handlers of those methods.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql.catalog import Column, Database
from pyspark.sql.catalog import Table as SparkTable

from .. import job_setup
from ..data import catalog, frames
from ..hooks import Given, Native
from ..io_requests import IoRequest, attach, default_format, request_of
from ..run import current, needs_spark, unsupported, warn
from . import lakes, names, queries, saving, statements


def sql(_session: object, given: Given, native: Native) -> Any:
    if given.get("kwargs") and current().engine == "sail":
        raise needs_spark("keyword arguments to spark.sql")
    return statements.execute(given["sqlQuery"], given.get("args"), **given.get("kwargs", {}))


def table(reader: object, given: Given, native: Native) -> Any:
    return by_table_name(given["tableName"], request_of(reader), native)


def save_as_table(writer: object, given: Given, native: Native) -> Any:
    name = given.pop("name")
    request = request_of(writer)
    request.note(given)
    return by_table_name(name, request, native)


def by_table_name(name: str, request: IoRequest, native: Native) -> Any:
    """Read or write the table of this name. ``load`` and ``save`` give the name as their path."""
    options = dict(request.options)
    location = options.pop("path", None)
    if request.frame is None:
        if names.is_temporary(name):
            frame = queries.as_it_is_now(native())
        else:
            frame = queries.read_table(names.resolve_with_selector(name).get(), options)
        return frame.alias(names.parts(name)[-1])
    target = names.resolve_with_selector(name)
    if location == name and request.mode in ("append", "overwrite"):
        # Iceberg's save() needs a table and keeps it. Its overwrite is static, whatever the session's mode.
        saving.insert(request.frame, target.get(), "nothing" if request.mode == "append" else "everything", options)
        return None
    if request.has_buckets:
        warn(f"bucketBy is left out: the files of {target} are not split into buckets.")
    _warn_of_branch_option(request)
    new = saving.NewTable(request.format or default_format(), None, request.keys, options)
    if location != name:
        new.location = location
    saving.save(request.frame, target, request.mode, new)
    return None


def insert_into(writer: object, given: Given, native: Native) -> None:
    request = request_of(writer)
    if request.keys:
        raise AnalysisException("insertInto() can't be used together with partitionBy(). The table has its own.")
    target = names.resolve_with_selector(given["tableName"]).get()
    overwrite = given.get("overwrite")
    if overwrite is None:
        overwrite = request.mode == "overwrite"
    replace = saving.overwrite_scope(target, request.options) if overwrite else "nothing"
    _warn_of_branch_option(request)
    saving.insert(saving.by_position(request.frame, target), target, replace, request.options)


def write_to(frame: object, given: Given, native: Native) -> Any:
    writer = native()
    attach(writer, IoRequest(frame=frame, table=given["table"]))
    return writer


def finish_write_to(method: str, writer: object, given: Given, native: Native) -> None:
    """Carry out the last call on the writer of ``writeTo``, such as ``append`` or ``createOrReplace``."""
    request = request_of(writer)
    name = names.resolve_with_selector(str(request.table))
    _warn_of_branch_option(request)
    if method == "append":
        saving.insert(request.frame, name.get(), "nothing", request.options)
    elif method == "overwritePartitions":
        saving.insert(request.frame, name.get(), "partitions", request.options)
    elif method == "overwrite":
        saving.insert(request.frame, name.get(), given["condition"], request.options)
    else:
        if method == "replace":
            name.get()  # raises if there is none
        new = _new_table(request, name)
        saving.save(request.frame, name, "error" if method == "create" else "overwrite", new)


def _warn_of_branch_option(request: IoRequest) -> None:
    """Iceberg's writer has the option only in its build for Spark 4.1. Before that, only ``save`` reads it."""
    version = current().glue_version or ""
    if "branch" in request.options and version.startswith("5."):
        warn(
            f"The option branch is followed here, but the Iceberg of Glue {version} ignores it in this kind of write, "
            "and writes to main. Name the branch in the table, as in glue_catalog.shop.orders.branch_audit."
        )


def _new_table(request: IoRequest, name: names.TableName) -> saving.NewTable:
    format = request.format
    if format is None:
        format = default_format() if name.catalog == job_setup.SESSION_CATALOG else "iceberg"
    location = request.properties.pop("location", None) or request.options.pop("path", None)
    keys = [_key_as_sql(key) for key in request.keys]
    if format not in lakes.FORMATS:  # Plain files are partitioned by names alone.
        keys = [key.strip("`") for key in keys]
    return saving.NewTable(format, location, keys, request.options, request.properties)


def _key_as_sql(key: object) -> str:
    """Return a name or a Column of ``partitionedBy`` as SQL, such as ``days(at)``."""
    if isinstance(key, str):
        return frames.quoted(key)
    return repr(key).removeprefix("Column<'").removesuffix("'>")  # Both engines' columns print so.


def _qualified(given: Given) -> str:
    if given.get("dbName"):
        return f"{given['dbName']}.{given['tableName']}"
    return str(given["tableName"])


def _list_tables(given: Given, native: Native) -> list[SparkTable]:
    in_engine = frames.session().catalog.listTables()
    views = [view for view in in_engine if view.isTemporary and not view.name.startswith(queries.VIEW_PREFIX)]
    in_any_job = names.DatabaseName(job_setup.SESSION_CATALOG, "default")
    if not given.get("dbName") and names.current_database() == in_any_job and not job_setup.sees_data_catalog():
        return views
    name = names.resolve_database(given.get("dbName"))
    stored = [
        SparkTable(
            name=entry["Name"],
            catalog=name.catalog,
            namespace=[name.database],
            description=entry.get("Description"),
            tableType="EXTERNAL",
            isTemporary=False,
        )
        for entry in statements.tables(name)
    ]
    return stored + views


def _list_columns(given: Given, native: Native) -> Any:
    if names.is_temporary(_qualified(given)):
        return native()
    found = names.resolve(_qualified(given)).get()
    return [
        Column(
            name=column["Name"],
            description=None,
            dataType=column["Type"],
            nullable=True,
            isPartition=column["Name"] in found.keys,
            isBucket=False,
        )
        for column in catalog.columns(saving.schema_of(found))
    ]


def _list_databases(given: Given, native: Native) -> list[Database]:
    current_catalog = names.resolve_database(None).catalog
    return [
        Database(entry["Name"], current_catalog, entry.get("Description"), entry.get("LocationUri", ""))
        for entry in statements.databases()
    ]


def _database_exists(given: Given, native: Native) -> bool:
    return statements.database_exists(names.resolve_database(given["dbName"]).database)


def _table_exists(given: Given, native: Native) -> bool:
    name = _qualified(given)
    return names.is_temporary(name) or names.resolve(name).find() is not None


def _as_statement(start: str, given: Given, native: Native) -> None:
    """Carry out a method as the statement that has its one argument after ``start``."""
    [name] = given.values()
    statements.execute(f"{start} {name}")


def _refuse_creation(given: Given, native: Native) -> None:
    """The engine would make the table in a catalog of its own, which ends with the run."""
    raise unsupported("spark.catalog.createTable", "Use CREATE TABLE in spark.sql.")


CATALOG: dict[str, Callable[[Given, Native], Any]] = {
    "createExternalTable": _refuse_creation,
    "createTable": _refuse_creation,
    "currentCatalog": lambda given, native: names.current_database().catalog,
    "currentDatabase": lambda given, native: names.current_database().database,
    "databaseExists": _database_exists,
    "listColumns": _list_columns,
    "listDatabases": _list_databases,
    "listTables": _list_tables,
    "recoverPartitions": partial(_as_statement, "REPAIR TABLE"),
    "refreshTable": partial(_as_statement, "REFRESH TABLE"),
    "setCurrentCatalog": partial(_as_statement, "USE"),
    "setCurrentDatabase": partial(_as_statement, "USE"),
    "tableExists": _table_exists,
}


def catalog_method(method: str, _catalog: object, given: Given, native: Native) -> Any:
    """Carry out a method of ``spark.catalog``."""
    return CATALOG[method](given, native)
