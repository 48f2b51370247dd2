"""Opens, creates and writes Iceberg tables with pyiceberg, on the Glue and S3 clients of the catalog."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import pyarrow as pa
import pyiceberg.table
from botocore.exceptions import BotoCoreError, ClientError
from pyiceberg import exceptions
from pyiceberg.exceptions import CommitFailedException, NoSuchPropertyException, NotInstalledError, ValidationError
from pyiceberg.table import Transaction

from airflow_glue_plus.aws.client.failures import UnknownOutcomeError, explained
from airflow_glue_plus.catalog import entries
from airflow_glue_plus.catalog.file_writer import chunks, fitted
from airflow_glue_plus.catalog.formats.filesystem import arrow_filesystem
from airflow_glue_plus.catalog.formats.iceberg.appends import commit_append
from airflow_glue_plus.catalog.formats.iceberg.branches import MAIN, BranchAsMain
from airflow_glue_plus.catalog.formats.iceberg.columns import arrow_schema
from airflow_glue_plus.catalog.formats.iceberg.internals import (
    CatalogOnFilesystem,
    allow_small_decimals,
    reads_version_3,
)
from airflow_glue_plus.catalog.misfits import BadValueError
from airflow_glue_plus.catalog.table import Table, WriteMode
from airflow_glue_plus.catalog.writing import creation
from airflow_glue_plus.errors import AwsError, GluePlusError, MissingExtraError, UnsupportedError

if TYPE_CHECKING:
    from mypy_boto3_glue import GlueClient

_CHUNK_BYTES = 256 * 2**20  # How much Arrow data pyiceberg is given at a time.
# What says that another writer was first. pyiceberg 0.9 lacks the second.
CONFLICTS = (CommitFailedException, getattr(exceptions, "ValidationException", CommitFailedException))


class _GlueForOneTable:
    """The Glue client that pyiceberg is given.

    Its calls all go to the table's own catalog. A commit whose reply was lost counts as a success, where pyiceberg
    would report a failure.
    """

    def __init__(self, table: Table) -> None:
        self._table = table
        self._glue = table.clients.glue

    @property
    def exceptions(self) -> Any:
        # Looked up each time: threads that first ask botocore at once each get classes of their own, and only the
        # classes of the last one are raised.
        return self._glue.exceptions

    def __getattr__(self, operation: str) -> Callable[..., object]:
        def call(**request: object) -> object:
            return getattr(self._glue, operation)(**self._table.scope, **request)

        return call

    def create_table(self, **request: Any) -> None:
        """Add the entry as for any other table, which allows for a lost reply."""
        definition = {**request["TableInput"], "DatabaseName": request["DatabaseName"]}
        entries.add(replace(self._table, definition=definition))

    def update_table(self, **request: Any) -> None:
        """Commit. If the call fails, the metadata file that the entry names tells whether it went through."""
        try:
            self._glue.update_table(**self._table.scope, **request)
        except (BotoCoreError, ClientError) as error:
            try:
                found = entries.find(self._table)
            except AwsError:
                raise UnknownOutcomeError(self._table.name, error) from None
            # Another writer may already have committed on top of ours.
            properties = found.properties if found else {}
            latest = (properties.get("metadata_location"), properties.get("previous_metadata_location"))
            if request["TableInput"]["Parameters"]["metadata_location"] not in latest:
                raise


def open_table(table: Table, branch: str = MAIN) -> pyiceberg.table.Table:
    """Load the current metadata of a catalog table that is an Iceberg table. Writes to it go to ``branch``."""
    iceberg = _catalog_of(table, branch).load_table(_identifier(table))
    if iceberg.format_version >= 3 and not reads_version_3():
        raise UnsupportedError(f"{table.name} has version 3 of Iceberg's format, which takes pyiceberg 0.11 or later.")
    return iceberg


def _catalog_of(table: Table, branch: str = MAIN) -> CatalogOnFilesystem:
    glue = cast("GlueClient", _GlueForOneTable(table))
    if branch != MAIN:
        return BranchAsMain(glue, arrow_filesystem(table.clients.s3), branch)
    return CatalogOnFilesystem(glue, arrow_filesystem(table.clients.s3))


def _identifier(table: Table) -> tuple[str, str]:
    return table.definition["DatabaseName"], table.definition["Name"]


@contextmanager
def working_on(table: Table) -> Iterator[None]:
    """Raise the errors of pyiceberg and botocore in the block as our own, naming the table."""
    try:
        with explained(f"the Iceberg table {table.name}"):
            yield
    except GluePlusError:
        raise
    except CONFLICTS as error:
        raise AwsError(
            f"Another writer changed {table.name} first, so nothing was written. Try again. {error}"
        ) from None
    except NotInstalledError as error:
        raise MissingExtraError(f"For the Iceberg table {table.name}, {error}") from None
    except FileNotFoundError as error:
        raise BadValueError(f"The Iceberg table {table.name} refers to a file that does not exist: {error}") from None
    except (ValueError, NotImplementedError, NoSuchPropertyException, ValidationError) as error:
        raise UnsupportedError(f"pyiceberg cannot do this with {table.name}: {error}") from error


def create(table: Table, data: pa.RecordBatchReader | None) -> None:
    """Create a table that is partitioned by the values of its partition keys, with its rows, in one commit."""
    with creation.claimed(table), working_on(table):
        location = table.location.rstrip("/")
        with _catalog_of(table).create_table_transaction(
            _identifier(table), table.schema, location, properties=table.definition["Parameters"]
        ) as transaction:
            if table.partition_keys:
                with transaction.update_spec() as spec:
                    for key in table.partition_keys:
                        spec.add_identity(key)
            if data is not None:
                _append(transaction, table, data)


def write(table: Table, data: pa.RecordBatchReader, mode: WriteMode, branch: str) -> None:
    """Write in one commit, so that readers see all of the change or none."""
    with working_on(table):
        iceberg = open_table(table, branch)
        transaction = iceberg.transaction()
        if mode == "overwrite" and iceberg.current_snapshot():
            transaction.delete(delete_filter="true")
        _append(transaction, table, data)
        ensure_snapshot(iceberg, transaction, branch)
        if mode == "append":
            commit_append(iceberg, transaction)
        else:
            transaction.commit_transaction()


def _append(transaction: Transaction, table: Table, data: pa.RecordBatchReader) -> None:
    for chunk in iceberg_chunks(transaction, table, data):
        transaction.append(chunk)


def iceberg_chunks(
    transaction: Transaction, table: Table, data: pa.RecordBatchReader, partition_columns: Sequence[str] = ()
) -> Iterator[pa.Table]:
    """Yield the rows for a transaction, checked against the table's schema and then cast to pyiceberg's own types."""
    allow_small_decimals(transaction)
    schema = transaction.table_metadata.schema()
    for chunk in chunks(fitted(table, data, arrow_schema(schema), partition_columns), _CHUNK_BYTES):
        yield chunk.cast(schema.as_arrow())


def ensure_snapshot(iceberg: pyiceberg.table.Table, transaction: Transaction, branch: str) -> None:
    """Give a write of no rows a snapshot if it is to a branch, so that the branch is there to be audited."""
    is_unchanged = transaction.table_metadata.current_snapshot_id == iceberg.metadata.current_snapshot_id
    if branch != MAIN and is_unchanged:
        transaction.update_snapshot().fast_append().commit()
