"""The hook that reads and writes catalog tables as Arrow, pandas or Daft data.

It gives an Airflow connection's clients to ``catalog.catalog.Catalog``, which does the work. That is imported on first
use, so that parsing a DAG does not load it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from airflow_glue_plus.errors import MissingExtraError
from airflow_glue_plus.hooks.base import GlueBaseHook

if TYPE_CHECKING:
    import daft
    import pandas as pd
    import pyarrow as pa
    from mypy_boto3_dynamodb import DynamoDBClient

    from airflow_glue_plus.catalog import Scan, Table
    from airflow_glue_plus.catalog.catalog import Catalog
    from airflow_glue_plus.catalog.misfits import BadValues
    from airflow_glue_plus.catalog.table import AnyWriteMode

# pandas' nullable types, by the name of Arrow's. Without them, one null turns a column of ids into floats.
_PANDAS_TYPES = {"int8": "Int8", "int16": "Int16", "int32": "Int32", "int64": "Int64", "bool": "boolean"}


class GlueTableHook(GlueBaseHook):
    """Lists, reads and writes the tables of the Glue Data Catalog. Tables are named ``database.table``.

    :param aws_conn_id: The Airflow connection.
    :param region_name: The region, if not the connection's.
    :param verify: Whether to verify TLS certificates, or the path of a CA bundle.
    :param botocore_config: Keyword arguments for ``botocore.config.Config``.
    :param catalog_id: The account of the catalog, if not the caller's.
    """

    def __init__(
        self,
        aws_conn_id: str | None = "aws_default",
        region_name: str | None = None,
        verify: bool | str | None = None,
        botocore_config: dict[str, Any] | None = None,
        *,
        catalog_id: str | None = None,
    ) -> None:
        super().__init__(aws_conn_id, region_name, verify, botocore_config)
        self.catalog_id = catalog_id

    @cached_property
    def catalog(self) -> Catalog:
        """The catalog, on this hook's clients."""
        from airflow_glue_plus.catalog.catalog import Catalog
        from airflow_glue_plus.dynamodb.table_format import DynamoDBTables

        return Catalog(
            self.aws.client("glue"),
            self.aws.s3,
            dynamodb=DynamoDBTables(self._dynamodb_client),
            catalog_id=self.catalog_id,
            in_region=self._catalog_in,
        )

    def list_databases(self) -> list[str]:
        """Return the names of the databases."""
        return self.catalog.databases()

    def list_tables(self, database: str) -> list[str]:
        """Return the names of a database's tables."""
        return self.catalog.tables(database)

    def get_table(self, table: str) -> Table:
        """Return a table's entry: its ``schema``, ``location``, ``partition_keys`` and ``properties``."""
        return self.catalog.table(table)

    def scan(
        self,
        table: str,
        *,
        partition_filter: str | None = None,
        bad_values: BadValues = "error",
        branch: str | None = None,
    ) -> Scan:
        """Plan a read without making it. The result has ``schema``, ``files``, ``total_bytes`` and ``reader()``."""
        return self.catalog.scan(table, partition_filter=partition_filter, bad_values=bad_values, branch=branch)

    def read(
        self,
        table: str,
        columns: Sequence[str] | None = None,
        partition_filter: str | None = None,
        *,
        bad_values: BadValues = "error",
        branch: str | None = None,
    ) -> pa.RecordBatchReader:
        """Open a table as a stream of Arrow batches.

        :param columns: The columns to fetch, in any letter case. By default, all.
        :param partition_filter: A SQL condition on the partition keys, such as ``day >= '2024-01-01'``.
        :param bad_values: For a value that does not fit its type: ``"error"`` names it, ``"null"`` keeps its row.
        :param branch: The branch of an Iceberg table to read, if not main.
        """
        return self.scan(table, partition_filter=partition_filter, bad_values=bad_values, branch=branch).reader(columns)

    def read_pandas(
        self,
        table: str,
        columns: Sequence[str] | None = None,
        partition_filter: str | None = None,
        *,
        bad_values: BadValues = "error",
        branch: str | None = None,
    ) -> pd.DataFrame:
        """Read a table into memory as ``read`` does. Integers and booleans get pandas' nullable types."""
        try:
            import pandas as pd
        except ModuleNotFoundError as error:
            raise MissingExtraError("read_pandas needs pandas. Install it with: pip install pandas") from error

        rows = self.read(table, columns, partition_filter, bad_values=bad_values, branch=branch).read_all()
        types = {arrow: pd.api.types.pandas_dtype(nullable) for arrow, nullable in _PANDAS_TYPES.items()}
        frame: pd.DataFrame = rows.to_pandas(types_mapper=lambda arrow: types.get(str(arrow)))
        return frame

    def read_daft(
        self,
        table: str,
        columns: Sequence[str] | None = None,
        partition_filter: str | None = None,
        *,
        bad_values: BadValues = "error",
        branch: str | None = None,
    ) -> daft.DataFrame:
        """Read a table into memory as ``read`` does, as a Daft frame."""
        try:
            import daft
        except ModuleNotFoundError as error:
            raise MissingExtraError("read_daft needs Daft. Install it with: pip install daft") from error

        return daft.from_arrow(
            self.read(table, columns, partition_filter, bad_values=bad_values, branch=branch).read_all()
        )

    def create_table(
        self,
        table: str,
        data: Any,
        *,
        location: str,
        format: str = "parquet",
        partition_by: Sequence[str] = (),
        properties: Mapping[str, str] | None = None,
    ) -> Table:
        """Create a table, and its database if need be.

        :param data: Arrow data or a data frame to write, or an Arrow schema to describe files that exist.
        :param location: The table's ``s3://`` prefix.
        :param format: ``parquet``, ``orc``, ``csv``, ``json``, ``iceberg``, ``delta`` or a registered one.
        :param partition_by: The columns to partition by.
        :param properties: More table properties, such as ``skip.header.line.count``.
        """
        return self.catalog.create_table(
            table, data, location=location, format=format, partition_by=partition_by, properties=properties
        )

    def write(self, table: str, data: Any, *, mode: AnyWriteMode = "append", branch: str | None = None) -> None:
        """Write rows to a table.

        :param data: An Arrow table, batch or stream, or a data frame. A column that it lacks is written as null.
        :param mode: ``"append"`` adds the rows, ``"overwrite"`` replaces all rows, and ``"overwrite_partitions"``
            replaces those of the partitions that the data has rows for.
        :param branch: The branch of an Iceberg table to write to. A new one starts from main.
        """
        self.catalog.write(table, data, mode=mode, branch=branch)

    def register_partitions(
        self, table: str, values: Iterable[Mapping[str, object]] | None = None, *, location: str | None = None
    ) -> int:
        """Add partitions to the catalog, and return how many were new.

        :param values: Such as ``[{"day": "2024-01-31"}]``. By default, every ``key=value`` folder of the table.
        :param location: Where one partition is, if not in its usual folder.
        """
        return self.catalog.register_partitions(table, values, location=location)

    def _catalog_in(self, region: str) -> Catalog:
        """Return the catalog of another region, to which a resource link leads."""
        return GlueTableHook(self.aws_conn_id, region, self.verify, self.botocore_config).catalog

    def _dynamodb_client(self, region: str | None) -> DynamoDBClient:
        """Return a client for the region of a DynamoDB table, or for the hook's own if the table names none."""
        hook = GlueBaseHook(self.aws_conn_id, region or self.region_name, self.verify, self.botocore_config)
        client: DynamoDBClient = hook.aws.client("dynamodb", single_attempt=True)
        return client
