"""Reads what a script's connection options name."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from pyspark.sql import DataFrame

from airflow_glue_plus.errors import InputError
from airflow_glue_plus.local.runtime import storage
from airflow_glue_plus.local.runtime.arguments import is_true
from airflow_glue_plus.local.runtime.bookmarks import bookmark
from airflow_glue_plus.local.runtime.data import frames, reading
from airflow_glue_plus.local.runtime.data.tables import ScriptTable
from airflow_glue_plus.local.runtime.run import current, unsupported, warn
from airflow_glue_plus.local.runtime.storage import StoredFile

from . import _dynamodb, _jdbc, _lakes
from ._reshape import listed

Options = Mapping[str, Any]
FILE_CONNECTIONS = ("s3", "file", "parquet", "orc")
# The tokens of an exclusion pattern that have a meaning, as regular expressions.
GLOB_PARTS = {
    "**": ".*",
    "*": "[^/]*",
    "?": "[^/]",
    "{": "(?:",
    "}": ")",
    ",": "|",
    "[!": "[^",
    "[": "[",
    "]": "]",
    "-": "-",
}


def unsupported_connection(connection_type: str) -> Exception:
    return unsupported(f"the connection type '{connection_type}'", "It reaches S3, DynamoDB, JDBC and catalog tables.")


def from_options(
    connection_type: str, options: Options, format: str | None, format_options: Options, transformation_ctx: str
) -> DataFrame:
    kind = connection_type.lower()
    if kind == "dynamodb":
        return _dynamodb.read(options)
    if kind in _jdbc.CONNECTION_TYPES:
        return _jdbc.read(options, transformation_ctx)
    if kind not in FILE_CONNECTIONS:
        raise unsupported_connection(connection_type)
    if kind in ("parquet", "orc"):
        format = kind
    format = (format or "json").lower()
    paths = options.get("paths") or options.get("path")
    if not paths:
        raise InputError("Reading from S3 needs connection_options={'paths': [...]}.")
    decoder = reading.glue_decoder(format, format_options, options.get("compressionType") or options.get("compression"))
    files = []
    for path in listed(paths):
        files += _files_at(path, format, recurse=is_true(options.get("recurse")))
        storage.record("inputs", path)
    file_column = format_options.get("attachFilename")
    sources = {}
    for file in _choose_files(options, transformation_ctx, files):
        sources[file.url] = {file_column: file.url} if file_column else {}
    return reading.read(sources, decoder)


def _files_at(path: str, format: str, *, recurse: bool) -> list[StoredFile]:
    """Return the files to read. Without ``recurse``, only a columnar format looks into folders, if ``key=value``."""
    found = storage.data_files(path)
    if not found:
        warn(f"There are no files at {path}.")
    is_columnar = format in ("parquet", "glueparquet", "orc")
    taken = []
    for file, folders in found:
        in_partition = is_columnar and all("=" in folder for folder in folders)
        if recurse or not folders or in_partition:
            taken.append(file)
    if len(taken) < len(found):
        warn(f"{len(found) - len(taken)} files in folders below {path} are left out. Set 'recurse': True for them.")
    return taken


def from_catalog(table: ScriptTable, predicate: str, options: Options, transformation_ctx: str) -> DataFrame:
    if table.lake_format:
        if predicate:
            raise unsupported(f"push_down_predicate on the {table.lake_format} table {table.name}", "Filter the frame.")
        return _lakes.read(table, options)
    if table.definition.get("TableType") == "VIRTUAL_VIEW":
        return frames.session().table(table.sql_name)
    if _jdbc.is_jdbc_table(table):
        if predicate:
            raise unsupported(f"push_down_predicate on the JDBC table {table.name}", "Use sampleQuery.")
        frame = _jdbc.read({**_jdbc.options_of(table), **options}, transformation_ctx)
        current().record("inputs", "glue", table.name)
        return frame
    if table.settings.get("classification") == "dynamodb":
        return _dynamodb.read({"dynamodb.tableArn": table.descriptor["Location"]})
    expression = options.get("catalogPartitionPredicate", "")
    choose = partial(_choose_files, options, transformation_ctx)
    return table.read(predicate or "", expression, choose, options.get("attachFilename"))


def _choose_files(options: Options, transformation_ctx: str, files: list[StoredFile]) -> list[StoredFile]:
    """Apply the exclusions, the bookmark and the bounds to a listing."""
    exclusions = options.get("exclusions", [])
    if isinstance(exclusions, str):
        exclusions = json.loads(exclusions)
    patterns = [_glob(exclusion) for exclusion in exclusions]
    files = [file for file in files if file.storage_class not in options.get("excludeStorageClasses", ())]
    files = [file for file in files if not any(pattern.search(file.url) for pattern in patterns)]
    max_files = float(options.get("boundedFiles", "inf"))
    max_bytes = float(options.get("boundedSize", "inf"))
    return bookmark().new_files(transformation_ctx, files, max_files, max_bytes)


def _glob(pattern: str) -> re.Pattern[str]:
    """Return the expression for URLs that end in the pattern, from the start of any folder's or file's name."""
    tokens = re.findall(r"\*\*|\[!|.", pattern)
    expression = "".join(GLOB_PARTS.get(token) or re.escape(token) for token in tokens)
    return re.compile(f"(?:^|/){expression}$")
