"""Dates that a file counts in Java's old calendar, which is Julian before 15 October 1582.

Spark 2, Spark 3 in its ``LEGACY`` mode (AWS Glue's usual remedy for old dates) and Java's ORC writer count so. Taken as
Gregorian, the placeholder 0001-01-01 would come out two days early.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from airflow_glue_plus.catalog.hive_types import is_list
from airflow_glue_plus.errors import UnsupportedError

_EPOCH = date(1970, 1, 1)
_FIRST_GREGORIAN_DAY = (date(1582, 10, 15) - _EPOCH).days
# Before this day, Java's old classes also had other offsets for time zones than its new ones.
_FIRST_DAY_OF_AGREED_ZONES = (date(1900, 1, 1) - _EPOCH).days
_JULIAN_MARCH_OF_YEAR_0 = -719_470
_TICKS_A_DAY = {"s": 86_400, "ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}
_UTC = ("UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z", "+00:00")


@dataclass(frozen=True)
class OldCalendar:
    """What in a file is counted in the old way, and the time zone of its writer."""

    dates: bool = False
    timestamps: bool = False
    zone: str = "UTC"

    @classmethod
    def of_parquet(cls, metadata: pa.parquet.FileMetaData) -> OldCalendar:
        """Read the marks that Spark and Hive leave in a Parquet file's footer."""
        marks: Mapping[bytes, bytes] = metadata.metadata or {}
        version = marks.get(b"org.apache.spark.version", b"")
        old = version.startswith((b"1.", b"2.")) or b"org.apache.spark.legacyDateTime" in marks
        timestamps = old
        if version and any(column.physical_type == "INT96" for column in metadata.schema):
            timestamps = version.startswith((b"1.", b"2.", b"3.0.")) or b"org.apache.spark.legacyINT96" in marks
        dates = old or marks.get(b"writer.date.proleptic") == b"false"
        # Spark before 3.2 recorded no zone. That of AWS Glue and EMR is UTC.
        return cls(dates, timestamps, marks.get(b"org.apache.spark.timeZone", b"UTC").decode(errors="replace"))

    def affects(self, kind: pa.DataType) -> bool:
        """Tell whether values of a type may have to be moved."""
        if pa.types.is_date32(kind):
            return self.dates
        if pa.types.is_timestamp(kind):
            return self.timestamps
        return any(self.affects(kind.field(index).type) for index in range(kind.num_fields))

    def rebase(self, batch: pa.RecordBatch, uri: str) -> pa.RecordBatch:
        """Return a batch whose dates and timestamps have the years, months and days that their writer meant."""
        for index, field in enumerate(batch.schema):
            if self.affects(field.type):
                batch = batch.set_column(index, field.name, self._rebased(batch[index], uri))
        return batch

    def _rebased(self, array: pa.Array, uri: str) -> pa.Array:
        kind = array.type
        if not self.affects(kind):
            return array
        if pa.types.is_struct(kind):
            members = [self._rebased(array.field(index), uri) for index in range(kind.num_fields)]
            return pa.StructArray.from_arrays(members, fields=list(kind), mask=array.is_null())
        if pa.types.is_map(kind) or is_list(kind):
            validity_and_offsets = array.buffers()[: kind.num_buffers]
            values = self._rebased(array.values, uri)
            return pa.Array.from_buffers(kind, len(array), validity_and_offsets, offset=array.offset, children=[values])
        if pa.types.is_date32(kind):
            return _moved(array.view(pa.int32()), ticks_a_day=1).view(kind)
        ticks, ticks_a_day = array.view(pa.int64()), _TICKS_A_DAY[kind.unit]
        if self.zone not in _UTC and _has_before(ticks, _FIRST_DAY_OF_AGREED_ZONES * ticks_a_day):
            raise UnsupportedError(
                f"{uri} has timestamps before 1900 in Spark's legacy calendar and the time zone {self.zone}, which is "
                "not supported. Write it again with spark.sql.parquet.datetimeRebaseModeInWrite and "
                "int96RebaseModeInWrite set to CORRECTED."
            )
        return _moved(ticks, ticks_a_day).view(kind)


def _has_before(ticks: pa.Array, limit: int) -> bool:
    least = pc.min(ticks).as_py()
    return least is not None and least < limit


def _moved(ticks: pa.Array, ticks_a_day: int) -> pa.Array:
    if not _has_before(ticks, _FIRST_GREGORIAN_DAY * ticks_a_day):
        return ticks
    distinct = pc.unique(ticks).drop_null()
    moved = [tick - _days_ahead(tick // ticks_a_day) * ticks_a_day for tick in distinct.to_pylist()]
    return pa.array(moved, ticks.type).take(pc.index_in(ticks, distinct))


def _days_ahead(day: int) -> int:
    """Return by how much a day's Gregorian date is ahead of its Julian one: the leap days that it left out."""
    if day >= _FIRST_GREGORIAN_DAY:
        return 0
    year = (4 * (day - _JULIAN_MARCH_OF_YEAR_0) + 3) // 1461  # Counted from March, so that leap days end a year.
    return year // 100 - year // 400 - 2
