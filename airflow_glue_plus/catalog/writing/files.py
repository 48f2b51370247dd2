"""Writes rows to a table of plain files.

The rows are encoded and the write is planned and checked here. ``commit`` then carries it out.
"""

from __future__ import annotations

import hashlib
import tempfile
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import pyarrow as pa

from airflow_glue_plus.aws import storage
from airflow_glue_plus.catalog import partitions
from airflow_glue_plus.catalog.file_codec import codec_of
from airflow_glue_plus.catalog.file_writer import chunks, fitted
from airflow_glue_plus.catalog.partitions import PartitionValues
from airflow_glue_plus.catalog.table import Table
from airflow_glue_plus.catalog.writing import commit, journal
from airflow_glue_plus.catalog.writing.journal import CREATED_BY, Write
from airflow_glue_plus.catalog.writing.layout import Change, WriteLayout, check_is_data
from airflow_glue_plus.catalog.writing.neighbours import check_no_other_table
from airflow_glue_plus.errors import InputError, UnsupportedError
from airflow_glue_plus.paths.s3 import s3_folder

_CHUNK_BYTES = 128 * 2**20  # How much Arrow data is encoded at a time. Each partition in it gets one file.
_ROW_NUMBER = "#"  # The name of a column that is added for grouping.


@dataclass(frozen=True)
class _NewFile:
    """A file that is encoded, but not yet in S3."""

    values: PartitionValues
    folder: str
    uri: str
    size: int
    #: A hash of the folder and the content. The file's name is left out, as it differs between tries.
    digest: str


def write_files(
    table: Table, data: pa.RecordBatchReader, kind: Change, add_entry: Callable[[Table], None] | None = None
) -> None:
    """Write rows, so that the table has all of them or none. For a new table, ``add_entry`` puts it in the catalog."""
    _check_writable(table)
    write_id = uuid.uuid4().hex
    if kind != "create":
        earlier = journal.unfinished(table)
        journal.check_created(table, earlier)
        commit.finish_committed(table, earlier)
    layout = WriteLayout(table, kind)
    replaced = {}
    if kind == "overwrite":
        replaced = _replaced_files(table, layout, ())

    # All rows are encoded before S3 is touched, so that a bad value or a dying source leaves nothing there.
    with tempfile.TemporaryFile() as spool:
        files = _encode(table, layout, data, write_id, spool)
        if kind in ("append", "overwrite_partitions") and not files:
            return
        folders = {file.values: file.folder for file in files}
        layout.check_folders(folders)
        if kind == "overwrite_partitions":
            replaced = _replaced_files(table, layout, folders)
        write = Write(
            id=write_id,
            table=table.name,
            root=s3_folder(table.location),
            kind="overwrite" if kind == "overwrite_partitions" else kind,  # The lists below say how much of the table.
            digest=_digest_of(files),
            added_files=[file.uri for file in files],
            removed_files=replaced,
            added_partitions=layout.added(folders),
            removed_partitions=layout.removed(folders),
            moved_partitions=layout.moved(folders),
        )
        if kind != "create":
            _check_no_stray_files(table, write)

        def add() -> None:
            commit.undo_superseded(table, write, replaces_all=kind == "overwrite")
            if write.kind == "overwrite":
                _check_can_replace(table, write, WriteLayout(table, kind), folders)
            spool.seek(0)
            for file in files:
                storage.upload(table.clients.s3, file.uri, spool.read(file.size))
            if add_entry:
                add_entry(table.with_entry(Parameters={**table.definition["Parameters"], CREATED_BY: write_id}))
            if table.partition_keys:
                # Even those that were there: another writer may have dropped one since, for being empty.
                partitions.register(table, folders)

        commit.carry_out(table, write, add)


def _check_writable(table: Table) -> None:
    if table.storage.get("BucketColumns") or "spark.sql.sources.schema.numbuckets" in table.properties:
        raise UnsupportedError(f"{table.name} is bucketed, and writing buckets is not supported.")


def _replaced_files(table: Table, layout: WriteLayout, written: Collection[PartitionValues]) -> dict[str, str]:
    """Return the fingerprint of each file that an overwrite deletes, by URI. Refuse any that is not the table's."""
    files = layout.replaced_files(written)
    for file, stored in files.items():
        check_is_data(table, codec_of(stored).name, file.uri)
    check_no_other_table(table, files)
    return {file.uri: journal.fingerprint(file) for file in files}


def _encode(
    table: Table, layout: WriteLayout, data: pa.RecordBatchReader, write_id: str, spool: IO[bytes]
) -> list[_NewFile]:
    """Put the content of the new files into ``spool``, one after the other, each in its partition's own format."""
    files: list[_NewFile] = []
    targets: dict[PartitionValues, Table] = {}
    for chunk in chunks(fitted(table, data, table.schema), _CHUNK_BYTES):
        for own_spelling, rows in _by_partition(table, chunk):
            values = layout.as_registered(own_spelling)
            if values not in targets:
                targets[values] = layout.target(values)
                _check_writable(targets[values])
            target = targets[values]
            codec = codec_of(target)
            folder = s3_folder(target.location)
            content = codec.encode(target, rows)
            spool.write(content)
            digest = hashlib.sha256(folder.encode())
            digest.update(content)
            uri = folder + journal.data_file_name(write_id, len(files), codec.name)
            files.append(_NewFile(values, folder, uri, len(content), digest.hexdigest()))
    return files


def _digest_of(files: Sequence[_NewFile]) -> str:
    """Return one hash for the files of a write, whatever their order."""
    digests = sorted(file.digest for file in files)
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def _by_partition(table: Table, rows: pa.Table) -> Iterator[tuple[PartitionValues, pa.Table]]:
    """Yield the values of each partition that some rows fall into, and its rows without the partition columns."""
    keys = table.partition_keys
    if not keys:
        yield (), rows
        return
    numbered = rows.select(keys).append_column(_ROW_NUMBER, pa.array(range(rows.num_rows), pa.int64()))
    # On one thread, Arrow keeps the rows of a group in their order.
    groups = numbered.group_by(keys, use_threads=False).aggregate([(_ROW_NUMBER, "list")])
    without_keys = rows.drop_columns(keys)
    for partition, row_numbers in zip(groups.select(keys).to_pylist(), groups[f"{_ROW_NUMBER}_list"], strict=True):
        yield partitions.as_values(table, partition), without_keys.take(row_numbers.values)


def _check_no_stray_files(table: Table, write: Write) -> None:
    """Refuse to register a folder whose files the table does not read today, as their rows would join it."""
    folders = write.added_partitions + write.moved_partitions
    listings = storage.list_each(table.clients.s3, [folder.location for folder in folders])
    strays = {file.uri for files in listings for file in files if file.size} - set(write.removed_files)
    if write.kind == "append":  # Several tasks may be filling the same new partition.
        strays = {uri for uri in strays if not journal.is_written_file(uri)}
    if strays:
        strays -= {uri for other in journal.unfinished(table) for uri in other.hidden_files}
    if strays:
        raise InputError(
            f"{min(strays)} is in the folder of a partition that {table.name} does not have there, and would join the "
            "table with this write. Call register_partitions first, or move the file."
        )


def _check_can_replace(table: Table, write: Write, layout: WriteLayout, written: Collection[PartitionValues]) -> None:
    """Refuse an overwrite, while nothing has changed yet, that would leave old rows beside the new.

    That happens if the role may not delete, or if files have been added or replaced since the write was planned.
    """
    if write.removed_files:
        storage.delete(table.clients.s3, [f"{write.uri}.probe"])  # S3 checks the right, though there is no such object.
    for file in layout.replaced_files(written):
        if write.removed_files.get(file.uri) != journal.fingerprint(file):
            raise commit.changed_meanwhile(table)
