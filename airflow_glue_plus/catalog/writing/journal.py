"""The record of a write to a table of plain files, kept beside the files until the write is over.

S3 and Glue cannot change many things at once, so one conditional PUT of this record is the commit. Before it, our
readers skip the new files. After it, they skip the replaced ones. The next write tidies up after one that was killed.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Literal

from airflow_glue_plus.aws import storage
from airflow_glue_plus.aws.storage import DataFile
from airflow_glue_plus.catalog.table import Table, TableNotFoundError
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.paths.s3 import folders_above, s3_folder
from airflow_glue_plus.stored import check_version

#: Athena, Spark and Hive skip a file whose name begins with an underscore.
PREFIX = "_glue_plus_write-"
#: The table property that says which write made a table's entry, so that undoing a write removes no other entry.
CREATED_BY = "glue_plus.created_by"

_VERSION = 1
_WRITTEN_FILE = re.compile(r"/part-(?P<write_id>[0-9a-f]{32})-\d+\.[^/]+$")

WriteKind = Literal["create", "append", "overwrite"]
WriteState = Literal["pending", "committed", "undone"]


@dataclass(frozen=True)
class PartitionFolder:
    """A partition and its folder."""

    values: tuple[str, ...]
    location: str


@dataclass(frozen=True)
class Write:
    """The record of all that one write changes. The names of its fields are those of the stored JSON."""

    id: str
    #: The table's name, as ``database.table``. Several tables may share a folder.
    table: str
    #: The table's folder.
    root: str
    kind: WriteKind
    #: A hash of the new files' folders and content, by which a retry knows the try before it.
    digest: str
    added_files: list[str]
    #: The URIs of the files to delete, each with its ``fingerprint``, as another tool may reuse a name.
    removed_files: dict[str, str]
    added_partitions: list[PartitionFolder]
    removed_partitions: list[PartitionFolder]
    #: Partitions that were kept outside the table's folder, and where they now go.
    moved_partitions: list[PartitionFolder]
    state: WriteState = "pending"
    #: What S3 says of the stored record.
    etag: str | None = field(default=None, compare=False)
    modified: datetime | None = field(default=None, compare=False)

    @property
    def uri(self) -> str:
        """Where this record is stored."""
        return f"{self.root}{PREFIX}{self.id}.json"

    @cached_property
    def hidden_files(self) -> frozenset[str]:
        """The files that may be there, but are no part of the table."""
        if self.state == "committed":
            return frozenset(self.removed_files)
        return frozenset(self.added_files)

    @property
    def new_folders(self) -> set[str]:
        """The folders that get new files."""
        return {folders_above(uri)[-1] for uri in self.added_files}

    def changes_any_of(self, folders: Collection[str]) -> bool:
        """Tell whether this write adds or deletes a file in or below any of these folders."""
        above_files = {folder for uri in (*self.added_files, *self.removed_files) for folder in folders_above(uri)}
        return not above_files.isdisjoint(folders)

    def hides(self, file: DataFile) -> bool:
        """Tell whether a listed file is no part of the table, because of this write."""
        if self.state == "committed":
            return self.removed_files.get(file.uri) == fingerprint(file)
        return file.uri in self.hidden_files

    def is_unfinished_creation_of(self, table: Table) -> bool:
        """Tell whether this write made a table's entry, and has not committed."""
        return self.state != "committed" and table.properties.get(CREATED_BY) == self.id


def data_file_name(write_id: str, number: int, ending: str) -> str:
    """Return the name of a write's data file, from which ``write_id_of`` can tell the write."""
    return f"part-{write_id}-{number:05}.{ending}"


def is_written_file(uri: str) -> bool:
    """Tell whether a data file is named as our writes name theirs."""
    return write_id_of(uri) is not None


def write_id_of(uri: str) -> str | None:
    """Return the id of the write that stored a data file, or None if another tool stored it."""
    match = _WRITTEN_FILE.search(uri)
    return match["write_id"] if match else None


def fingerprint(file: DataFile) -> str:
    """Return what tells a listed file from a later one of the same name."""
    return f"{file.etag} {file.modified}"


def unfinished(table: Table) -> list[Write]:
    """Return the writes to a table's folder that are under way, or were interrupted."""
    root = s3_folder(table.location)
    listed = storage.list_objects(table.clients.s3, root + PREFIX)
    found = [load(table, file.uri) for file in listed if file.size]
    # A record that was copied here with its folder speaks of the files of the original.
    return [write for write in found if write and write.root == root]


def check_created(table: Table, writes: Sequence[Write]) -> None:
    """Refuse a table that has an entry in the catalog, but not yet its first rows."""
    if any(write.is_unfinished_creation_of(table) for write in writes):
        raise TableNotFoundError(f"The creation of {table.name} has not finished. If it failed, create it again.")


def load(table: Table, uri: str) -> Write | None:
    """Return a write as it is stored, or None if it is over."""
    fetched = storage.download(table.clients.s3, uri)
    if fetched is None or not fetched.content:
        return None
    try:
        write = _parse(fetched)
        if _is_sound(write, table, uri):
            return write
    except InputError:
        raise  # The record is of a later version.
    except (ValueError, TypeError, KeyError, AttributeError):
        pass
    raise InputError(f"{uri} is not the record that a write to {table.name} left there. Delete it.")


def _parse(record: storage.Download) -> Write:
    fields = dict(json.loads(record.content))
    check_version(f"record of a write, {record.file.uri},", fields.pop("version", None))
    for name in ("added_partitions", "removed_partitions", "moved_partitions"):
        fields[name] = [PartitionFolder(tuple(folder["values"]), folder["location"]) for folder in fields[name]]
    return Write(**fields, etag=record.file.etag, modified=record.file.modified)


def _is_sound(write: Write, table: Table, uri: str) -> bool:
    """Tell whether a record names only what its write could have named. That matters, as those files get deleted."""
    is_copy = write.root != s3_folder(table.location)
    if write.uri != uri and not is_copy:
        return False
    if not all(f"/part-{write.id}-" in added for added in write.added_files):
        return False
    # The conversion fails for a record that has a list here.
    return all(removed.startswith(write.root) for removed in dict(write.removed_files))


def save(table: Table, write: Write, state: WriteState) -> Write:
    """Store a write in a state, and return it. Fails if another writer changed the record since it was read."""
    if state == "committed" and write.kind != "overwrite":
        content = b""  # Nothing is left to do, so readers need not fetch it, even if it can't be deleted.
    else:
        fields = asdict(write)
        del fields["etag"], fields["modified"]
        content = json.dumps({"version": _VERSION, **fields, "state": state}).encode()
    etag = storage.upload(table.clients.s3, write.uri, content, if_match=write.etag)
    return replace(write, state=state, etag=etag)
