"""Moves data between Arrow and the engine."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from airflow_glue_plus.catalog.conform import safe_to_cast

from ..hooks import unhooked
from ..internals import classic
from ..run import current

# Arrow's types that Spark lacks, and the ones that stand in.
STAND_INS = {
    pa.null(): pa.string(),
    pa.large_string(): pa.string(),
    pa.string_view(): pa.string(),
    pa.large_binary(): pa.binary(),
    pa.binary_view(): pa.binary(),
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.date64(): pa.date32(),
}
ROWS_PER_GROUP = 128 * 1024
# For the name of each local Parquet file, the URL that its rows came from.
_origins: dict[str, str] = {}


def session() -> SparkSession:
    return SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()


def quoted(name: str) -> str:
    return "`{}`".format(name.replace("`", "``"))


def literal(text: str) -> str:
    """Return text as a string in Spark SQL."""
    escaped = text.replace("\\", "\\\\").replace("'", "\\'")
    return f"'{escaped}'"


def partition_condition(values: Mapping[str, str | None]) -> str:
    """Return the SQL condition for the rows that have these values."""
    tests = []
    for key, value in values.items():
        test = "IS NULL" if value is None else f"= {literal(value)}"
        tests.append(f"{quoted(key)} {test}")
    return f"({' AND '.join(tests)})"


def column(name: str) -> Column:
    """Refer to a top-level column, whatever characters its name has."""
    return F.col(quoted(name))


def to_frame(table: pa.Table, origins: Sequence[tuple[str, int]] = ()) -> DataFrame:
    """Hand a table to the engine. ``origins`` gives the file and the number of rows of each stretch of it."""
    if not table.num_columns:
        return session().range(0).select()
    folder = current().scratch()
    plain = _in_spark_types(table)
    start = 0
    for number, (url, rows) in enumerate(origins or [("", len(table))]):
        name = f"{folder.name}-{number:06}.parquet"
        pyarrow.parquet.write_table(
            plain.slice(start, rows), folder / name, row_group_size=ROWS_PER_GROUP, store_schema=False
        )
        _origins[name] = url
        start += rows
    with unhooked():
        frame = session().read.schema(from_arrow_schema(plain.schema)).parquet(str(folder))
    if pa.null() not in table.schema.types:
        return frame
    # A column of the null type was written as text, which Parquet can hold.
    columns = []
    for field in table.schema:
        columns.append(F.lit(None).alias(field.name) if field.type == pa.null() else column(field.name))
    return frame.select(columns)


def with_origins(folder: str, name: str) -> DataFrame | None:
    """Read a folder that ``to_frame`` made once more, with a column for the file that each row came from."""
    parts = []
    for copy, url in _origins.items():
        if copy.startswith(f"{Path(folder).name}-"):
            part = pyarrow.parquet.ParquetFile(Path(folder, copy)).read()
            parts.append(part.append_column(name, pa.repeat(url, len(part))))
    return to_frame(pa.concat_tables(parts)) if parts else None


def original_file(local_name: Column) -> Column:
    """Map what Spark's ``input_file_name`` gives for our local copies back to the files that they came from."""
    if not _origins:
        return local_name
    # The whole map travels as one literal, cut at two control characters.
    pairs = "\1".join(f"{copy}\2{url}" for copy, url in _origins.items())
    lookup = F.str_to_map(F.lit(pairs), F.lit("\1"), F.lit("\2"))
    copy_name = F.substring_index(local_name, "/", -1)
    return F.coalesce(lookup[copy_name], local_name).alias("input_file_name()")


def to_arrow(frame: DataFrame) -> pa.Table:
    """Compute a DataFrame."""
    if not frame.columns:
        return pa.table({})
    if current().engine == "sail":
        from ..internals import connect  # loads gRPC, which a run on Spark has no use for

        table, _ = connect.compute(frame)
    else:
        batches = classic.collect_batches(frame)
        table = pa.Table.from_batches(batches) if batches else to_arrow_schema(frame.schema).empty_table()
    return _in_spark_types(table)


def _in_spark_types(table: pa.Table) -> pa.Table:
    columns = [pa.chunked_array(map(safe_to_cast, values.chunks), values.type) for values in table.columns]
    schema = pa.schema([(field.name, _spark_compatible(field.type)) for field in table.schema])
    return pa.Table.from_arrays(columns, schema=table.schema).cast(schema, safe=False)


def _spark_compatible(kind: pa.DataType) -> pa.DataType:
    """Return the Arrow type that holds the same values and that both engines take."""
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", "UTC")
    if pa.types.is_dictionary(kind):
        return _spark_compatible(kind.value_type)
    if pa.types.is_struct(kind):
        return pa.struct({field.name: _spark_compatible(field.type) for field in kind})
    if pa.types.is_map(kind):
        return pa.map_(_spark_compatible(kind.key_type), _spark_compatible(kind.item_type))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.list_(_spark_compatible(kind.value_type))
    return STAND_INS.get(kind, kind)
