"""An Iceberg table's metadata file, for the changes that Sail cannot make: to its properties, branches and tags."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from .. import storage
from ..data import catalog
from ..data.tables import ScriptTable

# The file's JSON, as Iceberg's specification defines it.
Metadata = dict[str, Any]
MAIN = "main"


def read(table: ScriptTable) -> Metadata:
    """Return the table's current metadata, in which ``properties``, ``snapshots`` and ``refs`` are never missing."""
    stored = json.loads(storage.read(table.settings["metadata_location"]))
    metadata: Metadata = {"properties": {}, "snapshots": [], "refs": {}, **stored}
    head = metadata.get("current-snapshot-id")
    if head not in (None, -1):  # Old writers leave main out of the refs, and write -1 for no snapshot.
        metadata["refs"].setdefault(MAIN, {"snapshot-id": head, "type": "branch"})
    return metadata


@contextmanager
def changing(table: ScriptTable) -> Iterator[Metadata]:
    """Give the metadata to be changed, and then commit it as a new file. An error commits nothing."""
    metadata = read(table)
    old_url = table.settings["metadata_location"]
    entry = {"timestamp-ms": metadata["last-updated-ms"], "metadata-file": old_url}
    yield metadata

    now = max(time.time_ns() // 1_000_000, metadata["last-updated-ms"])
    metadata["last-updated-ms"] = now
    metadata.setdefault("metadata-log", []).append(entry)
    head = metadata["refs"].get(MAIN, {}).get("snapshot-id")
    if head is not None and head != metadata.get("current-snapshot-id"):
        metadata["current-snapshot-id"] = head
        metadata.setdefault("snapshot-log", []).append({"timestamp-ms": now, "snapshot-id": head})

    folder, _, old_name = old_url.rpartition("/")
    numbered = re.match(r"v?(\d+)[-.]", old_name)
    version = int(numbered[1]) + 1 if numbered else 0
    url = f"{folder}/{version:05}-{uuid4()}.metadata.json"
    storage.write(url, json.dumps(metadata).encode())
    storage.delete(storage.files_under(f"{folder}/version-hint.text"))  # Sail's, which now names an old version
    pointers = {"metadata_location": url, "previous_metadata_location": old_url}
    catalog.update(table, Parameters=table.definition["Parameters"] | pointers)


def column_names(metadata: Metadata) -> list[str]:
    by_id = {schema["schema-id"]: schema for schema in metadata.get("schemas", ())}
    schema = by_id.get(metadata.get("current-schema-id")) or metadata["schema"]  # the latter in format version 1
    return [field["name"] for field in schema["fields"]]


def ancestry(metadata: Metadata, snapshot_id: int) -> list[int]:
    """Return the id of a snapshot, and then those of its parent, its parent's parent and so on."""
    parents = {snapshot["snapshot-id"]: snapshot.get("parent-snapshot-id") for snapshot in metadata["snapshots"]}
    found = []
    while snapshot_id in parents:
        found.append(snapshot_id)
        snapshot_id = parents[snapshot_id]
    return found
