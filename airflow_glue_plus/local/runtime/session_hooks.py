"""Steps in wherever a script reads or writes through Spark's own interface.

A read or write of files is recorded, and carried out in the engine's own way. Whatever names a table goes to
``sql.entry_points``, and so to the Glue catalog.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from pyspark.errors import AnalysisException

from . import job_setup, storage
from .hooks import Given, Native, hook
from .io_requests import FILE_METHODS, IoRequest, attach, default_format, request_of
from .run import current, unsupported

FORMATS = {*FILE_METHODS, "avro", "binaryfile", "delta", "iceberg", "noop"}
WRITE_TO_METHODS = ("append", "create", "createOrReplace", "overwrite", "overwritePartitions", "replace")
CATALOG_METHODS = (
    "createExternalTable",
    "createTable",
    "currentCatalog",
    "currentDatabase",
    "databaseExists",
    "listColumns",
    "listDatabases",
    "listTables",
    "recoverPartitions",
    "refreshTable",
    "setCurrentCatalog",
    "setCurrentDatabase",
    "tableExists",
)

# How an engine reads or writes files.
FileAccess = Callable[[IoRequest, Native], Any]


def install(package: str, settings: type, read: FileAccess, write: FileAccess) -> None:
    """Hook the classes of ``pyspark.sql`` or ``pyspark.sql.connect``. ``settings`` is the class of ``spark.conf``."""
    readwriter = import_module(f"{package}.readwriter")
    reader = readwriter.DataFrameReader
    writer = readwriter.DataFrameWriter
    writer_v2 = readwriter.DataFrameWriterV2
    frame = import_module(f"{package}.dataframe").DataFrame
    session = import_module(f"{package}.session").SparkSession
    catalog = import_module(f"{package}.catalog").Catalog

    hook(settings, "set", _note_session_setting)
    hook(settings, "unset", _forget_session_setting)
    hook(writer, "bucketBy", _note_buckets)
    for name in ("format", "option", "options", "schema"):
        hook(reader, name, _note_setting)
    for name in ("format", "option", "options", "mode", "partitionBy"):
        hook(writer, name, _note_setting)
    for name in ("using", "option", "options", "tableProperty", "partitionedBy"):
        hook(writer_v2, name, _note_setting)

    for name in (*FILE_METHODS, "jdbc", "load"):
        hook(reader, name, partial(_transfer, read, name))
    for name in (*FILE_METHODS, "jdbc", "save"):
        hook(writer, name, partial(_transfer, write, name))
    frame.write = property(partial(_new_writer, frame.write.fget))
    frame.writeStream = property(_refuse_streaming)
    session.readStream = property(_refuse_streaming)

    hook(session, "sql", _entry_point("sql"))
    hook(session, "table", _entry_point("table"))
    hook(reader, "table", _entry_point("table"))
    hook(writer, "insertInto", _entry_point("insert_into"))
    hook(writer, "saveAsTable", _entry_point("save_as_table"))
    hook(frame, "writeTo", _entry_point("write_to"))
    for name in WRITE_TO_METHODS:
        hook(writer_v2, name, partial(_entry_point("finish_write_to"), name))
    for name in CATALOG_METHODS:
        hook(catalog, name, partial(_entry_point("catalog_method"), name))


def _note_setting(instance: object, given: Given, native: Native) -> Any:
    request_of(instance).note(given)
    return native()


def _note_session_setting(_settings: object, given: Given, native: Native) -> Any:
    current().note_setting(given["key"], given["value"])
    return native()


def _forget_session_setting(_settings: object, given: Given, native: Native) -> Any:
    current().catalog_settings.pop(given["key"], None)
    return native()


def _note_buckets(writer: object, _given: Given, native: Native) -> Any:
    request_of(writer).has_buckets = True
    return native()


def _transfer(access: FileAccess, method: str, instance: object, given: Given, native: Native) -> Any:
    """Carry out a reader's or writer's last call, such as ``load`` or ``csv``, and record its paths."""
    request = request_of(instance)
    if method not in ("load", "save"):
        given = {**given, "format": method}
    if "path" in request.options and (given.get("path") or given.get("paths")) and not request.is_used:
        raise AnalysisException(f"There is a 'path' option, and {method}() is given a path too. Remove one of them.")
    request.note(given)
    request.is_used = True
    request.format = request.format or default_format()
    if request.format == "jdbc":
        from .jdbc import spark_io

        return spark_io.transfer(request)
    if request.format not in FORMATS:
        raise unsupported(f"the data source '{request.format}'", "It reaches S3, JDBC and catalog tables.")
    if request.format in ("delta", "iceberg"):
        job_setup.require_format(request.format)
    path = request.options.get("path")
    if request.format == "iceberg" and isinstance(path, str) and "/" not in path:  # It is a table's name.
        return _entry_point("by_table_name")(path, request, native)
    result = access(request, native)
    for url in request.urls():
        storage.record("inputs" if request.frame is None else "outputs", url)
    return result


def _new_writer(native: Callable[[object], object], frame: object) -> object:
    writer = native(frame)
    attach(writer, IoRequest(frame=frame))
    return writer


def _refuse_streaming(_: object) -> None:
    raise unsupported("Structured Streaming")


def _entry_point(name: str) -> Callable[..., Any]:
    """Return a function of ``sql.entry_points``. That module loads a SQL parser, so it waits for the first call."""

    def call(*args: object) -> Any:
        from .sql import entry_points

        return getattr(entry_points, name)(*args)

    return call
