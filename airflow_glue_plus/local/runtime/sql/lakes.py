"""Iceberg and Delta tables, which Sail reads and writes. Their catalog entries are made here, as Spark makes them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from .. import job_setup, storage
from ..data import catalog, frames, writing
from ..data.tables import ScriptTable
from ..run import current, needs_sail, unsupported
from . import branches, delta_writes, iceberg_metadata, lake_options
from .names import TableName

FORMATS = ("iceberg", "delta")
# Iceberg's table properties that say where files go, and that Sail does not follow.
REFUSED_PROPERTIES = ("write.metadata.path", "write.location-provider.impl")


def require(format: str) -> None:
    """Raise unless the job is set up for the format, and its engine has it."""
    job_setup.require_format(format)
    if current().engine != "sail":
        raise needs_sail(f"{format.capitalize()} tables")


def engine_name(table: ScriptTable) -> str:
    """Return the name by which Sail finds the table."""
    require(str(table.lake_format))
    if table.lake_format == "delta":
        return f"delta.{frames.quoted(table.location)}"
    return f"`lake`.{table.sql_name}"  # ``sail.engine`` gives Sail the Glue catalog under this name


@contextmanager
def write_target(table: ScriptTable, options: Mapping[str, Any]) -> Iterator[str]:
    """Give the name to which Sail is to write within the block, so that the rows reach the right branch."""
    name = engine_name(table)
    if table.lake_format == "delta":
        yield name
    else:
        properties = iceberg_metadata.read(table)["properties"]
        _refuse_properties(properties)
        branch = branches.branch_to_write(table, options)
        if branch == iceberg_metadata.MAIN and branches.WAP_ENABLED not in properties | table.settings:
            yield name
        else:
            with branches.stand_in(table, branch) as stand_in:
                yield stand_in
    current().record("outputs", "glue", table.name)


def _refuse_properties(properties: Mapping[str, str]) -> None:
    for name in REFUSED_PROPERTIES:
        if name in properties:
            raise unsupported(f"writing an Iceberg table that has the property {name}")


def read(table: ScriptTable, options: Mapping[str, Any]) -> DataFrame:
    name = engine_name(table)
    applied = lake_options.check(str(table.lake_format), "read", options)
    reader = frames.session().read
    current().record("inputs", "glue", table.name)
    if table.lake_format == "delta":
        return reader.format("delta").options(**applied).load(table.location)
    snapshot_id = branches.snapshot_to_read(table, applied)
    if snapshot_id is not None:
        reader = reader.option("snapshot-id", snapshot_id)
    return _in_order(reader.table(name), table)


def schema_of(table: ScriptTable) -> StructType:
    frame = frames.session().sql(f"SELECT * FROM {engine_name(table)}")
    if table.lake_format == "iceberg":
        frame = _in_order(frame, table)
    return frame.schema


def _in_order(frame: DataFrame, table: ScriptTable) -> DataFrame:
    """Sail shows an Iceberg table's partition columns last, wherever its schema has them."""
    names = iceberg_metadata.column_names(iceberg_metadata.read(table))
    return frame.select([frames.column(name) for name in names if name in frame.columns])


def create(
    name: TableName, format: str, location: str, schema: StructType, keys: Sequence[str], properties: Mapping[str, str]
) -> ScriptTable:
    """Write a new table's metadata, and add it to the catalog. A Delta table that is at the location is taken over."""
    require(format)
    parameters = {"table_type": format.upper()}
    if format == "iceberg":
        defaults = job_setup.catalog_properties(name.catalog, "table-default.")
        properties = {**defaults, **properties, **job_setup.catalog_properties(name.catalog, "table-override.")}
        _refuse_properties(properties)
        metadata = f"{location}/metadata"
        _set_old_metadata_aside(metadata)
        _write_first_metadata(format, location, schema, keys, properties)
        parameters["metadata_location"] = f"{metadata}/v1.metadata.json"
        storage.delete(storage.files_under(f"{metadata}/version-hint.text"))  # the catalog names the version instead
    else:
        if not delta_writes.exists(location):
            _write_first_metadata(format, location, schema, keys, properties)
        parameters["spark.sql.sources.provider"] = format
        schema = frames.session().read.format(format).load(location).schema
    descriptor = {"Columns": catalog.columns(schema), "Location": location}
    return catalog.add_table(name.database, name.table, StorageDescriptor=descriptor, Parameters=parameters)


def _set_old_metadata_aside(folder: str) -> None:
    """Rename what a dropped table has left. Iceberg passes over those files, and Sail does not."""
    for file in storage.files_under(folder):
        if file.url.endswith((".metadata.json", "version-hint.text")):
            storage.write(f"{file.url}.dropped", storage.read(file.url))
            storage.delete([file])


def _write_first_metadata(
    format: str, location: str, schema: StructType, keys: Sequence[str], properties: Mapping[str, str]
) -> None:
    """Create the table in Sail's memory and drop it again. Its Glue catalog would move partition columns to the end."""
    columns = [
        f"{frames.quoted(column['Name'])} {column['Type']}" for column in catalog.columns(schema, keep_case=True)
    ]
    clauses = [f"CREATE TABLE new_lake_table ({', '.join(columns)}) USING {format}"]
    if keys:
        clauses.append(f"PARTITIONED BY ({', '.join(keys)})")
    clauses.append(f"LOCATION {frames.literal(location)}")
    if properties:
        pairs = [f"{frames.literal(key)} = {frames.literal(value)}" for key, value in properties.items()]
        clauses.append(f"TBLPROPERTIES ({', '.join(pairs)})")
    frames.session().sql(" ".join(clauses))
    frames.session().sql("DROP TABLE new_lake_table")


def write(
    frame: DataFrame,
    table: ScriptTable,
    replace: writing.Replace | Column,
    options: Mapping[str, Any],
    within: Mapping[str, str | None],
) -> None:
    """Add rows. ``saving.insert`` describes the arguments."""
    if table.lake_format == "delta":
        _write_delta(frame, table, replace, options, within)
        return
    applied = lake_options.check("iceberg", "write", options)
    with write_target(table, applied) as name:
        writer = frame.writeTo(name)
        if not isinstance(replace, str):
            writer.overwrite(replace)
        elif replace == "nothing":
            writer.append()
        elif replace == "everything" and within:
            writer.overwrite(_has_values(within, schema_of(table)))
        elif replace == "partitions" or str(applied.get("overwrite-mode")).lower() == "dynamic":
            writer.overwritePartitions()
        else:
            writer.overwrite(F.lit(True))


def _has_values(values: Mapping[str, str | None], schema: StructType) -> Column:
    condition = F.lit(True)
    for field in schema:
        if field.name.lower() in values:
            value = F.lit(values[field.name.lower()]).cast(field.dataType)
            condition &= frames.column(field.name).eqNullSafe(value)
    return condition


def _write_delta(
    frame: DataFrame,
    table: ScriptTable,
    replace: writing.Replace | Column,
    options: Mapping[str, Any],
    within: Mapping[str, str | None],
) -> None:
    require("delta")
    if not isinstance(replace, str):
        raise unsupported("overwrite(condition) on a Delta table", "Use the option replaceWhere.")
    if replace == "everything" and within:
        options = {**options, "replacewhere": frames.partition_condition(within)}
    delta_writes.write(frame, table.location, replace, options)
    catalog.merge_columns(table, frames.session().read.format("delta").load(table.location).schema)
    current().record("outputs", "glue", table.name)
