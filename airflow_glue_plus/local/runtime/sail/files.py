"""``spark.read`` and ``DataFrame.write`` on Sail, with the results that Spark gives.

Sail's own file access differs without saying so: a missing path reads as empty, ``nullValue`` is ignored, null goes to
the partition ``key=``, and a dynamic overwrite deletes every partition. So it serves only table formats and Avro.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from airflow_glue_plus.paths.hive import partition_values

from .. import storage
from ..arguments import is_true
from ..data import frames, reading, records, types, writing
from ..hooks import Native
from ..io_requests import FILE_METHODS, IoRequest
from ..run import needs_spark, unsupported
from . import spark_formats
from .rdd import Rdd

# Options that change the result in Spark and are not carried out here.
REFUSED_IN_READS = ("comment", "linesep", "modifiedafter", "modifiedbefore", "primitivesasstring", "prefersdecimal")
REFUSED_IN_WRITES = ("encoding", "linesep")
DEFAULT_VALUES = ("", "false", "utf-8", "utf8", "\n")  # with one of these, such an option changes nothing


def read(request: IoRequest, native: Native) -> Any:
    options = request.options
    paths = request.paths()
    if request.format not in FILE_METHODS:
        _require_existing(paths)
        if request.format in ("delta", "iceberg"):
            from ..sql import lake_paths

            lake_paths.check_read(request)
        return native()
    _refuse(options, REFUSED_IN_READS)
    schema = types.parse_schema(request.schema) if isinstance(request.schema, str) else request.schema
    if isinstance(paths, Rdd):
        if request.format != "json":
            raise needs_spark(f"reading an RDD as {request.format}")
        frame = frames.to_frame(records.to_table(spark_formats.json_lines(paths.collect(), options), like_spark=True))
        return types.conform_frame(frame, schema) if schema else frame
    return _read_files(str(request.format), paths, options, schema)


def _read_files(format: str, paths: list[str], options: Mapping[str, Any], schema: StructType | None) -> DataFrame:
    """Read files by the given schema or an inferred one. Partition columns come last either way."""
    sources = find(paths, options)
    if not sources and not schema:
        raise AnalysisException(f"[UNABLE_TO_INFER_SCHEMA] Unable to infer schema for {format} at {paths}.")
    keys = dict.fromkeys(key for values in sources.values() for key in values)
    declared = list(schema or ())
    fields = [field for field in declared if field.name not in keys]
    decoder = spark_formats.decoder(format, options, [field.name for field in fields])
    rows = reading.read_rows(sources, decoder, like_spark=True)
    frame = frames.to_frame(rows.data, rows.origins)

    if not schema:
        fields = [field for field in frame.schema if field.name not in keys]
        if format == "csv" and is_true(options.get("inferschema")):
            fields = [spark_formats.inferred(field.name, rows.data[field.name]) for field in fields]
    declared_by_name = {field.name: field for field in declared}
    for key in keys:
        if key in declared_by_name:
            fields.append(declared_by_name[key])
        else:
            key_values = [values.get(key) for values in sources.values()]
            fields.append(spark_formats.inferred(key, key_values, partition=True))
    return types.conform_frame(_parse_times(frame, fields, options), StructType(fields))


def _parse_times(frame: DataFrame, fields: Sequence[StructField], options: Mapping[str, Any]) -> DataFrame:
    """Apply ``dateFormat`` and ``timestampFormat`` to the text columns that are to have those types."""
    text_columns = {field.name for field in frame.schema if field.dataType == StringType()}
    for field in fields:
        pattern = options.get(f"{field.dataType.typeName()}format")
        if pattern and field.name in text_columns:
            frame = frame.withColumn(field.name, F.to_timestamp(frames.column(field.name), pattern))
    return frame


def find(paths: Sequence[str], options: Mapping[str, Any]) -> dict[str, writing.Partition]:
    """Return the files that Spark would read, with the partition values in their paths."""
    _require_existing(paths)
    base = options.get("basepath")
    found: dict[str, writing.Partition] = {}
    for path in paths:
        for file, folders in storage.data_files(path):
            if not fnmatchcase(file.url.rpartition("/")[2], options.get("pathglobfilter", "*")):
                continue
            if is_true(options.get("recursivefilelookup")):
                found[file.url] = {}
            elif all("=" in folder for folder in folders):
                if base:
                    folders = file.url.removeprefix(storage.normalize(base)).split("/")[:-1]
                found[file.url] = partition_values(folders)
    return found


def _require_existing(paths: Sequence[str]) -> None:
    for path in paths:
        if not storage.files_under(path) and not storage.data_files(path):
            raise AnalysisException(f"[PATH_NOT_FOUND] Path does not exist: {path}.")


def write(request: IoRequest, native: Native) -> Any:
    options = request.options
    if request.format == "avro":
        raise unsupported("writing the format 'avro'")
    if request.has_buckets:
        raise AnalysisException("'save' does not support bucketBy. Use saveAsTable.")
    if request.format in ("delta", "iceberg"):
        from ..sql import lake_paths

        return lake_paths.write(request, native)
    if request.format not in FILE_METHODS:
        return native()
    _refuse(options, REFUSED_IN_WRITES)
    [url] = request.paths()
    if request.mode not in ("append", "overwrite") and storage.files_under(url):
        if request.mode == "ignore":
            return None
        raise AnalysisException(
            f'[PATH_ALREADY_EXISTS] Path {url} already exists. Set mode as "overwrite" to overwrite the existing path.'
        )
    replace = writing.overwrite_scope(options) if request.mode == "overwrite" else "nothing"
    format = writing.spark_format(str(request.format), options)
    writing.write(request.frame, url, format, request.keys, replace, even_if_empty=True)
    return None


def _refuse(options: Mapping[str, Any], names: Sequence[str]) -> None:
    for name in names:
        if str(options.get(name, "")).lower() not in DEFAULT_VALUES:
            raise needs_spark(f"the option {name}")
