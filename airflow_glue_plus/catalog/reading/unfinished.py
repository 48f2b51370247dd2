"""What a reader sees of a table of plain files while a write to it is unfinished.

Until a write commits, the files that it adds are skipped. From then until it has tidied up, the files and partitions
that it replaces are. ``writing/journal.py`` has the record from which both are known.
"""

from __future__ import annotations

from collections.abc import Sequence

from airflow_glue_plus.aws import storage
from airflow_glue_plus.aws.client.faults import CallError, Fault
from airflow_glue_plus.catalog.table import Partition, Table
from airflow_glue_plus.catalog.writing import journal
from airflow_glue_plus.catalog.writing.journal import PartitionFolder, Write
from airflow_glue_plus.paths.s3 import folders_above, is_s3_uri, s3_folder


def unfinished_writes(table: Table) -> list[Write]:
    """Return the writes that a reader must allow for. Refuse a table whose creation has not finished."""
    if not is_s3_uri(table.location):
        return []
    try:
        writes = journal.unfinished(table)
    except CallError as error:
        # The partitions may be all that exists, or all that this role may read.
        if table.partition_keys and error.fault in (Fault.DENIED, Fault.MISSING):
            return []
        raise
    journal.check_created(table, writes)
    return writes


def overwrite_states(table: Table, partitions: Sequence[Partition], writes: Sequence[Write]) -> set[tuple[str, str]]:
    """Return the id and state of each overwrite of these partitions.

    A listing during which they change may be of neither version.
    """
    overwrites = [write for write in writes if write.kind == "overwrite"]
    if overwrites and table.partition_keys:
        locations = [table.as_stored(partition).location for partition in partitions]
        folders = {s3_folder(location) for location in locations if is_s3_uri(location)}
        overwrites = [
            write
            for write in overwrites
            if write.removed_partitions or write.moved_partitions or write.changes_any_of(folders)
        ]
    return {(write.id, write.state) for write in overwrites}


def as_committed(table: Table, partitions: Sequence[Partition], writes: Sequence[Write]) -> Sequence[Partition]:
    """Return the partitions as the last commit left them.

    One whose folder holds files to skip is returned once for each of its other files, with that file as its location.
    """
    if not writes:
        return partitions
    committed = [write for write in writes if write.state == "committed" and write.table == table.name]
    dropped = _dropped_elsewhere(committed)
    moved = {folder.values: folder.location for write in committed for folder in write.moved_partitions}
    hidden = {uri for write in writes for uri in write.hidden_files}
    folders_with_hidden = {folder for uri in hidden for folder in folders_above(uri)}

    visible: list[Partition] = []
    for partition in partitions:
        values = tuple(partition["Values"])
        descriptor = partition.get("StorageDescriptor", table.storage)
        if values in moved:
            descriptor = {**table.storage, "Location": moved[values]}
        location = descriptor.get("Location", "")
        if not is_s3_uri(location):
            visible.append(partition)  # The scan names the fault.
            continue
        folder = s3_folder(location)
        if PartitionFolder(values, folder) in dropped:
            continue
        locations = [location]
        # A partition's location may also be one object.
        if folder in folders_with_hidden or folder.removesuffix("/") in hidden:
            locations = _visible_files(table, location, writes)
        for each in locations:
            visible.append({**partition, "StorageDescriptor": {**descriptor, "Location": each}})
    return visible


def _dropped_elsewhere(committed: Sequence[Write]) -> set[PartitionFolder]:
    """Return the partitions outside the table's folder that overwrites have dropped. Their files are left in place.

    Those inside it need no such care: their files are hidden, and another write may have added more.
    """
    dropped = set()
    for write in committed:
        for folder in write.removed_partitions:
            if not folder.location.startswith(write.root):
                dropped.add(folder)
    return dropped


def _visible_files(table: Table, location: str, writes: Sequence[Write]) -> list[str]:
    """Return the URIs of the files at a location that no write hides."""
    files = storage.list_data_files(table.clients.s3, location)
    return [file.uri for file in files if not any(write.hides(file) for write in writes)]
