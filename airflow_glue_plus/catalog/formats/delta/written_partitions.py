"""The predicate with which deltalake replaces just the partitions that a write has rows for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pyarrow as pa

from airflow_glue_plus.catalog.filtering.quoting import quoted_name, quoted_string
from airflow_glue_plus.catalog.table import Table, no_partitions_error
from airflow_glue_plus.errors import UnsupportedError

#: deltalake tests every new row and every file against the predicate, which grows with the partitions.
MAX_PARTITIONS = 1000


class WrittenPartitions:
    """Notes the partition values in a stream, as it is read."""

    def __init__(self, table: Table, keys: Sequence[str]) -> None:
        self._table = table
        self._keys = list(keys)
        self._seen: dict[tuple[object, ...], None] = {}  # A set that keeps its order.

    def noting(self, data: pa.RecordBatchReader) -> pa.RecordBatchReader:
        """Return the same rows, which must be in the table's schema."""
        if not self._keys:
            raise no_partitions_error(self._table)

        def batches() -> Iterator[pa.RecordBatch]:
            for batch in data:
                distinct = pa.table(batch.select(self._keys)).group_by(self._keys).aggregate([])
                for row in distinct.to_pylist():
                    self._seen[tuple(row[key] for key in self._keys)] = None
                if len(self._seen) > MAX_PARTITIONS:
                    raise UnsupportedError(
                        f"The data has rows for over {MAX_PARTITIONS:,} partitions of {self._table.name}, and one "
                        "write to a Delta table replaces at most that many. Write it in parts."
                    )
                yield batch

        return pa.RecordBatchReader.from_batches(data.schema, batches())

    def predicate(self) -> str:
        """Return SQL that is true for the partitions seen, or nothing if there were no rows."""
        tests = []
        for values in self._seen:
            tests.append(" AND ".join(_equals(key, value) for key, value in zip(self._keys, values, strict=True)))
        return _any_of(tests) if tests else ""


def _equals(key: str, value: object) -> str:
    name = quoted_name(key)
    if value is None:
        return f"{name} IS NULL"
    if value == "":  # Delta's log has one spelling for empty text and NULL.
        return f"({name} = '' OR {name} IS NULL)"
    if isinstance(value, int):  # Booleans too.
        return f"{name} = {str(value).lower()}"
    return f"{name} = {quoted_string(str(value))}"


def _any_of(tests: Sequence[str]) -> str:
    """Join tests with OR, in halves. deltalake nests one level deeper for each, and its stack is not endless."""
    if len(tests) == 1:
        return f"({tests[0]})"
    middle = len(tests) // 2
    return f"({_any_of(tests[:middle])} OR {_any_of(tests[middle:])})"
