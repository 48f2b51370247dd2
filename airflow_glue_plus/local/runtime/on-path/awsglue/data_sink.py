"""Writes a frame, and brings the catalog up to date with it when asked to."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

from pyspark.sql import DataFrame

from airflow_glue_plus.errors import InputError
from airflow_glue_plus.local.runtime import storage
from airflow_glue_plus.local.runtime.arguments import is_true
from airflow_glue_plus.local.runtime.data import catalog, types, writing
from airflow_glue_plus.local.runtime.data.tables import ScriptTable
from airflow_glue_plus.local.runtime.run import current, unsupported

from . import _dynamodb, _fields, _jdbc, _lakes, _reshape
from ._sources import FILE_CONNECTIONS, unsupported_connection
from .dynamicframe import DynamicFrame, DynamicFrameCollection

Frames = TypeVar("Frames", DynamicFrame, DynamicFrameCollection)


class DataSink:
    """What ``getSink`` returns, and what every write to a path, to DynamoDB or by JDBC goes through."""

    def __init__(self, connection_type: str, options: Mapping[str, Any]) -> None:
        self._kind = connection_type.lower()
        self._options = options
        if self._kind not in (*FILE_CONNECTIONS, *_jdbc.CONNECTION_TYPES, "dynamodb"):
            raise unsupported_connection(connection_type)
        self._format = self._kind if self._kind in ("parquet", "orc") else "json"
        self._format_options: Mapping[str, Any] = {}
        self._table: tuple[str, str] | None = None

    def setFormat(self, format: str, **options: Any) -> None:
        self._format = format
        self._format_options = options.pop("format_options", {}) | options

    def setCatalogInfo(self, catalogDatabase: str, catalogTableName: str, catalogId: str = "") -> None:
        self._table = (catalogDatabase, catalogTableName)

    def write(self, dynamic_frame_or_dfc: Frames, info: str = "") -> Frames:
        """Write a frame, or each frame of a collection into a folder of its name."""
        if not isinstance(dynamic_frame_or_dfc, DynamicFrameCollection):
            return self.writeFrame(dynamic_frame_or_dfc)
        if self._table or "path" not in self._options:
            raise unsupported("writing a DynamicFrameCollection to a table", "Write each of its frames.")
        for name in dynamic_frame_or_dfc:
            sink = DataSink(self._kind, {**self._options, "path": f"{storage.normalize(self._options['path'])}/{name}"})
            sink.setFormat(self._format, **self._format_options)
            sink.writeFrame(dynamic_frame_or_dfc[name])
        return dynamic_frame_or_dfc

    def writeFrame(self, dynamic_frame: DynamicFrame, info: str = "") -> DynamicFrame:
        frame = data_frame(dynamic_frame)
        if self._kind == "dynamodb":
            _dynamodb.write(frame, self._options)
        elif self._kind in _jdbc.CONNECTION_TYPES:
            _jdbc.write(frame, self._options)
        else:
            self._write_files(frame)
        return dynamic_frame

    def _write_files(self, frame: DataFrame) -> None:
        path = self._options.get("path")
        keys = _reshape.listed(self._options.get("partitionKeys") or [])
        if not path:
            raise InputError("Writing to S3 needs connection_options={'path': ...}.")
        format = writing.glue_format(self._format, self._format_options, self._options.get("compression"))
        frame = without_choices(frame, format.name)
        if self._table and is_true(self._options.get("enableUpdateCatalog")) and frame.columns:
            self._write_and_register(frame, path, format, keys, *self._table)
        else:
            writing.write(frame, path, format, keys)
            storage.record("outputs", path)

    def _write_and_register(
        self, frame: DataFrame, path: str, format: writing.OutputFormat, keys: list[str], database: str, name: str
    ) -> None:
        # What the catalog would not take is refused before any file is written.
        table = ScriptTable.find(database, name)
        if table:
            catalog.require_same_keys(table, keys)
        else:
            catalog.database(database)  # raises if there is none
        written = writing.write(frame, path, format, keys)
        storage.record("outputs", path)
        if table is None:
            table = catalog.create_table(database, name, path, format, frame.schema, keys)
        update_catalog(table, frame, written, self._options, path)


def data_frame(frame: DynamicFrame) -> DataFrame:
    """Return a DynamicFrame's DataFrame, and refuse anything else."""
    if not isinstance(frame, DynamicFrame):
        raise TypeError(f"Expected a DynamicFrame and got a {type(frame).__name__}. Use DynamicFrame.fromDF.")
    return frame.toDF()


def without_choices(frame: DataFrame, format: str) -> DataFrame:
    """Text formats hold a choice's value, where the others hold the struct."""
    has_choices = any(types.is_choice(kind) for _, kind in _fields.walk(frame.schema))
    if has_choices and format in ("csv", "json"):
        return _reshape.resolve_choice(frame, (), "cast:string")
    return frame


def write_to_table(frame: DataFrame, table: ScriptTable, options: Mapping[str, Any]) -> None:
    if table.lake_format:
        _lakes.write(frame, table, options)
    elif _jdbc.is_jdbc_table(table):
        _jdbc.write(frame, {**_jdbc.options_of(table), **options})
        current().record("outputs", "glue", table.name)
    elif frame.columns:
        keys = _reshape.listed(options.get("partitionKeys") or list(table.keys))
        updates = is_true(options.get("enableUpdateCatalog"))
        if updates:
            catalog.require_same_keys(table, keys)
        written = table.write(without_choices(frame, table.format), keys)
        if updates:
            update_catalog(table, frame, written, options, table.location)


def update_catalog(
    table: ScriptTable, frame: DataFrame, written: list[writing.Partition], options: Mapping[str, Any], path: str
) -> None:
    """Add the partitions written below ``path``, and the frame's new columns unless the options forbid it."""
    if options.get("updateBehavior", "UPDATE_IN_DATABASE") == "UPDATE_IN_DATABASE":
        catalog.merge_columns(table, frame.schema)
    catalog.add_partitions(table, written, below=path)
    current().record("outputs", "glue", table.name)
