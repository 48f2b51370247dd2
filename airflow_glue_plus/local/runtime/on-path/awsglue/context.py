"""The GlueContext: a script's way to its sources and sinks."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from functools import partialmethod
from types import SimpleNamespace
from typing import Any, NoReturn

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from airflow_glue_plus.errors import InputError
from airflow_glue_plus.local.runtime.data import types
from airflow_glue_plus.local.runtime.data.tables import ScriptTable
from airflow_glue_plus.local.runtime.run import unsupported
from airflow_glue_plus.local.runtime.sql_context import SqlContext

from . import _jdbc, _purge, _sources, data_sink
from .data_sink import DataSink
from .dynamicframe import DynamicFrame

Options = Mapping[str, Any] | None
INGESTION_COLUMNS = {"year": "yyyy", "month": "MM", "day": "dd", "hour": "HH", "minute": "mm"}
GRANULARITIES = ("day", "hour", "minute")


class Logger:
    """Writes to the run's error log, where Glue's driver log goes."""

    def _log(self, level: str, message: object) -> None:
        if not isinstance(message, str):  # on Glue it is a Java logger
            raise TypeError(f"Glue's logger takes one string, and got a {type(message).__name__}.")
        if level != "DEBUG":
            print(f"{level} GlueLogger: {message}", file=sys.stderr)

    debug = partialmethod(_log, "DEBUG")
    info = partialmethod(_log, "INFO")
    warn = partialmethod(_log, "WARN")
    error = partialmethod(_log, "ERROR")


class DataSource:
    """What ``getSource`` returns: a read whose format is set in a call of its own."""

    def __init__(self, glue_ctx: GlueContext, connection_type: str, options: dict[str, Any]) -> None:
        self._glue_ctx = glue_ctx
        self._connection_type = connection_type
        self._options = options
        self._format: tuple[str | None, dict[str, Any]] = (None, {})

    def setFormat(self, format: str, **options: Any) -> None:
        self._format = (format, options)

    def getFrame(self) -> DynamicFrame:
        return self._glue_ctx.create_dynamic_frame_from_options(
            self._connection_type, self._options, *self._format, self._options.get("transformation_ctx", "")
        )


class GlueContext(SqlContext):
    def __init__(self, sparkContext: Any, **options: Any) -> None:
        super().__init__(sparkContext)
        self.spark_session: SparkSession = self.sparkSession
        for group in ("create_dynamic_frame", "create_data_frame", "write_dynamic_frame", "write_data_frame"):
            setattr(self, group, self._methods_of(group))

    def _methods_of(self, group: str) -> SimpleNamespace:
        """Return the object that makes ``write_data_frame_from_catalog`` also ``write_data_frame.from_catalog``."""
        methods = {}
        for name in dir(self):
            if name.startswith(f"{group}_from_"):
                methods[name.removeprefix(f"{group}_")] = getattr(self, name)
        return SimpleNamespace(**methods)

    def get_logger(self) -> Logger:
        return Logger()

    def create_dynamic_frame_from_options(
        self,
        connection_type: str,
        connection_options: Options = None,
        format: str | None = None,
        format_options: Options = None,
        transformation_ctx: str = "",
        push_down_predicate: str = "",
        **options: Any,
    ) -> DynamicFrame:
        given = {**(connection_options or {}), **options}
        frame = _sources.from_options(connection_type, given, format, format_options or {}, transformation_ctx)
        return DynamicFrame(frame, self, transformation_ctx)

    def create_dynamic_frame_from_catalog(
        self,
        database: str | None = None,
        table_name: str | None = None,
        redshift_tmp_dir: str = "",
        transformation_ctx: str = "",
        push_down_predicate: str = "",
        additional_options: Options = None,
        catalog_id: str | None = None,
        **options: Any,
    ) -> DynamicFrame:
        table = _table(database, table_name, options)
        given = {**(additional_options or {}), **options}
        frame = _sources.from_catalog(table, push_down_predicate, given, transformation_ctx)
        return DynamicFrame(frame, self, table.name)

    def create_dynamic_frame_from_rdd(
        self, data: Any, name: str, schema: Any = None, *_: Any, **__: Any
    ) -> DynamicFrame:
        return DynamicFrame(self.spark_session.createDataFrame(data, schema), self, name)

    def create_data_frame_from_options(self, *args: Any, **kwargs: Any) -> DataFrame:
        return self.create_dynamic_frame_from_options(*args, **kwargs).toDF()

    def create_data_frame_from_catalog(self, *args: Any, **kwargs: Any) -> DataFrame:
        frame = self.create_dynamic_frame_from_catalog(*args, **kwargs)
        database, table_name = frame.name.split(".", 1)
        table = ScriptTable.get(database, table_name)
        if table.lake_format or _jdbc.is_jdbc_table(table):
            return frame.toDF()
        return types.conform_frame(frame.toDF(), table.schema)

    def getSource(self, connection_type: str, **options: Any) -> DataSource:
        return DataSource(self, connection_type, options)

    def getSink(self, connection_type: str, format: str | None = None, *_: Any, **options: Any) -> DataSink:
        sink = DataSink(connection_type, {**options.pop("options", {}), **options})
        if format:
            sink.setFormat(format)
        return sink

    def write_dynamic_frame_from_options(
        self,
        frame: DynamicFrame,
        connection_type: str,
        connection_options: Options = None,
        format: str | None = None,
        format_options: Options = None,
        transformation_ctx: str = "",
        **_: Any,
    ) -> DynamicFrame:
        sink = DataSink(connection_type, connection_options or {})
        if format:
            sink.setFormat(format, **(format_options or {}))
        return sink.write(frame)

    def write_from_options(self, frame_or_dfc: DynamicFrame, *args: Any, **kwargs: Any) -> DynamicFrame:
        return self.write_dynamic_frame_from_options(frame_or_dfc, *args, **kwargs)

    def write_dynamic_frame_from_jdbc_conf(
        self,
        frame: DynamicFrame,
        catalog_connection: str,
        connection_options: Options = None,
        redshift_tmp_dir: str = "",
        transformation_ctx: str = "",
        catalog_id: str | None = None,
    ) -> DynamicFrame:
        connection = {"connectionName": catalog_connection, "useConnectionProperties": "true"}
        return DataSink("jdbc", {**(connection_options or {}), **connection}).write(frame)

    def write_from_jdbc_conf(self, frame_or_dfc: DynamicFrame, *args: Any, **kwargs: Any) -> DynamicFrame:
        return self.write_dynamic_frame_from_jdbc_conf(frame_or_dfc, *args, **kwargs)

    def extract_jdbc_conf(self, connection_name: str, catalog_id: str | None = None) -> dict[str, str]:
        return _jdbc.conf(connection_name)

    def write_dynamic_frame_from_catalog(self, frame: DynamicFrame, *args: Any, **kwargs: Any) -> DynamicFrame:
        self.write_data_frame_from_catalog(data_sink.data_frame(frame), *args, **kwargs)
        return frame

    def write_data_frame_from_catalog(
        self,
        frame: DataFrame,
        database: str | None = None,
        table_name: str | None = None,
        redshift_tmp_dir: str = "",
        transformation_ctx: str = "",
        additional_options: Options = None,
        catalog_id: str | None = None,
        **options: Any,
    ) -> None:
        data_sink.write_to_table(frame, _table(database, table_name, options), additional_options or {})

    def purge_s3_path(self, s3_path: str, options: Options = None, transformation_ctx: str = "") -> None:
        _purge.purge_path(s3_path, options or {})

    def purge_table(self, database: str, table_name: str, options: Options = None, *_: Any, **__: Any) -> None:
        _purge.purge_table(ScriptTable.get(database, table_name), options or {})

    def add_ingestion_time_columns(self, dataFrame: DataFrame, timeGranularity: str = "") -> DataFrame:
        if timeGranularity not in GRANULARITIES:
            raise InputError(f"timeGranularity is '{timeGranularity}'. It must be one of {', '.join(GRANULARITIES)}.")
        now = F.current_timestamp()
        columns = {}
        for unit, pattern in INGESTION_COLUMNS.items():
            columns[f"ingest_{unit}"] = F.date_format(now, pattern)
            if unit == timeGranularity:
                break
        return dataFrame.withColumns(columns)

    def forEachBatch(self, *_: Any, **__: Any) -> NoReturn:
        raise unsupported("streaming (forEachBatch)")


def _table(database: str | None, name: str | None, options: dict[str, Any]) -> ScriptTable:
    database = database or options.pop("name_space", None)
    if not database or not name:
        raise InputError("A catalog table needs both database and table_name.")
    return ScriptTable.get(database, name)
