"""The data that rules read: tables, column by column, and files."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from airflow_glue_plus.errors import InputError

if TYPE_CHECKING:
    from pyarrow.dataset import Dataset

_ROWS_PER_BATCH = 2**17


class DataSource(ABC):
    """A table that can be read several times, a few columns at a time."""

    schema: pa.Schema
    # Whether a reading costs as much for one column as for all, so that one copy should serve every query.
    read_once = False

    @abstractmethod
    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """The rows, with these columns of ``schema`` in this order. With none, the batches still count the rows.

        Raises ``UnreadableData`` for a fault of the data, which makes an ERROR of each rule that reads it.
        """

    def files_without(self, columns: Collection[str]) -> Mapping[str, Sequence[str]]:
        """For each of these columns of ``schema``, the files that lack it, and so are read with NULLs in its place."""
        return {}


@dataclass(frozen=True)
class SourceFile:
    """A file that a file rule checks. ``checksum`` takes the name of one of hashlib's algorithms."""

    uri: str
    size: int
    modified: datetime | None
    checksum: Callable[[str], str]


# Lists the files at a path or, for None, those of the table under test.
Files = Callable[[str | None], Sequence[SourceFile]]


class RowKeeper(NamedTuple):
    """Takes up to ``limit`` failed rows. ``keep`` must read them before it returns, and may say where it put them."""

    limit: int
    keep: Callable[[pa.RecordBatchReader], str | None]


def rules_field(schema: pa.Schema) -> pa.Field:
    """Return the column that lists the rules which a row broke. It is named as Glue's transform names it."""
    name = "DataQualityRulesFail"
    while name.lower() in map(str.lower, schema.names):
        name += "_"
    return pa.field(name, pa.list_(pa.string()))


class TableSource(DataSource):
    """An Arrow table in memory."""

    def __init__(self, table: pa.Table) -> None:
        self.schema = table.schema
        self.table = table

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        yield from self.table.select(columns).to_batches(_ROWS_PER_BATCH)


class DatasetSource(DataSource):
    """An Arrow dataset. It is read only a little ahead, to bound the memory that its batches take."""

    def __init__(self, dataset: Dataset) -> None:
        self.schema = dataset.schema
        self._dataset = dataset

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        yield from self._dataset.to_batches(columns=list(columns), batch_readahead=2, fragment_readahead=1)


class StreamSource(DataSource):
    """An Arrow reader, which can be read only once."""

    read_once = True

    def __init__(self, reader: pa.RecordBatchReader) -> None:
        self.schema = reader.schema
        self._reader = reader

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        return (batch.select(columns) for batch in self._reader)


def as_source(alias: str, data: object) -> DataSource:
    """Wrap an Arrow table, dataset or reader, or a data frame. ``alias`` names it in an error."""
    if isinstance(data, DataSource):
        return data
    if isinstance(data, pa.RecordBatchReader):
        return StreamSource(data)
    if hasattr(data, "get_fragments"):  # a dataset, told without importing pyarrow.dataset
        return DatasetSource(data)
    try:
        return TableSource(pa.table(data))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The table {alias!r} must be an Arrow table, dataset or reader, or a data frame. "
            f"This {type(data).__name__} cannot be read as one: {error}"
        ) from error
