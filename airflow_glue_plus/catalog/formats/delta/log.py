"""Opens the Delta table that a catalog table stands for, and looks things up in its log."""

from __future__ import annotations

import json
import re
import threading
from contextlib import AbstractContextManager, nullcontext
from itertools import count
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from airflow_glue_plus.aws import storage
from airflow_glue_plus.catalog import delta_access
from airflow_glue_plus.catalog.table import Table
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.paths.s3 import s3_folder

if TYPE_CHECKING:
    from deltalake import DeltaTable

#: The key in a commit's ``commitInfo`` by which a write knows its own commit.
WRITE_ID = "gluePlusWriteId"
#: What a message asks for, where the installed deltalake is not ``is_recent()``.
NEWER_DELTALAKE = "deltalake 1.7 or later"
_ONE_WRITER = threading.Lock()
_COMMIT_OR_CHECKPOINT = re.compile(r"/(?P<version>\d{20})\.(json|checkpoint[^/]*\.(json|parquet))$")


def is_recent() -> bool:
    """Tell whether deltalake has ``DeltaTable.scan``, and with it the fixes that came before."""
    from deltalake import DeltaTable

    return hasattr(DeltaTable, "scan")


def schema_of(delta: DeltaTable) -> pa.Schema:
    """Return the schema that a table's log has."""
    schema: Any = delta.schema()
    if hasattr(schema, "to_pyarrow"):  # Its name in deltalake 0.25.
        return schema.to_pyarrow()
    return pa.schema(schema.to_arrow())


def location_of(table: Table) -> str:
    """Return the table's folder, with a slash at the end."""
    return s3_folder(table.location)


def open_table(table: Table, version: int | None = None) -> DeltaTable:
    """Open a version of the table, by default the latest, with the client's credentials as they are at this moment."""
    from deltalake import DeltaTable

    return DeltaTable(location_of(table), version, storage_options(table))


def storage_options(table: Table) -> dict[str, str]:
    """Return the options with which deltalake reaches the table's files."""
    return delta_access.options_for(table.clients.s3, table.location)


def working_on(table: Table) -> AbstractContextManager[None]:
    """Return a context in which deltalake's errors are raised as our own."""
    return delta_access.explaining(table.name, table.location)


def writing() -> AbstractContextManager[object]:
    """Return the context for a write. An older deltalake hangs if several threads of one process write at once."""
    return nullcontext() if is_recent() else _ONE_WRITER


def reader_features(table: Table, version: int) -> set[str]:
    """Return the features that a reader of a version must have. deltalake 0.25 leaves out those that it never knew."""
    s3 = table.clients.s3
    files = storage.list_objects(s3, f"{location_of(table)}_delta_log/")
    for file in sorted(files, key=lambda file: file.uri, reverse=True):
        named = _COMMIT_OR_CHECKPOINT.search(file.uri)
        if not named or int(named["version"]) > version:
            continue
        with storage.ObjectReader(s3, file) as stream:
            if file.uri.endswith(".json"):
                protocols = [json.loads(line).get("protocol") for line in stream.read().splitlines() if line.strip()]
            else:
                protocols = pq.ParquetFile(stream).read(["protocol"])["protocol"].drop_null().to_pylist()
        for protocol in protocols:
            if protocol:
                return set(protocol.get("readerFeatures") or ())
    raise InputError(f"The log of the Delta table {table.name} has no protocol.")


def has_commit(table: Table, write_id: str, first_version: int) -> bool:
    """Tell whether the log, from a version on, holds the commit of a write."""
    for version in count(first_version):
        fetched = storage.download(table.clients.s3, f"{location_of(table)}_delta_log/{version:020}.json")
        if fetched is None:
            break
        for line in fetched.content.splitlines():
            if write_id.encode() not in line:  # A commit has a line for each file, and those need no parsing.
                continue
            if json.loads(line).get("commitInfo", {}).get(WRITE_ID) == write_id:
                return True
    return False
