"""What Spark does to catalog tables: create, insert into and drop them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql.types import StructType

from airflow_glue_plus.errors import InputError
from airflow_glue_plus.paths.hive import partition_values

from .. import job_setup, storage
from ..arguments import is_true
from ..data import catalog, frames, types, writing
from ..data.tables import ScriptTable
from ..hooks import hooked
from ..run import current, unsupported
from . import branches, delta_writes, lake_options, lakes
from .names import TableName

ICEBERG_FILE_FORMATS = ("parquet", "orc", "avro")


@dataclass
class NewTable:
    """How a new table is to be stored."""

    format: str = "parquet"
    location: str | None = None
    keys: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    properties: dict[str, str] = field(default_factory=dict)
    by_hive: bool = False  # it is declared in Hive's syntax, with STORED AS and not with USING


def check(name: TableName, new: NewTable) -> None:
    """Raise unless the job may make such a table under this name. An Iceberg catalog makes it an Iceberg table."""
    if name.catalog != job_setup.SESSION_CATALOG and new.format in ICEBERG_FILE_FORMATS:
        new.format = "iceberg"
    lake_format = new.format if new.format in lakes.FORMATS else None
    job_setup.require_table(name.catalog, str(name), lake_format)
    if lake_format:
        lakes.require(lake_format)


def create(name: TableName, schema: StructType | None, new: NewTable) -> ScriptTable:
    """Add a table that has no rows, or without a schema one over the files that are at its location."""
    location = _location(name, new)
    if new.format in lakes.FORMATS:
        return lakes.create(name, new.format, location, schema or StructType(), new.keys, new.properties)
    if schema is None:
        with hooked():
            schema = frames.session().read.load(location, new.format, **new.options).schema
    properties = dict(new.properties)
    if not new.by_hive:
        properties["spark.sql.sources.provider"] = new.format
    format = writing.spark_format(new.format, new.options)
    return catalog.create_table(
        name.database, name.table, location, format, schema, new.keys, properties, managed=not new.location
    )


def _location(name: TableName, new: NewTable) -> str:
    """Return the table's own location, or else a folder in its database's, or else in an Iceberg warehouse."""
    database_folder = catalog.database(name.database).get("LocationUri")
    if not database_folder and new.format == "iceberg":
        database_folder = _folder_in_warehouse(name)
    if new.location:
        return storage.normalize(new.location)
    if not database_folder:
        raise InputError(f"Cannot create {name}: give it a location, or give the database {name.database} one.")
    return storage.normalize(f"{storage.normalize(database_folder)}/{name.table}")


def _folder_in_warehouse(name: TableName) -> str | None:
    warehouse = job_setup.catalog_properties(name.catalog).get("warehouse")
    if warehouse is None:
        return None
    if warehouse.startswith("arn:"):
        raise unsupported(f"S3 Tables ({warehouse})", "Give the catalog an s3:// warehouse.")
    return f"{storage.normalize(warehouse)}/{name.database}.db"


def save(frame: DataFrame, name: TableName, mode: str, new: NewTable) -> None:
    """Save as a table, with a DataFrameWriter's mode."""
    table = name.find()
    if table and mode == "append":
        _require_same_place(table, new)
        return insert(frame, table, "nothing", new.options)
    if table and mode == "ignore":
        return None
    if name.selector:
        raise InputError(f"Cannot create or replace {name} through its {name.selector}. Append to it or overwrite it.")
    check(name, new)
    if table and mode == "overwrite" and table.lake_format == new.format == "delta":
        _require_same_place(table, new)
        return insert(frame, table, writing.overwrite_scope(new.options), new.options)
    # What the write would refuse is refused before the old table goes.
    if new.format in lakes.FORMATS:
        lake_options.check(new.format, "write", new.options)
    if new.format == "iceberg":
        branches.refuse_branch(f"creating or replacing {name}", new.options)
    schema = frame.schema
    # Computed first: if that fails the old table stays, and no empty one appears.
    frame = types.computed(frame)
    if table and table.lake_format:
        new.location = new.location or table.location
    make_room(name, mode)
    created = create(name, schema, new)
    replace: writing.Replace = "nothing"
    if mode == "overwrite" and created.lake_format != "iceberg":  # A new Iceberg table takes in no old files.
        replace = writing.overwrite_scope(new.options)
    return insert(frame, created, replace, new.options)


def _require_same_place(table: ScriptTable, new: NewTable) -> None:
    """Refuse, as Spark does, a write that gives a table which stays another folder or other partition columns."""
    if new.location and storage.normalize(new.location) != table.location:
        raise AnalysisException(f"The location of {table.name} is {table.location}, and not {new.location}.")
    if table.lake_format == "delta":
        keys = delta_writes.partition_columns(table.location)
    elif table.lake_format is None:
        keys = list(table.keys)
    else:
        return
    if new.keys and [key.strip("`").lower() for key in new.keys] != [key.lower() for key in keys]:
        if is_true(new.options.get("overwriteschema")):
            raise unsupported(f"giving {table.name} other partition columns", "Drop the table and its files first.")
        raise AnalysisException(f"{table.name} is partitioned by {keys}, and not by {new.keys}.")


def make_room(name: TableName, mode: str) -> None:
    """Drop the table of this name if the mode is ``overwrite``. In another mode, refuse if there is one."""
    table = name.find()
    if table is None:
        return
    if mode != "overwrite":
        raise AnalysisException(f"[TABLE_OR_VIEW_ALREADY_EXISTS] Cannot create {name} because it already exists.")
    drop(table)


def overwrite_scope(table: ScriptTable, options: Mapping[str, Any] | None = None) -> writing.Replace:
    """Return what INSERT OVERWRITE replaces. In a table that Spark did not make, that is the partitions written."""
    is_hive = table.keys and not table.lake_format and "spark.sql.sources.provider" not in table.settings
    return "partitions" if is_hive else writing.overwrite_scope(options or {})


def insert(
    frame: DataFrame,
    table: ScriptTable,
    replace: writing.Replace | Column,
    options: Mapping[str, Any],
    within: Mapping[str, str | None] | None = None,
) -> None:
    """Insert rows whose columns go by name.

    :param replace: Which old rows go. For an Iceberg table it may be a condition.
    :param within: Confines an overwrite of everything to the partitions with these values.
    """
    if table.lake_format:
        lakes.write(frame, table, replace, options, within or {})
        return
    if sorted(map(str.lower, frame.columns)) != sorted(map(str.lower, table.schema.names)):
        raise AnalysisException(f"The columns {frame.columns} are not those of {table.name}, {table.schema.names}.")
    if not isinstance(replace, str):
        raise unsupported(f"overwrite(condition) on {table.name}", "It is no Iceberg table.")
    replaced = []
    if replace == "everything" and table.keys:
        # Partition by partition, as they may lie outside the table's folder and must also leave the catalog.
        replace = "partitions"
        wanted = (within or {}).items()
        replaced = [folder for folder in table.locations(quiet=True) if wanted <= folder.values.items()]
    written = table.write(types.conform_frame(frame, table.schema), replace=replace)
    catalog.add_partitions(table, written)
    for folder in replaced:
        if folder.values not in written:
            storage.delete(storage.files_under(folder.location))
            catalog.drop_partition(table, folder.values)


def by_position(frame: DataFrame, table: ScriptTable, names: list[str] | None = None) -> DataFrame:
    """Give a frame the table's names and types, as INSERT does. Columns that ``names`` leaves out are null."""
    schema = schema_of(table)
    names = names or schema.names
    if len(frame.columns) != len(names):
        raise AnalysisException(f"Cannot write to {table.name}: it takes {names}, and the data has {frame.columns}.")
    known = {name.lower() for name in schema.names}
    for name in names:
        if name.lower() not in known:
            raise AnalysisException(f"{table.name} has no column {name}.")
    return types.conform_frame(frame.toDF(*names), schema)


def schema_of(table: ScriptTable) -> StructType:
    return lakes.schema_of(table) if table.lake_format else table.schema


def drop(table: ScriptTable, *, purge: bool = False) -> None:
    """Remove the table from the catalog. Its files go too if it is managed, or with ``purge``."""
    if purge or table.definition.get("TableType") == "MANAGED_TABLE":
        storage.delete(storage.files_under(table.location))
    current().glue.delete_table(DatabaseName=table.database, Name=table.short_name)


def recover_partitions(table: ScriptTable) -> None:
    """Register each folder that has files and names all of the table's keys, as MSCK REPAIR TABLE does."""
    keys = [key.lower() for key in table.keys]
    found = {}
    for listed in storage.data_files(table.location):
        values = partition_values(listed.folders)
        if [key.lower() for key in values] == keys:
            found[tuple(values.values())] = values
    catalog.add_partitions(table, found.values())
