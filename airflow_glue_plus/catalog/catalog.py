"""The Glue Data Catalog, read and written as Arrow.

This is the way into the package. ``Catalog`` finds a table's entry, asks ``registry`` for its format, and leaves the
read or write to that format.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, get_args

from airflow_glue_plus.aws.client.failures import explained
from airflow_glue_plus.aws.client.faults import CallError
from airflow_glue_plus.catalog import entries, partitions
from airflow_glue_plus.catalog.file_format import FileFormat
from airflow_glue_plus.catalog.misfits import BadValueError, BadValues
from airflow_glue_plus.catalog.registry import format_named, format_of
from airflow_glue_plus.catalog.table import (
    AnyWriteMode,
    Clients,
    DynamoDBAccess,
    Scan,
    Table,
    TableFormat,
    TableNotFoundError,
    declared_name,
)
from airflow_glue_plus.catalog.writing import creation
from airflow_glue_plus.errors import InputError, UnsupportedError, needs_extra
from airflow_glue_plus.options.descriptions import is_blank
from airflow_glue_plus.paths.s3 import s3_folder

if TYPE_CHECKING:
    import pyarrow as pa
    from mypy_boto3_glue import GlueClient
    from mypy_boto3_glue.type_defs import ColumnTypeDef
    from mypy_boto3_s3 import S3Client

__all__ = ["Catalog", "TableNotFoundError"]

_MAX_LINKS = 5  # Resource links may lead in a circle.


def split_name(name: str) -> tuple[str, str]:
    """Return the database and table of ``database.table``, in lower case as Glue keeps them."""
    database, _, table = name.strip().lower().partition(".")
    if not database or not table:
        raise InputError(f"Write the table as 'database.table', not {name!r}.")
    return database, table


class Catalog:
    """The tables of one catalog.

    :param dynamodb: Reads and writes the tables that are in DynamoDB. Without it, those are refused.
    :param catalog_id: The account of the catalog, if not the caller's.
    :param in_region: Returns the catalog of another Region. Without it, a resource link that leads there is refused.
    """

    def __init__(
        self,
        glue: GlueClient,
        s3: S3Client,
        *,
        dynamodb: DynamoDBAccess | None = None,
        catalog_id: str | None = None,
        in_region: Callable[[str], Catalog] | None = None,
    ) -> None:
        self._in_region = in_region
        self._clients = Clients(glue, s3, format_of, dynamodb)
        self._catalog_id = catalog_id
        self._scope: dict[str, Any] = {"CatalogId": catalog_id} if catalog_id else {}

    def databases(self) -> list[str]:
        """Return the names of the databases."""
        with explained("the databases"):
            pages = self._clients.glue.get_paginator("get_databases").paginate(**self._scope)
            return sorted(database["Name"] for page in pages for database in page["DatabaseList"])

    def tables(self, database: str) -> list[str]:
        """Return the names of a database's tables, such as ``orders`` for ``shop.orders``."""
        glue = self._clients.glue
        with explained(f"the tables of {database}"):
            try:
                pages = glue.get_paginator("get_tables").paginate(DatabaseName=database.lower(), **self._scope)
                return sorted(table["Name"] for page in pages for table in page["TableList"])
            except glue.exceptions.EntityNotFoundException:
                raise _not_found(self._clients, f"database '{database}'") from None

    def table(self, name: str) -> Table:
        """Return a table, or the one that it is a resource link to."""
        table = _get(self._clients, *split_name(name), self._catalog_id)
        for _ in range(_MAX_LINKS):
            if not table.definition.get("TargetTable"):
                return table
            table = self._follow(table)
        raise InputError(f"{name} is a resource link that leads to no table, only to further links.")

    def scan(
        self,
        name: str,
        *,
        partition_filter: str | None = None,
        bad_values: BadValues = "error",
        branch: str | None = None,
    ) -> Scan:
        """Plan a read: find the table's schema, and its files in the partitions that match."""
        _check_choice("bad_values", bad_values, BadValues)
        table = self.table(name)
        condition = (partition_filter or "").strip()
        return _format_for(table, branch).scan(table, condition or None, bad_values)

    def has_data(self, name: str, partition_filter: str) -> bool:
        """Tell whether a table has any data where a filter holds."""
        with needs_extra("tables", "Looking for a partition"):
            from airflow_glue_plus.catalog.reading.arrival import has_data

        return has_data(self.table(name), partition_filter)

    def scan_part(self, definition: Mapping[str, Any], part: Mapping[str, Any]) -> Scan:
        """Plan the read of one file of a table, given the table's definition and one of ``FileScan.parts()``."""
        from airflow_glue_plus.catalog.reading.file_scan import FileScan

        return FileScan.of_part(Table(definition, self._clients, self._catalog_id), part)

    def create_table(
        self,
        name: str,
        data: Any,
        *,
        location: str,
        format: str = "parquet",
        partition_by: Sequence[str] = (),
        properties: Mapping[str, str] | None = None,
    ) -> Table:
        """Create a table, and its database if need be, from Arrow data, or from a schema for files that exist."""
        table_format = format_named(format)
        import pyarrow as pa  # Only here, as the line above names the extra to install if pyarrow is missing.

        if isinstance(data, pa.Schema):
            table = self._new_table(name, data, location, partition_by, properties or {})
            creation.make_way(table, has_rows=False)
            self._ensure_database(table.definition["DatabaseName"])
            table_format.create(table)
        else:
            rows = as_reader(data)
            table = self._new_table(name, rows.schema, location, partition_by, properties or {})
            creation.make_way(table, has_rows=True)
            creation.check_empty(table)
            self._ensure_database(table.definition["DatabaseName"])
            table_format.create_with_rows(table, rows)
        try:
            return self.table(name)
        except CallError:
            return table  # The table is made. An error now would have it created again, which fails.

    def write(self, name: str, data: Any, *, mode: AnyWriteMode = "append", branch: str | None = None) -> None:
        """Add rows to a table or its branch, or replace all of its rows, or those of the partitions in the data."""
        _check_choice("mode", mode, AnyWriteMode)
        table = self.table(name)
        table_format = _format_for(table, branch)
        if mode == "overwrite_partitions":
            table_format.overwrite_partitions(table, as_reader(data))
        else:
            table_format.write(table, as_reader(data), mode)

    def register_partitions(
        self, name: str, values: Iterable[Mapping[str, object]] | None = None, *, location: str | None = None
    ) -> int:
        """Add partitions by their values, or else all that ``key=value`` folders spell. Return how many were new."""
        table = self.table(name)
        if not isinstance(format_of(table), FileFormat) or not table.partition_keys:
            raise InputError(f"Table {table.name} keeps no partitions in the catalog.")
        if isinstance(values, Mapping):
            values = [values]
        if values is None and location is None:
            return partitions.register(table, partitions.discover(table))

        wanted = []
        if values is not None:
            wanted = [partitions.as_values(table, partition) for partition in values]
        if location is None:
            return partitions.register(table, {each: partitions.default_location(table, each) for each in wanted})
        if len(wanted) != 1:
            raise InputError("A location belongs to one partition: give exactly one partition's values with it.")
        return partitions.register(table, {wanted[0]: s3_folder(location)})

    def _follow(self, link: Table) -> Table:
        """Return the table that a resource link points at, which may be another link."""
        target = link.definition["TargetTable"]
        clients = link.clients
        region = target.get("Region")
        if region and region != clients.glue.meta.region_name:
            if self._in_region is None:
                raise UnsupportedError(
                    f"{link.name} is a resource link to {target['DatabaseName']}.{target['Name']} in {region}, "
                    "which cannot be followed from here. Name that table, with a connection for its Region."
                )
            clients = self._in_region(region)._clients
        return _get(clients, target["DatabaseName"], target["Name"], target.get("CatalogId") or link.catalog_id)

    def _new_table(
        self, name: str, schema: pa.Schema, location: str, partition_by: Sequence[str], properties: Mapping[str, str]
    ) -> Table:
        """Return the entry for a new table, still without what its format adds. Nothing is stored."""
        database, table_name = split_name(name)
        columns, keys = _columns_and_keys(name, schema, partition_by)
        definition = {
            "DatabaseName": database,
            "Name": table_name,
            "TableType": "EXTERNAL_TABLE",
            "PartitionKeys": keys,
            "StorageDescriptor": {"Columns": columns, "Location": s3_folder(location)},
            "Parameters": {key: str(value) for key, value in properties.items()},
        }
        return Table(definition, self._clients, self._catalog_id)

    def _ensure_database(self, database: str) -> None:
        glue = self._clients.glue
        with explained(f"the database {database}"):
            try:
                glue.get_database(Name=database, **self._scope)
            except glue.exceptions.EntityNotFoundException:
                # Another task may be creating a table in the same new database.
                with suppress(glue.exceptions.AlreadyExistsException):
                    glue.create_database(DatabaseInput={"Name": database}, **self._scope)


def _format_for(table: Table, branch: str | None) -> TableFormat:
    if branch is None:
        return format_of(table)
    # A template that came out empty must not send rows to main.
    if not isinstance(branch, str) or is_blank(branch.strip()):
        raise InputError(f"branch must be the name of a branch of {table.name}, not {branch!r}.")
    return format_of(table).on_branch(table, branch)


def _columns_and_keys(
    name: str, schema: pa.Schema, partition_by: Sequence[str]
) -> tuple[list[ColumnTypeDef], list[ColumnTypeDef]]:
    """Split the schema of a new table into the columns that its files hold, and its partition keys."""
    from airflow_glue_plus.catalog.hive_types import to_columns

    columns = {column["Name"]: column for column in to_columns(schema)}
    if isinstance(partition_by, str):
        partition_by = [partition_by]
    keys = []
    for key_name in partition_by:
        declared = declared_name(key_name, list(columns), f"The data for {name}")
        keys.append(columns.pop(declared))
    if not columns:
        raise InputError(f"The table {name} needs at least one column that is not a partition key.")
    for key in keys:
        if "<" in key["Type"] or key["Type"] == "binary":
            raise InputError(f"The column '{key['Name']}' is nested or binary, so it cannot be a partition key.")
    return list(columns.values()), keys


def _get(clients: Clients, database: str, name: str, catalog_id: str | None) -> Table:
    table = entries.find(Table({"DatabaseName": database, "Name": name}, clients, catalog_id))
    if table is None:
        raise _not_found(clients, f"table '{database}.{name}'")
    return table


def _not_found(clients: Clients, what: str) -> TableNotFoundError:
    region = clients.glue.meta.region_name
    return TableNotFoundError(f"The Glue catalog in {region} has no {what}. Check the name and the Region.")


def as_reader(data: Any) -> pa.RecordBatchReader:
    """Return an Arrow table, batch or stream, or a pandas or Polars frame, as a stream."""
    with needs_extra("tables", "Writing a table"):
        import pyarrow as pa

    if isinstance(data, pa.RecordBatchReader):
        return data
    if type(data).__module__.startswith("pandas"):
        # A filtered frame's row numbers are no data, but a named index is.
        has_named_index = any(data.index.names)
        try:
            data = pa.Table.from_pandas(data, preserve_index=has_named_index)
        except (pa.ArrowException, ValueError) as error:
            reasons = ". ".join(map(str, error.args))
            raise BadValueError(f"The frame cannot become a table: {reasons}.") from None
    if not hasattr(data, "__arrow_c_stream__"):
        raise InputError(f"Expected Arrow data or a data frame, not {type(data).__name__}. Try pyarrow.table(data).")
    return pa.RecordBatchReader.from_stream(data)


def _check_choice(option: str, value: str, literal_type: object) -> None:
    """Refuse a value that is none of those of a ``Literal`` type."""
    choices = get_args(literal_type)
    if value not in choices:
        raise InputError(f"{option} must be {' or '.join(map(repr, choices))}, not {value!r}.")
