"""Says where a write to a table of plain files puts each partition's files, and which files it may delete."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cached_property
from pathlib import PurePosixPath
from typing import Literal

from airflow_glue_plus.aws import storage
from airflow_glue_plus.aws.client.failures import explained
from airflow_glue_plus.aws.storage import DataFile
from airflow_glue_plus.catalog import partitions
from airflow_glue_plus.catalog.filtering.terms import Constant
from airflow_glue_plus.catalog.partitions import PartitionValues
from airflow_glue_plus.catalog.projection.search import is_projected, projected_location, projected_partitions
from airflow_glue_plus.catalog.table import Partition, Table
from airflow_glue_plus.catalog.writing.journal import PartitionFolder
from airflow_glue_plus.errors import InputError, UnsupportedError
from airflow_glue_plus.paths.s3 import folders_above, is_s3_uri, s3_folder

Change = Literal["create", "append", "overwrite", "overwrite_partitions"]

_CODE_ENDINGS = {
    ".py", ".pyc", ".scala", ".sql", ".sh", ".ipynb", ".jar", ".whl", ".egg", ".zip", ".yaml", ".yml", ".md"
}  # fmt: skip
_TEXT_ENDINGS = {".csv", ".tsv", ".txt", ".json", ".jsonl"}
# By format, the endings that show a file to be none of a table's.
_FOREIGN_ENDINGS = {
    "parquet": _CODE_ENDINGS | _TEXT_ENDINGS | {".orc", ".avro"},
    "orc": _CODE_ENDINGS | _TEXT_ENDINGS | {".parquet", ".avro"},
    "csv": _CODE_ENDINGS | {".parquet", ".orc", ".avro"},
    "json": _CODE_ENDINGS | {".parquet", ".orc", ".avro"},
}


class WriteLayout:
    """The partitions of a table as a write finds them. A table without partitions is one, with no values.

    In the methods, ``written`` is the partitions that the write has rows for.
    """

    def __init__(self, table: Table, kind: Change) -> None:
        self._table = table
        self._kind = kind
        self._root = s3_folder(table.location)
        # Each partition that exists, as the table with that partition's location and format.
        self._existing: dict[PartitionValues, Table] = {}
        if not table.partition_keys:
            self._existing[()] = table
        elif kind != "create":
            for partition in self._list_partitions():
                self._existing[tuple(partition["Values"])] = table.as_stored(partition)
        # Those that stay where they are. An overwrite forgets any outside the table's folder, and leaves their files.
        self._kept: dict[PartitionValues, Table] = {}
        for values, stored in self._existing.items():
            if kind == "append" or self._is_inside(stored):
                self._kept[values] = stored

    def as_registered(self, values: PartitionValues) -> PartitionValues:
        """Return the values as the catalog spells them, if it has that partition: ``01`` for the month 1."""
        spellings = self._spellings.get(partitions.in_one_spelling(self._table, values), [values])
        if len(spellings) == 1:
            return spellings[0]
        if self._kind == "overwrite_partitions":
            raise UnsupportedError(
                f"{self._table.name} has one partition twice, as {list(spellings[0])} and {list(spellings[1])}, and "
                "the rows of one would stay. Remove one of the two."
            )
        return values

    @cached_property
    def _spellings(self) -> dict[PartitionValues, list[PartitionValues]]:
        found = defaultdict(list)
        for values in self._existing:
            found[partitions.in_one_spelling(self._table, values)].append(values)
        return found

    def target(self, values: PartitionValues) -> Table:
        """Return the table with the location and the format settings that a partition's new files get."""
        if values not in self._kept:
            location = self._default_folder(values).location
            return self._table.as_stored({"StorageDescriptor": {"Location": location}})
        stored = self._kept[values]
        if self._kind != "create" and storage.is_one_object(stored.clients.s3, stored.location):
            raise UnsupportedError(
                f"{stored.name} reads the single object {stored.location}, so files cannot be added to it. "
                "Move the object into a folder, and make that the location."
            )
        return stored

    def added(self, written: Collection[PartitionValues]) -> list[PartitionFolder]:
        """Return the partitions that the write adds to the catalog."""
        if is_projected(self._table):  # Its partitions are there before anything is written.
            return []
        return [self._default_folder(values) for values in written if values not in self._existing]

    def moved(self, written: Collection[PartitionValues]) -> list[PartitionFolder]:
        """Return the partitions that an overwrite brings from elsewhere into the table's folder, as they will be."""
        elsewhere = self._existing.keys() - self._kept.keys()
        return [self._default_folder(values) for values in written if values in elsewhere]

    def removed(self, written: Collection[PartitionValues]) -> list[PartitionFolder]:
        """Return the partitions that an overwrite drops, as it has no rows for them."""
        if self._kind != "overwrite" or not self._table.partition_keys:
            return []
        return [
            PartitionFolder(values, _folder(stored))
            for values, stored in self._existing.items()
            if values not in written
        ]

    def replaced_files(self, written: Collection[PartitionValues]) -> dict[DataFile, Table]:
        """Return the files that an overwrite deletes, each with the settings it is read by.

        They all lie within the table's own folder. For a whole overwrite, ``written`` makes no difference.
        """
        if self._kind == "overwrite":
            kept = list(self._kept.values())
        elif is_projected(self._table):
            kept = [self.target(values) for values in written]
            self._check_projected_inside(kept)
        else:
            kept = [self._kept[values] for values in written if values in self._kept]
        listings = storage.list_each(self._table.clients.s3, [stored.location for stored in kept])
        files = {}
        for stored, listing in zip(kept, listings, strict=True):
            for file in listing:
                files[file] = stored
        return files

    def check_folders(self, written: Collection[PartitionValues]) -> None:
        """Refuse a write whose rows would be read twice, because the folders of two partitions overlap."""
        # The folder of each partition that the table will have after the write.
        folders = {values: self._default_folder(values).location for values in written if values not in self._kept}
        for values, stored in self._kept.items():
            if self._kind != "overwrite" or values in written:
                folders[values] = _folder(stored)
        uses = Counter(folders.values())
        for values in written:
            readers = sum(uses[above] for above in folders_above(folders[values]))
            if readers > 1:
                raise UnsupportedError(
                    f"Another partition of {self._table.name} also reads {folders[values]}, the folder of "
                    f"{list(values)}, so rows written there would appear twice. Give each a folder of its own."
                )
        if self._kind == "overwrite_partitions":
            self._check_none_within({folders[values] for values in written}, written)

    def _check_none_within(self, emptied: set[str], written: Collection[PartitionValues]) -> None:
        """Refuse to empty a folder that holds the files of a partition which is to stay."""
        for values, stored in self._kept.items():
            if values not in written and emptied.intersection(folders_above(_folder(stored))):
                raise UnsupportedError(
                    f"The partition {list(values)} of {self._table.name} lies within the folder of one that is to be "
                    f"overwritten, at {stored.location}. Give each a folder of its own."
                )

    def _check_projected_inside(self, projected: Collection[Table]) -> None:
        if not all(map(self._is_inside, projected)):
            raise UnsupportedError(
                f"An overwrite of {self._table.name}, whose partitions are projected, cannot replace their rows: "
                "storage.location.template leads out of the table's own folder."
            )

    def _list_partitions(self) -> list[Partition]:
        """Return the partitions that the write has to allow for."""
        table = self._table
        if not is_projected(table):
            with explained(f"the partitions of {table.name}"):
                return partitions.list_partitions(table)
        if self._kind != "overwrite":  # Each has the table's own format, in a folder that follows from its values.
            return []
        try:
            projected = projected_partitions(table, Constant(True, "boolean"))
        except InputError:
            raise UnsupportedError(
                f"An overwrite of {table.name}, whose partitions are projected, cannot replace all of its rows: "
                "a key is injected, or there are too many partitions to list."
            ) from None
        self._check_projected_inside([table.as_stored(partition) for partition in projected])
        return projected

    def _default_folder(self, values: PartitionValues) -> PartitionFolder:
        """Return the folder that a partition gets from its values alone."""
        if is_projected(self._table):
            return PartitionFolder(values, projected_location(self._table, values))
        return PartitionFolder(values, partitions.default_location(self._table, values))

    def _is_inside(self, stored: Table) -> bool:
        """Tell whether a partition lies within the table's own folder."""
        return _folder(stored).startswith(self._root)


def check_is_data(table: Table, format_name: str, uri: str) -> None:
    """Refuse to delete a file that lies among a table's, but that the table cannot have read."""
    if PurePosixPath(uri).suffix.lower() in _FOREIGN_ENDINGS.get(format_name, _CODE_ENDINGS):
        raise InputError(
            f"An overwrite of {table.name} would delete {uri}, which is no {format_name} file. "
            "Move it, or give the table a folder of its own."
        )


def _folder(table: Table) -> str:
    """Return a table's folder, or its location as it is if that is not in S3."""
    if is_s3_uri(table.location):
        return s3_folder(table.location)
    return table.location
